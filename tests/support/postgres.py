import pytest

from tests.servers.postgres import Postgres
from tests.support.programs import skipping_if_missing


@pytest.fixture(scope="session")
def postgres_server():
    with skipping_if_missing(), Postgres() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The running server, even if an earlier test stopped it."""
    postgres_server.start()
    return postgres_server


@pytest.fixture(params=["sqlite", "postgres"])
def state(request, tmp_path):
    """A value for `--state`: the test runs once with each kind of store."""
    return str(tmp_path / "state") if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
