"""Plain signs that the training texts lacked: emoji, another script, extreme length and unknown words."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import msgspec
import numpy as np

from filters.privacy import quote
from filters.text.words import Vocabulary, split_words
from filters.wording import counted

RARE = 0.001  # what a smaller share of the texts show is not usual
LENGTH_ROOM = 2  # the usual lengths are widened by this factor on both sides
FEWEST_UNKNOWN_WORDS = 3
LOWEST_UNKNOWN_SHARE = 0.5
FEWEST_LETTERS = 2  # a lone Greek letter in a formula is no change of script
QUOTED_WORDS = 3

# The pictograph blocks, and the selector that turns any other symbol into an emoji.
_EMOJI = re.compile("[\U0001f000-\U0001faff\u2600-\u27bf\u231a\u231b\u23e9-\u23fa\u2b1b\u2b1c\u2b50\u2b55]|.\ufe0f")
_LATIN_LETTER = re.compile("[A-Za-z]")


class Traits(NamedTuple):
    """What is plain to see in one text."""

    length: int
    emoji: str | None
    scripts: set[str]
    words: int
    unknown: list[str]

    @property
    def unknown_share(self) -> float:
        return len(self.unknown) / max(self.words, 1)


def traits_of(text: str, length: int, vocabulary: Vocabulary, own_count: int = 0) -> Traits:
    """`own_count` is 1 to hold out a text that the vocabulary was learned from."""
    words = split_words(text)
    unknown = [word for word in words if vocabulary.count(word) <= own_count]
    emoji = None if text.isascii() else _EMOJI.search(text)
    return Traits(length, emoji[0] if emoji else None, _scripts(text), len(words), unknown)


def _scripts(text: str) -> set[str]:
    if text.isascii():
        return {"Latin"} if _LATIN_LETTER.search(text) else set()
    letters: Counter[str] = Counter()
    for character, count in Counter(text).items():
        if character.isalpha() and unicodedata.category(character) != "Lm":
            # Python has no script property, but a letter's name starts with its script's.
            script = unicodedata.name(character, "UNNAMED").split()[0]
            letters[script if script == "CJK" else script.title()] += count
    return {script for script, count in letters.items() if count >= min(FEWEST_LETTERS, letters.total())}


class Signs(msgspec.Struct):
    emoji: bool
    scripts: list[str]
    shortest: int
    longest: int
    unknown_share: float

    @classmethod
    def learn(cls, trained: Sequence[Traits], held_out: Sequence[Traits]) -> Self:
        """Whatever is usual in either the training texts or the reference is allowed."""
        samples = [sample for sample in (trained, held_out) if sample]
        lengths = np.array([np.quantile([text.length for text in sample], [RARE, 1 - RARE]) for sample in samples])
        unknown = [text.unknown_share * (len(text.unknown) >= FEWEST_UNKNOWN_WORDS) for text in held_out or trained]
        return cls(
            emoji=any(np.mean([text.emoji is not None for text in sample]) >= RARE for sample in samples),
            scripts=sorted(
                {
                    script
                    for sample in samples
                    for script, count in Counter(script for text in sample for script in text.scripts).items()
                    if count >= RARE * len(sample)
                }
            ),
            shortest=math.ceil(lengths.min() / LENGTH_ROOM),
            longest=math.ceil(lengths.max() * LENGTH_ROOM),
            unknown_share=max(LOWEST_UNKNOWN_SHARE, float(np.quantile(unknown, 1 - RARE, method="higher"))),
        )

    def broken(self, text: Traits) -> dict[str, str]:
        """A message for each assumption that the text breaks."""
        messages = {}
        if text.emoji and not self.emoji:
            messages["emoji"] = f"has the emoji {text.emoji!r}, and the training texts have none"
        if foreign := sorted(text.scripts.difference(self.scripts)):
            messages["script"] = f"has {' and '.join(foreign)} letters, which the training texts lack"
        if not self.shortest <= text.length <= self.longest:
            messages["text_length"] = (
                f"has {counted(text.length, 'character')}; expected {self.shortest:,} to {self.longest:,}"
            )
        if len(text.unknown) >= FEWEST_UNKNOWN_WORDS and text.unknown_share > self.unknown_share:
            quoted = ", ".join(quote(word, sensitive=False) for word in text.unknown[:QUOTED_WORDS])
            messages["unknown_words"] = (
                f"has {len(text.unknown)} of its {counted(text.words, 'word')} in no training text, such as {quoted}"
            )
        return messages
