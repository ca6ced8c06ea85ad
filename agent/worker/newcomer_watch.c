#include "worker/newcomer_watch.h"

enum {
    LOOK_EVERY_US = 5000 /* one look at one GPU takes about 0.05 ms */
};

struct newcomer_watch {
    struct backend *backend;
    gpu_set gpus;
    newcomer_callback *callback;
    void *context;
    GThread *thread;
    GAsyncQueue *stop; /* any item in it ends the thread */
};

/* Returns a description of a process on one of the GPUs, for the caller to free, or NULL. */
static char *find_newcomer(const struct newcomer_watch *watch)
{
    for (uint32_t gpu = 0; gpu < GPUS_MAX; gpu++) {
        struct occupancy seen = {0};
        if (watch->gpus & GPU_BIT(gpu))
            watch->backend->read_processes(watch->backend, gpu, &seen);
        if (seen.processes)
            return g_strdup_printf("gpu%u is now in use by %s", gpu, seen.process);
    }
    return NULL;
}

static void *keep_watch(void *argument)
{
    struct newcomer_watch *watch = argument;
    g_autofree char *reason = NULL;
    while (!reason && !g_async_queue_timeout_pop(watch->stop, LOOK_EVERY_US))
        reason = find_newcomer(watch);
    if (reason)
        watch->callback(watch->context, reason);
    return NULL;
}

struct newcomer_watch *newcomer_watch_start(struct backend *backend, gpu_set gpus,
                                            newcomer_callback *callback, void *context)
{
    struct newcomer_watch *watch = g_new(struct newcomer_watch, 1);
    *watch = (struct newcomer_watch){backend, gpus, callback, context, .stop = g_async_queue_new()};
    watch->thread = g_thread_new("newcomers", keep_watch, watch);
    return watch;
}

void newcomer_watch_stop(struct newcomer_watch *watch)
{
    if (!watch)
        return;
    g_async_queue_push(watch->stop, watch);
    g_thread_join(watch->thread);
    g_async_queue_unref(watch->stop);
    g_free(watch);
}
