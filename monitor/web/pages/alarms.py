"""The history of alarms, and the records behind each."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from fastapi import HTTPException, Response

from monitor.events import UnfitRecord
from monitor.report import KINDS
from monitor.store import browsing, examples, kept
from monitor.store.examples import Example
from monitor.store.scope import Scope
from monitor.store.unfit import Search
from monitor.truth.labelling.review import review_some
from monitor.web.pages.drift import distribution
from monitor.web.pages.episodes import Episode, latest_episodes
from monitor.web.pages.showing import Shown, leading_inputs, show, show_unfit
from monitor.web.pages.visit import PageNumber, Visit, page_router

ALARMS_A_PAGE = 50
SAMPLES_A_PAGE = 20
OTHERS_READ, OTHERS_SHOWN = 100, 8  # some are another version's, and most labelled ones are right
FIELDS_DRAWN = 3

Stored = TypeVar("Stored", UnfitRecord, kept.Novel, Example)

router = page_router()


class Stretch(NamedTuple):
    since: float
    until: float


@router.get("/alarms")
def history(visit: Visit, page: PageNumber = 1) -> Response:
    with visit.bench.reading() as scope:
        episodes = latest_episodes(scope)[(page - 1) * ALARMS_A_PAGE :]
    return visit.page("alarms.html", episodes=episodes[:ALARMS_A_PAGE], page=page, has_more=episodes[ALARMS_A_PAGE:])


@router.get("/alarms/{which}")
def alarm(visit: Visit, which: str, page: PageNumber = 1) -> Response:
    """`which` is an alarm's number, or a kind for the latest alarm of it."""
    review_some(visit.bench)
    with visit.bench.reading() as scope:
        episode = next((one for one in latest_episodes(scope) if which in (str(one.number), one.fired.kind)), None)
        if episode is None:
            if which in KINDS:
                return visit.redirect("/alarms")
            raise HTTPException(404, "This alarm is no longer remembered.")
        began = min(step.alarm.began_time for step in episode.steps)
        stretch = Stretch(began, episode.resolved.time if episode.resolved else math.inf)
        names = leading_inputs(visit, episode.causes.fields)
        version = episode.fired.version if episode.fired.version in visit.model.baselines else None
        sample, is_of_stretch = _sample(scope, episode, stretch, version, page)
        read = OTHERS_READ if len(visit.overview.report.versions) > 1 else OTHERS_SHOWN
        refused = _of(version, browsing.search_unfit(scope, Search(*stretch), "", read).entries)[:OTHERS_SHOWN]
        novel = _of(version, kept.most_novel(scope, stretch, read))[:OTHERS_SHOWN]
        mistakes = _mistakes(visit, scope, _of(version, examples.sampled_between(scope, *stretch, OTHERS_READ)), names)
    watched = visit.overview.report.versions.get(episode.fired.version)
    drifts = {field.field: field for field in watched.drift.fields} if watched and watched.drift else {}
    drawn = [drifts[name] for name in episode.causes.fields if name in drifts and not episode.resolved][:FIELDS_DRAWN]
    return visit.page(
        "alarm.html",
        episode=episode,
        began=began,
        names=names,
        distributions=[distribution(visit, field) for field in drawn],
        sample=show(visit, "sample", sample[:SAMPLES_A_PAGE], names),
        is_of_stretch=is_of_stretch,
        page=page,
        has_more=len(sample) > SAMPLES_A_PAGE,
        refused=show_unfit(visit, refused),
        novel=show(visit, "novel", novel, names),
        mistakes=mistakes,
    )


def _of(version: str | None, records: Sequence[Stored]) -> list[Stored]:
    return [record for record in records if version in (None, record.version)]


def _sample(
    scope: Scope, episode: Episode, stretch: Stretch, version: str | None, page: int
) -> tuple[list[kept.Sample], bool]:
    """A replayed file with no times leaves no way to tell a stretch, and its latest records stand in."""
    if found := kept.sampled(scope, *stretch, SAMPLES_A_PAGE + 1, (page - 1) * SAMPLES_A_PAGE, version):
        return found, True
    untimed = [] if episode.timed else [one for one in kept.latest_samples(scope, SAMPLES_A_PAGE) if one.time is None]
    return untimed, not untimed


def _mistakes(visit: Visit, scope: Scope, labelled: list[Example], names: list[str]) -> list[tuple[Shown, str]]:
    answers = visit.bench.answers(scope)
    pairs = zip(show(visit, "request", labelled, names), (example.label or "" for example in labelled), strict=True)
    wrong = [(one, label) for one, label in pairs if one.prediction and not answers.agree(one.prediction, label)]
    return wrong[:OTHERS_SHOWN]
