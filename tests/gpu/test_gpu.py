"""The CUDA backend and the kernels, on GPU 0 of this machine."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from programs import BIN, wait_for

# Holds a context on the GPU, as real work would, until its input ends.
TENANT = """
import ctypes, sys
cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert cuda.cuInit(0) == 0 and cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
print("ready", flush=True)
sys.stdin.read()
"""

# Asks for all of the GPU's memory but 700 MiB, and exits with CUDA's status.
GREEDY_JOB = """
import ctypes, sys
cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
total, address = ctypes.c_size_t(), ctypes.c_void_p()
assert cuda.cuInit(0) == 0 and cuda.cuDeviceTotalMem_v2(ctypes.byref(total), 0) == 0
assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0
sys.exit(cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(total.value - (700 << 20))))
"""

# Copies host memory until it is killed.
COPIER = """
source, target = bytearray(b"x" * (256 << 20)), bytearray(256 << 20)
print("ready", flush=True)
while True:
    target[:] = source
"""


def measured(host):
    assert host["state"] == "done"
    assert not [test for test in host["tests"] if test["status"] not in ("ok", "waived")]
    return {test["name"]: test for test in host["tests"] if test["status"] == "ok"}


@pytest.fixture
def start_tenant():
    tenants = []

    def start():
        tenants.append(subprocess.Popen([sys.executable, "-c", TENANT], text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        env={**os.environ, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}))
        assert tenants[-1].stdout.readline() == "ready\n"

    yield start
    for tenant in tenants:
        tenant.communicate()


def test_an_agent_gives_18_verified_tests_within_their_limits(fleetbw, start_agent):
    agent = start_agent(model=None)
    host = fleetbw.json("run", "-w", agent.address, "--gpus", "0")["hosts"][0]
    tests = measured(host)
    assert (host["source"], len(tests)) == ("measured", 18)
    assert host["verdict"] in ("pass", "warn")  # a disturbed link may warn
    for test in tests.values():
        (cell,) = test["cells"]
        assert cell["verified_bytes"] > 0
        assert 0 < cell["value"] <= cell.get("limit", float("inf"))
    assert "libcuda" not in open(f"/proc/{agent.pid}/maps").read()


def test_suite_full_stays_within_the_limits_and_blames_no_healthy_part(fleetbw):
    report = fleetbw.json("run", "--local", "--gpus", "0", "--suite", "full")
    for finding in report["findings"]:  # other traffic may crowd the host link
        assert finding["severity"] == "warn" and "host" in finding["test"], finding["message"]
    tests = measured(report["hosts"][0])
    for test in tests.values():
        # Arithmetic runs within 1% of its limit, so it gets the diagnosis's allowance for error.
        allowance = 1.02 if test["name"].startswith("compute_") else 1
        for cell in test["cells"]:
            assert 0 < cell["value"] <= allowance * cell.get("limit", float("inf")), test["name"]
    l2, memory = (cell["value"] for cell in tests["device_local_latency_sm"]["cells"])
    assert l2 < memory < tests["host_device_latency_sm"]["cells"][0]["value"]
    for cell in tests["stream_concurrency"]["cells"]:
        assert cell["value"] <= cell["params"]["streams"]


def test_aliased_devices_run_every_test_and_are_labelled(fleetbw):
    host = fleetbw.json("run", "--local", "--alias", "4", "--suite", "full")["hosts"][0]
    tests = measured(host)
    assert host["source"] == "simulated"
    assert [test["status"] for test in host["tests"][:35]] == ["ok"] * 35
    assert len(tests["device_to_device_bidirectional_memcpy_read_sm"]["cells"]) == 12


def test_a_soak_records_power_and_heat(fleetbw):
    host = fleetbw.json("run", "--local", "--gpus", "0", "--soak", "5s")["hosts"][0]
    assert len(measured(host)["soak_compute_fp32"]["cells"][0]["series"]) >= 4


def test_a_buffer_that_does_not_fit_is_refused(fleetbw):
    result = fleetbw("run", "--local", "-b", "900000", status=2)
    assert "does not fit" in result.stdout + result.stderr


def test_other_processes_load_is_recorded_and_fails_nothing(fleetbw):
    def run():
        report = fleetbw.json("run", "--local", "--gpus", 0, "-t", "host_to_device_memcpy_ce")
        [cell] = report["hosts"][0]["tests"][0]["cells"]
        return cell.get("host_load_cpus", 0), {finding["cause"] for finding in report["findings"]}

    before, _ = run()
    count = min(len(os.sched_getaffinity(0)) // 2, 8)
    copiers = [subprocess.Popen([sys.executable, "-c", COPIER], stdout=subprocess.PIPE)
               for _ in range(count)]
    try:
        assert all(copier.stdout.readline() for copier in copiers)
        load, causes = run()
    finally:
        for copier in copiers:
            copier.kill()
            copier.communicate()
    assert load == pytest.approx(before + count, abs=1)
    assert "slow_host_link" not in causes


def test_a_gpu_in_use_is_left_alone(fleetbw, start_tenant):
    start_tenant()
    host = fleetbw.json("run", "--local", "--gpus", "0", status=3)["hosts"][0]
    assert (host["state"], host["tests"]) == ("busy", [])


def test_a_newcomer_ends_a_soak_and_gets_its_memory(fleetbw):
    run = fleetbw.start("run", "--local", "--gpus", "0", "--soak", "60s", "-j")
    wait_for(lambda: "series" in fleetbw("report", "-j", status=None).stdout
             or run.process.poll() is not None, "the soak to begin", 20)
    subprocess.run([sys.executable, "-c", GREEDY_JOB], check=True,
                   env={**os.environ, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"})
    assert run.wait() == 3
    assert json.loads(run.stdout)["hosts"][0]["state"] == "busy"


def test_monitoring_does_not_end_a_soak(fleetbw):
    run = fleetbw.start("run", "--local", "--gpus", "0", "--soak", "3s", "-j")
    while run.process.poll() is None:
        subprocess.run(["nvidia-smi", "-q"], check=True, stdout=subprocess.DEVNULL)
    run.wait()
    assert measured(json.loads(run.stdout)["hosts"][0])


@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
def test_compute_sanitizer_finds_nothing(fleetbw, tool):
    """The tests are chosen to launch every kernel of ours."""
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not on the PATH")
    tests = ["host_to_device_memcpy_sm", "host_to_device_bidirectional_memcpy_sm",
             "device_to_device_latency_sm", "device_to_device_latency_tma", "all_to_one_read_sm",
             "device_local_copy_sm", "device_local_copy_tma", "device_local_read_sm",
             "kernel_launch_latency", "compute_fp32", "compute_fp16", "compute_fp64",
             "compute_int32"]
    if tool == "memcheck":  # the others do not support nested launches, and crawl through cuBLASLt
        tests += ["device_launch_latency", "compute_tensor_bf16", "compute_tensor_fp8"]
    result = subprocess.run(
        ["compute-sanitizer", "--tool", tool, "--target-processes", "all", "--log-file",
         fleetbw.folder / "findings", "--kernel-name-exclude", "kns=nvjet", BIN / "fleetbw", "run",
         "--local", "--alias", "2", "-b", "4", "-j", *(f"--test={name}" for name in tests)],
        env=fleetbw.env, stdout=subprocess.PIPE, text=True, timeout=600)
    findings = (fleetbw.folder / "findings").read_text()
    assert "SUMMARY: 0 " in findings, findings
    host = json.loads(result.stdout)["hosts"][0]
    assert (host["state"], host["verdict"]) == ("done", "pass"), result.stdout
