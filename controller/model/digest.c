#include "model/digest.h"

#include "base/stats.h"
#include "model/cell.h"
#include "model/partners.h"
#include "model/pasted_tests.h"
#include "model/serials.h"
#include "model/test_variant.h"

enum {
    PARTNERS_MAX = 256
};

static char *copy_text(struct arena *arena, const char *text)
{
    return arena_strdup(arena, text ? text : "");
}

static const char *model_of(const Fb__Gpu *gpu)
{
    return gpu->name ? gpu->name : "unknown GPU";
}

static char *describe_hardware(struct arena *arena, const Fb__HostFacts *facts)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < facts->n_gpus; i++) {
        size_t count = 0;
        bool first = true;
        for (size_t j = 0; j < facts->n_gpus; j++) {
            bool same = g_str_equal(model_of(facts->gpus[i]), model_of(facts->gpus[j]));
            count += same;
            first &= !same || j >= i;
        }
        if (first)
            g_string_append_printf(text, "%s%zu x %s", i ? ", " : "", count,
                                   model_of(facts->gpus[i]));
    }
    const char *none = facts_list_only_used_gpus(facts) ? "GPUs not listed" : "no GPU";
    return arena_strdup(arena, text->len ? text->str : none);
}

Fb__FindingDigest *digest_finding(struct arena *arena, const struct host_result *host,
                                  const struct finding *finding)
{
    Fb__FindingDigest *digest = message_new(arena, &fb__finding_digest__descriptor);
    digest->id = copy_text(arena, finding->id);
    digest->severity = finding->severity;
    digest->cause = finding->cause;
    digest->gpus = finding->gpus;
    digest->subject = copy_text(arena, finding->subject);
    digest->message = copy_text(arena, finding->message);
    digest->action = copy_text(arena, finding->action);
    digest->nic = copy_text(arena, finding->nic);
    for (size_t i = 0; i < finding->n_switches; i++)
        MESSAGE_APPEND(arena, digest, switches, copy_text(arena, finding->switches[i]));
    digest->source = finding->source;
    digest->silenced = copy_text(arena, finding->silenced);
    digest->cells = finding->n_cells;
    if (finding->n_cells) {
        const struct finding_cell *quoted = &finding->cells[0];
        digest->test = copy_text(arena, quoted->test->name);
        digest->unit = copy_text(arena, quoted->test->unit);
        digest->value = cell_has_figure(quoted->cell) ? (float)quoted->cell->value : 0;
        digest->expected = (float)quoted->expected;
    }
    for (size_t i = 0; i < finding->n_cells; i++)
        digest->cells_to_retest += finding->cells[i].needs_retest;
    for (size_t i = 0; i < finding->n_evidence; i++)
        MESSAGE_APPEND(arena, digest, evidence, copy_text(arena, finding->evidence[i]));
    digest->fault_note = copy_text(arena, finding->fault_note);
    digest->was_warning = finding->was_warning;
    digest->acknowledged = finding->acknowledged;
    digest->missing_serial = copy_text(arena, finding->missing ? finding->missing->serial : NULL);
    digest->chassis_serial = copy_text(arena, serials_chassis_of_finding(host, finding));
    for (int32_t index = 0; index < GPUS_MAX; index++) {
        const Fb__Gpu *gpu = host_result_finding_gpu(host, finding, index);
        if (!gpu)
            continue;
        Fb__Gpu *device = message_new(arena, &fb__gpu__descriptor);
        FACT_SET(device, index, index);
        device->pci_address = arena_strdup(arena, gpu->pci_address);
        device->serial = arena_strdup(arena, gpu->serial);
        MESSAGE_APPEND(arena, digest, devices, device);
    }
    return digest;
}

/* Whether the cell was retested because it was slow. A multi-node group repeats a whole round for
 * one slow cell, so there only the cells that improved count. */
static bool was_retested(const Fb__Cell *cell)
{
    static const double RECOVERED = 1.07;
    return cell->n_attempts && (!cell->hosts || cell->value > RECOVERED * cell->attempts[0]->value);
}

