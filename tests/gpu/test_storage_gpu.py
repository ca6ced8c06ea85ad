"""The storage tests on GPU 0, with a real file. FLEETBW_STORAGE_DIR chooses its drive."""

import os
import re
import tempfile

import pytest


def read_from(fleetbw, folder):
    report = fleetbw.json("run", "--local", "--gpus", "0", "--storage-dir", folder, "-b", "256",
                          "-p", "storage", "-t", "host_to_device_memcpy_ce")
    return [next(test for test in report["hosts"][0]["tests"] if test["name"].endswith(end))
            for end in ("_direct", "_staged", "_ce")]


def test_a_file_is_staged_and_is_direct_or_waived_with_cufiles_reason(fleetbw):
    drive = os.environ.get("FLEETBW_STORAGE_DIR", "/var/tmp")
    with tempfile.TemporaryDirectory(dir=drive) as folder:
        direct, staged, link = read_from(fleetbw, folder)
        assert os.listdir(folder) == [] and not list(fleetbw.folder.rglob("cufile*.log"))
    print(direct, staged, sep="\n")
    if staged["status"] == "waived" and "set storage-dir" in staged["reason"]:
        pytest.skip(staged["reason"])
    assert staged["status"] == "ok", staged["reason"]
    cell = staged["cells"][0]
    assert (cell["src"], cell["dst"]) == ("storage", "gpu0")
    assert 0 < cell["value"] <= link["cells"][0].get("limit", float("inf"))
    assert 16 << 20 <= cell["verified_bytes"] <= 256 << 20
    if direct["status"] == "ok":
        assert direct["cells"][0]["verified_bytes"] and cell["direct_speedup"] > 0
    else:
        assert (direct["status"], direct["cells"]) == ("waived", []), direct["reason"]
        assert re.search("cufile", direct["reason"], re.IGNORECASE)


def test_a_folder_in_memory_is_waived(fleetbw):
    for test in read_from(fleetbw, "/dev/shm")[:2]:
        assert test["status"] == "waived" and "in memory" in test["reason"]
