#include "test_history.h"

#include <glib/gstdio.h>
#include <unistd.h>

#include "unit/unit.h"

#include "history/hosts/fleet.h"
#include "history/hosts/recorder.h"
#include "history/runs/prune.h"
#include "run/verify.h"
#include "store/faults.h"
#include "store/writer.h"

#define must(call)                                                                                 \
    do {                                                                                           \
        struct error error = {0};                                                                  \
        if (!(call))                                                                               \
            fail_msg("%s", error.message);                                                         \
    } while (0)

static const struct test_history *current;

/* The linker sends the controller's calls here. */
gint64 read_test_clock(void) __asm__("__wrap_g_get_real_time");
gint64 read_test_clock(void)
{
    return (current ? current->now_ms : TEST_EPOCH_MS) * 1000;
}

struct test_history *test_history_create(void)
{
    struct test_history *history = g_new0(struct test_history, 1);
    /* Every commit is synced, which on a disk would take most of the time. */
    const char *parent = g_access("/dev/shm", W_OK) == 0 ? "/dev/shm" : g_get_tmp_dir();
    history->home = g_mkdtemp(g_build_filename(parent, "fleetbw-history-XXXXXX", NULL));
    assert_non_null(history->home);
    history->now_ms = TEST_EPOCH_MS;
    current = history;
    must(history->store = store_open(history->home, true, &error));
    return history;
}

void test_history_destroy(struct test_history *history)
{
    store_close(history->store);
    g_autoptr(GDir) dir = g_dir_open(history->home, 0, NULL);
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(history->home, name, NULL);
        g_remove(path);
    }
    g_rmdir(history->home);
    current = NULL;
    g_free(history->home);
    g_free(history);
}

void test_history_store(struct test_history *history, const Fb__RunPlan *plan,
                        const GPtrArray *hosts)
{
    g_autoptr(GPtrArray) packed =
        g_ptr_array_new_with_free_func((GDestroyNotify)packed_host_destroy);
    g_ptr_array_set_size(packed, (int)hosts->len);
    for (size_t i = 0; i < hosts->len; i++)
        must(packed->pdata[i] = packed_host_create(hosts->pdata[i], &error));
    int64_t id = 0;
    must(store_add_finished_run(history->store, plan, packed, history->now_ms, &id, &error));
    must(recorder_record_run(history->store, id, NULL, &error));
}

int64_t test_history_detach(struct test_history *history, const Fb__RunPlan *plan,
                            const GPtrArray *hosts)
{
    g_autoptr(Arena) arena = arena_create();
    Fb__RunPlan *detached = message_copy(arena, &plan->base);
    detached->request->detach = true;
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func((GDestroyNotify)target_destroy);
    for (size_t i = 0; i < hosts->len; i++) {
        const char *name = ((const struct host_result *)hosts->pdata[i])->name;
        g_ptr_array_add(targets, target_create(name, name, 1));
    }
    g_autofree char *uuid = g_uuid_string_random();
    int64_t id = 0;
    must(store_create_run(history->store, uuid, detached, targets, history->now_ms, &id, &error));
    store_release_run(history->store, id);
    return id;
}

static void ignore_change(void *context)
{
}

static void write_host(struct writer *writer, uint32_t position, const struct host_result *host)
{
    g_autoptr(Arena) arena = arena_create();
    struct packed_host *packed = NULL;
    must(packed = packed_host_create(host, &error));
    for (size_t i = 0; i < packed->records->len; i++) {
        GBytes *bytes = packed->records->pdata[i];
        writer_add_record(writer, position, 0,
                          message_decode(arena, &fb__record__descriptor,
                                         g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                                         &(struct error){0}),
                          bytes);
    }
    writer_update_host(
        writer, &(struct host_update){position, .state = host->state, .reason = host->reason});
    packed_host_destroy(packed);
}

void test_history_collect(struct test_history *history, int64_t run_id, const GPtrArray *hosts)
{
    must(store_claim_run(history->store, run_id, &error));
    struct writer *writer = writer_create(history->store, run_id, ignore_change, NULL);
    for (uint32_t i = 0; i < hosts->len; i++)
        write_host(writer, i, hosts->pdata[i]);
    writer_finish(writer, RUN_DONE, NULL, history->now_ms);
    writer_destroy(writer);
    store_release_run(history->store, run_id);
    must(recorder_record_run(history->store, run_id, NULL, &error));
}

enum verdict test_history_verdict(struct test_history *history, const char *host)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(Fleet) fleet = NULL;
    const Fb__HostDigest *digest = NULL;
    must(fleet = fleet_open(history->store, NULL, NULL, &error));
    must(digest = fleet_digest(fleet, arena, host, &error));
    return digest->verdict;
}

GPtrArray *test_history_faults(struct test_history *history, struct arena *arena, const char *host,
                               bool with_closed)
{
    GPtrArray *faults = NULL;
    must(faults = store_list_faults(history->store, arena, host, with_closed, &error));
    return faults;
}

void test_history_edit_fault(struct test_history *history, enum fault_action action,
                             const char *operand)
{
    g_autoptr(Arena) arena = arena_create();
    char *operands[] = {(char *)operand, NULL};
    const struct fault_edit edit = {action, operands, "ticket 4711", .by = "ann"};
    g_autoptr(GArray) changed = NULL;
    must(changed = fault_edit_apply(history->store, arena, &edit, &error));
}

Fb__RunPlan *test_history_plan_verify(struct test_history *history, struct arena *arena,
                                      const char *host)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func((GDestroyNotify)target_destroy);
    g_ptr_array_add(targets, target_create(host, host, 1));
    g_autoptr(Verify) verify = NULL;
    must(verify = verify_create(history->store, targets, NULL, NULL, &error));
    assert_in_range(verify->steps->len, 0, 1);
    return verify->steps->len
               ? message_copy(arena,
                              &g_array_index(verify->steps, struct verify_step, 0).plan->base)
               : NULL;
}

size_t test_history_prune(struct test_history *history, const char *named)
{
    char *names[] = {(char *)named, NULL};
    const struct prune_request request = {names, PRUNE_NO_RULE, named ? PRUNE_NO_RULE : 0,
                                          FB__RUN_PLAN__INIT, false};
    g_autoptr(GArray) results = NULL;
    must(results = prune_runs(history->store, &request, &error));
    size_t deleted = 0;
    for (size_t i = 0; i < results->len; i++)
        deleted += g_array_index(results, struct prune_result, i).outcome == PRUNE_DELETED;
    return deleted;
}
