#include "diagnosis/causes/attach_cells.h"

#include "diagnosis/expect/baseline.h"
#include "model/cell.h"
#include "model/host_load.h"
#include "model/pasted_tests.h"
#include "model/shared_link.h"

/* The most cells of one finding that the second pass measures again. Where the facts name the
 * cause, a few are enough to confirm it. Otherwise every cell must be retested, since one left over
 * would still warn. */
enum {
    RETESTS_KNOWN_CAUSE_MAX = 4,
    RETESTS_MAX = 64
};
/* A figure this far below even a weak expectation can fail the host. */
static const double CLEAR_DEFICIT = 0.4;

/* Orders slow cells so that the best one to quote in a message comes first. */
static int compare(const void *left, const void *right)
{
    const struct slow_cell *a = *(struct slow_cell *const *)left,
                           *b = *(struct slow_cell *const *)right;
    const int differences[] = {
        (int)b->severity - (int)a->severity,
        a->caused_elsewhere - b->caused_elsewhere,
        b->thresholds.steady - a->thresholds.steady,
        a->contended - b->contended,
        a->shared - b->shared,
        (a->cell->switch_limit > 0) - (b->cell->switch_limit > 0),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(differences); i++)
        if (differences[i])
            return differences[i];
    return (a > b) - (a < b); /* the catalogue's order, in which the best-known tests come first */
}

static GPtrArray *gather(const struct diagnosis *diagnosis, affects_fn *affects, uint32_t gpus)
{
    GPtrArray *found = g_ptr_array_new();
    for (size_t i = 0; i < diagnosis->slow_cells->len; i++) {
        struct slow_cell *slow_cell = &g_array_index(diagnosis->slow_cells, struct slow_cell, i);
        if (!slow_cell->attached && affects(diagnosis, slow_cell, gpus))
            g_ptr_array_add(found, slow_cell);
    }
    g_ptr_array_sort(found, compare);
    return found;
}

struct slow_cell *attach_find_worst(const struct diagnosis *diagnosis, affects_fn *affects,
                                    uint32_t gpus)
{
    g_autoptr(GPtrArray) found = gather(diagnosis, affects, gpus);
    return found->len ? found->pdata[0] : NULL;
}

/* Returns where the expected figure comes from, or NULL for the usual share of a physical limit. */
static const char *describe_source(const struct diagnosis *diagnosis,
                                   const struct slow_cell *slow_cell)
{
    switch (slow_cell->source) {
    case EXPECTED_BY_PHYSICS:
        if (slow_cell->pcie_route)
            return arena_printf(diagnosis->arena, "usual %s", slow_cell->pcie_route);
        if (cell_nic(slow_cell->cell))
            return "usual for its port's rate";
        if (test_pattern(slow_cell->test)->splits_solo_rate)
            return "based on the same copy run alone";
        return host_source(diagnosis->facts) == SOURCE_IMPORTED
                   ? "the least that NVLink gives these GPUs"
                   : NULL;
    case EXPECTED_BY_SIBLINGS:
        if (cell_nic(slow_cell->cell))
            return "from this host's other NICs";
        return slow_cell->result->group
                   ? arena_printf(diagnosis->arena, "usual in its group of %u GPUs",
                                  slow_cell->result->group->gpus)
                   : "from this host's other GPUs";
    case EXPECTED_BY_COHORT:
        return arena_printf(diagnosis->arena, "from its cohort of %u hosts",
                            diagnosis->membership.cohort->hosts);
    case EXPECTED_BY_PLATFORM:
        return arena_printf(diagnosis->arena, "normal for the %s", diagnosis->platform.name);
    case EXPECTED_BY_BASELINE:
        return arena_printf(diagnosis->arena, "from baseline %s",
                            diagnosis->judge_inputs->baseline);
    case EXPECTED_BY_PAST:
        return "which it reached before";
    default:
        return "set by the policy";
    }
}

