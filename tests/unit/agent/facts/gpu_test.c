/* What discovery takes from NVML. */
#include "unit/unit.h"

#include <unistd.h>

#include "facts/nvml/nvml_api.h"
#include "machine.h"

#define FIRST "0000:01:00.0"

static struct nvmlDevice_st *add_gpu(struct machine *machine)
{
    unsigned bus = machine->nvml.count + 1;
    return machine_add_gpu(machine, arena_printf(machine->arena, "pci0000:00/0000:00:%02x.0", bus),
                           bus, 0);
}

static struct nvmlDevice_st *add_linked(struct machine *machine, enum standin_fabric fabric,
                                        unsigned links, unsigned mbps)
{
    struct nvmlDevice_st *gpu = add_gpu(machine);
    gpu->fabric = fabric;
    gpu->links = links;
    gpu->link_mbps = mbps;
    gpu->errors_of_each_kind = 1;
    return gpu;
}

static Fb__GpuSample sample_first(struct machine *machine)
{
    Fb__GpuSample sample = FB__GPU_SAMPLE__INIT;
    discovery_sample(machine->discovery, FIRST, machine->arena, &sample);
    return sample;
}

static Fb__ErrorCounters count_first(struct machine *machine)
{
    Fb__ErrorCounters counters = FB__ERROR_COUNTERS__INIT;
    discovery_read_counters(machine->discovery, FIRST, machine->arena, &counters);
    return counters;
}

static struct occupancy occupancy_of_first(struct machine *machine, bool started)
{
    struct occupancy occupancy;
    discovery_read_occupancy(machine->discovery, FIRST, started, &occupancy);
    return occupancy;
}

static void the_chassis_serial_is_the_first_that_a_gpu_gives(void **state)
{
    struct machine *machine = *state;
    add_gpu(machine);
    add_gpu(machine)->says.chassis_serial = "";
    add_gpu(machine)->says.chassis_serial = "0000000000000";
    add_gpu(machine)->says.chassis_serial = "\xff\xff\x01";
    /* It fills its field, so no zero ends it. */
    add_gpu(machine)->says.chassis_serial = "1234567890ABCDEF";
    assert_string_equal(machine_discover(machine)->chassis_serial, "1234567890ABCDEF");
}

static void describes_a_gpu(void **state)
{
    struct machine *machine = *state;
    machine->nvml.confidential = true;
    add_gpu(machine);
    Fb__HostFacts *facts = machine_discover(machine);
    const Fb__Gpu *gpu = facts->gpus[0];
    assert_string_equal(facts->driver_version, "580.65.06");
    assert_fact(facts, confidential_computing, true);
    assert_int_equal(facts->n_notes, 0);
    assert_null(facts->chassis_serial);
    assert_string_equal(gpu->name, "NVIDIA H100 80GB HBM3");
    assert_string_equal(gpu->uuid, "GPU-01");
    assert_string_equal(gpu->serial, "16501");
    assert_string_equal(gpu->vbios, "96.00.74.00.01");
    assert_fact(gpu, compute_capability, 90);
    assert_fact(gpu, max_sm_clock_mhz, 1980);
    assert_fact(gpu, max_memory_clock_mhz, 2619);
    assert_fact(gpu, memory_bus_bits, 5120);
    assert_fact(gpu, memory_bytes, 80ULL << 30);
    assert_fact(gpu, power_limit_w, 500);
    assert_fact(gpu, default_power_limit_w, 700);
    assert_fact(gpu, ecc, true);
    assert_fact(gpu, mig, false);
    assert_fact(gpu, nvlinks, 0);
    assert_unknown(gpu, c2c_mbps);
    assert_fact(gpu->idle, temperature_c, 41);
    assert_fact(gpu->counters, pcie_replays, 7);
}

static void a_sample_has_the_link_as_it_is_now(void **state)
{
    struct machine *machine = *state;
    add_gpu(machine);
    machine_discover(machine);
    machine->live->gpus[0].width = 8;
    Fb__GpuSample sample = sample_first(machine);
    assert_fact(sample.link, generation, 5);
    assert_fact(sample.link, width, 8);
    assert_fact(&sample, sm_clock_mhz, 345);
    assert_fact(&sample, memory_clock_mhz, 2600);
    assert_fact(&sample, power_w, 122);
    assert_fact(&sample, temperature_c, 41);
    assert_fact(&sample, throttle_reasons, 0x4);
}

