#include "history/faults/occurrence.h"

#include "history/faults/fault_cause.h"
#include "history/faults/fault_gpu_slots.h"
#include "history/faults/fault_policy.h"
#include "history/faults/requirements.h"
#include "model/cell.h"
#include "model/digest.h"
#include "model/partners.h"
#include "model/pasted_tests.h"
#include "model/suites.h"

/* An occurrence being built, for one component of one finding. */
struct draft {
    struct arena *arena;
    const struct observation *observation;
    const struct host_result *host;
    const struct finding *finding;
    uint32_t gpus; /* a mask of the component's GPUs; 0 for the whole host */
    Fb__Fault *fault;
};

/* How good a slow or failed cell is as evidence. Only the cells of the highest rank become
 * requirements. */
enum rank {
    RANK_NONE,
    RANK_WARNS,
    RANK_FAILS_CONTENDED,
    RANK_FAILS,
};

static char *text_or_empty(char *text)
{
    return text ? text : "";
}

/* The UUID is not copied, since a UUID in a slot means that this run saw that GPU. */
static void copy_gpu_names(Fb__Slot *slot, const Fb__Gpu *gpu)
{
    slot->serial = text_or_empty(gpu->serial);
    slot->name = text_or_empty(gpu->name);
    slot->vbios = text_or_empty(gpu->vbios);
}

/* Returns the position of GPU `place` among the fault's slots, adding a slot if needed. A negative
 * place is returned unchanged. */
static int32_t add_slot(const struct draft *draft, int32_t place)
{
    Fb__Fault *fault = draft->fault;
    if (place < 0)
        return place;
    for (size_t i = 0; i < fault->n_slots; i++)
        if (fault->slots[i]->index == (uint32_t)place)
            return (int32_t)i;
    Fb__Slot *slot = message_new(draft->arena, &fb__slot__descriptor);
    slot->index = place;
    const Fb__Gpu *gpu = host_result_gpu(draft->host, place);
    if (gpu) {
        slot->address = text_or_empty(gpu->pci_address);
        slot->uuid = text_or_empty(gpu->uuid);
        copy_gpu_names(slot, gpu);
        fault_slots_note_errors(gpu, slot);
    }
    MESSAGE_APPEND(draft->arena, fault, slots, slot);
    return (int32_t)fault->n_slots - 1;
}

static enum rank rank_cell(const struct draft *draft, const struct finding_cell *seen)
{
    const Fb__Cell *cell = seen->cell;
    uint32_t named =
        cell->hosts && !cell->failure ? place_mask(cell_ends(cell).near) : cell_own_gpus(cell);
    if (draft->gpus && named && !(named & draft->gpus))
        return RANK_NONE;
    if (!cell->failure &&
        observation_is_disturbed(cell, observation_disturbed_gpus(draft->host, seen->test)))
        return RANK_NONE;
    if (draft->finding->severity != VERDICT_FAIL ||
        (!cell->failure && seen->severity != VERDICT_FAIL))
        return RANK_WARNS;
    return observation_is_contended(draft->host, seen->test) ? RANK_FAILS_CONTENDED : RANK_FAILS;
}

static void require_chosen_gpus(const struct draft *draft, Fb__Requirement *requirement)
{
    uint32_t chosen = observation_chosen_gpus(draft->host);
    for (int gpu = -1; (gpu = g_bit_nth_lsf(chosen, gpu)) >= 0;)
        MESSAGE_APPEND(draft->arena, requirement, together, add_slot(draft, gpu));
}

/* Returns whether each of the component's GPUs that crossed a NIC did so with GPUDirect RDMA. */
static bool used_gpudirect(const struct draft *draft, const Fb__TestResult *result)
{
    uint32_t with = 0, without = 0, component = draft->gpus ? draft->gpus : UINT32_MAX;
    for (size_t i = 0; i < result->n_cells; i++) {
        uint32_t gpus = cell_own_gpus(result->cells[i]);
        gpus = gpus ? gpus & component : component;
        with |= cell_used_gpudirect(result->cells[i]) ? gpus : 0;
        without |= cell_lacked_gpudirect(result->cells[i]) ? gpus : 0;
    }
    return with && !(without & ~with);
}

