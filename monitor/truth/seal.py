"""The blind set may be evaluated once. A figure that steered a change of the model is no longer blind."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from filters.errors import InputError
from filters.records import Records
from monitor.truth.assignment import NEW
from monitor.truth.manifest import MANIFEST, Manifest, Membership
from monitor.truth.shares import BLIND


def find_split(
    records: Records, label: str, id_column: str | None, files: Sequence[Path], named: Path | None
) -> Membership | None:
    """The split that most of these records come from: the named one, or one in or below the files' folders or ours."""
    if named and not Manifest.load(named):
        raise InputError(f"{named} has no {MANIFEST}. Give --split the folder that `truth split` wrote.")
    splits = [(named, Manifest.load(named))] if named else _nearby(files)
    found = [Membership(folder, known, known.recognise(records, label, id_column)) for folder, known in splits if known]
    own_folders = {file.resolve().parent for file in files}

    def closeness(split: Membership) -> tuple[int, bool, bool]:
        return max(split.counts.values()), split.folder.resolve() in own_folders, _mark(split).exists()

    # A few rows match by chance, but a file that holds most of the blind set is never let off.
    return max(filter(_is_related, found), key=closeness, default=None)


def _nearby(files: Sequence[Path]) -> Iterator[tuple[Path, Manifest | None]]:
    bases = dict.fromkeys([*(file.parent for file in files), Path()])
    for path in (path for base in bases for depth in ("", "*/") for path in sorted(base.glob(depth + MANIFEST))):
        try:
            yield path.parent, Manifest.load(path.parent)
        except InputError:
            continue  # another program's file of the same name


def _is_related(split: Membership) -> bool:
    blind = split.manifest.members.get(BLIND)
    holds_blind = blind is not None and split.counts.get(BLIND, 0) > len(blind.inputs) // 8 / 2
    return holds_blind or bool(np.mean(split.sets != NEW) > 0.5)


def _mark(split: Membership) -> Path:
    return split.folder / f"blind-{split.manifest.identity}.opened"


def kept_statement(split: Membership) -> Path:
    return _mark(split).with_suffix(".html")


def require_sealed(split: Membership) -> None:
    if _mark(split).exists():
        first = _mark(split).read_text("utf-8").strip()
        raise InputError(
            f"The blind set of {split.folder} may be evaluated once, and was: {first} "
            f"Its statement is {kept_statement(split)}. Evaluate on the test set, or make a new split with "
            f"`driftgate truth split ... --seed {split.manifest.seed + 1}` and retrain."
        )


def break_seal(split: Membership, result: str) -> None:
    """Call this before the result is shown. Of two evaluations at once, only one gets past it."""
    try:
        with _mark(split).open("x", encoding="utf-8") as mark:
            mark.write(f"{result} on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC.\n")
    except FileExistsError:
        require_sealed(split)
    except OSError as error:
        raise InputError(f"The blind set's use cannot be recorded in {split.folder}: {error.strerror}.") from None
