/* Orders, checked against simulated hosts. The expected facts are those of the simulator's models:
 * an hgx-h100 has two Xeon 8480C, 2,016 GiB, eight ports of 400 Gb/s and driver 580.95.05. */
#include "test_fleet.h"

#include "diagnosis/drain.h"

static enum verdict judge_order(struct test_fleet *fleet, const char *order)
{
    struct error error;
    g_autofree char *text = g_strdup_printf("rules: [{ordered: {%s}}]", order);
    g_autoptr(Policy) policy = policy_read("order", text, &error);
    if (!policy)
        fail_msg("%s", error.message);
    test_fleet_judge(fleet, &(struct judge_inputs){.policy = policy});
    return fleet->members[0].host->verdict;
}

static void assert_accepted(struct test_fleet *fleet, const char *order)
{
    if (judge_order(fleet, order) != VERDICT_PASS)
        fail_msg("'%s' was not met: %s", order, fleet->members[0].host->gap);
}

static void assert_rejected(struct test_fleet *fleet, const char *order, const char *why)
{
    judge_order(fleet, order);
    assert_contains(
        assert_one_finding(fleet->members[0].host, VERDICT_FAIL, CAUSE_POLICY, 0)->message, why);
}

static void assert_undecided(struct test_fleet *fleet, const char *order, const char *why)
{
    assert_int_equal(judge_order(fleet, order), VERDICT_UNKNOWN);
    assert_contains(fleet->members[0].host->gap, why);
}

static void values_are_read_as_people_type_them(void **state)
{
    static const char *const MET[] = {
        "nics: 8, nic_rate: 400G",
        "nics: 8, nic_rate: 400 Gb/s",
        "nics: 4, nic_rate: 200gbps",
        "nics: 8, nic_rate: 400GbE",
        "memory: 2TB",
        "memory: 2 TiB",
        "memory: 2048 GB",
        "memory: 1.5T",
        "ecc: on",
        "ecc: True",
        "vbios: 96.00.99.00.01",
        "cpu_model: Intel® Xeon® Platinum 8480c, cpu_sockets: 2, cpu_threads: 224",
        "gpu_model: h100, gpu_count: 8, gpu_memory: 80 GB, pcie: Gen5 x16, power_limit: 700 W",
        "driver: 580",
        "driver: R580.x",
        "driver: 580.95.5",
        "driver: 580.95.05+",
        "driver: 570.124 or later",
        "driver: '>= 580.9'",
    };
    test_fleet_add(*state, "hgx-h100", H2D, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(MET); i++)
        assert_accepted(*state, MET[i]);
}

static void a_host_that_differs_is_rejected_with_both_values(void **state)
{
    static const char *const UNMET[][2] = {
        {"nics: 9", "8 of the 9 active RDMA ports"},
        {"nics: 8, nic_rate: 800G", "mlx5_0 is at 400 Gb/s"},
        {"memory: 2.25 TB", "is 2016 GiB, and 2304 GiB was ordered"},
        {"ecc: off", "the ECC mode is on, and off was ordered"},
        {"vbios: 96.00.74.00.0d", "the VBIOS is 96.00.99.00.01"},
        {"gpu_model: H10", "and H10 was ordered"},
        {"cpu_model: Xeon 8480", "8480C, and Xeon 8480 was ordered"},
        {"cpu_sockets: 4", "sockets is 2"},
        {"cpu_threads: 256", "threads is 224"},
        {"driver: 570", "580.95.05, and 570.x was ordered"},
        {"driver: 580.95.04", "and 580.95.04 was ordered"},
        /* As a number, this would be 580.1. */
        {"driver: 580.100+", "and 580.100 or later was ordered"},
    };
    test_fleet_add(*state, "hgx-h100", H2D, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(UNMET); i++)
        assert_rejected(*state, UNMET[i][0], UNMET[i][1]);
}

static void one_missing_memory_module_is_found(void **state)
{
    Fb__HostFacts *facts = test_fleet_add(*state, "hgx-h100", H2D, NULL, NULL)->facts;
    facts->memory_bytes = facts->memory_bytes / 32 * 31;
    assert_rejected(*state, "memory: 2 TB", "1953 GiB");
}

static void memory_behind_c2c_is_not_the_hosts(void **state)
{
    Fb__HostFacts *facts = test_fleet_add(*state, "gh200", H2D, NULL, NULL)->facts;
    facts->memory_bytes += facts->gpus[0]->memory_bytes;
    assert_accepted(*state, "memory: 480 GB");
    assert_rejected(*state, "memory: 576 GB", "478 GiB");
}

static void an_unread_fact_neither_meets_the_order_nor_fails_it(void **state)
{
    struct host_result *host = test_fleet_add(*state, "hgx-h100", H2D, NULL, NULL);
    Fb__HostFacts *facts = host->facts;
    facts->nics[3]->state = "down";
    facts->nics[3]->gbits = 0;
    assert_undecided(*state, "nics: 8, nic_rate: 400G", "is not active");
    assert_rejected(*state, "nics: 9", "7 of the 9");

    for (size_t i = 0; i < facts->n_gpus; i++) {
        Fb__Gpu *gpu = facts->gpus[i];
        gpu->has_ecc = gpu->ecc = gpu->has_power_limit_w = false;
        gpu->power_limit_w = 0;
        gpu->vbios = NULL;
    }
    facts->cpu_model = "Arm implementer 0x41, part 0xd4f";
    facts->driver_version = NULL;
    facts->memory_bytes = facts->n_nics = facts->sockets = facts->cpus = 0;
    static const char *const ORDERS[] = {
        "ecc: off",       "power_limit: 700 W", "vbios: 96.00.99.00.01", "cpu_model: Grace",
        "cpu_sockets: 1", "cpu_threads: 1",     "memory: 1 GB",          "driver: 100+"};
    for (size_t i = 0; i < G_N_ELEMENTS(ORDERS); i++) {
        assert_undecided(*state, ORDERS[i], "could not be read");
        assert_int_equal(host->findings->len, 0);
    }
    assert_undecided(*state, "nics: 1", "0 of the 1");
    FACT_SET(facts, hidden_gpus, 1);
    assert_undecided(*state, "gpu_count: 9", "can see only 8 of the 9");
}

