#include "catalogue/catalogue.h"

#include <math.h>

enum {
    TINY_COPY_BYTES = 16
};

/* One flow alone, in one direction. */
static const struct test_margins STEADY = {STEADY_WARN, STEADY_FAIL, .steady = true};
/* Two-way pairs, latencies, and arithmetic that runs into the power limit. */
static const struct test_margins LOOSE = {.warn = 0.15, .fail = 0.30};
/* Flows that share links. On a healthy host of eight H800s, the worst GPU read 17% less than the
 * best when one GPU wrote to all. */
static const struct test_margins WIDE = {.warn = 0.35, .fail = 0.50};
/* Every host link at once. On the same host, the worst GPU read half as much as the best when all
 * copied both ways. */
static const struct test_margins WIDEST = {.warn = 0.55, .fail = 0.70};
/* A NIC's loopback, which loads both directions of two PCIe links. Azure's health checks ask 90 to
 * 95% of the port's rate, but of their own few designs. */
static const struct test_margins LOOPBACK = {.warn = 0.25, .fail = 0.45};
/* Figures that others affect: another user of the drive, or the other hosts of a group. */
static const struct test_margins WARN_ONLY = {.warn = 0.35, .fail = INFINITY};
/* Evidence only. Pageable and staged copies time the CPU, small copies and launches time the
 * driver, and a far NUMA node, or a host more switches away, is slow by design. */
static const struct test_margins NO_MARGINS = {0};

#define JUDGE(its_part, its_scope, its_margins)                                                    \
    .part = (its_part), .scope = (its_scope), .margins = &(its_margins)

#define THROUGHPUT FB__ROUND__KIND__TRAIN
#define TOTAL FB__ROUND__KIND__TOTAL
#define CHASE FB__ROUND__KIND__CHASE
#define LAUNCH FB__ROUND__KIND__LAUNCH
#define COLLECTIVE FB__ROUND__KIND__COLLECTIVE
#define STORAGE FB__ROUND__KIND__STORAGE
#define RDMA FB__ROUND__KIND__RDMA
#define SOAK FB__ROUND__KIND__SOAK
#define BY(engine) FB__ENGINE__##engine
#define READ DIRECTION_READ
#define WRITE DIRECTION_WRITE
#define QUICK (SUITE_QUICK | SUITE_TRIAGE)
#define LINKS (SUITE_FULL | SUITE_BURNIN)
#define STANDARD (SUITE_STANDARD | LINKS)

