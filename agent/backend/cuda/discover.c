/* Starts CUDA, and joins its view of the GPUs with NVML's by PCI address. */
#include <stdlib.h>
#include <string.h>

#include "catalogue/topology.h"
#include "cuda/state.h"
#include "driver/cuda_remedies.h"
#include "driver/driver_state.h"

enum {
    CONNECTIONS_MAX = 32,
    OLDEST_CAPABILITY = CUDART_VERSION >= 13000 ? 75 : 70
};

static void set_environment(const struct cuda *cuda, const Fb__HostFacts *facts, uint32_t streams)
{
    /* A CUDA connection is a hardware work queue. Each adds about 10 ms to a GPU's start, but
     * streams that share one run one after another. */
    size_t needed =
        cuda->aliases ? CONNECTIONS_MAX : MAX(streams, facts->n_gpus ? facts->n_gpus : 8);
    g_autofree char *connections = g_strdup_printf("%zu", MIN(needed, CONNECTIONS_MAX));
    g_setenv("CUDA_DEVICE_MAX_CONNECTIONS", connections, true);
    g_setenv("CUDA_MODULE_LOADING", "LAZY", true);
    g_unsetenv("CUDA_LAUNCH_BLOCKING"); /* a blocking launch would wait for ever at the shut gate */

    /* Given one GPU in MIG mode, CUDA shows an instance of it and hides all the others. */
    g_autoptr(GString) whole = g_string_new("");
    bool any_mig = false;
    for (size_t i = 0; i < facts->n_gpus; i++) {
        const Fb__Gpu *gpu = facts->gpus[i];
        any_mig |= gpu->mig;
        if (!gpu->mig && !gpu->lost && gpu->uuid)
            g_string_append_printf(whole, "%s%s", whole->len ? "," : "", gpu->uuid);
    }
    if (any_mig)
        g_setenv("CUDA_VISIBLE_DEVICES", whole->str, false);
}

