"""The harvest's groups for the pages. Grouping takes seconds, so it is done aside and its result is stored."""

import logging
import threading

from monitor.store import kept
from monitor.truth.labelling.bench import Bench
from monitor.truth.labelling.grouping import Grouping, last_grouping, pool_state, regroup

FRESH_SECONDS = 30  # a changed pool is grouped again at most this often, and only while somebody looks
RETRY_SECONDS = 10

log = logging.getLogger(__name__)


class Groupings:
    def __init__(self) -> None:
        self._working = threading.Lock()  # one at a time, so that the pipeline keeps its share of the processor
        self._failed_at: dict[str, float] = {}

    def latest(self, bench: Bench, oldest_seconds: float) -> tuple[Grouping | None, dict[int, int]]:
        """The groups, or None until there are some that are recent enough; and each undecided record's repeats."""
        with bench.reading() as scope:
            grouping, repeats, now = last_grouping(scope, "pages"), kept.novel_repeats(scope), scope.now
        if not repeats:
            return Grouping(now, "", [], []), repeats
        if grouping is None or grouping.pool != pool_state(bench, repeats):
            is_used_up = grouping and grouping.candidates and repeats.keys().isdisjoint(grouping.candidates)
            if grouping and (is_used_up or now - grouping.made_at > oldest_seconds):
                grouping = None
            is_due = grouping is None or now - grouping.made_at > FRESH_SECONDS
            may_try = now - self._failed_at.get(bench.model.name, 0) > RETRY_SECONDS
            if is_due and may_try and self._working.acquire(blocking=False):
                threading.Thread(target=self._regroup, args=(bench,), name="harvest", daemon=True).start()
        return grouping, repeats

    def has_failed(self, bench: Bench) -> bool:
        return bench.model.name in self._failed_at

    def _regroup(self, bench: Bench) -> None:
        try:
            regroup(bench, "pages")
            self._failed_at.pop(bench.model.name, None)
        except Exception:
            self._failed_at[bench.model.name] = bench.store.clock()
            log.exception("%s: the harvest could not be grouped", bench.model.name)
        finally:
            self._working.release()
