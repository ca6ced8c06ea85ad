/* A few simulated hosts for one test, and assertions about their findings. */
#pragma once

#include "unit/unit.h"

#include "simulated_fleet/fleet.h"

#define H2D "host_to_device_memcpy_ce"
#define D2H "device_to_host_memcpy_ce"
#define WRITE "device_to_device_memcpy_write_ce"
#define QUICK H2D " " D2H " " WRITE " device_local_copy compute_fp32"

enum {
    TEST_FLEET_MAX = 12
};

struct test_fleet {
    size_t count;
    struct member members[TEST_FLEET_MAX];
};

/* Multiplies the figure by `value` and the peak by `peak`, in the cells that involve all of `gpus`,
 * in the tests whose names contain `test`. */
struct slowdown {
    const char *test;
    uint32_t gpus;
    double value, peak;
    bool passing; /* the slowdown affects only the first pass */
};

/* Measures one more host. `tests` is NULL for suite full; `faults` and `slowdown` may be NULL. */
struct host_result *test_fleet_add(struct test_fleet *fleet, const char *model, const char *tests,
                                   const char *faults, const struct slowdown *slowdown);
void test_fleet_add_healthy(struct test_fleet *fleet, size_t count, const char *model,
                            const char *tests);
void test_fleet_judge(struct test_fleet *fleet, const struct judge_inputs *judge_inputs);

int test_fleet_setup(void **state);
int test_fleet_teardown(void **state);
#define test_fleet_test(test)                                                                      \
    cmocka_unit_test_setup_teardown(test, test_fleet_setup, test_fleet_teardown)

void assert_no_finding(const struct host_result *host);
/* Returns the host's only finding. */
const struct finding *assert_one_finding(const struct host_result *host, enum verdict severity,
                                         enum cause cause, uint32_t gpus);
void assert_evidence(const struct finding *finding, const char *part);
