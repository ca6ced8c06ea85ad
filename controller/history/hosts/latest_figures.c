#include "history/hosts/latest_figures.h"

#include <stdlib.h>

#include "model/cell.h"
#include "model/gpu_match.h"

/* Maps the GPU numbers of one result to those of the facts that are kept. */
struct numbering {
    int32_t places[GPUS_MAX];
    bool unchanged;
};

/* One test, from either the stored figures or the new run, with its GPUs renumbered. */
struct layer {
    Fb__LatestTest *test; /* NULL if that source does not have the test */
    bool partial;         /* its missing cells may be filled from the other layer */
};

static struct numbering number_gpus(const Fb__HostFacts *kept, const Fb__HostFacts *from)
{
    struct numbering numbering = {.unchanged = true};
    for (int gpu = 0; gpu < GPUS_MAX; gpu++) {
        int place = from && kept != from ? gpu_match_place(kept, from, gpu) : gpu;
        if (from && kept != from && (size_t)gpu < from->n_gpus && place >= 0 &&
            !gpu_match_device(kept->gpus[place], from->gpus[gpu]))
            place = GPU_NO_MATCH;
        numbering.places[gpu] = place;
        numbering.unchanged &= place == gpu;
    }
    return numbering;
}

static bool renumber_place(const struct numbering *numbering, int32_t *place)
{
    if (place_mask(*place))
        *place = numbering->places[*place];
    return *place != GPU_NO_MATCH;
}

/* Renumbers a test's cells, and leaves out those of `disturbed` GPUs. If any number changes,
 * multi-node cells are dropped, since the partners' copies keep the old numbers. */
static struct layer make_layer(struct arena *arena, const Fb__LatestTest *test,
                               const struct numbering *numbering, uint32_t disturbed)
{
    Fb__LatestTest *copy = arena_alloc(arena, sizeof *copy);
    *copy = *test;
    if (numbering->unchanged && !disturbed)
        return (struct layer){copy, false};
    Fb__TestResult *result = copy->result = arena_alloc(arena, sizeof *result);
    *result = *test->result;
    result->cells = NULL;
    result->n_cells = 0;
    for (size_t i = 0; i < test->result->n_cells; i++) {
        Fb__Cell *cell = arena_alloc(arena, sizeof *cell);
        *cell = *test->result->cells[i];
        if ((cell_is_fault(cell) || !observation_is_disturbed(cell, disturbed)) &&
            (cell->hosts
                 ? numbering->unchanged
                 : renumber_place(numbering, &cell->src) && renumber_place(numbering, &cell->dst) &&
                       renumber_place(numbering, &cell->initiator)))
            MESSAGE_APPEND(arena, result, cells, cell);
    }
    if (result->n_cells)
        qsort(result->cells, result->n_cells, sizeof *result->cells, cell_compare_pointers);
    return (struct layer){copy, result->n_cells < test->result->n_cells};
}

static bool has_result(const Fb__Cell *cell)
{
    return cell_has_figure(cell) || cell_is_fault(cell);
}

static bool has_any_result(const struct layer *layer)
{
    for (size_t i = 0; layer->test && i < layer->test->result->n_cells; i++)
        if (has_result(layer->test->result->cells[i]))
            return true;
    return false;
}

static Fb__LatestTest *fill_gaps(struct arena *arena, Fb__LatestTest *top,
                                 const Fb__LatestTest *bottom)
{
    Fb__TestResult joined = *top->result;
    joined.cells = NULL;
    joined.n_cells = 0;
    for (size_t i = 0; i < top->result->n_cells; i++)
        if (has_result(top->result->cells[i]))
            MESSAGE_APPEND(arena, &joined, cells, top->result->cells[i]);
    size_t own = joined.n_cells;
    g_assert(own > 0);
    qsort(joined.cells, own, sizeof *joined.cells, cell_compare_pointers);
    for (size_t i = 0; i < bottom->result->n_cells; i++) {
        Fb__Cell *cell = bottom->result->cells[i];
        if (has_result(cell) &&
            !bsearch(&cell, joined.cells, own, sizeof cell, cell_compare_pointers))
            MESSAGE_APPEND(arena, &joined, cells, cell);
    }
    if (joined.n_cells == own)
        return top;
    qsort(joined.cells, joined.n_cells, sizeof *joined.cells, cell_compare_pointers);
    if (joined.status != FB__TEST_RESULT__STATUS__ERROR) {
        joined.status = bottom->result->status;
        joined.reason = bottom->result->reason;
    }
    if (test_is_logged(bottom->result)) { /* so that a log's figure is never shown as fleetbw's */
        joined.tool = bottom->result->tool;
        joined.method_version = 0;
        joined.settings = NULL;
    }
    Fb__LatestTest *test = arena_alloc(arena, sizeof *test);
    *test = *bottom;
    test->result = arena_alloc(arena, sizeof joined);
    *test->result = joined;
    return test;
}

