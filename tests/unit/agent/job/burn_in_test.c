/* The soak at full power and the two integrity tests, on the simulator. */
#include <inttypes.h>

#include "simulated_job/run_job.h"
#include "unit/unit.h"

#define MEMORY "memory_integrity"
#define COMPUTE "compute_integrity"

static void assert_wrong(const Fb__Cell *cell, const char *words)
{
    assert_non_null(cell->failure);
    assert_int_equal(cell->failure->kind, FB__FAILURE__KIND__CORRUPTION);
    if (!strstr(cell->failure->message, words))
        fail_msg("'%s' lacks '%s'", cell->failure->message, words);
}

static void the_integrity_tests_come_after_the_soak(void **state)
{
    struct job_run job = {"gh200", .tests = MEMORY " device_local_copy", .request.soak_s = 2};
    job_run_execute(&job);
    g_autoptr(GString) order = g_string_new(NULL);
    for (size_t i = 0; i < job.n_records; i++)
        if (job.records[i]->body_case == FB__RECORD__BODY_TEST)
            g_string_append_printf(order, "%s ", job.records[i]->test->name);
    assert_string_equal(order->str, "device_local_copy soak_host_to_device soak_device_to_host "
                                    "soak_device_to_device soak_compute_fp32 " MEMORY " ");
    assert_int_equal(job_run_test(&job, "soak_compute_fp32")->method_version, 2);
    assert_int_equal(job_run_test(&job, MEMORY)->status, FB__TEST_RESULT__STATUS__OK);
    job_run_fini(&job);
}

/* An H100's pins carry 3,352 GB/s. The other test's 4 GiB of buffers must be covered too. */
static void nearly_all_memory_is_covered_with_the_job_s_own_buffers(void **state)
{
    struct job_run job = {"hgx-h100", .tests = "device_local_read_sm " MEMORY,
                          .settings.buffer_mib = 1024};
    job_run_execute(&job);
    for (int gpu = 0; gpu < 8; gpu++) {
        const Fb__Cell *cell = job_run_cell(&job, MEMORY, gpu, gpu);
        assert_true(cell->value > 97 && cell->value < 99);
        assert_true(cell->integrity->gbps > 0.85 * 3352 && cell->integrity->gbps < 3352);
        assert_true(cell->integrity->ecc_counted);
        assert_int_equal(cell->integrity->ecc_corrected, 0);
    }
    job_run_fini(&job);
}

static void a_flipped_bit_is_found_at_each_edge_of_the_tested_memory(void **state)
{
    struct job_run healthy = {"gh200", .tests = MEMORY};
    job_run_execute(&healthy);
    uint64_t covered = job_run_cell(&healthy, MEMORY, 0, 0)->integrity->covered_bytes;
    /* The job's pool has 2 MiB, and one kernel covers 4 GiB. */
    const uint64_t positions[] = {0, 2 * MIB - 1, 2 * MIB, 4098 * MIB - 1, 4098 * MIB, covered - 1};
    for (size_t i = 0; i < G_N_ELEMENTS(positions); i++) {
        g_autofree char *fault = g_strdup_printf("bad_memory:0:%" PRIu64, positions[i]);
        g_autofree char *words =
            g_strdup_printf("at offset %" PRIu64 " in bits %s (wrong reads of 8-byte words: 1)",
                            positions[i] / 8 * 8, positions[i] % 8 ? "0x8000000000000000" : "0x1");
        struct job_run job = {"gh200", fault, .tests = MEMORY};
        job_run_execute(&job);
        assert_wrong(job_run_cell(&job, MEMORY, 0, 0), words);
        assert_int_equal(job_run_cell(&job, MEMORY, 0, 0)->integrity->covered_bytes, covered);
        job_run_fini(&job);
    }
    job_run_fini(&healthy);
}

static void provoked_ecc_errors_are_counted(void **state)
{
    struct job_run job = {"gh200", "memory_errors:0:corrected", .tests = MEMORY};
    job_run_execute(&job);
    /* The fault makes an error for each GiB moved, and 150 a second. */
    const Fb__Integrity *integrity = job_run_cell(&job, MEMORY, 0, 0)->integrity;
    uint64_t moved_gib = 28 * integrity->covered_bytes >> 30;
    assert_in_range(integrity->ecc_corrected, moved_gib - 1, moved_gib + 300);
    job_run_fini(&job);
}

