"""Reading one model's topics, for as long as the connection lasts and the topics stay as they are."""

import math
import time
from collections.abc import Collection
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaAdminClient, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.errors import LogTruncationError, OffsetOutOfRangeError

from monitor.formats.decoded import NotNowError
from monitor.pipeline.delivery import StaleError
from monitor.service import Service
from monitor.sources.kafka import bookmarks
from monitor.sources.kafka.forwarding import Forwarder
from monitor.sources.kafka.partition import Partition
from monitor.sources.kafka.sender import SendingError
from monitor.sources.kafka.topics import NO_ID, Topics, TopicsChangedError, stream_name
from monitor.store import streams
from monitor.store.database import UNAVAILABLE, cause_of

FIRST_BATCH, LARGEST_BATCH = 256, 65_536  # messages, of all partitions
BATCH_BYTES = 20 * 2**20
BATCH_SECONDS = 0.5
WORK_SECONDS = 2.0  # for one batch, however slow the filter, or the group would take this reader for dead
BEAT_SECONDS = 2.0
REST_SECONDS = 1.0


class Reader(ConsumerRebalanceListener):  # type: ignore[misc]  # the library has no types
    """The store alone says what has been read. After any doubt, what was fetched is dropped and the store is asked."""

    def __init__(
        self,
        service: Service,
        model: str,
        topics: Topics,
        admin: KafkaAdminClient,
        consumer: KafkaConsumer,
        forwarder: Forwarder,
    ) -> None:
        self._service, self._model, self._watched = service, model, service.models[model]
        self._topics, self._admin, self._consumer, self._forwarder = topics, admin, consumer, forwarder
        self._is_assigned = False
        self._partitions: dict[TopicPartition, Partition] | None = None  # None until they are where the store says
        self._beat_at, self._batch_size = 0.0, FIRST_BATCH

    def run(self) -> None:
        if self._service.store.folder:  # a folder has no replicas: nothing to share, and no dead member to wait for
            self._consumer.assign(list(self._topics.generations))
            self.on_partitions_assigned(self._topics.generations)
        else:
            self._consumer.subscribe(self._topics.existing, listener=self)
        while not self._service.stopping.is_set():
            try:
                self._cycle()
            except StaleError:
                self._let_go()
            except UNAVAILABLE as error:
                self._rest("store", cause_of(error))
            except (NotNowError, SendingError) as error:
                self._rest("kafka", str(error))
        if self._partitions:
            self._beat(leaving=True)
            self._consumer.commit(self._positions(), timeout_ms=BEAT_SECONDS * 1000)

    # The client calls these two on its own thread, but only while this one waits in `poll`.

    def on_partitions_revoked(self, _: Any) -> None:
        self._is_assigned, self._partitions = False, None

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._is_assigned = True
        self._let_go()
        for partition in assigned:  # without some position, `poll` would raise before the store has been asked
            self._consumer.seek(partition, 0)

    def _cycle(self) -> None:
        if not self._is_assigned:
            # The client throws away a join that ends between two polls, so do next to nothing else meanwhile.
            self._consumer.poll(BEAT_SECONDS * 1000)
            if not self._is_assigned:
                self._confirm_topics()
            return
        if self._partitions is None:
            self._take_up()
        try:
            self._gather()
        except OffsetOutOfRangeError as error:
            self._recover(dict.fromkeys(error.args[0]))
        except LogTruncationError as error:
            self._recover(error.divergent_offsets)
        if self._partitions is not None:
            self._store([partition for partition in self._partitions.values() if partition.gathered])
            if time.monotonic() - self._beat_at >= BEAT_SECONDS:
                self._beat()
                self._consumer.commit_async(self._positions())  # only for the tools that show a group's lag

    def _take_up(self) -> None:
        assigned, topics = self._consumer.assignment(), self._topics
        positions = self._register(taking_up=assigned)
        self._partitions = {
            key: Partition(stream_name(key), topics.generations[key], positions[key], key.topic == topics.of_labels)
            for key in sorted(assigned)
        }
        for key in assigned:
            self._consumer.seek(key, positions[key])

    def _register(self, taking_up: Collection[TopicPartition] = ()) -> dict[TopicPartition, int]:
        self._confirm_topics()
        if not self._topics.generations.keys() >= set(taking_up):
            raise TopicsChangedError
        everything = list(self._topics.generations)
        starts, ends = self._consumer.beginning_offsets(everything), self._consumer.end_offsets(everything)
        with self._service.store.writing(self._model) as scope:
            positions = bookmarks.register(scope, self._topics, starts, ends, self._confirm_topics)
            bookmarks.note_backlog(scope, taking_up, ends)
        return positions

    def _gather(self) -> None:
        """A transaction has a fixed cost, so poll until there is enough for one or the first message has waited."""
        (self._consumer.pause if self._watched.is_congested else self._consumer.resume)(*self._consumer.assignment())
        deadline, count, size = time.monotonic() + BATCH_SECONDS, 0, 0
        while count < self._batch_size and size < BATCH_BYTES and (left := deadline - time.monotonic()) > 0:
            room = min(self._batch_size - count, self._consumer.config["max_poll_records"])
            polled = self._consumer.poll(left * 1000, room)
            if self._partitions is None:
                return
            for key, messages in polled.items():
                size += self._partitions[key].gathered.add(messages)
                count += len(messages)

    def _store(self, ready: list[Partition]) -> None:
        if not ready:
            return
        # A fetch names its topic, and would not notice one that was deleted and filled again. So ask afterwards.
        if any(partition.is_waking for partition in ready):
            self._register()
        else:
            self._confirm_topics()
        started, count = time.monotonic(), sum(len(partition.gathered) for partition in ready)
        for partition in ready:
            partition.store(self._watched, self._forwarder)
        growth = WORK_SECONDS / (time.monotonic() - started)
        if count == self._batch_size or growth < 1:
            self._batch_size = min(math.ceil(count * growth), LARGEST_BATCH)
        self._report_well()

    def _beat(self, leaving: bool = False) -> None:
        partitions = self._partitions or {}
        positions = {key: self._consumer.position(key, timeout_ms=0) for key in partitions}
        self._confirm_topics()
        ends = self._consumer.end_offsets(list(partitions))
        with self._service.store.writing(self._model) as scope:
            for key in sorted(partitions, key=stream_name):  # the order in which every replica locks them
                partitions[key].report(scope, positions[key], ends[key], leaving)
        self._beat_at = time.monotonic()
        if all(positions[key] >= ends[key] for key in partitions):
            self._report_well()

    def _recover(self, lost: dict[TopicPartition, OffsetAndMetadata | None]) -> None:
        """The broker does not have these partitions' positions. For some, it has said where its log parts from ours."""
        partitions = self._partitions or {}
        self._store([partition for partition in partitions.values() if partition.gathered])
        starts, ends = self._consumer.beginning_offsets(list(lost)), self._consumer.end_offsets(list(lost))
        self._confirm_topics()
        for key in lost.keys() & partitions.keys():
            partition, parting = partitions[key], lost[key]
            if parting:
                position = parting.offset
            elif partition.position < starts[key] or partition.generation == NO_ID:  # which hides a re-created topic
                position = starts[key]
            else:
                position = min(partition.position, ends[key])
            with self._service.store.writing(self._model) as scope:
                if (stream := streams.lock(scope, partition.name)).position == partition.position != position:
                    bookmarks.move(scope, stream, position)
        self._let_go()

    def _positions(self) -> dict[TopicPartition, OffsetAndMetadata]:
        partitions = self._partitions or {}
        return {key: OffsetAndMetadata(partition.position, "", -1) for key, partition in partitions.items()}

    def _confirm_topics(self) -> None:
        self._topics.confirm(self._admin)

    def _let_go(self) -> None:
        self._partitions = None
        self._consumer.pause(*self._consumer.assignment())

    def _rest(self, part: str, trouble: str) -> None:
        """Polling goes on, with nothing fetched, so that the group is not kept waiting."""
        self._watched.count_error(part)
        self._service.report(f"{part}/{self._model}", trouble)
        self._let_go()
        self._consumer.poll(REST_SECONDS * 1000)

    def _report_well(self) -> None:
        self._service.report(f"store/{self._model}", None)
        self._service.report(f"kafka/{self._model}", self._topics.trouble)
