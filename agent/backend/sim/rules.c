#include <inttypes.h>

#include "sim/shared_memory.h"

enum {
    PAGE_BYTES = 4096,
    MATRIX_MAX_ORDER = 1 << 16,
};

static const struct signature {
    bool src, dst;
    uint32_t alignment_bytes;
    uint32_t traits;
} SIGNATURES[] = {
    [KERNEL_FILL] = {false, true, SIM_WORD_BYTES, TRAIT_SM},
    [KERNEL_CHECK] = {true, false, SIM_WORD_BYTES, TRAIT_SM},
    [KERNEL_READ] = {true, false, SIM_WORD_BYTES, TRAIT_SM | TRAIT_MEASURED},
    [KERNEL_COPY] = {true, true, SIM_WORD_BYTES, TRAIT_SM | TRAIT_MEASURED},
    [KERNEL_COPY_BULK] = {true, true, PAGE_BYTES, TRAIT_TMA | TRAIT_MEASURED},
    [KERNEL_COPY_MULTICAST] = {true, true, SIM_WORD_BYTES, TRAIT_SM | TRAIT_MEASURED},
    [KERNEL_SUM_MULTICAST] = {true, true, SIM_WORD_BYTES, TRAIT_SM | TRAIT_MEASURED},
    [KERNEL_EXCHANGE] = {true, true, PAGE_BYTES,
                         TRAIT_SM | TRAIT_MEASURED | TRAIT_READ | TRAIT_WRITE},
    [KERNEL_CHAIN] = {false, true, CHAIN_LINE_BYTES, TRAIT_SM},
    [KERNEL_CHASE] = {true, false, CHAIN_LINE_BYTES, TRAIT_SM | TRAIT_MEASURED},
    [KERNEL_CHASE_BULK] = {true, false, CHAIN_LINE_BYTES, TRAIT_TMA | TRAIT_MEASURED},
    [KERNEL_SPIN] = {false, false, 0, TRAIT_SM | TRAIT_MEASURED},
    [KERNEL_NEST] = {false, false, 0, TRAIT_SM | TRAIT_MEASURED},
    [KERNEL_FMA] = {false, false, 0, TRAIT_SM | TRAIT_MEASURED},
    [KERNEL_MATRIX_FILL] = {false, true, SIM_WORD_BYTES, TRAIT_SM},
    [KERNEL_MATRIX_MULTIPLY] = {false, true, SIM_WORD_BYTES, TRAIT_SM | TRAIT_MEASURED},
    [KERNEL_MATRIX_CHECK] = {false, true, SIM_WORD_BYTES, TRAIT_SM},
    [KERNEL_TERM_FILL] = {false, true, SIM_WORD_BYTES, TRAIT_SM},
    [KERNEL_SUM_CHECK] = {true, false, SIM_WORD_BYTES, TRAIT_SM},
    [KERNEL_SWEEP] = {false, true, SIM_WORD_BYTES, TRAIT_SM | TRAIT_MEASURED},
    [KERNEL_CORE_PRODUCTS] = {false, false, 0, TRAIT_SM | TRAIT_MEASURED},
    [KERNEL_TENSOR_PRODUCTS] = {false, false, 0, TRAIT_SM | TRAIT_MEASURED},
    [KERNEL_HEAT] = {false, false, 0, TRAIT_SM | TRAIT_MEASURED},
};

bool sim_span_valid(struct span span, uint64_t alignment_bytes, struct error *error)
{
    if (!span.buffer || !span.size_bytes)
        return error_set(error, STATUS_FAILED, "a span is empty");
    uint64_t whole = span.buffer->size_bytes;
    if (span.offset_bytes > whole || span.size_bytes > whole - span.offset_bytes)
        return error_set(error, STATUS_FAILED,
                         "%" PRIu64 " bytes at %" PRIu64 " lie outside a buffer of %" PRIu64,
                         span.size_bytes, span.offset_bytes, whole);
    if ((span.offset_bytes | span.size_bytes) & (alignment_bytes - 1))
        return error_set(error, STATUS_FAILED,
                         "%" PRIu64 " bytes at %" PRIu64 " are not aligned to %" PRIu64,
                         span.size_bytes, span.offset_bytes, alignment_bytes);
    return true;
}