static const char *quote(const struct diagnosis *diagnosis, const struct slow_cell *slow_cell)
{
    const Fb__Cell *cell = slow_cell->cell;
    const char *name = cell->src == PLACE_ALL && cell->dst == PLACE_ALL
                           ? slow_cell->result->name
                           : arena_printf(diagnosis->arena, "%s %s", slow_cell->result->name,
                                          cell_path(diagnosis->arena, cell));
    if (slow_cell->shared) {
        double peak = shared_link_peak(slow_cell->result, cell);
        return arena_printf(diagnosis->arena, "%s reads %.1f %s, %.0f%% %s its peak of %.1f.", name,
                            cell->value, slow_cell->result->unit, 100 * ABS(cell->value / peak - 1),
                            cell->value < peak ? "below" : "above", peak);
    }
    if (!slow_cell->expected)
        return arena_printf(diagnosis->arena, "%s reads %.1f %s, and its repeats differ by %.0f%%.",
                            name, cell->value, slow_cell->result->unit, 100 * cell->repeat_spread);
    double ratio = cell->value / slow_cell->expected;
    const char *source = describe_source(diagnosis, slow_cell);
    return arena_printf(diagnosis->arena, "%s reads %.1f %s, %.0f%% %s the expected %.1f %s%s.",
                        name, cell->value, slow_cell->result->unit, 100 * ABS(ratio - 1),
                        ratio < 1 ? "below" : "above", slow_cell->expected, slow_cell->result->unit,
                        source ? arena_printf(diagnosis->arena, " (%s)", source) : "");
}

/* Whether the slow figure needs no retest: it was measured twice, or with two healthy partners, or
 * for the length of a soak, or it was imported and cannot be measured again. */
static bool is_confirmed(const struct diagnosis *diagnosis, const struct slow_cell *slow_cell)
{
    return slow_cell->cell->n_attempts || slow_cell->healthy_partners >= 2 ||
           slow_cell->test->suites & SUITE_SOAK ||
           host_result_test(diagnosis->host, slow_cell->result->name)->skip_retest;
}

static bool is_weak(const struct slow_cell *slow_cell, bool cause_known)
{
    return slow_cell->weak && !cause_known && slow_cell->deficit < CLEAR_DEFICIT;
}

/* Whether another process was using a GPU of the cell's round, as --force allows. The figure then
 * shows only the bandwidth that the other work left over. */
static bool gpu_was_in_use(const struct diagnosis *diagnosis, const struct slow_cell *slow_cell)
{
    for (size_t gpu = 0; gpu < diagnosis->gpus; gpu++)
        if (diagnosis->facts->gpus[gpu]->busy &&
            (slow_cell->contended || slow_cell->gpus & place_mask((int)gpu)))
            return true;
    return false;
}

static void add_location_evidence(struct diagnosis *diagnosis, struct finding *finding,
                                  const struct slow_cell *worst)
{
    const Fb__Group *group = worst->result->group;
    bool untried = worst->thresholds.part == PART_NETWORK &&
                   !host_result_test(diagnosis->host, "nic_loopback_write");
    const char *remedy = !group || group->hosts != 2 ? ""
                         : untried
                             ? "; measure again with a third host, or add -t nic_loopback_write"
                             : "; measure again with a third host";
    if (worst->location == LOCATION_THIS_HOST && worst->healthy_partners)
        diagnosis_add_evidence(
            diagnosis, finding, "It is slow with %u GPU%s fast with other partners",
            worst->healthy_partners, worst->healthy_partners == 1 ? " that is" : "s that are");
    else if (worst->location == LOCATION_THIS_HOST && worst->cell->weak_end)
        diagnosis_add_evidence(diagnosis, finding,
                               "Of the two hosts, only this one is slow in loopback, has a slower "
                               "port or errors on it, or lacks GPUDirect RDMA");
    else if (worst->location == LOCATION_EITHER_END && worst->cell->switch_limit > 0 && !*remedy)
        diagnosis_add_evidence(diagnosis, finding,
                               "It was measured with no healthy host under its own switch, so a "
                               "switch may be at fault instead");
    else if (worst->location == LOCATION_EITHER_END)
        diagnosis_add_evidence(
            diagnosis, finding,
            "It was measured with no healthy partner, so either end may be at fault%s", remedy);
    else if (worst->location == LOCATION_GROUP && group)
        diagnosis_add_evidence(diagnosis, finding,
                               "The figure is the same across %s, so no one host can be blamed%s",
                               group->name, remedy);
}

void attach_add_test_count(struct diagnosis *diagnosis, struct finding *finding)
{
    g_autoptr(GHashTable) tests = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < finding->n_cells; i++)
        g_hash_table_add(tests, (void *)finding->cells[i].test);
    guint count = g_hash_table_size(tests);
    if (finding->n_cells < 2)
        return;
    const char *verb = cell_has_figure(finding->cells[0].cell) ? "slows" : "affects";
    if (count > 1)
        diagnosis_add_evidence(diagnosis, finding, "It %s %u tests", verb, count);
    else
        diagnosis_add_evidence(diagnosis, finding, "It %s %zu measurements of one test", verb,
                               finding->n_cells);
}

