"""What a release stored must open in every later one. Add a folder for each new format, and never change an old one.

Each was made by `init` on 1,000 loans, and a replay of `RECORDS` with labels for the first 200.
"""

import shutil
from pathlib import Path

import pytest

from tests.support.loans import loans, traffic, with_impossible_ages

RECORDS = with_impossible_ages(loans(600, older_by=15), every=100)


@pytest.mark.parametrize("archive", sorted(Path(__file__).with_name("released").iterdir()), ids=lambda path: path.name)
def test_a_stored_folder_carries_on_where_it_was(archive, empty_folder):
    shutil.unpack_archive(archive, empty_folder.path)
    empty_folder.run("store", "migrate")

    empty_folder.run("labels", "import", empty_folder.save(RECORDS.select("id", "label")[100:], "labels.csv"))
    outcome = empty_folder.replay(traffic(300, first=600, older_by=15), "--state", "driftgate-state")

    assert (outcome.summary["records"], outcome.summary["labels"]) == (900, 600)
    assert empty_folder.run("status", "--json").of_type("status")[0]["health"]["data_drift"] == "firing"
    assert [
        alarm for alarm in outcome.of_type("alarm") if alarm["kind"] == "data_drift" and alarm["state"] != "updated"
    ] == []
    assert {"r0", "r500"} <= {entry["id"] for entry in empty_folder.run("unfit", "--json").events}
