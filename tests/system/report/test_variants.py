"""Figures of one test that cannot be compared get no common median or range."""

import copy
import re

import pytest

from console_api import Console
from test_html import import_fleet, simulate

TEST = "soak_compute_fp32"
OLD, NEW = f"{TEST} (method 1)", f"{TEST} (method 2)"


@pytest.fixture
def upgrading(fleetbw):
    """Imports hosts by number. The even ones read 40 by method 1, the odd ones 10 by method 2."""
    [model] = fleetbw.json(*simulate("gh200", work=("--soak", 1)))["hosts"]
    fleetbw("prune", "--host", model["name"])

    def host(number):
        clone = {**copy.deepcopy(model), "name": f"n{number}"}
        [test] = (test for test in clone["tests"] if test["name"] == TEST)
        test["method_version"], figure = (2, 10) if number % 2 else (1, 40)
        test["cells"][0].update(value=figure, peak=figure)
        return clone

    return lambda numbers: import_fleet(fleetbw, map(host, numbers))


def rows(text):
    return re.findall(rf"({TEST} \(method \d\))[ |]+TFLOP/s[ |]+([\d.]+)[ |]+([-\d.]+)",
                      text.replace("\\", ""))


def test_each_method_has_its_own_summary(fleetbw, upgrading, chromium):
    upgrading(range(12))
    for view in [], ["--fleet"]:
        for name in "text", "markdown":
            text = fleetbw("report", *view, "--format", name, status=None).stdout
            assert rows(text) == [(OLD, "40.00", "40.00-40.00"), (NEW, "10.00", "10.00-10.00")]
    for cohorts in (fleetbw.json("report", status=None)["cohorts"],
                    Console(fleetbw, "-w", "127.0.0.1").get("runs/2")["cohorts"]):
        assert [(test["variant"], test["hosts"], test["lowest"], test["highest"])
                for test in cohorts[0]["tests"] if test["name"] == TEST] == [
                    ("method 1", 6, 40, 40), ("method 2", 6, 10, 10)]
    metrics = fleetbw("report", "--format", "prometheus", status=None).stdout
    assert re.search(rf'limit_ratio{{host="n0".*test="{TEST}",variant="method 1"', metrics)

    page = fleetbw.folder / "page.html"
    fleetbw("report", "--format", "html", "-o", page, status=None)
    chromium.open(page.as_uri(), ".tile")
    assert len(chromium.find(".tile.shade0")) == 12
    assert {OLD, NEW} <= set(chromium.texts("#tests figcaption b"))


@pytest.mark.parametrize("numbers", [(0, 1), (1, 2), range(1, 13)])
def test_the_methods_stand_apart_and_in_order_whichever_comes_first(fleetbw, upgrading, numbers):
    upgrading(numbers)
    text = fleetbw("report", status=None).stdout
    assert [row[:2] for row in rows(text)] == [(OLD, "40.00"), (NEW, "10.00")]
