"""What happens to the sample traffic, and when. The daemon is told none of it."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
import polars as pl

from filters.settings import Columns


@dataclass(frozen=True)
class Scene:
    seconds: float = 0
    narration: str = ""
    broken_feed: bool = False
    new_crowd: bool = False
    new_answers: bool = False


CALM = Scene()

STORY = (
    Scene(8, "Calm. The traffic is like the test sets, and labels come in some hours late."),
    Scene(6, "A faulty release of the loan form drops the income, or garbles the age, in one record of twelve.", True),
    Scene(10, "The form is mended."),
    Scene(
        10,
        "A campaign brings younger applicants, and the assistant's users start asking about new things. "
        "The courier tries a new version of its model on a tenth of its trips.",
        new_crowd=True,
    ),
    Scene(
        16,
        "A downturn: many of the self-employed stop repaying. Their applications look as they always did.",
        new_crowd=True,
        new_answers=True,
    ),
)


class Business(Protocol):
    """A trained model, and the world that it serves."""

    name: str
    columns: Columns
    per_second: int  # records, while the story runs
    labelled_share: float  # of the records, whose outcome becomes known
    gate_options: ClassVar[dict[str, Any]]
    ground_truth: pl.DataFrame

    def edit(self, settings: dict[str, Any]) -> None:
        """What its team changes in the model's section of the settings, after `init`."""
        ...

    def serve(self, count: int, random: np.random.Generator, scene: Scene) -> pl.DataFrame:
        """Fresh inputs with the model's predictions, and the right answers as `label`."""
        ...


CLASSIFIER_COLUMNS = Columns(id="id", time="time", prediction="prediction", confidence="confidence", label="label")


def classified(records: pl.DataFrame, classifier: Any, inputs: Any) -> pl.DataFrame:
    chances = classifier.predict_proba(inputs)
    prediction = classifier.classes_[chances.argmax(1)].tolist()
    return records.with_columns(prediction=pl.Series(prediction), confidence=chances.max(1).round(4))
