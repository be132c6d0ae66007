"""A page's boxes while it is being scored, and their overlaps."""

from typing import Any, NamedTuple

import numpy as np

from parserig.layout.kernels.jit import helper

# Lets a ratio that is exactly on a threshold pass it, whatever rounding did.
TOLERANCE = 1e-9
# Ratios are rounded to this many steps before they are ranked, so that rounding breaks no tie.
STEPS = float(1 << 26)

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

# One BOX record, and an array of them or of numbers. Numba infers the real types.
Box = Any
Array = Any


class Rules(NamedTuple):
    """The policy that tells the two protocols apart."""

    released: bool
    gate: float


@helper
def shared_area(a: Box, b: Box) -> float:
    width = min(a.right, b.right) - max(a.left, b.left)
    height = min(a.bottom, b.bottom) - max(a.top, b.top)
    return float(max(width, 0.0) * max(height, 0.0))


@helper
def iou(a: Box, b: Box) -> float:
    shared = shared_area(a, b)
    return shared / (a.area + b.area - shared) if shared > 0 else 0.0


@helper
def passes(overlap: float, rules: Rules) -> bool:
    return overlap >= rules.gate - (0.0 if rules.released else TOLERANCE)


@helper
def is_most_of(area: float, box: Box) -> bool:
    return bool(area >= (0.5 - TOLERANCE) * box.area)
