/* Keeps a session's deadlines, sends its heartbeats, and dials again after a pause. */
#include "fanout/session_state.h"
#include "net/protocol.h"

enum {
    /* A host that takes longer than these stops counting towards SESSION_DIALLING_MAX, so that the
     * next can be dialled while it keeps trying. */
    CONNECT_TURN_MS = 200,
    HANDSHAKE_TURN_MS = 2000,

    LOOKUP_TIMEOUT_MS = 30000,
    CONNECT_TIMEOUT_MS = 10000,
    FALLBACK_TIMEOUT_MS = 3500, /* the time to connect, where there is another address to try */
    HELLO_TIMEOUT_MS = 20000,
    OVERDUE_GRACE_MS = 1000,
};

static void time_out(struct session *session)
{
    double limit_s = (double)session->pool->options.timeout_ms / 1000;
    bool connected = session->channel && channel_is_connected(session->channel);
    if (session->protocol.cancelled && !session->overdue) {
        session_finish(session, HOST_CANCELLED,
                       "the agent did not confirm that its job has stopped");
    } else if (session->phase == PHASE_RUNNING && !session->overdue &&
               !session->pool->options.request->detach) {
        /* Cancel rather than hang up: a cancelled job still sends its unfinished test, which shows
         * any hangs that used up the time. */
        session_cancel(session);
        session->overdue = true;
        session->deadline_ms = session_now_ms(session) + OVERDUE_GRACE_MS;
    } else if (session->protocol.started) {
        session_finish_overdue(session);
    } else {
        session_finish(session, connected ? HOST_TIMED_OUT : HOST_UNREACHABLE,
                       "no answer within %g s; %s", limit_s,
                       session->ssh ? SSH_LOGIN_REMEDY : "check the host and its agent");
    }
}

static void tick_dialling(struct session *session, uint64_t waited_ms)
{
    bool connected = session->channel && channel_is_connected(session->channel);
    if (waited_ms >= (connected ? HANDSHAKE_TURN_MS : CONNECT_TURN_MS))
        session_give_up_turn(session);
    if (session->phase == PHASE_RESOLVING) {
        if (waited_ms >= LOOKUP_TIMEOUT_MS)
            session_finish(session, HOST_UNREACHABLE,
                           "the name look-up timed out; check the DNS server");
    } else if (!connected) {
        if (waited_ms >= (session_has_fallback(session) ? FALLBACK_TIMEOUT_MS : CONNECT_TIMEOUT_MS))
            session_drop(session, uv_strerror(UV_ETIMEDOUT));
    } else if (waited_ms >= HELLO_TIMEOUT_MS && (session->protocol.started || session->ssh)) {
        session_drop(session, "the agent does not answer");
    } else if (waited_ms >= HELLO_TIMEOUT_MS) {
        session_finish(
            session, HOST_TIMED_OUT,
            "the port is open but silent; check that fleetbw-agent has it, and is not stopped");
    }
}

/* Heartbeats to thousands of hosts cost much, so they are rarer where a late one loses no job. */
static void send_heartbeat(struct session *session)
{
    bool can_attach = session->tls && !session->pool->options.request->stepped;
    Fb__Heartbeat heartbeat = FB__HEARTBEAT__INIT;
    channel_send(session->channel, ENVELOPE(HEARTBEAT, heartbeat, &heartbeat));
    session->heartbeat_due_ms =
        session_now_ms(session) + (can_attach ? PROTOCOL_SLOW_HEARTBEAT_MS : PROTOCOL_HEARTBEAT_MS);
}

static void tick_connected(struct session *session)
{
    /* A group waits for one host for only half of the timeout, so that the others have time to
     * finish without it. */
    uint64_t patience_ms = session->protocol.cancelled ? 0 : session->pool->options.timeout_ms / 2;
    if (!session->paused_since_ms &&
        session_now_ms(session) - session->heard_ms >= PROTOCOL_SILENCE_MS) {
        session_drop(session, "the agent does not answer");
    } else if (session->awaited_since_ms && patience_ms &&
               session_now_ms(session) - session->awaited_since_ms >= patience_ms) {
        session_finish(
            session, HOST_TIMED_OUT,
            "it kept its group waiting for %g s, half of --timeout; raise that, so that a "
            "hung GPU has time to be named, or check its agent",
            (double)patience_ms / 1000);
    } else if (session_now_ms(session) >= session->heartbeat_due_ms) {
        send_heartbeat(session);
    }
}

static void tick_backoff(struct session *session, uint64_t waited_ms)
{
    if (session->pool->dialling < SESSION_DIALLING_MAX &&
        redial_take_turn(&session->redial, waited_ms))
        session_connect_to(session, 0);
}

void session_tick(struct session *session)
{
    uint64_t waited_ms = session_now_ms(session) - session->phase_since_ms;
    bool on_the_clock =
        session->protocol.cancelled || (session->pool->options.timeout_ms &&
                                        !session->paused_since_ms && session->phase != PHASE_READY);
    if (on_the_clock && session_now_ms(session) >= session->deadline_ms)
        time_out(session);
    else if (session->phase == PHASE_BACKOFF)
        tick_backoff(session, waited_ms);
    else if (session->phase == PHASE_READY || session->phase == PHASE_RUNNING)
        tick_connected(session);
    else if (session->phase != PHASE_LOGGING_IN)
        tick_dialling(session, waited_ms);
}
