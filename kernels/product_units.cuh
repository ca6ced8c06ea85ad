/* How each kind of arithmetic unit adds the product of two operands in shared memory to a block's
 * 128 × 128 sums.
 *
 * A slice holds 128 rows of A and then 128 rows of B, each row 32 bytes of elements. The sum for
 * (i, j) grows by the dot product of A's row i and B's row j. Slices and sums are laid out as the
 * tensor instructions need them, which the PTX ISA describes under "Shared Memory Matrix Layout"
 * and "Matrix Fragments". */
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <string.h>

#include "device.cuh"

constexpr unsigned ORDER = 128, ROW_BYTES = 32, SLICE_BYTES = 2 * ORDER * ROW_BYTES;
constexpr unsigned SUMS = ORDER * ORDER / BLOCK_THREADS; /* that each thread holds */

/* Rows lie in groups of eight: the first 16 bytes of each, and then the other 16. */
__host__ __device__ inline unsigned offset_in_slice(unsigned row, unsigned byte)
{
    return row / 8 * 256 + byte / 16 * 128 + row % 8 * 16 + byte % 16;
}

__host__ __device__ inline unsigned row_of_sum(unsigned thread, unsigned nth)
{
    return thread / 32 * 16 + thread % 32 / 4 + nth % 4 / 2 * 8;
}

__host__ __device__ inline unsigned column_of_sum(unsigned thread, unsigned nth)
{
    return nth / 4 * 8 + thread % 4 * 2 + nth % 2;
}

/* The operands' types. Random bits become an operand by AND with `kept` and OR with `set`, which
 * for floats leaves the sign and the whole fraction random, and the size below 2. Whole numbers up
 * to `exact_most` multiply and add without rounding, in the fewest bits that any chip sums in. */
template <typename a, typename b, uint64_t kept_bits, uint64_t set_bits, int most> struct operands {
    using a_type = a;
    using b_type = b;
    static constexpr uint64_t kept = kept_bits, set = set_bits;
    static constexpr int exact_most = most;
};
using fp64_operands = operands<double, double, 0x807fffffffffffff, 0x3f80000000000000, 127>;
using fp32_operands = operands<float, float, 0x83ffffff83ffffff, 0x3c0000003c000000, 127>;
using fp16_operands = operands<__half, __half, 0x9fff9fff9fff9fff, 0x2000200020002000, 5>;
using bf16_operands =
    operands<__nv_bfloat16, __nv_bfloat16, 0x83ff83ff83ff83ff, 0x3c003c003c003c00, 127>;
using fp8_operands = operands<__nv_fp8_e4m3, __nv_fp8_e5m2, 0xbfbfbfbfbfbfbfbf, 0, 3>;
using int8_operands = operands<int8_t, int8_t, ~0ull, 0, 127>;
using int32_operands = operands<int32_t, int32_t, ~0ull, 0, 127>;

template <typename T> __device__ T load(const uint8_t *slice, unsigned row, unsigned byte)
{
    return *reinterpret_cast<const T *>(slice + offset_in_slice(row, byte));
}

/* The CUDA cores. An fp16 sum is a pair, for the even and the odd elements. */

__device__ inline uint32_t fma(uint32_t a, uint32_t b, uint32_t sum)
{
    return a * b + sum;
}

__device__ inline __half2 fma(__half2 a, __half2 b, __half2 sum)
{
    return __hfma2(a, b, sum);
}

template <typename its_operands, typename T> struct core_unit : its_operands {
    using sum = T;
    static constexpr int least_capability = 0;
    struct alignas(16) half_row {
        T at[16 / sizeof(T)];
    };

    static __device__ void add(T (&sums)[SUMS], const uint8_t *a, const uint8_t *b)
    {
#pragma unroll 1
        for (unsigned byte = 0; byte < ROW_BYTES; byte += 16) {
#pragma unroll
            for (unsigned n = 0; n < SUMS; n++) {
                auto x = load<half_row>(a, row_of_sum(threadIdx.x, n), byte);
                auto y = load<half_row>(b, ORDER + column_of_sum(threadIdx.x, n), byte);
#pragma unroll
                for (unsigned k = 0; k < 16 / sizeof(T); k++)
                    sums[n] = fma(x.at[k], y.at[k], sums[n]);
            }
        }
    }

    static __device__ void finish(T (&)[SUMS])
    {
    }
};

