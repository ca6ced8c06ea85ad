#include "store/writer.h"

#include "store/database.h"

enum {
    LINGER_US = 100000,    /* a commit costs several pages, so a batch gathers for this long */
    BATCH_BYTES = 2 << 20, /* a batch stops gathering once it is this large */
    BACKLOG_BYTES = 16 << 20
};

struct change {
    enum {
        CHANGE_REOPEN,
        CHANGE_ATTEMPT,
        CHANGE_HOST,
        CHANGE_RECORD,
        CHANGE_TASK,
        CHANGE_END
    } kind;
    int64_t position, attempt, state, sequence, time_ms;
    bool flag; /* detached, second_pass or job_open */
    char *reason, *agent_version, *second_pass_gap, *cancelled_by;
    GBytes *record;
    bool has_facts;
    enum host_source source;
    writer_task *task;
    void *context;
};

struct writer {
    struct store *store;
    int64_t run_id;
    void (*on_change)(void *context);
    void *context;
    GThread *thread;
    ZSTD_CCtx *compressor;

    GMutex mutex; /* guards the rest */
    GCond wake, settled;
    GArray *queue; /* each a struct change */
    size_t queued_bytes;
    uint64_t changes; /* ever queued */
    bool finishing;
    bool awaited; /* the queue's last change is awaited, so commit at once */
    bool attempt_pending;
    struct writer_status status;
};

static void change_clear(void *item)
{
    struct change *change = item;
    g_free(change->reason);
    g_free(change->agent_version);
    g_free(change->second_pass_gap);
    g_free(change->cancelled_by);
    g_clear_pointer(&change->record, g_bytes_unref);
}

static GArray *queue_create(void)
{
    GArray *queue = g_array_new(FALSE, FALSE, sizeof(struct change));
    g_array_set_clear_func(queue, change_clear);
    return queue;
}

static bool insert_record(struct writer *writer, const struct change *change, struct error *error)
{
    g_autoptr(GBytes) body = database_pack_record(writer->compressor, change->record, error);
    if (!body)
        return false;
    if (!database_run(writer->store, error, "INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?)",
                      "iiiib", writer->run_id, change->position, change->attempt, change->sequence,
                      body))
        return false;
    return !change->has_facts ||
           database_run(writer->store, error,
                        "UPDATE hosts SET source = ? WHERE run = ? AND position = ?", "iii",
                        (int64_t)change->source, writer->run_id, change->position);
}

static bool apply(struct writer *writer, const struct change *change, struct error *error)
{
    struct store *store = writer->store;
    switch (change->kind) {
    case CHANGE_REOPEN:
        return database_run(store, error,
                            "UPDATE runs SET state = ?, detached = ?, ended_ms = 0,"
                            " cancelled_by = NULL WHERE id = ?",
                            "iii", (int64_t)RUN_RUNNING, (int64_t)change->flag, writer->run_id);
    case CHANGE_ATTEMPT:
        return database_run(store, error, "INSERT INTO attempts VALUES (?, ?, ?, ?)", "iiii",
                            writer->run_id, change->attempt, change->time_ms,
                            (int64_t)change->flag);
    case CHANGE_HOST:
        if (change->record && !insert_record(writer, change, error))
            return false;
        return database_run(store, error,
                            "UPDATE hosts SET attempt = ?, state = ?, job_open = ?, reason = ?,"
                            " agent_version = coalesce(?, agent_version), second_pass_gap = ?"
                            " WHERE run = ? AND position = ?",
                            "iiisssii", change->attempt, change->state, (int64_t)change->flag,
                            change->reason, change->agent_version, change->second_pass_gap,
                            writer->run_id, change->position);
    case CHANGE_RECORD:
        return insert_record(writer, change, error);
    case CHANGE_TASK:
        return true;
    default:
        return database_run(
            store, error, "UPDATE runs SET state = ?, ended_ms = ?, cancelled_by = ? WHERE id = ?",
            "iisi", change->state, change->time_ms, change->cancelled_by, writer->run_id);
    }
}

static bool commit(struct writer *writer, const GArray *batch, struct error *error)
{
    if (!store_begin(writer->store, error))
        return false;
    bool ok = true;
    bool revised = false;
    for (size_t i = 0; ok && i < batch->len; i++) {
        const struct change *change = &g_array_index(batch, struct change, i);
        ok = apply(writer, change, error);
        revised |= change->kind == CHANGE_HOST || change->kind == CHANGE_RECORD;
    }
    if (ok && revised)
        ok = database_run(writer->store, error,
                          "UPDATE runs SET revision = revision + 1 WHERE id = ?", "i",
                          writer->run_id);
    return store_end(writer->store, ok, error);
}

static GArray *take_batch(struct writer *writer, bool *last)
{
    g_mutex_lock(&writer->mutex);
    while (writer->queue->len == 0)
        g_cond_wait(&writer->wake, &writer->mutex);
    int64_t deadline_us = g_get_monotonic_time() + LINGER_US;
    while (!writer->awaited && writer->queued_bytes < BATCH_BYTES &&
           g_cond_wait_until(&writer->wake, &writer->mutex, deadline_us))
        continue;
    GArray *batch = writer->queue;
    writer->queue = queue_create();
    writer->queued_bytes = 0;
    writer->awaited = false;
    *last = writer->finishing;
    g_mutex_unlock(&writer->mutex);
    return batch;
}

