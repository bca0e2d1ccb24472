"""An evaluation as tables for people."""

from collections.abc import Sequence

from filters.wording import counted
from monitor.accuracy.report import Group
from monitor.cli.output import say, show_table
from monitor.cli.truth_views import only, show_first, show_notes
from monitor.truth.evaluation import events as found
from monitor.truth.evaluation.wording import comparison_text, metric_name, with_interval
from monitor.truth.events import Event

METRICS_A_GROUP = 3


def show_evaluation(events: Sequence[Event]) -> None:
    for scores in only(found.Scores, events):
        _show_scores(scores)
        folds = [
            (fold.name, f"{fold.labels:,}", with_interval(scores.headline, fold.metrics[scores.headline]))
            for fold in only(found.Fold, events)
        ]
        folds += [("mean", "", with_interval(across.metric, across.mean)) for across in only(found.AcrossFolds, events)]
        show_table("Folds", ["Fold", "Records", metric_name(scores.headline)], folds)
    for comparison in only(found.Comparison, events):
        metric = comparison.metric
        rows = [
            ("this one", with_interval(metric, comparison.ours), f"{comparison.ours_closer:,}"),
            (comparison.other, with_interval(metric, comparison.theirs), f"{comparison.theirs_closer:,}"),
        ]
        show_table("Two models", ["Model", metric_name(metric), "Records on which it does better"], rows)
        say(f"{comparison_text(comparison)} The p-value is {comparison.p_value:.2g}.")
    for trained, title in (
        (True, "Training examples that the model still gets wrong"),
        (False, "Mistakes, worst first"),
    ):
        mistakes = [
            (each.id or str(each.row), each.input, each.label, each.prediction)
            for each in only(found.Mistake, events)
            if each.in_training == trained
        ]
        show_first(title, ["Id, or row from 0", "Input", "Label", "Prediction"], mistakes)
    for clustering in only(found.Clustering, events):
        _show_clustering(clustering, only(found.Cluster, events))
    show_notes(events)
    if statement := only(found.EvaluationSummary, events)[0].statement:
        say(f"\nWrote the accuracy statement to {statement}.")


def _show_scores(scores: found.Scores) -> None:
    result = scores.evaluation
    sets = ", ".join(f"{count:,} from {name}" for name, count in scores.sets.items())
    say(f"{counted(result.labels, 'labelled record')}{f' ({sets})' * bool(sets)}, for {scores.task}.", "bold")
    rows = [(metric_name(name), with_interval(name, estimate)) for name, estimate in result.metrics.items()]
    show_table("Metrics", ["Metric", "Value (95% interval)"], rows)
    for title, groups in (("fitness", result.fitness), ("segment", result.segments), ("field", result.fields)):
        _show_groups(f"By {title}", groups)
    weakest = sorted(
        result.classes, key=lambda group: group.metrics["recall"].value if "recall" in group.metrics else 0
    )
    _show_groups("By class, weakest first", weakest)
    confused = [
        (cell.label, cell.prediction, f"{cell.labels:,}") for cell in result.confusion if cell.label != cell.prediction
    ]
    show_first("Commonest confusions", ["Label", "Prediction", "Records"], confused)
    bins = [
        (f"{band.stated:.1%}", with_interval("accuracy", band.observed), f"{band.labels:,}")
        for band in result.calibration
    ]
    show_table("Calibration", ["Stated chance", "Observed", "Records"], bins)


def _show_groups(title: str, groups: Sequence[Group]) -> None:
    metrics = list(dict.fromkeys(name for group in groups for name in group.metrics))[:METRICS_A_GROUP]
    rows = [
        (
            f"{group.field} = {group.name}" if group.field else group.name,
            f"{group.labels:,}",
            *(with_interval(name, group.metrics.get(name)) for name in metrics),
        )
        for group in groups
    ]
    show_first(title, ["", "Records", *map(metric_name, metrics)], rows)


def _show_clustering(clustering: found.Clustering, clusters: Sequence[found.Cluster]) -> None:
    say(f"{clustering.clusters:,} clusters, scored on {counted(clustering.scored, 'record')}.", "bold")
    scores = [
        ("silhouette", with_interval("silhouette", clustering.silhouette), "1: tight and far apart; 0: overlapping"),
        ("modularity", f"{clustering.modularity:.4g}", "near 1: neighbours share a cluster; 0: chance"),
    ]
    if clustering.adjusted_rand is not None:
        scores.append(("adjusted Rand index", f"{clustering.adjusted_rand:.4g}", "1: the labels' classes; 0: chance"))
    show_table("Scores", ["Score", "Value", "Scale"], scores)
    rows = [
        (each.name, f"{each.records:,}", "" if each.silhouette is None else f"{each.silhouette:.3f}")
        for each in clusters
    ]
    show_first("Clusters, largest first", ["Cluster", "Records", "Silhouette"], rows)
