"""The latest labels of one version, in order of arrival, and how much each new one may count toward an alarm.

Each figure for a label depends only on the labels before it, so alarms do not depend on how batches fall.
"""

import math

import numpy as np

from filters.arrays import Floats, Integers, Mask
from monitor.accuracy.repeats import Repeats
from monitor.accuracy.settings import DAY
from monitor.accuracy.table import Table, trailing_mean

LENGTH = 1_000  # labels that are remembered
RECENT = 200  # labels from which the way of labelling is judged
REPEATS_ALLOWED = 2  # of one input among the remembered labels, beyond those that the reference makes likely
REPEATS_SLACK = 3.0
FLOODED = 0.03  # with this share of repeats, the mix of traffic is itself distorted
SHORT_RUN = 100  # labels; a run shorter than this must stand out all the more to be taken for the onset
LEAST_CASES = 20  # such as positives, for a recall to be worth quoting
BURST_LENGTH, BURST_WORTH = 8, 1.2  # labels; the nth surprise among them counts for BURST_WORTH / n
LONGEST_SPACING = 1_800.0  # seconds of the false-alarm budget that one label may spend
ONE_SIDED = 0.95  # of labels equal the one before
ONE_SIDED_CLASS = 0.8  # a commoner class would do that by itself
ONE_SIDED_COVERAGE = 0.9
ONE_SIDED_CHANCE, ONE_SIDED_LABELS = 1e-4, 10  # before it is said aloud


def repeated(labels: Table, repeats: Repeats) -> Mask:
    """Whether each label's input has had more than its share of the remembered labels."""
    rows, inputs = np.arange(len(labels["first"])), labels["fingerprint"].astype(np.int64) << 31
    keys = np.sort((inputs + rows)[labels["first"]])
    seen = np.searchsorted(keys, inputs + rows, "right") - np.searchsorted(keys, inputs + np.maximum(rows - LENGTH, 0))
    excessive: Mask = seen > REPEATS_ALLOWED + REPEATS_SLACK * LENGTH * repeats.share_of(labels["fingerprint"])
    return excessive


def damping(surprises: Mask) -> Floats:
    """Careless labels come in bursts, so surprises that follow closely on each other count for less."""
    nearby = np.convolve(surprises, np.ones(BURST_LENGTH))[: len(surprises)]
    return np.where(surprises, BURST_WORTH / np.maximum(nearby, BURST_WORTH), 1)


def independence(sequences: Integers, burstiness: float) -> Floats:
    """Where errors come in runs, the label of a record says less the nearer it is to the one before."""
    return 1 / (1 + (burstiness - 1) / np.maximum(np.abs(np.diff(sequences, prepend=sequences[0])), 1))


def spacings(labels: Table, earlier: int, first_row: int) -> Floats:
    """The seconds of traffic that each label from `first_row` on stands for. `earlier` labels came before that row."""
    clocks, rows = labels["latest"], np.arange(first_row, len(labels["latest"]))
    seconds = (clocks[rows] - clocks[np.maximum(rows - LENGTH, 0)]) / np.clip(rows, 1, LENGTH)
    # Where the clock stands still, all the labels together are taken to span a day.
    spacing: Floats = np.maximum(seconds, DAY / (earlier + 1 + rows - first_row))
    return np.minimum(spacing, LONGEST_SPACING * np.maximum(np.abs(labels["count"][rows]), 1))


def one_sided(labels: Table, class_shares: Floats) -> Mask:
    """Whether each label belongs to a run of one class that nobody asked for and that covers few of the records."""
    codes, sequences = labels["label"], labels["sequence"]
    rows = np.arange(len(codes))
    starts = np.maximum(rows - RECENT, 0)
    sparse = np.abs(sequences - sequences[starts]) * ONE_SIDED_COVERAGE >= rows - starts
    alike = trailing_mean(np.append(True, codes[1:] == codes[:-1]), RECENT) >= ONE_SIDED
    found: Mask = alike & sparse & (labels["chance"] == 0) & (trailing_mean(class_shares, RECENT) < ONE_SIDED_CLASS)
    return found


def labels_to_notice(class_share: float) -> float:
    """How long a run of one class must be to be no accident."""
    return max(math.log(ONE_SIDED_CHANCE) / math.log(min(max(class_share, 1e-9), ONE_SIDED_CLASS)), ONE_SIDED_LABELS)


def onset(excess: Floats, counts: Floats, cases: Floats) -> int:
    """The row from which the excess stands out most, among those with enough `cases` after them."""
    totals, sizes, later = (np.cumsum(part[::-1])[::-1] for part in (excess * counts, np.abs(counts), cases * counts))
    return int(np.where(later >= LEAST_CASES, totals / np.sqrt(sizes + SHORT_RUN), -np.inf).argmax())


def step_starts(steps: Integers) -> Integers:
    return np.flatnonzero(np.append(True, steps[1:] != steps[:-1]))
