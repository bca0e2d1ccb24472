"""What people may answer for a model, and when two answers are the same."""

import math
from collections.abc import Iterable

from filters.errors import InputError
from filters.values import as_number, as_word
from monitor.accuracy.classes import Classes
from monitor.accuracy.extraction import read_fields
from monitor.accuracy.settings import Task
from monitor.store.scope import storable

LONGEST_CLASS = 200
LONGEST_TEXT = 100_000
LONGEST_NAME = 64
NUMBERS_AGREE_WITHIN = 0.05  # of the larger


class Answers:
    def __init__(self, task: Task, classes: Classes, added: Iterable[str] = ()) -> None:
        """`added` are the classes that people have named since the reference was made."""
        self.task, self._classes = task, classes
        self._names = {classes.key(name): name for name in added} | classes.names if task == "classification" else {}
        self.new_classes: list[str] = []

    @property
    def classes(self) -> list[str]:
        return sorted(self._names.values(), key=str.casefold)

    def is_blank(self, answer: str) -> bool:
        return not (self._classes.key(answer) if self.task == "classification" else answer.strip())

    def spelt(self, answer: str) -> str:
        """The answer as it is stored. A class takes its known spelling, and a new one is remembered."""
        longest = LONGEST_TEXT if self.task == "extraction" else LONGEST_CLASS
        if len(answer) > longest:
            raise InputError(f"A label may have {longest:,} characters, and this one has {len(answer):,}.")
        if self.task == "extraction":
            return storable(answer)
        if self.task == "regression":
            number = as_number(answer)
            if number is None or not math.isfinite(number):
                raise InputError(f"The label must be a number such as 12.5, and it is {answer!r}.")
            return as_word(number) or ""
        name = storable(answer).strip()
        if not (key := self._classes.key(name)):
            raise InputError("The label is empty. Give a class.")
        if key not in self._names:
            self._names[key] = name
            self.new_classes.append(name)
        return self._names[key]

    def agree(self, one: str, other: str) -> bool:
        if self.task == "regression":
            numbers = as_number(one), as_number(other)
            return None not in numbers and math.isclose(numbers[0] or 0, numbers[1] or 0, rel_tol=NUMBERS_AGREE_WITHIN)
        if self.task == "extraction":
            return read_fields(one) == read_fields(other)
        return self._classes.key(one) == self._classes.key(other)


def person(name: str) -> str:
    name = " ".join(name.split())
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise InputError(f"Give your name, in up to {LONGEST_NAME} characters. It is stored with each of your labels.")
    return name
