#include "fanout/session.h"

#include <stdarg.h>

#include "fanout/job_protocol.h"
#include "fanout/redial.h"
#include "fanout/ssh/connection.h"
#include "net/channel.h"
#include "net/protocol.h"
#include "net/tls_certificate.h"

enum {
    /* A host that takes longer than these stops counting towards SESSION_DIALLING_MAX, so that the
     * next can be dialled while it keeps trying. */
    CONNECT_TURN_MS = 200,
    HANDSHAKE_TURN_MS = 2000,

    LOOKUP_TIMEOUT_MS = 30000,
    CONNECT_TIMEOUT_MS = 10000,
    FALLBACK_TIMEOUT_MS = 3500, /* the time to connect, where there is another address to try */
    HELLO_TIMEOUT_MS = 20000,
    CANCEL_TIMEOUT_MS = 2800,
    OVERDUE_GRACE_MS = 1000,
};

/* The first three are dialling. */
enum phase {
    PHASE_RESOLVING,
    PHASE_LOGGING_IN, /* over SSH, until the agent starts */
    PHASE_CONNECTING, /* until the agent's Hello */
    PHASE_READY,
    PHASE_RUNNING,
    PHASE_BACKOFF,
};

struct session {
    struct session_pool *pool;
    size_t index;
    const struct target *target;
    enum phase phase;
    uint64_t phase_since_ms;
    uint64_t deadline_ms;

    struct lookup *lookup;
    GArray *addresses;
    unsigned address_index;
    struct ssh_connection *ssh;
    struct channel *channel;
    struct tls_session *tls; /* owned by the channel */
    uint64_t heard_ms;
    uint64_t heartbeat_ms;
    uint64_t paused_since_ms;  /* 0 while reading */
    uint64_t awaited_since_ms; /* since when its group has waited for its reply; 0 if not waiting */
    struct redial redial;

