#!/usr/bin/python3
"""Shows how the NVLink tests' cost grows with a simulated domain, from 20 GPUs to 144."""

import argparse
import json
import sys
from pathlib import Path

from testbed import testbed

TRAYS = (5, 9, 18, 36)
GPUS_IN_TRAY = 4


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("build/release/bin"))
    args = parser.parse_args()

    print("GPUs   cells  wall s  controller's CPU s")
    with testbed(args.bin) as bed:
        agents = bed.start_agents(max(TRAYS), "--simulate", "gb200-tray")
        for trays in TRAYS:
            cost = bed.fleetbw("run", "-w", ",".join(agent.address for agent in agents[:trays]),
                               "-p", "multinode_device", "-p", "multinode_bisect", "-j")
            hosts = json.loads(bed.output())["hosts"]
            tests = [test for host in hosts for test in host["tests"]]
            if any(test["status"] != "ok" for test in tests):
                sys.exit(f"{trays} trays did not give every figure")
            print(f"{trays * GPUS_IN_TRAY:4} {sum(len(test['cells']) for test in tests):7} "
                  f"{cost.wall_s:7.1f} {cost.cpu_s:19.1f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
