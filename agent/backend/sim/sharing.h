/* The simulator's sharing operations, and what they need of the rest of it. */
#pragma once

#include "backend/sharing.h"
#include "sim/machine.h"

extern const struct sharing_ops SIM_SHARING;

/* sim.c */

struct sim_machine *sim_machine_of(struct backend *backend);
/* Starts the GPU and charges the call; NULL where CUDA would fail or block. */
struct sim_machine *sim_begin_mapping(struct backend *backend, uint32_t gpu, struct error *error);
/* Makes the buffer last as long as the backend. False for NULL. */
bool sim_keep_buffer(struct backend *backend, struct buffer *buffer);
bool sim_hold_at_gate(struct backend *backend, struct stream *stream,
                      const struct shared_gate *gate, struct error *error);
