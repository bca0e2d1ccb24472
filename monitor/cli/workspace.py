"""What a command works on: one model of a settings file, and its store."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from monitor.config import Project
from monitor.store.database import Permission, Store

if TYPE_CHECKING:
    from monitor.pipeline.model import Model


class Workspace:
    def __init__(self, config: Path, model: str | None, state: str | None = None) -> None:
        self.project = Project.load(config)
        self.name, self._state = self.project.model_name(model), state
        self.settings = self.project.settings.models[self.name]
        self.retention = self.project.settings.retention

    def override(self, values: Mapping[tuple[str, ...], Any]) -> None:
        """Replace some of the model's settings, for this command only."""
        self.project = self.project.overridden({("models", self.name, *keys): value for keys, value in values.items()})
        self.settings = self.project.settings.models[self.name]

    def store(self, may: Permission = "open") -> Store:
        return Store(self.project.state_location(self._state)).open(may)

    def model(self, oracle: str | None = None) -> "Model":
        from monitor.pipeline.model import Model

        return Model(self.name, self.settings, self.project.folder, oracle)
