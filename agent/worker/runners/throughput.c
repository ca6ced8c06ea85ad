/* The runner for copies and arithmetic: sizes each flow's windows from a short calibration, then
 * repeats gated batches (batch.h) until the windows agree.
 *
 * With several flows, only the windows during which all of them ran are counted. GPUs share no
 * clock, so each window is placed by when its own GPU left the gate. Where several hosts initiate
 * flows, they share every value that decides how many batches run and which windows count. In a
 * round of pairs that share nothing (Round.pair_flows), only each pair's own flows must overlap. */
#include <math.h>

#include "catalogue/topology.h"
#include "worker/group_memory.h"
#include "worker/group_sync.h"
#include "worker/runners/batch.h"
#include "worker/runners/runners.h"
#include "worker/verify.h"

enum {
    PROBES_MAX = 5,
    PER_WINDOW_MAX = 16,
    FIXED_STEPS_MAX = 256,
    RETRIES_MAX = 3,    /* how many batches in a row may be discarded */
    SCATTER_FACTOR = 3, /* how many times longer a lone flow is measured if its windows disagree */
    SOAK_SAMPLE_BATCH = 10,
};
static const double PROBE_S = 0.00025; /* the shortest operation that gives a usable rate */
static const double BATCH_MAX_S = 0.05;
static const double PASS_MAX_S = 0.25; /* on a slow link, the default buffer is cut down to this */
static const double GATE_SKEW_S = 50e-6; /* GPUs see the gate open within a few host-link trips */
static const double TICK_S = 0.5e-6;     /* an event's resolution */

struct runner {
    struct prepared_round *prepared;
    struct work_split *splits;
    struct timeline *timelines;
    uint64_t *extents;
    bool total;
    double min_duration_s, batch_s;
    struct interval overlap; /* when every flow, on every host, ran in the latest batch */
    double measured_s;
    uint32_t batches;
};

static double duration(const struct timeline *timeline, size_t first, size_t count)
{
    return MAX(timeline->marks[first + count] - timeline->marks[first], TICK_S);
}

static bool find_overlap(struct runner *runner, struct batch *batch, struct error *error)
{
    struct prepared_round *prepared = runner->prepared;
    bool one_clock =
        runner->total || prepared->round->n_flows == 1 ||
        (!prepared->round->across && __builtin_popcount(round_gpus(prepared->round)) == 1);
    struct interval own =
        timelines_overlap(runner->timelines, prepared->n_active, one_clock ? 0 : GATE_SKEW_S);
    double all[] = {own.start_s, -own.end_s, batch->gate_timed_out};
    if (!group_sync_max(prepared, all, G_N_ELEMENTS(all), false, error))
        return false;
    runner->overlap = (struct interval){all[0], -all[1]};
    batch->gate_timed_out = all[2] > 0;
    return true;
}

/* Returns the part of the last batch in which the `nth` active flow's windows count. */
static struct interval overlap_of(const struct runner *runner, size_t nth)
{
    size_t flows = runner->prepared->round->pair_flows;
    if (!flows)
        return runner->overlap;
    return timelines_overlap(&runner->timelines[nth - nth % flows], flows,
                             flows == 1 ? 0 : GATE_SKEW_S);
}

static bool run_batch(struct runner *runner, struct batch *batch, struct error *error)
{
    if (!batch_run(runner->prepared, runner->splits, batch, runner->timelines, error) ||
        !find_overlap(runner, batch, error))
        return false;
    for (size_t i = 0; i < runner->prepared->n_active && !batch->gate_timed_out; i++) {
        struct work_split *split = &runner->splits[i];
        split->step_s =
            duration(&runner->timelines[i], 0, split->windows) / split->windows / split->per_window;
    }
    return true;
}

static void resize(struct work_split *split, double step)
{
    uint64_t granule = split->engine.granule;
    uint64_t sized = (uint64_t)MIN(step, (double)split->engine.largest_step) / granule * granule;
    sized = MAX(sized, granule);
    split->step_s *= (double)sized / (double)split->step;
    split->step = sized;
}

