"""Which examples are copies or near-copies of one another, found in time that grows with the rows, not their square.

Both searches hash each row into several buckets that near rows tend to share, and compare only the rows that stand
next to one another in a bucket: MinHash for texts (Broder 1997), and randomly shifted grids for numbers.
"""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from filters.arrays import Floats, Integers, Mask
from monitor.accuracy.scoring import usable_numbers
from monitor.truth.examples import Examples, fingerprints

Hashes = NDArray[np.uint64]
Digests = NDArray[np.uint32]  # the upper halves of hashes
Traits = NDArray[Any]  # [rows, ...]: what tells whether two rows are near
Pairs = Integers  # [pairs, 2], the earlier row first

NEIGHBOURS = 6  # how many of the next rows of its bucket a row is compared with
ROWS_AT_ONCE = 1 << 12  # so that the work stays in the processor's cache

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
_HALF = np.uint64(32)
_MULTIPLIERS = np.random.default_rng(0).integers(2**32, size=BANDS * HASHES_PER_BAND, dtype=np.uint32) | 1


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
    """For each row, the first that has its key."""
    firsts, rows = np.arange(len(keys)), _sharing(_digest(keys.astype(np.uint64) * _MIXER))
    _, first, kinds = np.unique(keys[rows], return_index=True, return_inverse=True)
    firsts[rows] = rows[first[kinds]]
    return firsts


def link_equal(words: pl.Series) -> Pairs:
    present = np.flatnonzero(words.is_not_null().to_numpy())
    return present[_copies(words.drop_nulls().hash().to_numpy())]


def _copies(keys: Integers) -> Pairs:
    firsts = first_rows(keys)
    copies = np.flatnonzero(firsts != np.arange(len(keys)))
    return np.column_stack([firsts[copies], copies])


def _digest(hashes: Hashes) -> Digests:
    return (hashes >> _HALF).astype(np.uint32)


def _sharing(keys: Digests) -> Integers:
    """The rows whose key another row has too, in order of key and then of row.

    Plain numbers sort in a stream, whereas a hash table or an indirect sort slows down once it outgrows the cache.
    """
    entries = keys.astype(np.uint64)
    entries <<= _HALF
    entries |= np.arange(len(keys), dtype=np.uint32)
    entries.sort()
    ordered, is_shared = _digest(entries), np.zeros(len(keys), bool)
    is_shared[1:] = ordered[1:] == ordered[:-1]
    is_shared[:-1] |= is_shared[1:]
    return entries[is_shared].astype(np.uint32).astype(int)


def _neighbours(
    buckets: Iterable[tuple[Digests, Floats | Digests]], traits: Traits, are_near: Callable[[Traits, Traits], Mask]
) -> Pairs:
    """Near rows among those that are close together when a bucket is sorted by its second key, each pair once."""
    found = [np.zeros((0, 2), int)]
    for keys, within in buckets:
        shared = _sharing(keys)
        shared_keys = keys[shared]
        for start, end in _pieces(shared_keys):
            order = np.lexsort([within[shared[start:end]], shared_keys[start:end]])
            rows, its_keys = shared[start:end][order], shared_keys[start:end]
            its_traits = traits.take(rows, axis=0)
            for step in range(1, NEIGHBOURS + 1):
                places = np.flatnonzero(its_keys[:-step] == its_keys[step:])
                places = places[are_near(its_traits.take(places, axis=0), its_traits.take(places + step, axis=0))]
                found.append(np.sort(np.column_stack([rows[places], rows[places + step]])))
    return pl.DataFrame(np.concatenate(found), orient="row").unique(maintain_order=True).to_numpy()


def _pieces(ordered: Digests) -> Iterable[tuple[int, int]]:
    """Spans of about ROWS_AT_ONCE that cut no bucket."""
    return pairwise(dict.fromkeys([*ordered.searchsorted(ordered[::ROWS_AT_ONCE]).tolist(), len(ordered)]))


def _mix(columns: Integers, start: Hashes) -> Hashes:
    for column in columns:
        start = (start ^ (start >> np.uint64(29)) ^ column.astype(np.uint64)) * _MIXER
    return start


