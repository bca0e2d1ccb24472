"""The sums that are kept of each window."""

from msgspec import Struct


class Tally(Struct):
    records: int = 0
    labels: int = 0
    loss: float = 0.0
