#include "fanout/session.h"

#include <stdarg.h>

#include "common/channel.h"
#include "common/protocol.h"
#include "common/tls_certificate.h"
#include "fanout/validator.h"

enum {
    /* A host that is slower than these gives its turn to the next, and carries on beside it. */
    CONNECT_TURN_MS = 200,
    HANDSHAKE_TURN_MS = 2000,

    LOOKUP_TIMEOUT_MS = 30000,
    CONNECT_TIMEOUT_MS = 10000,
    FALLBACK_TIMEOUT_MS = 3500, /* where there is another address to try */
    HELLO_TIMEOUT_MS = 20000,
    CANCEL_TIMEOUT_MS = 2800,
    OVERDUE_GRACE_MS = 1000,

    REATTACH_WINDOW_MS = 60000,
    REFUSED_WINDOW_MS = 3000, /* a closed port means that the agent, and so the job, has gone */
    EARLY_RETRIES_MAX = 2,
    BACKOFF_FIRST_MS = 50,
    BACKOFF_DOUBLINGS_MAX = 5,

    HELLO_MAX_BYTES = 4096,
};

enum phase {
    PHASE_RESOLVING,
    PHASE_CONNECTING, /* until the agent's Hello */
    PHASE_READY,
    PHASE_RUNNING,
    PHASE_BACKOFF,
};

struct session {
    struct session_pool *pool;
    GList link; /* in pool->sessions */
    size_t index;
    const struct target *target;
    enum phase phase;
    uint64_t phase_since_ms;
    uint64_t deadline_ms;

    struct lookup *lookup;
    GArray *addresses;
    unsigned address_index;
    struct channel *channel;
    struct tls_session *tls; /* the channel's */
    uint64_t heard_ms;
    uint64_t heartbeat_ms;
    uint64_t paused_since_ms; /* 0 while reading */
    uint64_t lost_since_ms;   /* 0 while the job is getting through */
    unsigned retries;

    bool has_turn; /* counted in pool->dialling */
    bool started;  /* the request has been sent, so the job may be running */
    bool accepted; /* the job has begun, and must never be started again */
    bool cancelled;
    bool overdue; /* cancelled, for running out of time */
    struct validator validator;
    struct arena *arena; /* holds the hello */
    const Fb__Hello *hello;
    int64_t certificate_expires;
};

static uint64_t now_ms(const struct session *session)
{
    return uv_now(session->pool->loop);
}

static void give_up_turn(struct session *session)
{
    if (!session->has_turn)
        return;
    session->has_turn = false;
    session->pool->dialling--;
    session->pool->on_room(session->pool);
}

/* Time that the host spent waiting for us does not count against it. */
static void excuse(struct session *session, uint64_t since_ms)
{
    if (!session->cancelled)
        session->deadline_ms += now_ms(session) - since_ms;
}

static void enter(struct session *session, enum phase phase)
{
    if (session->phase == PHASE_READY) {
        g_queue_remove(&session->pool->ready, session);
        excuse(session, session->phase_since_ms);
    }
    if (phase == PHASE_READY) {
        g_queue_push_tail(&session->pool->ready, session);
        session->pool->on_room(session->pool);
    }
    if (phase != PHASE_RESOLVING && phase != PHASE_CONNECTING) {
        give_up_turn(session);
    } else if (!session->has_turn) {
        session->has_turn = true;
        session->pool->dialling++;
    }
    session->phase = phase;
    session->phase_since_ms = now_ms(session);
}

G_GNUC_PRINTF(3, 4)
static void finish(struct session *session, enum host_state state, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *reason = g_strdup_vprintf(format, args);
    va_end(args);

    struct session_pool *pool = session->pool;
    enter(session, PHASE_BACKOFF);
    g_clear_pointer(&session->channel, channel_close);
    g_clear_pointer(&session->lookup, lookup_cancel);
    g_queue_unlink(&pool->sessions, &session->link);
    pool->started -= session->started;
    pool->on_room(pool);

    struct fanout_outcome outcome = {
        .state = state,
        .reason = reason,
        .agent_version = session->hello ? session->hello->version : NULL,
        .hello = session->hello,
        .certificate_expires = session->certificate_expires,
    };
    pool->observer.on_outcome(pool->observer.context, session->index, &outcome);
    g_clear_pointer(&session->addresses, g_array_unref);
    arena_destroy(session->arena);
    g_free(session);
}