static void a_gpu_with_little_free_memory_is_not_passed(void **state)
{
    struct job_run job = {"gh200", "busy:0", .tests = MEMORY, .request.force = true};
    job_run_execute(&job);
    const Fb__Cell *cell = job_run_cell(&job, MEMORY, 0, 0);
    assert_int_equal(cell->failure->kind, FB__FAILURE__KIND__UNMEASURED);
    assert_non_null(strstr(cell->failure->message, "of its memory was free to test"));
    job_run_fini(&job);
}

static void each_chip_is_checked_in_the_types_that_it_has(void **state)
{
    static const struct {
        const char *model;
        float sms;
        size_t types;
    } CHIPS[] = {
        {"hgx-h100", 132, 10}, {"hgx-a100", 108, 9}, {"hgx-b200", 148, 9}, {"dgx1-v100", 80, 5}};
    for (size_t i = 0; i < G_N_ELEMENTS(CHIPS); i++) {
        struct job_run job = {CHIPS[i].model, .tests = COMPUTE};
        job_run_execute(&job);
        const Fb__Cell *cell = job_run_cell(&job, COMPUTE, 7, 7);
        assert_true(cell->value == CHIPS[i].sms);
        assert_int_equal(cell->integrity->n_types, CHIPS[i].types);
        job_run_fini(&job);
    }
}

static void a_wrong_result_names_its_sm_and_type(void **state)
{
    struct job_run job = {"hgx-h100", "bad_sm:1:131+tensor_fp8 bad_sm:2:0+int32", .tests = COMPUTE};
    job_run_execute(&job);
    assert_null(job_run_cell(&job, COMPUTE, 0, 0)->failure);
    assert_wrong(job_run_cell(&job, COMPUTE, 1, 1), "wrong on SM 131 in tensor_fp8");
    assert_wrong(job_run_cell(&job, COMPUTE, 2, 2), "wrong on SM 0 in int32");
    job_run_fini(&job);
}

/* The simulator's own operations, which the patched ones call. */
static struct backend_ops simulated;

static bool collect_without_sm_0(struct backend *backend, struct stream *stream,
                                 struct tally *tally, struct error *error)
{
    bool ok = simulated.collect(backend, stream, tally, error);
    tally->checked_sms.bits[0] &= ~UINT64_C(1);
    return ok;
}

static void leave_out_sm_0(struct backend_ops *ops)
{
    simulated = *ops;
    ops->collect = collect_without_sm_0;
}

static void a_gpu_with_an_unchecked_sm_is_not_passed(void **state)
{
    struct job_run job = {"gh200", .tests = COMPUTE, .patch_ops = leave_out_sm_0};
    job_run_execute(&job);
    assert_string_equal(job_run_cell(&job, COMPUTE, 0, 0)->failure->message,
                        "gpu0: only 131 of its 132 SMs took part");
    job_run_fini(&job);
}

static double heat_products, heat_began_s;

static bool launch_and_count(struct backend *backend, struct stream *stream,
                             const struct launch *launch, struct error *error)
{
    if (launch->kernel == KERNEL_HEAT && heat_products == 0)
        heat_began_s = simulated.now(backend);
    heat_products += launch->kernel == KERNEL_HEAT ? (double)launch->count : 0;
    return simulated.launch(backend, stream, launch, error);
}

static void count_heat(struct backend_ops *ops)
{
    simulated = *ops;
    ops->launch = launch_and_count;
}

/* All the queued arithmetic, at the rate that was measured, must fill all the soak's time. */
static void assert_heat_never_pauses(uint32_t passes, uint32_t soak_s, double least_share)
{
    struct job_run job = {"hgx-h100", .tests = "", .request.soak_s = soak_s,
                          .settings.passes = passes, .patch_ops = count_heat};
    heat_products = 0;
    job_run_execute(&job);
    double tera_operations = heat_products / 8 * HEAT_OPERATIONS * 132 * 1e-12;
    double busy_s = tera_operations / job_run_cell(&job, "soak_compute_fp32", 0, 0)->value;
    assert_true(busy_s > least_share * (job.end->elapsed_s - heat_began_s));
    job_run_fini(&job);
}

/* The first round cannot know that 200 passes will take 4 s. */
static void the_soak_s_arithmetic_never_pauses(void **state)
{
    assert_heat_never_pauses(0, 10, 0.99);
    assert_heat_never_pauses(200, 30, 0.88);
}

