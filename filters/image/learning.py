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

MOST_EXAMPLES = 2_000  # from the reference, and as many from the ground truth
LATEST_EXAMPLES = 1_000  # of a larger ground truth, whose harvested images come last
FEWEST_IMAGES = 20  # distinct ones, to set a limit by
REFUSED_SHARE = 0.003
LEAST_FEATURE_SPREAD = 0.01  # a feature that never varied in the reference must not outweigh all others
LEAST_SPREAD = 0.1  # of remoteness
SEED = 0


def learn_image(
    field: str, reference: Records, settings: ImageSettings | None, folder: Path, ground_truth: Records | None = None
) -> tuple[ImageSettings, ImageModel, Verdicts, list[str]]:
    settings, column = settings or ImageSettings(), reference.words(field)
    images = [examine(value, settings, folder) for value in column.distinct]
    looks = {place: image for place, image in enumerate(images) if isinstance(image, Look)}
    faults = [image for image in images if isinstance(image, str)]
    if faults and not looks:
        raise InputError(f"the reference has no readable image. Its first {field} {faults[0]}.")

    # One file may lie under several names.
    distinct = {look.features.tobytes(): place for place, look in looks.items()}
    chosen = np.random.default_rng(SEED).permutation(list(distinct.values()))[:MOST_EXAMPLES].tolist()
    trained = [examine(value, settings, folder) for value in _training_values(ground_truth, field, column.distinct)]
    by_features = {image.features.tobytes(): image for image in trained if isinstance(image, Look)}
    further = [look for features, look in by_features.items() if features not in distinct]
    model = _model([looks[place] for place in chosen], further)
    also = f" and {len(further):,} more from the ground truth" * (ground_truth is not None)
    notes = [f"{field}: images are compared with {len(chosen):,} from the reference{also}."]
    if looks:
        settings = propose_rules(settings, list(looks.values()))
    for source, examined in (("reference", images), ("ground truth", trained)):
        if faults := [image for image in examined if isinstance(image, str)]:
            notes.append(f"{field}: {len(faults):,} of the {source}'s images cannot be read. The first {faults[0]}.")
    if model.scale is None:
        notes.append(f"{field}: unusual images cannot be told from fewer than {FEWEST_IMAGES} distinct ones.")

    # An image that the reference repeats would be among the examples even without this row.
    held_out = (np.isin(np.arange(len(images)), chosen) & (np.bincount(column.codes) == 1)).tolist()
    verdicts = ImageFilter(field, settings, model, folder).conclude(images, column.codes, held_out)
    return settings, model, verdicts, notes


def _training_values(ground_truth: Records | None, field: str, known: Sequence[str | None]) -> list[str]:
    """Chosen before any is decoded, which is nearly all of the work."""
    passed_over, values = set(known), [] if ground_truth is None else ground_truth.texts(field)
    new = [value for value in dict.fromkeys(values) if value and value not in passed_over]
    earlier, latest = new[:-LATEST_EXAMPLES], new[-LATEST_EXAMPLES:]
    places = np.random.default_rng(SEED).permutation(len(earlier))[: MOST_EXAMPLES - LATEST_EXAMPLES]
    return [*(earlier[place] for place in places), *latest]


def _model(looks: Sequence[Look], trained: Sequence[Look]) -> ImageModel:
    """The limit comes from the reference's `looks` alone: a harvest is odder than the traffic."""
    features = np.array([look.features for look in (*looks, *trained)] or [np.zeros(sum(PARTS))], np.float32)
    # Each part has the same say, however many numbers it takes.
    crowding = np.sqrt(len(PARTS) * np.repeat(PARTS, PARTS), dtype=np.float32)
    centre, units = features.mean(axis=0), np.hypot(features.std(axis=0), LEAST_FEATURE_SPREAD) * crowding
    model = ImageModel(centre, units, (features - centre) / units)
    if len(looks) >= FEWEST_IMAGES:
        remoteness = np.array([model.remoteness(point, skip_nearest=True) for point in model.examples[: len(looks)]])
        mean, spread = float(remoteness.mean()), max(float(remoteness.std()), LEAST_SPREAD)
        model.scale = Scale(mean, spread, float(novelty_limit((remoteness - mean) / spread, REFUSED_SHARE)))
    return model
