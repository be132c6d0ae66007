"""Many parsers on one truth: a row each, with intervals over pages and paired differences."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from parserig.core.bootstrap import Difference, Floats, interval, ranked_differences, ratio, resample
from parserig.core.domains import group_domains
from parserig.core.parses import CLASSES
from parserig.core.protocol import Protocol
from parserig.layout import diagnosis
from parserig.layout.boxes import Predictions, Truth
from parserig.layout.results import DomainF1, PageDetail, Row, Source
from parserig.layout.scoring import Score, f1_of, listed_classes, score
from parserig.layout.verdicts import MERGED, SPLIT

STAGES = ("strict", "adjusted")
# A page's counts are resampled as [stage, column, tp | fp | fn], with these columns and then one per domain.
MICRO, BOXES_ONLY, EACH_CLASS, FIRST_DOMAIN = 0, 1, slice(2, 2 + len(CLASSES)), 2 + len(CLASSES)


def f1_or_nan(counts: Floats) -> Floats:
    return f1_of(counts, undefined=np.nan)


def _domain_pages(truth: Truth) -> dict[str, NDArray[np.bool_]]:
    domains = np.array(group_domains(truth.domains))
    return {str(domain): domains == domain for domain in np.unique(domains)}


def _page_columns(scored: Score, truth: Truth, domains: Mapping[str, NDArray[np.bool_]]) -> NDArray[np.int32]:
    columns = np.zeros((len(truth.ids), 2, FIRST_DOMAIN + len(domains), 3), np.int32)
    columns[:, :, MICRO], columns[:, :, EACH_CLASS] = scored.page_counts, scored.class_counts
    for column, pages in enumerate(domains.values(), start=FIRST_DOMAIN):
        columns[pages, :, column] = scored.page_counts[pages]
    # Strict counts, with each pair of different classes taken as a match.
    strict = scored.page_counts[:, 0]
    pairs = np.bincount(truth.boxes.pages[scored.truth.partners >= 0], minlength=len(strict))
    columns[:, 0, BOXES_ONLY] = strict + np.outer(pairs - strict[:, 0], [1, -1, -1])
    return columns


def _row(truth: Truth, source: Source, predictions: Predictions, scored: Score) -> Row:
    merged_side = scored.predictions if scored.protocol is Protocol.REALDOCBENCH else scored.truth
    matches = max(scored.adjusted.tp, 1)
    details = [PageDetail(page, *counts) for page, counts in zip(truth.ids, scored.page_counts.tolist(), strict=True)]
    return Row(
        source=source,
        strict=scored.strict,
        adjusted=scored.adjusted,
        from_splits=int((scored.truth.verdicts == SPLIT).sum()) / matches,
        from_merges=int((merged_side.verdicts == MERGED).sum()) / matches,
        empty_pages=int((np.diff(predictions.boxes.starts) == 0).sum()),
        failed_pages=len(predictions.failures),
        page_errors={str(truth.ids[page]): error for page, error in predictions.failures.items()},
        bad_boxes=predictions.bad_boxes,
        unknown_labels=predictions.unknown_labels,
        off_page_boxes=predictions.off_page,
        left_out_boxes=predictions.left_out,
        unknown_image_ids=predictions.unknown_pages,
        confusion=diagnosis.confusion(scored),
        errors=diagnosis.errors(scored),
        worst_pages=diagnosis.worst_pages(scored, details),
        details=details,
    )


def _add_estimates(
    row: Row, counts: NDArray[np.int32], totals: Floats, domains: Mapping[str, NDArray[np.bool_]], protocol: Protocol
) -> None:
    """`counts` has the columns of each page, and `totals` those of each draw."""
    pages, observed, draws = len(counts), f1_of(counts.sum(axis=0)).tolist(), f1_or_nan(totals)
    row.boxes_only, row.boxes_only_ci = observed[0][BOXES_ONLY], interval(draws[:, 0, BOXES_ONLY], pages)
    for stage, f1 in enumerate((row.strict, row.adjusted)):
        by_class = draws[:, stage, EACH_CLASS]
        listed = listed_classes(totals[:, stage, EACH_CLASS], protocol)
        f1.ci = interval(draws[:, stage, MICRO], pages)
        f1.macro_ci = interval(ratio(np.where(listed, by_class, 0).sum(axis=1), listed.sum(axis=1)), pages)
        for name, class_f1 in f1.per_class.items():
            class_f1.ci = interval(by_class[:, CLASSES.index(name)], pages)
    for column, (domain, chosen) in enumerate(domains.items(), start=FIRST_DOMAIN):
        size = int(chosen.sum())
        strict_ci, adjusted_ci = (interval(draws[:, stage, column], size) for stage in range(2))
        row.by_domain[domain] = DomainF1(size, observed[0][column], strict_ci, observed[1][column], adjusted_ci)


def _differences(names: list[str], counts: NDArray[np.int32], totals: Floats) -> list[Difference]:
    rows = {name: index for index, name in enumerate(names)}
    return [
        difference
        for stage, measure in enumerate(STAGES)
        for difference in ranked_differences(
            rows, measure, counts[:, :, stage, MICRO], f1_or_nan, totals[:, :, stage, MICRO]
        )
    ]


def rank(
    truth: Truth,
    entrants: Mapping[str, tuple[Source, Predictions]],
    protocol: Protocol,
    with_boxes: bool = False,
    diagnose: bool = False,
    keep: Callable[[str, Row, Score], None] | None = None,
) -> tuple[dict[str, Row], list[Difference]]:
    """`with_boxes` puts each box's verdict in the details. `diagnose` adds the gate sweep and mAP.

    `keep` sees each score before it is let go.
    """
    rows, columns, domains = {}, [], _domain_pages(truth)
    # Sorted, so that the order of the pages does not move an interval.
    order = np.argsort([str(page_id) for page_id in truth.ids])
    for name, (source, predictions) in entrants.items():
        scored = score(truth, predictions, protocol)
        columns.append(_page_columns(scored, truth, domains)[order])
        row = rows[name] = _row(truth, source, predictions, scored)
        if keep:
            keep(name, row, scored)
        if with_boxes:
            for page, detail in enumerate(row.details or ()):
                detail.truth, detail.predictions = scored.boxes(page)
        if diagnose:
            row.gate_sweep = diagnosis.gate_sweep(truth, predictions, protocol)
            row.average_precision = diagnosis.average_precision(truth, predictions)
    counts = np.stack(columns, axis=1)
    totals = resample(counts)
    for index, row in enumerate(rows.values()):
        _add_estimates(row, counts[:, index], totals[:, index], domains, protocol)
    return rows, _differences(list(rows), counts, totals)
