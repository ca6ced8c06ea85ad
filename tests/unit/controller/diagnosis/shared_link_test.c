/* Links that other traffic uses too. The figures are those of rented H100s and H200s. */
#include "test_fleet.h"

#include "diagnosis/policy/policy.h"
#include "model/shared_link.h"

#define BOTH_WAYS "host_to_device_bidirectional_memcpy_ce"

enum {
    GPU = 4
};

static Fb__Cell *cell_of(const struct host_result *host, const char *test, size_t index)
{
    return host_result_test(host, test)->result->cells[index];
}

static void set_figure(const struct host_result *host, size_t gpu, float mean, float peak)
{
    cell_of(host, H2D, gpu)->value = mean;
    cell_of(host, H2D, gpu)->peak = peak;
}

static struct host_result *add_shared(struct test_fleet *fleet, const char *faults, float mean)
{
    struct host_result *host = test_fleet_add(fleet, "hgx-h100", H2D, faults, NULL);
    set_figure(host, GPU, mean, 55);
    return host;
}

static const char *note_of(const struct host_result *host)
{
    return shared_link_note(host->arena, host);
}

static void a_lightly_shared_link_passes_every_expectation_with_a_note(void **state)
{
    struct host_result *host = add_shared(*state, NULL, 47);
    cell_of(host, H2D, GPU)->repeat_spread = 0.3F;
    test_fleet_add_healthy(*state, 3, "hgx-h100", H2D);
    struct host_result *quiet = test_fleet_add(*state, "hgx-h100", H2D, NULL, NULL);
    test_fleet_judge(*state, &(struct judge_inputs){.past = quiet});
    assert_no_finding(host);
    assert_int_equal(cell_of(host, H2D, GPU)->n_attempts, 0);
    assert_string_equal(note_of(host), "The link of gpu4 is shared with other traffic, which is no "
                                       "fault: " H2D " reads 47.0 GB/s, and 55.0 at its peak.");
    assert_null(note_of(quiet));
}

/* Judges a virtual machine that reads `mean` and `peak` in both passes, and once read 55. */
static struct host_result *judge_guest(struct test_fleet *fleet, float mean, float peak)
{
    struct host_result *past = test_fleet_add(fleet, "hgx-h100", H2D, NULL, NULL);
    struct host_result *host = test_fleet_add(fleet, "hgx-h100", H2D, NULL, NULL);
    FACT_SET(host->facts, virtual_machine, true);
    set_figure(host, GPU, mean, peak);
    Fb__Attempt *first = message_new(host->arena, &fb__attempt__descriptor);
    first->value = mean;
    first->peak = peak;
    MESSAGE_APPEND(host->arena, cell_of(host, H2D, GPU), attempts, first);
    judge_host(host, &(struct judge_inputs){.past = past});
    return host;
}

static void other_guests_may_lower_the_peak_without_failing_the_host(void **state)
{
    struct host_result *host = judge_guest(*state, 42.4F, 47.6F);
    assert_no_finding(host);
    assert_non_null(note_of(host));
    assert_one_finding(judge_guest(*state, 35.5F, 39.2F), VERDICT_WARN, CAUSE_SLOW_HOST_LINK,
                       1 << GPU);
    /* A broken link is steady, or has lost most of its rate. */
    assert_one_finding(judge_guest(*state, 12.5F, 13.8F), VERDICT_FAIL, CAUSE_SLOW_HOST_LINK,
                       1 << GPU);
    assert_one_finding(judge_guest(*state, 39.0F, 39.2F), VERDICT_FAIL, CAUSE_SLOW_HOST_LINK,
                       1 << GPU);
}

/* Adds a virtual machine that has one GPU of a board, and reads `mean` and `peak` in `test`. */
static struct host_result *add_lone_guest(struct test_fleet *fleet, const char *test, float mean,
                                          float peak)
{
    struct host_result *host = test_fleet_add(fleet, "hgx-h100", test, NULL, NULL);
    FACT_SET(host->facts, virtual_machine, true);
    host->facts->n_gpus = host_result_test(host, test)->result->n_cells = 1;
    host->facts->bus_gpus = 1;
    host->facts->n_paths = host->facts->nvswitches = 0;
    cell_of(host, test, 0)->value = mean;
    cell_of(host, test, 0)->peak = peak;
    return host;
}

/* Judges the host as if a second pass had confirmed the figure, against a quiet day's. */
static struct host_result *judge_after_quiet_day(struct test_fleet *fleet, const char *test,
                                                 float quiet, float mean, float peak)
{
    struct host_result *past = add_lone_guest(fleet, test, quiet, quiet);
    struct host_result *host = add_lone_guest(fleet, test, mean, peak);
    host_result_test(host, test)->skip_retest = true;
    judge_host(host, &(struct judge_inputs){.past = past});
    return host;
}

