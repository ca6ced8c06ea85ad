"""A failed host stays failed until it is proven repaired, and then it passes."""

import os
import signal
import time
from pathlib import Path

import pytest

from programs import wait_for
from stored_faults import (HOST, LINK, LOCAL, brief, check, export, faults, fleet_verdicts,
                           planted,
                           verdict, verify)

RAIL = "multinode_nccl_sendrecv"


@pytest.mark.parametrize("cause", ["pcie_width", "pcie_speed", "numa_remote"])
def test_a_busy_or_forced_run_closes_nothing(fleetbw, cause):
    fault = f"{cause}:3"
    check(fleetbw, fault, status=1)
    before = brief(faults(fleetbw), "id", "severity", "gpus", "value")
    for args in (), ("--force",):
        check(fleetbw, fault, "busy", args=args)
        check(fleetbw, "busy", args=args)
    fleetbw("prune", 1, 2, 3, 4, 5)
    assert verdict(fleetbw) == "fail"
    assert brief(faults(fleetbw), "id", "severity", "gpus", "value") == before
    verify(fleetbw, fault, status=1)
    verify(fleetbw)
    assert verdict(fleetbw) == "pass"


def test_a_figure_taken_beside_other_work_opens_nothing_and_is_no_measurement(fleetbw):
    check(fleetbw, "busy", args=["--force"])
    assert (verdict(fleetbw), faults(fleetbw)) == ("unknown", [])
    check(fleetbw)
    check(fleetbw, "busy:2", args=["--force"])
    assert (verdict(fleetbw), faults(fleetbw)) == ("pass", [])
    host, = fleetbw.json("report", "--fleet", "-t", LINK)["hosts"]
    assert min(cell["value"] for cell in host["tests"][0]["cells"]) > 50


def test_a_busy_hosts_facts_open_a_fault(fleetbw):
    check(fleetbw, status=0)
    check(fleetbw, "busy", "pcie_width:1", status=1)
    assert verdict(fleetbw) == "fail"
    check(fleetbw, args=["--gpus", "0,2"])
    assert brief(faults(fleetbw), "cause", "gpus") == [("pcie_width", [1])]
    verify(fleetbw)


def test_a_reboot_does_not_clear_memory_errors(fleetbw):
    check(fleetbw, "memory_errors:3", status=1)
    check(fleetbw, "busy")
    check(fleetbw)
    fault, = verify(fleetbw, status=1)["faults"]
    assert verdict(fleetbw) == "fail"
    assert fault["close_with"].startswith(f"fleetbw faults close {fault['id']} --note")
    fleetbw("faults", "close", fault["id"], "--note", "rows retired")
    assert verdict(fleetbw) == "pass"


def test_an_error_from_before_a_closing_does_not_open_the_fault_again(fleetbw):
    check(fleetbw, "memory_errors:3", status=1)
    fault, = faults(fleetbw)
    fleetbw("faults", "close", fault["id"], "--note", "rows retired")
    check(fleetbw, "memory_errors:3", "busy", status=1)  # the same count, and the same Xid
    assert verdict(fleetbw) == "pass"
    check(fleetbw, "memory_errors:3")  # which counts another
    assert brief(faults(fleetbw), "id", "times_opened") == [(fault["id"], 2)]


def test_what_a_soak_found_takes_as_long_a_soak_to_close(fleetbw):
    fault = "throttled:5:slowly"
    check(fleetbw, fault, args=["--soak", "5m"], suite=None, status=1)
    check(fleetbw, fault)
    check(fleetbw, fault, args=["--soak", "5s"], suite=None)
    assert verdict(fleetbw) == "fail"
    assert "a soak of 5 min" in faults(fleetbw)[0]["needs"]
    verify(fleetbw, fault, status=1)
    run, = verify(fleetbw)["runs"]
    assert fleetbw.json("report", run)["run"]["soak_s"] == 300
    assert verdict(fleetbw) == "pass"


