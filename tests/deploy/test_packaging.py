"""The image, the compose file, the chart and the unit, as far as they can be checked with no engine or cluster."""

import json
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from typer.main import get_command

from monitor.cli.main import app
from monitor.web.guard import OPEN_PATHS, TOKEN_VARIABLE
from tests.servers.process import run
from tests.support.programs import require, require_from_conda
from tests.support.prometheus import DEPLOY, ROOT, alert_rules, load_yaml

CHART = DEPLOY / "helm/driftgate"
OPERATOR = ("--api-versions", "monitoring.coreos.com/v1")


@pytest.fixture
def helm():
    return require_from_conda("helm", "kubernetes-helm")


@pytest.fixture
def render(helm):
    def objects(*flags, **values):
        words = [helm, "template", "shop", CHART, "--namespace", "ml", "--values", "-", *flags]
        documents = YAML(typ="safe").load_all(run(*words, input=json.dumps(values)))
        return {(each["kind"], each["metadata"]["name"].removeprefix("shop-driftgate")): each for each in documents}

    return objects


@pytest.fixture
def services():
    compose = require_from_conda("docker-compose", "docker-compose")
    return json.loads(run(compose, "--file", DEPLOY / "compose/compose.yaml", "config", "--format", "json"))["services"]


def pod(objects):
    return objects["Deployment", ""]["spec"]["template"]["spec"]


def environment(objects):
    return {entry["name"]: entry for entry in pod(objects)["containers"][0]["env"]}


def test_every_variable_is_one_that_the_daemon_reads():
    read = {TOKEN_VARIABLE, *(option.envvar for option in get_command(app).commands["run"].params)}
    texts = [path.read_text() for path in DEPLOY.rglob("*") if path.is_file()]
    assert {name for text in texts for name in re.findall(r"DRIFTGATE_[A-Z_]+", text)} == read - {None}


def test_the_image_gets_all_that_the_wheel_needs_and_runs_as_the_charts_user():
    let_in = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    assert {"pyproject.toml", "README.md", "filters", "monitor"} <= let_in
    user = load_yaml(CHART / "values.yaml")["podSecurityContext"]["runAsUser"]
    assert re.findall(r"^USER (.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE) == [str(user)] != ["0"]


def test_compose_publishes_on_loopback_and_mounts_what_exists(services):
    assert {"kafka", "driftgate", "prometheus", "alertmanager", "grafana", "traffic"} <= services.keys()
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]
    assert all(Path(mount["source"]).exists() for mount in mounts if mount["type"] == "bind")


def test_compose_services_find_each_other(services):
    settings = [*DEPLOY.glob("compose/prometheus.yml"), *ROOT.glob("grafana/provisioning/datasources/*")]
    addresses = {address for path in settings for address in re.findall(r"([a-z]+):(\d{4})\b", path.read_text())}
    assert addresses == {
        (name, str(services[name]["ports"][0]["target"])) for name in ("driftgate", "alertmanager", "prometheus")
    }
    mounted = {mount["target"]: Path(mount["source"]) for mount in services["grafana"]["volumes"]}
    provider = load_yaml(ROOT / "grafana/provisioning/dashboards/driftgate.yml")["providers"][0]
    home = Path(services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert (mounted[provider["options"]["path"]] / home.relative_to(provider["options"]["path"])).is_file()


def test_the_chart_passes_lint(helm):
    run(helm, "lint", "--strict", CHART, "--set", "serviceMonitor.enabled=true,prometheusRule.enabled=true")
    assert load_yaml(CHART / "Chart.yaml")["appVersion"] == version("driftgate")


def test_by_default_one_daemon_keeps_sqlite_on_a_claim_and_needs_no_operator(render):
    objects = render()
    assert {kind for kind, _ in objects} == {"Deployment", "Service", "Secret", "PersistentVolumeClaim", "ConfigMap"}
    assert objects["Deployment", ""]["spec"]["strategy"] == {"type": "Recreate"}
    assert {"name": "state", "persistentVolumeClaim": {"claimName": "shop-driftgate-state"}} in pod(objects)["volumes"]
    assert objects["PersistentVolumeClaim", "-state"]["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}
    token = environment(objects)[TOKEN_VARIABLE]["valueFrom"]["secretKeyRef"]
    assert token["name"] == objects["Secret", "-token"]["metadata"]["name"]
    assert objects["Secret", "-token"]["data"][token["key"]] != render()["Secret", "-token"]["data"][token["key"]]


def test_replicas_need_postgres(render):
    with pytest.raises(RuntimeError, match=r"Set postgres\.existingSecret"):
        render(replicas=2)
    objects = render(replicas=2, postgres={"existingSecret": "database"}, token={"existingSecret": "mine"})
    assert environment(objects)["DRIFTGATE_STATE"]["valueFrom"] == {"secretKeyRef": {"name": "database", "key": "url"}}
    assert not {"Secret", "PersistentVolumeClaim"} & {kind for kind, _ in objects}


def test_volumes_and_secrets_of_the_users_reach_the_container(render):
    password = {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "kafka", "key": "password"}}}
    objects = render(
        kafka="a:9092,b:9092",
        env=[password],
        settingsVolume={"persistentVolumeClaim": {"claimName": "settings"}},
        extraVolumes=[{"name": "tls", "secret": {"secretName": "kafka"}}],
        extraVolumeMounts=[{"name": "tls", "mountPath": "/run/kafka"}],
    )
    mounts = {mount["name"]: mount["mountPath"] for mount in pod(objects)["containers"][0]["volumeMounts"]}
    assert [volume["name"] for volume in pod(objects)["volumes"]] == list(mounts)
    assert (mounts["settings"], mounts["tls"]) == ("/etc/driftgate", "/run/kafka")
    assert environment(objects)["PASSWORD"] == password
    assert environment(objects)["DRIFTGATE_KAFKA"]["value"] == "a:9092,b:9092"


