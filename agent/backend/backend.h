/* The narrow table of GPU operations that the runners measure through. CUDA and the simulator both
 * implement it, with CUDA's rules. GPUs are named by their index in the facts.
 *
 * A failed call gives STATUS_UNSUPPORTED where the hardware or a library lacks something,
 * STATUS_INVALID where the host's set-up is in the way, and STATUS_FAILED for a fault. One thread
 * makes all calls. */
#pragma once

#include <stdint.h>

#include "catalogue/round_kinds.h"
#include "proto/facts.pb-c.h"

struct backend;
struct buffer;
struct collectives;
struct rdma;
struct stream;
struct event;
struct storage;
struct sharing_ops;

struct allocation {
    Fb__Endpoint__Kind kind;
    uint32_t index;
    uint64_t size_bytes;
    bool anywhere;         /* host memory need not lie on any given NUMA node */
    struct buffer *buffer; /* the result; NULL on failure */
    struct error error;
};

/* A range of a buffer. Offsets and sizes are multiples of 16 bytes; for stripes and bulk copies, of
 * 4 KiB. */
struct span {
    struct buffer *buffer;
    uint64_t offset_bytes;
    uint64_t size_bytes;
};

/* What memory is filled with, so that it can be verified. A pattern is pseudo-random data that
 * depends on a seed and on the position. Poison is the pattern's complement. Striped memory
 * alternates between the two every 512 bytes. */
enum fill {
    FILL_PATTERN,
    FILL_POISON,
    FILL_EVEN_STRIPES,
    FILL_ODD_STRIPES
};

/* A memory test's pattern. Each 8-byte word is its base XOR `mask`. */
struct sweep_pattern {
    enum {
        SWEEP_NONE, /* there is nothing to check, or to write */
        SWEEP_ZERO,
        SWEEP_ADDRESS, /* the word's position */
        SWEEP_RANDOM,  /* a hash of its position and the seed */
    } base;
    uint64_t mask;
};

/* The GPU kernels. The names in backquotes are members of struct launch, and a kernel "tallies" by
 * adding to its stream's struct tally. */
enum kernel {
    KERNEL_FILL,  /* writes `fill` of (`seed`, `position_bytes`) to `dst` */
    KERNEL_CHECK, /* compares `src` with KERNEL_FILL's pattern; tallies mismatches */
    KERNEL_READ,  /* loads `src`, which must hold a filled pattern; tallies mismatches */
    KERNEL_COPY,  /* `src` to `dst` */
    KERNEL_COPY_BULK,
    /* Only these two may touch multicast memory. */
    KERNEL_COPY_MULTICAST, /* `dst` is multicast memory */
    KERNEL_SUM_MULTICAST,  /* `src` is multicast memory; `dst` gets the sums of its members' floats
                            */
    /* Copies even stripes from `src` to `dst` and odd ones back, each `count` times. */
    KERNEL_EXCHANGE,
    KERNEL_CHAIN, /* links the 128-byte lines of `dst` into a ring */
    /* Latency: each SM in turn follows `count` links of the ring in `src` that no SM has followed
     * yet, the first SM starting at `position_bytes`. Tallies the timed loads, their time, and the
     * chases that ended at the wrong line. */
    KERNEL_CHASE,
    KERNEL_CHASE_BULK,
    KERNEL_SPIN, /* one thread waits for `count` ns; tallies one */
    KERNEL_NEST, /* a chain of `count` kernels, each launched by the one before; tallies each */
    KERNEL_FMA,  /* `count` times FMA_OPERATIONS in `number`; tallies wrong results */
    /* `dst` is the workspace of a product of two square matrices of order `count` in `number`. */
    KERNEL_MATRIX_FILL,     /* makes random operands, and poisons the product */
    KERNEL_MATRIX_MULTIPLY, /* 2 × count³ operations */
    KERNEL_MATRIX_CHECK,    /* tallies wrong elements */
    KERNEL_TERM_FILL,       /* fills `dst` with the floats that rank `count` adds, from `seed` */
    KERNEL_SUM_CHECK, /* compares `src` with the sum of `count` ranks' floats; tallies mismatches */
    /* Compares `dst` with `expected`, and overwrites it with `written`. Tallies mismatches of 8
     * bytes, and the first wrong words. */
    KERNEL_SWEEP,
    /* Every SM does the same `count` matrix products in `number`, of operands from `seed`, and
     * those that differ from most are wrong. With `exact` it does one product of whole numbers, and
     * those that differ from the CPU are wrong. Tallies the checked SMs, and the wrong ones. */
    KERNEL_CORE_PRODUCTS,
    KERNEL_TENSOR_PRODUCTS,
    /* As KERNEL_TENSOR_PRODUCTS in fp16, with HEAT_OPERATIONS in fp32 beside each product. */
    KERNEL_HEAT,
};

