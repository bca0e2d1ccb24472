"""What this process has done, and how its parts are faring. Nothing here waits for the store."""

import time
from collections.abc import Iterator

from prometheus_client import ProcessCollector

from monitor.metrics import catalogue
from monitor.metrics.family import PREFIX, Sample
from monitor.service import Service, Watched

STAGES = ("kafka", "store", "judge")  # counted from 0, since `rate` cannot see the error that starts a series


def process_samples(service: Service) -> Iterator[Sample]:
    yield catalogue.CPU(time.process_time())
    yield catalogue.SETTINGS_VALID(service.settings_are_valid)
    yield from _components(service)
    for name, watched in service.models.items():
        yield from _counts(name, watched)


def system_samples() -> Iterator[Sample]:
    """These come from files, which a busy process is slow to read."""
    for metric in ProcessCollector(PREFIX.rstrip("_"), registry=None).collect():
        for family in (catalogue.MEMORY, catalogue.STARTED):
            if metric.name == family.name:
                yield family(metric.samples[0].value)


def _components(service: Service) -> Iterator[Sample]:
    troubles, parts = service.troubles.copy(), ["store"]
    for name, watched in service.models.items():
        settings = watched.model.settings
        parts.append(f"judge/{name}")
        if service.project.settings.kafka.servers and settings.topics_read:
            parts.append(f"kafka/{name}")
    for part in [*parts, *troubles]:
        component, _, model = part.partition("/")
        yield catalogue.COMPONENT_UP(part not in troubles, component, model)


def _counts(model: str, watched: Watched) -> Iterator[Sample]:
    with watched.counting:
        handled, refusals, errors = watched.handled.copy(), watched.refusals.copy(), watched.errors.copy()
    yield catalogue.RECORDS(handled["records"] - handled["unfit"], model, "fit")
    yield catalogue.RECORDS(handled["unfit"], model, "unfit")
    yield catalogue.LABELS(handled["labels"], model, "accepted")
    yield catalogue.LABELS(handled["bad_labels"], model, "unreadable")
    for (assumption, field), count in refusals.items():
        yield catalogue.REFUSALS(count, model, assumption, field)
    for stage in (*STAGES, *errors):
        yield catalogue.ERRORS(errors[stage], model, stage)
