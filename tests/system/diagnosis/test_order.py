"""Accepting a delivery: an order's verdicts, its faults, and the sign-off sheet."""

import json
import re

import pytest

from stored_faults import LINK, LOCAL, brief, check, export, faults, verdict, verify


def order(fleetbw, items, selector=""):
    (fleetbw.folder / "order.yaml").write_text(f"rules: [{{{selector}ordered: {{{items}}}}}]")
    return "--policy", "order.yaml"


def sheet(fleetbw, *args):
    """The sheet's Markdown, and each host's decision, reason and serials."""
    report = fleetbw("report", *args, "--format", "markdown", status=None).stdout
    text = report.split("\n## ")[1].replace("\\", "").replace("\u00a0", " ")
    assert text.startswith("Sign-off sheet (simulated)")
    rows = re.findall(r"^\| (\S+) \| (\w+)(?: \(simulated\))? \| (.*) \| (.*) \|$", text, re.M)
    return text, {host: rest for host, *rest in rows[1:]}


def decision(fleetbw, *args):
    (row,) = sheet(fleetbw, *args)[1].values()
    return row[0]


@pytest.mark.parametrize("model, left_out", [
    ("hgx-h100", "the agent has no storage-dir"), ("dgx1-v100", "tests for newer GPUs"),
    ("pcie-rtx4090", "GeForce"), ("gh200", "need two GPUs")])
def test_a_suite_does_not_need_what_the_host_is_not_built_for(fleetbw, model, left_out):
    fleetbw("run", "--local", "--simulate", model, "--suite", "full",
            *order(fleetbw, "tests: [full]"))
    assert left_out in sheet(fleetbw)[0] and decision(fleetbw) == "Accept"


def test_the_network_needs_a_partner_but_no_nvlink_domain(fleetbw, start_agent):
    policy = order(fleetbw, "tests: [multinode]")
    hosts = fleetbw.write_inventory([start_agent(), start_agent()])
    fleetbw("run", *hosts, "--suite", "multinode", *policy)
    assert "Left out: tests of NVLink between hosts." in sheet(fleetbw)[0]
    lone = fleetbw("run", *hosts, "--limit", "n0", "--suite", "quick,multinode", *policy, status=3)
    assert "needs two hosts" in " ".join(lone.stdout.split()) and "--retry" not in lone.stdout
    assert faults(fleetbw) == []


@pytest.mark.parametrize("fault, decisions, status", [
    ("rate", {"n0": "Accept", "n1": "REJECT"}, 1),
    ("nic", {"n0": "Undecided", "n1": "Undecided"}, 3)])
def test_a_slow_rail_rejects_only_an_end_that_shows_the_cause(fleetbw, start_agent, fault,
                                                              decisions, status):
    hosts = fleetbw.write_inventory([start_agent(), start_agent(f"--fault=slow_network:2:{fault}")])
    fleetbw("run", *hosts, "-t", "multinode_nccl_sendrecv", *order(fleetbw, "warnings: fail"),
            status=status)
    assert {host: row[0] for host, row in sheet(fleetbw)[1].items()} == decisions


def test_a_host_without_nccl_is_not_accepted(fleetbw):
    check(fleetbw, "no_nccl", suite=None, status=3,
          args=["-t", LINK, "-t", "nccl_all_reduce", *order(fleetbw, "tests: nccl_all_reduce")])
    assert decision(fleetbw) == "Undecided" and faults(fleetbw) == []


def test_a_short_soak_opens_no_fault(fleetbw):
    run = "run", "--local", "--simulate", "gh200", "-t", LINK, *order(fleetbw, "soak: 5s")
    fleetbw(*run, "--soak", 1, status=3)
    assert "needs a soak of 5 s, and it lasted " in sheet(fleetbw)[0]
    assert faults(fleetbw) == []
    assert verdict(fleetbw, host="sim-gh200") == "pass"
    assert verdict(fleetbw, *run[-2:], host="sim-gh200") == "unknown"
    fleetbw(*run, "--soak", 5)
    assert decision(fleetbw) == decision(fleetbw, "--fleet", *run[-2:]) == "Accept"


