"""The form and frame of predicted boxes. They are declared, never guessed."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from parserig.core.errors import InputError
from parserig.layout.formats.columns import corners_to_xywh

# Boxes that reach this far past the page, in this share of a file, are not just sloppy.
_OFF_PAGE = 1.05
_MANY = 0.1
_NEARLY_ALL = 0.95


def _frame_size(frame: str) -> tuple[float, float]:
    grid = re.fullmatch(r"([1-9]\d{0,8})(?:[x×]([1-9]\d{0,8}))?", "1" if frame == "fractions" else frame.lower())
    if not grid:
        raise InputError(f"unknown frame {frame!r}; use pixels, fractions, a grid such as 1000, or WIDTHxHEIGHT")
    return float(grid[1]), float(grid[2] or grid[1])


def in_page_frame(
    boxes: NDArray[np.float64],
    sizes: NDArray[np.float64],
    box_format: str | None,
    frame: str | None,
    path: Path,
) -> NDArray[np.float64]:
    """x, y, width and height in the truth's pixels. `sizes` has the page size of each box.

    What is not declared is taken as COCO has it, unless the boxes plainly say otherwise.
    """
    if box_format not in (None, "xywh", "xyxy"):
        raise InputError(f"unknown box format {box_format!r}; use xywh or xyxy")
    if frame not in (None, "pixels"):
        boxes = boxes * np.tile(sizes / _frame_size(str(frame)), 2)
    xywh = corners_to_xywh(boxes) if box_format == "xyxy" else boxes
    if not len(boxes):
        return xywh
    if frame is None and 0 < boxes.max() <= _OFF_PAGE and sizes.min() > 10:
        raise InputError(
            f"{path}: every coordinate is below 1, so these look like fractions of the page and not pixels; "
            "give --frame fractions (or --frame pixels to score them as they are)"
        )
    limits = sizes * _OFF_PAGE
    off_page = np.mean((xywh[:, 0] + xywh[:, 2] > limits[:, 0]) | (xywh[:, 1] + xywh[:, 3] > limits[:, 1]), dtype=float)
    if off_page > _MANY:
        as_corners = ((boxes[:, 2:] > boxes[:, :2]) & (boxes[:, 2:] <= limits)).all(axis=1).mean()
        if box_format is None and as_corners >= _NEARLY_ALL:
            raise InputError(
                f"{path}: {off_page:.0%} of the boxes leave the page as x, y, width, height, and they fit it as "
                "corners; give --box-format xyxy (or --box-format xywh to score them as they are)"
            )
        if frame is None and off_page > 0.5 and (len(boxes) >= 20 or sizes.max() == 1):
            raise InputError(
                f"{path}: {off_page:.0%} of the boxes leave the page, so they look like pixels of a larger image "
                "or a grid; give --frame WIDTHxHEIGHT or --frame 1000 (or --frame pixels to score them as they are)"
            )
    return xywh
