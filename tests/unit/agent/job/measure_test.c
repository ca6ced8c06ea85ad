/* The runners, through a whole job on the simulator. */
#include "unit/unit.h"

#include "job/soak.h"
#include "simulated_job/run_job.h"

#define H2D "host_to_device_memcpy_ce"
#define WRITE "device_to_device_memcpy_write_ce"

static void every_test_of_suite_full_gives_figures(void **state)
{
    uint32_t gpus[] = {0, 1, 4};
    struct job_run job = {"hgx-h100", .request = {.n_gpus = 3, .gpus = gpus}};
    job_run_execute(&job);
    assert_int_equal(job.end->state, FB__JOB_END__STATE__DONE);
    assert_int_equal(job.workers, 1);
    for (size_t i = 0; i < catalogue_count(); i++) {
        if (!(catalogue_at(i)->suites & SUITE_FULL))
            continue;
        const Fb__TestResult *test = job_run_test(&job, catalogue_at(i)->name);
        if (test->status != FB__TEST_RESULT__STATUS__OK)
            fail_msg("%s: %s", test->name, test->reason);
        for (size_t k = 0; k < test->n_cells; k++)
            assert_true(test->cells[k]->value > 0);
    }
    job_run_fini(&job);
}

static void a_copy_crosses_and_verifies_its_whole_buffer(void **state)
{
    struct job_run job = {"gh200", .tests = H2D " device_local_copy", .settings.buffer_mib = 8192};
    job_run_execute(&job);
    assert_near(job_run_cell(&job, H2D, PLACE_HOST, 0)->verified_bytes, 8192 * MIB, 1e-4);
    assert_near(job_run_cell(&job, "device_local_copy", 0, 0)->verified_bytes, 8192 * MIB, 1e-4);
    job_run_fini(&job);
}

static void a_pair_s_total_is_its_two_directions(void **state)
{
    const char *name = "device_to_device_bidirectional_memcpy_write_ce";
    struct job_run job = {"gb200-tray", .tests = name};
    job_run_execute(&job);
    const Fb__Cell *there = job_run_cell(&job, name, 0, 1), *back = job_run_cell(&job, name, 1, 0);
    assert_near(there->value, there->forward + there->reverse, 1e-6);
    assert_true(there->forward == back->reverse && there->reverse == back->forward);
    assert_int_equal(job.end->rounds, 3 + 1); /* six pairs, two at a time; then the best alone */
    job_run_fini(&job);
}

static void many_writers_share_one_gpu_s_links(void **state)
{
    struct job_run job = {"hgx-h100", .tests = WRITE " all_to_one_write_ce"};
    job_run_execute(&job);
    assert_near(job_run_cell(&job, "all_to_one_write_ce", PLACE_ALL, 2)->value,
                job_run_cell(&job, WRITE, 0, 2)->value, 0.05);
    job_run_fini(&job);
}

static void a_x1_gen1_link_takes_seconds_and_is_seen_under_load(void **state)
{
    uint32_t gpus[] = {0};
    struct job_run job = {"pcie-rtx4090", "pcie_width:0:1 pcie_speed:0:1", .tests = H2D,
                          .request = {.n_gpus = 1, .gpus = gpus}};
    job_run_execute(&job);
    const Fb__Cell *cell = job_run_cell(&job, H2D, PLACE_HOST, 0);
    assert_true(cell->value > 0.15 && cell->value < 0.25); /* 2.5 GT/s, of which 8 bits in 10 */
    assert_true(cell->verified_bytes < 64 * MIB);
    assert_true(job.end->elapsed_s < 3);
    assert_int_equal(job.facts->gpus[0]->loaded->link->width, 1);
    job_run_fini(&job);
}

static void the_link_is_read_while_it_is_loaded(void **state)
{
    struct job_run job = {"hgx-h100", .tests = H2D};
    job_run_execute(&job);
    assert_int_equal(job.facts->gpus[7]->idle->link->generation, 1);
    assert_int_equal(job.facts->gpus[7]->loaded->link->generation, 5);
    assert_non_null(job.facts->gpus[7]->counters_after);
    job_run_fini(&job);
}

static void a_scattered_link_is_measured_for_longer(void **state)
{
    struct job_run job = {"hgx-h100", "unsteady", .tests = H2D,
                          .settings.effort = FB__EFFORT__EFFORT_LONG};
    struct job_run quiet = {"hgx-h100", NULL, .tests = H2D,
                            .settings.effort = FB__EFFORT__EFFORT_LONG};
    job_run_execute(&job);
    job_run_execute(&quiet);
    const Fb__Cell *cell = job_run_cell(&job, H2D, PLACE_HOST, 0);
    const Fb__Cell *usual = job_run_cell(&quiet, H2D, PLACE_HOST, 0);
    assert_true(cell->windows > 2 * usual->windows);
    assert_near(cell->peak, usual->peak, 0.02);
    assert_true(cell->value < 0.97 * usual->value);
    job_run_fini(&job);
    job_run_fini(&quiet);
}

