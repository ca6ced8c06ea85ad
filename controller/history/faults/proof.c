#include "history/faults/proof.h"

#include "history/faults/fault_cause.h"
#include "history/faults/fault_gpu_slots.h"
#include "history/faults/fault_policy.h"
#include "model/cell.h"
#include "model/host_load.h"
#include "model/partners.h"
#include "model/pasted_tests.h"
#include "model/shared_link.h"

/* One fault, and the observation that it is checked against. */
struct check {
    const Fb__Fault *fault;
    const struct observation *observation;
    const struct host_result *host;
};

/* How a run's figures compare with one of a fault's thresholds. */
enum outcome {
    OUTCOME_MISSED,
    /* The threshold was missed, but it is for a copy with another GPU, which is gone or fails
     * too. */
    OUTCOME_OTHER_END_BROKEN,
    OUTCOME_MET,
};

/* Returns whether a measurement came after the fault was last seen. For our own runs the ids
 * decide. Dates are used only for an import, a retry of the run that saw the fault, or a run that
 * overlapped it. */
static bool is_later(const struct check *check, int64_t run_id, int64_t measured_ms)
{
    const struct observation *observation = check->observation;
    if (observation->origin == ORIGIN_OWN && run_id > check->fault->proof_after_run)
        return true;
    if (observation->origin == ORIGIN_OWN && run_id < check->fault->last_run)
        return false;
    return !observation->misdated && measured_ms > check->fault->proof_after_ms &&
           measured_ms <= observation->now_ms;
}

/* A log lists only the GPUs that its job was given, so one that it lacks is untested, and not gone.
 * Some tools' lists have a blank for each GPU that they skipped. */
static bool log_has_gpu(const Fb__Fault *fault, const struct observation *observation, int position)
{
    const struct host_result *host = observation->host;
    const Fb__Slot *slot = fault->slots[position];
    const Fb__Gpu *gpu = host_result_gpu(host, fault_slots_find_gpu(fault, host->facts, position));
    if (!gpu)
        return slot->index == GPUS_MAX; /* it was absent, and may be back at another address */
    if (!*slot->name)
        return true;
    return gpu->name ? !observation->of_other_gpus || g_str_equal(gpu->name, slot->name)
                     : !facts_list_only_used_gpus(host->facts);
}

bool proof_is_eligible(const Fb__Fault *fault, const struct observation *observation)
{
    const struct host_result *host = observation->host;
    const struct check check = {fault, observation, host};
    if (!host->facts || !is_later(&check, host->run_id, host->measured_ms))
        return false;
    if (observation->origin != ORIGIN_LOG)
        return true;
    for (size_t i = 0; i < fault->n_slots; i++)
        if (!log_has_gpu(fault, observation, (int)i))
            return false;
    /* Figures alone cannot show that what nvidia-smi reported has gone. */
    return fault->only_in_logs && (!fault->from_snapshot || facts_are_snapshot(host->facts));
}

/* If the fault is that a test with a policy's floor gave no figure, returns that test; else
 * NULL. */
static const char *unmeasured_floor(const Fb__Fault *fault)
{
    const Fb__Requirement *requirement = fault->n_requirements ? fault->requirements[0] : NULL;
    return requirement && requirement->n_thresholds && requirement->thresholds[0]->every_cell
               ? requirement->test
               : NULL;
}

static bool has_new_baseline(const struct observation *observation, int64_t baseline_run)
{
    int64_t baseline = observation_baseline(observation);
    return baseline_run && baseline && baseline != baseline_run;
}

/* A threshold is replaced by a new baseline, by an edit of its policy's limits on the test, or by a
 * file that the user named and that sets other limits on it. */
static bool is_threshold_replaced(const Fb__Fault *fault, const struct observation *observation,
                                  const Fb__Threshold *threshold, const char *test)
{
    enum policy_change change = fault_policy_compare(fault, threshold->policy, test, observation);
    const struct host_test *measured = host_result_test(observation->host, test);
    return change == POLICY_EDITED ||
           (change == POLICY_OTHER && measured && measured->has_policy_limit &&
            !observation->plan->criteria->policy_is_default) ||
           has_new_baseline(observation, threshold->baseline_run);
}

static enum policy_change compare_policy(const Fb__Fault *fault,
                                         const struct observation *observation)
{
    return fault_policy_compare(fault, fault->policy, unmeasured_floor(fault), observation);
}

