"""Which column of a reference plays which role."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from enum import StrEnum

import numpy as np

from filters.errors import InputError
from filters.records import Records
from filters.settings import Columns

USUAL_NAMES = {
    "id": ("id", "recordid", "requestid", "predictionid", "eventid", "uuid"),
    "time": ("time", "timestamp", "eventtime", "datetime", "createdat", "ts", "date"),
    "prediction": ("prediction", "predicted", "pred", "ypred", "predictedlabel", "predictedclass"),
    "confidence": ("confidence",),
    "score": ("score", "yscore", "ypredproba", "probability", "proba"),
    "label": ("label", "target", "ytrue", "groundtruth", "truelabel", "actual"),
    "version": ("modelversion",),
}
WITHOUT = {
    "id": "labels find a live record by its field `id` if it has one, or else by its position",
    "time": "live records are timed by their arrival",
}
MOST_UNSURE = 0.25  # of two classes, the predicted one is nearly always the likelier
EARLIEST_PLAUSIBLE_TIME = 3e8  # 1979; a smaller number is an hour, a year or a count


class Provenance(StrEnum):
    """The columns in which an export of the ground truth says where an example came from. They are never inputs."""

    VERSION = "truth_version"  # it marks the rows that driftgate wrote
    SOURCE = "truth_source"
    OUTCOME = "truth_outcome"
    METHOD = "truth_method"
    LABELLER = "truth_labeller"
    LABELLED_AT = "truth_labelled_at"
    RECORD = "truth_record"


def require_columns(records: Records, names: Iterable[str | None], source: object) -> None:
    for name in names:
        if name is not None and name not in records.columns:
            hint = "".join(f" Did you mean '{near}'?" for near in get_close_matches(name, records.columns, 1))
            raise InputError(f"{source} has no column '{name}'.{hint} It has: {', '.join(list(records.columns)[:40])}")


def named_columns(records: Records, given: list[str] | None, source: object) -> list[str]:
    """The columns of an option that may be repeated, or hold several names with commas between them."""
    names = [name.strip() for text in given or () for name in ([text] if text in records.columns else text.split(","))]
    require_columns(records, names, source)
    return names


def version_of(reference: Records, columns: Columns) -> str | None:
    """The version that made most of the reference's predictions."""
    words = reference.words(columns.version or "")
    return words.distinct[np.bincount(words.codes).argmax()]


def complete_roles(reference: Records, given: Columns, reserved: Iterable[str]) -> tuple[Columns, list[str]]:
    """The given roles and those that usual names suggest, with a note on each guess and each gap."""
    roles = given.model_dump(exclude_none=True)
    _check(reference, roles)
    free = {re.sub("[^a-z]", "", name.lower()): name for name in reversed(list(reference.columns))}
    free = {plain: name for plain, name in free.items() if name not in {*reserved, *roles.values()}}
    guessed: dict[str, str] = {}
    for role, names in USUAL_NAMES.items():
        is_taken = role in roles or (role in ("confidence", "score") and {"confidence", "score"} & {*roles, *guessed})
        candidates = (free[name] for name in names if name in free and not _fault(reference, role, free[name]))
        if not is_taken and (column := next((name for name in candidates if _is_likely(reference, role, name)), None)):
            guessed[role] = column
    if not {"prediction", "label"} & {*roles, *guessed}:  # then a column named score is likelier an input
        guessed.pop("score", None)
    columns = Columns(**roles, **guessed)
    notes = ["Inferred from their names: " + ", ".join(f"--{role} {name}" for role, name in guessed.items()) + "."]
    gaps = [f"With no --{role}, {loss}." for role, loss in WITHOUT.items() if not getattr(columns, role)]
    return columns, notes * bool(guessed) + gaps


def live_roles(reference: Records, columns: Columns) -> Columns:
    """A test set often lacks ids or labels that live records have, under these names."""
    absent = [role for role in ("id", "label") if not getattr(columns, role) and role not in reference.columns]
    return columns.model_copy(update={role: role for role in absent})


def doubt_roles(reference: Records, columns: Columns, task: str, is_task_given: bool) -> list[str]:
    """Notes on a positive class's chance that seems to have been given as something else."""
    if not columns.label or len({*reference.words(columns.label).distinct} - {None}) != 2:
        return []
    if task == "regression" and not is_task_given:
        raise InputError(
            f"'{columns.label}' has two classes, but '{columns.prediction}' has many numbers. If they are the positive "
            f"class's chance, give --score {columns.prediction}. Otherwise give --task regression."
        )
    if columns.confidence and np.mean(reference.numbers(columns.confidence).values < 0.5) > MOST_UNSURE:
        return [f"'{columns.confidence}' is often below 0.5. If it is the positive class's chance, give it as --score."]
    return []


def _check(reference: Records, roles: dict[str, str]) -> None:
    if "confidence" in roles and "score" in roles:
        raise InputError(
            "Give --confidence (the chance of the predicted class) or --score (of the positive), not both."
        )
    for role, column in roles.items():
        if fault := _fault(reference, role, column):
            raise InputError(f"--{role} names the column '{column}', but {fault}.")
        if list(roles.values()).count(column) > 1:
            raise InputError(f"The column '{column}' is given more than one role.")


def _fault(reference: Records, role: str, column: str) -> str | None:
    if role == "time":
        broken, expected = reference.instants(column).unreadable, "a time in ISO 8601, epoch seconds or milliseconds"
    elif role in ("confidence", "score"):
        values, unreadable = reference.numbers(column)
        broken, expected = unreadable | (values < 0) | (values > 1), "a chance from 0 to 1"
    else:
        return None
    if broken.any():
        row = int(broken.argmax())
        return f"its record {row + 1} has {reference.row(row)[column]!r}, which is not {expected}"
    return None


def _is_likely(reference: Records, role: str, column: str) -> bool:
    if role == "id":
        return len(reference.words(column).distinct) > len(reference) / 2
    if role == "time":
        return bool(np.any(reference.instants(column).values > EARLIEST_PLAUSIBLE_TIME))
    return reference.has_any(column)
