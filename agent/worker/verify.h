/* Verifies copies and arithmetic, outside the timed part. Each source holds a pattern that depends
 * on the flow and the position. Each destination starts with other data, so that a copy which does
 * nothing is caught. The GPU that owns a buffer fills and checks it, and the flow's initiator does
 * so for host memory. Where a flow sums multicast memory, each member's source holds its own term
 * of the sums instead.
 *
 * Both calls work on all the active flows at once, over the first `extents[i]` bytes of the buffers
 * of flow i. */
#pragma once

#include "worker/prepared_round.h"

/* Fills the sources with their patterns, and poisons destinations with the complement. Filling host
 * memory takes a trip over the link, so a source there keeps the pattern that the round before
 * verified in it, and the flow's seed changes to match. */
bool verify_fill(struct prepared_round *prepared, const uint64_t *extents, struct error *error);

/* Marks each flow with wrong data or results as corrupt. Sets `verified_bytes` in the others. */
bool verify_check(struct prepared_round *prepared, const uint64_t *extents, struct error *error);
