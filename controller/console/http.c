#include "console/http.h"

#include <errno.h>
#include <libwebsockets.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "console/plug_in.h"

enum {
    CONNECTIONS_MAX = 256,
    CLOSING_MAX = 64, /* libwebsockets holds a closed one until the loop turns */
    HEADERS_MAX_BYTES = 16384,
    CHUNK_BYTES = 65536,
    PATIENCE_MS = 10000, /* for a request's headers, and on top of what a body takes */
    SLOWEST_BYTES_PER_MS = 16,
    STALL_MAX_MS = 120000, /* a full socket buffer takes the slowest client most of that */
    GRACE_MS = 250,        /* for a restless one, which may only have closed its sending side */
    HEARTBEAT_MS = 5000,   /* keeps a proxy from closing a quiet stream */
    SWEEP_MS = 250,
    NEVER_S = 30 * 24 * 3600 /* for libwebsockets' own timeouts, since we keep the deadlines */
};

enum phase {
    PHASE_WAITING, /* for headers */
    PHASE_READING,
    PHASE_SERVING, /* the call is not ours */
    PHASE_WRITING,
    PHASE_DRAINING, /* closing with a body unread could cost the client its reply */
};

struct connection {
    struct http *http;
    GList link;
    struct lws *wsi;
    enum phase phase;
    uint64_t deadline_ms;
    bool watched, restless; /* it has left, or sent more, while a reply is owed */

    /* Of the request under way. */
    struct call *call;
    bool keep_alive, unread, owes_continue;
    bool head_sent, body_sent; /* the reply to a HEAD starts with its body sent */
    size_t sent_bytes;
    uint64_t written_ms;
};

struct http {
    struct http_setup setup;
    uv_loop_t *loop;
    struct lws_context *context;
    struct lws_vhost *vhost;
    uv_poll_t acceptor, watcher;
    int watch_fd; /* an epoll set */
    uv_timer_t sweeper;
    GQueue connections; /* the one that has waited longest comes first */
    GString *chunk;     /* starts with the room that libwebsockets asks for */
};

/* libwebsockets reads nothing while a reply is owed, and spins if there is anything to read, such
 * as the end of a client that has gone. So we listen for that ourselves. */
static void watch(struct connection *connection, bool on)
{
    if (connection->watched != on)
        epoll_ctl(connection->http->watch_fd, on ? EPOLL_CTL_ADD : EPOLL_CTL_DEL,
                  lws_get_socket_fd(connection->wsi),
                  &(struct epoll_event){EPOLLIN | EPOLLONESHOT, {connection}});
    connection->watched = on;
}

/* Time is earned as bytes pass, so that a client that vanishes does not keep its place for as long
 * as its whole body could have taken. */
static void allow_for(struct connection *connection, size_t size_bytes)
{
    if (!connection->restless)
        connection->deadline_ms = MIN(connection->deadline_ms + size_bytes / SLOWEST_BYTES_PER_MS,
                                      uv_now(connection->http->loop) + STALL_MAX_MS);
}

static void enter(struct connection *connection, enum phase phase, size_t size_bytes)
{
    struct http *http = connection->http;
    connection->phase = phase;
    watch(connection, (phase == PHASE_SERVING || phase == PHASE_WRITING) && !connection->unread);
    connection->restless &= connection->watched;
    if (!connection->restless)
        connection->deadline_ms =
            phase == PHASE_SERVING ? UINT64_MAX : uv_now(http->loop) + PATIENCE_MS;
    if (size_bytes)
        allow_for(connection, size_bytes);
    g_queue_unlink(&http->connections, &connection->link);
    g_queue_push_tail_link(&http->connections, &connection->link);
}

static void forget(struct connection *connection)
{
    watch(connection, false);
    lws_set_opaque_user_data(connection->wsi, NULL);
    if (connection->phase == PHASE_SERVING)
        connection->call->connection = NULL;
    else if (connection->call)
        call_destroy(connection->call);
    g_queue_unlink(&connection->http->connections, &connection->link);
    g_free(connection);
}

/* Not from within that connection's callbacks. */
static void hang_up(struct connection *connection)
{
    struct lws *wsi = connection->wsi;
    forget(connection);
    shutdown(lws_get_socket_fd(wsi), SHUT_RDWR); /* or it would wait to send what it holds */
    lws_set_timeout(wsi, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_SYNC);
}

static char *copy_header(struct lws *wsi, struct arena *arena, enum lws_token_indexes token)
{
    int room = lws_hdr_total_length(wsi, token) + 2;
    char *text = arena_alloc(arena, room);
    return lws_hdr_copy(wsi, text, room, token) > 0 ? text : NULL;
}

