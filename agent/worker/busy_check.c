#include "worker/busy_check.h"

#include <inttypes.h>

enum {
    WIND_DOWN_MS = 2000,
    WIND_DOWN_POLL_MS = 100,
    IDLE_MIB = 200,          /* less than any CUDA context takes */
    IDLE_DISPLAY_MIB = 2048, /* a desktop's own use */
    OWN_MIB = 2048,          /* more than our context and libraries take */
    GROWTH_MIB = 256,        /* more than loading our kernels takes */
};
static const double POLL_EVERY_S = 0.25;

/* Returns the memory that the driver has allocated. That leaves out the files and programs that
 * Linux keeps in a Grace GPU's memory. */
static uint64_t taken_bytes(const struct occupancy *seen)
{
    return seen->used_bytes - MIN(seen->used_bytes, seen->system_bytes);
}

/* Returns who is using the GPU, or NULL. With no process in sight, the GPU counts as in use only if
 * more than `allowed_bytes` are allocated. */
static char *describe_use(const struct occupancy *seen, uint64_t allowed_bytes)
{
    if (seen->processes == 1)
        return g_strdup_printf("in use by %s", seen->process);
    if (seen->processes > 1)
        return g_strdup_printf("in use by %s and %u more", seen->process, seen->processes - 1);
    if (seen->memory_known && taken_bytes(seen) > allowed_bytes)
        return g_strdup_printf("in use by a process that is hidden from us (%" PRIu64
                               " MiB of its memory are taken)",
                               taken_bytes(seen) / MIB);
    return NULL;
}

static gpu_set mark_busy_gpus(const struct busy_check *busy_check, struct arena *arena,
                              Fb__HostFacts *facts)
{
    gpu_set busy = 0;
    for (uint32_t i = 0; i < facts->n_gpus; i++) {
        Fb__Gpu *gpu = facts->gpus[i];
        if (gpu->lost)
            continue;
        struct occupancy seen = {0};
        BACKEND(busy_check->resources, read_occupancy, i, &seen);
        uint64_t allowed =
            (gpu->display ? IDLE_DISPLAY_MIB : IDLE_MIB) * MIB + busy_check->exported_bytes;
        /* With C2C, some of Linux's own use of GPU memory looks like a process's. So there the list
         * of processes alone decides, if it is known. */
        g_autofree char *use =
            describe_use(&seen, gpu->c2c_mbps && seen.processes_known ? UINT64_MAX : allowed);
        if (seen.memory_known)
            FACT_SET(gpu, free_bytes, seen.free_bytes);
        gpu->busy = arena_strdup(arena, use);
        busy |= use && !gpu->unusable ? GPU_BIT(i) : 0;
    }
    return busy;
}

void busy_check_mark_facts(const struct busy_check *busy_check, struct arena *arena,
                           Fb__HostFacts *facts)
{
    for (int waited_ms = 0;
         mark_busy_gpus(busy_check, arena, facts) & busy_check->gpus && waited_ms < WIND_DOWN_MS;
         waited_ms += WIND_DOWN_POLL_MS)
        BACKEND(busy_check->resources, pause, WIND_DOWN_POLL_MS / 1000.0);
}

/* Returns the most memory that can be in use if ours is the only process. Aliases of one GPU share
 * its memory, so their pools add up. */
static uint64_t most_bytes(const struct resources *resources, uint32_t index)
{
    const Fb__Gpu *gpu = resources->facts->gpus[index];
    uint64_t bytes = (OWN_MIB + (gpu->display ? IDLE_DISPLAY_MIB : 0)) * MIB;
    for (size_t i = 0; i < resources->pools->len; i++) {
        const struct allocation *pool = &g_array_index(resources->pools, struct allocation, i);
        if (pool->kind == FB__ENDPOINT__KIND__GPU &&
            g_strcmp0(resources->facts->gpus[pool->index]->pci_address, gpu->pci_address) == 0)
            bytes += pool->size_bytes;
    }
    return bytes;
}

void busy_check_note_own_memory(struct busy_check *busy_check)
{
    for (uint32_t gpu = 0; gpu < GPUS_MAX; gpu++) {
        if (!(busy_check->gpus & GPU_BIT(gpu)))
            continue;
        struct occupancy seen = {0};
        BACKEND(busy_check->resources, read_occupancy, gpu, &seen);
        uint64_t most = most_bytes(busy_check->resources, gpu) + busy_check->library_bytes +
                        busy_check->exported_bytes;
        busy_check->own_bytes[gpu] = seen.memory_known ? MIN(taken_bytes(&seen), most) : most;
    }
}

void busy_check_add_own_memory(struct busy_check *busy_check, uint32_t gpu, int64_t bytes)
{
    const Fb__HostFacts *facts = busy_check->resources->facts;
    for (size_t i = 0; i < facts->n_gpus; i++) /* the GPU, and its aliases */
        if (g_strcmp0(facts->gpus[i]->pci_address, facts->gpus[gpu]->pci_address) == 0)
            busy_check->own_bytes[i] += (uint64_t)bytes;
}

bool busy_check_poll(struct busy_check *busy_check, gpu_set gpus, struct error *error)
{
    if (resources_now(busy_check->resources) - busy_check->polled_s >= POLL_EVERY_S) {
        busy_check->polled_s = resources_now(busy_check->resources);
        gpus = busy_check->gpus;
    }
    for (uint32_t gpu = 0; gpu < GPUS_MAX; gpu++) {
        if (!(gpus & busy_check->gpus & GPU_BIT(gpu)))
            continue;
        struct occupancy seen = {0};
        BACKEND(busy_check->resources, read_occupancy, gpu, &seen);
        uint64_t allowed = busy_check->own_bytes[gpu] + GROWTH_MIB * MIB;
        g_autofree char *use = describe_use(&seen, seen.processes_known ? UINT64_MAX : allowed);
        if (use)
            return error_set(error, STATUS_BUSY, "gpu%u is now %s", gpu, use);
    }
    return true;
}