def test_a_pod_that_waits_for_kafka_is_neither_restarted_nor_left_unscraped(render):
    objects = render(*OPERATOR)
    container = pod(objects)["containers"][0]
    paths = [container[f"{probe}Probe"]["httpGet"]["path"] for probe in ("startup", "liveness", "readiness")]
    assert paths == ["/healthz", "/healthz", "/readyz"]
    assert {*paths} <= {*OPEN_PATHS}
    wanted = objects["ServiceMonitor", ""]["spec"]["selector"]["matchLabels"].items()
    services = [each for (kind, _), each in objects.items() if kind == "Service"]
    [scraped] = [service for service in services if wanted <= service["metadata"]["labels"].items()]
    assert scraped["spec"]["publishNotReadyAddresses"]
    assert scraped["spec"]["selector"] == objects["Deployment", ""]["spec"]["template"]["metadata"]["labels"]


def test_the_charts_rules_are_the_files_but_see_only_their_release(render, tmp_path):
    choices = {"runbookUrl": "https://example.org/runbook", "disabled": ["DriftgateNoTraffic"]}
    spec = render(*OPERATOR, prometheusRule=choices)["PrometheusRule", ""]["spec"]
    rules = [rule for group in spec["groups"] for rule in group["rules"]]
    originals = [rule for rule in alert_rules() if rule["alert"] != "DriftgateNoTraffic"]
    own = 'job="shop-driftgate-metrics", namespace="ml"'
    for rule, original in zip(rules, originals, strict=True):
        assert rule["annotations"]["runbook_url"] == f"https://example.org/runbook#{original['alert'].lower()}"
        assert rule["expr"].count(own) == len(re.findall(r"driftgate_\w+|\bup\{", original["expr"]))
    (tmp_path / "rules.yml").write_text(json.dumps(spec))
    run(require("promtool", "prometheus"), "check", "rules", tmp_path / "rules.yml")


def test_the_charts_dashboards_link_to_the_pages_where_they_are(render):
    files = render(dashboards={"pagesUrl": "https://example.org/"})["ConfigMap", "-dashboards"]["data"]
    for path in ROOT.glob("grafana/dashboards/*.json"):
        moved = path.read_text().replace("http://127.0.0.1:9464", "https://example.org")
        assert json.loads(files.pop(path.name)) == json.loads(moved) != json.loads(path.read_text())
    assert not files


def test_systemd_has_nothing_to_say_about_the_unit():
    words = [require("systemd-analyze", "systemd"), "verify", DEPLOY / "systemd/driftgate.service"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0
    assert "driftgate" not in done.stderr  # a misspelt key is only a warning
