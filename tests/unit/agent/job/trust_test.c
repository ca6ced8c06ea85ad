/* What a job does when a GPU or its facts are not what they should be. */
#include "unit/unit.h"

#include "simulated_job/run_job.h"

#define H2D "host_to_device_memcpy_ce"
#define H2D_SM "host_to_device_memcpy_sm"
#define MIB (UINT64_C(1) << 20)

/* An operation has no context but its backend, so the simulator's own are kept here. */
static struct backend_ops real;
static unsigned discoveries;

static void assert_corrupt(const struct job_run *job, const char *test, const char *message)
{
    const Fb__TestResult *result = job_run_test(job, test);
    assert_true(result->n_cells > 0);
    for (size_t i = 0; i < result->n_cells; i++) {
        assert_true(result->cells[i]->value == 0);
        assert_int_equal(result->cells[i]->failure->kind, FB__FAILURE__KIND__CORRUPTION);
        assert_contains(result->cells[i]->failure->message, message);
    }
}

static bool collect_wrongly(struct backend *backend, struct stream *stream, struct tally *tally,
                            struct error *error)
{
    bool collected = real.collect(backend, stream, tally, error);
    tally->mismatches++;
    tally->count -= tally->count > 0;
    return collected;
}

static void miscount(struct backend_ops *ops)
{
    real = *ops;
    ops->collect = collect_wrongly;
}

static void every_kind_of_test_drops_its_figure_when_the_gpu_s_work_is_wrong(void **state)
{
    struct job_run job = {"gh200",
                          .tests = "host_device_latency_sm compute_fp32 stream_concurrency",
                          .patch_ops = miscount};
    job_run_execute(&job);
    assert_corrupt(&job, "host_device_latency_sm", "went astray");
    assert_corrupt(&job, "compute_fp32", "results are wrong");
    assert_corrupt(&job, "stream_concurrency", "were launched, but");
    job_run_fini(&job);
}

static bool discover_little_memory(struct backend *backend, bool survey, uint32_t streams,
                                   struct arena *arena, Fb__HostFacts **facts, struct error *error)
{
    assert_true(real.discover(backend, survey, streams, arena, facts, error));
    FACT_SET(*facts, available_bytes, 400 * MIB);
    return true;
}

static void shrink_memory(struct backend_ops *ops)
{
    real = *ops;
    ops->discover = discover_little_memory;
}

static void the_default_buffer_is_halved_to_fit_and_a_chosen_one_is_refused(void **state)
{
    struct job_run fitted = {"gh200", .tests = H2D, .patch_ops = shrink_memory}, chosen = fitted;
    job_run_execute(&fitted);
    assert_int_equal(job_run_test(&fitted, H2D)->settings->buffer_mib, 256);
    assert_true(job_run_cell(&fitted, H2D, PLACE_HOST, 0)->value > 0);
    job_run_fini(&fitted);

    chosen.settings.buffer_mib = 512;
    job_run_execute(&chosen);
    assert_int_equal(chosen.end->state, FB__JOB_END__STATE__INVALID);
    assert_contains(chosen.end->reason, "320 MiB to spare; choose a smaller -b");
    job_run_fini(&chosen);
}

static bool discover_while_full(struct backend *backend, bool survey, uint32_t streams,
                                struct arena *arena, Fb__HostFacts **facts, struct error *error)
{
    assert_true(real.discover(backend, survey, streams, arena, facts, error));
    FACT_SET((*facts)->gpus[0], free_bytes, 100 * MIB);
    return true;
}

static void leave_while_cuda_starts(struct backend_ops *ops)
{
    real = *ops;
    ops->discover = discover_while_full;
}

static void work_that_ends_while_cuda_starts_leaves_room_for_whole_buffers(void **state)
{
    struct job_run job = {"gh200", .tests = H2D, .patch_ops = leave_while_cuda_starts};
    job_run_execute(&job);
    assert_string_equal(job.end->reason, "");
    assert_true(job.facts->gpus[0]->free_bytes > job.facts->gpus[0]->memory_bytes / 2);
    assert_int_equal(job_run_test(&job, H2D)->settings->buffer_mib, 512);
    job_run_fini(&job);
}

static bool discover_one_fewer(struct backend *backend, bool survey, uint32_t streams,
                               struct arena *arena, Fb__HostFacts **facts, struct error *error)
{
    assert_true(real.discover(backend, survey, streams, arena, facts, error));
    if (discoveries++ > 0) {
        Fb__Gpu **gpus = (*facts)->gpus;
        memmove(gpus + 1, gpus + 2, (--(*facts)->n_gpus - 1) * sizeof(Fb__Gpu *));
    }
    return true;
}