def test_an_unread_fact_does_not_close_its_fault(fleetbw):
    policy = order(fleetbw, "driver: 580.95")
    check(fleetbw, "config_drift:all:driver", args=policy, status=1)
    unread = fleetbw.folder / export(fleetbw, "unread.json")
    text, count = re.subn(r'"driver_version": ?"[^"]*", ?', "", unread.read_text())
    assert count and json.loads(text)
    unread.write_text(text)
    fleetbw("import", unread, *policy, status=3)
    assert brief(faults(fleetbw), "subject") == [("driver's version",)]
    verify(fleetbw, args=policy)
    assert decision(fleetbw) == "Undecided"  # a verification is no acceptance test


@pytest.mark.parametrize("fault", ["memory_errors:1:corrected", "unsteady:2"])
def test_a_warning_that_the_order_fails_closes_on_repair_or_edit(fleetbw, fault):
    check(fleetbw, fault, args=order(fleetbw, "warnings: fail"), status=1)
    assert decision(fleetbw) == "REJECT"
    verify(fleetbw, fault, status=1)
    verify(fleetbw)
    check(fleetbw, fault, args=order(fleetbw, "warnings: fail"), status=1)
    check(fleetbw, fault, args=order(fleetbw, "warnings: pass"), status=0)
    assert brief(faults(fleetbw), "severity") == [("warn",)]
    assert "Meets the order. Warning: gpu" in sheet(fleetbw)[0]


def test_a_pass_is_no_acceptance_while_a_failure_is_open(fleetbw):
    check(fleetbw, "data_corruption:2", status=1)
    check(fleetbw, status=0)
    check(fleetbw, args=order(fleetbw, "gpu_count: 8"), status=1)
    assert decision(fleetbw) == "REJECT" and "from run 1 is still open" in sheet(fleetbw)[0]
    assert "NOT ACCEPTED while an earlier fault is open (1" in fleetbw("report", status=1).stdout
    assert fleetbw.json("report", status=1)["hosts"][0]["verdict"] == "pass"


def test_the_sheet_has_a_row_for_each_host_of_the_order(fleetbw, start_agent):
    good, away = start_agent(), start_agent()
    bad = start_agent("--fault", "config_drift:2:power")
    away.stop()
    hosts = fleetbw.write_inventory(
        [good, away, bad, start_agent(model="gh200"), start_agent(model="gh200")])
    policy = order(fleetbw, "gpu_count: 8, power_limit: 700 W", "hosts: 'n[0-2]', ")
    report = fleetbw.json("run", *hosts, "-t", LINK, *policy, "--label", "serial=S|1", status=1)
    text, rows = sheet(fleetbw)
    assert [(host, row[0]) for host, row in rows.items()] == [
        ("n2", "REJECT"), ("n1", "Undecided"), ("n0", "Accept")]
    assert "500 W, and 700 W was ordered" in rows["n2"][1] and "unreachable" in rows["n1"][1]
    assert rows["n1"][2] == "not known"
    assert rows["n0"][2] == "chassis S|1, " + ", ".join(
        f"gpu{gpu['index']} {gpu['serial']}" for gpu in report["hosts"][0]["gpus"])
    assert "- Each GPU: a power limit of 700 W" in text and "(2 hosts): n[3-4]." in text
    for name in "markdown", "html":
        assert "Sign-off sheet" not in fleetbw("report", "--policy", "", "--format", name,
                                               status=3).stdout


def test_users_text_stays_text_on_the_sheet(fleetbw):
    markup = "<b>[x](y)</b>"
    fleetbw("run", *LOCAL, "-t", LINK, "--label", f"serial={markup}",
            *order(fleetbw, f'cpu_model: "{markup}\\n# z"'), status=1)
    page = fleetbw("report", "--format", "html", status=1).stdout
    section = page[page.index('<section class="sign-off">'):page.index("</section>")]
    assert markup not in page and section.count("&lt;b&gt;[x](y)&lt;/b&gt;") == 3
    text = fleetbw("report", "--format", "markdown", status=1).stdout
    assert markup not in text and "\n# z" not in text
