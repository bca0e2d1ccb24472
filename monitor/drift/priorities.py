"""Which statistics are tested, and how the budget of false alarms is shared among them."""

from collections.abc import Collection

import numpy as np

from filters.arrays import Floats, Integers
from monitor.drift.baseline import NOVELTY, SURPRISE, UNFIT, Channel
from monitor.drift.bins import FIRST_PLAIN, INVALID, LOW_SIGNAL_BINS, MISSING, TOO_HIGH, TOO_LOW
from monitor.drift.layout import LOCATION, MIX, SPREAD
from monitor.drift.normal import Normal

# [kind of statistic, up or down]. Most changes move some field's centre, so that gets the most.
OF_FIELDS = np.array([[1, 0.3], [25, 25], [6, 3], [6, 0]])
OF_SIGNALS = np.array([[1, 0], [12, 12], [3, 1], [6, 0]])  # all of its bins fall when a filter is switched off
OF_STRANGENESS = np.array([[1, 0], [8, 2], [0, 0], [0, 0]])
FEWEST_MIXED = 8  # values in a channel whose mix is tested


def drift_priorities(channels: list[Channel], normal: Normal, ignored: Collection[str]) -> Floats:
    """[up or down, statistic], with 0 for no test."""
    layout, kinds = normal.layout, normal.layout.kinds
    by_channel = np.array([_priorities(channel, ignored) for channel in channels], float)
    priorities: Floats = by_channel[layout.channels, kinds].T
    for place, channel in enumerate(channels):
        priorities[:, layout.starts[place] + _untested(channel, layout.ordered[place], layout.sizes[place])] = 0
    has_score = layout.totals(np.abs(normal.scores)) > 0
    priorities[:, kinds == LOCATION] *= has_score[0]
    priorities[:, kinds == SPREAD] *= has_score[1]
    priorities[:, kinds == MIX] *= ~layout.ordered & (layout.sizes >= FIRST_PLAIN + FEWEST_MIXED)
    return priorities


def unfit_priorities(normal: Normal) -> Floats:
    priorities = np.zeros((2, len(normal.layout.kinds)))
    priorities[0, UNFIT] = 1
    return priorities


def _priorities(channel: Channel, ignored: Collection[str]) -> Floats:
    # A signal that belongs to no one field may draw on an ignored one.
    if channel.field in ignored or (ignored and not channel.field):
        return np.zeros_like(OF_FIELDS)
    return OF_STRANGENESS if channel.measure in (SURPRISE, NOVELTY) else OF_SIGNALS if channel.is_signal else OF_FIELDS


def _untested(channel: Channel, ordered: bool, size: int) -> Integers:
    """Bins that are never filled, or that mean no trouble."""
    if not ordered:
        return np.array([INVALID, TOO_LOW, TOO_HIGH] + [MISSING] * channel.is_signal)
    low = LOW_SIGNAL_BINS if channel.measure in (SURPRISE, NOVELTY) else 0
    return np.arange(min(FIRST_PLAIN + low, size) if channel.is_signal else 0)
