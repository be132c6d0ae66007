"""Score a range of pages: load each page's boxes, match, recover and count."""

from typing import NamedTuple

import numpy as np

from parserig.layout.kernels.geometry import BOX, Array, Rules, is_most_of, shared_area
from parserig.layout.kernels.jit import entry_point, helper
from parserig.layout.kernels.recovery import recover_page
from parserig.layout.kernels.strict import match_page
from parserig.layout.verdicts import (
    IGNORE_REGION,
    IGNORED,
    MATCHED,
    MERGED,
    SCORED,
    SPLIT,
    UNMATCHED,
    WRONG_CLASS,
)

# The released scorer bridges gaps below this share of the page's long side.
RELEASED_REACH = 0.02
TP, FP, FN = range(3)
STRICT, ADJUSTED = range(2)
ALL_CLASSES = -1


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


@helper
def _comes_before(xywh: Array, labels: Array, a: int, b: int) -> bool:
    for axis in (1, 0, 3, 2):
        if xywh[a, axis] != xywh[b, axis]:
            return bool(xywh[a, axis] < xywh[b, axis])
    return bool(labels[a] < labels[b])


@helper
def _load(side: Side, page: int, label: int, regions: np.bool_, rules: Rules) -> Array:
    """A page's scored boxes, or its regions. Sorted, so file order can't matter, except as released."""
    xywh, labels, roles = side.xywh, side.labels, side.roles
    rows, count = np.full(side.starts[page + 1] - side.starts[page], -1), 0
    for row in range(side.starts[page], side.starts[page + 1]):
        if rules.released:
            wanted = label in (ALL_CLASSES, np.int64(labels[row]))
        else:
            wanted = (roles[row] != SCORED) == regions and xywh[row, 2] > 0 and xywh[row, 3] > 0
        if wanted:
            slot = count
            while slot and not rules.released and _comes_before(xywh, labels, row, rows[slot - 1]):
                rows[slot] = rows[slot - 1]
                slot -= 1
            rows[slot] = row
            count += 1
    boxes = np.empty(count, BOX)
    for place in range(count):
        box, row = boxes[place], rows[place]
        box.left, box.top = xywh[row, 0], xywh[row, 1]
        box.right, box.bottom = box.left + xywh[row, 2], box.top + xywh[row, 3]
        box.area = (box.right - box.left) * (box.bottom - box.top)
        box.row, box.label, box.link, box.verdict, box.excused = row, labels[row], -1, UNMATCHED, False
    return boxes


@helper
def _count(truth: Array, found: Array, counts: Array, rules: Rules) -> None:
    """Add to counts[class, TP | FP | FN]."""
    for box in truth:
        if box.verdict in (UNMATCHED, WRONG_CLASS):
            counts[box.label, FN] += 1
        elif box.verdict != MERGED or not rules.released:
            counts[box.label, TP] += 1
    for box in found:
        if box.verdict == MERGED:
            # As released, a merge is one match however many true boxes it holds.
            counts[box.label, TP] += rules.released
        elif box.verdict not in (MATCHED, SPLIT) and not (box.excused and box.verdict == UNMATCHED):
            counts[box.label, FP] += 1


@helper
def _keep_links(boxes: Array, others: Array, links: Array) -> None:
    for box in boxes:
        links[box.row] = others[box.link].row if box.link >= 0 else -1


@helper
def _keep_verdicts(boxes: Array, verdicts: Array) -> None:
    for box in boxes:
        verdicts[box.row] = IGNORED if box.excused and box.verdict == UNMATCHED else box.verdict


@entry_point
def score_pages(
    true_side: Side,
    found_side: Side,
    sizes: Array,
    first: int,
    last: int,
    rules: Rules,
    micro: Array,
    by_class: Array,
) -> None:
    """Fill micro[page, STRICT | ADJUSTED, count] and by_class[page, STRICT | ADJUSTED, class, count]."""
    classes = by_class.shape[2]
    counts = np.zeros((2, classes, 3), np.int32)
    for page in range(first, last):
        reach = RELEASED_REACH * max(sizes[page, 0], sizes[page, 1])
        present = 0
        # As released, each class is scored again on its own.
        for label in range(ALL_CLASSES, classes if rules.released else 0):
            if label != ALL_CLASSES and not present >> label & 1:
                continue
            # np.bool_, because Numba compiles a helper again for each Python constant that it is given.
            truth = _load(true_side, page, label, np.bool_(False), rules)
            found = _load(found_side, page, label, np.bool_(False), rules)
            if label == ALL_CLASSES and len(truth) < true_side.starts[page + 1] - true_side.starts[page]:
                for region in _load(true_side, page, label, np.bool_(True), rules):
                    for box in found:
                        applies = true_side.roles[region.row] == IGNORE_REGION or region.label == box.label
                        box.excused |= applies and is_most_of(shared_area(box, region), box)

            counts.fill(0)
            match_page(truth, found, rules)
            _count(truth, found, counts[STRICT], rules)
            if label == ALL_CLASSES:
                _keep_links(truth, found, true_side.partners)
                _keep_links(found, truth, found_side.partners)
            recover_page(truth, found, reach, rules)
            _count(truth, found, counts[ADJUSTED], rules)
            if label == ALL_CLASSES:
                for boxes, others, side in ((truth, found, true_side), (found, truth, found_side)):
                    _keep_links(boxes, others, side.links)
                    _keep_verdicts(boxes, side.verdicts)
                    for box in boxes:
                        present |= 1 << box.label

            for stage in range(2):
                for each in range(classes):
                    for kind in range(3):
                        if label == ALL_CLASSES:
                            micro[page, stage, kind] += counts[stage, each, kind]
                        if label == each or not rules.released:
                            by_class[page, stage, each, kind] = counts[stage, each, kind]
