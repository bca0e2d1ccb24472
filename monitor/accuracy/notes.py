"""What users should know about their figures: what cannot be monitored, and what looks amiss in the labels."""

import numpy as np

from filters.settings import Columns
from monitor.accuracy.baseline import AccuracyBaseline
from monitor.accuracy.report import AccuracyReport
from monitor.accuracy.settings import AccuracySettings
from monitor.accuracy.tally import LABELLED, LOSS, SERVED
from monitor.accuracy.timeline import Stretch
from monitor.accuracy.versions import Versions

FEW_LABELS = 500
FEW_POSITIVES = 50
FEW_RIGHT = 0.05
MANY_UNANSWERED = 0.1
LABELS_TO_JUDGE = 100
UNEVEN = 0.35  # the share of labels that would have to move to other strata to match the traffic
NEARLY_ALL_WRONG = 0.95


def baseline_notes(baseline: AccuracyBaseline, columns: Columns, has_predictions: bool) -> list[str]:
    if not has_predictions:
        return ["The reference has no predictions, so accuracy, its decay and concept drift cannot be monitored."]
    if not baseline.labels:
        return [
            "The reference has too few labels, or none. Live labels will give accuracy, but concept drift cannot be "
            "monitored, nor decay unless you set accuracy.commitment."
            + " The estimate without labels takes the model's confidence at face value."
            * baseline.informed
        ]
    classes, accuracy = baseline.classes, baseline.metrics.get("accuracy")
    positive, share = classes.names.get(classes.positive or ""), baseline.class_shares.get(classes.positive or "", 0)
    conditions = {
        "With no prediction column, a score of 0.5 or more is read as a prediction of "
        f"'{classes.names.get(classes.scored or '')}'.": not columns.prediction,
        "With no confidence or score, intervals are wider, and a harder mix is told from concept drift by the inputs "
        "alone.": baseline.task != "regression" and baseline.difficulty.curve is None,
        f"The reference is worth only {baseline.labels:,.0f} labels, so small drops in accuracy cannot be told from "
        "its own error.": baseline.labels < FEW_LABELS,
        f"'{positive}' is rare ({share:.2%}), so the alarms watch its recall and precision, not accuracy.": classes.rare,
        f"The reference has only {share * baseline.labels:,.0f} records of '{positive}', so only a large drop in its "
        "recall can be found.": classes.rare and share * baseline.labels < FEW_POSITIVES,
        "Hardly any prediction in the reference equals its label, so accuracy has no room to fall. Check that both "
        "columns spell the answers alike, and that the task is right.": accuracy and accuracy.value < FEW_RIGHT,
    }
    return [note for note, holds in conditions.items() if holds]


def live_notes(
    report: AccuracyReport, versions: Versions, settings: AccuracySettings, current: dict[str, Stretch], stopped: bool
) -> list[str]:
    counts, states = report.counts, versions.state.versions
    conditions = {
        "No usable labels have come, so accuracy is not measured. To have records picked for labelling, set "
        "accuracy.label_rate or accuracy.labels_per_day.": not counts.used and not settings.has_budget,
        "None of the records that were picked has been labelled yet.": not counts.used and settings.has_budget,
        "Labels have stopped coming, so decay and concept drift cannot be told.": counts.used and stopped,
        f"{counts.skipped:,} records were skipped by their labellers. They may be harder than the rest, so intervals "
        "are widened.": counts.skipped > MANY_UNANSWERED * counts.asked > 0,
        f"{counts.asked - counts.skipped - counts.used:,} picked records have no answer. Slow answers may differ from "
        "quick ones, so intervals are widened.": 0
        < counts.used
        < (1 - MANY_UNANSWERED) * counts.asked - counts.skipped,
        f"{counts.unasked:,} labels are for records that were not picked. They count only in windows that are nearly "
        "all labelled.": counts.unasked,
        f"{counts.complaints:,} complaints and {counts.harvested:,} harvested records are kept out of the estimates, "
        "as they are no random sample.": counts.complaints or counts.harvested,
        f"{counts.unusable:,} labels cannot be used: the record has no prediction, or the label is no number where one "
        "is needed.": counts.unusable,
        f"The labellers of {counts.disputed:,} records disagree with no majority. The latest answer stands until "
        "somebody rules.": counts.disputed,
        f"Labels name classes that the reference lacks: {', '.join(report.recent.new_classes)}.": report.recent.new_classes,
        f"Predictions of {', '.join(settings.outcomes.never_for)} get no outcome, so the figures assume that they are "
        "about as right as in the reference.": settings.outcomes.never_for,
    }
    found = [note for note, holds in conditions.items() if holds]
    for name, stretch in current.items():
        if (only := states[name].watch.one_sided) is not None:
            found.append(
                f"The labels are one-sided: nearly all are '{only}'. They are no sample, so accuracy is not measured. "
                "If a record with no label is of another class, say so under accuracy.outcomes."
            )
        elif report.basis == "own_labels":
            found += _own_label_notes(stretch)
        if not states[name].trusted:
            found.append(f"Version '{name}' has no baseline: its accuracy is measured, but not its concept drift.")
    return list(dict.fromkeys(found))


def _own_label_notes(stretch: Stretch) -> list[str]:
    sums = stretch.sums[stretch.sums[:, LABELLED].any(1)].sum(0)
    labelled, served = sums[LABELLED], sums[SERVED]
    if labelled.sum() < LABELS_TO_JUDGE:
        return []
    conditions = {
        "The labels favour hard or easy records. The figures allow for that, but a label budget would be safer.": (
            np.abs(labelled / labelled.sum() - served / served.sum()).sum() / 2 > UNEVEN
        ),
        "Nearly all labels are of errors. If they are complaints and no random sample, send them with the origin "
        "'complaint', or set a label budget.": len(sums) == LOSS + 1
        and sums[LOSS].sum() > NEARLY_ALL_WRONG * labelled.sum(),
    }
    return [note for note, holds in conditions.items() if holds]
