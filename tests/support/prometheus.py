"""Prometheus and Alertmanager on loopback, with the compose file's settings at a quicker pace."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
from ruamel.yaml import YAML

from tests.servers.process import Server, free_port
from tests.support.programs import require

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
ALERTS = DEPLOY / "prometheus/alerts.yml"


def load_yaml(source):
    return YAML(typ="safe").load(source)


def alert_rules():
    return [rule for group in load_yaml(ALERTS)["groups"] for rule in group["rules"]]


def _saved(settings, path):
    path.write_text(json.dumps(settings))
    return path


class Prometheus(Server):
    def __init__(self, folder, daemon, alertmanager=None):
        self.address = f"127.0.0.1:{free_port()}"
        settings = load_yaml(DEPLOY / "compose/prometheus.yml")
        settings["global"] = {"scrape_interval": "500ms", "evaluation_interval": "1s"}
        settings["rule_files"] = [str(ALERTS)]
        settings["scrape_configs"][0]["static_configs"] = [{"targets": [f"127.0.0.1:{daemon.port}"]}]
        receivers = [{"targets": [alertmanager.address]}] if alertmanager else []
        settings["alerting"]["alertmanagers"][0]["static_configs"] = receivers
        flags = [
            f"--config.file={_saved(settings, folder / 'prometheus.yml')}",
            f"--storage.tsdb.path={folder / 'prometheus'}",
            f"--web.listen-address={self.address}",
        ]
        super().__init__([require("prometheus"), *flags], folder / "prometheus.log", "ready to receive web requests")

    def ask(self, path, **parameters):
        answer = httpx.get(f"http://{self.address}/api/v1/{path}", params=parameters, trust_env=False, timeout=60)
        assert answer.is_success, f"{parameters}: {answer.text}"
        return answer.json()["data"]


class Alertmanager(Server):
    def __init__(self, folder, webhook):
        self.address = f"127.0.0.1:{free_port()}"
        settings = load_yaml(DEPLOY / "compose/alertmanager.yml")
        settings["route"] |= {"group_wait": "0s", "group_interval": "1s"}
        for receiver in settings["receivers"]:
            receiver["webhook_configs"] = [{"url": webhook.url}]
        flags = [
            f"--config.file={_saved(settings, folder / 'alertmanager.yml')}",
            f"--storage.path={folder / 'alertmanager'}",
            f"--web.listen-address={self.address}",
            "--cluster.listen-address=",
        ]
        super().__init__([require("prometheus-alertmanager"), *flags], folder / "alertmanager.log", "Listening on")


class Webhook:
    """Keeps each alert that it is sent, with its `receiver`."""

    def __init__(self):
        alerts = self.alerts = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                alerts.extend(alert | {"receiver": body["receiver"]} for alert in body["alerts"])
                self.send_response(204)
                self.end_headers()

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def latest(self, name, model):
        wanted = {"alertname": name, "model": model}.items()
        return next((alert for alert in reversed(self.alerts) if wanted <= alert["labels"].items()), None)
