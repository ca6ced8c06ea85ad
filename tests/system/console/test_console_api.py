"""The console's API, against real agents. Every reply is checked against the OpenAPI file."""

import json
import re
import signal
from pathlib import Path
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families

import network
from console_api import DESCRIPTION, VIEWER, Console, description
from lists import FORMATS
from programs import ROOT, build_library, wait_for
from test_formats import write_fleet
from test_multinode_reports import write_rack

H2D = "host_to_device_memcpy_ce"
ACROSS = "multinode_device_to_device_memcpy_write_ce"
SLOW = ("--pace", 0.4)  # the first figure comes in a second or two, and the last after minutes


def write_inventory(fleetbw, **agents):
    path = fleetbw.folder / "hosts.ini"
    path.write_text("[all]\n" + "".join(
        f"{name} ansible_host=127.0.0.1 fleetbw_port={agent.port}\n"
        for name, agent in agents.items()))
    return path


@pytest.fixture
def console(fleetbw):
    """Of 12 hosts with imported results, of which gpu0007 is slow, and of one with none."""
    fleetbw("import", write_fleet(fleetbw, 12, slow=lambda host: 2 if host == 7 else None),
            status=1)
    (fleetbw.folder / "hosts.ini").write_text(
        "[old]\ngpu[0001:0004] rack=r1\n[new]\ngpu[0005:0012] rack=r2\nspare.test rack=r10\n")
    return Console(fleetbw, "-i", "hosts.ini")


def names(page):
    return [host["name"] for host in page["hosts"]]


def test_the_description_is_served_and_has_every_route(console):
    assert console.get("openapi.yaml", token=None) == DESCRIPTION.read_bytes()
    assert json.loads(console.get("/docs/report.schema.json", token=None))["title"]
    table = (ROOT / "controller/console/api/routes.c").read_text()
    routes = {(method.lower(), "/api/v1/" * bool(api) + path)
              for method, api, path in re.findall(r'^ +\{"(\w+)", (API )?"(.*?)"', table, re.M)}
    assert routes == {(method, re.sub(r"\{\w+\}", "*", path))
                      for path, operations in description()["paths"].items()
                      for method in operations if method != "parameters"}


def test_the_page_is_built_in(console):
    index = console.ask("GET", "/", token=None)
    assert index.data == (ROOT / "controller/web/console/index.html").read_bytes()
    for path in "/fleet", "/runs/1", "/hosts/gpu01.example.js":
        assert console.get(path, token=None) == index.data
    module = console.ask("GET", "/web/lib/matrix.js", token=None)
    assert module.data == (ROOT / "controller/web/lib/matrix.js").read_bytes()
    assert module.headers.get_content_type() == "text/javascript"
    console.ask("GET", "/web/lib/matrix.js", status=304,
                headers={"If-None-Match": module.headers["ETag"]})
    assert console.refused(404, "GET", "/web/lib/page.c")["field"] == "path"
    head = console.ask("HEAD", "/", token=None)
    assert (head.data, int(head.headers["Content-Length"])) == (b"", len(index.data))


