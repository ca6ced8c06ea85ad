#include "diagnosis/expect/expect.h"

#include <math.h>

#include "diagnosis/causes/nccl_network.h"
#include "diagnosis/expect/baseline.h"
#include "diagnosis/expect/ceiling.h"
#include "diagnosis/expect/pasted.h"
#include "diagnosis/expect/pcie_peers.h"
#include "diagnosis/expect/physics.h"
#include "diagnosis/expect/siblings.h"
#include "diagnosis/multinode.h"
#include "diagnosis/policy/apply.h"
#include "model/cell.h"
#include "model/pasted_tests.h"
#include "model/shared_link.h"

/* In a cohort whose figures scatter, the thresholds widen to this many standard deviations. The
 * deviation is estimated from the faster half alone, so that faulty hosts do not inflate it: in a
 * normal distribution the 80th percentile is 0.84 deviations above the median. */
static const double WARN_SIGMAS = 4, FAIL_SIGMAS = 6, UPPER_SIGMAS = 0.84;
/* For a comparison with the host's fastest GPU. It never fails, since that GPU's slot may be better
 * by design. */
static const struct thresholds BEST_SIBLING_THRESHOLDS = {0.25, INFINITY};
/* For a comparison with the platform's range. These are wider than a cohort's thresholds, since the
 * range comes from few machines. A host link fails only at 60%, so that a link with half its lanes
 * warns and one with a quarter fails. */
static const double PLATFORM_WARN = 0.15, PLATFORM_WARN_UNSTEADY = 0.30;
static const double PLATFORM_FAIL = 0.40, PLATFORM_FAIL_HOST_LINK = 0.60;
enum {
    SCATTER_HOSTS = 8
};

/* What all the cells of one test are compared with. */
struct test_context {
    const struct test *test;
    const struct host_test *entry;
    struct test_thresholds thresholds;
    bool judged, by_policy;
    const Fb__TestStats *stats;
    const Fb__TestResult *then;
    double floor;
    struct sibling_figure *siblings;
};

/* Returns `expected`, lowered to `design` if that is worse. `design` is the figure that four
 * similar hosts in five do not exceed, so it may be all that they are built for; 0 means that it is
 * not known. */
static double cap_at_design(const Fb__TestResult *result, double expected, double design)
{
    return design > 0 && expected > 0 && slow_cell_deficit(result, design, expected) > 0 ? design
                                                                                         : expected;
}

/* Whether no figure of the test is much better than this one. */
static bool is_even(const struct slow_cell *slow_cell)
{
    for (size_t i = 0; i < slow_cell->result->n_cells; i++)
        if (slow_cell->cell->value < (1 - PLATFORM_WARN) * slow_cell->result->cells[i]->value)
            return false;
    return true;
}

/* Compares the cell with its platform's normal range, even where the whole cohort is as slow. Where
 * the platform table has no range, `by_physics` is used instead, and only warns. */
static void compare_with_platform(const struct diagnosis *diagnosis,
                                  const struct test_context *test_context, size_t index,
                                  double by_physics, struct slow_cell *slow_cell)
{
    double least = test_context->entry->derived->cells[index].least_normal;
    bool steady = test_context->thresholds.steady;
    struct thresholds margins = {steady ? PLATFORM_WARN : PLATFORM_WARN_UNSTEADY, INFINITY};
    if (least > 0 && steady && diagnosis_is_bare_metal(diagnosis))
        margins.fail = test_context->thresholds.part == PART_HOST_LINK ? PLATFORM_FAIL_HOST_LINK
                                                                       : PLATFORM_FAIL;
    if (test_context->by_policy)
        margins = (struct thresholds){MAX(margins.warn, test_context->thresholds.margins.warn),
                                      MAX(margins.fail, test_context->thresholds.margins.fail)};
    if (least > 0)
        slow_cell_compare(slow_cell, EXPECTED_BY_PLATFORM, least, margins, false);
    else if (steady)
        slow_cell_compare(slow_cell, EXPECTED_BY_PHYSICS,
                          MAX(by_physics, physics_least_nvlink(diagnosis, test_context->test)),
                          margins, true);
}

