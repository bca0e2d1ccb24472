"""How recent traffic compares with the baseline, as plain values for metrics, pages and the command line."""

from msgspec import Struct

from monitor.alarms import Health, Kind


class FieldDrift(Struct, frozen=True):
    field: str
    effect: float  # in standard deviations, comparable between fields of any type
    psi: float
    js_distance: float  # base 2, so between 0 and 1
    drifting: bool
    summary: str
    bins: list[str]
    expected: list[float]  # each bin's share
    observed: list[float]


class SegmentDrift(Struct, frozen=True):
    field: str
    value: str
    effect: float  # of the field that moved most within the segment
    drifting: bool


class DriftReport(Struct, frozen=True):
    records: int  # how many recent records the figures rest on
    health: dict[Kind, Health]
    fields: list[FieldDrift]  # largest effect first; empty while short of data
    segments: list[SegmentDrift]
