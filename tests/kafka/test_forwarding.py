import json

from tests.servers.process import FULL_DISK_BYTES, limit_files
from tests.support.daemon import wait_until
from tests.support.streaming import messages


def test_messages_go_to_the_topic_of_their_verdict_unchanged_and_picks_are_published(deploy, kafka):
    deployment, source, fit, unfit, requests = deploy(), *(kafka.create(2) for _ in range(4))
    deployment.configure(topic=source, fit_topic=fit, unfit_topic=unfit, label_requests_topic=requests)
    deployment.configure(accuracy={"label_rate": 0.1})
    sent = [*messages(1_000), b"\xff not JSON"]
    with deployment.daemon() as daemon:
        wait_until(lambda: daemon.answers("/readyz"))
        kafka.send(source, sent, key=b"\x00key", headers=[("trace", b"\x01")])
        deployment.wait_for(len(sent))
        picks = deployment.overview().open_requests
        published = wait_until(lambda: len(found := kafka.read(requests)) >= picks and found)

    passed, refused = kafka.read(fit), kafka.read(unfit)
    assert sorted(message.value for message in passed + refused) == sorted(sent)
    assert {(message.key, message.headers[0]) for message in passed + refused} == {(b"\x00key", ("trace", b"\x01"))}
    assert not any("driftgate.reasons" in dict(message.headers) for message in passed)
    told = {dict(message.headers)["driftgate.source"].decode(): message for message in refused}
    for entry in deployment.unfit_log():
        message = told.pop(entry.position)
        assert message.value == entry.content
        reasons = json.loads(dict(message.headers)["driftgate.reasons"])
        assert [reason["message"] for reason in reasons] == [reason.message for reason in entry.reasons]
    assert not told

    assert len({message.key for message in published}) == len(published) == picks > 50
    request = json.loads(published[0].value)
    assert request["id"] == published[0].key.decode()
    assert 0 < request["probability"] < 1
    assert request["record"].keys() == {"age", "income", "amount", "country"}


def test_a_message_that_its_topic_refuses_is_counted_and_blocks_nothing(deploy, kafka):
    deployment, source = deploy(), kafka.create()
    picky = kafka.create(configs={"max.message.bytes": "20000", "cleanup.policy": "compact"})
    deployment.configure(topic=source, unfit_topic=picky)
    kafka.send(source, [b"first", b"x" * 50_000, b"second"], key=b"key")
    kafka.send(source, [b"with no key"])
    kafka.send(source, [b"third"], key=b"key")
    with deployment.daemon() as daemon:
        deployment.wait_for(5)
        assert f"{source}/0@1 is not forwarded to {picky}: MessageSizeTooLargeError" in daemon.log
    assert deployment.total("unforwarded") == 2
    assert [message.value for message in kafka.read(picky)] == [b"first", b"second", b"third"]


def test_a_batch_that_cannot_be_stored_is_not_forwarded_again_at_every_try(deploy, kafka):
    deployment, source, unfit = deploy(), kafka.create(), kafka.create()
    deployment.configure(topic=source, unfit_topic=unfit)
    with deployment.daemon() as daemon:
        wait_until(lambda: daemon.answers("/readyz"))
        limit_files(daemon.process.pid, FULL_DISK_BYTES)
        kafka.send(source, [b"garbage"] * 10)
        wait_until(lambda: daemon.metric("driftgate_errors_total", stage="store") >= 3)
        limit_files(daemon.process.pid, None)
        deployment.wait_for(10)
    assert len(kafka.read(unfit)) == 10
