"""Which statistics are tested, and how the budget of false alarms is shared among them."""

from collections.abc import Collection

import numpy as np

from filters.arrays import Floats
from monitor.drift.baseline import UNFIT, Channel
from monitor.drift.bins import FIRST_PLAIN, INVALID, MISSING, TOO_HIGH, TOO_LOW
from monitor.drift.layout import LOCATION, MIX, SHARE, SPREAD
from monitor.drift.normal import Normal

# [kind of statistic, up or down]. Most changes move some field's centre, so that gets the most.
OF_FIELDS = np.array([[1, 0.3], [25, 25], [6, 3], [6, 0]])
OF_SIGNALS = np.array([[1, 0], [8, 2], [0, 0], [6, 0]])
CATEGORY_LOCATION = 0.2  # rarity tells less than size does
LOW_SIGNAL_BINS = 3  # records that fit unusually well are no trouble
FEWEST_MIXED = 8  # values in a channel whose mix is tested


def drift_priorities(channels: list[Channel], normal: Normal, ignored: Collection[str]) -> Floats:
    """[up or down, statistic], with 0 for no test."""
    layout = normal.layout
    is_signal = np.array([channel.is_signal for channel in channels], bool)
    # A signal that belongs to no one field may draw on an ignored one.
    is_ignored = np.array(
        [channel.field in ignored or bool(ignored and not channel.field) for channel in channels], bool
    )
    kinds, owners = layout.kinds, layout.channels
    priorities: Floats = np.where(is_signal[owners], OF_SIGNALS[kinds].T, OF_FIELDS[kinds].T) * ~is_ignored[owners]

    codes, ordered = layout.codes, layout.ordered[layout.owners]
    untested = ~ordered & np.isin(codes, [INVALID, TOO_LOW, TOO_HIGH])
    untested |= is_signal[layout.owners] & (codes == MISSING)
    untested |= is_signal[layout.owners] & ordered & (codes < FIRST_PLAIN + LOW_SIGNAL_BINS)
    has_score = layout.totals(np.abs(normal.scores)) > 0
    priorities[:, kinds == SHARE] *= ~untested
    priorities[:, kinds == LOCATION] *= has_score[0] * np.where(layout.ordered, 1, CATEGORY_LOCATION)
    priorities[:, kinds == SPREAD] *= has_score[1]
    priorities[:, kinds == MIX] *= ~layout.ordered & (layout.sizes >= FIRST_PLAIN + FEWEST_MIXED)
    return priorities


def unfit_priorities(normal: Normal) -> Floats:
    priorities = np.zeros((2, len(normal.layout.kinds)))
    priorities[0, UNFIT] = 1
    return priorities
