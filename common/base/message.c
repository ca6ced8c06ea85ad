#include "base/message.h"

#include <math.h>
#include <string.h>

#include "base/field.h"

struct budget {
    struct arena *arena;
    size_t left_bytes;
};

static void *budget_alloc(void *context, size_t size_bytes)
{
    struct budget *budget = context;
    if (size_bytes > budget->left_bytes)
        return NULL;
    budget->left_bytes -= MIN(MAX(size_bytes, 16), budget->left_bytes);
    return arena_alloc(budget->arena, size_bytes);
}

static void budget_free(void *context, void *memory)
{
}

static ProtobufCMessage *unpack(struct budget budget, const ProtobufCMessageDescriptor *type,
                                const void *data, size_t size_bytes)
{
    ProtobufCAllocator allocator = {budget_alloc, budget_free, &budget};
    return protobuf_c_message_unpack(type, &allocator, size_bytes, data);
}

static bool check_messages(ProtobufCMessage *const *messages, size_t count, struct error *error);

static bool check_text(const ProtobufCFieldDescriptor *field, const char *text, struct error *error)
{
    size_t size_bytes = strlen(text);
    if (size_bytes > MESSAGE_STRING_MAX_BYTES)
        return error_set(error, STATUS_INVALID, "field %s is longer than %d bytes", field->name,
                         MESSAGE_STRING_MAX_BYTES);
    return g_utf8_validate(text, -1, NULL) ||
           error_set(error, STATUS_INVALID, "field %s is not UTF-8", field->name);
}

static bool refuse_number(const ProtobufCFieldDescriptor *field, struct error *error)
{
    return error_set(error, STATUS_INVALID, "field %s is not a finite number", field->name);
}

/* Checks one field of each of the messages. */
static bool check_field(ProtobufCMessage *const *messages, size_t count,
                        const ProtobufCFieldDescriptor *shared, struct error *error)
{
    const ProtobufCFieldDescriptor field = *shared; /* so that it stays in registers */
    size_t left;
    if (field.type == PROTOBUF_C_TYPE_FLOAT) {
        for (size_t i = 0; i < count; i++)
            for (const float *next = field_items(messages[i], &field, &left); left--; next++)
                if (!isfinite(*next))
                    return refuse_number(shared, error);
    } else if (field.type == PROTOBUF_C_TYPE_MESSAGE) {
        for (size_t i = 0; i < count; i++) {
            ProtobufCMessage **parts = field_items(messages[i], &field, &left);
            if (left && *parts && !check_messages(parts, left, error))
                return false;
        }
    } else if (field.type == PROTOBUF_C_TYPE_STRING) {
        for (size_t i = 0; i < count; i++)
            for (char **next = field_items(messages[i], &field, &left); left--; next++)
                if (*next && !check_text(shared, *next, error))
                    return false;
    } else if (field.type == PROTOBUF_C_TYPE_DOUBLE) {
        for (size_t i = 0; i < count; i++)
            for (const double *next = field_items(messages[i], &field, &left); left--; next++)
                if (!isfinite(*next))
                    return refuse_number(shared, error);
    }
    return true;
}

/* Checks one or more messages of the same type. It goes field by field, so that a long list has
 * each field's type tested only once. The depth is bounded because no schema defines a recursive
 * message. */
static bool check_messages(ProtobufCMessage *const *messages, size_t count, struct error *error)
{
    const ProtobufCMessageDescriptor *type = messages[0]->descriptor;
    /* Refuse field number 0. protobuf-c decodes it if its tag is padded to several bytes, but
     * encodes it in one byte, which it cannot decode. Such a message could not be copied or stored.
     */
    for (size_t m = 0; m < count; m++)
        for (unsigned i = 0; i < messages[m]->n_unknown_fields; i++)
            if (messages[m]->unknown_fields[i].tag == 0)
                return error_set(error, STATUS_INVALID, "malformed %s message", type->short_name);
    for (unsigned f = 0; f < type->n_fields; f++)
        if (!check_field(messages, count, &type->fields[f], error))
            return false;
    return true;
}

void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = arena_alloc(arena, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

void *message_copy(struct arena *arena, const ProtobufCMessage *message)
{
    g_autoptr(GBytes) bytes = message_encode(message);
    return unpack((struct budget){arena, SIZE_MAX}, message->descriptor,
                  g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

GBytes *message_encode(const ProtobufCMessage *message)
{
    uint8_t *data = g_malloc(protobuf_c_message_get_packed_size(message) + 1);
    return g_bytes_new_take(data, protobuf_c_message_pack(message, data));
}

void *message_decode(struct arena *arena, const ProtobufCMessageDescriptor *type, const void *data,
                     size_t size_bytes, struct error *error)
{
    if (size_bytes > MESSAGE_MAX_BYTES) {
        error_set(error, STATUS_INVALID, "a message of %zu bytes is over the limit of %d",
                  size_bytes, MESSAGE_MAX_BYTES);
        return NULL;
    }
    ProtobufCMessage *message =
        unpack((struct budget){arena, MESSAGE_DECODED_MAX_BYTES}, type, data, size_bytes);
    if (!message) {
        error_set(error, STATUS_INVALID, "malformed %s message", type->short_name);
        return NULL;
    }
    return check_messages(&message, 1, error) ? message : NULL;
}
