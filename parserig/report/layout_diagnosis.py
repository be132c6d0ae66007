"""The tables that show why a parser loses on layout."""

from collections.abc import Iterator

from msgspec import structs

from parserig.core.parses import CLASSES
from parserig.layout.results import Row
from parserig.report.figures import NO_FIGURE, fraction
from parserig.report.table import Table

Rows = list[tuple[str, Row]]


def _errors(rows: Rows) -> Table:
    columns = ["Parser", "Splits", "Merges", "Misses", "Strays", "Duplicates", "Wrong class"]
    notes = ["Splits and misses count true boxes. The others count predicted boxes."]
    return Table("Errors", columns, [[name, *map(str, structs.astuple(row.errors))] for name, row in rows], notes)


def _confusion(name: str, row: Row) -> Table:
    predicted = [label for label in CLASSES if any(label in counts for counts in row.confusion.values())]
    cells = [[true, *(str(counts.get(label, 0)) for label in predicted)] for true, counts in row.confusion.items()]
    return Table(f"Confusion of {name}: strict pairs, by predicted class", ["True class", *predicted], cells)


def _worst_pages(rows: Rows) -> Table:
    cells = [[name, str(page.image_id), *map(str, page.adjusted)] for name, row in rows for page in row.worst_pages[:5]]
    return Table("Worst pages, adjusted", ["Parser", "Image", "Found", "False", "Missed"], cells, text_columns=(0, 1))


def _gate_sweep(rows: Rows) -> Table:
    cells = [
        [name, stage, *(fraction(getattr(each, stage)) for each in row.gate_sweep)]
        for name, row in rows
        for stage in ("strict", "adjusted")
    ]
    gates = [str(each.gate) for each in rows[0][1].gate_sweep]
    return Table("F1 by IoU gate", ["Parser", "F1", *gates], cells, text_columns=(0, 1))


def _average_precision(rows: Rows) -> Table:
    cells = [
        [name, *(map(fraction, structs.astuple(row.average_precision)) if row.average_precision else [NO_FIGURE] * 3)]
        for name, row in rows
    ]
    return Table(
        "COCO mAP", ["Parser", "IoU 0.5 to 0.95", "IoU 0.5", "IoU 0.75"], cells, ["It needs a score on every box."]
    )


def diagnosis_tables(rows: Rows) -> Iterator[Table]:
    yield _errors(rows)
    yield from (_confusion(name, row) for name, row in rows if row.confusion)
    if any(row.worst_pages for _, row in rows):
        yield _worst_pages(rows)
    yield _gate_sweep(rows)
    if any(row.average_precision for _, row in rows):
        yield _average_precision(rows)
