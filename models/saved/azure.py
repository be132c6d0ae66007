"""Azure Document Intelligence's analyze result. Field names follow azure-ai-documentintelligence 1.0.2."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any

from msgspec import Struct

from parserig.models.decoding import markdown
from parserig.models.decoding.drafts import (
    Drafts,
    Index,
    PageNumber,
    UnreadableError,
    fractions,
    grid,
    numbers,
    shaped,
    unfinished,
)
from parserig.models.saved.chunks import without_gaps
from parserig.models.saved.spelling import member, plain

# A paragraph's role, or what has none.
LABELS = {
    "title": "heading",
    "sectionHeading": "section_heading",
    "pageHeader": "header",
    "pageFooter": "footer",
    "pageNumber": "page_number",
    "figure": "figure",
    "table": "table",
    **dict.fromkeys(("paragraph", "footnote", "formulaBlock"), "text"),
}

_PAGE_BREAK = "<!-- PageBreak -->"
_MARGIN = re.compile(r'<!-- Page(?:Header|Footer|Number)="((?:(?!" -->|<!--).)*+)" -->', re.DOTALL)
_SIGN_OF_MARKDOWN = re.compile(r"<!-- Page|<table>|^#{1,6} \S|^\| ?-", re.MULTILINE)
_MARKS = {"title": "# ", "sectionHeading": "## "}


class _Span(Struct, rename=plain):
    offset: Index
    length: Index


class _Region(Struct, rename=plain):
    page_number: PageNumber
    polygon: Any = None


class _Element(Struct, rename=plain, kw_only=True):
    content: str = ""
    role: str = "paragraph"
    spans: list[_Span] = []
    bounding_regions: list[_Region] = []


class _Cell(_Element, kw_only=True):
    row_index: Index
    column_index: Index
    row_span: Index = 1
    column_span: Index = 1
    kind: str = "content"


class _Float(_Element, kw_only=True):
    """A table or a figure."""

    cells: tuple[_Cell, ...] = ()
    caption: _Element | None = None
    footnotes: tuple[_Element, ...] = ()


class _Reading(Struct, rename=plain):
    """A formula or a barcode, for which plain text has only a placeholder."""

    value: str = ""
    span: _Span | None = None


class _Page(Struct, rename=plain):
    page_number: PageNumber
    width: Any = None
    height: Any = None
    spans: list[_Span] = []
    formulas: list[_Reading] = []
    barcodes: list[_Reading] = []


class _Result(Struct, rename=plain):
    content: str
    pages: list[_Page]
    content_format: str = ""
    string_index_type: str = "unicodeCodePoint"
    paragraphs: list[_Element] = []
    tables: list[_Float] = []
    figures: list[_Float] = []


def recognises(value: Any) -> bool:
    return (
        member(value, "analyzeresult") is not None
        or (member(value, "content") is not None and member(value, "pages", 0, "pagenumber") is not None)
        or (member(value, "status") is not None and member(value, "lastupdateddatetime") is not None)
    )


def with_margins_shown(text: str) -> str:
    """Azure's markdown has headers, footers and page numbers in comments, which viewers and scorers drop."""
    return _MARGIN.sub(r"\1", text)


def _with_ticks(text: str) -> str:
    return text.replace(":selected:", markdown.tick(True)).replace(":unselected:", markdown.tick(False))


def _units(result: _Result) -> Sequence[str]:
    """The content in the units that offsets count: by default graphemes, not Python's characters."""
    if result.string_index_type == "utf16CodeUnit":
        return [unit for letter in result.content for unit in ((letter, "") if letter > "\uffff" else (letter,))]
    if result.string_index_type == "textElements" and not (result.content.isascii() and "\r" not in result.content):
        import regex

        return regex.findall(r"\X", result.content)
    return result.content


def _table(table: _Float) -> str:
    def made(cell: _Cell) -> markdown.Cell:
        text = markdown.one_line(markdown.literal(_with_ticks(cell.content)))
        return markdown.Cell(text, cell.kind in ("columnHeader", "rowHeader"), cell.row_span, cell.column_span)

    return grid((cell.row_index, cell.column_index, made(cell)) for cell in table.cells)