/* Two names for one agent must not share a job, or one result would be filed as two hosts'. */
static char *job_id(const struct session *session)
{
    return g_strconcat(session->pool->options.request->id, "@", session->target->name, NULL);
}

static void send_cancel(struct session *session)
{
    g_autofree char *id = job_id(session);
    Fb__Cancel cancel = FB__CANCEL__INIT;
    cancel.id = id;
    channel_send(session->channel, ENVELOPE(CANCEL, cancel, &cancel));
}

void session_start(struct session *session)
{
    g_autofree char *id = job_id(session);
    Fb__JobRequest request = *session->pool->options.request;
    const struct fanout_observer *observer = &session->pool->observer;
    g_autoptr(Arena) arena = arena_create();
    if (observer->on_request)
        observer->on_request(observer->context, session->index, arena, &request);
    request.id = id;
    request.from_sequence = session->validator.next_sequence;
    request.attach |= session->accepted || session->cancelled;
    channel_send(session->channel, ENVELOPE(JOB, job, &request));
    if (session->cancelled)
        send_cancel(session);
    session->pool->started += !session->started;
    session->started = true;
    enter(session, PHASE_RUNNING);
}

static void misbehaved(struct session *session, const char *what)
{
    if (session->phase == PHASE_RUNNING)
        send_cancel(session);
    finish(session, HOST_ERROR,
           "the agent sent %s; if it is newer than this controller, upgrade the controller", what);
}

static void on_hello(struct session *session, const Fb__Hello *hello)
{
    if (protobuf_c_message_get_packed_size(&hello->base) > HELLO_MAX_BYTES) {
        misbehaved(session, "too long a hello");
        return;
    }
    arena_destroy(session->arena);
    session->arena = arena_create();
    session->hello = message_copy(session->arena, &hello->base);
    if (session->tls)
        session->certificate_expires = tls_certificate_expires(tls_session_peer(session->tls));
    session->heartbeat_ms = now_ms(session);
    if (hello->protocol != PROTOCOL_VERSION)
        finish(session, HOST_ERROR,
               "the agent speaks protocol %u and this controller %d; upgrade the older",
               hello->protocol, PROTOCOL_VERSION);
    else if (*hello->name && g_ascii_strcasecmp(hello->name, session->target->name) != 0)
        finish(
            session, HOST_REJECTED,
            "the agent at that address is for the host \"%.255s\"; bring the inventory up to date",
            hello->name);
    else if (session->started)
        session_start(session);
    else
        enter(session, PHASE_READY);
}

static void on_refusal(struct session *session, const Fb__Refusal *refusal)
{
    enum host_state state = HOST_ERROR;
    if (refusal->kind == FB__REFUSAL__KIND__BUSY)
        state = HOST_BUSY;
    else if (refusal->kind == FB__REFUSAL__KIND__UNKNOWN_JOB)
        state = session->cancelled ? HOST_CANCELLED : HOST_INTERRUPTED;
    finish(session, state, "%s", refusal->reason);
}

static enum host_state state_after(const Fb__JobEnd *end)
{
    switch (end->state) {
    case FB__JOB_END__STATE__DONE:
        return HOST_DONE;
    case FB__JOB_END__STATE__BUSY:
        return HOST_BUSY;
    case FB__JOB_END__STATE__CANCELLED:
        return HOST_CANCELLED;
    default:
        return HOST_ERROR;
    }
}

static void finish_overdue(struct session *session)
{
    finish(session, HOST_TIMED_OUT, "not done within %g s; %s",
           (double)session->pool->options.timeout_ms / 1000,
           session->lost_since_ms ? "the connection was lost" : "raise --timeout");
}

