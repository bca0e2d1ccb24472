import gc
import json
import re
from unittest.mock import patch

import polars as pl
import pytest
from sqlalchemy.exc import OperationalError

from monitor.durations import DAY, iso
from tests.support.loans import START, loans, traffic, with_impossible_ages
from tests.support.site import Site, links, words_of
from tests.web.models import HOSTILE, invoices, prices, unseen

PAGES = ["/", "/overview", "/alarms", "/drift", "/unfit", "/harvest", "/label", "/labellers", "/truth"]


def ids_on(page):
    return re.findall(r'class="id"[^>]*>([^<]*)', page)


def all_found(person, **filters):
    """The ids on every page of a search."""
    found, page = [], person.read("/unfit", **filters)
    while True:
        found += ids_on(page)
        if not (further := [link for link in links(page, "/unfit") if "past=" in link]):
            return found
        page = person.read(further[0])


def test_every_page_says_what_to_do_while_it_is_empty(open_site, state):
    person = open_site("loans", state).person("first")
    for path in PAGES:
        assert 'class="card empty"' in person.read(path), path
    assert "Healthy" not in person.read("/overview")
    assert person.get("/alarms/data_drift").url.path == "/alarms"


@pytest.mark.parametrize("kind", ["loans", "prices", "invoices", "questions"])
def test_every_link_of_every_kind_of_model_leads_somewhere(open_site, kind):
    site = open_site(kind, picks=True)
    records = {
        "loans": lambda: loans(300, older_by=25),
        "prices": lambda: with_impossible_ages(prices(300), 7),
        "invoices": lambda: [one | {"label": {"total": "1"}} for one in invoices(4, stamp="red")] + invoices(2, 9),
        "questions": lambda: unseen([HOSTILE, "\0", ""]),
    }
    site.send(records[kind]())
    site.send([b"\xff not JSON", b"[]", {}, {"id": "\0", "age": {"a": [1]}, "text": 5, "scan": 5, "prediction": [1]}])
    person, waiting, seen = site.person("first"), list(PAGES), set()
    person.grouped()
    while waiting:
        answer = person.get(path := waiting.pop())
        assert answer.status_code == 200, path
        assert "<script>alert" not in answer.text or not answer.headers["content-type"].startswith("text/html")
        for link in links(answer.text, "/"):
            if (shape := "".join(sign for sign in link if sign not in "-0123456789")) not in seen:
                seen.add(shape)
                waiting.append(link)
    assert any(shape.endswith("/raw?model=default") for shape in seen)


def test_an_alarm_leads_to_the_records_of_its_stretch_and_holds_them(open_site, state):
    site = open_site("loans", state)
    site.send(loans(3_000))
    person = site.person()
    assert "Healthy" in person.read("/overview")
    site.send(with_impossible_ages(traffic(1_500, first=3_000, older_by=15), 5))
    assert "2 alarms firing" in person.read("/overview")
    assert "age Drifting" in words_of(person.read("/drift"))

    page = person.read("/alarms/data_drift")
    assert all(title in page for title in ("A random sample", "Unfit records", "The most novel"))
    assert min(int(record_id[1:]) for record_id in ids_on(page)) > 2_800
    site.ahead = 100 * DAY
    site.watched.judge.tidy()
    held = links(person.read("/alarms/data_drift"), "/records/sample")
    assert held == links(page, "/records/sample")
    assert json.loads(person.read(held[0].replace("?", "/raw?")))["id"] == ids_on(page)[0]


def test_a_replay_with_no_times_has_a_chart_and_records_behind_its_alarm(open_site):
    site = open_site("loans", change=lambda model: model["columns"].pop("time"))
    site.run(
        "replay",
        site.folder.save(loans(2_000, older_by=20).drop("time")),
        "--window",
        500,
        "--state",
        "driftgate-state",
    )
    assert "Records 501 to 1,000" in site.person().read("/overview")
    assert links(site.person().read("/alarms/data_drift"), "/records/sample")


def test_a_broken_part_never_reads_as_healthy(open_site):
    site = open_site("loans")
    site.send(loans(3_000))
    site.service.report("kafka/default", "no broker answers")
    assert "Monitoring is impaired" in (page := site.person().read("/overview"))
    assert "no broker answers" in page
    with patch("monitor.report.Overview.read", side_effect=OperationalError("", (), OSError())):
        answer = site.person().get("/drift")
    assert (answer.status_code, "try again" in answer.text) == (503, True)


