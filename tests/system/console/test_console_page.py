"""The console's pages, in Chromium, against real agents with simulated GPUs."""

import contextlib
import csv
import json
import socket
from xml.etree import ElementTree

import pytest
from selenium.webdriver.common.keys import Keys

from console_api import Console
from console_page import AXE, ConsolePage
from network import Proxy
from programs import wait_for
from test_multinode_reports import write_rack

OPERATE, VIEW = "operate-" * 4, "view-only-" * 3
BY_ENGINE, BY_KERNEL = "host_to_device_memcpy_ce", "host_to_device_memcpy_sm"
NARROW = ("--fault", "pcie_width:1")
STUCK_IN_KERNELS = ("--fault", "hang:0:sm", "--step-timeout", "1h")
HOSTILE = "<img/src=x/onerror=alert(1)>\"'&amp;#?%41"
VENDOR_FILE = (
    f"nvbandwidth Version: v0.8\n\nDevice 0: NVIDIA H100 (00000000:18:00)\n\nRunning {BY_ENGINE}.\n"
    "memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)\n           0\n 0     {0}\n\n"
    f"SUM {BY_ENGINE} {{0}}\n")


@pytest.fixture
def console(fleetbw, start_agent, chromium):
    """console(gpu01=[its agent's options], ...) serves those hosts, and gives a ConsolePage.

    The last host is in group `serving` and rack r2, and the others in `training` and r1. The page
    must log nothing that a test does not take, and ask no other server for anything.
    """
    if not AXE.exists():
        pytest.skip("axe is missing: run `npm ci --prefix tests/javascript`")
    page = ConsolePage(chromium, None)

    def serve(token=OPERATE, **hosts):
        page.agents = {name: start_agent(*options, model="pcie-rtx4090")
                       for name, options in hosts.items()}
        lines = [f"{name} ansible_host=127.0.0.1 fleetbw_port={agent.port}"
                 for name, agent in page.agents.items()]
        (fleetbw.folder / "hosts.ini").write_text("\n".join([
            "[training]", *(f"{line} rack=r1" for line in lines[:-1]),
            "[serving]", f"{lines[-1]} rack=r2"]))
        served = Console(fleetbw, "-i", "hosts.ini",
                         tokens=f"oncall operate {OPERATE}\nwall view {VIEW}\n")
        page.api, page.url = served, f"http://127.0.0.1:{served.port}"
        chromium.open(f"{page.url}/#token={token}", "nav")
        return page

    yield serve
    messages, requests = chromium.messages(), chromium.requests()
    chromium.driver.get("about:blank")
    assert messages == []
    assert all(url.startswith((page.url, "about:", "data:")) for url in requests)


def test_a_name_typed_leads_to_an_answer_whose_link_works_for_another(fleetbw, console):
    page = console(gpu041=[], gpu042=NARROW)
    page.expect("h1", "No host has been checked yet")
    assert page.driver.current_url == f"{page.url}/"
    page.type("/", "GPU042")
    page.expect(".hints p", "Check loads 1 host, with suite quick.")
    page.type(Keys.ENTER)
    page.expect("h1", "gpu042 failed")
    [finding] = fleetbw.json("report", status=1)["findings"]
    assert finding["message"] in page.read("article.cause")
    assert page.read(".notice").startswith("Simulated.") and "by oncall" in page.read(".notes")
    assert page.copied_link() == f"{page.url}/runs/1"
    link = page.copied_link("//article")
    page.audit()

    page.press("Sign out", within="//header")
    page.expect("h1", "Sign in")
    page.visit(link.removeprefix(page.url))
    page.audit()
    page.fill("Token", "a guess" + Keys.ENTER)
    assert "not valid" in page.read(".problem")
    assert ["401" in message for message in page.browser.messages()] == [True]
    page.type(Keys.CONTROL + "a", VIEW, Keys.ENTER)
    assert finding["message"] in page.read("article.targeted:focus")