def test_what_a_cohort_found_outlasts_a_run_with_no_cohort(fleetbw, start_agent):
    agents = {f"good{n}": start_agent() for n in range(3)}
    agents["bad"] = start_agent("--fault", "numa_remote:all")
    hosts = fleetbw.write_inventory(agents)
    fleetbw("run", *hosts, "--suite", "quick", status=1)
    for args in ("-b", 64), ("-b", 1024), ():
        fleetbw("run", *hosts, "--limit", "bad", "--suite", "quick", *args, status=None)
        assert verdict(fleetbw, host="bad") == "fail"
    fleetbw("verify", "-w", "bad", status=1)  # at the address that it was measured at
    fleetbw("verify", *fleetbw.write_inventory({"bad": agents["good0"]}))
    assert set(fleet_verdicts(fleetbw).values()) == {"pass"}


def test_a_slow_network_is_closed_only_with_partners_which_verify_borrows(fleetbw, start_agent):
    def tray(*args):
        return start_agent(*args, model="gb200-tray")

    agents = {"n0": tray(), "n1": tray("--fault", "slow_network:2:errors"), "n2": tray(),
              "n3": tray()}
    hosts = fleetbw.write_inventory(agents)
    fleetbw("run", *hosts, "-t", RAIL, status=1)
    fleetbw("run", *hosts, "--limit", "n1", "-t", RAIL, "-t", LINK)
    assert fleet_verdicts(fleetbw) == {"n0": "pass", "n1": "fail", "n2": "pass", "n3": "pass"}
    assert "partner from the inventory" in fleetbw("verify", "-w", "n1", status=3).stdout
    fleetbw("verify", *hosts, "--limit", "n1", status=1)

    hosts = fleetbw.write_inventory({**agents, "n0": tray("--fault", "busy"), "n1": tray()})
    run, = fleetbw.json("verify", *hosts, "--limit", "n1")["runs"]
    report = fleetbw.json("report", run)
    assert [(host["name"], [test["name"] for test in host["tests"]])
            for host in report["hosts"]] == [(name, [RAIL]) for name in ("n1", "n2", "n3")]
    assert set(fleet_verdicts(fleetbw).values()) == {"pass"}


def write_policy(fleetbw, text, name="site.yaml"):
    (fleetbw.folder / name).parent.mkdir(exist_ok=True)
    (fleetbw.folder / name).write_text(text)
    return "--policy", name


@pytest.mark.parametrize("strict, mild", [
    (f"floors: {{{LINK}: 60}}", f"floors: {{{LINK}: 40}}"),
    ("ordered: {gpu_model: B200}", "ordered: {gpu_model: H100}"),
    ("ordered: {gpu_count: 16}", "ordered: {gpu_count: 8}"),
])
def test_a_policys_fault_closes_under_an_edited_policy_and_not_under_none(fleetbw, strict, mild):
    check(fleetbw, args=write_policy(fleetbw, f"rules: [{{{strict}}}]"), status=1)
    check(fleetbw, status=0)
    verify(fleetbw, status=1)
    assert verdict(fleetbw) == "fail"
    verify(fleetbw, args=write_policy(fleetbw, f"rules: [{{{mild}}}]"))
    assert verdict(fleetbw) == "pass"


@pytest.mark.parametrize("strict, mild", [
    (f"floors: {{{LINK}: 60}}", f"floors: {{{LINK}: 40}}"),
    ("ordered: {gpu_count: 16}", "ordered: {gpu_count: 8}"),
])
def test_a_run_without_the_rules_label_closes_nothing_whatever_the_edit(fleetbw, strict, mild):
    def run(demand, *args, lot="a", more="", status=0):
        text = f"rules: [{{where: {{lot: {lot}}}, {demand}}}{more}]"
        check(fleetbw, suite=None, args=["-t", LINK, *write_policy(fleetbw, text), *args],
              status=status)
        return bool(faults(fleetbw))

    assert run(strict, "--label", "lot=a", status=1)
    assert run(strict, more=", {floors: {compute_fp32: 1}, ordered: {nvlinks: 18}}", status=3)
    assert run(mild)
    assert not run(mild, "--label", "lot=a")
    assert run(strict, "--label", "lot=a", status=1)
    assert not run(strict, lot="b")  # the rule no longer selects the host


