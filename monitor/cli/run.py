"""`driftgate run`."""

from typing import Annotated

import typer

from monitor.cli.options import DEFAULT_CONFIG, Config, ModelName, State

Listen = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT", envvar="DRIFTGATE_LISTEN", help="Where to serve /metrics, the API and the pages."
    ),
]


def run(
    kafka: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", envvar="DRIFTGATE_KAFKA", help="Brokers, with commas between.")
    ] = None,
    topic: Annotated[str | None, typer.Option(help="The topic of records with their predictions.")] = None,
    labels_topic: Annotated[str | None, typer.Option(help="The topic of labels.")] = None,
    listen: Listen = None,
    state: State = None,
    model: ModelName = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Run the daemon, for every model or the one named. With no Kafka it takes records over HTTP."""
    from monitor.config import Project
    from monitor.daemon import Daemon
    from monitor.logs import start_logging

    def load() -> Project:
        project = Project.load(config)
        overrides: dict[tuple[str, ...], str | None] = {("kafka", "servers"): kafka, ("listen",): listen}
        if model or topic or labels_topic:
            name = project.model_name(model)
            overrides |= {("models", name, "topic"): topic, ("models", name, "labels_topic"): labels_topic}
        project = project.overridden(overrides)
        return project.with_only(model) if model else project

    start_logging()
    Daemon(load, state).run()
