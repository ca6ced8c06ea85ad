#include "net/channel.h"

#include <unistd.h>

#include "net/frame.h"
#include "net/marked_block.h"

enum {
    READ_BYTES = 64 << 10,
    CONGESTED_BYTES = 64 << 10,
    QUEUE_MAX_BYTES = 4 * MESSAGE_MAX_BYTES,
    CLOSE_TIMEOUT_MS = 1000,
    KEEP_BUFFER_BYTES = 1024,
};

struct channel {
    union {
        uv_handle_t handle;
        uv_stream_t stream;
        uv_pipe_t pipe;
        uv_tcp_t tcp;
    };
    uv_stream_t *output; /* `stream`, or else `output_pipe` */
    uv_pipe_t output_pipe;
    uv_timer_t timer; /* defers a callback to the loop, and later bounds the close */
    uv_connect_t connect;
    uv_shutdown_t shutdown;
    struct channel_options options;
    struct tls_session *tls; /* NULL on a socket pair */
    GByteArray *blocks;      /* as read, with `reads_blocks`; their contents go to `pending` */
    GByteArray *pending;
    ProtobufCBinaryData delivered; /* the part of `pending` that on_message has been given */
    struct error *failure;         /* reported once `pending` has been delivered */
    int open_handles;
    bool connected;
    bool paused;
    bool lost;
    bool closing;
};

struct write {
    uv_write_t request;
    GByteArray *bytes;
};

static void on_handle_closed(uv_handle_t *handle)
{
    struct channel *channel = handle->data;
    if (--channel->open_handles > 0)
        return;
    tls_session_destroy(channel->tls);
    g_clear_pointer(&channel->blocks, g_byte_array_unref);
    g_byte_array_unref(channel->pending);
    g_free(channel->failure);
    g_free(channel);
}

void channel_abort(struct channel *channel)
{
    channel->closing = true;
    if (uv_is_closing(&channel->handle))
        return;
    uv_close(&channel->handle, on_handle_closed);
    uv_close((uv_handle_t *)&channel->timer, on_handle_closed);
    if (channel->output != &channel->stream)
        uv_close((uv_handle_t *)channel->output, on_handle_closed);
}

static bool is_delivering(const struct channel *channel)
{
    return !channel->lost && !channel->closing && !channel->paused;
}

static void lose(struct channel *channel, const struct error *error)
{
    channel->lost = true;
    uv_read_stop(&channel->stream);
    channel->options.on_lost(channel->options.context, error);
}

static void deliver(struct channel *channel)
{
    bool was_large = channel->pending->len > KEEP_BUFFER_BYTES;
    size_t taken_bytes = 0;
    while (is_delivering(channel)) {
        g_autoptr(Arena) arena = arena_create();
        ProtobufCMessage *message;
        struct error error;
        size_t start = taken_bytes + FRAME_HEADER_BYTES;
        if (!frame_read(channel->pending, &taken_bytes, channel->options.max_frame_bytes,
                        channel->options.incoming, arena, &message, &error))
            lose(channel, &error);
        if (!message)
            break;
        channel->delivered =
            (ProtobufCBinaryData){taken_bytes - start, channel->pending->data + start};
        channel->options.on_message(channel->options.context, message);
    }
    g_byte_array_remove_range(channel->pending, 0, taken_bytes);
    if (channel->failure && is_delivering(channel))
        lose(channel, channel->failure);
    /* Replace a large buffer, because it never shrinks and a controller has thousands of channels.
     */
    if (was_large && channel->pending->len == 0)
        g_free(g_byte_array_steal(channel->pending, NULL));
}

static void start_reading(struct channel *channel);

static void on_deferred(uv_timer_t *timer)
{
    deliver(timer->data);
    start_reading(timer->data);
}

static void fail(struct channel *channel, const struct error *error)
{
    if (!channel->failure)
        channel->failure = g_memdup2(error, sizeof *error);
    uv_read_stop(&channel->stream);
    uv_timer_start(&channel->timer, on_deferred, 0, 0);
}

static void fail_unreachable(struct channel *channel, const char *reason)
{
    struct error error;
    error_set(&error, STATUS_UNREACHABLE, "%s", reason);
    fail(channel, &error);
}

static void write_destroy(struct write *write)
{
    g_byte_array_unref(write->bytes);
    g_free(write);
}

/* A failed write is not reported here. The reading side reports it, after delivering the peer's
 * last messages. */
