"""What users may choose about drift alarms."""

from pydantic import Field

from filters.settings import Section


class DriftSettings(Section):
    min_effect: float = Field(
        0.1,
        ge=0.01,
        le=0.5,
        description="Smaller changes raise no alarm. In standard deviations: 0.2 is small, 0.8 large.",
    )
    ignore: list[str] = Field([], description="Fields that are expected to move, such as a month. They raise no alarm.")