def test_a_check_counts_its_hosts_streams_survives_a_reload_and_is_cancelled(fleetbw, console):
    page = console(gpu01=STUCK_IN_KERNELS, gpu02=[], gpu03=[], gpu04=[])
    page.press("Check", within="//nav")
    page.fill("Names", "NodeList=gpu[01,09]")
    page.expect(".launch .fail", "Not in the inventory: gpu09.")
    assert page.browser.find(".launch button:disabled")
    page.type(Keys.CONTROL + "a", "NodeList=gpu[01]")
    page.press("serving")
    page.press("gpu02")
    page.expect(".launch b", "3 hosts will be loaded")
    page.press("Choose tests")
    for test in BY_ENGINE, BY_KERNEL:
        page.press(test)
    page.control("//button[.='Check 3 hosts']")
    page.driver.refresh()
    page.expect(".tile.chosen b", "gpu01", "gpu02", "gpu04")
    assert "force" not in page.read("main").lower()
    page.audit()
    page.press("Check 3 hosts")

    for _ in "at first", "after a reload":
        page.expect(".tile.done b", "gpu02", "gpu04")
        page.expect("#figures td:last-child", "3", "2")  # the hosts that have given each test
        assert page.texts("h1") == ["Checking 3 hosts"] and page.texts(".tag") == ["simulated"]
        shown = float(page.read("#figures td b"))
        page.driver.refresh()
    page.browser.wait_for("#figures td")
    page.audit()
    page.press("Cancel oncall's check")
    page.expect("h1", "1 of 3 hosts unknown")
    assert "was cancelled by oncall" in page.read(".notice")
    report = fleetbw.json("report", status=3)
    assert [host["state"] for host in report["hosts"]] == ["cancelled", "done", "done"]
    assert shown == pytest.approx(report["cohorts"][0]["tests"][0]["median"], rel=1e-3)
    page.browser.wait_for("#figures .chart")
    page.audit()


def test_figures_of_two_buffer_sizes_share_no_row_and_no_chart(console):
    small = ["--max-buffer-mib", 64]
    page = console(gpu01=STUCK_IN_KERNELS, gpu02=[], gpu03=small, gpu04=small)
    run = page.api.ask("POST", "runs", {"select": {"list": "gpu[01-04]"},
                                        "tests": [BY_ENGINE, BY_KERNEL]},
                       token=OPERATE, status=201).data["id"]
    page.visit(f"/runs/{run}")
    page.expect(".tile.done b", "gpu02", "gpu03", "gpu04")
    page.expect("#figures td:last-child", "2", "2", "1", "2")
    page.press("Cancel oncall's check")
    page.browser.wait_for("#figures .chart")
    assert sorted(page.texts("#figures figcaption b")) == [
        BY_ENGINE, f"{BY_ENGINE} (64 MiB buffers)", f"{BY_KERNEL} (64 MiB buffers)"]


def test_a_pasted_node_list_is_triaged(console):
    page = console(gpu01=[], gpu02=NARROW, gpu03=("--fault", "busy"))
    page.expect("h1", "No host has been checked yet")
    page.type("/", "ExcNodeList=gpu04 NodeList=gpu[01-03] BatchHost=gpu01", Keys.ENTER)
    page.browser.wait_for("main h1:focus")
    page.press("Check 3 hosts")
    page.expect("#triage h2", "Suspects, the most likely first")
    assert "gpu02: pcie_width on gpu1" in page.read("#triage ol")
    assert page.texts("#triage ul:first-of-type a") == ["gpu01"]
    assert "gpu03: busy" in page.read("#triage ul:last-of-type")

    page.visit("/check")
    page.fill("Names", "gpu01")
    page.expect(".launch b", "1 host will be loaded")
    assert page.browser.attributes("[name=suite]:checked", "value") == ["quick"]
    page.type(Keys.CONTROL + "a", Keys.CONTROL + "c", Keys.CONTROL + "v")
    assert page.browser.attributes("[name=suite]:checked", "value") == ["triage"]


class BreakingProxy(Proxy):
    def __init__(self, port):
        self.clients = []
        super().__init__(port)

    def forward(self, client):
        self.clients.append(client)
        super().forward(client)

    def break_off(self):
        """Ends every connection, and lets no new one through until heal()."""
        self.partition()
        for client in list(self.clients):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)


def test_a_broken_event_stream_is_made_again_and_misses_nothing(console):
    page = console(gpu01=STUCK_IN_KERNELS, gpu02=[])
    run = page.api.post("runs", {"select": {"all": True}, "tests": [BY_ENGINE, BY_KERNEL]},
                        token=OPERATE, status=201)["id"]
    with BreakingProxy(page.api.port) as proxy:
        page.browser.requests()
        page.url = f"http://{proxy.address}"
        page.visit(f"/runs/{run}#token={OPERATE}")  # a session is for one port
        page.expect("#figures td:last-child", "2", "1")
        proxy.break_off()
        assert "was lost" in page.read(".problem")
        proxy.heal()
        page.expect(".problem")
        page.expect("#figures td:last-child", "2", "1")
        assert page.texts(".tile b") == ["gpu01", "gpu02"]

        proxy.break_off()
        page.api.post(f"runs/{run}/cancel", token=OPERATE, status=202)
        assert list(page.api.events(run, token=VIEW))[-1] == ("done", {"state": "cancelled"})
        proxy.heal()
        page.expect("h1", "1 of 2 hosts unknown")
        page.browser.wait_for("#figures .chart")
    page.leave_unreachable_server()


