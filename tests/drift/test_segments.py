import polars as pl
import pytest

from benchmarks.drift_traffic import Watcher
from filters.errors import InputError
from monitor.drift.settings import DriftSettings


def taller_in_shops(frame):
    return frame.with_columns(pl.col("height") + 10 * (pl.col("channel") == "shop"))


def story(alarms):
    return [alarm.state for alarm in alarms if alarm.state != "updated"]


def test_a_change_in_one_small_segment_is_found_there(traffic, baseline):
    watcher, frame = Watcher(baseline, segments=("channel",)), taller_in_shops(traffic.draw(4_000))
    assert Watcher(baseline).feed(frame) == []
    (alarm,) = watcher.feed(frame)
    assert alarm.message.startswith("Where channel is shop: height")
    assert [each.value for each in watcher.watch.report().segments if each.drifting] == ["shop"]
    assert story(watcher.feed(traffic.draw(8_000))) == ["resolved"]


def test_a_change_everywhere_is_still_one_alarm(traffic, baseline):
    watcher = Watcher(baseline, segments=("channel",))
    alarms = watcher.feed(traffic.draw(5_000, {"height": 1})) + watcher.feed(traffic.draw(8_000))
    assert story(alarms) == ["firing", "resolved"]
    assert len(alarms) <= 4
    assert alarms[-1].record < 5_600


def test_a_new_mix_of_segments_is_no_drift_within_them(traffic, baseline):
    watcher = Watcher(baseline, segments=("channel",))
    assert watcher.feed(traffic.draw(20_000).filter(pl.col("channel") != "web"))[0].fields[0] == "channel"
    assert not any(segment.drifting for segment in watcher.watch.report().segments)


def test_dropping_the_segment_that_holds_the_alarm_resolves_it(traffic, baseline):
    watcher = Watcher(baseline, segments=("channel",))
    watcher.feed(taller_in_shops(traffic.draw(4_000)))
    assert story(Watcher(baseline, state=watcher.watch.state, read=4_000).feed(traffic.draw(10))) == ["resolved"]


@pytest.mark.parametrize("options", [{"segments": ("chanel",)}, {"settings": DriftSettings(ignore=["chanel"])}])
def test_an_unknown_name_is_refused(baseline, options):
    with pytest.raises(InputError, match=r"names 'chanel'.*Did you mean 'channel'"):
        Watcher(baseline, **options)
