"""`driftgate status`."""

from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import DEFAULT_CONFIG, AsJson, Config, ModelName, State

if TYPE_CHECKING:
    from monitor.store.database import Store

WINDOWS_SHOWN = 8
ALARM_STEPS_SHOWN = 200


def status(
    windows: Annotated[int, typer.Option(min=0, help="How many of the latest windows to show.")] = WINDOWS_SHOWN,
    history: Annotated[bool, typer.Option("--history", help="Show past alarms too.")] = False,
    model: ModelName = None,
    state: State = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Show totals, alarms, drift and accuracy from the stored state, whether or not the daemon is running."""
    from monitor.config import Project
    from monitor.store.database import Store

    project = Project.load(config)
    with Store(project.state_location(state)).open() as store:
        for name in [project.model_name(model)] if model else project.settings.models:
            _show(store, name, project.settings.models[name].task, windows, history, as_json)


def _show(store: "Store", model: str, task: str, window_count: int, history: bool, as_json: bool) -> None:
    from monitor.cli.output import emit, say
    from monitor.cli.views import say_alarm, show_overview
    from monitor.events import Event, RaisedAlarm, Window
    from monitor.report import Overview
    from monitor.spelling import spell, status_events
    from monitor.store import judgements

    overview = Overview.read(store, model)
    with store.reading(model) as scope:
        windows = judgements.latest_windows(scope, Window, window_count)
        past = list(judgements.latest_alarms(scope, RaisedAlarm, ALARM_STEPS_SHOWN * history).values())
    if as_json:
        events: list[Event] = [*windows, *(past or overview.report.standing)]
        emit(
            [
                *(spell(event, task) for event in events),
                *status_events(overview, task),
            ]
        )
        return
    show_overview(overview, windows)
    say()
    for raised in past:
        say_alarm(raised)
