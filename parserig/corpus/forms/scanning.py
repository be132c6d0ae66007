"""A page as an office scanner gives it back."""

from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from parserig.core.render import Pixels
from parserig.corpus.forms.blank import Box


@dataclass(frozen=True)
class Scanner:
    dpi: int
    degrees: float
    # In pixels.
    blur: float
    # In grey levels.
    noise: float
    paper: int
    jpeg_quality: int
    seed: int

    def _matrix(self, width: float, height: float) -> NDArray[np.float64]:
        """It turns the page, and shrinks it so that no corner is lost."""
        turn = np.radians(abs(self.degrees))
        scale = 1 / (np.cos(turn) + np.sin(turn) * max(width / height, height / width))
        return np.asarray(cv2.getRotationMatrix2D((width / 2, height / 2), self.degrees, scale), np.float64)

    def moved(self, box: Box, width: float, height: float) -> Box:
        corners = np.array([(x, y, 1) for x in (box.x0, box.x1) for y in (box.y0, box.y1)])
        places = corners @ self._matrix(width, height).T
        return Box(*places.min(axis=0).tolist(), *places.max(axis=0).tolist())

    def scan(self, grey: Pixels) -> bytes:
        height, width = grey.shape
        turned = cv2.warpAffine(grey, self._matrix(width, height), (width, height), borderValue=(255,))
        soft = cv2.GaussianBlur(turned, (0, 0), self.blur)
        noise = np.random.default_rng(self.seed).standard_normal(grey.shape, np.float32) * self.noise
        seen = (soft * np.float32((self.paper - 25) / 255) + 25 + noise).clip(0, 255).astype(np.uint8)
        return as_jpeg(seen, self.jpeg_quality)


def as_jpeg(pixels: Pixels, quality: int) -> bytes:
    packed = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", packed, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def choose_scanner(rng: Random) -> Scanner:
    return Scanner(
        dpi=rng.choice((120, 150)),
        degrees=rng.choice((-1, 1)) * rng.uniform(0.4, 2),
        blur=rng.uniform(0.55, 0.85),
        noise=rng.uniform(4, 10),
        paper=rng.randint(228, 246),
        jpeg_quality=rng.randint(35, 60),
        seed=rng.getrandbits(64),
    )
