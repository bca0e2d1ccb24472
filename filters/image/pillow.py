"""Pillow, or a message that says how to get it."""

from filters.errors import InputError

try:
    from PIL import Image, ImageChops, ImageFilter, ImageOps
except ImportError:
    raise InputError("image fields need the `image` extra. Install driftgate with it.") from None

__all__ = ["Image", "ImageChops", "ImageFilter", "ImageOps"]
