"""Samples as Prometheus's text."""

import math
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from prometheus_client import generate_latest
from prometheus_client.core import Metric

from monitor.metrics.family import Family, Sample

CACHED_SERIES = 50_000  # spelling a series costs several times what its value does


class _Collector(NamedTuple):
    metric: Metric

    def collect(self) -> Iterable[Metric]:
        return [self.metric]


def exposition(samples: Iterable[Sample]) -> bytes:
    """Unknown values are left out, and a series appears only once."""
    families: dict[Family, dict[tuple[str, ...], float]] = {}
    for family, labels, value in samples:
        if value is not None and math.isfinite(value):
            families.setdefault(family, {}).setdefault(labels, float(value))
    lines = []
    for family, series in families.items():
        lines.append(_heading(family))
        lines += [f"{_series(family, labels)} {value}\n" for labels, value in series.items()]
    return "".join(lines).encode()


def _metric(family: Family) -> Metric:
    return Metric(family.name.removesuffix("_total"), family.help, family.type)


@cache
def _heading(family: Family) -> str:
    return generate_latest(_Collector(_metric(family))).decode()


@lru_cache(CACHED_SERIES)
def _series(family: Family, labels: tuple[str, ...]) -> str:
    """A line without its value. To Prometheus, an empty label is no label."""
    metric = _metric(family)
    metric.add_sample(family.name, {name: text for name, text in zip(family.labels, labels, strict=True) if text}, 0)
    return generate_latest(_Collector(metric)).decode().removeprefix(_heading(family)).rpartition(" ")[0]
