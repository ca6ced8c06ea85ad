#include <glib/gstdio.h>

#include "samples/samples.h"
#include "store/fleet.h"
#include "store/writer.h"
#include "unit/unit.h"

struct fixture {
    struct arena *arena;
    char *home;
    struct store *store;
    int64_t id;
    struct error error;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = g_new0(struct fixture, 1);
    fixture->arena = arena_create();
    fixture->home = g_dir_make_tmp("fleetbw-test-XXXXXX", NULL);
    fixture->store = store_open(fixture->home, true, &fixture->error);
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func((GDestroyNotify)target_destroy);
    struct target *target = target_create("gpu01", "127.0.0.1", 7742);
    target->tls_name = g_strdup("gpu01.example");
    g_ptr_array_add(target->groups, g_strdup("h100"));
    g_tree_insert(target->labels, g_strdup("rack"), g_strdup("r1"));
    g_ptr_array_add(targets, target);
    Fb__RunPlan plan = FB__RUN_PLAN__INIT;
    plan.request = message_new(fixture->arena, &fb__job_request__descriptor);
    return !store_create_run(fixture->store, "uuid", &plan, targets, 1000, &fixture->id,
                             &fixture->error);
}

static int tear_down(void **state)
{
    g_autofree struct fixture *fixture = *state;
    store_close(fixture->store);
    g_autoptr(GDir) folder = g_dir_open(fixture->home, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));)
        g_remove(arena_printf(fixture->arena, "%s/%s", fixture->home, name));
    g_remove(fixture->home);
    g_free(fixture->home);
    arena_destroy(fixture->arena);
    return 0;
}

static void ignore_change(void *context)
{
}

static void add_results(struct writer *writer, uint32_t attempt, float value)
{
    g_autoptr(HostResult) host = sample_host("ab");
    Fb__Record record = FB__RECORD__INIT;
    record.body_case = FB__RECORD__BODY_FACTS;
    record.facts = host->facts;
    writer_add_record(writer, 0, attempt, &record, NULL);
    record.sequence = 1;
    record.body_case = FB__RECORD__BODY_TEST;
    record.test = sample_test(host, LINK_TEST, value);
    writer_add_record(writer, 0, attempt, &record, NULL);
}

static void finish(struct writer *writer, uint32_t attempt, enum host_state state)
{
    writer_update_host(writer, &(struct host_update){0, attempt, state, .reason = ""});
    writer_finish(writer, RUN_DONE, NULL, 3000);
    writer_destroy(writer);
}

static struct host_row only_row(struct fixture *fixture)
{
    g_autoptr(GArray) rows =
        store_list_hosts(fixture->store, fixture->arena, fixture->id, &fixture->error);
    assert_int_equal(rows->len, 1);
    return g_array_index(rows, struct host_row, 0);
}

static struct host_result *only_host(struct fixture *fixture)
{
    struct run_info run;
    struct host_row row = only_row(fixture);
    assert_true(store_read_run(fixture->store, fixture->arena, fixture->id, &run, &fixture->error));
    return store_read_host(fixture->store, &run, &row, &fixture->error);
}

static void a_replayed_record_changes_nothing(void **state)
{
    struct fixture *fixture = *state;
    struct writer *writer = writer_create(fixture->store, fixture->id, ignore_change, NULL);
    add_results(writer, 0, 55);
    add_results(writer, 0, 11);
    finish(writer, 0, HOST_DONE);
    g_autoptr(HostResult) host = only_host(fixture);
    assert_int_equal(only_row(fixture).records, 2);
    assert_near(sample_cell(host, LINK_TEST, PLACE_HOST, 1)->value, 55, 0);
}

static void an_attempt_that_brings_nothing_keeps_the_earlier_results(void **state)
{
    struct fixture *fixture = *state;
    struct writer *writer = writer_create(fixture->store, fixture->id, ignore_change, NULL);
    add_results(writer, 0, 55);
    writer_add_attempt(writer, 1, false, 2000);
    finish(writer, 1, HOST_UNREACHABLE);
    g_autoptr(HostResult) host = only_host(fixture);
    assert_int_equal(host->state, HOST_UNREACHABLE);
    assert_int_equal(host_result_test(host, LINK_TEST)->measured_ms, 1000);
}

static void a_run_is_interrupted_once_nobody_claims_it(void **state)
{
    struct fixture *fixture = *state;
    g_autoptr(Store) other = store_open(fixture->home, false, &fixture->error);
    struct run_info run;
    assert_true(store_read_run(other, fixture->arena, fixture->id, &run, &fixture->error));
    assert_int_equal(run.state, RUN_RUNNING);
    assert_false(store_claim_run(other, fixture->id, &fixture->error));
    assert_int_equal(fixture->error.status, STATUS_BUSY);
    store_release_run(fixture->store, fixture->id);
    assert_true(store_read_run(other, fixture->arena, fixture->id, &run, &fixture->error));
    assert_int_equal(run.state, RUN_INTERRUPTED);
}

static int64_t revision_of(struct fixture *fixture)
{
    struct run_info run;
    assert_true(store_read_run(fixture->store, fixture->arena, fixture->id, &run, &fixture->error));
    return run.revision;
}

