"""The form and frame of a file's boxes. They are declared, never guessed."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parserig.core.errors import InputError
from parserig.layout.formats.columns import corners_to_xywh

# Boxes that reach this far past the page, in this share of a file, are not just sloppy.
_OFF_PAGE = 1.05
_MANY = 0.1
_NEARLY_ALL = 0.95

Floats = NDArray[np.float64]


def is_off_page(xywh: Floats, sizes: Floats) -> NDArray[np.bool_]:
    return (xywh[:, 0] + xywh[:, 2] > sizes[:, 0] * _OFF_PAGE) | (xywh[:, 1] + xywh[:, 3] > sizes[:, 1] * _OFF_PAGE)


@dataclass(frozen=True)
class Declared:
    """What the user says of a file's boxes. The rest is taken as COCO has it, unless the boxes plainly differ."""

    box_format: str | None = None
    frame: str | None = None
    # How the options for this file begin.
    flag: str = "--"

    def _frame_size(self) -> tuple[float, float]:
        spelled = "1" if self.frame == "fractions" else str(self.frame).lower()
        if not (grid := re.fullmatch(r"([1-9]\d{0,8})(?:[x×]([1-9]\d{0,8}))?", spelled)):
            raise InputError(
                f"unknown frame {self.frame!r}; use pixels, fractions, a grid such as 1000, or WIDTHxHEIGHT"
            )
        return float(grid[1]), float(grid[2] or grid[1])

    def in_page_frame(self, boxes: Floats, sizes: Floats, path: Path) -> Floats:
        """x, y, width and height in the truth's units. `sizes` has the page size of each box."""
        if self.box_format not in (None, "xywh", "xyxy"):
            raise InputError(f"unknown box format {self.box_format!r}; use xywh or xyxy")
        if self.frame not in (None, "pixels"):
            boxes = boxes * np.tile(sizes / self._frame_size(), 2)
        if self.frame is None and boxes.max(initial=0) <= _OFF_PAGE and (boxes % 1).any() and sizes.min() > 10:
            raise InputError(
                f"{path}: every coordinate is below 1, so these look like fractions of the page and not pixels; "
                f"give {self.flag}frame fractions (or {self.flag}frame pixels to score them as they are)"
            )
        if self.box_format is None and len(boxes) and (off_page := is_off_page(boxes, sizes).mean()) > _MANY:
            fit_as_corners = ((boxes[:, 2:] > boxes[:, :2]) & (boxes[:, 2:] <= sizes * _OFF_PAGE)).all(axis=1)
            if fit_as_corners.mean() >= _NEARLY_ALL:
                raise InputError(
                    f"{path}: {off_page:.0%} of the boxes leave the page as x, y, width, height, and they fit it as "
                    f"corners; give {self.flag}box-format xyxy (or {self.flag}box-format xywh to keep them so)"
                )
        return corners_to_xywh(boxes) if self.box_format == "xyxy" else boxes