static void on_written(uv_write_t *request, int status)
{
    struct channel *channel = request->handle->data;
    write_destroy(request->data);
    if (status == 0 && channel->options.on_drained && !channel->lost && !channel->closing &&
        uv_stream_get_write_queue_size(channel->output) == 0)
        channel->options.on_drained(channel->options.context);
}

/* Takes ownership of `bytes`, which may be NULL. */
static void write_bytes(struct channel *channel, GByteArray *bytes)
{
    if (!bytes)
        return;
    /* Most writes go out at once. Queueing one would cost a system call more. */
    uv_buf_t buffer = uv_buf_init((char *)bytes->data, bytes->len);
    int status = uv_try_write(channel->output, &buffer, 1);
    unsigned sent_bytes = MAX(status, 0);
    if (sent_bytes == bytes->len) {
        g_byte_array_unref(bytes);
        return;
    }
    struct write *write = g_new(struct write, 1);
    write->bytes = bytes;
    write->request.data = write;
    buffer = uv_buf_init(buffer.base + sent_bytes, bytes->len - sent_bytes);
    if (uv_write(&write->request, channel->output, &buffer, 1, on_written) < 0)
        write_destroy(write);
    else if (uv_stream_get_write_queue_size(channel->output) > QUEUE_MAX_BYTES)
        fail_unreachable(channel, "the peer has stopped reading");
}

static void decrypt(struct channel *channel, const char *data, size_t size_bytes)
{
    bool was_established = tls_session_is_established(channel->tls);
    struct error error;
    if (!tls_session_receive(channel->tls, data, size_bytes, channel->pending, &error))
        fail(channel, &error);
    write_bytes(channel, tls_session_take_output(channel->tls));
    if (!was_established && tls_session_is_established(channel->tls) && channel->options.on_ready)
        channel->options.on_ready(channel->options.context);
}

static void on_allocate(uv_handle_t *handle, size_t suggested_bytes, uv_buf_t *buffer)
{
    *buffer = uv_buf_init(g_malloc(READ_BYTES), READ_BYTES);
}

static void on_read(uv_stream_t *stream, ssize_t size_bytes, const uv_buf_t *buffer)
{
    struct channel *channel = stream->data;
    g_autofree char *data = buffer->base;
    if (channel->closing) {
        if (size_bytes < 0)
            channel_abort(channel);
        return;
    }
    if (size_bytes < 0)
        fail_unreachable(channel, size_bytes == UV_EOF ? "connection closed by peer"
                                                       : uv_strerror((int)size_bytes));
    else if (channel->tls)
        decrypt(channel, data, size_bytes);
    else if (channel->blocks)
        marked_block_extract(
            g_byte_array_append(channel->blocks, (const uint8_t *)data, size_bytes),
            channel->pending);
    else
        g_byte_array_append(channel->pending, (const uint8_t *)data, size_bytes);
    /* libuv would read 32 times in a row, and a peer that floods would starve the others. */
    if (size_bytes == READ_BYTES && !channel->closing) {
        uv_read_stop(stream);
        uv_timer_start(&channel->timer, on_deferred, 0, 0);
    }
    deliver(channel);
}

static void start_reading(struct channel *channel)
{
    if (!is_delivering(channel) || channel->failure || !channel->connected)
        return;
    int status = uv_read_start(&channel->stream, on_allocate, on_read);
    if (status < 0 && status != UV_EALREADY)
        fail_unreachable(channel, uv_strerror(status));
}

static struct channel *channel_create(uv_loop_t *loop, struct tls_session *tls,
                                      const struct channel_options *options)
{
    struct channel *channel = g_new0(struct channel, 1);
    channel->options = *options;
    channel->tls = tls;
    channel->output = &channel->stream;
    channel->blocks = options->reads_blocks ? g_byte_array_new() : NULL;
    channel->pending = g_byte_array_new();
    if (tls) {
        uv_tcp_init(loop, &channel->tcp);
        uv_tcp_nodelay(&channel->tcp, 1);
    } else {
        uv_pipe_init(loop, &channel->pipe, 0);
    }
    uv_timer_init(loop, &channel->timer);
    channel->handle.data = channel->timer.data = channel;
    channel->open_handles = 2;
    return channel;
}

static bool open_pipe(uv_pipe_t *pipe, int fd, struct error *error)
{
    int status = uv_pipe_open(pipe, fd);
    if (status == 0)
        return true;
    close(fd);
    return error_set(error, STATUS_FAILED, "cannot use descriptor %d: %s", fd, uv_strerror(status));
}