static void add_test(struct arena *arena, const struct host_test *test, Fb__HostDigest *host)
{
    const Fb__TestResult *result = test->result;
    if (result->n_cells && (!host->oldest_ms || test->measured_ms < host->oldest_ms))
        host->oldest_ms = test->measured_ms;
    if (result->n_cells)
        host->newest_ms = MAX(host->newest_ms, test->measured_ms);
    g_autofree double *figures = g_new(double, 2 * result->n_cells + 1);
    double *shares = figures + result->n_cells;
    size_t n_figures = 0, n_shares = 0;
    for (size_t i = 0; i < result->n_cells; i++) {
        const Fb__Cell *cell = result->cells[i];
        host->cells_remeasured += was_retested(cell);
        if (!cell_has_figure(cell) || cell->params || !partners_cell_counts(result, i))
            continue;
        figures[n_figures++] = cell->value;
        if (test->derived && test->derived->cells[i].limit.value > 0)
            shares[n_shares++] = cell->value / test->derived->cells[i].limit.value;
    }
    if (n_figures == 0)
        return;
    stats_sort(figures, n_figures);
    stats_sort(shares, n_shares);
    Fb__TestDigest *digest = message_new(arena, &fb__test_digest__descriptor);
    digest->name = copy_text(arena, result->name);
    digest->unit = copy_text(arena, result->unit);
    digest->variant = (char *)test_variant(arena, result);
    digest->lower_is_better = result->lower_is_better;
    digest->median = (float)stats_percentile(figures, n_figures, 0.5);
    digest->worst = (float)figures[result->lower_is_better ? n_figures - 1 : 0];
    digest->best = (float)figures[result->lower_is_better ? 0 : n_figures - 1];
    digest->share = n_shares ? (float)stats_percentile(shares, n_shares, 0.5) : 0;
    MESSAGE_APPEND(arena, host, tests, digest);
}

/* Returns the index of that host among the digest's partners, adding it if it is new. Returns
 * SIZE_MAX when the list is full. */
static size_t partner_index(struct arena *arena, Fb__HostDigest *host, const char *name)
{
    for (size_t i = 0; i < host->n_partners; i++)
        if (g_str_equal(host->partners[i], name))
            return i;
    if (host->n_partners == PARTNERS_MAX)
        return SIZE_MAX;
    MESSAGE_APPEND(arena, host, partners, copy_text(arena, name));
    return host->n_partners - 1;
}

static float worse_of(const Fb__TestResult *result, float worst, const Fb__Cell *cell)
{
    if (worst == DIGEST_FAULT || cell_is_fault(cell))
        return DIGEST_FAULT;
    if (!cell_has_figure(cell))
        return worst > 0 ? worst : DIGEST_LOST;
    return worst <= 0 || result->lower_is_better == (cell->value > worst) ? cell->value : worst;
}

static void add_partners(struct arena *arena, const Fb__TestResult *result, Fb__HostDigest *host)
{
    if (!result->n_cells || !result->cells[0]->hosts || result->lower_is_better)
        return;
    Fb__PartnersDigest *digest = message_new(arena, &fb__partners_digest__descriptor);
    for (size_t i = 0; i < result->n_cells; i++) {
        struct cell_ends ends = cell_ends(result->cells[i]);
        size_t at = ends.far < 0
                        ? SIZE_MAX
                        : partner_index(arena, host, ends.far_host ? ends.far_host : host->name);
        if (at == SIZE_MAX)
            continue;
        while (digest->n_worst <= at)
            MESSAGE_APPEND(arena, digest, worst, 0);
        digest->worst[at] = worse_of(result, digest->worst[at], result->cells[i]);
        if (result->cells[i]->switch_limit <= 0 || !result->group)
            continue;
        while (digest->n_usual_across <= at)
            MESSAGE_APPEND(arena, digest, usual_across, 0);
        digest->usual_across[at] = result->group->usual_across;
    }
    if (!digest->n_worst)
        return;
    digest->test = copy_text(arena, result->name);
    digest->unit = copy_text(arena, result->unit);
    /* A latency depends on the number of switches on the way, so none is usual. */
    digest->usual = result->group && !result->lower_is_better ? result->group->usual : 0;
    digest->blame = partners_blame(result);
    if (result->group && digest->blame == BLAME_SWITCH)
        digest->slow_switch = copy_text(arena, result->group->switch_name);
    MESSAGE_APPEND(arena, host, multinode, digest);
}

