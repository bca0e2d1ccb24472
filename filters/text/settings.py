"""The user's choices for one text field."""

from typing import Literal

from pydantic import Field

from filters.settings import Section

Method = Literal["auto", "embeddings", "lexical"]


class TextSettings(Section):
    method: Method = Field(
        "auto",
        description="How the next baseline compares texts: embeddings, lexical, or auto for embeddings if installed.",
    )
    model_folder: str | None = Field(
        None, description="A folder with the embedding model, relative to this file, to use in place of the model hub."
    )
