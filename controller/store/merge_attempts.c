#include "store/merge_attempts.h"

#include <stdlib.h>

#include "model/cell.h"
#include "model/gpu_match.h"
#include "model/partners.h"
#include "store/merge_second_pass.h"

struct merge {
    struct host_result *newer;
    const struct host_result *older;
};

static int32_t find_slot(const struct merge *merge, int32_t old_place)
{
    return gpu_match_place(merge->newer->facts, merge->older->facts, old_place);
}

/* Appends a GPU that has vanished to the newer facts, so that its failed cells have a GPU to name.
 * Returns its new index. */
static int32_t restore_gpu(const struct merge *merge, int32_t old_place)
{
    struct arena *arena = merge->newer->arena;
    Fb__HostFacts *facts = merge->newer->facts;
    Fb__Gpu *gpu = message_copy(arena, &host_result_gpu(merge->older, old_place)->base);
    FACT_SET(gpu, index, facts->n_gpus);
    gpu->unusable = "the host no longer lists it";
    Fb__Gpu **gpus = arena_alloc(arena, (facts->n_gpus + 1) * sizeof *gpus);
    for (size_t i = 0; i < facts->n_gpus; i++)
        gpus[i] = facts->gpus[i];
    gpus[facts->n_gpus++] = gpu;
    facts->gpus = gpus;
    return (int32_t)gpu->index;
}

/* Changes `*place` from the older attempt's numbering to the newer's. Returns whether the old
 * result still applies: a failure always does, and a figure only for the same GPU. */
static bool renumber(const struct merge *merge, bool fault, int32_t *place)
{
    int32_t slot = find_slot(merge, *place);
    if (slot == GPU_NO_MATCH && fault)
        slot = restore_gpu(merge, *place);
    const Fb__Gpu *old = host_result_gpu(merge->older, *place);
    const Fb__Gpu *gpu = host_result_gpu(merge->newer, slot);
    *place = slot;
    return fault || !old || (gpu && gpu_match_device(gpu, old));
}

static bool renumber_cell(const struct merge *merge, Fb__Cell *cell)
{
    bool fault = cell_is_fault(cell);
    return (cell_src_host(cell) || renumber(merge, fault, &cell->src)) &&
           (cell_dst_host(cell) || renumber(merge, fault, &cell->dst)) &&
           renumber(merge, fault, &cell->initiator);
}

/* Returns the index of the result's cell with the same key as `cell`, or the number of cells if
 * there is none. */
static size_t find_same_cell(const Fb__TestResult *result, const Fb__Cell *cell)
{
    size_t at = 0;
    while (at < result->n_cells && cell_compare_keys(result->cells[at], cell) != 0)
        at++;
    return at;
}

/* Puts `cell`, a copy of an older one, into the result. Returns false if a newer cell supersedes
 * it, or its GPU has changed. */
static bool merge_cell(const struct merge *merge, Fb__Cell *cell, Fb__TestResult *into)
{
    bool fault = cell_is_fault(cell);
    if (!renumber_cell(merge, cell))
        return false;
    size_t at = find_same_cell(into, cell);
    if (at == into->n_cells) {
        into->n_cells++;
    } else {
        const Fb__Cell *newer_one = into->cells[at];
        if (cell_is_fault(newer_one) ||
            (!fault && (cell_has_figure(newer_one) || !cell_has_figure(cell))))
            return false;
    }
    into->cells[at] = cell;
    return true;
}

static bool covers_every_gpu(const struct host_result *host)
{
    return !host->request || host->request->n_gpus == 0;
}

static void update_status(Fb__TestResult *result, const Fb__TestResult *old, struct arena *arena)
{
    bool faulty = false;
    bool whole = old->status == FB__TEST_RESULT__STATUS__OK;
    for (size_t i = 0; i < result->n_cells; i++) {
        faulty |= cell_is_fault(result->cells[i]);
        whole &= cell_has_figure(result->cells[i]);
    }
    if (faulty && result->status != FB__TEST_RESULT__STATUS__ERROR) {
        result->status = FB__TEST_RESULT__STATUS__ERROR;
        result->reason = arena_strdup(arena, old->reason);
    } else if (whole) {
        result->status = FB__TEST_RESULT__STATUS__OK;
        result->reason = "";
    }
}

