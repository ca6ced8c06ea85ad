#include "run/run.h"

#include "history/hosts/recorder.h"
#include "history/runs/run_verdicts.h"
#include "run/freshness.h"
#include "run/passes.h"
#include "run/waiting.h"
#include "store/database.h"

struct run {
    struct run_setup setup;
    struct run_observer observer;
    struct passes *passes;
    enum run_stage stage;
    struct worklist *suspects; /* the writer's thread owns it while judging */
    GHashTable *retested;      /* the positions of the hosts that have had their second pass */

    struct waiting *waiting;
    bool has_waited;
    GPtrArray *earlier_suspects; /* of struct worklist, whose hosts may still be waited for */

    struct writer *writer;
    uv_async_t wake;                     /* from the writer's thread */
    unsigned tasks;                      /* how many the writer has been given */
    void (*after_task)(struct run *run); /* NULL unless one is under way */
    atomic_bool cancelled;               /* a task reads it too */
    char *cancelled_by;
    enum run_state state;
    struct error error;
};

static int64_t now_ms(void)
{
    return g_get_real_time() / 1000;
}

static void fail(struct run *run, const struct error *error)
{
    if (run->error.status == STATUS_OK)
        run->error = *error;
    if (!run->cancelled) {
        passes_give_up(run->passes);
        waiting_cancel(run->waiting);
    }
    run->cancelled = true;
}

static void follow_writer(struct run *run, struct writer_status *status)
{
    writer_read_status(run->writer, status);
    if (status->error.status != STATUS_OK)
        fail(run, &status->error);
    passes_pause(run->passes, status->backlogged);
}

static void on_stored(void *context)
{
    struct writer_status status;
    follow_writer(context, &status);
}

/* Runs on the writer's thread. The verdicts stay in the store's cache, for the report. After a
 * second pass only the cohorts are worked out here, since recording the run judges every host. */
static bool judge(void *context, struct store *store, struct error *error)
{
    struct run *run = context;
    int64_t id = run->setup.worklist->run.id;
    if (!run->suspects) {
        recorder_record_earlier(store, id);
        run->suspects = worklist_of_suspects(store, id, error);
        return run->suspects != NULL;
    }
    g_autoptr(RunVerdicts) verdicts = run_verdicts_open(store, id, NULL, error);
    return verdicts && run_verdicts_find_stats(verdicts, error);
}

/* Runs on the writer's thread, so that what has been found does not wait for the busy hosts. A
 * failure is left for the end of the run, which records and delivers again. */
static bool record_so_far(void *context, struct store *store, struct error *error)
{
    struct run *run = context;
    struct error ignored;
    recorder_record_run(store, run->setup.worklist->run.id, run->setup.warnings, &ignored);
    if (run->setup.hook)
        fault_hook_deliver(run->setup.hook, store, &run->cancelled, &ignored);
    return true;
}

/* Runs on the writer's thread. Another run may have measured a host while this one waited. */
static bool mark_fresh_hosts(void *context, struct store *store, struct error *error)
{
    const struct run *run = context;
    return freshness_mark_hosts(run->setup.worklist, store, now_ms(), error);
}

static void start_task(struct run *run, writer_task *task, void (*after)(struct run *run))
{
    run->tasks++;
    run->after_task = after;
    writer_run_task(run->writer, task, run);
}

static void finish(struct run *run)
{
    run->stage = STAGE_ENDING;
    struct run_progress progress;
    run_read_progress(run, &progress);
    run->state = progress.states[HOST_RUNNING] ? RUN_RUNNING
                 : run->cancelled              ? RUN_CANCELLED
                                               : RUN_DONE;
    if (run->writer)
        writer_finish(run->writer, run->state,
                      run->state == RUN_CANCELLED ? run->cancelled_by : NULL, now_ms());
    else
        uv_async_send(&run->wake);
}

static void on_judged(struct run *run);

/* Starts the stage's next pass or, when it has none left, what comes after it. */
static void advance(struct run *run)
{
    struct error error;
    if (!run->cancelled && !passes_start_next(run->passes, &error))
        fail(run, &error);
    if (passes_under_way(run->passes))
        return;
    if (run->cancelled || !run->writer || run->setup.leave) {
        finish(run);
        return;
    }
    run->stage = run->stage == STAGE_MEASURING ? STAGE_JUDGING : STAGE_JUDGING_AGAIN;
    start_task(run, judge, on_judged);
}

static void on_pass_done(void *context)
{
    advance(context);
}

static void on_busy(void *context, struct worklist_host *host)
{
    struct run *run = context;
    waiting_add(run->waiting, host);
}

/* A host that missed only its second pass is found again by the next judging. */
static void on_idle(void *context, struct worklist_host *host)
{
    struct run *run = context;
    host->measure = !host->retest_cells;
    g_hash_table_remove(run->retested, GUINT_TO_POINTER(host->position));
}

