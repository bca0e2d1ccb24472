"""A cluster of two brokers, in which partitions change their leader."""

from contextlib import suppress

import pytest
from kafka.errors import KafkaError

from tests.servers.broker import Broker
from tests.support.daemon import wait_until
from tests.support.kafka import Topics
from tests.support.programs import skipping_if_missing
from tests.support.streaming import Deployment, impossible_ids, messages

BURST = 2_000
PREFERRED_LEADERS = 0


@pytest.fixture
def cluster(tmp_path_factory):
    """The controller is in the first broker, so only the second may stop."""
    both = {"offsets.topic.replication.factor": 2, "offsets.topic.num.partitions": 2}
    with (
        skipping_if_missing(),
        Broker(tmp_path_factory.mktemp("first"), settings=both) as first,
        Broker(tmp_path_factory.mktemp("second"), joining=first, settings=both) as second,
    ):
        yield Topics(first), second


def test_nothing_is_lost_or_counted_twice_when_a_leader_crashes_and_takes_over_again(cluster, folder, postgres):
    kafka, second = cluster
    source, fit, unfit = topics = [kafka.new_name() for _ in range(3)]
    with kafka.admin() as admin:
        admin.create_topics({name: {"assignments": {0: [2, 1], 1: [1, 2]}} for name in topics}, wait_for_metadata=True)

    def first_partitions():
        described = []
        with suppress(KafkaError), kafka.admin() as admin:  # it may ask the broker that has just crashed
            described = [partition for topic in admin.describe_topics(topics) for partition in topic["partitions"]]
        return {(part["leader_id"], len(part["isr_nodes"])) for part in described if part["partition_index"] == 0}

    def crash():
        second.stop()
        wait_until(lambda: first_partitions() == {(1, 1)})

    def come_back():
        second.start()
        wait_until(lambda: first_partitions() == {(1, 2)})
        with kafka.admin() as admin:
            admin.elect_leaders(PREFERRED_LEADERS, {name: [0] for name in topics})
        wait_until(lambda: first_partitions() == {(2, 2)})

    deployment = Deployment(folder, f"{second.address},{kafka.address}", postgres.new_database())
    deployment.configure(topic=source, fit_topic=fit, unfit_topic=unfit)
    sent = messages(4 * BURST)
    with deployment.store, deployment.daemon() as daemon:
        wait_until(lambda: daemon.answers("/readyz"))
        for number, change in enumerate([crash, come_back, crash]):
            kafka.send(source, sent[number * BURST : (number + 1) * BURST])
            change()
            deployment.wait_for((number + 1) * BURST)
        kafka.send(source, sent[-BURST:])
        deployment.wait_for(len(sent))
        assert (deployment.impossible_ages(), deployment.total("expired")) == (impossible_ids(len(sent)), 0)
        assert "Traceback" not in daemon.log
    assert {message.value for message in kafka.read(fit) + kafka.read(unfit)} == set(sent)
