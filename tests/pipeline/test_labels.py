"""Labels find their records whenever they come."""

import polars as pl
import pytest

from filters.errors import InputError
from monitor.events import Window
from monitor.store import judgements, labels
from tests.support.loans import loans
from tests.support.service import Bench

DAY = 86_400
RECORDS = loans(400, seed=2)
SERVED, ANSWERS = RECORDS.drop("label"), RECORDS.select("id", "label")
ACCURACY = (RECORDS["label"] == RECORDS["prediction"]).mean()


def measured(bench):
    report = bench.overview().report
    return report.labels, pytest.approx(report.accuracy.metrics["accuracy"].value)


@pytest.mark.parametrize(
    "arrivals",
    [
        [SERVED, ANSWERS],
        [ANSWERS, SERVED],
        [ANSWERS[:200], SERVED, ANSWERS, ANSWERS.reverse()],
        [SERVED, ANSWERS.with_columns(label=pl.lit("late")), ANSWERS],
        [RECORDS],
        [RECORDS.with_columns(label=pl.lit("late")), ANSWERS],
    ],
    ids=["late", "early", "repeated", "corrected", "inside the record", "correcting the record's own"],
)
def test_each_label_counts_once_and_the_last_stands(folder, state, arrivals):
    for frame in arrivals:
        with Bench(folder, state) as bench:  # a restart each time
            (bench.send if "age" in frame.columns else bench.label)(frame)
            bench.judge()
    with Bench(folder, state) as bench:
        assert measured(bench) == (400, ACCURACY)
        assert bench.overview().report.labels_waiting == 0


def test_an_id_joins_whether_it_is_a_number_or_text(folder):
    with Bench(folder) as bench:
        bench.send([row | {"id": name} for row, name in zip(SERVED[:3].to_dicts(), [17, "18", 19.0], strict=True)])
        bench.label([{"id": name, "label": "late"} for name in ["17", 18, 19]])
        assert bench.overview().report.labels == 3


def test_a_record_with_no_id_goes_by_its_position(folder):
    with Bench(folder) as bench:
        bench.send(SERVED.drop("id"))
        bench.label([{"id": "http@399", "label": "late"}])
        assert bench.overview().report.labels == 1


def test_odd_text_in_ids_and_labels_is_stored(folder, state):
    odd = ["a\0b", "x" * 20_000, "'; DROP TABLE labels; --", "%s ? :name", "\N{SNOWMAN}"]
    with Bench(folder, state) as bench:
        bench.send([SERVED.row(0, named=True) | {"id": name, "age": -1} for name in odd])
        bench.label([{"id": name, "label": name, "labeller": name} for name in odd])
        assert (bench.overview().report.labels, len(bench.unfit())) == (5, 5)


def test_a_late_label_improves_the_window_of_its_record(folder):
    folder.edit(lambda model: model.update(window=100))
    with Bench(folder) as bench:
        bench.send(SERVED)
        bench.judge()
        bench.label(ANSWERS[100:200])
        bench.judge()
        with bench.store.reading("default") as scope:
            estimates = [window.estimate for window in judgements.latest_windows(scope, Window, 10)]
    assert [estimate.labels for estimate in estimates] == [0, 100, 0, 0]
    assert estimates[1].metrics["accuracy"].value == pytest.approx(
        (RECORDS["label"] == RECORDS["prediction"])[100:200].mean()
    )


def test_labels_that_match_nothing_or_come_too_late_are_counted_and_kept(folder, state):
    now = [2e9]
    with Bench(folder, state, clock=lambda: now[0]) as bench:
        bench.send(SERVED)
        bench.label([{"id": "nobody", "label": "late"}])
        assert bench.overview().report.labels_waiting == 1

        now[0] += 121 * DAY
        bench.watched.judge.tidy()
        bench.label(ANSWERS[:2])
        report = bench.overview().report
        assert (report.labels_waiting, report.labels_given_up, report.labels_too_late, report.labels) == (0, 1, 2, 0)
        with bench.store.reading("default") as scope:
            assert labels.without_record(scope).select("id", "waiting").rows() == [("nobody", False)]
            assert labels.given_for(scope, pl.Series([1, 2]).to_numpy())["id"].to_list() == ["r0", "r1"]


def test_one_bad_label_stores_none_of_its_request(folder):
    with Bench(folder) as bench:
        bench.send(SERVED)
        with pytest.raises(InputError, match="label 2: there is no label; label 3: there is no id"):
            bench.label([{"id": "r0", "label": "late"}, {"id": "r1", "lable": "late"}, {"label": "late"}])
        assert bench.overview().report.labels == 0
