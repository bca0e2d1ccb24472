"""The daemon's pipeline in this process, with no threads, so that a test decides what happens when."""

import json

from monitor.config import Project
from monitor.formats.decoded import Messages
from monitor.report import Overview
from monitor.service import Service
from monitor.store import unfit
from monitor.store.database import Store
from tests.support.loans import as_messages


class Bench:
    def __init__(self, folder, state=None, **store_options):
        project = Project.load(folder.config)
        self.store = Store(project.state_location(state and str(state)), **store_options).open("migrate")
        self.watched = Service(project, self.store).watched(None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.store.close()

    def send(self, messages, headers=()):
        """A data frame, or a list of dicts and bytes."""
        return self.watched.take_posted(Messages(encoded_messages(messages), headers))

    def label(self, messages):
        return self.watched.take_posted_labels(Messages(encoded_messages(messages)))

    def judge(self):
        events = list(self.watched.judge.drain())
        self.watched.judge.publish()
        return events

    def overview(self):
        self.judge()
        return Overview.read(self.store, "default")

    def unfit(self):
        with self.store.reading("default") as scope:
            return unfit.page(scope, unfit.Search(), 10_000)


def encoded_messages(messages):
    if not isinstance(messages, list):
        return as_messages(messages)
    return [message if isinstance(message, bytes | None) else json.dumps(message).encode() for message in messages]