/* Finds how long each flow's operation takes while all the others run. */
static bool calibrate(struct runner *runner, struct error *error)
{
    /* The first launch of a kernel loads it, which could deadlock behind the gate. */
    struct batch batch = {.gated = false};
    if (!run_batch(runner, &batch, error))
        return false;
    if (runner->prepared->active[0].flow->engine == FB__ENGINE__TENSOR)
        busy_check_note_own_memory(
            runner->prepared->busy_check); /* cuBLASLt has taken memory of its own */
    batch.gated = runner->prepared->gated;
    for (int probe = 0; probe < PROBES_MAX; probe++) {
        if (!run_batch(runner, &batch, error))
            return false;
        bool unsettled = batch.gate_timed_out;
        for (size_t i = 0; i < runner->prepared->n_active; i++) {
            struct work_split *split = &runner->splits[i];
            double wanted_s = MAX(PROBE_S, split->engine.window_s / 8);
            if (split->step_s >= wanted_s || split->step == split->engine.largest_step)
                continue;
            resize(split, (double)split->step * 2 * wanted_s / split->step_s);
            unsettled = true;
        }
        if (!group_sync_any(runner->prepared, &unsettled, error))
            return false;
        if (!unsettled)
            break;
    }
    return true;
}

/* Splits the flow's buffer into equal operations. An operation is one window, except in fast GPU
 * memory, where a window takes several. */
static void split_buffer(const struct runner *runner, const struct active_flow *active,
                         struct work_split *split)
{
    const struct prepared_round *prepared = runner->prepared;
    const struct engine_work *engine = &split->engine;
    double ideal = (double)split->step * engine->window_s / split->step_s;
    bool fixed = prepared->round->copy_bytes;
    if (fixed)
        resize(split, (double)engine->largest_step);
    else if (engine->room_bytes)
        resize(split,
               (double)engine->room_bytes / MAX(floor((double)engine->room_bytes / ideal), 1));
    else
        resize(split, ideal);
    split->per_window = CLAMP(lround(engine->window_s / split->step_s), 1, PER_WINDOW_MAX);
    split->done = 0;
    split->steps = MAX(engine->room_bytes / split->step, 1);

    /* The two-way kernel would take 16 times as long to cross the buffer, and gain nothing. */
    bool short_pass = fixed || active->flow->engine == FB__ENGINE__EXCHANGE;
    double pass_s = short_pass ? runner->min_duration_s : PASS_MAX_S;
    if (fixed || !prepared->whole_buffer)
        split->steps = CLAMP((uint64_t)(pass_s / split->step_s), 1, split->steps);
    if (fixed)
        split->steps = MIN(split->steps, FIXED_STEPS_MAX);
}

/* Gives each flow enough windows to fill the next batch, so that all end together. */
static bool fill_batch(struct runner *runner, struct error *error)
{
    struct prepared_round *prepared = runner->prepared;
    size_t flows_on[GPUS_MAX] = {0};
    double batch_s = runner->batch_s;
    for (size_t i = 0; i < prepared->n_active; i++) {
        const struct work_split *split = &runner->splits[i];
        flows_on[prepared->active[i].flow->initiator]++;
        if (prepared->round->n_flows > 1 && prepared->round->pair_flows != 1 &&
            !runner->total) /* the first and last windows may be dropped */
            batch_s = MAX(batch_s, 3.5 * split->per_window * split->step_s);
    }
    if (!group_sync_max(prepared, &batch_s, 1, false, error))
        return false;
    for (size_t i = 0; i < prepared->n_active; i++) {
        struct work_split *split = &runner->splits[i];
        long allowed = BATCH_QUEUED_MAX / (long)flows_on[prepared->active[i].flow->initiator] - 3;
        long wanted = lround(batch_s / split->step_s / (runner->total ? 1 : split->per_window));
        if (runner->total)
            split->per_window = CLAMP(wanted, 1, allowed);
        else
            split->windows = CLAMP(wanted, 1, MAX(allowed / (split->per_window + 1), 1));
    }
    return true;
}