def test_the_fleet_follows_runs_filters_and_opens_a_finding(fleetbw, console):
    page = console(gpu01=[], gpu02=NARROW, gpu03=[], gpu04=["--fault", "busy", *NARROW])
    page.expect("h1", "No host has been checked yet")
    for _ in range(2):
        fleetbw("run", "-i", "hosts.ini", "-t", BY_ENGINE, status=1)
    wait_for(lambda: len(page.browser.find(".briefs li")) == 2, "both narrow links")
    assert page.texts(".tile.pass b") == ["gpu01", "gpu03"]
    assert page.browser.find(".tile.fail time")
    page.fill("Group by", "rack")
    page.browser.wait_for(".host-groups h3")
    assert [text[:7] for text in page.texts(".host-groups h3")] == ["rack r1", "rack r2"]
    page.audit()
    page.fill("Search", "gpu[01-02]")
    page.expect(".tile b", "gpu01", "gpu02")
    page.control("//button[@value='fail']").click()
    page.expect(".tile b", "gpu02")
    page.driver.refresh()
    page.expect(".briefs li bdi", "gpu02")

    page.press("gpu02", within="//section[@id='findings']")
    assert "its PCIe link is x8" in page.read("article.targeted")
    assert page.browser.attributes(".wire.fail", "data-link") == ["host-gpu1"]
    page.browser.wait_for("#history figure")
    assert [len(page.browser.find(f"#history figure {part}"))
            for part in (".step", ".peers", ".guide")] == [2, 2, 1]
    page.audit()
    page.driver.back()
    page.expect(".tile b", "gpu02")

    page.type("/", "gpu04", Keys.ENTER)
    assert "gpu1" in page.read("article.cause h2") and "pcie_width" in page.read("article code")
    assert "No test ran" in page.read("main") and not page.browser.find(".matrix")


def test_a_host_that_passes_a_check_still_shows_what_is_open(fleetbw, console):
    page = console(gpu01=["--fault", "data_corruption:0:sm"])
    fleetbw("run", "-i", "hosts.ini", "-t", BY_KERNEL, status=1)
    page.visit(f"/check?host=gpu01&test={BY_ENGINE}")
    page.press("Check 1 host")
    page.expect("h1", "gpu01 passed, but has an open fault")
    page.expect("#others h3", "Fail Data is corrupted: gpu0")
    assert not page.browser.find("main .pass")


def test_a_hosts_page_has_the_status_of_each_open_fault(fleetbw, console):
    page = console(gpu01=NARROW)
    fleetbw("run", "-i", "hosts.ini", "-t", BY_ENGINE, status=1)
    [fault] = page.api.post("faults/acknowledge", {
        "hosts": ["gpu01"], "note": HOSTILE, "until": "2999-01-31"}, token=OPERATE)["faults"]
    page.visit("/hosts/gpu01")
    shown = page.read("article .fault")
    assert f"Open since {fault['since'][:10]} {fault['since'][11:16]} UTC" in shown
    assert f"Acknowledged by oncall until 2999-01-31: {HOSTILE}" in shown
    assert f"Closing it takes {fault['needs']}" in shown
    assert "acknowledged" in page.texts("article .tag")
    page.audit()
    page.api.post("faults/close", {"hosts": ["gpu01"], "note": "reseated"}, token=OPERATE)
    page.expect(".cause", "No open fault affects this host's verdict.")


def test_a_run_downloads_in_every_format(fleetbw, console):
    page = console(gpu01=[], gpu02=[])
    page.press("Runs", within="//nav")
    page.expect(".empty b", "No runs yet.")
    fleetbw("run", "-i", "hosts.ini", "-t", BY_ENGINE)
    page.visit("/runs")
    page.expect(".badges > *", "✓ 2 passed", "simulated")
    page.audit()
    files = {title: page.download(title, fleetbw.folder / title) for title in (
        "JSON", "CSV", "JUnit", "Prometheus", "Markdown", "Text", "HTML")}
    assert json.loads(files["JSON"]) == fleetbw.json("report")
    assert len(list(csv.DictReader(files["CSV"].splitlines()))) == 2 * 4
    assert ElementTree.fromstring(files["JUnit"]).get("tests") == "2"
    assert "\nfleetbw_host_verdict{" in files["Prometheus"] and "\n|" in files["Markdown"]
    assert files["HTML"].startswith("<!DOCTYPE html>") and BY_ENGINE in files["Text"]