@pytest.mark.parametrize("seconds", [60, 0])
def test_the_unfit_log_is_searched_to_its_end_in_any_number_of_steps(open_site, state, seconds):
    site = open_site("loans", state)
    records = traffic(240).with_columns(
        age=pl.when(pl.int_range(240) % 2 == 0).then(-5).otherwise("age"),
        country=pl.when(pl.int_range(240) % 80 == 3).then(pl.lit("Österreich")).otherwise("country"),
    )
    site.send(records.to_dicts()[::-1])  # newest first, so that time and arrival disagree
    person, evens = site.person(), [f"r{row}" for row in range(0, 240, 2)]
    with patch("monitor.store.browsing.SEARCH_SECONDS", seconds):
        assert all_found(person, field="age", assumption="range") == evens
        assert all_found(person, search="österreich") == ["r3", "r83", "r163"]
        assert all_found(person, search="r2") == all_found(person, search="r2", field="age") == ["r2"]
        stretch = {"since": iso(START + 200), "until": iso(START + 2_000)}
        assert all_found(person, assumption="range", field="age", **stretch) == evens[10:100][::-1]
        assert all_found(person, search="%_\0") == []


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/overview?model=other", 404),
        ("/drift?version=other", 404),
        ("/alarms/99", 404),
        ("/records/unfit/1", 404),
        ("/records/labels/1", 400),
        (f"/records/unfit/{2**63}", 400),
        ("/harvest/group/1", 404),
        ("/harvest/matching?pattern=(&field=country", 400),
        ("/unfit?since=yesterday-ish", 400),
        ("/truth?page=0", 400),
        ("/label/1/image?field=age", 404),
    ],
)
def test_a_wrong_address_gets_a_page_that_says_why(open_site, path, status):
    answer = open_site("loans").person().get(path)
    assert (answer.status_code, 'role="alert"' in answer.text) == (status, True)


def test_several_models_are_listed_and_kept_apart(open_site):
    folder = open_site("loans").folder
    folder.edit(lambda whole: whole["models"].update(other=whole["models"]["default"].copy()), model=None)
    site = Site(folder)
    with site.store:
        site.send(with_impossible_ages(loans(600), 2))
        person = site.person()
        assert "1 of 2 needs attention" in person.read("/")
        assert person.get("/drift").url.path == "/"
        record = links(person.read("/unfit", model="default"), "/records")[0]
        assert person.get(record.replace("model=default", "model=other")).status_code == 404


def test_old_groups_give_way_to_new_ones_and_a_colleagues_decision_is_not_overwritten(new_topics, state):
    site = new_topics(state)
    first, second = site.person("first"), site.person("second")
    assert "parcel" not in first.grouped()
    site.send(unseen([f"which parcel locker is {how}" for how in ("open", "near", "free", "big")], "locker"))
    site.ahead = DAY
    assert "parcel" in first.grouped()

    keys = re.findall(r'name="key" value="(-?\d+)"', first.read("/harvest/matching", pattern="LOCKER"))
    second.post("/harvest", data={"key": keys[0], "answer": "theirs"})
    page = first.post("/harvest", data={"key": keys, "answer": "lockers", "method": "pattern"}).text
    assert "3 records entered version 1 of the ground truth. 1 record could not be found" in page
    assert "which parcel" not in page
    assert [(row["label"], row["truth_method"]) for row in site.truth()] == [
        ("theirs", "person"),
        *[("lockers", "pattern")] * 3,
    ]


def test_the_garbage_of_pages_does_not_pile_up(open_site, monkeypatch):
    monkeypatch.setattr("monitor.web.pages.visit.MOST_UNCOLLECTED_OBJECTS", 500)
    site = open_site("loans")
    site.send(with_impossible_ages(traffic(200), 1))
    person = site.person("first")
    person.read("/unfit")

    def garbage_of(pages):
        gc.collect()
        for _ in range(pages):
            person.read("/unfit")
        return gc.collect()

    gc.disable()
    try:
        assert garbage_of(20) < 5 * garbage_of(1)
    finally:
        gc.enable()
