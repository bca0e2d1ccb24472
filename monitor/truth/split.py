"""`truth split`: from a labelled file to a folder of sets."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from xxhash import xxh3_64_hexdigest

from filters.arrays import Integers
from filters.errors import InputError
from filters.records import Records
from filters.settings import Columns
from filters.wording import counted, listed
from monitor.setup.reference import by_fields
from monitor.setup.roles import require_columns
from monitor.sources.tabular.options import ReadOptions
from monitor.sources.tabular.originals import Original, read_original
from monitor.sources.tabular.writing import replacing
from monitor.truth.assignment import HELD_BACK, NEW, assign
from monitor.truth.duplicates import connect, find_links, link_equal
from monitor.truth.events import Note, SetWritten, SplitSummary
from monitor.truth.examples import Examples, InputChoice, require_role
from monitor.truth.labelled import Labels
from monitor.truth.manifest import MANIFEST, Manifest, Members, id_keys, labels_key, packed
from monitor.truth.shares import DEFAULT_SIMILARITY, parse_shares

HELD_BACK_NAME = "held_back"
STRATA_PER_DOUBLING = 4
TOLERATED_SHARE_ERROR = 0.03
_LOOSER_GROUPS = "A higher --similarity makes smaller groups, and 1 keeps only exact copies together."


@dataclass(frozen=True)
class SplitRequest:
    """What is None is taken from the folder's earlier split, or has its default."""

    columns: Columns
    inputs: InputChoice
    group: str | None = None
    shares: Mapping[str, float] | None = None
    seed: int | None = None
    similarity: float | None = None

    def continues(self, earlier: Manifest) -> bool:
        chosen = {*self.inputs.text, *self.inputs.named}
        return (
            all(
                getattr(self, name) in (None, getattr(earlier, name))
                for name in ("seed", "shares", "similarity", "group")
            )
            and chosen in (set(), set(earlier.inputs.names))
            and set(self.inputs.ignored).isdisjoint(earlier.inputs.names)
        )


def split_file(
    file: Path, folder: Path, request: SplitRequest, reading: ReadOptions
) -> list[SetWritten | Note | SplitSummary]:
    earlier = Manifest.load(folder)
    continued = earlier if earlier and request.continues(earlier) else None
    original = read_original(file, request.inputs.reading(reading, request.columns, request.group))
    as_before = [continued.id, continued.group, *continued.inputs.names] if continued else []
    whole = request.inputs.mentioned(request.columns, request.group, *as_before)
    records = by_fields(Records.from_frame(original.frame), whole)
    columns = request.inputs.roles(records, file, request.columns)
    plan = _plan(file, records, columns, request, continued)
    require_columns(records, [plan.id, plan.group, *plan.inputs.names], file)
    examples, labels = Examples(records, plan.inputs), Labels.read(records, columns, file)
    before = plan.sets_by_inputs(examples.keys)
    if continued and (before == NEW).all():
        raise InputError(f"{folder} holds a split of other examples than {file}'s. Choose another --out.")

    links = find_links(examples, plan.similarity)
    if plan.group:
        links = np.concatenate([links, link_equal(records.words(plan.group).series())])
    sets = assign(_strata(labels), links, list(plan.shares.values()), before, plan.seed)
    rows = {name: np.flatnonzero(sets == place) for place, name in enumerate(plan.shares)}
    groups = np.bincount(connect(len(records), links))
    if empty := [name for name in rows if not len(rows[name])]:
        raise InputError(
            f"The set '{empty[0]}' would be empty: {file} has {counted(len(records), 'example')}, and by "
            f"{listed(plan.inputs.names)} only {counted(int(np.count_nonzero(groups)), 'distinct one')}. "
            f"Add examples, or change --shares. {_LOOSER_GROUPS}"
        )
    notes = _notes(plan, labels, rows, int(groups.max()))
    if (sets == HELD_BACK).any():
        rows[HELD_BACK_NAME] = np.flatnonzero(sets == HELD_BACK)
        notes.append(f"New examples that resemble old ones of two sets would leak, and are in {HELD_BACK_NAME}.")
    if earlier and not continued:
        notes.append("The settings differ from the folder's earlier split, so this is a new one. Retrain on it.")

    paths = {name: folder / f"{name}{original.suffix}" for name in rows}
    stale = _replaceable(file, folder, paths, earlier)
    _write(folder, _updated(plan, examples, rows, paths), original, {paths[name]: rows[name] for name in rows}, stale)
    written = [
        SetWritten(name, str(paths[name]), len(some), len(some) / len(records), labels.counts(some))
        for name, some in rows.items()
    ]
    summary = SplitSummary(
        examples=len(records),
        added=int(np.count_nonzero(before == NEW)),
        groups=int(np.count_nonzero(groups)),
        largest_group=int(groups.max()),
        inputs=plan.inputs.names,
        seed=plan.seed,
    )
    return [*written, *map(Note, notes), summary]


