"""The layout F1 tables."""

from collections.abc import Iterator

from parserig.core.errors import counted, some_of
from parserig.core.parses import CLASSES
from parserig.layout.results import LayoutResult, Row
from parserig.report.figures import NO_FIGURE, differences_table, fraction, with_interval
from parserig.report.layout_diagnosis import diagnosis_tables
from parserig.report.table import Cell, Table

MEASURES = {"strict": "strict F1", "adjusted": "adjusted F1"}


def _trouble(name: str, row: Row) -> Iterator[str]:
    counts = (
        (row.empty_pages, "page", "with no predictions, where every true box counts as missed"),
        (row.bad_boxes, "box", "with no area or not numbers"),
        (row.unknown_labels, "box", "with an unknown label, scored as text"),
        (row.off_page_boxes, "box", "reaching off the page; check --box-format and --frame"),
        (row.left_out_boxes, "box", "left out, of classes that the truth does not label"),
        (
            len(row.unknown_image_ids),
            "image id",
            f"not in the truth, and not scored: {some_of(row.unknown_image_ids)}",
        ),
    )
    yield from (f"{name}: {counted(count, noun)} {what}." for count, noun, what in counts if count)
    yield from (f"{name}: image {page}: {error}" for page, error in list(row.page_errors.items())[:5])


def _leaderboard(result: LayoutResult, rows: list[tuple[str, Row]]) -> Table:
    cells: list[list[Cell]] = [
        [
            name,
            with_interval(row.strict.f1, row.strict.ci, fraction),
            with_interval(row.adjusted.f1, row.adjusted.ci, fraction),
            *map(fraction, (row.adjusted.macro_f1, row.adjusted.precision, row.adjusted.recall, row.boxes_only)),
            f"{row.from_splits:.0%}",
            f"{row.from_merges:.0%}",
            str(row.failed_pages),
        ]
        for name, row in rows
    ]
    notes = [
        f"{counted(result.pages, 'page')}, {counted(result.truth.boxes, 'true box')}. 95% intervals over pages. "
        "Macro, precision and recall are adjusted.",
        "Boxes only: strict F1 with class left aside. Split, Merged: shares of the adjusted matches. Failed: pages.",
        *(line for name, row in rows for line in _trouble(name, row)),
    ]
    if skipped := result.skipped_pages:
        notes.append(
            f"Skipped for every parser, for lack of an image: {counted(len(skipped), 'page')} ({some_of(skipped)})."
        )
    columns = [
        "Parser",
        "Strict F1",
        "Adjusted F1",
        "Macro",
        "Prec.",
        "Recall",
        "Boxes only",
        "Split",
        "Merged",
        "Failed",
    ]
    return Table(
        f"Layout{'' if result.complete else ' (INCOMPLETE)'}: protocol {result.protocol}", columns, cells, notes
    )


def _per_class(rows: list[tuple[str, Row]]) -> Table:
    cells: list[list[Cell]] = []
    for label in CLASSES:
        counts = [row.adjusted.per_class.get(label) for _, row in rows]
        if any(counts):
            true_boxes = max(each.tp + each.fn for _, row in rows if (each := row.strict.per_class.get(label)))
            figures = [with_interval(each.f1, each.ci, fraction) if each else NO_FIGURE for each in counts]
            cells.append([label, str(true_boxes), *figures])
    return Table("Adjusted F1 by class", ["Class", "True boxes", *(name for name, _ in rows)], cells)


def _per_domain(rows: list[tuple[str, Row]]) -> Table:
    cells: list[list[Cell]] = []
    for domain, first in rows[0][1].by_domain.items():
        scores = (row.by_domain[domain] for _, row in rows)
        cells.append(
            [domain, str(first.pages), *(with_interval(each.adjusted, each.adjusted_ci, fraction) for each in scores)]
        )
    return Table("Adjusted F1 by domain", ["Domain", "Pages", *(name for name, _ in rows)], cells)


def layout_tables(result: LayoutResult) -> Iterator[Table]:
    rows = sorted(result.parsers.items(), key=lambda named: -named[1].adjusted.f1)
    if not rows:
        return
    yield _leaderboard(result, rows)
    yield from differences_table(result.differences, MEASURES, fraction)
    yield _per_class(rows)
    if rows[0][1].by_domain:
        yield _per_domain(rows)
    if rows[0][1].gate_sweep:
        yield from diagnosis_tables(rows)