def _edits(result: _Result, tables: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """What makes markdown of plain text: (offset, length to replace, new text). All else in the content stays."""
    for table, text in zip(result.tables, tables, strict=True):
        spans = [span for cell in table.cells for span in cell.spans] or (table.spans if text else [])
        for place, (offset, length) in enumerate(sorted((span.offset, span.length) for span in spans)):
            yield offset, length, "" if place else f"\n\n{text}\n\n"
    in_cell = _covered(cell for table in result.tables for cell in table.cells)
    for paragraph in result.paragraphs:
        if paragraph.spans and not in_cell(paragraph):
            yield paragraph.spans[0].offset, 0, f"\n\n{_MARKS.get(paragraph.role, '')}"
    for page in result.pages:
        for mark, readings in (("$", page.formulas), ("", page.barcodes)):
            for reading in readings:
                if reading.span:
                    yield reading.span.offset, reading.span.length, f"{mark}{reading.value}{mark}"


def _write_text(result: _Result, tables: Sequence[str], drafts: Drafts) -> None:
    is_markdown = result.content_format == "markdown" or (
        not result.content_format and bool(_SIGN_OF_MARKDOWN.search(result.content))
    )
    if is_markdown and result.content.count(_PAGE_BREAK) == len(result.pages) - 1:
        texts = dict(zip(drafts, result.content.split(_PAGE_BREAK), strict=False))
    else:
        units, position = _units(result), 0
        pieces: dict[int, list[str]] = {number: [] for number in drafts}
        current = pieces[result.pages[0].page_number]
        # A number in place of new text turns to that page.
        edits: list[tuple[int, int, str | int]] = [
            (len(units), 0, ""),
            *(() if is_markdown else _edits(result, tables)),
        ]
        edits += [(page.spans[0].offset, -1, page.page_number) for page in result.pages[1:] if page.spans]
        for offset, length, change in sorted(edits, key=lambda edit: edit[:2]):
            kept = "".join(units[position:offset])
            current.append(kept if is_markdown else markdown.literal(kept))
            position = max(position, offset + max(length, 0))
            if isinstance(change, str):
                current.append(change)
            else:
                current = pieces[change]
        texts = {number: without_gaps("".join(each)) for number, each in pieces.items()}
    for number, text in texts.items():
        drafts[number].texts.append(_with_ticks(with_margins_shown(text.replace(_PAGE_BREAK, ""))))


def _covered(elements: Iterable[_Element]) -> Callable[[_Element], bool]:
    """Tells whether an element starts inside one of these."""
    spans = sorted((span.offset, span.offset + span.length) for element in elements for span in element.spans)
    starts, reaches = [start for start, _ in spans], list(accumulate((end for _, end in spans), max))

    def covers(element: _Element) -> bool:
        place = bisect_right(starts, element.spans[0].offset) if element.spans else 0
        return place > 0 and element.spans[0].offset < reaches[place - 1]

    return covers


def _extent(polygon: Any) -> list[float]:
    """The form recognizer SDK writes points as objects."""
    if isinstance(member(polygon, 0), dict):
        polygon = [member(point, axis) for point in polygon for axis in "xy"]
    values = numbers(polygon)
    xs, ys = values[::2], values[1::2]
    return [min(xs), min(ys), max(xs), max(ys)] if len(xs) == len(ys) > 1 else []


def _write_boxes(result: _Result, tables: Sequence[str], drafts: Drafts) -> None:
    floats = [*result.tables, *result.figures]
    in_float = _covered(floats)
    in_note = _covered(note for each in floats for note in (each.caption, *each.footnotes) if note)
    paragraphs = (each for each in result.paragraphs if in_note(each) or not in_float(each))
    found: list[tuple[str, _Element, str]] = [
        *((paragraph.role, paragraph, _with_ticks(paragraph.content)) for paragraph in paragraphs),
        *(("table", table, text) for table, text in zip(result.tables, tables, strict=True)),
        *(("figure", figure, "") for figure in result.figures),
    ]
    for label, element, text in found:
        for place, region in enumerate(element.bounding_regions):
            draft = drafts[region.page_number]
            draft.boxes.append((label, fractions(_extent(region.polygon), draft.size), "" if place else text))


def drafts_of(value: Any) -> Drafts:
    status = member(value, "status")
    if status in ("failed", "canceled"):
        return Drafts.failed(member(value, "error", "message"))
    if status in ("notStarted", "running"):
        raise unfinished()
    if member(value, "analyzeresult", "readresults") is not None:
        raise UnreadableError("it is from Form Recognizer 2, and only version 3 and later are read")
    result, drafts = shaped(member(value, "analyzeresult") or value, _Result), Drafts()
    if not result.pages:
        raise UnreadableError("it lists no pages")
    for page in result.pages:
        drafts[page.page_number].size = numbers([page.width, page.height])
    if len(drafts) < len(result.pages):
        raise UnreadableError("it lists a page twice")
    tables = [_table(table) for table in result.tables]
    _write_text(result, tables, drafts)
    _write_boxes(result, tables, drafts)
    return drafts