static const struct test TESTS[] = {
    {"host_to_device_memcpy_ce", "Pinned host memory to each GPU in turn, by copy engine",
     THROUGHPUT, PATTERN_HOST, BY(CE), READ, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, STEADY),
     .suites = STANDARD | QUICK},
    {"device_to_host_memcpy_ce", "Each GPU in turn to pinned host memory, by copy engine",
     THROUGHPUT, PATTERN_HOST, BY(CE), WRITE, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, STEADY),
     .suites = STANDARD | QUICK},
    {"host_to_device_bidirectional_memcpy_ce",
     "Host to GPU while the GPU copies back, by copy engine", THROUGHPUT, PATTERN_HOST, BY(CE),
     READ, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDE), .suites = STANDARD,
     .bidirectional = true},
    {"device_to_host_bidirectional_memcpy_ce",
     "GPU to host while the host copies back, by copy engine", THROUGHPUT, PATTERN_HOST, BY(CE),
     WRITE, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDE), .suites = STANDARD,
     .bidirectional = true},
    {"device_to_device_memcpy_read_ce", "Each GPU pulls from each peer in turn, by copy engine",
     THROUGHPUT, PATTERN_PAIR, BY(CE), READ, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, STEADY),
     .suites = STANDARD},
    {"device_to_device_memcpy_write_ce", "Each GPU pushes to each peer in turn, by copy engine",
     THROUGHPUT, PATTERN_PAIR, BY(CE), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, STEADY),
     .suites = STANDARD | QUICK},
    {"device_to_device_bidirectional_memcpy_read_ce",
     "Two GPUs pull from each other, by copy engine", THROUGHPUT, PATTERN_PAIR, BY(CE), READ,
     UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, LOOSE), .suites = STANDARD,
     .bidirectional = true},
    {"device_to_device_bidirectional_memcpy_write_ce",
     "Two GPUs push to each other, by copy engine", THROUGHPUT, PATTERN_PAIR, BY(CE), WRITE,
     UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, LOOSE), .suites = STANDARD,
     .bidirectional = true},
    {"all_to_host_memcpy_ce", "Every GPU to the host at once, by copy engine", THROUGHPUT,
     PATTERN_HOST_ALL, BY(CE), WRITE, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDEST),
     .suites = STANDARD},
    {"all_to_host_bidirectional_memcpy_ce",
     "Every GPU to the host while it copies back, by copy engine", THROUGHPUT, PATTERN_HOST_ALL,
     BY(CE), WRITE, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDEST), .suites = STANDARD,
     .bidirectional = true},
    {"host_to_all_memcpy_ce", "The host to every GPU at once, by copy engine", THROUGHPUT,
     PATTERN_HOST_ALL, BY(CE), READ, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDEST),
     .suites = STANDARD},
    {"host_to_all_bidirectional_memcpy_ce",
     "The host to every GPU while they copy back, by copy engine", THROUGHPUT, PATTERN_HOST_ALL,
     BY(CE), READ, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDEST), .suites = STANDARD,
     .bidirectional = true},
    {"all_to_one_write_ce", "Every peer pushes to one GPU, by copy engine", TOTAL,
     PATTERN_ALL_TO_ONE, BY(CE), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, WIDE),
     .suites = STANDARD},
    {"all_to_one_read_ce", "Every peer pulls from one GPU, by copy engine", TOTAL,
     PATTERN_ALL_TO_ONE, BY(CE), READ, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, WIDE),
     .suites = STANDARD},
    {"one_to_all_write_ce", "One GPU pushes to every peer, by copy engine", TOTAL,
     PATTERN_ONE_TO_ALL, BY(CE), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, WIDE),
     .suites = STANDARD},
    {"one_to_all_read_ce", "One GPU pulls from every peer, by copy engine", TOTAL,
     PATTERN_ONE_TO_ALL, BY(CE), READ, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, WIDE),
     .suites = STANDARD},
    {"host_to_device_memcpy_sm", "Pinned host memory to each GPU in turn, by copy kernel",
     THROUGHPUT, PATTERN_HOST, BY(SM), READ, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, STEADY),
     .suites = STANDARD},
    {"device_to_host_memcpy_sm", "Each GPU in turn to pinned host memory, by copy kernel",
     THROUGHPUT, PATTERN_HOST, BY(SM), WRITE, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, STEADY),
     .suites = STANDARD},
    {"host_to_device_bidirectional_memcpy_sm",
     "Host to GPU while the GPU copies back, by copy kernel", THROUGHPUT, PATTERN_HOST,
     BY(EXCHANGE), READ, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDE), .suites = STANDARD,
     .bidirectional = true},
    {"device_to_host_bidirectional_memcpy_sm",
     "GPU to host while the host copies back, by copy kernel", THROUGHPUT, PATTERN_HOST,
     BY(EXCHANGE), WRITE, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDE), .suites = STANDARD,
     .bidirectional = true},
    {"device_to_device_memcpy_read_sm", "Each GPU pulls from each peer in turn, by copy kernel",
     THROUGHPUT, PATTERN_PAIR, BY(SM), READ, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, STEADY),
     .suites = STANDARD},
    {"device_to_device_memcpy_write_sm", "Each GPU pushes to each peer in turn, by copy kernel",
     THROUGHPUT, PATTERN_PAIR, BY(SM), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, STEADY),
     .suites = STANDARD},
    {"device_to_device_bidirectional_memcpy_read_sm",
     "Two GPUs pull from each other, by copy kernel", THROUGHPUT, PATTERN_PAIR, BY(SM), READ,
     UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, LOOSE), .suites = STANDARD,
     .bidirectional = true},
    {"device_to_device_bidirectional_memcpy_write_sm",
     "Two GPUs push to each other, by copy kernel", THROUGHPUT, PATTERN_PAIR, BY(SM), WRITE,
     UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, LOOSE), .suites = STANDARD,
     .bidirectional = true},
    {"all_to_host_memcpy_sm", "Every GPU to the host at once, by copy kernel", THROUGHPUT,
     PATTERN_HOST_ALL, BY(SM), WRITE, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDEST),
     .suites = STANDARD},
    {"all_to_host_bidirectional_memcpy_sm",
     "Every GPU to the host while it copies back, by copy kernel", THROUGHPUT, PATTERN_HOST_ALL,
     BY(EXCHANGE), WRITE, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDEST), .suites = STANDARD,
     .bidirectional = true},
    {"host_to_all_memcpy_sm", "The host to every GPU at once, by copy kernel", THROUGHPUT,
     PATTERN_HOST_ALL, BY(SM), READ, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDEST),
     .suites = STANDARD},
    {"host_to_all_bidirectional_memcpy_sm",
     "The host to every GPU while they copy back, by copy kernel", THROUGHPUT, PATTERN_HOST_ALL,
     BY(EXCHANGE), READ, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDEST), .suites = STANDARD,
     .bidirectional = true},
    {"all_to_one_write_sm", "Every peer pushes to one GPU, by copy kernel", TOTAL,
     PATTERN_ALL_TO_ONE, BY(SM), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, WIDE),
     .suites = STANDARD},
    {"all_to_one_read_sm", "Every peer pulls from one GPU, by copy kernel", TOTAL,
     PATTERN_ALL_TO_ONE, BY(SM), READ, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, WIDE),
     .suites = STANDARD},
    {"one_to_all_write_sm", "One GPU pushes to every peer, by copy kernel", TOTAL,
     PATTERN_ONE_TO_ALL, BY(SM), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, WIDE),
     .suites = STANDARD},
    {"one_to_all_read_sm", "One GPU pulls from every peer, by copy kernel", TOTAL,
     PATTERN_ONE_TO_ALL, BY(SM), READ, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, WIDE),
     .suites = STANDARD},
    {"host_device_latency_sm", "One load from pinned host memory", CHASE, PATTERN_HOST, BY(SM),
     READ, UNIT_NS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDE), .suites = STANDARD},
    {"device_to_device_latency_sm", "One load from a peer's memory", CHASE, PATTERN_PAIR, BY(SM),
     READ, UNIT_NS, JUDGE(PART_PEER_LINK, SCOPE_HOST, LOOSE), .suites = STANDARD},
    {"device_local_copy", "A memcpy within one GPU; its memory moves twice the figure", THROUGHPUT,
     PATTERN_LOCAL, BY(CE), WRITE, UNIT_GBPS, JUDGE(PART_MEMORY, SCOPE_HOST, STEADY),
     .suites = STANDARD | QUICK},

    {"device_local_copy_sm", "A copy within one GPU, by copy kernel", THROUGHPUT, PATTERN_LOCAL,
     BY(SM), WRITE, UNIT_GBPS, JUDGE(PART_MEMORY, SCOPE_HOST, STEADY), .suites = SUITE_FULL},
    {"device_local_copy_tma", "A copy within one GPU, by bulk asynchronous copies", THROUGHPUT,
     PATTERN_LOCAL, BY(TMA), WRITE, UNIT_GBPS, JUDGE(PART_MEMORY, SCOPE_HOST, STEADY),
     .suites = SUITE_FULL},
    {"device_local_read_sm", "A kernel reads its own GPU's memory", THROUGHPUT, PATTERN_LOCAL,
     BY(READ), READ, UNIT_GBPS, JUDGE(PART_MEMORY, SCOPE_HOST, STEADY), .suites = SUITE_FULL},
    {"device_local_write_sm", "A kernel writes its own GPU's memory", THROUGHPUT, PATTERN_LOCAL,
     BY(WRITE), WRITE, UNIT_GBPS, JUDGE(PART_MEMORY, SCOPE_HOST, STEADY), .suites = SUITE_FULL},
    {"device_local_latency_sm", "One load from the L2 cache, and from GPU memory", CHASE,
     PATTERN_LOCAL, BY(SM), READ, UNIT_NS, JUDGE(PART_MEMORY, SCOPE_HOST, NO_MARGINS),
     .suites = SUITE_FULL, .series = SERIES_LEVELS},
    {"device_to_device_memcpy_read_tma", "Each GPU pulls from each peer in turn, by TMA",
     THROUGHPUT, PATTERN_PAIR, BY(TMA), READ, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, STEADY),
     .suites = LINKS},
    {"device_to_device_memcpy_write_tma", "Each GPU pushes to each peer in turn, by TMA",
     THROUGHPUT, PATTERN_PAIR, BY(TMA), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, STEADY),
     .suites = LINKS},
    {"device_to_device_bidirectional_memcpy_read_tma", "Two GPUs pull from each other, by TMA",
     THROUGHPUT, PATTERN_PAIR, BY(TMA), READ, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, LOOSE),
     .suites = LINKS, .bidirectional = true},
    {"device_to_device_bidirectional_memcpy_write_tma", "Two GPUs push to each other, by TMA",
     THROUGHPUT, PATTERN_PAIR, BY(TMA), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, LOOSE),
     .suites = LINKS, .bidirectional = true},
    {"device_to_device_latency_tma", "One bulk load from a peer's memory", CHASE, PATTERN_PAIR,
     BY(TMA), READ, UNIT_NS, JUDGE(PART_PEER_LINK, SCOPE_HOST, LOOSE), .suites = LINKS},
    {"device_to_device_memcpy_staged_ce", "Each pair with peer access off, so through host memory",
     THROUGHPUT, PATTERN_PAIR, BY(STAGED), WRITE, UNIT_GBPS,
     JUDGE(PART_PEER_LINK, SCOPE_HOST, NO_MARGINS), .suites = LINKS,
     .direct = "device_to_device_memcpy_write_ce"},
    {"device_to_device_copy_latency_direct", "One tiny copy to a peer", THROUGHPUT, PATTERN_PAIR,
     BY(CE), WRITE, UNIT_US, JUDGE(PART_PEER_LINK, SCOPE_HOST, NO_MARGINS), .suites = LINKS,
     .copy_bytes = TINY_COPY_BYTES},
    {"device_to_device_copy_latency_staged", "One tiny copy to another GPU through host memory",
     THROUGHPUT, PATTERN_PAIR, BY(STAGED), WRITE, UNIT_US,
     JUDGE(PART_PEER_LINK, SCOPE_HOST, NO_MARGINS), .suites = LINKS,
     .direct = "device_to_device_copy_latency_direct", .copy_bytes = TINY_COPY_BYTES},
    {"device_to_device_bisect_write_ce", "Half the GPUs push to the other half at once", THROUGHPUT,
     PATTERN_BISECT, BY(CE), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, WIDE),
     .suites = LINKS},
    {"nccl_all_reduce", "All the host's GPUs together through NCCL, as bus bandwidth", COLLECTIVE,
     PATTERN_TOGETHER, BY(ALL_REDUCE), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, LOOSE),
     .suites = LINKS | SUITE_TRIAGE},
    {"host_to_device_memcpy_pageable", "Unpinned host memory to each GPU in turn", THROUGHPUT,
     PATTERN_HOST, BY(CE), READ, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, NO_MARGINS),
     .suites = LINKS, .pageable = true},
    {"device_to_host_memcpy_pageable", "Each GPU in turn to unpinned host memory", THROUGHPUT,
     PATTERN_HOST, BY(CE), WRITE, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, NO_MARGINS),
     .suites = LINKS, .pageable = true},
    {"host_to_device_numa_ce", "Every NUMA node that has CPUs, to every GPU", THROUGHPUT,
     PATTERN_HOST_NODES, BY(CE), READ, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, NO_MARGINS),
     .suites = LINKS},
    {"host_to_device_sweep_ce", "Host to GPU against the size of a copy", THROUGHPUT, PATTERN_HOST,
     BY(CE), READ, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, NO_MARGINS), .suites = LINKS,
     .series = SERIES_SIZES},
    {"device_to_host_sweep_ce", "GPU to host against the size of a copy", THROUGHPUT, PATTERN_HOST,
     BY(CE), WRITE, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, NO_MARGINS), .suites = LINKS,
     .series = SERIES_SIZES},
    {"device_to_device_sweep_ce", "Each GPU to its next peer against the size of a copy",
     THROUGHPUT, PATTERN_NEIGHBOUR, BY(CE), WRITE, UNIT_GBPS,
     JUDGE(PART_PEER_LINK, SCOPE_HOST, NO_MARGINS), .suites = LINKS, .series = SERIES_SIZES},
    {"stream_concurrency", "How many of 1 to 32 streams really overlap", LAUNCH, PATTERN_LOCAL,
     BY(STREAMS), WRITE, UNIT_STREAMS, JUDGE(PART_MEMORY, SCOPE_HOST, NO_MARGINS),
     .suites = SUITE_FULL, .informs = true, .series = SERIES_STREAMS},
    {"kernel_launch_latency", "A launch from the host, and the wait for it", LAUNCH, PATTERN_LOCAL,
     BY(HOST_LAUNCH), WRITE, UNIT_US, JUDGE(PART_MEMORY, SCOPE_HOST, NO_MARGINS),
     .suites = SUITE_FULL, .informs = true},
    {"device_launch_latency", "A launch from a kernel", LAUNCH, PATTERN_LOCAL, BY(DEVICE_LAUNCH),
     WRITE, UNIT_US, JUDGE(PART_MEMORY, SCOPE_HOST, NO_MARGINS), .suites = SUITE_FULL,
     .informs = true},
    {"compute_fp32", "Multiply-adds in fp32 on the CUDA cores", THROUGHPUT, PATTERN_LOCAL, BY(FMA),
     WRITE, UNIT_TFLOPS, JUDGE(PART_COMPUTE, SCOPE_HOST, STEADY), .suites = SUITE_FULL | QUICK,
     .number = FB__NUMBER__FP32},
    {"compute_fp64", "Multiply-adds in fp64 on the CUDA cores", THROUGHPUT, PATTERN_LOCAL, BY(FMA),
     WRITE, UNIT_TFLOPS, JUDGE(PART_COMPUTE, SCOPE_HOST, STEADY), .suites = SUITE_FULL,
     .number = FB__NUMBER__FP64},
    {"compute_fp16", "Multiply-adds in fp16 on the CUDA cores", THROUGHPUT, PATTERN_LOCAL, BY(FMA),
     WRITE, UNIT_TFLOPS, JUDGE(PART_COMPUTE, SCOPE_HOST, STEADY), .suites = SUITE_FULL,
     .number = FB__NUMBER__FP16},
    {"compute_int32", "Multiply-adds in int32 on the CUDA cores", THROUGHPUT, PATTERN_LOCAL,
     BY(FMA), WRITE, UNIT_TOPS, JUDGE(PART_COMPUTE, SCOPE_HOST, STEADY), .suites = SUITE_FULL,
     .number = FB__NUMBER__INT32},
    {"compute_tensor_tf32", "A dense tf32 matrix product on the tensor cores", THROUGHPUT,
     PATTERN_LOCAL, BY(TENSOR), WRITE, UNIT_TFLOPS, JUDGE(PART_COMPUTE, SCOPE_HOST, LOOSE),
     .suites = SUITE_FULL, .number = FB__NUMBER__TF32},
    {"compute_tensor_fp16", "A dense fp16 matrix product on the tensor cores", THROUGHPUT,
     PATTERN_LOCAL, BY(TENSOR), WRITE, UNIT_TFLOPS, JUDGE(PART_COMPUTE, SCOPE_HOST, LOOSE),
     .suites = SUITE_FULL | SUITE_TRIAGE, .number = FB__NUMBER__FP16},
    {"compute_tensor_bf16", "A dense bf16 matrix product on the tensor cores", THROUGHPUT,
     PATTERN_LOCAL, BY(TENSOR), WRITE, UNIT_TFLOPS, JUDGE(PART_COMPUTE, SCOPE_HOST, LOOSE),
     .suites = SUITE_FULL | SUITE_TRIAGE, .number = FB__NUMBER__BF16},
    {"compute_tensor_fp8", "A dense fp8 matrix product on the tensor cores", THROUGHPUT,
     PATTERN_LOCAL, BY(TENSOR), WRITE, UNIT_TFLOPS, JUDGE(PART_COMPUTE, SCOPE_HOST, LOOSE),
     .suites = SUITE_FULL, .number = FB__NUMBER__FP8},
    {"compute_tensor_int8", "A dense int8 matrix product on the tensor cores", THROUGHPUT,
     PATTERN_LOCAL, BY(TENSOR), WRITE, UNIT_TOPS, JUDGE(PART_COMPUTE, SCOPE_HOST, LOOSE),
     .suites = SUITE_FULL, .number = FB__NUMBER__INT8},
    {"storage_to_device_read_direct", "A file into each GPU in turn, by GPUDirect Storage", STORAGE,
     PATTERN_STORAGE, BY(STORAGE_DIRECT), READ, UNIT_GBPS,
     JUDGE(PART_STORAGE, SCOPE_HOST, WARN_ONLY), .suites = SUITE_FULL},
    {"storage_to_device_read_staged", "A file into each GPU in turn, through pinned host memory",
     STORAGE, PATTERN_STORAGE, BY(STORAGE_STAGED), READ, UNIT_GBPS,
     JUDGE(PART_STORAGE, SCOPE_HOST, WARN_ONLY), .suites = SUITE_FULL,
     .direct = "storage_to_device_read_direct"},
    {"nic_loopback_write", "Each GPU in turn through its own NIC and back, by RDMA writes", RDMA,
     PATTERN_NIC, BY(RDMA_WRITE), WRITE, UNIT_GBPS, JUDGE(PART_NETWORK, SCOPE_HOST, LOOPBACK),
     .suites = LINKS | SUITE_TRIAGE, .optional = true},
    /* In no suite, since it cannot run on a network whose rails are not joined. */
    {"nccl_all_reduce_network", "All the host's GPUs together through their NICs, as bus bandwidth",
     COLLECTIVE, PATTERN_TOGETHER, BY(ALL_REDUCE_NETWORK), WRITE, UNIT_GBPS,
     JUDGE(PART_NETWORK, SCOPE_HOST, WARN_ONLY)},

    {"soak_host_to_device", "The host to every GPU, with the whole host loaded", SOAK,
     PATTERN_SOAK_HOST, BY(CE), READ, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDEST),
     .suites = SUITE_SOAK},
    {"soak_device_to_host", "Every GPU to the host, with the whole host loaded", SOAK,
     PATTERN_SOAK_HOST, BY(CE), WRITE, UNIT_GBPS, JUDGE(PART_HOST_LINK, SCOPE_HOST, WIDEST),
     .suites = SUITE_SOAK},
    {"soak_device_to_device", "Each GPU to its next peer, with the whole host loaded", SOAK,
     PATTERN_SOAK_PEER, BY(CE), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_HOST, WIDE),
     .suites = SUITE_SOAK},
    {"soak_compute_fp32", "Multiply-adds in fp32 beside tensor arithmetic, at full power", SOAK,
     PATTERN_SOAK_LOCAL, BY(HEAT), WRITE, UNIT_TFLOPS, JUDGE(PART_COMPUTE, SCOPE_HOST, LOOSE),
     .suites = SUITE_SOAK, .method_version = 2, .number = FB__NUMBER__FP32},

    {"compute_integrity", "Every SM's results in each number type, bit for bit; the SMs checked",
     FB__ROUND__KIND__COMPUTE_INTEGRITY, PATTERN_LOCAL_ALL, BY(PRODUCTS), WRITE, UNIT_SMS,
     JUDGE(PART_COMPUTE, SCOPE_HOST, NO_MARGINS), .suites = SUITE_BURNIN, .informs = true},
    {"memory_integrity", "Every bit of the free GPU memory, in 14 patterns; the share covered",
     FB__ROUND__KIND__MEMORY_INTEGRITY, PATTERN_LOCAL_ALL, BY(SWEEP), WRITE, UNIT_PERCENT,
     JUDGE(PART_MEMORY, SCOPE_HOST, NO_MARGINS), .suites = SUITE_BURNIN, .informs = true},

    {"multinode_device_to_device_memcpy_read_ce",
     "Each GPU of an NVLink domain pulls from the others, by copy engine", THROUGHPUT,
     PATTERN_MULTINODE_PAIR, BY(CE), READ, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_NVLINK, STEADY),
     .suites = SUITE_MULTINODE},
    {"multinode_device_to_device_memcpy_write_ce",
     "Each GPU of an NVLink domain pushes to the others, by copy engine", THROUGHPUT,
     PATTERN_MULTINODE_PAIR, BY(CE), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_NVLINK, STEADY),
     .suites = SUITE_MULTINODE},
    {"multinode_device_to_device_bidirectional_memcpy_read_ce",
     "Two GPUs of an NVLink domain pull from each other, by copy engine", THROUGHPUT,
     PATTERN_MULTINODE_PAIR, BY(CE), READ, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_NVLINK, LOOSE),
     .suites = SUITE_MULTINODE, .bidirectional = true},
    {"multinode_device_to_device_bidirectional_memcpy_write_ce",
     "Two GPUs of an NVLink domain push to each other, by copy engine", THROUGHPUT,
     PATTERN_MULTINODE_PAIR, BY(CE), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_NVLINK, LOOSE),
     .suites = SUITE_MULTINODE, .bidirectional = true},
    {"multinode_device_to_device_memcpy_read_sm",
     "Each GPU of an NVLink domain pulls from the others, by copy kernel", THROUGHPUT,
     PATTERN_MULTINODE_PAIR, BY(SM), READ, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_NVLINK, LOOSE),
     .suites = SUITE_MULTINODE},
    {"multinode_device_to_device_memcpy_write_sm",
     "Each GPU of an NVLink domain pushes to the others, by copy kernel", THROUGHPUT,
     PATTERN_MULTINODE_PAIR, BY(SM), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_NVLINK, LOOSE),
     .suites = SUITE_MULTINODE},
    {"multinode_device_to_device_bidirectional_memcpy_read_sm",
     "Two GPUs of an NVLink domain pull from each other, by copy kernel", THROUGHPUT,
     PATTERN_MULTINODE_PAIR, BY(SM), READ, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_NVLINK, LOOSE),
     .suites = SUITE_MULTINODE, .bidirectional = true},
    {"multinode_device_to_device_bidirectional_memcpy_write_sm",
     "Two GPUs of an NVLink domain push to each other, by copy kernel", THROUGHPUT,
     PATTERN_MULTINODE_PAIR, BY(SM), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_NVLINK, LOOSE),
     .suites = SUITE_MULTINODE, .bidirectional = true},
    {"multinode_device_to_device_memcpy_read_tma",
     "Each GPU of an NVLink domain pulls from the others, by TMA", THROUGHPUT,
     PATTERN_MULTINODE_PAIR, BY(TMA), READ, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_NVLINK, LOOSE),
     .suites = SUITE_MULTINODE},
    {"multinode_device_to_device_memcpy_write_tma",
     "Each GPU of an NVLink domain pushes to the others, by TMA", THROUGHPUT,
     PATTERN_MULTINODE_PAIR, BY(TMA), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_NVLINK, LOOSE),
     .suites = SUITE_MULTINODE},
    {"multinode_device_to_device_bidirectional_memcpy_read_tma",
     "Two GPUs of an NVLink domain pull from each other, by TMA", THROUGHPUT,
     PATTERN_MULTINODE_PAIR, BY(TMA), READ, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_NVLINK, LOOSE),
     .suites = SUITE_MULTINODE, .bidirectional = true},
    {"multinode_device_to_device_bidirectional_memcpy_write_tma",
     "Two GPUs of an NVLink domain push to each other, by TMA", THROUGHPUT, PATTERN_MULTINODE_PAIR,
     BY(TMA), WRITE, UNIT_GBPS, JUDGE(PART_PEER_LINK, SCOPE_NVLINK, LOOSE),
     .suites = SUITE_MULTINODE, .bidirectional = true},
    {"multinode_device_to_device_all_to_one_write_sm",
     "All of an NVLink domain push to one GPU; the sum of their rates", THROUGHPUT,
     PATTERN_MULTINODE_ALL_TO_ONE, BY(SM), WRITE, UNIT_GBPS,
     JUDGE(PART_PEER_LINK, SCOPE_NVLINK, WARN_ONLY), .suites = SUITE_MULTINODE},
    {"multinode_device_to_device_all_from_one_read_sm",
     "All of an NVLink domain pull from one GPU; the sum of their rates", THROUGHPUT,
     PATTERN_MULTINODE_ALL_TO_ONE, BY(SM), READ, UNIT_GBPS,
     JUDGE(PART_PEER_LINK, SCOPE_NVLINK, WARN_ONLY), .suites = SUITE_MULTINODE},
    {"multinode_device_to_device_broadcast_one_to_all_sm",
     "One GPU stores to multicast memory; its bytes count once", THROUGHPUT,
     PATTERN_MULTINODE_BROADCAST, BY(MULTICAST), WRITE, UNIT_GBPS,
     JUDGE(PART_PEER_LINK, SCOPE_NVLINK, WARN_ONLY), .suites = SUITE_MULTINODE},
    {"multinode_device_to_device_broadcast_all_to_all_sm",
     "Every GPU stores to multicast memory; the sum of their rates", THROUGHPUT,
     PATTERN_MULTINODE_ALL, BY(MULTICAST), WRITE, UNIT_GBPS,
     JUDGE(PART_PEER_LINK, SCOPE_NVLINK, WARN_ONLY), .suites = SUITE_MULTINODE},
    {"multinode_bisect_write_ce", "Every GPU pushes at once to the one half the domain away",
     THROUGHPUT, PATTERN_MULTINODE_BISECT, BY(CE), WRITE, UNIT_GBPS,
     JUDGE(PART_PEER_LINK, SCOPE_NVLINK, WARN_ONLY), .suites = SUITE_MULTINODE},
    {"multinode_multicast_fabric_put_sm",
     "The one-to-all broadcast, which nvbandwidth 0.11 also has by this name", THROUGHPUT,
     PATTERN_MULTINODE_BROADCAST, BY(MULTICAST), WRITE, UNIT_GBPS,
     JUDGE(PART_PEER_LINK, SCOPE_NVLINK, WARN_ONLY), .suites = SUITE_MULTINODE, .optional = true},
    {"multinode_multicast_reduce",
     "One GPU loads fp32 sums of every GPU's memory; the sums' bytes count", THROUGHPUT,
     PATTERN_MULTINODE_BROADCAST, BY(MULTICAST), READ, UNIT_GBPS,
     JUDGE(PART_PEER_LINK, SCOPE_NVLINK, WARN_ONLY), .suites = SUITE_MULTINODE, .optional = true},
    {"multinode_rdma_write", "GPU k to GPU k of another host, by RDMA writes, one way at a time",
     RDMA, PATTERN_MULTINODE_RAIL, BY(RDMA_WRITE), WRITE, UNIT_GBPS,
     JUDGE(PART_NETWORK, SCOPE_NETWORK, LOOSE), .suites = SUITE_MULTINODE | SUITE_TRIAGE,
     .optional = true},
    {"multinode_rdma_latency", "One tiny RDMA write to GPU k of another host, until acknowledged",
     RDMA, PATTERN_MULTINODE_RAIL, BY(RDMA_PING), WRITE, UNIT_US,
     JUDGE(PART_NETWORK, SCOPE_NETWORK, NO_MARGINS), .suites = SUITE_MULTINODE, .optional = true},
    {"multinode_nccl_sendrecv", "GPU k and GPU k of another host exchange over the network",
     COLLECTIVE, PATTERN_MULTINODE_RAIL, BY(SEND_RECEIVE), WRITE, UNIT_GBPS,
     JUDGE(PART_NETWORK, SCOPE_NETWORK, LOOSE), .suites = SUITE_MULTINODE | SUITE_TRIAGE},
    {"multinode_nccl_all_reduce", "All the hosts' GPUs together over the network, as bus bandwidth",
     COLLECTIVE, PATTERN_MULTINODE_ALL, BY(ALL_REDUCE), WRITE, UNIT_GBPS,
     JUDGE(PART_NETWORK, SCOPE_NETWORK, WARN_ONLY), .suites = SUITE_MULTINODE},
    {"multinode_nccl_all_to_all", "Each of the hosts' GPUs sends to every other, as bus bandwidth",
     COLLECTIVE, PATTERN_MULTINODE_ALL, BY(ALL_TO_ALL), WRITE, UNIT_GBPS,
     JUDGE(PART_NETWORK, SCOPE_NETWORK, WARN_ONLY), .suites = SUITE_MULTINODE, .optional = true},
};

