"""What `truth split` and `truth audit` report. With --json each is one line, and its tag is the `type`.

Rows count from 0.
"""

from typing import Literal

from msgspec import Struct

Question = Literal["representative", "consistent", "big_enough", "leak_free"]
State = Literal["ok", "problem", "unknown"]


class Event(Struct, frozen=True, tag_field="type"):
    """One line of --json."""


class Note(Event, frozen=True, tag="note"):
    message: str


class SetWritten(Event, frozen=True, tag="set"):
    name: str
    file: str
    examples: int
    share: float
    classes: dict[str, int]


class SplitSummary(Event, frozen=True, tag="summary"):
    examples: int
    added: int  # those that the folder's earlier split did not have
    groups: int  # of duplicates and near-duplicates, single examples included
    largest_group: int
    inputs: list[str]
    seed: int


class Answer(Event, frozen=True, tag="audit"):
    question: Question
    state: State
    message: str


class ClassMix(Event, frozen=True, tag="class_mix"):
    label: str
    truth: float
    live: float
    differs: bool


class InputMix(Event, frozen=True, tag="input_mix"):
    field: str
    distance: float  # the share of live traffic that would have to change for the two to match
    differs: bool
    message: str


class Conflict(Event, frozen=True, tag="conflict"):
    input: str
    rows: list[int]
    labels: dict[str, int]
    exact: bool  # otherwise the inputs are near-duplicates


class Agreement(Event, frozen=True, tag="agreement"):
    inputs: int  # that have more than one labeller
    alpha: float | None  # Krippendorff's: 1 is full agreement and 0 is chance


class Labeller(Event, frozen=True, tag="labeller"):
    name: str
    labels: int
    shared: int  # labels of inputs that somebody else labelled too
    agreement: float | None  # with the others, on those
    suspects: int


class Suspect(Event, frozen=True, tag="suspect"):
    row: int
    id: str | None
    input: str
    label: str
    suggested: str
    strength: float  # from 1 upward


class Poison(Event, frozen=True, tag="poison"):
    kind: Literal["trigger", "labeller", "swap"]
    rows: list[int]
    message: str


class ClassSize(Event, frozen=True, tag="class_size"):
    label: str
    examples: int
    distinct: int  # near-duplicates count once
    more: int


class Precision(Event, frozen=True, tag="precision"):
    margin: float  # half the width of a 95% interval, as wanted
    margin_now: float
    assuming: str
    needed: int  # distinct test examples
    have: int
    more: int


class Leak(Event, frozen=True, tag="leak"):
    file: str
    row: int
    input: str
    kind: Literal["duplicate", "near_duplicate", "same_id"]
    training_row: int


class AuditSummary(Event, frozen=True, tag="summary"):
    examples: int
    labelled: int
    inputs: list[str]
    problems: list[Question]
