#include "worker/verify.h"

#include <inttypes.h>

/* A kernel works on this much at a time, so that it ends within 100 ms on the slowest link. */
#define HOST_PIECE_BYTES (16 * MIB)
#define GPU_PIECE_BYTES (1024 * MIB)

/* One buffer being filled or checked, on a separate stream so that its mismatches are counted
 * separately. */
struct task {
    struct active_flow *active;
    const Fb__Endpoint *place;
    struct launch launch;
    struct stream *stream;
    struct tally tally;
};

struct tasks {
    struct prepared_round *prepared;
    size_t count;
    struct task *items;
    size_t streams[GPUS_MAX];
};

static bool is_check(enum kernel kernel)
{
    return kernel == KERNEL_CHECK || kernel == KERNEL_SUM_CHECK;
}

static void add_task(struct tasks *tasks, struct active_flow *active, bool at_src,
                     uint64_t size_bytes, enum kernel kernel, enum fill fill)
{
    struct span span = at_src ? active->src : active->dst;
    if (!span.size_bytes)
        return;
    struct launch launch = {kernel, .fill = fill, .seed = active->seed,
                            .number = active->flow->number};
    if (active->flow->engine == FB__ENGINE__TENSOR)
        launch.count = matrix_order(tasks->prepared->settings->buffer_mib * MIB);
    else
        span.size_bytes = size_bytes;
    if (active->terms)
        launch.count = is_check(kernel) ? active->terms : active->term;
    *(is_check(kernel) ? &launch.src : &launch.dst) = span;
    tasks->items[tasks->count++] =
        (struct task){active, at_src ? active->flow->src : active->flow->dst, .launch = launch};
}

static bool queue_task(struct tasks *tasks, struct task *task, struct error *error)
{
    struct resources *resources = tasks->prepared->resources;
    bool on_gpu = endpoint_is_gpu(task->place);
    uint32_t gpu = on_gpu ? task->place->index : task->active->flow->initiator;
    if (!resources_stream(resources, gpu, tasks->streams[gpu]++, &task->stream, error))
        return false;
    struct launch piece = task->launch;
    if (piece.kernel != KERNEL_FILL && piece.kernel != KERNEL_CHECK) /* these take no position */
        return BACKEND(resources, launch, task->stream, &piece, error);

    struct span *span = piece.kernel == KERNEL_CHECK ? &piece.src : &piece.dst;
    uint64_t size_bytes = span->size_bytes;
    span->offset_bytes += piece.position_bytes;
    while (piece.position_bytes < size_bytes) {
        span->size_bytes =
            MIN(size_bytes - piece.position_bytes, on_gpu ? GPU_PIECE_BYTES : HOST_PIECE_BYTES);
        if (!BACKEND(resources, launch, task->stream, &piece, error))
            return false;
        span->offset_bytes += span->size_bytes;
        piece.position_bytes += span->size_bytes;
    }
    return true;
}

static bool run_tasks(struct tasks *tasks, struct error *error)
{
    for (size_t i = 0; i < tasks->count; i++)
        if (!queue_task(tasks, &tasks->items[i], error))
            return false;
    for (size_t i = 0; i < tasks->count; i++)
        if (!BACKEND(tasks->prepared->resources, collect, tasks->items[i].stream,
                     &tasks->items[i].tally, error))
            return false;
    return true;
}

/* A soak is left out, so that its data keeps changing. */
static bool can_keep_pattern(const struct prepared_round *prepared, const Fb__Flow *flow)
{
    return flow_crosses_host_link(flow) && flow->engine != FB__ENGINE__EXCHANGE &&
           !prepared->round->soak && !prepared->settings->skip_verification;
}

static void keep_patterns(struct prepared_round *prepared, const uint64_t *extents)
{
    for (size_t i = 0; i < prepared->n_active; i++) {
        const struct active_flow *active = &prepared->active[i];
        struct span span = endpoint_is_gpu(active->flow->src) ? active->dst : active->src;
        span.size_bytes = extents[i];
        if (can_keep_pattern(prepared, active->flow) && !active->figure->failure)
            prepared->resources->kept_patterns[i] =
                (struct kept_pattern){span, active->seed, prepared->resources->flows};
    }
}

/* If the round just before left a pattern in the flow's source, gives the flow that pattern's seed.
 * Returns how many bytes need no filling. */
static uint64_t take_kept_pattern(const struct prepared_round *prepared, struct active_flow *active)
{
    const struct resources *resources = prepared->resources;
    for (size_t i = 0; i < ROUND_FLOWS_MAX && can_keep_pattern(prepared, active->flow); i++) {
        const struct kept_pattern *kept = &resources->kept_patterns[i];
        if (kept->flows + prepared->round->n_flows == resources->flows &&
            kept->span.buffer == active->src.buffer &&
            kept->span.offset_bytes == active->src.offset_bytes) {
            active->seed = kept->seed;
            return kept->span.size_bytes;
        }
    }
    return 0;
}

