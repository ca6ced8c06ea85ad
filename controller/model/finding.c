#include "model/finding.h"

static const struct {
    const char *name, *action;
} CAUSES[CAUSE_COUNT] = {
    [CAUSE_DATA_CORRUPTION] =
        {"data_corruption",
         "Drain the host: work on it can give wrong results. Look for Xid and AER events in the "
         "kernel's log, and measure again after a power cycle."},
    [CAUSE_HANG] =
        {"hang",
         "Drain the host. Look for Xid events in the kernel's log; if only copies between GPUs "
         "hang, check the ACS and IOMMU settings."},
    [CAUSE_GPU_ERROR] =
        {"gpu_error",
         "Drain the host. Look for Xid events in the kernel's log, and measure again after a reset "
         "of the GPU or a reboot."},
    [CAUSE_GPU_MISSING] =
        {"gpu_missing",
         "Drain the host and power-cycle it. If the GPU is lost again, check its seating and its "
         "power."},
    [CAUSE_PCIE_WIDTH] =
        {"pcie_width",
         "Power-cycle the host so that the link trains again. If it stays narrow, reseat the GPU, "
         "its riser and its cables, and check the slot's bifurcation in the BIOS."},
    [CAUSE_PCIE_SPEED] =
        {"pcie_speed",
         "Check the slot's link speed in the BIOS, and power-cycle the host. If the link stays "
         "slow, suspect the riser, retimer or cable."},
    [CAUSE_NVLINK_DOWN] =
        {"nvlink_down",
         "Drain the host. Check `nvidia-smi nvlink -s` and Fabric Manager's log, then reset the "
         "GPUs or reboot. Links that stay down need the vendor."},
    [CAUSE_NUMA_REMOTE] =
        {"numa_remote",
         "The GPU's buffers lie on the far socket. Compare the BIOS version and its NUMA settings "
         "with a healthy host's, and check the agent's cpuset."},
    [CAUSE_ACS_REDIRECT] =
        {"acs_redirect",
         "On bare metal, turn ACS off on the PCIe switches, and confirm it with `lspci -vvv`: a "
         "BIOS may say that it is off when it is not. Virtual machines need it on."},
    [CAUSE_THROTTLED] =
        {"throttled",
         "Check the fans, the airflow or coolant, and the GPU's heat sink; for a power brake, the "
         "power supplies. Then confirm the repair with --soak 10m."},
    [CAUSE_UNSTEADY] =
        {"unsteady",
         "Something else is using the link or the host's memory, such as a NIC, a disk or another "
         "tenant. Measure again when the host is quiet."},
    [CAUSE_LINK_ERRORS] =
        {"link_errors",
         "The link is sending damaged packets again. Reseat the GPU and its riser or bridge at the "
         "next chance, and sooner if the counters grow faster."},
    [CAUSE_MEMORY_ERRORS] =
        {"memory_errors",
         "Drain the host and reset the GPU, which retires the bad rows. Replace a GPU whose "
         "remapping fails, or whose errors return."},
    [CAUSE_CONFIG_DRIFT] =
        {"config_drift",
         "Bring the setting into line with the others, or silence this finding in a policy if it "
         "is meant."},
    [CAUSE_SLOW_HOST_LINK] =
        {"slow_host_link",
         "The facts name no cause. Compare `lspci -vvv` along the GPU's path, the IOMMU mode and "
         "the DIMMs with a healthy host's."},
    [CAUSE_SLOW_PEER_LINK] =
        {"slow_peer_link",
         "The facts name no cause. Compare `nvidia-smi topo -m` and `nvidia-smi nvlink -e` with a "
         "healthy host's, and check ACS as root."},
    [CAUSE_SLOW_MEMORY] =
        {"slow_memory",
         "The facts name no cause. Check for locked clocks with `nvidia-smi -q -d CLOCK`, reset "
         "the GPU, and measure again."},
    [CAUSE_SLOW_COMPUTE] =
        {"slow_compute",
         "The facts name no cause. Check for locked clocks with `nvidia-smi -q -d CLOCK`, and "
         "watch the GPU's heat and power with --soak 10m."},
    [CAUSE_REGRESSION] =
        {"regression",
         "Undo what has changed since the baseline, one thing at a time, or save a new baseline "
         "if the loss is accepted."},
    [CAUSE_IMPLAUSIBLE] =
        {"implausible",
         "Do not rely on the figure. Measure again, with fleetbw if another tool gave it."},
    [CAUSE_SLOW_NETWORK] =
        {"slow_network",
         "Check the port with `ibstat`, and reseat or replace its cable or transceiver."},
    [CAUSE_FABRIC_SETUP] =
        {"fabric_setup",
         "Look at the Fabric section of `nvidia-smi -q`, and at Fabric Manager's log on the "
         "switches. Reset the GPU so that it registers again."},
    [CAUSE_SLOW_STORAGE] =
        {"slow_storage",
         "Check the drives behind the agent's storage-dir with `smartctl -a`, and look for other "
         "users of them with `iostat -x`."},
    [CAUSE_POLICY] =
        {"policy",
         "The host is not what the policy asks for. Have it put right, or change the policy."},
};

static const char *const TITLES[CAUSE_COUNT] = {
    [CAUSE_DATA_CORRUPTION] = "Data is corrupted",
    [CAUSE_HANG] = "A GPU hangs",
    [CAUSE_GPU_ERROR] = "A GPU returns errors",
    [CAUSE_GPU_MISSING] = "A GPU is missing",
    [CAUSE_PCIE_WIDTH] = "A PCIe link has lost lanes",
    [CAUSE_PCIE_SPEED] = "A PCIe link runs below its speed",
    [CAUSE_NVLINK_DOWN] = "NVLinks are down",
    [CAUSE_NUMA_REMOTE] = "Host memory is on the far socket",
    [CAUSE_ACS_REDIRECT] = "ACS redirects peer traffic",
    [CAUSE_THROTTLED] = "A GPU is throttled",
    [CAUSE_UNSTEADY] = "Figures are unsteady",
    [CAUSE_LINK_ERRORS] = "A link has errors",
    [CAUSE_MEMORY_ERRORS] = "GPU memory has errors",
    [CAUSE_CONFIG_DRIFT] = "Settings differ",
    [CAUSE_SLOW_HOST_LINK] = "A host link is slow",
    [CAUSE_SLOW_PEER_LINK] = "A link between GPUs is slow",
    [CAUSE_SLOW_MEMORY] = "GPU memory is slow",
    [CAUSE_SLOW_COMPUTE] = "Arithmetic is slow",
    [CAUSE_SLOW_STORAGE] = "Storage is slow",
    [CAUSE_REGRESSION] = "Slower than the baseline",
    [CAUSE_IMPLAUSIBLE] = "A figure is implausible",
    [CAUSE_SLOW_NETWORK] = "The network is slow",
    [CAUSE_FABRIC_SETUP] = "The NVLink domain is not set up",
    [CAUSE_POLICY] = "The policy is not met",
};

const char *verdict_name(enum verdict verdict)
{
    static const char *const NAMES[] = {"unknown", "pass", "warn", "fail"};
    return NAMES[verdict];
}

const char *cause_name(enum cause cause)
{
    return CAUSES[cause].name;
}

const char *cause_title(enum cause cause)
{
    return TITLES[cause] ? TITLES[cause] : cause_name(cause);
}

const char *cause_action(enum cause cause)
{
    return CAUSES[cause].action;
}

const char *expectation_source_name(enum expectation_source source)
{
    static const char *const NAMES[] = {NULL,     "physics",  "siblings",
                                        "cohort", "baseline", "policy"};
    return NAMES[source];
}
