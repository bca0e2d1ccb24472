"""Nothing is lost and nothing counts twice, with a real broker and each kind of store."""

import random
import signal
import time

import polars as pl
import sqlalchemy as sql

from tests.faults.storm import IMPATIENT_DATABASE, Storm
from tests.support.daemon import wait_until
from tests.support.loans import as_messages, traffic
from tests.support.streaming import QUICK_TAKEOVER, impossible_ids, messages


def test_every_kind_of_fault_leaves_exact_totals(deploy, kafka, state, request):
    postgres = request.getfixturevalue("postgres") if "://" in state else None
    deployment = deploy(state + IMPATIENT_DATABASE if postgres else state)
    with Storm(deployment, kafka, postgres, burst=5_000, seed=1) as storm:
        storm.begin()
        for fault in storm.faults:
            print(fault.__name__)
            fault()
            storm.settle()
        storm.finish()


def test_a_daemon_that_is_killed_in_mid_stream_counts_each_record_once(deploy, kafka):
    deployment, topic, count, moments = deploy(), kafka.create(3), 150_000, random.Random(0)
    deployment.configure_kafka(client={"max_partition_fetch_bytes": 2**14})  # slowly, so that there is a middle
    kafka.send(topic, messages(count))
    for _ in range(4):
        before = deployment.total()
        with deployment.daemon("--topic", topic):
            wait_until(lambda before=before: deployment.total() > before)
            time.sleep(moments.uniform(0, 0.1))
        assert deployment.total() < count
    deployment.configure_kafka(client={})
    with deployment.daemon("--topic", topic):
        deployment.wait_for(count)
    assert deployment.impossible_ages() == impossible_ids(count)
    assert len(deployment.unfit_log()) == deployment.total("unfit")


def test_replicas_wait_for_a_lagging_partition_and_raise_an_alarm_once(deploy, kafka, postgres):
    deployment, topic = deploy(postgres.new_database() + IMPATIENT_DATABASE), kafka.create(2)
    deployment.configure(topic=topic)
    deployment.configure_kafka(client=QUICK_TAKEOVER | {"session_timeout_ms": 120_000})

    def send_by_age(records):
        """Either partition alone looks like a great drift."""
        with kafka.producer() as producer:
            for message, is_old in zip(as_messages(records), records["age"] > 42, strict=True):
                producer.send(topic, message, partition=int(is_old))

    with deployment.daemon() as one, deployment.daemon() as two:
        wait_until(lambda: kafka.shares(f"{deployment.group}.default") == [1, 1])
        wait_until(lambda: one.answers("/readyz") and two.answers("/readyz"))
        two.process.send_signal(signal.SIGSTOP)
        send_by_age(calm := traffic(6_000))
        wait_until(lambda: deployment.overview().report.waiting in calm.group_by(pl.col("age") > 42).len()["len"])
        assert deployment.overview().report.records == 0
        two.process.send_signal(signal.SIGCONT)
        deployment.wait_for(6_000)
        assert deployment.alarms() == []

        send_by_age(traffic(3_000, first=6_000, older_by=10))
        deployment.wait_for(9_000)
        assert len(deployment.alarms()) == (one.log + two.log).count("data_drift firing") == 1
        for replica in (one, two):
            wait_until(lambda replica=replica: replica.metric("driftgate_alarm", kind="data_drift") == 1)
        handled = [replica.metric("driftgate_records_total") for replica in (one, two)]
        assert sum(handled) == 9_000
        assert min(handled) > 0


def test_a_replica_that_freezes_inside_a_transaction_loses_its_locks_and_its_batch(deploy, kafka, postgres):
    deployment, topic = deploy(postgres.new_database() + IMPATIENT_DATABASE), kafka.create()
    waits_for_a_lock = sql.text("SELECT count(*) FROM pg_locks WHERE NOT granted")
    with deployment.daemon("--topic", topic) as frozen:
        wait_until(lambda: frozen.answers("/readyz"))
        with deployment.store.writing("default") as scope:
            scope.connection.execute(sql.text("SET idle_in_transaction_session_timeout = 0; LOCK TABLE unfit_reasons"))
            kafka.send(topic, messages(1_000))
            wait_until(lambda: scope.value(waits_for_a_lock))
            frozen.process.send_signal(signal.SIGSTOP)
        with deployment.daemon("--topic", topic) as other:
            deployment.wait_for(1_000)
            frozen.process.send_signal(signal.SIGCONT)
            assert other.stop() == 0
        kafka.send(topic, messages(500, first=1_000))
        deployment.wait_for(1_500)
        assert frozen.metric("driftgate_records_total") == 500
    assert deployment.impossible_ages() == impossible_ids(1_500)
