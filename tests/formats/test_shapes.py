"""What is particular to one format."""

import json
from base64 import b64encode

import polars as pl
import pytest

from monitor.formats.decoded import Messages, NotNowError
from tests.formats.dialects import DIALECTS, SCHEMA, inputs, outputs, without_outputs
from tests.support.loans import loans, traffic
from tests.support.registry import avro_bytes, framed
from tests.support.service import Bench

RECORD = traffic(1).row(0, named=True)
FIRST_HALF, SECOND_HALF = without_outputs(RECORD), {"id": RECORD["id"]} | outputs(RECORD)


def with_messages(folder, **settings):
    folder.edit(lambda model: model.update(messages=settings))
    return folder


def labels_in(bench, *messages):
    labels = bench.watched.read_labels(Messages([json.dumps(message).encode() for message in messages]))
    return labels.rows.select("id", "label", "labeller").rows(), labels.faults


def test_a_registry_that_is_down_is_waited_for(folder, registry, monkeypatch):
    monkeypatch.setenv("REGISTRY_PASSWORD", "hush")
    with_messages(folder, registry={"url": registry.url, "username": "me", "password": {"env": "REGISTRY_PASSWORD"}})
    message = framed(7, avro_bytes(SCHEMA, RECORD))
    with Bench(folder) as bench:
        registry.is_down = True
        with pytest.raises(NotNowError):
            bench.send([message])
        registry.is_down = False
        bench.send([message, message])
        assert bench.overview().totals.counts == {"records": 2}
    assert registry.asked == [("/schemas/ids/7", "Basic " + b64encode(b"me:hush").decode())] * 2


def test_a_schema_may_refer_to_another(folder, registry):
    registry.serve("/subjects/loan%2Fv/versions/2", SCHEMA)
    references = [{"name": "Loan", "subject": "loan/v", "version": 2}]
    registry.serve(
        "/schemas/ids/8",
        {"type": "record", "name": "Event", "fields": [{"name": "loan", "type": "Loan"}]},
        references=references,
    )
    with_messages(folder, registry={"url": registry.url}, paths={name: f"loan.{name}" for name in RECORD})
    with Bench(folder) as bench:
        assert bench.send([framed(8, avro_bytes(SCHEMA, RECORD))]).decoded.records.row(0).items() >= RECORD.items()


def test_a_half_that_waits_in_vain_is_logged_as_unfit(folder, state):
    now = [1e9]
    with Bench(with_messages(folder, separate_events=True, pair_within="10m"), state, clock=lambda: now[0]) as bench:
        bench.send([FIRST_HALF, FIRST_HALF])
        bench.watched.take_unpaired()
        assert bench.overview().totals["records"] == 0
        now[0] += 601
        bench.watched.take_unpaired()
        bench.watched.take_unpaired()
        (entry,) = bench.unfit()
        assert bench.overview().totals.notes == []
    assert (entry.id, entry.reasons[0].message) == (RECORD["id"], "the event with its prediction never came")
    assert json.loads(entry.content).items() >= inputs(RECORD).items()


def test_halves_that_come_at_the_same_moment_make_one_record(folder, state, monkeypatch):
    with Bench(with_messages(folder, separate_events=True), state) as first, Bench(folder, state) as second:
        take = first.watched.take

        def after_the_other(*batch):
            monkeypatch.undo()
            second.send([SECOND_HALF])
            return take(*batch)

        monkeypatch.setattr(first.watched, "take", after_the_other)
        first.send([FIRST_HALF])
        assert first.overview().totals.counts == {"records": 1}


def test_a_sensitive_field_is_checked_but_does_not_wait_in_the_store(folder):
    rules = {"type": "identifier", "required": True, "sensitive": True, "pattern": ".+@.+"}
    folder.edit(lambda model: model["assumptions"]["fields"].update(email=rules))
    with Bench(with_messages(folder, separate_events=True)) as bench:
        bench.send([FIRST_HALF | {"email": "someone@example.org"}, FIRST_HALF | {"id": "other", "email": "someone"}])
        bench.send([SECOND_HALF, SECOND_HALF | {"id": "other"}])
        assert [(entry.id, entry.reasons[0].assumption) for entry in bench.unfit()] == [("other", "pattern")]
        assert not any(b"someone" in file.read_bytes() for file in bench.store.folder.iterdir())


def test_replay_pairs_events_and_reports_the_rest(folder):
    lines = [SECOND_HALF, FIRST_HALF, FIRST_HALF | {"id": "alone"}]
    (folder.path / "events.jsonl").write_text("\n".join(map(json.dumps, lines)))
    outcome = with_messages(folder, separate_events=True).run("replay", "events.jsonl", "--json")
    assert (outcome.summary["records"], [event["id"] for event in outcome.of_type("unfit")]) == (2, ["alone"])


