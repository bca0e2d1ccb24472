"""Which examples are copies or near-copies of one another, found in time that grows with the rows, not their square.

Both searches hash each row into several buckets that near rows tend to share, and compare only the rows that stand
next to one another in a bucket: MinHash for texts (Broder 1997), and randomly shifted grids for numbers.
"""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from filters.arrays import Floats, Integers, Mask
from monitor.accuracy.scoring import usable_numbers
from monitor.truth.examples import Examples

Hashes = NDArray[np.uint64]
Pairs = Integers  # [pairs, 2], the earlier row first

NEIGHBOURS = 6  # how many of the next rows of its bucket a row is compared with
PAIRS_AT_ONCE = 1 << 13

BANDS, HASHES_PER_BAND = 32, 4
SHINGLE = 3
FEWEST_WORDS_KEPT = 3
LEAST_SHARED_SHINGLES = 0.4  # a looser pair is not worth an edit distance
COMPARED_CHARACTERS = 2_000  # from each end of a long text
CHARACTERS_AT_ONCE = 1 << 17

GRIDS, GRID_COLUMNS, CELL_TOLERANCES = 8, 8, 32
TOLERANCE = 0.01  # of a column's spread
CHANCE_NEIGHBOURS = 0.001  # per row, among rows that are not copies
ROUNDING = 0.51  # of a tolerance
CONTINUOUS_VALUES = 50

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def find_links(examples: Examples, similarity: float) -> Pairs:
    """Pairs of rows that belong together. A copy is linked to the first of its kind only."""
    links = [_copies(examples.keys)]
    if examples.inputs.text:
        links.append(_similar_texts(examples.texts, similarity))
    if examples.inputs.numeric and similarity < 1:
        links.append(_similar_numbers(examples))
    return np.concatenate(links)


def connect(size: int, links: Pairs) -> Integers:
    """For each row, the first row of those that a chain of links joins it to."""
    graph = coo_array((np.ones(len(links), bool), tuple(links.T)), shape=(size, size))
    return first_rows(connected_components(graph, directed=False)[1])


def first_rows(keys: Integers) -> Integers:
    _, first, kinds = np.unique(keys, return_index=True, return_inverse=True)
    return first[kinds]


def link_equal(words: pl.Series) -> Pairs:
    present = np.flatnonzero(words.is_not_null().to_numpy())
    return present[_copies(words.drop_nulls().rank("dense").to_numpy())]


def _copies(keys: Integers) -> Pairs:
    pairs = np.column_stack([first_rows(keys), np.arange(len(keys))])
    copies: Pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    return copies