/* One rented H100 read 42.7 for seconds on end, with a peak of 43.2, and then 47. */
static void a_steady_load_from_other_guests_passes_with_a_note(void **state)
{
    struct host_result *host = add_lone_guest(*state, H2D, 42.7F, 43.2F);
    judge_host(host, NULL);
    assert_no_finding(host);
    assert_string_equal(note_of(host),
                        "The link of gpu0 may be shared with other guests of this machine: " H2D
                        " reads 42.7 GB/s, and a quiet link at least 50.7.");
    struct host_result *quiet = add_lone_guest(*state, H2D, 55.3F, 55.4F);
    judge_host(quiet, NULL);
    assert_null(note_of(quiet));
}

static void a_steady_load_from_other_guests_only_warns_after_a_quiet_day(void **state)
{
    assert_no_finding(judge_after_quiet_day(*state, H2D, 55.3F, 49.3F, 50.0F));
    assert_evidence(assert_one_finding(judge_after_quiet_day(*state, H2D, 55.3F, 42.7F, 43.2F),
                                       VERDICT_WARN, CAUSE_SLOW_HOST_LINK, 1),
                    "Other guests");
    assert_one_finding(judge_after_quiet_day(*state, BOTH_WAYS, 51.6F, 24.8F, 25.4F), VERDICT_WARN,
                       CAUSE_SLOW_HOST_LINK, 1);
}

static void a_guest_fails_at_a_quarter_of_the_rate_or_with_fewer_lanes(void **state)
{
    assert_one_finding(judge_after_quiet_day(*state, H2D, 55.3F, 27.5F, 30.0F), VERDICT_WARN,
                       CAUSE_SLOW_HOST_LINK, 1);
    assert_one_finding(judge_after_quiet_day(*state, H2D, 55.3F, 13.8F, 13.9F), VERDICT_FAIL,
                       CAUSE_SLOW_HOST_LINK, 1);
    struct host_result *past = add_lone_guest(*state, H2D, 55.3F, 55.4F);
    for (int narrow = 0; narrow < 2; narrow++) {
        struct host_result *host = add_lone_guest(*state, H2D, 27.5F, 27.6F);
        Fb__PcieLink *link = host->facts->gpus[0]->loaded->link;
        link->width = narrow ? 8 : 16;
        link->generation = narrow ? 5 : 4;
        host_result_test(host, H2D)->skip_retest = true;
        judge_host(host, &(struct judge_inputs){.past = past});
        assert_one_finding(host, VERDICT_FAIL, narrow ? CAUSE_PCIE_WIDTH : CAUSE_PCIE_SPEED, 1);
    }
}

static void other_guests_are_allowed_for_in_a_log_that_has_no_peak(void **state)
{
    assert_one_finding(judge_after_quiet_day(*state, H2D, 55.3F, 42.7F, 0), VERDICT_WARN,
                       CAUSE_SLOW_HOST_LINK, 1);
}

/* The first is a container in a virtual machine that has the whole board. */
static void only_a_guest_with_part_of_a_machine_has_neighbours(void **state)
{
    struct host_result *hosts[] = {add_lone_guest(*state, H2D, 42.7F, 43.2F),
                                   add_lone_guest(*state, H2D, 42.7F, 43.2F)};
    hosts[1]->facts->virtual_machine = false;
    for (size_t i = 0; i < G_N_ELEMENTS(hosts); i++) {
        hosts[i]->facts->hidden_gpus = 7;
        judge_host(hosts[i], NULL);
        assert_one_finding(hosts[i], VERDICT_WARN, CAUSE_SLOW_HOST_LINK, 1);
    }
}

static void one_slow_repeat_gives_only_a_note(void **state)
{
    struct host_result *host = add_shared(*state, NULL, 54);
    cell_of(host, H2D, GPU)->repeat_spread = 0.12F;
    judge_host(host, NULL);
    assert_no_finding(host);
    assert_non_null(note_of(host));
}

static void a_heavily_shared_link_warns_without_a_second_pass(void **state)
{
    struct host_result *host = add_shared(*state, NULL, 46.7F);
    test_fleet_judge(*state, NULL);
    assert_contains(assert_one_finding(host, VERDICT_WARN, CAUSE_UNSTEADY, 1 << GPU)->message,
                    "reads 46.7 GB/s, 15% below its peak of 55.0");
    assert_int_equal(cell_of(host, H2D, GPU)->n_attempts, 0);
    assert_null(note_of(host));
}