using core_fp64 = core_unit<fp64_operands, double>;
using core_fp32 = core_unit<fp32_operands, float>;
using core_fp16 = core_unit<fp16_operands, __half2>;
using core_int32 = core_unit<int32_operands, uint32_t>;

/* The tensor cores. A unit is empty in code for an architecture below its `least_capability`. */

#ifdef __CUDA_ARCH__
#define COMPILED_CAPABILITY (__CUDA_ARCH__ / 10)
#else
#define COMPILED_CAPABILITY 0
#endif

struct tensor_fp64 : fp64_operands {
    using sum = double;
    static constexpr int least_capability = 80;

    static __device__ void add(double (&sums)[SUMS], const uint8_t *a, const uint8_t *b)
    {
#if COMPILED_CAPABILITY >= 80
        unsigned byte = threadIdx.x % 4 * 8, group = threadIdx.x % 32 / 4;
#pragma unroll
        for (unsigned n = 0; n < SUMS; n += 2)
            asm volatile(
                "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                : "+d"(sums[n]), "+d"(sums[n + 1])
                : "d"(load<double>(a, row_of_sum(threadIdx.x, n), byte)),
                  "d"(load<double>(b, ORDER + n / 4 * 8 + group, byte)));
#endif
    }

    static __device__ void finish(double (&)[SUMS])
    {
    }
};

/* A sum in 32 bits, which the tensor instructions take in either kind of register. */
template <typename T> struct packed {
    uint32_t bits;
};

#define SUMS_4(n)                                                                                  \
    "+r"(sums[n].bits), "+r"(sums[n + 1].bits), "+r"(sums[n + 2].bits), "+r"(sums[n + 3].bits)

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

/* Hopper's tensor cores reach their full rate, and multiply fp8 at all, only through wgmma. */

__device__ inline uint64_t describe_rows(const uint8_t *slice, unsigned first_row)
{
    uint64_t address = __cvta_generic_to_shared(slice + offset_in_slice(first_row, 0));
    uint64_t next_bytes = offset_in_slice(0, 16), next_rows = offset_in_slice(8, 0);
    return address % (1 << 18) / 16 | next_bytes / 16 << 16 | next_rows / 16 << 32;
}

#define SUMS_16(n) SUMS_4(n), SUMS_4(n + 4), SUMS_4(n + 8), SUMS_4(n + 12)
#define ALL_SUMS SUMS_16(0), SUMS_16(16), SUMS_16(32), SUMS_16(48)

#define TENSOR_ADD(wgmma, options, ...)                                                            \
    asm volatile("wgmma.fence.sync.aligned;"                                                       \
                 "wgmma.mma_async.sync.aligned.m64n128" wgmma " {"                                 \
                 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"                          \
                 "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"                \
                 "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"                \
                 "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"                 \
                 "}, %64, %65, " options ";"                                                       \
                 "wgmma.commit_group.sync.aligned;"                                                \
                 "wgmma.wait_group.sync.aligned 1;"                                                \
                 : ALL_SUMS                                                                        \
                 : "l"(describe_rows(a, threadIdx.x / 128 * 64)), "l"(describe_rows(b, ORDER))     \
                 : "memory")
#define TENSOR_FINISH asm volatile("wgmma.wait_group.sync.aligned 0;" : ALL_SUMS::"memory")

#else

/* `mma` adds to sums %0 to %3, from A's words %4 to %7 and B's words %8 and %9. */
#define TENSOR_ADD(wgmma, options, mma)                                                            \
    unsigned byte = threadIdx.x % 4 * 4, row = row_of_sum(threadIdx.x, 0);                         \
    _Pragma("unroll") for (unsigned n = 0; n < SUMS; n += 4) asm volatile(                         \
        mma : SUMS_4(n) : "r"(load<uint32_t>(a, row, byte)),                                       \
        "r"(load<uint32_t>(a, row + 8, byte)), "r"(load<uint32_t>(a, row, byte + 16)),             \
        "r"(load<uint32_t>(a, row + 8, byte + 16)),                                                \
        "r"(load<uint32_t>(b, ORDER + 2 * n + row % 8, byte)),                                     \
        "r"(load<uint32_t>(b, ORDER + 2 * n + row % 8, byte + 16)))
#define TENSOR_FINISH

#endif

