#include "fanout/session.h"

#include <stdarg.h>

#include "fanout/session_state.h"
#include "net/protocol.h"
#include "net/tls_certificate.h"

enum {
    CANCEL_TIMEOUT_MS = 2800
};

void session_give_up_turn(struct session *session)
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
        session->deadline_ms += session_now_ms(session) - since_ms;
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
        session_give_up_turn(session);
    } else if (!session->has_turn) {
        session->has_turn = true;
        session->pool->dialling++;
    }
    session->phase = phase;
    session->phase_since_ms = session_now_ms(session);
}

void session_finish(struct session *session, enum host_state state, const char *format, ...)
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
        session->awaited_since_ms = session_now_ms(session);
    enter(session, PHASE_RUNNING);
}

void session_finish_overdue(struct session *session)
{
    session_finish(session, HOST_TIMED_OUT, "not done within %g s; %s",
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
                     protocol->job_id, session_now_ms(session));
    if (session->overdue && protocol->state == HOST_CANCELLED)
        session_finish_overdue(session);
    else
        session_finish(session, protocol->state, "%s", protocol->reason);
}

static void on_greeted(struct session *session)
{
    session->heartbeat_due_ms = session_now_ms(session) + PROTOCOL_HEARTBEAT_MS;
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
        session->paused_since_ms = session_now_ms(session);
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
    session->heard_ms = session_now_ms(session);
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

void session_connect_to(struct session *session, unsigned address_index)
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

bool session_has_fallback(const struct session *session)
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

void session_drop(struct session *session, const char *cause)
{
    enum loss loss = classify(session, cause);
    bool started = session->protocol.started;
    bool again = redial_is_worth_trying(&session->redial, loss, started, session_now_ms(session)) &&
                 !(started && session->pool->options.request->stepped);
    g_clear_pointer(&session->channel, channel_abort);
    job_protocol_hang_up(&session->protocol);
    if (session->ssh)
        session_finish(session, started ? HOST_UNREACHABLE : HOST_ERROR, "%s: %s",
                       started ? "lost during the job" : "the agent did not start",
                       ssh_connection_explain_loss(session->ssh, cause));
    else if (!session->addresses)
        session_finish(session, HOST_ERROR, "the local agent stopped before its job ended");
    else if (loss != LOSS_BROKEN && session_has_fallback(session))
        session_connect_to(session, session->address_index + 1);
    else if (again)
        enter(session, PHASE_BACKOFF);
    else
        session_finish(session, HOST_UNREACHABLE, "%s%s; %s",
                       started ? "lost during the job: " : "", cause, redial_advice(loss, started));
}

static void on_lost(void *context, const struct error *error)
{
    struct session *session = context;
    /* If this agent has already completed a handshake, a failed one is blamed on the network and
     * tried again, and not on its certificate. */
    bool mangled = error->status == STATUS_INVALID && session->protocol.hello && session->tls &&
                   !tls_session_is_established(session->tls);
    if (error->status == STATUS_UNREACHABLE || mangled) {
        session_drop(session, error->message);
    } else if (error->status == STATUS_REJECTED) {
        session_finish(session, HOST_REJECTED, "%s", error->message);
    } else {
        if (session->phase == PHASE_RUNNING)
            send_cancel(session);
        session_finish(session, HOST_ERROR, "bad reply: %s", error->message);
    }
}

static void on_resolved(void *context, GArray *addresses, const struct error *error)
{
    struct session *session = context;
    session->lookup = NULL;
    if (!addresses) {
        session_finish(session, HOST_UNREACHABLE, "%s", error->message);
        return;
    }
    session->addresses = g_array_ref(addresses);
    enter(session, PHASE_BACKOFF);
    if (session->pool->dialling < SESSION_DIALLING_MAX)
        session_connect_to(session, 0);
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
        session_finish(session, HOST_ERROR, "%s", error.message);
}

static void on_login_failed(void *context, enum host_state state, const char *reason)
{
    session_finish(context, state, "%s", reason);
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
        session_connect_to(session, 0);
        return;
    }
    enter(session, PHASE_RESOLVING);
    session->lookup =
        resolver_lookup(pool->resolver, target->address, target->port, on_resolved, session);
}

void session_resume(struct session *session)
{
    if (!session->paused_since_ms)
        return;
    extend_deadline(session, session->paused_since_ms);
    session->paused_since_ms = 0;
    session->heard_ms = session_now_ms(session);
    channel_pause(session->channel, false);
}

void session_step(struct session *session, const Fb__GroupStep *step)
{
    if (session->phase != PHASE_RUNNING || session->protocol.cancelled)
        return;
    channel_send(session->channel, ENVELOPE(STEP, step, (Fb__GroupStep *)step));
    if (step->body_case != FB__GROUP_STEP__BODY_RESTART &&
        step->body_case != FB__GROUP_STEP__BODY_RELEASE)
        session->awaited_since_ms = session_now_ms(session);
}

void session_abandon(struct session *session)
{
    session_finish(session, HOST_RUNNING, "%s", "");
}

void session_cancel(struct session *session)
{
    if (!session->protocol.started) {
        session_finish(session, HOST_CANCELLED, "cancelled before it began");
        return;
    }
    session_resume(session);
    session->protocol.cancelled = true;
    session->deadline_ms = session_now_ms(session) + CANCEL_TIMEOUT_MS;
    session->redial.tries = 0;
    if (session->phase == PHASE_RUNNING)
        send_cancel(session);
}
