#!/usr/bin/python3
"""Compares fleetbw's speed and figures with nvbandwidth's, on this machine's GPUs.

The two take turns, so that a disturbance on the host link strikes both. Times are of the whole
process, and both programs verify their copies.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

Key = tuple[str, int, int]  # a test, the GPU that initiates, and its peer or -1
Figures = dict[Key, list[float]]

# With one GPU, "all" of them are the same round as that one alone.
SAME_ON_ONE_GPU = {"host_to_all": "host_to_device", "all_to_host": "device_to_host"}


def timed_json(argv: list[str]) -> tuple[float, Any]:
    start = time.perf_counter()
    output = subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout
    seconds = time.perf_counter() - start
    return seconds, json.loads(output[output.index("{"):output.rindex("}") + 1])


def their_figures(report: Any) -> Iterator[tuple[Key, float]]:
    for test in report["nvbandwidth"]["testcases"]:
        rows = test.get("bandwidth_matrix", [])
        if len(rows) == 1:
            yield from (((test["name"], gpu, -1), float(text))
                        for gpu, text in enumerate(rows[0]) if text != "N/A")
        elif rows:  # of a bidirectional test's three matrices, the last is the total
            for gpu, row in enumerate(rows[-len(rows[0]):]):
                yield from (((test["name"], gpu, peer), float(text))
                            for peer, text in enumerate(row) if text != "N/A")


def our_figures(report: Any) -> Iterator[tuple[Key, float]]:
    for test in report["hosts"][0]["tests"]:
        for cell in test["cells"]:
            ends = [cell["initiator"], cell["src"], cell["dst"]]
            gpus = [int(end[3:]) for end in dict.fromkeys(ends) if end.startswith("gpu")] + [-1]
            yield (test["name"], gpus[0], gpus[1]), cell["value"]


def pooled(figures: Figures, one_gpu: bool) -> Figures:
    """Joins the tests that are one round: nvbandwidth measures each anew, and they scatter."""
    pools: Figures = defaultdict(list)
    for (name, gpu, peer), values in figures.items():
        for many, one in SAME_ON_ONE_GPU.items() if one_gpu else ():
            name = name.replace(many, one)
        name = name.replace("device_to_host_bidirectional_memcpy_sm",
                            "host_to_device_bidirectional_memcpy_sm")
        pools[name, gpu, peer] += values
    return pools


def tolerance(name: str) -> float:
    if "bidirectional" in name:
        return 0.05 if name.endswith("_ce") else 0.02
    return 0.015


def summary(values: list[float]) -> str:
    middle = statistics.median(values)
    return f"{middle:9.2f} {(max(values) - min(values)) / middle:6.1%}"


def print_figures(ours: Figures, theirs: Figures) -> None:
    print(f"\n{'median, and range as a share of it':47} {'fleetbw':>16} {'nvbandwidth':>16}  ratio")
    for key, their in theirs.items():
        name, gpu, peer = key
        our = statistics.median(ours[key])
        ratio = our / statistics.median(their)
        in_range = name.endswith("bidirectional_memcpy_ce") and min(their) <= our <= max(their)
        verdict = "met" if abs(ratio - 1) <= tolerance(name) or in_range else "MISSED"
        where = f"{gpu}" if peer < 0 else f"{gpu},{peer}"
        print(f"{name:43} {where:3} {summary(ours[key])} {summary(their)}  {ratio:.4f} {verdict}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nvbandwidth", help="the path of an nvbandwidth 0.8 binary")
    parser.add_argument("--fleetbw", default="build/release/bin/fleetbw")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    commands = {
        "fleetbw": [args.fleetbw, "run", "--local", "--suite", "standard", "-j"],
        "nvbandwidth": [args.nvbandwidth, "-j"],
        "nvbandwidth -b 64 --loopCount 4": [args.nvbandwidth, "-j", "-b", "64", "--loopCount", "4"],
    }
    seconds: dict[str, list[float]] = defaultdict(list)
    ours: Figures = defaultdict(list)
    theirs: Figures = defaultdict(list)
    gpus: list[Any] = []
    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as os.environ["FLEETBW_HOME"]:
        for _ in range(args.runs):
            for program, argv in commands.items():
                taken, report = timed_json(argv)
                seconds[program].append(taken)
                if program == "fleetbw":
                    gpus = report["hosts"][0]["gpus"]
                    verdicts[report["hosts"][0]["verdict"]] += 1
                    for key, value in our_figures(report):
                        ours[key].append(value)
                elif program == "nvbandwidth":
                    for key, value in their_figures(report):
                        theirs[key].append(value)

    print(f"{len(gpus)} x {gpus[0]['name']}, {args.runs} runs of each: {dict(verdicts)}")
    for program, times in seconds.items():
        ratio = statistics.median(times) / statistics.median(seconds["fleetbw"])
        print(f"{program:32} {statistics.median(times):6.2f} s "
              f"({min(times):.2f} to {max(times):.2f})  {ratio:5.1f}x")
    print_figures(pooled(ours, len(gpus) == 1), pooled(theirs, len(gpus) == 1))


if __name__ == "__main__":
    main()
