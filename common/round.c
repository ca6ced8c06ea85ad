#include "common/round.h"

bool endpoint_is_gpu(const Fb__Endpoint *endpoint)
{
    return endpoint->kind == FB__ENDPOINT__KIND__GPU;
}

bool endpoint_equal(const Fb__Endpoint *a, const Fb__Endpoint *b)
{
    return a->kind == b->kind && a->index == b->index && a->rank == b->rank;
}

int flow_compare(const Fb__Flow *a, const Fb__Flow *b)
{
    const uint32_t pairs[][2] = {
        {a->initiator, b->initiator},   {a->engine, b->engine},
        {a->src->rank, b->src->rank},   {a->dst->rank, b->dst->rank},
        {a->src->kind, b->src->kind},   {a->dst->kind, b->dst->kind},
        {a->src->index, b->src->index}, {a->dst->index, b->dst->index},
        {a->number, b->number},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return 0;
}

int flow_peer(const Fb__Flow *flow)
{
    if (flow_crosses_host_link(flow) || flow->src->index == flow->dst->index)
        return -1;
    return (int)(flow->src->index == flow->initiator ? flow->dst->index : flow->src->index);
}

bool flow_crosses_host_link(const Fb__Flow *flow)
{
    return !endpoint_is_gpu(flow->src) || !endpoint_is_gpu(flow->dst);
}

gpu_set flow_gpus(const Fb__Flow *flow)
{
    int peer = flow_peer(flow);
    return GPU_BIT(flow->initiator) | (peer < 0 ? 0 : GPU_BIT(peer));
}

static char *endpoint_describe(const Fb__Endpoint *endpoint)
{
    if (endpoint->kind == FB__ENDPOINT__KIND__NODE)
        return g_strdup_printf("NUMA node %u", endpoint->index);
    return endpoint_is_gpu(endpoint) ? g_strdup_printf("gpu%u", endpoint->index) : g_strdup("host");
}

char *flow_describe(const Fb__Flow *flow)
{
    static const char *const ENGINES[] = {
        [FB__ENGINE__CE] = "copy engine",
        [FB__ENGINE__SM] = "SMs",
        [FB__ENGINE__TMA] = "TMA units",
        [FB__ENGINE__EXCHANGE] = "SMs",
        [FB__ENGINE__STAGED] = "copy engine, through host memory",
        [FB__ENGINE__READ] = "SM reads",
        [FB__ENGINE__WRITE] = "SM writes",
        [FB__ENGINE__FMA] = "CUDA cores",
        [FB__ENGINE__TENSOR] = "tensor cores",
        [FB__ENGINE__HOST_LAUNCH] = "kernel launches",
        [FB__ENGINE__DEVICE_LAUNCH] = "nested kernel launches",
        [FB__ENGINE__STREAMS] = "concurrent streams",
        [FB__ENGINE__MULTICAST] = "multicast stores",
        [FB__ENGINE__ALL_REDUCE] = "NCCL all-reduce",
        [FB__ENGINE__SEND_RECEIVE] = "NCCL send",
    };
    const char *engine = ENGINES[flow->engine];
    g_autofree char *src = endpoint_describe(flow->src);
    g_autofree char *dst = endpoint_describe(flow->dst);
    if (endpoint_equal(flow->src, flow->dst))
        return g_strdup_printf("within %s, by its %s", src, engine);
    if (flow->engine == FB__ENGINE__EXCHANGE)
        return g_strdup_printf("%s to %s and back, by gpu%u's SMs", src, dst, flow->initiator);
    bool pulled = endpoint_is_gpu(flow->dst) && flow->dst->index == flow->initiator;
    return g_strdup_printf("%s to %s, %s by gpu%u's %s", src, dst, pulled ? "pulled" : "pushed",
                           flow->initiator, engine);
}

gpu_set round_gpus(const Fb__Round *round)
{
    gpu_set gpus = 0;
    for (size_t i = 0; i < round->n_flows; i++)
        gpus |= flow_gpus(round->flows[i]);
    return gpus;
}

GBytes *round_id(const Fb__Round *round)
{
    return message_encode(&round->base);
}

uint64_t matrix_order(uint64_t buffer_bytes)
{
    return buffer_bytes >= 256 * MIB ? 8192 : 4096;
}

static struct flow_layout sized(uint64_t src_bytes, uint64_t dst_bytes)
{
    return (struct flow_layout){.src.size_bytes = src_bytes, .dst.size_bytes = dst_bytes};
}

static struct flow_layout flow_sizes(const Fb__Round *round, const Fb__Flow *flow,
                                     uint64_t buffer_bytes)
{
    if (round->kind == FB__ROUND__KIND__CHASE)
        return sized(CHASE_RING_BYTES, round->evict ? buffer_bytes : 0);
    /* At the speed of GPU memory, starting a kernel costs 3% of a pass over the default buffer.
     * So local kernels get four buffers' worth in all. */
    switch (flow->engine) {
    case FB__ENGINE__READ:
        return sized(4 * buffer_bytes, 0);
    case FB__ENGINE__WRITE:
        return sized(0, 4 * buffer_bytes);
    case FB__ENGINE__SM:
    case FB__ENGINE__TMA:
        if (endpoint_equal(flow->src, flow->dst))
            return sized(2 * buffer_bytes, 2 * buffer_bytes);
        return sized(buffer_bytes, buffer_bytes);
    case FB__ENGINE__CE:
    case FB__ENGINE__EXCHANGE:
    case FB__ENGINE__STAGED:
    case FB__ENGINE__ALL_REDUCE:
    case FB__ENGINE__SEND_RECEIVE:
        return sized(buffer_bytes, buffer_bytes);
    case FB__ENGINE__TENSOR:
        return sized(0, matrix_workspace_bytes(matrix_order(buffer_bytes)));
    default:
        return sized(0, 0);
    }
}

void round_lay_out(const Fb__Round *round, uint64_t buffer_bytes, struct flow_layout *layouts)
{
    for (size_t i = 0; i < round->n_flows; i++) {
        const Fb__Flow *flow = round->flows[i];
        struct flow_layout *layout = &layouts[i];
        *layout = flow_sizes(round, flow, buffer_bytes);
        for (size_t k = 0; k <= i; k++) {
            const Fb__Flow *other = round->flows[k];
            if (endpoint_equal(flow->dst, other->src))
                layout->dst.offset_bytes += layouts[k].src.size_bytes;
            if (k == i)
                break;
            if (endpoint_equal(flow->dst, other->dst))
                layout->dst.offset_bytes += layouts[k].dst.size_bytes;
            if (endpoint_equal(flow->src, other->src))
                layout->src.offset_bytes += layouts[k].src.size_bytes;
            if (endpoint_equal(flow->src, other->dst))
                layout->src.offset_bytes += layouts[k].dst.size_bytes;
        }
    }
}