enum {
    CHAIN_LINE_BYTES = 128,
    FMA_OPERATIONS = 1 << 24, /* a multiply-add counts as two operations */
    HEAT_OPERATIONS = 1 << 20,
    GATE_TIMEOUT_MS = 90,
    SMS_MAX = 256,
    WRONG_WORDS_MAX = 8,
};

struct launch {
    enum kernel kernel;
    struct span src, dst;
    enum fill fill;
    uint64_t seed;
    uint64_t position_bytes; /* where in the pattern, or ring, the work starts */
    uint64_t count;
    Fb__Number number;
    bool exact;
    struct sweep_pattern expected, written;
};

struct sm_set {
    uint64_t bits[SMS_MAX / 64]; /* a bit for each SM, by CUDA's number for it */
};

struct wrong_word {
    uint64_t position_bytes;
    uint64_t bits; /* those that differ, with the first byte's as the lowest */
};

/* What a stream's kernels have counted since it was last collected. */
struct tally {
    uint64_t count;
    uint64_t elapsed_ns;
    uint64_t mismatches;
    uint64_t first_mismatch_bytes; /* the lowest position in the pattern */
    struct sm_set checked_sms, wrong_sms;
    struct wrong_word wrong_words[WRONG_WORDS_MAX];
};

/* As in CUDA, it is an error to enable peer access that is enabled, or to disable what is not. */
enum peer_access {
    PEER_ACCESS_OFF,
    PEER_ACCESS_ON,
    PEER_ACCESS_RESET /* disables access, with no error if it was not enabled */
};

/* What other processes are doing on a GPU. */
struct occupancy {
    bool processes_known; /* false where compute processes are hidden from us */
    uint32_t processes;   /* compute processes other than this one */
    char process[96];     /* one such process, as "python (pid 4242)" */
    bool memory_known;
    /* Memory in use by any process, ours included, less the driver's own reserve. */
    uint64_t used_bytes;
    /* The part of `used_bytes` that Linux itself holds, where the GPU's memory is a NUMA node. */
    uint64_t system_bytes;
    uint64_t free_bytes;
};

struct backend_ops {
    /* Reads the host's facts without starting any GPU. With `survey`, reads only those that need no
     * CUDA. Fails when there is no driver or no GPU. Call it first, and once. The backend prepares
     * each GPU to run `streams` streams at once, or one for each GPU of the host if that is
     * more. */
    bool (*discover)(struct backend *, bool survey, uint32_t streams, struct arena *,
                     Fb__HostFacts **, struct error *);
    /* These five read sensors and counters, and leave out what cannot be read. */
    void (*sample)(struct backend *, uint32_t gpu, struct arena *, Fb__GpuSample *);
    void (*read_counters)(struct backend *, uint32_t gpu, struct arena *, Fb__ErrorCounters *);
    void (*read_host_counters)(struct backend *, struct arena *, Fb__HostCounters *);
    void (*read_nic_counters)(struct backend *, const Fb__Nic *, Fb__NicCounters *);
    void (*read_occupancy)(struct backend *, uint32_t gpu, struct occupancy *);

