"""Decoded records into arrays."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parserig.layout.boxes import Id

# Looser than a box, so that one bad box can be counted or named and need not sink its file.
RawBox = tuple[float | None, ...] | None
_NO_BOX = (None,) * 4


def box_column(boxes: Sequence[RawBox]) -> NDArray[np.float64]:
    """NaN where a box is null, holds null or has not four numbers."""
    values = chain.from_iterable([box if box and len(box) == 4 else _NO_BOX for box in boxes])
    return np.fromiter(values, np.float64, 4 * len(boxes)).reshape(-1, 4)


def stacked(batches: Iterable[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
    """Whole columns, from each batch's part of them."""
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]


def corners_to_xywh(corners: NDArray[np.float64]) -> NDArray[np.float64]:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])


def spellings(name: Id) -> Iterable[Id]:
    """7 and "7" are one id, and so are the two ways to spell an accent in a file's name."""
    if not isinstance(name, str):
        return name, str(int(name) if isinstance(name, float) and name.is_integer() else name)
    if not name.isascii():
        return unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name), name
    is_number = name.isdecimal() and len(name) < 100 and name == str(int(name))
    return (name, int(name)) if is_number else (name,)


def lookup(pairs: Iterable[tuple[Id, int]]) -> dict[Id, int]:
    return {spelling: value for name, value in pairs for spelling in spellings(name)}