static void on_record(struct session *session, const Fb__Record *record)
{
    struct session_pool *pool = session->pool;
    struct error error;
    if (!validator_accept(&session->validator, record, &error)) {
        misbehaved(session, error.message);
        return;
    }
    pool->observer.on_record(pool->observer.context, session->index, record);
    if (record->body_case == FB__RECORD__BODY_END) {
        enum host_state state = state_after(record->end);
        if (session->overdue && state == HOST_CANCELLED)
            finish_overdue(session);
        else
            finish(session, state, "%s", state == HOST_DONE ? "" : record->end->reason);
    } else if (pool->paused && !session->cancelled) {
        session->paused_since_ms = now_ms(session);
        channel_pause(session->channel, true);
    }
}

static void on_reply(struct session *session, const Fb__GroupReply *reply)
{
    const struct fanout_observer *observer = &session->pool->observer;
    struct error error = {STATUS_INVALID, "a reply out of turn"};
    if (!session->cancelled && !(observer->on_reply && validator_check_reply(reply, &error) &&
                                 observer->on_reply(observer->context, session->index, reply)))
        misbehaved(session, error.message);
}

static void on_job_message(struct session *session, const Fb__Envelope *envelope)
{
    const struct fanout_observer *observer = &session->pool->observer;
    if (envelope->body_case == FB__ENVELOPE__BODY_REFUSAL) {
        on_refusal(session, envelope->refusal);
    } else if (envelope->body_case == FB__ENVELOPE__BODY_ACCEPTED) {
        session->accepted = true;
        if (session->pool->options.leave && !session->cancelled)
            finish(session, HOST_RUNNING, "%s", "");
    } else if (envelope->body_case == FB__ENVELOPE__BODY_PROGRESS) {
        const Fb__Progress *progress = envelope->progress;
        if (observer->on_progress)
            observer->on_progress(observer->context, session->index,
                                  MIN(progress->done, progress->total), progress->total);
    } else if (envelope->body_case == FB__ENVELOPE__BODY_RECORD) {
        session->accepted = true;
        session->lost_since_ms = session->retries = 0;
        on_record(session, envelope->record);
    } else if (envelope->body_case == FB__ENVELOPE__BODY_REPLY) {
        on_reply(session, envelope->reply);
    } else if (envelope->body_case == FB__ENVELOPE__BODY_HEARTBEAT) {
        session->lost_since_ms = session->retries = 0;
    }
}

static void on_message(void *context, const ProtobufCMessage *message)
{
    struct session *session = context;
    const Fb__Envelope *envelope = (const Fb__Envelope *)message;
    session->heard_ms = now_ms(session);
    if (session->phase == PHASE_RUNNING)
        on_job_message(session, envelope);
    else if (session->phase == PHASE_CONNECTING && envelope->body_case == FB__ENVELOPE__BODY_HELLO)
        on_hello(session, envelope->hello);
    else if (session->phase == PHASE_CONNECTING)
        misbehaved(session, "no hello");
}

static void on_lost(void *context, const struct error *error);

static struct channel_options channel_options_of(struct session *session)
{
    return (struct channel_options){.incoming = &fb__envelope__descriptor,
                                    .max_frame_bytes = PROTOCOL_REPLY_MAX_BYTES,
                                    .on_message = on_message,
                                    .on_lost = on_lost,
                                    .context = session};
}

static void connect_to(struct session *session, unsigned address_index)
{
    const struct target *target = session->target;
    const char *usual[] = {target->name, target->address, NULL};
    const char *stated[] = {target->tls_name, NULL};
    struct channel_options options = channel_options_of(session);
    session->address_index = address_index;
    session->tls = tls_session_create(session->pool->credentials, stated[0] ? stated : usual);
    session->channel =
        channel_connect(session->pool->loop,
                        (struct sockaddr *)&g_array_index(session->addresses,
                                                          struct sockaddr_storage, address_index),
                        session->tls, &options);
    enter(session, PHASE_CONNECTING);
}

static bool has_fallback(const struct session *session)
{
    return session->addresses && session->address_index + 1 < session->addresses->len;
}

