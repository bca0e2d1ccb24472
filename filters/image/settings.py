"""The rules for one image field."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from filters.settings import Section

Format = Literal["BMP", "GIF", "JPEG", "PNG", "TIFF", "WEBP"]
Paper = Literal["A3", "A4", "A5", "A6", "letter", "legal"]


class ImageSettings(Section):
    folder: str | None = Field(None, description="Where images that are given by path lie, relative to this file.")
    formats: list[Format] | None = Field(None, description="The formats that are allowed.")
    short_side: tuple[int, int] | None = Field(None, description="The least and most pixels on the shorter side.")
    long_side: tuple[int, int] | None = Field(None, description="The least and most pixels on the longer side.")
    paper: Paper | None = Field(None, description="The size of the page that each image shows, either way up.")
    min_dpi: PositiveInt | None = Field(None, description="The lowest resolution on that paper, such as 300.")
    min_detail: float = Field(0, ge=0, le=1, description="An image with less of its area marked is blank.")
    min_sharpness: float = Field(0, ge=0, le=1, description="An image with softer edges is blurred; 1 is crisp.")

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if (self.paper is None) != (self.min_dpi is None):
            raise ValueError("`paper` and `min_dpi` go together, as in `paper: A4, min_dpi: 300`")
        for name, bounds in (("short_side", self.short_side), ("long_side", self.long_side)):
            if bounds and bounds[0] > bounds[1]:
                raise ValueError(f"{name} is {list(bounds)}, but the least comes first")
        return self
