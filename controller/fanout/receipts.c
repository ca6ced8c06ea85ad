#include "fanout/receipts.h"

#include "net/protocol.h"

enum {
    /* No heartbeat is sent meanwhile, so this must end before the agent gives up on us. */
    STORING_TIMEOUT_MS = PROTOCOL_SILENCE_MS - PROTOCOL_SLOW_HEARTBEAT_MS - 1000
};

struct receipt {
    struct channel *channel;
    size_t host;
    char *job_id;
    uint64_t deadline_ms;
};

void receipts_add(struct receipts *receipts, struct channel *channel, size_t host,
                  const char *job_id, uint64_t now_ms)
{
    channel_pause(channel, true); /* its callbacks belong to a session that has ended */
    struct receipt *receipt = g_new(struct receipt, 1);
    *receipt = (struct receipt){channel, host, g_strdup(job_id), now_ms + STORING_TIMEOUT_MS};
    g_queue_push_tail(&receipts->waiting, receipt);
}

void receipts_send(struct receipts *receipts, const struct fanout_observer *observer,
                   uint64_t now_ms)
{
    for (struct receipt *receipt; (receipt = g_queue_peek_head(&receipts->waiting));) {
        enum fanout_storing storing = observer->ask_storing(observer->context, receipt->host);
        if (storing == FANOUT_STORING && now_ms < receipt->deadline_ms)
            return;
        Fb__Stored stored = FB__STORED__INIT;
        stored.id = receipt->job_id;
        if (storing == FANOUT_STORED)
            channel_send(receipt->channel, ENVELOPE(STORED, stored, &stored));
        channel_close(receipt->channel);
        g_free(receipt->job_id);
        g_free(g_queue_pop_head(&receipts->waiting));
    }
}