def test_the_fleet_has_the_verdicts_of_the_command_line(fleetbw, console):
    fleet = console.fleet()
    report = fleetbw.json("report", "--fleet", "-i", "hosts.ini", status=1)
    assert ([(host["name"], host["verdict"]) for host in fleet["hosts"]]
            == [(host["name"], host["verdict"]) for host in report["hosts"]])
    assert [fleet["summary"][key] for key in ("pass", "fail", "unknown")] == [11, 1, 1]
    slow, spare = fleet["hosts"][6], fleet["hosts"][12]
    assert (slow["groups"], slow["labels"], slow["source"]) == (["new"], {"rack": "r2"}, "imported")
    assert 0 <= slow["age_s"] < 600 and "age_s" not in spare and "source" not in spare
    [finding], [reported] = console.get("fleet/findings")["findings"], report["findings"]
    assert (finding["host"], finding["gpus"]) == ("gpu0007", [2])
    assert finding == {key: reported[key] for key in finding}
    assert console.get("fleet/findings", severity="warn")["total"] == 0

    assert names(console.get("fleet", verdict="fail")) == ["gpu0007"]
    assert names(console.get("fleet", cause=finding["cause"])) == ["gpu0007"]
    assert names(console.get("fleet", search="PU001")) == ["gpu0010", "gpu0011", "gpu0012"]
    assert console.get("fleet", group="old")["total"] == 4
    assert names(console.get("fleet", label="Rack=r10")) == ["spare.test"]
    figures = console.get("fleet", search="0007", figures="true")["hosts"][0]["tests"][0]
    assert (figures["name"], figures["worst"], figures["best"]) == (H2D, 13, 26)
    assert console.get("fleet", figures="true", headers={"Accept-Encoding": "gzip"})["total"] == 13


def test_lists_are_paged(fleetbw, console):
    fleetbw("import", write_fleet(fleetbw, 3))
    for path, key, total in (("fleet", "hosts", 13), ("hosts", "hosts", 13), ("runs", "runs", 2),
                             ("runs/1/hosts", "hosts", 12), ("history/gpu0001", "history", 2)):
        whole, step, offset, items = console.get(path), total // 3 + 1, 0, []
        while offset is not None:
            page = console.get(path, offset=offset, limit=step)
            assert page["total"] == total and 0 < len(page[key]) <= step
            items += page[key]
            offset = page["next"]
        assert ([item.get("name") or item.get("id") or item["run"] for item in items]
                == [item.get("name") or item.get("id") or item["run"] for item in whole[key]])


def test_the_current_verdicts_follow_the_command_line(fleetbw, console):
    def failing():
        return names(console.fleet(verdict="fail"))

    assert failing() == ["gpu0007"]
    fleetbw("import", write_fleet(fleetbw, 2, slow=lambda host: 0 if host == 2 else None),
            status=None)
    assert failing() == ["gpu0002", "gpu0007"]
    fleetbw("import", write_fleet(fleetbw, 12))
    assert failing() == []
    fleetbw("prune", 3)  # a fault stays closed without the run that closed it
    assert failing() == []
    assert [run["id"] for run in console.get("runs")["runs"]] == ["2", "1"]


def test_a_host_has_its_figures_findings_and_history(fleetbw, console):
    fleetbw("import", write_fleet(fleetbw, 8))
    then, now = console.get("hosts/gpu0007", run=1), console.get("hosts/gpu0007")
    assert (then["verdict"], now["verdict"], now["run"]) == ("fail", "pass", "2")
    cells = then["tests"][0]["cells"]
    assert [cell["value"] for cell in cells] == [26, 26, 13, 26]
    assert [cell.get("finding") for cell in cells] == [None, None, 0, None]
    assert console.get("hosts/spare.test")["state"] == "pending"

    history = console.get("history/gpu0007")
    assert [(visit["run"], visit["verdict"], visit["tests"][0]["worst"], visit["cohort"]["hosts"])
            for visit in history["history"]] == [("2", "pass", 26, 8), ("1", "fail", 13, 12)]
    assert history["cohort"]["tests"][0]["median"] == 26
    assert console.refused(404, "GET", "hosts/gpu0012", run=2)["field"] == "run"
    assert console.refused(404, "GET", "history/gpu0013")["field"] == "name"


def test_a_multinode_run_has_a_matrix(fleetbw, console):
    assert console.get("runs/1/matrices") == {"matrices": []}
    assert console.get("runs/1/triage") == {}
    fleetbw("import", write_rack(fleetbw, 3, slow=4), status=1)
    matrix, = console.get("runs/2/matrices")["matrices"]
    assert matrix["hosts"] == ["tray01", "tray02", "tray03"]
    assert {(cell["row"], cell["column"]): cell["share"] for cell in matrix["cells"]} == {
        (row, column): 0.5 if 1 in (row, column) else 1 for row in range(3) for column in range(3)}