def test_hosts_runs_and_vendors_files_are_compared(fleetbw, console):
    page = console(gpu01=[], gpu02=NARROW)
    for _ in range(2):
        fleetbw("run", "-i", "hosts.ini", "-t", BY_ENGINE, status=1)
    page.visit("/compare")
    page.fill("Hosts", "gpu01 gpu02" + Keys.ENTER)
    percent = fleetbw.json("compare", "gpu01", "gpu02")["scorecard"][0]["figures"][1]["percent"]
    assert page.read(".bars .worse") == f"{percent:.0f}% worse"
    assert "SIMULATED" in page.read("#comparison .notice")
    page.audit()

    page.visit("/compare?side=@1")
    page.press("Add run")
    page.expect(".sides th[scope=col]", "Side", "@1", "@2")

    page.visit("/compare")
    page.press("Add a vendor")
    for vendor, rate, price in (HOSTILE, 50, "200000"), ("Zeta", 55, "100000"):
        path = fleetbw.folder / f"offer{rate}.txt"
        path.write_text(VENDOR_FILE.format(f"{rate}.00"))
        for label, text in ("A benchmark", str(path)), ("Vendor", vendor), ("Price", price):
            page.fill(label, text)
        page.press("Upload")
        page.control(f"//*[@class='receipt'][contains(., '{path.name}')]")
    assert page.read(".bars .better") == "+10% better"
    page.fill("Configurations", "vendor")
    page.expect(".sides th[scope=col]", "Side", HOSTILE, "Zeta")
    page.audit()
    saved = json.loads(page.download("JSON", fleetbw.folder / "saved"))
    assert [side["price"] for side in saved["sides"]] == [200000, 100000]

    page.fill("A benchmark", str(fleetbw.folder / "hosts.ini"))
    page.press("Upload")
    assert "hosts.ini" in page.read(".upload .problem")
    assert ["400" in message for message in page.browser.messages()] == [True]


def test_a_multinode_run_is_drawn_host_by_host(fleetbw, console):
    page = console(gpu01=[])
    fleetbw("import", write_rack(fleetbw, 2, slow=5), status=1)
    page.visit("/runs/1")
    page.expect("#host-matrix td[title]", "800", "400", "400", "400")
    page.press("tray02", within='//*[@id="host-matrix"]')
    page.expect(".multinode th[scope=col]", "gpu0", "gpu1", "gpu2", "gpu3")


def test_suite_multinode_is_checked_from_the_page(console):
    page = console(gpu01=[], gpu02=[], gpu03=[])
    page.visit("/check?list=gpu[01-02]")
    page.press("Suite multinode")
    page.press("Check 2 hosts")
    page.expect("#host-matrix th[scope=row] a", "gpu01", "gpu02")
    assert "suite multinode" in page.read(".notes")


def test_a_view_token_cannot_start_a_check(fleetbw, console):
    page = console(token=VIEW, gpu01=[])
    page.visit("/check?all=true")
    assert "can only view" in page.read(".launch") and page.browser.find(".launch button:disabled")
    page.driver.execute_script("document.querySelector('.check').requestSubmit()")
    assert "may only view" in page.read(".problem")
    assert ["403" in message for message in page.browser.messages()] == [True]
    page.type("/", "gpu01", Keys.ENTER)
    page.expect("h1", "gpu01 is unknown: not checked")
    assert page.texts("main button") == ["Copy link"]
    assert fleetbw.json("runs") == {"runs": []}


def test_odd_names_stay_text_and_failures_are_explained(fleetbw, console):
    page = console(gpu01=[])
    (fleetbw.folder / "offer.txt").write_text(VENDOR_FILE.format("55.00"))
    fleetbw("import", "offer.txt", "--host", HOSTILE)
    page.visit("/runs/1")
    page.press("Its page")
    page.browser.wait_for("#history table")
    assert page.texts("h1 bdi") == [HOSTILE] and not page.browser.find("main img")
    assert page.read(".notice").startswith("Imported.") and page.browser.messages() == []

    page.visit("/nowhere")
    page.expect("h1", "No such page")
    page.visit("/hosts/gpu99")
    assert "gpu99" in page.read(".problem")
    page.api.process.stop()
    page.press("Try again")
    page.control("//*[@role='alert'][contains(., 'does not answer')]")
    page.audit()
    page.leave_unreachable_server()
