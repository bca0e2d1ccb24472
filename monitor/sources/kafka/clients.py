"""Making kafka-python's three kinds of client."""

from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor

from monitor.config import Project
from monitor.formats.json_text import LARGEST_MESSAGE
from monitor.sources.kafka.causes import naming_causes
from monitor.sources.kafka.client_settings import client_settings

MEBIBYTE = 2**20
RETRY_MILLISECONDS = 5_000  # for a message that is sent, beyond the time for one request

# The user's settings replace these.
DEFAULTS: dict[str, Any] = {
    "client_id": "driftgate",
    "metrics_enabled": False,
    # An outage should show within seconds, and its end too.
    "bootstrap_timeout_ms": 5_000,
    "request_timeout_ms": 10_000,
    "max_block_ms": 5_000,
    "reconnect_backoff_max_ms": 1_000,
    "session_timeout_ms": 15_000,
    "metadata_max_age_ms": 30_000,
    # Each partition's batch is a transaction, so fetch much of one partition and not a little of each.
    "max_poll_records": 1_000,
    "max_partition_fetch_bytes": 4 * MEBIBYTE,
    "fetch_max_bytes": 4 * MEBIBYTE,
    "fetch_min_bytes": MEBIBYTE,
    "fetch_max_wait_ms": 250,
    "batch_size": MEBIBYTE // 4,
    "linger_ms": 25,
    "max_request_size": 2 * LARGEST_MESSAGE,  # so that the topic's own limit decides
}


class Clients:
    def __init__(self, project: Project) -> None:
        self._project = project
        client_settings(project)  # a mistake stops the daemon at its start

    def admin(self) -> KafkaAdminClient:
        return self._connect(KafkaAdminClient)

    def producer(self) -> KafkaProducer:
        """One request at a time keeps the order, with no sequence numbers that a refused batch would upset."""
        return self._connect(
            KafkaProducer, acks="all", enable_idempotence=False, max_in_flight_requests_per_connection=1
        )

    def consumer(self, model: str, store_identity: str) -> KafkaConsumer:
        """The broker refuses a member whose assignor the others lack, and so keeps two stores out of one group."""
        assignor = type("Assignor", (RoundRobinPartitionAssignor,), {"name": f"driftgate-{store_identity}"})
        return self._connect(
            KafkaConsumer,
            group_id=f"{self._project.settings.kafka.group}.{model}",
            partition_assignment_strategy=[assignor],
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            allow_auto_create_topics=False,
        )

    def _connect(self, kind: Any, **fixed: Any) -> Any:
        servers, chosen = self._project.settings.kafka.servers, DEFAULTS | client_settings(self._project)
        chosen = {"delivery_timeout_ms": chosen["request_timeout_ms"] + RETRY_MILLISECONDS} | chosen
        known = {key: value for key, value in chosen.items() if key in kind.DEFAULT_CONFIG}
        networks = []

        def network(**settings: Any) -> Any:
            networks.append(kind.DEFAULT_CONFIG["kafka_client"](**settings))
            return networks[-1]

        try:
            with naming_causes(servers):
                return kind(bootstrap_servers=servers, kafka_client=network, **known | fixed)
        except Exception:
            for opened in networks:  # a client that fails to start would leave its thread and sockets behind
                opened.close()
            raise
