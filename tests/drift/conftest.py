import pytest

from benchmarks.drift_traffic import Traffic, Watcher


@pytest.fixture
def traffic():
    return Traffic(seed=1)


@pytest.fixture
def baseline(traffic):
    return traffic.learn(traffic.draw(5_000))


@pytest.fixture
def watcher(traffic, baseline):
    """One that has seen 2,000 quiet records."""
    watcher = Watcher(baseline)
    assert watcher.feed(traffic.draw(2_000)) == []
    return watcher