/* Renumbers this host's GPUs in the group's statistics, as renumber_cell does in the cells. */
static void renumber_group(const struct merge *merge, Fb__Group *group)
{
    for (size_t i = 0; group && i < group->n_receptions; i++)
        group->receptions[i]->gpu = find_slot(merge, (int32_t)group->receptions[i]->gpu);
    for (size_t i = 0; group && i < group->n_suspects; i++)
        if (!*group->suspects[i]->host)
            group->suspects[i]->gpu = find_slot(merge, (int32_t)group->suspects[i]->gpu);
}

static void merge_test(const struct merge *merge, const struct host_test *old)
{
    struct arena *arena = merge->newer->arena;
    const struct host_test *newer_one = host_result_test(merge->newer, old->result->name);
    bool final = newer_one && covers_every_gpu(merge->newer);
    bool passed = final && newer_one->result->status == FB__TEST_RESULT__STATUS__OK;
    /* A multi-node figure can be compared only within its own group, so figures of two attempts are
     * not mixed. */
    bool regrouped = newer_one && newer_one->result->n_cells && newer_one->result->cells[0]->hosts;
    bool other_method = newer_one && newer_one->result->n_cells &&
                        test_result_method(newer_one->result) != test_result_method(old->result);
    bool faults_only = passed || regrouped || other_method ||
                       (final && newer_one->result->status == FB__TEST_RESULT__STATUS__WAIVED);
    if (faults_only && old->result->status != FB__TEST_RESULT__STATUS__ERROR)
        return;

    Fb__TestResult *copy = message_copy(arena, &old->result->base);
    renumber_group(merge, copy->group);
    Fb__Cell **old_cells = copy->cells;
    bool from_copy = !newer_one || (!faults_only && newer_one->result->n_cells == 0);
    Fb__TestResult *into = from_copy ? copy : newer_one->result;
    size_t kept = from_copy ? 0 : into->n_cells;
    Fb__Cell **cells = arena_alloc(arena, (kept + old->result->n_cells) * sizeof *cells);
    for (size_t i = 0; i < kept; i++)
        cells[i] = into->cells[i];
    into->cells = cells;
    into->n_cells = kept;

    size_t taken = 0;
    for (size_t i = 0; i < old->result->n_cells; i++) {
        Fb__Cell *cell = old_cells[i];
        if (!faults_only || (cell_is_fault(cell) && !partners_blame_another(old->result, cell)))
            taken += merge_cell(merge, cell, into);
    }
    if (from_copy && taken < old->result->n_cells && into->status == FB__TEST_RESULT__STATUS__OK) {
        into->status = FB__TEST_RESULT__STATUS__SKIPPED;
        into->reason = "a GPU has been changed or removed since it was measured";
    } else if (!from_copy && taken) {
        qsort(cells, into->n_cells, sizeof *cells, cell_compare_pointers);
        update_status(into, old->result, arena);
    }
    if (from_copy || taken)
        host_result_put_test(merge->newer, (struct host_test){into, old->run_id, old->measured_ms,
                                                              .skip_retest = old->skip_retest});
}

static bool is_same_boot(const struct merge *merge)
{
    return g_strcmp0(merge->newer->facts->boot_id, merge->older->facts->boot_id) == 0;
}

/* Two readings of one set of counters. Both are protobuf messages, or NULL. */
struct readings {
    void *before, *after;
};

/* Returns the first and the last reading of the two attempts. If the counters were reset between
 * them, returns the newer attempt's, unless it took only one. */