static Fb__Requirement *require_test(const struct draft *draft, const char *name)
{
    Fb__Fault *fault = draft->fault;
    for (size_t i = 0; i < fault->n_requirements; i++)
        if (g_str_equal(fault->requirements[i]->test, name))
            return fault->requirements[i];
    Fb__Requirement *requirement = message_new(draft->arena, &fb__requirement__descriptor);
    requirement->test = (char *)name;
    MESSAGE_APPEND(draft->arena, fault, requirements, requirement);
    const struct test *test = catalogue_find(name);
    if (test && test->suites & SUITE_SOAK)
        requirement->soak_s = observation_soak_s(draft->host);
    const struct host_test *measured = host_result_test(draft->host, name);
    if (!measured)
        return requirement;
    const Fb__TestResult *result = measured->result;
    bool contended = observation_is_contended(draft->host, result);
    requirement->buffer_mib =
        result->settings && !test_is_logged(result) ? result->settings->buffer_mib : 0;
    requirement->gpudirect = used_gpudirect(draft, result);
    requirement->method_changes = test_result_method(result) - 1;
    requirement->ranks = test_ranks(result);
    requirement->workload = (char *)test_workload(result);
    /* In a pair test one partner is enough. A contended test needs a group as large as before. */
    requirement->hosts = !result->group ? 0
                         : contended    ? result->group->hosts
                                        : MIN(result->group->hosts, 2);
    if (contended || requirement->soak_s)
        require_chosen_gpus(draft, requirement);
    return requirement;
}

/* Returns the id of the policy's demands in that test, or of its orders if `test` is NULL. */
static uint64_t note_policy(const struct draft *draft, const char *test)
{
    fault_policy_note_host(draft->arena, draft->observation, draft->fault);
    return fault_policy_id(draft->observation, test);
}

static void require_figure(const struct draft *draft, const struct finding_cell *seen)
{
    const Fb__Cell *cell = seen->cell;
    Fb__Threshold *threshold = message_new(draft->arena, &fb__threshold__descriptor);
    threshold->src = add_slot(draft, cell->hosts ? cell_ends(cell).near : cell->src);
    threshold->dst = cell->hosts ? PLACE_ALL : add_slot(draft, cell->dst);
    threshold->params = cell->params;
    threshold->value = cell_has_figure(cell) ? cell->value : 0;
    threshold->limit = (float)seen->limit;
    threshold->source = seen->source;
    threshold->policy = seen->by_policy ? note_policy(draft, seen->test->name) : 0;
    if (seen->source == EXPECTED_BY_BASELINE)
        threshold->baseline_run = observation_baseline(draft->observation);
    requirements_put_threshold(draft->arena, require_test(draft, seen->test->name), threshold);
}

static void require_floor(const struct draft *draft, Fb__Requirement *requirement)
{
    Fb__Threshold threshold = FB__THRESHOLD__INIT;
    threshold.every_cell = true;
    threshold.src = threshold.dst = PLACE_ALL;
    threshold.limit = (float)draft->finding->floor;
    threshold.source = EXPECTED_BY_POLICY;
    threshold.policy = note_policy(draft, requirement->test);
    requirements_put_threshold(draft->arena, requirement, &threshold);
}

/* Adds a requirement for each cell of the highest rank, and returns that rank. For a warning it
 * uses only the first test, which shows the problem best. */
static enum rank require_figures(const struct draft *draft)
{
    const struct finding *finding = draft->finding;
    enum rank best = RANK_NONE;
    for (size_t i = 0; i < finding->n_cells; i++)
        best = MAX(best, rank_cell(draft, &finding->cells[i]));
    const Fb__TestResult *first = NULL;
    for (size_t i = 0; best != RANK_NONE && i < finding->n_cells; i++) {
        const struct finding_cell *seen = &finding->cells[i];
        if (rank_cell(draft, seen) != best)
            continue;
        first = first ? first : seen->test;
        if (best != RANK_WARNS || seen->test == first)
            require_figure(draft, seen);
    }
    return best;
}

