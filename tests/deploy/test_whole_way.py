"""Drifting traffic, Kafka, the daemon, Prometheus, Alertmanager and a webhook, as the compose file wires them."""

import subprocess
from contextlib import ExitStack

from tests.support.daemon import DRIFTGATE, RunningDaemon, wait_until
from tests.support.prometheus import DEPLOY, Alertmanager, Prometheus, Webhook, load_yaml

SERVICES = load_yaml(DEPLOY / "compose/compose.yaml")["services"]
SECONDS = 300


def test_drift_makes_a_ticket_and_changed_answers_page(kafka, empty_folder):
    folder = empty_folder.path
    here = {"/etc/driftgate": folder, "kafka:9092": kafka.address, "0.1": "4", "${DRIFTGATE_TOKEN:-demo}": "demo"}

    def command(service):
        return [str(here.get(word, word)) for word in SERVICES[service]["command"]]

    empty_folder.run(*command("settings"))
    empty_folder.run(*command("settings"))  # as at a second `up`
    environment = {name: here[value] for name, value in SERVICES["driftgate"]["environment"].items()}
    with ExitStack() as stack:
        webhook = stack.enter_context(Webhook())
        alertmanager = stack.enter_context(Alertmanager(folder, webhook))
        daemon = stack.enter_context(RunningDaemon(folder, environment=environment))
        prometheus = stack.enter_context(Prometheus(folder, daemon, alertmanager))
        wait_until(lambda: prometheus.ask("query", query="driftgate_alarm == 0")["result"])
        assert not webhook.alerts

        traffic = stack.enter_context(subprocess.Popen([DRIFTGATE, *command("traffic")], stdout=subprocess.DEVNULL))
        stack.callback(traffic.kill)
        page = wait_until(lambda: webhook.latest("DriftgateConceptDrift", "loans"), SECONDS)
        ticket = wait_until(lambda: webhook.latest("DriftgateDataDrift", "loans"), SECONDS)
        rules = [rule for group in prometheus.ask("rules")["groups"] for rule in group["rules"]]

    assert (ticket["receiver"], page["receiver"]) == ("ticket", "page")
    assert " age. " in ticket["annotations"]["description"]
    assert page["labels"].keys() == {"alertname", "job", "kind", "model", "severity"}
    assert {alert["labels"]["model"] for alert in webhook.alerts if alert["receiver"] == "page"} <= {
        "loans",
        "assistant",
    }
    assert [rule["name"] for rule in rules if rule["health"] == "err"] == []
