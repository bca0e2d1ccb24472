"""The harvest as events for scripts, and as text for people."""

from collections.abc import Iterator, Mapping, Sequence

from filters.records import Records
from filters.wording import counted
from monitor.cli.output import emit, say, show_table
from monitor.formats.json_text import shown
from monitor.store import examples, kept
from monitor.store.examples import Decision
from monitor.store.kept import Novel
from monitor.store.scope import Scope
from monitor.truth.labelling.bench import Bench
from monitor.truth.labelling.decisions import Decided, told
from monitor.truth.labelling.grouping import Grouping

GROUPS_SHOWN = 20
EXAMPLES_SHOWN = 3
LINE = 140


def candidate_events(grouping: Grouping, records: Sequence[Novel]) -> Iterator[dict[str, object]]:
    group_of = grouping.group_of
    for record in records:
        group = group_of[record.key]
        yield {
            "type": "candidate",
            "id": record.id,
            "cluster": group.number,
            "words": group.words,
            "cluster_traffic": group.traffic,
            "novelty": record.novelty,
            "repeats": record.repeats,
            "record": shown(record.content),
        }


def show_groups(bench: Bench, grouping: Grouping, pool: Mapping[int, Novel], keys: Sequence[int]) -> None:
    if not keys:
        say("There is nothing to harvest: no record in the pool is both unseen and undecided.")
        return
    proposed = [group for group in grouping.groups if not {*keys}.isdisjoint(group.keys)]
    for group in proposed[:GROUPS_SHOWN]:
        say(f"Group {group.number}: {', '.join(group.words) or 'no telling words'}", "bold")
        different = counted(len(group.keys), "different record")
        say(f"  {different}, {group.traffic:,} in all, novelty {group.novelty:.1f}", "dim")
        typical = [pool[key] for key in group.keys[:EXAMPLES_SHOWN]]
        records = bench.records(typical)
        for row, record in enumerate(typical):
            say(f"  {record.id}  {_in_a_line(bench, records, row)}")
        say()
    say(
        f"Shown: {min(len(proposed), GROUPS_SHOWN)} of {counted(len(grouping.groups), 'group')}. "
        f"Label one with `driftgate harvest label --group N --as LABEL`,\nor write the {len(keys):,} most useful "
        "records to a spreadsheet with `driftgate harvest --out FILE.csv`."
    )


def show_decided(decided: Decided, as_json: bool) -> None:
    if as_json:
        emit([{"type": "decided", **decided._asdict()}])
    else:
        say(told(decided))


def show_decisions(bench: Bench, scope: Scope, decisions: Mapping[int, Decision], as_json: bool) -> None:
    keys = list(decisions)
    found = [*kept.novel_by_key(scope, keys).values(), *examples.current(scope, "harvest", keys).values()]
    if as_json:
        emit({"type": "decision", "id": record.id, **vars(decisions[record.key])} for record in found)
        return
    records = bench.records(found)
    rows = [
        (record.id or "", decisions[record.key].label or decisions[record.key].outcome, _in_a_line(bench, records, row))
        for row, record in enumerate(found)
    ]
    show_table("What would be decided", ["Id", "Answer", "Record"], sorted(rows, key=lambda row: row[1]))
    say(f"Records: {len(rows):,}. Nothing was stored.")


def _in_a_line(bench: Bench, records: Records, row: int) -> str:
    images = bench.model.settings.assumptions.of_type("image")
    values = {name: records.texts(name)[row] or "" for name in bench.inputs}
    values |= {name: "(image)" for name in images if len(values[name]) > LINE}
    whole = ", ".join(value if len(values) == 1 else f"{name}={value}" for name, value in values.items())
    return " ".join(whole[:LINE].split()) + "..." * (len(whole) > LINE)