static bool is_waived(const struct layer *layer)
{
    return layer->test && layer->test->result->status == FB__TEST_RESULT__STATUS__WAIVED;
}

/* Returns the merged test, with `top` taking precedence; or NULL if neither has a result.
 * Multi-node figures are comparable only within their group, so two groups' figures are never
 * mixed. Nor are those of two methods. */
static Fb__LatestTest *join(struct arena *arena, const struct layer *top,
                            const struct layer *bottom)
{
    if (top->test && has_any_result(top))
        return top->partial && bottom->test && has_any_result(bottom) &&
                       !top->test->result->cells[0]->hosts &&
                       test_result_method(top->test->result) ==
                           test_result_method(bottom->test->result)
                   ? fill_gaps(arena, top->test, bottom->test)
                   : top->test;
    if (is_waived(top) && (!has_any_result(bottom) || !top->partial))
        return top->test;
    return has_any_result(bottom) || is_waived(bottom) ? bottom->test : NULL;
}

static struct layer layer_of_run(struct arena *arena, const struct observation *observation,
                                 const struct host_test *test, const struct numbering *numbering)
{
    const struct host_result *host = observation->host;
    Fb__LatestTest latest = FB__LATEST_TEST__INIT;
    latest.result = test->result;
    latest.run = test->run_id;
    latest.measured_ms = test->measured_ms;
    latest.skip_retest = test->skip_retest;
    struct layer layer =
        make_layer(arena, &latest, numbering, observation_disturbed_gpus(host, test->result));
    bool had_no_partner =
        is_waived(&layer) && test_scope_of(catalogue_find(test->result->name)) != SCOPE_HOST;
    /* A test that needs two GPUs is also waived when only one was chosen. */
    if (is_waived(&layer) && !observation_covers_all_gpus(host))
        layer.test = NULL;
    layer.partial |= !observation_covers_all_gpus(host) || observation->origin == ORIGIN_LOG ||
                     test->result->status == FB__TEST_RESULT__STATUS__SKIPPED || had_no_partner;
    return layer;
}

/* Another tool's log has few facts, so the host keeps those that fleetbw read, apart from the
 * driver's version. They count as imported once a log has given figures. */
static Fb__HostFacts *choose_facts(struct arena *arena, Fb__HostFacts *known,
                                   const struct observation *observation, bool older)
{
    Fb__HostFacts *seen = observation->host->facts;
    if (!known || (!older && observation->origin != ORIGIN_LOG && (seen->n_gpus || !known->n_gpus)))
        return seen;
    if (older || observation->origin != ORIGIN_LOG)
        return known;
    if (facts_are_logged(known) && facts_are_snapshot(seen) && seen->n_gpus >= known->n_gpus)
        return seen;
    if (!gpu_match_has_uuids(known) && seen->n_gpus &&
        (seen->gpus[0]->name || seen->n_gpus > known->n_gpus))
        return seen;
    Fb__HostFacts *facts = arena_alloc(arena, sizeof *facts);
    *facts = *known;
    if (observation->host->tests->len)
        facts->imported = seen->imported;
    facts->driver_version = seen->driver_version ? seen->driver_version : known->driver_version;
    if (seen->has_cuda_driver_version)
        FACT_SET(facts, cuda_driver_version, seen->cuda_driver_version);
    return facts;
}

static void keep_test(struct arena *arena, Fb__HostFigures *figures, Fb__LatestTest *test)
{
    if (test)
        MESSAGE_APPEND(arena, figures, tests, test);
}

