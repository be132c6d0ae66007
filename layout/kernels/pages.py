"""Score a range of pages: load each page's boxes, match, recover and count."""

import numpy as np
from numba import carray

from parserig.layout.kernels import interface
from parserig.layout.kernels.compiling import compiled
from parserig.layout.kernels.geometry import is_most_of, shared_area
from parserig.layout.kernels.interface import ADJUSTED, FN, FP, STRICT, TP, Array, Rules, Scratch, Side
from parserig.layout.kernels.recovery import recover_page
from parserig.layout.kernels.strict import match_page
from parserig.layout.verdicts import IGNORE_REGION, IGNORED, MATCHED, MERGED, SCORED, SPLIT, UNMATCHED, WRONG_CLASS

# The released scorer bridges gaps below this share of the page's long side.
RELEASED_REACH = 0.02
ALL_CLASSES = -1


@compiled
def _comes_before(xywh: Array, labels: Array, a: int, b: int) -> bool:
    for axis in (1, 0, 3, 2):
        if xywh[a, axis] != xywh[b, axis]:
            return bool(xywh[a, axis] < xywh[b, axis])
    return bool(labels[a] < labels[b])


@compiled
def _load(side: Side, page: int, label: int, regions: np.bool_, rules: Rules, rows: Array, room: Array) -> Array:
    """A page's scored boxes, or its regions. Sorted, so file order can't matter, except as released."""
    xywh, labels, roles = side.xywh, side.labels, side.roles
    count = 0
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
    boxes = room[:count]
    for place in range(count):
        box, row = boxes[place], rows[place]
        box.left, box.top = xywh[row, 0], xywh[row, 1]
        box.right, box.bottom = box.left + xywh[row, 2], box.top + xywh[row, 3]
        box.area = (box.right - box.left) * (box.bottom - box.top)
        box.row, box.label, box.link, box.verdict, box.excused = row, labels[row], -1, UNMATCHED, False
    return boxes


@compiled
def _excuse(found: Array, regions: Array, roles: Array) -> None:
    for region in regions:
        for box in found:
            applies = roles[region.row] == IGNORE_REGION or region.label == box.label
            box.excused |= applies and is_most_of(shared_area(box, region), box)


@compiled
def _count(truth: Array, found: Array, micro: Array, by_class: Array, label: int, rules: Rules) -> None:
    """As released, the micro counts come from the pass over all classes, and a class's from its own."""
    to_micro, to_class = label == ALL_CLASSES, label != ALL_CLASSES or not rules.released
    for box in truth:
        # As released, a merge is one match however many true boxes it holds.
        if box.verdict != MERGED or not rules.released:
            kind = FN if box.verdict in (UNMATCHED, WRONG_CLASS) else TP
            micro[kind] += to_micro
            by_class[box.label, kind] += to_class
    for box in found:
        is_used = box.verdict in (MATCHED, SPLIT) or (box.verdict == MERGED and not rules.released)
        if not is_used and not (box.excused and box.verdict == UNMATCHED):
            kind = TP if box.verdict == MERGED else FP
            micro[kind] += to_micro
            by_class[box.label, kind] += to_class


@compiled
def _keep_links(boxes: Array, others: Array, links: Array) -> None:
    for box in boxes:
        links[box.row] = others[box.link].row if box.link >= 0 else -1


@compiled
def _keep_verdicts(boxes: Array, verdicts: Array) -> None:
    for box in boxes:
        verdicts[box.row] = IGNORED if box.excused and box.verdict == UNMATCHED else box.verdict


@compiled
def _score_page(
    true_side: Side,
    found_side: Side,
    page: int,
    reach: float,
    micro: Array,
    by_class: Array,
    rules: Rules,
    scratch: Scratch,
) -> None:
    present, rows = 0, scratch.places[0]
    for label in range(ALL_CLASSES, by_class.shape[1] if rules.released else 0):
        if label != ALL_CLASSES and not present >> label & 1:
            continue
        # np.bool_, because Numba compiles a function again for each Python constant that it is given.
        truth = _load(true_side, page, label, np.bool_(False), rules, rows, scratch.boxes[0])
        found = _load(found_side, page, label, np.bool_(False), rules, rows, scratch.boxes[1])
        if label == ALL_CLASSES and len(truth) < true_side.starts[page + 1] - true_side.starts[page]:
            _excuse(
                found, _load(true_side, page, label, np.bool_(True), rules, rows, scratch.boxes[2]), true_side.roles
            )

        match_page(truth, found, rules, scratch)
        _count(truth, found, micro[STRICT], by_class[STRICT], label, rules)
        if label == ALL_CLASSES:
            _keep_links(truth, found, true_side.partners)
            _keep_links(found, truth, found_side.partners)
        recover_page(truth, found, reach, rules, scratch)
        _count(truth, found, micro[ADJUSTED], by_class[ADJUSTED], label, rules)
        if label == ALL_CLASSES:
            for boxes, others, side in ((truth, found, true_side), (found, truth, found_side)):
                _keep_links(boxes, others, side.links)
                _keep_verdicts(boxes, side.verdicts)
                for box in boxes:
                    present |= 1 << box.label


@compiled
def _side_at(arrays: Array, first: int, pages: int) -> Side:
    starts = carray(arrays[first + 3], pages + 1, np.int64)
    boxes = starts[pages]
    return Side(
        carray(arrays[first], (boxes, 4), np.float64),
        carray(arrays[first + 1], boxes, np.int8),
        carray(arrays[first + 2], boxes, np.int8),
        starts,
        carray(arrays[first + 4], boxes, np.int8),
        carray(arrays[first + 5], boxes, np.int32),
        carray(arrays[first + 6], boxes, np.int32),
    )


def score_pages(arrays: Array, numbers: Array, gate: float) -> None:
    """The other end of `interface.match_pages`, which lays out both lists."""
    pages, classes, room, cells = numbers[0], numbers[1], numbers[2], numbers[3]
    first, last, rules = numbers[4], numbers[5], Rules(numbers[6] != 0, gate)
    true_side, found_side = _side_at(arrays, 0, pages), _side_at(arrays, 7, pages)
    sizes = carray(arrays[14], (pages, 2), np.float64)
    micro, by_class = carray(arrays[15], (pages, 2, 3), np.int32), carray(arrays[16], (pages, 2, classes, 3), np.int32)
    scratch = Scratch(
        carray(arrays[17], (interface.BOX_ROWS, room), interface.BOX),
        carray(arrays[18], room, interface.CANDIDATE),
        carray(arrays[19], (interface.PLACE_ROWS, room), np.int64),
        carray(arrays[20], cells, np.float64),
        carray(arrays[21], (interface.PRICE_ROWS, room), np.float64),
        carray(arrays[22], (interface.PAIRING_ROWS, room), np.int64),
    )
    for page in range(first, last):
        reach = RELEASED_REACH * max(sizes[page, 0], sizes[page, 1])
        _score_page(true_side, found_side, page, reach, micro[page], by_class[page], rules, scratch)
