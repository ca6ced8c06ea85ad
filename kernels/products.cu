/* Checked matrix products. One block on each SM fills all its shared memory with the same operands,
 * multiplies them, and folds every bit of every result into one digest. A second kernel then
 * compares each SM's digest with the others', or with the CPU's.
 *
 * The CPU cannot repeat a tensor core's rounding, which no vendor documents. So it checks only
 * products of small whole numbers, where nothing is rounded. */
#include <type_traits>

#include "product_units.cuh"

constexpr unsigned PRODUCT_STEPS = 64, EXACT_STEPS = 8; /* pairs of slices in one product */
constexpr unsigned OPERANDS_PRODUCTS = 16;              /* from one set of operands */
constexpr unsigned HEAT_CHAINS = 8, HEAT_STEP_FMAS = 32;
constexpr unsigned SPARE_SHARED_BYTES = 3 << 10; /* CUDA takes 1 KiB for each block of any kernel */
constexpr unsigned PLANTED_THREAD = 77, PLANTED_SUM = 21;

static_assert(2 * HEAT_STEP_FMAS * BLOCK_THREADS * PRODUCT_STEPS == KERNEL_HEAT_OPERATIONS);

static __host__ __device__ int exact_operand(uint64_t seed, unsigned offset, int most)
{
    return static_cast<int>(static_cast<uint32_t>(random_bits(seed + offset)) % (2 * most + 1)) -
           most;
}

/* One-to-one in `word`, so a single wrong word always changes the digest. */
static __host__ __device__ uint32_t fold(uint32_t digest, uint32_t word)
{
    digest ^= word;
    return (digest << 13 | digest >> 19) * 0x9e3779b1u;
}

template <typename T> static __host__ __device__ uint32_t fold_bits(uint32_t digest, T value)
{
    uint32_t words[sizeof value / 4];
    memcpy(words, &value, sizeof value);
    for (uint32_t word : words)
        digest = fold(digest, word);
    return digest;
}

static __host__ __device__ uint64_t thread_part(unsigned thread, uint32_t digest)
{
    return scramble(uint64_t{thread} << 32 | digest);
}

static __device__ double value_of(double sum)
{
    return sum;
}

static __device__ double value_of(float sum)
{
    return sum;
}

static __device__ double value_of(uint32_t sum)
{
    return static_cast<int32_t>(sum);
}

static __device__ double value_of(__half2 sum)
{
    return double{__low2float(sum)} + __high2float(sum);
}

template <typename T> static __device__ double value_of(packed<T> sum)
{
    T value;
    memcpy(&value, &sum, sizeof value);
    return value;
}

template <typename unit>
static __device__ void make_operands(uint8_t *memory, unsigned size_bytes, uint64_t seed,
                                     bool exact)
{
    using a_type = typename unit::a_type;
    using b_type = typename unit::b_type;
    unsigned step = exact ? sizeof(a_type) : sizeof(uint64_t);
    __syncthreads();
    for (unsigned at = threadIdx.x * step; at < size_bytes; at += BLOCK_THREADS * step) {
        if (!exact)
            *reinterpret_cast<uint64_t *>(memory + at) =
                (scramble(scramble(seed + at)) & unit::kept) | unit::set;
        else if (at % SLICE_BYTES < offset_in_slice(ORDER, 0))
            *reinterpret_cast<a_type *>(memory + at) =
                a_type(static_cast<float>(exact_operand(seed, at, unit::exact_most)));
        else
            *reinterpret_cast<b_type *>(memory + at) =
                b_type(static_cast<float>(exact_operand(seed, at, unit::exact_most)));
    }
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); /* so that wgmma sees them */
#endif
    __syncthreads();
}

/* Goes through every pairing of a slice's A with a slice's B. */
struct slice_pairs {
    unsigned slices, a = 0, b = 0;
    __host__ __device__ void advance()
    {
        a = a + 1 == slices ? 0 : a + 1;
        b += a ? 1 : 2;
        b -= b >= slices ? slices : 0;
    }
};

