#include "facts/nvml/device.h"

#include <string.h>

#include "driver/driver_state.h"
#include "facts/nvml/nvlink.h"

typedef unsigned (*text_call)(nvml_device, char *, unsigned);

static unsigned read_text(const struct device *device, text_call call, struct arena *arena,
                          char **fact)
{
    char text[NV_TEXT_BYTES + 1] = "";
    unsigned result = call ? call(device->handle, text, NV_TEXT_BYTES) : NV_NO_FUNCTION;
    if (result == NV_OK && *text && g_utf8_validate(text, -1, NULL))
        *fact = arena_strdup(arena, text);
    return result;
}

static uint32_t watts(unsigned milliwatts)
{
    return (milliwatts + 500) / 1000;
}

static void mark_lost(const struct device *device, unsigned result, struct arena *arena,
                      Fb__Gpu *gpu)
{
    gpu->lost =
        arena_printf(arena, "the driver cannot reach it (%s)", device->nvml->explain(result));
}

void device_identify(const struct device *device, struct arena *arena, Fb__Gpu *gpu)
{
    const struct nvml *nvml = device->nvml;
    if (!device->handle) {
        mark_lost(device, device->failure, arena, gpu);
        return;
    }
    unsigned mode, pending;
    unsigned named = read_text(device, nvml->uuid, arena, &gpu->uuid);
    unsigned result = NVML_CALL(nvml, mig_mode, device->handle, &mode, &pending);
    if (result == NV_OK || result == NV_NOT_SUPPORTED)
        FACT_SET(gpu, mig, result == NV_OK && mode == NV_ENABLED);
    if (named == NV_LOST || named == NV_NEEDS_RESET)
        result = named;
    if (result == NV_LOST || result == NV_NEEDS_RESET)
        mark_lost(device, result, arena, gpu);
    else if (gpu->mig)
        gpu->unusable = arena_strdup(arena, "it is in MIG mode");
}

static void read_capacities(const struct device *device, Fb__Gpu *gpu)
{
    const struct nvml *nvml = device->nvml;
    nvml_device handle = device->handle;
    unsigned number;
    int major, minor;
    if (NVML_READ(nvml, capability, handle, &major, &minor))
        FACT_SET(gpu, compute_capability, (uint32_t)(major * 10 + minor));
    if (NVML_READ(nvml, max_clock, handle, NV_CLOCK_SM, &number) && number)
        FACT_SET(gpu, max_sm_clock_mhz, number);
    if (NVML_READ(nvml, max_clock, handle, NV_CLOCK_MEMORY, &number) && number)
        FACT_SET(gpu, max_memory_clock_mhz, number);
    if (NVML_READ(nvml, bus_width, handle, &number) && number)
        FACT_SET(gpu, memory_bus_bits, number);
    if (NVML_READ(nvml, power_limit, handle, &number))
        FACT_SET(gpu, power_limit_w, watts(number));
    if (NVML_READ(nvml, default_power_limit, handle, &number))
        FACT_SET(gpu, default_power_limit_w, watts(number));
    if (NVML_READ(nvml, heat_limit, handle, NV_LIMIT_MEMORY_HEAT, &number) && number)
        FACT_SET(gpu, max_memory_temperature_c, number);
    struct nvml_memory memory = {.version = NV_MEMORY_VERSION};
    if (NVML_READ(nvml, memory, handle, &memory))
        FACT_SET(gpu, memory_bytes, memory.total);
}

void device_describe(const struct device *device, struct arena *arena, Fb__Gpu *gpu)
{
    const struct nvml *nvml = device->nvml;
    read_text(device, nvml->name, arena, &gpu->name);
    read_text(device, nvml->serial, arena, &gpu->serial);
    read_text(device, nvml->vbios, arena, &gpu->vbios);
    read_capacities(device, gpu);
    unsigned mode, pending;
    if (NVML_READ(nvml, ecc_mode, device->handle, &mode, &pending))
        FACT_SET(gpu, ecc, mode == NV_ENABLED);
    if (NVML_READ(nvml, display, device->handle, &mode))
        FACT_SET(gpu, display, mode == NV_ENABLED);
    if (NVML_READ(nvml, persistence, device->handle, &mode))
        FACT_SET(gpu, persistence_mode, mode == NV_ENABLED);
}

