"""Made-up scans of invoices."""

import base64
import io

import numpy as np
from PIL import Image, ImageDraw

SIZE = (300, 424)


def invoice(seed, stamp=None):
    """`stamp` is the colour of a round stamp, somewhere on the page."""
    random = np.random.default_rng(seed)
    page = Image.new("RGB", SIZE, (int(random.integers(235, 256)),) * 3)
    pen = ImageDraw.Draw(page)
    pen.text((20, 20), f"INVOICE {seed}", "black")
    for line in range(random.integers(8, 20)):
        top, end = 70 + 16 * line, 20
        for width in random.integers(10, 35, random.integers(3, 7)).tolist():
            pen.rectangle((end, top, end + width, top + 3), "black")
            end += width + 6
    if stamp:
        left, top = random.integers(20, 220), random.integers(40, 340)
        pen.ellipse((left, top, left + 60, top + 60), outline=stamp, width=3)
    return page


def file_of(image, kind="PNG", **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def encoded(image, kind="PNG", **options):
    return base64.b64encode(image if isinstance(image, bytes) else file_of(image, kind, **options)).decode()
