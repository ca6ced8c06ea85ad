/* Gathers, from the hosts' digests, what every report format says about the hosts as a whole: the
 * cohorts' figures, the findings grouped by cause, and lists of hosts by outcome. */
#pragma once

#include "model/digest.h"
#include "report/groups.h"
#include "report/host_matrix.h"

/* A sample is one host's figures in one test, as in a TestDigest. */
struct summary_sample {
    const char *host;
    float median, worst, best, share;
};

/* One variant of a test over one cohort. */
struct summary_test {
    const char *name, *unit, *variant;
    bool lower_is_better;
    bool is_split;   /* the cohort has another variant of the test */
    GArray *samples; /* each a struct summary_sample; not empty */

    /* summary_finish() sets these. */
    double median;          /* the median of the hosts' medians */
    double lowest, highest; /* the extremes of any single figure */
    double share; /* the hosts' median share of the physical limit; 0 when no limit is known */
};

struct summary_cohort {
    const char *name;
    const char *title; /* the name, followed by "(simulated)" or "(imported)" where that applies */
    enum host_source source;
    size_t hosts;
    size_t verdicts[VERDICT_COUNT];
    GPtrArray *tests; /* each a struct summary_test */
};

/* The findings, on any hosts, that have the same severity, cause and subject. */
struct summary_problem {
    GPtrArray *hosts;    /* of const char *: the host of each finding */
    GPtrArray *findings; /* of Fb__FindingDigest *; not empty */
    size_t distinct_hosts;
    bool same_gpus; /* every finding names the same GPU indices */
};

struct summary {
    struct arena *arena;
    GPtrArray *cohorts; /* each a struct summary_cohort; those with the most hosts come first */
    /* Each is a struct summary_problem. Failures come before warnings, and within each, the
     * problems on the most hosts come first. */
    GPtrArray *problems;
    /* As `problems`, for silenced findings; also split by the policy's reason. */
    GPtrArray *silenced;

    /* Each of these groups the names of hosts. */
    struct groups *unknown;          /* hosts with no verdict, by the reason */
    struct groups *fresh;            /* those whose facts alone were read; one group */
    struct groups *unfinished;       /* hosts that failed and did not finish, by the reason */
    struct groups *slowed;           /* hosts throttled in a soak, by which GPUs were throttled */
    struct groups *not_in_baseline;  /* hosts that the baseline has no results for; one group */
    struct groups *slow_once;        /* hosts that were slow once, then normal; one group */
    struct groups *unchecked_floors; /* by the tests whose policy floors were not checked */

    const char *first_host[VERDICT_COUNT]; /* the first host with each verdict, or NULL */
    size_t sources[SOURCE_COUNT];          /* counts of the hosts that answered */
    size_t aliased;                        /* how many of the simulated hosts have aliased GPUs */
    size_t facts_only;                     /* how many of the imported hosts have no test */
    bool has_work_left; /* some host did not measure all that its run asked for */
    struct host_matrices *matrices;

    GHashTable *cohorts_by_title, *problems_by_key;
};

struct summary *summary_create(void);
void summary_destroy(struct summary *summary);
/* Copies what the summary needs from one host. */
void summary_add(struct summary *summary, const Fb__HostDigest *host);
/* Sorts the lists, and computes the cohorts' figures. Call it after the last host. */
void summary_finish(struct summary *summary);

/* Returns why the host has no verdict or did not finish, as "busy, gpu0 is in use". Returns NULL if
 * all its tests were measured, or if it finished and failed, since a finding then says why. */
const char *summary_gap(struct arena *arena, const Fb__HostDigest *host);
