"""Mutual TLS, and a broker that allows nothing until it is told to."""

import pytest
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ACLResourcePatternType, ResourcePattern, ResourceType

from filters.errors import InputError
from tests.servers.broker import CLIENT_NAME
from tests.support.daemon import wait_until
from tests.support.kafka import clients
from tests.support.streaming import QUICK_TAKEOVER, messages


def mutual_tls(broker):
    return {
        "security_protocol": "SSL",
        "ssl_cafile": str(broker.certificate),
        "ssl_certfile": str(broker.client_certificate),
        "ssl_keyfile": str(broker.client_key),
        "ssl_password": broker.password,
    }


def allow(kafka, operation, kind, name, pattern=ACLResourcePatternType.LITERAL):
    rule = ACL(f"User:{CLIENT_NAME}", "*", operation, ACLPermissionType.ALLOW, ResourcePattern(kind, name, pattern))
    with kafka.admin() as admin:
        assert admin.create_acls([rule])["succeeded"]


def test_each_missing_right_is_named_and_the_documented_ones_are_enough(deploy, kafka, broker, postgres):
    deployment, source, unfit = deploy(postgres.new_database()), kafka.create(2), kafka.create()
    deployment.configure_kafka(servers=broker.mutual_address, client=mutual_tls(broker) | QUICK_TAKEOVER)
    deployment.configure(topic=source, unfit_topic=unfit)
    kafka.send(source, messages(500))
    with deployment.daemon() as daemon:
        wait_until(lambda: f"TopicAuthorizationFailedError: {source}" in daemon.log)
        allow(kafka, ACLOperation.READ, ResourceType.TOPIC, source)
        wait_until(lambda: f"GroupAuthorizationFailedError: {deployment.group}.default" in daemon.log)
        allow(kafka, ACLOperation.READ, ResourceType.GROUP, f"{deployment.group}.", ACLResourcePatternType.PREFIXED)
        wait_until(lambda: f"cannot write to {unfit}" in daemon.log)
        assert deployment.total() == 0
        allow(kafka, ACLOperation.WRITE, ResourceType.TOPIC, unfit)
        deployment.wait_for(500)
        assert broker.password not in daemon.log
    assert len({message.value for message in kafka.read(unfit)}) == deployment.total("unfit") >= 10


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ({"ssl_password": "wrong"}, "ssl_password must open it"),
        ({"ssl_password": None}, "ssl_password must open it"),
        ({"ssl_keyfile": None}, "key must be in the same file or in ssl_keyfile"),
        ({"ssl_cafile": "driftgate.yaml"}, "ssl_cafile: give a readable file of certificates in PEM form"),
        ({"ssl_crlfile": "driftgate.yaml"}, "ssl_crlfile: this cannot be set"),
    ],
)
def test_a_key_or_certificate_that_cannot_be_used_stops_it_at_once(folder, broker, mistake, said):
    with pytest.raises(InputError, match=said):
        clients(folder, broker.mutual_address, mutual_tls(broker) | mistake)