/* fp32 work for the CUDA cores while the tensor cores multiply; see fma.cu for the recurrence. */
struct heat_chains {
    float x[HEAT_CHAINS], a, b;
    __device__ explicit heat_chains(uint64_t seed)
    {
        uint64_t key = seed + threadIdx.x * (HEAT_CHAINS + 2);
        a = static_cast<float>(random_share(key++) * 0x1p-20 - 1);
        b = static_cast<float>(random_share(key++));
        for (float &value : x)
            value = static_cast<float>(random_share(key++));
    }
    __device__ void step()
    {
#pragma unroll
        for (unsigned i = 0; i < HEAT_STEP_FMAS; i++)
            x[i % HEAT_CHAINS] = fmaf(x[i % HEAT_CHAINS], a, b);
    }
};

static __device__ unsigned this_sm()
{
    unsigned sm;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    return sm;
}

template <typename unit, bool heats>
static __global__ __launch_bounds__(BLOCK_THREADS, 1) void multiply(kernel_products work,
                                                                    unsigned slices,
                                                                    kernel_ballot *ballot)
{
    extern __shared__ __align__(256) uint8_t memory[];
    bool plants = this_sm() == work.planted_sm && threadIdx.x == PLANTED_THREAD;
    slice_pairs pair = {slices};
    heat_chains chains(work.seed);
    uint32_t digest = 0;
    for (unsigned product = 0; product < (work.exact ? 1 : work.count); product++) {
        if (product % OPERANDS_PRODUCTS == 0)
            make_operands<unit>(memory, slices * SLICE_BYTES, work.seed + (uint64_t{product} << 20),
                                work.exact);
        typename unit::sum sums[SUMS];
        memset(sums, 0, sizeof sums);
#pragma unroll 1
        for (unsigned step = 0; step < (work.exact ? EXACT_STEPS : PRODUCT_STEPS); step++) {
            unit::add(sums, memory + pair.a * SLICE_BYTES, memory + pair.b * SLICE_BYTES);
            pair.advance();
            if (heats)
                chains.step();
        }
        unit::finish(sums);
#pragma unroll
        for (unsigned n = 0; n < SUMS; n++) {
            typename unit::sum sum = sums[n];
            if (n == PLANTED_SUM && plants && product == 0)
                *reinterpret_cast<uint8_t *>(&sum) ^= 1;
            /* Adding zero turns -0 into 0. */
            digest = !heats && work.exact ? fold_bits(digest, value_of(sum) + 0.0)
                                          : fold_bits(digest, sum);
        }
        for (unsigned c = 0; heats && c < HEAT_CHAINS; c++)
            digest = fold_bits(digest, chains.x[c]);
    }
    atomicAdd(&ballot->digests[blockIdx.x], thread_part(threadIdx.x, digest));
    if (threadIdx.x == 0)
        ballot->sms[blockIdx.x] = this_sm();
}

/* Returns the digest that a block gives for exact work. */
template <typename unit> static uint64_t digest_on_cpu(uint64_t seed, unsigned slices)
{
    constexpr unsigned ELEMENT_BYTES = sizeof(typename unit::a_type);
    constexpr unsigned DEPTH = ROW_BYTES / ELEMENT_BYTES;
    int rows[2 * ORDER][DEPTH], sums[ORDER][ORDER] = {};
    slice_pairs pair = {slices};
    for (unsigned step = 0; step < EXACT_STEPS; step++, pair.advance()) {
        for (unsigned row = 0; row < 2 * ORDER; row++)
            for (unsigned k = 0; k < DEPTH; k++)
                rows[row][k] = exact_operand(seed,
                                             (row < ORDER ? pair.a : pair.b) * SLICE_BYTES +
                                                 offset_in_slice(row, k * ELEMENT_BYTES),
                                             unit::exact_most);
        for (unsigned i = 0; i < ORDER; i++)
            for (unsigned j = 0; j < ORDER; j++)
                for (unsigned k = 0; k < DEPTH; k++)
                    sums[i][j] += rows[i][k] * rows[ORDER + j][k];
    }
    uint64_t whole = 0;
    for (unsigned thread = 0; thread < BLOCK_THREADS; thread++) {
        uint32_t digest = 0;
        for (unsigned n = 0; n < SUMS; n++)
            digest =
                fold_bits<double>(digest, sums[row_of_sum(thread, n)][column_of_sum(thread, n)]);
        whole += thread_part(thread, digest);
    }
    return whole;
}

