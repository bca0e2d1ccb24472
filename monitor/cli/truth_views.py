"""A split and an audit as tables for people."""

from collections.abc import Sequence
from typing import TypeVar

from rich.text import Text

from filters.wording import counted, listed
from monitor.cli.output import say, show_table
from monitor.truth import events as found
from monitor.truth.events import Event

Kind = TypeVar("Kind", bound=Event)

ROWS = 10
QUESTIONS: dict[found.Question, str] = {
    "representative": "Is it representative?",
    "consistent": "Is it consistent?",
    "big_enough": "Is it big enough?",
    "leak_free": "Is it free of leaks?",
}
STATES: dict[found.State, Text] = {
    "ok": Text("yes", "green"),
    "problem": Text("needs a look", "bold red"),
    "unknown": Text("cannot tell", "yellow"),
}


def only(kind: type[Kind], events: Sequence[Event]) -> list[Kind]:
    return [event for event in events if isinstance(event, kind)]


def show_first(title: str, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    cut = f" ({ROWS} of {len(rows):,}; --json has all)" * (len(rows) > ROWS)
    show_table(title + cut, headers, rows[:ROWS])


def show_notes(events: Sequence[Event]) -> None:
    for place, note in enumerate(only(found.Note, events)):
        say("\n" * (not place) + note.message, "yellow")


def show_split(events: Sequence[Event]) -> None:
    summary, sets = only(found.SplitSummary, events)[0], only(found.SetWritten, events)
    new = counted(summary.added, "is new", "are new")
    added = f" {new}, and the others stay where they were." * (summary.added < summary.examples)
    say(f"{counted(summary.examples, 'example')}, split with seed {summary.seed}.{added}", "bold")
    groups = f"{counted(summary.groups, 'group')} of near-duplicates, of up to {summary.largest_group:,}"
    say(f"Compared by {listed(summary.inputs)}, they form {groups}.")
    rows = [
        (each.name, f"{each.examples:,}", f"{each.share:.1%}", f"{len(each.classes) or ''}", each.file) for each in sets
    ]
    show_table("Sets", ["Set", "Examples", "Share", "Classes", "File"], rows)
    show_notes(events)


def show_audit(events: Sequence[Event]) -> None:
    summary = only(found.AuditSummary, events)[0]
    say(
        f"{counted(summary.examples, 'example')}, {summary.labelled:,} with a label. Inputs: {listed(summary.inputs)}.",
        "bold",
    )
    _show_mixes(events)
    _show_consistency(events)
    sizes = [
        (size.label, f"{size.examples:,}", f"{size.distinct:,}", f"{size.more:,}")
        for size in only(found.ClassSize, events)
        if size.more
    ]
    show_first("Classes that need more examples", ["Class", "Examples", "Distinct", "To add"], sizes)
    leaks = [
        (leak.file, str(leak.row), leak.kind.replace("_", " "), str(leak.training_row), leak.input)
        for leak in only(found.Leak, events)
    ]
    show_first("Leaks", ["File", "Row, from 0", "Kind", "Training row", "Input"], leaks)
    answers = [
        (QUESTIONS[answer.question], STATES[answer.state], answer.message) for answer in only(found.Answer, events)
    ]
    show_table("Audit", ["Question", "Answer", "Why"], answers)
    show_notes(events)


def _show_mixes(events: Sequence[Event]) -> None:
    classes = [
        (mix.label, f"{mix.truth:.1%}", f"{mix.live:.1%}") for mix in only(found.ClassMix, events) if mix.differs
    ]
    show_first("Classes whose share differs", ["Class", "Examples", "Live"], classes)
    inputs = [(mix.field, f"{mix.distance:.2f}", mix.message) for mix in only(found.InputMix, events) if mix.differs]
    show_first("Inputs that differ from live traffic", ["Input", "Distance", "Clearest difference"], inputs)


def _show_consistency(events: Sequence[Event]) -> None:
    for exact, title in (
        (True, "The same input, labelled differently"),
        (False, "Near-duplicates, labelled differently"),
    ):
        conflicts = [
            (
                listed(list(map(str, each.rows))),
                each.input,
                listed([f"{name} ({count})" for name, count in each.labels.items()]),
            )
            for each in only(found.Conflict, events)
            if each.exact == exact
        ]
        show_first(title, ["Rows, from 0", "Input", "Labels"], conflicts)
    for overall in only(found.Agreement, events):
        people = [
            (
                who.name,
                f"{who.labels:,}",
                f"{who.shared:,}",
                "" if who.agreement is None else f"{who.agreement:.1%}",
                f"{who.suspects:,}",
            )
            for who in sorted(only(found.Labeller, events), key=lambda who: -who.suspects / who.labels)
        ]
        alpha = (
            "" if overall.alpha is None else f": alpha {overall.alpha:.2f} on {counted(overall.inputs, 'shared input')}"
        )
        show_first(f"Labellers{alpha}", ["Labeller", "Labels", "Shared", "Agreement", "May be wrong"], people)
    suspects = [(str(each.row), each.input, each.label, each.suggested) for each in only(found.Suspect, events)]
    show_first("Labels that may be wrong", ["Row, from 0", "Input", "Label", "Looks like"], suspects)
    poisons = [(each.message, listed(list(map(str, each.rows)))) for each in only(found.Poison, events)]
    show_first("Signs of poisoning or a systematic mistake", ["Sign", "Rows, from 0"], poisons)
