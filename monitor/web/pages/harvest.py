"""The harvest: groups of unseen records, labelled here or in a spreadsheet."""

import math
from collections.abc import Sequence
from pathlib import Path
from shutil import make_archive
from tempfile import TemporaryDirectory
from typing import Annotated, Any, get_args

from fastapi import Depends, HTTPException, Response
from fastapi.responses import JSONResponse

from filters.errors import InputError
from filters.wording import counted
from monitor.sources.tables import ReadOptions
from monitor.store import kept
from monitor.store.examples import Decision, Method, Outcome
from monitor.store.kept import Novel
from monitor.truth.labelling import decisions, rules
from monitor.truth.labelling.answers import person
from monitor.truth.labelling.grouping import Grouping
from monitor.truth.labelling.sheet import import_sheet, write_sheet
from monitor.web.bodies import read_body
from monitor.web.pages.answering import answer_in, field_names
from monitor.web.pages.groups import Groupings
from monitor.web.pages.showing import leading_inputs, show
from monitor.web.pages.visit import Form, Key, PageNumber, Visit, Words, keys_of, page_router, text_of

GROUPS_A_PAGE = 12
EXAMPLES_SHOWN = 3
MOST_LISTED = 300  # records that are labelled together; the rest come next time
SHEET_ROWS = 200
OLDEST_LISTED_SECONDS = 120  # older groups of a pool that has changed are worth the wait for new ones
NONE_CHOSEN = "Tick at least one record."

router = page_router()


@router.get("/harvest")
def groups(visit: Visit, page: PageNumber = 1) -> Response:
    return _groups_page(visit, page, oldest_seconds=OLDEST_LISTED_SECONDS)


@router.get("/harvest/group/{key}")
def group(visit: Visit, key: Key) -> Response:
    """A group goes by one of its records, since its number changes with the traffic."""
    grouping, _ = latest_grouping(visit)
    found = grouping.group_of.get(key) if grouping else None
    with visit.bench.reading() as scope:
        pool = kept.novel_by_key(scope, found.keys[:MOST_LISTED] if found else [key])
    if not pool:
        raise HTTPException(404, "These records have left the pool. Somebody may have labelled them.")
    members = [pool[member] for member in (found.keys if found else [key]) if member in pool]
    return _choice_page(visit, members, method="group", group=found)


@router.get("/harvest/matching")
def matching(visit: Visit, pattern: Words, field: Words = "") -> Response:
    with visit.bench.reading() as scope:
        pool = kept.most_novel(scope)
    matches = rules.matching(visit.bench, pool, pattern, field or None)
    return _choice_page(visit, matches[:MOST_LISTED], method="pattern", pattern=pattern, matches=len(matches))


@router.post("/harvest")
def decide(visit: Visit, form: Form) -> Response:
    name, keys = visit.sign(form), keys_of(form, "key", NONE_CHOSEN)
    outcome, method = outcome_in(form), _one_of(Method, text_of(form, "method"), "person")
    with visit.bench.writing() as scope:
        answers = visit.bench.answers(scope)
        label = answers.spelt(answer_in(form)) if outcome == "labelled" else None
        decision = Decision(outcome, label, name, "person" if method == "group" and len(keys) == 1 else method)
        # What another person has decided meanwhile is not overwritten unseen.
        undecided = list(kept.novel_by_key(scope, keys))
        decided = decisions.decide(visit.bench, scope, dict.fromkeys(undecided, decision), answers.new_classes)
    notice = decisions.told(decided._replace(gone=len({*keys}) - len(undecided)))
    return _groups_page(visit, notice=notice, undoable=undecided)


@router.post("/harvest/withdraw")
def withdraw(visit: Visit, form: Form) -> Response:
    with visit.bench.writing() as scope:
        count = decisions.withdraw(visit.bench, scope, keys_of(form, "key", NONE_CHOSEN))
    return _groups_page(visit, notice=f"{counted(count, 'record')} back in the pool.")


