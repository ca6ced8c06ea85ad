/* One host's results in one run: its facts and tests, assembled from the records that its agent
 * sent, and the findings and verdict that the diagnosis adds. */
#pragma once

#include "base/message.h"
#include "catalogue/topology.h"
#include "model/derived.h"
#include "model/finding.h"
#include "model/host_state.h"
#include "proto/run.pb-c.h"

/* The values are stored: only add to them. */
enum host_source {
    SOURCE_MEASURED,
    SOURCE_SIMULATED,
    SOURCE_IMPORTED
};

enum {
    SOURCE_COUNT = SOURCE_IMPORTED + 1
};

/* One test of one host. */
struct host_test {
    Fb__TestResult *result;
    /* When the test's cells come from several runs, these two members are those of the oldest
     * run. */
    int64_t run_id;
    int64_t measured_ms; /* Unix time, in milliseconds, at which the test's attempt began */

    const struct derived *derived; /* filled in by the diagnosis; may be NULL */
    bool has_policy_limit;         /* set by the diagnosis: a policy's floor or tolerance applies */
    /* Set by the diagnosis: its figures were compared with more than one another. */
    bool had_expectation;
    bool skip_retest; /* imported, so a slow figure counts without a second pass */
};

/* How a host compares with what a policy says was ordered. Whatever it lacks is a finding. */
struct order_outcome {
    /* The order in words, each as "GPUs: 8, model H100". There are none without an order. */
    size_t n_terms;
    const char **terms;
    bool warnings_fail;
    const char *gap;  /* why some of the order could not be checked; or NULL */
    bool is_only_gap; /* it has a gap, though all that the run asked for was measured */
    /* The ordered facts that could not be read, each named as its finding's subject would be. */
    size_t n_unread;
    const char **unread;
    /* Why some tests of an ordered suite were not needed, each as "tests that need two GPUs". */
    size_t n_excused;
    const char **excused;
};

/* Everything that a host_result points to is allocated in its arena, or freed with it. */
struct host_result {
    struct arena *arena;
    const char *name;
    enum host_state state;
    const char *reason;        /* why the host is in that state; "" for no reason */
    const char *agent_version; /* NULL when the agent never answered */
    Fb__HostEntry *entry;      /* its address, groups and labels; NULL if the run is not stored */
    Fb__JobRequest *request;   /* what was asked of it; may be NULL */
    int64_t run_id;
    int64_t measured_ms;
    bool offer; /* a machine from a vendor's offer, and not part of the fleet */

    Fb__HostFacts *facts;    /* the latest facts; NULL when the agent sent none */
    GArray *tests;           /* each a struct host_test, in the catalogue's order */
    GPtrArray *soak;         /* of Fb__SoakPoint, in order of time */
    Fb__JobEnd *end;         /* NULL when the agent sent no JobEnd */
    Fb__HostDown *went_down; /* set if the host went down in any attempt of the run */
    /* Why the host's slow cells were not retested, or NULL. It is "" when an imported export gave
     * no reason. */
    const char *second_pass_gap;

    /* The members from here on are filled in by the diagnosis. */
    enum verdict verdict;
    const char *gap;           /* why something that was asked for has no figure; or NULL */
    GArray *findings;          /* each a struct finding, the most severe first */
    GArray *silenced;          /* each a struct finding; these do not count towards the verdict */
    const char *cohort;        /* the name of its cohort; NULL when it has no facts */
    uint32_t cohort_hosts;     /* the size of its cohort, itself included */
    const char *platform;      /* its row of the platform table, as "H100 SXM"; NULL for none */
    const char *platform_note; /* what looks slow but is normal on that platform; or NULL */
    struct order_outcome order;
    /* The host's GPUs are in the same NVLink clique as most of their rack, and at least 8 trays are
     * in that clique. */
    bool in_rack_clique;

    bool not_in_baseline; /* a baseline was given, but has no comparable result for this host */
    /* The names of the tests that have a floor in the policy, but that this run could not check. */
    size_t n_unchecked_floors;
    const char **unchecked_floors;
};

struct host_result *host_result_create(const char *name);
void host_result_destroy(struct host_result *host);

/* Adds the next record of one job to the results. The record must be allocated in the host's
 * arena. */
void host_result_add(struct host_result *host, Fb__Record *record);
/* Adds a test, or replaces the test with the same name. */
void host_result_put_test(struct host_result *host, struct host_test test);
/* Adds a skipped result for each test that was asked for and has no result. Does nothing if the job
 * never began. */
void host_result_note_missing(struct host_result *host);
/* Sets `skip_retest` on an imported host's tests, since they cannot be measured again. Two kinds
 * from an export keep the rules of their own run: those whose second pass never happened, and
 * multi-node tests. */
void host_result_note_imported(struct host_result *host);

/* Returns the time of the last point of the host's soak, or 0 if it has none. */
double host_result_soaked_s(const struct host_result *host);
/* Whether the result was imported from another tool's log, and so has no method
 * version. */
bool test_is_logged(const Fb__TestResult *result);
/* Returns the version of the method that gave this result; 1 for another tool's. Figures of
 * different methods cannot be compared. */
uint32_t test_result_method(const Fb__TestResult *result);
/* Whether the test's buffer is so small that overhead lowers its figures: under 256 MiB, or for
 * nccl-tests COLLECTIVE_LEAST_MIB. */
bool test_buffer_is_small(const Fb__TestResult *result);

/* Returns the host's test of that name, or NULL. The pointer is valid until a test is added. */
struct host_test *host_result_test(const struct host_result *host, const char *name);
/* Returns the GPU of that index, or NULL if the host has none or the index is no GPU's. */
const Fb__Gpu *host_result_gpu(const struct host_result *host, int32_t index);

/* Returns the finding's GPU of that index, or NULL if the finding does not name it. For a finding
 * made from a stored fault, that is the GPU as it was when the fault was seen. */
const Fb__Gpu *host_result_finding_gpu(const struct host_result *host,
                                       const struct finding *finding, int32_t index);

/* Returns the mask of the GPUs that had a thermal or hardware slowdown at any time during a
 * soak. */
uint32_t host_result_slowed_in_soak(const struct host_result *host);

/* Returns whether the facts were measured, simulated or imported. `facts` may be NULL. */
enum host_source host_source(const Fb__HostFacts *facts);
/* Whether the facts all come from other tools' logs. A host whose latest figures are a log's counts
 * as imported even if an agent read its facts. `facts` may be NULL. */
bool facts_are_logged(const Fb__HostFacts *facts);
/* Whether they come from logs, and include the GPUs' state at one moment, as `nvidia-smi -q -x`
 * gives it. */
bool facts_are_snapshot(const Fb__HostFacts *facts);
/* The gap of a host of which a log gave facts, but no test. */
#define GAP_FACTS_ONLY "only facts were imported, and nothing was measured"
/* The caution that every report prints beside the figures of aliased devices. */
#define ALIASED_CAUTION "aliases of one GPU: not a measure of any link"
const char *host_source_name(enum host_source source);

typedef struct host_result HostResult;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostResult, host_result_destroy)
