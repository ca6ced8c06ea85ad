/* The data that verifies an all-reduce. Each float of rank r is base + r × slope, with a base from
 * 1 to 1,024 and a slope from 1 to 4 that depend on its position. Up to 2,048 ranks, every partial
 * sum is a whole number below 2^24, so it is exact in whatever order the terms are added. */
#include "device.cuh"

/* The sum over `ranks` ranks, whose numbers add up to `rank_total`. */
static __device__ float4 sum_at(uint64_t seed, size_t i, unsigned ranks, unsigned rank_total)
{
    uint64_t bits = random_bits(seed + i);
    float sums[4];
#pragma unroll
    for (unsigned k = 0; k < 4; k++, bits >>= 16)
        sums[k] = static_cast<float>(ranks * (1 + static_cast<unsigned>(bits & 1023)) +
                                     rank_total * (1 + static_cast<unsigned>(bits >> 10 & 3)));
    return make_float4(sums[0], sums[1], sums[2], sums[3]);
}

static __global__ void fill_term(float4 *dst, size_t count, uint64_t seed, unsigned rank)
{
    size_t i = thread_index();
    if (i < count)
        dst[i] = sum_at(seed, i, 1, rank);
}

static __global__ void check_sum(const float4 *src, size_t count, uint64_t seed, unsigned ranks,
                                 kernel_tally *tally)
{
    size_t i = thread_index();
    if (i >= count)
        return;
    float4 seen = src[i], sum = sum_at(seed, i, ranks, ranks * (ranks - 1) / 2);
    if (seen.x != sum.x || seen.y != sum.y || seen.z != sum.z || seen.w != sum.w)
        tally_mismatch(tally, i * sizeof(float4));
}

cudaError_t kernel_term_fill(cudaStream_t stream, void *dst, size_t size_bytes, uint64_t seed,
                             unsigned rank)
{
    size_t count = size_bytes / sizeof(float4);
    fill_term<<<blocks_for(count, BLOCK_THREADS), BLOCK_THREADS, 0, stream>>>(
        static_cast<float4 *>(dst), count, seed, rank);
    return cudaGetLastError();
}

cudaError_t kernel_sum_check(cudaStream_t stream, const void *src, size_t size_bytes, uint64_t seed,
                             unsigned ranks, kernel_tally *tally)
{
    size_t count = size_bytes / sizeof(float4);
    check_sum<<<blocks_for(count, BLOCK_THREADS), BLOCK_THREADS, 0, stream>>>(
        static_cast<const float4 *>(src), count, seed, ranks, tally);
    return cudaGetLastError();
}
