"""Writing messages, and learning what became of each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from kafka import KafkaProducer, errors

from monitor.formats.decoded import Headers
from monitor.sources.kafka.clients import Clients

# The fault is in the message, and would be there at every try. A compacted topic calls one with no key invalid.
REFUSALS = (
    errors.MessageSizeTooLargeError,
    errors.RecordListTooLargeError,
    errors.InvalidRecordError,
    errors.InvalidTimestampError,
)


class SendingError(Exception):
    """Some messages were not written, and may be at another try."""


class Outgoing(NamedTuple):
    topic: str
    value: bytes | None
    key: bytes | None
    headers: Headers | None = None
    timestamp: int | None = None


@dataclass
class Outcome:
    sent: list[int] = field(default_factory=list)
    refused: dict[int, str] = field(default_factory=dict)
    trouble: str | None = None  # why the rest were neither


class Sender:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._producer: KafkaProducer | None = None

    def reach(self, topic: str) -> KafkaProducer:
        """A producer that knows the topic's partitions."""
        try:
            self._producer = self._producer or self._clients.producer()
            self._producer.partitions_for(topic)
        except errors.KafkaTimeoutError:
            raise SendingError(f"cannot write to {topic}: it does not exist, or the broker is away") from None
        except errors.KafkaError as error:
            raise SendingError(f"cannot write to {topic}: {error}") from None
        return self._producer

    def send(self, messages: Mapping[int, Outgoing]) -> Outcome:
        """Waits for the broker's answers, which come back under the messages' numbers."""
        outcome = Outcome()
        if messages:
            for topic in sorted({message.topic for message in messages.values()}):
                producer = self.reach(topic)
            _send(producer, messages, outcome)
            for number in list(outcome.refused):  # a whole batch is refused for one message, so try each alone
                del outcome.refused[number]
                if not outcome.trouble:
                    _send(producer, {number: messages[number]}, outcome)
        if outcome.trouble:
            self.close()  # the next producer reads the secrets and the topics afresh
        return outcome

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            producer.close()


def _send(producer: KafkaProducer, messages: Mapping[int, Outgoing], outcome: Outcome) -> None:
    answers = {}
    for number, (topic, value, key, headers, timestamp) in messages.items():
        try:
            answers[number] = producer.send(topic, value, key, headers, timestamp_ms=timestamp)
        except REFUSALS as error:
            outcome.refused[number] = type(error).__name__
    if len(answers) == 1:  # with more, `flush` fails if the client has to split a batch that is too large
        producer.flush()
    for number, answer in answers.items():
        try:
            answer.get()
        except REFUSALS as error:
            outcome.refused[number] = type(error).__name__
        except errors.KafkaError as error:
            outcome.trouble = f"cannot write to {messages[number].topic}: {type(error).__name__}"
        else:
            outcome.sent.append(number)
