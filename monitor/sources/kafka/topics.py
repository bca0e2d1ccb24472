"""A model's topics, as the broker has them now."""

from dataclasses import dataclass
from typing import Self

from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import UnknownTopicOrPartitionError, for_code

from monitor.config import ModelSettings

NO_ID = "unknown"  # brokers before Kafka 2.8, and some that only speak its protocol, give a topic none


class TopicsChangedError(Exception):
    """A topic has come, gone or grown."""


@dataclass(frozen=True)
class Topics:
    of_records: tuple[str, ...]
    of_labels: str | None
    generations: dict[TopicPartition, str]  # each partition that exists, with the id of its topic

    @classmethod
    def survey(cls, admin: KafkaAdminClient, settings: ModelSettings) -> Self:
        of_records = tuple(topic for topic in settings.topics_read if topic != settings.labels_topic)
        return cls(of_records, settings.labels_topic, _generations(admin, settings.topics_read))

    def confirm(self, admin: KafkaAdminClient) -> None:
        if _generations(admin, self.wanted) != self.generations:
            raise TopicsChangedError

    @property
    def wanted(self) -> list[str]:
        return [*self.of_records, *filter(None, [self.of_labels])]

    @property
    def existing(self) -> list[str]:
        return sorted({partition.topic for partition in self.generations})

    @property
    def trouble(self) -> str | None:
        """A topic of labels is not missed: it often appears with the first label, days later."""
        missing = sorted({*self.of_records} - {*self.existing})
        return f"waiting for the topic {' and '.join(missing)}, which does not exist" if missing else None


def stream_name(partition: TopicPartition) -> str:
    return f"{partition.topic}/{partition.partition}"


def _generations(admin: KafkaAdminClient, topics: list[str]) -> dict[TopicPartition, str]:
    generations: dict[TopicPartition, str] = {}
    for topic in admin.describe_topics(topics):
        if topic["error_code"] not in (0, UnknownTopicOrPartitionError.errno):
            raise for_code(topic["error_code"])(topic["name"])
        partitions = [TopicPartition(topic["name"], partition["partition_index"]) for partition in topic["partitions"]]
        generations |= dict.fromkeys(partitions, str(topic.get("topic_id") or NO_ID))
    return generations