def _plan(
    file: Path, records: Records, columns: Columns, request: SplitRequest, continued: Manifest | None
) -> Manifest:
    label = require_role(records, file, columns, "label")
    if continued:
        return msgspec.structs.replace(continued, label=label)
    inputs = request.inputs.resolve(records, columns, request.group)
    if not inputs.names:
        raise InputError(f"{file} has no input by which to tell duplicates. Name one with --text or --input.")
    shares = dict(request.shares or parse_shares(None, None))
    seed, similarity = request.seed or 0, request.similarity or DEFAULT_SIMILARITY
    return Manifest(
        identity="",
        seed=seed,
        shares=shares,
        similarity=similarity,
        label=label,
        id=columns.id,
        group=request.group,
        inputs=inputs,
        files=[],
        members=dict.fromkeys(shares, Members()),
    )


def _strata(labels: Labels) -> Integers:
    if labels.task == "classification" and len(labels.names) <= len(labels.codes) / 2:
        return labels.codes
    # Bands of size do not depend on the other rows, as quantiles would. Labels that seldom repeat are one stratum.
    with np.errstate(divide="ignore", invalid="ignore"):
        bands = np.sign(labels.numbers) + 3 * np.floor(STRATA_PER_DOUBLING * np.log2(np.abs(labels.numbers)))
    return np.unique(bands, return_inverse=True)[1]


def _notes(plan: Manifest, labels: Labels, rows: Mapping[str, Integers], largest_group: int) -> list[str]:
    total, notes = len(labels.known), []
    if unlabelled := total - int(labels.known.sum()):
        notes.append(f"Examples with no label, which were divided like a class of their own: {unlabelled:,}.")
    for name, some in rows.items():
        if absent := sorted(labels.counts().keys() - labels.counts(some).keys()):
            notes.append(f"Classes with too few different examples to be in {name}: {listed(absent)}.")
    error = max(abs(len(rows[name]) / total - share) for name, share in plan.shares.items())
    if error > TOLERATED_SHARE_ERROR:
        notes.append(
            "The shares are off, as each class starts in the largest set and near-duplicates stay together, "
            f"up to {largest_group:,} at a time. {_LOOSER_GROUPS}"
        )
    return notes


def _updated(plan: Manifest, examples: Examples, rows: Mapping[str, Integers], paths: Mapping[str, Path]) -> Manifest:
    members = {}
    for name, kept in plan.members.items():
        roles = {role: examples.records.column(role) for role in (plan.id, plan.label) if role}
        some = Records(roles, len(examples)).take(rows[name])
        ids = packed(id_keys(some, plan.id, plan.label), kept.ids) if plan.id else b""
        members[name] = Members(packed(examples.keys[rows[name]], kept.inputs), ids, labels_key(some, plan.label))
    identity = plan.identity or xxh3_64_hexdigest(b"".join(some.inputs for some in members.values()))
    return msgspec.structs.replace(
        plan, identity=identity, files=[path.name for path in paths.values()], members=members
    )


def _replaceable(file: Path, folder: Path, paths: Mapping[str, Path], earlier: Manifest | None) -> set[Path]:
    """The earlier split's files that the new ones do not replace. Nobody else's file is ever overwritten."""
    ours = {folder / Path(name).name for name in earlier.files} if earlier else set()
    for path in sorted({*paths.values(), *ours}):
        if path.exists() and (path not in ours or path.resolve() == file.resolve()):
            raise InputError(f"The split would overwrite {path}. Move that file, or choose another --out.")
    return ours - set(paths.values())


def _write(
    folder: Path, manifest: Manifest, original: Original, rows: Mapping[Path, Integers], stale: set[Path]
) -> None:
    """Nothing is replaced until all is written. The manifest goes first, so that a second run completes the work."""
    with ExitStack() as drafts:
        for path, some in rows.items():
            original.write_rows(some, drafts.enter_context(replacing(path)))
        with replacing(folder / MANIFEST) as file:
            file.write(msgspec.json.format(msgspec.json.encode(manifest)))
    for path in stale:
        path.unlink(missing_ok=True)
