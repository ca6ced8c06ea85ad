/* A channel carries protobuf messages in both directions over a libuv stream: TLS over TCP between
 * hosts, and a plain socket pair or two pipes between our own processes. */
#pragma once

#include <uv.h>

#include "base/message.h"
#include "net/tls_session.h"

struct channel;

struct channel_options {
    const ProtobufCMessageDescriptor *incoming;
    size_t max_frame_bytes;
    /* The message lasts until the call returns. */
    void (*on_message)(void *context, const ProtobufCMessage *message);
    /* The channel is dead: STATUS_UNREACHABLE when the peer left, STATUS_REJECTED for a
     * certificate, STATUS_INVALID for a bad frame. It is called at most once, and the owner must
     * then close the channel. */
    void (*on_lost)(void *context, const struct error *error);
    /* Optional. The TLS handshake is over, and messages may be sent. A controller learns that its
     * own certificate was accepted only from the agent's first message. */
    void (*on_ready)(void *context);
    /* Optional. All that had to wait for the peer has been written. */
    void (*on_drained)(void *context);
    void *context;
    /* For the agent's and the controller's end of an SSH session: see marked_block.h. */
    bool writes_blocks, reads_blocks;
};

/* Opens a channel on one end of a socket pair. It takes ownership of `fd`, even if it fails. */
struct channel *channel_open_fd(uv_loop_t *loop, int fd, const struct channel_options *options,
                                struct error *error);

/* As channel_open_fd, but reads from one pipe or socket and writes to another. */
struct channel *channel_open_pipes(uv_loop_t *loop, int in_fd, int out_fd,
                                   const struct channel_options *options, struct error *error);

/* Accepts the connection that is waiting on `listener`. It takes ownership of `session`. */
struct channel *channel_accept(uv_stream_t *listener, struct tls_session *session,
                               const struct channel_options *options);
/* Starts to connect, and takes ownership of `session`. There is no deadline. A failure is reported
 * later, through on_lost. */
struct channel *channel_connect(uv_loop_t *loop, const struct sockaddr *address,
                                struct tls_session *session, const struct channel_options *options);

/* Returns false while channel_connect is still making its TCP connection. */
bool channel_is_connected(const struct channel *channel);
/* Gives the peer's address. Returns false if the peer has gone, or is not on TCP. */
bool channel_peer_address(const struct channel *channel, struct sockaddr_storage *address);

/* Call it only from on_message. Returns the bytes that its message was decoded from. */
ProtobufCBinaryData channel_message_bytes(const struct channel *channel);

/* Queues a message. A failure is reported later, through on_lost. It counts as a failure if the
 * peer leaves several of the largest messages unread. */
void channel_send(struct channel *channel, const ProtobufCMessage *message);
/* Returns whether so much is queued that the sender should wait for on_drained. */
bool channel_is_congested(const struct channel *channel);

/* Stops or resumes reading and on_message. */
void channel_pause(struct channel *channel, bool paused);

/* Sends what is queued, within a deadline, and frees the channel. No callback follows. It is safe
 * to call this from a callback. */
void channel_close(struct channel *channel);
/* As channel_close, but drops what is queued and waits for nothing. */
void channel_abort(struct channel *channel);