#define TENSOR_UNIT(name, its_operands, T, least, ...)                                             \
    struct name : its_operands {                                                                   \
        using sum = packed<T>;                                                                     \
        static constexpr int least_capability = least;                                             \
        template <int capability = COMPILED_CAPABILITY>                                            \
        static __device__ void add(sum (&sums)[SUMS], const uint8_t *a, const uint8_t *b)          \
        {                                                                                          \
            if constexpr (capability >= least) {                                                   \
                TENSOR_ADD(__VA_ARGS__);                                                           \
            }                                                                                      \
        }                                                                                          \
        static __device__ void finish(sum (&sums)[SUMS])                                           \
        {                                                                                          \
            TENSOR_FINISH;                                                                         \
        }                                                                                          \
    }

#define MMA(shape, types, sums, a, b)                                                              \
    "mma.sync.aligned." shape ".row.col." types " {" sums "}, {" a "}, {" b "}, {" sums "};"
#define MMA_WHOLE(shape, types) MMA(shape, types, "%0,%1,%2,%3", "%4,%5,%6,%7", "%8,%9")
/* Turing has only these smaller shapes. */
#define MMA_FP16(a, b) MMA("m16n8k8", "f32.f16.f16.f32", "%0,%1,%2,%3", a, b)
#define MMA_INT8(sums, a, b) MMA("m8n8k16", "s32.s8.s8.s32", sums, a, b)

#if COMPILED_CAPABILITY == 70 || COMPILED_CAPABILITY == 72

/* Volta's one mma makes four 8 × 8 products in a warp. Each thread's results are those of the
 * thread whose number has bits 0 and 2 swapped, so the two exchange them at the end. */
struct tensor_fp16 : fp16_operands {
    using sum = packed<float>;
    static constexpr int least_capability = 70;

    static __device__ unsigned partner()
    {
        return (threadIdx.x & ~5u) | (threadIdx.x & 1) << 2 | (threadIdx.x & 4) >> 2;
    }

    static __device__ void add(sum (&sums)[SUMS], const uint8_t *a, const uint8_t *b)
    {
        unsigned row = row_of_sum(partner(), threadIdx.x & 2);
        unsigned nth = threadIdx.x % 32 / 16 * 4 + threadIdx.x % 2;
        for (unsigned byte = 0; byte < ROW_BYTES; byte += sizeof(uint2)) {
            uint2 x = load<uint2>(a, row, byte);
#pragma unroll
            for (unsigned n = 0; n < SUMS; n += 8) {
                uint2 y = load<uint2>(b, ORDER + column_of_sum(partner(), n + nth), byte);
                asm volatile(
                    MMA("m8n8k4", "f32.f16.f16.f32", "%0,%1,%2,%3,%4,%5,%6,%7", "%8,%9", "%10,%11")
                    : SUMS_4(n), SUMS_4(n + 4)
                    : "r"(x.x), "r"(x.y), "r"(y.x), "r"(y.y));
            }
        }
    }

    static __device__ void finish(sum (&sums)[SUMS])
    {
#pragma unroll
        for (sum &one : sums)
            one.bits = __shfl_sync(~0u, one.bits, partner() % 32);
    }
};

#else
TENSOR_UNIT(tensor_fp16, fp16_operands, float, 70, "k16.f32.f16.f16", "1, 1, 1, 0, 0",
            MMA_FP16("%4,%5", "%8") MMA_FP16("%6,%7", "%9"));
#endif
TENSOR_UNIT(tensor_int8, int8_operands, int32_t, 75, "k32.s32.s8.s8", "1",
            MMA_INT8("%0,%1", "%4", "%8") MMA_INT8("%2,%3", "%5", "%8")
                MMA_INT8("%0,%1", "%6", "%9") MMA_INT8("%2,%3", "%7", "%9"));
TENSOR_UNIT(tensor_bf16, bf16_operands, float, 80, "k16.f32.bf16.bf16", "1, 1, 1, 0, 0",
            MMA_WHOLE("m16n8k16", "f32.bf16.bf16.f32"));
TENSOR_UNIT(tensor_tf32, fp32_operands, float, 80, "k8.f32.tf32.tf32", "1, 1, 1",
            MMA_WHOLE("m16n8k8", "f32.tf32.tf32.f32"));
/* CUDA 12.4 brought this mma. */
TENSOR_UNIT(tensor_fp8, fp8_operands, float, (CUDART_VERSION >= 12040 ? 89 : 1000),
            "k32.f32.e4m3.e5m2", "1, 1, 1", MMA_WHOLE("m16n8k32", "f32.e4m3.e5m2.f32"));
