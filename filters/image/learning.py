"""Learning the filter for one image field."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from filters.errors import InputError
from filters.image.filter import ImageFilter, examine
from filters.image.looks import PARTS, Look
from filters.image.model import ImageModel, Scale
from filters.image.rules import propose_rules
from filters.image.settings import ImageSettings
from filters.media import novelty_limit
from filters.records import Records
from filters.verdicts import Verdicts

MOST_EXAMPLES = 2_000
FEWEST_IMAGES = 20  # distinct ones, to set a limit by
REFUSED_SHARE = 0.003
LEAST_FEATURE_SPREAD = 0.01  # a feature that never varied in the reference must not outweigh all others
LEAST_SPREAD = 0.1  # of remoteness
SEED = 0


def learn_image(
    field: str, reference: Records, settings: ImageSettings | None, folder: Path
) -> tuple[ImageSettings, ImageModel, Verdicts, list[str]]:
    settings, column = settings or ImageSettings(), reference.words(field)
    images = [examine(value, settings, folder) for value in column.distinct]
    looks = {place: image for place, image in enumerate(images) if isinstance(image, Look)}
    faults = [image for image in images if isinstance(image, str)]
    if faults and not looks:
        raise InputError(f"the reference has no readable image. Its first {field} {faults[0]}.")

    # One file may lie under several names.
    distinct = list({look.features.tobytes(): place for place, look in looks.items()}.values())
    chosen = np.random.default_rng(SEED).permutation(distinct)[:MOST_EXAMPLES].tolist()
    model = _model([looks[place] for place in chosen])
    notes = [f"{field}: images are compared with {len(chosen):,} from the reference."]
    if looks:
        settings = propose_rules(settings, list(looks.values()))
    if faults:
        notes.append(f"{field}: {len(faults):,} of the reference's images cannot be read. The first {faults[0]}.")
    if model.scale is None:
        notes.append(f"{field}: unusual images cannot be told from fewer than {FEWEST_IMAGES} distinct ones.")

    # An image that the reference repeats would be among the examples even without this row.
    held_out = (np.isin(np.arange(len(images)), chosen) & (np.bincount(column.codes) == 1)).tolist()
    verdicts = ImageFilter(field, settings, model, folder).conclude(images, column.codes, held_out)
    return settings, model, verdicts, notes


def _model(looks: Sequence[Look]) -> ImageModel:
    features = np.array([look.features for look in looks] or [np.zeros(sum(PARTS))], np.float32)
    # Each part has the same say, however many numbers it takes.
    crowding = np.sqrt(len(PARTS) * np.repeat(PARTS, PARTS), dtype=np.float32)
    centre, units = features.mean(axis=0), np.hypot(features.std(axis=0), LEAST_FEATURE_SPREAD) * crowding
    model = ImageModel(centre, units, (features - centre) / units)
    if len(looks) >= FEWEST_IMAGES:
        remoteness = np.array([model.remoteness(point, skip_nearest=True) for point in model.examples])
        mean, spread = float(remoteness.mean()), max(float(remoteness.std()), LEAST_SPREAD)
        model.scale = Scale(mean, spread, float(novelty_limit((remoteness - mean) / spread, REFUSED_SHARE)))
    return model
