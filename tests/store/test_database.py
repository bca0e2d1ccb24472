import pytest
import sqlalchemy as sql

from monitor.store import judgements
from monitor.store.database import Store


@pytest.mark.parametrize("scheme", ["postgresql", "postgres"])
def test_a_database_is_named_as_it_was_typed_but_for_its_secrets(scheme):
    with Store(f"{scheme}://user:secret@127.0.0.1:5433/state?sslpassword=secret") as store:
        assert store.name == f"{scheme}://user:***@127.0.0.1:5433/state"


def test_postgres_learns_of_a_table_each_time_that_it_has_doubled(postgres):
    def rows_known_after(added):
        with store.writing("default") as scope:
            for _ in range(added):
                judgements.add_alarm(scope, "x" * 500)
        store.analyse()
        with store.snapshot() as connection:
            return connection.scalar(sql.text("SELECT reltuples FROM pg_class WHERE relname = 'alarms'"))

    with Store(postgres.new_database()).open("create") as store:
        with store.transaction() as connection:
            connection.exec_driver_sql("ALTER TABLE alarms SET (autovacuum_enabled = false)")
        assert [rows_known_after(added) for added in (100, 20, 200)] == [100, 100, 320]
