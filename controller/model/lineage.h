/* One host's standing results, built from its runs and logs, oldest first. Pure. */
#pragma once

#include "model/merge.h"

/* Starts as {0}. */
typedef struct lineage {
    struct host_result *host;
    struct host_result *displaced; /* `host` as it was before a failing log of other GPUs */
} Lineage;

/* Takes `newer`, which had that verdict in its own run. A log of other GPUs than fleetbw found may
 * be of a job's share of the host, or of a namesake. So it counts only if it fails, and what it
 * displaces comes back once the host is measured again, or a namesake's log passes those tests. */
void lineage_add(struct lineage *lineage, struct host_result *newer, enum verdict verdict,
                 enum merge_rule rule);
void lineage_fini(struct lineage *lineage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lineage, lineage_fini)
