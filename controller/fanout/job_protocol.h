/* The controller's side of the protocol for one job on one agent, over any number of connections.
 * It is given the agent's messages and decides what they mean. It does no I/O and reads no
 * clock. */
#pragma once

#include "base/arena.h"
#include "fanout/validator.h"
#include "model/host_state.h"

struct job_protocol {
    const char *host;
    char *job_id;
    char *recovery_id; /* NULL unless the request has one */
    struct validator validator;
    struct arena *arena;    /* holds the hello */
    const Fb__Hello *hello; /* the latest; NULL before the first */

    /* On the current connection: the hello has come; the request has been sent. */
    bool greeted, asked;
    bool started;         /* the request has been sent, so the job may be running */
    bool accepted;        /* the job has begun, and must never be started again */
    bool ended;           /* the job's JobEnd has come */
    bool cancelled;       /* the caller sets this when it has sent a Cancel */
    bool record_replaced; /* the latest record had unknown values, which have been replaced */

    char *reason; /* why the job ended; NULL until then */
    enum host_state state;
    bool broken_off; /* the controller ended the exchange, so the job may still be running */
};

/* `host` is the name that was dialled, and must outlive `protocol`. */
void job_protocol_init(struct job_protocol *protocol, const Fb__JobRequest *request,
                       const char *host, uint32_t from_sequence);
void job_protocol_fini(struct job_protocol *protocol);

/* Processes a message from the agent, and returns whether the caller should act on it. The message
 * may be changed, with new text in `arena`. Afterwards the protocol may have ended (`reason` is
 * set), and must then be given no more messages. */
bool job_protocol_receive(struct job_protocol *protocol, struct arena *arena,
                          Fb__Envelope *envelope);
/* Call it once a record has been received, with the bytes that its envelope was decoded from.
 * Returns a copy of the record's bytes, which saves encoding it again. Returns NULL if the record
 * has been changed, or was not encoded in the usual way. */
GBytes *job_protocol_record_as_sent(const struct job_protocol *protocol,
                                    ProtobufCBinaryData envelope);
/* Call it after the hello. Adjusts a shallow copy of the request for this connection: whether to
 * start or attach, and from which record. */
void job_protocol_prepare_request(struct job_protocol *protocol, Fb__JobRequest *request);
/* Returns whether the whole job has arrived and its agent is keeping a copy until it is sent a
 * Stored message. */
bool job_protocol_owes_receipt(const struct job_protocol *protocol);
/* Notes that the connection has closed. */
void job_protocol_hang_up(struct job_protocol *protocol);

/* Ends the host as HOST_ERROR, for a bad message. `what` completes "the agent sent". */
void job_protocol_break_off(struct job_protocol *protocol, const char *what);
/* Ends the host as HOST_RUNNING: the controller leaves, and the job goes on. */
void job_protocol_leave(struct job_protocol *protocol);
