"""The history of alarms, and the records behind each."""

import math
from typing import NamedTuple

from fastapi import HTTPException, Response

from monitor.report import KINDS
from monitor.store import browsing, examples, kept
from monitor.store.scope import Scope
from monitor.store.unfit import Search
from monitor.truth.labelling.review import review_some
from monitor.web.pages.drift import distribution
from monitor.web.pages.episodes import Episode, latest_episodes
from monitor.web.pages.showing import Shown, leading_inputs, show
from monitor.web.pages.visit import PageNumber, Visit, page_router

ALARMS_A_PAGE = 50
SAMPLES_A_PAGE = 20
OTHERS_SHOWN = 8
LABELLED_READ = 300
FIELDS_DRAWN = 3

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
        sample, is_of_stretch = _sample(scope, episode, stretch, page)
        refused = browsing.search_unfit(scope, Search(*stretch), "", OTHERS_SHOWN).entries
        novel = kept.most_novel(scope, stretch, OTHERS_SHOWN)
        mistakes = _mistakes(visit, scope, stretch, names)
    version = visit.overview.report.versions.get(episode.fired.version)
    drifts = {field.field: field for field in version.drift.fields} if version and version.drift else {}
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
        refused=refused,
        novel=show(visit, "novel", novel, names),
        mistakes=mistakes,
    )


def _sample(scope: Scope, episode: Episode, stretch: Stretch, page: int) -> tuple[list[kept.Sample], bool]:
    """A replayed file with no times leaves no way to tell a stretch, and its latest records stand in."""
    skipped = (page - 1) * SAMPLES_A_PAGE
    if found := kept.sampled(scope, *stretch, SAMPLES_A_PAGE + 1, skipped):
        return found, True
    untimed = [] if episode.timed else [one for one in kept.latest_samples(scope, SAMPLES_A_PAGE) if one.time is None]
    return untimed, not untimed


def _mistakes(visit: Visit, scope: Scope, stretch: Stretch, names: list[str]) -> list[tuple[Shown, str]]:
    labelled, answers = examples.sampled_between(scope, *stretch, LABELLED_READ), visit.bench.answers(scope)
    pairs = zip(show(visit, "request", labelled, names), (example.label or "" for example in labelled), strict=True)
    wrong = [(one, label) for one, label in pairs if one.prediction and not answers.agree(one.prediction, label)]
    return wrong[:OTHERS_SHOWN]