static bool gate_is_stuck;

static bool gate_timed_out_later(struct backend *backend)
{
    return gate_is_stuck;
}

static void patch_gate(struct backend_ops *ops)
{
    ops->gate_timed_out = gate_timed_out_later;
}

static void stick_gate(struct job_run *job, const Fb__Round *round, Fb__Cell **figures)
{
    gate_is_stuck = true;
}

static void wrong_data_in_a_soak_outlasts_a_later_round_with_no_figures(void **state)
{
    struct job_run job = {"gh200",
                          "data_corruption:0:ce+read",
                          .tests = "",
                          .request.soak_s = 10,
                          .patch_ops = patch_gate,
                          .on_figures = stick_gate};
    job_run_execute(&job);
    assert_wrong(job_run_cell(&job, "soak_host_to_device", PLACE_HOST, 0), "the data is wrong");
    assert_int_equal(job_run_cell(&job, "soak_device_to_host", 0, PLACE_HOST)->failure->kind,
                     FB__FAILURE__KIND__UNMEASURED);
    job_run_fini(&job);
}

static void one_broken_gpu_costs_only_its_own_results(void **state)
{
    /* With the copy, the GPU has already failed twice when the integrity tests are due. */
    static const char *const TESTS[] = {
        COMPUTE " " MEMORY, "device_local_copy device_local_copy_sm " COMPUTE " " MEMORY};
    for (size_t i = 0; i < G_N_ELEMENTS(TESTS); i++) {
        struct job_run job = {"gb200-tray", "gpu_error:1 bad_sm:3", .tests = TESTS[i]};
        job_run_execute(&job);
        assert_true(job_run_cell(&job, COMPUTE, 0, 0)->value == 152);
        assert_true(job_run_cell(&job, MEMORY, 2, 2)->value > 90);
        assert_int_equal(job_run_cell(&job, MEMORY, 1, 1)->failure->kind,
                         i ? FB__FAILURE__KIND__SKIPPED : FB__FAILURE__KIND__ERROR);
        assert_wrong(job_run_cell(&job, COMPUTE, 3, 3), "on SM 17");
        job_run_fini(&job);
    }
}

static bool hangs_together(const Fb__Round *round)
{
    return round->n_flows > 1;
}

static void a_hang_of_all_gpus_together_is_not_hidden_by_their_passes_alone(void **state)
{
    struct job_run job = {"gb200-tray", .tests = COMPUTE, .hangs = hangs_together};
    job_run_execute(&job);
    assert_int_equal(job_run_cell(&job, COMPUTE, 2, 2)->failure->kind, FB__FAILURE__KIND__HANG);
    job_run_fini(&job);
}

static void a_hidden_newcomer_ends_the_memory_test(void **state)
{
    struct job_run alone = {"gh200", "busy:0:hidden+9999", .tests = MEMORY};
    job_run_execute(&alone);
    assert_int_equal(alone.end->state, FB__JOB_END__STATE__DONE);
    struct job_run job = {"gh200", "busy:0:hidden+1", .tests = MEMORY};
    job_run_execute(&job);
    assert_int_equal(job.end->state, FB__JOB_END__STATE__BUSY);
    job_run_fini(&job);
    job_run_fini(&alone);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_integrity_tests_come_after_the_soak),
        cmocka_unit_test(nearly_all_memory_is_covered_with_the_job_s_own_buffers),
        cmocka_unit_test(a_flipped_bit_is_found_at_each_edge_of_the_tested_memory),
        cmocka_unit_test(provoked_ecc_errors_are_counted),
        cmocka_unit_test(a_gpu_with_little_free_memory_is_not_passed),
        cmocka_unit_test(each_chip_is_checked_in_the_types_that_it_has),
        cmocka_unit_test(a_wrong_result_names_its_sm_and_type),
        cmocka_unit_test(a_gpu_with_an_unchecked_sm_is_not_passed),
        cmocka_unit_test(the_soak_s_arithmetic_never_pauses),
        cmocka_unit_test(wrong_data_in_a_soak_outlasts_a_later_round_with_no_figures),
        cmocka_unit_test(one_broken_gpu_costs_only_its_own_results),
        cmocka_unit_test(a_hang_of_all_gpus_together_is_not_hidden_by_their_passes_alone),
        cmocka_unit_test(a_hidden_newcomer_ends_the_memory_test),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
