"""The ground truth that people have added: its versions and its latest examples."""

from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import Response

from monitor.sources.tables import write_table
from monitor.store import examples
from monitor.truth.labelling.review import review_some
from monitor.truth.labelling.versions import as_table, closed_version
from monitor.web.pages.harvest import download
from monitor.web.pages.showing import leading_inputs, show
from monitor.web.pages.visit import Form, PageNumber, Visit, keys_of, page_router, text_of

EXAMPLES_A_PAGE = 25
VERSIONS_SHOWN = 20
FORMATS = ("csv", "jsonl", "parquet")
INPUTS_SHOWN = 4

router = page_router()


@router.get("/truth")
def truth(visit: Visit, page: PageNumber = 1) -> Response:
    is_behind, names = review_some(visit.bench), leading_inputs(visit)[:INPUTS_SHOWN]
    with visit.bench.reading() as scope:
        versions = examples.versions(scope)[::-1][:VERSIONS_SHOWN]
        latest = examples.latest(scope, EXAMPLES_A_PAGE + 1, (page - 1) * EXAMPLES_A_PAGE)
    shown = [
        show(visit, "harvested" if example.source == "harvest" else "request", [example], names)[0]
        for example in latest[:EXAMPLES_A_PAGE]
    ]
    return visit.page(
        "truth.html",
        versions=versions,
        is_behind=is_behind,
        examples=shown,
        names=names,
        formats=FORMATS,
        page=page,
        has_more=len(latest) > EXAMPLES_A_PAGE,
    )


@router.post("/truth")
def export(visit: Visit, form: Form) -> Response:
    asked = keys_of(form, "version", "The form does not say which version to export.")[0]
    number, found = closed_version(visit.bench, asked, visit.name)
    suffix = text_of(form, "format") if text_of(form, "format") in FORMATS else FORMATS[0]
    with TemporaryDirectory() as scratch:
        file = Path(scratch, f"{visit.model.name}-truth-{number}.{suffix}")
        write_table(as_table(visit.bench, [example for example in found if example.label is not None]), file)
        return download(file)
