#include "unit/unit.h"
#include "worker/newcomer_watch.h"

enum {
    PATIENCE_US = 30 * G_USEC_PER_SEC
};

/* A host on which a process appears on gpu2 at the third look. gpu1 always has one. */
struct host {
    struct backend backend;
    int looks;
    GAsyncQueue *reasons;
};

static void read_processes(struct backend *backend, uint32_t gpu, struct occupancy *seen)
{
    struct host *host = (struct host *)backend;
    *seen = (struct occupancy){.processes_known = true};
    if (gpu == 1 || (gpu == 2 && ++host->looks >= 3))
        *seen = (struct occupancy){.processes = 1, .process = "python (pid 7)"};
}

static void on_newcomer(void *host, const char *reason)
{
    g_async_queue_push(((struct host *)host)->reasons, g_strdup(reason));
}

static void a_newcomer_on_a_watched_gpu_is_reported_once(void **state)
{
    g_autoptr(GAsyncQueue) reasons = g_async_queue_new_full(g_free);
    struct host host = {{.read_processes = read_processes}, .reasons = reasons};
    struct newcomer_watch *watch =
        newcomer_watch_start(&host.backend, GPU_BIT(0) | GPU_BIT(2), on_newcomer, &host);
    g_autofree char *reason = g_async_queue_timeout_pop(reasons, PATIENCE_US);
    newcomer_watch_stop(watch);
    assert_string_equal(reason, "gpu2 is now in use by python (pid 7)");
    assert_int_equal(host.looks, 3);
    assert_int_equal(g_async_queue_length(reasons), 0);
}

static void a_watch_stops_with_nothing_to_report(void **state)
{
    g_autoptr(GAsyncQueue) reasons = g_async_queue_new_full(g_free);
    struct host host = {{.read_processes = read_processes}, .reasons = reasons};
    newcomer_watch_stop(newcomer_watch_start(&host.backend, GPU_BIT(0), on_newcomer, &host));
    assert_int_equal(g_async_queue_length(reasons), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_newcomer_on_a_watched_gpu_is_reported_once),
        cmocka_unit_test(a_watch_stops_with_nothing_to_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
