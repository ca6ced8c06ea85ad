#include "facts/discovery.h"

#include <stdlib.h>
#include <unistd.h>

#include "catalogue/catalogue.h"
#include "facts/edac.h"
#include "facts/host.h"
#include "facts/nic.h"
#include "facts/nvml/device.h"
#include "facts/nvml/nvlink.h"
#include "facts/nvml/occupancy.h"
#include "facts/placement.h"
#include "facts/xid.h"

struct discovery {
    char *root;
    bool contained;
    struct nvml nvml;
    struct error nvml_error; /* why NVML lists no GPUs */
    struct device devices[GPUS_MAX];
    size_t device_count;
    unsigned withheld; /* GPUs that NVML counts but this process may not use */
    struct placement *placement;
    struct xid_log *xids;
};

static void locate(struct device *device, uint64_t key)
{
    device->pci_key = key;
    pci_format(key, device->address);
}

static struct device *find_key(struct discovery *discovery, uint64_t key)
{
    for (size_t i = 0; i < discovery->device_count; i++)
        if (discovery->devices[i].pci_key == key)
            return &discovery->devices[i];
    return NULL;
}

/* Returns the GPU at that address, or NULL if NVML cannot reach it. */
static struct device *find_device(struct discovery *discovery, const char *pci_address)
{
    uint64_t key;
    struct device *device = pci_parse(pci_address, &key) ? find_key(discovery, key) : NULL;
    return device && device->handle ? device : NULL;
}

/* Finds the PCI addresses of lost GPUs. NVML gives none, but the driver keeps a folder in /proc for
 * each GPU that it has bound. In a container some of those may be other users' GPUs, and the
 * addresses then stay unknown. */
