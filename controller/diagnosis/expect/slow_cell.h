/* A slow cell is a measurement that is worse than expected, or whose repeats disagree. The
 * diagnosis lists a host's slow cells first, and then attaches each one to the finding that
 * explains it. */
#pragma once

#include "diagnosis/expect/thresholds.h"
#include "model/finding.h"

/* Where the fault behind a slow multi-node cell is. */
enum fault_location {
    LOCATION_THIS_HOST,  /* in this host; every single-host cell has this value */
    LOCATION_EITHER_END, /* at either end: the GPU was measured with no healthy partner */
    LOCATION_PATH,       /* on the path between two healthy GPUs */
    LOCATION_GROUP,      /* all the hosts of the group are equally slow */
};

struct slow_cell {
    const struct test *test;
    const Fb__TestResult *result;
    const Fb__Cell *cell;
    struct test_thresholds thresholds;
    uint32_t gpus;  /* mask of this host's GPUs in the cell */
    bool contended; /* other GPUs ran in the same round, and could have slowed it */

    double expected; /* 0 when the only trouble is its own scatter */
    double limit;    /* the worst figure that would have passed */
    enum expectation_source source;
    const char *pcie_route; /* set when the expectation is that of pcie_peers.h */
    double deficit;         /* how far short it falls, as a share of `expected` */
    enum verdict severity;
    bool erratic; /* the cell's peak reaches the expectation, or its repeats disagree */
    bool shared;  /* its peak is right, on a heavily shared link; see model/shared_link.h */
    bool weak;    /* the expectation rests on little evidence; see attach_cells.h */
    /* The link is shared and the host is a virtual machine, so the margins are wider. */
    bool shared_with_guests;
    bool by_policy;       /* the policy set the threshold or the floor */
    bool had_expectation; /* it was compared with more than its siblings, or one other host */
    bool attached;        /* some finding already explains it */

    /* For multi-node cells. */
    enum fault_location location;
    uint32_t healthy_partners; /* how many healthy GPUs, in any host, its GPU is slow with */
    bool caused_elsewhere;     /* another host's fault explains it, so it starts no finding */
};

/* Compares the cell with one expectation. If the result is more severe than that of every earlier
 * comparison, records it in `slow_cell` and returns true. An `expected` of 0 is ignored. A cell
 * whose peak is within the thresholds only warns, unless the expectation is the policy's. */
bool slow_cell_compare(struct slow_cell *slow_cell, enum expectation_source source, double expected,
                       struct thresholds margins, bool weak);

/* Returns how far `figure` falls short of `expected`, as a share; negative when it is better. */
double slow_cell_deficit(const Fb__TestResult *result, double figure, double expected);