size_t catalogue_count(void)
{
    return G_N_ELEMENTS(TESTS);
}

const struct test *catalogue_at(size_t index)
{
    g_assert(index < catalogue_count());
    return &TESTS[index];
}

static void *index_by_name(void *unused)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < catalogue_count(); i++)
        g_hash_table_insert(index, (void *)TESTS[i].name, (void *)&TESTS[i]);
    return index;
}

/* Judging a fleet looks tests up millions of times, hence the hash table. */
const struct test *catalogue_find(const char *name)
{
    static GOnce once = G_ONCE_INIT;
    return g_hash_table_lookup(g_once(&once, index_by_name, NULL), name);
}

const char *catalogue_why_lacking(const char *name)
{
    if (g_str_equal(name, "device_to_device_latency_counted"))
        return "fleetbw has no kernel for Blackwell's counted writes";
    if (g_str_equal(name, "multinode_multicast_fabric_put_tma"))
        return "fleetbw has no kernel for Blackwell's multicast writes by TMA";
    return NULL;
}

const char *unit_name(enum unit unit)
{
    static const char *const NAMES[] = {
        [UNIT_GBPS] = "GB/s",      [UNIT_NS] = "ns",      [UNIT_US] = "us",
        [UNIT_TFLOPS] = "TFLOP/s", [UNIT_TOPS] = "TOP/s", [UNIT_STREAMS] = "streams",
        [UNIT_PERCENT] = "%",      [UNIT_SMS] = "SMs",
    };
    return NAMES[unit];
}

bool unit_lower_is_better(enum unit unit)
{
    return unit == UNIT_NS || unit == UNIT_US;
}
