#include "daemon/connection.h"

#include <malloc.h>

#include "net/address.h"
#include "net/channel.h"
#include "net/protocol.h"
#include "net/tls_certificate.h"

enum {
    STRANGERS_MAX = 64,
    CONTROLLERS_MAX = 64,
    PROGRESS_INTERVAL_MS = 500,
    SILENT_BEATS_MAX = PROTOCOL_SILENCE_MS / PROTOCOL_HEARTBEAT_MS,
};

struct connection {
    struct connection_pool *pool;
    struct channel *channel;
    struct tls_session *tls; /* owned by the channel */
    unsigned renewals;       /* the pool's `renewals` when the handshake began */
    struct address_text address;
    char *controller; /* the name in the peer's certificate; NULL during the handshake */
    uv_timer_t beat;
    unsigned silent_beats;
    bool is_socket_pair;
    bool refused; /* its handshake failed */

    struct watcher watcher;
    uint32_t next_sequence;
    Fb__Progress progress; /* as last sent */
    uint64_t progress_due_ms;
};

static void on_beat_closed(uv_handle_t *beat)
{
    g_autofree struct connection *connection = beat->data;
    /* Returns freed memory to the system. The agent idles for weeks beside real work, and glibc
     * would otherwise keep a job's peak. */
    if (connection->controller)
        malloc_trim(0);
    g_free(connection->controller);
}

static void dispose(struct connection *connection, void (*close_channel)(struct channel *channel))
{
    struct connection_pool *pool = connection->pool;
    g_queue_remove(connection->controller ? &pool->controllers : &pool->handshaking, connection);
    registry_leave(&connection->watcher);
    if (!pool->credentials)
        registry_cancel_all(pool->registry, "the controller has gone");
    close_channel(connection->channel);
    uv_close((uv_handle_t *)&connection->beat, on_beat_closed);
}

static void drop(struct connection *connection, const char *reason,
                 void (*close_channel)(struct channel *channel))
{
    if (connection->controller)
        log_line(&connection->pool->log, "dropped %s at %s: %s", connection->controller,
                 connection->address.host, reason);
    else if (!connection->refused)
        log_limited(&connection->pool->log, "refused %s: %s", connection->address.host, reason);
    dispose(connection, close_channel);
}

/* A job has hundreds of rounds, and a controller thousands of hosts, so most rounds' progress is
 * not sent. The last round's always is. */
static void send_progress(struct connection *connection, const Fb__Progress *progress)
{
    uint64_t now_ms = uv_now(connection->pool->loop);
    bool changed = progress->done != connection->progress.done ||
                   progress->total != connection->progress.total;
    if (!changed || (now_ms < connection->progress_due_ms && progress->done < progress->total))
        return;
    connection->progress = *progress;
    connection->progress_due_ms = now_ms + PROGRESS_INTERVAL_MS;
    channel_send(connection->channel, ENVELOPE(PROGRESS, progress, &connection->progress));
}

static void send_news(void *context)
{
    struct connection *connection = context;
    struct entry *entry = connection->watcher.entry;
    while (entry && !channel_is_congested(connection->channel)) {
        send_progress(connection, entry_progress(entry));
        Fb__Record *record = entry_take_record(entry, connection->next_sequence);
        if (!record)
            return;
        connection->next_sequence++;
        channel_send(connection->channel, ENVELOPE(RECORD, record, record));
        bool ended = record->body_case == FB__RECORD__BODY_END;
        fb__record__free_unpacked(record, NULL);
        if (!ended)
            continue;
        /* Leave the closing to the controller: if the agent closed, a slow controller might lose
         * the last records. */
        registry_leave(&connection->watcher);
        if (connection->pool->closing)
            dispose(connection, channel_close);
        return;
    }
}

static void send_reply(void *context, const Fb__GroupReply *reply)
{
    struct connection *connection = context;
    channel_send(connection->channel, ENVELOPE(REPLY, reply, (Fb__GroupReply *)reply));
}

static void refresh_credentials(struct connection_pool *pool)
{
    bool reloaded;
    struct error error;
    if (!tls_credentials_refresh(pool->credentials, &reloaded, &error))
        log_line(&pool->log, "keeping the old certificates: %s", error.message);
    if (reloaded) {
        pool->renewals++;
        log_line(&pool->log, "took up new certificates; %u revoked",
                 tls_credentials_revocations(pool->credentials));
    }
}

