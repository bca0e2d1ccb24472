"""How a model's messages are laid out. The default is one flat JSON object a message."""

from typing import Literal

from pydantic import Field

from filters.assumptions import Word
from filters.settings import Section
from monitor.durations import HOUR, Seconds
from monitor.secret import Secret


class Registry(Section):
    url: str = Field(pattern="^https?://[^@]+$")
    username: str | None = None
    password: Secret | None = None


class MessageSettings(Section):
    format: Literal["json", "kserve"] = "json"
    registry: Registry | None = None  # Avro is read where a message names one of its schemas
    paths: dict[str, str] = Field(default_factory=dict)  # where each column is in a nested message
    label_paths: dict[Literal["id", "label", "labeller"], str] = Field(default_factory=dict)
    rows: str | None = None  # the path of the list of rows, or $ for a message that is that list
    inputs: list[str] = Field(default_factory=list)  # the names of a row's values where it has none
    probabilities: str | None = None  # the path of each class's chance, or the columns' prefix and *
    classes: list[Word] = Field(default_factory=list)  # in the order of a list of probabilities
    separate_events: bool = False
    pair_within: Seconds = HOUR

    @property
    def come_in_halves(self) -> bool:
        return self.separate_events or self.format == "kserve"