static void require_any_test(const struct draft *draft, uint32_t parts, uint32_t soak_s)
{
    Fb__Requirement *requirement = message_new(draft->arena, &fb__requirement__descriptor);
    requirement->parts = parts;
    requirement->soak_s = soak_s;
    if (soak_s)
        require_chosen_gpus(draft, requirement);
    MESSAGE_APPEND(draft->arena, draft->fault, requirements, requirement);
}

/* It is not known which test brought the host down, so all are required. The tests that it never
 * reached may not apply to it, so a waiver counts. */
static void require_same_load(const struct draft *draft)
{
    const Fb__JobRequest *request = draft->host->request;
    for (size_t i = 0; request && i < request->n_tests; i++) {
        if (test_scope_of(catalogue_find(request->tests[i])) != SCOPE_HOST)
            continue;
        Fb__Requirement *requirement = require_test(draft, request->tests[i]);
        requirement->may_be_waived = true;
        requirement->buffer_mib =
            MAX(requirement->buffer_mib, request->settings ? request->settings->buffer_mib : 0);
    }
    if (observation_soak_s(draft->host))
        require_any_test(draft, PARTS_ANY, observation_soak_s(draft->host));
}

static void require_facts(const struct draft *draft)
{
    const struct finding *finding = draft->finding;
    Fb__Fault *fault = draft->fault;
    if (finding->cause == CAUSE_GPU_MISSING) {
        fault->gpus_seen = draft->host->facts->n_gpus;
        fault->gpus_expected = finding->expected_facts ? finding->expected_facts[0] : 0;
        return;
    }
    for (int gpu = 0; finding->expected_facts && gpu < GPUS_MAX; gpu++) {
        if (!finding->expected_facts[gpu] || (draft->gpus && !(draft->gpus & place_mask(gpu))))
            continue;
        int32_t position = add_slot(draft, gpu);
        fault->slots[position]->expected_fact = finding->expected_facts[gpu];
        fault->slots[position]->fact = fault_cause_read_fact(fault->finding, draft->host, gpu);
    }
}

static bool has_disturbed_figure(const struct draft *draft)
{
    for (size_t i = 0; i < draft->finding->n_cells; i++)
        if (observation_disturbed_gpus(draft->host, draft->finding->cells[i].test))
            return true;
    return false;
}

/* The switch must carry enough pairs at once that its uplinks, if unrepaired, would hold them below
 * the limit, and at least three quarters of those that it had: a host may be out of service. */
static void require_switches(const struct draft *draft)
{
    const char *name = draft->finding->tests[0];
    const Fb__TestResult *result = host_result_test(draft->host, name)->result;
    const Fb__SwitchStats *own = partners_switch(result, result->group->switch_name);
    double limit = result->group->usual_across * (1 - catalogue_find(name)->margins->warn);
    Fb__Requirement *requirement = require_test(draft, name);
    requirement->switch_rails = own->slow_rails;
    uint32_t enough = (uint32_t)MIN(own->pairs * (own->figure / limit) + 1, own->pairs);
    requirement->switch_pairs = MAX(enough, own->pairs - own->pairs / 4);
    Fb__Threshold threshold = FB__THRESHOLD__INIT;
    threshold.src = threshold.dst = PLACE_ALL;
    threshold.value = own->figure;
    threshold.limit = (float)limit;
    threshold.source = EXPECTED_BY_SIBLINGS;
    requirements_put_threshold(draft->arena, requirement, &threshold);
}

/* The integrity tests follow any soak, so what they found may show only in a hot GPU. */
static bool requires_integrity(const Fb__Fault *fault)
{
    for (size_t i = 0; i < fault->n_requirements; i++)
        if (test_checks_integrity(catalogue_find(fault->requirements[i]->test)))
            return true;
    return false;
}