/* Returns false once the certificates have been read again, or a connection that was held open
 * would outlast a revocation. */
static bool is_still_trusted(const struct connection *connection)
{
    if (!connection->tls)
        return true;
    refresh_credentials(connection->pool);
    return connection->renewals == connection->pool->renewals &&
           tls_certificate_expires(tls_session_peer(connection->tls)) >= time(NULL);
}

static void refuse(struct connection *connection, const Fb__JobRequest *request,
                   struct error *error)
{
    log_line(&connection->pool->log, "refused job %.*s of %s at %s: %s", REQUEST_ID_MAX_BYTES,
             request->id, connection->controller, connection->address.host, error->message);
    Fb__Refusal refusal = FB__REFUSAL__INIT;
    refusal.reason = error->message;
    if (error->status == STATUS_BUSY)
        refusal.kind = FB__REFUSAL__KIND__BUSY;
    else if (error->status == STATUS_UNREACHABLE)
        refusal.kind = FB__REFUSAL__KIND__UNKNOWN_JOB;
    channel_send(connection->channel, ENVELOPE(REFUSAL, refusal, &refusal));
}

static void on_request(struct connection *connection, const Fb__JobRequest *request)
{
    struct error error;
    if (connection->watcher.entry) {
        drop(connection, "it asked for two jobs on one connection", channel_close);
    } else if (!is_still_trusted(connection)) {
        drop(connection, "its certificate must be checked again", channel_close);
    } else if (!registry_join(connection->pool->registry, request, &connection->watcher, &error)) {
        refuse(connection, request, &error);
    } else {
        Fb__Accepted accepted = FB__ACCEPTED__INIT;
        channel_send(connection->channel, ENVELOPE(ACCEPTED, accepted, &accepted));
        connection->next_sequence = request->from_sequence;
        fb__progress__init(&connection->progress);
        connection->progress_due_ms = 0;
        send_news(connection);
    }
}

static void on_message(void *context, const ProtobufCMessage *message)
{
    struct connection *connection = context;
    const Fb__Envelope *envelope = (const Fb__Envelope *)message;
    struct entry *entry = connection->watcher.entry;
    connection->silent_beats = 0;
    if (envelope->body_case == FB__ENVELOPE__BODY_JOB) {
        on_request(connection, envelope->job);
    } else if (envelope->body_case == FB__ENVELOPE__BODY_STORED) {
        registry_confirm(connection->pool->registry, envelope->stored->id, connection->controller);
    } else if (envelope->body_case == FB__ENVELOPE__BODY_STEP && entry) {
        entry_step(entry, envelope->step);
    } else if (envelope->body_case == FB__ENVELOPE__BODY_CANCEL && entry &&
               g_str_equal(envelope->cancel->id, entry_id(entry))) {
        g_autofree char *reason = g_strconcat("cancelled by ", connection->controller, NULL);
        entry_cancel(entry, reason);
    }
}

static void on_lost(void *context, const struct error *error)
{
    struct connection *connection = context;
    if (error->status == STATUS_UNREACHABLE) {
        dispose(connection, channel_abort);
    } else if (connection->controller) {
        drop(connection, error->message, channel_close);
    } else if (error->status != STATUS_REJECTED) {
        drop(connection, error->message, channel_abort);
    } else {
        /* Keep the connection until the next heartbeat, so that its TLS alert is delivered.
         * Meanwhile it counts among the handshakes. */
        log_limited(&connection->pool->log, "refused %s: %s", connection->address.host,
                    error->message);
        connection->refused = true;
        connection->silent_beats = SILENT_BEATS_MAX;
    }
}

static void on_beat(uv_timer_t *beat)
{
    struct connection *connection = beat->data;
    Fb__Heartbeat heartbeat = FB__HEARTBEAT__INIT;
    /* A socket pair never times out: it cannot be half open, and its controller may just be
     * suspended. */
    if (!connection->is_socket_pair && ++connection->silent_beats > SILENT_BEATS_MAX)
        drop(connection, "it has gone silent", channel_abort);
    else if (connection->controller && !channel_is_congested(connection->channel))
        channel_send(connection->channel, ENVELOPE(HEARTBEAT, heartbeat, &heartbeat));
}

