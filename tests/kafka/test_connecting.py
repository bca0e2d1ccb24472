import base64
import json
import threading
import time

import pytest
from kafka.errors import KafkaError

from filters.errors import InputError
from monitor.config import Project
from monitor.daemon import Daemon
from monitor.sources.kafka.causes import TURNED_AWAY
from tests.servers.process import free_port
from tests.support.daemon import RunningDaemon, wait_until
from tests.support.kafka import clients
from tests.support.streaming import messages


def scram(broker, **changes):
    return {
        "security_protocol": "SASL_SSL",
        "ssl_cafile": str(broker.certificate),
        "sasl_mechanism": "SCRAM-SHA-256",
        "sasl_plain_username": broker.user,
        "sasl_plain_password": {"env": "KAFKA_PASSWORD"},
    } | changes


def test_it_reads_and_forwards_with_scram_over_tls_once_the_password_is_right(deploy, kafka, broker):
    deployment, source, unfit = deploy(), kafka.create(), kafka.create()
    secret = deployment.folder.path / "password"
    secret.write_text("a-wrong-password\n")
    deployment.configure_kafka(
        servers=broker.secure_address, client=scram(broker, sasl_plain_password={"file": "password"})
    )
    deployment.configure(topic=source, unfit_topic=unfit)
    kafka.send(source, messages(500))
    with deployment.daemon() as daemon:
        wait_until(lambda: "user name and password" in daemon.log)
        assert not daemon.answers("/readyz")
        secret.write_text(f"{broker.password}\n")
        deployment.wait_for(500)
        shown = daemon.log + daemon.http.get("/metrics").text + daemon.http.get("/readyz").text
    assert len(kafka.read(unfit)) == deployment.total("unfit") >= 10
    assert broker.password not in shown
    assert "a-wrong-password" not in shown


@pytest.mark.parametrize(
    "mistake",
    [
        {"sasl_plain_password": "wrong"},
        {"sasl_mechanism": "PLAIN"},
        {"security_protocol": "PLAINTEXT"},
        {"security_protocol": "SSL"},
        {"security_protocol": "SASL_PLAINTEXT"},
    ],
    ids=str,
)
def test_a_broker_that_turns_it_away_is_reported_with_the_settings_to_check(folder, broker, mistake):
    client = scram(broker, sasl_plain_password=broker.password, bootstrap_timeout_ms=3_000) | mistake
    turned_away = clients(folder, broker.secure_address, client)

    def complaint():
        with pytest.raises(KafkaError) as raised:
            turned_away.admin()
        return None if "no answer" in str(raised.value) else str(raised.value)  # a busy broker may be too slow

    assert TURNED_AWAY in wait_until(complaint)


def test_a_bearer_token_is_read_from_its_file(folder, kafka, broker):
    parts = {"alg": "none"}, {"sub": "monitor", "exp": time.time() + 600}
    token = b".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in parts)
    (folder.path / "token").write_bytes(token + b".")
    client = scram(broker, sasl_mechanism="OAUTHBEARER", sasl_oauth_token_provider={"file": "token"})
    topic = kafka.create()
    with clients(folder, broker.secure_address, client | {"sasl_plain_password": None}).admin() as admin:
        assert topic in admin.list_topics()


def test_a_certificate_that_is_not_trusted_is_named_and_failed_tries_leave_nothing_behind(folder, kafka, broker):
    client = scram(broker, ssl_cafile=None, sasl_plain_password="unused", bootstrap_timeout_ms=2_000)
    untrusting, threads = clients(folder, broker.secure_address, client), set(threading.enumerate())
    for connect in (untrusting.admin, lambda: untrusting.consumer("model", "store")):
        with pytest.raises(KafkaError, match="CERTIFICATE_VERIFY_FAILED"):
            connect()
    wait_until(lambda: set(threading.enumerate()) <= threads, seconds=10)


def test_with_no_broker_it_says_so_takes_records_over_http_and_stops_when_told(folder):
    nobody = f"127.0.0.1:{free_port()}"
    with RunningDaemon(folder.path, "--kafka", nobody, "--topic", "records") as daemon:
        wait_until(lambda: f"cannot connect to {nobody}" in daemon.log)
        assert daemon.http.get("/readyz").json()["waiting_for"] == ["kafka/default"]
        assert daemon.metric("driftgate_component_up", component="kafka") == 0
        assert daemon.post("/v1/records", messages(10)).is_success
        assert daemon.stop() == 0
        assert "Traceback" not in daemon.log


@pytest.mark.parametrize(
    ("client", "said"),
    [
        ({"security.protocol": "SSL"}, "Did you mean 'security_protocol'?"),
        ({"sasl_plain_pasword": "hunter2"}, "Did you mean 'sasl_plain_password'?"),
        ({"enable_auto_commit": True}, "kafka.client.enable_auto_commit: this cannot be set: offsets are kept"),
        ({"group_id": "mine"}, "use kafka.group"),
        ({"security_protocol": "TLS"}, "give one of PLAINTEXT, SSL"),
        ({"security_protocol": "SASL_SSL", "sasl_mechanism": "PLAIN", "sasl_plain_password": "hunter2"}, "username"),
        ({"session_timeout_ms": "45s"}, "give a whole number"),
        ({"ssl_check_hostname": "no"}, "give true or false"),
        ({"ssl_cafile": "missing.pem"}, "a file that exists"),
        ({"sasl_plain_password": {"env": "NO_SUCH_VARIABLE"}}, "NO_SUCH_VARIABLE, which is not set"),
    ],
)
def test_a_mistake_in_the_client_settings_stops_it_at_once(folder, client, said):
    folder.edit(lambda model: model.update(topic="records"))
    complaint = complaint_about(folder, {"servers": f"127.0.0.1:{free_port()}", "client": client})
    assert said in complaint
    assert "hunter2" not in complaint


def test_a_topic_needs_a_broker_and_a_broker_a_topic(folder):
    assert "Give --topic" in complaint_about(folder, {"servers": f"127.0.0.1:{free_port()}"})
    folder.edit(lambda model: model.update(labels_topic="labels"))
    assert "give --kafka" in complaint_about(folder, {})


def complaint_about(folder, kafka):
    folder.edit(lambda file: file.update(kafka=kafka, listen="127.0.0.1:0"), model=None)
    with pytest.raises(InputError) as raised, Daemon(lambda: Project.load(folder.config)).running():
        pass
    return str(raised.value)
