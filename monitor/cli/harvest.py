"""`driftgate harvest`."""

from collections.abc import Iterator
from contextlib import contextmanager
from getpass import getuser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from filters.errors import InputError
from filters.wording import counted
from monitor.cli.options import DEFAULT_CONFIG, AsJson, Config, ModelName, State, Table
from monitor.cli.reading import reads_tables
from monitor.sources.tabular.options import ReadOptions

if TYPE_CHECKING:
    from monitor.store.scope import Scope
    from monitor.truth.labelling.bench import Bench

Who = Annotated[
    str | None, typer.Option("--by", metavar="NAME", help="Who is doing this.", show_default="your login name")
]
Ids = Annotated[list[str] | None, typer.Option("--id", metavar="ID", help="A record. It may be repeated.")]


def harvest(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=1, help="How many records to propose.")] = 100,
    whole_groups: Annotated[bool, typer.Option("--whole-groups", help="Add the rest of their groups.")] = False,
    out: Annotated[Path | None, typer.Option(help="Write them to this table file, for people to label.")] = None,
    model: ModelName = None,
    state: State = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Propose unseen records for the ground truth, most useful first."""
    if context.invoked_subcommand:
        shared = {"model": model, "state": state, "config": config, "as_json": as_json}
        context.default_map = {context.invoked_subcommand: shared}  # they count on either side of its name
        return
    from monitor.cli.harvest_views import candidate_events, show_groups
    from monitor.cli.output import emit, remark
    from monitor.truth.labelling.grouping import regroup
    from monitor.truth.labelling.sheet import write_sheet

    with open_bench(config, model, state) as bench:
        grouping, pool = regroup(bench, "command")
        keys, group_of = grouping.candidates[:limit], grouping.group_of
        if whole_groups:
            numbers = {group_of[key].number for key in keys}
            keys = [key for key in grouping.candidates if group_of[key].number in numbers]
        if out:
            written = write_sheet(bench, grouping, keys, out)
            records = counted(written, "record")
            remark(f"Wrote {records} to {out}. Fill in label or set_aside, then `driftgate harvest import`.")
        if as_json:
            emit(candidate_events(grouping, [pool[key] for key in keys]))
        elif not out:
            show_groups(bench, grouping, pool, keys)


@reads_tables
def import_answers(
    file: Table,
    *,
    by: Who = None,
    model: ModelName = None,
    state: State = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Accept the answers in a file that `harvest --out` wrote, or in any table of id and label."""
    from monitor.cli.harvest_views import show_decided
    from monitor.truth.labelling.sheet import import_sheet

    with open_bench(config, model, state) as bench:
        show_decided(import_sheet(bench, file, reading, who(by)), as_json)