/* Compares a cell between GPUs on PCIe with what is usual for its route, even where the whole
 * cohort is as slow. It only warns. */
static void compare_with_pcie_route(const struct diagnosis *diagnosis,
                                    const struct test_context *test_context,
                                    struct slow_cell *slow_cell)
{
    struct pcie_peers_expectation expected =
        pcie_peers_expect(diagnosis, test_context->test, slow_cell->result, slow_cell->cell);
    struct thresholds margins = {PLATFORM_WARN, INFINITY};
    if (test_context->by_policy)
        margins.warn = MAX(margins.warn, test_context->thresholds.margins.warn);
    if (slow_cell_compare(slow_cell, EXPECTED_BY_PHYSICS, expected.gbps, margins, true))
        slow_cell->pcie_route = expected.route;
}

/* Returns the better of the two hosts' figures or, for a two-way host copy, their mean. In such a
 * copy, one GPU of a healthy H800 host reads half as much again as the others. */
static double expect_of_two_hosts(const struct test_context *test_context, int at)
{
    bool scatters =
        test_context->test->bidirectional && test_context->thresholds.part == PART_HOST_LINK;
    return scatters ? test_context->stats->medians[at] : test_context->stats->uppers[at];
}

/* Compares the cell with every expectation that applies, and keeps the most severe result. */
static void compare_with_all(const struct diagnosis *diagnosis,
                             const struct test_context *test_context, size_t index,
                             struct slow_cell *slow_cell)
{
    const Fb__TestResult *result = slow_cell->result;
    const Fb__Cell *cell = slow_cell->cell;
    struct thresholds margins = test_context->thresholds.margins, wide = margins;
    int at =
        test_context->stats ? cohort_cell(&diagnosis->membership, test_context->stats, cell) : -1;
    uint32_t hosts = at < 0 ? 0 : test_context->stats->hosts[at];
    double design = hosts >= COHORT_DESIGN_HOSTS ? test_context->stats->uppers[at] : 0;
    if (hosts >= SCATTER_HOSTS && !test_context->by_policy) {
        double sigma = ABS(design / test_context->stats->medians[at] - 1) / UPPER_SIGMAS;
        wide = (struct thresholds){MAX(margins.warn, WARN_SIGMAS * sigma),
                                   MAX(margins.fail, FAIL_SIGMAS * sigma)};
    }
    if (test_context->then)
        slow_cell_compare(
            slow_cell, diagnosis->past_source,
            baseline_figure(diagnosis->past, test_context->then, diagnosis->baseline_gpus, cell),
            margins, false);
    if (hosts >= COHORT_DESIGN_HOSTS)
        slow_cell_compare(slow_cell, EXPECTED_BY_COHORT, test_context->stats->medians[at], wide,
                          false);
    margins = test_context->thresholds.steady ? margins : wide;
    const struct sibling_figure *siblings = &test_context->siblings[index];
    slow_cell_compare(slow_cell, EXPECTED_BY_SIBLINGS,
                      cap_at_design(result, siblings->expected, design), margins,
                      siblings->others == 1 && !design);
    /* Only for copy engines: with SM copies, one GPU of a healthy H800 host reads a third more than
     * the others. */
    if (test_context->thresholds.steady && test_context->test->engine == FB__ENGINE__CE)
        slow_cell_compare(slow_cell, EXPECTED_BY_SIBLINGS,
                          cap_at_design(result, siblings->best, design), BEST_SIBLING_THRESHOLDS,
                          true);
    if (hosts == 2)
        slow_cell_compare(slow_cell, EXPECTED_BY_COHORT, expect_of_two_hosts(test_context, at),
                          margins, true);
    /* The physical expectation is weak when the host's GPUs all agree, or in a virtual machine,
     * where other tenants may share the links. */
    double usual = physics_expect(diagnosis, test_context->test, result, cell,
                                  test_context->entry->derived->cells[index].limit.value);
    /* A virtual machine cannot see every link between its GPUs and host memory, so host links that
     * are all equally slow only warn. */
    if (diagnosis->facts->virtual_machine && test_isolates(test_context->test, PATH_HOST) &&
        is_even(slow_cell))
        margins.fail = INFINITY;
    if (!physics_bounds_nic(diagnosis, test_context->test, cell))
        margins.fail = INFINITY;
    slow_cell_compare(slow_cell, EXPECTED_BY_PHYSICS, cap_at_design(result, usual, design), margins,
                      (siblings->others > 0 || diagnosis->facts->virtual_machine) && !design);
    compare_with_platform(diagnosis, test_context, index, usual, slow_cell);
    compare_with_pcie_route(diagnosis, test_context, slow_cell);
    if (test_is_pasted(result))
        pasted_compare(diagnosis, &test_context->entry->derived->cells[index], slow_cell);
}