static bool enabled(const struct sim_machine *machine, uint32_t gpu, uint32_t peer)
{
    return machine->gpus[gpu].peers_enabled & (1U << peer);
}

static bool admit_host_memory(const struct sim_machine *machine, struct sim_work *work,
                              const struct buffer *buffer, struct error *error)
{
    bool pageable = buffer->kind == FB__ENDPOINT__KIND__PAGEABLE;
    enum kernel kernel = work->launch.kernel;
    work->traits |= TRAIT_HOST;
    work->pageable |= pageable;
    work->on_cpu =
        (pageable || machine->confidential) && (kernel == KERNEL_FILL || kernel == KERNEL_CHECK);
    if (work->copy_engine || work->on_cpu)
        return true;
    if (pageable)
        return error_set(error, STATUS_FAILED, "a kernel cannot address pageable memory");
    if (machine->confidential)
        return error_set(error, STATUS_UNSUPPORTED,
                         "kernels cannot reach host memory under confidential computing");
    return true;
}

/* Checks one end of a copy or kernel. `away` is the trait that the work gets if this end lies
 * outside its own GPU. */
static bool admit_span(const struct sim_machine *machine, struct sim_work *work, struct span span,
                       uint64_t alignment_bytes, enum sim_trait away, struct error *error)
{
    if (!sim_span_valid(span, alignment_bytes, error))
        return false;
    if (span.buffer->shared)
        return sim_shared_admit(work, span.buffer, away == TRAIT_READ, error);
    uint32_t owner = span.buffer->place;
    bool host = span.buffer->kind != FB__ENDPOINT__KIND__GPU;
    if (!host && owner == work->gpu)
        return true;
    work->traits |= away;
    if (host)
        return admit_host_memory(machine, work, span.buffer, error);
    work->traits |= TRAIT_SLOT_0 << machine->gpus[owner].slot;
    if (enabled(machine, work->gpu, owner))
        return true;
    if (!work->copy_engine)
        return error_set(error, STATUS_FAILED, "it has no access to the memory of gpu%u", owner);
    /* A mapping in either direction lets the driver copy directly. */
    work->staged |= !enabled(machine, owner, work->gpu);
    return true;
}

static bool admit_pair(const struct launch *launch, struct error *error)
{
    struct span src = launch->src, dst = launch->dst;
    if (src.size_bytes != dst.size_bytes)
        return error_set(error, STATUS_FAILED, "its source and destination differ in size");
    if (src.buffer == dst.buffer && src.offset_bytes < dst.offset_bytes + dst.size_bytes &&
        dst.offset_bytes < src.offset_bytes + src.size_bytes)
        return error_set(error, STATUS_FAILED, "its source and destination overlap");
    return true;
}

static bool admit_number(const uint32_t *operations, Fb__Number number, const char *unit,
                         const struct sim_chip *chip, struct error *error)
{
    const ProtobufCEnumValue *value =
        protobuf_c_enum_descriptor_get_value(&fb__number__descriptor, number);
    if (!value || !operations[number])
        return error_set(error, STATUS_UNSUPPORTED, "%s has no %s cores for %s", chip->name, unit,
                         value ? value->name : "that type");
    return true;
}

/* The compute capability that each type needs in kernels/product_units.cuh. The kernels also refuse
 * fp8 on capability 10, as on a B200. */
