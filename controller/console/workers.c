#include "console/workers.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/resource.h>

enum {
    WORK_KIND_COUNT = WORK_FILES + 1,
    BACKGROUND_NICENESS = 10
};

struct job {
    enum work_kind kind;
    void (*work)(void *context);
    void (*done)(void *context);
    void *context;
};

struct workers {
    GThreadPool *pools[WORK_KIND_COUNT];
    GAsyncQueue *finished; /* each a struct job */
    uv_async_t wake;
    size_t outstanding;
    bool closing;
};

/* Threads that the calling thread starts inherit its priority. */
static void lower_priority(void)
{
    setpriority(PRIO_PROCESS, 0, BACKGROUND_NICENESS); /* on Linux, of this thread alone */
}

static void work_on(void *item, void *context)
{
    struct job *job = item;
    struct workers *workers = context;
    /* WORK_FILES keeps its priority, since it starts the fleet cache's thread, which would inherit
     * a lower one. */
    if (job->kind != WORK_QUICK && job->kind != WORK_FILES)
        lower_priority();
    job->work(job->context);
    g_async_queue_push(workers->finished, job);
    uv_async_send(&workers->wake);
}

static void on_closed(uv_handle_t *wake)
{
    struct workers *workers = wake->data;
    uv_stop(wake->loop);
    g_async_queue_unref(workers->finished);
    g_free(workers);
}

static void on_wake(uv_async_t *wake)
{
    struct workers *workers = wake->data;
    for (struct job *job; (job = g_async_queue_try_pop(workers->finished));
         workers->outstanding--) {
        job->done(job->context);
        g_free(job);
    }
    if (!workers->closing || workers->outstanding)
        return;
    for (int kind = 0; kind < WORK_KIND_COUNT; kind++)
        g_thread_pool_free(workers->pools[kind], FALSE, TRUE);
    uv_close((uv_handle_t *)wake, on_closed);
}

struct workers *workers_create(uv_loop_t *loop)
{
    static const int THREADS[WORK_KIND_COUNT] = {
        [WORK_QUICK] = 6, [WORK_SLOW] = 2, [WORK_EVENTS] = 1, [WORK_FILES] = 1};
    struct workers *workers = g_new(struct workers, 1);
    *workers = (struct workers){.finished = g_async_queue_new()};
    uv_async_init(loop, &workers->wake, on_wake);
    workers->wake.data = workers;
    for (int kind = 0; kind < WORK_KIND_COUNT; kind++)
        workers->pools[kind] = g_thread_pool_new(work_on, workers, THREADS[kind], TRUE, NULL);
    return workers;
}

void workers_submit(struct workers *workers, enum work_kind kind, void (*work)(void *context),
                    void (*done)(void *context), void *context)
{
    workers->outstanding++;
    g_thread_pool_push(workers->pools[kind],
                       g_memdup2(&(struct job){kind, work, done, context}, sizeof(struct job)),
                       NULL);
}

void workers_close(struct workers *workers)
{
    workers->closing = true;
    uv_async_send(&workers->wake);
}
