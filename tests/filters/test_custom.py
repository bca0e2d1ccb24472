import base64
import io

import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageDraw

from filters import Gate
from filters.errors import InputError
from tests.filters.people import ruled
from tests.support.loans import loans, traffic

PLUGIN = """
class Limit:
    def __init__(self, most):
        self.most = most

    def check(self, record):
        if record["x"] == 13:
            raise ValueError(f"unlucky {record.get('pin')}")
        answers = {1: None, 2: True, 3: False, 4: 0.5}
        return f"{record['x']} for {record.get('pin')} is too much" if record["x"] > self.most else answers[record["x"]]
"""


def plugged(tmp_path, fields=None, **settings):
    (tmp_path / "checks.py").write_text(PLUGIN)
    plugin = {"class": "checks.py:Limit", "options": {"most": 10}} | settings
    return ruled(fields or {}, tmp_path, plugins={"limit": plugin})


def messages(gate, table):
    return [
        " ".join(reason["message"] for reason in reasons) for reasons in gate.check_frame(table)["reasons"].to_list()
    ]


def test_a_plugin_judges_each_record_and_its_failure_costs_only_that_one(tmp_path):
    assert messages(plugged(tmp_path), pl.DataFrame({"x": [1, 13, 2, 3, 4, 50], "pin": "4111111111111111"})) == [
        "",
        "the plug-in 'limit' failed with ValueError: unlucky ************1111",
        "",
        "the plug-in 'limit' found it unfit",
        "the plug-in 'limit' returned a float, not None, a bool or a reason",
        "50 for ************1111 is too much",
    ]


def test_a_plugin_cannot_leak_a_sensitive_value(tmp_path):
    gate = plugged(tmp_path, {"pin": {"type": "any", "sensitive": True}})
    assert messages(gate, pl.DataFrame({"x": [13, 50], "pin": 7391})) == [
        "the plug-in 'limit' failed with ValueError",
        "50 for *** is too much",
    ]


def test_a_plugin_can_come_from_a_module_and_only_warn(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    verdict = plugged(tmp_path, action="warn", **{"class": "checks:Limit"}).check({"x": 50})
    assert (verdict.fit, verdict.warnings[0].assumption) == (True, "limit")


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"class": "absent.py:Limit"}, "FileNotFoundError"),
        ({"class": "checks.py:Absent"}, "Absent"),
        ({"options": {"least": 1}}, "least"),
        ({"class": "builtins:dict"}, "no attribute 'check'"),
    ],
)
def test_a_plugin_that_cannot_be_loaded_is_a_mistake_in_the_settings(tmp_path, settings, told):
    with pytest.raises(InputError, match=told):
        plugged(tmp_path, **settings)


def trained(folder, examples, *flags):
    (report,) = folder.run("classifier", "train", folder.save(examples), "--name", "own", "--json", *flags).events
    return report


def flagged(folder, table):
    reasons = Gate.load(folder.config).check_frame(table)["reasons"].to_list()
    return np.array([any(reason["assumption"] == "own" for reason in each) for each in reasons])


def test_a_table_classifier_is_switched_on_and_outlives_the_baseline(folder):
    is_unfit = (pl.col("country") == "pl") ^ (pl.col("age") > 45)  # beyond a linear model
    report = trained(folder, loans(600).with_columns(label=is_unfit), "--unfit", "true")
    assert (report["action"], report["roc_auc"] > 0.97) == ("refuse", True)
    assert "# Each input's rules" in folder.config.read_text()
    fresh = traffic(1_000)
    before = flagged(folder, fresh)
    assert (before == fresh.select(is_unfit).to_series().to_numpy()).mean() > 0.95
    folder.run("baseline", "add", folder.save(loans(100, older_by=9)))
    assert (flagged(folder, fresh) == before).all()


def test_duplicates_do_not_flatter_a_useless_classifier_which_only_warns(folder):
    noise = loans(300).with_columns(label=np.random.default_rng(0).choice(["fit", "Unfit "], 300))
    report = trained(folder, pl.concat([noise] * 5))
    assert (report["fit"] + report["unfit"], report["action"]) == (300, "warn")
    assert report["roc_auc"] < 0.62


def test_a_text_classifier_learns_a_topic(empty_folder):
    random = np.random.default_rng(0)
    filler = ["please", "my", "card", "account", "today", "help", "with", "need", "bank", "the", "loan", "new"]

    def queries(count, topic):
        return [" ".join([*random.choice(filler, 5), random.choice(topic)]) for _ in range(count)]

    usual, legal = ["balance", "transfer", "limit"], ["lawyer", "court", "lawsuit"]
    reference = pl.DataFrame({"query": queries(200, usual)})
    empty_folder.run("init", empty_folder.save(reference), "--text", "query", "--text-method", "lexical")
    trained(
        empty_folder,
        pl.DataFrame({"query": queries(60, usual) + queries(60, legal), "label": ["fit"] * 60 + ["unfit"] * 60}),
    )
    found = flagged(empty_folder, pl.DataFrame({"query": queries(50, usual) + queries(50, legal)}))
    assert found[:50].mean() < 0.1 < 0.9 < found[50:].mean()


def invoice(random, stamped):
    page = Image.new("RGB", (210, 297), "white")
    pen = ImageDraw.Draw(page)
    for top in range(20, int(random.integers(150, 280)), 12):
        pen.rectangle((20, top, int(random.integers(80, 190)), top + 3), "black")
    if stamped:
        left, top = random.integers(20, 140), random.integers(20, 230)
        pen.ellipse((left, top, left + 45, top + 45), outline=(30, 50, 200), width=4)
    page.save(stream := io.BytesIO(), "PNG")
    return base64.b64encode(stream.getvalue()).decode()


def test_an_image_classifier_learns_stamps_wherever_they_are(empty_folder):
    random = np.random.default_rng(0)

    def invoices(stamps):
        labels = ["unfit" if stamp else "fit" for stamp in stamps]
        return pl.DataFrame({"scan": [invoice(random, stamp) for stamp in stamps], "label": labels})

    empty_folder.run("init", empty_folder.save(invoices([False] * 30).drop("label")), "--image", "scan")
    assert trained(empty_folder, invoices([False, True] * 25))["roc_auc"] > 0.95
    assert (flagged(empty_folder, invoices([False, True] * 15)) == [False, True] * 15).mean() > 0.9


@pytest.mark.parametrize(
    ("rows", "flags", "told"),
    [
        (100, [], "which of these mean unfit: 'late', 'repaid'"),
        (100, ["--unfit", "late", "--label", "verdict"], "verdict"),
        (100, ["--unfit", "late", "--field", "id"], "among: age, income"),
        (100, ["--unfit", "late", "--name", "range"], "already the name"),
        (100, ["--unfit", "late", "--name", "../x"], "--name"),
        (8, ["--unfit", "late"], "at least 5 of each"),
    ],
)
def test_a_mistake_in_training_is_explained_and_changes_nothing(folder, rows, flags, told):
    examples = folder.save(loans(rows))
    before = folder.config.read_text(), sorted(folder.path.rglob("*"))
    assert told in folder.run("classifier", "train", examples, *flags, code=2).stderr
    assert (folder.config.read_text(), sorted(folder.path.rglob("*"))) == before
