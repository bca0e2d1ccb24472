"""`driftgate.yaml` and the command line's overrides, as frozen settings."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, PlainValidator, StringConstraints, model_validator

from filters.assumptions import Assumptions
from filters.errors import InputError
from filters.settings import Columns, Section, parse, read_yaml
from monitor.accuracy.settings import AccuracySettings, Task
from monitor.drift.settings import DriftSettings
from monitor.durations import DAY, Seconds, Window
from monitor.formats.settings import MessageSettings
from monitor.secret import Secret
from monitor.truth.labelling.settings import LabellingSettings

DEFAULT_STATE = "driftgate-state"
DEFAULT_LISTEN = "127.0.0.1:9464"
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"

Topic = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def of(cls, text: Any) -> Self:
        host, colon, port = str(text).rpartition(":")
        if not (colon and host and port.isdecimal() and int(port) < 2**16):
            raise ValueError("give HOST:PORT, such as 127.0.0.1:9464")
        return cls(host.strip("[]"), int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _servers(given: Any) -> list[str]:
    return [
        str(Address.of(str(part).strip())) for part in (given if isinstance(given, list) else str(given).split(","))
    ]


class KafkaSettings(Section):
    servers: Annotated[list[str], PlainValidator(_servers)] = Field(default_factory=list)
    group: str = "driftgate"
    client: dict[str, Any] = Field(default_factory=dict, repr=False)  # for kafka-python; a value may be a Secret


class Retention(Section):
    predictions: Seconds = 120 * DAY
    unfit: Seconds = 90 * DAY
    most_unfit: int = Field(5_000_000, gt=0)
    samples: Seconds = 30 * DAY
    unmatched_labels: Seconds = 30 * DAY
    history: Seconds = 400 * DAY


class ModelSettings(Section):
    task: Task = "classification"
    columns: Columns = Field(default_factory=Columns)
    baselines: dict[str, str] = Field(min_length=1)
    topic: Topic | None = None
    predictions_topic: Topic | None = None  # where predictions are separate events in a topic of their own
    labels_topic: Topic | None = None
    fit_topic: Topic | None = None
    unfit_topic: Topic | None = None
    label_requests_topic: Topic | None = None
    messages: MessageSettings = Field(default_factory=MessageSettings)
    window: Window | None = None
    records_per_day: float = Field(10_000, gt=0)
    segments: list[str] = Field(default_factory=list)
    false_alarms_per_year: float = Field(1, gt=0)
    assumptions: Assumptions
    drift: DriftSettings = Field(default_factory=DriftSettings)
    accuracy: AccuracySettings = Field(default_factory=AccuracySettings)
    labelling: LabellingSettings = Field(default_factory=LabellingSettings)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for segment in self.segments:
            if segment not in self.assumptions.categorical:
                allowed = ", ".join(self.assumptions.categorical) or "none"
                raise ValueError(f"segments has '{segment}', which is no input of type category. Allowed: {allowed}")
        for name in self.assumptions.sensitive:
            if name in self.columns.model_dump().values():
                raise ValueError(f"'{name}' is marked sensitive, but it has a role under columns and must be stored")
        columns = [
            *self.assumptions.fields,
            *(column for _, column in self.columns if column),
            self.messages.probabilities,
        ]
        for name in [*self.messages.paths, *self.messages.inputs]:
            if name not in columns:
                raise ValueError(
                    f"messages names '{name}', which is no column. Allowed: {', '.join(filter(None, columns))}"
                )
        if self.messages.come_in_halves and not (self.columns.id and self.columns.prediction):
            raise ValueError("separate events are paired by id, so columns needs both id and prediction")
        if self.messages.come_in_halves and (self.fit_topic or self.unfit_topic):
            raise ValueError("a record that comes as two events cannot be forwarded as one message")
        if self.predictions_topic and not self.messages.come_in_halves:
            raise ValueError("predictions_topic needs `messages: {separate_events: true}`")
        topics = list(self.topics.values())
        if len(set(topics)) < len(topics):
            raise ValueError(f"each of a model's topics must be a different one, but they are {', '.join(topics)}")
        return self

    @property
    def topics(self) -> dict[str, str]:
        """Those that are set, by their keys."""
        return {key: topic for key, topic in self if key.endswith("topic") and topic}

    @property
    def topics_read(self) -> list[str]:
        return list(filter(None, [self.topic, self.predictions_topic, self.labels_topic]))

    @property
    def newest_version(self) -> str:
        return list(self.baselines)[-1]


class Settings(Section):
    state: str = Field(DEFAULT_STATE, repr=False)
    listen: Annotated[Address, PlainValidator(Address.of)] = Address.of(DEFAULT_LISTEN)
    token: Secret | None = None
    kafka: KafkaSettings = Field(default_factory=KafkaSettings)
    retention: Retention = Field(default_factory=Retention)
    models: dict[Annotated[str, StringConstraints(pattern=NAME_PATTERN)], ModelSettings] = Field(min_length=1)


@dataclass(frozen=True)
class Project:
    """A settings file, against whose folder its relative paths are read."""

    path: Path
    settings: Settings
    _content: dict[str, Any] = field(repr=False)

    @classmethod
    def load(cls, path: Path) -> Self:
        content = read_yaml(path)
        return cls(path, parse(Settings, content, path), content)

    def overridden(self, values: Mapping[tuple[str, ...], Any]) -> "Project":
        """With other values under these keys. None leaves a key as it is."""
        content = deepcopy(self._content)
        for (*parents, key), value in values.items():
            if value is not None:
                section = content
                for parent in parents:
                    section[parent] = section.get(parent) or {}
                    section = section[parent]
                section[key] = value
        return Project(self.path, parse(Settings, content, "With the options given"), content)

    def with_only(self, model: str) -> "Project":
        return replace(self, settings=self.settings.model_copy(update={"models": {model: self.settings.models[model]}}))

    def fixed_at_start(self) -> dict[str, object]:
        """By key, the settings that a running daemon cannot take up."""
        fixed = {key: getattr(self.settings, key) for key in ("state", "listen", "token", "kafka")}
        for name, model in self.settings.models.items():
            fixed |= {f"models.{name}": True} | {f"models.{name}.{key}": topic for key, topic in model.topics.items()}
        return fixed

    @property
    def folder(self) -> Path:
        return self.path.parent

    def state_location(self, override: str | None = None) -> str:
        state = self.settings.state
        return override or (state if "://" in state else str(self.folder / state))

    def model_name(self, chosen: str | None) -> str:
        names = list(self.settings.models)
        if chosen is None and len(names) > 1:
            raise InputError(f"{self.path} has several models, so name one: {', '.join(names)}")
        if chosen is not None and chosen not in names:
            raise InputError(f"{self.path} has no model '{chosen}'. It has: {', '.join(names)}")
        return chosen or names[0]
