"""The supervisor's page: how well each person labels, and the disputes to settle."""

from fastapi import Response

from monitor.accuracy.intervals import wilson
from monitor.durations import DAY
from monitor.store import sample_labels, tasks
from monitor.truth.labelling.desk import Desk
from monitor.truth.labelling.review import review_some, votes_for
from monitor.web.pages.answering import answer_in, field_names
from monitor.web.pages.showing import show
from monitor.web.pages.visit import Form, Visit, keys_of, page_router

QUALITY_DAYS = 30
DISPUTES_SHOWN = 10

router = page_router()


@router.get("/labellers")
def labellers(visit: Visit) -> Response:
    review_some(visit.bench)
    with visit.bench.reading() as scope:
        answers, people = visit.bench.answers(scope), tasks.quality(scope, scope.now - QUALITY_DAYS * DAY)
        disputed = sample_labels.standing_as(scope, "disputed", DISPUTES_SHOWN)
        votes, open_disputes = votes_for(scope, answers, disputed), sample_labels.count(scope, "disputed")
        known = tasks.count_known(scope)
    disputes = [
        (shown, votes[shown.stored.key], field_names(visit, [vote.label for vote in votes[shown.stored.key]]))
        for shown in show(visit, "request", disputed, visit.bench.inputs)
    ]
    return visit.page(
        "labellers.html",
        people=people,
        days=QUALITY_DAYS,
        wilson=wilson,
        known=known,
        disputes=disputes,
        open_disputes=open_disputes,
        answers=answers,
    )


@router.post("/labellers")
def rule(visit: Visit, form: Form) -> Response:
    name, keys = visit.sign(form), keys_of(form, "key", "The form does not say which dispute it settles.")
    with visit.bench.writing() as scope:
        Desk(visit.bench, scope, name).rule(keys[0], answer_in(form))
    return visit.redirect("/labellers")
