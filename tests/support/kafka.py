import uuid
from contextlib import ExitStack

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetSpec, TopicPartition

from monitor.config import Project
from monitor.sources.kafka.clients import Clients
from tests.servers.broker import Broker
from tests.support.daemon import wait_until
from tests.support.programs import skipping_if_missing
from tests.support.streaming import Deployment


class Topics:
    """What a user's own programs would do with a broker."""

    def __init__(self, broker):
        self.broker, self.address = broker, broker.address

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self.address)

    def producer(self, **settings):
        return KafkaProducer(bootstrap_servers=self.address, **{"batch_size": 2**18, "linger_ms": 50} | settings)

    def new_name(self):
        return f"topic-{uuid.uuid4().hex[:8]}"

    def create(self, partitions=1, name=None, configs=None):
        """Returns the topic's name."""
        name = name or self.new_name()
        with self.admin() as admin:
            layout = {"num_partitions": partitions, "replication_factor": 1, "configs": configs or {}}
            admin.create_topics({name: layout}, wait_for_metadata=True)
        return name

    def delete(self, topic):
        with self.admin() as admin:
            admin.delete_topics([topic])
            wait_until(lambda: topic not in admin.list_topics())

    def grow(self, topic, partitions):
        with self.admin() as admin:
            admin.create_partitions({topic: partitions})
            wait_until(lambda: len(admin.describe_topics([topic])[0]["partitions"]) == partitions)

    def expire(self, topic, partition, before):
        with self.admin() as admin:
            admin.delete_records({TopicPartition(topic, partition): before})

    def send(self, topic, values, partition=None, **message):
        """To one partition, or to each in turn."""
        with self.producer() as producer:
            places = sorted(producer.partitions_for(topic)) if partition is None else [partition]
            sent = [
                producer.send(topic, value, partition=places[number % len(places)], **message)
                for number, value in enumerate(values)
            ]
            producer.flush()
        assert all(future.succeeded() for future in sent)

    def read(self, topic):
        """Every message that is there now."""
        with KafkaConsumer(bootstrap_servers=self.address, max_poll_records=10_000, fetch_max_wait_ms=50) as consumer:
            partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
            consumer.assign(partitions)
            consumer.seek_to_beginning()
            ends, messages = consumer.end_offsets(partitions), []
            while any(consumer.position(partition) < end for partition, end in ends.items()):
                messages += [message for some in consumer.poll(500).values() for message in some]
        return messages

    def ends(self, topic):
        """By partition, the next offset."""
        with self.admin() as admin:
            count = len(admin.describe_topics([topic])[0]["partitions"])
            ends = admin.list_partition_offsets(
                {TopicPartition(topic, number): OffsetSpec.LATEST for number in range(count)}
            )
        return {partition.partition: end.offset for partition, end in ends.items()}

    def shares(self, group):
        """How many partitions each member of a group has."""
        with self.admin() as admin:
            members = admin.describe_groups([group])[group]["members"]
        assignments = [member["member_assignment"] or {"assigned_partitions": []} for member in members]
        return [sum(len(topic["partitions"]) for topic in given["assigned_partitions"]) for given in assignments]

    def committed(self, group):
        """The sum of a group's offsets, as lag tools see them."""
        with self.admin() as admin:
            return sum(place.offset for place in admin.list_group_offsets(group)[group].values())


def clients(folder, servers, client):
    folder.edit(lambda file: file.update(kafka={"servers": servers, "client": client}), model=None)
    return Clients(Project.load(folder.config))


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with skipping_if_missing(), Broker(tmp_path_factory.mktemp("kafka"), secure=True) as server:
        yield server


@pytest.fixture
def kafka(broker):
    """The running broker's topics, even if an earlier test stopped it."""
    broker.start()
    return Topics(broker)


@pytest.fixture
def deploy(folder, kafka, tmp_path):
    """Makes a `Deployment` on the given state, or on a folder."""
    with ExitStack() as stack:

        def make(state=str(tmp_path / "state")):
            deployment = Deployment(folder, kafka.address, state)
            stack.enter_context(deployment.store)
            return deployment

        yield make