static struct readings span_attempts(const struct merge *merge, struct readings older,
                                     struct readings newer)
{
    struct arena *arena = merge->newer->arena;
    if (!older.before || !older.after || !newer.before)
        return newer;
    if (!merge_counters_went_back(older.after, newer.before))
        return (struct readings){message_copy(arena, older.before),
                                 newer.after ? newer.after : newer.before};
    if (newer.after || !is_same_boot(merge))
        return newer;
    return (struct readings){message_copy(arena, older.before), message_copy(arena, older.after)};
}

/* `part` and `old` are a GPU, a port or a host, in the newer and in the older attempt. */
#define KEEP_COUNTERS(merge, part, old)                                                            \
    do {                                                                                           \
        struct readings kept =                                                                     \
            span_attempts(merge, (struct readings){(old)->counters, (old)->counters_after},        \
                          (struct readings){(part)->counters, (part)->counters_after});            \
        (part)->counters = kept.before;                                                            \
        (part)->counters_after = kept.after;                                                       \
    } while (0)

/* Keeps the older attempt's sample under load if the newer has none, since it explains the older
 * figures that are kept. Also keeps the older starting counters, so that growth is counted from the
 * first attempt. */
static void keep_observations(const struct merge *merge, int32_t old_place)
{
    struct arena *arena = merge->newer->arena;
    const Fb__Gpu *old = host_result_gpu(merge->older, old_place);
    int32_t place = old_place;
    if (!renumber(merge, false, &place))
        return;
    Fb__Gpu *gpu = merge->newer->facts->gpus[place];
    if (!gpu->loaded && old->loaded) {
        gpu->loaded = message_copy(arena, &old->loaded->base);
        gpu->loaded->gpu = place;
    }
    KEEP_COUNTERS(merge, gpu, old);
}

static void keep_host_counters(const struct merge *merge)
{
    Fb__HostFacts *facts = merge->newer->facts;
    const Fb__HostFacts *old = merge->older->facts;
    if (!is_same_boot(merge))
        return;
    KEEP_COUNTERS(merge, facts, old);
    for (size_t i = 0; i < old->n_nics; i++) {
        Fb__Nic *nic = topology_find_nic(facts, old->nics[i]);
        if (nic)
            KEEP_COUNTERS(merge, nic, old->nics[i]);
    }
}

/* A GPU that is lost cannot report its serial, so it keeps the one from the older attempt. */
static void keep_serial(const struct merge *merge, int32_t old_place)
{
    int32_t place = find_slot(merge, old_place);
    Fb__Gpu *gpu = place < 0 ? NULL : merge->newer->facts->gpus[place];
    if (gpu && gpu->lost && !gpu->serial)
        gpu->serial =
            arena_strdup(merge->newer->arena, host_result_gpu(merge->older, old_place)->serial);
}

void merge_attempts(struct host_result *newer, const struct host_result *older)
{
    if (!older->facts)
        return;
    if (!newer->facts)
        newer->facts = message_copy(newer->arena, &older->facts->base);
    if (g_strcmp0(newer->facts->simulated, older->facts->simulated) != 0)
        return;
    const struct merge merge = {newer, older};
    for (int32_t i = 0; host_result_gpu(older, i); i++)
        if (host_result_gpu(older, i)->lost && find_slot(&merge, i) == GPU_NO_MATCH)
            restore_gpu(&merge, i);
    for (size_t i = 0; i < older->tests->len; i++)
        merge_test(&merge, &g_array_index(older->tests, struct host_test, i));
    for (int32_t i = 0; host_result_gpu(older, i); i++) {
        keep_observations(&merge, i);
        keep_serial(&merge, i);
    }
    keep_host_counters(&merge);
    /* A watch is in the first pass, and would be lost from the time that the counters cover. */
    if (newer->request && newer->request->watch_s && newer->end && older->end) {
        newer->end->elapsed_s += older->end->elapsed_s;
        newer->end->rounds += older->end->rounds;
    }
    if (newer->soak->len == 0)
        for (size_t i = 0; i < older->soak->len; i++)
            g_ptr_array_add(newer->soak, message_copy(newer->arena, older->soak->pdata[i]));
}
