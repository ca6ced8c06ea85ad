#include "sim/sensors.h"

#include <math.h>

#include "driver/throttle.h"

#define IDLE_C 32.0
#define FULL_LOAD_RISE_C 42.0
#define POOR_COOLING_RISE_C 90.0
#define SLOWDOWN_C 87.0
#define HEAT_TIME_CONSTANT_S 120.0
#define HBM_BUS_BITS 1024
#define HEAT_STEP_S 0.05
#define POWER_AVERAGE_S 0.25 /* the period over which power readings are averaged */
#define AWAKE_S 2.0          /* how long the link and clocks stay up after work */

void sim_sensors_init(struct sim_machine *machine)
{
    for (uint32_t i = 0; i < machine->gpu_count; i++) {
        struct sim_gpu *gpu = &machine->gpus[i];
        gpu->temperature_c = gpu->clock_share < 1 ? SLOWDOWN_C + 3 : IDLE_C + gpu->identity[0] % 5;
    }
}

/* Returns the GPU's load at that time, from 0 at idle to 1 at the default power limit. */
static double load_at(const struct sim_gpu *gpu, double time_s)
{
    if (time_s < gpu->computing_until_s + POWER_AVERAGE_S)
        return gpu->power_capped ? 1 : 0.85;
    if (sim_gpu_has_tenant(gpu, time_s))
        return 0.7;
    return time_s < gpu->active_until_s + POWER_AVERAGE_S ? 0.2 : 0;
}

static void settle(struct sim_gpu *gpu, double until_s)
{
    if (until_s <= gpu->temperature_at_s)
        return;
    double rise_c = gpu->poor_cooling ? POOR_COOLING_RISE_C : FULL_LOAD_RISE_C;
    double target_c = IDLE_C + gpu->identity[0] % 5 + rise_c * load_at(gpu, gpu->temperature_at_s);
    double decay = exp((gpu->temperature_at_s - until_s) / HEAT_TIME_CONSTANT_S);
    if (gpu->clock_share == 1)
        gpu->temperature_c =
            MIN(target_c + (gpu->temperature_c - target_c) * decay, SLOWDOWN_C + 3);
    gpu->temperature_at_s = until_s;
}

/* Brings the temperature up to date. The load falls in two steps after the last work, and is
 * constant between them. */
static void follow_heat(struct sim_gpu *gpu, double now_s)
{
    if (now_s < gpu->temperature_at_s + HEAT_STEP_S)
        return;
    settle(gpu, MIN(now_s, gpu->computing_until_s + POWER_AVERAGE_S));
    settle(gpu, MIN(now_s, gpu->active_until_s + POWER_AVERAGE_S));
    settle(gpu, now_s);
}

void sim_sensors_load(struct sim_machine *machine, uint32_t gpu, double now_s, double duration_s)
{
    struct sim_gpu *state = &machine->gpus[gpu];
    follow_heat(state, now_s);
    state->active_until_s = MAX(state->active_until_s, now_s + duration_s);
}

static bool too_hot(const struct sim_gpu *gpu)
{
    return gpu->temperature_c >= SLOWDOWN_C;
}

double sim_sensors_clock_share(const struct sim_machine *machine, uint32_t gpu, bool power_capped)
{
    const struct sim_gpu *state = &machine->gpus[gpu];
    if (too_hot(state))
        return state->clock_share < 1 ? state->clock_share : 0.6;
    /* Boost gives up a few steps as the chip warms. Power goes with the cube of the clock. */
    double warm = 1 - 0.02 * MAX(state->temperature_c - 45, 0) / 30;
    double power = (double)state->power_limit_w / machine->model->chip->power_w;
    return (1 - state->clock_loss) * (power_capped ? warm * 0.9 * cbrt(power) : warm);
}

Fb__PcieLink *sim_pcie_link(struct arena *arena, uint32_t generation, uint32_t width)
{
    Fb__PcieLink *link = message_new(arena, &fb__pcie_link__descriptor);
    FACT_SET(link, generation, generation);
    FACT_SET(link, width, width);
    return link;
}

void sim_sensors_sample(struct sim_machine *machine, uint32_t gpu, double now_s,
                        struct arena *arena, Fb__GpuSample *sample)
{
    const struct sim_chip *chip = machine->model->chip;
    struct sim_gpu *state = &machine->gpus[gpu];
    FACT_SET(sample, gpu, gpu);
    if (state->lost)
        return;
    follow_heat(state, now_s);
    bool awake = now_s < state->active_until_s + AWAKE_S || sim_gpu_has_tenant(state, now_s);
    double load = load_at(state, now_s);
    bool capped = load == 1;
    double share = sim_sensors_clock_share(machine, gpu, capped);
    double power_w = chip->idle_power_w + (chip->power_w - chip->idle_power_w) * load *
                                              (too_hot(state) ? share : 1 - state->clock_loss);
    uint64_t reasons = awake ? 0 : THROTTLE_IDLE;
    if (too_hot(state))
        reasons |= THROTTLE_HARDWARE | THROTTLE_HARDWARE_THERMAL | THROTTLE_SOFTWARE_THERMAL;
    else if (capped)
        reasons |= THROTTLE_POWER_CAP;

