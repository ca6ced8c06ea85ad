/* What is wrong with a host: one finding for each fault. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/results.pb-c.h"

/* The values are stored: only add to them. */
enum verdict {
    VERDICT_UNKNOWN,
    VERDICT_PASS,
    VERDICT_WARN,
    VERDICT_FAIL
};

enum {
    VERDICT_COUNT = VERDICT_FAIL + 1
};

/* The values are stored: only add to them. */
enum cause {
    CAUSE_DATA_CORRUPTION,
    CAUSE_HANG,
    CAUSE_GPU_ERROR,
    CAUSE_GPU_MISSING,
    CAUSE_PCIE_WIDTH,
    CAUSE_PCIE_SPEED,
    CAUSE_NVLINK_DOWN,
    CAUSE_NUMA_REMOTE,
    CAUSE_ACS_REDIRECT,
    CAUSE_THROTTLED,
    CAUSE_UNSTEADY,
    CAUSE_LINK_ERRORS,
    CAUSE_MEMORY_ERRORS,
    CAUSE_CONFIG_DRIFT,
    CAUSE_SLOW_HOST_LINK,
    CAUSE_SLOW_PEER_LINK,
    CAUSE_SLOW_MEMORY,
    CAUSE_SLOW_COMPUTE,
    CAUSE_REGRESSION,
    CAUSE_IMPLAUSIBLE,
    CAUSE_POLICY,
    CAUSE_SLOW_NETWORK,
    CAUSE_FABRIC_SETUP,
    CAUSE_SLOW_STORAGE,
};

enum {
    CAUSE_COUNT = CAUSE_SLOW_STORAGE + 1
};

/* Where an expectation comes from. */
enum expectation_source {
    EXPECTED_BY_NONE, /* an outright failure needs none */
    EXPECTED_BY_PHYSICS,
    EXPECTED_BY_SIBLINGS,
    EXPECTED_BY_COHORT,
    EXPECTED_BY_BASELINE,
    EXPECTED_BY_POLICY,
};

/* A cell that a finding accounts for. Both members belong to the host's results. */
struct finding_cell {
    const Fb__TestResult *test;
    const Fb__Cell *cell;
    double expected; /* in the test's unit; 0 for a cell that failed outright */
    bool in_doubt;   /* worth measuring again */
};

struct finding {
    const char *id;        /* the same from run to run */
    enum verdict severity; /* VERDICT_WARN or VERDICT_FAIL */
    enum cause cause;
    uint32_t gpus;       /* bit N for GPU N; 0 for the host as a whole */
    const char *subject; /* tells apart findings of one cause on the same GPUs; or NULL */
    const char *message; /* whole in itself, but does not name the host */
    const char *action;

    enum expectation_source source;
    size_t n_cells;
    struct finding_cell *cells; /* the one that the message quotes comes first */
    size_t n_evidence;
    const char **evidence; /* sentences that bear the message out */
    const char *silenced;  /* the policy's reason; NULL unless it is among the silenced */
};

const char *verdict_name(enum verdict verdict);
const char *cause_name(enum cause cause);
/* In a few words, such as "A GPU hangs". */
const char *cause_title(enum cause cause);
/* What to do about it. */
const char *cause_action(enum cause cause);
/* "physics", "siblings", "cohort", "baseline" or "policy"; NULL for none. */
const char *expectation_source_name(enum expectation_source source);