def test_check_does_not_miss_the_inputs_of_a_prediction_that_comes_alone(folder):
    lines = [SECOND_HALF, FIRST_HALF, FIRST_HALF | {"age": None}, SECOND_HALF | {"confidence": 7}, {"id": "empty"}]
    (folder.path / "events.jsonl").write_text("\n".join(map(json.dumps, lines)))
    outcome = with_messages(folder, separate_events=True).run("check", "events.jsonl", "--json", code=1)
    assert [verdict["fit"] for verdict in outcome.of_type("verdict")] == [True, True, False, False, False]


@pytest.mark.parametrize(
    ("classes", "sent", "meant", "confidence"),
    [(["late", "repaid"], 1, "repaid", 0.8), (["late", "repaid"], "late", "late", 0.2), ([1, 2], 1, "1", 0.2)],
)
def test_a_prediction_may_be_the_number_of_its_class(folder, classes, sent, meant, confidence):
    with Bench(with_messages(folder, probabilities="chances", classes=classes)) as bench:
        records = bench.send([FIRST_HALF | {"prediction": sent, "chances": [0.2, 0.8]}]).decoded.records
    assert (records.texts("prediction"), records.column("confidence")) == ([meant], [confidence])


@pytest.mark.parametrize("neighbour", [RECORD, RECORD | {"note": "long" * 1_000}])
def test_a_small_message_is_explained_however_deep_a_field_that_nobody_reads(folder, neighbour):
    deep = json.dumps(RECORD | {"age": -5, "note": "?"}).replace('"?"', "[" * 200 + "]" * 200).encode()
    with Bench(folder) as bench:
        bench.send([deep, neighbour])
        assert "age: -5 is below the minimum" in bench.unfit()[0].reasons[0].message


@pytest.mark.parametrize("column", ["id", "label", "prediction", "country", "age", "note"])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"":', "}")])
def test_no_depth_of_nesting_stops_a_batch(folder, column, opening, closing):
    message = json.dumps({"age": -5, "country": "4111 1111 1111 1111", column: "?"})
    deep = [message.replace('"?"', f"{opening * depth}1{closing * depth}").encode() for depth in range(90, 1_020, 3)]
    with Bench(folder) as bench:
        bench.send(deep)
        assert (len(bench.unfit()), bench.overview().report.records) == (len(deep), len(deep))


def test_a_missing_prediction_is_filled_in_whatever_its_neighbours(folder):
    rows = [FIRST_HALF | {"prediction": sent, "chances": [0.2, 0.8]} for sent in (float("nan"), True, 0)]
    with Bench(with_messages(folder, probabilities="chances", classes=["late", "repaid"])) as bench:
        assert bench.send(rows[:2]).decoded.records.column("prediction") == ["repaid", True]
        assert bench.send(rows).decoded.records.column("prediction") == ["repaid", True, "late"]


def test_a_row_of_the_wrong_length_fails_alone(folder):
    with Bench(with_messages(folder, **DIALECTS["parallel lists"].settings)) as bench:
        taken = bench.send([{"id": "q", "instances": [[40, 3e4], list(inputs(RECORD).values())]}])
    assert taken.decoded.faults == {0: "the row has 2 values, and the model has 4 inputs"}
    assert taken.verdicts.fit.tolist() == [False, True]


def test_probabilities_that_do_not_match_the_classes_make_the_record_unfit(folder):
    with Bench(with_messages(folder, probabilities="chances", classes=["late", "repaid"])) as bench:
        verdicts = bench.send([FIRST_HALF | {"chances": given} for given in ([0.2, 0.3, 0.5], [3, -2], 0.8)]).verdicts
    assert verdicts.fit.tolist() == [False, False, True]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_init_reads_nested_records_and_probabilities_with_no_settings(empty_folder, suffix):
    late = pl.when(prediction="late").then("confidence").otherwise(1 - pl.col("confidence"))
    nested = loans(600).select(
        "id",
        "label",
        person=pl.struct("age", money=pl.struct("income", "amount")),
        out=pl.struct(chances=pl.concat_list(late, 1 - late)),
    )
    name = empty_folder.save(nested, f"nested.{suffix}")
    learned = empty_folder.run(
        "init", name, "--probabilities", "out.chances", "--classes", "late,repaid", "--json"
    ).events[0]
    assert sorted(name for names in learned["inputs"].values() for name in names) == [
        "person.age",
        "person.money.amount",
        "person.money.income",
    ]

    summary = empty_folder.run("replay", name, "--json").summary
    assert summary["accuracy"]["value"] == pytest.approx((loans(600)["label"] == loans(600)["prediction"]).mean())
    assert summary["unfit"] < 12
    assert "Added the baseline" in empty_folder.run("baseline", "add", name).stdout


