"""The integrity tests and the soak's power, on GPU 0 of this machine.

Errors are planted on an alias of the GPU, so that those runs are labelled as simulated.
"""

import random
import shutil
import subprocess

import pytest

from programs import ROOT

# The compute capability that each type needs, from the PTX ISA.
TYPES = {"tensor_bf16": 80, "tensor_fp16": 70, "tensor_fp8": 89, "tensor_int8": 75,
         "tensor_tf32": 80, "tensor_fp64": 80, "fp32": 0, "fp64": 0, "fp16": 0, "int32": 0}


def run_one(fleetbw, test, *options, status=0, env=None):
    report = fleetbw.json("run", "--local", "--gpus", 0, "-t", test, *options, status=status,
                          env=env)
    [host] = report["hosts"]
    [cell] = host["tests"][0]["cells"]
    return host, cell, report["findings"]


def plant(fleetbw, test, fault, env=None):
    """Returns the words of the one finding."""
    host, _, [finding] = run_one(fleetbw, test, "--alias", 1, "--fault", fault, status=1, env=env)
    assert (host["source"], finding["cause"]) == ("simulated", "data_corruption")
    return str(finding)


def test_a_bit_flipped_anywhere_in_memory_is_found(fleetbw):
    _, healthy, _ = run_one(fleetbw, "memory_integrity", "--alias", 1)
    assert healthy["value"] > 90
    covered = healthy["verified_bytes"]
    for byte in 0, covered - 1, random.randrange(covered):
        words = plant(fleetbw, "memory_integrity", f"bad_memory:0:{byte}")
        assert f"at offset {byte // 8 * 8} in bits {1 << byte % 8 * 9:#x} " in words
        assert "words: 1)" in words


# With only the PTX to go by, Hopper runs the instructions that the other chips do.
@pytest.mark.parametrize("env", [None, {"CUDA_FORCE_PTX_JIT": "1"}], ids=["native", "portable"])
def test_one_wrong_result_in_each_type_is_found_with_its_sm(fleetbw, env):
    host, healthy, _ = run_one(fleetbw, "compute_integrity", env=env)
    sms = host["gpus"][0]["sm_count"]
    assert healthy["value"] == sms
    sm = random.choice([0, random.randrange(sms), sms - 1])
    words = plant(fleetbw, "compute_integrity", f"bad_sm:0:{sm}", env=env)
    capability = host["gpus"][0]["compute_capability"]
    types = [name for name, least in TYPES.items()
             if least <= capability and not (name == "tensor_fp8" and 100 <= capability < 120)]
    assert f"wrong on SM {sm} in {', '.join(types)}" in words


def test_a_burn_in_holds_the_power_limit_and_finds_nothing_wrong(fleetbw):
    report = fleetbw.json("run", "--local", "--gpus", 0, "--suite", "burnin", "--soak", "6s")
    [host] = report["hosts"]
    assert host["verdict"] in ("pass", "warn")  # a disturbed link may warn
    tests = {test["name"]: test for test in host["tests"]}
    assert tests["memory_integrity"]["cells"][0]["value"] > 90
    assert tests["compute_integrity"]["status"] == "ok"
    assert host["gpus"][0]["loaded"]["power_w"] > 0.9 * host["gpus"][0]["power_limit_w"]


def test_compute_sanitizer_finds_nothing_in_the_burn_ins_kernels(fleetbw):
    if not (shutil.which("compute-sanitizer") and shutil.which("nvcc")):
        pytest.skip("compute-sanitizer or nvcc is not on the PATH")
    capability = fleetbw.json("inspect", "--local")["hosts"][0]["gpus"][0]["compute_capability"]
    for target in [capability, *["90a"] * (capability == 90)]:
        program = fleetbw.folder / f"launches-{target}"
        subprocess.run(["nvcc", "-std=c++17", "-I", ROOT / "kernels", "-o", program,
                        f"-gencode=arch=compute_{target},code=sm_{target}",
                        ROOT / "tests/gpu/small_launches.cu"], check=True)
        for tool in "memcheck", "racecheck", "synccheck", "initcheck":
            result = subprocess.run(["compute-sanitizer", "--tool", tool, program], text=True,
                                    stdout=subprocess.PIPE, timeout=120)
            assert result.returncode == 0 and "SUMMARY: 0 " in result.stdout, result.stdout[:3000]
