/* What a simulated host brings to a collective: the rates of its links, and their names. */
#pragma once

#include "backend/collective.h"
#include "sim/machine.h"

/* The most bus bandwidth that these GPUs allow, in GB/s; `across` when other hosts take part. */
double sim_network_bus_gbps(struct sim_machine *machine, gpu_set gpus, bool across);
void sim_network_describe(const struct sim_machine *machine, gpu_set gpus, bool across,
                          struct arena *arena, Fb__Transport *transport);
