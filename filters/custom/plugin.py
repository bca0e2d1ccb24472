"""Runs a Python class of the user's on each record."""

import pkgutil
import runpy
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from filters.assumptions import PluginSettings
from filters.errors import InputError
from filters.privacy import mask_cards
from filters.records import Records
from filters.values import as_word
from filters.verdicts import Finding

LONGEST_MESSAGE = 300


class PluginCheck:
    """`check(record)` returns None or True for a fit record, and otherwise False or the reason as text."""

    def __init__(self, name: str, settings: PluginSettings, sensitive: list[str], folder: Path) -> None:
        self._name, self._refuses, self._sensitive = name, settings.action == "refuse", sensitive
        self._lock = Lock()  # so that its author need not think of threads
        try:
            self._check = _find_class(settings.source, folder)(**settings.options).check
        except (Exception, SystemExit) as error:
            raise InputError(
                f"The plug-in '{name}' cannot be loaded from {settings.source}: {type(error).__name__}: {error}. "
                "It must be a class with a method check(record)."
            ) from error

    def findings(self, records: Records) -> list[Finding]:
        with self._lock:
            complaints = [self._complaint(records.row(row)) for row in range(len(records))]
        rows = np.flatnonzero([complaint is not None for complaint in complaints])
        return [Finding(self._name, None, rows, lambda row: complaints[row] or "", self._refuses)]

    def _complaint(self, record: dict[str, Any]) -> str | None:
        secrets = [word for name in self._sensitive if (word := as_word(record.get(name)))]
        try:
            answer = self._check(record)
        except (Exception, SystemExit) as error:
            # An exception may quote any part of a value, in any spelling.
            cause = type(error).__name__ if secrets else f"{type(error).__name__}: {error}"
            return _shortened(f"the plug-in '{self._name}' failed with {cause}")
        if answer is None or isinstance(answer, bool | np.bool_):
            return None if answer is None or answer else f"the plug-in '{self._name}' found it unfit"
        if not isinstance(answer, str):
            return f"the plug-in '{self._name}' returned a {type(answer).__name__}, not None, a bool or a reason"
        for secret in secrets:
            answer = answer.replace(secret, "***")
        return _shortened(answer) or None


def _shortened(message: str) -> str:
    return mask_cards(message[: 2 * LONGEST_MESSAGE])[:LONGEST_MESSAGE].encode(errors="replace").decode()


def _find_class(source: str, folder: Path) -> Any:
    place, _, name = source.rpartition(":")
    return runpy.run_path(str(folder / place))[name] if place.endswith(".py") else pkgutil.resolve_name(source)