    /* Makes all the allocations in parallel, starting their GPUs as need be. Each succeeds or
     * fails by itself. Streams and events last as long as the backend, and so does a buffer unless
     * it is released. */
    void (*allocate)(struct backend *, struct allocation *, size_t count);
    /* One direction: lets `gpu` address the memory of `peer`, or stops it. */
    bool (*set_peer_access)(struct backend *, uint32_t gpu, uint32_t peer, enum peer_access,
                            struct error *);
    bool (*stream_create)(struct backend *, uint32_t gpu, struct stream **, struct error *);
    bool (*event_create)(struct backend *, uint32_t gpu, struct event **, struct error *);

    /* These four queue work on a stream. An event is recorded on its own GPU, and can be awaited on
     * any. */
    bool (*record)(struct backend *, struct stream *, struct event *, struct error *);
    bool (*await)(struct backend *, struct stream *, struct event *, struct error *);
    /* Between GPUs without peer access, a copy is staged through host memory. Staged and pageable
     * copies may block, so they are never queued behind a shut gate. */
    bool (*copy)(struct backend *, struct stream *, struct span dst, struct span src,
                 struct error *);
    /* A kernel's first launch on a GPU may block too. KERNEL_FILL and KERNEL_CHECK also accept host
     * memory that kernels cannot address; the CPU then does their work. */
    bool (*launch)(struct backend *, struct stream *, const struct launch *, struct error *);
    /* The gate holds streams back while their work is queued, so that all start together. This
     * shuts the gate, if it is open, and makes the stream wait behind it for up to
     * GATE_TIMEOUT_MS. */
    bool (*gate_hold)(struct backend *, struct stream *, struct error *);
    void (*gate_open)(struct backend *);
    /* Returns whether a stream stopped waiting by timing out since the gate was last shut. Call it
     * after `finish`. */
    bool (*gate_timed_out)(struct backend *);

    /* Waits for all the stream's work. */
    bool (*finish)(struct backend *, struct stream *, struct error *);
    /* Waits as `finish` does, then returns the stream's tally and clears it. */
    bool (*collect)(struct backend *, struct stream *, struct tally *, struct error *);
    /* Gives the time between two finished events of one GPU. */
    bool (*elapsed)(struct backend *, struct event *from, struct event *to, double *seconds,
                    struct error *);
    /* Does the work of KERNEL_CHECK on the CPU, for host memory that no stream is using. */
    void (*check_on_cpu)(struct backend *, const struct launch *, struct tally *);
    /* Seconds since the backend was made. */
    double (*now)(struct backend *);
    void (*pause)(struct backend *, double seconds);
    void (*destroy)(struct backend *);
    /* Creates an empty temporary file in `folder`, with room for `size_bytes`. See storage.h. */
    struct storage *(*storage_open)(struct backend *, const char *folder, uint64_t size_bytes,
                                    struct error *);
    /* Gives the seconds of CPU time that the host has spent outside this process, counted from some
     * fixed moment. Returns false where that cannot be read. */
    bool (*read_others_cpu)(struct backend *, double *cpu_s);
    /* Gives the memory that is free on a GPU. Aliases of one GPU each see no more than their share.
     */
    bool (*read_free_bytes)(struct backend *, uint32_t gpu, uint64_t *free_bytes, struct error *);
    /* Waits for the GPU's work, and frees a buffer of GPU memory that `allocate` made. */
    void (*release)(struct backend *, struct buffer *);
};

/* The first member of each backend's own struct. */
struct backend {
    const struct backend_ops *ops;
    struct collectives *collectives; /* see collective.h */
    const struct sharing_ops *sharing;
    struct rdma *rdma; /* see rdma.h; NULL in a build without it */
    /* As read_occupancy, but it leaves out the memory, and a second thread may call it at any time.
     * It is NULL in the simulator, whose clock only one thread may use. */
    void (*read_processes)(struct backend *, uint32_t gpu, struct occupancy *);
};
