"""One model, in the order of its data."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from grafana import links
from grafana.board import board
from grafana.panels import (
    COUNT,
    PER_SECOND,
    PLAIN,
    SECONDS,
    SHARE,
    Panel,
    bars,
    chart,
    linked,
    number,
    quality_chart,
    states,
    with_band,
    with_dashed,
    word,
)
from grafana.queries import age, check_state, headline, level, rate, series, unfit_share
from monitor.metrics import catalogue
from monitor.metrics.family import Family

MOST_LINES = 10


def build() -> Dashboard:
    checks = states("Checks", "'Cannot tell' means too few records or labels.", {"{{kind}}": check_state("kind")})
    rows: dict[str, list[Panel]] = {
        "Health": [checks.height(5).links([links.ALARMS]).data_links([links.ALARM_OF_KIND])],
        "Traffic": _traffic(),
        "Unfit records": _unfit(),
        "Drift": _drift(),
        "Accuracy": _accuracy(),
        "Diagnosis": _diagnosis(),
        "Labelling": _labelling(),
        "Harvest": _harvest(),
    }
    return board(links.MODEL_UID, "one model", "From a model's traffic to its harvest.", rows, one_model=True)


def _traffic() -> list[Panel]:
    by_verdict, by_version = rate(catalogue.RECORDS, "verdict"), rate(catalogue.VERSION_RECORDS, "version")
    return [
        chart("Records", "Records a second, fit and unfit.", PER_SECOND, {"{{verdict}}": by_verdict}, 10).min(0),
        chart("Versions", "Records a second by model version.", PER_SECOND, {"{{version}}": by_version}, 10).min(0),
        number("Last record", "The time since a record was stored.", SECONDS, age(catalogue.LAST_RECORD)).height(8),
    ]


def _unfit() -> list[Panel]:
    share = chart("Unfit share", "Records that break an assumption.", SHARE, {"unfit": unfit_share()}, 8)
    refusals, warnings = (
        {"{{assumption}} {{field}}": rate(family, "assumption field")}
        for family in (catalogue.REFUSALS, catalogue.WARNINGS)
    )
    reasons = chart("Reasons", "Why records are unfit. Click a line to read them.", PER_SECOND, refusals, 8)
    return [
        linked(share.min(0), links.UNFIT),
        reasons.min(0).no_value("none").data_links([links.UNFIT_FOR_REASON]),
        chart("Warnings", "Breaches of assumptions that only warn.", PER_SECOND, warnings, 8).min(0).no_value("none"),
    ]


def _drift() -> list[Panel]:
    def largest(family: Family) -> dict[str, str]:
        return {"{{field}} ({{version}})": _extremes("topk", family, "version field")}

    effects = largest(catalogue.DRIFT_EFFECT) | {"minimum for an alarm": level(catalogue.MIN_EFFECT)}
    effect = chart("Drift by field", f"The {MOST_LINES} largest effects, in standard deviations.", PLAIN, effects, 24)
    segments = {"{{field}} = {{segment}}": _extremes("topk", catalogue.SEGMENT_EFFECT, "field segment")}
    others = [
        chart("PSI", "The population stability index. It raises no alarm.", PLAIN, largest(catalogue.DRIFT_PSI), 8),
        chart("Jensen-Shannon distance", "From 0 to 1. It raises no alarm.", PLAIN, largest(catalogue.DRIFT_JS), 8),
        chart("Drift by segment", "The largest effect within each segment of the settings.", PLAIN, segments, 8),
    ]
    return [linked(panel.min(0), links.DRIFT) for panel in (with_dashed(effect, "for an alarm", "orange"), *others)]


def _accuracy() -> list[Panel]:
    def of_groups(family: Family, by: str, legend: str) -> dict[str, str]:
        return {f"{{{{metric}}}}: {legend}": headline(family, by, bound="estimate")}

    main = quality_chart(
        "Headline metric",
        "The estimate with its 95% interval, and the limit past which accuracy_decay fires. "
        "The estimate without labels cannot see concept drift.",
        {
            "{{metric}} {{bound}}": headline(catalogue.QUALITY, "bound"),
            "{{metric}} without labels": headline(catalogue.WITHOUT_LABELS, bound="estimate"),
            "{{metric}} baseline": headline(catalogue.BASELINE),
            "{{metric}} limit": headline(catalogue.LIMIT),
        },
        16,
    )
    for ending, colour in (("limit", "red"), ("baseline", "green"), ("without labels", "purple")):
        with_dashed(main, ending, colour)
    every_metric = {"{{metric}}": level(catalogue.QUALITY, "metric", bound="estimate")}
    classes = {"{{class}}": _extremes("bottomk", catalogue.BY_CLASS, "class", metric="f1", bound="estimate")}
    by_fitness = of_groups(catalogue.BY_FITNESS, "verdict", "{{verdict}}")
    by_segment = of_groups(catalogue.BY_SEGMENT, "field segment", "{{field}} = {{segment}}")
    by_version = of_groups(catalogue.BY_VERSION, "version", "{{version}}")
    return [
        linked(with_band(main), links.ALARMS),
        quality_chart("Every metric", "The estimates, without their intervals.", every_metric, 8),
        quality_chart("Fit and unfit", "The headline metric among the latest labelled records.", by_fitness, 6),
        quality_chart("By segment", "The headline metric in each segment of the settings.", by_segment, 6),
        quality_chart("By version", "The headline metric of each model version.", by_version, 6),
        chart("Weakest classes", f"F1 of the {MOST_LINES} classes where it is lowest.", SHARE, classes, 6),
    ]


def _diagnosis() -> list[Panel]:
    causes = quality_chart(
        "Where the drop comes from",
        "For unfit_inputs, fix the feed. For harder_mix, harvest. For changed_answers, relabel and retrain.",
        {"{{metric}}: {{cause}}": level(catalogue.DROP, "metric cause")},
    )
    in_classes, in_segments = level(catalogue.CLASS_DROP, "class"), level(catalogue.SEGMENT_DROP, "field segment")
    meaning = "Each one's part of the drop, in the metric's own units: 0.05 is five points of accuracy."
    return [
        linked(causes.no_value("no drop"), links.ALARMS),
        bars("Classes that lost most", meaning, "{{class}}", in_classes),
        bars("Segments that lost most", meaning, "{{field}} = {{segment}}", in_segments),
    ]


def _labelling() -> list[Panel]:
    queue = chart("Labelling queue", "Picked records that wait.", COUNT, {"waiting": level(catalogue.LABEL_QUEUE)})
    arrivals = {"{{outcome}}": rate(catalogue.LABELS, "outcome"), "too late": rate(catalogue.TOO_LATE)}
    disputed = level(catalogue.LABELLING, state="disputed")
    return [
        linked(queue.min(0), links.LABELLING),
        chart("Labels", "Labels that come a second.", PER_SECOND, arrivals).min(0),
        word("Basis", "What the estimates rest on.", "basis", level(catalogue.HEADLINE, "basis")),
        number("Recent labels", "The labels behind the figures by group.", COUNT, level(catalogue.SAMPLE_LABELS)),
        number("Labelled", "Records with a label, so far.", COUNT, level(catalogue.LABELLING, state="labelled")),
        number("Last label", "Its age, by the records' own times.", SECONDS, age(catalogue.LAST_LABEL)),
        number("Unmatched", "Labels that wait for their record.", COUNT, level(catalogue.UNMATCHED)),
        number("Disputed", "Records whose labellers disagree.", COUNT, disputed),
    ]


def _harvest() -> list[Panel]:
    pool = {"records": level(catalogue.HARVEST_POOL)}
    panel = chart("Harvest pool", "Novel records that could be labelled into the ground truth.", COUNT, pool, 24)
    return [linked(panel.min(0), links.HARVEST)]


def _extremes(operation: str, family: Family, by: str, **matchers: str) -> str:
    """The same few lines for the whole time range, which a plain `topk` would choose anew at each step."""
    labels = ", ".join(by.split())
    usual = f"max by ({labels}) (avg_over_time({series(family, by, **matchers)}[$__range] @ end()))"
    return f"{level(family, by, **matchers)} and on ({labels}) {operation}({MOST_LINES}, {usual})"