bool proof_criteria_changed(const Fb__Fault *fault, const struct observation *observation)
{
    for (size_t n = 0; n < fault->n_requirements; n++) {
        const Fb__Requirement *requirement = fault->requirements[n];
        for (size_t i = 0; i < requirement->n_thresholds; i++)
            if (is_threshold_replaced(fault, observation, requirement->thresholds[i],
                                      requirement->test))
                return true;
    }
    return compare_policy(fault, observation) == POLICY_EDITED ||
           has_new_baseline(observation, fault->baseline_run);
}

/* Returns whether the fault is a warning and the run had the same kind of expectation, so that it
 * would have warned again if the figure were still slow. */
static bool could_have_warned(const struct check *check, const Fb__TestResult *result,
                              const Fb__Threshold *threshold)
{
    const struct host_result *host = check->host;
    if (check->fault->finding->severity == VERDICT_FAIL || threshold->policy)
        return false;
    switch (threshold->source) {
    case EXPECTED_BY_PHYSICS:
        return check->observation->origin != ORIGIN_LOG && observation_covers_all_gpus(host);
    case EXPECTED_BY_SIBLINGS:
        return result->group ? result->group->hosts > 2 : observation_covers_all_gpus(host);
    case EXPECTED_BY_COHORT:
        return host->cohort_hosts >= OBSERVATION_COHORT_HOSTS;
    default:
        return false;
    }
}

/* A link whose peak meets the threshold is disturbed rather than broken. That ends a failure, and
 * a warning too if the link is only lightly shared. A policy's floor must be met by the figure
 * itself. */
static bool meets_threshold(const struct check *check, const Fb__TestResult *result,
                            const Fb__Cell *cell, const Fb__Threshold *threshold)
{
    bool by_peak =
        (check->fault->finding->severity == VERDICT_FAIL && !threshold->policy && cell->peak > 0) ||
        (threshold->source != EXPECTED_BY_POLICY &&
         shared_link_sharing(check->host, result, cell) == SHARING_LIGHT);
    if (result->lower_is_better)
        return cell->value <= threshold->limit || (by_peak && cell->peak <= threshold->limit);
    return cell->value >= threshold->limit || (by_peak && cell->peak >= threshold->limit);
}

static bool is_other_end_broken(const struct check *check, int position)
{
    if (!check->fault->component_slots || position < (int)check->fault->component_slots)
        return false;
    int index = fault_slots_find_gpu(check->fault, check->host->facts, position);
    const Fb__Gpu *gpu = host_result_gpu(check->host, index);
    const GArray *lists[] = {check->host->findings, check->host->silenced};
    for (size_t l = 0; l < G_N_ELEMENTS(lists); l++) {
        for (size_t i = 0; i < lists[l]->len; i++) {
            const struct finding *finding = &g_array_index(lists[l], struct finding, i);
            if (finding->severity == VERDICT_FAIL && finding->gpus & place_mask(index))
                return true;
        }
    }
    return !gpu || gpu->unusable || gpu->lost;
}

/* In a soak or a sweep each GPU sends to the next working one, so a given pair may never be
 * measured again. Returns true if so; the figures of those two GPUs with their new peers are then
 * used instead. A fault of the pair itself needs that pair. */
static bool has_other_peers(const struct check *check, const Fb__TestResult *result, int src,
                            int dst)
{
    const struct test *test = catalogue_find(result->name);
    if (!test || check->fault->component_slots >= 2)
        return false;
    uint32_t unmeasured = place_mask(src) | place_mask(dst);
    for (size_t i = 0; i < result->n_cells; i++) {
        const Fb__Cell *cell = result->cells[i];
        if (cell->src == src && cell->dst == dst)
            return false;
        unmeasured &= cell_has_figure(cell) ? ~cell_own_gpus(cell) : UINT32_MAX;
    }
    /* A soak's requirement already lists the GPUs that must take part. */
    return test->pattern == PATTERN_SOAK_PEER ||
           (test->pattern == PATTERN_NEIGHBOUR && !unmeasured);
}

static bool can_prove(const Fb__Requirement *requirement, const Fb__Cell *cell, uint32_t disturbed)
{
    return cell_has_figure(cell) && !observation_is_disturbed(cell, disturbed) &&
           !(requirement->gpudirect && cell_lacked_gpudirect(cell));
}

