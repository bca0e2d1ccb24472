"""The demo's two forms: with a daemon of its own, or as traffic into Kafka for a daemon that runs elsewhere."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from monitor.demo.stage import topic
from monitor.demo.traffic import Send
from monitor.events import RaisedAlarm
from monitor.formats.decoded import Messages
from monitor.service import Service
from monitor.store import judgements

LATEST_ALARMS = 20


def into_daemon(service: Service) -> Send:
    def send(model: str, kind: str, values: list[bytes]) -> None:
        watched = service.models[model]
        (watched.take_posted_labels if kind == "labels" else watched.take_posted)(Messages(values))

    return send


@contextmanager
def into_kafka(servers: Sequence[str]) -> Iterator[Send]:
    from kafka import KafkaProducer

    producer = KafkaProducer(bootstrap_servers=list(servers), linger_ms=20)

    def send(model: str, kind: str, values: list[bytes]) -> None:
        for receipt in [producer.send(topic(model, kind), value) for value in values]:
            receipt.get()

    try:
        yield send
    finally:
        producer.close()


class AlarmReader:
    """Follows the alarms that the daemon has stored."""

    def __init__(self, service: Service) -> None:
        self._service, self._seen = service, dict.fromkeys(service.models, 0)

    def news(self) -> Iterator[tuple[str, RaisedAlarm]]:
        for model, seen in self._seen.items():
            with self._service.store.reading(model) as scope:
                latest = judgements.latest_alarms(scope, RaisedAlarm, LATEST_ALARMS)
            yield from ((model, raised) for number, raised in latest.items() if number > seen)
            self._seen[model] = max(latest, default=seen)