char *device_read_chassis_serial(const struct device *device, struct arena *arena)
{
    struct nvml_platform platform = {.version = NV_PLATFORM_VERSION};
    if (!device->handle || !NVML_READ(device->nvml, platform, device->handle, &platform))
        return NULL;
    g_autofree char *serial = g_strstrip(
        g_strndup((const char *)platform.chassis_serial, sizeof platform.chassis_serial));
    for (const char *at = serial; *at; at++)
        if (!g_ascii_isprint(*at))
            return NULL;
    /* A board whose chassis has no serial may answer with an empty text, or with zeros. */
    return serial[strspn(serial, "0")] ? arena_strdup(arena, serial) : NULL;
}

void device_sample(const struct device *device, Fb__GpuSample *sample)
{
    const struct nvml *nvml = device->nvml;
    nvml_device handle = device->handle;
    unsigned number;
    unsigned long long reasons;
    if (NVML_READ(nvml, clock, handle, NV_CLOCK_SM, &number))
        FACT_SET(sample, sm_clock_mhz, number);
    /* The call was renamed in driver 535. */
    if (nvml->throttle ? NVML_READ(nvml, throttle, handle, &reasons)
                       : NVML_READ(nvml, old_throttle, handle, &reasons))
        FACT_SET(sample, throttle_reasons, reasons);
    if (NVML_READ(nvml, clock, handle, NV_CLOCK_MEMORY, &number))
        FACT_SET(sample, memory_clock_mhz, number);
    if (NVML_READ(nvml, power, handle, &number))
        FACT_SET(sample, power_w, watts(number));
    if (NVML_READ(nvml, temperature, handle, NV_SENSOR_GPU, &number))
        FACT_SET(sample, temperature_c, number);
    /* A GPU whose memory has no temperature sensor may answer 0. */
    uint64_t celsius;
    if (nvml_read_field(nvml, handle, NV_FIELD_MEMORY_HEAT, 0, &celsius) && celsius)
        FACT_SET(sample, memory_temperature_c, (uint32_t)celsius);
}

void device_read_counters(const struct device *device, Fb__ErrorCounters *counters)
{
    const struct nvml *nvml = device->nvml;
    nvml_device handle = device->handle;
    unsigned replays, corrected, uncorrected, pending, failed;
    unsigned long long errors;
    if (NVML_READ(nvml, replays, handle, &replays))
        FACT_SET(counters, pcie_replays, replays);
    if (NVML_READ(nvml, ecc_errors, handle, NV_ECC_CORRECTED, NV_ECC_SINCE_LOAD, &errors))
        FACT_SET(counters, ecc_corrected, errors);
    if (NVML_READ(nvml, ecc_errors, handle, NV_ECC_UNCORRECTED, NV_ECC_SINCE_LOAD, &errors))
        FACT_SET(counters, ecc_uncorrected, errors);
    if (NVML_READ(nvml, remapped_rows, handle, &corrected, &uncorrected, &pending, &failed)) {
        FACT_SET(counters, remapped_rows, (uint64_t)corrected + uncorrected);
        FACT_SET(counters, remap_pending, pending != 0);
        FACT_SET(counters, remap_failed, failed != 0);
    }
    struct nvml_sram sram = {.version = NV_SRAM_VERSION};
    if (NVML_READ(nvml, sram_errors, handle, &sram)) {
        FACT_SET(counters, sram_corrected, sram.corrected);
        FACT_SET(counters, sram_uncorrected, sram.parity + sram.secded);
        FACT_SET(counters, sram_threshold_exceeded, sram.threshold_exceeded != 0);
    }
    uint64_t action;
    if (nvml_read_field(nvml, handle, NV_FIELD_RECOVERY_ACTION, 0, &action))
        counters->recovery_action = (char *)recovery_action_name(action);
    nvlink_read_errors(nvml, handle, device->nvlinks, counters);
    nvlink_read_health(nvml, handle, counters);
}