static enum outcome check_threshold(const struct check *check, const Fb__Requirement *requirement,
                                    const Fb__TestResult *result, const Fb__Threshold *threshold)
{
    int src = fault_slots_find_gpu(check->fault, check->host->facts, threshold->src);
    int dst = fault_slots_find_gpu(check->fault, check->host->facts, threshold->dst);
    uint32_t disturbed = observation_shared_gpus(check->host, result);
    bool other_method = test_result_method(result) != 1 + requirement->method_changes &&
                        threshold->source != EXPECTED_BY_POLICY;
    bool any_will_do =
        threshold->limit <= 0 || other_method || could_have_warned(check, result, threshold) ||
        compare_policy(check->fault, check->observation) == POLICY_EDITED ||
        is_threshold_replaced(check->fault, check->observation, threshold, result->name);
    bool other_peers = has_other_peers(check, result, src, dst);
    size_t good = 0, bad = 0;
    for (size_t i = 0; i < result->n_cells; i++) {
        const Fb__Cell *cell = result->cells[i];
        bool matches = cell->hosts   ? cell_ends(cell).near == src
                       : other_peers ? cell->src == src || cell->dst == dst
                                     : cell->src == src && cell->dst == dst;
        bool named = matches && params_compare(cell->params, threshold->params) == 0;
        if (!(named || threshold->every_cell) || !can_prove(requirement, cell, disturbed))
            continue;
        /* On a loaded host, or across switches that allow no more, a good figure still proves a
         * repair, and a slow one says nothing. */
        if ((host_load_disturbs(check->host->facts, result, cell) ||
             partners_switches_explain(result, cell)) &&
            !meets_threshold(check, result, cell, threshold))
            continue;
        ++*(any_will_do || meets_threshold(check, result, cell, threshold) ? &good : &bad);
    }
    /* In a multi-node test a slow figure may be the partner's fault, so one good figure is enough.
     * A policy's floor applies to every figure. */
    if (good && !(bad && (threshold->policy || other_peers)))
        return OUTCOME_MET;
    return is_other_end_broken(check, threshold->src) || is_other_end_broken(check, threshold->dst)
               ? OUTCOME_OTHER_END_BROKEN
               : OUTCOME_MISSED;
}

/* Whether the test has an undisturbed figure for each GPU of the component. */
static bool measures_component(const struct check *check, const Fb__Requirement *requirement,
                               const Fb__TestResult *result)
{
    uint32_t disturbed = observation_shared_gpus(check->host, result), measured = 0;
    bool any = false;
    for (size_t i = 0; i < result->n_cells; i++) {
        if (!can_prove(requirement, result->cells[i], disturbed))
            continue;
        measured |= cell_own_gpus(result->cells[i]);
        any = true;
    }
    /* After a BIOS update, a GPU that was absent may be back at another address. */
    if (!fault_gpus(check->fault))
        return any && observation_covers_all_gpus(check->host);
    for (size_t i = 0; i < check->fault->component_slots; i++)
        if (!(measured &
              place_mask(fault_slots_find_gpu(check->fault, check->host->facts, (int)i))))
            return false;
    return true;
}

static bool is_as_demanding(const struct check *check, const Fb__Requirement *requirement,
                            const struct host_test *measured)
{
    const Fb__TestResult *result = measured->result;
    const struct test *test = catalogue_find(result->name);
    /* Only a log can repeat a test that fleetbw lacks. */
    if (!is_later(check, measured->run_id, measured->measured_ms) ||
        test_result_method(result) < 1 + requirement->method_changes ||
        (test && test_is_logged(result) && !check->fault->only_in_logs))
        return false;
    if (test_is_logged(result) &&
        (test_ranks(result) < requirement->ranks ||
         (!g_str_equal(requirement->workload, test_workload(result)) &&
          !g_str_equal(requirement->workload, WORKLOAD_MIXED) && *requirement->test)))
        return false;
    if (requirement->soak_s && !(test && test->suites & SUITE_SOAK &&
                                 observation_soak_s(check->host) >= requirement->soak_s))
        return false;
    uint32_t idle = observation_chosen_gpus(check->host) & ~observation_busy_gpus(check->host);
    for (size_t i = 0; i < requirement->n_together; i++) {
        int gpu =
            fault_slots_find_gpu(check->fault, check->host->facts, (int)requirement->together[i]);
        if (gpu >= 0 && !(idle & place_mask(gpu)))
            return false;
    }
    if (result->status == FB__TEST_RESULT__STATUS__WAIVED)
        return requirement->may_be_waived;
    return (result->settings ? result->settings->buffer_mib : 0) >= requirement->buffer_mib &&
           (result->group ? result->group->hosts : 0) >= requirement->hosts;
}

/* Of several suspected switches, one that is now blamed by itself has a fault of its own. */
static bool clears_switches(const struct check *check, const Fb__Requirement *requirement,
                            const Fb__TestResult *result)
{
    const Fb__FindingDigest *finding = check->fault->finding;
    for (size_t i = 0; i < finding->n_switches; i++) {
        const Fb__SwitchStats *now = partners_switch(result, finding->switches[i]);
        if (!now || requirement->switch_rails & ~now->rails)
            return false;
        if (finding->n_switches > 1 && now->slow_rails && !now->uncertain)
            continue;
        if (now->slow_rails || now->pairs < requirement->switch_pairs ||
            now->figure < requirement->thresholds[0]->limit)
            return false;
    }
    return true;
}