/* Judges how far the cell's mean and repeats stray, once its peak is known to be right. On a link
 * that others can use, only the distance from the peak counts. That distance alone makes only a
 * steady test warn, since the other tests scatter on a quiet link too. */
static void judge_scatter(const struct diagnosis *diagnosis, struct slow_cell *slow_cell)
{
    bool steady = slow_cell->thresholds.steady && slow_cell->test->unit == UNIT_GBPS;
    switch (shared_link_sharing(diagnosis->host, slow_cell->result, slow_cell->cell)) {
    case SHARING_LIGHT:
        slow_cell->severity = VERDICT_PASS;
        break;
    case SHARING_HEAVY:
        slow_cell->shared = slow_cell->erratic = true;
        if (steady)
            slow_cell->severity = VERDICT_WARN;
        break;
    case SHARING_NONE:
        if (steady && slow_cell->cell->repeat_spread > UNSTEADY_SPREAD) {
            slow_cell->severity = VERDICT_WARN;
            slow_cell->erratic = true;
        }
        break;
    }
}

/* Returns whether anything but its siblings was there to compare the cell with. */
static bool judge_cell(struct diagnosis *diagnosis, const struct test_context *test_context,
                       size_t index)
{
    const Fb__TestResult *result = test_context->entry->result;
    const Fb__Cell *cell = result->cells[index];
    struct slow_cell slow_cell = {
        test_context->test,
        result,
        cell,
        test_context->thresholds,
        .gpus = place_mask(cell->src) | place_mask(cell->dst),
        .contended = !test_runs_alone(test_context->test) &&
                     test_path(test_context->test) != PATH_LOCAL && diagnosis->gpus > 1,
        .severity = VERDICT_PASS,
        .by_policy = test_context->by_policy,
        .shared_with_guests = diagnosis->facts->virtual_machine && !test_context->by_policy &&
                              (shared_link_may_have_other_guests(diagnosis->host, result, cell) ||
                               shared_link_sharing(diagnosis->host, result, cell) != SHARING_NONE),
    };
    for (size_t gpu = 0; test_path(test_context->test) == PATH_ALL_GPUS && gpu < diagnosis->gpus;
         gpu++)
        slow_cell.gpus |= place_mask((int)gpu);
    if (test_context->judged)
        compare_with_all(diagnosis, test_context, index, &slow_cell);
    if (test_context->floor > 0 &&
        slow_cell_deficit(slow_cell.result, cell->value, test_context->floor) > 0) {
        slow_cell.severity = VERDICT_PASS;
        slow_cell.by_policy = slow_cell_compare(&slow_cell, EXPECTED_BY_POLICY, test_context->floor,
                                                (struct thresholds){0, 0}, false);
    }
    if (slow_cell.severity == VERDICT_PASS || slow_cell.erratic)
        judge_scatter(diagnosis, &slow_cell);
    if (slow_cell.severity != VERDICT_PASS && (slow_cell.gpus || cell_nic(cell)))
        g_array_append_val(diagnosis->slow_cells, slow_cell);
    return slow_cell.had_expectation || test_context->floor > 0;
}

/* Adds the test's figures that exceed their physical limit to the host's one `implausible` finding.
 * Returns whether there were any; the test's other figures are then not trusted either. */
