"""Strict and adjusted F1 of one set of predictions."""

from bisect import insort
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parserig.core.bootstrap import Floats, ratio
from parserig.core.errors import InputError
from parserig.core.origin import usable_cores
from parserig.core.parses import CLASSES
from parserig.core.protocol import Protocol
from parserig.layout.boxes import Boxes, Predictions, Truth
from parserig.layout.kernels.interface import Rules, Side, match_pages
from parserig.layout.kernels.loading import matcher
from parserig.layout.results import F1, BoxVerdict, ClassF1
from parserig.layout.verdicts import IGNORED, MERGED, PREDICTION_VERDICTS, SPLIT, TRUTH_VERDICTS

GATE = 0.5
# Below this, starting a thread costs more than it saves.
BOXES_PER_THREAD = 20_000


@dataclass(frozen=True)
class Score:
    protocol: Protocol
    strict: F1
    adjusted: F1
    # [page, strict | adjusted, tp | fp | fn]
    page_counts: NDArray[np.int32]
    # [page, strict | adjusted, class, tp | fp | fn]
    class_counts: NDArray[np.int32]
    # Each box as scored, with its verdict and its links to rows of the other side.
    truth: Side
    predictions: Side

    def boxes(self, page: int) -> tuple[list[BoxVerdict], list[BoxVerdict]]:
        """The true and the predicted boxes of the page at this place in `truth.ids`, in file order."""
        return (
            _verdicts(self.truth, self.predictions, page, TRUTH_VERDICTS),
            _verdicts(self.predictions, self.truth, page, PREDICTION_VERDICTS),
        )


def _verdicts(side: Side, other: Side, page: int, names: tuple[str, ...]) -> list[BoxVerdict]:
    own, others = (slice(*each.starts[page : page + 2].tolist()) for each in (side, other))
    columns = (each[own].tolist() for each in (side.labels, side.xywh, side.verdicts, side.partners, side.links))
    boxes = [
        BoxVerdict(
            CLASSES[label],
            bbox,
            names[verdict],
            partner - others.start if partner >= 0 else None,
            [link - others.start] * (link >= 0),
        )
        for label, bbox, verdict, partner, link in zip(*columns, strict=True)
    ]
    # A box links to one piece of a join, and all the pieces link back to it.
    for place, (verdict, link) in enumerate(
        zip(other.verdicts[others].tolist(), other.links[others].tolist(), strict=True)
    ):
        if verdict in (SPLIT, MERGED) and place not in (matches := boxes[link - own.start].matches):
            insort(matches, place)
    return boxes


def f1_of(counts: NDArray[Any], undefined: float = 0.0) -> Floats:
    """F1 over a last axis of tp, fp, fn."""
    doubled = 2.0 * counts[..., 0]
    return ratio(doubled, doubled + counts[..., 1] + counts[..., 2], undefined)


def listed_classes(counts: NDArray[Any], protocol: Protocol) -> NDArray[np.bool_]:
    """Which classes have a row and count in macro F1. As released, only those that the truth has."""
    listed: NDArray[np.bool_] = counts[..., 0] + counts[..., 2] > 0
    return listed if protocol is Protocol.REALDOCBENCH else listed | (counts[..., 1] > 0)


def _totals(micro: NDArray[np.int64], by_class: NDArray[np.int64], protocol: Protocol) -> F1:
    tp, fp, fn = micro.tolist()
    rows = zip(CLASSES, by_class.tolist(), f1_of(by_class).tolist(), listed_classes(by_class, protocol), strict=True)
    per_class = {name: ClassF1(each[0], each[1], each[2], f1) for name, each, f1, listed in rows if listed}
    macro = sum(row.f1 for row in per_class.values()) / max(len(per_class), 1)
    return F1(tp, fp, fn, tp / max(tp + fp, 1), tp / max(tp + fn, 1), float(f1_of(micro)), macro, per_class)


def _side(boxes: Boxes, protocol: Protocol, from_corners: bool = False) -> Side:
    xywh = boxes.xywh
    if protocol is Protocol.REALDOCBENCH:
        xywh = np.rint(xywh) if from_corners else np.trunc(xywh)
    verdicts, partners = np.full(len(xywh), IGNORED, np.int8), np.full(len(xywh), -1, np.int32)
    return Side(xywh, boxes.labels, boxes.roles, boxes.starts, verdicts, partners, partners.copy())


def score(truth: Truth, predictions: Predictions, protocol: str = "parserig", gate: float = GATE) -> Score:
    """Match every page. `gate` is the least IoU of a match."""
    protocol = Protocol.named(protocol)
    truth.check(protocol)
    pages = len(truth.ids)
    if len(predictions.boxes.starts) != pages + 1:
        raise InputError("these predictions were read against another truth; read them against this one")
    if not 0.01 <= gate <= 1:
        raise InputError(f"the IoU gate is {gate}; give a number from 0.01 to 1")
    true_side = _side(truth.boxes, protocol)
    found_side = _side(predictions.boxes, protocol, predictions.from_corners)
    rules = Rules(protocol is Protocol.REALDOCBENCH, float(gate))
    micro, by_class = np.zeros((pages, 2, 3), np.int32), np.zeros((pages, 2, len(CLASSES), 3), np.int32)

    boxes_before = true_side.starts + found_side.starts
    threads = int(np.clip(boxes_before[-1] // BOXES_PER_THREAD, 1, usable_cores()))
    cuts = np.searchsorted(boxes_before, np.arange(threads) * boxes_before[-1] / threads).tolist()
    own, *others = pairwise([*cuts, pages])
    match = partial(match_pages, matcher(), true_side, found_side, truth.sizes, micro, by_class, rules)
    try:
        with ThreadPoolExecutor(threads) as pool:
            running = [pool.submit(match, *share) for share in others]
            match(*own)
            for future in running:
                future.result()
    except MemoryError:
        raise InputError("a page has too many boxes for this machine's memory; drop low-scoring boxes") from None

    micro_totals, class_totals = micro.sum(axis=0, dtype=np.int64), by_class.sum(axis=0, dtype=np.int64)
    strict, adjusted = (_totals(micro_totals[stage], class_totals[stage], protocol) for stage in range(2))
    return Score(protocol, strict, adjusted, micro, by_class, true_side, found_side)
