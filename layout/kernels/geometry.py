"""Overlaps between boxes, and the thresholds on them."""

from parserig.layout.kernels.compiling import compiled
from parserig.layout.kernels.interface import Box, Rules

# Lets a ratio that is exactly on a threshold pass it, whatever rounding did.
TOLERANCE = 1e-9
# Ratios are rounded to this many steps before they are ranked, so that rounding breaks no tie.
STEPS = float(1 << 26)


@compiled
def shared_area(a: Box, b: Box) -> float:
    width = min(a.right, b.right) - max(a.left, b.left)
    height = min(a.bottom, b.bottom) - max(a.top, b.top)
    return float(max(width, 0.0) * max(height, 0.0))


@compiled
def iou(a: Box, b: Box) -> float:
    shared = shared_area(a, b)
    return shared / (a.area + b.area - shared) if shared > 0 else 0.0


@compiled
def passes(overlap: float, rules: Rules) -> bool:
    return overlap >= rules.gate - (0.0 if rules.released else TOLERANCE)


@compiled
def is_most_of(area: float, box: Box) -> bool:
    return bool(area >= (0.5 - TOLERANCE) * box.area)
