/* Detects other processes on the GPUs, before a job and during it, so that the job can give way.
 * On a real GPU, newcomer_watch.h usually sees a new process first.
 * Where the driver hides other processes, as in a container, it goes by the memory in use. */
#pragma once

#include "worker/resources.h"

struct busy_check {
    struct resources *resources;
    gpu_set gpus;                 /* the GPUs to watch; none when the job is forced */
    uint64_t own_bytes[GPUS_MAX]; /* the memory in use that is taken to be ours */
    uint64_t library_bytes;       /* what a library such as NCCL may also take on each GPU */
    uint64_t exported_bytes;      /* see Step.Open in proto/worker.proto */
    double polled_s;              /* when all the watched GPUs were last checked */
};

/* Sets each GPU's `busy` and `free_bytes` from one reading, so that they agree. If a watched GPU is
 * in use, it first waits up to two seconds, in case the other process is exiting. */
void busy_check_mark_facts(const struct busy_check *busy_check, struct arena *arena,
                           Fb__HostFacts *facts);

/* Counts the memory in use as ours, up to the most that this worker could have taken. Call it after
 * anything that allocates. */
void busy_check_note_own_memory(struct busy_check *busy_check);
/* Counts exactly so many more bytes as ours, or fewer if `bytes` is negative. */
void busy_check_add_own_memory(struct busy_check *busy_check, uint32_t gpu, int64_t bytes);

/* Fails with STATUS_BUSY if another process has begun to use a GPU. Every call checks `gpus`. A few
 * times a second, a call checks all the watched GPUs. */
bool busy_check_poll(struct busy_check *busy_check, gpu_set gpus, struct error *error);
