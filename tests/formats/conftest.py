import pytest

from tests.formats.dialects import DIALECTS, GUID, SCHEMA
from tests.support.registry import Registry


@pytest.fixture
def registry():
    with Registry() as running:
        running.serve("/schemas/ids/7", SCHEMA)
        running.serve(f"/schemas/guids/{GUID}", SCHEMA)
        yield running


@pytest.fixture(params=DIALECTS)
def dialect(request, folder, registry):
    """The folder's model is set up to read it."""
    chosen = DIALECTS[request.param]
    settings = chosen.settings | ({"registry": {"url": registry.url}} if "registry" in chosen.settings else {})
    folder.edit(lambda model: model.update(messages=settings))
    return chosen