@router.post("/harvest/sheet")
def download_sheet(visit: Visit) -> Response:
    grouping, undecided = latest_grouping(visit)
    if grouping is None:
        raise InputError("The pool is being grouped. Try again in a moment.")
    keys, name = [key for key in grouping.candidates if key in undecided][:SHEET_ROWS], f"{visit.model.name}-harvest"
    with TemporaryDirectory() as scratch:
        write_sheet(visit.bench, grouping, keys, file := Path(scratch, name, f"{name}.csv"))
        if visit.model.settings.assumptions.of_type("image"):
            file = Path(make_archive(str(file.parent), "zip", file.parent))
        return download(file)


@router.post("/harvest/import")
def upload_sheet(visit: Visit, body: Annotated[bytes, Depends(read_body)], name: Words = "") -> Response:
    """The body is the file itself. The page's script sends it, and shows the `detail` of the answer."""
    with TemporaryDirectory() as scratch:
        (file := Path(scratch, "upload")).write_bytes(body)
        try:
            decided = import_sheet(visit.bench, file, ReadOptions(), person(name or visit.name))
        except InputError as error:
            return JSONResponse({"detail": str(error).replace(f"{scratch}/", "")}, 400)
    return JSONResponse({"detail": decisions.told(decided)})


def latest_grouping(visit: Visit, oldest_seconds: float = math.inf) -> tuple[Grouping | None, dict[int, int]]:
    groupings: Groupings = visit.request.app.state.groupings
    grouping, undecided = groupings.latest(visit.bench, oldest_seconds)
    if grouping is None and groupings.has_failed(visit.bench):
        raise HTTPException(500, "The pool could not be grouped. The daemon's log says why.")
    return grouping, undecided


def outcome_in(form: Form) -> Outcome:
    outcome: Outcome = _one_of(Outcome, text_of(form, "outcome"), "labelled")
    return outcome


def download(file: Path) -> Response:
    saved_as = {"Content-Disposition": f'attachment; filename="{file.name}"'}
    return Response(file.read_bytes(), headers=saved_as, media_type="application/octet-stream")


def _one_of(kind: Any, given: str, otherwise: str) -> Any:
    return given if given in get_args(kind) else otherwise


def _groups_page(
    visit: Visit, page: int = 1, notice: str = "", undoable: Sequence[int] = (), oldest_seconds: float = math.inf
) -> Response:
    grouping, undecided = latest_grouping(visit, oldest_seconds)
    ranked = grouping.groups if grouping else []
    left = [(group, keys) for group in ranked if (keys := [key for key in group.keys if key in undecided])]
    listed, names = left[(page - 1) * GROUPS_A_PAGE : page * GROUPS_A_PAGE], leading_inputs(visit)
    with visit.bench.reading() as scope:
        pool = kept.novel_by_key(scope, [key for _, keys in listed for key in keys[:EXAMPLES_SHOWN]])
    cards = []
    for group, keys in listed:
        typical = show(visit, "novel", [pool[key] for key in keys[:EXAMPLES_SHOWN] if key in pool], names)
        cards.append(
            (group, keys, group.traffic if keys == group.keys else sum(undecided[key] for key in keys), typical)
        )
    return visit.page(
        "harvest.html",
        grouping=grouping,
        cards=cards,
        groups=len(left),
        page=page,
        has_more=len(left) > page * GROUPS_A_PAGE,
        searchable=rules.searchable(visit.bench),
        sheet_rows=SHEET_ROWS,
        notice=notice,
        undoable=undoable,
        age=grouping and visit.service.store.clock() - grouping.made_at,
    )


def _choice_page(visit: Visit, members: list[Novel], **context: Any) -> Response:
    names = leading_inputs(visit)
    with visit.bench.reading() as scope:
        answers = visit.bench.answers(scope)
    shown = show(visit, "novel", members, names)
    fields = field_names(visit, [record.prediction for record in shown])
    return visit.page("group.html", records=shown, names=names, answers=answers, fields=fields, **context)
