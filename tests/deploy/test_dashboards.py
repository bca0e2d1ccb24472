"""The dashboards' JSON: the rules of Grafana's linter, and every query and link against the demo."""

import json
import re
import time

import pytest

from grafana import generate
from monitor.metrics.catalogue import FAMILIES
from tests.support.daemon import RunningDaemon, wait_until
from tests.support.prometheus import Prometheus

BOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(generate.FOLDER.glob("*.json"))}
DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
DEMO_MODELS = ("loans", "assistant", "deliveries")


@pytest.fixture(params=BOARDS)
def board(request):
    return BOARDS[request.param]


def panels(board):
    return [panel for panel in board["panels"] if panel["type"] != "row"]


def targets(board):
    return [target for panel in panels(board) for target in panel["targets"]] + board["annotations"]["list"]


def variables(board):
    return {variable["name"]: variable for variable in board["templating"]["list"]}


def filled(text, model):
    """As Grafana would send it, with every job and instance chosen."""
    values = {"job": ".+", "instance": ".+", "model": model, "__rate_interval": "4s", "__range": "10m"}
    return re.sub(r"\$(\w+)", lambda name: values[name[1]], text)


def test_the_committed_files_are_current():
    committed = {path: path.read_text() for path in generate.FOLDER.iterdir()}
    assert committed == generate.files(), "run: python -m grafana.generate"


def test_the_variables_are_as_the_linter_asks(board):
    found = variables(board)
    assert [found["datasource"][key] for key in ("type", "query", "label")] == [
        "datasource",
        "prometheus",
        "Data source",
    ]
    for name in ("job", "instance"):
        wanted = {"type": "query", "label": name.title(), "multi": True, "allValue": ".+", "datasource": DATASOURCE}
        assert {key: found[name][key] for key in wanted} == wanted
    assert {variable["refresh"] for variable in found.values() if variable["type"] == "query"} == {2}
    assert board["editable"] is False


def test_each_panel_is_described_and_has_a_place_of_its_own(board):
    for panel in panels(board):
        assert all([panel["title"], panel["description"], panel["fieldConfig"]["defaults"]["unit"], panel["targets"]])
        assert panel["datasource"] == DATASOURCE
        assert len({target["refId"] for target in panel["targets"]}) == len(panel["targets"])
    assert len({panel["id"] for panel in board["panels"]}) == len(board["panels"])
    cells = [
        (place["x"] + across, place["y"] + down)
        for place in (panel["gridPos"] for panel in board["panels"])
        for across in range(place["w"])
        for down in range(place["h"])
    ]
    assert sorted(cells) == [(across, down) for across in range(24) for down in range(len(cells) // 24)]


def test_each_query_is_scoped_and_counters_are_only_rated(board):
    for target in targets(board):
        assert target["datasource"] == DATASOURCE
        selectors = re.findall(r"(\w+\()?(driftgate_\w+)(\{.*?\})?(\[.*?\])?", target["expr"])
        assert selectors
        for function, metric, matchers, window in selectors:
            assert matchers.startswith('{job=~"$job", instance=~"$instance"')
            assert ((function, window) == ("rate(", "[$__rate_interval]")) == (FAMILIES[metric].type == "counter")


def test_a_model_reads_in_the_order_of_its_data():
    rows = [panel["title"] for panel in BOARDS["driftgate-model"]["panels"] if panel["type"] == "row"]
    assert rows == ["Health", "Traffic", "Unfit records", "Drift", "Accuracy", "Diagnosis", "Labelling", "Harvest"]


def test_every_query_variable_and_link_finds_data_in_the_demo(tmp_path):
    with RunningDaemon(tmp_path, "--speed", 3, command="demo") as demo, Prometheus(tmp_path, demo) as prometheus:
        started = time.time()
        wait_until(lambda: "That is the story" in demo.log, 180)

        def series(target, model):
            span = {"start": started, "end": time.time(), "step": 0.5}
            return prometheus.ask("query_range", query=filled(target["expr"], model), **span)["result"]

        def has_data(board, target):
            models = [".+"] if variables(board)["model"]["multi"] else DEMO_MODELS
            found = [one for model in models for one in series(target, model)]
            assert all(value not in ("NaN", "+Inf", "-Inf") for one in found for _, value in one["values"])
            legend = {*re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", ""))}
            return any(legend <= one["metric"].keys() for one in found)

        empty, deadline = [(board, target) for board in BOARDS.values() for target in targets(board)], time.time() + 120
        while empty and time.time() < deadline:
            empty = [query for query in empty if not has_data(*query)]
            time.sleep(0.5)
        assert [target["expr"] for _, target in empty] == []

        for variable in variables(BOARDS["driftgate-model"]).values():
            if asked := re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]):
                assert prometheus.ask(f"label/{asked[2]}/values", **{"match[]": filled(asked[1], "")})

        links = {*re.findall(r'"\$\{pages:raw\}(.*?)"', json.dumps(BOARDS))}
        values = {"model": "loans", "kind": "data_drift", "assumption": "required", "field": "income"}
        urls = [re.sub(r"\$\{(?:__field\.labels\.)?(\w+)\}", lambda name: values[name[1]], link) for link in links]
        assert {url: demo.http.get(url).status_code for url in urls} == dict.fromkeys(urls, 200) != {}
