"""The `kafka.client` section, for kafka-python. No message here shows a value, since any may be secret."""

import ssl
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.net.sasl.oauth import AbstractTokenProvider

from filters.errors import InputError
from filters.settings import parse
from monitor.config import Project
from monitor.secret import Secret

TOKEN = "sasl_oauth_token_provider"
FILES = ("ssl_cafile", "ssl_certfile", "ssl_keyfile")
LIBRARY_DEFAULTS = KafkaAdminClient.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG

_RESERVED_BECAUSE = {
    "use kafka.servers": "bootstrap_servers",
    "use kafka.group": "group_id",
    "offsets are kept in the store, with the results": "enable_auto_commit auto_commit_interval_ms auto_offset_reset",
    "aborted transactions must never be counted": "isolation_level",
    "replicas must agree on it": "partition_assignment_strategy",
    "forwarding must lose nothing": "acks retries enable_idempotence transactional_id transaction_timeout_ms",
    "kafka-python fails on it": "ssl_crlfile",
    "it takes a Python object": "key_serializer value_serializer key_deserializer value_deserializer partitioner "
    "ssl_context selector kafka_client metric_reporters default_offset_commit_callback socket_options",
}
RESERVED = {key: why for why, keys in _RESERVED_BECAUSE.items() for key in keys.split()}
ALLOWED = sorted(LIBRARY_DEFAULTS.keys() - RESERVED.keys())

_LOGIN = ("sasl_plain_username", "sasl_plain_password")
# For each key that takes one of a few values: these values, and the other keys that each one needs.
CHOICES: dict[str, dict[str, tuple[str, ...]]] = {
    "security_protocol": {
        "PLAINTEXT": (),
        "SSL": (),
        "SASL_PLAINTEXT": ("sasl_mechanism",),
        "SASL_SSL": ("sasl_mechanism",),
    },
    "sasl_mechanism": {
        "PLAIN": (*_LOGIN, "security_protocol"),
        "SCRAM-SHA-256": (*_LOGIN, "security_protocol"),
        "SCRAM-SHA-512": (*_LOGIN, "security_protocol"),
        "OAUTHBEARER": (TOKEN, "security_protocol"),
        "GSSAPI": ("security_protocol",),
        "AWS_MSK_IAM": ("security_protocol",),
    },
    "compression_type": dict.fromkeys(("gzip", "snappy", "lz4", "zstd"), ()),
}


class _Token(AbstractTokenProvider):  # type: ignore[misc]  # the library has no types
    """Read for each new connection, so that another program can keep it fresh."""

    def __init__(self, secret: Secret, folder: Path) -> None:
        self._secret, self._folder = secret, folder

    def token(self) -> str:
        return self._secret.reveal(self._folder)


def client_settings(project: Project) -> dict[str, Any]:
    """Checked, and with the secrets as they are now."""
    given = {key: value for key, value in project.settings.kafka.client.items() if value is not None}
    settings = {}
    for key, value in given.items():
        try:
            _check_key(key)
            settings[key] = _value(key, value, project)
            _check_choice(key, settings[key], given)
        except ValueError as error:
            raise InputError(f"{project.path}: kafka.client.{key}: {error}") from None
    if fault := _tls_fault(settings):
        raise InputError(f"{project.path}: kafka.client.{fault}")
    return settings


def _tls_fault(settings: dict[str, Any]) -> str | None:
    """The client would say "PEM lib", or ask for a key's password on the terminal."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if "ssl_cafile" in settings:
            context.load_verify_locations(settings["ssl_cafile"])
    except OSError:
        return "ssl_cafile: give a readable file of certificates in PEM form, not a Java or PKCS #12 store"
    try:
        if "ssl_certfile" in settings:
            context.load_cert_chain(
                settings["ssl_certfile"], settings.get("ssl_keyfile"), settings.get("ssl_password", "")
            )
    except OSError:
        return (
            "ssl_certfile: give a readable certificate in PEM form. Its key must be in the same file or in "
            "ssl_keyfile, and if it is encrypted, ssl_password must open it"
        )
    return None


def _check_key(key: str) -> None:
    if key in RESERVED:
        raise ValueError(f"this cannot be set: {RESERVED[key]}")
    if key not in ALLOWED:
        hint = "".join(f" Did you mean '{near}'?" for near in get_close_matches(key, ALLOWED, 1))
        raise ValueError(f"kafka-python has no such setting.{hint} Allowed keys: {', '.join(ALLOWED)}")


def _value(key: str, value: Any, project: Project) -> Any:
    if isinstance(value, dict):
        secret = parse(Secret, value, project.path, ("kafka", "client", key))
        revealed = secret.reveal(project.folder)
        value = _Token(secret, project.folder) if key == TOKEN else revealed
    elif key == TOKEN:
        raise ValueError("give {file: PATH} or {env: NAME}, where the token is")

    if key in FILES:
        if not (file := project.folder / str(value)).is_file():
            raise ValueError("give the path of a file that exists")
        return str(file)
    if key == "api_version":
        if not all(part.isdecimal() for part in str(value).split(".")):
            raise ValueError('give a version of Kafka, such as "3.9"')
        return tuple(map(int, str(value).split(".")))
    if isinstance(LIBRARY_DEFAULTS[key], bool):
        if not isinstance(value, bool):
            raise ValueError("give true or false")
    elif isinstance(LIBRARY_DEFAULTS[key], int | float) or key.endswith("_bytes"):
        if type(value) is not int or value < 0:
            raise ValueError("give a whole number that is not negative")
    elif key != TOKEN:
        return str(value)
    return value


def _check_choice(key: str, value: Any, given: dict[str, Any]) -> None:
    if key not in CHOICES:
        return
    if value not in CHOICES[key]:
        raise ValueError(f"give one of {', '.join(CHOICES[key])}")
    if missing := [other for other in CHOICES[key][value] if other not in given]:
        raise ValueError(f"{value} also needs {' and '.join(missing)}")
