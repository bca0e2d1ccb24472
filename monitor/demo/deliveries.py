"""A courier whose model predicts how many minutes a delivery takes."""

from typing import Any, ClassVar

import numpy as np
import polars as pl
from sklearn.linear_model import HuberRegressor, LinearRegression

from filters.settings import Columns
from monitor.demo.story import Scene

MINUTES_PER_KILOMETRE = {"bike": 3.6, "scooter": 2.4, "van": 2.9}
CANARY_SHARE = 0.1


class Deliveries:
    name = "deliveries"
    columns = Columns(id="id", time="time", prediction="prediction", label="label", version="model_version")
    per_second = 200
    labelled_share = 1.0
    gate_options: ClassVar[dict[str, Any]] = {}

    def __init__(self, random: np.random.Generator) -> None:
        self.ground_truth = _trips(4_000, random)
        inputs, minutes = _inputs(self.ground_truth), self.ground_truth["label"].to_numpy()
        self._model, self._canary = LinearRegression().fit(inputs, minutes), HuberRegressor().fit(inputs, minutes)

    def edit(self, settings: dict[str, Any]) -> None:
        settings["accuracy"] = {"labels_due_days": 1}

    def serve(self, count: int, random: np.random.Generator, scene: Scene) -> pl.DataFrame:
        trips, is_canary = _trips(count, random), random.random(count) < CANARY_SHARE * scene.new_crowd
        minutes = np.where(is_canary, self._canary.predict(_inputs(trips)), self._model.predict(_inputs(trips)))
        return trips.with_columns(prediction=minutes.round(1), model_version=np.where(is_canary, "v2", "v1"))


def _trips(count: int, random: np.random.Generator) -> pl.DataFrame:
    vehicle = pl.Series(random.choice(list(MINUTES_PER_KILOMETRE), count))
    kilometres = (random.gamma(3, 1.2, count) * np.where(vehicle == "van", 2, 1)).round(1)
    parcels = 1 + random.poisson(np.where(vehicle == "van", 4, 0.5))
    usual = 6 + parcels + kilometres * vehicle.replace_strict(MINUTES_PER_KILOMETRE).to_numpy()
    minutes = (usual * random.lognormal(0, 0.12, count)).round(1)
    return pl.DataFrame({"vehicle": vehicle, "kilometres": kilometres, "parcels": parcels, "label": minutes})


def _inputs(trips: pl.DataFrame) -> Any:
    by_vehicle = [(pl.col("kilometres") * (pl.col("vehicle") == name)).alias(name) for name in MINUTES_PER_KILOMETRE]
    return trips.select("parcels", *by_vehicle).to_numpy()
