"""Removing records, by their ids, from every table that has anything of them. Counts and sums stay as they are."""

from collections import Counter
from collections.abc import Sequence

from monitor.ids import hash_ids
from monitor.store import blocks, labels, ledger, schema
from monitor.store.scope import Scope


def erase(scope: Scope, ids: Sequence[str]) -> Counter[str]:
    """Returns how many entries went, by table. The caller holds the judge's lock, since the judge moves rows."""
    hashes = hash_ids(ids)
    wanted, removed = hashes.tolist(), Counter[str]()

    def delete(table_name: str, column: str, values: Sequence[object]) -> None:
        table = schema.metadata.tables[table_name]
        removed[table_name] += scope.delete(table, table.c[column].in_(values))

    def keys(table_name: str, key: str, column: str, values: Sequence[object]) -> list[int]:
        table = schema.metadata.tables[table_name]
        return [row[0] for row in scope.matching(scope.select(table, key), table.c[column], values)]

    asked = [
        *keys("requests", "key", "id_hash", wanted),
        *keys("novel", "fingerprint", "id_hash", wanted),
        *keys("examples", "key", "id", ids),
    ]
    delete("tasks", "key", asked)
    delete("known_answers", "key", asked)
    delete("unfit_reasons", "key", keys("unfit", "key", "id_hash", wanted))
    for table_name in ("unfit", "samples", "novel", "requests", "halves", "unmatched_labels"):
        delete(table_name, "id_hash", wanted)
    for table_name in ("labels", "examples"):
        delete(table_name, "id", ids)
    scope.delete(schema.groupings)  # they quote records' words, and are made again when needed
    removed.update(
        blocks=blocks.erase(scope, hashes), label_inbox=labels.unpost(scope, ids), ledger=ledger.erase(scope, hashes)
    )
    return +removed
