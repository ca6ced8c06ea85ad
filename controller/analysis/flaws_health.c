/* Flaws that a GPU reports itself: slowdown, error counters and Xid events. */
#include <inttypes.h>

#include "analysis/flaws.h"
#include "analysis/reach.h"
#include "common/throttle.h"

enum {
    /* A healthy link has a few. These are for each minute of the job, or part of one. */
    PCIE_ERRORS_A_MINUTE = 80,
    NVLINK_ERRORS_A_MINUTE = 100,
    SUSTAINED_POINTS = 3, /* of a soak, in a row */
};

static uint32_t longest_slowdown(const struct inquiry *inquiry, int index)
{
    uint32_t longest = 0, streak = 0;
    for (size_t p = 0; p < inquiry->host->soak->len; p++) {
        const Fb__SoakPoint *point = inquiry->host->soak->pdata[p];
        for (size_t i = 0; i < point->n_gpus; i++)
            if (point->gpus[i]->gpu == (uint32_t)index)
                streak = point->gpus[i]->throttle_reasons & THROTTLE_SLOWDOWNS ? streak + 1 : 0;
        longest = MAX(longest, streak);
    }
    return longest;
}

static bool flaw_throttled(const struct inquiry *inquiry, int index, struct flaw *flaw)
{
    const Fb__Gpu *gpu = inquiry->facts->gpus[index];
    uint64_t before = gpu->idle ? gpu->idle->throttle_reasons & THROTTLE_SLOWDOWNS : 0;
    uint64_t during = gpu->loaded ? gpu->loaded->throttle_reasons & THROTTLE_SLOWDOWNS : 0;
    const Fb__GpuSample *sample = during ? gpu->loaded : before ? gpu->idle : NULL;
    if (!sample)
        return false;
    uint64_t reasons = before | during;
    g_autoptr(GString) text =
        g_string_new(reasons & (THROTTLE_HARDWARE_THERMAL | THROTTLE_SOFTWARE_THERMAL) ? "heat"
                     : reasons & THROTTLE_POWER_BRAKE ? "the power brake"
                                                      : "a hardware slowdown");
    g_string_append(text, " holds its clock down");
    if (sample->has_sm_clock_mhz && gpu->has_max_sm_clock_mhz && (during || gpu->busy))
        g_string_append_printf(text, " to %u of %u MHz", sample->sm_clock_mhz,
                               gpu->max_sm_clock_mhz);
    if (sample->has_temperature_c)
        g_string_append_printf(text, ", at %u C", sample->temperature_c);
    bool sustained = (before && during) || longest_slowdown(inquiry, index) >= SUSTAINED_POINTS;
    return flaw_set(flaw, sustained ? VERDICT_FAIL : VERDICT_WARN, EXPECTED_BY_NONE,
                    arena_strdup(inquiry->arena, text->str));
}

#define GROWTH(gpu, field)                                                                         \
    ((gpu)->counters && (gpu)->counters_after && (gpu)->counters->has_##field &&                   \
             (gpu)->counters_after->field > (gpu)->counters->field                                 \
         ? (gpu)->counters_after->field - (gpu)->counters->field                                   \
         : 0)

static bool grew(const struct inquiry *inquiry, uint64_t growth, unsigned allowed_a_minute,
                 const char *what, struct flaw *flaw)
{
    double seconds = inquiry->host->end ? inquiry->host->end->elapsed_s : 0;
    return growth && (double)growth >= allowed_a_minute * MAX(seconds / 60, 1) &&
           flaw_set(flaw, VERDICT_WARN, EXPECTED_BY_NONE,
                    arena_printf(inquiry->arena, "it counted %" PRIu64 " %s while it was watched",
                                 growth, what));
}

static bool flaw_pcie_errors(const struct inquiry *inquiry, int index, struct flaw *flaw)
{
    const Fb__Gpu *gpu = inquiry->facts->gpus[index];
    return grew(inquiry, GROWTH(gpu, aer_uncorrectable), 0, "uncorrectable PCIe errors", flaw) ||
           grew(inquiry, GROWTH(gpu, pcie_replays), PCIE_ERRORS_A_MINUTE, "PCIe replays", flaw) ||
           grew(inquiry, GROWTH(gpu, aer_correctable), PCIE_ERRORS_A_MINUTE,
                "corrected PCIe errors", flaw);
}

/* The Xid codes that point at hardware. Most others are a program's own mistakes. */
static int cause_of_xid(uint32_t code)
{
    switch (code) {
    case 48: /* double-bit ECC error */
    case 64: /* row remapping failed */
    case 92: /* high rate of single-bit errors */
    case 95: /* uncontained memory error */
    case 140:
        return CAUSE_MEMORY_ERRORS;
    case 74:
        return CAUSE_LINK_ERRORS;
    case 62:  /* micro-controller halt */
    case 79:  /* fallen off the bus */
    case 119: /* GSP timeout */
    case 120:
        return CAUSE_GPU_ERROR;
    default:
        return -1;
    }
}