def test_a_selection_is_resolved_as_people_paste_it(console):
    def select(**body):
        return console.post("selection", body, token=VIEWER)

    for pasted in ("gpu[0001-0002,0005]", "NodeList=gpu[0001-0002],gpu0005\r\n",
                   'SLURM_JOB_NODELIST="gpu000[1-2,5]"', "GPU0005\n\n gpu0001;gpu0002 gpu0001"):
        assert select(list=pasted) == {"count": 3, "hosts": ["gpu0001", "gpu0002", "gpu0005"],
                                       "host_list": "gpu[0001-0002,0005]", "unknown": [],
                                       "total": 3, "next": None}
    assert select(list="spare")["hosts"] == ["spare.test"]
    assert select(list="gpu00[12-14]")["unknown"] == ["gpu0013", "gpu0014"]
    union = select(groups=["old"], hosts=["gpu0004", "gpu0009"], labels={"rack": "r10"})
    assert union["count"] == 6
    assert (select(all=True)["count"], select()["count"]) == (13, 0)
    assert console.get("inventory")["labels"] == [{"key": "rack", "values": [
        {"value": "r1", "hosts": 4}, {"value": "r2", "hosts": 8}, {"value": "r10", "hosts": 1}]}]


def test_what_a_check_chooses_from_is_paged(console):
    page = console.post("selection", {"list": "gpu[0001-0004]"}, offset=1, limit=2)
    assert (page["hosts"], page["count"], page["next"]) == (["gpu0002", "gpu0003"], 4, 3)
    assert page["host_list"] == "gpu[0001-0004]"
    tests = console.get("tests")["tests"]
    page = console.get("tests", offset=2, limit=3)
    assert (page["tests"], page["total"], page["next"]) == (tests[2:5], len(tests), 5)
    whole = console.get("inventory")
    page = console.get("inventory", offset=len(whole["groups"]) - 1, limit=3)
    assert (page["groups"], page["total"]) == (whole["groups"][-1:], len(whole["groups"]) + 3)
    assert [value["value"] for value in page["labels"][0]["values"]] == ["r1", "r2"]


def test_an_empty_query_or_last_parameter_is_ignored(console):
    for path in "runs?", "runs?limit=1&":
        with console.open("GET", path)[1] as response:
            assert json.load(response)["total"] == 1


