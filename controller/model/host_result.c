#include "model/host_result.h"

#include "catalogue/catalogue.h"
#include "driver/throttle.h"
#include "model/cell.h"
#include "model/pasted_tests.h"
#include "model/simulated_identity.h"

struct host_result *host_result_create(const char *name)
{
    struct arena *arena = arena_create();
    struct host_result *host = arena_alloc(arena, sizeof *host);
    *host = (struct host_result){
        .arena = arena,
        .name = arena_strdup(arena, name),
        .reason = "",
        .tests = g_array_new(FALSE, FALSE, sizeof(struct host_test)),
        .soak = g_ptr_array_new(),
        .findings = g_array_new(FALSE, FALSE, sizeof(struct finding)),
        .silenced = g_array_new(FALSE, FALSE, sizeof(struct finding)),
    };
    return host;
}

void host_result_destroy(struct host_result *host)
{
    if (!host)
        return;
    g_array_unref(host->tests);
    g_ptr_array_unref(host->soak);
    g_array_unref(host->findings);
    g_array_unref(host->silenced);
    arena_destroy(host->arena);
}

void host_result_add(struct host_result *host, Fb__Record *record)
{
    switch (record->body_case) {
    case FB__RECORD__BODY_FACTS:
        host->facts = record->facts;
        simulated_identity_apply(host->arena, host->name, host->facts);
        break;
    case FB__RECORD__BODY_TEST:
        host_result_put_test(
            host, (struct host_test){record->test, host->run_id, .measured_ms = host->measured_ms});
        break;
    case FB__RECORD__BODY_SOAK:
        g_ptr_array_add(host->soak, record->soak);
        break;
    case FB__RECORD__BODY_HOST_DOWN:
        host->went_down = record->host_down;
        break;
    case FB__RECORD__BODY_END:
        host->end = record->end;
        break;
    default: /* from a later release */
        break;
    }
}

/* Returns the test's index in the catalogue. A test that a later release added sorts last. */
static size_t catalogue_position(const char *name)
{
    const struct test *test = catalogue_find(name);
    return test ? (size_t)(test - catalogue_at(0)) : SIZE_MAX;
}

void host_result_put_test(struct host_result *host, struct host_test test)
{
    struct host_test *same = host_result_test(host, test.result->name);
    if (same) {
        *same = test;
        return;
    }
    size_t position = catalogue_position(test.result->name);
    const struct host_test *tests = (struct host_test *)host->tests->data;
    size_t at = host->tests->len;
    while (at > 0 && catalogue_position(tests[at - 1].result->name) > position)
        at--;
    g_array_insert_val(host->tests, at, test);
}

static void note_missing(struct host_result *host, const char *name)
{
    if (host_result_test(host, name))
        return;
    const struct test *test = catalogue_find(name);
    Fb__TestResult *result = message_new(host->arena, &fb__test_result__descriptor);
    result->name = arena_strdup(host->arena, name);
    result->status = FB__TEST_RESULT__STATUS__SKIPPED;
    result->reason = host->state == HOST_RUNNING ? "no result has come yet"
                                                 : "the job ended before its result came";
    if (test) {
        result->unit = (char *)unit_name(test->unit);
        result->lower_is_better = unit_lower_is_better(test->unit);
    }
    host_result_put_test(
        host, (struct host_test){result, host->run_id, .measured_ms = host->measured_ms});
}

void host_result_note_missing(struct host_result *host)
{
    bool began = host->tests->len || host->soak->len || host->state == HOST_DONE;
    if (!host->request || !began)
        return;
    for (size_t i = 0; i < host->request->n_tests; i++)
        note_missing(host, host->request->tests[i]);
    for (size_t i = 0; host->request->soak_s && i < catalogue_count(); i++)
        if (catalogue_at(i)->suites & SUITE_SOAK)
            note_missing(host, catalogue_at(i)->name);
}

void host_result_note_imported(struct host_result *host)
{
    if (host->state == HOST_FRESH)
        host->reason = "its run read only its facts; the figures are in an earlier run";
    for (size_t i = 0; i < host->tests->len; i++) {
        struct host_test *test = &g_array_index(host->tests, struct host_test, i);
        test->skip_retest =
            test_is_logged(test->result) || (!host->second_pass_gap && !test->result->group);
    }
}

double host_result_soaked_s(const struct host_result *host)
{
    const Fb__SoakPoint *last = host->soak->len ? host->soak->pdata[host->soak->len - 1] : NULL;
    return last ? last->elapsed_s : 0;
}

bool test_is_logged(const Fb__TestResult *result)
{
    return *result->tool && !result->method_version;
}

uint32_t test_result_method(const Fb__TestResult *result)
{
    return MAX(result->method_version, 1);
}

bool test_buffer_is_small(const Fb__TestResult *result)
{
    return result->settings &&
           result->settings->buffer_mib < (test_ranks(result) ? COLLECTIVE_LEAST_MIB : 256);
}

struct host_test *host_result_test(const struct host_result *host, const char *name)
{
    for (size_t i = 0; i < host->tests->len; i++) {
        struct host_test *test = &g_array_index(host->tests, struct host_test, i);
        if (g_str_equal(test->result->name, name))
            return test;
    }
    return NULL;
}

const Fb__Gpu *host_result_gpu(const struct host_result *host, int32_t index)
{
    bool listed = host->facts && index >= 0 && (size_t)index < host->facts->n_gpus;
    return listed ? host->facts->gpus[index] : NULL;
}

const Fb__Gpu *host_result_finding_gpu(const struct host_result *host,
                                       const struct finding *finding, int32_t index)
{
    if (!(finding->gpus & place_mask(index)))
        return NULL;
    return finding->devices ? finding->devices[index] : host_result_gpu(host, index);
}

enum host_source host_source(const Fb__HostFacts *facts)
{
    if (facts && facts->simulated)
        return SOURCE_SIMULATED;
    return facts && facts->imported ? SOURCE_IMPORTED : SOURCE_MEASURED;
}

bool facts_are_logged(const Fb__HostFacts *facts)
{
    return facts && facts->imported && !facts->kernel;
}

bool facts_are_snapshot(const Fb__HostFacts *facts)
{
    for (size_t i = 0; facts_are_logged(facts) && i < facts->n_gpus; i++)
        if (facts->gpus[i]->idle || facts->gpus[i]->lost)
            return true;
    return false;
}

const char *host_source_name(enum host_source source)
{
    static const char *const NAMES[SOURCE_COUNT] = {
        [SOURCE_MEASURED] = "measured",
        [SOURCE_SIMULATED] = "simulated",
        [SOURCE_IMPORTED] = "imported",
    };
    return NAMES[source];
}

uint32_t host_result_slowed_in_soak(const struct host_result *host)
{
    uint32_t slowed = 0;
    for (size_t p = 0; p < host->soak->len; p++) {
        const Fb__SoakPoint *point = host->soak->pdata[p];
        for (size_t i = 0; i < point->n_gpus; i++)
            if (point->gpus[i]->throttle_reasons & THROTTLE_SLOWDOWNS)
                slowed |= place_mask((int32_t)point->gpus[i]->gpu);
    }
    return slowed;
}