/* Returns false if the finding's only evidence is figures that other work disturbed. */
static bool list_requirements(const struct draft *draft)
{
    const struct finding *finding = draft->finding;
    const Fb__FindingDigest *digest = draft->fault->finding;
    if (finding->n_switches) {
        require_switches(draft);
        return true;
    }
    enum rank rank = require_figures(draft);
    if (rank == RANK_NONE && !finding->by_facts && has_disturbed_figure(draft))
        return false;
    for (size_t i = 0; i < finding->n_tests; i++) {
        Fb__Requirement *requirement = require_test(draft, finding->tests[i]);
        if (!requirement->n_together)
            require_chosen_gpus(draft, requirement);
        if (finding->floor > 0)
            require_floor(draft, requirement);
    }
    uint32_t soak_s = draft->host->soak->len ? observation_soak_s(draft->host) : 0;
    if (soak_s && ((rank <= RANK_WARNS && fault_cause_needs_load(digest)) ||
                   requires_integrity(draft->fault)))
        require_any_test(draft, PARTS_ANY, soak_s);
    if (finding->cause == CAUSE_HOST_DOWN)
        require_same_load(draft);
    if (!draft->fault->n_requirements)
        require_any_test(draft, fault_cause_parts(digest), 0);
    require_facts(draft);
    draft->fault->from_snapshot =
        !finding->n_cells && !finding->n_tests && facts_are_snapshot(draft->host->facts);
    return true;
}

static void keep_evidence(const struct draft *draft)
{
    const struct finding *finding = draft->finding;
    Fb__Fault *fault = draft->fault;
    fault->finding = digest_finding(draft->arena, draft->host, finding);
    for (size_t i = 0; i < finding->n_cells; i++) {
        Fb__EvidenceCell *cell = message_new(draft->arena, &fb__evidence_cell__descriptor);
        cell->test = finding->cells[i].test->name;
        cell->unit = finding->cells[i].test->unit;
        cell->cell = (Fb__Cell *)finding->cells[i].cell;
        cell->expected = finding->cells[i].expected;
        MESSAGE_APPEND(draft->arena, fault, cells, cell);
    }
    fault->finding->chassis_serial_from_label =
        draft->host->facts && draft->host->facts->chassis_serial_from_label;
    fault->finding->silenced = "";
    if (finding->silenced) {
        fault->silence = message_new(draft->arena, &fb__silence__descriptor);
        fault->silence->reason = (char *)finding->silenced;
        fault->silence->until_ms = finding->silenced_until_ms;
        fault->silence->run = draft->host->run_id;
    }
}

static void start_fault(struct draft *draft)
{
    const struct observation *observation = draft->observation;
    const struct host_result *host = draft->host;
    Fb__Fault *fault = draft->fault = message_new(draft->arena, &fb__fault__descriptor);
    fault->host = (char *)host->name;
    for (int gpu = -1; (gpu = g_bit_nth_lsf(draft->gpus, gpu)) >= 0;)
        add_slot(draft, gpu);
    fault->component_slots = fault->n_slots;
    for (size_t i = 0; host->facts && i < host->facts->n_gpus; i++)
        if (host->facts->gpus[i]->uuid)
            MESSAGE_APPEND(draft->arena, fault, machine_uuids, host->facts->gpus[i]->uuid);
    fault->source = host_source(host->facts);
    fault->local = observation->plan->local;
    fault->ssh = observation->plan->ssh;
    fault->simulated = text_or_empty(host->facts ? host->facts->simulated : NULL);
    fault->product = text_or_empty(host->facts ? host->facts->product : NULL);
    fault->driver_version = text_or_empty(host->facts ? host->facts->driver_version : NULL);
    fault->only_in_logs = observation->origin == ORIGIN_LOG;
    fault->evidence_run = fault->first_run = fault->last_run = host->run_id;
    fault->first_ms = fault->opened_ms = fault->last_ms = host->measured_ms;
    fault->proof_after_run = observation->newest_run;
    fault->proof_after_ms =
        observation->origin == ORIGIN_OWN ? observation->now_ms : host->measured_ms;
}

/* The finding's subject is the PCI address at which the GPU should be. */
static void add_absent_slot(const struct draft *draft)
{
    Fb__Slot *slot = message_new(draft->arena, &fb__slot__descriptor);
    slot->index = GPUS_MAX;
    slot->address = (char *)draft->finding->subject;
    MESSAGE_APPEND(draft->arena, draft->fault, slots, slot);
    draft->fault->component_slots = 1;
}

