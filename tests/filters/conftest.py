import pytest

from tests.filters.people import gate_of, learn, people


@pytest.fixture(scope="session")
def learned():
    return learn(people(3_000))


@pytest.fixture(scope="session")
def gate(learned):
    return gate_of(learned)