static bool explain(cudaError_t status, struct error *error)
{
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0)
        return error_set(error, STATUS_UNSUPPORTED,
                         "there is no NVIDIA driver (libcuda.so.1 was not found); install it, or "
                         "try a simulated host with --simulate hgx-h100");
    if (status == cudaErrorInsufficientDriver)
        return error_set(
            error, STATUS_UNSUPPORTED,
            "the NVIDIA driver supports CUDA %d.%d, and this build needs %d.0; upgrade "
            "the driver, or build with an older toolkit",
            driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    if (status == cudaErrorNoDevice)
        return error_set(
            error, STATUS_UNSUPPORTED,
            "the NVIDIA driver shows no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    if (status == cudaErrorSystemNotReady)
        return error_set(error, STATUS_FAILED,
                         "CUDA is not ready (error 802); " REMEDY_SYSTEM_NOT_READY);
    return cuda_check(status, "starting CUDA", error);
}

static void *count_devices(void *count)
{
    return GINT_TO_POINTER(cudaGetDeviceCount(count));
}

static uint32_t attribute(enum cudaDeviceAttr which, int ordinal)
{
    int value = 0;
    cudaDeviceGetAttribute(&value, which, ordinal);
    return value;
}

static char *address_of(struct arena *arena, int ordinal)
{
    return arena_printf(arena, "%04x:%02x:%02x.0", attribute(cudaDevAttrPciDomainId, ordinal),
                        attribute(cudaDevAttrPciBusId, ordinal),
                        attribute(cudaDevAttrPciDeviceId, ordinal));
}

static int compare_addresses(const void *a, const void *b)
{
    return strcmp((*(Fb__Gpu *const *)a)->pci_address, (*(Fb__Gpu *const *)b)->pci_address);
}

static void list_without_nvml(struct arena *arena, Fb__HostFacts *facts, int count)
{
    for (int ordinal = 0; ordinal < count; ordinal++) {
        Fb__Gpu *gpu = message_new(arena, &fb__gpu__descriptor);
        gpu->pci_address = address_of(arena, ordinal);
        MESSAGE_APPEND(arena, facts, gpus, gpu);
    }
    if (count > 1)
        qsort(facts->gpus, facts->n_gpus, sizeof *facts->gpus, compare_addresses);
    for (size_t i = 0; i < facts->n_gpus; i++)
        FACT_SET(facts->gpus[i], index, i);
}

static void add_cuda_facts(struct arena *arena, Fb__Gpu *gpu, int ordinal)
{
    struct cudaDeviceProp properties;
    if (cudaGetDeviceProperties(&properties, ordinal) != cudaSuccess) {
        gpu->lost = "CUDA cannot read its properties";
        return;
    }
    FACT_SET(gpu, compute_capability, 10 * properties.major + properties.minor);
    FACT_SET(gpu, sm_count, properties.multiProcessorCount);
    FACT_SET(gpu, l2_bytes, properties.l2CacheSize);
    if (!gpu->name)
        gpu->name = arena_strdup(arena, properties.name);
    if (!gpu->has_memory_bytes)
        FACT_SET(gpu, memory_bytes, properties.totalGlobalMem);
    if (!gpu->has_memory_bus_bits && properties.memoryBusWidth)
        FACT_SET(gpu, memory_bus_bits, properties.memoryBusWidth);
    if (gpu->compute_capability < OLDEST_CAPABILITY)
        gpu->unusable =
            arena_printf(arena, "this build needs compute capability 7.%d", OLDEST_CAPABILITY % 10);
    else if (attribute(cudaDevAttrComputeMode, ordinal) == cudaComputeModeProhibited)
        gpu->unusable = "its compute mode is prohibited";
}

static void join(struct cuda *cuda, struct arena *arena, Fb__HostFacts *facts, int count)
{
    for (size_t i = 0; i < facts->n_gpus; i++) {
        Fb__Gpu *gpu = facts->gpus[i];
        for (int ordinal = 0; ordinal < count && !gpu->mig; ordinal++)
            if (g_strcmp0(gpu->pci_address, address_of(arena, ordinal)) == 0)
                cuda->ordinals[i] = ordinal;
        if (cuda->ordinals[i] >= 0)
            add_cuda_facts(arena, gpu, cuda->ordinals[i]);
        else if (!gpu->unusable && !gpu->lost)
            gpu->unusable = "it is hidden from CUDA, as by CUDA_VISIBLE_DEVICES";
    }
    for (size_t i = 0; i < facts->n_paths; i++) {
        Fb__PeerPath *path = facts->paths[i];
        int gpu = cuda->ordinals[path->gpu], peer = cuda->ordinals[path->peer], access;
        if (gpu >= 0 && peer >= 0 && cudaDeviceCanAccessPeer(&access, gpu, peer) == cudaSuccess)
            FACT_SET(path, access, access);
    }
    int driver;
    if (cudaDriverGetVersion(&driver) == cudaSuccess)
        FACT_SET(facts, cuda_driver_version, driver);
    FACT_SET(facts, cuda_runtime_version, CUDART_VERSION);
}

static void alias(struct cuda *cuda, struct arena *arena, Fb__HostFacts *facts)
{
    size_t real = 0;
    while (real + 1 < facts->n_gpus && (facts->gpus[real]->unusable || facts->gpus[real]->lost))
        real++;
    const Fb__Gpu *model = facts->gpus[real];
    int ordinal = cuda->ordinals[real];
    facts->simulated = FACTS_ALIASED;
    facts->n_gpus = facts->n_paths = 0;
    for (size_t i = 0; i < facts->n_nics; i++)
        facts->nics[i]->has_nearest_gpu = false;
    for (uint32_t i = 0; i < cuda->aliases; i++) {
        Fb__Gpu *gpu = message_copy(arena, &model->base);
        gpu->index = i;
        gpu->domain =
            arena_printf(arena, "aliases of %s", gpu->uuid ? gpu->uuid : gpu->pci_address);
        gpu->domain_gap = NULL;
        cuda->ordinals[i] = ordinal;
        MESSAGE_APPEND(arena, facts, gpus, gpu);
        for (uint32_t peer = 0; peer < cuda->aliases; peer++) {
            Fb__PeerPath *path = message_new(arena, &fb__peer_path__descriptor);
            FACT_SET(path, gpu, i);
            FACT_SET(path, peer, peer);
            FACT_SET(path, access, true);
            if (peer != i)
                MESSAGE_APPEND(arena, facts, paths, path);
        }
    }
}

static void describe_nccl(struct collectives *collectives, struct arena *arena,
                          Fb__HostFacts *facts)
{
    struct error error;
    if (collectives->ops->load(collectives, &error))
        facts->nccl_gap = "";
    else if (error.status == STATUS_UNSUPPORTED)
        facts->nccl_gap = arena_strdup(arena, error.message);
}

static bool any_usable(const Fb__HostFacts *facts)
{
    for (size_t i = 0; i < facts->n_gpus; i++)
        if (!facts->gpus[i]->unusable && !facts->gpus[i]->lost)
            return true;
    return false;
}

/* One GPU that is off the bus, has not registered with the fabric or awaits a reset stops CUDA from
 * starting on any GPU. Returns true if the facts show such a cause, since they then tell the
 * controller more than CUDA's error would. */
static bool explain_by_facts(struct arena *arena, Fb__HostFacts *facts, const struct error *error)
{
    bool explained = false;
    for (size_t i = 0; i < facts->n_gpus; i++) {
        Fb__Gpu *gpu = facts->gpus[i];
        const char *action = gpu->counters ? gpu->counters->recovery_action : NULL;
        explained |= gpu->lost || gpu->domain_gap ||
                     (action && recovery_action_find(action) != RECOVERY_NONE);
        if (!gpu->lost && !gpu->unusable)
            gpu->unusable = arena_strdup(arena, error->message);
    }
    return explained;
}

bool cuda_discover(struct backend *backend, bool survey, uint32_t streams, struct arena *arena,
                   Fb__HostFacts **out, struct error *error)
{
    struct cuda *cuda = (struct cuda *)backend;
    Fb__HostFacts *facts = *out = message_new(arena, &fb__host_facts__descriptor);
    cuda->facts = facts;
    memset(cuda->ordinals, -1, sizeof cuda->ordinals);
    cuda->discovery = discovery_create(&(struct discovery_sources){0});
    discovery_list(cuda->discovery, arena, facts);
    set_environment(cuda, facts, streams);

    bool listed = facts->n_gpus > 0;
    bool needs_cuda = !listed || (!survey && any_usable(facts));
    int count = 0;
    GThread *starter = needs_cuda ? g_thread_new("cuda", count_devices, &count) : NULL;
    if (listed)
        discovery_describe(cuda->discovery, arena, facts);
    cudaError_t status = starter ? GPOINTER_TO_INT(g_thread_join(starter)) : cudaSuccess;
    if (status == cudaErrorNoDevice && !listed) {
        discovery_describe(cuda->discovery, arena, facts);
        return true; /* the controller decides whether a host with no GPU is faulty */
    }
    if (status != cudaSuccess)
        return explain(status, error) || explain_by_facts(arena, facts, error);
    if (!listed) {
        list_without_nvml(arena, facts, count);
        discovery_describe(cuda->discovery, arena, facts);
    }
    if (needs_cuda && facts->n_gpus <= GPUS_MAX)
        join(cuda, arena, facts, count);
    if (!survey)
        describe_nccl(backend->collectives, arena, facts);
    if (cuda->aliases && facts->n_gpus)
        alias(cuda, arena, facts);
    return true;
}
