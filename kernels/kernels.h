/* The GPU kernels. Each call queues one on `stream`, whose GPU must be current. Addresses and sizes
 * are multiples of 16 bytes. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    KERNEL_STRIPE_BYTES = 512,
    KERNEL_LINE_BYTES = 128,
    KERNEL_LANES = 32
};

/* In GPU memory, and all zeros to begin with. */
struct kernel_tally {
    unsigned long long count;
    unsigned long long elapsed_ns;
    unsigned long long mismatches;
    unsigned long long first_mismatch_complement; /* ~position, so that zero means none */
    unsigned int tickets, turn;                   /* the order in which SMs chase */
};

/* In host memory that every GPU can reach. */
struct kernel_flags {
    volatile uint32_t open;
    volatile uint32_t timed_out;
};

struct kernel_pattern {
    uint64_t seed;
    uint64_t position_bytes; /* of the first byte */
    unsigned poisoned;       /* bit 0: even stripes hold the complement; bit 1: odd ones do */
};

enum kernel_number {
    KERNEL_FP32,
    KERNEL_FP64,
    KERNEL_FP16,
    KERNEL_INT32,
    KERNEL_BF16,
    KERNEL_FP8,
    KERNEL_INT8,
};

/* Loads the gate's code, which could otherwise wait for another gate to open. */
cudaError_t kernel_gate_load(void);
cudaError_t kernel_gate(cudaStream_t stream, struct kernel_flags *gate, uint64_t timeout_ns);
/* The leader waits for `gate`, and then stores `value` in `flag`. The others wait for that value.
 * All report a time-out in their own host's `gate`. */
cudaError_t kernel_gate_shared(cudaStream_t stream, struct kernel_flags *gate, uint64_t *flag,
                               uint64_t value, int leads, uint64_t timeout_ns);
cudaError_t kernel_spin(cudaStream_t stream, uint64_t duration_ns, struct kernel_tally *tally);
cudaError_t kernel_nest(cudaStream_t stream, unsigned depth, struct kernel_tally *tally);

cudaError_t kernel_fill(cudaStream_t stream, void *dst, size_t size_bytes,
                        struct kernel_pattern pattern);
/* Compares with the plain pattern, whatever `poisoned` says. */
cudaError_t kernel_check(cudaStream_t stream, const void *src, size_t size_bytes,
                         struct kernel_pattern pattern, struct kernel_tally *tally);
/* The same two by the CPU, with the tally in host memory. */
void kernel_fill_on_cpu(void *dst, size_t size_bytes, struct kernel_pattern pattern);
void kernel_check_on_cpu(const void *src, size_t size_bytes, struct kernel_pattern pattern,
                         struct kernel_tally *tally);

/* The floats that a rank adds in an all-reduce, and a check of the sum over `ranks`. */
cudaError_t kernel_term_fill(cudaStream_t stream, void *dst, size_t size_bytes, uint64_t seed,
                             unsigned rank);
cudaError_t kernel_sum_check(cudaStream_t stream, const void *src, size_t size_bytes, uint64_t seed,
                             unsigned ranks, struct kernel_tally *tally);

cudaError_t kernel_copy_local(cudaStream_t stream, void *dst, const void *src, size_t size_bytes);
cudaError_t kernel_copy_link(cudaStream_t stream, void *dst, const void *src, size_t size_bytes,
                             unsigned sm_count);
/* Needs compute capability 9.0. */
cudaError_t kernel_copy_bulk(cudaStream_t stream, void *dst, const void *src, size_t size_bytes);
/* `dst` is multicast memory, which needs compute capability 9.0. */
cudaError_t kernel_copy_multicast(cudaStream_t stream, void *dst, const void *src,
                                  size_t size_bytes, unsigned sm_count);
/* Even stripes go from `a` to `b`, and odd ones back. */
cudaError_t kernel_exchange(cudaStream_t stream, void *a, void *b, size_t size_bytes,
                            unsigned repeats);

struct kernel_walk {
    const void *ring;
    unsigned lines;      /* in the ring */
    unsigned first_line; /* of the first SM */
    unsigned loads;      /* by each SM, of which the first is not timed */
    unsigned sm_count;
    int bulk; /* load by bulk asynchronous copies, which need compute capability 9.0 */
};
cudaError_t kernel_chain(cudaStream_t stream, void *ring, unsigned lines);
cudaError_t kernel_chase(cudaStream_t stream, struct kernel_walk chase, struct kernel_tally *tally);

/* Each block does 2^24 operations, and tallies the threads whose result is not their lane's. */
struct kernel_fma_answers {
    uint64_t lanes[KERNEL_LANES];
};
void kernel_fma_on_cpu(enum kernel_number number, struct kernel_fma_answers *answers);
cudaError_t kernel_fma(cudaStream_t stream, enum kernel_number number, unsigned blocks,
                       const struct kernel_fma_answers *answers, struct kernel_tally *tally);

/* c[i + j × order] is the sum over k of a[k + i × order] × b[k + j × order]. It has the operands'
 * type, except that fp8 gives bf16 and int8 gives int32. The order is a multiple of 32. */
struct kernel_matrices {
    void *a, *b, *c;
    unsigned order;
    enum kernel_number number;
};
cudaError_t kernel_matrix_fill(cudaStream_t stream, struct kernel_matrices matrices, uint64_t seed);
/* Works out again one element of every 32 × 32 tile. */
cudaError_t kernel_matrix_check(cudaStream_t stream, struct kernel_matrices matrices,
                                struct kernel_tally *tally);

#ifdef __cplusplus
}
#endif
