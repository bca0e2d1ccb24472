"""Changing a model's baselines, in a way that keeps the user's edits and can be undone."""

from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from filters.assumptions import Assumptions
from filters.errors import InputError
from filters.gate import Gate
from filters.learning import propose_assumptions
from filters.notes import accent_notes
from filters.records import Records
from filters.rules.readability import require_numbers
from filters.settings import parse
from monitor import baseline, settings_file
from monitor.config import ModelSettings, Project
from monitor.drift.learning import adopt as adopt_traffic
from monitor.pipeline.versions import Trace
from monitor.setup.learning import Lesson, learn, save_baseline
from monitor.setup.merging import Rules, differences, merged, rules_of, widened
from monitor.setup.roles import require_columns, version_of
from monitor.sources.tabular.writing import replacing
from monitor.store import judgements
from monitor.store.database import Store


class Change(NamedTuple):
    version: str
    notes: list[str]
    differences: list[tuple[str, str, str]]


class _Step(msgspec.Struct):
    """An entry in the journal from which `undo` works."""

    baselines_before: dict[str, str]
    rules_before: Rules
    rules_after: Rules


def retrain(
    project: Project, model: str, reference: Records, truth: Records | None, weight: str | None, version: str | None
) -> Change:
    settings = project.settings.models[model]
    roles = [column for _, column in settings.columns if column]
    require_columns(reference, [settings.columns.prediction, weight], "The reference")
    require_numbers(reference, settings.assumptions.fields, "The reference")
    columns = settings.columns.model_copy(
        update={role: None for role, column in settings.columns if column not in reference.columns}
    )
    earlier = baseline.load(project.folder / settings.baselines[settings.newest_version])
    ignored = {*earlier.columns, *roles, weight} - {*settings.assumptions.fields}
    inputs = [name for name in reference.columns if name not in ignored]
    version = version or version_of(reference, columns) or _next_version(settings)

    others = {name: file for name, file in settings.baselines.items() if name != version}
    for file in others.values():  # one that no longer opens, as with another embedding model, would stop every command
        Gate(settings.assumptions, baseline.load(project.folder / file).gate, settings.columns, project.folder)

    before, proposed = (
        rules_of(settings.assumptions),
        rules_of(propose_assumptions(reference, inputs, settings.assumptions)),
    )
    if settings.columns.version and others:  # the older versions may still be serving
        proposed = widened(earlier.proposed, proposed)
    after = merged(before, earlier.proposed, proposed)
    assumptions = parse(
        Assumptions, settings.assumptions.model_dump(by_alias=True) | {"fields": after}, "With the new reference"
    )
    learned = learn(
        Lesson(reference, columns, inputs, project.folder, settings.task, weight, truth, {"assumptions": assumptions})
    )
    learned.baseline.proposed = proposed

    _apply(project, model, others | {version: save_baseline(learned.baseline, project.folder, model)}, after)
    facts = [("records", f"{earlier.records:,}", f"{len(reference):,}")]
    facts += [
        (name, f"{earlier.accuracy.metrics[name].value:.4g}", f"{now.value:.4g}")
        for name, now in learned.baseline.accuracy.metrics.items()
        if name in earlier.accuracy.metrics
    ]
    listed = {name: [*before.get(name, {}).get("values", ()), *proposed[name].get("values", ())] for name in proposed}
    notes = dict.fromkeys([*accent_notes(listed), *learned.notes])
    return Change(version, list(notes), facts + differences(before, after))


def adopt(project: Project, model: str, store: Store, version: str, since: float | None, until: float | None) -> Change:
    settings = project.settings.models[model]
    start, end = -np.inf if since is None else since, np.inf if until is None else until
    with store.reading(model) as scope:
        traces = list(judgements.traces_until(scope, settings.baselines[version], Trace, end))
    clock = np.concatenate([trace.clock for trace in traces] or [np.zeros(0)])
    if not (inside := (clock >= start) & (clock <= end)).any():
        raise InputError(f"The store has no traffic in that stretch that the present baseline of '{version}' judged.")
    learned = baseline.load(project.folder / settings.baselines[version])
    codes = np.concatenate([trace.codes for trace in traces])[inside]
    learned.drift, notes = adopt_traffic(learned.drift, codes, clock[inside] if traces[-1].timed else None)
    file = save_baseline(learned, project.folder, model)
    _apply(project, model, settings.baselines | {version: file}, rules_of(settings.assumptions))
    return Change(version, notes, [])


def undo(project: Project, model: str) -> dict[str, str]:
    """Returns the baselines that now hold. Edits made since the change stay."""
    if not (steps := _journal(project, model)):
        raise InputError(f"No change to the baselines of '{model}' is left to undo.")
    step, now = steps.pop(), rules_of(project.settings.models[model].assumptions)
    _write_settings(project, model, step.baselines_before, merged(now, step.rules_after, step.rules_before))
    _write_journal(project, model, steps)
    return step.baselines_before


def _next_version(settings: ModelSettings) -> str:
    """Where records name no version, one baseline serves at a time, and the name only has to be new."""
    names = (f"v{number}" for number in count(len(settings.baselines) + 1))
    return next(name for name in names if name not in settings.baselines)


def _apply(project: Project, model: str, baselines: dict[str, str], rules: Rules) -> None:
    settings = project.settings.models[model]
    before, secret = rules_of(settings.assumptions), settings.assumptions.sensitive
    changed = {name for name in before | rules if before.get(name) != rules.get(name) and name not in secret}
    then, now = ({name: side[name] for name in side if name in changed} for side in (before, rules))
    _write_settings(project, model, baselines, rules)
    _write_journal(project, model, [*_journal(project, model), _Step(settings.baselines, then, now)])


def _write_settings(project: Project, model: str, baselines: dict[str, str], rules: Rules) -> None:
    before = rules_of(project.settings.models[model].assumptions)
    with settings_file.editing(project.path) as document:
        section = _child(document["models"], model)
        written = section["baselines"]
        for version in list(written):
            del written[version]
        written.update(baselines)
        fields = section["assumptions"].setdefault("fields", {})
        keys = {str(key): key for key in fields}
        for name in before.keys() - rules.keys():
            del fields[keys[name]]
        for name, its_rules in rules.items():
            if its_rules != before.get(name):
                fields[keys.get(name, name)] = settings_file.inline(its_rules)


def _child(node: Any, name: str) -> Any:
    """YAML reads a name such as 2026 as a number."""
    return next(value for key, value in node.items() if str(key) == name)


def _journal_file(project: Project, model: str) -> Path:
    return project.folder / baseline.FOLDER / f"{model}-changes.json"


def _journal(project: Project, model: str) -> list[_Step]:
    file = _journal_file(project, model)
    return msgspec.json.decode(file.read_bytes(), type=list[_Step]) if file.exists() else []


def _write_journal(project: Project, model: str, steps: list[_Step]) -> None:
    with replacing(_journal_file(project, model)) as file:
        file.write(msgspec.json.format(msgspec.json.encode(steps)))
