#include "sim/describe.h"

#include <inttypes.h>

#include "driver/driver_state.h"
#include "sim/network.h"
#include "sim/sensors.h"

static void add_node(struct arena *arena, Fb__HostFacts *facts, uint32_t cpus, uint64_t bytes)
{
    Fb__NumaNode *node = message_new(arena, &fb__numa_node__descriptor);
    uint32_t index = facts->n_numa_nodes;
    FACT_SET(node, index, index);
    FACT_SET(node, cpus, cpus);
    FACT_SET(node, memory_bytes, bytes);
    if (cpus)
        node->cpu_list = arena_printf(arena, "%u-%u", index * cpus, (index + 1) * cpus - 1);
    MESSAGE_APPEND(arena, facts, numa_nodes, node);
}

static void describe_host(const struct sim_machine *machine, bool survey, struct arena *arena,
                          Fb__HostFacts *facts)
{
    const struct sim_model *model = machine->model;
    uint64_t socket_bytes = (uint64_t)model->socket_gib << 30, available_bytes = 0;
    for (uint32_t i = 0; i < model->sockets; i++) {
        add_node(arena, facts, model->socket_cpus, socket_bytes);
        available_bytes += sim_machine_node_free_bytes(machine, i);
    }
    /* Over C2C, each GPU's memory is a node too. */
    for (uint32_t i = 0; model->c2c_mbps && i < machine->gpu_count; i++)
        add_node(arena, facts, 0, (uint64_t)model->chip->memory_mib << 20);

    facts->hostname = arena_printf(arena, "sim-%s-%" PRIu64, model->name, machine->seed);
    if (machine->unseeded)
        FACT_SET(facts, unseeded, true);
    facts->simulated = arena_strdup(arena, model->name);
    facts->cpu_model = arena_strdup(arena, model->cpu);
    facts->bios = arena_strdup(arena, "1.8.2");
    facts->kernel = arena_strdup(arena, model->kernel);
    if (!model->cloud_shape)
        facts->iommu = arena_strdup(arena, machine->confidential ? "translating" : "passthrough");
    facts->driver_version = arena_strdup(arena, machine->other_driver ? "580.65.06" : "580.95.05");
    FACT_SET(facts, sockets, model->sockets);
    FACT_SET(facts, cpus, model->sockets * model->socket_cpus);
    FACT_SET(facts, memory_bytes, model->sockets * socket_bytes);
    FACT_SET(facts, available_bytes, available_bytes);
    FACT_SET(facts, hidden_gpus, 0);
    FACT_SET(facts, bus_gpus, machine->gpu_count);
    FACT_SET(facts, nvswitches, model->bus_switches);
    facts->product = arena_strdup(arena, model->cloud_shape);
    if (model->multinode) /* the trays of a rack share its chassis */
        facts->chassis_serial = arena_printf(arena, "182%010u", machine->rack);
    FACT_SET(facts, virtual_machine, machine->confidential || model->cloud_shape);
    FACT_SET(facts, confidential_computing, machine->confidential);
    if (survey)
        return;
    facts->nccl_gap = machine->no_nccl ? SIM_NO_NCCL : "";
    FACT_SET(facts, cuda_driver_version, 13000);
    FACT_SET(facts, cuda_runtime_version, model->chip->capability < 75 ? 12090 : 13000);
}

static Fb__PcieBridge *add_bridge(const struct sim_model *model, struct arena *arena, Fb__Gpu *gpu,
                                  char *address)
{
    Fb__PcieBridge *bridge = message_new(arena, &fb__pcie_bridge__descriptor);
    bridge->pci_address = address;
    bridge->link = sim_pcie_link(arena, model->generation, model->width);
    bridge->most = sim_pcie_link(arena, model->generation, model->width);
    FACT_SET(bridge, acs_redirect, false);
    MESSAGE_APPEND(arena, gpu, bridges, bridge);
    return bridge;
}

/* Each root port has a range of buses, or on Grace a domain, to itself. */
static uint32_t root_bus(const struct sim_machine *machine, uint32_t index)
{
    const struct sim_model *model = machine->model;
    uint32_t ports = model->gpus / MAX(model->switch_gpus, 1);
    return model->c2c_mbps ? 0 : 0x15 + 0x100 / ports * sim_machine_switch(machine, index);
}