static void counters_come_from_nvml_and_sysfs(void **state)
{
    struct machine *machine = *state;
    add_gpu(machine);
    machine_write_device(machine, FIRST, "aer_dev_correctable", "RxErr 2\nTOTAL_ERR_COR 5\n");
    machine_write_device(machine, FIRST, "aer_dev_fatal", "DLP 1\nTOTAL_ERR_FATAL 1\n");
    machine_write_device(machine, FIRST, "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL 2\n");
    machine_discover(machine);
    Fb__ErrorCounters counters = count_first(machine);
    assert_fact(&counters, pcie_replays, 7);
    assert_fact(&counters, aer_correctable, 5);
    assert_fact(&counters, aer_uncorrectable, 3);
    assert_fact(&counters, ecc_corrected, 12);
    assert_fact(&counters, ecc_uncorrected, 1);
    assert_fact(&counters, remapped_rows, 3);
    assert_fact(&counters, remap_pending, true);
    assert_fact(&counters, remap_failed, false);
    assert_unknown(&counters, nvlink_errors);
    assert_unknown(&counters, xid_events);
}

static void switched_links_serve_every_peer_at_the_payload_rate(void **state)
{
    struct machine *machine = *state;
    add_linked(machine, FABRIC_HOPPER, 18, 26562);
    add_linked(machine, FABRIC_HOPPER, 18, 26562)->links_down = 2;
    add_linked(machine, FABRIC_HOPPER, 18, 26562);
    add_linked(machine, FABRIC_HOPPER, 18, 26562)->links_down = 18;
    Fb__HostFacts *facts = machine_discover(machine);
    assert_fact(facts->gpus[1], nvlinks, 18);
    assert_fact(facts->gpus[1], nvlinks_active, 16);
    assert_fact(facts->gpus[1], nvlink_mbps, 25000);
    assert_fact(facts->gpus[1], nvswitch, true);
    assert_fact(facts->gpus[3], nvlinks_active, 0);
    assert_fact(machine_path(machine, 0, 1), nvlinks, 16);
    assert_fact(machine_path(machine, 0, 2), nvlinks, 18);
    assert_fact(machine_path(machine, 0, 3), nvlinks, 0);
    Fb__ErrorCounters counters = count_first(machine);
    assert_fact(&counters, nvlink_errors, 18);
    assert_fact(&counters, nvlink_replays, 18);
    assert_fact(&counters, nvlink_recoveries, 18);
}

static void direct_links_are_counted_pair_by_pair(void **state)
{
    struct machine *machine = *state;
    static const unsigned REMOTES[4][3] = {{2, 2, 3}, {1, 1, 4}, {1, 4, 4}, {2, 3, 3}};
    for (size_t i = 0; i < 4; i++)
        memcpy(add_linked(machine, FABRIC_VOLTA, 3, 25781)->remote_buses, REMOTES[i],
               sizeof REMOTES[i]);
    const Fb__Gpu *gpu = machine_discover(machine)->gpus[0];
    assert_fact(gpu, nvswitch, false);
    assert_fact(gpu, nvlink_mbps, 25000);
    assert_fact(machine_path(machine, 0, 1), nvlinks, 2);
    assert_fact(machine_path(machine, 0, 2), nvlinks, 1);
    assert_fact(machine_path(machine, 0, 3), nvlinks, 0);
    Fb__ErrorCounters counters = count_first(machine);
    assert_fact(&counters, nvlink_errors, 2); /* in flow control, and in data */
    assert_fact(&counters, nvlink_replays, 1);
    assert_fact(&counters, nvlink_recoveries, 1);
}

static void links_with_hidden_ends_leave_the_path_unknown(void **state)
{
    add_linked(*state, FABRIC_VOLTA, 6, 25781)->ends_hidden = true;
    add_linked(*state, FABRIC_VOLTA, 6, 25781)->ends_hidden = true;
    Fb__HostFacts *facts = machine_discover(*state);
    assert_fact(facts->gpus[0], nvlinks_active, 6);
    assert_unknown(machine_path(*state, 0, 1), nvlinks);
}

static void grace_blackwell_has_c2c_and_faster_links(void **state)
{
    add_linked(*state, FABRIC_BLACKWELL, 18, 53125)->c2c_links = 5;
    add_linked(*state, FABRIC_VOLTA, 4, 14062);
    Fb__HostFacts *facts = machine_discover(*state);
    assert_fact(facts->gpus[0], nvlink_mbps, 50000);
    assert_fact(facts->gpus[0], c2c_mbps, 5 * 44712);
    assert_fact(facts->gpus[1], nvlink_mbps, 14062);
    Fb__ErrorCounters counters = count_first(*state);
    assert_fact(&counters, nvlink_errors, 18);
    assert_fact(&counters, nvlink_recoveries, 18);
    assert_unknown(&counters, nvlink_replays);
}