static void greet(struct connection *connection, char *controller)
{
    struct connection_pool *pool = connection->pool;
    g_queue_remove(&pool->handshaking, connection);
    g_queue_push_tail(&pool->controllers, connection);
    connection->controller = controller;
    connection->silent_beats = 0;
    connection->watcher = (struct watcher){controller, connection->address.host, send_news,
                                           send_reply, .context = connection};

    Fb__Hello hello = FB__HELLO__INIT;
    hello.protocol = PROTOCOL_VERSION;
    hello.version = FLEETBW_VERSION;
    hello.keeps_results = registry_has_spool(pool->registry);
    hello.name = (char *)(pool->name ? pool->name : "");
    hello.holder = (Fb__Holder *)registry_holder(pool->registry);
    hello.revocations = pool->credentials ? tls_credentials_revocations(pool->credentials) : 0;
    channel_send(connection->channel, ENVELOPE(HELLO, hello, &hello));
}

/* Chooses a connection to drop: among those with no job, the oldest from the address that has the
 * most, so that one noisy machine displaces only itself. Returns NULL when all have a job. */
static struct connection *find_surplus(const GQueue *connections)
{
    struct connection *surplus = NULL;
    size_t most = 0;
    for (GList *link = connections->head; link; link = link->next) {
        struct connection *candidate = link->data;
        size_t count = 0;
        for (GList *later = link; later && !candidate->watcher.entry; later = later->next) {
            const struct connection *other = later->data;
            count +=
                !other->watcher.entry && g_str_equal(candidate->address.host, other->address.host);
        }
        if (count > most) {
            most = count;
            surplus = candidate;
        }
    }
    return surplus;
}

static void on_ready(void *context)
{
    struct connection *connection = context;
    GQueue *controllers = &connection->pool->controllers;
    if (controllers->length >= CONTROLLERS_MAX) {
        struct connection *idle = find_surplus(controllers);
        drop(idle ? idle : connection, "there are too many connections", channel_abort);
        if (!idle)
            return;
    }
    greet(connection, tls_certificate_name(tls_session_peer(connection->tls)));
}

static struct channel_options channel_options_of(struct connection *connection)
{
    return (struct channel_options){.incoming = &fb__envelope__descriptor,
                                    .max_frame_bytes = PROTOCOL_REQUEST_MAX_BYTES,
                                    .on_message = on_message,
                                    .on_lost = on_lost,
                                    .on_ready = on_ready,
                                    .on_drained = send_news,
                                    .context = connection};
}

static void enlist(struct connection_pool *pool, struct connection *connection)
{
    connection->pool = pool;
    uv_timer_init(pool->loop, &connection->beat);
    connection->beat.data = connection;
    uv_timer_start(&connection->beat, on_beat, PROTOCOL_HEARTBEAT_MS, PROTOCOL_HEARTBEAT_MS);
    g_queue_push_tail(&pool->handshaking, connection);
}

void connection_accept(struct connection_pool *pool, uv_stream_t *listener)
{
    struct connection *surplus =
        pool->handshaking.length >= STRANGERS_MAX ? find_surplus(&pool->handshaking) : NULL;
    if (surplus)
        drop(surplus, "there are too many handshakes under way", channel_abort);
    refresh_credentials(pool);

    struct connection *connection = g_new0(struct connection, 1);
    struct channel_options options = channel_options_of(connection);
    connection->renewals = pool->renewals;
    connection->tls = tls_session_create(pool->credentials, NULL);
    connection->channel = channel_accept(listener, connection->tls, &options);
    struct sockaddr_storage peer = {0};
    channel_peer_address(connection->channel, &peer);
    connection->address = address_format(&peer);
    enlist(pool, connection);
}

bool connection_adopt(struct connection_pool *pool, int in_fd, int out_fd, struct error *error)
{
    struct connection *connection = g_new0(struct connection, 1);
    struct channel_options options = channel_options_of(connection);
    connection->is_socket_pair = in_fd == out_fd;
    options.writes_blocks = !connection->is_socket_pair;
    connection->channel = channel_open_pipes(pool->loop, in_fd, out_fd, &options, error);
    if (!connection->channel) {
        g_free(connection);
        return false;
    }
    connection->address = (struct address_text){.host = "this machine"};
    enlist(pool, connection);
    greet(connection, g_utf8_make_valid(g_get_user_name(), -1));
    return true;
}

void connection_pool_close(struct connection_pool *pool)
{
    pool->closing = true;
    while (pool->handshaking.head)
        dispose(pool->handshaking.head->data, channel_abort);
    for (struct connection *idle; (idle = find_surplus(&pool->controllers));)
        dispose(idle, channel_close);
}