static const uint32_t LEAST_TENSOR_CAPABILITY[SIM_NUMBERS] = {
    [FB__NUMBER__FP16] = 70, [FB__NUMBER__INT8] = 75, [FB__NUMBER__BF16] = 80,
    [FB__NUMBER__TF32] = 80, [FB__NUMBER__FP64] = 80, [FB__NUMBER__FP8] = 89,
};

static bool admit_kernel(const struct sim_chip *chip, const struct launch *launch,
                         struct error *error)
{
    switch (launch->kernel) {
    case KERNEL_COPY_BULK:
    case KERNEL_CHASE_BULK:
        return chip->capability >= 90 ||
               error_set(error, STATUS_UNSUPPORTED,
                         "bulk copies need compute capability 9.0, and %s has %u.%u", chip->name,
                         chip->capability / 10, chip->capability % 10);
    case KERNEL_FMA:
        return admit_number(chip->core_operations, launch->number, "CUDA", chip, error);
    case KERNEL_TENSOR_PRODUCTS:
        return (chip->capability >= LEAST_TENSOR_CAPABILITY[launch->number] &&
                (launch->number != FB__NUMBER__FP8 || chip->capability / 10 != 10)) ||
               error_set(error, STATUS_UNSUPPORTED, "%s lacks that tensor instruction", chip->name);
    case KERNEL_MATRIX_FILL:
    case KERNEL_MATRIX_MULTIPLY:
    case KERNEL_MATRIX_CHECK:
        if (launch->count > MATRIX_MAX_ORDER ||
            launch->dst.size_bytes < matrix_workspace_bytes(launch->count))
            return error_set(error, STATUS_FAILED, "its workspace is too small");
        return admit_number(chip->tensor_operations, launch->number, "tensor", chip, error);
    default:
        return true;
    }
}

bool sim_work_admit(const struct sim_machine *machine, struct sim_work *work, struct error *error)
{
    struct launch *launch = &work->launch;
    const struct signature *signature = &SIGNATURES[launch->kernel];
    bool striped = (launch->kernel == KERNEL_FILL || launch->kernel == KERNEL_CHECK) &&
                   (launch->fill == FILL_EVEN_STRIPES || launch->fill == FILL_ODD_STRIPES);
    uint64_t alignment = striped ? PAGE_BYTES : signature->alignment_bytes;
    work->traits = work->copy_engine ? TRAIT_CE | TRAIT_MEASURED : signature->traits;
    work->traits |= TRAIT_SLOT_0 << machine->gpus[work->gpu].slot;
    if (!signature->src)
        launch->src = (struct span){0};
    else if (!admit_span(machine, work, launch->src, alignment, TRAIT_READ, error))
        return false;
    if (!signature->dst)
        launch->dst = (struct span){0};
    else if (!admit_span(machine, work, launch->dst, alignment, TRAIT_WRITE, error))
        return false;
    if (signature->src && signature->dst && !admit_pair(launch, error))
        return false;
    bool both_shared = signature->src && signature->dst && launch->src.buffer->shared &&
                       launch->dst.buffer->shared;
    bool multicast =
        launch->kernel == KERNEL_COPY_MULTICAST || launch->kernel == KERNEL_SUM_MULTICAST;
    if ((work->far || multicast) && !both_shared)
        return error_set(error, STATUS_FAILED, "only copies between shared buffers cross hosts");
    if (launch->kernel == KERNEL_SWEEP && launch->expected.base && launch->written.base)
        launch->src = launch->dst; /* it crosses the memory twice, as a copy does */
    return admit_kernel(machine->model->chip, launch, error);
}

int sim_work_find_culprit(const struct sim_machine *machine, const struct sim_work *work,
                          enum sim_failure failure)
{
    for (uint32_t gpu = 0; gpu < machine->gpu_count; gpu++) {
        uint32_t scope = machine->gpus[gpu].scopes[failure];
        if (scope && (work->traits & scope) == scope)
            return (int)gpu;
    }
    return work->far_failures & 1U << failure ? (int)work->gpu : -1;
}
