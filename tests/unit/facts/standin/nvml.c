/* A stand-in for libnvidia-ml. Its fixed figures are an H100's. */
#include "standin.h"

#include <stdio.h>

#include "facts/nvml_api.h"

struct standin standin;

const char *nvmlErrorString(unsigned result);
#define X(ours, symbol, parameters) unsigned symbol parameters;
NVML_CALLS(X)
#undef X

/* Defines a call that gives one number. */
#define ANSWER(symbol, type, value)                                                                \
    unsigned symbol(nvml_device gpu, type *answer) /* NOLINT(*-macro-parentheses) */               \
    {                                                                                              \
        *answer = (value);                                                                         \
        return NV_OK;                                                                              \
    }

#define ANSWER_TEXT(symbol, ...)                                                                   \
    unsigned symbol(nvml_device gpu, char *text, unsigned size)                                    \
    {                                                                                              \
        snprintf(text, size, __VA_ARGS__);                                                         \
        return NV_OK;                                                                              \
    }

const char *nvmlErrorString(unsigned result)
{
    return result == NV_LOST ? "GPU is lost" : "Driver Not Loaded";
}

unsigned nvmlInit_v2(void)
{
    return standin.init_result;
}

unsigned nvmlShutdown(void)
{
    return NV_OK;
}

unsigned nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = standin.count;
    return NV_OK;
}

unsigned nvmlDeviceGetHandleByIndex_v2(unsigned index, nvml_device *gpu)
{
    *gpu = &standin.gpus[index];
    return standin.gpus[index].failure;
}

unsigned nvmlDeviceGetPciInfo_v3(nvml_device gpu, struct nvml_pci *pci)
{
    *pci = (struct nvml_pci){.bus = gpu->bus};
    return NV_OK;
}

ANSWER_TEXT(nvmlDeviceGetName, "NVIDIA H100 80GB HBM3")
ANSWER_TEXT(nvmlDeviceGetUUID, "GPU-%02x", gpu->bus)

#ifdef PARTIAL

ANSWER(nvmlDeviceGetCurrentClocksThrottleReasons, unsigned long long, 0x40)

unsigned nvmlDeviceGetPowerUsage(nvml_device gpu, unsigned *milliwatts)
{
    return NV_NOT_SUPPORTED;
}

#else

ANSWER_TEXT(nvmlDeviceGetSerial, "1650%u", gpu->bus)
ANSWER_TEXT(nvmlDeviceGetVbiosVersion, "96.00.74.00.01")
ANSWER(nvmlDeviceGetDisplayActive, unsigned, gpu->display)
ANSWER(nvmlDeviceGetVirtualizationMode, unsigned, standin.passed_through)
ANSWER(nvmlDeviceGetMemoryBusWidth, unsigned, 5120)
ANSWER(nvmlDeviceGetCurrentClocksEventReasons, unsigned long long, 0x4)
ANSWER(nvmlDeviceGetPowerUsage, unsigned, 121600)
ANSWER(nvmlDeviceGetEnforcedPowerLimit, unsigned, 500000)
ANSWER(nvmlDeviceGetPowerManagementDefaultLimit, unsigned, 700000)
ANSWER(nvmlDeviceGetCurrPcieLinkGeneration, unsigned, gpu->generation)
ANSWER(nvmlDeviceGetCurrPcieLinkWidth, unsigned, gpu->width)
ANSWER(nvmlDeviceGetGpuMaxPcieLinkGeneration, unsigned, 5)
ANSWER(nvmlDeviceGetMaxPcieLinkWidth, unsigned, 16)
ANSWER(nvmlDeviceGetPcieReplayCounter, unsigned, 7)

unsigned nvmlSystemGetDriverVersion(char *text, unsigned size)
{
    snprintf(text, size, "580.65.06");
    return NV_OK;
}

unsigned nvmlSystemGetConfComputeState(struct nvml_confidential *state)
{
    *state = (struct nvml_confidential){.environment = 2, .feature = standin.confidential};
    return NV_OK;
}

unsigned nvmlDeviceGetCudaComputeCapability(nvml_device gpu, int *major, int *minor)
{
    *major = 9;
    *minor = 0;
    return NV_OK;
}

unsigned nvmlDeviceGetMigMode(nvml_device gpu, unsigned *current, unsigned *pending)
{
    *current = gpu->mig;
    *pending = !gpu->mig;
    return NV_OK;
}

unsigned nvmlDeviceGetEccMode(nvml_device gpu, unsigned *current, unsigned *pending)
{
    *current = 1;
    *pending = 0;
    return NV_OK;
}

unsigned nvmlDeviceGetMemoryInfo_v2(nvml_device gpu, struct nvml_memory *memory)
{
    memory->total = 80ULL << 30;
    memory->reserved = 1ULL << 29;
    memory->used = gpu->used_bytes;
    memory->free = memory->total - memory->reserved - memory->used;
    return memory->version == NV_MEMORY_VERSION ? NV_OK : NV_NOT_SUPPORTED;
}

unsigned nvmlDeviceGetClockInfo(nvml_device gpu, unsigned clock, unsigned *mhz)
{
    *mhz = clock == NV_CLOCK_SM ? 345 : 2600;
    return NV_OK;
}

