"""How the labelling page checks people's work."""

from pydantic import Field

from filters.settings import Section


class LabellingSettings(Section):
    known_share: float = Field(0.1, ge=0, le=0.5, description="The share of a person's records whose answer is known.")
    second_share: float = Field(0.1, ge=0, le=1, description="The share of labelled records that a second person gets.")
