/* Judges one host: turns its results into findings and a verdict. Judging does no I/O and reads no
 * clock, so a later release can judge a stored run again. */
#pragma once

#include "diagnosis/policy/policy.h"
#include "model/host_result.h"
#include "proto/cohort_stats.pb-c.h"

/* Raise this whenever the same results could get another verdict or another message. Stored
 * verdicts of an older version are then worked out again. */
enum {
    ANALYSIS_VERSION = 13
};

/* What a host is compared with, besides its physical limits and its own other GPUs. Each pointer
 * may be NULL. */
struct judge_inputs {
    const Fb__FleetStats *stats;
    const struct host_result *past; /* this host in a baseline, or its own best results */
    /* The baseline's name; NULL when `past` is the host's own best. */
    const char *baseline;
    const struct policy *policy;
    const Fb__RunPlan *plan; /* the run's labels apply to every host */
    int64_t now_ms;          /* Unix time in milliseconds, for the expiry of silences */
    /* The facts from the end of this host's previous run, and that run's `measured_ms`. Error
     * counters that have grown since then are findings. */
    const Fb__HostFacts *last_facts;
    int64_t last_facts_ms;
    const Fb__HostFacts *last_known; /* this machine's GPUs, from serials_remember */
};

/* Fills in the host's cohort, findings and verdict, its `gap` (why a figure is missing), and the
 * serials that its facts lack. A host with no finding passes only when all that was asked of it was
 * measured. A figure that was slow in only one pass can warn but not fail, and its cell is marked
 * `needs_retest` unless its link is shared. `judge_inputs` may be NULL. */
void judge_host(struct host_result *host, const struct judge_inputs *judge_inputs);

/* Returns the policy's silence that covers the host's finding, or NULL. The finding's id must be
 * set. */
const struct policy_silence *judge_find_silence(const struct host_result *host,
                                                const struct judge_inputs *judge_inputs,
                                                const struct finding *finding);