def test_a_bad_request_names_its_field(console):
    one = {"hosts": ["gpu0001"]}
    for body, field in (
            ("{", "body"), ([], "body"), ({}, "select"), ({"select": {}}, "select"),
            ({"select": one, "force": True}, "force"), ({"select": one, "suite": "soak"}, "suite"),
            ({"select": one, "suite": "quick,burnin"}, "suite"),
            ({"select": one, "tests": ["memory_integrity"]}, "tests"),
            ({"select": one, "tests": ["compute_integrity"]}, "tests"),
            ({"select": one, "tests": ["nope"]}, "tests"), ({"select": one, "tests": []}, "tests"),
            ({"select": one, "parallel": 0}, "parallel"), ({"select": one, "labels": []}, "labels"),
            ({"select": {"hosts": [1]}}, "select.hosts"), ({"select": {"al": True}}, "select.al"),
            ({"select": {"hosts": ["127.0.0.1:7741"]}}, "select.hosts"),
            ({"select": {"list": "gpu0001 gpu0099"}}, "select.list"),
            ({"select": {"list": "gpu[1-99999999]"}}, "select.list"),
            ({"select": {"groups": ["odl"]}}, "select.groups")):
        assert console.refused(400, "POST", "runs", body)["field"] == field
    for path, field, value in (
            ("fleet", "limit", 0), ("fleet", "limit", [1, 2]), ("fleet", "offset", "x"),
            ("fleet", "verdict", "bad"), ("fleet", "label", "rack"), ("fleet", "colour", "red"),
            ("fleet", "search", b"\xff"), ("runs/1/report", "format", "pdf"),
            ("runs/1/report", "host", "x"), ("fleet/report", "host", "x"),
            ("comparison", "side", "gpu0001"), ("comparison", "by", "nothing"),
            ("/metrics", "suite", "x")):
        error = console.refused(400, "GET", path, **{field: value})
        assert error["field"] == field and "--" not in error["message"]
    for field in "against", "weights", "model_size", "precision":
        error = console.refused(400, "GET", "comparison", side=["gpu0001", "gpu0002"],
                                **{field: "x"})
        assert error["field"] == field and "--" not in error["message"]
    error = console.refused(400, "GET", "comparison", side=["gpu0001", "gpu0002"],
                            model_size="x --weights")
    assert error["field"] == "model_size"
    assert re.fullmatch("`model_size` takes .*, not 'x --weights'", error["message"])
    for path in "runs/9", "runs/x", "runs/9/events", "runs/9/hosts", "runs/9/report":
        assert console.refused(404, "GET", path)["field"] == "id"
    assert console.ask("PUT", "runs", "x", status=405).headers["Allow"] == "GET, POST"
    assert "pki init" in console.refused(500, "POST", "runs", {"select": one})["message"]
    assert console.get("runs")["total"] == 1


def test_downloads_are_the_reports_of_the_command_line(fleetbw, console):
    def timeless(text):
        return re.sub(r"Written by .*", "", text) if isinstance(text, str) else text

    def same(reply, *command):
        printed = fleetbw(*command, status=None).stdout
        if isinstance(reply.data, dict):
            return reply.data == json.loads(printed)
        return timeless(reply.data.decode().replace("\r\n", "\n")) == timeless(printed)

    for name in FORMATS:
        reply = console.ask("GET", "runs/1/report", format=name)
        assert reply.headers.get_filename().startswith("fleetbw-run-1.")
        assert same(reply, "report", 1, "--format", name), name
    assert same(console.ask("GET", "runs/1/report", format="text", host="gpu0007"),
                "report", 1, "--host", "gpu0007")
    assert len(console.get("fleet/report")["hosts"]) == 13
    assert names(console.get("fleet/report", host="gpu0007")) == ["gpu0007"]
    for name in "text", "json", "csv", "markdown", "html":
        assert same(console.ask("GET", "comparison", side=["gpu0001", "gpu0007@1"], format=name),
                    "compare", "gpu0001", "gpu0007@1", "--format", name), name
    assert not list(fleetbw.home.glob(".download-*"))


def test_vendors_files_are_uploaded_and_compared(fleetbw, console):
    def upload(filename, slow=None, encoding="utf-8", **query):
        log = (fleetbw.folder / write_fleet(fleetbw, 1, slow=lambda host: slow)).read_text()
        return console.post("imports", log.replace("gpu0001: ", "").encode(encoding), status=201,
                            filename=filename, encoding=encoding, **query)

    name = 'Müller & <b>"co"; 50%+'
    first = upload(f"../../{name}.txt", label=["vendor=a", "price=1000"])
    assert (first["hosts"], first["run"]["started_by"]) == ([name], "ana")
    assert upload("b.txt", 0, "utf-16", host="b/1", label=["vendor=b", "price=1000"])["hosts"] == [
        "b/1"]
    for run, host in (2, name), (3, "b/1"):
        assert console.get(f"hosts/{quote(host, '')}", run=run)["name"] == host
    fleetbw("import", write_fleet(fleetbw, 1), "--host=c/1", "--label=tier=1", "--label=zone=2")
    assert console.get("hosts", search="/")["hosts"] == [{"name": "c/1", "in_inventory": False}]
    assert re.fullmatch(r"[-\w.]+", console.ask("GET", "runs/2/report", host=name)
                        .headers.get_filename(), re.ASCII)
    assert console.refused(400, "POST", "runs", {"select": {"hosts": [name]}})

    assert console.get("labels")["keys"] == ["tier", "zone"]
    assert console.get("labels", offset=1) == {"keys": ["zone"], "total": 2, "next": None}
    compared = console.get("comparison", by="vendor")
    assert compared["comparison"] == fleetbw.json("compare", "--by", "vendor")
    assert compared["answer"]
    sides = console.get("comparison", side=[name, "@3"])["comparison"]["sides"]
    assert [side["name"] for side in sides] == [name, "@3"]

    for body, query, field in ((b"hello", {"filename": "x.txt"}, "body"), (b"x", {}, "filename"),
                               (b"", {"filename": "x"}, "body"),
                               (b"\xff\xfea", {"filename": "x"}, "encoding"),
                               (b"x", {"filename": "x", "label": "price"}, "label")):
        error = console.refused(400, "POST", "imports", body, **query)
        assert error["field"] == field and "--" not in error["message"]
    assert console.get("runs")["total"] == 4


