"""PromQL over the catalogue's metrics, which is right for any number of replicas."""

from monitor.metrics import catalogue
from monitor.metrics.family import Family

STATE_CODES = {"ok": 0, "short_of_data": 1, "failed": 2, "firing": 3}


def series(family: Family, by: str = "", **matchers: str) -> str:
    """The family within the dashboard's choice. `by` names the labels that the caller will group by."""
    if unknown := {*by.split(), *matchers} - {"instance", *family.labels}:
        raise ValueError(f"{family.name} has no label {', '.join(unknown)}")
    chosen = {"job": "$job", "instance": "$instance"} | ({"model": "$model"} if "model" in family.labels else {})
    conditions = ", ".join(f'{label}=~"{pattern}"' for label, pattern in (chosen | matchers).items())
    return f"{family.name}{{{conditions}}}"


def grouped(operation: str, by: str, expression: str) -> str:
    return f"{operation} by ({', '.join(by.split())}) ({expression})"


def level(family: Family, by: str = "", **matchers: str) -> str:
    return grouped("max", by, series(family, by, **matchers))


def rate(family: Family, by: str = "", **matchers: str) -> str:
    each = f"rate({series(family, by, **matchers)}[$__rate_interval])"
    return grouped("sum", by, f"max without (instance, pod) ({each})" if family.section.shared else each)


def age(family: Family, by: str = "") -> str:
    return f"time() - {level(family, by)}"


def lag(by: str = "") -> str:
    return grouped("sum", by, level(catalogue.LAG, "model stream"))


def unfit_share(by: str = "") -> str:
    return f"{rate(catalogue.RECORDS, by, verdict='unfit')} / ({rate(catalogue.RECORDS, by)} > 0)"


def check_state(by: str, **matchers: str) -> str:
    """The worst state, as its code."""
    codes = (
        f"{code} * {series(catalogue.CHECK_STATE, by, state=state, **matchers)}" for state, code in STATE_CODES.items()
    )
    return grouped("max", by, " or ".join(codes))


def headline(family: Family, by: str = "", **matchers: str) -> str:
    """Only the metric that each model's alarms watch."""
    return f"{level(family, f'model metric {by}', **matchers)} and on (model, metric) {series(catalogue.HEADLINE)}"