const char *attach_describe_host_load(const struct diagnosis *diagnosis, const Fb__Cell *cell)
{
    if (!diagnosis->facts->cpus)
        return arena_printf(diagnosis->arena, "Other processes kept %.1f CPUs busy",
                            cell->host_load_cpus);
    return arena_printf(diagnosis->arena, "Other processes kept %.1f of the host's %u CPUs busy",
                        MIN(cell->host_load_cpus, (double)diagnosis->facts->cpus),
                        diagnosis->facts->cpus);
}

static void add_evidence(struct diagnosis *diagnosis, struct finding *finding,
                         const struct slow_cell *worst, bool cause_known)
{
    const Fb__Cell *cell = worst->cell;
    attach_add_test_count(diagnosis, finding);
    add_location_evidence(diagnosis, finding, worst);
    if (cell->n_attempts)
        diagnosis_add_evidence(diagnosis, finding,
                               "It read %.1f %s at first, and %.1f when measured again for longer",
                               cell->attempts[0]->value, worst->result->unit, cell->value);
    if (worst->shared)
        diagnosis_add_evidence(diagnosis, finding,
                               "Its peak is normal, so this figure cannot fail the host");
    else if (worst->erratic && worst->expected && cell->peak > cell->value)
        diagnosis_add_evidence(diagnosis, finding, "At its best it reaches %.1f %s", cell->peak,
                               worst->result->unit);
    if (worst->shared_with_guests && !cause_known && worst->severity != VERDICT_FAIL)
        diagnosis_add_evidence(diagnosis, finding,
                               "Other guests of this machine can cause this; measure again later");
    if (gpu_was_in_use(diagnosis, worst))
        diagnosis_add_evidence(diagnosis, finding,
                               "The GPU was in use, so its figures cannot fail the host");
    else if (finding->cause == CAUSE_HOST_LOAD)
        diagnosis_add_evidence(diagnosis, finding,
                               "Such figures cannot fail the host, and open no fault");
    else if (host_load_disturbs(diagnosis->facts, worst->result, cell))
        diagnosis_add_evidence(diagnosis, finding, "%s, so this figure cannot fail the host",
                               attach_describe_host_load(diagnosis, cell));
    else if (worst->severity == VERDICT_FAIL && finding->severity != VERDICT_FAIL)
        diagnosis_add_evidence(diagnosis, finding, "This only warns, since %s",
                               is_weak(worst, cause_known)
                                   ? "there is too little to compare it with"
                                   : "it has been measured only once; run it again");
    if (worst->pcie_route)
        diagnosis_add_evidence(
            diagnosis, finding,
            "Most healthy hosts are faster on this route. But they differ by CPU, PCIe switch, "
            "IOMMU and ACS settings, so this host may be as it was built");
    if (worst->source == diagnosis->past_source)
        diagnosis_add_evidence(diagnosis, finding, "%s",
                               baseline_changes(diagnosis->arena, worst->source, diagnosis->facts,
                                                diagnosis->past->facts, diagnosis->baseline_gpus));
}

void attach_slow_cells(struct diagnosis *diagnosis, struct finding *finding, affects_fn *affects,
                       uint32_t gpus, bool cause_known)
{
    g_autoptr(GPtrArray) attached = gather(diagnosis, affects, gpus);
    if (!attached->len)
        return;
    for (size_t i = 0; i < attached->len; i++) {
        struct slow_cell *slow_cell = attached->pdata[i];
        bool confirmed = is_confirmed(diagnosis, slow_cell),
             in_use = gpu_was_in_use(diagnosis, slow_cell);
        /* A longer look cannot fail a GPU that is in use, or a shared link. */
        bool retest = !confirmed && !in_use && !slow_cell->shared &&
                      !test_is_multinode(slow_cell->test) &&
                      i < (cause_known ? RETESTS_KNOWN_CAUSE_MAX : RETESTS_MAX);
        struct finding_cell cell = {
            slow_cell->result, slow_cell->cell,     slow_cell->expected, retest,
            slow_cell->limit,  slow_cell->severity, slow_cell->source,   slow_cell->by_policy};
        MESSAGE_APPEND(diagnosis->arena, finding, cells, cell);
        slow_cell->attached = diagnosis->explained[slow_cell->thresholds.part] = true;
        if (slow_cell->severity == VERDICT_FAIL && !in_use &&
            !host_load_disturbs(diagnosis->facts, slow_cell->result, slow_cell->cell) &&
            (slow_cell->by_policy || (confirmed && !is_weak(slow_cell, cause_known))))
            finding->severity = VERDICT_FAIL;
    }
    const struct slow_cell *worst = attached->pdata[0];
    finding->source = worst->source;
    finding->message =
        arena_printf(diagnosis->arena, "%s %s", finding->message, quote(diagnosis, worst));
    add_evidence(diagnosis, finding, worst, cause_known);
}