def _similar_texts(texts: pl.Series, similarity: float) -> Pairs:
    links, is_compared = [link_equal(texts.replace("", None))], (texts != "").to_numpy(writable=True)
    is_compared[links[0][:, 1]] = False
    rows = np.flatnonzero(is_compared)
    if similarity == 1 or not len(rows):
        return links[0]
    texts = texts.gather(rows)
    bags, bands = np.empty((3, len(rows)), np.uint64), np.empty((BANDS, len(rows)), np.uint32)
    sketches = np.empty((len(rows), BANDS * HASHES_PER_BAND), np.uint8)
    batches = np.cumsum(texts.str.len_bytes().to_numpy(), dtype=int) // CHARACTERS_AT_ONCE
    for first, last in pairwise([*np.flatnonzero(np.diff(batches, prepend=-1)).tolist(), len(rows)]):
        bags[:, first:last], signatures = _bags(texts[first:last]), _min_hashes(_ends(texts[first:last]))
        by_band = signatures.reshape(BANDS, HASHES_PER_BAND, -1).swapaxes(0, 1)
        bands[:, first:last] = _digest(_mix(by_band, np.zeros(by_band.shape[1:], np.uint64)))
        sketches[first:last] = signatures.T

    def share_shingles(ones: Traits, others: Traits) -> Mask:
        shared: Integers = np.bitwise_count((ones == others).view(np.uint64)).sum(axis=1, dtype=np.uint8)
        return shared >= LEAST_SHARED_SHINGLES * sketches.shape[1]

    likely = _neighbours(pairwise([*bands, bands[0]]), sketches, share_shingles)
    choices, paired = np.empty(len(rows), object), np.flatnonzero(np.bincount(likely.ravel()))
    choices[paired] = _ends(texts.gather(paired))
    scores = cpdist(*choices[likely.T].tolist(), scorer=Indel.normalized_similarity, score_cutoff=similarity)
    return np.concatenate([*links, rows[_same_words(bags)], rows[likely[scores > 0]]])


def _ends(texts: pl.Series) -> list[str]:
    ends = COMPARED_CHARACTERS
    return [text if len(text) <= 2 * ends else text[:ends] + text[-ends:] for text in texts.to_list()]


def _bags(texts: pl.Series) -> Hashes:
    """[3, texts]: a hash of the words in any order: all of them, all but the first, and all but the last."""
    words = texts.str.split(" ")
    hashes, counts = words.explode().hash().to_numpy(), words.list.len().to_numpy().astype(int)
    ends = counts.cumsum()
    whole, may_lose = np.add.reduceat(hashes, ends - counts), counts > FEWEST_WORDS_KEPT
    return np.array([whole, whole - hashes[ends - counts] * may_lose, whole - hashes[ends - 1] * may_lose])


def _same_words(bags: Hashes) -> Pairs:
    """The same words in any order, or with one more at either end, such as "please"."""
    pairs, count = _copies(bags.ravel()), bags.shape[1]
    pairs = pairs[pairs[:, 0] < count] % count
    return np.sort(pairs[pairs[:, 0] != pairs[:, 1]])


def _min_hashes(texts: list[str]) -> Digests:
    """[hashes, texts]: the lowest hash among each text's runs of a few characters."""
    characters = np.frombuffer(f" {'  '.join(texts)} ".encode("utf-32-le"), np.uint32)
    runs = np.lib.stride_tricks.sliding_window_view(characters, SHINGLE)
    shingles = _digest(_mix(runs.T, np.zeros(len(runs), np.uint64)))
    starts = np.cumsum([0, *(len(text) + 2 for text in texts[:-1])])
    for back in range(1, SHINGLE):  # runs that reach into the next text
        shingles[starts[1:] - back] = shingles[starts[:-1]]
    return np.array([np.minimum.reduceat(shingles * multiplier, starts) for multiplier in _MULTIPLIERS])


def _similar_numbers(examples: Examples) -> Pairs:
    """Rows that agree on everything else, and whose numbers differ by no more than rounding would make them."""
    inputs, rows = examples.inputs, np.flatnonzero(first_rows(examples.keys) == np.arange(len(examples)))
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
    rest = fingerprints(examples.plain, discrete, [*inputs.text, *inputs.categorical])[rows]
    shifts = np.random.default_rng(0).random((GRIDS, min(len(continuous), GRID_COLUMNS)))
    cells = np.empty((GRIDS, len(rows)), np.uint32)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = slice(start, start + ROWS_AT_ONCE)
        gridded = points[some, :GRID_COLUMNS].T / CELL_TOLERANCES
        cells[:, some] = [_digest(_mix(np.floor(gridded + shift[:, None]).astype(int), rest[some])) for shift in shifts]
    grids = ((keys, points[:, 0]) for keys in cells)
    return rows[_neighbours(grids, points, lambda ones, others: np.abs(ones - others).max(axis=1) <= ROUNDING)]


def _in_tolerances(values: Floats, tolerance: float) -> Floats:
    """The unit is a power of ten, so that a few more rows seldom change it. What is not a number lies far off."""
    low, high = np.quantile(np.unique(values[np.isfinite(values)]), [0.25, 0.75])
    far = 2.0**52
    scaled: Floats = np.nan_to_num(values / 10 ** np.round(np.log10(tolerance * (high - low))), nan=far).clip(-far, far)
    return scaled
