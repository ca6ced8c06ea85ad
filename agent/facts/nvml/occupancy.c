#include "facts/nvml/occupancy.h"

#include <unistd.h>

#include "facts/sysfs.h"

enum {
    PROCESSES_MAX = 256
};

static void name_process(const char *root, unsigned pid, struct occupancy *occupancy)
{
    g_autofree char *file = g_strdup_printf("proc/%u/comm", pid);
    g_autofree char *name = sysfs_read(root, file);
    g_snprintf(occupancy->process, sizeof occupancy->process, "%s (pid %u)",
               name ? name : "a process", pid);
}

void occupancy_read_processes(const struct device *device, const char *root, bool contained,
                              bool started, struct occupancy *occupancy)
{
    struct nvml_process processes[PROCESSES_MAX];
    unsigned count = PROCESSES_MAX;
    unsigned result = NVML_CALL(device->nvml, processes, device->handle, &count, processes);
    if (result != NV_OK && result != NV_TOO_SMALL)
        return;
    unsigned ours = 0, other_pid = 0;
    for (unsigned i = 0; result == NV_OK && i < count; i++) {
        if (processes[i].pid == (unsigned)getpid())
            ours++;
        else
            other_pid = processes[i].pid;
    }
    /* Inside a PID namespace, some drivers list every process by its id on the host. Others list
     * only the namespace's own, so that an empty list proves nothing. */
    bool host_ids = started && count && !ours;
    occupancy->processes = count - ours - host_ids;
    occupancy->processes_known =
        occupancy->processes || host_ids || (!contained && (ours || !started));
    if (!occupancy->processes)
        return;
    if (other_pid && !host_ids && (ours || !contained))
        name_process(root, other_pid, occupancy);
    else if (other_pid && !host_ids)
        g_snprintf(occupancy->process, sizeof occupancy->process, "a process (pid %u)", other_pid);
    else
        g_strlcpy(occupancy->process, "another process", sizeof occupancy->process);
}

/* Returns how much of the GPU's used memory is Linux's own. On Grace, unless the driver manages it
 * alone, the GPU's memory is a NUMA node, and NVML counts every page of it that is not free as
 * used. */
static uint64_t read_system_bytes(const struct device *device, const char *root)
{
    static const char *const HOLDERS[] = {"FilePages", "AnonPages", "Slab"};
    g_autofree char *name =
        g_strdup_printf("proc/driver/nvidia/gpus/%s/numa_status", device->address);
    g_autofree char *status = sysfs_read(root, name);
    uint64_t node, kib, total_kib = 0;
    if (!sysfs_find_number(status, "Node", &node))
        return 0;
    g_autofree char *file =
        g_strdup_printf("sys/devices/system/node/node%u/meminfo", (unsigned)node);
    g_autofree char *text = sysfs_read(root, file);
    for (size_t i = 0; i < G_N_ELEMENTS(HOLDERS); i++) {
        g_autofree char *key = g_strdup_printf("Node %u %s", (unsigned)node, HOLDERS[i]);
        total_kib += sysfs_find_number(text, key, &kib) ? kib : 0;
    }
    return total_kib * 1024;
}

void occupancy_read_memory(const struct device *device, const char *root,
                           struct occupancy *occupancy)
{
    struct nvml_memory memory = {.version = NV_MEMORY_VERSION};
    if (NVML_READ(device->nvml, memory, device->handle, &memory)) {
        occupancy->memory_known = true;
        occupancy->used_bytes = memory.used;
        occupancy->free_bytes = memory.free;
        occupancy->system_bytes = read_system_bytes(device, root);
    }
}