static void describe_pcie(const struct sim_machine *machine, uint32_t index, struct arena *arena,
                          Fb__Gpu *gpu)
{
    const struct sim_model *model = machine->model;
    const struct sim_gpu *state = &machine->gpus[index];
    uint32_t domain = model->c2c_mbps ? 0x10 * state->socket + 8 + state->slot % 2 : 0;
    uint32_t root = root_bus(machine, index), bus = root + 1;
    if (model->switch_gpus) {
        uint32_t place = state->slot % model->switch_gpus;
        bus = root + 3 + place;
        add_bridge(model, arena, gpu, arena_printf(arena, "0000:%02x:%02x.0", root + 2, 4 * place))
            ->acs_redirect = state->acs_redirect;
        add_bridge(model, arena, gpu, arena_printf(arena, "0000:%02x:00.0", root + 1));
    }
    add_bridge(model, arena, gpu, arena_printf(arena, "%04x:%02x:01.0", domain, root));
    gpu->pci_address = arena_printf(arena, "%04x:%02x:00.0", domain, bus);
    gpu->gpu_link = sim_pcie_link(arena, model->generation, model->width);
    gpu->slot_link = sim_pcie_link(arena, model->generation, model->width);
    gpu->bridges[0]->link = gpu->idle->link; /* the two ends of one link */
    for (size_t i = 1; model->uplink_width && i < gpu->n_bridges; i++)
        gpu->bridges[i]->link = gpu->bridges[i]->most =
            sim_pcie_link(arena, model->uplink_generation, model->uplink_width);
    /* In a virtual machine only the bridges' speeds can be read. */
    for (size_t i = 0; model->cloud_shape && i < gpu->n_bridges; i++)
        gpu->bridges[i]->has_acs_redirect = gpu->bridges[i]->acs_redirect = false;
    if (model->cloud_shape)
        gpu->slot_link = NULL;
    if (model->c2c_mbps)
        FACT_SET(gpu, c2c_mbps, model->c2c_mbps);
}

static void describe_xids(const struct sim_gpu *state, struct arena *arena, Fb__Gpu *gpu)
{
    FACT_SET(gpu, xids_readable, true);
    if (!sim_sensors_xid(state))
        return;
    Fb__XidEvent *event = message_new(arena, &fb__xid_event__descriptor);
    FACT_SET(event, code, sim_sensors_xid(state));
    FACT_SET(event, age_s, 900);
    MESSAGE_APPEND(arena, gpu, xids, event);
}

static void describe_chip(const struct sim_machine *machine, const struct sim_gpu *state,
                          bool survey, struct arena *arena, Fb__Gpu *gpu)
{
    const struct sim_chip *chip = machine->model->chip;
    const uint32_t *id = state->identity;
    gpu->name = arena_strdup(arena, chip->name);
    gpu->uuid = arena_printf(arena, "GPU-%08x-%04x-%04x-%04x-%04x%08x", id[0], id[1] >> 16,
                             id[1] & 0xffff, id[2] >> 16, id[2] & 0xffff, id[3]);
    if (!chip->consumer)
        gpu->serial = arena_printf(arena, "165%010u", id[3]);
    gpu->vbios = arena_strdup(arena, state->other_vbios ? chip->other_vbios : chip->vbios);
    FACT_SET(gpu, compute_capability, chip->capability);
    FACT_SET(gpu, max_sm_clock_mhz, chip->clock_mhz);
    FACT_SET(gpu, memory_bytes, (uint64_t)chip->memory_mib << 20);
    FACT_SET(gpu, max_memory_clock_mhz, chip->memory_clock_mhz);
    FACT_SET(gpu, memory_bus_bits, chip->memory_bus_bits);
    FACT_SET(gpu, power_limit_w, state->power_limit_w);
    FACT_SET(gpu, default_power_limit_w, chip->power_w);
    if (sim_network_devices(state)) {
        gpu->nic = sim_network_device_name(state, 0, arena);
        FACT_SET(gpu, nic_gbits, sim_network_port_gbits(state));
    }
    FACT_SET(gpu, mig, state->mig);
    FACT_SET(gpu, ecc, !chip->consumer && !state->ecc_off);
    FACT_SET(gpu, display, state->display);
    FACT_SET(gpu, nvlinks, chip->nvlinks);
    FACT_SET(gpu, nvlinks_active, state->nvlinks_active);
    if (state->nvlinks_active) {
        FACT_SET(gpu, nvlink_mbps, chip->nvlink_gbps * 1000);
        FACT_SET(gpu, nvswitch, machine->model->nvswitch);
    }
    if (machine->model->multinode && state->nvlinks_active)
        gpu->domain = arena_printf(arena, "51a1c0de-%04x-4000-8000-000000000072.%u", machine->rack,
                                   machine->clique);
    else if (machine->model->multinode)
        gpu->domain_gap = DOMAIN_GAP_NOT_STARTED;
    if (survey || state->mig)
        return;
    FACT_SET(gpu, sm_count, chip->sm_count);
    FACT_SET(gpu, l2_bytes, (uint64_t)chip->l2_mib << 20);
}

