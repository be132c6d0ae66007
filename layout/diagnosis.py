"""Why a parser loses."""

from collections.abc import Sequence

import numpy as np

from parserig.core.parses import CLASSES
from parserig.core.protocol import Protocol
from parserig.layout.boxes import Predictions, Truth, has_area
from parserig.layout.results import AveragePrecision, Errors, GateF1, PageDetail
from parserig.layout.scoring import Score, score
from parserig.layout.verdicts import DUPLICATE, MERGED, SCORED, SPLIT, UNMATCHED, WRONG_CLASS

GATES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
WORST_PAGES = 10


def confusion(scored: Score) -> dict[str, dict[str, int]]:
    paired = scored.truth.partners >= 0
    cells = scored.truth.labels[paired].astype(np.int64) * len(CLASSES)
    cells += scored.predictions.labels[scored.truth.partners[paired]]
    matrix = np.bincount(cells, minlength=len(CLASSES) ** 2).reshape(len(CLASSES), -1).tolist()
    return {
        true: {predicted: count for predicted, count in zip(CLASSES, row, strict=True) if count}
        for true, row in zip(CLASSES, matrix, strict=True)
        if any(row)
    }


def errors(scored: Score) -> Errors:
    true, found = (np.bincount(side.verdicts, minlength=8).tolist() for side in (scored.truth, scored.predictions))
    wrong_class = found[WRONG_CLASS]
    if scored.protocol is Protocol.REALDOCBENCH:
        # They count as matches there, and are still worth knowing of.
        wrong_class = sum(n for true, row in confusion(scored).items() for name, n in row.items() if name != true)
    return Errors(true[SPLIT], found[MERGED], true[UNMATCHED], found[UNMATCHED], found[DUPLICATE], wrong_class)


def worst_pages(scored: Score, details: Sequence[PageDetail]) -> list[PageDetail]:
    """The pages with the most false positives and misses after adjusting."""
    mistakes = scored.page_counts[:, 1, 1] + scored.page_counts[:, 1, 2]
    worst = [details[page] for page in np.argsort(-mistakes, kind="stable")[:WORST_PAGES] if mistakes[page]]
    return [PageDetail(each.image_id, each.strict, each.adjusted) for each in worst]


def gate_sweep(truth: Truth, predictions: Predictions, protocol: Protocol) -> list[GateF1]:
    scores = (score(truth, predictions, protocol, gate) for gate in GATES)
    return [GateF1(gate, each.strict.f1, each.adjusted.f1) for gate, each in zip(GATES, scores, strict=True)]


def average_precision(truth: Truth, predictions: Predictions) -> AveragePrecision | None:
    """COCO's mAP, if every box has a score to be ranked by. Ignore regions count as crowds."""
    found = predictions.boxes
    rows = np.flatnonzero(has_area(found.xywh))
    if not len(rows) or not np.isfinite(found.scores[rows]).all() or not (truth.boxes.roles == SCORED).any():
        return None
    from hotcoco import COCO, COCOeval

    reference = COCO.from_arrays(
        [{"id": page, "width": 1, "height": 1} for page in range(len(truth.ids))],
        [{"id": label, "name": name} for label, name in enumerate(CLASSES)],
        truth.boxes.pages,
        truth.boxes.labels.astype(np.int64),
        truth.boxes.xywh,
        iscrowd=truth.boxes.roles != SCORED,
    )
    results = np.column_stack([found.pages, found.xywh, found.scores, found.labels])[rows]
    evaluation = COCOeval(reference, reference.load_res(results), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    assert evaluation.eval is not None
    # [IoU gate, recall, class, all areas, 100 boxes]. A class with no true box is -1.
    precision = np.asarray(evaluation.eval["precision"])[..., 0, -1]
    mean, at_50, at_75 = (float(part[part >= 0].mean()) for part in (precision, precision[0], precision[5]))
    return AveragePrecision(mean, at_50, at_75)
