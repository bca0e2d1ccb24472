"""What is known of a model's accuracy. Plain values only, so that reading a stored report is quick."""

from typing import Literal

from msgspec import Struct

from monitor.alarms import Health, Kind

Basis = Literal["no_labels", "sample", "own_labels", "all_outcomes", "silence", "one_sided"]

BASES: dict[Basis, str] = {
    "no_labels": "the reference alone, as no labels have come; it cannot see concept drift",
    "sample": "labels of records that driftgate picked at random",
    "own_labels": "your own labels, taken to be a random sample among equally hard records",
    "all_outcomes": "the outcomes of nearly all records",
    "silence": "reported outcomes, with silence read as the stated class",
    "one_sided": "the reference alone, as the labels are all of one class",
}


class Estimate(Struct, frozen=True):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


Metrics = dict[str, Estimate]  # a metric that is undefined is absent


class WindowEstimate(Struct, frozen=True, kw_only=True):
    metrics: Metrics  # accuracy, with recall and precision for a rare class; or mae, rmse and bias
    without_labels: Metrics  # what the reference leads one to expect of these records
    labels: int  # records with a label of any origin
    provisional: bool  # labels are still due
    basis: Basis


class Group(Struct, frozen=True):
    """The records of one class, segment, version or field, or the fit or unfit ones."""

    name: str
    labels: int
    share: float  # of the traffic
    metrics: Metrics
    field: str | None = None  # for a segment


class Confusion(Struct, frozen=True):
    label: str
    prediction: str
    labels: int
    share: Estimate  # of the traffic


class CalibrationBin(Struct, frozen=True):
    stated: float  # the mean confidence or score
    observed: Estimate
    labels: int


class Evaluation(Struct, frozen=True, kw_only=True):
    """Every metric of a set of labelled records."""

    labels: int = 0
    metrics: Metrics = {}
    classes: list[Group] = []  # precision, recall and f1
    confusion: list[Confusion] = []  # the cells that are not empty, largest first
    calibration: list[CalibrationBin] = []
    fields: list[Group] = []  # of extracted objects
    fitness: list[Group] = []  # "fit" and "unfit"
    segments: list[Group] = []
    versions: list[Group] = []
    new_classes: list[str] = []  # labels that the reference lacks


class Loser(Struct, frozen=True):
    field: str | None  # None for a class
    name: str
    lost: float  # its part of the drop


class Diagnosis(Struct, frozen=True, kw_only=True):
    """A drop from the baseline in the metric's own units, and its three parts, which add up to it."""

    metric: str
    drop: float
    unfit_inputs: float
    harder_mix: float
    changed_answers: float
    classes: list[Loser]
    segments: list[Loser]
    advice: str


class LabelCounts(Struct, kw_only=True):
    """Records, since monitoring began."""

    labelled: int = 0  # with a label of any origin
    used: int = 0  # with a label that the estimates use
    asked: int = 0
    skipped: int = 0
    unasked: int = 0  # kept out: labelled though the sampler passed them over
    complaints: int = 0  # kept out
    harvested: int = 0  # kept out
    unusable: int = 0  # kept out: there is no prediction, or the label of a regression is no number
    corrected: int = 0
    disputed: int = 0  # their labellers disagree and nobody has ruled


class AccuracyReport(Struct, frozen=True, kw_only=True):
    health: dict[Kind, Health]  # short_of_data is "cannot tell"
    headline: str  # the key in `metrics` to show first
    metrics: Metrics  # of the latest `records` records
    without_labels: Metrics
    records: int
    baseline: dict[str, float]  # the metrics of the reference
    limits: dict[str, float]  # for each watched metric, the level beyond which accuracy_decay fires
    basis: Basis
    provisional: bool
    counts: LabelCounts
    last_label_time: float | None  # the model's clock when the last usable label came
    recent: Evaluation  # of the latest labelled records, which reach further back than `metrics`
    diagnosis: Diagnosis | None  # when there is a drop
    suspicious: bool = False  # recent labels hint at concept drift: the sampler should spend its reserve
    second_opinions: list[int]  # the sequence numbers of records whose only label is a surprise
    notes: list[str]
