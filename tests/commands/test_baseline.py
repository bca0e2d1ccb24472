import polars as pl
import pytest

from monitor.config import Project
from tests.support.loans import loans, traffic
from tests.support.service import Bench


def settings_of(folder):
    return Project.load(folder.config).settings.models["default"]


def drift_steps(outcome):
    alarms = [
        alarm for alarm in outcome.of_type("alarm") if alarm["kind"] == "data_drift" and alarm["state"] != "updated"
    ]
    return [(alarm["version"], alarm["state"]) for alarm in alarms]


def firing(folder, state):
    return {alarm["kind"] for alarm in folder.run("status", "--state", state, "--json").of_type("alarm")}


def test_a_new_baseline_keeps_edits_shows_changes_and_can_be_undone(folder):
    folder.edit(lambda model: model["assumptions"]["fields"]["age"].update(min=21))
    folder.config.write_text(folder.config.read_text() + "# reviewed in spring\n")
    before = settings_of(folder)
    retrained = loans(2_000, 7).with_columns(pl.col("country").replace("es", "it"), floors=pl.int_range(pl.len()) % 5)

    said = folder.run("baseline", "add", folder.save(retrained)).stdout

    now = settings_of(folder)
    assert ("country: values" in said, "floors" in said, list(now.baselines)) == (True, True, ["v1", "v2"])
    assert (now.assumptions.fields["age"].min, "it" in now.assumptions.fields["country"].values) == (21, True)
    folder.run("baseline", "undo")
    assert settings_of(folder) == before
    assert "# reviewed in spring" in folder.config.read_text()
    assert "left to undo" in folder.run("baseline", "undo", code=2).stderr


def test_a_new_baseline_ends_the_alarm_and_keeps_the_history(folder):
    assert drift_steps(folder.replay(traffic(1_500, older_by=12), "--state", "state")) == [("v1", "firing")]
    folder.run("baseline", "add", folder.save(loans(4_000, 8, older_by=12)))
    outcome = folder.replay(traffic(1_500, first=1_500, older_by=12), "--state", "state")
    assert (drift_steps(outcome), outcome.summary["records"]) == ([("v1", "resolved")], 3_000)


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("taken_up_by", ["command", "idle daemon"])
def test_a_replaced_baselines_alarms_resolve_with_no_further_traffic(folder, version, taken_up_by):
    wrong = pl.when(pl.col("prediction") == "late").then(pl.lit("repaid")).otherwise(pl.lit("late"))
    odd = pl.when(pl.int_range(pl.len()) % 5 == 0).then(-1).otherwise("age")
    folder.replay(loans(2_000, 5, older_by=12).with_columns(label=wrong, age=odd), "--state", "state")
    raised = firing(folder, "state")
    assert raised >= {"data_drift", "unfit_rate", "accuracy_decay"}

    flags = ["--state", "state"] * (taken_up_by == "command")
    folder.run("baseline", "add", folder.save(loans(4_000, 8, older_by=12)), "--version", version, *flags)
    if not flags:
        with Bench(folder, folder.path / "state") as bench:
            bench.watched.judge.step()
            bench.watched.judge.publish()

    assert firing(folder, "state") == set()
    history = folder.run("status", "--state", "state", "--history", "--json").of_type("alarm")
    assert sorted(alarm["kind"] for alarm in history if alarm["state"] == "resolved") == sorted(raised)
    assert not (folder.path / "driftgate-state").exists()


def test_a_baseline_is_added_though_the_store_cannot_be_used(folder):
    said = folder.run("baseline", "add", folder.save(loans(500)), "--state", "driftgate.yaml").stderr
    assert ("stored alarms stay up" in said, list(settings_of(folder).baselines)) == (True, ["v1", "v2"])


def test_live_traffic_can_be_adopted_as_normal(folder):
    drifted = traffic(8_000, older_by=8)
    folder.replay(pl.concat([traffic(1_000, first=-1_000), drifted[:5_000]]), "--state", "state")
    assert (
        "no traffic in that stretch"
        in folder.run("baseline", "adopt", "--state", "state", "--until", "2020-01-01", code=2).stderr
    )
    folder.run("baseline", "adopt", "--state", "state", "--since", drifted["time"][0])
    assert firing(folder, "state") == set()
    assert drift_steps(folder.replay(drifted[5_000:], "--state", "state")) == []


def test_each_version_is_judged_against_its_own_baseline(empty_folder):
    def of_version(name, records):
        return records.with_columns(model_version=pl.lit(name))

    empty_folder.run("init", empty_folder.save(of_version("stable", loans(3_000))))
    empty_folder.run("baseline", "add", empty_folder.save(of_version("canary", loans(3_000, older_by=12))))
    parts = [
        of_version("stable", traffic(2_000, 2, older_by=12)),
        of_version("canary", traffic(2_000, 3, older_by=12)),
        *(of_version(f"stray-{number}", traffic(1, 4, first=number)) for number in range(100)),
    ]
    outcome = empty_folder.replay(pl.concat(parts).sort("time"), "--state", "state")

    assert drift_steps(outcome) == [("stable", "firing")]
    versions = empty_folder.run("status", "--state", "state", "--json").of_type("status")[0]["versions"]
    assert (len(versions), versions["stray-0"]["drift"], versions["canary"]["records"]) == (21, None, 2_000)
    assert "Version 'stray-0' has no baseline" in empty_folder.run("status", "--state", "state").stdout
