"""Bitmaps as small images inside a page."""

import base64
import io

import numpy as np
from PIL import Image

BRIGHTEST_INK = 32  # small counts are amounts of ink; an image's 0 to 255 is brightness
_LONGEST_SIDE = 48  # pixels, which keeps a page of a thousand photographs small


def thumbnails(pixels: np.ndarray, shape: tuple[int, int]) -> list[str]:
    """A data URL for each row of pixels, all on one scale of grey."""
    pixels = np.nan_to_num(pixels.astype(np.float64))
    low, high = min(pixels.min(), 0), pixels.max()
    shades = (pixels - low) / (high - low or 1)
    greys = np.rint(255 * (1 - shades if high <= BRIGHTEST_INK else shades)).astype(np.uint8)
    return [_data_url(Image.fromarray(row.reshape(shape))) for row in greys]


def _data_url(image: Image.Image) -> str:
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    stream = io.BytesIO()
    image.save(stream, "png")
    return "data:image/png;base64," + base64.b64encode(stream.getvalue()).decode()
