"""`split.json`, which remembers a split's examples by their hashes, so that they are known again in any file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from filters.arrays import Integers
from filters.errors import InputError
from filters.records import Records, hash_word
from monitor.setup.reference import by_fields
from monitor.truth.assignment import NEW
from monitor.truth.examples import Examples, Inputs, fingerprints, folded, spelt

MANIFEST = "split.json"
FEWEST_TELLING_LABELS = 30  # a shorter run of labels could match by chance


class Members(msgspec.Struct, frozen=True):
    inputs: bytes = b""  # hashes, as little-endian 64-bit integers
    ids: bytes = b""
    labels: int = 0  # one hash of all the labels in order


class Manifest(msgspec.Struct, frozen=True, kw_only=True, tag_field="format", tag="driftgate-split-1"):
    identity: str  # stays while examples are added, and is the same whenever the same split is made again
    seed: int
    shares: dict[str, float]
    similarity: float
    label: str
    id: str | None
    group: str | None
    inputs: Inputs
    files: list[str]
    members: dict[str, Members]  # in the order of `shares`, with every example that a set ever had

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        path = folder / MANIFEST
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls) if path.is_file() else None
        except (OSError, msgspec.DecodeError) as error:
            raise InputError(f"{path} is not a split that driftgate can read: {error}. Restore or move it.") from None

    def sets_by_inputs(self, keys: NDArray[np.uint64]) -> Integers:
        return _look_up(keys, [members.inputs for members in self.members.values()])

    def recognise(self, records: Records, label: str, id_column: str | None) -> Integers:
        """Each row's set or NEW: by its id and label, or else by its inputs, or else by the order of all labels."""
        clues, records = [], by_fields(records, [label, id_column, *self.inputs.names])
        if id_column:
            clues.append(_look_up(id_keys(records, id_column, label), [some.ids for some in self.members.values()]))
        if set(self.inputs.names) <= set(records.columns):
            clues.append(self.sets_by_inputs(Examples(records, self.inputs).keys))
        orders = [members.labels for members in self.members.values()]
        if len(records) >= FEWEST_TELLING_LABELS and (order := labels_key(records, label)) in orders:
            clues.append(np.full(len(records), orders.index(order)))
        return max(clues, key=lambda sets: int(np.count_nonzero(sets != NEW)), default=np.full(len(records), NEW))


@dataclass(frozen=True)
class Membership:
    """Where the rows of some file stand in a split."""

    folder: Path
    manifest: Manifest
    sets: Integers

    def within(self, name: str) -> NDArray[np.bool_]:
        names = list(self.manifest.members)
        return np.isin(self.sets, [place for place, known in enumerate(names) if known == name])

    @property
    def counts(self) -> dict[str, int]:
        return {name: count for name in self.manifest.members if (count := int(self.within(name).sum()))}


def id_keys(records: Records, id_column: str, label: str) -> NDArray[np.uint64]:
    """With the label, since row numbers serve as ids in many unrelated files."""
    both = {"id": spelt(records, id_column), "label": folded(spelt(records, label))}
    return fingerprints(Records(both, len(records)), [], both)


def labels_key(records: Records, label: str) -> int:
    words = folded(spelt(records, label))
    return xxh3_64_intdigest(Records({label: words}, len(records)).words(label).each(hash_word, "<u8").tobytes())


def packed(keys: NDArray[np.uint64], kept: bytes = b"") -> bytes:
    ordered = pl.Series(np.sort(np.concatenate([keys, np.frombuffer(kept, "<u8")]))).set_sorted()
    return ordered.unique(maintain_order=True).to_numpy().astype("<u8").tobytes()


def _look_up(keys: NDArray[np.uint64], members: list[bytes]) -> Integers:
    sets = np.full(len(keys), NEW)
    for place, known in enumerate(members):
        sets[pl.Series(keys).is_in(pl.Series(np.frombuffer(known, "<u8")).implode()).to_numpy()] = place
    return sets