def test_a_baselines_fault_closes_under_a_new_baseline_and_not_under_none(fleetbw):
    check(fleetbw, args=["--seed", 7])  # other GPUs, so that the host's own past shows nothing
    fleetbw("baseline", "save", "before")
    check(fleetbw, "numa_remote:all", args=["--baseline", "before"], status=1)
    check(fleetbw, "numa_remote:all", status=0)
    assert verdict(fleetbw) == "fail"
    fleetbw("baseline", "save", "before")
    check(fleetbw, "numa_remote:all", args=["--baseline", "before"], status=0)
    assert verdict(fleetbw) != "fail"


def test_a_cancelled_check_closes_no_warning(fleetbw):
    check(fleetbw, "link_errors:2")
    assert verdict(fleetbw) == "warn"
    run = fleetbw.start("run", *LOCAL, "--suite", "quick", "--pace", 3)
    wait_for(lambda: len(runs := fleetbw.json("runs")["runs"]) == 2 and runs and
             fleetbw.json("report", 2, status=None)["hosts"][0]["tests"], "the first test")
    run.signal(signal.SIGINT)
    assert run.wait() == 3
    assert verdict(fleetbw) == "warn"
    check(fleetbw)
    assert verdict(fleetbw) == "pass"


def test_a_failure_counts_though_its_controller_was_killed(fleetbw, start_agent):
    hosts = fleetbw.write_inventory([start_agent("--fault", "data_corruption:0", "--pace", 3)])
    run = fleetbw.start("run", *hosts, "--suite", "standard")
    wait_for(lambda: fleetbw("report", 1, status=None).returncode == 1, "the failure")
    run.signal(signal.SIGKILL)
    run.wait()
    assert brief(faults(fleetbw), "host", "cause") == [("n0", "data_corruption")]


def test_wrong_data_outlasts_clean_runs_and_follows_its_gpu(fleetbw):
    def measure(host, seed, *found):
        check(fleetbw, *found, args=["--host", host, "--seed", seed])

    for night in range(10):
        measure("a", 1, *["data_corruption:3"] * (night in (2, 6)))
        assert verdict(fleetbw, host="a") == ("fail" if night >= 2 else "pass")
    fault, = faults(fleetbw)
    assert (fault["first_run"], fault["last_run"], fault["times_opened"]) == ("3", "7", 1)
    measure("b", 2)
    measure("a", 3)
    measure("b", 1)
    assert fleet_verdicts(fleetbw) == {"a": "pass", "b": "fail"}
    assert brief(faults(fleetbw, "--all", "--serial", fault["serial"]), "host", "state") == [
        ("b", "open"), ("a", "closed")]
    fleetbw("prune", "--host", "b")
    measure("c", 1)
    assert verdict(fleetbw, host="c") == "fail"
    fleetbw("faults", "close", "c", "--note", "the vendor found the cable at fault")
    measure("d", 1)
    assert set(fleet_verdicts(fleetbw).values()) == {"pass"}


def test_no_file_closes_wrong_data(fleetbw, shared_data):
    before = export(fleetbw, "before.json")
    check(fleetbw, "data_corruption", status=1)
    log = fleetbw("nvbandwidth", "--simulate", "hgx-h100").stdout
    fleetbw("import", "-", "--host", HOST, input=log)
    fleetbw("import", shared_data / "logs/nvbandwidth-v0.9-1xh200-recorded.txt", "--host", HOST)
    fleetbw("import", before, export(fleetbw, "after.json"), status=None)
    vendors = fleetbw("import", export(fleetbw, "vendor.json", args=["--seed", 9]))
    assert "is a different machine" in vendors.stderr
    assert verdict(fleetbw) == "fail"