def test_metrics_hold_each_hosts_results_and_their_age(console):
    console.fleet()
    samples = [sample for family in text_string_to_metric_families(console.get("/metrics").decode())
               for sample in family.samples]

    def values(name, **labels):
        return [sample.value for sample in samples
                if sample.name == f"fleetbw_{name}" and labels.items() <= sample.labels.items()]

    assert values("bandwidth_bytes_per_second", host="gpu0007", test=H2D) == [26e9, 13e9]
    assert values("host_verdict", host="gpu0007", verdict="fail") == [1]
    assert values("finding", host="gpu0007", source="imported") == [1]
    assert values("host_label_info", key="rack", value="r1") == [1] * 4
    assert values("host_verdict", host="spare.test", verdict="unknown") == [1]
    ages = values("result_age_seconds")
    assert len(ages) == 12 and 0 <= min(ages) <= max(ages) < 600


def test_a_check_streams_its_figures_and_records_who_started_it(fleetbw, start_agent):
    console = Console(fleetbw, "-i", write_inventory(
        fleetbw, good=start_agent(model="gh200"),
        narrow=start_agent("--fault", "pcie_width:1", model="pcie-rtx4090"),
        taken=start_agent("--fault", "busy", "--fault", "nvlink_down:2")))
    quick = [test["name"] for test in console.get("tests")["tests"] if "quick" in test["suites"]]
    run = console.start_check("good narrow taken", suite="quick", labels={"ticket": "OPS-1"})
    figures, states = {}, {}
    for event, data in console.events(run, token=VIEWER):
        if event == "host":
            states[data["name"]] = data["state"]
            figures.update({(data["name"], test["name"]): test for test in data["tests"]})
    assert (event, data) == ("done", {"state": "done"})
    assert states == {"good": "done", "narrow": "done", "taken": "busy"}
    assert {test for host, test in figures if host == "good"} == set(quick)
    assert figures["narrow", H2D]["worst"] < 0.6 * figures["narrow", H2D]["best"]

    described = console.get(f"runs/{run}")
    assert (described["started_by"], described["labels"], described["tests"]) == (
        "ana", {"ticket": "OPS-1"}, quick)
    assert (described["states"], described["can_cancel"]) == ({"done": 2, "busy": 1}, False)
    for path in f"runs/{run}/findings", "fleet/findings":
        console.fleet()
        assert {(finding["host"], finding["cause"]) for finding in console.get(path)["findings"]
                } == {("narrow", "pcie_width"), ("taken", "nvlink_down")}
    assert re.search(r" ana +suite quick", fleetbw("runs").stdout)
    assert "by ana" in " ".join(fleetbw("report", status=1).stdout.split())
    assert console.refused(409, "POST", f"runs/{run}/cancel")