static Fb__Gpu *describe_gpu(struct sim_machine *machine, uint32_t index, bool survey, double now_s,
                             struct arena *arena)
{
    const struct sim_gpu *state = &machine->gpus[index];
    Fb__Gpu *gpu = message_new(arena, &fb__gpu__descriptor);
    FACT_SET(gpu, index, index);
    FACT_SET(gpu, numa_node, state->numa_node);
    gpu->idle = message_new(arena, &fb__gpu_sample__descriptor);
    sim_sensors_sample(machine, index, now_s, arena, gpu->idle);
    gpu->counters = message_new(arena, &fb__error_counters__descriptor);
    sim_sensors_read_counters(machine, index, now_s, gpu->counters);
    describe_pcie(machine, index, arena, gpu);
    describe_xids(state, arena, gpu);
    if (state->lost) {
        gpu->lost = arena_strdup(arena, "GPU is lost");
        return gpu;
    }
    describe_chip(machine, state, survey, arena, gpu);
    if (state->mig)
        gpu->unusable = arena_strdup(arena, "it is in MIG mode");
    return gpu;
}

/* A NIC sits under the same PCIe switch as its GPU or, on Grace, in a PCI domain of its own. */
static Fb__Nic *describe_nic(const struct sim_machine *machine, uint32_t index, uint32_t nth,
                             struct arena *arena)
{
    const struct sim_model *model = machine->model;
    const struct sim_gpu *state = &machine->gpus[index];
    Fb__Nic *nic = message_new(arena, &fb__nic__descriptor);
    nic->name = sim_network_device_name(state, nth, arena);
    nic->pci_address = model->c2c_mbps
                           ? arena_printf(arena, "%04x:03:00.%u",
                                          0x10 * state->socket + 2 * (state->slot % 2), nth)
                           : arena_printf(arena, "0000:%02x:00.%u",
                                          root_bus(machine, index) + 3 + model->switch_gpus +
                                              state->slot % model->switch_gpus,
                                          nth);
    nic->link_layer = state->nic_design == NIC_BOND  ? "Ethernet"
                      : state->nic_design == NIC_EFA ? "Unknown"
                                                     : "InfiniBand";
    nic->state = "active";
    FACT_SET(nic, port, 1);
    FACT_SET(nic, gbits, sim_network_port_gbits(state));
    FACT_SET(nic, nearest_gpu, index);
    nic->counters = message_new(arena, &fb__nic_counters__descriptor);
    sim_sensors_read_nic_counters(machine, index, 0, nic->counters);
    return nic;
}

static Fb__PeerPath__Route route(const struct sim_machine *machine, uint32_t gpu, uint32_t peer)
{
    if (machine->gpus[gpu].socket != machine->gpus[peer].socket)
        return FB__PEER_PATH__ROUTE__SYS;
    if (sim_machine_switch(machine, gpu) == sim_machine_switch(machine, peer))
        return FB__PEER_PATH__ROUTE__PIX;
    return machine->model->one_host_bridge ? FB__PEER_PATH__ROUTE__PHB : FB__PEER_PATH__ROUTE__NODE;
}

Fb__HostFacts *sim_describe(struct sim_machine *machine, bool survey, double now_s,
                            struct arena *arena)
{
    Fb__HostFacts *facts = message_new(arena, &fb__host_facts__descriptor);
    describe_host(machine, survey, arena, facts);
    for (uint32_t gpu = 0; gpu < machine->gpu_count; gpu++) {
        MESSAGE_APPEND(arena, facts, gpus, describe_gpu(machine, gpu, survey, now_s, arena));
        for (uint32_t nth = 0; nth < sim_network_devices(&machine->gpus[gpu]); nth++)
            MESSAGE_APPEND(arena, facts, nics, describe_nic(machine, gpu, nth, arena));
        for (uint32_t peer = 0; peer < machine->gpu_count; peer++) {
            if (peer == gpu)
                continue;
            Fb__PeerPath *path = message_new(arena, &fb__peer_path__descriptor);
            FACT_SET(path, gpu, gpu);
            FACT_SET(path, peer, peer);
            FACT_SET(path, nvlinks, sim_machine_nvlinks(machine, gpu, peer));
            if (!machine->model->cloud_shape)
                FACT_SET(path, route, route(machine, gpu, peer));
            if (!survey)
                FACT_SET(path, access, sim_machine_can_access(machine, gpu, peer));
            MESSAGE_APPEND(arena, facts, paths, path);
        }
    }
    sim_driver_describe(machine, survey, arena, facts);
    return facts;
}
