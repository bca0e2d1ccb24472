"""Opens the filters of text and image fields. Their libraries are imported only by models that have such fields."""

from pathlib import Path
from typing import Protocol

from filters.arrays import Floats
from filters.assumptions import Assumptions
from filters.image.settings import ImageSettings
from filters.model import Media
from filters.records import Records
from filters.settings import Columns
from filters.text.settings import TextSettings
from filters.verdicts import Verdicts


class LearnedFilter(Protocol):
    def judge(self, records: Records) -> Verdicts:
        """Its novelty is a z-score among held-out reference records."""

    def embed(self, records: Records) -> Floats:
        """Points of about unit length, in which near means alike."""


def open_media(media: Media, assumptions: Assumptions, columns: Columns, folder: Path) -> dict[str, LearnedFilter]:
    filters: dict[str, LearnedFilter] = {}
    texts = {name: rules.text for name, rules in assumptions.fields.items()}
    images = {name: rules.image for name, rules in assumptions.fields.items()}
    for name, text_model in media.texts.items():
        from filters.text.filter import TextFilter

        filters[name] = TextFilter(name, texts.get(name) or TextSettings(), text_model, columns, folder)
    for name, image_model in media.images.items():
        from filters.image.filter import ImageFilter

        filters[name] = ImageFilter(name, images.get(name) or ImageSettings(), image_model, folder)
    return filters
