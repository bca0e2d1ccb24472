"""Passing each message on to the topic for its verdict. That comes before storing it, and so happens at least once."""

import logging
from collections import defaultdict

import msgspec

from filters.verdicts import Reason
from monitor.config import ModelSettings
from monitor.pipeline.model import Screened
from monitor.service import FAULTS_SHOWN
from monitor.sources.kafka.fetched import Fetched
from monitor.sources.kafka.sender import Outgoing, Sender, SendingError

SOURCE_HEADER, REASONS_HEADER = "driftgate.source", "driftgate.reasons"
MOST_REASONS = 20

log = logging.getLogger(__name__)


class Forwarder:
    def __init__(self, model: str, settings: ModelSettings, sender: Sender) -> None:
        self._model, self._sender = model, sender
        self._fit_topic, self._unfit_topic = settings.fit_topic, settings.unfit_topic
        # By partition and offset, until the batch is stored: whether the message was taken or refused for good.
        # Without it, each try against a full disk would send the batch again.
        self._taken: dict[str, dict[int, bool]] = defaultdict(dict)

    def forward(self, stream: str, batch: Fetched, screened: Screened) -> int:
        """Returns how many messages their topic will never take."""
        if not (self._fit_topic or self._unfit_topic):
            return 0
        reasons: dict[int, list[Reason]] = defaultdict(list)
        for row, its_reasons in sorted(screened.verdicts.reasons.items()):
            reasons[int(screened.decoded.message[row])] += its_reasons

        taken, outgoing = self._taken[stream], {}
        for place, offset in enumerate(batch.offsets):
            topic = self._unfit_topic if place in reasons else self._fit_topic
            if topic and batch.values[place] is not None and offset not in taken:
                outgoing[offset] = _copy(batch, place, topic, f"{stream}@{offset}", reasons.get(place))
        outcome = self._sender.send(outgoing)
        taken |= dict.fromkeys(outcome.sent, True) | dict.fromkeys(outcome.refused, False)
        for offset, error in list(outcome.refused.items())[:FAULTS_SHOWN]:
            log.error(
                "%s: %s@%d is not forwarded to %s: %s", self._model, stream, offset, outgoing[offset].topic, error
            )
        if outcome.trouble:
            raise SendingError(outcome.trouble)
        return sum(taken.get(offset) is False for offset in batch.offsets)

    def forget(self, stream: str) -> None:
        self._taken.pop(stream, None)


def _copy(batch: Fetched, place: int, topic: str, source: str, reasons: list[Reason] | None) -> Outgoing:
    headers = [(name, value or b"") for name, value in batch.headers[place]]  # the client cannot write a null one
    headers.append((SOURCE_HEADER, source.encode()))
    if reasons:
        headers.append((REASONS_HEADER, msgspec.json.encode(reasons[:MOST_REASONS])))
    stamp = batch.timestamps[place]
    return Outgoing(topic, batch.values[place], batch.keys[place], headers, stamp if stamp >= 0 else None)