/* Returns whether some flow has no window during which every flow ran. Aliases of one GPU always
 * take turns, so for them it returns false. */
static bool took_turns(const struct runner *runner)
{
    bool aliased = facts_are_aliased(runner->prepared->resources->facts);
    size_t first;
    for (size_t i = 0; i < runner->prepared->n_active && !aliased; i++)
        if (!timeline_within(&runner->timelines[i], overlap_of(runner, i), &first))
            return true;
    return false;
}

static void count_windows(struct runner *runner)
{
    struct prepared_round *prepared = runner->prepared;
    bool aliased = facts_are_aliased(prepared->resources->facts);
    double counted_s = INFINITY;
    size_t first;
    for (size_t i = 0; i < prepared->n_active; i++) {
        const struct work_split *split = &runner->splits[i];
        struct interval overlap =
            aliased ? (struct interval){-INFINITY, INFINITY} : overlap_of(runner, i);
        counted_s = MIN(counted_s, aliased ? runner->batch_s : overlap.end_s - overlap.start_s);
        double work = (double)(split->step * split->per_window) * split->engine.work_per_unit;
        size_t count = timeline_within(&runner->timelines[i], overlap, &first);
        for (size_t k = first; k < first + count; k++)
            windows_add(&prepared->active[i].windows, work, duration(&runner->timelines[i], k, 1));
        windows_end_batch(&prepared->active[i].windows);
    }
    runner->measured_s += MAX(counted_s, TICK_S);
    runner->batches++;
}

static bool finished(const struct runner *runner)
{
    const struct prepared_round *prepared = runner->prepared;
    if (runner->batches < prepared->settings->samples ||
        runner->measured_s < 0.9 * runner->min_duration_s)
        return false;
    bool agreed = true;
    for (size_t i = 0; i < prepared->n_active; i++) {
        if (runner->splits[i].done < runner->splits[i].steps * MAX(prepared->settings->passes, 1))
            return false;
        agreed &= windows_agree(&prepared->active[i].windows);
    }
    /* Copies that run together scatter however long they are measured, and have wider margins. */
    bool together =
        prepared->round->n_flows > 1 || prepared->active[0].flow->engine == FB__ENGINE__EXCHANGE;
    return agreed || together || prepared->round->soak ||
           runner->measured_s >= SCATTER_FACTOR * runner->min_duration_s;
}

/* An idle link drops to Gen1 and idle SMs slow down, so each GPU's sensors are read once while its
 * host link is loaded and once while it computes. A soak reads them in every round. */
static gpu_set gpus_to_sample(const struct runner *runner)
{
    struct prepared_round *prepared = runner->prepared;
    if (prepared->round->soak)
        return runner->batches == SOAK_SAMPLE_BATCH ? round_gpus(prepared->round) : 0;
    const Fb__Flow *flow = prepared->active[0].flow;
    gpu_set *done = flow_crosses_host_link(flow) ? &prepared->resources->link_sampled
                    : flow->number               ? &prepared->resources->load_sampled
                                                 : NULL;
    if (!done || prepared->round->copy_bytes || !prepared->gated)
        return 0;
    gpu_set gpus = round_gpus(prepared->round) & ~*done;
    *done |= gpus;
    return gpus;
}

static bool measure(struct runner *runner, struct error *error)
{
    struct prepared_round *prepared = runner->prepared;
    int retries = 0;
    for (bool more = true; more;) {
        struct batch batch = {prepared->gated, .sampled = gpus_to_sample(runner)};
        if (!fill_batch(runner, error) || !run_batch(runner, &batch, error) ||
            !busy_check_poll(prepared->busy_check, 0, error))
            return false;
        bool discarded = batch.gate_timed_out || took_turns(runner);
        if (!group_sync_any(prepared, &discarded, error))
            return false;
        if (!discarded) {
            count_windows(runner);
            retries = 0;
            more = !finished(runner);
            if (!group_sync_any(prepared, &more, error))
                return false;
            continue;
        }
        if (++retries > RETRIES_MAX)
            return error_set(error, STATUS_TIMED_OUT, "%s",
                             batch.gate_timed_out
                                 ? "the gate kept timing out before the work was queued; "
                                   "the host's CPUs may be overloaded"
                                 : "the flows took turns instead of running together");
        if (!batch.gate_timed_out)
            runner->batch_s = MIN(2 * runner->batch_s, BATCH_MAX_S);
    }
    return true;
}

