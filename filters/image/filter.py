"""The filter for one image field."""

from collections.abc import Sequence
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from filters.arrays import Floats, Integers
from filters.image.looks import Look, look_at
from filters.image.model import ImageModel
from filters.image.rules import broken_rules, most_pixels
from filters.image.settings import ImageSettings
from filters.image.source import FORMATS, ImageFault, image_folder, open_image
from filters.media import findings_of
from filters.records import Records
from filters.verdicts import Signal, Verdicts

Seen = Look | str | None  # an image, why a value is none, or a missing value

NO_IMAGE = "no image"
WATCHED = ("short_side", "long_side", "brightness", "colour", "detail", "sharpness")


def examine(value: str | None, settings: ImageSettings, folder: Path) -> Seen:
    if value is None or not value.strip():
        return None
    try:
        return look_at(open_image(value.strip(), image_folder(settings, folder), most_pixels(settings)))
    except ImageFault as fault:
        return str(fault)


class ImageFilter:
    def __init__(self, field: str, settings: ImageSettings, model: ImageModel, folder: Path) -> None:
        self.field, self.settings, self.model, self.folder = field, settings, model, folder
        # Decoding is nearly all of the work, and a batch may be both judged and embedded.
        self._seen: WeakKeyDictionary[Records, list[Seen]] = WeakKeyDictionary()

    def judge(self, records: Records) -> Verdicts:
        images = self._examine(records)
        return self.conclude(images, records.words(self.field).codes, held_out=[False] * len(images))

    def embed(self, records: Records) -> Floats:
        """Points about 1 from the origin, which stands for no image."""
        images = self._examine(records)
        points = np.zeros((len(images), len(self.model.centre)), np.float32)
        for place, image in enumerate(images):
            if isinstance(image, Look):
                points[place] = self.model.point(image.features)
        return points[records.words(self.field).codes]

    def conclude(self, images: Sequence[Seen], codes: Integers, held_out: Sequence[bool]) -> Verdicts:
        """`codes` holds each row's place in `images`. Those that are `held_out` are not compared with themselves."""
        looks = [image if isinstance(image, Look) else None for image in images]
        novelty = np.array([self._novelty(look, own) for look, own in zip(looks, held_out, strict=True)], float)
        broken = [self._broken(image, strangeness) for image, strangeness in zip(images, novelty, strict=True)]
        formats = np.array([FORMATS.index(look.format) if look else len(FORMATS) for look in looks], int)
        measured = {name.replace("_", " "): [getattr(look, name, np.nan) for look in looks] for name in WATCHED}
        signals = [
            Signal(f"format of {self.field}", self.field, formats[codes], [*FORMATS, NO_IMAGE]),
            *(
                Signal(f"{name} of {self.field}", self.field, np.array(values, float)[codes])
                for name, values in {**measured, "novelty": novelty}.items()
            ),
        ]
        findings = findings_of(self.field, {row: broken[code] for row, code in enumerate(codes.tolist())})
        return Verdicts(len(codes), findings, np.nan_to_num(novelty)[codes], signals)

    def _examine(self, records: Records) -> list[Seen]:
        if records not in self._seen:
            values = records.words(self.field).distinct
            self._seen[records] = [examine(value, self.settings, self.folder) for value in values]
        return self._seen[records]

    def _novelty(self, look: Look | None, held_out: bool) -> float:
        if look is None or self.model.scale is None:
            return np.nan
        remoteness = self.model.remoteness(self.model.point(look.features), skip_nearest=held_out)
        return (remoteness - self.model.scale.mean) / self.model.scale.spread

    def _broken(self, image: Seen, novelty: float) -> dict[str, str]:
        if not isinstance(image, Look):
            return {"readable_image": image} if image else {}
        messages, scale = broken_rules(self.settings, image), self.model.scale
        if scale and novelty > scale.limit:
            messages["unlike"] = (
                f"is unlike the known images: its novelty is {novelty:.1f}, above the limit of {scale.limit:.1f}"
            )
        return messages