static void a_suite_leaves_out_only_what_the_hardware_lacks(void **state)
{
    test_fleet_add(*state, "pcie-rtx4090", QUICK, NULL, NULL);
    assert_undecided(*state, "tests: [" WRITE "]", "was waived: no two GPUs have peer access");
    assert_undecided(*state, "tests: [multinode]", "was not run");
    assert_undecided(*state, "soak: 5m", "a soak of 5 min, and there was none");
    assert_accepted(*state, "tests: [" H2D "]");
}

static void a_card_that_should_have_peer_access_is_not_excused(void **state)
{
    struct host_result *host = test_fleet_add(*state, "pcie-rtx4090", QUICK, NULL, NULL);
    for (size_t i = 0; i < host->facts->n_gpus; i++)
        host->facts->gpus[i]->name = "NVIDIA Future";
    judge_order(*state, "tests: [quick]");
    assert_int_equal(host->order.n_excused, 0);
    assert_int_equal(host->verdict, VERDICT_UNKNOWN);
}

/* Measures suite `full` on a board of modules, and then removes all but `ports` of its NICs. */
static struct host_result *add_with_ports(struct test_fleet *fleet, size_t ports)
{
    struct host_result *host = test_fleet_add(fleet, "hgx-h100", NULL, NULL, NULL);
    host->facts->n_nics = ports;
    for (size_t i = ports; i < host->facts->n_gpus; i++)
        host->facts->gpus[i]->nic = NULL;
    Fb__TestResult *loopback = host_result_test(host, "nic_loopback_write")->result;
    loopback->n_cells = loopback->n_cells * ports / host->facts->n_gpus;
    if (!ports)
        loopback->status = FB__TEST_RESULT__STATUS__WAIVED;
    return host;
}

static void a_host_with_no_nic_needs_one_only_if_it_was_ordered(void **state)
{
    struct host_result *host = add_with_ports(*state, 0);
    assert_accepted(*state, "tests: [full]");
    bool excused = false;
    for (size_t i = 0; i < host->order.n_excused; i++)
        excused |= g_str_has_prefix(host->order.excused[i], "tests of RDMA");
    assert_true(excused);
    assert_undecided(*state, "tests: [full], nics: 8", "0 of the 8");
    assert_undecided(*state, "tests: [nic_loopback_write]", "was waived");
}

static void fewer_ports_than_modules_are_accepted_only_as_ordered(void **state)
{
    add_with_ports(*state, 6);
    assert_undecided(*state, "tests: [full]", "has no figure for gpu[6-7]");
    assert_accepted(*state, "tests: [full], nics: 6");
    assert_rejected(*state, "tests: [full], nics: 8", "6 of the 8");
}

static void a_gpu_that_took_no_part_leaves_the_order_undecided(void **state)
{
    test_fleet_add(*state, "hgx-h100", H2D, "mig:3", NULL);
    assert_undecided(*state, "tests: [" H2D "]", "has no figure for gpu3");
}

static void a_warning_fails_when_the_order_says_so_and_drains_nothing(void **state)
{
    struct host_result *host =
        test_fleet_add(*state, "hgx-h100", QUICK, "memory_errors:1:corrected", NULL);
    assert_int_equal(judge_order(*state, "warnings: pass"), VERDICT_WARN);
    judge_order(*state, "warnings: fail");
    assert_evidence(assert_one_finding(host, VERDICT_FAIL, CAUSE_MEMORY_ERRORS, 1 << 1),
                    "the order allows none");
    assert_int_equal(drain_decide(host, host).drain, DRAIN_WARNING);
}

static void a_warning_of_other_work_rejects_nothing(void **state)
{
    test_fleet_add(*state, "hgx-h100", H2D, "host_load", NULL);
    assert_undecided(*state, "warnings: fail", "host_load");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_fleet_test(values_are_read_as_people_type_them),
        test_fleet_test(a_host_that_differs_is_rejected_with_both_values),
        test_fleet_test(one_missing_memory_module_is_found),
        test_fleet_test(memory_behind_c2c_is_not_the_hosts),
        test_fleet_test(an_unread_fact_neither_meets_the_order_nor_fails_it),
        test_fleet_test(a_suite_leaves_out_only_what_the_hardware_lacks),
        test_fleet_test(a_card_that_should_have_peer_access_is_not_excused),
        test_fleet_test(a_host_with_no_nic_needs_one_only_if_it_was_ordered),
        test_fleet_test(fewer_ports_than_modules_are_accepted_only_as_ordered),
        test_fleet_test(a_gpu_that_took_no_part_leaves_the_order_undecided),
        test_fleet_test(a_warning_fails_when_the_order_says_so_and_drains_nothing),
        test_fleet_test(a_warning_of_other_work_rejects_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