static void start(struct runner *runner)
{
    struct prepared_round *prepared = runner->prepared;
    for (size_t i = 0; i < prepared->n_active; i++) {
        struct work_split *split = &runner->splits[i];
        *split = (struct work_split){.steps = 1, .per_window = 1, .windows = 1};
        engine_describe(prepared, &prepared->active[i], &split->engine);
        split->step = split->engine.first_step;
        runner->extents[i] = split->engine.room_bytes;
        runner->min_duration_s = MAX(runner->min_duration_s, split->engine.min_duration_s);
    }
    runner->min_duration_s *= prepared->round->soak ? 1 : prepared_round_effort(prepared);
    runner->batch_s = MIN(runner->min_duration_s / prepared->settings->samples, BATCH_MAX_S);
}

static void split_all_buffers(struct runner *runner)
{
    for (size_t i = 0; i < runner->prepared->n_active; i++) {
        struct work_split *split = &runner->splits[i];
        split_buffer(runner, &runner->prepared->active[i], split);
        runner->extents[i] = split->engine.room_bytes ? split->steps * split->step : 0;
    }
}

static void rate_all(struct prepared_round *prepared)
{
    for (size_t i = 0; i < prepared->n_active; i++)
        windows_rate(&prepared->active[i].windows, 1, prepared->active[i].figure);
}

static bool run_on_one_host(struct runner *runner, struct error *error)
{
    /* A copy's buffers are filled after the calibration, which decides how much of them is crossed.
     * A kernel that checks its input needs that input before the calibration. */
    struct prepared_round *prepared = runner->prepared;
    Fb__Engine engine = prepared->active[0].flow->engine;
    bool fill_first = engine == FB__ENGINE__READ || engine == FB__ENGINE__TENSOR;
    if ((fill_first && !verify_fill(prepared, runner->extents, error)) || !calibrate(runner, error))
        return false;
    split_all_buffers(runner);
    if ((!fill_first && !verify_fill(prepared, runner->extents, error)) || !measure(runner, error))
        return false;
    rate_all(prepared);
    return verify_check(prepared, runner->extents, error);
}

/* Each buffer is filled and checked by the host that owns it, even if that host initiates no flow.
 */
static bool run_multinode(struct runner *runner, struct error *error)
{
    struct prepared_round *prepared = runner->prepared, owned;
    uint64_t *extents;
    if (prepared->n_active && !calibrate(runner, error))
        return false;
    split_all_buffers(runner);
    if (!group_memory_owned_buffers(prepared, runner->extents, &owned, &extents, error) ||
        !verify_fill(&owned, extents, error) || !group_sync_barrier(prepared, true, error) ||
        (prepared->n_active && !measure(runner, error)) ||
        !group_sync_barrier(prepared, true, error))
        return false;
    rate_all(prepared);
    return verify_check(&owned, extents, error);
}

static bool throughput_run(struct prepared_round *prepared, struct error *error)
{
    g_autofree struct work_split *splits = g_new(struct work_split, prepared->n_active);
    g_autofree struct timeline *timelines = g_new(struct timeline, prepared->n_active);
    g_autofree uint64_t *extents = g_new(uint64_t, prepared->n_active);
    struct runner runner = {prepared, splits, timelines, extents,
                            .total = round_kind_of(prepared->round)->one_total};
    start(&runner);
    return (prepared->round->across ? run_multinode : run_on_one_host)(&runner, error);
}

const struct runner_ops THROUGHPUT_RUNNER = {
    .run = throughput_run, .offer = group_memory_offer, .join = group_memory_join};
