"""Reading `driftgate.yaml`, and telling people exactly what is wrong in it."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from filters.errors import InputError

Parsed = TypeVar("Parsed", bound=BaseModel)


class Section(BaseModel):
    """A part of the settings file. It is frozen, and a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if given is None:  # a heading whose keys are all commented out
            return {}
        allowed = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in allowed:
                hint = "".join(f" Did you mean '{near}'?" for near in get_close_matches(str(key), allowed, 1))
                raise ValueError(f"unknown key '{key}'.{hint} Allowed keys: {', '.join(allowed)}")
        return given


class Columns(Section):
    """Which column plays which role. Every other column of the reference is an input."""

    id: str | None = None
    time: str | None = None
    prediction: str | None = None
    confidence: str | None = None
    score: str | None = None
    label: str | None = None
    version: str | None = None


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = YAML(typ="safe", pure=True).load(path.read_bytes())
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Create it with `driftgate init REFERENCE`.") from None
    except YAMLError as error:
        # The parser's own text quotes the line, which may hold a secret.
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or "it is not text"
        raise InputError(f"{path}{f', line {mark.line + 1}' if mark else ''}: not valid YAML: {problem}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold keys and their values, such as `models:`")
    return content


def parse(kind: type[Parsed], given: Any, origin: object, under: Sequence[str] = ()) -> Parsed:
    """Validate settings that came from `origin`, where they stand below the keys `under`."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise InputError("\n".join(f"{origin}: {_explain(fault, under)}" for fault in error.errors())) from None


def _explain(fault: ErrorDetails, under: Sequence[str]) -> str:
    key = ".".join(map(str, (*under, *fault["loc"])))
    value = "" if isinstance(fault["input"], dict) else f" is {fault['input']!r}"
    return f"{key}{value}: {fault['msg'].removeprefix('Value error, ')}".removeprefix(": ")
