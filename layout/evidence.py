"""Each box with its verdict, kept for the report. It is stored, so add fields with defaults and change none."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from parserig.layout.boxes import Truth
from parserig.layout.image_places import ImagePlaces
from parserig.layout.kernels.interface import Side
from parserig.layout.scoring import Score

MOST_PAGES = 20_000
# Boxes are kept in these parts of their page's width and height.
GRID = 10_000


class Columns(Struct, frozen=True):
    # Little-endian int16, six to a box: x, y, width, height, class, verdict.
    boxes: bytes
    # Page `i` has the boxes from `starts[i]` up to `starts[i + 1]`.
    starts: list[int]

    @property
    def rows(self) -> NDArray[np.int16]:
        return np.frombuffer(self.boxes, "<i2").reshape(-1, 6)

    def on_page(self, page: int) -> NDArray[np.int16]:
        return self.rows[self.starts[page] : self.starts[page + 1]]


class LayoutEvidence(Struct, frozen=True):
    images: ImagePlaces
    domains: list[str | None]
    truth: Columns
    predictions: Columns


def _columns(side: Side, sizes: NDArray[np.float64]) -> Columns:
    starts = side.starts[: len(sizes) + 1]
    rows = slice(starts[-1])
    boxes = np.empty((starts[-1], 6), "<i2")
    with np.errstate(all="ignore"):
        scales = np.repeat(np.tile(GRID / sizes, 2), np.diff(starts), axis=0)
        boxes[:, :4] = (side.xywh[rows] * scales).clip(-3 * GRID, 3 * GRID)
    boxes[:, 4], boxes[:, 5] = side.labels[rows], side.verdicts[rows]
    return Columns(boxes.tobytes(), starts.tolist())


def evidence_of(truth: Truth, scored: Score) -> LayoutEvidence:
    sizes = truth.sizes[:MOST_PAGES]
    sides = (_columns(side, sizes) for side in (scored.truth, scored.predictions))
    return LayoutEvidence(truth.images.only(range(len(sizes))), truth.domains[:MOST_PAGES], *sides)
