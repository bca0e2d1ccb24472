"""Metrics, built anew for each scrape."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from monitor.report import KINDS, Overview
from monitor.service import Service


class Collector:
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        records = CounterMetricFamily(
            "driftgate_records", "Records that this process handled.", labels=["model", "verdict"]
        )
        alarm = GaugeMetricFamily("driftgate_alarm", "1 while the alarm fires.", labels=["model", "kind"])
        for name, watched in self._service.models.items():
            records.add_metric([name, "fit"], watched.handled["records"] - watched.handled["unfit"])
            records.add_metric([name, "unfit"], watched.handled["unfit"])
            report = Overview.read(self._service.store, name).report
            for kind in KINDS:
                alarm.add_metric([name, kind], report.health(kind) == "firing")
        yield from (records, alarm)
