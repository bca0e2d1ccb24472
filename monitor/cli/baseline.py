"""`driftgate baseline`."""

from pathlib import Path
from typing import TYPE_CHECKING

from filters.errors import InputError
from monitor.cli.init import GroundTruth, Reference, Version, Weight
from monitor.cli.options import DEFAULT_CONFIG, Config, ModelName, Since, State, Until, instant
from monitor.cli.reading import reads_tables
from monitor.sources.tabular.options import ReadOptions

if TYPE_CHECKING:
    from monitor.cli.workspace import Workspace

AFTERWARDS = "A running daemon takes it up within seconds. `driftgate baseline undo` goes back."


@reads_tables
def add(
    reference: Reference,
    *,
    version: Version = None,
    ground_truth: GroundTruth = None,
    weight: Weight = None,
    model: ModelName = None,
    state: State = None,
    config: Config = DEFAULT_CONFIG,
    reading: ReadOptions,
) -> None:
    """Learn a baseline after retraining. Your edits and the history stay."""
    from monitor.cli.output import progress_bar, say, show_table
    from monitor.cli.workspace import Workspace
    from monitor.setup import changes
    from monitor.setup.reference import read_model_reference

    workspace = Workspace(config, model)
    settings = workspace.settings
    with progress_bar("Learning the baseline"):
        records = read_model_reference(reference, reading, settings)
        truth = read_model_reference(ground_truth, reading, settings) if ground_truth else None
        change = changes.retrain(workspace.project, workspace.name, records, truth, weight, version)
    say(f"Added the baseline of version '{change.version}'.", "bold")
    show_table("What changed", ["", "Before", "Now"], change.differences)
    _take_up(config, model, state)
    _conclude(change.notes)


def adopt(
    since: Since = None,
    until: Until = None,
    version: Version = None,
    model: ModelName = None,
    state: State = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Take a stretch of live traffic as the normal against which drift is judged."""
    from monitor.cli.output import say
    from monitor.cli.workspace import Workspace
    from monitor.setup import changes

    workspace = Workspace(config, model, state)
    stretch = instant("--since", since), instant("--until", until)
    with workspace.store() as store:
        change = changes.adopt(workspace.project, workspace.name, store, _known(workspace, version), *stretch)
    say(f"Drift in version '{change.version}' is now judged against the adopted traffic.", "bold")
    _take_up(config, model, state)
    _conclude(change.notes)


def undo(model: ModelName = None, state: State = None, config: Config = DEFAULT_CONFIG) -> None:
    """Take back the last `baseline add` or `baseline adopt`."""
    from monitor.cli.output import say
    from monitor.cli.workspace import Workspace
    from monitor.setup import changes

    workspace = Workspace(config, model)
    baselines = changes.undo(workspace.project, workspace.name)
    say("The baselines are again: " + ", ".join(f"{version} ({file})" for version, file in baselines.items()))
    _take_up(config, model, state)


def _take_up(config: Path, model: str | None, state: str | None) -> None:
    """Do what a daemon does with the changed settings, so that `status` is right where none runs."""
    from monitor.cli.output import remark, say
    from monitor.cli.workspace import Workspace
    from monitor.events import RaisedAlarm
    from monitor.pipeline.judge import Judge
    from monitor.store.database import UNAVAILABLE, Store, cause_of

    workspace = Workspace(config, model, state)
    try:
        with Store(workspace.project.state_location(state)) as store:
            if store.format() is None:
                return
            judge = Judge(workspace.model(), store.open(), workspace.retention)
            steps = [event.alarm for event in judge.step() if isinstance(event, RaisedAlarm)]
            judge.publish()
    except (*UNAVAILABLE, InputError) as error:
        remark(f"The change is made, but stored alarms stay up until a daemon runs. {cause_of(error)}", "yellow")
        return
    if ended := [alarm.kind for alarm in steps if alarm.state == "resolved"]:
        say(f"Resolved: {', '.join(dict.fromkeys(ended))}.")


def _known(workspace: "Workspace", version: str | None) -> str:
    if version is not None and version not in workspace.settings.baselines:
        raise InputError(
            f"--version is '{version}', but there are baselines only for: {', '.join(workspace.settings.baselines)}"
        )
    return version or workspace.settings.newest_version


def _conclude(notes: list[str]) -> None:
    from monitor.cli.output import say

    say()
    for note in notes:
        say(f"- {note}")
    say(AFTERWARDS, "green")
