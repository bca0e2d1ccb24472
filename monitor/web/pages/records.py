"""One record, whole: its fields, its images and the bytes that were stored."""

import json

from fastapi import HTTPException, Response

from monitor.formats.json_text import UnreadableError, read_json
from monitor.pipeline.images import image_of
from monitor.store import browsing, unfit
from monitor.store.browsing import Shelf
from monitor.store.kept import Kept
from monitor.web.pages.showing import show
from monitor.web.pages.visit import Key, Visit, Words, page_router

LARGEST_SHOWN = 100_000  # bytes; a larger record is shown in part, and can be downloaded
NO_IMAGE = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="120" height="90" viewBox="0 0 120 90" fill="#8a8f9c">'
    '<text x="60" y="50" text-anchor="middle" font-family="sans-serif" font-size="13">unreadable</text></svg>'
)

router = page_router()


@router.get("/records/{shelf}/{key}")
def record(visit: Visit, shelf: Shelf, key: Key) -> Response:
    stored = _find(visit, shelf, key)
    with visit.bench.reading() as scope:
        refusal = unfit.entry(scope, key) if shelf in ("unfit", "sample", "request") else None
    return visit.page(
        "record.html",
        record=show(visit, shelf, [stored], visit.bench.inputs)[0],
        shelf=shelf,
        refusal=refusal,
        raw=_readable(stored.content),
        is_cut=len(stored.content) > LARGEST_SHOWN,
    )


@router.get("/records/{shelf}/{key}/raw")
def raw(visit: Visit, shelf: Shelf, key: Key) -> Response:
    saved_as = {"Content-Disposition": f'attachment; filename="record-{key}.json"'}
    return Response(_find(visit, shelf, key).content, headers=saved_as, media_type="application/octet-stream")


@router.get("/records/{shelf}/{key}/image")
def image(visit: Visit, shelf: Shelf, key: Key, field: Words) -> Response:
    return image_in(visit, _find(visit, shelf, key).content, field)


def image_in(visit: Visit, content: bytes, field: str) -> Response:
    found = image_of(visit.model, field, visit.model.reread([content]).records.texts(field)[0])
    return Response(found[0], media_type=found[1]) if found else Response(NO_IMAGE, media_type="image/svg+xml")


def _find(visit: Visit, shelf: Shelf, key: int) -> Kept:
    with visit.bench.reading() as scope:
        found = browsing.record(scope, shelf, key)
    if found is None:
        raise HTTPException(404, "This record is no longer stored.")
    return found


def _readable(content: bytes) -> str:
    try:
        return json.dumps(read_json(content[:LARGEST_SHOWN]), indent=2, ensure_ascii=False)
    except (UnreadableError, RecursionError):
        return content[:LARGEST_SHOWN].decode(errors="backslashreplace")