static char **copy_query(struct lws *wsi, struct arena *arena)
{
    char text[HEADERS_MAX_BYTES];
    char **parts = NULL;
    size_t count = 0;
    for (int i = 0; lws_hdr_copy_fragment(wsi, text, sizeof text, WSI_TOKEN_HTTP_URI_ARGS, i) >= 0;
         i++) {
        if (!*text)
            continue;
        parts = arena_grow(arena, parts, count, sizeof *parts);
        parts[count++] = arena_strdup(arena, text);
    }
    parts = arena_grow(arena, parts, count, sizeof *parts);
    parts[count] = NULL;
    return parts;
}

static struct request read_request(struct lws *wsi, struct arena *arena, const char *path)
{
    static const struct {
        enum lws_token_indexes token;
        const char *name;
    } METHODS[] = {{WSI_TOKEN_GET_URI, "GET"},
                   {WSI_TOKEN_HEAD_URI, "GET"},
                   {WSI_TOKEN_POST_URI, "POST"},
                   {WSI_TOKEN_DELETE_URI, "DELETE"}};
    const char *method = "";
    for (size_t i = 0; i < G_N_ELEMENTS(METHODS); i++)
        method = lws_hdr_total_length(wsi, METHODS[i].token) ? METHODS[i].name : method;
    return (struct request){
        .method = method,
        .path = arena_strdup(arena, path),
        .query = copy_query(wsi, arena),
        .host = copy_header(wsi, arena, WSI_TOKEN_HOST),
        .origin = copy_header(wsi, arena, WSI_TOKEN_ORIGIN),
        .authorization = copy_header(wsi, arena, WSI_TOKEN_HTTP_AUTHORIZATION),
        .cookie = copy_header(wsi, arena, WSI_TOKEN_HTTP_COOKIE),
        .content_length = copy_header(wsi, arena, WSI_TOKEN_HTTP_CONTENT_LENGTH),
        .transfer_encoding = copy_header(wsi, arena, WSI_TOKEN_HTTP_TRANSFER_ENCODING),
        .accept_encoding = copy_header(wsi, arena, WSI_TOKEN_HTTP_ACCEPT_ENCODING),
        .if_none_match = copy_header(wsi, arena, WSI_TOKEN_HTTP_IF_NONE_MATCH),
    };
}

static void serve(struct connection *connection)
{
    const struct http_setup *setup = &connection->http->setup;
    enter(connection, PHASE_SERVING, 0);
    setup->serve(setup->context, connection->call);
}

static int on_request(struct connection *connection, const char *path)
{
    const struct http_setup *setup = &connection->http->setup;
    struct lws *wsi = connection->wsi;
    if (connection->phase != PHASE_WAITING)
        return -1;
    struct call *call = connection->call = call_create();
    const struct request *request = &call->request;
    call->connection = connection;
    call->request = read_request(wsi, call->arena, path);
    connection->body_sent = lws_hdr_total_length(wsi, WSI_TOKEN_HEAD_URI);
    connection->unread =
        request->content_length && g_ascii_strtoll(request->content_length, NULL, 10) > 0;
    /* libwebsockets loses its place in a connection when more follows a body. */
    connection->keep_alive = g_str_equal(request->method, "GET") && !request->content_length &&
                             !request->transfer_encoding;
    connection->head_sent = connection->owes_continue = false;
    connection->sent_bytes = 0;
    if (!setup->admit(setup->context, call)) {
        http_reply(call);
    } else if (call->body_bytes) {
        enter(connection, PHASE_READING, 0);
        connection->owes_continue = lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_EXPECT);
        lws_callback_on_writable(wsi);
    } else {
        serve(connection);
    }
    return 0;
}

static void on_body(struct connection *connection, const char *bytes, size_t size_bytes)
{
    struct call *call = connection->call;
    if (connection->phase != PHASE_READING)
        return;
    g_string_append_len(call->body, bytes,
                        (gssize)MIN(size_bytes, call->body_bytes - call->body->len));
    allow_for(connection, size_bytes);
}

static int on_body_end(struct connection *connection)
{
    if (!connection->unread)
        return connection->call && connection->call->body_bytes ? -1 : 0;
    connection->unread = false;
    if (connection->phase == PHASE_READING)
        serve(connection);
    return connection->phase == PHASE_DRAINING ? -1 : 0;
}

