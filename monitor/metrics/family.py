"""A family of series, and its samples."""

from dataclasses import dataclass
from typing import NamedTuple

PREFIX = "driftgate_"


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    labels: tuple[str, ...]
    help: str
    section: "Section"

    @property
    def type(self) -> str:
        return "counter" if self.name.endswith("_total") else "gauge"

    def __call__(self, value: float | None, *labels: str) -> "Sample":
        return Sample(self, labels, value)


class Sample(NamedTuple):
    family: Family
    labels: tuple[str, ...]
    value: float | None  # None where it is not known


class Section:
    """Families on one subject. Replicas agree on `shared` ones, so take their maximum; add up the others."""

    def __init__(self, title: str, *, shared: bool) -> None:
        self.title, self.shared = title, shared
        self.families: list[Family] = []

    def add(self, name: str, labels: str, help_text: str) -> Family:
        self.families.append(Family(PREFIX + name, tuple(labels.split()), help_text, self))
        return self.families[-1]