    bool has_turn; /* counted in pool->dialling */
    bool overdue;  /* cancelled, for running out of time */
    struct job_protocol protocol;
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

/* Extends the host's deadline by the time that it has spent waiting for this controller. */
static void extend_deadline(struct session *session, uint64_t since_ms)
{
    if (!session->protocol.cancelled)
        session->deadline_ms += now_ms(session) - since_ms;
}

static void enter(struct session *session, enum phase phase)
{
    if (session->phase == PHASE_READY) {
        g_queue_remove(&session->pool->ready, session);
        extend_deadline(session, session->phase_since_ms);
    }
    if (phase == PHASE_READY) {
        g_queue_push_tail(&session->pool->ready, session);
        session->pool->on_room(session->pool);
    }
    if (phase > PHASE_CONNECTING) {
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
    g_clear_pointer(&session->ssh, ssh_connection_close);
    pool->sessions[session->index] = NULL;
    pool->open--;
    pool->started -= session->protocol.started;
    pool->on_room(pool);

    struct fanout_outcome outcome = {
        .state = state,
        .reason = reason,
        .agent_version = session->protocol.hello ? session->protocol.hello->version : NULL,
        .hello = session->protocol.hello,
        .certificate_expires = session->certificate_expires,
    };
    pool->observer.on_outcome(pool->observer.context, session->index, &outcome);
    g_clear_pointer(&session->addresses, g_array_unref);
    job_protocol_fini(&session->protocol);
    g_free(session);
}

static void send_cancel(struct session *session)
{
    Fb__Cancel cancel = FB__CANCEL__INIT;
    cancel.id = session->protocol.job_id;
    channel_send(session->channel, ENVELOPE(CANCEL, cancel, &cancel));
}

void session_start(struct session *session)
{
    Fb__JobRequest request = *session->pool->options.request;
    const struct fanout_observer *observer = &session->pool->observer;
    g_autoptr(Arena) arena = arena_create();
    if (observer->on_request)
        observer->on_request(observer->context, session->index, arena, &request);
    session->pool->started += !session->protocol.started;
    job_protocol_prepare_request(&session->protocol, &request);
    channel_send(session->channel, ENVELOPE(JOB, job, &request));
    if (session->protocol.cancelled)
        send_cancel(session);
    if (request.stepped && request.kind == FB__JOB_REQUEST__KIND__MEASURE)
        session->awaited_since_ms = now_ms(session);
    enter(session, PHASE_RUNNING);
}

static void finish_overdue(struct session *session)
{
    finish(session, HOST_TIMED_OUT, "not done within %g s; %s",
           (double)session->pool->options.timeout_ms / 1000,
           session->redial.lost_since_ms ? "the connection was lost" : "raise --timeout");
}

static void conclude(struct session *session)
{
    const struct job_protocol *protocol = &session->protocol;
    if (protocol->broken_off && session->phase == PHASE_RUNNING)
        send_cancel(session);
    if (job_protocol_owes_receipt(protocol) && session->pool->observer.ask_storing)
        receipts_add(&session->pool->receipts, g_steal_pointer(&session->channel), session->index,
                     protocol->job_id, now_ms(session));
    if (session->overdue && protocol->state == HOST_CANCELLED)
        finish_overdue(session);
    else
        finish(session, protocol->state, "%s", protocol->reason);
}

static void on_greeted(struct session *session)
{
    session->heartbeat_ms = now_ms(session);
    if (session->protocol.started)
        session_start(session);
    else
        enter(session, PHASE_READY);
}

static void pass_on_record(struct session *session, const Fb__Record *record)
{
    struct session_pool *pool = session->pool;
    session->redial = (struct redial){0};
    g_autoptr(GBytes) encoded =
        job_protocol_record_as_sent(&session->protocol, channel_message_bytes(session->channel));
    pool->observer.on_record(pool->observer.context, session->index, record, encoded);
    if (pool->paused && !session->protocol.cancelled && !session->protocol.reason) {
        session->paused_since_ms = now_ms(session);
        channel_pause(session->channel, true);
    }
}

static void act_on(struct session *session, const Fb__Envelope *envelope)
{
    const struct fanout_observer *observer = &session->pool->observer;
    switch (envelope->body_case) {
    case FB__ENVELOPE__BODY_HELLO:
        on_greeted(session);
        break;
    case FB__ENVELOPE__BODY_ACCEPTED:
        if (session->pool->options.leave && !session->protocol.cancelled)
            job_protocol_leave(&session->protocol);
        break;
    case FB__ENVELOPE__BODY_PROGRESS:
        if (observer->on_progress)
            observer->on_progress(observer->context, session->index,
                                  MIN(envelope->progress->done, envelope->progress->total),
                                  envelope->progress->total);
        break;
    case FB__ENVELOPE__BODY_RECORD:
        pass_on_record(session, envelope->record);
        break;
    case FB__ENVELOPE__BODY_REPLY:
        session->awaited_since_ms = 0;
        if (!observer->on_reply ||
            !observer->on_reply(observer->context, session->index, envelope->reply))
            job_protocol_break_off(&session->protocol, "a reply out of turn");
        break;
    case FB__ENVELOPE__BODY_HEARTBEAT:
        session->redial = (struct redial){0};
        break;
    default:
        break;
    }
}

static void on_message(void *context, const ProtobufCMessage *message)
{
    struct session *session = context;
    Fb__Envelope *envelope = (Fb__Envelope *)message; /* safe to change: nothing else reads it */
    g_autoptr(Arena) arena = arena_create();
    session->heard_ms = now_ms(session);
    if (session->phase == PHASE_CONNECTING && session->tls)
        session->certificate_expires = tls_certificate_expires(tls_session_peer(session->tls));
    if (job_protocol_receive(&session->protocol, arena, envelope))
        act_on(session, envelope);
    if (session->protocol.reason)
        conclude(session);
}

static void on_lost(void *context, const struct error *error);

static struct channel_options channel_options_of(struct session *session)
{
    return (struct channel_options){.incoming = &fb__envelope__descriptor,
                                    .max_frame_bytes = PROTOCOL_REPLY_MAX_BYTES,
                                    .on_message = on_message,
                                    .on_lost = on_lost,
                                    .context = session,
                                    .reads_blocks = session->ssh != NULL};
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

static enum loss classify(const struct session *session, const char *cause)
{
    if (channel_is_connected(session->channel))
        return LOSS_BROKEN;
    if (g_str_equal(cause, uv_strerror(UV_EMFILE)))
        return LOSS_NO_FILES;
    return g_str_equal(cause, uv_strerror(UV_ECONNREFUSED)) ? LOSS_REFUSED : LOSS_UNANSWERED;
}

/* Closes a connection that is dead or useless, and dials again or gives up. */
static void drop(struct session *session, const char *cause)
{
    enum loss loss = classify(session, cause);
    bool started = session->protocol.started;
    bool again = redial_is_worth_trying(&session->redial, loss, started, now_ms(session)) &&
                 !(started && session->pool->options.request->stepped);
    g_clear_pointer(&session->channel, channel_abort);
    job_protocol_hang_up(&session->protocol);
    if (session->ssh)
        finish(session, started ? HOST_UNREACHABLE : HOST_ERROR, "%s: %s",
               started ? "lost during the job" : "the agent did not start",
               ssh_connection_explain_loss(session->ssh, cause));
    else if (!session->addresses)
        finish(session, HOST_ERROR, "the local agent stopped before its job ended");
    else if (loss != LOSS_BROKEN && has_fallback(session))
        connect_to(session, session->address_index + 1);
    else if (again)
        enter(session, PHASE_BACKOFF);
    else
        finish(session, HOST_UNREACHABLE, "%s%s; %s", started ? "lost during the job: " : "", cause,
               redial_advice(loss, started));
}

static void on_lost(void *context, const struct error *error)
{
    struct session *session = context;
    /* If this agent has already completed a handshake, a failed one is blamed on the network and
     * tried again, and not on its certificate. */
    bool mangled = error->status == STATUS_INVALID && session->protocol.hello && session->tls &&
                   !tls_session_is_established(session->tls);
    if (error->status == STATUS_UNREACHABLE || mangled) {
        drop(session, error->message);
    } else if (error->status == STATUS_REJECTED) {
        finish(session, HOST_REJECTED, "%s", error->message);
    } else {
        if (session->phase == PHASE_RUNNING)
            send_cancel(session);
        finish(session, HOST_ERROR, "bad reply: %s", error->message);
    }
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

/* Talks to an agent that was started for this session, and takes ownership of `fd`. */
static void open_socket(void *context, int fd)
{
    struct session *session = context;
    struct channel_options options = channel_options_of(session);
    struct error error;
    session->channel = channel_open_fd(session->pool->loop, fd, &options, &error);
    if (session->channel)
        enter(session, PHASE_CONNECTING);
    else
        finish(session, HOST_ERROR, "%s", error.message);
}

static void on_login_failed(void *context, enum host_state state, const char *reason)
{
    finish(context, state, "%s", reason);
}

static void on_copying(void *context, uint64_t since_ms)
{
    extend_deadline(context, since_ms);
}

void session_dial(struct session_pool *pool, size_t index, const struct fanout_host *host)
{
    const struct target *target = host->target;
    struct session *session = g_new(struct session, 1);
    *session = (struct session){.pool = pool,
                                .index = index,
                                .target = target,
                                .deadline_ms = uv_now(pool->loop) + pool->options.timeout_ms};
    job_protocol_init(&session->protocol, pool->options.request, target->name, host->from_sequence);
    pool->sessions[index] = session;
    pool->open++;
    if (pool->observer.on_dialling)
        pool->observer.on_dialling(pool->observer.context, index);
    if (pool->local_fd >= 0) {
        open_socket(session, pool->local_fd);
        pool->local_fd = -1;
        return;
    }
    if (pool->options.transport.ssh) {
        enter(session, PHASE_LOGGING_IN);
        session->ssh = ssh_connection_open(
            pool->loop, pool->options.transport.ssh, target,
            &(struct ssh_observer){open_socket, on_login_failed, on_copying, session});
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
    if (session->protocol.cancelled && !session->overdue) {
        finish(session, HOST_CANCELLED, "the agent did not confirm that its job has stopped");
    } else if (session->phase == PHASE_RUNNING && !session->overdue &&
               !session->pool->options.request->detach) {
        /* Cancel rather than hang up: a cancelled job still sends its unfinished test, which shows
         * any hangs that used up the time. */
        session_cancel(session);
        session->overdue = true;
        session->deadline_ms = now_ms(session) + OVERDUE_GRACE_MS;
    } else if (session->protocol.started) {
        finish_overdue(session);
    } else {
        finish(session, connected ? HOST_TIMED_OUT : HOST_UNREACHABLE, "no answer within %g s; %s",
               limit_s, session->ssh ? SSH_LOGIN_REMEDY : "check the host and its agent");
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
    } else if (waited_ms >= HELLO_TIMEOUT_MS && (session->protocol.started || session->ssh)) {
        drop(session, "the agent does not answer");
    } else if (waited_ms >= HELLO_TIMEOUT_MS) {
        finish(session, HOST_TIMED_OUT,
               "the port is open but silent; check that fleetbw-agent has it, and is not stopped");
    }
}

static void tick_connected(struct session *session)
{
    /* A group waits for one host for only half of the timeout, so that the others have time to
     * finish without it. */
    uint64_t patience_ms = session->protocol.cancelled ? 0 : session->pool->options.timeout_ms / 2;
    if (!session->paused_since_ms && now_ms(session) - session->heard_ms >= PROTOCOL_SILENCE_MS) {
        drop(session, "the agent does not answer");
    } else if (session->awaited_since_ms && patience_ms &&
               now_ms(session) - session->awaited_since_ms >= patience_ms) {
        finish(session, HOST_TIMED_OUT,
               "it kept its group waiting for %g s, half of --timeout; raise that, so that a "
               "hung GPU has time to be named, or check its agent",
               (double)patience_ms / 1000);
    } else if (now_ms(session) - session->heartbeat_ms >= PROTOCOL_HEARTBEAT_MS) {
        Fb__Heartbeat heartbeat = FB__HEARTBEAT__INIT;
        channel_send(session->channel, ENVELOPE(HEARTBEAT, heartbeat, &heartbeat));
        session->heartbeat_ms = now_ms(session);
    }
}

static void tick_backoff(struct session *session, uint64_t waited_ms)
{
    if (session->pool->dialling < SESSION_DIALLING_MAX &&
        redial_take_turn(&session->redial, waited_ms))
        connect_to(session, 0);
}

void session_tick(struct session *session)
{
    uint64_t waited_ms = now_ms(session) - session->phase_since_ms;
    bool on_the_clock =
        session->protocol.cancelled || (session->pool->options.timeout_ms &&
                                        !session->paused_since_ms && session->phase != PHASE_READY);
    if (on_the_clock && now_ms(session) >= session->deadline_ms)
        time_out(session);
    else if (session->phase == PHASE_BACKOFF)
        tick_backoff(session, waited_ms);
    else if (session->phase == PHASE_READY || session->phase == PHASE_RUNNING)
        tick_connected(session);
    else if (session->phase != PHASE_LOGGING_IN)
        tick_dialling(session, waited_ms);
}

void session_resume(struct session *session)
{
    if (!session->paused_since_ms)
        return;
    extend_deadline(session, session->paused_since_ms);
    session->paused_since_ms = 0;
    session->heard_ms = now_ms(session);
    channel_pause(session->channel, false);
}

void session_step(struct session *session, const Fb__GroupStep *step)
{
    if (session->phase != PHASE_RUNNING || session->protocol.cancelled)
        return;
    channel_send(session->channel, ENVELOPE(STEP, step, (Fb__GroupStep *)step));
    if (step->body_case != FB__GROUP_STEP__BODY_RESTART &&
        step->body_case != FB__GROUP_STEP__BODY_RELEASE)
        session->awaited_since_ms = now_ms(session);
}

void session_abandon(struct session *session)
{
    finish(session, HOST_RUNNING, "%s", "");
}

void session_cancel(struct session *session)
{
    if (!session->protocol.started) {
        finish(session, HOST_CANCELLED, "cancelled before it began");
        return;
    }
    session_resume(session);
    session->protocol.cancelled = true;
    session->deadline_ms = now_ms(session) + CANCEL_TIMEOUT_MS;
    session->redial.tries = 0;
    if (session->phase == PHASE_RUNNING)
        send_cancel(session);
}
