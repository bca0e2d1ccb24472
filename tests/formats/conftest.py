import pytest

from tests.formats.dialects import DIALECTS, avro_registry


@pytest.fixture
def registry():
    with avro_registry() as running:
        yield running


@pytest.fixture(params=DIALECTS)
def dialect(request, folder, registry):
    """The folder's model is set up to read it."""
    DIALECTS[request.param].set_up(folder, registry)
    return DIALECTS[request.param]
