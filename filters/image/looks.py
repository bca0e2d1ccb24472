"""What an image looks like, in numbers that do not depend on its resolution."""

from typing import NamedTuple

import numpy as np

from filters.arrays import Floats, Integers
from filters.image.pillow import Image, ImageChops, ImageFilter
from filters.image.source import decode, format_of

WORKING_SIDE = 1200  # pixels; larger images are shrunk to this
LEVELS = 256
GRAIN_RADIUS = 1  # smooths away a scanner's noise
PAPER_RADIUS = 16  # smooths away all but the lighting
FAINTEST_MARK = 12  # grey levels
EDGE_WIDTH = 6  # pixels within which even a soft edge is complete
STRONGEST_SHARE = 0.002  # of the pixels: the edges by which sharpness is judged

SKETCH_SIDE = 256
LAYOUT_CELLS = 8
TONES = 8
HUES = 12
FAINTEST_COLOUR = 32  # levels between a pixel's brightest and darkest channels
ANGLES = 8
STROKE_SIDES = (256, 128, 64)
STROKE_CELLS = 16

# How many numbers each part of `Look.features` has: layout, tones, hues and strokes.
PARTS = (LAYOUT_CELLS**2, TONES, HUES, 2 * ANGLES * len(STROKE_SIDES))


class Look(NamedTuple):
    format: str
    short_side: int
    long_side: int
    brightness: float
    colour: float  # the share of pixels that have one
    detail: float  # the share that stand out from their surroundings
    sharpness: float
    features: Floats  # each from 0 to about 1


def look_at(image: Image.Image) -> Look:
    kind, (short_side, long_side) = format_of(image), sorted(image.size)
    image = decode(image)
    image.thumbnail((WORKING_SIDE, WORKING_SIDE), Image.Resampling.BOX, reducing_gap=None)
    grey, sketch = image.convert("L"), image.resize((SKETCH_SIDE, SKETCH_SIDE), Image.Resampling.BOX)
    layout, hues = _levels(grey, LAYOUT_CELLS).ravel(), _hues(sketch)
    tones = np.reshape(grey.histogram(), (TONES, -1)).sum(axis=1) / (grey.width * grey.height)
    strokes = [_strokes(_levels(sketch.convert("L"), side)) for side in STROKE_SIDES]
    # Square roots let a small stamp count beside a whole page of text.
    features = np.concatenate([layout, np.sqrt(np.concatenate([tones, hues, *strokes]))]).astype(np.float32)
    return Look(
        kind, short_side, long_side, float(layout.mean()), float(hues.sum()), _detail(grey), _sharpness(grey), features
    )


def _levels(grey: Image.Image, side: int) -> Floats:
    return np.asarray(grey.resize((side, side), Image.Resampling.BOX), np.float32) / (LEVELS - 1)


def _detail(grey: Image.Image) -> float:
    marks, paper = (grey.filter(ImageFilter.BoxBlur(radius)) for radius in (GRAIN_RADIUS, PAPER_RADIUS))
    return sum(ImageChops.difference(marks, paper).histogram()[FAINTEST_MARK:]) / (grey.width * grey.height)


def _sharpness(grey: Image.Image) -> float:
    """How much of the strongest edges' rise comes within one pixel, across or down, whichever is softer."""
    levels = np.asarray(grey, np.int16)
    ratios = [1.0]
    for lines in (levels, levels.T):
        if len(lines) > EDGE_WIDTH and (rise := _strongest_rise(lines, EDGE_WIDTH)) >= FAINTEST_MARK:
            ratios.append(_strongest_rise(lines, 1) / rise)
    return min(ratios)


def _strongest_rise(lines: Integers, distance: int) -> float:
    rises = np.abs(lines[distance:] - lines[:-distance]).ravel("K")
    counts = np.bincount(rises, minlength=LEVELS)[::-1]
    taken = np.diff(np.minimum(counts.cumsum(), STRONGEST_SHARE * len(rises)), prepend=0)
    return float(np.average(np.arange(LEVELS)[::-1], weights=taken))


def _hues(sketch: Image.Image) -> Floats:
    """The share of the pixels that have each hue."""
    hue, saturation, value = np.asarray(sketch.convert("RGB").convert("HSV"), np.int32).reshape(-1, 3).T
    coloured = saturation * value >= FAINTEST_COLOUR * (LEVELS - 1)
    shares: Floats = np.bincount(np.rint(hue[coloured] * HUES / LEVELS).astype(int) % HUES, minlength=HUES) / len(hue)
    return shares


def _strokes(levels: Floats) -> Floats:
    """The strength of edges at each angle: over the whole image, and where it is greatest, wherever that is."""
    down, across = np.gradient(levels)
    angles = np.rint(np.arctan2(down, across) * ANGLES / np.pi).astype(int) % ANGLES
    bands = np.arange(len(levels)) * STROKE_CELLS // len(levels)
    places = (bands[:, None] * STROKE_CELLS + bands) * ANGLES + angles
    totals = np.bincount(places.ravel(), np.hypot(down, across).ravel(), STROKE_CELLS**2 * ANGLES)
    cells = totals.reshape(STROKE_CELLS, STROKE_CELLS, ANGLES) * STROKE_CELLS**2 / levels.size
    # Overlapping blocks of four cells, so that a mark on a border between cells is not halved.
    blocks = (cells[1:, 1:] + cells[1:, :-1] + cells[:-1, 1:] + cells[:-1, :-1]) / 4
    return np.concatenate([cells.mean(axis=(0, 1)), blocks.max(axis=(0, 1))])
