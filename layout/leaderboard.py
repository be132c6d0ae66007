"""Many parsers on one truth: a row each, with intervals over pages and paired differences."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from parserig.core.bootstrap import Difference, Floats, interval, paired_difference, ratio, resample
from parserig.core.parses import CLASSES
from parserig.core.protocol import Protocol
from parserig.layout.boxes import Predictions, Truth
from parserig.layout.results import PageDetail, Row, Source
from parserig.layout.scoring import Score, f1_of, listed_classes, score
from parserig.layout.verdicts import MERGED, SPLIT

STAGES = ("strict", "adjusted")
# Each page's counts are resampled as [stage, MICRO | each class | BOXES_ONLY, tp | fp | fn].
MICRO, EACH_CLASS, BOXES_ONLY = 0, slice(1, -1), -1


def _class_blind(scored: Score, truth: Truth) -> NDArray[np.int32]:
    """Strict counts by page, with each pair of different classes taken as a match."""
    counts: NDArray[np.int32] = scored.page_counts[:, 0].copy()
    pairs = np.bincount(truth.boxes.pages[scored.truth.partners >= 0], minlength=len(counts))
    counts += (pairs - counts[:, 0])[:, None].astype(np.int32) * np.array([1, -1, -1], np.int32)
    return counts


def _page_columns(scored: Score, truth: Truth) -> NDArray[np.int32]:
    blind = np.broadcast_to(_class_blind(scored, truth)[:, None, None], (len(truth.ids), 2, 1, 3))
    return np.concatenate([scored.page_counts[:, :, None], scored.class_counts, blind], axis=2)


def _confusion(scored: Score) -> dict[str, dict[str, int]]:
    paired = scored.truth.partners >= 0
    cells = scored.truth.labels[paired].astype(np.int64) * len(CLASSES)
    cells += scored.predictions.labels[scored.truth.partners[paired]]
    matrix = np.bincount(cells, minlength=len(CLASSES) ** 2).reshape(len(CLASSES), -1).tolist()
    return {
        true: {predicted: count for predicted, count in zip(CLASSES, row, strict=True) if count}
        for true, row in zip(CLASSES, matrix, strict=True)
        if any(row)
    }


def _row(truth: Truth, source: Source, predictions: Predictions, scored: Score, blind: NDArray[np.int32]) -> Row:
    merged_side = scored.predictions if scored.protocol is Protocol.REALDOCBENCH else scored.truth
    matches = max(scored.adjusted.tp, 1)
    return Row(
        source=source,
        strict=scored.strict,
        adjusted=scored.adjusted,
        boxes_only=float(f1_of(blind.sum(axis=0))),
        boxes_only_ci=(0.0, 1.0),
        from_splits=int((scored.truth.verdicts == SPLIT).sum()) / matches,
        from_merges=int((merged_side.verdicts == MERGED).sum()) / matches,
        empty_pages=int((np.diff(predictions.boxes.starts) == 0).sum()),
        failed_pages=len(predictions.failures),
        page_errors={str(truth.ids[page]): error for page, error in predictions.failures.items()},
        bad_boxes=predictions.bad_boxes,
        unknown_labels=predictions.unknown_labels,
        left_out_boxes=predictions.left_out,
        unknown_image_ids=predictions.unknown_pages,
        confusion=_confusion(scored),
        details=[
            PageDetail(image_id, *counts)
            for image_id, counts in zip(truth.ids, scored.page_counts.tolist(), strict=True)
        ],
    )


def _add_intervals(row: Row, totals: Floats, pages: int, protocol: Protocol) -> None:
    """`totals` is [draw, stage, column, tp | fp | fn]."""
    draws = f1_of(totals, undefined=np.nan)
    row.boxes_only_ci = interval(draws[:, 0, BOXES_ONLY], pages)
    for stage, f1 in enumerate((row.strict, row.adjusted)):
        by_class = draws[:, stage, EACH_CLASS]
        listed = listed_classes(totals[:, stage, EACH_CLASS], protocol)
        f1.ci = interval(draws[:, stage, MICRO], pages)
        f1.macro_ci = interval(ratio(np.where(listed, by_class, 0).sum(axis=1), listed.sum(axis=1)), pages)
        for name, counts in f1.per_class.items():
            counts.ci = interval(by_class[:, CLASSES.index(name)], pages)


def rank(
    truth: Truth, entrants: Mapping[str, tuple[Source, Predictions]], protocol: Protocol
) -> tuple[dict[str, Row], list[Difference]]:
    rows, columns = {}, []
    # Sorted, so that the order of the pages does not move an interval.
    order = np.argsort([str(page_id) for page_id in truth.ids])
    for name, (source, predictions) in entrants.items():
        scored = score(truth, predictions, protocol)
        columns.append(_page_columns(scored, truth)[order])
        rows[name] = _row(truth, source, predictions, scored, columns[-1][:, 0, BOXES_ONLY])
    pages = len(truth.ids)
    counts = np.stack(columns, axis=1)
    totals = resample(counts)
    for index, row in enumerate(rows.values()):
        _add_intervals(row, totals[:, index], pages, protocol)

    names = list(rows)
    differences = []
    for stage, measure in enumerate(STAGES):
        micro, draws = counts[:, :, stage, MICRO], f1_of(totals[:, :, stage, MICRO], undefined=np.nan)
        observed = f1_of(micro.sum(axis=0))
        for a, b in combinations(np.argsort(-observed, kind="stable").tolist(), 2):
            differing = int((micro[:, a] != micro[:, b]).any(axis=1).sum())
            difference, drawn = float(observed[a] - observed[b]), draws[:, a] - draws[:, b]
            differences.append(paired_difference(names[a], names[b], measure, difference, drawn, pages, differing))
    return rows, differences
