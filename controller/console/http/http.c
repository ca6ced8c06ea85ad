#include "console/http/http.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "console/http/client.h"
#include "console/http/event_loop_plugin.h"
#include "console/http/request.h"

enum {
    CONNECTIONS_MAX = 256,
    CLOSING_MAX = 64, /* libwebsockets keeps a closed connection until the next loop turn */
    SWEEP_MS = 250,
    NEVER_S = 30 * 24 * 3600 /* disables libwebsockets' timeouts; client.c has ours */
};

struct http {
    struct client_pool pool;
    struct lws_context *context;
    struct lws_vhost *vhost;
    uv_poll_t acceptor, watcher;
    uv_timer_t sweeper;
};

static void on_acceptable(uv_poll_t *acceptor, int status, int events)
{
    struct http *http = acceptor->data;
    int fd = accept4(http->pool.setup.listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        if (errno == EMFILE || errno == ENFILE)
            uv_poll_stop(acceptor); /* until the next sweep */
        return;
    }
    if (http->pool.clients.length >= CONNECTIONS_MAX && !client_pool_evict(&http->pool)) {
        close(fd);
        return;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct lws *wsi = lws_adopt_socket_vhost(http->vhost, fd);
    if (wsi)
        client_pool_add(&http->pool, wsi);
}

static void on_early_input(uv_poll_t *watcher, int status, int events)
{
    struct http *http = watcher->data;
    client_pool_handle_input(&http->pool);
}

static void on_sweep(uv_timer_t *sweeper)
{
    struct http *http = sweeper->data;
    client_pool_sweep(&http->pool);
    uv_poll_start(&http->acceptor, UV_READABLE, on_acceptable);
}

struct http *http_create(uv_loop_t *loop, const struct http_setup *setup)
{
    struct http *http = g_new(struct http, 1);
    *http = (struct http){
        .pool = {*setup, loop, epoll_create1(EPOLL_CLOEXEC), .chunk = g_string_new(NULL)}};
    if (http->pool.watch_fd < 0)
        g_error("cannot serve: %s", g_strerror(errno));
    uv_poll_init(loop, &http->watcher, http->pool.watch_fd);
    uv_poll_start(&http->watcher, UV_READABLE, on_early_input);
    uv_poll_init_socket(loop, &http->acceptor, setup->listener);
    uv_timer_init(loop, &http->sweeper);
    http->acceptor.data = http->watcher.data = http->sweeper.data = http;
    return http;
}

static int on_handshake(SSL *connection, void *context)
{
    const struct http *http = context;
    return https_certificate_present(*http->pool.setup.certificate, connection);
}

/* This callback is the only way to get the SSL_CTX that libwebsockets makes. */
static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                    size_t size_bytes)
{
    if (reason != LWS_CALLBACK_OPENSSL_LOAD_EXTRA_SERVER_VERIFY_CERTS)
        return client_on_event(wsi, reason, user, in, size_bytes);
    SSL_CTX_set_cert_cb(user, on_handshake, lws_context_user(lws_get_context(wsi)));
    return 0;
}

bool http_start(struct http *http, struct error *error)
{
    static const struct lws_protocols PROTOCOLS[] = {{.name = "http", .callback = on_event}, {0}};
    /* Turn libwebsockets' log off, since it can quote what clients send, such as tokens. */
    lws_set_log_level(0, NULL);
    const struct lws_context_creation_info info = {
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = PROTOCOLS,
        .options = LWS_SERVER_OPTION_LIBUV | LWS_SERVER_OPTION_EXPLICIT_VHOSTS |
                   (http->pool.setup.key_path ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT : 0),
        .foreign_loops = (void **)&http->pool.loop,
        .pcontext = &http->context,
        .user = http,
        .ssl_cert_filepath = http->pool.setup.certificate_path,
        .ssl_private_key_filepath = http->pool.setup.key_path,
        .ssl_options_set = SSL_OP_NO_TLSv1 | SSL_OP_NO_TLSv1_1 | SSL_OP_NO_RENEGOTIATION,
        .alpn = "http/1.1",
        .gid = -1,
        .uid = -1,
        .fd_limit_per_thread = CONNECTIONS_MAX + CLOSING_MAX,
        .max_http_header_data = HEADERS_MAX_BYTES,
        .max_http_header_pool = CONNECTIONS_MAX + CLOSING_MAX,
        .pt_serv_buf_size = CLIENT_CHUNK_BYTES,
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
    client_pool_close(&http->pool);
}

void http_destroy(struct http *http)
{
    /* With an event loop that it does not own, libwebsockets needs one call to close its handles,
     * and another to free them. */
    lws_context_destroy(http->context);
    uv_run(http->pool.loop, UV_RUN_DEFAULT);
    lws_context_destroy(http->context);
    close(http->pool.watch_fd);
    g_string_free(http->pool.chunk, TRUE);
    g_free(http);
}