static Fb__OrderDigest *digest_order(struct arena *arena, const struct host_result *host)
{
    const struct order_outcome *order = &host->order;
    Fb__OrderDigest *digest = message_new(arena, &fb__order_digest__descriptor);
    for (size_t i = 0; i < order->n_terms; i++)
        MESSAGE_APPEND(arena, digest, terms, copy_text(arena, order->terms[i]));
    for (size_t i = 0; i < order->n_excused; i++)
        MESSAGE_APPEND(arena, digest, excused, copy_text(arena, order->excused[i]));
    digest->warnings_fail = order->warnings_fail;
    digest->is_only_gap = order->is_only_gap;
    digest->chassis_serial = copy_text(arena, host->facts ? host->facts->chassis_serial : NULL);
    for (size_t i = 0; host->facts && i < host->facts->n_gpus; i++)
        MESSAGE_APPEND(arena, digest, gpu_serials, copy_text(arena, host->facts->gpus[i]->serial));
    return digest;
}

/* A multi-node test that is OK may have a note, but that is about its other hosts. */
static void add_triage_gap(struct arena *arena, const Fb__TestResult *result, Fb__HostDigest *host)
{
    const struct test *test = catalogue_find(result->name);
    if (!test || !(test->suites & SUITE_TRIAGE) ||
        (result->status == FB__TEST_RESULT__STATUS__OK &&
         (test_is_multinode(test) || !*result->reason)))
        return;
    Fb__TestGap *gap = message_new(arena, &fb__test_gap__descriptor);
    gap->test = copy_text(arena, result->name);
    gap->reason = copy_text(arena, result->reason);
    gap->waived = result->status == FB__TEST_RESULT__STATUS__WAIVED;
    MESSAGE_APPEND(arena, host, triage_gaps, gap);
}

Fb__HostDigest *digest_host(struct arena *arena, const struct host_result *host)
{
    Fb__HostDigest *digest = message_new(arena, &fb__host_digest__descriptor);
    digest->name = copy_text(arena, host->name);
    digest->state = host->state;
    digest->source = host_source(host->facts);
    digest->verdict = host->verdict;
    digest->gap = copy_text(arena, host->gap);
    digest->cohort = copy_text(arena, host->cohort);
    digest->aliased = facts_are_aliased(host->facts);
    digest->no_facts = !host->facts;
    digest->hardware = host->facts ? describe_hardware(arena, host->facts) : copy_text(arena, NULL);
    digest->tests_listed = host->tests->len;
    digest->soak_slowed_gpus = host_result_slowed_in_soak(host);
    digest->unfit = host->end && host->end->state == FB__JOB_END__STATE__INVALID;
    digest->not_in_baseline = host->not_in_baseline;
    digest->order = host->order.n_terms ? digest_order(arena, host) : NULL;
    for (size_t i = 0; i < host->n_unchecked_floors; i++)
        MESSAGE_APPEND(arena, digest, unchecked_floors,
                       copy_text(arena, host->unchecked_floors[i]));
    for (size_t i = 0; i < host->findings->len; i++)
        MESSAGE_APPEND(
            arena, digest, findings,
            digest_finding(arena, host, &g_array_index(host->findings, struct finding, i)));
    for (size_t i = 0; i < host->silenced->len; i++)
        MESSAGE_APPEND(
            arena, digest, silenced,
            digest_finding(arena, host, &g_array_index(host->silenced, struct finding, i)));
    for (size_t i = 0; i < host->tests->len; i++) {
        const struct host_test *test = &g_array_index(host->tests, struct host_test, i);
        add_test(arena, test, digest);
        add_partners(arena, test->result, digest);
        add_triage_gap(arena, test->result, digest);
    }
    for (size_t i = 0; host->facts && i < host->facts->n_gpus; i++) {
        digest->in_use |= host->facts->gpus[i]->busy != NULL;
        digest->counters_watched |= host->facts->gpus[i]->counters_after != NULL;
    }
    return digest;
}
