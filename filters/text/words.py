"""Texts as words, and what the training texts' words say about another text."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import msgspec

from filters.privacy import mask_cards
from filters.records import hash_word

LONGEST_TEXT = 100_000  # characters; a longer text is refused unread
OPENING = 2_000  # characters that a text's meaning is taken from
VOCABULARY_SIZE = 100_000
TELLING_WORDS = 5

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han: each character counts as a word
_VOWEL_SIGNS = "\u0300-\u036f\u0900-\u0963\u0980-\u0dff"  # combining marks, which \w leaves out
_WORD = re.compile(f"[{_UNSPACED}]|(?:[^\\W\\d_{_UNSPACED}]|[{_VOWEL_SIGNS}]|(?<=\\w)'(?=\\w))+")


def opening(text: str) -> str:
    """The part that is read, in one spelling, with no card numbers and nothing that UTF-8 cannot hold."""
    # Cards are masked before the cut, which could leave most of one unrecognised.
    plain = unicodedata.normalize("NFKC", text.lstrip()[: 2 * OPENING].encode(errors="replace").decode())
    return " ".join(mask_cards(plain).replace("\u2019", "'").split())[:OPENING]


def split_words(text: str) -> list[str]:
    """Each word once, in order. Numbers are not words."""
    return list(dict.fromkeys(_WORD.findall(text.casefold())))


class Vocabulary(msgspec.Struct):
    """How many training texts hold each word. Words are kept as hashes, so that a baseline spells out no names."""

    texts: int
    counts: dict[int, int]

    @classmethod
    def learn(cls, texts: Sequence[str]) -> Self:
        counts = Counter(word for text in texts for word in split_words(text))
        return cls(len(texts), {hash_word(word): count for word, count in counts.most_common(VOCABULARY_SIZE)})

    def count(self, word: str) -> int:
        return self.counts.get(hash_word(word), 0)

    def rarity(self, word: str) -> float:
        """Unknown words weigh as much as those seen once, so a training text reads the same as if held out."""
        return math.log(1 + (self.texts + 1) / max(self.count(word), 1))


def telling_words(groups: Sequence[Sequence[Iterable[str]]]) -> list[list[str]]:
    """For each group of texts, given as their distinct words: those that are common in it and rare in the others."""
    tallies = [Counter(word for words in group for word in words) for group in groups]
    overall: Counter[str] = Counter()
    for tally in tallies:
        overall.update(tally)
    texts = sum(map(len, groups))

    def telling(tally: Counter[str], size: int) -> list[str]:
        def evidence(word: str) -> float:
            inside, outside = tally[word] / size, (overall[word] - tally[word] + 1) / (texts - size + 2)
            return inside * math.log(inside / outside)

        shared = [word for word, count in tally.items() if count >= min(2, size) and evidence(word) > 0]
        return sorted(shared, key=evidence, reverse=True)[:TELLING_WORDS]

    return [telling(tally, len(group)) for tally, group in zip(tallies, groups, strict=True)]
