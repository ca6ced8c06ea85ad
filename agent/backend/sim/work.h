/* One copy or kernel: whether CUDA would take it, what it costs, and what it does to memory. */
#pragma once

#include "sim/fabric.h"
#include "sim/memory.h"

struct sim_work {
    uint32_t gpu;
    bool copy_engine; /* then `launch` is a KERNEL_COPY that no kernel runs */
    struct launch launch;

    /* Set by sim_work_admit. Spans that the kernel does not use are cleared. */
    bool staged, pageable;
    bool on_cpu; /* a fill or check of memory that kernels cannot reach */
    uint32_t traits;
    bool far;             /* it crosses the fabric, between shared buffers */
    uint32_t far_mishaps; /* a bit for each that a GPU at the other end brings on it */
    uint64_t gate;        /* tells apart the gates that far work is queued behind; 0 for none */
};

/* rules.c */

bool sim_work_admit(const struct sim_machine *machine, struct sim_work *work, struct error *error);
bool sim_span_valid(struct span span, uint64_t alignment_bytes, struct error *error);
/* The GPU whose fault brings that mishap on this work, or -1. */
int sim_work_struck(const struct sim_machine *machine, const struct sim_work *work,
                    enum sim_mishap mishap);

/* cost.c */

/* Starts the work: gives its load, and warms the GPUs and caches that it touches. */
void sim_work_start(struct sim_machine *machine, const double *capacities,
                    const struct sim_work *work, double now_s, struct sim_load *load);

/* effect.c */

void sim_work_complete(struct sim_machine *machine, const struct sim_work *work, double duration_s,
                       struct tally *tally);

#define SIM_OVERHEAD_S 2.5e-6 /* from the head of its queue to its first byte or instruction */
