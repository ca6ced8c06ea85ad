/* The constants and helpers that both ends of the protocol share. proto/wire.proto has the rules.
 */
#pragma once

#include "proto/wire.pb-c.h"

enum {
    PROTOCOL_VERSION = 1,
    PROTOCOL_DEFAULT_PORT = 7741,
    PROTOCOL_HEARTBEAT_MS = 2000,
    PROTOCOL_SLOW_HEARTBEAT_MS = 4000, /* a controller's, where it could dial again and attach */
    PROTOCOL_SILENCE_MS = 10000,       /* either end drops a connection after this long a silence */
    PROTOCOL_REQUEST_MAX_BYTES = 256 << 10, /* a frame from a controller */
    PROTOCOL_REPLY_MAX_BYTES = 1 << 20,     /* a frame from an agent */

    WORKER_SOCKET_FD = 3, /* a worker's socket to its agent */

    REQUEST_ID_MAX_BYTES = 512,
    REQUEST_TESTS_MAX = 256,
    REQUEST_CELLS_MAX = 2048,
    REQUEST_BUFFER_DEFAULT_MIB = 512, /* halved until the buffers fit in memory */
    REQUEST_BUFFER_MAX_MIB = 1 << 20,
    REQUEST_SAMPLES_DEFAULT = 3,
    REQUEST_SAMPLES_MAX = 1000,
    REQUEST_PASSES_MAX = 10000,
    REQUEST_SOAK_MAX_S = 30 * 24 * 3600,
};

/* Builds an envelope to send, as in `ENVELOPE(HELLO, hello, &hello)`. It lasts to the end of the
 * block. */
#define ENVELOPE(CASE, field, message)                                                             \
    (&(Fb__Envelope){.base = PROTOBUF_C_MESSAGE_INIT(&fb__envelope__descriptor),                   \
                     .body_case = FB__ENVELOPE__BODY_##CASE,                                       \
                     .field = (message)}                                                           \
          .base)

/* Returns a sentence that says which controller is measuring the host. The caller frees it. */
char *protocol_describe_holder(const Fb__Holder *holder);
/* That sentence contains these words in every release. They distinguish a host that another
 * controller is measuring from one that is busy with other work. */
#define PROTOCOL_HOLDER_WORDS " has been measuring it since "

/* Returns a bit for each GPU that the request selects. A request that names no GPU, or is NULL,
 * selects them all. */
uint32_t protocol_selected_gpus(const Fb__JobRequest *request);