def test_a_multinode_check_loads_only_those_chosen(fleetbw, start_agent):
    trays = {f"tray{n}": start_agent("--seed", n, model="gb200-tray") for n in range(4)}
    console = Console(fleetbw, "-i", write_inventory(fleetbw, **trays))
    offered = console.get("tests")
    assert "multinode" in offered["suites"]
    assert ACROSS in [test["name"] for test in offered["tests"] if "multinode" in test["suites"]]
    three = {"select": {"list": "tray[0-2]"}, "suite": "multinode", "parallel": 2}
    assert console.refused(400, "POST", "runs", three)["field"] == "parallel"

    run = console.start_check("tray[0-1]", tests=[ACROSS], parallel=2)
    figures = {(data["name"], test["name"]): test for event, data in console.events(run)
               if event == "host" for test in data["tests"]}
    assert set(figures) == {("tray0", ACROSS), ("tray1", ACROSS)}
    assert all(test["worst"] > 0 for test in figures.values())
    [matrix] = console.get(f"runs/{run}/matrices")["matrices"]
    assert (matrix["hosts"], len(matrix["cells"])) == (["tray0", "tray1"], 4)
    assert ["job" in tray.log for tray in trays.values()] == [True, True, False, False]


def test_the_consoles_policy_judges_its_checks_and_the_fleet(fleetbw, start_agent):
    agent = start_agent("--fault", "pcie_width:1", model="pcie-rtx4090")
    inventory = write_inventory(fleetbw, gpu01=agent)
    fleetbw("run", "-i", inventory, "-t", H2D, status=1)
    (fleetbw.folder / "policy.yaml").write_text(
        "silence: [{cause: pcie_width, until: 2999-01-01, reason: a riser is on order}]")
    console = Console(fleetbw, "-i", inventory, "--policy", "policy.yaml")
    assert console.fleet()["summary"]["pass"] == 1
    run = console.check("gpu01", tests=[H2D])
    assert console.get("hosts/gpu01", run=run)["silenced"][0]["reason"] == "a riser is on order"
    assert "baseline" in fleetbw("console", "-i", inventory, "--baseline", "x", status=2).stderr


def await_figure(console, run):
    for event, data in console.events(run):
        if event == "host" and data["tests"]:
            return data
    pytest.fail("no figure came")


def test_a_check_outlives_its_viewer_until_it_is_cancelled(fleetbw, start_agent):
    console = Console(fleetbw, "-i", write_inventory(fleetbw, gpu01=start_agent(*SLOW)))
    run = console.start_check("gpu01", suite="full")
    first = await_figure(console, run)
    assert first["state"] == "running"
    assert first["tests"][0] in await_figure(console, run)["tests"]
    going = console.get(f"runs/{run}")
    assert (going["state"], going["can_cancel"], "summary" in going) == ("running", True, False)
    assert console.get(f"runs/{run}/hosts")["hosts"][0]["state"] == "running"
    assert console.get("hosts/gpu01", run=run)["provisional"]
    assert console.get("history/gpu01")["total"] == 0

    console.refused(403, "POST", f"runs/{run}/cancel", token=VIEWER)
    console.post(f"runs/{run}/cancel", status=202)
    assert list(console.events(run))[-1] == ("done", {"state": "cancelled"})
    host = console.get("hosts/gpu01", run=run)
    assert host["state"] == "cancelled" and host["tests"][0]["cells"]

    run = console.start_check("gpu01", suite="full")
    await_figure(console, run)
    assert console.process.stop() == 0
    assert fleetbw.json("runs")["runs"][0]["state"] == "cancelled"


