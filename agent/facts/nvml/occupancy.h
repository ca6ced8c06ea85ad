/* Reads from NVML which other processes and how much memory are on a GPU. */
#pragma once

#include "facts/nvml/device.h"

/* `contained` says that this process is in a PID namespace, and `started` that it has a context on
 * the GPU. */
void occupancy_read_processes(const struct device *device, const char *root, bool contained,
                              bool started, struct occupancy *occupancy);
void occupancy_read_memory(const struct device *device, const char *root,
                           struct occupancy *occupancy);
