"""The alarms depend on the records alone: not on batches, restarts or what comes later."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from benchmarks.drift_traffic import DAY, Traffic, Watcher
from filters.archive import pack, unpack
from monitor.drift.baseline import DriftBaseline
from monitor.drift.settings import DriftSettings
from monitor.drift.watch import WatchState

PACES = {"slow": 240, "steady": 10_000, "fast": 5 * DAY, "bulk": 1e15}


def restart(watcher, baseline=None, **options):
    baseline = unpack(pack(baseline or watcher.baseline), DriftBaseline)
    return Watcher(baseline, state=unpack(pack(watcher.watch.state), WatchState), read=watcher.read, **options)


def eventful(per_day, **habits):
    """A baseline, and traffic with a lean, then gaps and refusals on top of it, then calm."""
    traffic = Traffic(per_day=300, seed=3, **habits)
    baseline = traffic.learn(traffic.draw(4_200))
    traffic.per_day = per_day
    faulty = pl.int_range(pl.len()) % 5 == 0
    parts = [traffic.draw(700), traffic.draw(1_500, {"height": 1.5}), traffic.draw(800, {"height": 1.5})]
    parts[2] = parts[2].with_columns(pl.when(~faulty).then("visits"), unfit=faulty)
    return baseline, pl.concat([*parts, traffic.draw(1_500)])


@pytest.mark.parametrize(
    ("pace", "habits", "segments"),
    [
        *((pace, {}, ()) for pace in PACES),
        ("steady", {"rhythm": 0.3}, ()),
        ("slow", {"run_length": 2}, ()),
        ("fast", {}, ("channel",)),
    ],
)
def test_batches_and_restarts_change_nothing(pace, habits, segments):
    baseline, frame = eventful(PACES[pace], **habits)
    whole = Watcher(baseline, segments=segments)
    expected = whole.feed(frame)
    assert {alarm.state for alarm in expected} == {"firing", "updated", "resolved"}

    watcher, alarms = Watcher(baseline, segments=segments), []
    cuts = np.unique([0, 1, 2, *np.random.default_rng(0).integers(frame.height, size=40), frame.height])
    for number, (start, end) in enumerate(pairwise(cuts)):
        alarms += watcher.feed(frame[start:end])
        watcher.watch.report()
        watcher = restart(watcher, segments=segments) if number % 4 == 0 else watcher
    assert alarms == expected
    assert watcher.watch.report() == whole.watch.report()


@pytest.mark.parametrize("pace", ["steady", "fast", "bulk"])
def test_a_stream_cut_off_at_an_alarm_raises_it(pace):
    baseline, frame = eventful(PACES[pace])
    for alarm in Watcher(baseline).feed(frame):
        assert alarm in Watcher(baseline).feed(frame[: alarm.record])


def test_a_clock_that_steps_back_does_no_harm(traffic, watcher):
    traffic.clock -= 0.6 * DAY
    assert watcher.feed(traffic.draw(3_000)) == []
    assert watcher.feed(traffic.draw(100, {"height": 2}))[0].fields[0] == "height"


def test_the_state_stays_small():
    traffic = Traffic(fields=20, per_day=5 * DAY)
    watcher = Watcher(traffic.learn(traffic.draw(5_000)))
    for _ in range(8):
        watcher.feed(traffic.draw(40_000))
        assert len(pack(watcher.watch.state)) < 300_000


def test_a_new_baseline_resolves_the_old_ones_alarms(traffic, watcher):
    changed = traffic.draw(4_000, {"height": 1}).with_columns(unfit=True)
    watcher.feed(changed)
    watcher = restart(restart(watcher, traffic.learn(changed)))
    alarms = watcher.feed(traffic.draw(3_000, {"height": 1}))
    assert {(alarm.kind, alarm.state) for alarm in alarms} == {("data_drift", "resolved"), ("unfit_rate", "resolved")}


def test_ignoring_the_field_that_moved_resolves_its_alarm(traffic, watcher):
    def taller():
        return traffic.draw(3_000).with_columns(pl.col("height") + 10)

    watcher.feed(taller())
    watcher = restart(watcher, settings=DriftSettings(ignore=["height"]))
    assert [alarm.state for alarm in watcher.feed(taller()) + watcher.feed(taller())] == ["resolved"]
