/* Facts about a real host, from NVML, sysfs and hwloc. Nothing here starts a GPU, and whatever
 * cannot be read is left absent. GPUs are named by PCI address, as "0000:3b:00.0". */
#pragma once

#include "backend/backend.h"

struct discovery;

/* Where facts are read from. Tests point these at stand-ins; NULL means the host's own. */
struct discovery_sources {
    const char *nvml_library;
    const char *root; /* holds sys/, proc/ and dev/ */
};

/* Starts NVML where there is one. Sets environment variables, so call it before any thread starts.
 */
struct discovery *discovery_create(const struct discovery_sources *sources);
void discovery_destroy(struct discovery *discovery);

/* Quickly lists NVML's GPUs in PCI order, each with its index, address, UUID and MIG mode, and
 * `unusable` or `lost` where they apply. A lost GPU may have no address, and then comes last. */
void discovery_list(struct discovery *discovery, struct arena *arena, Fb__HostFacts *facts);

/* Fills in the host, each listed GPU and the paths between them: all but what only CUDA knows (SM
 * count, L2 size, peer access, CUDA versions). Without NVML, the caller lists the GPUs.
 * Call it once. It takes each GPU's idle sample and first counters too. */
void discovery_describe(struct discovery *discovery, struct arena *arena, Fb__HostFacts *facts);

void discovery_sample(struct discovery *discovery, const char *pci_address, struct arena *arena,
                      Fb__GpuSample *sample);
void discovery_read_counters(struct discovery *discovery, const char *pci_address,
                             struct arena *arena, Fb__ErrorCounters *counters);
void discovery_read_host_counters(struct discovery *discovery, struct arena *arena,
                                  Fb__HostCounters *counters);
void discovery_read_nic_counters(struct discovery *discovery, const Fb__Nic *nic,
                                 Fb__NicCounters *counters);
/* Reads which other processes are on a GPU. `started` says that this process has a context on it.
 * In a PID namespace NVML lists this process under another id, so one listed process is then taken
 * to be ours. */
void discovery_read_processes(struct discovery *discovery, const char *pci_address, bool started,
                              struct occupancy *occupancy);
/* Reads those, and the memory in use. */
void discovery_read_occupancy(struct discovery *discovery, const char *pci_address, bool started,
                              struct occupancy *occupancy);

/* These two bind memory, or the calling thread, to a NUMA node. Call them after discovery_describe,
 * from any thread. Both respect the cpuset, and return false where the system does not allow the
 * binding. Bind memory before touching it. */
bool discovery_bind_memory(struct discovery *discovery, uint32_t numa_node, void *address,
                           size_t size_bytes);
bool discovery_bind_thread(struct discovery *discovery, uint32_t numa_node);
