"""What users should know about their figures: what cannot be monitored, and what looks amiss in the labels."""

from collections.abc import Iterator

import numpy as np

from filters.settings import Columns
from filters.values import fold
from filters.wording import counted
from monitor.accuracy.baseline import AccuracyBaseline
from monitor.accuracy.report import Basis, LabelCounts
from monitor.accuracy.settings import AccuracySettings
from monitor.accuracy.state import TrackerState
from monitor.accuracy.tally import LABELLED, LOSS, SERVED
from monitor.accuracy.timeline import Stretch

FEW_LABELS = 500
CLASSES_LISTED = 10
FEW_POSITIVES = 50
FEW_RIGHT = 0.05
MANY_UNANSWERED = 0.1
LABELS_TO_JUDGE = 100
UNEVEN = 0.35  # the share of labels that would have to move to other strata to match the traffic
NEARLY_ALL_WRONG = 0.95


def about_baseline(baseline: AccuracyBaseline, columns: Columns, has_predictions: bool) -> Iterator[str]:
    classes = baseline.classes
    if alike := sorted((name for name in classes.names.values() if fold(name) in classes.colliding), key=fold):
        yield (
            f"These are spelt nearly alike, but count as separate classes: {', '.join(alike[:CLASSES_LISTED])}. "
            "If they are not, give each class one spelling in the reference."
        )
    if not has_predictions:
        yield "The reference has no predictions, so accuracy, its decay and concept drift cannot be monitored."
    elif not baseline.labels:
        yield (
            "The reference has too few labels, or none. Live labels will give accuracy, but concept drift cannot be "
            "monitored, nor decay unless you set accuracy.commitment."
        )
        if baseline.informed:
            yield "The estimate without labels takes the model's confidence at face value."
    else:
        yield from _about_labelled_baseline(baseline, columns)


def _about_labelled_baseline(baseline: AccuracyBaseline, columns: Columns) -> Iterator[str]:
    classes, accuracy = baseline.classes, baseline.metrics.get("accuracy")
    if classes.scored and not columns.prediction:
        yield f"With no prediction column, a score of 0.5 or more is read as '{classes.names[classes.scored]}'."
    if baseline.task != "regression" and baseline.difficulty.curve is None:
        yield "With no confidence or score, intervals are wider, and a harder mix is known by its inputs alone."
    if baseline.labels < FEW_LABELS:
        yield f"The reference is worth only {counted(baseline.labels, 'label')}, so small drops cannot be found."
    if classes.positive and classes.rare:
        name, share = classes.names[classes.positive], baseline.class_shares.get(classes.positive, 0)
        yield f"'{name}' is rare ({share:.2%}), so the alarms watch its recall and precision, not accuracy."
        if share * baseline.labels < FEW_POSITIVES:
            yield f"The reference has few records of '{name}', so only a large drop in its recall can be found."
    if baseline.burstiness > 1:
        yield (
            f"Errors come in runs, which vary {baseline.burstiness:.0f} times as much as independent records would. "
            "Intervals are wider for it, and neighbouring labels count for less."
        )
    if accuracy and accuracy.value < FEW_RIGHT:
        yield (
            "Hardly any prediction in the reference equals its label, so accuracy has no room to fall. Check that "
            "both columns spell the answers alike, and that the task is right."
        )


def about_supply(counts: LabelCounts, settings: AccuracySettings, stopped: bool) -> Iterator[str]:
    unanswered = counts.asked - counts.skipped - counts.used
    if not counts.used and settings.has_budget:
        yield "None of the records that were picked has been labelled yet."
    elif not counts.used:
        yield "No usable labels have come. To have records picked, set accuracy.label_rate or accuracy.labels_per_day."
    elif stopped:
        yield "Labels have stopped coming, so decay and concept drift cannot be told."
    if counts.used and unanswered > MANY_UNANSWERED * counts.asked:
        picked = counted(unanswered, "picked record has", "picked records have")
        yield f"{picked} no answer. Slow answers may differ, so intervals are widened."
    if counts.skipped > MANY_UNANSWERED * counts.used:
        widened = ", so intervals are widened" if counts.asked else ""
        skipped = counted(counts.skipped, "record was", "records were")
        yield f"{skipped} skipped by labellers. Such records may be harder than the rest{widened}."
    if counts.unasked:
        yield f"{counted(counts.unasked, 'label is', 'labels are')} of records that were not picked, and kept out."
    if counts.complaints or counts.harvested:
        complaints = counted(counts.complaints, "complaint")
        yield f"{complaints} and {counted(counts.harvested, 'harvested record')} are kept out."
    if counts.unusable:
        unusable = counted(counts.unusable, "label")
        yield f"{unusable} cannot be used: the record has no prediction, or a number was needed."
    if counts.disputed:
        disputed = counted(counts.disputed, "record")
        yield f"The labellers of {disputed} have no majority. The latest answer stands until a ruling."
    if never := ", ".join(settings.outcomes.never_for):
        yield f"Predictions of {never} get no outcome, so they are taken to be about as right as in the reference."


def about_labels(state: TrackerState, current: dict[str, Stretch], basis: Basis) -> Iterator[str]:
    if state.supply.new_classes:
        yield f"Labels name new classes, which the reference lacks: {', '.join(state.supply.new_classes)}."
    for name, stretch in current.items():
        if not state.versions[name].trusted:
            yield f"Version '{name}' has no baseline: its accuracy is measured, but not its concept drift."
        if (only := state.versions[name].watch.one_sided) is not None:
            yield (
                f"The labels are one-sided: nearly all are '{only}'. They are no sample, so accuracy is not measured. "
                "If a record with no label is of another class, say so under accuracy.outcomes."
            )
        elif basis == "own_labels":
            yield from _about_own_labels(stretch, state.task != "regression")


def _about_own_labels(stretch: Stretch, right_or_wrong: bool) -> Iterator[str]:
    sums = stretch.sums[stretch.sums[:, LABELLED].any(1)].sum(0)
    labelled, served = sums[LABELLED], sums[SERVED]
    if labelled.sum() < LABELS_TO_JUDGE:
        return
    if np.abs(labelled / labelled.sum() - served / served.sum()).sum() / 2 > UNEVEN:
        yield "The labels favour hard or easy records. The figures allow for that, but a label budget would be safer."
    if right_or_wrong and sums[LOSS].sum() > NEARLY_ALL_WRONG * labelled.sum():
        yield "Nearly all labels are of errors. If they are complaints, mark them so, or set a label budget."