static void a_cache_holds_only_for_the_same_inputs(void **state)
{
    struct fixture *fixture = *state;
    struct cache_key key = {fixture->id, CACHE_DIGESTS, revision_of(fixture)};
    g_autoptr(GBytes) item = g_bytes_new_static("digest", 6);
    store_write_cache(fixture->store, &key, &item, 1);
    g_autoptr(GPtrArray) items = store_read_cache(fixture->store, &key);
    assert_true(items && items->len == 1 && g_bytes_equal(items->pdata[0], item));
    finish(writer_create(fixture->store, fixture->id, ignore_change, NULL), 0, HOST_DONE);
    key.inputs = revision_of(fixture);
    assert_null(store_read_cache(fixture->store, &key));
}

static void a_target_comes_back_whole(void **state)
{
    struct fixture *fixture = *state;
    struct host_row row = only_row(fixture);
    struct target *target = store_read_target(fixture->store, &row, &fixture->error);
    assert_int_equal(target->port, 7742);
    assert_string_equal(target->tls_name, "gpu01.example");
    assert_string_equal(target->groups->pdata[0], "h100");
    assert_string_equal(g_tree_lookup(target->labels, "rack"), "r1");
    target_destroy(target);
}

/* Its number is in the id of its jobs. Were it lost, a retry would take up those as its own. */
static void an_attempt_is_stored_before_any_host_is_asked(void **state)
{
    struct fixture *fixture = *state;
    struct writer *writer = writer_create(fixture->store, fixture->id, ignore_change, NULL);
    g_autoptr(Store) reader = store_open(fixture->home, false, &fixture->error);
    struct run_info run;
    writer_add_attempt(writer, 1, true, 0);
    assert_true(store_read_run(reader, fixture->arena, fixture->id, &run, &fixture->error));
    finish(writer, 0, HOST_DONE);
    assert_int_equal(run.attempts, 2);
}

static int64_t file_bytes(struct fixture *fixture)
{
    GStatBuf file;
    assert_int_equal(g_stat(arena_printf(fixture->arena, "%s/history.db", fixture->home), &file),
                     0);
    return file.st_size;
}

/* The mutex stands in for a stalled disk: the writer's thread stops at it after its first batch. */
static void wait_at_gate(void *gate)
{
    g_mutex_lock(gate);
    g_mutex_unlock(gate);
}

static void a_stalled_writer_reports_its_backlog_and_pruning_frees_its_space(void **state)
{
    struct fixture *fixture = *state;
    GMutex gate;
    g_mutex_init(&gate);
    g_mutex_lock(&gate);
    struct writer *writer = writer_create(fixture->store, fixture->id, wait_at_gate, &gate);
    g_autoptr(HostResult) host = sample_host("abcdefghijklmnop");
    Fb__Record record = FB__RECORD__INIT;
    record.body_case = FB__RECORD__BODY_TEST;
    record.test = sample_test(host, PAIR_TEST, 390);
    struct writer_status status = {0};
    for (; !status.backlogged && record.sequence < 100000; record.sequence++) {
        writer_add_record(writer, 0, 0, &record, NULL);
        writer_read_status(writer, &status);
    }
    g_mutex_unlock(&gate);
    finish(writer, 0, HOST_DONE);
    g_mutex_clear(&gate);
    assert_true(status.backlogged);
    assert_int_equal(only_row(fixture).records, record.sequence);

    assert_true(store_shrink(fixture->store, &fixture->error));
    int64_t full_bytes = file_bytes(fixture);
    assert_true(store_delete_run(fixture->store, fixture->id, &fixture->error));
    assert_true(store_shrink(fixture->store, &fixture->error));
    assert_true(file_bytes(fixture) < full_bytes / 4);
}

static void latest_figures_come_back_whether_or_not_they_fit_one_message(void **state)
{
    struct fixture *fixture = *state;
    g_autoptr(HostResult) host = sample_host("ab");
    Fb__LatestTest test = FB__LATEST_TEST__INIT;
    test.result = sample_test(host, LINK_TEST, 55);
    test.result->reason = arena_printf(host->arena, "%*s", MESSAGE_STRING_MAX_BYTES, "");
    const size_t counts[] = {1, MESSAGE_MAX_BYTES / MESSAGE_STRING_MAX_BYTES + 1};
    Fb__HostFigures figures = FB__HOST_FIGURES__INIT;
    figures.facts = host->facts;
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        while (figures.n_tests < counts[i])
            MESSAGE_APPEND(host->arena, &figures, tests, &test);
        Fb__HostFigures *read = NULL;
        assert_true(store_write_figures(fixture->store, "gpu01", &figures, "", &fixture->error));
        assert_true(
            store_read_figures(fixture->store, fixture->arena, "gpu01", &read, &fixture->error));
        assert_int_equal(read->facts->n_gpus, 2);
        assert_int_equal(read->n_tests, counts[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_replayed_record_changes_nothing, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_attempt_that_brings_nothing_keeps_the_earlier_results,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_run_is_interrupted_once_nobody_claims_it, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_cache_holds_only_for_the_same_inputs, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_attempt_is_stored_before_any_host_is_asked, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            latest_figures_come_back_whether_or_not_they_fit_one_message, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_target_comes_back_whole, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            a_stalled_writer_reports_its_backlog_and_pruning_frees_its_space, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
