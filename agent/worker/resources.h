/* The GPU resources that a worker keeps for the whole job: pools of memory, streams, events and
 * peer access. Each is created once, when it is first needed. A pool is the one allocation, on a
 * GPU or in host memory, that all the buffers there are cut from. */
#pragma once

#include "backend/sharing.h"
#include "catalogue/round.h"
#include "proto/worker.pb-c.h"

/* Memory that several hosts can address. */
struct mapping {
    Fb__Endpoint__Kind kind;
    bool own; /* this worker allocated it */
    uint32_t rank, index;
    struct buffer *buffer;
    struct handle handle;
    gpu_set granted;      /* the local GPUs that may access it */
    gpu_set added, bound; /* for multicast memory: the local GPUs that are added and bound */
};

/* The link to the other hosts of a round (group_sync.h). `exchange` sends this host's values to the
 * controller and waits. It returns the answer, in `arena`, or NULL if none will come. */
struct sync_channel {
    const Fb__Vote *(*exchange)(void *context, const Fb__Vote *vote, struct arena *arena);
    void *context;
};

/* The file that the storage tests read. It is written once. */
struct job_file {
    const char *folder; /* NULL when the agent names none */
    struct storage *storage;
    uint64_t seed, size_bytes;
    bool written;
    struct error error; /* why the file could not be made */
};

enum {
    HEATER_LAUNCHES_MAX = 100
};

/* One GPU's arithmetic in a soak, which carries on from round to round (runners/soak.c). */
struct heater {
    struct stream *timed, *bridge;
    struct event *marks[HEATER_LAUNCHES_MAX + 1]; /* around the timed launches */
    struct event *bridge_end;                     /* NULL until the heater has started */
    bool bridged;                                 /* `bridge_end` has been recorded */
    double product_s;                             /* how long one product took in the last round */
    uint64_t products;                            /* in one launch */
};

/* Host memory that a round left holding a verified pattern (verify.h). */
struct kept_pattern {
    struct span span;
    uint64_t seed;
    uint64_t flows; /* the value of `resources.flows` during that round */
};

struct resources {
    struct backend *backend;
    const Fb__HostFacts *facts;
    GArray *pools;       /* each a struct allocation */
    GPtrArray *mappings; /* each a struct mapping */
    struct sync_channel sync_channel;
    GPtrArray *streams[GPUS_MAX];
    GPtrArray *events[GPUS_MAX];
    gpu_set peers[GPUS_MAX]; /* the GPUs that each GPU has peer access to */
    /* The GPUs in `peers` to which NCCL may, or may not, have turned access on. */
    gpu_set peers_left_by_nccl[GPUS_MAX];
    /* The GPUs whose sensors have been read during a copy to or from the host, and during
     * arithmetic. */
    gpu_set link_sampled, load_sampled;
    uint64_t flows;                                     /* how many flows the worker has prepared */
    struct kept_pattern kept_patterns[ROUND_FLOWS_MAX]; /* by the flow's place in that round */
    struct job_file file;
    struct buffer *rdma_host_memory[GPUS_MAX]; /* pinned near each GPU, for the RDMA runner */
    struct heater heaters[GPUS_MAX];
    double soak_round_s; /* how long the last round's copies took; 0 at first */
};

/* Calls one of the backend's operations. */
#define BACKEND(resources, operation, ...)                                                         \
    ((resources)->backend->ops->operation((resources)->backend, __VA_ARGS__))

void resources_init(struct resources *resources, struct backend *backend);
/* Destroys the backend too. */
void resources_fini(struct resources *resources);

/* Returns the backend's clock, in seconds. */
double resources_now(const struct resources *resources);
/* Stores a copy of the mapping, and returns the copy. */
struct mapping *resources_keep_mapping(struct resources *resources, const struct mapping *mapping);

/* Allocates those of the pools that do not exist yet, and returns whether there were any. Either
 * all the pools are shared with other hosts, or none is. With `anywhere`, host memory is not bound
 * to its GPU's NUMA node. */
bool resources_reserve(struct resources *resources, Fb__Pool *const *pools, size_t count,
                       bool anywhere);
/* Gives a range of the pool at `place`. If that pool could not be allocated, fails with that error,
 * so that only the rounds which use the pool fail. */
bool resources_span(const struct resources *resources, const Fb__Endpoint *place,
                    struct pool_range range, struct span *span, struct error *error);
/* As resources_span, for all of the pool. */
bool resources_whole_pool(const struct resources *resources, const Fb__Endpoint *place,
                          struct span *span, struct error *error);

/* Turns peer access on, both ways, for the round's direct pairs, and off for its staged pairs. A
 * round that takes all of a GPU's memory gets none, or each peer would have to map that memory.
 * NCCL turns peer access on by itself, so a later round first resets any that NCCL may have left
 * on. */
bool resources_connect(struct resources *resources, const Fb__Round *round, struct error *error);

/* Waits for every stream to finish, and discards the counts that its kernels have made. */
bool resources_drain(struct resources *resources, struct error *error);

/* These give the GPU's `nth` stream or event, and create it if need be. Creating one is not safe
 * while the gate is shut. */
bool resources_stream(struct resources *resources, uint32_t gpu, size_t nth, struct stream **stream,
                      struct error *error);
bool resources_event(struct resources *resources, uint32_t gpu, size_t nth, struct event **event,
                     struct error *error);