unsigned nvmlDeviceGetMaxClockInfo(nvml_device gpu, unsigned clock, unsigned *mhz)
{
    *mhz = clock == NV_CLOCK_SM ? 1980 : 2619;
    return NV_OK;
}

unsigned nvmlDeviceGetTemperature(nvml_device gpu, unsigned sensor, unsigned *celsius)
{
    *celsius = 41;
    return NV_OK;
}

unsigned nvmlDeviceGetTotalEccErrors(nvml_device gpu, unsigned kind, unsigned period,
                                     unsigned long long *count)
{
    *count = (kind == NV_ECC_CORRECTED ? 12 : 1) * (period == NV_ECC_SINCE_LOAD ? 1 : 100);
    return NV_OK;
}

unsigned nvmlDeviceGetRemappedRows(nvml_device gpu, unsigned *corrected, unsigned *uncorrected,
                                   unsigned *pending, unsigned *failed)
{
    *corrected = 2;
    *uncorrected = *pending = 1;
    *failed = 0;
    return NV_OK;
}

unsigned nvmlDeviceGetComputeRunningProcesses_v3(nvml_device gpu, unsigned *count,
                                                 struct nvml_process *processes)
{
    for (*count = 0; gpu->pids[*count]; ++*count)
        processes[*count] = (struct nvml_process){.pid = gpu->pids[*count]};
    return NV_OK;
}

unsigned nvmlDeviceGetNvLinkState(nvml_device gpu, unsigned link, unsigned *active)
{
    *active = link < gpu->links - gpu->links_down;
    return link < gpu->links ? NV_OK : NV_NOT_SUPPORTED;
}

unsigned nvmlDeviceGetGpuFabricInfoV(nvml_device gpu, struct nvml_fabric *fabric)
{
    if (fabric->version != NV_FABRIC_VERSION || !gpu->registration)
        return NV_NOT_SUPPORTED;
    memset(fabric->cluster, gpu->cluster, sizeof fabric->cluster);
    fabric->state = gpu->registration;
    fabric->result = gpu->registration_result;
    fabric->clique = gpu->clique;
    return NV_OK;
}

unsigned nvmlDeviceGetNvLinkRemoteDeviceType(nvml_device gpu, unsigned link, unsigned *type)
{
    *type = gpu->ends_hidden              ? 0xff
            : gpu->fabric == FABRIC_VOLTA ? NV_REMOTE_GPU
                                          : NV_REMOTE_SWITCH;
    return NV_OK;
}

unsigned nvmlDeviceGetNvLinkRemotePciInfo_v2(nvml_device gpu, unsigned link, struct nvml_pci *pci)
{
    if (gpu->fabric != FABRIC_VOLTA)
        return NV_NOT_SUPPORTED;
    *pci = (struct nvml_pci){.bus = gpu->remote_buses[link]};
    return NV_OK;
}

/* Whether the GPU has the field. */
static bool read_field(nvml_device gpu, const struct nvml_field *field, unsigned *value)
{
    *value = gpu->errors_of_each_kind;
    switch (field->id) {
    case NV_FIELD_LINKS:
        *value = gpu->links;
        return gpu->fabric != FABRIC_NONE;
    case NV_FIELD_COMMON_SPEED:
        *value = gpu->link_mbps;
        return gpu->fabric == FABRIC_VOLTA;
    case NV_FIELD_LINK_SPEED:
        *value = gpu->link_mbps;
        return gpu->fabric >= FABRIC_HOPPER;
    case NV_FIELD_LINK_STATE:
        *value = field->scope < gpu->links - gpu->links_down;
        return gpu->fabric >= FABRIC_HOPPER;
    case NV_FIELD_ALL_FLIT_ERRORS:
    case NV_FIELD_ALL_DATA_ERRORS:
    case NV_FIELD_ALL_REPLAYS:
    case NV_FIELD_ALL_RECOVERIES:
        return gpu->fabric == FABRIC_VOLTA;
    case NV_FIELD_LINK_REPLAYS:
    case NV_FIELD_LINK_RECOVERIES:
    case NV_FIELD_LINK_CRC_ERRORS:
        return gpu->fabric == FABRIC_HOPPER;
    case NV_FIELD_LINK_BAD_PACKETS:
    case NV_FIELD_LINK_RETRAINS:
        return gpu->fabric == FABRIC_BLACKWELL;
    case NV_FIELD_C2C_LINKS:
        *value = gpu->c2c_links;
        return gpu->c2c_links > 0;
    case NV_FIELD_C2C_STATE:
    case NV_FIELD_C2C_SPEED:
        *value = field->id == NV_FIELD_C2C_STATE ? 1 : 44712;
        return field->scope < gpu->c2c_links;
    default:
        return false;
    }
}

unsigned nvmlDeviceGetFieldValues(nvml_device gpu, int count, struct nvml_field *fields)
{
    for (struct nvml_field *field = fields; field < fields + count; field++) {
        field->type = NV_TYPE_UINT;
        field->value.wide = ~0ULL; /* only the narrow half means anything */
        field->result = read_field(gpu, field, &field->value.narrow) ? NV_OK : NV_NOT_SUPPORTED;
    }
    return NV_OK;
}

#endif
