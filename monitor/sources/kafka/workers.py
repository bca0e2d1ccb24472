"""The daemon's Kafka threads, each of which connects again after any failure."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial

from kafka import KafkaAdminClient
from kafka.errors import InconsistentGroupProtocolError, KafkaError

from filters.errors import InputError
from monitor.pipeline.delivery import StaleError
from monitor.service import Service
from monitor.sources.kafka import bookmarks
from monitor.sources.kafka.clients import Clients
from monitor.sources.kafka.forwarding import Forwarder
from monitor.sources.kafka.label_requests import RequestPublisher
from monitor.sources.kafka.reader import Reader
from monitor.sources.kafka.sender import Sender, SendingError
from monitor.sources.kafka.topics import Topics, TopicsChangedError
from monitor.store import streams
from monitor.store.database import UNAVAILABLE, cause_of

RETRY_SECONDS = 1.0
LEAVING_MILLISECONDS = 2_000
FORESEEN = (KafkaError, SendingError, InputError, OSError, *UNAVAILABLE)
FOREIGN_GROUP = "its consumer group is in use with another store, or by another program. Choose another kafka.group"

log = logging.getLogger(__name__)


def kafka_workers(service: Service) -> dict[str, Callable[[], None]]:
    """Each thread's work, by the name under which it reports its troubles."""
    clients = Clients(service.project)
    workers: dict[str, Callable[[], None]] = {}
    for model, settings in service.project.settings.models.items():
        if settings.topics_read:
            workers[f"kafka/{model}"] = partial(_read, service, model, clients)
        if settings.label_requests_topic:
            publisher = RequestPublisher(service, model, settings.label_requests_topic, clients)
            workers[publisher.part] = publisher.run
    service.troubles |= dict.fromkeys(workers, "not connected yet")
    return {part: partial(_persist, service, part, work) for part, work in workers.items()}


def _persist(service: Service, part: str, work: Callable[[], None]) -> None:
    while not service.stopping.is_set():
        try:
            with suppress(TopicsChangedError, StaleError):
                work()
        except Exception as error:
            trouble = _describe(error)
            if not isinstance(error, FORESEEN) and service.troubles.get(part) != trouble:
                log.exception("%s failed", part)
            service.models[part.partition("/")[2]].count_error("store" if isinstance(error, UNAVAILABLE) else "kafka")
            service.report(part, trouble)
            service.stopping.wait(RETRY_SECONDS)


def _describe(error: Exception) -> str:
    if isinstance(error, InconsistentGroupProtocolError):
        return FOREIGN_GROUP
    return str(error) if isinstance(error, KafkaError | SendingError | InputError) else cause_of(error)


def _read(service: Service, model: str, clients: Clients) -> None:
    settings = service.models[model].model.settings
    try:
        with ExitStack() as stack:
            admin = stack.enter_context(clients.admin())
            topics = Topics.survey(admin, settings)
            if topics.of_labels and topics.of_labels not in topics.existing:
                log.warning("%s: the topic %s does not exist, and will be read once it does", model, topics.of_labels)
            if not topics.existing:
                _await_topics(service, model, topics, admin)
                return
            with service.store.writing(model) as scope:
                identity = streams.identity(scope)
            consumer = clients.consumer(model, identity)
            stack.callback(consumer.close, autocommit=False, timeout_ms=LEAVING_MILLISECONDS)
            forwarder = Forwarder(model, settings, stack.enter_context(closing(Sender(clients))))
            Reader(service, model, topics, admin, consumer, forwarder).run()
    except UNAVAILABLE as error:  # not Kafka's fault
        service.models[model].count_error("store")
        service.report(f"store/{model}", cause_of(error))
        service.stopping.wait(RETRY_SECONDS)


def _await_topics(service: Service, model: str, topics: Topics, admin: KafkaAdminClient) -> None:
    with service.store.writing(model) as scope:
        bookmarks.register(scope, topics, {}, {}, partial(topics.confirm, admin))
    service.report(f"store/{model}", None)
    service.report(f"kafka/{model}", topics.trouble)
    while not service.stopping.wait(RETRY_SECONDS):
        topics.confirm(admin)