static void locate_lost(struct discovery *discovery, size_t lost)
{
    g_autofree char *path = g_build_filename(discovery->root, "proc/driver/nvidia/gpus", NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t key;
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (pci_parse(name, &key) && !find_key(discovery, key))
            g_array_append_val(keys, key);
    for (size_t i = 0; keys->len == lost && i < lost; i++)
        locate(find_key(discovery, UINT64_MAX), g_array_index(keys, uint64_t, i));
}

static int compare_devices(const void *left, const void *right)
{
    const struct device *a = left, *b = right;
    return (a->pci_key > b->pci_key) - (a->pci_key < b->pci_key);
}

static void find_devices(struct discovery *discovery)
{
    const struct nvml *nvml = &discovery->nvml;
    unsigned count = 0;
    unsigned result = NVML_CALL(nvml, count, &count);
    size_t lost = 0;
    for (unsigned i = 0; result == NV_OK && i < MIN(count, GPUS_MAX); i++) {
        struct device device = {.nvml = nvml, .pci_key = UINT64_MAX};
        struct nvml_pci pci;
        device.failure = NVML_CALL(nvml, handle, i, &device.handle);
        if (device.failure == NV_OK)
            device.failure = NVML_CALL(nvml, pci, device.handle, &pci);
        if (device.failure == NV_NO_PERMISSION) {
            discovery->withheld++;
        } else if (device.failure == NV_NOT_SUPPORTED || device.failure == NV_NO_FUNCTION) {
            result = device.failure; /* as on Jetson, whose GPU is not on PCI */
        } else {
            if (device.failure == NV_OK)
                locate(&device, pci_key(pci.domain, pci.bus, pci.device));
            else
                device.handle = NULL;
            lost += !device.handle;
            discovery->devices[discovery->device_count++] = device;
        }
    }
    if (result != NV_OK) {
        error_set(&discovery->nvml_error, STATUS_UNSUPPORTED, "NVML cannot list the GPUs: %s",
                  nvml->explain(result));
        discovery->device_count = 0;
        return;
    }
    if (lost)
        locate_lost(discovery, lost);
    qsort(discovery->devices, discovery->device_count, sizeof(struct device), compare_devices);
}

struct discovery *discovery_create(const struct discovery_sources *sources)
{
    struct discovery *discovery = g_new0(struct discovery, 1);
    discovery->root = g_strdup(sources && sources->root ? sources->root : "/");
    discovery->contained = host_in_pid_namespace(discovery->root);
    placement_configure(discovery->root);
    if (nvml_open(&discovery->nvml, sources ? sources->nvml_library : NULL, &discovery->nvml_error))
        find_devices(discovery);
    return discovery;
}

void discovery_destroy(struct discovery *discovery)
{
    if (!discovery)
        return;
    xid_log_close(discovery->xids);
    placement_destroy(discovery->placement);
    nvml_close(&discovery->nvml);
    g_free(discovery->root);
    g_free(discovery);
}

void discovery_list(struct discovery *discovery, struct arena *arena, Fb__HostFacts *facts)
{
    for (size_t i = 0; i < discovery->device_count; i++) {
        const struct device *device = &discovery->devices[i];
        Fb__Gpu *gpu = message_new(arena, &fb__gpu__descriptor);
        FACT_SET(gpu, index, (uint32_t)i);
        if (*device->address)
            gpu->pci_address = arena_strdup(arena, device->address);
        device_identify(device, arena, gpu);
        MESSAGE_APPEND(arena, facts, gpus, gpu);
    }
}

static void describe_driver(struct discovery *discovery, struct arena *arena, Fb__HostFacts *facts)
{
    const struct nvml *nvml = &discovery->nvml;
    char version[NV_TEXT_BYTES + 1] = "";
    if (NVML_READ(nvml, driver_version, version, NV_TEXT_BYTES))
        facts->driver_version = arena_strdup(arena, version);
    struct nvml_confidential state;
    if (NVML_READ(nvml, confidential, &state))
        FACT_SET(facts, confidential_computing, state.feature == NV_ENABLED);
    /* In Protected PCIe, the confidential mode of a whole HGX board, the usual
     * confidential-computing flag reads off, so ask for the settings too. */
    struct nvml_confidential_settings settings = {.version = NV_SETTINGS_VERSION};
    if (NVML_READ(nvml, confidential_settings, &settings) &&
        settings.multi_gpu_mode == NV_PROTECTED_PCIE)
        FACT_SET(facts, confidential_computing, true);
    for (size_t i = 0; !facts->chassis_serial && i < discovery->device_count; i++)
        facts->chassis_serial = device_read_chassis_serial(&discovery->devices[i], arena);

    /* The driver can detect a hypervisor that hides itself from the CPU's flags. */
    nvml_device first = discovery->device_count ? discovery->devices[0].handle : NULL;
    unsigned mode;
    if (!facts->virtual_machine && first && NVML_READ(nvml, virtualization, first, &mode))
        FACT_SET(facts, virtual_machine, mode == NV_PASSED_THROUGH || mode == NV_VIRTUAL_GPU);
}

static void describe_gpu(struct discovery *discovery, struct arena *arena, Fb__Gpu *gpu,
                         struct nvlink_ends *ends)
{
    const struct nvml *nvml = &discovery->nvml;
    xid_log_describe(discovery->xids, arena, gpu);
    if (!gpu->pci_address || gpu->lost)
        return;
    struct device *device = find_device(discovery, gpu->pci_address);
    unsigned generation = 0, width = 0, number;
    if (device) {
        device_describe(device, arena, gpu);
        nvlink_describe(nvml, device->handle, gpu, ends);
        nvlink_describe_domain(nvml, device->handle, arena, gpu);
        device->nvlinks = gpu->nvlinks_active ? gpu->nvlinks : 0;
        if (NVML_READ(nvml, max_generation, device->handle, &number))
            generation = number;
    }
    /* Prefer sysfs for the GPU's greatest width, since NVML may give the slot's. */
    pci_read_link(discovery->root, gpu->pci_address, "max", &generation, &width);
    if (!width && device && NVML_READ(nvml, max_width, device->handle, &number))
        width = number;
    gpu->gpu_link = pci_link_new(arena, generation, width);

    gpu->idle = message_new(arena, &fb__gpu_sample__descriptor);
    FACT_SET(gpu->idle, gpu, gpu->index);
    discovery_sample(discovery, gpu->pci_address, arena, gpu->idle);
    gpu->counters = message_new(arena, &fb__error_counters__descriptor);
    discovery_read_counters(discovery, gpu->pci_address, arena, gpu->counters);
}

static void add_paths(const struct nvlink_ends *ends, struct arena *arena, Fb__HostFacts *facts)
{
    for (uint32_t gpu = 0; gpu < facts->n_gpus; gpu++)
        for (uint32_t peer = 0; peer < facts->n_gpus; peer++) {
            if (gpu == peer)
                continue;
            Fb__PeerPath *path = message_new(arena, &fb__peer_path__descriptor);
            FACT_SET(path, gpu, gpu);
            FACT_SET(path, peer, peer);
            nvlink_describe_path(facts->gpus[gpu], &ends[gpu], facts->gpus[peer], path);
            MESSAGE_APPEND(arena, facts, paths, path);
        }
}

static void add_notes(const struct discovery *discovery, struct arena *arena, Fb__HostFacts *facts)
{
    if (discovery->nvml_error.status != STATUS_OK)
        MESSAGE_APPEND(arena, facts, notes,
                       arena_printf(arena,
                                    "%s; clocks, NVLinks and other users of the GPUs are unknown",
                                    discovery->nvml_error.message));
    if (discovery->withheld)
        MESSAGE_APPEND(arena, facts, notes,
                       arena_printf(arena, "this process may not use %u of the host's GPUs",
                                    discovery->withheld));
    for (size_t i = 0; i < facts->n_gpus; i++)
        if (facts->gpus[i]->display)
            MESSAGE_APPEND(
                arena, facts, notes,
                arena_printf(arena, "gpu%zu drives a display, which may lower its figures", i));
}

/* Returns how many GPUs' device files this process may open; -1 when the driver has made none. */
static int count_open_to_us(const char *root)
{
    g_autofree char *control = g_build_filename(root, "dev/nvidiactl", NULL);
    int count = g_file_test(control, G_FILE_TEST_EXISTS) ? 0 : -1;
    for (int minor = 0; count >= 0 && minor < GPUS_MAX; minor++) {
        g_autofree char *path = g_strdup_printf("%s/dev/nvidia%d", root, minor);
        count += access(path, R_OK | W_OK) == 0;
    }
    return count;
}

/* Outside a container, a GPU that the driver holds and NVML does not list has failed to start,
 * unless its device file is kept from us, as by a Slurm job's control group. */
static void count_hidden(const struct discovery *discovery, Fb__HostFacts *facts)
{
    int switches = pci_count_nvswitches(discovery->root);
    int held = pci_count_gpus(discovery->root, "nvidia"),
        usable = count_open_to_us(discovery->root);
    if (switches >= 0)
        FACT_SET(facts, nvswitches, switches);
    if (held >= 0)
        FACT_SET(facts, bus_gpus, held);
    int hidden = (int)discovery->withheld;
    if (discovery->contained || discovery->nvml_error.status != STATUS_OK ||
        (!discovery->device_count && usable < 0)) {
        if (held < 0)
            return;
        hidden = MAX(hidden, held - (int)facts->n_gpus);
    } else if (usable >= 0) {
        hidden = MAX(hidden, held - MAX(usable, (int)facts->n_gpus));
    }
    int passed_through = pci_count_gpus(discovery->root, "vfio-pci");
    FACT_SET(facts, hidden_gpus, hidden + MAX(passed_through, 0));
}

void discovery_describe(struct discovery *discovery, struct arena *arena, Fb__HostFacts *facts)
{
    g_assert(!discovery->placement && !discovery->xids);
    host_describe(discovery->root, arena, facts);
    describe_driver(discovery, arena, facts);
    discovery->placement = placement_create(discovery->root, arena, facts);
    discovery->xids = xid_log_open(discovery->root);
    xid_log_describe_switches(discovery->xids, arena, facts);
    facts->counters = message_new(arena, &fb__host_counters__descriptor);
    discovery_read_host_counters(discovery, arena, facts->counters);

    struct nvlink_ends *ends = g_new0(struct nvlink_ends, facts->n_gpus);
    for (size_t i = 0; i < facts->n_gpus; i++)
        describe_gpu(discovery, arena, facts->gpus[i], &ends[i]);
    add_paths(ends, arena, facts);
    g_free(ends);
    pci_describe(discovery->root, arena, facts);
    nic_describe(discovery->root, arena, facts);
    count_hidden(discovery, facts);
    add_notes(discovery, arena, facts);
}

void discovery_sample(struct discovery *discovery, const char *pci_address, struct arena *arena,
                      Fb__GpuSample *sample)
{
    if (!pci_address)
        return;
    const struct device *device = find_device(discovery, pci_address);
    /* Read the link first, while the caller's load is still running: an idle link drops to a lower
     * speed. */
    unsigned generation = 0, width = 0, number;
    if (device && NVML_READ(device->nvml, generation, device->handle, &number))
        generation = number;
    if (device && NVML_READ(device->nvml, width, device->handle, &number))
        width = number;
    pci_read_link(discovery->root, pci_address, "current", &generation, &width);
    sample->link = pci_link_new(arena, generation, width);
    if (device)
        device_sample(device, sample);
}

void discovery_read_counters(struct discovery *discovery, const char *pci_address,
                             struct arena *arena, Fb__ErrorCounters *counters)
{
    if (!pci_address)
        return;
    const struct device *device = find_device(discovery, pci_address);
    if (device)
        device_read_counters(device, counters);
    pci_read_errors(discovery->root, pci_address, counters);
    xid_log_count(discovery->xids, pci_address, arena, counters);
}

void discovery_read_host_counters(struct discovery *discovery, struct arena *arena,
                                  Fb__HostCounters *counters)
{
    edac_read_counters(discovery->root, counters);
    xid_log_count_switches(discovery->xids, arena, counters);
}

void discovery_read_nic_counters(struct discovery *discovery, const Fb__Nic *nic,
                                 Fb__NicCounters *counters)
{
    nic_read_counters(discovery->root, nic, counters);
}

void discovery_read_processes(struct discovery *discovery, const char *pci_address, bool started,
                              struct occupancy *occupancy)
{
    *occupancy = (struct occupancy){0};
    const struct device *device = find_device(discovery, pci_address);
    if (device)
        occupancy_read_processes(device, discovery->root, discovery->contained, started, occupancy);
}

void discovery_read_occupancy(struct discovery *discovery, const char *pci_address, bool started,
                              struct occupancy *occupancy)
{
    discovery_read_processes(discovery, pci_address, started, occupancy);
    const struct device *device = find_device(discovery, pci_address);
    if (device)
        occupancy_read_memory(device, discovery->root, occupancy);
}

bool discovery_bind_memory(struct discovery *discovery, uint32_t numa_node, void *address,
                           size_t size_bytes)
{
    return placement_bind_memory(discovery->placement, numa_node, address, size_bytes);
}

bool discovery_bind_thread(struct discovery *discovery, uint32_t numa_node)
{
    return placement_bind_thread(discovery->placement, numa_node);
}
