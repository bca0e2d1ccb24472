import shutil

import pytest

from tests.support.folder import Folder
from tests.support.loans import loans


@pytest.fixture(scope="session")
def learned_once(tmp_path_factory):
    learned = Folder(tmp_path_factory.mktemp("learned"))
    learned.run("init", learned.save(loans(5_000, first=-5_000), "reference.parquet"))
    return learned.path


@pytest.fixture
def folder(learned_once, tmp_path):
    """A folder in which `init` has learned the model of `loans`."""
    return Folder(shutil.copytree(learned_once, tmp_path / "work"))


@pytest.fixture
def empty_folder(tmp_path):
    return Folder(tmp_path)