def test_another_hosts_gpus_at_its_address_close_nothing(fleetbw, start_agent):
    sick, sound = start_agent("--seed", 1, "--fault", "data_corruption"), start_agent("--seed", 2)
    for agents in {"a": sick, "b": sound}, {"a": sound}, {"a": sound}:
        fleetbw("run", *fleetbw.write_inventory(agents), "--suite", "quick", status=None)
    assert fleet_verdicts(fleetbw) == {"a": "fail", "b": "pass"}
    assert brief(faults(fleetbw), "cause", "severity") == [("data_corruption", "fail"),
                                                           ("other_machine", "warn")]
    fleetbw("run", *fleetbw.write_inventory({"a": start_agent("--seed", 1)}), "--suite", "quick")
    assert brief(faults(fleetbw), "cause") == [("data_corruption",)]


def test_an_export_counts_by_its_own_date(fleetbw, in_days):
    passed, failed = export(fleetbw, "passed.json"), export(fleetbw, "failed.json", "pcie_width:3")
    fleetbw("import", failed, status=1)
    fleetbw("import", passed)
    fleetbw("import", export(fleetbw, "ahead.json", env=in_days(30)))
    assert verdict(fleetbw) == "fail"
    fleetbw("import", export(fleetbw, "repaired.json"))
    assert brief(faults(fleetbw, "--all"), "state") == [("closed",)]
    fleetbw("import", failed, status=1)
    fleetbw("import", export(fleetbw, "old.json", "pcie_speed:1", env=in_days(-2)), status=1)
    assert verdict(fleetbw) == "pass"


def test_a_log_closes_only_what_a_log_opened(fleetbw):
    def import_log(*found, age_s=0):
        log = fleetbw.folder / "log.txt"
        log.write_text(fleetbw("nvbandwidth", "--simulate", "hgx-h100", *planted(*found),
                               "-t", LINK).stdout)
        os.utime(log, (time.time() - age_s,) * 2)
        fleetbw("import", log, "--host", HOST, status=None)

    check(fleetbw, "pcie_width:1", args=["-t", LINK], suite=None, status=1)
    import_log("pcie_width:1", "pcie_width:5", age_s=-1)
    import_log(age_s=3600)
    assert brief(faults(fleetbw), "gpus") == [([1],), ([5],)]
    import_log(age_s=-1)
    assert brief(faults(fleetbw), "gpus") == [([1],)]


def test_runs_count_in_the_order_of_storing_whatever_the_clock_said(fleetbw, in_days):
    check(fleetbw, env=in_days(30))
    check(fleetbw, "data_corruption:3", status=1)
    assert verdict(fleetbw) == "fail"
    fleetbw("faults", "close", HOST, "--note", "reset", env=in_days(30))
    fleetbw("import", export(fleetbw, "again.json", "data_corruption:3"), status=1)
    assert verdict(fleetbw) == "fail"
    fleetbw("faults", "close", HOST, "--note", "reset")
    check(fleetbw, "pcie_width:1", env=in_days(30), status=1)
    check(fleetbw)
    assert verdict(fleetbw) == "pass"


def test_a_pass_from_before_the_failure_proves_nothing_when_it_is_collected(fleetbw, start_agent):
    sound, sick = start_agent(), start_agent("--fault", "pcie_width:3")
    fleetbw("run", *fleetbw.write_inventory([sound]), "--suite", "quick", "--detach")
    fleetbw("run", *fleetbw.write_inventory([sick]), "--suite", "quick", status=1)
    assert "Faults still open" in fleetbw("attach", 1).stdout
    assert fleet_verdicts(fleetbw) == {"n0": "fail"}


def test_a_guest_that_has_lost_every_gpu_fails(fleetbw):
    check(fleetbw, "confidential")
    check(fleetbw, "gpu_missing:all", "confidential", status=1)
    assert verdict(fleetbw) == "fail"


