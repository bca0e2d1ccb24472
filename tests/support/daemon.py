"""`driftgate run` as a process of its own, on a free loopback port."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.servers.process import free_port

DRIFTGATE = str(Path(sys.executable).with_name("driftgate"))


def wait_until(condition, seconds=60):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.1)
    return value


class RunningDaemon:
    def __init__(self, folder, *flags, command="run", environment=None):
        self.port = free_port()
        self.url, self.log_file = f"http://127.0.0.1:{self.port}", folder / f"daemon-{self.port}.log"
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        with self.log_file.open("wb") as log:
            words = [DRIFTGATE, command, "--listen", f"127.0.0.1:{self.port}", *map(str, flags)]
            self.process = subprocess.Popen(
                words, cwd=folder, stdout=log, stderr=log, env=os.environ | (environment or {})
            )

    def __enter__(self):
        try:
            wait_until(lambda: self.answers("/healthz"))
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self.http.close()

    @property
    def log(self):
        return self.log_file.read_text()

    def answers(self, path):
        assert self.process.poll() is None, self.log
        try:
            return self.http.get(path).is_success
        except httpx.TransportError:
            return False

    def post(self, path, messages):
        return self.http.post(path, content=b"\n".join(messages), headers={"content-type": "application/x-ndjson"})

    def samples(self):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        """The sum of the matching series, or None if there is none."""
        values = [
            sample.value for sample in self.samples() if sample.name == name and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def summary(self, **parameters):
        return self.http.get("/v1/status", params=parameters).json()[-1]

    def stop(self):
        """Returns the exit code."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()
