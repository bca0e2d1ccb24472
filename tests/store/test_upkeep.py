"""Migrating, backing up and restoring."""

import shutil
import subprocess
from pathlib import Path

import pytest
import sqlalchemy as sql

from monitor.store import database, schema
from monitor.store.database import Store
from tests.support.daemon import DRIFTGATE, RunningDaemon, wait_until
from tests.support.loans import loans, traffic, with_impossible_ages
from tests.support.service import Bench

LATER_MIGRATION = f"""
from alembic import op
revision, down_revision = "9000", "{schema.FORMAT}"
def upgrade():
    op.execute("CREATE TABLE later (model TEXT)")
"""


@pytest.fixture
def upgrade_release(tmp_path, monkeypatch):
    """Makes the code act as a later release, which has one more migration."""

    def upgrade():
        migrations = shutil.copytree(Path(database.__file__).with_name("migrations"), tmp_path / "migrations")
        (migrations / "versions" / "9000_later.py").write_text(LATER_MIGRATION)
        monkeypatch.setattr(database, "MIGRATIONS", str(migrations))
        for module in (database, schema):
            monkeypatch.setattr(module, "FORMAT", "9000")

    return upgrade


def everything(state):
    with Store(state) as store, store.snapshot() as connection:
        return {
            name: connection.execute(sql.select(table).order_by(*table.primary_key)).all()
            for name, table in schema.metadata.tables.items()
        }


def test_only_migrate_changes_the_format_and_an_older_release_refuses_it(folder, state, upgrade_release, monkeypatch):
    folder.replay(traffic(100), "--state", state)
    upgrade_release()
    assert "Run `driftgate store migrate`" in folder.run("status", "--state", state, code=2).stderr
    folder.run("store", "backup", "before.backup", "--state", state)
    assert "to 9000" in folder.run("store", "migrate", "--state", state).stdout
    assert "already" in folder.run("store", "migrate", "--state", state).stdout
    folder.run("store", "restore", "before.backup", "--state", "restored")
    for place in (state, "restored"):
        assert folder.run("status", "--json", "--state", place).summary["records"] == 100

    monkeypatch.undo()
    for command in (["status"], ["store", "migrate"], ["store", "backup", "after.backup"]):
        assert "has format 9000" in folder.run(*command, "--state", state, code=2).stderr


def test_replicas_that_start_together_migrate_once(postgres):
    state = postgres.new_database()
    with Store(state) as store, store.transaction() as connection:
        connection.execute(sql.select(sql.func.pg_advisory_xact_lock(database.MIGRATION_LOCK)))
        commands = [subprocess.Popen([DRIFTGATE, "store", "migrate", "--state", state]) for _ in range(2)]
        wait_until(lambda: connection.scalar(sql.text("SELECT count(*) FROM pg_locks WHERE NOT granted")) == 2)
    assert [command.wait() for command in commands] == [0, 0]
    assert not any(everything(state).values())


def test_a_folder_takes_one_daemon_and_no_restore_while_it_runs(folder):
    with RunningDaemon(folder.path) as first:
        second = RunningDaemon(folder.path)
        assert second.process.wait(60) == 2
        assert "Another daemon is using" in second.log
        folder.run("store", "backup", "live.backup")
        assert "Another daemon is using" in folder.run("store", "restore", "live.backup", code=2).stderr
        assert first.answers("/readyz")


@pytest.mark.parametrize("into", ["sqlite", "postgres"])
def test_a_restored_store_of_either_kind_equals_the_first_and_goes_on(folder, state, into, request, tmp_path):
    folder.edit(lambda model: model.update(accuracy={"label_rate": 0.1}))
    records = with_impossible_ages(loans(2_000, seed=1), every=50)
    with Bench(folder, state) as bench:
        bench.send(records[:1_000].drop("label"))
        bench.label(records[:300].select("id", "label"))
        bench.judge()
    target = request.getfixturevalue("postgres").new_database() if into == "postgres" else str(tmp_path / "restored")

    folder.run("store", "backup", "state.backup", "--state", state)
    folder.run("store", "restore", "state.backup", "--state", target)
    assert everything(target) == everything(state)
    assert "is not empty" in folder.run("store", "restore", "state.backup", "--state", target, code=2).stderr

    with Bench(folder, target) as bench:
        bench.send(records[1_000:].drop("label"))
        bench.label(records[300:].select("id", "label"))
        overview = bench.overview()
        assert (overview.totals["records"], overview.report.labels) == (2_000, 2_000)
        assert len(bench.unfit()) == overview.totals["unfit"] >= 40


def test_a_backup_overwrites_nothing_and_a_damaged_one_is_refused(folder):
    assert "no state" in folder.run("store", "backup", "state.backup", code=2).stderr
    folder.replay(traffic(100), "--state", "first")
    folder.run("store", "backup", "state.backup", "--state", "first")
    assert "exists already" in folder.run("store", "backup", "state.backup", "--state", "first", code=2).stderr
    whole = (folder.path / "state.backup").read_bytes()
    for content in (b"", b"id,label\n" * 100, whole[: len(whole) // 2]):
        (folder.path / "other").write_bytes(content)
        assert "other is not a backup" in folder.run("store", "restore", "other", code=2).stderr
