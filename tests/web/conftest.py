import shutil
from contextlib import ExitStack
from functools import cache

import pytest

from tests.support.folder import Folder
from tests.support.site import Site
from tests.web import models


@pytest.fixture(scope="session")
def learned_model(tmp_path_factory, request):
    @cache
    def learned(kind):
        if kind == "loans":
            return request.getfixturevalue("learned_once")
        models.learn(kind, folder := Folder(tmp_path_factory.mktemp(kind)))
        return folder.path

    return learned


@pytest.fixture
def open_site(learned_model, tmp_path):
    """`picks` has the sampler ask for every record. Sites that are opened on one state are replicas."""
    with ExitStack() as stack:

        def open_site(kind="questions", state=None, *, picks=False, known=0, second=0, change=lambda _: None):
            folder = Folder(shutil.copytree(learned_model(kind), tmp_path / kind, dirs_exist_ok=True))
            labelling = {"known_share": known, "second_share": second}
            folder.edit(lambda model: model.update(accuracy={"label_rate": 1 if picks else None}, labelling=labelling))
            folder.edit(change)
            site = Site(folder, state)
            stack.callback(site.store.close)
            return site

        yield open_site


@pytest.fixture
def new_topics(open_site):
    """A site whose users have begun to ask about drones and vouchers."""

    def new_topics(state=None, **options):
        site = open_site(state=state, **options)
        site.send(models.familiar(40).drop("label"))
        site.send(models.unseen([*models.DRONES, *models.VOUCHERS]) + models.unseen(models.DRONES, "again"))
        return site

    return new_topics