bool verify_fill(struct prepared_round *prepared, const uint64_t *extents, struct error *error)
{
    g_autofree struct task *items = g_new(struct task, 2 * prepared->n_active);
    struct tasks tasks = {prepared, .items = items};
    for (size_t i = 0; i < prepared->n_active; i++) {
        struct active_flow *active = &prepared->active[i];
        if (active->flow->engine == FB__ENGINE__TENSOR) {
            add_task(&tasks, active, false, 0, KERNEL_MATRIX_FILL, FILL_PATTERN);
        } else if (active->flow->engine == FB__ENGINE__EXCHANGE) {
            add_task(&tasks, active, true, extents[i], KERNEL_FILL, FILL_EVEN_STRIPES);
            add_task(&tasks, active, false, extents[i], KERNEL_FILL, FILL_ODD_STRIPES);
        } else {
            uint64_t kept_bytes = take_kept_pattern(prepared, active);
            add_task(&tasks, active, true, extents[i],
                     active->terms ? KERNEL_TERM_FILL : KERNEL_FILL, FILL_PATTERN);
            if (kept_bytes)
                items[tasks.count - 1].launch.position_bytes = kept_bytes;
            /* Poisoning host memory would take a trip over the link. It holds only data of earlier
             * seeds, so a word that the copy misses is wrong already. */
            bool to_host =
                flow_crosses_host_link(active->flow) && !endpoint_is_gpu(active->flow->dst);
            if (!prepared->settings->skip_verification && !to_host)
                add_task(&tasks, active, false, extents[i], KERNEL_FILL, FILL_POISON);
        }
    }
    return run_tasks(&tasks, error);
}

static bool is_right_on_cpu(struct prepared_round *prepared, const struct active_flow *active,
                            struct span span, uint64_t size_bytes)
{
    span.size_bytes = size_bytes;
    struct launch check = {KERNEL_CHECK, .src = span, .seed = active->seed};
    struct tally tally = {0};
    BACKEND(prepared->resources, check_on_cpu, &check, &tally);
    return !tally.mismatches;
}

/* Returns the end of a message, which says in which direction the data was corrupted. The GPU both
 * fills and checks host memory, so that need not be the flow's direction. The CPU's view of the
 * host buffer decides. */
static const char *locate_fault(struct prepared_round *prepared, const struct task *task)
{
    const struct active_flow *active = task->active;
    uint64_t size_bytes = task->launch.src.size_bytes;
    bool exchanged = active->flow->engine == FB__ENGINE__EXCHANGE;
    if (!flow_crosses_host_link(active->flow))
        return "";
    if (!endpoint_is_gpu(task->place) &&
        is_right_on_cpu(prepared, active, task->launch.src, size_bytes))
        return "; host memory is right, so the fault is in the GPU's reads of it";
    if (!endpoint_is_gpu(task->place))
        return "; the CPU sees it too, so the fault is on the way to the host";
    if (!exchanged && !endpoint_is_gpu(active->flow->src) &&
        !is_right_on_cpu(prepared, active, active->src, size_bytes))
        return "; the source that the GPU wrote is wrong too, so the fault is on the way to the "
               "host";
    return "; the fault is on the way to the GPU";
}

static void report_mismatches(struct prepared_round *prepared, struct active_flow *active,
                              const struct tally *tally, const char *detail)
{
    if (active->flow->number)
        prepared_round_mark_corrupt(prepared, active, "%" PRIu64 " results are wrong",
                                    tally->mismatches);
    else
        prepared_round_mark_corrupt(prepared, active,
                                    "the data is wrong at offset %" PRIu64
                                    " (wrong 16-byte words: %" PRIu64 ")%s",
                                    tally->first_mismatch_bytes, tally->mismatches, detail);
}

bool verify_check(struct prepared_round *prepared, const uint64_t *extents, struct error *error)
{
    g_autofree struct task *items = g_new(struct task, 2 * prepared->n_active);
    struct tasks tasks = {prepared, .items = items};
    for (size_t i = 0; i < prepared->n_active; i++) {
        struct active_flow *active = &prepared->active[i];
        struct tally tally = {0}; /* kernels that read or compute check their own work as they go */
        if (active->stream && !BACKEND(prepared->resources, collect, active->stream, &tally, error))
            return false;
        if (tally.mismatches)
            report_mismatches(prepared, active, &tally, "");
        if (tally.mismatches || prepared->settings->skip_verification)
            continue;
        bool matrix = active->flow->engine == FB__ENGINE__TENSOR;
        bool exchanged = active->flow->engine == FB__ENGINE__EXCHANGE;
        active->figure->verified_bytes = extents[i];
        if (exchanged)
            add_task(&tasks, active, true, extents[i], KERNEL_CHECK, FILL_PATTERN);
        add_task(&tasks, active, false, extents[i],
                 matrix          ? KERNEL_MATRIX_CHECK
                 : active->terms ? KERNEL_SUM_CHECK
                                 : KERNEL_CHECK,
                 FILL_PATTERN);
    }
    if (!run_tasks(&tasks, error))
        return false;
    for (size_t i = 0; i < tasks.count; i++)
        if (items[i].tally.mismatches)
            report_mismatches(prepared, items[i].active, &items[i].tally,
                              locate_fault(prepared, &items[i]));
    keep_patterns(prepared, extents);
    return true;
}
