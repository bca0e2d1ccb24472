"""Which spellings mean the same class."""

from collections import Counter
from typing import Self

import numpy as np
from msgspec import Struct

from filters.arrays import Floats, Mask
from filters.columns import Words
from filters.values import composed, fold

MOST_CLASSES = 10_000  # rarer ones are still judged right or wrong, but count as new
RARE = 0.05  # below this share of positives, accuracy says little
PLACEHOLDERS = {"nan", "null", "n/a"}  # what exports write for no label


def _exact(word: str) -> str:
    return composed(word).strip()


def _spellings(words: Words) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for word in filter(None, words.distinct):
        found.setdefault(fold(word), set()).add(_exact(word))
    return found


def _collide(predicted: set[str], labelled: set[str] | None) -> bool:
    """Either column may have a careless spelling, so it takes both to make two classes, where there are labels."""
    return len(predicted & (labelled or predicted)) > 1


class Classes(Struct):
    names: dict[str, str] = {}  # each key's spelling in the reference, commonest class first
    colliding: set[str] = set()  # folded spellings that stand for several classes, which must be spelt exactly
    placeholders: set[str] = set()  # those that the model does not predict
    positive: str | None = None  # of two classes, the key of the one that recall and precision are about
    scored: str | None = None  # of two classes, the key of the one whose chance the score is
    rare: bool = False

    @classmethod
    def learn(cls, predictions: Words, labels: Words, scores: Floats, weights: Floats) -> Self:
        spellings, in_labels = _spellings(predictions), _spellings(labels)
        classes = cls(
            colliding={folded for folded, words in spellings.items() if _collide(words, in_labels.get(folded))},
            placeholders=PLACEHOLDERS - {*spellings},
        )
        predicted, labelled = classes.count(predictions, weights), classes.count(labels, weights)
        names = classes._commonest(labels) | classes._commonest(predictions)
        classes.names = {key: names[key].strip() for key, _ in (labelled + predicted).most_common(MOST_CLASSES)}
        if len(classes.names) == 2:
            counts = labelled or predicted
            rarer = min(classes.names, key=lambda key: counts[key])
            classes.rare = counts[rarer] < RARE * counts.total()
            classes.scored = classes._scored_among(predictions if len(predicted) == 2 else labels, scores)
            classes.positive = rarer if classes.rare else classes.scored or ("1" if "1" in classes.names else rarer)
        return classes

    def key(self, word: str | None) -> str:
        """Equal for all spellings of one class, and empty for no class."""
        folded = fold(word or "")
        return _exact(word) if word and folded in self.colliding else "" if folded in self.placeholders else folded

    def respell(self, words: Words) -> Words:
        """Each class in the spelling that it most often has among these words."""
        commonest = self._commonest(words)
        return Words(words.codes, [commonest.get(self.key(word), word) for word in words.distinct])

    def among(self, words: Words, *keys: str | None) -> Mask:
        return words.each(lambda word: self.key(word) in keys, bool)

    def count(self, words: Words, weights: Floats) -> Counter[str]:
        counts: Counter[str] = Counter()
        for word, weight in zip(words.distinct, np.bincount(words.codes, weights, len(words.distinct)), strict=True):
            if weight and (key := self.key(word)):
                counts[key] += weight
        return counts

    def _commonest(self, words: Words) -> dict[str, str]:
        rarest_first = np.bincount(words.codes, minlength=len(words.distinct)).argsort(kind="stable")
        return {key: word for place in rarest_first if (word := words.distinct[place]) and (key := self.key(word))}

    def _scored_among(self, words: Words, scores: Floats) -> str | None:
        members = {key: scores[self.among(words, key) & np.isfinite(scores)] for key in self.names}
        return max(members, key=lambda key: members[key].mean()) if all(map(len, members.values())) else None
