"""`driftgate demo`."""

import signal
import threading
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from filters.errors import InputError
from monitor.cli.options import DEFAULT_CONFIG
from monitor.cli.run import Listen

if TYPE_CHECKING:
    from monitor.demo.story import Business
    from monitor.demo.traffic import Traffic


def demo(
    listen: Listen = None,
    speed: Annotated[float, typer.Option(min=0.01, help="How many times faster to tell the story.")] = 1,
    once: Annotated[bool, typer.Option("--once", help="Stop when the story ends.")] = False,
    write: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Only write the demo's settings and baselines, with Kafka topics."),
    ] = None,
    kafka: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Only send the traffic to these topics, for a daemon elsewhere."),
    ] = None,
) -> None:
    """Run the whole product on sample traffic, with no server or download."""
    from monitor.cli.output import say
    from monitor.demo import stage
    from monitor.demo.show import into_kafka
    from monitor.demo.traffic import Traffic

    if write and (write / DEFAULT_CONFIG).exists():
        say(f"{write / DEFAULT_CONFIG} is already there, and stays as it is.")
        return
    if write and kafka:
        raise InputError("Give --write or --kafka, not both.")
    say("Training three scikit-learn models: loans, assistant and deliveries.", "dim")
    businesses = stage.train()
    if write:
        stage.set_up(businesses, write / DEFAULT_CONFIG, with_topics=True)
        say(f"Wrote {write / DEFAULT_CONFIG}.")
    elif kafka:
        with into_kafka(kafka.split(",")) as send:
            _tell(Traffic(businesses, send, _until_signalled(threading.Event()), speed), once, lambda: None)
    else:
        with TemporaryDirectory(prefix="driftgate-demo-") as folder:
            _with_daemon(businesses, Path(folder, DEFAULT_CONFIG), listen, speed, once)


def _with_daemon(businesses: list["Business"], config: Path, listen: str | None, speed: float, once: bool) -> None:
    import logging

    from monitor.cli.output import say
    from monitor.cli.views import say_alarm
    from monitor.config import Project
    from monitor.daemon import Daemon
    from monitor.demo import stage
    from monitor.demo.show import AlarmReader, into_daemon
    from monitor.demo.traffic import Traffic

    def tell_alarms() -> None:
        for model, raised in alarms.news():
            say_alarm(raised, f"{model}: ")

    logging.getLogger("monitor.judging").setLevel(logging.ERROR)  # alarms are told here instead
    say("Learning their assumptions and baselines from their test sets.", "dim")
    stage.set_up(businesses, config, with_topics=False)
    daemon = Daemon(lambda: Project.load(config).overridden({("listen",): listen}))
    service, alarms = daemon.service, AlarmReader(daemon.service)
    traffic = Traffic(businesses, into_daemon(service), _until_signalled(service.stopping), speed)
    with daemon.running():
        say(f"\nPages:    http://{daemon.address}/\nMetrics:  http://{daemon.address}/metrics", "bold")
        say(f"Commands: driftgate status --config {config}")
        say("Two hours of traffic pass each second. The story is made up; every alarm is computed from the records.")
        _tell(traffic, once, tell_alarms)
    tell_alarms()


def _tell(traffic: "Traffic", once: bool, after_each_tick: Callable[[], None]) -> None:
    from monitor.cli.output import say

    for scene in traffic.story():
        if scene:
            say(f"\n> {scene.narration}", "bold cyan")
        after_each_tick()
    if not once and not traffic.is_stopped:
        say("\n> That is the story. Traffic goes on in real time, until Ctrl-C.", "bold cyan")
        say("On the pages, read the records behind an alarm, then harvest and label the assistant's new queries.")
        for _ in traffic.afterwards():
            after_each_tick()


def _until_signalled(stopping: threading.Event) -> threading.Event:
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: stopping.set())
    return stopping
