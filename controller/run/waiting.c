#include "run/waiting.h"

#include "model/cell.h"
#include "net/protocol.h"

enum {
    PAUSE_MIN_MS = 1000,
    PAUSE_MAX_MS = 60000,
    PAUSES_IN_TIME_WAITED = 10, /* a pause is this fraction of the time so far */
    /* Each poll may ask a scheduler about every host, and each host that falls idle has the whole
     * run judged again. So the pause is at least this long for each host of the run. */
    PAUSE_PER_HOST_MS = 20,
    DOUBLINGS_MAX = 5,
    POLL_PARALLEL = 256,
    POLL_TIMEOUT_MS = 15000,
};

struct waiting_host {
    struct worklist_host *item; /* NULL once it has been passed to on_idle */
    uint64_t not_before_ms;
    bool in_use; /* by the facts of the latest poll */
};

struct waiting {
    uv_loop_t *loop;
    const Fb__RunPlan *plan;
    size_t run_hosts;
    struct fanout_options options;
    struct waiting_observer observer;
    uint64_t started_ms, deadline_ms; /* by the loop's clock, which never jumps */
    GArray *hosts;                    /* of struct waiting_host */
    GHashTable *times_busy;           /* by the host's position in the run */

    /* Between waiting_start and on_done. */
    uv_timer_t timer;
    bool cancelled, any_idle;
    struct error error;

    /* The poll under way. */
    struct fanout *fanout;
    Fb__JobRequest request;
    GArray *dialled;   /* of struct fanout_host */
    GPtrArray *polled; /* of struct waiting_host, in the same order */
    bool last_poll;
};

struct waiting *waiting_create(uv_loop_t *loop, const struct worklist *worklist,
                               struct fanout_options dialling,
                               const struct waiting_observer *observer)
{
    uv_update_time(loop);
    struct waiting *waiting = g_new(struct waiting, 1);
    *waiting = (struct waiting){
        .loop = loop,
        .plan = worklist->run.plan,
        .run_hosts = MAX(worklist->run.hosts, worklist->hosts->len),
        .options = dialling,
        .observer = *observer,
        .started_ms = uv_now(loop),
        .deadline_ms = uv_now(loop) + worklist->run.plan->wait_s * UINT64_C(1000),
        .hosts = g_array_new(FALSE, FALSE, sizeof(struct waiting_host)),
        .times_busy = g_hash_table_new(NULL, NULL),
        .request = FB__JOB_REQUEST__INIT,
        .dialled = g_array_new(FALSE, FALSE, sizeof(struct fanout_host)),
        .polled = g_ptr_array_new(),
    };
    waiting->request.id = NULL;
    waiting->request.kind = FB__JOB_REQUEST__KIND__SURVEY;
    waiting->options.request = &waiting->request;
    waiting->options.parallel = POLL_PARALLEL;
    waiting->options.timeout_ms = POLL_TIMEOUT_MS;
    return waiting;
}

void waiting_destroy(struct waiting *waiting)
{
    g_array_unref(waiting->hosts);
    g_hash_table_unref(waiting->times_busy);
    g_array_unref(waiting->dialled);
    g_ptr_array_unref(waiting->polled);
    g_free(waiting->request.id);
    g_free(waiting);
}

static uint64_t pause_ms(const struct waiting *waiting)
{
    uint64_t share_ms = (uv_now(waiting->loop) - waiting->started_ms) / PAUSES_IN_TIME_WAITED;
    return MAX(CLAMP(share_ms, PAUSE_MIN_MS, PAUSE_MAX_MS), waiting->run_hosts * PAUSE_PER_HOST_MS);
}

void waiting_add(struct waiting *waiting, struct worklist_host *host)
{
    void *key = GUINT_TO_POINTER(host->position);
    unsigned before = GPOINTER_TO_UINT(g_hash_table_lookup(waiting->times_busy, key));
    g_hash_table_insert(waiting->times_busy, key, GUINT_TO_POINTER(before + 1));
    uint64_t delay_ms = before ? pause_ms(waiting) << MIN(before, DOUBLINGS_MAX) : 0;
    struct waiting_host added = {host, .not_before_ms = uv_now(waiting->loop) + delay_ms};
    g_array_append_val(waiting->hosts, added);
}

size_t waiting_count(const struct waiting *waiting)
{
    return waiting->hosts->len;
}

uint64_t waiting_left_ms(const struct waiting *waiting)
{
    return waiting->deadline_ms - MIN(uv_now(waiting->loop), waiting->deadline_ms);
}

