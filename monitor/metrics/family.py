"""A family of series, its samples, and their text for Prometheus."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from prometheus_client import generate_latest
from prometheus_client.core import Metric

PREFIX = "driftgate_"


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    labels: tuple[str, ...]
    help: str
    section: "Section"

    @property
    def type(self) -> str:
        return "counter" if self.name.endswith("_total") else "gauge"

    def __call__(self, value: float | None, *labels: str) -> "Sample":
        return Sample(self, labels, value)


class Sample(NamedTuple):
    family: Family
    labels: tuple[str, ...]
    value: float | None  # None where it is not known


class Section:
    """Families on one subject. Replicas agree on `shared` ones, so take their maximum; add up the others."""

    def __init__(self, title: str, *, shared: bool) -> None:
        self.title, self.shared = title, shared
        self.families: list[Family] = []

    def add(self, name: str, labels: str, help_text: str) -> Family:
        self.families.append(Family(PREFIX + name, tuple(labels.split()), help_text, self))
        return self.families[-1]


class Exposition:
    """A collector, as prometheus-client knows them. Unknown values are left out, and a series appears only once."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self._series: dict[Family, dict[tuple[str, ...], float]] = {}
        for family, labels, value in samples:
            if value is not None and math.isfinite(value):
                self._series.setdefault(family, {}).setdefault(labels, value)

    def collect(self) -> Iterator[Metric]:
        for family, series in self._series.items():
            metric = Metric(family.name.removesuffix("_total"), family.help, family.type)
            for labels, value in series.items():
                # To Prometheus, an empty label is no label.
                named = {name: text for name, text in zip(family.labels, labels, strict=True) if text}
                metric.add_sample(family.name, named, value)
            yield metric

    def text(self) -> bytes:
        return generate_latest(self)