@reads_tables
def label(
    *,
    groups: Annotated[
        list[int] | None, typer.Option("--group", metavar="N", help="A group, as `harvest` last listed them.")
    ] = None,
    ids: Ids = None,
    pattern: Annotated[str | None, typer.Option(metavar="REGEX", help="The records in which this is found.")] = None,
    dictionary: Annotated[Path | None, typer.Option(help="A table of term and label, which labels by itself.")] = None,
    field: Annotated[
        str | None, typer.Option(help="The input that a pattern or dictionary reads.", show_default="the text")
    ] = None,
    answer: Annotated[str | None, typer.Option("--as", metavar="LABEL", help="Their label, known or new.")] = None,
    set_aside: Annotated[
        Literal["ambiguous", "out-of-scope"] | None, typer.Option(help="Give them no label, for this reason.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be decided, and store nothing.")] = False,
    by: Who = None,
    model: ModelName = None,
    state: State = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Label records, whole groups, or whatever a pattern or a dictionary matches."""
    from monitor.cli.harvest_views import show_decided, show_decisions
    from monitor.cli.output import remark
    from monitor.sources.tables import read_table
    from monitor.store import kept
    from monitor.store.examples import Decision
    from monitor.truth.labelling import rules
    from monitor.truth.labelling.decisions import SET_ASIDE, decide

    if sum(choice is not None for choice in (groups or None, ids or None, pattern, dictionary)) != 1:
        raise InputError("Choose the records with one of --group, --id, --pattern and --dictionary.")
    if sum(choice is not None for choice in (answer, set_aside, dictionary)) != 1:
        raise InputError("Give either --as LABEL or --set-aside REASON, and with --dictionary neither.")
    terms = read_table(dictionary, reading.expecting(text=["term", "label"])) if dictionary else None
    name, decisions = who(by), dict[int, Decision]()
    with open_bench(config, model, state) as bench, bench.writing() as scope:
        answers = bench.answers(scope)
        outcome = SET_ASIDE[set_aside.replace("-", " ")] if set_aside else "labelled"
        given = None if answer is None else answers.spelt(answer)
        if terms is not None:
            found = rules.look_up(bench, answers, kept.most_novel(scope), terms, field)
            decisions = {key: Decision(outcome, meaning, name, "dictionary") for key, meaning in found.labels.items()}
            if found.torn:
                remark(f"Left in the pool: {counted(found.torn, 'record')} with terms of several labels.", "yellow")
        elif pattern is not None:
            matches = rules.matching(bench, kept.most_novel(scope), pattern, field)
            decisions = {record.key: Decision(outcome, given, name, "pattern") for record in matches}
        elif groups:
            decisions = dict.fromkeys(_members(scope, groups), Decision(outcome, given, name, "group"))
        else:
            decisions = dict.fromkeys(_keys(scope, ids or []), Decision(outcome, given, name, "person"))
        if dry_run:
            show_decisions(bench, scope, decisions, as_json)
            return
        decided = decide(bench, scope, decisions, answers.new_classes)
    show_decided(decided, as_json)


def withdraw(ids: Ids = None, model: ModelName = None, state: State = None, config: Config = DEFAULT_CONFIG) -> None:
    """Take decisions back, and return their records to the pool."""
    from monitor.cli.output import say
    from monitor.truth.labelling import decisions

    if not ids:
        raise InputError("Name the records with --id.")
    with open_bench(config, model, state) as bench, bench.writing() as scope:
        count = decisions.withdraw(bench, scope, _keys(scope, ids))
    say(f"Records that are back in the pool: {count:,}.")


@contextmanager
def open_bench(config: Path, model: str | None, state: str | None) -> Iterator["Bench"]:
    """Labels that the work leaves for accuracy are joined at its end, in case no daemon is running."""
    from monitor.cli.workspace import Workspace
    from monitor.pipeline.intake import Intake
    from monitor.pipeline.judge import Judge
    from monitor.store import labels
    from monitor.truth.labelling.bench import Bench

    workspace = Workspace(config, model, state)
    watched = workspace.model()
    with workspace.store() as store:
        yield Bench(watched, store, Intake(watched, store).take_labels)
        with store.reading(watched.name) as scope:
            posted = labels.posted(scope)
        if posted:
            judge = Judge(watched, store, workspace.retention)
            for _ in judge.drain():
                pass
            judge.publish()


def who(given: str | None) -> str:
    from monitor.truth.labelling.answers import person

    try:
        return person(getuser() if given is None else given)
    except (KeyError, OSError):  # a container's user may have no name
        raise InputError("Say who you are with --by NAME.") from None


def _members(scope: "Scope", numbers: list[int]) -> list[int]:
    from monitor.truth.labelling.grouping import last_grouping

    grouping = last_grouping(scope, "command")
    groups = {group.number: group for group in grouping.groups} if grouping else {}
    if unknown := [number for number in numbers if number not in groups]:
        raise InputError(f"`driftgate harvest` has listed no group {unknown[0]}. Run it to see the groups.")
    return [key for number in numbers for key in groups[number].keys]


def _keys(scope: "Scope", ids: list[str]) -> list[int]:
    from monitor.truth.labelling.sheet import keys_by_id

    keys = keys_by_id(scope, ids)
    if unknown := [record_id for record_id in ids if record_id not in keys]:
        raise InputError(f"No record in the harvest has the id {unknown[0]!r}. Nothing was changed.")
    return list(keys.values())
