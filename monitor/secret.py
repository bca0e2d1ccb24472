"""Passwords and tokens, which the settings file only points to."""

import os
from pathlib import Path
from typing import Self

from pydantic import model_validator

from filters.errors import InputError
from filters.settings import Section


class Secret(Section):
    env: str | None = None
    file: Path | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.env is None) == (self.file is None):
            raise ValueError("give either {env: NAME} or {file: PATH}")
        return self

    def reveal(self, folder: Path) -> str:
        if self.file is not None:
            return (folder / self.file).read_text().strip()
        if not (value := os.environ.get(self.env or "")):
            raise InputError(f"The settings take a secret from the environment variable {self.env}, which is not set.")
        return value
