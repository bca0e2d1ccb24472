import json

import polars as pl
import pytest

from tests.support.loans import loans, traffic, with_impossible_ages

CARD = "4111 1111 1111 1111"


def everything_written(folder):
    files = [
        file for file in folder.path.rglob("*") if file.is_file() and not file.name.startswith(("records", "reference"))
    ]
    return b"".join(file.read_bytes() for file in files)


def with_emails(records):
    return records.with_columns(contact=pl.format("private-{}@example.org", pl.int_range(pl.len()) % 3))


def test_a_sensitive_field_reaches_no_file_and_no_output(empty_folder):
    empty_folder.run("init", empty_folder.save(with_emails(loans(500)), "reference.csv"), "--sensitive", "contact")
    name = empty_folder.save(with_emails(with_impossible_ages(traffic(300), every=10)))
    with (empty_folder.path / name).open("a") as file:
        file.write('{"contact": "private-broken@exam\n')

    outcome = empty_folder.run("replay", name, "--state", "state", "--json", "--label-rate", "0.5")
    empty_folder.run("labels", "export", "queue.csv", "--state", "state")

    assert b"private-" not in everything_written(empty_folder) + outcome.stdout.encode() + outcome.stderr.encode()
    first, *_, unreadable = outcome.of_type("unfit")
    assert first["record"]["age"] == -5
    assert (unreadable["position"], unreadable["record"].keys()) == ("file@300", {"sha256", "bytes"})


def test_marking_a_field_sensitive_after_init_asks_for_a_new_baseline(folder):
    folder.edit(lambda model: model["assumptions"]["fields"]["country"].update(sensitive=True))
    assert "baseline add" in folder.run("replay", folder.save(traffic(5)), code=2).stderr
    folder.run("baseline", "add", "reference.parquet", "--version", "v1")
    assert "country" not in folder.replay(with_impossible_ages(traffic(5), 1)).of_type("unfit")[0]["record"]


@pytest.mark.parametrize("written", [CARD, CARD.replace(" ", "\N{NO-BREAK SPACE}")])
def test_card_numbers_are_masked_but_ids_are_not(folder, written):
    record = traffic(1).row(0, named=True) | {"id": "5555555555554444", "country": f"my card is {written}"}
    (folder.path / "records.jsonl").write_text(f"{json.dumps(record)}\nbroken {CARD}\n")

    readable, broken = folder.run("replay", "records.jsonl", "--state", "state", "--json").of_type("unfit")

    assert readable["record"] == record | {
        "country": "my card is " + written[:-4].replace("1", "*").replace("4", "*") + "1111"
    }
    assert broken["record"] == "broken **** **** **** 1111"
    assert b"4111 " not in everything_written(folder)
