"""Labelling, one record at a time."""

from fastapi import HTTPException, Response

from monitor.durations import DAY
from monitor.store import tasks
from monitor.truth.labelling.desk import PURPOSES, Desk, Queue, content_of
from monitor.web.pages.answering import answer_in, field_names
from monitor.web.pages.harvest import latest_grouping, outcome_in
from monitor.web.pages.records import image_in
from monitor.web.pages.showing import values_of
from monitor.web.pages.visit import Form, Key, Visit, Words, keys_of, page_router

NO_TASK = "The form does not say which record it is about."

router = page_router()


@router.get("/label")
def label(visit: Visit, queue: Queue = "sample", rename: bool = False) -> Response:
    if rename or not visit.name:
        return visit.page("name.html", queue=queue)
    accuracy = visit.overview.report.accuracy
    grouping = latest_grouping(visit)[0] if queue == "harvest" else None
    with visit.bench.writing() as scope:
        desk = Desk(visit.bench, scope, visit.name)
        if queue == "harvest":
            task = desk.next_harvested(grouping.candidates if grouping else [])
        else:
            task = desk.next_sampled(accuracy.second_opinions if accuracy else [])
        content = content_of(scope, task) if task else None
    with visit.bench.reading() as scope:
        answers, last = visit.bench.answers(scope), tasks.last_done(scope, visit.name, PURPOSES[queue])
        answered = tasks.count_answered(scope, visit.name, scope.now - DAY)
    records = visit.model.reread([content or b"{}"]).records
    inputs = {name: records.column(name)[0] for name in visit.bench.inputs}
    prediction = records.texts(visit.model.columns.prediction or "")[0]
    return visit.page(
        "label.html",
        queue=queue,
        is_grouping=queue == "harvest" and grouping is None,
        # Nothing else of the task goes to the page: a check must look like any other record.
        task=task and task.number,
        values=values_of(visit, inputs, f"/label/{task and task.number}/image"),
        prediction=prediction if queue == "harvest" else None,
        answers=answers,
        fields=field_names(visit, [prediction]),
        last=last,
        answered=answered,
    )


@router.post("/label")
def answer(visit: Visit, form: Form, queue: Queue = "sample") -> Response:
    name = visit.sign(form)
    if "undo" in form:
        with visit.bench.writing() as scope:
            Desk(visit.bench, scope, name).undo(keys_of(form, "undo", NO_TASK)[0])
    elif "task" in form:
        outcome = outcome_in(form)
        given = answer_in(form) if outcome == "labelled" and "skip" not in form else None
        with visit.bench.writing() as scope:
            Desk(visit.bench, scope, name).answer(keys_of(form, "task", NO_TASK)[0], given, outcome)
    return visit.redirect("/label", queue=queue)


@router.get("/label/{number}/image")
def image(visit: Visit, number: Key, field: Words) -> Response:
    with visit.bench.reading() as scope:
        task = tasks.numbered(scope, number)
        content = content_of(scope, task) if task else None
    if content is None:
        raise HTTPException(404, "This record is no longer in the queue.")
    return image_in(visit, content, field)