static bool check_plausible(struct diagnosis *diagnosis, const struct test_context *test_context)
{
    const Fb__TestResult *result = test_context->entry->result;
    GArray *findings = diagnosis->host->findings;
    bool any = false;
    /* Such a test adds up flows that may take turns, so its sum can exceed the limit of the link
     * that they share. */
    if (test_pattern(test_context->test)->may_exceed_limit)
        return false;
    for (size_t i = 0; i < result->n_cells; i++) {
        const Fb__Cell *cell = result->cells[i];
        struct limit limit = test_context->entry->derived->cells[i].limit;
        if (limit.value <= 0)
            limit = (struct limit){ceiling_find(diagnosis->host, test_context->test, cell),
                                   "this model's links"};
        if (!ceiling_cell_exceeds(cell, limit.value))
            continue;
        if (!findings->len)
            diagnosis_add_finding(diagnosis, CAUSE_IMPLAUSIBLE, 0, VERDICT_WARN,
                                  "%s %s reads %.1f %s, above the physical limit of %.1f (%s)",
                                  result->name, cell_path(diagnosis->arena, cell), cell->value,
                                  result->unit, limit.value, limit.basis)
                ->source = EXPECTED_BY_PHYSICS;
        MESSAGE_APPEND(diagnosis->arena, &g_array_index(findings, struct finding, 0), cells,
                       ((struct finding_cell){result, cell, .expected = limit.value}));
        any = true;
    }
    return any;
}

/* Whether some GPUs were left out of a collective, as its `reason` then says. Its figure depends on
 * how many took part, so it cannot be compared. */
static bool is_partial(const struct test *test, const Fb__TestResult *result)
{
    return test_path(test) == PATH_ALL_GPUS && result && *result->reason;
}

static void judge_test(struct diagnosis *diagnosis, struct host_test *entry)
{
    const Fb__TestResult *result = entry->result;
    struct test_context test_context = {pasted_tests_find(result->name), .entry = entry};
    entry->had_expectation = false;
    if (!test_context.test || !result->n_cells || check_plausible(diagnosis, &test_context))
        return;
    if (test_is_multinode(test_context.test)) {
        multinode_expect(diagnosis, test_context.test, entry);
        entry->had_expectation =
            pasted_network_is_normal(entry) || policy_apply_floor(diagnosis, test_context.test) > 0;
        return;
    }
    test_context.judged = thresholds_for(test_context.test, &test_context.thresholds) &&
                          !is_partial(test_context.test, result) &&
                          !nccl_network_used_sockets(test_context.test, result);
    if (test_is_pasted(result))
        pasted_loosen(&test_context.thresholds);
    test_context.by_policy = test_context.thresholds.steady &&
                             policy_apply_thresholds(diagnosis, &test_context.thresholds.margins);
    test_context.floor = policy_apply_floor(diagnosis, test_context.test);
    if (!test_context.judged && test_context.floor <= 0)
        return;
    g_autofree struct sibling_figure *siblings = g_new0(struct sibling_figure, result->n_cells);
    if (!g_str_equal(test_workload(result), WORKLOAD_MIXED))
        siblings_expect(diagnosis, test_context.test, entry, siblings);
    test_context.siblings = siblings;
    test_context.stats = cohort_test(&diagnosis->membership, result);
    test_context.then = baseline_test(diagnosis->past, result);
    if (is_partial(test_context.test, test_context.then))
        test_context.then = NULL;
    for (size_t i = 0; i < result->n_cells; i++)
        if (cell_has_figure(result->cells[i]))
            entry->had_expectation |= judge_cell(diagnosis, &test_context, i);
}

void expect_figures(struct diagnosis *diagnosis)
{
    /* Devices that are aliases of one GPU slow one another down, so their figures are not
     * judged. */
    if (facts_are_aliased(diagnosis->facts))
        return;
    for (size_t t = 0; t < diagnosis->host->tests->len; t++) {
        struct host_test *entry = &g_array_index(diagnosis->host->tests, struct host_test, t);
        entry->has_policy_limit =
            policy_apply_floor(diagnosis, catalogue_find(entry->result->name)) > 0 ||
            policy_apply_thresholds(diagnosis, &(struct thresholds){0});
        judge_test(diagnosis, entry);
    }
}
