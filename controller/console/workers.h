/* Thread pools for work that must not block the event loop. libuv's own pool is left free for DNS
 * look-ups. */
#pragma once

#include <uv.h>

/* Each kind of work has its own threads, so that one kind never waits for another. */
enum work_kind {
    WORK_QUICK,
    WORK_SLOW,   /* downloads, uploads and comparisons */
    WORK_EVENTS, /* polling the runs that clients follow */
    WORK_FILES,  /* watching the console's own files */
};

struct workers;

struct workers *workers_create(uv_loop_t *loop);
/* Calls `work` on a thread for this kind of work, and then `done` on the event loop. */
void workers_submit(struct workers *workers, enum work_kind kind, void (*work)(void *context),
                    void (*done)(void *context), void *context);
/* Frees the workers and stops the event loop, once all submitted work is done. */
void workers_close(struct workers *workers);
