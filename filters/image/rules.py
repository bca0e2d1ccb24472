"""An image's plain rules: proposing them from the reference, and checking them."""

import math
from collections.abc import Sequence

import numpy as np

from filters.image.looks import Look
from filters.image.settings import ImageSettings, Paper
from filters.image.source import MOST_PIXELS

MILLIMETRES_PER_INCH = 25.4
PAPER_MILLIMETRES: dict[Paper, tuple[float, float]] = {
    "A3": (297, 420),
    "A4": (210, 297),
    "A5": (148, 210),
    "A6": (105, 148),
    "letter": (215.9, 279.4),
    "legal": (215.9, 355.6),
}

RARE = 0.005  # a smaller share of the reference may itself be faulty, and sets no bound
SIZE_ROOM = (1.1, 2.0)  # sizes are widened by as much as they vary, within these factors
DETAIL_ROOM = 0.25
MOST_DETAIL_ASKED = 0.005
SHARPNESS_ROOM = 0.75
ALWAYS_DECODED = 16_000_000  # pixels
DECODING_ROOM = 4  # times the largest area allowed


def propose_rules(settings: ImageSettings, looks: Sequence[Look]) -> ImageSettings:
    """Fills in the rules that the settings do not mention."""
    least_detail, least_sharpness = np.quantile([(look.detail, look.sharpness) for look in looks], RARE, axis=0)
    proposed = {
        "formats": sorted({look.format for look in looks}),
        "short_side": _size_bounds([look.short_side for look in looks]),
        "long_side": _size_bounds([look.long_side for look in looks]),
        "min_detail": round(min(float(least_detail) * DETAIL_ROOM, MOST_DETAIL_ASKED), 5),
        "min_sharpness": round(float(least_sharpness) * SHARPNESS_ROOM, 2),
    }
    return ImageSettings.model_validate(proposed | settings.model_dump(exclude_unset=True))


def _size_bounds(sides: Sequence[int]) -> tuple[int, int]:
    least, most = np.quantile(sides, [RARE, 1 - RARE])
    room = np.clip(most / least, *SIZE_ROOM)
    return math.floor(least / room), math.ceil(most * room)


def most_pixels(settings: ImageSettings) -> int:
    """A huge image that is also far beyond the size rules is not worth decoding."""
    if settings.short_side is None or settings.long_side is None:
        return MOST_PIXELS
    return min(max(DECODING_ROOM * settings.short_side[1] * settings.long_side[1], ALWAYS_DECODED), MOST_PIXELS)


def broken_rules(settings: ImageSettings, look: Look) -> dict[str, str]:
    """A message for each assumption that the image breaks."""
    messages, size = {}, f"{look.short_side} x {look.long_side} pixels"
    if settings.formats is not None and look.format not in settings.formats:
        messages["format"] = f"is {look.format}; allowed: {', '.join(settings.formats)}"
    sides = (("shorter", look.short_side, settings.short_side), ("longer", look.long_side, settings.long_side))
    for name, pixels, bounds in sides:
        if bounds and not bounds[0] <= pixels <= bounds[1]:
            messages["size"] = f"has {size}; its {name} side must have {bounds[0]} to {bounds[1]}"
    if settings.paper and settings.min_dpi:
        short, long = (
            round(side / MILLIMETRES_PER_INCH * settings.min_dpi) for side in PAPER_MILLIMETRES[settings.paper]
        )
        if look.short_side < short or look.long_side < long:
            messages["dpi"] = f"has {size}; {settings.paper} at {settings.min_dpi} DPI needs {short} x {long}"
    if look.detail < settings.min_detail:
        messages["blank"] = f"is blank: {look.detail:.3%} of it is marked, and {settings.min_detail:.3%} must be"
    elif look.sharpness < settings.min_sharpness:
        messages["blurred"] = f"is blurred: its sharpness is {look.sharpness:.2f}, below {settings.min_sharpness:.2f}"
    return messages
