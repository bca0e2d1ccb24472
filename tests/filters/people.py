"""Made-up people whose fields depend on one another, and short ways to a gate."""

from pathlib import Path

import numpy as np
import polars as pl

from filters import Gate
from filters.assumptions import Assumptions
from filters.learning import learn_gate
from filters.records import Records
from filters.settings import Columns

CURRENCIES = {"de": "EUR", "fr": "EUR", "pl": "PLN", "uk": "GBP", "us": "USD"}
SOUND = {"height": 172.0, "weight": 70.0, "age": 40, "country": "pl", "currency": "PLN", "luck": 0.5}


def people(count, seed=0):
    random = np.random.default_rng(seed)
    height, country = random.normal(172, 9, count), random.choice(list(CURRENCIES), count)
    return pl.DataFrame(
        {
            "height": height.round(1),
            "weight": (height - 102 + random.normal(0, 2, count)).round(1),
            "age": random.integers(18, 80, count),
            "country": country,
            "currency": [CURRENCIES[name] for name in country],
            "luck": random.random(count),
        }
    )


def learn(table, **options):
    records = Records.from_frame(table) if isinstance(table, pl.DataFrame) else Records(table, _size(table))
    return learn_gate(records, list(records.columns), Columns(), folder=Path(), **options)


def gate_of(learned, folder=Path(), **changes):
    assumptions = Assumptions.model_validate(learned.assumptions.model_dump(by_alias=True) | changes)
    return Gate(assumptions, learned.model, Columns(), folder)


def ruled(fields, folder=Path(), **settings):
    """A gate with these rules, and nothing learned."""
    return gate_of(learn({"nothing": [None] * 20}), folder, fields=fields, **settings)


def broken(gate, record):
    return [(reason.assumption, reason.field) for reason in gate.check(record).reasons]


def _size(columns):
    return len(next(iter(columns.values())))
