#!/usr/bin/python3
"""Shows how the NVLink tests' time grows with a simulated domain, from 20 GPUs to 144.

Pairs take turns, so their time is the wall clock's. In the other tests all the GPUs work at once,
which one machine can only simulate in turn, so their time is the workers' simulated clock's.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from testbed import Agent, Testbed, testbed

TRAYS = (5, 9, 18, 36)
GPUS_IN_TRAY = 4
PAIRS = ("multinode_device_to_device_memcpy", "multinode_device_to_device_bidirectional")
SUMS = ("multinode_device_to_device_all", "multinode_bisect")


def run(bed: Testbed, agents: list[Agent], prefixes: tuple[str, ...]) -> tuple[float, Any]:
    """Gives the elapsed time, and the report's hosts."""
    cost = bed.fleetbw("run", "-w", ",".join(agent.address for agent in agents), "-j",
                       *(f"--prefix={prefix}" for prefix in prefixes))
    hosts = json.loads(bed.output())["hosts"]
    if any(test["status"] != "ok" for host in hosts for test in host["tests"]):
        sys.exit(f"{len(agents)} trays did not give every figure")
    return cost.wall_s, hosts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("build/release/bin"))
    args = parser.parse_args()

    print("GPUs  pairs' cells  pairs, wall s  sums and bisect, simulated s")
    with testbed(args.bin) as bed:
        agents = bed.start_agents(max(TRAYS), "--simulate", "gb200-tray")
        for trays in TRAYS:
            wall_s, hosts = run(bed, agents[:trays], PAIRS)
            cells = sum(len(test["cells"]) for host in hosts for test in host["tests"])
            simulated_s = max(host["elapsed_s"] for host in run(bed, agents[:trays], SUMS)[1])
            print(f"{trays * GPUS_IN_TRAY:4} {cells:13} {wall_s:14.1f} {simulated_s:29.1f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