/* Appends the next part of the body. False when there is no more. */
static bool pull_body(struct connection *connection, GString *chunk)
{
    struct reply *reply = &connection->call->reply;
    size_t start = chunk->len;
    if (reply->stream.pull) {
        bool more = reply->stream.pull(reply->stream.context, chunk);
        if (chunk->len == start &&
            uv_now(connection->http->loop) >= connection->written_ms + HEARTBEAT_MS)
            g_string_append(chunk, ":\n\n");
        enter(connection, PHASE_WRITING, chunk->len);
        return more;
    }
    size_t size_bytes = reply->body ? g_bytes_get_size(reply->body) : reply->file_bytes;
    size_t count = MIN(size_bytes - connection->sent_bytes, CHUNK_BYTES);
    g_string_set_size(chunk, start + count);
    if (reply->body && count)
        memcpy(chunk->str + start,
               (const char *)g_bytes_get_data(reply->body, NULL) + connection->sent_bytes, count);
    else if (count && pread(fileno(reply->file), chunk->str + start, count,
                            (off_t)connection->sent_bytes) != (ssize_t)count) {
        g_string_truncate(chunk, start);
        return connection->keep_alive = false;
    }
    connection->sent_bytes += count;
    allow_for(connection, count);
    return connection->sent_bytes < size_bytes;
}

static int finish(struct connection *connection)
{
    g_clear_pointer(&connection->call, call_destroy);
    enter(connection, connection->keep_alive ? PHASE_WAITING : PHASE_DRAINING, 0);
    if (!connection->keep_alive)
        return connection->unread ? 0 : -1;
    return lws_http_transaction_completed(connection->wsi) ? -1 : 0;
}

static int on_writable(struct connection *connection)
{
    GString *chunk = g_string_set_size(connection->http->chunk, LWS_PRE);
    if (connection->phase == PHASE_READING && connection->owes_continue) {
        g_string_append(chunk, "HTTP/1.1 100 Continue\r\n\r\n");
        connection->owes_continue = false;
    } else if (connection->phase != PHASE_WRITING) {
        return 0;
    } else if (connection->head_sent && connection->body_sent) {
        return finish(connection);
    } else {
        if (!connection->head_sent)
            call_append_head(connection->call, connection->keep_alive, chunk);
        connection->head_sent = true;
        connection->body_sent = connection->body_sent || !pull_body(connection, chunk);
    }
    size_t size_bytes = chunk->len - LWS_PRE;
    if (size_bytes || connection->body_sent)
        lws_callback_on_writable(connection->wsi);
    if (size_bytes == 0)
        return 0;
    connection->written_ms = uv_now(connection->http->loop);
    if (lws_write(connection->wsi, (unsigned char *)chunk->str + LWS_PRE, size_bytes,
                  LWS_WRITE_HTTP) < 0)
        return -1;
    /* At once, since libwebsockets 4.3 hangs up on a request that comes before this call. */
    bool complete = connection->head_sent && connection->body_sent;
    return complete && connection->keep_alive ? finish(connection) : 0;
}

static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                    size_t size_bytes)
{
    struct connection *connection = wsi ? lws_get_opaque_user_data(wsi) : NULL;
    switch (reason) {
    case LWS_CALLBACK_HTTP:
        return connection ? on_request(connection, in) : -1;
    case LWS_CALLBACK_HTTP_BODY:
        if (connection)
            on_body(connection, in, size_bytes);
        return 0;
    case LWS_CALLBACK_HTTP_BODY_COMPLETION:
        return connection ? on_body_end(connection) : -1;
    case LWS_CALLBACK_HTTP_WRITEABLE:
        return connection ? on_writable(connection) : -1;
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
        return -1;
    case LWS_CALLBACK_CLOSED_HTTP:
    case LWS_CALLBACK_WSI_DESTROY:
        if (connection)
            forget(connection);
        return 0;
    default:
        return 0;
    }
}

void http_reply(struct call *call)
{
    struct connection *connection = call->connection;
    const struct reply *reply = &call->reply;
    if (!connection) {
        call_destroy(call);
        return;
    }
    connection->keep_alive &= !reply->stream.pull;
    enter(connection, PHASE_WRITING,
          reply->body ? g_bytes_get_size(reply->body) : reply->file_bytes);
    lws_callback_on_writable(connection->wsi);
}

void http_wake(struct call *call)
{
    if (call->connection)
        lws_callback_on_writable(call->connection->wsi);
}

/* So that clients with no token cannot shut the others out. */
static bool make_room(struct http *http)
{
    for (GList *link = http->connections.head; link && http->connections.length >= CONNECTIONS_MAX;
         link = link->next) {
        struct connection *connection = link->data;
        if (connection->phase != PHASE_SERVING && !(connection->call && connection->call->holder)) {
            hang_up(connection);
            break;
        }
    }
    return http->connections.length < CONNECTIONS_MAX;
}

static void on_acceptable(uv_poll_t *acceptor, int status, int events)
{
    struct http *http = acceptor->data;
    int fd = accept4(http->setup.listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        if (errno == EMFILE || errno == ENFILE)
            uv_poll_stop(acceptor); /* until the next sweep */
        return;
    }
    if (!make_room(http)) {
        close(fd);
        return;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct lws *wsi = lws_adopt_socket_vhost(http->vhost, fd);
    if (!wsi)
        return;
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){http, {.data = connection}, .wsi = wsi};
    g_queue_push_tail_link(&http->connections, &connection->link);
    lws_set_opaque_user_data(wsi, connection);
    enter(connection, PHASE_WAITING, 0);
}

