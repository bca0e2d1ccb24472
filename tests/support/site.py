"""The daemon's pages in this process, and people who use them without a browser."""

import csv
import html
import io
import re
import time

import polars as pl
from starlette.testclient import TestClient

from monitor.config import Project
from monitor.daemon import Daemon
from monitor.formats.decoded import Messages
from monitor.report import Overview
from monitor.web.app import make_app
from tests.support.daemon import wait_until
from tests.support.service import encoded_messages


class Site:
    def __init__(self, folder, state=None):
        """Nothing runs by itself, unless a test enters `daemon.running()`."""
        self.folder, self.ahead = folder, 0
        self.daemon = Daemon(lambda: Project.load(folder.config).overridden({("listen",): "127.0.0.1:0"}), state)
        self.service, self.store = self.daemon.service, self.daemon.service.store.open("migrate")
        self.store.clock = lambda: time.time() + self.ahead
        self.app, self._flags = make_app(self.service, "127.0.0.1"), ["--state", state] if state else []

    @property
    def watched(self):
        return self.service.watched("default")

    def send(self, messages):
        self.watched.take_posted(Messages(encoded_messages(messages)))
        return self.judge()

    def label(self, messages):
        self.watched.take_posted_labels(Messages(encoded_messages(messages)))
        return self.judge()

    def judge(self):
        list(self.watched.judge.drain())
        self.watched.judge.publish()
        return Overview.read(self.store, "default")

    def run(self, *words, **options):
        return self.folder.run(*words, *self._flags, **options)

    def truth(self, *flags):
        """The latest version, as rows."""

        self.run("truth", "export", "truth.parquet", "--by", "tester", *flags)
        return pl.read_parquet(self.folder.path / "truth.parquet").to_dicts()

    def person(self, name=None):
        return Person(self.app, name)


class Person(TestClient):
    def __init__(self, app, name):
        super().__init__(app, base_url="http://localhost")
        if name:
            self.post("/label", data={"name": name}, follow_redirects=False)

    def read(self, path, **parameters):
        answer = self.get(path, params=parameters or None)
        assert answer.status_code == 200, answer.text
        return answer.text

    def grouped(self, path="/harvest"):
        return wait_until(lambda: "Grouping the pool" not in (page := self.read(path)) and page)

    def task(self, queue="sample"):
        """The number and the text of the record that this person is handed, or None."""
        page = self.grouped(f"/label?queue={queue}")
        number = re.search(r'name="task" value="(\d+)"', page)
        return number and (number[1], html.unescape(re.search(r'<bdi class="own">(.*?)</bdi>', page, re.S)[1]))

    def submit(self, queue="sample", **form):
        answer = self.post(f"/label?queue={queue}", data=form, follow_redirects=False)
        assert answer.status_code == 303, answer.text

    def answer(self, label, queue="sample"):
        """Label the next record, and return its text."""
        number, text = self.task(queue)
        self.submit(queue, task=number, answer=label)
        return text


def links(page, start):
    return [html.unescape(link) for link in re.findall(rf'(?:href|src)="({re.escape(start)}[^"]*)"', page)]


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.partition("<main")[2])).split())


def fill_in(path, answer):
    """As a spreadsheet would: every cell is read and written again. `answer` gives a row's changed cells."""
    rows = list(csv.DictReader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")))
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(row | (answer(row) or {}) for row in rows)
    return rows
