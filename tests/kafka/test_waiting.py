"""When something else is slow or away, the reader waits and drops nothing. The daemon runs in this process."""

import time
from contextlib import contextmanager

import pytest

from monitor.config import Project
from monitor.daemon import Daemon
from monitor.formats.decoded import NotNowError
from monitor.formats.typed_json import TypedJson
from monitor.pipeline.hearing import Hearing
from monitor.sources.kafka.fetched import Fetched
from monitor.sources.kafka.forwarding import Forwarder
from monitor.sources.kafka.partition import Partition
from monitor.sources.kafka.reader import BEAT_SECONDS
from monitor.store import judgements, streams
from tests.faults.storm import IMPATIENT_DATABASE
from tests.support.daemon import wait_until
from tests.support.loans import as_messages, traffic
from tests.support.service import Bench
from tests.support.streaming import messages


@contextmanager
def running(deployment):
    deployment.folder.edit(lambda file: file.update(listen="127.0.0.1:0"), model=None)
    daemon = Daemon(lambda: Project.load(deployment.folder.config), deployment.state)
    with daemon.running():
        yield daemon.service


def test_reading_pauses_while_the_judge_is_behind_and_the_lag_shows(deploy, kafka, postgres, monkeypatch):
    monkeypatch.setattr("monitor.service.MOST_BACKLOG", 500)
    deployment, topic = deploy(postgres.new_database()), kafka.create()
    deployment.configure(topic=topic)
    with running(deployment) as service:
        wait_until(lambda: not service.troubles and deployment.overview().report.judged_at)
        with deployment.store.writing("default") as scope:
            judgements.lock(scope, wait=True)
            kafka.send(topic, messages(1_000))
            wait_until(lambda: service.models["default"].is_congested)
            time.sleep(BEAT_SECONDS)  # for the batch that was under way
            kafka.send(topic, messages(2_000, first=1_000))
            wait_until(lambda: deployment.overview().streams[0].lag >= 2_000)
            time.sleep(BEAT_SECONDS)
            assert deployment.total() <= 1_000
        deployment.wait_for(3_000)


@pytest.mark.parametrize(("unread", "judged"), [(0, 300), (50, 200)])
def test_a_reader_that_leaves_messages_unread_keeps_later_ones_from_the_judge(folder, unread, judged):
    sent = messages(300)
    shares = {"topic/0": sent[0:200:2] + sent[200:], "topic/1": sent[1:200:2]}
    with Bench(folder) as bench:
        for name, values in shares.items():
            with bench.store.writing("default") as scope:
                streams.lock(scope, name)
                streams.save(scope, name, ordered=True)
            count = len(values)
            partition = Partition(name, "", 0, False, Fetched([*range(count)], [0] * count, values=values))
            partition.store(bench.watched, Forwarder("default", bench.watched.model.settings, sender=None))
            with bench.store.writing("default") as scope:
                partition.report(scope, count, count + unread * (name == "topic/1"), leaving=True)
        assert bench.overview().report.records == judged


def test_messages_wait_for_a_schema_registry_that_is_away(deploy, kafka, monkeypatch):
    def away(*_):
        raise NotNowError("the registry is away")

    deployment, topic = deploy(), kafka.create()
    deployment.configure(topic=topic)
    kafka.send(topic, messages(100))
    monkeypatch.setattr(TypedJson, "decode", away)
    with running(deployment) as service:
        wait_until(lambda: service.models["default"].errors["kafka"] >= 2)
        assert (service.troubles, deployment.total()) == ({"kafka/default": "the registry is away"}, 0)
        monkeypatch.undo()
        deployment.wait_for(100)
        assert not service.troubles


def test_inputs_wait_for_their_predictions_from_another_topic(deploy, kafka):
    deployment, inputs, predictions, records = deploy(), kafka.create(2), kafka.create(3), traffic(600)
    deployment.configure(topic=inputs, predictions_topic=predictions, messages={"separate_events": True})
    kafka.send(inputs, as_messages(records.drop("prediction", "confidence")))
    with running(deployment):
        kafka.send(predictions, as_messages(records.select("id", "prediction", "confidence")))
        deployment.wait_for(600)
    assert deployment.total("unfit") < 20


def test_a_step_that_the_database_ends_for_its_length_is_tried_again_smaller(deploy, postgres, monkeypatch):
    read = Hearing.read

    def slowly(hearing, block):
        time.sleep(4 if len(block) > 10_000 else 0)
        return read(hearing, block)

    deployment = deploy(postgres.new_database() + IMPATIENT_DATABASE.replace("8s", "3s"))
    deployment.folder.edit(lambda file: file.pop("kafka"), model=None)
    with Bench(deployment.folder, deployment.state) as bench:
        for some in traffic(15_000).iter_slices(1_000):
            bench.send(some)
    monkeypatch.setattr(Hearing, "read", slowly)
    with running(deployment) as service:
        deployment.wait_for(15_000)
        assert service.models["default"].errors["store"]