def test_an_empty_guest_or_a_host_with_no_agent_has_no_verdict(fleetbw, start_agent, in_days):
    check(fleetbw, "gpu_missing:all", "confidential", status=3)
    check(fleetbw, "gpu_missing:all", "confidential", env=in_days(2))
    host, = fleetbw.json("report", "--fleet", status=3)["hosts"]
    assert f"unreachable since {time.strftime('%Y-%m', time.gmtime())}" in host["reason"]
    verify(fleetbw)
    assert (verdict(fleetbw), verdict(fleetbw, env=in_days(31))) == ("pass", "unknown")
    check(fleetbw, "busy", env=in_days(29))
    assert verdict(fleetbw, env=in_days(31)) == "pass"

    agent = start_agent()
    hosts = fleetbw.write_inventory([agent])
    fleetbw("run", *hosts, "--suite", "quick")
    agent.stop()
    fleetbw("run", *hosts, "--suite", "quick", status=3)
    assert verdict(fleetbw, host="n0") == "unknown"
    fleetbw("verify", *hosts, status=3)


def test_a_quick_check_does_not_rename_what_suite_standard_found(fleetbw):
    check(fleetbw, "pcie_width:3", suite="standard", status=1)
    before = fleetbw.json("report", "--fleet", status=1)["findings"]
    assert "pcie_width on gpu3 (fail), since" in check(fleetbw, status=0).stdout
    assert fleetbw.json("report", "--fleet", status=1)["findings"] == before
    run, = verify(fleetbw)["runs"]
    host, = fleetbw.json("report", run)["hosts"]
    # Half the lanes put the two-way tests right on their margin of 50%, so noise decides on those.
    one_way = [test["name"] for test in host["tests"] if "bidirectional" not in test["name"]]
    assert (host["chosen_gpus"], one_way) == (
        [3], ["host_to_device_memcpy_sm", "device_to_host_memcpy_sm"])
    assert verdict(fleetbw) == "pass"


@pytest.mark.parametrize("fault", ["pcie_width:3", "data_corruption:3", "hang:3"])
def test_a_pass_on_new_gpus_closes_the_old_ones_faults(fleetbw, fault):
    check(fleetbw, fault, suite="standard", args=["--seed", 1], status=1)
    check(fleetbw, "busy", args=["--seed", 2])
    assert verdict(fleetbw) == "fail"
    check(fleetbw, args=["--seed", 2])
    assert verdict(fleetbw) == "pass"
    closed, = faults(fleetbw, "--all")
    assert closed["closed"]["how"] == "replacement"
    replaced = fleetbw.json("history", HOST, "-n", 2)["history"][1]["replaced"]
    assert [gpu["gpu"] for gpu in replaced] == list(range(8))
    assert replaced[3]["from"]["serial"] == closed["serial"]
    assert f"and was {closed['serial']}" in fleetbw("history", HOST).stdout


@pytest.mark.parametrize("fault", ["gpu_missing:3", "gpu_error:3:lost", "nvlink_down:3",
                                   "hang:2:gpu5",
                                   "gpu_error:6", "throttled:1", "pcie_width:all:2",
                                   "nvlink_down:all:18"])
def test_verify_tells_a_repair_from_none(fleetbw, fault):
    check(fleetbw, args=["--host", "other"])
    check(fleetbw, fault, status=1)
    verify(fleetbw, fault, status=1)
    verify(fleetbw, "busy", status=3)
    assert {item["change"] for item in verify(fleetbw)["faults"]} == {"closed"}
    assert verdict(fleetbw) == "pass"


def floor(gbps, test=LINK):
    return f"rules: [{{floors: {{{test}: {gbps}}}}}]"


def set_default_policy(fleetbw, text):
    home = Path(fleetbw.env["FLEETBW_HOME"])
    home.mkdir(exist_ok=True)
    (home / "policy.yaml").write_text(text)