static void lose_gpu1(struct backend_ops *ops)
{
    real = *ops;
    ops->discover = discover_one_fewer;
}

static bool gpu1_hangs(const Fb__Round *round)
{
    return round_gpus(round) == GPU_BIT(1);
}

static void no_figure_goes_to_the_wrong_gpu_after_one_has_vanished(void **state)
{
    struct job_run job = {"pcie-rtx4090", .tests = H2D, .hangs = gpu1_hangs,
                          .patch_ops = lose_gpu1};
    job_run_execute(&job);
    assert_contains(job.end->reason, "gpu1 vanished");
    assert_non_null(job.facts->gpus[1]->lost);
    assert_true(job_run_cell(&job, H2D, PLACE_HOST, 0)->value > 0);
    const Fb__TestResult *result = job_run_test(&job, H2D);
    for (size_t i = 1; i < result->n_cells; i++)
        assert_true(result->cells[i]->value == 0);
    job_run_fini(&job);
}

static const struct buffer *host_memory;
static uint64_t host_filled_bytes;

static void allocate_and_note_host(struct backend *backend, struct allocation *allocations,
                                   size_t count)
{
    real.allocate(backend, allocations, count);
    for (size_t i = 0; i < count; i++)
        if (allocations[i].kind == FB__ENDPOINT__KIND__PINNED)
            host_memory = allocations[i].buffer;
}

static bool launch_and_count_fills(struct backend *backend, struct stream *stream,
                                   const struct launch *launch, struct error *error)
{
    if (launch->kernel == KERNEL_FILL && launch->dst.buffer == host_memory)
        host_filled_bytes += launch->dst.size_bytes;
    return real.launch(backend, stream, launch, error);
}

static void count_host_fills(struct backend_ops *ops)
{
    real = *ops;
    ops->allocate = allocate_and_note_host;
    ops->launch = launch_and_count_fills;
}

/* Returns how many buffers' worth of host memory the job filled. */
static double host_fills(const char *tests, const char *faults)
{
    struct job_run job = {"hgx-h100",
                          faults,
                          tests,
                          .request.n_gpus = 1,
                          .request.gpus = (uint32_t[]){0},
                          .patch_ops = count_host_fills};
    host_filled_bytes = 0;
    job_run_execute(&job);
    assert_true(faults || job_run_cell(&job, H2D_SM, PLACE_HOST, 0)->verified_bytes > 500 * MIB);
    job_run_fini(&job);
    return (double)host_filled_bytes / (512 * MIB);
}

static void a_source_keeps_only_a_pattern_that_the_round_before_verified(void **state)
{
    assert_near(host_fills(H2D " " H2D_SM, NULL), 1, 0.02);
    assert_true(host_fills("device_to_host_memcpy_ce " H2D_SM, NULL) < 0.02);
    assert_near(host_fills(H2D " " H2D_SM, "data_corruption:0"), 2, 0.02);
}

static bool launch_short_copies(struct backend *backend, struct stream *stream,
                                const struct launch *launch, struct error *error)
{
    struct launch cut = *launch;
    if (cut.kernel == KERNEL_COPY)
        cut.dst.size_bytes = cut.src.size_bytes -= 4096;
    return real.launch(backend, stream, &cut, error);
}

static void shorten_kernel_copies(struct backend_ops *ops)
{
    real = *ops;
    ops->launch = launch_short_copies;
}

static void a_missed_page_is_caught_though_the_round_before_copied_the_same_data(void **state)
{
    struct job_run job = {"gh200", .tests = H2D " " H2D_SM, .patch_ops = shorten_kernel_copies};
    job_run_execute(&job);
    assert_true(job_run_cell(&job, H2D, PLACE_HOST, 0)->value > 0);
    assert_corrupt(&job, H2D_SM, "the fault is on the way to the GPU");
    job_run_fini(&job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_test_drops_its_figure_when_the_gpu_s_work_is_wrong),
        cmocka_unit_test(work_that_ends_while_cuda_starts_leaves_room_for_whole_buffers),
        cmocka_unit_test(the_default_buffer_is_halved_to_fit_and_a_chosen_one_is_refused),
        cmocka_unit_test(no_figure_goes_to_the_wrong_gpu_after_one_has_vanished),
        cmocka_unit_test(a_source_keeps_only_a_pattern_that_the_round_before_verified),
        cmocka_unit_test(a_missed_page_is_caught_though_the_round_before_copied_the_same_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
