#include "worker/runners/engines.h"

/* Each thread of the two-way kernel moves its element this often in a launch. Moving it once reads
 * 2 to 6% below nvbandwidth's figure. */
enum {
    EXCHANGE_REPEATS = 16,
    PAGE_BYTES = 4096,
    FMA_WAVES_MAX = 1024
};

static uint64_t order_of(const struct prepared_round *prepared)
{
    return matrix_order(prepared->settings->buffer_mib * MIB);
}

static struct engine_work copy_work(const struct prepared_round *prepared,
                                    const struct active_flow *active)
{
    uint64_t room_bytes = MAX(active->src.size_bytes, active->dst.size_bytes);
    struct engine_work work = {MIB, PAGE_BYTES, room_bytes, room_bytes, 1e-9, 0.001, 0.020};
    uint64_t fixed = prepared->round->copy_bytes;
    if (fixed) {
        work.first_step = MIN(fixed, MIB);
        work.granule = MIN(fixed, PAGE_BYTES);
        work.largest_step = fixed;
        work.window_s = 0.0002;
        work.min_duration_s = 0.001;
    } else if (active->flow->engine == FB__ENGINE__EXCHANGE) {
        /* The kernel's last blocks leave the link half idle, which costs 4% of a 2 ms launch and
         * 0.5% of a 10 ms one. The figure is half of what both directions move. */
        work.first_step = MIB / 4;
        work.work_per_unit *= EXCHANGE_REPEATS / 2.0;
        work.window_s = 0.010;
    }
    return work;
}

void engine_describe(const struct prepared_round *prepared, const struct active_flow *active,
                     struct engine_work *work)
{
    if (active->flow->engine == FB__ENGINE__FMA) {
        uint64_t wave = prepared->resources->facts->gpus[active->flow->initiator]->sm_count;
        *work = (struct engine_work){wave,  wave, 0, FMA_WAVES_MAX * wave, FMA_OPERATIONS * 1e-12,
                                     0.003, 0.030};
    } else if (active->flow->engine == FB__ENGINE__TENSOR) {
        double order = (double)order_of(prepared);
        *work = (struct engine_work){1, 1, 0, 1, 2 * order * order * order * 1e-12, 0.003, 0.030};
    } else {
        *work = copy_work(prepared, active);
    }
    if (prepared->round->soak) {
        work->window_s = 0.005;
        work->min_duration_s = 1;
    }
}

static struct span part_of(struct span span, uint64_t position_bytes, uint64_t size_bytes)
{
    if (!span.size_bytes)
        return (struct span){0};
    return (struct span){span.buffer, span.offset_bytes + position_bytes, size_bytes};
}

bool engine_queue(struct prepared_round *prepared, const struct active_flow *active,
                  uint64_t position_bytes, uint64_t step, struct error *error)
{
    struct launch launch = {
        .src = part_of(active->src, position_bytes, step),
        .dst = part_of(active->dst, position_bytes, step),
        .seed = active->seed,
        .position_bytes = position_bytes,
        .number = active->flow->number,
    };
    switch (active->flow->engine) {
    case FB__ENGINE__SM:
        launch.kernel = KERNEL_COPY;
        break;
    case FB__ENGINE__TMA:
        launch.kernel = KERNEL_COPY_BULK;
        break;
    case FB__ENGINE__MULTICAST:
        launch.kernel = flow_reduces(active->flow) ? KERNEL_SUM_MULTICAST : KERNEL_COPY_MULTICAST;
        break;
    case FB__ENGINE__EXCHANGE:
        launch.kernel = KERNEL_EXCHANGE;
        launch.count = EXCHANGE_REPEATS;
        break;
    case FB__ENGINE__READ:
        launch.kernel = KERNEL_READ;
        break;
    case FB__ENGINE__WRITE:
        launch.kernel = KERNEL_FILL;
        break;
    case FB__ENGINE__FMA:
        launch.kernel = KERNEL_FMA;
        launch.count = step;
        break;
    case FB__ENGINE__TENSOR:
        launch.kernel = KERNEL_MATRIX_MULTIPLY;
        launch.dst = active->dst;
        launch.count = order_of(prepared);
        break;
    default:
        return BACKEND(prepared->resources, copy, active->stream, launch.dst, launch.src, error);
    }
    return BACKEND(prepared->resources, launch, active->stream, &launch, error);
}
