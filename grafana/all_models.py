"""Every model at a glance."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from grafana import links
from grafana.board import board
from grafana.panels import COUNT, PER_SECOND, PLAIN, SHARE, Column, Panel, chart, model_table, states
from grafana.queries import check_state, headline, lag, level, rate, unfit_share
from monitor.metrics import catalogue
from monitor.report import KINDS


def build() -> Dashboard:
    rows = {"Now": [_table()], "Over time": _history()}
    return board("driftgate-models", "all models", "Which models need attention, and why.", rows)


def _table() -> Panel:
    checks = {kind.replace("_", " "): Column(check_state("model", kind=kind), is_state=True) for kind in KINDS}
    figures = {
        "records": Column(rate(catalogue.RECORDS, "model"), PER_SECOND),
        "unfit": Column(unfit_share("model"), SHARE),
        "largest drift": Column(level(catalogue.DRIFT_EFFECT, "model")),
        "accuracy": Column(level(catalogue.ACCURACY, "model"), SHARE),
        "to label": Column(level(catalogue.LABEL_QUEUE, "model"), COUNT),
        "lag": Column(lag("model"), COUNT),
    }
    description = "'Cannot tell' is not healthy: the check lacks records or labels. A model's name opens its dashboard."
    return model_table("Models", description, checks | figures, links.MODEL_IN_ROW)


def _history() -> list[Panel]:
    estimate, baseline = headline(catalogue.QUALITY, bound="estimate"), headline(catalogue.BASELINE)
    return [
        states("Health", "The worst state among each model's four checks.", {"{{model}}": check_state("model")}),
        chart("Traffic", "Records a second.", PER_SECOND, {"{{model}}": rate(catalogue.RECORDS, "model")}).min(0),
        chart("Unfit share", "Records that break an assumption.", SHARE, {"{{model}}": unfit_share("model")}).min(0),
        chart(
            "Largest drift",
            "The effect of the field that is furthest from its baseline, in standard deviations.",
            PLAIN,
            {"{{model}}": level(catalogue.DRIFT_EFFECT, "model")},
        ).min(0),
        chart(
            "Headline metric against its baseline",
            "100% is as on the reference. For mae, which is an error, more is worse.",
            SHARE,
            {"{{model}} {{metric}}": f"({estimate}) / (({baseline}) > 0)"},
        ),
    ]