def test_only_an_edited_policy_closes_a_policys_fault(fleetbw):
    for name, text in ("strict", floor(60)), ("other", floor(1, "device_local_copy")), (
            "mild", floor(50)), ("order", "rules: [{ordered: {gpu_count: 16}}]"):
        (fleetbw.folder / name).write_text(text)
    set_default_policy(fleetbw, floor(40))
    check(fleetbw, args=["--policy", "strict"], status=1)
    check(fleetbw, status=0)
    check(fleetbw, args=["--policy", "other"], status=0)
    verify(fleetbw, status=1)
    check(fleetbw, args=["--policy", "mild"], status=0)
    assert verdict(fleetbw) == "pass"

    check(fleetbw, args=["--policy", "order"], status=1)
    check(fleetbw, status=0)
    verify(fleetbw, status=1)
    (fleetbw.folder / "order").write_text("rules: [{ordered: {gpu_count: 8}}]")
    verify(fleetbw, args=["--policy", "./order"])


def test_a_silence_ends_when_the_policy_drops_it_and_that_is_a_change(fleetbw):
    set_default_policy(fleetbw, "silence: [{cause: data_corruption, reason: known}]")
    check(fleetbw, "data_corruption:3")
    check(fleetbw)
    assert (verdict(fleetbw), faults(fleetbw, "--since", 1)) == ("pass", [])
    set_default_policy(fleetbw, floor(1))
    check(fleetbw)
    assert verdict(fleetbw) == "fail"
    assert brief(faults(fleetbw, "--since", 2, status=1), "change", "times_opened") == [("back", 1)]


def test_a_silence_that_was_written_after_the_failure_lapses_when_it_gets_worse(fleetbw):
    check(fleetbw, "pcie_width:3", status=1)
    set_default_policy(fleetbw, "silence: [{cause: pcie_width, reason: riser on order}]")
    assert verdict(fleetbw) == "pass"
    check(fleetbw, "pcie_width:3:2")
    assert verdict(fleetbw) == "fail"


def test_an_acknowledgement_that_has_expired_is_one_change(fleetbw, in_days):
    check(fleetbw, "pcie_width:3", status=1)
    tomorrow = time.strftime("%F", time.gmtime(time.time() + 86400))
    fleetbw("faults", "ack", HOST, "--note", "riser on order", "--until", tomorrow)
    for run, status in (1, 1), (2, 0):
        check(fleetbw, "pcie_width:3", env=in_days(5))
        assert len(faults(fleetbw, "--since", run, status=status, env=in_days(5))) == status


@pytest.mark.parametrize("fault", ["gpu_missing:3", "pcie_width:3"])
def test_a_state_is_accepted_as_built_only_until_it_is_restored(fleetbw, fault):
    check(fleetbw)
    check(fleetbw, fault, status=1)
    fleetbw("faults", "close", HOST, "--note", "on purpose", "--as-built")
    check(fleetbw, fault)
    check(fleetbw, "busy", fault)
    assert verdict(fleetbw) == "pass"
    check(fleetbw)
    check(fleetbw, fault, status=1)
    assert verdict(fleetbw) == "fail"


def test_closing_the_fault_of_a_gpus_former_host_does_not_clear_the_gpu(fleetbw):
    check(fleetbw, "data_corruption:3", args=["--seed", 1, "--host", "a"], status=1)
    check(fleetbw, args=["--seed", 1, "--host", "b"])
    fleetbw("faults", "close", "a", "--note", "the GPU was taken out")
    check(fleetbw, args=["--seed", 1, "--host", "c"])
    assert verdict(fleetbw, host="c") == "fail"


def test_the_export_of_an_earlier_run_closes_nothing_whatever_the_clock_said(fleetbw, in_days):
    check(fleetbw, args=["-j", "-o", "healthy.json"])
    check(fleetbw, "pcie_width:3", env=in_days(-1), status=1)
    fleetbw("import", "healthy.json")
    assert verdict(fleetbw) == "fail"


def test_a_small_buffer_of_one_fault_does_not_spoil_the_soak_of_another(fleetbw):
    planted_faults = "unsteady:3:70", "throttled:all"
    check(fleetbw)
    check(fleetbw, *planted_faults, args=["-b", 1])
    check(fleetbw, *planted_faults, suite=None, args=["--soak", "4m"])
    verify(fleetbw, *planted_faults, status=1)
    verify(fleetbw)
