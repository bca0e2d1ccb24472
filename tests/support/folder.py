"""A user's working folder, and the commands that they run in it."""

import contextlib
import io
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from monitor import settings_file
from monitor.cli.main import main
from monitor.sources.tables import write_table


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def events(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    def of_type(self, kind):
        return [event for event in self.events if event["type"] == kind]

    @property
    def summary(self):
        return self.of_type("summary")[-1]


@dataclass
class Folder:
    path: Path

    @property
    def config(self):
        return self.path / "driftgate.yaml"

    def save(self, records, name="records.jsonl"):
        write_table(records, self.path / name)
        return name

    def edit(self, change, model="default"):
        """`change` gets the model's section, or the whole file for `model=None`."""
        with settings_file.editing(self.config) as document:
            change(document["models"][model] if model else document)

    def run(self, *words, code=0):
        """Run `driftgate` in this process, which is much quicker than starting another."""
        stdout, stderr = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
        with (
            contextlib.chdir(self.path),
            contextlib.redirect_stdout(stdout),
            contextlib.redirect_stderr(stderr),
            patch.object(sys, "argv", ["driftgate", *map(str, words)]),
            patch.dict("os.environ"),
        ):
            try:
                main()
            except SystemExit as stop:
                outcome = Outcome(stop.code or 0, stdout.buffer.getvalue().decode(), stderr.getvalue())
        assert code in (None, outcome.code), outcome.stderr + outcome.stdout[-2000:]
        return outcome

    def replay(self, records, *flags):
        return self.run("replay", self.save(records), "--json", *flags)
