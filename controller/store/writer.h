/* Stores a run's results as they arrive. Its own thread compresses them and commits them in
 * batches, a tenth of a second apart, so the event loop does not wait for the disk. If the
 * controller is killed, whatever was committed is kept. */
#pragma once

#include "store/store.h"

struct writer;

struct writer_status {
    bool backlogged;      /* 16 MiB are queued; stop reading from agents until this clears */
    bool finished;        /* after writer_finish: nothing is left to do */
    unsigned tasks_ended; /* how many tasks have finished, or been dropped */
    uint64_t committed;   /* how many changes are on disk */
    struct error error;   /* STATUS_OK, or the first failure, after which everything is dropped */
};

/* Nothing else may use the store until the writer is destroyed. The writer's thread calls
 * `on_change` whenever the status may have changed. */
struct writer *writer_create(struct store *store, int64_t run_id, void (*on_change)(void *context),
                             void *context);
/* Call writer_finish first. Waits for the thread. */
void writer_destroy(struct writer *writer);

/* Marks the run as running again. */
void writer_reopen(struct writer *writer, bool detached);
/* Adds an attempt; attempt 0 is stored with the run. Call it before any host uses the attempt. It
 * blocks until that is committed or the writer has failed. The attempt's number is part of its
 * jobs' ids, so if it were lost, a retry would reuse it and the agents would answer with the old
 * jobs. */
void writer_add_attempt(struct writer *writer, uint32_t attempt, bool second_pass, int64_t now_ms);

struct host_update {
    uint32_t position;
    uint32_t attempt;
    enum host_state state;
    bool job_open;
    const char *reason;
    const char *agent_version;   /* NULL keeps the stored version */
    const Fb__Record *record;    /* stored in the same transaction as the update; or NULL */
    const char *second_pass_gap; /* why a second pass did not complete; or NULL */
};

/* Returns the change's number. The change is on disk once `committed` has reached that number. */
uint64_t writer_update_host(struct writer *writer, const struct host_update *update);
/* Queues a record. One that is already stored is left as it is. `encoded` is the same record as
 * bytes, or NULL to have it encoded. */
void writer_add_record(struct writer *writer, uint32_t position, uint32_t attempt,
                       const Fb__Record *record, GBytes *encoded);
/* Commits what is queued, without waiting for more to join it. */
void writer_flush(struct writer *writer);
/* Runs `task` with the store, on the writer's thread, once everything before it is committed.
 * Queue nothing more until the task has ended. If the task fails, so does the writer. */
typedef bool writer_task(void *context, struct store *store, struct error *error);
void writer_run_task(struct writer *writer, writer_task *task, void *context);
/* Queues the run's final state; nothing may be queued after it. RUN_RUNNING leaves a detached run
 * open. `cancelled_by` may be NULL. */
void writer_finish(struct writer *writer, enum run_state state, const char *cancelled_by,
                   int64_t now_ms);

void writer_read_status(struct writer *writer, struct writer_status *status);
