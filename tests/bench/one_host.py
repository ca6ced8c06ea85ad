#!/usr/bin/python3
"""Times the suites on this machine's first GPU, and shows their verdicts and findings, and how
steady and high the figures are."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from typing import Any

ONE_WAY = [f"{way}_memcpy_{engine}" for engine in ("ce", "sm")
           for way in ("host_to_device", "device_to_host")]


def run(fleetbw: str, *args: str) -> tuple[float, Any]:
    """The whole process's time, and the host's report with its findings."""
    start = time.perf_counter()
    output = subprocess.run([fleetbw, "run", "--local", "-j", *args], check=True,
                            stdout=subprocess.PIPE).stdout
    seconds, report = time.perf_counter() - start, json.loads(output)
    return seconds, report["hosts"][0] | {"findings": report["findings"]}


def figures(runs: list[tuple[float, Any]], name: str, key: str) -> list[float]:
    return [test["cells"][0][key] for _, host in runs for test in host["tests"]
            if test["name"] == name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleetbw", default="build/release/bin/fleetbw")
    fleetbw = parser.parse_args().fleetbw
    with tempfile.TemporaryDirectory() as os.environ["FLEETBW_HOME"]:
        _, simulated = run(fleetbw, "--simulate", "hgx-h100")
        print(f"suite standard on a simulated hgx-h100, by its clock (an estimate): "
              f"{simulated['elapsed_s']:.1f} s")
        suites = {suite: [run(fleetbw, "--gpus", "0", "--suite", suite) for _ in range(count)]
                  for suite, count in (("quick", 5), ("standard", 10), ("full", 3))}

    print(suites["quick"][0][1]["gpus"][0]["name"])
    for suite, runs in suites.items():
        times = [seconds for seconds, _ in runs]
        print(f"suite {suite:9} {statistics.median(times):5.2f} s "
              f"({min(times):.2f} to {max(times):.2f} in {len(times)} runs): "
              f"{dict(Counter(host['verdict'] for _, host in runs))}")
        for _, host in runs:
            for finding in host["findings"]:
                print(f"  {finding['cause']}: {finding['message']}")
    for name in ONE_WAY:
        peaks = figures(suites["standard"], name, "peak")
        print(f"{name:25} peak {min(peaks):.2f} to {max(peaks):.2f} GB/s in {len(peaks)} runs: "
              f"{max(peaks) / min(peaks) - 1:.2%}")
    for name in ("read_sm", "write_sm", "copy_sm", "copy"):
        value, limit = (statistics.median(figures(suites["full"], f"device_local_{name}", key))
                        for key in ("value", "limit"))
        print(f"device_local_{name:12} {value:.0f} GB/s, {value / limit:.1%} of {limit:.0f}")


if __name__ == "__main__":
    main()
