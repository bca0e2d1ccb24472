"""The daemon's pipeline over batches that are already at hand."""

from collections.abc import Iterable, Iterator

from monitor.events import Event
from monitor.formats.decoded import Decoded
from monitor.pipeline.delivery import Delivery
from monitor.pipeline.intake import Intake
from monitor.pipeline.judge import Judge

STREAM = "file"


def replay(intake: Intake, judge: Judge, batches: Iterable[tuple[Decoded, int]]) -> Iterator[list[Event]]:
    """The events of each batch, and last those of the final window."""
    for decoded, messages in batches:
        _, events = intake.take(intake.screen(decoded), Delivery(STREAM, messages))
        yield [*events, *judge.step()]
    while (taken := intake.take_unpaired(waited_seconds=0))[0]["records"]:
        yield taken[1]
    yield [*judge.drain(), *judge.close_window()]
    judge.tidy()
    judge.publish()
