import json

import polars as pl

from tests.support.daemon import wait_until
from tests.support.loans import as_messages, loans, traffic
from tests.support.streaming import impossible_ids, messages


def test_records_and_late_labels_are_counted_once_across_a_clean_restart(deploy, kafka, state):
    deployment, records, labels = deploy(state), kafka.create(3), kafka.create(2)
    deployment.configure(topic=records, labels_topic=labels)
    kafka.send(records, messages(3_000))
    with deployment.daemon() as daemon:
        wait_until(lambda: daemon.answers("/readyz") and deployment.total() == 3_000)
        assert daemon.stop() == 0
    assert deployment.overview().report.records == 3_000
    assert kafka.committed(f"{deployment.group}.default") == 3_000

    kafka.send(records, messages(1_000, first=3_000))
    kafka.send(labels, as_messages(loans(400, 1).select("id", "label")))
    kafka.send(labels, [b'{"id": "r7"}'], partition=1)
    with deployment.daemon() as daemon:
        deployment.wait_for(4_000)
        wait_until(lambda: deployment.overview().report.labels == 400 and deployment.total("bad_labels") == 1)
        assert daemon.metric("driftgate_records_total") == 1_000
        wait_until(lambda: f"{labels}/1@200 is no label: there is no label" in daemon.log)
    assert deployment.impossible_ages() == impossible_ids(4_000)


def test_bad_messages_are_logged_with_their_offsets_and_spare_their_neighbours(deploy, kafka, state):
    deployment, topic = deploy(state), kafka.create()
    good = as_messages(traffic(5))
    kafka.send(topic, [good[0], None, good[1], b"", good[2], b'{"id": ', good[3], b"\xff\x00", good[4]], key=b"k")
    with deployment.daemon("--topic", topic):
        deployment.wait_for(8)
    unreadable = [(entry.position, entry.content) for entry in deployment.unfit_log(assumption="readable")]
    assert unreadable == [(f"{topic}/0@3", b""), (f"{topic}/0@5", b'{"id": '), (f"{topic}/0@7", b"\xff\x00")]
    assert deployment.total("tombstones") == 1


def test_two_folders_with_one_group_name_each_read_everything(deploy, kafka, tmp_path):
    topic, first, second = kafka.create(2), deploy(str(tmp_path / "one")), deploy(str(tmp_path / "two"))
    with first.daemon("--topic", topic) as one, second.daemon("--topic", topic) as two:
        wait_until(lambda: one.answers("/readyz") and two.answers("/readyz"))
        kafka.send(topic, messages(1_000))
        first.wait_for(1_000)
        second.wait_for(1_000)


def test_a_second_database_is_refused_a_group_that_is_in_use(deploy, kafka, postgres):
    topic, first, second = kafka.create(2), deploy(postgres.new_database()), deploy(postgres.new_database())
    with first.daemon("--topic", topic) as one:
        wait_until(lambda: one.answers("/readyz"))
        with second.daemon("--topic", topic) as two:
            wait_until(lambda: "Choose another kafka.group" in two.log)
            kafka.send(topic, messages(1_000))
            first.wait_for(1_000)
            assert not two.answers("/readyz")
    assert second.total() == 0


def test_topics_that_do_not_exist_yet_are_waited_for(deploy, kafka):
    deployment, records, labels = deploy(), kafka.new_name(), kafka.new_name()
    with deployment.daemon("--topic", records, "--labels-topic", labels) as daemon:
        wait_until(lambda: f"waiting for the topic {records}" in daemon.log)
        assert not daemon.answers("/readyz")
        kafka.send(kafka.create(2, records), messages(500))
        deployment.wait_for(500)
        assert daemon.answers("/readyz")
        kafka.send(kafka.create(1, labels), [b'{"id": "r1", "label": "late"}'])
        wait_until(lambda: deployment.overview().report.labels == 1)


def test_drift_in_a_backlog_is_history_and_spends_no_labels(deploy, kafka):
    deployment, topic = deploy(), kafka.create(2)
    deployment.configure(topic=topic, accuracy={"label_rate": 0.05})
    past = [traffic(2_000), traffic(2_000, first=2_000, older_by=15), traffic(16_000, first=4_000)]
    kafka.send(topic, as_messages(pl.concat(past)))
    with deployment.daemon() as daemon:
        deployment.wait_for(20_000)
        wait_until(lambda: not deployment.overview().report.catching_up)
        overview = deployment.overview()
        assert [step.history for step in deployment.alarms()] == [True]
        assert (overview.report.firing, overview.open_requests) == ([], 0)
        assert not [line for line in map(json.loads, daemon.log.splitlines()) if line["level"] != "info"]

        kafka.send(topic, as_messages(traffic(3_000, first=20_000, older_by=15)))
        deployment.wait_for(23_000)
        assert [step.history for step in deployment.alarms()] == [True, False]
        assert deployment.overview().open_requests > 100
        wait_until(lambda: daemon.metric("driftgate_alarm", kind="data_drift") == 1)


def test_a_partition_whose_clock_stands_still_does_not_stall_the_judge(deploy, kafka):
    deployment, topic = deploy(), kafka.create(2)
    kafka.send(topic, messages(1), partition=0)
    kafka.send(topic, messages(1_000, first=1), partition=1)
    with deployment.daemon("--topic", topic), kafka.producer() as producer:

        def is_judged_amid_garbage():
            producer.send(topic, b"garbage", partition=0)
            return deployment.overview().report.records > 1_000

        wait_until(is_judged_amid_garbage)


def test_a_change_of_topic_asks_for_a_restart_and_leaves_no_stream_to_wait_for(deploy, kafka):
    deployment, old, new = deploy(), kafka.create(2), kafka.create()
    deployment.configure(topic=old)
    kafka.send(old, messages(200))
    kafka.send(new, messages(300, first=200))
    with deployment.daemon() as daemon:
        wait_until(lambda: deployment.total() == 200)
        deployment.configure(topic=new)
        wait_until(lambda: "A change to models.default.topic needs a restart" in daemon.log)
    with deployment.daemon():
        deployment.wait_for(500)
    assert [stream.name for stream in deployment.overview().streams if stream.ordered] == [f"{new}/0"]
