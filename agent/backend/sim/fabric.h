/* A machine's links, memories and arithmetic as shared resources, and the routes over them. */
#pragma once

#include "sim/machine.h"
#include "sim/share.h"

/* Where memory is: on a GPU, or on a socket. */
struct sim_place {
    bool host;
    uint32_t index;
};

/* What one of the GPU's NVLinks carries each way. */
double sim_fabric_nvlink_gbps(const struct sim_machine *machine, uint32_t index);

/* Fills SIM_MAX_RESOURCES capacities: bytes a second, and 1 for a GPU's cores. */
void sim_fabric_capacities(const struct sim_machine *machine, double *capacities);

/* Each adds to a load what one of its units takes: `weight` bytes on the way, or all the cores. */
void sim_fabric_use_memory(uint32_t gpu, double weight, struct sim_load *load);
void sim_fabric_use_cores(uint32_t gpu, struct sim_load *load);
/* Between a GPU and a socket, or two GPUs. Counts `bytes` as moved. */
void sim_fabric_route(struct sim_machine *machine, struct sim_place from, struct sim_place to,
                      double weight, uint64_t bytes, struct sim_load *load);

/* Of one load by `gpu` from memory that is not its own. */
double sim_fabric_latency_ns(const struct sim_machine *machine, uint32_t gpu,
                             struct sim_place place);