static void add_component(struct draft *draft, uint32_t gpus, GPtrArray *occurrences)
{
    const struct finding *finding = draft->finding;
    draft->gpus = gpus;
    start_fault(draft);
    if (finding->cause == CAUSE_GPU_MISSING && finding->subject)
        add_absent_slot(draft);
    if (finding->missing && draft->fault->component_slots)
        copy_gpu_names(draft->fault->slots[0], finding->missing);
    keep_evidence(draft);
    Fb__Fault *fault = draft->fault;
    fault->comes_and_goes = fault_cause_comes_and_goes(fault->finding);
    if (finding->by_policy)
        fault->policy = note_policy(draft, finding->floor > 0 ? finding->tests[0] : NULL);
    if (finding->source == EXPECTED_BY_BASELINE)
        fault->baseline_run = observation_baseline(draft->observation);
    /* A finding about the whole host gets a slot for every GPU, to remember their error
     * counters. */
    for (int gpu = 0;
         !gpus && fault_cause_needs_load(fault->finding) && host_result_gpu(draft->host, gpu);
         gpu++)
        add_slot(draft, gpu);
    if (list_requirements(draft))
        g_ptr_array_add(occurrences, fault);
}

/* Returns whether the finding is about the path between two GPUs, rather than about each GPU. */
static bool is_of_pair(const struct finding *finding)
{
    bool pair = __builtin_popcount(finding->gpus) == 2 && !finding->by_facts;
    return pair && finding->n_cells && cell_own_gpus(finding->cells[0].cell) == finding->gpus;
}

void occurrence_add(struct arena *arena, const struct observation *observation,
                    const struct finding *finding, GPtrArray *occurrences)
{
    struct draft draft = {arena, observation, observation->host, .finding = finding};
    if (!finding->gpus || is_of_pair(finding))
        add_component(&draft, finding->gpus, occurrences);
    else
        for (int gpu = -1; (gpu = g_bit_nth_lsf(finding->gpus, gpu)) >= 0;)
            add_component(&draft, place_mask(gpu), occurrences);
}

GPtrArray *occurrence_list(struct arena *arena, const struct observation *observation)
{
    GPtrArray *occurrences = g_ptr_array_new();
    const GArray *lists[] = {observation->host->findings, observation->host->silenced};
    for (size_t l = 0; l < G_N_ELEMENTS(lists); l++)
        for (size_t i = 0; i < lists[l]->len; i++)
            occurrence_add(arena, observation, &g_array_index(lists[l], struct finding, i),
                           occurrences);
    return occurrences;
}

Fb__Fault *occurrence_of_moved_gpu(struct arena *arena, const struct observation *observation,
                                   int gpu, const Fb__Fault *earlier)
{
    const Fb__FindingDigest *then = earlier->finding;
    const char *evidence = arena_printf(arena, "In run %" G_GINT64_FORMAT " on %s: %s",
                                        earlier->evidence_run, earlier->host, then->message);
    const Fb__Gpu *device = host_result_gpu(observation->host, gpu);
    const char *slots[] = {device->pci_address ? device->pci_address : device->uuid, NULL};
    const char *subject = *then->subject ? then->subject : NULL;
    const struct finding finding = {
        .id = finding_make_id(arena, observation->host->name, then->cause, slots, subject),
        .severity = VERDICT_FAIL,
        .cause = then->cause,
        .gpus = place_mask(gpu),
        .subject = subject,
        .message = arena_printf(arena, "gpu%d: this GPU had %s in %s, and nobody has cleared it.",
                                gpu, cause_name(then->cause), earlier->host),
        .action = cause_action(then->cause),
        .n_evidence = 1,
        .evidence = &evidence,
    };
    struct draft draft = {arena, observation, observation->host, &finding, .gpus = finding.gpus};
    start_fault(&draft);
    keep_evidence(&draft);
    require_any_test(&draft, PARTS_ANY, 0);
    draft.fault->comes_and_goes = true;
    return draft.fault;
}
