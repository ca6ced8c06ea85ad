/* An HTTP/1.1 server on a libuv event loop, with limits on connections and on slow clients. It
 * hides libwebsockets from its callers. */
#pragma once

#include <uv.h>

#include "console/http/call.h"
#include "console/http/https_certificate.h"

struct http_setup {
    int listener;                            /* a listening socket, which the caller closes */
    const char *certificate_path, *key_path; /* NULL for no TLS */
    /* Points to the certificate for new handshakes. The caller may replace it while the server
     * runs. */
    struct https_certificate *const *certificate;

    /* Called when the headers have arrived. It sets the call's body_bytes, or sets an error reply
     * and returns false. */
    bool (*admit)(void *context, struct call *call);
    /* Called when the body has arrived too. The callback owns the call until it passes it to
     * client_reply. */
    void (*serve)(void *context, struct call *call);
    void *context;
};

struct http;

/* Even if http_start fails, call http_stop and then http_destroy. */
struct http *http_create(uv_loop_t *loop, const struct http_setup *setup);
bool http_start(struct http *http, struct error *error);
/* Closes every connection, and accepts no more. */
void http_stop(struct http *http);
/* Runs the event loop to its end. No other thread may be opening files by then: libwebsockets 4.1
 * closes its eventfd twice (lws_destroy_event_pipe), and the number could have been reused. */
void http_destroy(struct http *http);
