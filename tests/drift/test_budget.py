"""A generous budget makes false alarms common enough to count."""

import pytest

from benchmarks import false_alarms
from benchmarks.drift_traffic import DAY, Traffic, Watcher
from monitor.alarms import BUDGET_SHARES, YEAR

ALLOWED, RECORDS, REFERENCES = 3, 60_000, 4


@pytest.mark.parametrize(("rows", "habits"), [(20_000, {}), (5_000, {"rhythm": 0.5}), (10_000, {"run_length": 4})])
def test_false_alarms_stay_within_the_budget(rows, habits):
    alarms = 0
    for seed in range(REFERENCES):
        traffic, first = false_alarms.start(Traffic(per_day=20_000, **habits), rows, 14, seed)
        years = RECORDS / traffic.per_day * DAY / YEAR
        watcher = Watcher(first.baseline, false_alarms_per_year=ALLOWED / years / BUDGET_SHARES["data_drift"])
        alarms += sum(
            (alarm.kind, alarm.state) == ("data_drift", "firing") for alarm in watcher.feed(traffic.draw(RECORDS))
        )
    assert alarms <= ALLOWED * REFERENCES


def test_the_budget_holds_at_fifty_thousand_records_a_second():
    drawn, expected = false_alarms.alarms_in_counts(fields=5, rows=10_000, rate=50_000, years=2)
    assert drawn == 0
    assert 0 < expected < 2 * BUDGET_SHARES["data_drift"]


def test_the_field_that_changed_is_named_first():
    assert sum(map(false_alarms.names_the_field, range(12))) >= 11