def _neighbours(buckets: Iterable[tuple[Hashes, Floats | Hashes]], are_near: Callable[[Pairs], Mask]) -> Pairs:
    """Near rows among those that are close together when a bucket is sorted by its second key, each pair once."""
    found = [np.zeros((0, 2), int)]
    for keys, within in buckets:
        table = pl.DataFrame({"key": keys, "within": within}).with_row_index("row")
        shared = table.filter(pl.col("key").is_duplicated()).sort("key", "within", "row")
        rows, sorted_keys = shared["row"].to_numpy().astype(int), shared["key"].to_numpy()
        for step in range(1, NEIGHBOURS + 1):
            pairs = np.column_stack([rows[:-step], rows[step:]])[sorted_keys[:-step] == sorted_keys[step:]]
            found += [np.sort(some[are_near(some)]) for some in np.array_split(pairs, len(pairs) // PAIRS_AT_ONCE + 1)]
    return pl.DataFrame(np.concatenate(found), orient="row").unique(maintain_order=True).to_numpy()


def _mix(columns: Integers, start: Hashes) -> Hashes:
    for column in columns:
        start = (start ^ (start >> np.uint64(29)) ^ column.astype(np.uint64)) * _MIXER
    return start


def _similar_texts(texts: pl.Series, similarity: float) -> Pairs:
    links = [link_equal(texts.replace("", None))]
    rows = np.flatnonzero((texts.is_first_distinct() & (texts != "")).to_numpy())
    if similarity == 1 or not len(rows):
        return links[0]
    links.append(rows[_same_words(texts.gather(rows))])
    ends = COMPARED_CHARACTERS
    compared = [text if len(text) <= 2 * ends else text[:ends] + text[-ends:] for text in texts.gather(rows)]
    signatures = _min_hashes(compared)
    bands = [_mix(band, np.zeros(len(rows), np.uint64)) for band in np.split(signatures, BANDS)]
    sketches, choices = np.ascontiguousarray(signatures.T, np.uint8), np.array(compared, object)

    def share_shingles(pairs: Pairs) -> Mask:
        shared: Integers = (sketches[pairs[:, 0]] == sketches[pairs[:, 1]]).sum(axis=1, dtype=np.uint8)
        return shared >= LEAST_SHARED_SHINGLES * len(signatures)

    likely = _neighbours(pairwise([*bands, bands[0]]), share_shingles)
    scores = cpdist(*choices[likely.T].tolist(), scorer=Indel.normalized_similarity, score_cutoff=similarity)
    return np.concatenate([*links, rows[likely[scores > 0]]])


def _same_words(texts: pl.Series) -> Pairs:
    """The same words in any order, or with one more at either end, such as "please"."""
    table = texts.str.split(" ").to_frame("words").with_row_index("row")
    words, count = pl.col("words"), pl.col("words").list.len()
    bags = [
        table.select("row", bag=kept.list.sort().list.join(" ")).filter(table.select(enough).to_series())
        for kept, enough in (
            (words, count > 0),
            (words.list.slice(1), count > FEWEST_WORDS_KEPT),
            (words.list.head(count - 1), count > FEWEST_WORDS_KEPT),
        )
    ]
    pairs = pl.concat(bags).join(bags[0].unique("bag", keep="first"), on="bag", maintain_order="left")
    return np.sort(pairs.filter(pl.col("row") != pl.col("row_right")).drop("bag").to_numpy().astype(int))


def _min_hashes(texts: list[str]) -> NDArray[np.uint32]:
    """[hashes, texts]: the lowest hash among each text's runs of a few characters."""
    multipliers = np.random.default_rng(0).integers(2**32, size=BANDS * HASHES_PER_BAND, dtype=np.uint32) | 1
    signatures = np.empty((len(multipliers), len(texts)), np.uint32)
    starts = np.cumsum([0, *(len(text) + 2 for text in texts)])
    cuts = np.unique(starts[:-1] // CHARACTERS_AT_ONCE, return_index=True)[1]
    for first, last in pairwise([*cuts, len(texts)]):
        characters = np.frombuffer(f" {'  '.join(texts[first:last])} ".encode("utf-32-le"), np.uint32)
        runs = np.lib.stride_tricks.sliding_window_view(characters, SHINGLE)
        shingles = (_mix(runs.T, np.zeros(len(runs), np.uint64)) >> np.uint64(32)).astype(np.uint32)
        places = starts[first:last] - starts[first]
        for back in range(1, SHINGLE):  # runs that reach into the next text
            shingles[places[1:] - back] = shingles[places[:-1]]
        for signature, multiplier in zip(signatures, multipliers, strict=True):
            signature[first:last] = np.minimum.reduceat(shingles * multiplier, places)
    return signatures


def _similar_numbers(examples: Examples) -> Pairs:
    """Rows that agree on everything else, and whose numbers differ by no more than rounding would make them."""
    inputs, rows = examples.inputs, np.unique(first_rows(examples.keys))
    columns = {name: usable_numbers(examples.plain.numbers(name).values[rows]) for name in inputs.numeric}
    variety = {name: len(np.unique(values[np.isfinite(values)])) for name, values in columns.items()}
    few = min(CONTINUOUS_VALUES, len(rows) // 2 + 1)
    continuous = sorted((name for name in columns if variety[name] > few), key=lambda at: -variety[at])
    if not continuous:
        return np.zeros((0, 2), int)
    # With few columns and many rows, unrelated rows come close too, and would chain the whole table together.
    tolerance = min(TOLERANCE, (CHANCE_NEIGHBOURS / len(rows)) ** (1 / len(continuous)))
    points = np.column_stack([_in_tolerances(columns[name], tolerance) for name in continuous])
    discrete = [name for name in inputs.numeric if name not in continuous]
    rest = examples.plain.fingerprints(discrete, [*inputs.text, *inputs.categorical])[rows]
    gridded = points[:, :GRID_COLUMNS] / CELL_TOLERANCES
    shifts = np.random.default_rng(0).random((GRIDS, gridded.shape[1]))
    grids = ((_mix(np.floor(gridded + shift).astype(int).T, rest), points[:, 0]) for shift in shifts)
    return rows[
        _neighbours(grids, lambda pairs: np.abs(points[pairs[:, 0]] - points[pairs[:, 1]]).max(axis=1) <= ROUNDING)
    ]


def _in_tolerances(values: Floats, tolerance: float) -> Floats:
    """The unit is a power of ten, so that a few more rows seldom change it. What is not a number lies far off."""
    low, high = np.quantile(np.unique(values[np.isfinite(values)]), [0.25, 0.75])
    far = 2.0**52
    scaled: Floats = np.nan_to_num(values / 10 ** np.round(np.log10(tolerance * (high - low))), nan=far).clip(-far, far)
    return scaled
