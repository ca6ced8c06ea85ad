/* The catalogue: a table with one row for each test. A row says how the test is run, and how its
 * figures are judged. The planner (plan.h) turns a row into rounds. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "catalogue/patterns.h"
#include "proto/round.pb-c.h"

/* A cell's src, dst and initiator are each a GPU's index or one of these. */
enum {
    PLACE_HOST = -1,
    PLACE_ALL = -2,
    PLACE_STORAGE = -3
};

enum {
    GPUS_MAX = 32 /* on one host */
};

/* Whether the GPU that initiates a flow reads from the other end or writes to it. */
enum direction {
    DIRECTION_READ,
    DIRECTION_WRITE
};

/* The parameter that a test varies. The test gets a cell for each value of the parameter. */
enum series {
    SERIES_NONE,
    SERIES_SIZES,   /* the size of a copy */
    SERIES_STREAMS, /* the number of streams */
    SERIES_LEVELS   /* the L2 cache, then GPU memory */
};

enum unit {
    UNIT_GBPS,
    UNIT_NS,
    UNIT_US,
    UNIT_TFLOPS,
    UNIT_TOPS,
    UNIT_STREAMS,
    UNIT_PERCENT,
    UNIT_SMS,
};

enum suite {
    SUITE_QUICK = 1,
    SUITE_STANDARD = 2,
    SUITE_FULL = 4,
    SUITE_SOAK = 8,
    SUITE_MULTINODE = 16,
    SUITE_TRIAGE = 32,
    SUITE_BURNIN = 64, /* it also has a soak */
};

/* The hardware that a test loads. A slow figure with no known cause is attributed to this part.
 * Stored faults hold these numbers, so add new parts at the end. */
enum part {
    PART_HOST_LINK,
    PART_PEER_LINK,
    PART_MEMORY,
    PART_COMPUTE,
    PART_STORAGE,
    PART_NETWORK,
    PART_COUNT
};

/* Which hosts take part in one run of a test. */
enum test_scope {
    SCOPE_HOST,   /* one host */
    SCOPE_NVLINK, /* the hosts of one NVLink domain */
    SCOPE_NETWORK /* hosts that share a network */
};

/* How far a test's figure may fall below the expected figure, as fractions of the expected one. */
struct test_margins {
    double warn; /* 0 if the figures serve only as evidence, and are never called slow */
    double fail; /* INFINITY if a slow figure only ever warns */
    bool steady; /* healthy hosts repeat the figure to within a percent or two */
};

/* The margins of every steady test. */
#define STEADY_WARN 0.07
#define STEADY_FAIL 0.15

struct test {
    const char *name;
    const char *summary;
    Fb__Round__Kind kind; /* see round_kinds.h */
    enum pattern pattern;
    Fb__Engine engine;
    enum direction direction;
    enum unit unit;

    /* Every row states these three, with the macro JUDGE. */
    enum part part;
    enum test_scope scope;
    const struct test_margins *margins;

    unsigned suites;    /* enum suite, ORed */
    bool bidirectional; /* the opposite flow runs at the same time */
    bool pageable;      /* the host memory is not pinned */
    bool informs;       /* the figures describe the software or the test, and not the hardware */
    /* It joined a suite after 0.1.0, so it is waived on an agent of that release. Such an agent is
     * told by its facts, which lack `rdma_gap`. */
    bool optional;
    /* Raise this when a change of method makes new figures incomparable with stored ones. A row
     * that leaves it out has method 1. */
    uint32_t method_version;
    uint32_t copy_bytes; /* the size of every copy; 0 lets the runner choose */
    enum series series;
    Fb__Number number;  /* for arithmetic, the type of the operands */
    const char *direct; /* for a staged test, the name of the direct test to compare it with */
};

static inline uint32_t test_method_version(const struct test *test)
{
    return MAX(test->method_version, 1);
}

size_t catalogue_count(void);
/* The first 35 tests are suite `standard`, in the order of nvbandwidth 0.8's indices. */
const struct test *catalogue_at(size_t index);
/* Returns the test of that name, or NULL. */
const struct test *catalogue_find(const char *name);
/* If `name` is a test of nvbandwidth that fleetbw lacks, returns the reason. Otherwise NULL. */
const char *catalogue_why_lacking(const char *name);

/* Returns the test's scope. `test` may be NULL, for a test that only a later release has. */
static inline enum test_scope test_scope_of(const struct test *test)
{
    return test ? test->scope : SCOPE_HOST;
}

/* Returns whether the test runs on a group of hosts, step by step under a controller. */
static inline bool test_is_multinode(const struct test *test)
{
    return test->scope != SCOPE_HOST;
}

static inline const struct pattern_traits *test_pattern(const struct test *test)
{
    return pattern_traits(test->pattern);
}

/* Returns what each of the test's cells measures. */
static inline enum cell_path test_path(const struct test *test)
{
    return test_pattern(test)->path;
}

/* Returns whether each of the test's rounds is one GPU or one pair, and the planner had no NUMA
 * node, neighbour or other host to pick. */
static inline bool test_runs_alone(const struct test *test)
{
    return test_pattern(test)->contention == CONTENTION_NONE;
}

/* Returns whether the flows of several GPUs or pairs share a round. A test with CONTENTION_CHOSEN
 * neither runs alone nor is contended. */
static inline bool test_is_contended(const struct test *test)
{
    return test_pattern(test)->contention == CONTENTION_SHARED;
}

/* Returns whether the test runs alone and measures that kind of path. */
static inline bool test_isolates(const struct test *test, enum cell_path path)
{
    return test_runs_alone(test) && test_path(test) == path;
}

/* Returns the share of its NVLinks' physical limit that a copy should reach. These are at the low
 * end of published figures: an H100's copy engine reaches 371 of 450 GB/s. */
static inline double test_nvlink_share(const struct test *test)
{
    return test->engine == FB__ENGINE__CE ? 0.82 : 0.72;
}

/* Returns the unit as it is printed, such as "GB/s". */
const char *unit_name(enum unit unit);
bool unit_lower_is_better(enum unit unit);
