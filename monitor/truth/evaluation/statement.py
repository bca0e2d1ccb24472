"""The one-page accuracy statement for a client. It holds no record, and no value of a sensitive field."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from filters.arrays import Floats
from filters.assumptions import Assumptions, FieldRules
from filters.errors import InputError
from filters.privacy import quote
from filters.settings import Columns
from filters.wording import counted
from monitor.accuracy.report import Group
from monitor.sources.tabular.writing import replacing
from monitor.truth.evaluation.events import AcrossFolds, Comparison, Scores
from monitor.truth.evaluation.wording import DEFINITIONS, amount, comparison_text, metric_name, with_interval
from monitor.truth.events import Event
from monitor.truth.examples import Examples
from monitor.truth.features import WORD, common_words
from monitor.truth.shares import BLIND, TEST

MOST_INPUTS = 8
MOST_GROUPS = 5
MOST_METRICS = 5
SHOWN_VALUES = 3
SUFFIXES = (".html", ".htm")


def headline_text(scores: Scores) -> str:
    return (
        f"{metric_name(scores.headline)} {with_interval(scores.headline, scores.evaluation.metrics[scores.headline])}"
    )


@dataclass(frozen=True)
class Statement:
    title: str | None
    scores: Scores
    events: Sequence[Event]
    examples: Examples
    columns: Columns
    assumptions: Assumptions | None
    caveats: list[str]

    def write(self, path: Path) -> None:
        if path.suffix.lower() not in SUFFIXES:
            raise InputError(f"--statement is {path}, but it is a web page: end its name in .html, and print that.")
        pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
        result, headline = self.scores.evaluation, self.scores.headline
        page = pages.get_template("statement.html").render(
            title=self.title,
            day=f"{datetime.now(UTC):%Y-%m-%d}",
            headline=headline,
            definition=DEFINITIONS[self.scores.task],
            result=result,
            others=[name for name in result.metrics if name != headline][:MOST_METRICS],
            basis=self._basis(),
            further=list(self._further()),
            caveats=self.caveats,
            volume=list(self._volume()),
            weakest=self._weakest(),
            inputs=list(map(self._input, self.examples.inputs.names[:MOST_INPUTS])),
            more_inputs=max(len(self.examples.inputs.names) - MOST_INPUTS, 0),
            has_rules=self.assumptions is not None,
            has_classes=self.scores.task == "classification",
            name=metric_name,
            amount=amount,
            with_interval=with_interval,
        )
        with replacing(path) as file:
            file.write(page.encode())

    def _basis(self) -> str:
        sets = set(self.scores.sets)
        if any(isinstance(event, AcrossFolds) for event in self.events):
            return "The figure pools the folds of a cross-validation."
        if sets == {BLIND}:
            return "They are a blind set: kept apart from the training data, and evaluated this once."
        if sets == {TEST}:
            return "They are a test set: kept apart from the training data, but open to repeated trials."
        return "Whether they were kept apart from the training data has not been verified."

    def _further(self) -> Iterator[str]:
        headline = self.scores.headline
        for group in self.scores.evaluation.fitness:
            if headline in group.metrics:
                which = "meet the monitor's rules" if group.name == "fit" else "break a rule"
                result = with_interval(headline, group.metrics[headline])
                yield f"On the {group.share:.1%} of records that {which}: {result}."
        for event in self.events:
            if isinstance(event, AcrossFolds):
                yield f"The folds range from {amount(headline, event.lowest)} to {amount(headline, event.highest)}."
            elif isinstance(event, Comparison):
                yield comparison_text(event)

    def _volume(self) -> Iterator[tuple[str, str]]:
        result, records = self.scores.evaluation, self.examples.records
        yield "Labelled records", f"{result.labels:,}"
        if self.examples.inputs.names:
            yield "Different inputs", f"{len(np.unique(self.examples.keys)):,}"
        if sizes := [group.labels for group in result.classes if group.labels]:
            yield "Classes", f"{len(sizes):,}, of {min(sizes):,} to {counted(max(sizes), 'record')}"
            yield "Share of the largest class", f"{max(sizes) / sum(sizes):.1%}"
        if self.scores.task == "regression":
            yield "True values", _span(records.numbers(self.columns.label or "").values)
        times = records.instants(self.columns.time or "").values
        if np.isfinite(times).any():
            first, last = (
                datetime.fromtimestamp(float(time), UTC).date() for time in (np.nanmin(times), np.nanmax(times))
            )
            yield "Period", f"{first} to {last}"

    def _weakest(self) -> list[tuple[str, str, Group]]:
        """The segments and classes that do worst, each with its name and the metric that shows it."""
        result, headline = self.scores.evaluation, self.scores.headline
        groups = [(f"{group.field} = {group.name}", headline, group) for group in result.segments]
        groups += [(group.name, "recall", group) for group in result.classes]
        groups += [(group.name, headline, group) for group in result.fields]
        hidden = self.examples.inputs.sensitive
        sign = -1 if self.scores.task == "regression" else 1
        known = [entry for entry in groups if entry[1] in entry[2].metrics and entry[2].field not in hidden]
        return sorted(known, key=lambda entry: sign * entry[2].metrics[entry[1]].value)[:MOST_GROUPS]

    def _input(self, name: str) -> tuple[str, str, str]:
        rules = self.assumptions.fields.get(name) if self.assumptions else None
        if name in self.examples.inputs.sensitive:
            return name, "not disclosed", ""
        inputs, plain = self.examples.inputs, self.examples.plain
        if name in inputs.numeric:
            covered = _span(plain.numbers(name).values)
        elif name in inputs.text:
            words = plain.words(name).series().str.extract_all(WORD)
            vocabulary = words.explode().drop_nulls().n_unique()
            covered = f"{_span(words.list.len().to_numpy())} words, from a vocabulary of {vocabulary:,}"
        else:
            covered = _values(self.examples.records.words(name).series())
        return name, covered, _rule(rules) if rules else ""


def _span(values: Floats) -> str:
    finite = values[np.isfinite(values)]
    return f"{finite.min():,.7g} to {finite.max():,.7g}" if len(finite) else "always missing"


def _values(words: pl.Series) -> str:
    common = ", ".join(quote(word, sensitive=False) for word in common_words(words, SHOWN_VALUES))
    count = words.drop_nulls().n_unique()
    return f"{counted(count, 'value')}: {common}{' ...' * (count > SHOWN_VALUES)}" if count else "always missing"


def _rule(rules: FieldRules) -> str:
    parts = [rules.type, *["required"] * rules.required]
    limits = (rules.min, "from {:,}"), (rules.max, "up to {:,}"), (rules.max_length, "up to {:,} characters")
    parts += [phrase.format(limit) for limit, phrase in limits if limit is not None]
    parts += [f"one of {len(rules.values or ())}"] * bool(rules.values) + ["of a set pattern"] * bool(rules.pattern)
    return ", ".join(parts)