/* Physics lets 46 GB/s pass, and the host's GPUs agree. */
static void heavy_sharing_warns_where_no_expectation_does(void **state)
{
    struct host_result *host = test_fleet_add(*state, "hgx-h100", H2D, NULL, NULL);
    for (size_t gpu = 0; gpu < 8; gpu++)
        set_figure(host, gpu, 46, 55);
    judge_host(host, NULL);
    assert_false(assert_one_finding(host, VERDICT_WARN, CAUSE_UNSTEADY, 0)->cells[0].needs_retest);
}

static void a_two_way_figure_may_scatter_until_it_is_slow(void **state)
{
    struct host_result *host = test_fleet_add(*state, "hgx-h100", BOTH_WAYS, NULL, NULL);
    cell_of(host, BOTH_WAYS, GPU)->value *= 0.75F;
    judge_host(host, NULL);
    assert_no_finding(host);
    cell_of(host, BOTH_WAYS, GPU)->value *= 0.5F;
    judge_host(host, NULL);
    assert_false(
        assert_one_finding(host, VERDICT_WARN, CAUSE_UNSTEADY, 1 << GPU)->cells[0].needs_retest);
}

/* Healthy H800s read 34.3 both ways, and one of them 50.5. Other traffic takes 5% more here. */
static void one_fast_two_way_figure_does_not_make_the_other_host_slow(void **state)
{
    const struct slowdown usual = {BOTH_WAYS, 0, .value = 0.95 * 34.3 / 50.5,
                                   .peak = 0.95 * 34.3 / 50.5},
                          broken = {BOTH_WAYS, 0, .value = 0.4, .peak = 0.4};
    struct test_fleet *fleet = *state;
    struct host_result *healthy = test_fleet_add(fleet, "hgx-h100", BOTH_WAYS, NULL, &usual);
    struct host_result *slow = test_fleet_add(fleet, "aws-p5", BOTH_WAYS, NULL, &broken);
    test_fleet_add_healthy(fleet, 1, "hgx-h100", BOTH_WAYS);
    test_fleet_add_healthy(fleet, 1, "aws-p5", BOTH_WAYS);
    test_fleet_judge(fleet, NULL);
    assert_no_finding(healthy);
    assert_int_equal(g_array_index(slow->findings, struct finding, 0).source, EXPECTED_BY_COHORT);
}

/* Traffic takes 10%, and then more traffic or a slow spell takes 11%. */
static void two_light_losses_that_add_up_to_15_percent_only_warn(void **state)
{
    const struct slowdown more_traffic = {H2D, 1 << GPU, .value = 0.9 * 0.89, .peak = 1},
                          spell = {H2D, 1 << GPU, .value = 0.9 * 0.89, .peak = 0.89};
    struct host_result *shared = test_fleet_add(*state, "hgx-h100", H2D, NULL, &more_traffic);
    struct host_result *slowed = test_fleet_add(*state, "hgx-h100", H2D, NULL, &spell);
    test_fleet_add_healthy(*state, 3, "hgx-h100", H2D);
    test_fleet_judge(*state, NULL);
    assert_one_finding(shared, VERDICT_WARN, CAUSE_UNSTEADY, 1 << GPU);
    assert_one_finding(slowed, VERDICT_WARN, CAUSE_SLOW_HOST_LINK, 1 << GPU);
}

static void a_slow_spell_that_outlasts_the_first_pass_is_measured_again(void **state)
{
    struct host_result *host = test_fleet_add(*state, "hgx-h100", H2D, NULL, NULL);
    set_figure(host, GPU, 47, 49);
    test_fleet_judge(*state, NULL);
    assert_int_equal(cell_of(host, H2D, GPU)->n_attempts, 1);
    set_figure(host, GPU, 49, 55);
    judge_host(host, NULL);
    assert_no_finding(host);
}

/* The slow link's peak is as high as the others' means. */
static void shared_siblings_do_not_hide_a_slow_link(void **state)
{
    struct host_result *host = test_fleet_add(*state, "hgx-h100", H2D, NULL, NULL);
    for (size_t gpu = 0; gpu < 8; gpu++)
        set_figure(host, gpu, gpu == GPU ? 45 : 49, gpu == GPU ? 49 : 55);
    judge_host(host, NULL);
    assert_one_finding(host, VERDICT_WARN, CAUSE_SLOW_HOST_LINK, 1 << GPU);
    assert_contains(note_of(host), "The links of gpu[0-3,5-7] are shared");
}