/* The connection is dead or useless: try another, or give up. */
static void drop(struct session *session, const char *cause)
{
    bool connected = channel_is_connected(session->channel);
    bool refused = g_str_equal(cause, uv_strerror(UV_ECONNREFUSED));
    g_clear_pointer(&session->channel, channel_abort);
    if (!session->lost_since_ms)
        session->lost_since_ms = now_ms(session);
    uint64_t lost_ms = now_ms(session) - session->lost_since_ms;
    bool retry = session->started ? lost_ms < (refused ? REFUSED_WINDOW_MS : REATTACH_WINDOW_MS)
                                  : connected && session->retries < EARLY_RETRIES_MAX;
    retry &= !(session->started && session->pool->options.request->stepped);
    if (!session->addresses)
        finish(session, HOST_ERROR, "the local agent stopped before its job ended");
    else if (!connected && has_fallback(session))
        connect_to(session, session->address_index + 1);
    else if (retry)
        enter(session, PHASE_BACKOFF);
    else if (session->started)
        finish(session, HOST_UNREACHABLE, "lost during the job: %s; %s", cause,
               refused ? "its agent has stopped" : "check the host and its network");
    else
        finish(session, HOST_UNREACHABLE, "%s; %s", cause,
               refused || connected ? "check that fleetbw-agent is listening on that port"
                                    : "check the host, its network and any firewall");
}

static void on_lost(void *context, const struct error *error)
{
    struct session *session = context;
    if (error->status == STATUS_UNREACHABLE)
        drop(session, error->message);
    else if (error->status == STATUS_REJECTED)
        finish(session, HOST_REJECTED, "%s", error->message);
    else
        finish(session, HOST_ERROR, "bad reply: %s", error->message);
}

static void on_resolved(void *context, GArray *addresses, const struct error *error)
{
    struct session *session = context;
    session->lookup = NULL;
    if (!addresses) {
        finish(session, HOST_UNREACHABLE, "%s", error->message);
        return;
    }
    session->addresses = g_array_ref(addresses);
    enter(session, PHASE_BACKOFF);
    if (session->pool->dialling < SESSION_DIALLING_MAX)
        connect_to(session, 0);
}

static void open_local(struct session *session)
{
    struct session_pool *pool = session->pool;
    struct channel_options options = channel_options_of(session);
    struct error error;
    session->channel = channel_open_fd(pool->loop, pool->local_fd, &options, &error);
    pool->local_fd = -1;
    if (session->channel)
        enter(session, PHASE_CONNECTING);
    else
        finish(session, HOST_ERROR, "%s", error.message);
}

void session_dial(struct session_pool *pool, size_t index, const struct fanout_host *host)
{
    const struct target *target = host->target;
    struct session *session = g_new(struct session, 1);
    *session = (struct session){.pool = pool,
                                .link.data = session,
                                .index = index,
                                .target = target,
                                .deadline_ms = uv_now(pool->loop) + pool->options.timeout_ms};
    validator_init(&session->validator, host->from_sequence);
    g_queue_push_tail_link(&pool->sessions, &session->link);
    if (pool->observer.on_dialling)
        pool->observer.on_dialling(pool->observer.context, index);
    if (pool->local_fd >= 0) {
        open_local(session);
        return;
    }
    session->addresses = resolver_literal(target->address, target->port);
    if (session->addresses) {
        connect_to(session, 0);
        return;
    }
    enter(session, PHASE_RESOLVING);
    session->lookup =
        resolver_lookup(pool->resolver, target->address, target->port, on_resolved, session);
}

static void time_out(struct session *session)
{
    double limit_s = (double)session->pool->options.timeout_ms / 1000;
    bool connected = session->channel && channel_is_connected(session->channel);
    if (session->cancelled && !session->overdue) {
        finish(session, HOST_CANCELLED, "the agent did not confirm that its job has stopped");
    } else if (session->phase == PHASE_RUNNING && !session->overdue &&
               !session->pool->options.request->detach) {
        /* A cancelled job sends its unfinished test, which holds the hangs that took the time. */
        session_cancel(session);
        session->overdue = true;
        session->deadline_ms = now_ms(session) + OVERDUE_GRACE_MS;
    } else if (session->started) {
        finish_overdue(session);
    } else {
        finish(session, connected ? HOST_TIMED_OUT : HOST_UNREACHABLE,
               "no answer within %g s; check the host and its agent", limit_s);
    }
}

