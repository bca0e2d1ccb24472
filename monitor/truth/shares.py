"""The sets that a split makes, and the share of each, as the command line gives them."""

import math
import re

from filters.errors import InputError

TRAIN, TEST, BLIND = "train", "test", "blind"
DEFAULT_SHARES = "70/20/10"
DEFAULT_SIMILARITY = 0.9
MOST_SETS = 100
_SET_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,39}")


def parse_shares(text: str | None, folds: int | None) -> dict[str, float]:
    """From "80/10/10", "0.8,0.2" or "train=60,dev=20,blind=20". Folds divide the share of `train` among them."""
    text = text or ("100" if folds else DEFAULT_SHARES)
    refusal = f"--shares is '{text}'"
    parts = [part.strip().removesuffix("%").rpartition("=") for part in re.split("[/,:]", text)]
    usual = dict(enumerate((TRAIN, TEST, BLIND)))
    names = [name.strip() or usual.get(place, "") for place, (name, _, _) in enumerate(parts)]
    try:
        numbers = [float(number) for _, _, number in parts]
    except ValueError:
        raise InputError(f"{refusal}. Write it like 80/10/10, or train=60,dev=20,blind=20.") from None
    if len(set(names)) < len(names) or not all(map(_SET_NAME.fullmatch, names)):
        raise InputError(f"{refusal}. Give each set its own name in small letters, as in train=60,dev=20,blind=20.")
    if min(numbers) < 0 or not any(math.isclose(sum(numbers), whole, rel_tol=0.011) for whole in (1, 100)):
        raise InputError(f"{refusal}, which adds up to {sum(numbers):g}. Give positive shares that add up to 100.")
    shares = {name: round(number / sum(numbers), 9) for name, number in zip(names, numbers, strict=True) if number}
    if folds:
        if TRAIN not in shares:
            raise InputError(f"{refusal}, but --folds divides the set named {TRAIN}. Try train=90,blind=10.")
        shares = dict.fromkeys((f"fold-{fold + 1}" for fold in range(folds)), shares.pop(TRAIN) / folds) | shares
    if not 2 <= len(shares) <= MOST_SETS:
        raise InputError(f"{refusal}, but a split has from 2 to {MOST_SETS} sets.")
    return shares
