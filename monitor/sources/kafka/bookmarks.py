"""Keeping the store's streams true to the partitions: where each is, where it ends, and whether the judge must wait."""

import logging
from collections.abc import Callable, Collection, Mapping

from kafka import TopicPartition

from monitor.sources.kafka.topics import NO_ID, Topics, stream_name
from monitor.store import streams
from monitor.store.scope import Scope
from monitor.store.streams import Stream, Totals

Offsets = Mapping[TopicPartition, int]

log = logging.getLogger(__name__)


def register(
    scope: Scope, topics: Topics, starts: Offsets, ends: Offsets, confirm_topics: Callable[[], None]
) -> dict[TopicPartition, int]:
    """Give every partition its stream, whoever reads it, so that the judge waits for all. Returns their positions."""
    partitions = {stream_name(partition): partition for partition in topics.generations}
    known = [stream.name for stream in streams.everything(scope) if stream.generation]
    locked = {name: streams.lock(scope, name) for name in sorted({*known, *partitions})}
    generations = {name: topics.generations[partition] for name, partition in partitions.items()}
    if any(_is_out_of_date(stream, generations.get(name)) for name, stream in locked.items()):
        confirm_topics()  # under the locks, or a slow replica could undo what another has learned since

    # When a silence ends, one partition's first records may just be ahead of the others', and their reader may be gone.
    ordered = {name: stream for name, stream in locked.items() if stream.ordered and name in partitions}
    silence_ends = all(stream.idle for stream in ordered.values()) and any(
        stream.position < ends[partitions[name]] for name, stream in ordered.items()
    )
    positions = {}
    for name, stream in locked.items():
        if (partition := partitions.get(name)) is None:
            _retire(scope, stream, was_deleted=name.rpartition("/")[0] in topics.wanted)
            continue
        position = stream.position
        if _is_out_of_date(stream, generations[name]):
            position = starts[partition]
            if stream.generation:
                log.warning("%s: %s was deleted and created again, and is read from its start", scope.model, name)
                _lose(scope, stream, stream.lag)
        streams.save(
            scope,
            name,
            generation=generations[name],
            position=position,
            end_position=ends[partition],
            ordered=partition.topic in topics.of_records,
            idle=stream.idle and position >= ends[partition] and not silence_ends,
            backlog_end=min(stream.backlog_end, ends[partition]),
        )
        positions[partition] = position
    return positions


def note_backlog(scope: Scope, partitions: Collection[TopicPartition], ends: Offsets) -> None:
    """What was there before its reader is history."""
    for partition in partitions:
        streams.save(scope, stream_name(partition), backlog_end=ends[partition])


def move(scope: Scope, stream: Stream, position: int) -> None:
    """Go on from elsewhere, since the broker no longer has the stream's position."""
    if position < stream.position:
        log.warning("%s: Kafka has lost %s from offset %d, where reading goes on", scope.model, stream.name, position)
    _lose(scope, stream, max(position - stream.position, 0))
    streams.save(scope, stream.name, position=position)


def _is_out_of_date(stream: Stream, generation: str | None) -> bool:
    if generation is None:
        return stream.ordered or stream.lag > 0
    return not stream.generation or (stream.generation != generation and NO_ID not in (stream.generation, generation))


def _retire(scope: Scope, stream: Stream, was_deleted: bool) -> None:
    """Its position is kept, in case the settings name its topic again."""
    if was_deleted:
        _lose(scope, stream, stream.lag)
    streams.save(scope, stream.name, ordered=False, end_position=stream.position, backlog_end=0)


def _lose(scope: Scope, stream: Stream, count: int) -> None:
    if count:
        log.error("%s: Kafka deleted %d messages of %s before they were read", scope.model, count, stream.name)
        streams.save(scope, stream.name, stream.totals + Totals({"expired": count}))
