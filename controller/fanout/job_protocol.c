#include "fanout/job_protocol.h"

#include <stdarg.h>
#include <string.h>

#include "base/message.h"
#include "fanout/unknown_values.h"
#include "net/protocol.h"

enum {
    HELLO_MAX_BYTES = 4096,
    /* In an encoded envelope: the record's field number, and the wire type of a submessage. */
    RECORD_TAG = FB__ENVELOPE__BODY_RECORD << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
};

void job_protocol_init(struct job_protocol *protocol, const Fb__JobRequest *request,
                       const char *host, uint32_t from_sequence)
{
    /* The job's id includes the host's name. Otherwise two names for one agent would share a job,
     * and one result would be stored as two hosts'. */
    *protocol = (struct job_protocol){host, .job_id = g_strconcat(request->id, "@", host, NULL)};
    if (request->stepped && *request->recovery_id)
        protocol->recovery_id = g_strconcat(request->recovery_id, "@", host, NULL);
    validator_init(&protocol->validator, request, from_sequence);
}

void job_protocol_fini(struct job_protocol *protocol)
{
    g_free(protocol->job_id);
    g_free(protocol->recovery_id);
    g_free(protocol->reason);
    arena_destroy(protocol->arena);
}

G_GNUC_PRINTF(3, 4)
static void end(struct job_protocol *protocol, enum host_state state, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    protocol->reason = g_strdup_vprintf(format, args);
    va_end(args);
    validator_cut_text(protocol->reason);
    protocol->state = state;
}

void job_protocol_break_off(struct job_protocol *protocol, const char *what)
{
    protocol->broken_off = true;
    end(protocol, HOST_ERROR,
        "the agent sent %s; if it is newer than this controller, upgrade the controller", what);
}

void job_protocol_leave(struct job_protocol *protocol)
{
    end(protocol, HOST_RUNNING, "%s", "");
}

static void hear_hello(struct job_protocol *protocol, const Fb__Hello *hello)
{
    if (protobuf_c_message_get_packed_size(&hello->base) > HELLO_MAX_BYTES) {
        job_protocol_break_off(protocol, "too long a hello");
        return;
    }
    arena_destroy(protocol->arena);
    protocol->arena = arena_create();
    protocol->hello = message_copy(protocol->arena, &hello->base);
    if (hello->protocol != PROTOCOL_VERSION)
        end(protocol, HOST_ERROR,
            "the agent speaks protocol %u and this controller %d; upgrade the older",
            hello->protocol, PROTOCOL_VERSION);
    else if (*hello->name && g_ascii_strcasecmp(hello->name, protocol->host) != 0)
        end(protocol, HOST_REJECTED,
            "the agent at that address is for the host \"%s\"; bring the inventory up to date",
            hello->name);
    else
        protocol->greeted = true;
}

static void hear_refusal(struct job_protocol *protocol, const Fb__Refusal *refusal)
{
    enum host_state state = HOST_ERROR;
    if (refusal->kind == FB__REFUSAL__KIND__BUSY)
        state = HOST_BUSY;
    else if (refusal->kind == FB__REFUSAL__KIND__UNKNOWN_JOB)
        state = protocol->cancelled ? HOST_CANCELLED : HOST_INTERRUPTED;
    end(protocol, state, "%s", refusal->reason);
}

static enum host_state state_after(const Fb__JobEnd *job_end)
{
    switch (job_end->state) {
    case FB__JOB_END__STATE__DONE:
        return HOST_DONE;
    case FB__JOB_END__STATE__BUSY:
        return HOST_BUSY;
    case FB__JOB_END__STATE__CANCELLED:
        return HOST_CANCELLED;
    default:
        return HOST_ERROR;
    }
}

static bool hear_record(struct job_protocol *protocol, struct arena *arena, Fb__Record *record)
{
    struct error error;
    protocol->accepted = true;
    protocol->record_replaced = unknown_values_replace_in_record(arena, record);
    if (!validator_accept(&protocol->validator, record, &error)) {
        job_protocol_break_off(protocol, error.message);
        return false;
    }
    if (record->body_case == FB__RECORD__BODY_END) {
        enum host_state state = state_after(record->end);
        protocol->ended = true;
        end(protocol, state, "%s", state == HOST_DONE ? "" : record->end->reason);
    }
    return true;
}

static bool hear_reply(struct job_protocol *protocol, struct arena *arena, Fb__GroupReply *reply)
{
    struct error error;
    unknown_values_replace_in_reply(arena, reply);
    if (!validator_check_reply(reply, &error))
        job_protocol_break_off(protocol, error.message);
    return !protocol->reason;
}

static bool hear_of_job(struct job_protocol *protocol, struct arena *arena, Fb__Envelope *envelope)
{
    switch (envelope->body_case) {
    case FB__ENVELOPE__BODY_REFUSAL:
        hear_refusal(protocol, envelope->refusal);
        return false;
    case FB__ENVELOPE__BODY_ACCEPTED:
        protocol->accepted = true;
        return true;
    case FB__ENVELOPE__BODY_RECORD:
        return hear_record(protocol, arena, envelope->record);
    case FB__ENVELOPE__BODY_REPLY:
        return !protocol->cancelled && hear_reply(protocol, arena, envelope->reply);
    case FB__ENVELOPE__BODY_PROGRESS:
    case FB__ENVELOPE__BODY_HEARTBEAT:
        return true;
    default: /* from a later release, or not for a controller */
        return false;
    }
}

bool job_protocol_receive(struct job_protocol *protocol, struct arena *arena,
                          Fb__Envelope *envelope)
{
    g_assert(!protocol->reason);
    if (protocol->greeted)
        return protocol->asked && hear_of_job(protocol, arena, envelope);
    if (envelope->body_case == FB__ENVELOPE__BODY_HELLO)
        hear_hello(protocol, envelope->hello);
    else
        job_protocol_break_off(protocol, "no hello");
    return protocol->greeted;
}

GBytes *job_protocol_record_as_sent(const struct job_protocol *protocol,
                                    ProtobufCBinaryData envelope)
{
    size_t size_bytes = protocol->record_replaced ? 0 : protocol->validator.unchanged_bytes;
    /* The envelope must be the tag, that size as a varint, and the record. Any other size could
     * hide what the validator did not count, such as fields that later ones have overwritten. */
    uint8_t header[1 + 10] = {RECORD_TAG};
    size_t header_bytes = 1;
    for (size_t rest = size_bytes; rest; rest >>= 7)
        header[header_bytes++] = (rest & 0x7f) | (rest > 0x7f ? 0x80 : 0);
    if (!size_bytes || envelope.len != header_bytes + size_bytes ||
        memcmp(envelope.data, header, header_bytes) != 0)
        return NULL;
    return g_bytes_new(envelope.data + header_bytes, size_bytes);
}

void job_protocol_prepare_request(struct job_protocol *protocol, Fb__JobRequest *request)
{
    request->id = protocol->job_id;
    if (protocol->recovery_id)
        request->recovery_id = protocol->recovery_id;
    request->from_sequence = protocol->validator.next_sequence;
    request->attach |= protocol->accepted || protocol->cancelled;
    protocol->asked = protocol->started = true;
}

bool job_protocol_owes_receipt(const struct job_protocol *protocol)
{
    return protocol->ended && protocol->hello->keeps_results;
}

void job_protocol_hang_up(struct job_protocol *protocol)
{
    protocol->greeted = protocol->asked = false;
}
