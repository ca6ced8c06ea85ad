#include "model/shared_link.h"

#include "model/cell.h"
#include "model/link.h"

/* On a quiet H100 or H200 link the mean is within 1% of the peak. On shared ones it read 47 to 53
 * GB/s, with peaks of 54 to 55. */
static const double LIGHT_LOSS = 0.03, HEAVY_LOSS = 0.15;
enum {
    WHOLE_MACHINE_GPUS = 8
};

double shared_link_peak(const Fb__TestResult *result, const Fb__Cell *cell)
{
    double best = cell->peak;
    for (size_t i = 0; i < cell->n_attempts; i++) {
        double peak = cell->attempts[i]->peak;
        if (peak > 0 && (best <= 0 || (peak < best) == result->lower_is_better))
            best = peak;
    }
    return best;
}

/* Returns how far the mean falls short of the peak, as a share of the peak. */
static double loss_of(const Fb__TestResult *result, const Fb__Cell *cell, double peak)
{
    return 1 - (result->lower_is_better ? peak / cell->value : cell->value / peak);
}

static bool can_be_shared(const struct host_result *host, const Fb__TestResult *result,
                          const Fb__Cell *cell)
{
    const struct test *test = catalogue_find(result->name);
    if (!test || test->suites & (SUITE_SOAK | SUITE_MULTINODE))
        return false;
    if (test->part != PART_PEER_LINK || !host->facts || cell->src < 0 || cell->dst < 0)
        return test->part == PART_HOST_LINK;
    const Fb__PeerPath *path = path_find(host->facts, cell->src, cell->dst);
    return path && path->has_nvlinks && !path->nvlinks;
}

/* The other guests' load need not show as scatter: one H100 read 42.7 GB/s, with a peak of 43.2,
 * for seconds on end. */
bool shared_link_may_have_other_guests(const struct host_result *host, const Fb__TestResult *result,
                                       const Fb__Cell *cell)
{
    const Fb__Gpu *gpu = host_result_gpu(host, MAX(cell->src, cell->dst));
    if (!gpu || gpu->c2c_mbps || !host->facts->virtual_machine ||
        host->facts->n_gpus + host->facts->hidden_gpus >= WHOLE_MACHINE_GPUS)
        return false;
    const struct test *test = catalogue_find(result->name);
    return test && test->part == PART_HOST_LINK;
}

/* Whether the mean falls short of `quiet`, the figure without traffic, or the repeats disagree. */
static bool shows_traffic(const Fb__TestResult *result, const Fb__Cell *cell, double quiet)
{
    return loss_of(result, cell, quiet) >= LIGHT_LOSS || cell->repeat_spread > UNSTEADY_SPREAD;
}

enum link_sharing shared_link_sharing(const struct host_result *host, const Fb__TestResult *result,
                                      const Fb__Cell *cell)
{
    double peak = shared_link_peak(result, cell);
    if (peak <= 0 || !cell_has_figure(cell))
        return SHARING_NONE;
    if ((!shows_traffic(result, cell, peak) &&
         !shared_link_may_have_other_guests(host, result, cell)) ||
        !can_be_shared(host, result, cell))
        return SHARING_NONE;
    return loss_of(result, cell, peak) < HEAVY_LOSS ? SHARING_LIGHT : SHARING_HEAVY;
}

/* Only steady tests count, since the figures of the others scatter on a quiet link too. */
static bool is_lightly_shared(const struct host_result *host, const Fb__TestResult *result,
                              const Fb__Cell *cell)
{
    return shared_link_sharing(host, result, cell) == SHARING_LIGHT &&
           catalogue_find(result->name)->margins->steady;
}

float shared_link_figure(const struct host_result *host, const Fb__TestResult *result,
                         const Fb__Cell *cell)
{
    return is_lightly_shared(host, result, cell) ? (float)shared_link_peak(result, cell)
                                                 : cell->value;
}

/* Returns the mask of the GPUs that have a slow figure, or a fault that slows a link in spells. */
static uint32_t explained_gpus(const GArray *findings)
{
    uint32_t gpus = 0;
    for (size_t i = 0; i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        if (finding->n_cells || finding->cause == CAUSE_LINK_ERRORS ||
            finding->cause == CAUSE_THROTTLED)
            gpus |= finding->gpus ? finding->gpus : UINT32_MAX;
    }
    return gpus;
}

struct shared_figure {
    const Fb__TestResult *result;
    const Fb__Cell *cell;
    double quiet;      /* the figure without traffic: the peak, unless `below_normal` */
    bool below_normal; /* even the peak is low, so `quiet` is the low end of the normal range */
    double loss;
};

static struct shared_figure find_quiet_figure(const struct host_result *host,
                                              const struct host_test *test, size_t index)
{
    const Fb__Cell *cell = test->result->cells[index];
    double peak = shared_link_peak(test->result, cell);
    double least = test->derived ? test->derived->cells[index].least_normal : 0;
    bool below_normal = shared_link_may_have_other_guests(host, test->result, cell) && peak < least;
    double quiet = below_normal ? least : peak;
    return (struct shared_figure){test->result, cell, quiet, below_normal,
                                  loss_of(test->result, cell, quiet)};
}

const char *shared_link_note(struct arena *arena, const struct host_result *host)
{
    if (!host->facts || facts_are_aliased(host->facts))
        return NULL;
    uint32_t explained = explained_gpus(host->findings) | explained_gpus(host->silenced), gpus = 0;
    struct shared_figure worst = {0};
    for (size_t t = 0; t < host->tests->len; t++) {
        const struct host_test *test = &g_array_index(host->tests, struct host_test, t);
        for (size_t i = 0; i < test->result->n_cells; i++) {
            const Fb__Cell *cell = test->result->cells[i];
            if (!is_lightly_shared(host, test->result, cell) || cell_own_gpus(cell) & explained)
                continue;
            struct shared_figure figure = find_quiet_figure(host, test, i);
            if (!shows_traffic(test->result, cell, figure.quiet))
                continue;
            gpus |= cell_own_gpus(cell);
            if (!worst.cell || figure.loss > worst.loss)
                worst = figure;
        }
    }
    if (!worst.cell || !gpus)
        return NULL;
    bool several = __builtin_popcount(gpus) > 1;
    const char *links =
        arena_printf(arena, "The %s of %s", several ? "links" : "link", gpus_name(arena, gpus));
    const char *reading = arena_printf(
        arena, "%s%s%s reads %.1f %s", worst.result->name, several ? " " : "",
        several ? cell_path(arena, worst.cell) : "", worst.cell->value, worst.result->unit);
    if (worst.below_normal)
        return arena_printf(arena,
                            "%s may be shared with other guests of this machine: %s, and a quiet "
                            "link at least %.1f.",
                            links, reading, worst.quiet);
    return arena_printf(
        arena, "%s %s shared with other traffic, which is no fault: %s, and %.1f at its peak.",
        links, several ? "are" : "is", reading, worst.quiet);
}
