"""What counts as normal: rhythms, runs, weights, adopted traffic and the filters' signals."""

import numpy as np
import polars as pl
import pytest

from benchmarks.drift_traffic import Traffic, Watcher, verdicts_of
from filters.errors import InputError
from filters.records import Records
from filters.verdicts import Signal, Verdicts
from monitor.drift.learning import adopt, learn_drift


def learn(frame, timed=True, verdicts=None, **options):
    times = frame["time"].to_numpy() if timed else None
    records = Records.from_frame(frame)
    return learn_drift(records, ["height", "visits"], ["channel"], verdicts or verdicts_of(frame), times, **options)


def test_a_rhythm_is_learned_and_a_change_within_it_is_found():
    traffic = Traffic(per_day=500, rhythm=0.5)
    reference = traffic.draw(7_000)
    baseline, notes = learn(reference.sample(fraction=1, shuffle=True, seed=0))
    assert "Learned a daily and a weekly rhythm" in notes[0]
    traffic.per_day = 5_000
    watcher, week = Watcher(baseline), traffic.draw(35_000)
    assert watcher.feed(week) == []
    assert watcher.feed(traffic.draw(600, {"height": 0.5}))[0].fields[0] == "height"
    assert Watcher(learn(reference.sample(fraction=1, shuffle=True, seed=0), timed=False)[0]).feed(week) != []


@pytest.mark.parametrize(
    ("days", "timed", "words"),
    [(14, False, "no times"), (1, True, "too little"), (4, True, "too few to learn a weekly"), (14, True, "no rhythm")],
)
def test_the_notes_say_what_the_reference_could_not_show(days, timed, words):
    (note,) = learn(Traffic(per_day=3_000 / days).draw(3_000), timed)[1]
    assert words in note
    assert ("baseline adopt" in note) == (words != "no rhythm")


def test_stray_and_missing_times_do_not_lengthen_the_reference():
    frame = Traffic(per_day=3_000).draw(3_000)
    frame = frame.with_columns(frame["time"].scatter([5, 6, 7], [0.0, np.nan, 4e9]))
    assert "too little to learn a rhythm" in learn(frame)[1][0]


@pytest.mark.parametrize(("habits", "per_day"), [({"run_length": 8}, 500), ({"wander": 0.15}, 3_000)])
def test_runs_and_wander_are_normal_where_the_reference_has_them(habits, per_day):
    traffic = Traffic(per_day=500, **habits)
    reference = traffic.draw(14_000)
    baseline, notes = learn(reference)
    assert "come in runs" in notes[1]
    traffic.per_day = per_day
    watcher, live = Watcher(baseline), traffic.draw(40_000)
    assert watcher.feed(live) == []
    assert watcher.feed(traffic.draw(500, {"height": 3}))[0].fields[0] == "height"
    assert Watcher(learn(reference.sample(fraction=1, shuffle=True, seed=0), timed=False)[0]).feed(live) != []


def test_a_reference_sorted_by_class_has_no_runs(traffic):
    frame = traffic.draw(5_000).with_columns(label=pl.col("height") > 175).sort("label", maintain_order=True)
    assert "come in runs" in learn(frame, timed=False)[1][-1]
    assert "come in runs" not in learn(frame, timed=False, labels=Records.from_frame(frame).words("label"))[1][-1]


def test_weights_undo_a_rebalancing(traffic):
    frame = traffic.draw(20_000)
    is_tall = (frame["height"] > 182).to_numpy()
    kept = is_tall | (traffic.random.random(frame.height) < 0.125)
    reference, weights, live = frame.filter(kept), np.where(is_tall, 1, 8.0)[kept], traffic.draw(20_000)
    assert Watcher(learn(reference)[0]).feed(live) != []
    watcher = Watcher(learn(reference, weights=weights)[0])
    assert watcher.feed(live) == []
    assert watcher.feed(traffic.draw(1_000, {"height": 0.5})) != []


def test_adopted_traffic_becomes_the_normal_with_its_rhythm(baseline):
    traffic = Traffic(per_day=700, rhythm=0.5, seed=2)
    stretch = traffic.draw(10_000, {"height": 1})
    codes = baseline.encode(Records.from_frame(stretch), verdicts_of(stretch))
    adopted, notes = adopt(baseline, codes, stretch["time"].to_numpy())
    assert "daily and a weekly" in notes[0]
    watcher = Watcher(adopted)
    assert watcher.feed(traffic.draw(7_000, {"height": 1})) == []
    assert watcher.feed(traffic.draw(300))[0].fields[0] == "height"
    with pytest.raises(InputError, match="has 50 readable records"):
        adopt(baseline, codes[:50], None)


class TestSignals:
    @staticmethod
    def verdicts(random, count, surprise=0.0, length=0.0, niche=0.0):
        groups = np.where(random.random(count) < niche, 3, random.integers(30, size=count))
        signals = [
            Signal("surprise of visits", "visits", np.round(random.normal(surprise, 1, count) * 4) / 4),
            Signal("length of query", "query", random.normal(length, 1, count)),
            Signal("neighbourhood", None, groups, [f"neighbourhood {number}" for number in range(30)]),
        ]
        return Verdicts(count, [], np.zeros(count), signals)

    @pytest.fixture
    def watcher(self, traffic):
        return Watcher(learn(traffic.draw(5_000), verdicts=self.verdicts(traffic.random, 5_000))[0])

    @pytest.mark.parametrize(
        ("change", "words"),
        [
            ({"surprise": 1}, "visits: values that go poorly with the other fields rose"),
            ({"length": -1}, "query: records high in length fell"),
            ({"niche": 0.15}, "the fields together: records in neighbourhood 3 rose"),
        ],
    )
    def test_a_change_that_no_field_shows(self, traffic, watcher, change, words):
        assert watcher.feed(traffic.draw(2_000), self.verdicts(traffic.random, 2_000)) == []
        (alarm,) = watcher.feed(traffic.draw(500), self.verdicts(traffic.random, 500, **change))
        assert alarm.message.startswith(words)
        assert alarm.fields

    def test_switching_a_filter_off_is_no_drift(self, traffic, watcher):
        assert watcher.feed(traffic.draw(20_000)) == []
