"""Real work comes first: the site's hook, the host's lock, and a job that arrives mid-run."""

import json
import shutil
import signal
import stat

import pytest

import network
from network import LONG_JOB, children, is_alive
from programs import BIN, wait_for

FIRST, SECOND = "host_to_device_memcpy_ce", "host_to_device_memcpy_sm"
STUCK_IN_SECOND = ("--fault", "hang:0:sm", "--step-timeout", "1h")
# The simulator has no thread that watches, so this wraps its worker. When told to, it does as that
# thread does: it sends a Reply whose field 3, `busy`, is "gpu0", and dies.
GIVING_WAY = r"""#!/bin/bash
[[ $* == *--check* ]] && exit
"{worker}" "$@" &
until [[ -e newcomer ]]; do sleep 0.01; done
kill -KILL $!
wait
printf '\0\0\0\6\32\4gpu0' >&3
kill -KILL $$
"""


def write_hook(fleetbw, script):
    hook = fleetbw.folder / "hook"
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(stat.S_IRWXU)
    return hook


def measure(fleetbw, agent, *args, status=0):
    host, = fleetbw.json("run", "-w", agent.address, "-t", FIRST, *args, status=status)["hosts"]
    return host


def figures(host):
    return {(test["name"], cell["src"], cell["dst"]): cell["value"]
            for test in host["tests"] for cell in test["cells"] if "value" in cell}


def test_the_hook_is_asked_before_each_job_unless_it_is_forced(fleetbw, start_agent):
    agent = start_agent("--busy-hook", write_hook(fleetbw, "! cat tenant"), model="gh200")
    tenant = fleetbw.folder / "tenant"
    tenant.write_text("job 42 of bob\nsecond line\n")
    host = measure(fleetbw, agent, status=3)
    assert (host["state"], host["reason"], figures(host)) == ("busy", "job 42 of bob", {})
    assert measure(fleetbw, agent, "--force")["verdict"] == "pass"
    tenant.unlink()
    assert measure(fleetbw, agent)["verdict"] == "pass"


def test_the_hook_ends_a_running_job_which_keeps_what_it_had(fleetbw, start_agent):
    hook = write_hook(fleetbw, "! cat tenant 2>/dev/null")
    agent = start_agent("--busy-hook", hook, *STUCK_IN_SECOND, model="gh200")
    run = fleetbw.start("run", "-w", agent.address, "-t", FIRST, "-t", SECOND, "-j")
    wait_for(lambda: '"value"' in fleetbw("report", "-j", status=None).stdout, "the first figure")
    (fleetbw.folder / "arriving").write_text("job 43 of carol")
    (fleetbw.folder / "arriving").rename(fleetbw.folder / "tenant")
    assert run.wait() == 3
    report = json.loads(run.stdout)
    host, = report["hosts"]
    assert (host["state"], host["verdict"], report["findings"]) == ("busy", "unknown", [])
    assert "job 43 of carol" in host["reason"]
    assert list(figures(host)) == [(FIRST, "host", "gpu0")]
    wait_for(lambda: not children(agent.pid), "the worker to end")


@pytest.mark.parametrize("script", ["kill -9 $$", "sleep 600"], ids=["dies", "hangs"])
def test_a_hook_that_gives_no_answer_lets_nothing_run(fleetbw, start_agent, script):
    agent = start_agent("--busy-hook", write_hook(fleetbw, script), model="gh200")
    host = measure(fleetbw, agent, status=3)
    assert (host["state"], figures(host)) == ("error", {}) and "busy hook" in host["reason"]
    assert children(agent.pid) == []


def test_two_agents_on_one_host_take_turns_even_by_force(fleetbw, start_agent):
    lock = ("--lock-file", fleetbw.folder / "lock")
    first, second = start_agent(*lock, "--pace", 1), start_agent(*lock, model="gh200")
    network.start_job(fleetbw, first, detach=True, **LONG_JOB)
    for args in (), ("--force",):
        host = measure(fleetbw, second, *args, status=3)
        assert (host["state"], figures(host)) == ("busy", {})
        assert "another fleetbw run" in host["reason"]
    worker, = children(first.pid)
    first.process.kill()
    first.wait()
    wait_for(lambda: not network.is_alive(worker), "the worker to end")
    assert measure(fleetbw, second)["verdict"] == "pass"


def test_a_lock_that_cannot_be_taken_is_named(fleetbw, start_agent):
    agent = start_agent("--lock-file", fleetbw.folder / "absent/lock", model="gh200")
    host = measure(fleetbw, agent, status=3)
    assert host["state"] == "error" and "absent/lock: No such file" in host["reason"]


@pytest.mark.parametrize("visibility, words", [("", "in use by python"), ("hidden+", "hidden")])
def test_work_that_arrives_mid_run_ends_it_and_slows_no_figure(
        fleetbw, start_agent, visibility, words):
    def run(*faults, status):
        agent = start_agent(*faults, model="gb200-tray")
        return fleetbw.json("run", "-w", agent.address, status=status)

    alone, = run(status=0)["hosts"]
    report = run("--fault", f"busy:1:{visibility}{alone['elapsed_s'] * 0.7:.0f}", status=3)
    host, = report["hosts"]
    assert (host["state"], host["verdict"], report["findings"]) == ("busy", "unknown", [])
    assert "gpu1 is now" in host["reason"] and words in host["reason"]
    kept, whole = figures(host), figures(alone)
    assert 0 < len(kept) < len(whole)
    assert kept == pytest.approx({key: whole[key] for key in kept}, rel=0.02)


def test_a_worker_that_dies_to_give_way_has_not_crashed(fleetbw, pki):
    worker = fleetbw.folder / "fleetbw-worker"
    worker.write_text(GIVING_WAY.format(worker=BIN / worker.name))
    worker.chmod(stat.S_IRWXU)
    agent = fleetbw.start("--listen", "127.0.0.1:0", "--tls-dir", pki(), "--simulate", "gh200",
                          *STUCK_IN_SECOND,
                          program=shutil.copy(BIN / "fleetbw-agent", fleetbw.folder))
    address = agent.wait_for_log(r"listening on (\S+)\s")[1]
    run = fleetbw.start("run", "-w", address, "-t", f"{FIRST},{SECOND}", "-j")
    wait_for(lambda: '"cells"' in fleetbw("report", "-j", status=None).stdout, "the first test")
    [pid] = children(agent.process.pid)
    agent.signal(signal.SIGSTOP)  # so that it learns of the reply and the death together
    (fleetbw.folder / "newcomer").touch()
    wait_for(lambda: not is_alive(pid), "the worker to die")
    agent.signal(signal.SIGCONT)
    assert run.wait() == 3
    report = json.loads(run.stdout)
    host, = report["hosts"]
    assert (host["state"], host["reason"], report["findings"]) == ("busy", "gpu0", [])
    assert {name for name, _, _ in figures(host)} == {FIRST}