static void on_waited(void *context, bool any_idle, const struct error *error)
{
    struct run *run = context;
    if (error->status != STATUS_OK)
        fail(run, error);
    if (!any_idle) {
        finish(run);
        return;
    }
    run->stage = STAGE_MEASURING;
    start_task(run, mark_fresh_hosts, advance);
}

static void on_recorded(struct run *run)
{
    if (run->cancelled) {
        finish(run);
        return;
    }
    if (!run->has_waited && run->observer.on_waiting)
        run->observer.on_waiting(run->observer.context, waiting_count(run->waiting),
                                 waiting_left_ms(run->waiting));
    run->has_waited = true;
    waiting_start(run->waiting);
}

static void wait_or_finish(struct run *run)
{
    if (run->cancelled || !waiting_count(run->waiting) || !waiting_left_ms(run->waiting)) {
        finish(run);
        return;
    }
    run->stage = STAGE_WAITING;
    passes_begin_again(run->passes);
    g_ptr_array_add(run->earlier_suspects, g_steal_pointer(&run->suspects));
    start_task(run, record_so_far, on_recorded);
}

static void on_judged(struct run *run)
{
    if (!run->cancelled && run->stage == STAGE_JUDGING)
        worklist_keep_new(run->suspects, run->retested);
    if (run->cancelled || run->stage == STAGE_JUDGING_AGAIN || worklist_is_empty(run->suspects)) {
        wait_or_finish(run);
        return;
    }
    run->stage = STAGE_SECOND_PASS;
    passes_begin_second(run->passes, run->suspects->hosts);
    advance(run);
}

static void destroy(struct run *run)
{
    waiting_destroy(run->waiting);
    passes_destroy(run->passes);
    g_ptr_array_unref(run->earlier_suspects);
    g_hash_table_unref(run->retested);
    worklist_destroy(run->suspects);
    g_free(run->cancelled_by);
    g_free(run);
}

static void on_closed(uv_handle_t *wake)
{
    struct run *run = wake->data;
    run->observer.on_done(run->observer.context, run->state, &run->error);
    destroy(run);
}

static void on_wake(uv_async_t *wake)
{
    struct run *run = wake->data;
    if (run->writer) {
        struct writer_status status;
        follow_writer(run, &status);
        void (*after_task)(struct run *) = run->after_task;
        if (after_task && status.tasks_ended == run->tasks) {
            run->after_task = NULL;
            after_task(run);
        }
        if (!status.finished)
            return;
        g_clear_pointer(&run->writer, writer_destroy);
    }
    uv_close((uv_handle_t *)wake, on_closed);
}

static void on_writer_change(void *context)
{
    struct run *run = context;
    uv_async_send(&run->wake);
}

static void open_writer(struct run *run)
{
    struct worklist *worklist = run->setup.worklist;
    struct run_info *info = &worklist->run;
    bool resumed = info->id != 0;
    struct error error;
    if (!resumed && !store_create_run(run->setup.store, info->uuid, info->plan, worklist->targets,
                                      now_ms(), &info->id, &error)) {
        fail(run, &error);
        return;
    }
    run->writer = writer_create(run->setup.store, info->id, on_writer_change, run);
    if (resumed)
        writer_reopen(run->writer, info->detached);
    passes_store_with(run->passes, run->writer, resumed);
}

struct run *run_start(uv_loop_t *loop, const struct run_setup *setup,
                      const struct run_observer *observer, struct error *error)
{
    if (setup->store && !freshness_mark_hosts(setup->worklist, setup->store, now_ms(), error))
        return NULL;
    struct run *run = g_new(struct run, 1);
    *run = (struct run){
        .setup = *setup,
        .observer = *observer,
        .retested = g_hash_table_new(NULL, NULL),
        .earlier_suspects = g_ptr_array_new_with_free_func((GDestroyNotify)worklist_destroy),
    };
    run->passes = passes_create(loop, &run->setup, &run->observer,
                                &(struct passes_owner){on_stored, on_busy, on_pass_done, run});
    run->waiting = waiting_create(loop, setup->worklist, passes_dialling_options(run->passes),
                                  &(struct waiting_observer){on_idle, on_waited, run});
    /* The fan-out comes first, so that a run that cannot start leaves nothing in the history. It
     * dials nobody until the loop turns. */
    if (!passes_start_next(run->passes, error)) {
        destroy(run);
        return NULL;
    }
    uv_async_init(loop, &run->wake, on_wake);
    run->wake.data = run;
    if (setup->store)
        open_writer(run);
    if (!passes_under_way(run->passes))
        advance(run);
    return run;
}

void run_cancel(struct run *run, const char *by)
{
    if (!run->cancelled) {
        run->cancelled_by = g_strdup(by);
        passes_cancel(run->passes, by);
        waiting_cancel(run->waiting);
    }
    run->cancelled = true;
}

void run_read_progress(const struct run *run, struct run_progress *progress)
{
    *progress = (struct run_progress){.cancelling = run->cancelled,
                                      .stage = run->stage,
                                      .wait_left_ms = waiting_left_ms(run->waiting)};
    passes_read_progress(run->passes, progress);
}