static bool is_streaming(const struct connection *connection)
{
    return connection->phase == PHASE_WRITING && connection->call->reply.stream.pull;
}

static void on_restless(uv_poll_t *watcher, int status, int events)
{
    struct http *http = watcher->data;
    for (struct epoll_event event; epoll_wait(http->watch_fd, &event, 1, 0) == 1;) {
        struct connection *connection = event.data.ptr;
        connection->restless = true;
        connection->deadline_ms = uv_now(http->loop) + GRACE_MS;
        if (is_streaming(connection))
            hang_up(connection);
    }
}

static void on_sweep(uv_timer_t *sweeper)
{
    struct http *http = sweeper->data;
    for (GList *link = http->connections.head, *next; link; link = next) {
        struct connection *connection = link->data;
        next = link->next;
        /* A download or a stream may take longer than any timeout of theirs. */
        lws_set_timeout(connection->wsi, NO_PENDING_TIMEOUT, 0);
        if (uv_now(http->loop) >= connection->deadline_ms)
            hang_up(connection);
        else if (is_streaming(connection))
            lws_callback_on_writable(connection->wsi);
    }
    uv_poll_start(&http->acceptor, UV_READABLE, on_acceptable);
}

struct http *http_create(uv_loop_t *loop, const struct http_setup *setup)
{
    struct http *http = g_new(struct http, 1);
    *http = (struct http){*setup, loop, .watch_fd = epoll_create1(EPOLL_CLOEXEC),
                          .chunk = g_string_new(NULL)};
    if (http->watch_fd < 0)
        g_error("cannot serve: %s", g_strerror(errno));
    uv_poll_init(loop, &http->watcher, http->watch_fd);
    uv_poll_start(&http->watcher, UV_READABLE, on_restless);
    uv_poll_init_socket(loop, &http->acceptor, setup->listener);
    uv_timer_init(loop, &http->sweeper);
    http->acceptor.data = http->watcher.data = http->sweeper.data = http;
    return http;
}

bool http_start(struct http *http, struct error *error)
{
    static const struct lws_protocols PROTOCOLS[] = {{.name = "http", .callback = on_event}, {0}};
    /* Its messages can quote what clients send. */
    lws_set_log_level(0, NULL);
    const struct lws_context_creation_info info = {
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = PROTOCOLS,
        .options = LWS_SERVER_OPTION_LIBUV | LWS_SERVER_OPTION_EXPLICIT_VHOSTS |
                   (http->setup.key_path ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT : 0),
        .foreign_loops = (void **)&http->loop,
        .pcontext = &http->context,
        .ssl_cert_filepath = http->setup.certificate_path,
        .ssl_private_key_filepath = http->setup.key_path,
        .ssl_options_set = SSL_OP_NO_TLSv1 | SSL_OP_NO_TLSv1_1 | SSL_OP_NO_RENEGOTIATION,
        .alpn = "http/1.1",
        .gid = -1,
        .uid = -1,
        .fd_limit_per_thread = CONNECTIONS_MAX + CLOSING_MAX,
        .max_http_header_data = HEADERS_MAX_BYTES,
        .max_http_header_pool = CONNECTIONS_MAX + CLOSING_MAX,
        .pt_serv_buf_size = CHUNK_BYTES,
        .timeout_secs = NEVER_S,
        .timeout_secs_ah_idle = NEVER_S,
        .keepalive_timeout = NEVER_S,
    };
    http->context = plug_in_create_context(&info);
    if (!http->context)
        return error_set(error, STATUS_FAILED,
                         "cannot start libwebsockets on libuv; on Debian and Ubuntu, install "
                         "libwebsockets-evlib-uv");
    http->vhost = lws_create_vhost(http->context, &info);
    if (!http->vhost)
        return error_set(error, STATUS_FAILED, "libwebsockets cannot set up the server");
    uv_timer_start(&http->sweeper, on_sweep, 0, SWEEP_MS);
    return true;
}

void http_stop(struct http *http)
{
    uv_close((uv_handle_t *)&http->acceptor, NULL);
    uv_close((uv_handle_t *)&http->watcher, NULL);
    uv_close((uv_handle_t *)&http->sweeper, NULL);
    while (http->connections.head)
        hang_up(http->connections.head->data);
    lws_context_destroy(http->context);
}

void http_destroy(struct http *http)
{
    /* On a loop that is not its own, it takes a second call to free what the first has closed. */
    lws_context_destroy(http->context);
    close(http->watch_fd);
    g_string_free(http->chunk, TRUE);
    g_free(http);
}
