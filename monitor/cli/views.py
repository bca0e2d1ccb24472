"""A model's state as tables for people."""

from rich.text import Text

from filters.wording import counted
from monitor.accuracy.report import BASES, AccuracyReport, Estimate, Group
from monitor.alarms import Health
from monitor.cli.output import say, show_table
from monitor.durations import iso
from monitor.events import RaisedAlarm, Window
from monitor.report import KINDS, Overview, Report
from monitor.store.streams import Totals

ROWS = 10
HEALTH: dict[Health, Text] = {
    "ok": Text("ok", "green"),
    "firing": Text("FIRING", "bold red"),
    "short_of_data": Text("cannot tell: not enough data", "yellow"),
    "failed": Text("FAILED", "bold red"),
}
STEP_STYLES = {"firing": "bold red", "updated": "yellow", "resolved": "green"}


def interval(estimate: Estimate | None) -> str:
    return "" if estimate is None else f"{estimate.value:.4g} ({estimate.low:.4g} to {estimate.high:.4g})"


def say_alarm(raised: RaisedAlarm, prefix: str = "") -> None:
    alarm = raised.alarm
    when = f"{iso(alarm.time)}, " if raised.timed else ""
    say(
        f"{prefix}{alarm.kind} {alarm.state} ({when}record {alarm.record:,}{', history' * raised.history})",
        STEP_STYLES[alarm.state],
    )
    say(f"  {alarm.message}")


def show_causes(totals: Totals) -> None:
    for title, counts in (("Refusals", totals.refusals), ("Warnings", totals.warnings)):
        show_counts(title, counts, ROWS)


def show_counts(title: str, counts: dict[tuple[str, str], int], most: int | None = None) -> None:
    ranked = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
    title += f" (the {most} commonest of {len(ranked)})" if most and len(ranked) > most else ""
    show_table(title, ["Assumption", "Field", "Records"], [(*cause, f"{count:,}") for cause, count in ranked[:most]])


def show_windows(windows: list[Window], headline: str) -> None:
    rows = [
        (
            iso(window.start) if window.timed else f"record {window.first_record:,}",
            f"{window.records:,}",
            f"{window.unfit:,}",
            f"{window.estimate.labels if window.estimate else 0:,}",
            interval(window.estimate.metrics.get(headline)) + " provisional" * window.estimate.provisional
            if window.estimate
            else "",
        )
        for window in windows
    ]
    show_table("Latest windows", ["From", "Records", "Unfit", "Labels", f"{headline} (95% interval)"], rows)


def show_overview(overview: Overview, windows: list[Window]) -> None:
    totals, report = overview.totals, overview.report
    counts = f"{totals['records'] - totals['unfit']:,} fit, {totals['unfit']:,} unfit, {report.labels:,} labelled"
    say(
        f"{overview.model}: {counted(totals['records'], 'record')}, {counts}",
        "bold",
    )
    for note in overview.notes:
        say(f"- {note}")
    messages = {alarm.kind: alarm.message for alarm in report.firing} | report.failures
    show_table(
        "Checks",
        ["Alarm", "State", ""],
        [(kind, HEALTH[report.health(kind)], messages.get(kind, "")) for kind in KINDS],
    )
    show_causes(totals)
    _show_drift(report)
    if report.accuracy:
        _show_accuracy(report.accuracy)
        show_windows(windows, report.accuracy.headline)


def _show_drift(report: Report) -> None:
    for name, version in report.versions.items():
        if version.drift:
            fields = sorted(version.drift.fields, key=lambda field: (not field.drifting, -field.effect))[:ROWS]
            rows = [
                (
                    field.field,
                    *(f"{figure:.3f}" for figure in (field.effect, field.psi, field.js_distance)),
                    field.summary * field.drifting,
                )
                for field in fields
            ]
            show_table(
                f"Drift of version {name}, largest first", ["Field", "Effect", "PSI", "Jensen-Shannon", ""], rows
            )


def _show_accuracy(accuracy: AccuracyReport) -> None:
    def baseline(name: str) -> str:
        return f"{accuracy.baseline[name]:.4g}" if name in accuracy.baseline else ""

    rows = [
        (name, interval(accuracy.metrics.get(name)), interval(accuracy.without_labels.get(name)), baseline(name))
        for name in accuracy.metrics | accuracy.without_labels
    ]
    headers = ["Metric", "Estimate (95% interval)", "Without labels", "Baseline"]
    show_table(f"Accuracy of the latest {counted(accuracy.records, 'record')}", headers, rows)
    if rows:
        say(f"It rests on {BASES[accuracy.basis]}.{' Labels are still due.' * accuracy.provisional}")
    if diagnosis := accuracy.diagnosis:
        say(
            f"Of a change of {diagnosis.drop:.3g} in {diagnosis.metric}, {diagnosis.unfit_inputs:.3g} is from "
            f"unfit inputs, {diagnosis.harder_mix:.3g} from a harder mix and {diagnosis.changed_answers:.3g} from "
            f"changed answers. {diagnosis.advice}"
        )
    recent = accuracy.recent
    details = [(name, interval(estimate), baseline(name)) for name, estimate in recent.metrics.items()]
    show_table(
        f"From the latest {counted(recent.labels, 'label')}, as are the tables below",
        [*headers[:2], "Baseline"],
        details,
    )
    for title, groups in (
        ("fitness", recent.fitness),
        ("version", recent.versions),
        ("segment", recent.segments),
        ("class", recent.classes),
        ("field", recent.fields),
    ):
        if len(groups) > 1:
            _show_groups(title, sorted(groups, key=lambda group: -group.share)[:ROWS])


def _show_groups(title: str, groups: list[Group]) -> None:
    metrics = list(dict.fromkeys(name for group in groups for name in group.metrics))[:3]
    rows = [
        (
            f"{group.field} = {group.name}" if group.field else group.name,
            f"{group.share:.1%}",
            f"{group.labels:,}",
            *(interval(group.metrics.get(name)) for name in metrics),
        )
        for group in groups
    ]
    show_table(f"By {title}", ["", "Traffic", "Labels", *metrics], rows)