    sample->link = sim_pcie_link(arena, awake ? state->generation : 1, state->width);
    FACT_SET(sample, sm_clock_mhz, awake ? lround(chip->clock_mhz * share) : chip->idle_clock_mhz);
    FACT_SET(sample, memory_clock_mhz, chip->memory_clock_mhz);
    FACT_SET(sample, power_w, lround(MIN(power_w, state->power_limit_w)));
    FACT_SET(sample, temperature_c, lround(state->temperature_c));
    if (chip->memory_bus_bits >= HBM_BUS_BITS) /* GDDR has no sensor that NVML shows */
        FACT_SET(sample, memory_temperature_c, sample->temperature_c + 3);
    FACT_SET(sample, throttle_reasons, reasons);
}

uint32_t sim_sensors_xid(const struct sim_gpu *gpu)
{
    if (gpu->lost)
        return 79; /* fallen off the bus */
    if (gpu->uncorrected_errors)
        return 48; /* a double-bit ECC error */
    return gpu->nvlink_errors ? 74 : 0;
}

/* Returns an error count. A faulty part starts with `history` errors, and gains more with time and
 * one for each `bytes_each` that it moves. */
static uint64_t errors(bool faulty, uint64_t history, double now_s, uint64_t moved_bytes,
                       uint64_t bytes_each)
{
    return faulty ? history + (uint64_t)(150 * now_s) + moved_bytes / bytes_each : 0;
}

void sim_sensors_read_counters(const struct sim_machine *machine, uint32_t gpu, double now_s,
                               Fb__ErrorCounters *counters)
{
    const struct sim_chip *chip = machine->model->chip;
    const struct sim_gpu *state = &machine->gpus[gpu];
    FACT_SET(counters, xid_events, sim_sensors_xid(state) ? 1 : 0);
    if (sim_sensors_xid(state))
        FACT_SET(counters, last_xid, sim_sensors_xid(state));
    if (state->lost)
        return;
    uint64_t replays = errors(state->pcie_errors, 18340, now_s, state->host_link_bytes, 8 << 20);
    FACT_SET(counters, pcie_replays, replays);
    FACT_SET(counters, aer_correctable, replays / 4);
    FACT_SET(counters, aer_uncorrectable, 0);
    if (chip->nvlinks)
        FACT_SET(counters, nvlink_errors,
                 errors(state->nvlink_errors, 5210, now_s, state->nvlink_bytes, 64 << 20));
    if (chip->consumer || state->ecc_off)
        return;
    FACT_SET(counters, ecc_corrected,
             errors(state->corrected_errors, 912, now_s, state->memory_bytes, 1 << 30));
    FACT_SET(counters, ecc_uncorrected,
             state->uncorrected_errors ? 2 + (state->memory_bytes > 0) : 0);
    if (chip->capability < 80) /* before Ampere a GPU retires pages, and remaps no rows */
        return;
    FACT_SET(counters, remapped_rows, state->uncorrected_errors ? 2 : 0);
    FACT_SET(counters, remap_pending, state->uncorrected_errors);
    FACT_SET(counters, remap_failed, false);
}

/* A port counts errors only with traffic: ours, or another job's. */
void sim_sensors_read_nic_counters(const struct sim_machine *machine, uint32_t gpu, double now_s,
                                   Fb__NicCounters *counters)
{
    const struct sim_gpu *state = &machine->gpus[gpu];
    double used_s = sim_gpu_has_tenant(state, now_s) ? now_s : 0;
    FACT_SET(counters, symbol_errors,
             errors(state->nic_errors, 1840, used_s, state->nic_bytes, 16 << 20));
    FACT_SET(counters, receive_errors,
             errors(state->nic_errors, 312, used_s / 4, state->nic_bytes, 64 << 20));
    FACT_SET(counters, link_downs, state->driver.nic_flaps);
    FACT_SET(counters, link_recoveries, state->nic_errors ? 3 : 0);
    FACT_SET(counters, transmit_discards, 0);
}

void sim_sensors_read_occupancy(const struct sim_machine *machine, uint32_t gpu, double now_s,
                                struct occupancy *occupancy)
{
    const struct sim_gpu *state = &machine->gpus[gpu];
    *occupancy = (struct occupancy){0};
    if (!sim_gpu_usable(state))
        return;
    occupancy->memory_known = true;
    occupancy->used_bytes = sim_machine_used_bytes(machine, gpu, now_s);
    occupancy->free_bytes = sim_machine_free_bytes(machine, gpu, now_s);
    occupancy->system_bytes = sim_machine_cache_bytes(machine);
    occupancy->processes_known = !state->tenant_hidden;
    if (occupancy->processes_known && sim_gpu_has_tenant(state, now_s)) {
        occupancy->processes = 1;
        g_strlcpy(occupancy->process, "python (pid 4242)", sizeof occupancy->process);
    }
}
