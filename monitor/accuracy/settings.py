"""What a team chooses about labels and accuracy."""

from typing import Literal, Self

from pydantic import Field, model_validator

from filters.settings import Section

DAY = 86_400.0

Task = Literal["classification", "regression", "extraction"]
Headline = Literal["accuracy", "recall", "precision", "mae"]


class Outcomes(Section):
    """For labels that are one-sided, such as chargebacks, which come for frauds only."""

    silence_means: str | None = Field(None, description="The class of a record that gets no label in time.")
    after_days: float | None = Field(None, gt=0, le=110, description="How long a label may take, in days.")
    never_for: list[str] = Field([], description="Predictions that never get an outcome, such as blocked payments.")

    @model_validator(mode="after")
    def _need_both(self) -> Self:
        if (self.silence_means is None) != (self.after_days is None):
            raise ValueError("give silence_means and after_days together, or neither")
        return self


class AccuracySettings(Section):
    label_rate: float | None = Field(None, gt=0, le=1, description="The share of records to pick for labelling.")
    labels_per_day: float | None = Field(None, gt=0, description="How many records to pick a day, if no label_rate.")
    label_reserve: int = Field(
        200,
        ge=0,
        description="Labels that are saved from label_rate in calm times, to be asked for when labels hint at concept "
        "drift. With 0 the rate is steady.",
    )
    labels_due_days: float = Field(
        7, gt=0, description="How long labels may take. After this long with none, accuracy is 'cannot tell'."
    )
    headline: Headline | None = Field(
        None,
        description="What the alarms watch. By default accuracy, mae for regression, and both recall and precision "
        "where positives are rare.",
    )
    tolerance: float | None = Field(
        None,
        ge=0,
        description="How much worse than the baseline is accepted. By default 0.02 of accuracy, 0.05 of recall or "
        "precision, and for mae 0.05 of its baseline value.",
    )
    commitment: float | None = Field(
        None, gt=0, description="The level of the headline metric that you promise: a floor, or for mae a ceiling."
    )
    careless_labels: float | None = Field(
        None,
        ge=0,
        le=0.2,
        description="The share of labels that may be wrong without counting as concept drift. By default 0.003, or a "
        "tenth of the model's error rate if that is less.",
    )
    outcomes: Outcomes = Field(Outcomes(), description="Set this where only one outcome is ever reported.")

    @property
    def has_budget(self) -> bool:
        return bool(self.label_rate or self.labels_per_day)

    @model_validator(mode="after")
    def _refuse_impossible_levels(self) -> Self:
        if self.headline not in (None, "mae") and max(self.commitment or 0, self.tolerance or 0) >= 1:
            raise ValueError(f"commitment and tolerance are shares of {self.headline}: write 0.9 for 90%")
        return self
