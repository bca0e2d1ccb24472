"""The `assumptions` section of the settings: what must hold of a record, as data."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FiniteFloat,
    PlainSerializer,
    field_validator,
    model_validator,
)
from pydantic_core import SchemaError, SchemaValidator, core_schema

from filters.image.settings import ImageSettings
from filters.settings import Section
from filters.text.settings import TextSettings
from filters.values import as_word


def shortest(number: float) -> float:
    """140, not 140.0."""
    return int(number) if number == int(number) and abs(number) < 2**53 else number


FieldType = Literal["number", "integer", "category", "text", "image", "date", "counter", "identifier", "nested", "any"]
Action = Literal["refuse", "warn", "off"]
Check = Literal[
    "required", "type", "range", "values", "pattern", "length", "comparison", "combination",
    "unseen", "emoji", "script", "text_length", "unknown_words",
    "format", "size", "dpi", "blank", "blurred", "unlike",
]  # fmt: skip
Word = Annotated[str, BeforeValidator(as_word)]  # YAML reads true, 17 and 2026-01-05 as other types
Bound = Annotated[FiniteFloat, AfterValidator(shortest), PlainSerializer(shortest, int | float)]

NUMERIC_TYPES = ("number", "integer")
ORDERED_TYPES = (*NUMERIC_TYPES, "counter", "date")
LONGEST_PATTERN = 1_000


def matcher(pattern: str) -> Callable[[str], bool]:
    """A test of a whole text by Rust's regex engine, which takes linear time whatever the pattern."""
    return _validator(f"^(?:{pattern})$").isinstance_python


def _validator(pattern: str) -> SchemaValidator:
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))


class FieldRules(Section):
    type: FieldType = Field(description="What the field holds. Dates, counters and identifiers are not watched.")
    required: bool = Field(False, description="It may not be absent, null, NaN or blank.")
    min: Bound | None = Field(None, description="The lowest number allowed.")
    max: Bound | None = Field(None, description="The highest number allowed.")
    values: list[Word] | None = Field(None, description="The only values allowed.")
    pattern: str | None = Field(None, max_length=LONGEST_PATTERN, description="A regular expression for the whole.")
    min_length: int | None = Field(None, ge=0, description="The fewest characters allowed.")
    max_length: int | None = Field(None, ge=0, description="The most characters allowed.")
    missing: list[Word] = Field([], description="Values that stand for a missing one, such as N/A.")
    sensitive: bool = Field(False, description="Its values are never stored, logged or learned.")
    text: TextSettings | None = Field(None, description="For the type text: how texts are compared.")
    image: ImageSettings | None = Field(None, description="For the type image: formats, sizes and where files are.")
    warn: list[Check] = Field([], description="The checks of this field that only warn, such as [range].")
    skip: list[Check] = Field([], description="The checks of this field that are switched off.")

    @property
    def is_number(self) -> bool:
        return self.type in (*NUMERIC_TYPES, "counter")

    @property
    def reads_words(self) -> bool:
        """Whether any rule is about how a value is spelt."""
        word_rules = (self.values, self.pattern, self.min_length, self.max_length)
        return not self.is_number or any(rule is not None for rule in word_rules)

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            _validator(pattern or "")  # alone too, as a)|(b would compile once it is wrapped
            matcher(pattern or "")
        except SchemaError as error:
            cause = str(error).splitlines()[-1].strip().removeprefix("error: ")
            raise ValueError(f"not a pattern that can be matched in linear time: {cause}") from None
        return pattern

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        for low, high in (("min", "max"), ("min_length", "max_length")):
            lowest, highest = getattr(self, low), getattr(self, high)
            if None not in (lowest, highest) and not lowest <= highest:
                raise ValueError(f"{low} is {lowest}, which is above {high}, {highest}")
        if (self.min, self.max) != (None, None) and not self.is_number:
            raise ValueError(f"min and max need the type number, integer or counter, not {self.type}")
        for kind in ("text", "image"):
            if getattr(self, kind) is not None and self.type != kind:
                raise ValueError(f"{kind} needs the type {kind}, not {self.type}")
        return self


class Comparison(Section):
    """Two fields in a fixed order, such as {left: start, is: '<=', right: end}. It holds where either is missing."""

    left: str
    relation: Literal["<", "<=", "==", "!=", ">=", ">"] = Field(alias="is")
    right: str
    action: Action = "refuse"


class Combinations(Section):
    action: Action = Field("refuse", description="refuse, warn or off.")
    share: float = Field(0.004, gt=0, le=0.2, description="The share of normal records that it may flag.")


class ClassifierSettings(Section):
    """A classifier that `driftgate classifier train` made."""

    file: str
    threshold: float = Field(0.5, ge=0, le=1, description="The chance of being unfit above which it flags a record.")
    action: Action = "refuse"


class PluginSettings(Section):
    """A class of the user's with a method `check(record)`, which returns what is wrong, or None."""

    source: str = Field(alias="class", pattern=r"^.+:\w+$", description="package.module:Class or file.py:Class")
    options: dict[str, Any] = Field({}, description="Keyword arguments for the class.")
    action: Action = "refuse"


class Assumptions(Section):
    fields: dict[str, FieldRules] = Field(
        {},
        description="Each input's rules: type, required, min, max, values, pattern, min_length, max_length. "
        "Add `warn: [range]` to only warn, or `sensitive: true` to keep its values out of all storage.",
    )
    comparisons: list[Comparison] = Field([], description="Rules between fields: {left: start, is: '<=', right: end}.")
    combinations: Combinations = Field(
        Combinations(), description="The learned filter for fields that are plausible alone but not together."
    )
    classifiers: dict[str, ClassifierSettings] = Field({}, description="Made by `driftgate classifier train`.")
    plugins: dict[str, PluginSettings] = Field({}, description="Your own checks: {stamp: {class: checks.py:Stamp}}.")
    mask_cards: bool = Field(True, description="Mask payment card numbers in the records that are stored.")

    @model_validator(mode="after")
    def _compares_like_with_like(self) -> Self:
        for comparison in self.comparisons:
            pair = comparison.left, comparison.right
            for name in pair:
                if name not in self.fields:
                    raise ValueError(f"a comparison names '{name}', which is not under fields")
            sides = [self.fields[name] for name in pair]
            ordered = all(side.type == "date" for side in sides) or all(side.is_number for side in sides)
            if not ordered and comparison.relation not in ("==", "!="):
                raise ValueError(f"{' and '.join(pair)} must both be numbers or dates to use {comparison.relation}")
        return self

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        taken = set(get_args(Check))
        for name in (*self.classifiers, *self.plugins):
            if name in taken:
                raise ValueError(f"'{name}' is already the name of a check. Give the classifier or plug-in another")
            taken.add(name)
        return self

    def of_type(self, *types: FieldType) -> list[str]:
        """The fields of these types that may be learned from."""
        return [name for name, rules in self.fields.items() if rules.type in types and not rules.sensitive]

    @property
    def numeric(self) -> list[str]:
        return self.of_type("number", "integer")

    @property
    def categorical(self) -> list[str]:
        return self.of_type("category")

    @property
    def sensitive(self) -> list[str]:
        return [name for name, rules in self.fields.items() if rules.sensitive]

    @property
    def stored(self) -> list[str]:
        """The fields whose values may be kept and shown."""
        return [name for name, rules in self.fields.items() if not rules.sensitive]

    @property
    def columns_read(self) -> list[str]:
        return list(self.fields)
