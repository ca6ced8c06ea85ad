#!/usr/bin/python3
"""How soon the console's fleet page is usable in Chromium, for a large simulated fleet.

Usable is from the start of navigation until a frame that holds every host's tile has been drawn,
and the page's thread is free again. The browser's cache is off. One host in fifty has failed.
CPU is that of the browser and the console together. Run it on an idle machine.
"""

import argparse
import contextlib
import copy
import json
import os
import statistics
import sys
from pathlib import Path
from typing import Any

from headless import start_chromium
from testbed import Testbed, testbed, wait_for_log

TARGET_MS = 1000
TOKEN = "benchmark-" * 4
HOSTS_PER_RACK, SICK_EVERY = 16, 50

# Runs before the page's own scripts.
STOPWATCH = """
window.drawn = (ready) => new Promise((done) => {
  const look = () => ready() ? setTimeout(() => done(performance.now()))
    : requestAnimationFrame(look);
  requestAnimationFrame(look);
});
window.tiles = document.getElementsByClassName('tile');
window.usable = drawn(() => tiles.length === %d);
"""
SEARCH = """
const box = document.querySelector('[name=search]');
const start = performance.now();
box.value = 'gpu00042';
box.dispatchEvent(new Event('input', {bubbles: true}));
return drawn(() => tiles.length === 1).then((end) => end - start);
"""


def store_fleet(bed: Testbed, hosts: int) -> Path:
    """Imports copies of one simulated host, and gives their inventory, which is never dialled."""
    bed.fleetbw("run", "--local", "--simulate", "hgx-h100", "-t", "device_local_copy", "-j")
    [healthy] = json.loads(bed.output())["hosts"]
    sick = copy.deepcopy(healthy)
    for key in "value", "peak":
        sick["tests"][0]["cells"][3][key] /= 2
    names = [f"gpu{number:05}" for number in range(1, hosts + 1)]
    export, inventory = bed.folder / "export.json", bed.folder / "hosts.csv"
    for first in range(0, hosts, 2000):  # an import is bounded in size
        lines = (json.dumps({**(healthy if i % SICK_EVERY else sick), "name": names[i]})
                 for i in range(first, min(first + 2000, hosts)))
        export.write_text('{"schema": 1,\n"run": {"id": "1", "state": "done"},\n"hosts": [\n'
                          + ",\n".join(lines) + '\n],\n"findings": []}\n')
        bed.measure("sh", "-c", '"$@"; [ $? -le 1 ]', "sh", bed.programs / "fleetbw", "import",
                    export)
    inventory.write_text("Host,Address,Rack\n" + "".join(
        f"{name},127.0.0.1,r{i // HOSTS_PER_RACK}\n" for i, name in enumerate(names)))
    return inventory


def start_console(bed: Testbed, inventory: Path) -> str:
    tokens = bed.folder / "token"
    tokens.touch(0o600)
    tokens.write_text(TOKEN)
    _, log = bed.start(["sh", "-c", 'exec "$@" >&2', "sh", "env", f"FLEETBW_HOME={bed.home}",
                        bed.programs / "fleetbw", "console", "-i", inventory,
                        "--listen", "127.0.0.1:0", "--token-file", tokens])
    return wait_for_log(log, r"Sign in: (http://[\d.:]+)/")


def descendants_cpu_ms(parent: int) -> dict[int, float]:
    """By process, so that one that ends between two readings takes nothing off the others."""
    used = {}
    for children in Path(f"/proc/{parent}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for pid in map(int, children.read_text().split()):
                fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                used[pid] = 1000 * sum(map(int, fields[11:13])) / os.sysconf("SC_CLK_TCK")
                used.update(descendants_cpu_ms(pid))
    return used


def load(driver: Any, url: str) -> tuple[float, float, float]:
    """In ms: until the page is usable, the CPU time of that, and a search for one host."""
    driver.get("about:blank")
    before = descendants_cpu_ms(os.getpid())
    driver.get(url)
    usable = driver.execute_script("return usable")
    cpu = sum(ms - before.get(pid, 0) for pid, ms in descendants_cpu_ms(os.getpid()).items())
    return usable, cpu, driver.execute_script(SEARCH)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder of the programs to measure")
    parser.add_argument("--hosts", type=int, default=10_000)
    parser.add_argument("--loads", type=int, default=9)
    args = parser.parse_args()
    met = True
    with testbed(args.programs) as bed:
        url = start_console(bed, store_fleet(bed, args.hosts))
        driver = start_chromium({})
        bed.stack.callback(driver.quit)
        driver.set_script_timeout(600)
        driver.execute_cdp_cmd("Network.enable", {})
        driver.execute_cdp_cmd("Network.setCacheDisabled", {"cacheDisabled": True})
        driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument",
                               {"source": STOPWATCH % args.hosts})

        load(driver, f"{url}/#token={TOKEN}")  # waits until the console has judged the fleet
        print(f"{args.hosts} hosts; ms, as the median (and worst) of {args.loads} loads")
        print(f"{'':12} {'usable':>14} {'CPU':>14} {'then a search':>14}")
        for what, path in ("not grouped", "/"), ("by rack", "/?by=rack"):
            columns = list(zip(*(load(driver, url + path) for _ in range(args.loads))))
            missed = statistics.median(columns[0]) > TARGET_MS
            met &= not missed
            print(f"{what:12}",
                  *(f"{statistics.median(ms):6.0f} ({max(ms):5.0f})" for ms in columns),
                  "MISSED" if missed else "", flush=True)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
