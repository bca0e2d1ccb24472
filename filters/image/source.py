"""From a record's value to an image: base64, a data URI, or a path under one folder. Nothing is ever fetched."""

import base64
import os
import re
from io import BytesIO
from pathlib import Path
from typing import get_args

from filters.image.pillow import Image, ImageOps
from filters.image.settings import Format, ImageSettings

MOST_BYTES = 50_000_000
MOST_PIXELS = 50_000_000  # an A4 page at 600 DPI has 35 million
LONGEST_SIDE = 65_535  # as in JPEG; each row has a cost, however short it is
LONGEST_PATH = 1024
FORMATS: tuple[str, ...] = get_args(Format)  # Pillow knows more, and hands some of them to other programs

_DATA_URI = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
_URL = re.compile(r"[a-z][a-z0-9+.-]{1,30}://", re.IGNORECASE)
_URL_SAFE_ALPHABET = str.maketrans("-_", "+/", " \t\r\n=")


class ImageFault(Exception):
    """Why a value is no usable image, in words that follow the field's name."""


def image_folder(settings: ImageSettings, folder: Path) -> Path | None:
    """`folder` is that of the settings file."""
    return None if settings.folder is None else folder / Path(settings.folder).expanduser()


def image_content(value: str, folder: Path | None) -> tuple[bytes, str]:
    """The image as bytes that a browser can show, with their media type. The type comes from the bytes alone."""
    content = _read(value, folder)
    image = _identify(content, MOST_PIXELS)
    if format_of(image) != "TIFF":
        return content, Image.MIME[format_of(image)]
    converted = BytesIO()
    decode(image).save(converted, "PNG", compress_level=1)
    return converted.getvalue(), "image/png"


def open_image(value: str, folder: Path | None, most_pixels: int) -> Image.Image:
    """Only the header has been read."""
    return _identify(_read(value, folder), most_pixels)


def format_of(image: Image.Image) -> str:
    return "JPEG" if image.format == "MPO" else str(image.format)  # cameras' JPEGs with a second picture inside


def decode(image: Image.Image) -> Image.Image:
    """The first frame as it would be shown: upright, on white, in 8-bit grey or colour."""
    try:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I;16"):
            return image.convert("I").point(lambda level: level / 257).convert("L")
        if image.has_transparency_data:
            return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
        return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")
    except Exception as error:  # damaged data fails each decoder in its own way
        raise ImageFault(f"is a corrupt {format_of(image)} image: {error}") from None


def _identify(content: bytes, most_pixels: int) -> Image.Image:
    try:
        image = Image.open(BytesIO(content), formats=FORMATS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise ImageFault(f"has far over {MOST_PIXELS:,} pixels, and may be a decompression bomb") from None
    except Exception:
        raise ImageFault(f"is corrupt, or in none of the formats {', '.join(FORMATS)}") from None
    if image.width * image.height > most_pixels or max(image.size) > LONGEST_SIDE:
        raise ImageFault(
            f"has {image.width} x {image.height} pixels and may be a decompression bomb: "
            f"at most {most_pixels:,} are decoded, and {LONGEST_SIDE:,} a side"
        )
    return image


def _read(value: str, folder: Path | None) -> bytes:
    if _URL.match(value):
        raise ImageFault("is a URL, and those are never fetched. Send base64, or a path under the image folder")
    if prefix := _DATA_URI.match(value):
        return _from_base64(value[prefix.end() :])
    # Base64 has no full stop, so most paths show what they are.
    if len(value) <= LONGEST_PATH and ("." in value or (folder and os.path.isfile(folder / value))):
        return _from_path(value, folder)
    return _from_base64(value)


def _from_base64(text: str) -> bytes:
    _refuse_large(len(text) * 3 // 4)
    letters = text.translate(_URL_SAFE_ALPHABET)
    try:
        return base64.b64decode(letters + "=" * (-len(letters) % 4), validate=True)
    except ValueError:
        raise ImageFault("is neither valid base64 nor the path of a file in the image folder") from None


def _from_path(name: str, folder: Path | None) -> bytes:
    if folder is None:
        raise ImageFault("looks like a path, but no image folder is set")
    try:
        path = (folder / name).resolve()
        if path.is_relative_to(folder.resolve()) and path.is_file():
            _refuse_large(path.stat().st_size)
            return path.read_bytes()
    except (OSError, RuntimeError, ValueError) as error:  # no permission, a loop of links, a null byte
        raise ImageFault(f"is a path that cannot be read ({type(error).__name__})") from None
    # One answer for both, so that it tells nothing about files elsewhere.
    raise ImageFault("is a path to no file, or to one outside the image folder")


def _refuse_large(size: int) -> None:
    if size > MOST_BYTES:
        raise ImageFault(f"has {size:,} bytes, and at most {MOST_BYTES:,} are read")
