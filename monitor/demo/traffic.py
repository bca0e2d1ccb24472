"""Playing the story: records as they are served, and their labels later."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import count, repeat

import numpy as np
import polars as pl

from monitor.demo.story import STORY, Business, Scene
from monitor.durations import HOUR

TICK_SECONDS = 0.5
STORY_SECONDS_A_TICK = HOUR  # the story's days pass in under a minute, and end at the present
LABEL_DELAY_TICKS = 5
SLOWER_AFTERWARDS = 20
MISTYPED_SHARE = 0.0005  # of the labels' ids

Send = Callable[[str, str, list[bytes]], None]  # a model's name, "records" or "labels", and the messages


class Traffic:
    def __init__(self, businesses: Sequence[Business], send: Send, stopping: threading.Event, speed: float) -> None:
        self._businesses, self._send, self._stopping, self._speed = businesses, send, stopping, speed
        self._random = np.random.default_rng(2)
        self._clock = time.time() - sum(map(_ticks, STORY)) * STORY_SECONDS_A_TICK
        self._ids = count(int(time.time()) * 10**6)  # new ones in each run, as a broker may outlast it
        self._late: deque[list[tuple[str, pl.DataFrame]]] = deque(repeat([], LABEL_DELAY_TICKS))

    @property
    def is_stopped(self) -> bool:
        return self._stopping.is_set()

    def story(self) -> Iterator[Scene | None]:
        """Each scene as it opens, and None after each tick."""
        for scene in STORY:
            yield scene
            for _ in range(_ticks(scene)):
                if not self._tick(scene, self._clock + STORY_SECONDS_A_TICK, 1, TICK_SECONDS / self._speed):
                    return
                yield None

    def afterwards(self) -> Iterator[None]:
        """The last scene goes on in real time, until it is stopped."""
        while self._tick(STORY[-1], time.time(), SLOWER_AFTERWARDS, TICK_SECONDS):
            yield None

    def _tick(self, scene: Scene, until: float, slower: int, seconds: float) -> bool:
        started, outcomes = time.monotonic(), []
        for business in self._businesses:
            size = max(round(business.per_second * TICK_SECONDS / slower), 1)
            times = pl.Series(np.linspace(self._clock, until, size, endpoint=False) * 1_000).cast(pl.Int64)
            records = business.serve(size, self._random, scene).select(
                pl.Series("id", [f"{next(self._ids):x}" for _ in range(size)]),
                pl.from_epoch(times, "ms").dt.to_string("%FT%T%.3fZ").alias("time"),
                pl.all(),
            )
            self._send(business.name, "records", _messages(records.drop("label")))
            known = records.filter(self._random.random(size) < business.labelled_share)
            outcomes.append((business.name, known.select(_with_typing_errors(known["id"], self._random), "label")))
        self._late.append(outcomes)
        for name, labels in self._late.popleft():
            if labels.height:
                self._send(name, "labels", _messages(labels))
        self._clock = until
        return not self._stopping.wait(max(started + seconds - time.monotonic(), 0))


def _ticks(scene: Scene) -> int:
    return round(scene.seconds / TICK_SECONDS)


def _with_typing_errors(ids: pl.Series, random: np.random.Generator) -> pl.Series:
    return ids.zip_with(pl.Series(random.random(len(ids)) > MISTYPED_SHARE), ids + "?")


def _messages(rows: pl.DataFrame) -> list[bytes]:
    return rows.write_ndjson().encode().splitlines()
