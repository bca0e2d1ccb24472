import json
import threading
from contextlib import ExitStack
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.loans import loans, traffic, with_impossible_ages
from tests.support.programs import require
from tests.support.site import fill_in
from tests.web.models import CLASSES, DRONES, HOSTILE, familiar, invoices, prices, unseen

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium(require("chromium")) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Serves a site and opens a page of it. A script's error, a dialog or a breach of the policy fails the test."""
    complaints = []
    with ExitStack() as stack:

        def visit(site, path, name="first", strict=True, **options):
            stack.enter_context(site.daemon.running())
            address = f"http://{site.daemon.address}"
            context = stack.enter_context(browser.new_context(base_url=address, **options))
            context.add_cookies([{"name": "driftgate_name", "value": name, "url": address}] if name else [])
            page = context.new_page()
            for event in ("pageerror", "dialog", "console") if strict else ():
                page.on(event, lambda happening: complaints.append(str(happening)))
            page.goto(path)
            wait_for_focus(page)
            return page

        yield visit
    assert complaints == []


def press(page, key):
    """A key that leads to another page."""
    with page.expect_navigation():
        page.keyboard.press(key)
    wait_for_focus(page)


def wait_for_focus(page):
    """A browser moves the focus only when it first draws the page, and keys typed before that are lost."""
    if (field := page.locator("[autofocus]")).count():
        expect(field.first).to_be_focused()


def test_labelling_among_150_classes_by_keyboard_alone(open_site, visit):
    site = open_site(picks=True)
    site.send(familiar(4).drop("label"))
    texts, page = familiar(4)["text"], visit(site, "/label", name=None)
    record, keys = page.locator("figure"), page.keyboard
    keys.type("Zoë")
    press(page, "Enter")
    expect(record).to_contain_text(texts[0])
    expect(page.get_by_role("option")).to_have_count(CLASSES)
    keys.type("pic 14")
    expect(page.get_by_role("option").first).to_have_text("topic114")
    keys.press("ArrowDown")
    press(page, "Enter")
    expect(page.get_by_role("status")).to_contain_text("topic14")

    press(page, "Alt+s")
    expect(record).to_contain_text(texts[2])
    press(page, "Alt+u")
    expect(record).to_contain_text(texts[1])
    keys.type("tpoic3")
    keys.press("Enter")  # a slip makes no class
    expect(page.get_by_role("combobox")).to_have_js_property("validity.valid", False)
    keys.press("ArrowDown")
    press(page, "Enter")
    assert [(row["text"], row["label"], row["truth_labeller"]) for row in site.truth()] == [
        (texts[0], "topic14", "Zoë"),
        (texts[1], "tpoic3", "Zoë"),
    ]


def test_few_classes_answer_to_digits_and_need_no_script(open_site, visit):
    site = open_site("loans", picks=True)
    site.send(traffic(3))
    page = visit(site, "/label")
    press(page, "2")
    with page.context.browser.new_context(
        java_script_enabled=False, storage_state=page.context.storage_state()
    ) as plain:
        (page := plain.new_page()).goto(f"http://{site.daemon.address}/label")
        page.get_by_role("button", name="late").click()
        expect(page.get_by_role("status")).to_contain_text("late")
    assert [row["label"] for row in site.truth()] == ["repaid", "late"]


def test_a_number_is_typed_in(open_site, visit):
    site = open_site("prices", picks=True)
    site.send(prices(1).drop("label"))
    page = visit(site, "/label")
    page.keyboard.type("1234.5")
    press(page, "Enter")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert site.truth()[0]["label"] == 1234.5


def test_fields_are_filled_in_beside_the_image(open_site, visit):
    site = open_site("invoices", picks=True)
    site.send(invoices(1, 41))
    page = visit(site, "/label")
    expect(page.get_by_alt_text("scan")).to_have_js_property("naturalWidth", 300)
    assert "41.50" not in page.content()
    for text in ("41", "9.99", "date", "today"):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    press(page, "Enter")
    assert json.loads(site.truth()[0]["label"]) == {"number": "41", "total": "9.99", "date": "today"}
    page.goto("/truth")
    page.get_by_role("link", name="i41").click()
    expect(page.get_by_alt_text("scan")).to_have_js_property("naturalWidth", 300)


