/* Describes a run as a whole: its id, state and plan, and the counts of its hosts' verdicts. */
#pragma once

#include "base/error.h"
#include "model/finding.h"
#include "proto/run.pb-c.h"

/* The values are stored: only add to them. */
enum run_state {
    RUN_RUNNING,
    RUN_DONE,
    RUN_CANCELLED,
    RUN_INTERRUPTED, /* the run's controller died */
};

enum {
    RUN_STATE_COUNT = RUN_INTERRUPTED + 1
};

struct run_info {
    int64_t id;       /* counts from 1 within a store, and is never used again */
    const char *uuid; /* the prefix of its jobs' ids */
    enum run_state state;
    const char *cancelled_by; /* NULL unless a person cancelled it */

    bool detached;      /* its jobs keep running without a controller */
    int64_t started_ms; /* Unix time, in milliseconds */
    int64_t ended_ms;   /* 0 until it ends */
    uint32_t attempts;
    uint32_t second_passes; /* how many of the attempts were second passes */
    int64_t revision;       /* rises whenever a host's results or labels change */
    size_t hosts;
    Fb__RunPlan *plan;
    const char *offer; /* the name of the vendor's offer that it belongs to; NULL for the fleet's */
};

/* How many of a run's hosts have each verdict. */
struct tally {
    size_t hosts;
    size_t verdicts[VERDICT_COUNT];
    size_t simulated;
    size_t unfit;                         /* hosts that refused the request as invalid for them */
    char unfit_reason[ERROR_MESSAGE_MAX]; /* the reason that the first `unfit` host gave */
    /* Hosts that did not fail, but that an open fault keeps their order from accepting. */
    size_t rejected, undecided;
};

const char *run_state_name(enum run_state state);
