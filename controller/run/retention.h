/* Which runs the fleet's standing verdicts rest on, so that pruning can spare them. */
#pragma once

#include "run/fleet.h"

/* Each set here holds the ids (int64_t *) of runs. */
GHashTable *retention_new_set(void);
void retention_add(GHashTable *set, int64_t id);

/* The runs in which a host failed that has not passed since. */
GHashTable *retention_open_failures(struct fleet *fleet, struct error *error);

/* Takes out of `doomed` the runs without which a closed failure would be open again, or an open one
 * gone, such as one that shows only against the fleet. The latter runs are added to `failing`. */
bool retention_spare(struct fleet *fleet, GHashTable *doomed, GHashTable *failing,
                     struct error *error);