static void on_timer_closed(uv_handle_t *timer)
{
    struct waiting *waiting = timer->data;
    timer->data = NULL;
    waiting->observer.on_done(waiting->observer.context, waiting->any_idle && !waiting->cancelled,
                              &waiting->error);
}

static void stop(struct waiting *waiting)
{
    uv_close((uv_handle_t *)&waiting->timer, on_timer_closed);
}

static void on_record(void *context, size_t index, const Fb__Record *record, GBytes *encoded)
{
    const struct waiting *waiting = context;
    const Fb__JobRequest *request = waiting->plan->request;
    struct waiting_host *host = waiting->polled->pdata[index];
    if (record->body_case != FB__RECORD__BODY_FACTS || request->force)
        return;
    for (size_t i = 0; i < record->facts->n_gpus; i++) {
        const Fb__Gpu *gpu = record->facts->gpus[i];
        host->in_use |=
            gpu->busy && !gpu->unusable && protocol_selected_gpus(request) & place_mask((int32_t)i);
    }
}

/* A host that does not answer may be rebooting, so the wait for it goes on. After the last poll it
 * gets its job anyway, so that the run says what is wrong with it instead of calling it busy. */
static void on_outcome(void *context, size_t index, const struct fanout_outcome *outcome)
{
    struct waiting *waiting = context;
    struct waiting_host *host = waiting->polled->pdata[index];
    bool busy =
        host->in_use || outcome->state == HOST_BUSY || (outcome->hello && outcome->hello->holder);
    if (busy || waiting->cancelled || (outcome->state != HOST_DONE && !waiting->last_poll))
        return;
    waiting->any_idle = true;
    waiting->observer.on_idle(waiting->observer.context, g_steal_pointer(&host->item));
}

static void on_timer(uv_timer_t *timer);

static void pause_until_poll(struct waiting *waiting)
{
    uv_timer_start(&waiting->timer, on_timer, MIN(pause_ms(waiting), waiting_left_ms(waiting)), 0);
}

static void on_poll_done(void *context)
{
    struct waiting *waiting = context;
    waiting->fanout = NULL;
    struct waiting_host *hosts = (struct waiting_host *)waiting->hosts->data;
    size_t kept = 0;
    for (size_t i = 0; i < waiting->hosts->len; i++)
        if (hosts[i].item)
            hosts[kept++] = hosts[i];
    g_array_set_size(waiting->hosts, kept);
    if (waiting->any_idle || waiting->cancelled || waiting->last_poll)
        stop(waiting);
    else
        pause_until_poll(waiting);
}

static void choose_hosts(struct waiting *waiting)
{
    g_array_set_size(waiting->dialled, 0);
    g_ptr_array_set_size(waiting->polled, 0);
    for (size_t i = 0; i < waiting->hosts->len; i++) {
        struct waiting_host *host = &g_array_index(waiting->hosts, struct waiting_host, i);
        if (!waiting->last_poll && host->not_before_ms > uv_now(waiting->loop))
            continue;
        host->in_use = false;
        g_array_append_val(waiting->dialled, ((struct fanout_host){.target = host->item->target}));
        g_ptr_array_add(waiting->polled, host);
    }
}

static void on_timer(uv_timer_t *timer)
{
    struct waiting *waiting = timer->data;
    waiting->last_poll = waiting_left_ms(waiting) == 0;
    choose_hosts(waiting);
    if (!waiting->polled->len) {
        on_poll_done(waiting);
        return;
    }
    g_free(waiting->request.id);
    waiting->request.id = g_uuid_string_random();
    const struct fanout_observer observer = {.on_record = on_record,
                                             .on_outcome = on_outcome,
                                             .on_done = on_poll_done,
                                             .context = waiting};
    waiting->fanout =
        fanout_start(waiting->loop, (struct fanout_host *)waiting->dialled->data,
                     waiting->dialled->len, &waiting->options, &observer, &waiting->error);
    if (!waiting->fanout)
        stop(waiting);
}

void waiting_start(struct waiting *waiting)
{
    waiting->cancelled = waiting->any_idle = false;
    uv_timer_init(waiting->loop, &waiting->timer);
    waiting->timer.data = waiting;
    pause_until_poll(waiting);
}

void waiting_cancel(struct waiting *waiting)
{
    if (!waiting->timer.data)
        return;
    waiting->cancelled = true;
    if (waiting->fanout)
        fanout_cancel(waiting->fanout);
    else if (!uv_is_closing((uv_handle_t *)&waiting->timer))
        stop(waiting);
}