static void a_shared_cohort_or_baseline_does_not_hide_a_slow_link(void **state)
{
    struct test_fleet *fleet = *state;
    const struct slowdown slow = {H2D, 0, .value = 0.81, .peak = 0.9},
                          shared = {H2D, 0, .value = 0.9, .peak = 1};
    struct host_result *host = test_fleet_add(fleet, "gh200", H2D, NULL, &slow);
    for (int i = 0; i < 4; i++)
        test_fleet_add(fleet, "gh200", H2D, NULL, &shared);
    judge_host(host, &(struct judge_inputs){.past = fleet->members[1].host, .baseline = "before"});
    assert_one_finding(host, VERDICT_WARN, CAUSE_REGRESSION, 1);
    test_fleet_judge(fleet, NULL);
    assert_one_finding(host, VERDICT_WARN, CAUSE_SLOW_HOST_LINK, 1);
}

static void a_floor_applies_to_the_mean(void **state)
{
    struct host_result *host = add_shared(*state, NULL, 50);
    struct error error;
    g_autoptr(Policy) policy = policy_read("site", "rules: [{floors: {" H2D ": 52 GB/s}}]", &error);
    judge_host(host, &(struct judge_inputs){.policy = policy});
    assert_one_finding(host, VERDICT_FAIL, CAUSE_POLICY, 1 << GPU);
    assert_null(note_of(host));
}

static void link_errors_and_heat_are_not_called_sharing(void **state)
{
    struct host_result *errors = add_shared(*state, "link_errors:4", 50);
    struct host_result *hot = add_shared(*state, "throttled:4", 50);
    judge_host(errors, NULL);
    judge_host(hot, NULL);
    assert_one_finding(errors, VERDICT_WARN, CAUSE_LINK_ERRORS, 1 << GPU);
    assert_int_equal(g_array_index(hot->findings, struct finding, 0).cause, CAUSE_THROTTLED);
    assert_null(note_of(errors));
    assert_null(note_of(hot));
}

static void a_pcie_path_can_be_shared_but_not_nvlink_or_memory(void **state)
{
    const struct slowdown pair = {WRITE, 3, .value = 0.9, .peak = 1},
                          memory = {"device_local_copy", 1, .value = 0.9, .peak = 1};
    struct host_result *pcie = test_fleet_add(*state, "pcie-l40s", WRITE, NULL, &pair);
    struct host_result *nvlink = test_fleet_add(*state, "hgx-h100", WRITE, NULL, &pair);
    struct host_result *local = test_fleet_add(*state, "hgx-a100", memory.test, NULL, &memory);
    test_fleet_judge(*state, NULL);
    assert_no_finding(pcie);
    assert_contains(note_of(pcie), "gpu[0-1]");
    assert_one_finding(nvlink, VERDICT_WARN, CAUSE_UNSTEADY, 3);
    assert_one_finding(local, VERDICT_WARN, CAUSE_UNSTEADY, 1);
}

static void a_soak_that_sags_is_not_called_sharing(void **state)
{
    struct host_result *host = add_shared(*state, NULL, 50);
    Fb__TestResult soak = *host_result_test(host, H2D)->result;
    assert_int_equal(shared_link_sharing(host, &soak, soak.cells[GPU]), SHARING_LIGHT);
    soak.name = "soak_host_to_device";
    assert_int_equal(shared_link_sharing(host, &soak, soak.cells[GPU]), SHARING_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_fleet_test(a_lightly_shared_link_passes_every_expectation_with_a_note),
        test_fleet_test(other_guests_may_lower_the_peak_without_failing_the_host),
        test_fleet_test(a_steady_load_from_other_guests_passes_with_a_note),
        test_fleet_test(a_steady_load_from_other_guests_only_warns_after_a_quiet_day),
        test_fleet_test(a_guest_fails_at_a_quarter_of_the_rate_or_with_fewer_lanes),
        test_fleet_test(other_guests_are_allowed_for_in_a_log_that_has_no_peak),
        test_fleet_test(only_a_guest_with_part_of_a_machine_has_neighbours),
        test_fleet_test(one_slow_repeat_gives_only_a_note),
        test_fleet_test(a_heavily_shared_link_warns_without_a_second_pass),
        test_fleet_test(heavy_sharing_warns_where_no_expectation_does),
        test_fleet_test(a_two_way_figure_may_scatter_until_it_is_slow),
        test_fleet_test(one_fast_two_way_figure_does_not_make_the_other_host_slow),
        test_fleet_test(two_light_losses_that_add_up_to_15_percent_only_warn),
        test_fleet_test(a_slow_spell_that_outlasts_the_first_pass_is_measured_again),
        test_fleet_test(shared_siblings_do_not_hide_a_slow_link),
        test_fleet_test(a_shared_cohort_or_baseline_does_not_hide_a_slow_link),
        test_fleet_test(a_floor_applies_to_the_mean),
        test_fleet_test(link_errors_and_heat_are_not_called_sharing),
        test_fleet_test(a_pcie_path_can_be_shared_but_not_nvlink_or_memory),
        test_fleet_test(a_soak_that_sags_is_not_called_sharing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
