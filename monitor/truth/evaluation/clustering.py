"""How well a clustering fits the inputs: by distances (silhouette) and by who is whose neighbour (modularity)."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score, silhouette_samples
from sklearn.neighbors import kneighbors_graph

from filters.arrays import Integers
from filters.errors import InputError
from filters.wording import counted
from monitor.truth.evaluation.events import Cluster, Clustering
from monitor.truth.evaluation.scoring import mean_estimate
from monitor.truth.events import Event
from monitor.truth.examples import Examples
from monitor.truth.features import features, sample_rows

MOST_SCORED = 5_000  # both scores compare every pair
NEIGHBOURS = 10
UNCLUSTERED = "-1"  # how DBSCAN and its kin mark noise


def score_clustering(examples: Examples, column: str, label: str | None) -> list[Event]:
    names = examples.records.words(column).series().replace(UNCLUSTERED, None).alias("name")
    clustered = np.flatnonzero(names.is_not_null().to_numpy())
    rows = clustered[sample_rows(len(clustered), MOST_SCORED)]
    scored = names.gather(rows)
    if not 2 <= scored.n_unique() < len(rows):
        raise InputError(
            f"The column '{column}' has {counted(scored.n_unique(), 'cluster')} in {counted(len(rows), 'record')}. "
            "Scores need at least two clusters, and more records than clusters."
        )
    matrix, words = features(Examples(examples.records.take(rows), examples.inputs))
    if not matrix.shape[1]:
        raise InputError("There is no input by which to judge the clusters. Name one with --text or --input.")
    points, metric = (matrix, "cosine") if words else (matrix.toarray(), "euclidean")
    codes = scored.rank("dense").to_numpy().astype(int) - 1
    silhouettes = silhouette_samples(points, codes, metric=metric).astype(float)
    neighbours = kneighbors_graph(points, min(NEIGHBOURS, len(rows) - 1), metric=metric)
    rand = None
    if label:
        pairs = pl.DataFrame([names, examples.records.words(label).series().alias("label")]).drop_nulls()
        rand = float(adjusted_rand_score(*pairs.select(pl.all().rank("dense")))) if pairs.height else None
    means = dict(pl.DataFrame({"name": scored, "silhouette": silhouettes}).group_by("name").mean().rows())
    sizes = names.drop_nulls().value_counts().sort("count", "name", descending=[True, False]).rows()
    overall = Clustering(len(sizes), len(rows), mean_estimate(silhouettes), modularity(neighbours, codes), rand)
    return [overall, *(Cluster(name, size, means.get(name)) for name, size in sizes)]


def modularity(graph: Any, codes: Integers) -> float:
    """Newman and Girvan's: the share of edges within clusters, less the share that chance would put there."""
    one, other = graph.maximum(graph.T).nonzero()
    ends = np.bincount(codes[one]) / len(one)
    return float(np.mean(codes[one] == codes[other]) - (ends**2).sum())
