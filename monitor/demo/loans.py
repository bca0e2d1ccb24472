"""A lender whose model predicts whether a loan will be repaid."""

from typing import Any, ClassVar

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

from monitor.demo.story import CALM, CLASSIFIER_COLUMNS, Scene, classified

EMPLOYMENTS = {"salaried": 0.55, "self-employed": 0.25, "part-time": 0.2}
CHANNELS = {"web": 0.5, "app": 0.35, "branch": 0.15}
FAULTY_SHARE = 1 / 12


class Loans:
    name = "loans"
    columns = CLASSIFIER_COLUMNS
    per_second = 800
    labelled_share = 0.25
    gate_options: ClassVar[dict[str, Any]] = {}

    def __init__(self, random: np.random.Generator) -> None:
        self.ground_truth = _applications(8_000, random, CALM)
        self._model = HistGradientBoostingClassifier(max_iter=40, max_depth=4, random_state=0)
        self._model.fit(_inputs(self.ground_truth), self.ground_truth["label"].to_list())

    def edit(self, settings: dict[str, Any]) -> None:
        settings["segments"] = ["channel", "employment"]
        settings["assumptions"]["fields"]["years_employed"]["warn"] = ["range"]

    def serve(self, count: int, random: np.random.Generator, scene: Scene) -> pl.DataFrame:
        records = _applications(count, random, scene)
        if scene.broken_feed:
            luck = pl.Series(random.random(count) / FAULTY_SHARE)
            records = records.with_columns(
                income=pl.when(luck > 0.7).then("income"),
                age=pl.when(luck.is_between(0.7, 1)).then(-1).otherwise("age"),
                years_employed=pl.when(luck < 0.1).then(999).otherwise("years_employed"),
            )
        return classified(records, self._model, _inputs(records))


def _applications(count: int, random: np.random.Generator, scene: Scene) -> pl.DataFrame:
    age = np.clip(random.normal(35 if scene.new_crowd else 44, 11, count), 18, 80).round()
    employment = random.choice(list(EMPLOYMENTS), count, p=list(EMPLOYMENTS.values()))
    income = np.exp(random.normal(10.1 + age / 90 - 0.6 * (employment == "part-time"), 0.25)).round(-2)
    burden = random.beta(3, 7, count)
    years_employed = ((age - 18) * random.beta(2, 4, count)).round()
    odds = 1.6 + (0.3 - burden) * 20 + (years_employed - 8) / 4
    if scene.new_answers:
        odds -= 6 * (employment == "self-employed")
    return pl.DataFrame(
        {
            "age": age.astype(int),
            "employment": employment,
            "years_employed": years_employed.astype(int),
            "income": income,
            "amount": (income * burden).round(-2),
            "channel": random.choice(list(CHANNELS), count, p=list(CHANNELS.values())),
            "label": np.where(random.logistic(size=count) < odds, "repaid", "defaulted"),
        }
    )


def _inputs(records: pl.DataFrame) -> Any:
    employments = [(pl.col("employment") == name).alias(name) for name in EMPLOYMENTS]
    burden = (pl.col("amount") / pl.col("income")).alias("burden")
    return records.select("age", "years_employed", "income", burden, *employments).cast(pl.Float64).to_numpy()