def test_debezium_changes_become_labels(folder):
    def change(operation, before=None, after=None):
        return {"schema": {}, "payload": {"op": operation, "before": before, "after": after}}

    row = {"id": 1, "loan_id": "r0", "outcome": "late"}
    with Bench(with_messages(folder, label_paths={"id": "loan_id", "label": "outcome"})) as bench:
        found = labels_in(
            bench,
            change("c", after=row | {"outcome": None}),
            change("r", after=row),
            change("u", row, row | {"outcome": "repaid"})["payload"],
            change("d", before=row),
            change("t"),
        )
    assert found == ([("r0", "late", ""), ("r0", "repaid", ""), ("r0", None, "")], {})


def test_a_label_that_passes_to_another_person_or_record_is_taken_back(folder):
    row = {"id": "r0", "label": "late", "by": "first"}
    changes = [{"op": "u", "before": row, "after": row | change} for change in ({"by": "second"}, {"id": "r1"})]
    with Bench(with_messages(folder, label_paths={"labeller": "by"})) as bench:
        rows, faults = labels_in(bench, *changes, {"op": "d", "before": {"id": "r0", "label": None, "by": None}})
    assert rows == [("r0", None, "first"), ("r0", "late", "second"), ("r0", None, "first"), ("r1", "late", "first")]
    assert "whose label" in faults[4]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"op": "c", "after": {"id": "r0", "outcome": "late"}}, "Name it in messages.label_paths"),
        ({"op": "u", "after": '{"id": "r0", "label": "late"}'}, "no object under `after`"),
        ({"op": "d", "before": None}, "no object under `before`"),
    ],
)
def test_a_change_event_that_cannot_give_a_label_is_counted(folder, change, fault):
    with Bench(folder) as bench:
        rows, faults = labels_in(bench, change)
    assert rows == []
    assert fault in faults[0]


@pytest.mark.parametrize("settings", [{"rows": "instances"}, {"format": "kserve"}])
def test_rows_cannot_multiply_what_they_share_without_bound(folder, settings):
    with Bench(with_messages(folder, **settings)) as bench:
        message = json.dumps({"id": "q" * 30_000, "instances": [{}] * 10_000}).encode()
        decoded = bench.watched.model.decoder.decode(Messages([message]))
    assert len(decoded.records) == 1
    assert "what the 10,000 rows share" in decoded.faults[0]


def test_a_task_has_a_bounded_number_of_annotations(folder):
    with Bench(folder) as bench:
        rows, faults = labels_in(bench, {"data": {"id": "r0"}, "annotations": [{}] * 100_001})
    assert (rows, faults) == ([], {0: "the message has 100,001 rows, and the limit is 100,000"})


def test_a_record_without_chances_has_no_confidence_whatever_its_neighbours(folder):
    messages = [json.dumps(one).encode() for one in (FIRST_HALF, FIRST_HALF | {"p_late": 0.2, "p_repaid": 0.8})]
    with Bench(with_messages(folder, probabilities="p_*", classes=["late", "repaid"])) as bench:
        records = bench.watched.model.decoder.decode(Messages(messages)).records
    assert records.texts("confidence") == [None, "0.8"]


def test_label_studio_exports_become_labels(folder):
    def annotation(person, *values, cancelled=False):
        results = [{"from_name": name, "value": value} for name, value in values]
        return {"completed_by": person, "was_cancelled": cancelled, "result": results}

    annotations = [
        annotation(3, ("verdict", {"choices": ["late"]})),
        annotation({"id": 4, "email": "b@example.org"}, ("minutes", {"number": 2.5})),
        annotation(5, ("verdict", {"choices": ["late"]}), cancelled=True),
        annotation(6, ("total", {"text": ["12"]}), ("date", {"text": ["May"]})),
    ]
    short_form = {"id": 92, "driftgate_id": "r2", "label": "repaid", "annotator": 3}
    with Bench(folder) as bench:
        rows, faults = labels_in(
            bench, {"id": 91, "data": {"driftgate_id": "r1"}, "annotations": annotations}, short_form
        )
    answers = [("late", "3"), ("2.5", "b@example.org"), (None, "5"), ('{"date":"May","total":"12"}', "6")]
    assert (rows, faults) == ([("r1", *answer) for answer in answers] + [("r2", "repaid", "3")], {})
