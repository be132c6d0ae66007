"""The arrays that Python and the compiled matcher share, and the call between them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

# An array, and one record of a BOX array. Numba infers the real types.
Array = Any
Box = Any

TP, FP, FN = range(3)
STRICT, ADJUSTED = range(2)

BOX = np.dtype(
    [
        ("left", np.float64),
        ("top", np.float64),
        ("right", np.float64),
        ("bottom", np.float64),
        ("area", np.float64),
        # Its row in the flat arrays.
        ("row", np.int64),
        # The box of the other side that it is matched or joined to, or -1.
        ("link", np.int32),
        ("label", np.int8),
        ("verdict", np.int8),
        ("excused", np.bool_),
    ],
    align=True,
)
# A piece that may join a target: its area inside the target, and how much of that no other piece covers.
CANDIDATE = np.dtype([("place", np.int64), ("inside", np.float64), ("added", np.float64)], align=True)


class Rules(NamedTuple):
    """The policy that tells the two protocols apart."""

    released: bool
    gate: float


class Side(NamedTuple):
    """The flat arrays of the truth or of the predictions. The matcher fills the last three."""

    xywh: Array
    labels: Array
    roles: Array
    starts: Array
    verdicts: Array
    # Rows of the other side: the strict partner, and the box that it ends up matched or joined to.
    partners: Array
    links: Array


class Scratch(NamedTuple):
    """Working memory for one page. Each row has room for all its boxes."""

    boxes: Array
    candidates: Array
    # Places of boxes, for whichever step is running.
    places: Array
    # The assignment's own.
    cost: Array
    prices: Array
    pairing: Array


SIDE_TYPES = (np.float64, np.int8, np.int8, np.int64, np.int8, np.int32, np.int32)
BOX_ROWS, PLACE_ROWS, PRICE_ROWS, PAIRING_ROWS = 3, 3, 3, 4


def match_pages(
    matcher: Callable[..., None],
    truth: Side,
    found: Side,
    sizes: Array,
    micro: Array,
    by_class: Array,
    rules: Rules,
    first: int,
    last: int,
) -> None:
    """Fill micro[page, STRICT | ADJUSTED, count] and by_class[page, STRICT | ADJUSTED, class, count]."""
    trues, founds = (np.diff(side.starts[first : last + 1]) for side in (truth, found))
    room, cells = int((trues + founds).max(initial=0)) + 2, int((trues * founds).max(initial=0))
    scratch = Scratch(
        np.empty((BOX_ROWS, room), BOX),
        np.empty(room, CANDIDATE),
        np.empty((PLACE_ROWS, room), np.int64),
        np.empty(cells, np.float64),
        np.empty((PRICE_ROWS, room), np.float64),
        np.empty((PAIRING_ROWS, room), np.int64),
    )
    # The compiled code sees only addresses, so a wrong type or order must stop here.
    shared = (*truth, *found, sizes, micro, by_class)
    for array, kind in zip(shared, (*SIDE_TYPES, *SIDE_TYPES, np.float64, np.int32, np.int32), strict=True):
        if array.dtype != kind or not array.flags.c_contiguous:
            raise TypeError(f"the matcher needs a contiguous {kind.__name__} array, not {array.dtype}")
    addresses = np.array([array.ctypes.data for array in (*shared, *scratch)], np.uintp)
    numbers = np.array([len(sizes), by_class.shape[2], room, cells, first, last, rules.released], np.int64)
    matcher(addresses.ctypes.data, numbers.ctypes.data, rules.gate)
