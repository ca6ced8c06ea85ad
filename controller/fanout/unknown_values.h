/* Replaces values from a newer agent that this release does not know, such as a new status, with
 * ones that can neither pass nor blame a host. Later code then never misreads them. Pure. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "proto/wire.pb-c.h"

/* Both change the message in place, with new text in `arena`. The first returns whether it changed
 * anything. */
bool unknown_values_replace_in_record(struct arena *arena, Fb__Record *record);
void unknown_values_replace_in_reply(struct arena *arena, Fb__GroupReply *reply);