static void tick_dialling(struct session *session, uint64_t waited_ms)
{
    bool connected = session->channel && channel_is_connected(session->channel);
    if (waited_ms >= (connected ? HANDSHAKE_TURN_MS : CONNECT_TURN_MS))
        give_up_turn(session);
    if (session->phase == PHASE_RESOLVING) {
        if (waited_ms >= LOOKUP_TIMEOUT_MS)
            finish(session, HOST_UNREACHABLE, "the name look-up timed out; check the DNS server");
    } else if (!connected) {
        if (waited_ms >= (has_fallback(session) ? FALLBACK_TIMEOUT_MS : CONNECT_TIMEOUT_MS))
            drop(session, uv_strerror(UV_ETIMEDOUT));
    } else if (waited_ms >= HELLO_TIMEOUT_MS && session->started) {
        drop(session, "the agent does not answer");
    } else if (waited_ms >= HELLO_TIMEOUT_MS) {
        finish(session, HOST_TIMED_OUT,
               "the port is open but silent; check that fleetbw-agent has it, and is not stopped");
    }
}

static void tick_connected(struct session *session)
{
    if (!session->paused_since_ms && now_ms(session) - session->heard_ms >= PROTOCOL_SILENCE_MS) {
        drop(session, "the agent does not answer");
    } else if (now_ms(session) - session->heartbeat_ms >= PROTOCOL_HEARTBEAT_MS) {
        Fb__Heartbeat heartbeat = FB__HEARTBEAT__INIT;
        channel_send(session->channel, ENVELOPE(HEARTBEAT, heartbeat, &heartbeat));
        session->heartbeat_ms = now_ms(session);
    }
}

static void tick_backoff(struct session *session, uint64_t waited_ms)
{
    uint64_t backoff_ms = BACKOFF_FIRST_MS << MIN(session->retries, BACKOFF_DOUBLINGS_MAX);
    if (waited_ms < backoff_ms || session->pool->dialling >= SESSION_DIALLING_MAX)
        return;
    session->retries++;
    connect_to(session, 0);
}

void session_tick(struct session *session)
{
    uint64_t waited_ms = now_ms(session) - session->phase_since_ms;
    bool on_the_clock =
        session->cancelled || (session->pool->options.timeout_ms && !session->paused_since_ms &&
                               session->phase != PHASE_READY);
    if (on_the_clock && now_ms(session) >= session->deadline_ms)
        time_out(session);
    else if (session->phase == PHASE_BACKOFF)
        tick_backoff(session, waited_ms);
    else if (session->phase == PHASE_READY || session->phase == PHASE_RUNNING)
        tick_connected(session);
    else
        tick_dialling(session, waited_ms);
}

void session_resume(struct session *session)
{
    if (!session->paused_since_ms)
        return;
    excuse(session, session->paused_since_ms);
    session->paused_since_ms = 0;
    session->heard_ms = now_ms(session);
    channel_pause(session->channel, false);
}

size_t session_index(const struct session *session)
{
    return session->index;
}

void session_step(struct session *session, const Fb__GroupStep *step)
{
    if (session->phase == PHASE_RUNNING && !session->cancelled)
        channel_send(session->channel, ENVELOPE(STEP, step, (Fb__GroupStep *)step));
}

void session_abandon(struct session *session)
{
    finish(session, HOST_RUNNING, "%s", "");
}

void session_cancel(struct session *session)
{
    if (!session->started) {
        finish(session, HOST_CANCELLED, "cancelled before it began");
        return;
    }
    session_resume(session);
    session->cancelled = true;
    session->deadline_ms = now_ms(session) + CANCEL_TIMEOUT_MS;
    session->retries = 0;
    if (session->phase == PHASE_RUNNING)
        send_cancel(session);
}