static uint64_t xid_events(const Fb__ErrorCounters *counters, uint32_t code)
{
    for (size_t i = 0; i < counters->n_xid_counts; i++)
        if (counters->xid_counts[i]->code == code)
            return counters->xid_counts[i]->events;
    return 0;
}

/* A code of this cause that was logged during the job, or 0. */
static uint32_t new_xid(const Fb__Gpu *gpu, int cause)
{
    if (!GROWTH(gpu, xid_events))
        return 0;
    const Fb__ErrorCounters *after = gpu->counters_after;
    for (size_t i = 0; i < after->n_xid_counts; i++) {
        uint32_t code = after->xid_counts[i]->code;
        if (cause_of_xid(code) == cause &&
            after->xid_counts[i]->events > xid_events(gpu->counters, code))
            return code;
    }
    return cause_of_xid(after->last_xid) == cause ? after->last_xid : 0;
}

/* One from before the job only warns, since a reset may have cured it. */
static bool logged_xid(const struct inquiry *inquiry, const Fb__Gpu *gpu, int cause,
                       struct flaw *flaw)
{
    uint32_t code = new_xid(gpu, cause);
    if (code)
        return flaw_set(
            flaw, VERDICT_FAIL, EXPECTED_BY_NONE,
            arena_printf(inquiry->arena, "the kernel logged Xid %u during the job", code));
    for (size_t i = 0; i < gpu->n_xids; i++)
        if (cause_of_xid(gpu->xids[i]->code) == cause)
            return flaw_set(flaw, VERDICT_WARN, EXPECTED_BY_NONE,
                            arena_printf(inquiry->arena, "the kernel logged Xid %u %.1f hours ago",
                                         gpu->xids[i]->code, (double)gpu->xids[i]->age_s / 3600));
    return false;
}

static bool flaw_nvlink_errors(const struct inquiry *inquiry, int index, struct flaw *flaw)
{
    const Fb__Gpu *gpu = inquiry->facts->gpus[index];
    return !inquiry_has_finding(inquiry, CAUSE_NVLINK_DOWN, UINT32_C(1) << index) &&
           (grew(inquiry, GROWTH(gpu, nvlink_errors), NVLINK_ERRORS_A_MINUTE, "NVLink errors",
                 flaw) ||
            logged_xid(inquiry, gpu, CAUSE_LINK_ERRORS, flaw));
}

static bool flaw_memory_errors(const struct inquiry *inquiry, int index, struct flaw *flaw)
{
    const Fb__Gpu *gpu = inquiry->facts->gpus[index];
    const Fb__ErrorCounters *counters = gpu->counters_after ? gpu->counters_after : gpu->counters;
    if (counters && counters->ecc_uncorrected)
        return flaw_set(flaw, VERDICT_FAIL, EXPECTED_BY_NONE,
                        arena_printf(inquiry->arena,
                                     "its count of uncorrectable memory errors is %" PRIu64,
                                     counters->ecc_uncorrected));
    if (counters && counters->remap_failed)
        return flaw_set(flaw, VERDICT_FAIL, EXPECTED_BY_NONE,
                        "a bad memory row could not be remapped");
    if (logged_xid(inquiry, gpu, CAUSE_MEMORY_ERRORS, flaw))
        return true;
    if (counters && counters->remap_pending)
        return flaw_set(flaw, VERDICT_WARN, EXPECTED_BY_NONE,
                        "a bad memory row waits for a reset to be remapped");
    return grew(inquiry, GROWTH(gpu, ecc_corrected), 10, "corrected memory errors", flaw);
}

static bool flaw_xid(const struct inquiry *inquiry, int index, struct flaw *flaw)
{
    uint32_t bit = UINT32_C(1) << index;
    return !inquiry_has_finding(inquiry, CAUSE_GPU_ERROR, bit) &&
           !inquiry_has_finding(inquiry, CAUSE_HANG, bit) &&
           logged_xid(inquiry, inquiry->facts->gpus[index], CAUSE_GPU_ERROR, flaw);
}

static bool reach_of_nothing(const struct inquiry *inquiry, const struct shortfall *shortfall,
                             uint32_t gpus)
{
    return false;
}

const struct rule HEALTH_RULES[] = {
    {CAUSE_THROTTLED, flaw_throttled, reach_of_clock, NULL},
    {CAUSE_LINK_ERRORS, flaw_pcie_errors, reach_of_pcie, "pcie"},
    {CAUSE_LINK_ERRORS, flaw_nvlink_errors, reach_of_nvlink, "nvlink"},
    {CAUSE_MEMORY_ERRORS, flaw_memory_errors, reach_of_memory, NULL},
    {CAUSE_GPU_ERROR, flaw_xid, reach_of_nothing, "xid"},
    {0},
};