def test_checks_and_streams_are_capped_and_give_their_places_back(fleetbw, start_agent):
    stuck = "--fault", "hang:0", "--step-timeout", "1h"
    hosts = {f"gpu{n}": start_agent(*stuck, model="gh200") for n in range(16)}
    console = Console(fleetbw, "-i", write_inventory(fleetbw, **hosts))
    runs = [console.start_check(name, tests=[H2D]) for name in hosts]
    refusal = console.ask("POST", "runs", {"select": {"all": True}}, status=503)
    assert "16 checks" in refusal.data["error"]["message"] and refusal.headers["Retry-After"]
    assert console.get("runs")["total"] == 16

    def follow():
        return console.open("GET", f"runs/{runs[0]}/events")[1]

    streams = [follow() for _ in range(64)]
    assert {stream.status for stream in streams} == {200}
    assert "64 clients" in console.refused(503, "GET", f"runs/{runs[1]}/events")["message"]
    streams.pop().close()
    wait_for(lambda: follow().status == 200, "room for a stream")
    console.post(f"runs/{runs[0]}/cancel", status=202)
    assert all(stream.read().endswith(b'{"state": "cancelled"}\n\n') for stream in streams)
    console.start_check("gpu0", tests=[H2D])
    assert console.process.stop() == 0
    assert [run["state"] for run in fleetbw.json("runs")["runs"][1:]] == ["cancelled"] * 16


def test_threads_that_outlast_the_console_end_cleanly(fleetbw, start_agent):
    late = fleetbw.preload(build_library("late_threads.c", fleetbw.folder))
    console = Console(fleetbw, "-i", write_inventory(fleetbw, a=start_agent(model="gh200")),
                      env=late)
    console.check("a", tests=[H2D])
    assert console.process.stop() == 0


def test_no_descriptor_is_closed_twice_while_a_check_may_open_one(fleetbw, start_agent):
    agent = start_agent(*SLOW)
    console = Console(fleetbw, "-i", write_inventory(fleetbw, gpu01=agent),
                      env=fleetbw.preload(build_library("double_close.c", fleetbw.folder)))
    console.start_check("gpu01", suite="full")
    await_figure(console, 1)
    agent.signal(signal.SIGSTOP)  # so that the check takes seconds to cancel
    assert console.process.stop() == 0
    during_the_check, _ = console.process.log.split("Run 1 is cancelled.")
    assert "closed twice" not in during_the_check


def test_a_run_of_the_command_line_can_be_followed_but_not_cancelled(fleetbw, start_agent):
    inventory = write_inventory(fleetbw, gpu01=start_agent(*SLOW))
    console = Console(fleetbw, "-i", inventory)
    command = fleetbw.start("run", "-i", inventory, "--suite", "full")
    [run] = wait_for(lambda: console.get("runs")["runs"], "the run")
    assert run["started_by"] and not run["can_cancel"]
    await_figure(console, run["id"])
    console.refused(409, "POST", f"runs/{run['id']}/cancel")
    command.signal(signal.SIGKILL)
    assert list(console.events(run["id"]))[-1] == ("done", {"state": "interrupted"})
    assert console.get(f"runs/{run['id']}")["states"] == {"interrupted": 1}


def test_the_demo_serves_a_fleet_that_can_be_checked(fleetbw):
    console = Console(fleetbw, "--console", "--hosts", 2, command="demo")
    fleet = console.fleet()
    assert [fleet["summary"][key] for key in ("hosts", "simulated", "fail")] == [2, 2, 1]
    [finding] = console.get("fleet/findings")["findings"]
    run = console.start_check(finding["host"], suite="full")
    await_figure(console, run)
    console.post(f"runs/{run}/cancel", status=202)
    assert list(console.events(run))[-1] == ("done", {"state": "cancelled"})
    assert [again["id"] for again in console.get(f"runs/{run}/findings")["findings"]] == [
        finding["id"]]
    agents = network.children(console.process.pid)
    assert [b"--pace=2" in Path(f"/proc/{pid}/cmdline").read_bytes() for pid in agents] == [
        True, True]
    assert console.process.stop() == 0
    assert "--console" in fleetbw("demo", "--listen", "127.0.0.1:0", status=2).stderr