struct channel *channel_open_pipes(uv_loop_t *loop, int in_fd, int out_fd,
                                   const struct channel_options *options, struct error *error)
{
    struct channel *channel = channel_create(loop, NULL, options);
    bool opened = open_pipe(&channel->pipe, in_fd, error);
    if (out_fd != in_fd) {
        uv_pipe_init(loop, &channel->output_pipe, 0);
        channel->output_pipe.data = channel;
        channel->output = (uv_stream_t *)&channel->output_pipe;
        channel->open_handles++;
        opened &= open_pipe(&channel->output_pipe, out_fd, error);
    }
    if (!opened) {
        channel_abort(channel);
        return NULL;
    }
    channel->connected = true;
    start_reading(channel);
    return channel;
}

struct channel *channel_open_fd(uv_loop_t *loop, int fd, const struct channel_options *options,
                                struct error *error)
{
    return channel_open_pipes(loop, fd, fd, options, error);
}

static void begin_tls(struct channel *channel, int status)
{
    if (status < 0) {
        fail_unreachable(channel, uv_strerror(status));
        return;
    }
    channel->connected = true;
    start_reading(channel);
    decrypt(channel, "", 0);
}

struct channel *channel_accept(uv_stream_t *listener, struct tls_session *session,
                               const struct channel_options *options)
{
    struct channel *channel = channel_create(listener->loop, session, options);
    begin_tls(channel, uv_accept(listener, &channel->stream));
    return channel;
}

static void on_connected(uv_connect_t *request, int status)
{
    struct channel *channel = request->handle->data;
    if (!channel->closing)
        begin_tls(channel, status);
}

struct channel *channel_connect(uv_loop_t *loop, const struct sockaddr *address,
                                struct tls_session *session, const struct channel_options *options)
{
    struct channel *channel = channel_create(loop, session, options);
    int status = uv_tcp_connect(&channel->connect, &channel->tcp, address, on_connected);
    if (status < 0)
        fail_unreachable(channel, uv_strerror(status));
    return channel;
}

bool channel_is_connected(const struct channel *channel)
{
    return channel->connected;
}

bool channel_peer_address(const struct channel *channel, struct sockaddr_storage *address)
{
    int size_bytes = sizeof *address;
    return channel->tls &&
           uv_tcp_getpeername(&channel->tcp, (struct sockaddr *)address, &size_bytes) == 0;
}

ProtobufCBinaryData channel_message_bytes(const struct channel *channel)
{
    return channel->delivered;
}

void channel_send(struct channel *channel, const ProtobufCMessage *message)
{
    if (channel->failure)
        return;
    g_autoptr(GByteArray) frame = g_byte_array_new();
    frame_append(frame, message);
    if (channel->tls) {
        tls_session_send(channel->tls, frame);
        write_bytes(channel, tls_session_take_output(channel->tls));
    } else if (channel->options.writes_blocks) {
        for (size_t offset = 0; offset < frame->len;)
            write_bytes(channel, marked_block_make(frame, &offset));
    } else {
        write_bytes(channel, g_steal_pointer(&frame));
    }
}

bool channel_is_congested(const struct channel *channel)
{
    return uv_stream_get_write_queue_size(channel->output) > CONGESTED_BYTES;
}

void channel_pause(struct channel *channel, bool paused)
{
    if (channel->paused == paused)
        return;
    channel->paused = paused;
    if (paused)
        uv_read_stop(&channel->stream);
    else
        uv_timer_start(&channel->timer, on_deferred, 0, 0);
}

/* Closing a TCP socket with unread input resets it, which can discard our last messages before the
 * peer reads them. So a TCP channel goes on reading, and discarding, until the peer closes too. */
static void on_shut_down(uv_shutdown_t *request, int status)
{
    struct channel *channel = request->handle->data;
    if (status < 0 || !channel->tls || uv_read_start(&channel->stream, on_allocate, on_read) < 0)
        channel_abort(channel);
}

static void on_close_timeout(uv_timer_t *timer)
{
    channel_abort(timer->data);
}

void channel_close(struct channel *channel)
{
    channel->closing = true;
    uv_read_stop(&channel->stream);
    uv_timer_start(&channel->timer, on_close_timeout, CLOSE_TIMEOUT_MS, 0);
    if (!channel->connected || uv_shutdown(&channel->shutdown, channel->output, on_shut_down) < 0)
        channel_abort(channel);
}
