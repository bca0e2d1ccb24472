"""The daemon itself."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from grafana.board import board
from grafana.panels import BYTES, COUNT, PER_SECOND, PLAIN, SECONDS, SHARE, Panel, chart, number, states
from grafana.queries import STATE_CODES, age, grouped, lag, level, rate, series
from monitor.metrics import catalogue


def build() -> Dashboard:
    rows = {"Now": _now(), "Keeping up": _keeping_up(), "Errors": _errors(), "Resources": _resources()}
    return board("driftgate-daemon", "daemon", "Whether driftgate keeps up, and what it costs.", rows)


def _now() -> list[Panel]:
    refused = f"sum(1 - {series(catalogue.SETTINGS_VALID)})"
    return [
        number("Replicas", "Processes that answer scrapes.", PLAIN, f"count({series(catalogue.BUILD)})"),
        number("Records", "Records a second, over all replicas.", PER_SECOND, rate(catalogue.RECORDS)),
        number("Lag", "Messages that wait in Kafka.", COUNT, lag()),
        number("Store", catalogue.STORE_SIZE.help, BYTES, level(catalogue.STORE_SIZE)),
        number("Last start", "The age of the youngest replica.", SECONDS, age(catalogue.STARTED)),
        number("Refused settings", "Replicas that refuse the latest edit of the settings.", PLAIN, refused),
    ]


def _keeping_up() -> list[Panel]:
    by_replica = {
        "records: {{instance}}": rate(catalogue.RECORDS, "instance"),
        "labels: {{instance}}": rate(catalogue.LABELS, "instance"),
    }
    unjudged, since = level(catalogue.UNJUDGED, "model"), age(catalogue.LAST_JUDGEMENT, "model")
    return [
        chart("Lag by model", "Messages that wait in Kafka.", COUNT, {"{{model}}": lag("model")}).min(0),
        chart("Work by replica", "Records and labels a second.", PER_SECOND, by_replica).min(0),
        chart("Not yet judged", catalogue.UNJUDGED.help, COUNT, {"{{model}}": unjudged}).min(0),
        chart("Age of the checks", "The time since they were last evaluated.", SECONDS, {"{{model}}": since}).min(0),
    ]


def _errors() -> list[Panel]:
    working = grouped("min", "component", series(catalogue.COMPONENT_UP, model="$model|"))
    components = {"{{component}}": f"{STATE_CODES['failed']} * (1 - {working})"}
    losses = {
        "expired unread": rate(catalogue.EXPIRED),
        "not forwarded": rate(catalogue.UNFORWARDED),
        "labels too late": rate(catalogue.TOO_LATE),
        "labels with no record": rate(catalogue.ABANDONED),
    }
    return [
        states("Components", "Failed if it is for any replica or model.", components).height(6),
        chart("Errors", catalogue.ERRORS.help, PER_SECOND, {"{{stage}}": rate(catalogue.ERRORS, "stage")}).min(0),
        chart("Losses", "Messages that could not be used or passed on.", PER_SECOND, losses).min(0),
    ]


def _resources() -> list[Panel]:
    processor, memory = rate(catalogue.CPU, "instance"), level(catalogue.MEMORY, "instance")
    size = {"store": level(catalogue.STORE_SIZE)}
    return [
        chart("Processor", "The share of one core.", SHARE, {"{{instance}}": processor}, 8).min(0),
        chart("Memory", "Resident memory.", BYTES, {"{{instance}}": memory}, 8).min(0),
        chart("Store size", "It levels off once retention begins to delete.", BYTES, size, 8).min(0),
    ]