static void *write_batches(void *context)
{
    struct writer *writer = context;
    struct error error = {.status = STATUS_OK};
    uint64_t committed = 0;
    for (bool last = false; !last;) {
        g_autoptr(GArray) batch = take_batch(writer, &last);
        if (error.status == STATUS_OK && commit(writer, batch, &error))
            committed += batch->len;
        const struct change *final = &g_array_index(batch, struct change, batch->len - 1);
        struct error cause;
        if (final->task && error.status == STATUS_OK &&
            !final->task(final->context, writer->store, &cause))
            error = cause;
        g_mutex_lock(&writer->mutex);
        writer->status = (struct writer_status){writer->queued_bytes >= BACKLOG_BYTES, last,
                                                writer->status.tasks_ended + (final->task != NULL),
                                                committed, error};
        writer->attempt_pending &= final->kind != CHANGE_ATTEMPT;
        g_cond_signal(&writer->settled);
        g_mutex_unlock(&writer->mutex);
        writer->on_change(writer->context);
    }
    return NULL;
}

struct writer *writer_create(struct store *store, int64_t run_id, void (*on_change)(void *context),
                             void *context)
{
    struct writer *writer = g_new(struct writer, 1);
    *writer = (struct writer){.store = store,
                              .run_id = run_id,
                              .on_change = on_change,
                              .context = context,
                              .compressor = database_create_compressor(),
                              .queue = queue_create()};
    g_mutex_init(&writer->mutex);
    g_cond_init(&writer->wake);
    g_cond_init(&writer->settled);
    writer->thread = g_thread_new("store", write_batches, writer);
    return writer;
}

void writer_destroy(struct writer *writer)
{
    g_assert(writer->finishing);
    g_thread_join(writer->thread);
    g_mutex_clear(&writer->mutex);
    g_cond_clear(&writer->wake);
    g_cond_clear(&writer->settled);
    g_array_unref(writer->queue);
    ZSTD_freeCCtx(writer->compressor);
    g_free(writer);
}

static uint64_t enqueue(struct writer *writer, struct change change)
{
    g_mutex_lock(&writer->mutex);
    g_assert(!writer->finishing);
    g_array_append_val(writer->queue, change);
    uint64_t number = ++writer->changes;
    writer->queued_bytes += sizeof change + (change.record ? g_bytes_get_size(change.record) : 0);
    writer->finishing = change.kind == CHANGE_END;
    writer->attempt_pending = change.kind == CHANGE_ATTEMPT;
    writer->awaited = writer->finishing || writer->attempt_pending || change.task;
    writer->status.backlogged = writer->queued_bytes >= BACKLOG_BYTES;
    if (writer->queue->len == 1 || writer->awaited || writer->queued_bytes >= BATCH_BYTES)
        g_cond_signal(&writer->wake);
    while (writer->attempt_pending)
        g_cond_wait(&writer->settled, &writer->mutex);
    g_mutex_unlock(&writer->mutex);
    return number;
}

void writer_flush(struct writer *writer)
{
    g_mutex_lock(&writer->mutex);
    writer->awaited |= writer->queue->len > 0;
    g_cond_signal(&writer->wake);
    g_mutex_unlock(&writer->mutex);
}

void writer_reopen(struct writer *writer, bool detached)
{
    enqueue(writer, (struct change){CHANGE_REOPEN, .flag = detached});
}

void writer_add_attempt(struct writer *writer, uint32_t attempt, bool second_pass, int64_t now_ms)
{
    enqueue(writer, (struct change){CHANGE_ATTEMPT, .attempt = attempt, .time_ms = now_ms,
                                    .flag = second_pass});
}

uint64_t writer_update_host(struct writer *writer, const struct host_update *update)
{
    const Fb__Record *record = update->record;
    const char *gap = update->second_pass_gap;
    return enqueue(writer,
                   (struct change){CHANGE_HOST, update->position, update->attempt, update->state,
                                   .sequence = record ? record->sequence : 0,
                                   .record = record ? message_encode(&record->base) : NULL,
                                   .flag = update->job_open,
                                   .reason = g_utf8_make_valid(update->reason, -1),
                                   .agent_version = g_strdup(update->agent_version),
                                   .second_pass_gap = gap ? g_utf8_make_valid(gap, -1) : NULL});
}

void writer_add_record(struct writer *writer, uint32_t position, uint32_t attempt,
                       const Fb__Record *record, GBytes *encoded)
{
    bool has_facts = record->body_case == FB__RECORD__BODY_FACTS;
    GBytes *bytes = encoded ? g_bytes_ref(encoded) : message_encode(&record->base);
    enqueue(writer, (struct change){CHANGE_RECORD, position, attempt, .sequence = record->sequence,
                                    .record = bytes, .has_facts = has_facts,
                                    .source = host_source(has_facts ? record->facts : NULL)});
}

void writer_run_task(struct writer *writer, writer_task *task, void *context)
{
    enqueue(writer, (struct change){CHANGE_TASK, .task = task, .context = context});
}

void writer_finish(struct writer *writer, enum run_state state, const char *cancelled_by,
                   int64_t now_ms)
{
    enqueue(writer,
            (struct change){CHANGE_END, .state = state, .cancelled_by = g_strdup(cancelled_by),
                            .time_ms = state == RUN_RUNNING ? 0 : now_ms});
}

void writer_read_status(struct writer *writer, struct writer_status *status)
{
    g_mutex_lock(&writer->mutex);
    *status = writer->status;
    g_mutex_unlock(&writer->mutex);
}