/* One thread for each block of `multiply`. Without the CPU's answer, a digest is right if most
 * blocks have it. It leaves the ballot empty for the next launch. */
static __global__ void judge(kernel_ballot *ballot, bool has_answer, uint64_t answer,
                             kernel_tally *tally)
{
    uint64_t digest = ballot->digests[threadIdx.x];
    unsigned sm = ballot->sms[threadIdx.x] % KERNEL_SMS_MAX, agreeing = 0;
    for (unsigned other = 0; other < blockDim.x; other++)
        agreeing += ballot->digests[other] == digest;
    atomicOr(&tally->checked_sms[sm / 64], 1ull << sm % 64);
    if (has_answer ? digest != answer : 2 * agreeing <= blockDim.x) {
        atomicOr(&tally->wrong_sms[sm / 64], 1ull << sm % 64);
        atomicAdd(&tally->mismatches, 1ull);
    }
    __syncthreads();
    ballot->digests[threadIdx.x] = 0;
}

/* A block takes more than half of an SM's shared memory, so no two blocks share an SM. */
template <typename unit, bool heats = false>
static cudaError_t launch(cudaStream_t stream, kernel_products work, kernel_ballot *ballot,
                          kernel_tally *tally)
{
    int device, most_bytes;
    cudaFuncAttributes compiled;
    cudaError_t code;
    if ((code = cudaGetDevice(&device)) ||
        (code = cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                       device)) ||
        (code = cudaFuncGetAttributes(&compiled, multiply<unit, heats>)))
        return code;
    /* A B200 does fp8's mma in fp16. Its fp8 units need tcgen05, which we lack. */
    bool emulated = std::is_same_v<unit, tensor_fp8> && compiled.binaryVersion >= 100 &&
                    compiled.binaryVersion < 120;
    if (compiled.ptxVersion < unit::least_capability || emulated || work.sm_count > KERNEL_SMS_MAX)
        return cudaErrorNotSupported;
    unsigned slices = (most_bytes - (heats ? SPARE_SHARED_BYTES : 0)) / SLICE_BYTES;
    if ((code = cudaFuncSetAttribute(multiply<unit, heats>,
                                     cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     slices * SLICE_BYTES)))
        return code;
    multiply<unit, heats>
        <<<work.sm_count, BLOCK_THREADS, slices * SLICE_BYTES, stream>>>(work, slices, ballot);
    if ((code = cudaGetLastError()))
        return code;
    judge<<<1, work.sm_count, 0, stream>>>(
        ballot, work.exact, work.exact ? digest_on_cpu<unit>(work.seed, slices) : 0, tally);
    return cudaGetLastError();
}

cudaError_t kernel_core_products(cudaStream_t stream, kernel_number number, kernel_products work,
                                 kernel_ballot *ballot, kernel_tally *tally)
{
    auto chosen = number == KERNEL_FP64   ? launch<core_fp64>
                  : number == KERNEL_FP32 ? launch<core_fp32>
                  : number == KERNEL_FP16 ? launch<core_fp16>
                                          : launch<core_int32>;
    return chosen(stream, work, ballot, tally);
}

cudaError_t kernel_tensor_products(cudaStream_t stream, kernel_number number, kernel_products work,
                                   kernel_ballot *ballot, kernel_tally *tally)
{
    auto chosen = number == KERNEL_FP64   ? launch<tensor_fp64>
                  : number == KERNEL_FP32 ? launch<tensor_tf32>
                  : number == KERNEL_FP16 ? launch<tensor_fp16>
                  : number == KERNEL_BF16 ? launch<tensor_bf16>
                  : number == KERNEL_FP8  ? launch<tensor_fp8>
                                          : launch<tensor_int8>;
    return chosen(stream, work, ballot, tally);
}

cudaError_t kernel_heat(cudaStream_t stream, kernel_products work, kernel_ballot *ballot,
                        kernel_tally *tally)
{
    return launch<tensor_fp16, true>(stream, work, ballot, tally);
}
