#!/usr/bin/python3
"""Shows whether real work gets its GPU memory while fleetbw is measuring, and what watching for
it costs. Run it on a machine with one idle GPU, with a Python that has PyTorch."""

import argparse
import importlib
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from typing import Any

# For each run: its options, and the seconds after its start within which the job starts. A job
# needs a third of a second to reach its allocation, so it may also start before the run.
RUNS = {"standard": (["--suite", "standard"], (-0.3, 0.6)), "soak": (["--soak", "20s"], (0.3, 1.8)),
        "memory_integrity": (["-t", "memory_integrity"], (0.0, 0.8))}


def start_job(torch: Any, delay_s: float, spare_gib: float) -> int:
    """Forks a job that asks for nearly all of the GPU's memory, and exits 0 if it gets it."""
    if pid := os.fork():
        return pid
    time.sleep(delay_s)
    total = torch.cuda.get_device_properties(0).total_memory
    try:
        torch.empty(int(total - spare_gib * 2**30), dtype=torch.uint8, device="cuda")
    except torch.OutOfMemoryError:
        os._exit(1)
    os._exit(0)


def start_run(fleetbw: str, *options: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen([fleetbw, "run", "--local", "-j", *options], stdout=subprocess.PIPE,
                            stderr=subprocess.DEVNULL)


def host_of(run: subprocess.Popen[bytes]) -> Any:
    return json.loads(run.communicate()[0])["hosts"][0]


def race_jobs(fleetbw: str, kinds: list[str], jobs: int, spare_gib: float) -> None:
    torch = importlib.import_module("torch")
    if os.waitpid(start_job(torch, 0, spare_gib), 0)[1]:
        raise SystemExit("the job does not get its memory even alone; raise --spare")
    for name in kinds:
        options, moments = RUNS[name]
        served = 0
        ends = Counter[str]()
        for _ in range(jobs):
            moment_s = random.uniform(*moments)
            job = start_job(torch, max(moment_s, 0), spare_gib)
            time.sleep(max(-moment_s, 0))
            run = start_run(fleetbw, *options)
            served += os.waitpid(job, 0)[1] == 0
            host = host_of(run)
            why = f": {host['reason']}" if host["state"] == "error" else ""
            ends[f"{host['state']} ({host['verdict']}){why}"] += 1
        print(f"{name}: {served} of {jobs} jobs got their memory. The runs ended: {dict(ends)}")


def read_peaks(fleetbw: str, forced: bool) -> dict[str, float]:
    run = start_run(fleetbw, "--suite", "standard", "-t", "kernel_launch_latency",
                    *["--force"] * forced)
    return {test["name"]: test["cells"][0]["peak"] for test in host_of(run)["tests"]
            if test["cells"] and "all" not in test["name"]}


def print_cost(fleetbw: str, runs: int) -> None:
    """--force turns the watching off. Peaks are compared, since a shared link moves the means."""
    changes: dict[str, list[float]] = defaultdict(list)
    for _ in range(runs):
        peaks = {forced: read_peaks(fleetbw, forced) for forced in random.sample([False, True], 2)}
        for name, watched in peaks[False].items():
            changes[name].append(watched / peaks[True][name] - 1)
    for name, pairs in changes.items():
        error = statistics.stdev(pairs) / len(pairs) ** 0.5
        print(f"{name:43} {statistics.mean(pairs):+.2%} when watching; standard error {error:.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleetbw", default="build/release/bin/fleetbw")
    parser.add_argument("--during", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--jobs", type=int, default=20, help="for each kind of run")
    parser.add_argument("--spare", type=float, default=0.7, help="GiB that the job leaves")
    parser.add_argument("--runs", type=int, default=60, help="pairs of runs, for the cost")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["FLEETBW_HOME"]:
        race_jobs(args.fleetbw, args.during, args.jobs, args.spare)
        print_cost(args.fleetbw, args.runs)


if __name__ == "__main__":
    main()