void latest_figures_add(struct arena *arena, Fb__HostFigures *figures,
                        const struct observation *observation, bool older)
{
    const struct host_result *host = observation->host;
    const Fb__HostFigures before = *figures;
    figures->facts = choose_facts(arena, before.facts, observation, older);
    const struct numbering of_known = number_gpus(figures->facts, before.facts);
    const struct numbering of_seen = number_gpus(figures->facts, host->facts);
    figures->tests = NULL;
    figures->n_tests = 0;
    g_autoptr(GHashTable) joined = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < before.n_tests; i++) {
        const Fb__LatestTest *test = before.tests[i];
        const struct host_test *again = host_result_test(host, test->result->name);
        struct layer known = make_layer(arena, test, &of_known, 0), seen = {0};
        if (again)
            seen = layer_of_run(arena, observation, again, &of_seen);
        known.partial = true;
        /* A run that is collected late may have older figures than the stored ones. */
        bool late = again && test->run > again->run_id && test->measured_ms > again->measured_ms;
        keep_test(arena, figures,
                  late || observation_predates(observation, test->measured_ms)
                      ? join(arena, &known, &seen)
                      : join(arena, &seen, &known));
        g_hash_table_add(joined, test->result->name);
    }
    for (size_t i = 0; i < host->tests->len; i++) {
        const struct host_test *test = &g_array_index(host->tests, struct host_test, i);
        if (g_hash_table_contains(joined, test->result->name))
            continue;
        const struct layer seen = layer_of_run(arena, observation, test, &of_seen);
        keep_test(arena, figures, join(arena, &seen, &(struct layer){0}));
    }
    /* A soak's series is kept as long as the facts that were read with it. */
    if (figures->facts == host->facts) {
        figures->soak = (Fb__SoakPoint **)host->soak->pdata;
        figures->n_soak = host->soak->len;
    }
}

static bool is_evidence(const Fb__Fault *fault, const char *test, const Fb__Cell *cell)
{
    for (size_t i = 0; i < fault->n_cells; i++) {
        const Fb__Cell *kept = fault->cells[i]->cell;
        if (kept->value == cell->value && cell_compare_keys(kept, cell) == 0 &&
            g_str_equal(fault->cells[i]->test, test))
            return true;
    }
    return false;
}

void latest_figures_drop(struct arena *arena, Fb__HostFigures *figures, const Fb__Fault *repaired)
{
    const Fb__HostFigures before = *figures;
    figures->tests = NULL;
    figures->n_tests = 0;
    for (size_t t = 0; t < before.n_tests; t++) {
        Fb__LatestTest *test = before.tests[t];
        Fb__TestResult kept = *test->result;
        kept.cells = NULL;
        kept.n_cells = 0;
        for (size_t i = 0; i < test->result->n_cells; i++)
            if (test->run > repaired->evidence_run ||
                !is_evidence(repaired, kept.name, test->result->cells[i]))
                MESSAGE_APPEND(arena, &kept, cells, test->result->cells[i]);
        bool emptied = test->result->n_cells && !kept.n_cells;
        if (kept.n_cells < test->result->n_cells) {
            test->result = arena_alloc(arena, sizeof kept);
            *test->result = kept;
        }
        keep_test(arena, figures, emptied ? NULL : test);
    }
}

void latest_figures_fill_host(const Fb__HostSummary *summary, const Fb__HostFigures *figures,
                              int64_t only_run, struct host_result *host)
{
    host->facts = figures->facts;
    for (size_t i = 0; i < figures->n_tests; i++) {
        const Fb__LatestTest *test = figures->tests[i];
        if (!only_run || test->run == only_run)
            host_result_put_test(host,
                                 (struct host_test){test->result, test->run, test->measured_ms,
                                                    .skip_retest = test->skip_retest});
    }
    for (size_t i = 0; i < figures->n_soak; i++)
        g_ptr_array_add(host->soak, figures->soak[i]);
    host->state = HOST_DONE;
    host->run_id = summary->run;
    host->measured_ms = summary->facts_ms ? summary->facts_ms : summary->attempt_ms;
    host->agent_version = *summary->agent_version ? summary->agent_version : NULL;
    host->cohort = summary->digest && *summary->digest->cohort ? summary->digest->cohort : NULL;
    host->not_in_baseline = summary->not_in_baseline;
    if (only_run && summary->plan)
        host->request = summary->plan->request;
}
