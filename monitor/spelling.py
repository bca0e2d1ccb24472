"""Events as the JSON that the commands print and the routes return. Scripts rely on these names."""

from collections.abc import Iterator
from typing import Any

import msgspec

from filters.verdicts import Reason, Verdicts
from monitor.accuracy.report import Metrics
from monitor.durations import iso
from monitor.events import Event, LabelRequest, RaisedAlarm, UnfitRecord, Window
from monitor.formats.decoded import Decoded
from monitor.formats.json_text import shown
from monitor.report import KINDS, Overview

Spelt = dict[str, Any]


class Verdict(msgspec.Struct, tag="verdict", gc=False):
    row: int
    fit: bool
    reasons: list[Reason]
    warnings: list[Reason]
    novelty: float | None


def verdict_events(verdicts: Verdicts, decoded: Decoded, first_row: int = 0) -> Iterator[Verdict]:
    reasons, warnings, none = verdicts.reasons, verdicts.warnings, list[Reason]()
    for row, (fit, novelty) in enumerate(zip(verdicts.fit.tolist(), verdicts.novelty.tolist(), strict=True)):
        known = None if row in decoded.faults else novelty
        yield Verdict(first_row + row, fit, reasons.get(row, none), warnings.get(row, none), known)


def spell(event: Event, task: str) -> Spelt:
    match event:
        case UnfitRecord():
            place = {"id": event.id, "time": event.time and iso(event.time), "position": event.position}
            return {
                "type": "unfit",
                **place,
                "version": event.version,
                "reasons": event.reasons,
                "record": shown(event.content),
            }
        case LabelRequest():
            return {"type": "label_request", "id": event.id, "probability": event.probability}
        case RaisedAlarm(alarm=alarm):
            times = {"time": alarm.time, "began_time": alarm.began_time}
            spelt_times = {key: iso(time) if event.timed else None for key, time in times.items()}
            return {"type": "alarm", **msgspec.structs.asdict(alarm), **spelt_times, "history": event.history}
        case Window():
            return _window(event, task)


def status_events(overview: Overview, task: str) -> list[Spelt]:
    report = overview.report
    details = {
        "type": "status",
        "model": overview.model,
        "health": {kind: report.health(kind) for kind in KINDS},
        "notes": overview.totals.notes,
        "unjudged": overview.totals["records"] - report.records,
        "lag": sum(stream.lag for stream in overview.streams),
        "open_label_requests": overview.open_requests,
        **{name: getattr(report, name) for name in ("catching_up", "failures", "versions", "accuracy")},
    }
    return [details, summary_event(overview, task)]


def summary_event(overview: Overview, task: str) -> Spelt:
    totals, report = overview.totals, overview.report
    return {
        "type": "summary",
        "model": overview.model,
        "records": totals["records"],
        "fit": totals["records"] - totals["unfit"],
        "unfit": totals["unfit"],
        "labels": report.labels,
        **{name: totals[name] for name in ("unreadable", "tombstones", "expired", "bad_labels")},
        "unmatched_labels": report.labels_unmatched,
        "too_late_labels": report.labels_too_late,
        "warnings": [
            {"assumption": assumption, "field": field or None, "records": count}
            for (assumption, field), count in sorted(totals.warnings.items())
        ],
        **_metrics(report.accuracy.metrics if report.accuracy else {}, task),
    }


def _window(window: Window, task: str) -> Spelt:
    estimate = window.estimate
    return {
        "type": "window",
        "number": window.number,
        "first_record": window.first_record,
        "start": iso(window.start) if window.timed else None,
        "end": iso(window.end) if window.timed else None,
        "records": window.records,
        "unfit": window.unfit,
        "labels": estimate.labels if estimate else 0,
        **_metrics(estimate.metrics if estimate else {}, task),
        "without_labels": estimate.without_labels if estimate else {},
        "basis": estimate and estimate.basis,
        "provisional": bool(estimate and estimate.provisional),
    }


def _metrics(known: Metrics, task: str) -> Spelt:
    return dict.fromkeys(("mae", "rmse", "bias") if task == "regression" else ("accuracy",)) | known
