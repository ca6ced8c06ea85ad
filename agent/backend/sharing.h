/* The operations by which the GPUs of several hosts reach one another's memory. They follow the
 * rules of backend.h. */
#pragma once

#include "backend/backend.h"

enum {
    HANDLE_BYTES = 64,
    /* A shared gate waits for a controller's round trip. No GPU behind one drives a display. */
    SHARED_GATE_TIMEOUT_MS = 1000,
};

struct handle {
    uint8_t bytes[HANDLE_BYTES];
};

/* One stream of the group leads: it waits for its own host's gate, and then stores `value` in
 * `flag`. All the others wait for that value. */
struct shared_gate {
    struct span flag;
    uint64_t value; /* never used before */
    bool leads;
};

struct sharing_ops {
    /* Makes a small allocation for other hosts, and frees it. Only this tells whether IMEX allows
     * one. No other call is made where it has failed. */
    bool (*probe)(struct backend *, uint32_t gpu, struct error *);

    /* Allocates memory that `gpu` can address, and that others can import. */
    bool (*share)(struct backend *, uint32_t gpu, uint64_t size_bytes, struct buffer **,
                  struct handle *, struct error *);
    /* Of another process's memory, and of the same size. `gpu` is one that will use it. */
    bool (*import)(struct backend *, uint32_t gpu, const struct handle *, uint64_t size_bytes,
                   struct buffer **, struct error *);
    /* Lets `gpu` address shared, imported or bound multicast memory. Peer access plays no part. */
    bool (*grant)(struct backend *, struct buffer *, uint32_t gpu, struct error *);

    /* Multicast memory is made by one host and imported by the others. Each adds its GPUs. Once all
     * `members` have been added, each binds the whole of a buffer that it shared for each GPU. */
    bool (*multicast_create)(struct backend *, uint32_t gpu, uint32_t members, uint64_t size_bytes,
                             struct buffer **, struct handle *, struct error *);
    bool (*multicast_import)(struct backend *, uint32_t gpu, const struct handle *,
                             uint64_t size_bytes, struct buffer **, struct error *);
    bool (*multicast_add)(struct backend *, struct buffer *multicast, uint32_t gpu, struct error *);
    bool (*multicast_bind)(struct backend *, struct buffer *multicast, struct buffer *shared,
                           struct error *);

    /* As gate_hold, for up to SHARED_GATE_TIMEOUT_MS. Every host then calls gate_open. */
    bool (*gate_hold)(struct backend *, struct stream *, const struct shared_gate *,
                      struct error *);
};

#define SHARING_NO_IMEX                                                                            \
    "the agent's user has no IMEX channel; start nvidia-imex, and let that user open a channel "   \
    "in /dev/nvidia-caps-imex-channels"
#define SHARING_NO_MULTICAST "its GPUs do not support multicast memory"
