"""Made-up loan applications, and a fixed model that judges them."""

import numpy as np
import polars as pl

START = 1_767_571_200  # Monday 2026-01-05, UTC
COUNTRIES = ["de", "fr", "pl", "es"]


def loans(count, seed=0, *, first=0, seconds_apart=10.0, older_by=0.0, flipped=0.0):
    """Records with ids, times, predictions and labels. `older_by` drifts the inputs, and `flipped` the answers."""
    random = np.random.default_rng([seed, abs(first)])
    age = np.clip(random.normal(42 + older_by, 11, count), 18, 85).round()
    income = np.exp(random.normal(10 + age / 100, 0.3)).round(-1)
    amount = (income * random.uniform(0.1, 0.6, count)).round(-1)
    chance = 1 / (1 + np.exp(-(age - 42) / 8 + (amount / income - 0.35) * 14))
    repaid = (random.random(count) < chance) ^ (random.random(count) < flipped)
    numbers = first + np.arange(count)
    times = pl.from_epoch(pl.Series((START + numbers * seconds_apart) * 1000).cast(pl.Int64), "ms")
    return pl.DataFrame(
        {
            "id": [f"r{number}" for number in numbers],
            "time": times.dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ"),
            "age": age.astype(int),
            "income": income,
            "amount": amount,
            "country": random.choice(COUNTRIES, count, p=[0.4, 0.3, 0.2, 0.1]),
            "prediction": np.where(chance > 0.5, "repaid", "late"),
            "confidence": np.maximum(chance, 1 - chance).round(4),
            "label": np.where(repaid, "repaid", "late"),
        }
    )


def traffic(count, seed=1, **changes):
    """As they are served: with no label."""
    return loans(count, seed, **changes).drop("label")


def with_impossible_ages(records, every):
    return records.with_columns(age=pl.when(pl.int_range(pl.len()) % every == 0).then(-5).otherwise("age"))


def as_messages(records):
    return records.write_ndjson().encode().splitlines()