static void a_domain_is_a_named_cluster_that_the_gpu_has_joined(void **state)
{
    const struct nvmlDevice_st cases[] = {
        {.registration = NV_FABRIC_JOINED, .cluster = 0xab, .clique = 32766},
        {.registration = NV_FABRIC_JOINED}, /* the switches of one host */
        {.registration = NV_FABRIC_JOINING, .cluster = 0xab},
        {.registration = NV_FABRIC_JOINED, .cluster = 0xab, .registration_result = NV_LOST},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct nvmlDevice_st *gpu = add_linked(*state, FABRIC_BLACKWELL, 18, 53125);
        gpu->registration = cases[i].registration;
        gpu->registration_result = cases[i].registration_result;
        gpu->cluster = cases[i].cluster;
        gpu->clique = cases[i].clique;
    }
    Fb__Gpu **gpus = machine_discover(*state)->gpus;
    assert_string_equal(gpus[0]->domain, "abababab-abab-abab-abab-abababababab.32766");
    assert_true(!gpus[1]->domain && !gpus[1]->domain_gap && !gpus[2]->domain && !gpus[3]->domain);
    assert_contains(gpus[2]->domain_gap, "has not finished");
    assert_contains(gpus[3]->domain_gap, "failed");
}

static void mig_rules_out_only_its_own_gpu(void **state)
{
    add_gpu(*state)->mig = true;
    add_gpu(*state);
    Fb__HostFacts *facts = machine_discover(*state);
    assert_contains(facts->gpus[0]->unusable, "MIG");
    assert_null(facts->gpus[0]->lost);
    assert_null(facts->gpus[1]->unusable);
}

static void a_lost_gpu_keeps_its_place(void **state)
{
    add_gpu(*state)->failure = NV_LOST;
    add_gpu(*state);
    Fb__HostFacts *facts = machine_discover(*state);
    assert_string_equal(facts->gpus[0]->pci_address, FIRST);
    assert_contains(facts->gpus[0]->lost, "GPU is lost");
    assert_null(facts->gpus[1]->lost);
    assert_unknown(machine_path(*state, 1, 0), nvlinks);
    assert_false(occupancy_of_first(*state, false).processes_known);
}

static void a_lost_gpu_is_not_given_the_address_of_a_withheld_one(void **state)
{
    add_gpu(*state)->failure = NV_NO_PERMISSION;
    add_gpu(*state)->failure = NV_LOST;
    add_gpu(*state);
    Fb__HostFacts *facts = machine_discover(*state);
    assert_int_equal(facts->n_gpus, 2);
    assert_string_equal(facts->gpus[0]->pci_address, "0000:03:00.0");
    assert_null(facts->gpus[1]->pci_address);
    assert_non_null(facts->gpus[1]->lost);
    assert_contains(facts->notes[0], "may not use 1");
}

static void a_display_is_a_note(void **state)
{
    add_gpu(*state)->display = true;
    Fb__HostFacts *facts = machine_discover(*state);
    assert_contains(facts->notes[0], "gpu0 drives a display");
    assert_null(facts->gpus[0]->busy);
    assert_int_equal(occupancy_of_first(*state, false).processes, 0);
}

static void without_nvml_sysfs_still_answers(void **state)
{
    struct machine *machine = *state;
    machine->library = "/nonexistent/libnvidia-ml.so.1";
    add_gpu(machine);
    Fb__HostFacts *facts = machine_discover(machine);
    assert_int_equal(facts->n_gpus, 0);
    assert_null(facts->driver_version);
    assert_contains(facts->notes[0], "cannot load NVML");
    Fb__GpuSample sample = sample_first(machine);
    assert_fact(sample.link, generation, 1);
    assert_unknown(&sample, sm_clock_mhz);
    assert_false(occupancy_of_first(machine, false).memory_known);
}

static void nvml_that_will_not_start_says_why(void **state)
{
    struct machine *machine = *state;
    machine->nvml.init_result = 9;
    assert_contains(machine_discover(machine)->notes[0], "cannot start NVML: Driver Not Loaded");
}