static bool meets_with(const struct check *check, const Fb__Requirement *requirement,
                       const struct host_test *measured)
{
    const Fb__TestResult *result = measured->result;
    if (!is_as_demanding(check, requirement, measured))
        return false;
    if (!requirement->n_thresholds)
        return result->status == FB__TEST_RESULT__STATUS__WAIVED ||
               measures_component(check, requirement, result);
    if (requirement->switch_rails)
        return clears_switches(check, requirement, result);
    bool any_met = false;
    for (size_t i = 0; i < requirement->n_thresholds; i++) {
        enum outcome outcome =
            check_threshold(check, requirement, result, requirement->thresholds[i]);
        if (outcome == OUTCOME_MISSED)
            return false;
        any_met |= outcome == OUTCOME_MET;
    }
    return any_met;
}

static bool loads_parts(const Fb__TestResult *result, uint32_t parts)
{
    struct test_thresholds thresholds;
    return parts == PARTS_ANY || (thresholds_for(catalogue_find(result->name), &thresholds) &&
                                  parts & 1U << thresholds.part);
}

static bool meets(const struct check *check, const Fb__Requirement *requirement)
{
    for (size_t t = 0; t < check->host->tests->len; t++) {
        const struct host_test *measured = &g_array_index(check->host->tests, struct host_test, t);
        if ((*requirement->test ? g_str_equal(requirement->test, measured->result->name)
                                : loads_parts(measured->result, requirement->parts)) &&
            meets_with(check, requirement, measured))
            return true;
    }
    return false;
}

bool proof_mark_requirements(Fb__Fault *fault, const struct observation *observation)
{
    const struct check check = {fault, observation, observation->host};
    bool marked = false;
    for (size_t i = 0; check.host->state == HOST_DONE && i < fault->n_requirements; i++)
        if (!fault->requirements[i]->met && meets(&check, fault->requirements[i]))
            fault->requirements[i]->met = marked = true;
    return marked;
}

const Fb__Requirement *proof_find_unmet_alone(const Fb__Fault *fault,
                                              const struct observation *observation)
{
    const struct check check = {fault, observation, observation->host};
    for (size_t i = 0; i < fault->n_requirements; i++) {
        const Fb__Requirement *requirement = fault->requirements[i];
        if (!requirement->met && test_scope_of(catalogue_find(requirement->test)) == SCOPE_HOST &&
            !meets(&check, requirement))
            return requirement;
    }
    return NULL;
}

bool proof_has_facts_right(const Fb__Fault *fault, const struct host_result *host)
{
    for (size_t i = 0; i < fault->n_slots; i++)
        if (fault_cause_read_fact(fault->finding, host,
                                  fault_slots_find_gpu(fault, host->facts, (int)i)) <
            fault->slots[i]->expected_fact)
            return false;
    return host->facts->n_gpus >= fault->gpus_expected;
}

static bool still_has_floor(const Fb__Fault *fault, const struct host_result *host)
{
    for (size_t i = 0; i < host->n_unchecked_floors; i++)
        if (g_strcmp0(host->unchecked_floors[i], unmeasured_floor(fault)) == 0)
            return true;
    return false;
}

/* Whether the order states the fact that the fault is about, and this run could not read it. Only a
 * finding of the policy's own names its fact. */
static bool is_fact_unread(const Fb__Fault *fault, const struct host_result *host)
{
    for (size_t i = 0; i < host->order.n_unread; i++)
        if (fault->finding->cause != CAUSE_POLICY ||
            g_str_equal(fault->finding->subject, host->order.unread[i]))
            return true;
    return false;
}

bool proof_is_complete(const Fb__Fault *fault, const struct observation *observation)
{
    const struct host_result *host = observation->host;
    if (host->state != HOST_DONE)
        return false;
    enum policy_change change = compare_policy(fault, observation);
    bool edited = change == POLICY_EDITED;
    if (unmeasured_floor(fault) && edited && !still_has_floor(fault, host))
        return true;
    for (size_t i = 0; i < fault->n_requirements; i++)
        if (!fault->requirements[i]->met)
            return false;
    /* Only a run that checks the host against the order can show that it now meets it. */
    bool of_order = fault->policy && !unmeasured_floor(fault);
    if (of_order && ((change != POLICY_SAME && !edited) || is_fact_unread(fault, host)))
        return false;
    return edited || has_new_baseline(observation, fault->baseline_run) ||
           proof_has_facts_right(fault, host);
}
