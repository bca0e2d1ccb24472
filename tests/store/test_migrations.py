import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from monitor.store import schema
from monitor.store.database import Store


def test_the_migrations_make_the_tables_that_the_code_expects(state):
    with Store(str(state)).open("create") as store, store.reading("any") as scope:
        assert scope.value(sql.text("SELECT version_num FROM alembic_version")) == schema.FORMAT
        assert compare_metadata(MigrationContext.configure(scope.connection), schema.metadata) == []