def test_a_group_is_labelled_in_part_undone_and_exported(new_topics, visit):
    page = visit(new_topics(), "/harvest", name=None)
    group = page.get_by_role("link", name="drone")
    group.click()
    page.get_by_label("Your name").fill("first")
    page.get_by_role("button", name="Out of scope").click()
    expect(group).to_have_count(0)
    press(page, "u")
    group.click()
    page.get_by_label("Record n1").uncheck()
    page.get_by_role("combobox").fill("drones")
    page.get_by_role("option", name="Add the class").click()
    expect(page.get_by_role("status")).to_contain_text("5 records entered version 1")

    page.get_by_role("link", name="Ground truth").click()
    with page.expect_download() as download:
        page.get_by_role("button", name=".jsonl").click()
    rows = map(json.loads, download.value.path().read_text().splitlines())
    assert {(row["text"], row["label"]) for row in rows} == {(text, "drones") for text in DRONES if text != DRONES[1]}


def test_a_sheet_goes_out_and_comes_back(new_topics, visit, tmp_path):
    site = new_topics()
    page = visit(site, "/harvest")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the sheet").click()
    download.value.save_as(sheet := tmp_path / "sheet.csv")
    fill_in(sheet, lambda row: {"label": "vouchers"} if "voucher" in row["text"] else None)
    page.get_by_label("The sheet with its answers").set_input_files(sheet)
    page.get_by_role("button", name="Import").click()
    expect(page.locator("output")).to_contain_text("5 records entered version 1")
    assert {(row["label"], row["truth_labeller"]) for row in site.truth()} == {("vouchers", "first")}


def test_from_the_overview_to_a_raw_record(open_site, visit):
    site = open_site("loans")
    site.send(loans(3_000))
    page = visit(site, "/")
    page.clock.install()
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("Healthy")
    site.send(with_impossible_ages(traffic(1_000, first=3_000), 5))
    page.clock.run_for(10_000)
    expect(page.get_by_role("heading", level=1)).to_contain_text("firing")
    page.locator("[data-reading]").first.hover()
    expect(page.locator("[data-readout]")).to_contain_text("360 records")

    page.get_by_role("link", name="Unfit rate, firing").click()
    page.get_by_role("link", name="All of this stretch").click()
    page.wait_for_load_state()
    page.keyboard.type("/r3500")
    press(page, "Enter")
    page.get_by_role("link", name="r3500").click()
    assert json.loads(page.locator("pre").inner_text())["age"] == -5


def test_users_text_stays_text_and_fits_a_phone(open_site, visit):
    site = open_site(picks=True)
    site.send([{"id": "<b>id</b>", "text": HOSTILE, "prediction": "<i>"}, *unseen(["x" * 3_000])])
    page = visit(site, "/label", viewport={"width": 390, "height": 800}, color_scheme="dark")
    assert page.locator("figure bdi").text_content() == HOSTILE
    page.get_by_role("combobox").fill("<img src=x>")
    page.get_by_role("option", name="Add the class").click()
    expect(page.get_by_role("status")).to_contain_text("<img src=x>")
    for path in ("/label", "/overview", "/unfit", "/harvest", "/labellers", "/truth"):
        page.goto(path)
        assert page.locator("main :is(img, script)").count() == 0
        assert page.locator("html").evaluate("root => root.scrollWidth") == 390, path


def test_another_site_can_neither_read_nor_post_nor_frame(new_topics, visit, tmp_path):
    site = new_topics()
    page, ours = visit(site, "/", strict=False), f"http://{site.daemon.address}"
    (tmp_path / "index.html").write_text(
        f'<iframe src="{ours}/unfit"></iframe>'
        f'<form method="post" action="{ours}/label"><button name="name" value="forged">post</button></form>'
    )
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    assert DRONES[0] not in page.frames[1].content()
    assert "Unfit log" not in page.frames[1].content()
    assert (
        page.evaluate("url => fetch(url).then(answer => answer.text(), () => 'refused')", f"{ours}/unfit") == "refused"
    )
    before = site.judge().totals["records"]
    page.evaluate(
        "url => fetch(url, {method: 'POST', mode: 'no-cors', body: '{}'}).catch(() => {})", f"{ours}/v1/records"
    )
    assert site.judge().totals["records"] == before
    with page.expect_response(f"{ours}/label") as posted:
        page.get_by_role("button", name="post").click()
    assert posted.value.status == 403
