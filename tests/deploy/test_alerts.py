import re

import pytest

from monitor.metrics.catalogue import FAMILIES
from monitor.report import KINDS
from tests.servers.process import run
from tests.support.programs import require
from tests.support.prometheus import ALERTS, DEPLOY, ROOT, alert_rules, load_yaml

RULES = {rule["alert"]: rule for rule in alert_rules()}
CASES = ALERTS.with_name("alerts_test.yml")


def test_the_rules_pass_their_own_cases():
    run(require("promtool", "prometheus"), "test", "rules", CASES)


def test_alertmanager_accepts_its_settings():
    run(require("amtool", "prometheus-alertmanager"), "check-config", DEPLOY / "compose/alertmanager.yml")


def test_each_alert_has_a_case_that_fires_and_one_that_does_not():
    cases = [case for test in load_yaml(CASES)["tests"] for case in test["alert_rule_test"]]
    covered = {(case["alertname"], bool(case["exp_alerts"])) for case in cases}
    assert covered == {(name, fires) for name in RULES for fires in (True, False)}


def test_the_runbook_has_an_entry_for_each_alert_and_no_other():
    entries = re.findall(r"^### (\w+)\n\n(Page|Ticket)\.", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    ways = {"critical": "Page", "warning": "Ticket"}
    assert entries == [(name, ways[rule["labels"]["severity"]]) for name, rule in RULES.items()]


@pytest.mark.parametrize("name", RULES)
def test_an_alert_is_complete_and_reads_real_metrics(name):
    annotations = RULES[name]["annotations"]
    assert re.fullmatch(r"Driftgate([A-Z][a-z]+)+", name)
    assert annotations.keys() == {"summary", "description", "runbook_url"}
    assert annotations["runbook_url"] == f"docs/runbook.md#{name.lower()}"
    selectors = re.findall(r"(driftgate_\w+)(?:\{(.*?)\})?", RULES[name]["expr"] + annotations["description"])
    assert selectors
    for metric, matchers in selectors:
        assert {*re.findall(r"(\w+)=", matchers)} <= {"job", *FAMILIES[metric].labels}


def test_confirmed_harm_pages_and_drift_makes_a_ticket():
    severities = {
        kind: [rule["labels"]["severity"] for rule in RULES.values() if f'alarm{{kind="{kind}"' in rule["expr"]]
        for kind in KINDS
    }
    assert severities == {
        "accuracy_decay": ["critical"],
        "concept_drift": ["critical"],
        "data_drift": ["warning"],
        "unfit_rate": ["warning"],
    }
