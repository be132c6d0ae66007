"""A page as the PNG that a model is sent: drawn once at its final size, and packed fast without loss."""

import base64
import io
import math

import cv2
import numpy as np
from PIL import Image

from parserig.core.render import MAX_RENDER_PIXELS, Pages, Pixels, Size, shows_nothing
from parserig.serving.recipe import Picture

# Qwen's image processor, which most parsers use, refuses sides in a ratio above 200. This leaves room for rounding.
MAX_ASPECT = 100
# Choosing a filter for each row is most of an encoder's time, and pages of text pack as well without.
_FAST_PNG = (cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE)

# Pages are prepared side by side in processes. A thread per core in each would only spin.
cv2.setNumThreads(1)


def within_aspect(width: float, height: float) -> tuple[float, float]:
    """A sliver is stretched. Boxes are fractions of each side, so they still hold."""
    return max(width, height / MAX_ASPECT), max(height, width / MAX_ASPECT)


def size_at(pages: Pages, index: int, longest_side: float) -> Size:
    """The page's proportions with this longest side, or less where that would be oversized."""
    width, height = within_aspect(*pages.size(index))
    scale = min(longest_side / max(width, height), math.sqrt(MAX_RENDER_PIXELS / (width * height)))
    return max(1, round(width * scale)), max(1, round(height * scale))


def _grey_and_png(pixels: Pixels) -> tuple[Image.Image, bytes]:
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    # A page without any colour packs in a third of the time as grey.
    packed = grey
    if pixels.ndim == 3 and cv2.norm(pixels, cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), cv2.NORM_INF):
        packed = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return Image.fromarray(grey), cv2.imencode(".png", packed, _FAST_PNG)[1].tobytes()


def png_of(pages: Pages, index: int, longest_side: int) -> tuple[bytes, Size]:
    size = size_at(pages, index, longest_side)
    return _grey_and_png(pages.pixels(index, size))[1], size


def data_url(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def picture_of(pages: Pages, index: int, size: Size) -> Picture:
    grey, png = _grey_and_png(pages.pixels(index, size))
    return Picture(data_url(png), size, shows_nothing(grey))


def turned(picture: Picture, degrees: int) -> Picture:
    """Counter-clockwise, by a multiple of 90 degrees."""
    if not degrees % 360:
        return picture
    with Image.open(io.BytesIO(base64.b64decode(picture.url.partition(",")[2]))) as image:
        upright = image.rotate(degrees, expand=True)
    return Picture(data_url(_grey_and_png(np.asarray(upright))[1]), upright.size, picture.blank)
