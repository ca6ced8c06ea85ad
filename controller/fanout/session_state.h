/* What session.c, which acts on a host's messages, shares with session_tick.c, which acts on the
 * passing of time. */
#pragma once

#include "fanout/job_protocol.h"
#include "fanout/redial.h"
#include "fanout/session.h"
#include "fanout/ssh/connection.h"
#include "net/channel.h"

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
    uint64_t heartbeat_due_ms;
    uint64_t paused_since_ms;  /* 0 while reading */
    uint64_t awaited_since_ms; /* since when its group has waited for its reply; 0 if not waiting */
    struct redial redial;

    bool has_turn; /* counted in pool->dialling */
    bool overdue;  /* cancelled, for running out of time */
    struct job_protocol protocol;
    int64_t certificate_expires;
};

static inline uint64_t session_now_ms(const struct session *session)
{
    return uv_now(session->pool->loop);
}

/* Stops counting the session among those that are dialling. */
void session_give_up_turn(struct session *session);
void session_connect_to(struct session *session, unsigned address_index);
/* Returns whether the host has another address to try. */
bool session_has_fallback(const struct session *session);
/* Closes a connection that is dead or useless, and dials again or gives up. */
void session_drop(struct session *session, const char *cause);
/* Both report the host's outcome, and free the session. */
void session_finish(struct session *session, enum host_state state, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void session_finish_overdue(struct session *session);