static void buffers_shrink_to_fit_unless_their_size_was_chosen(void **state)
{
    struct job_run fitted = {"pcie-rtx4090", "busy:0", .tests = "device_local_read_sm",
                             .request.force = true};
    struct job_run chosen = {"hgx-h100", NULL, .tests = "all_to_one_write_ce",
                             .settings.buffer_mib = 16384};
    job_run_execute(&fitted);
    job_run_execute(&chosen);
    uint64_t used_bytes =
        4 * MIB * job_run_test(&fitted, "device_local_read_sm")->settings->buffer_mib;
    assert_true(used_bytes < fitted.facts->gpus[0]->free_bytes);
    assert_int_equal(chosen.end->state, FB__JOB_END__STATE__INVALID);
    assert_contains(chosen.end->reason,
                    "-b 16384 does not fit: these tests need 114688 MiB on gpu");
    job_run_fini(&fitted);
    job_run_fini(&chosen);
}

/* Returns how many allocations the job made. It must measure the last GPU's host link. */
static unsigned allocations_of(const char *tests)
{
    struct injected_failure injected = {0};
    struct job_run job = {"hgx-h100", .tests = tests, .injected = &injected};
    job_run_execute(&job);
    assert_near(job_run_cell(&job, H2D, PLACE_HOST, 7)->value, 55.5, 0.02);
    job_run_fini(&job);
    return injected.buffers;
}

static void gpus_that_take_turns_pin_one_buffer_on_each_numa_node(void **state)
{
    assert_int_equal(allocations_of(H2D), 8 + 2);
    assert_int_equal(allocations_of(H2D " host_to_all_memcpy_ce"), 8 + 8);
}

static void only_the_chosen_cells_are_measured(void **state)
{
    Fb__CellChoice choice = FB__CELL_CHOICE__INIT, *choices[] = {&choice};
    choice.test = "host_to_all_memcpy_ce";
    choice.src = PLACE_HOST;
    choice.dst = 5;
    struct job_run job = {"hgx-h100", .tests = H2D " host_to_all_memcpy_ce",
                          .request = {.n_cells = 1, .cells = choices}};
    job_run_execute(&job);
    assert_int_equal(job.end->rounds, 1);
    assert_int_equal(job_run_test(&job, choice.test)->n_cells, 1);
    assert_true(job_run_cell(&job, choice.test, PLACE_HOST, 5)->value > 0);
    assert_int_equal(job_run_test(&job, H2D)->n_cells, 0);
    job_run_fini(&job);
}

static void a_confidential_host_is_measured_with_no_gate(void **state)
{
    struct job_run job = {"hgx-h100", "confidential", .tests = H2D " host_to_all_memcpy_ce " WRITE};
    job_run_execute(&job);
    assert_true(job_run_cell(&job, "host_to_all_memcpy_ce", PLACE_HOST, 3)->value > 0);
    assert_true(job_run_cell(&job, WRITE, 3, 4)->value > 0);
    job_run_fini(&job);
}

static void a_long_soak_has_a_bounded_series_that_shows_the_heat(void **state)
{
    struct job_run job = {"gh200", "throttled:0:slowly", .tests = "", .request.soak_s = 900};
    job_run_execute(&job);
    const Fb__SoakPoint *first = job.records[1]->soak, *last = first;
    size_t points = 0;
    for (; job.records[1 + points]->body_case == FB__RECORD__BODY_SOAK; points++)
        last = job.records[1 + points]->soak;
    assert_in_range(points, 400, SOAK_POINTS_MAX);
    assert_true(last->elapsed_s >= 900 && last->elapsed_s < 905);
    assert_true(last->gpus[0]->temperature_c > first->gpus[0]->temperature_c + 20);
    assert_string_equal(last->figures[2]->test, "soak_compute_fp32");
    float mean = job_run_cell(&job, "soak_compute_fp32", 0, 0)->value;
    assert_true(last->figures[2]->value < mean && mean < first->figures[2]->value);
    assert_int_equal(job_run_test(&job, "soak_compute_fp32")->status, FB__TEST_RESULT__STATUS__OK);
    job_run_fini(&job);
}

static void a_two_way_kernel_is_not_measured_for_longer(void **state)
{
    const char *test = "host_to_device_bidirectional_memcpy_sm";
    struct job_run job = {"hgx-h100", "unsteady", .tests = test,
                          .settings.effort = FB__EFFORT__EFFORT_LONG};
    job_run_execute(&job);
    const Fb__Cell *cell = job_run_cell(&job, test, PLACE_HOST, 0);
    assert_true(cell->spread > 0.03);
    assert_in_range(cell->windows, 15, 30); /* ten times 20 ms, in windows of 10 ms */
    job_run_fini(&job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_test_of_suite_full_gives_figures),
        cmocka_unit_test(a_copy_crosses_and_verifies_its_whole_buffer),
        cmocka_unit_test(a_pair_s_total_is_its_two_directions),
        cmocka_unit_test(many_writers_share_one_gpu_s_links),
        cmocka_unit_test(a_x1_gen1_link_takes_seconds_and_is_seen_under_load),
        cmocka_unit_test(the_link_is_read_while_it_is_loaded),
        cmocka_unit_test(a_scattered_link_is_measured_for_longer),
        cmocka_unit_test(buffers_shrink_to_fit_unless_their_size_was_chosen),
        cmocka_unit_test(gpus_that_take_turns_pin_one_buffer_on_each_numa_node),
        cmocka_unit_test(only_the_chosen_cells_are_measured),
        cmocka_unit_test(a_confidential_host_is_measured_with_no_gate),
        cmocka_unit_test(a_long_soak_has_a_bounded_series_that_shows_the_heat),
        cmocka_unit_test(a_two_way_kernel_is_not_measured_for_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
