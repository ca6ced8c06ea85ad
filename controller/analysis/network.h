/* A GPU's way to the network: its NIC, and what is known against it. */
#pragma once

#include "analysis/inquiry.h"

/* "its rail, through NIC mlx5_3,", for one GPU or several. */
const char *network_rail_name(const struct inquiry *inquiry, uint32_t gpus);
/* Adds the state of those GPUs' ports, counters that grew, and how NCCL carried their data. */
void network_evidence(struct inquiry *inquiry, struct finding *finding, uint32_t gpus);
