#include "analysis/network.h"

#include <inttypes.h>
#include <string.h>

#include "model/cell.h"
#include "model/hostrange.h"
#include "model/link.h"

/* Of the GPU's rail test, which uses it alone. NULL when there is none. */
static const Fb__Transport *transport_of(const struct inquiry *inquiry, int gpu)
{
    const struct host_test *rails = host_result_test(inquiry->host, "multinode_nccl_sendrecv");
    for (size_t i = 0; rails && i < rails->result->n_cells; i++)
        if (rails->result->cells[i]->transport && cell_ends(rails->result->cells[i]).near == gpu)
            return rails->result->cells[i]->transport;
    return NULL;
}

/* The device that NCCL used or, failing that, the GPU's own. NULL when neither is known. */
static const char *nic_of(const struct inquiry *inquiry, int gpu)
{
    const Fb__Transport *transport = transport_of(inquiry, gpu);
    const Fb__Gpu *own = host_result_gpu(inquiry->host, gpu);
    return transport && *transport->nic ? transport->nic : own ? own->nic : NULL;
}

const char *network_rail_name(const struct inquiry *inquiry, uint32_t gpus)
{
    const char *nics[GPUS_MAX];
    size_t count = 0;
    for (int gpu = -1; (gpu = g_bit_nth_lsf(gpus, gpu)) >= 0;)
        if ((nics[count] = nic_of(inquiry, gpu)))
            count++;
    const char *what = gpus & (gpus - 1) ? "the network" : "its rail";
    g_autofree char *names = count ? hostrange_fold(nics, count) : NULL;
    return count ? arena_printf(inquiry->arena, "%s, through NIC %s,", what, names) : what;
}

static void add_growth(struct inquiry *inquiry, struct finding *finding, const Fb__Nic *nic)
{
    g_autoptr(GString) grown = g_string_new(NULL);
    const ProtobufCMessageDescriptor *type = &fb__nic_counters__descriptor;
    for (size_t i = 0; nic->counters && nic->counters_after && i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        uint64_t before = G_STRUCT_MEMBER(uint64_t, nic->counters, field->offset);
        uint64_t after = G_STRUCT_MEMBER(uint64_t, nic->counters_after, field->offset);
        if (after > before &&
            G_STRUCT_MEMBER(protobuf_c_boolean, nic->counters, field->quantifier_offset))
            g_string_append_printf(grown, "%s%" PRIu64 " %s", grown->len ? ", " : "",
                                   after - before, field->name);
    }
    if (grown->len)
        inquiry_evidence(inquiry, finding, "Port %u of %s counted %s during the job", nic->port,
                         nic->name, g_strdelimit(grown->str, "_", ' '));
}

static bool serves(const struct inquiry *inquiry, const Fb__Nic *nic, uint32_t gpus)
{
    for (int gpu = -1; (gpu = g_bit_nth_lsf(gpus, gpu)) >= 0;)
        if (transport_names_nic(nic_of(inquiry, gpu), nic))
            return true;
    return nic->has_nearest_gpu && gpus & place_mask((int32_t)nic->nearest_gpu);
}

static void add_transports(struct inquiry *inquiry, struct finding *finding, uint32_t gpus)
{
    uint32_t staged = 0, sockets = 0;
    for (int gpu = -1; (gpu = g_bit_nth_lsf(gpus, gpu)) >= 0;) {
        const Fb__Transport *transport = transport_of(inquiry, gpu);
        if (transport && strstr(transport->name, "Socket"))
            sockets |= place_mask(gpu);
        else if (transport && transport->rdma == FB__TRANSPORT__RDMA__RDMA_UNUSED)
            staged |= place_mask(gpu);
    }
    if (sockets)
        inquiry_evidence(inquiry, finding, "NCCL used TCP sockets for %s, and no RDMA",
                         gpus_name(inquiry->arena, sockets));
    if (staged)
        inquiry_evidence(inquiry, finding,
                         "GPUDirect RDMA was off for %s, so the data went through host memory",
                         gpus_name(inquiry->arena, staged));
    if ((sockets || staged) && finding->action == cause_action(CAUSE_SLOW_NETWORK))
        finding->action =
            sockets ? "Check with `ibstat` that the RDMA ports are active, that the agent can open "
                      "them, and that NCCL_IB_DISABLE is not set."
                    : "Turn GPUDirect RDMA on: it needs dma-buf support or the nvidia_peermem "
                      "module, and an NCCL_NET_GDR_LEVEL that allows it.";
}

void network_evidence(struct inquiry *inquiry, struct finding *finding, uint32_t gpus)
{
    bool alone = !(gpus & (gpus - 1));
    for (size_t i = 0; i < inquiry->facts->n_nics; i++) {
        const Fb__Nic *nic = inquiry->facts->nics[i];
        if (!nic->name || !serves(inquiry, nic, gpus))
            continue;
        if (nic->state && !g_str_equal(nic->state, "active"))
            inquiry_evidence(inquiry, finding, "Port %u of %s is %s", nic->port, nic->name,
                             nic->state);
        else if (nic->state && nic->gbits && alone)
            inquiry_evidence(inquiry, finding, "Port %u of %s is active, at %u Gb/s", nic->port,
                             nic->name, nic->gbits);
        add_growth(inquiry, finding, nic);
    }
    add_transports(inquiry, finding, gpus);
}