static void partial_nvml_gives_unknowns_and_no_zeros(void **state)
{
    struct machine *machine = *state;
    machine->library = NVML_PARTIAL;
    add_gpu(machine);
    const Fb__Gpu *gpu = machine_discover(machine)->gpus[0];
    assert_string_equal(gpu->name, "NVIDIA H100 80GB HBM3");
    assert_fact(gpu->gpu_link, generation, 5);
    assert_null(gpu->serial);
    assert_null(gpu->lost);
    assert_unknown(gpu, mig);
    assert_unknown(gpu, memory_bytes);
    assert_unknown(gpu, nvlinks);
    Fb__GpuSample sample = sample_first(machine);
    assert_unknown(&sample, power_w);
    assert_fact(&sample, throttle_reasons, 0x40);
    Fb__ErrorCounters counters = count_first(machine);
    assert_int_equal(protobuf_c_message_get_packed_size(&counters.base), 0);
}

static void another_process_is_named_and_ours_is_not_counted(void **state)
{
    struct machine *machine = *state;
    add_gpu(machine)->pids[0] = (unsigned)getpid();
    machine_write(machine, "proc/4194999/comm", "python\n");
    machine_discover(machine);
    struct occupancy alone = occupancy_of_first(machine, true);
    assert_true(alone.processes_known);
    assert_int_equal(alone.processes, 0);

    machine->live->gpus[0].pids[1] = 4194999;
    struct occupancy shared = occupancy_of_first(machine, true);
    assert_int_equal(shared.processes, 1);
    assert_string_equal(shared.process, "python (pid 4194999)");
}

static void a_look_at_the_processes_does_not_wait_for_the_memory(void **state)
{
    struct machine *machine = *state;
    add_gpu(machine)->pids[0] = 4194999;
    machine_discover(machine);
    struct occupancy seen;
    discovery_read_processes(machine->discovery, FIRST, false, &seen);
    assert_int_equal(seen.processes, 1);
    assert_false(seen.memory_known);
}

static void in_a_container_one_foreign_id_is_ours(void **state)
{
    struct machine *machine = *state;
    machine_link(machine, "proc/self/ns/pid", "pid:[4026532999]");
    add_gpu(machine)->pids[0] = 4194998;
    machine_discover(machine);
    assert_int_equal(occupancy_of_first(machine, false).processes, 1);
    assert_true(occupancy_of_first(machine, true).processes_known);
    assert_int_equal(occupancy_of_first(machine, true).processes, 0);
    machine->live->gpus[0].pids[1] = 4194999;
    assert_int_equal(occupancy_of_first(machine, true).processes, 1);
}

static void in_a_container_an_empty_list_leaves_memory_to_judge(void **state)
{
    struct machine *machine = *state;
    machine_link(machine, "proc/self/ns/pid", "pid:[4026532999]");
    add_gpu(machine)->used_bytes = 5ULL << 30;
    machine_discover(machine);
    struct occupancy occupancy = occupancy_of_first(machine, false);
    assert_false(occupancy.processes_known);
    assert_true(occupancy.memory_known);
    assert_int_equal(occupancy.used_bytes, 5ULL << 30);
    machine->live->gpus[0].used_bytes = 0;
    assert_int_equal(occupancy_of_first(machine, false).free_bytes,
                     occupancy.free_bytes + (5ULL << 30));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(describes_a_gpu),
        machine_test(the_chassis_serial_is_the_first_that_a_gpu_gives),
        machine_test(a_sample_has_the_link_as_it_is_now),
        machine_test(counters_come_from_nvml_and_sysfs),
        machine_test(switched_links_serve_every_peer_at_the_payload_rate),
        machine_test(direct_links_are_counted_pair_by_pair),
        machine_test(links_with_hidden_ends_leave_the_path_unknown),
        machine_test(grace_blackwell_has_c2c_and_faster_links),
        machine_test(a_domain_is_a_named_cluster_that_the_gpu_has_joined),
        machine_test(mig_rules_out_only_its_own_gpu),
        machine_test(a_lost_gpu_keeps_its_place),
        machine_test(a_lost_gpu_is_not_given_the_address_of_a_withheld_one),
        machine_test(a_display_is_a_note),
        machine_test(without_nvml_sysfs_still_answers),
        machine_test(nvml_that_will_not_start_says_why),
        machine_test(partial_nvml_gives_unknowns_and_no_zeros),
        machine_test(another_process_is_named_and_ours_is_not_counted),
        machine_test(a_look_at_the_processes_does_not_wait_for_the_memory),
        machine_test(in_a_container_one_foreign_id_is_ours),
        machine_test(in_a_container_an_empty_list_leaves_memory_to_judge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
