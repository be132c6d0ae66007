"""A DoclingDocument's JSON, read without Docling. Field names follow docling-core 2.110.0.

Docling's own markdown leaves out headers, footers, text in pictures, undecoded formulas and underlines.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from html import escape
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import Struct, field

from parserig.core.parses import Page
from parserig.models.decoding import markdown
from parserig.models.decoding.docling_labels import LABELS as LABELS
from parserig.models.decoding.drafts import (
    MAX_DEPTH,
    Corners,
    Draft,
    Drafts,
    Index,
    PageNumber,
    UnreadableError,
    around,
    fractions,
    grid,
    json_value,
    numbers,
    shaped,
)
from parserig.models.decoding.html import html_to_markdown

_LISTS = ("groups", "texts", "pictures", "tables", "key_value_items", "form_items", "field_regions", "field_items")
_FLAGS = {"strikethrough": "del", "underline": "u", "bold": "b", "italic": "i"}
_ON_ONE_LINE = ("inline", "field_item", "field_value")
# A list's marker that says more than a bullet does: a number, a letter or a tick.
_TELLING_MARKER = re.compile(r"[^\W_]|[○●◯◉□■☐☑☒✓✔✗✘]")

# From this version of the schema on, the runs of a line hold their own spaces, and one may end within a word.
_RUNS_HOLD_SPACES = (1, 11)

# `model_dump` spells the key "cref", and `export_to_dict` "$ref".
_Ref = dict[str, Any]


class _Place(Struct):
    page_no: PageNumber
    bbox: Any = None
    charspan: tuple[int, int] = (0, 0)


class _Cell(Struct):
    start_row_offset_idx: Index
    start_col_offset_idx: Index
    row_span: Index = 1
    col_span: Index = 1
    text: str = ""
    column_header: bool = False
    row_header: bool = False
    ref: _Ref | None = None


class _Table(Struct):
    table_cells: list[_Cell] = []


class _GraphCell(Struct):
    cell_id: int
    text: str = ""
    prov: _Place | None = None


class _Link(Struct):
    label: str
    source_cell_id: int
    target_cell_id: int


class _Graph(Struct):
    cells: list[_GraphCell] = []
    links: list[_Link] = []


class _Text(Struct):
    text: str = ""


class _Chart(Struct):
    chart_data: _Table


class _Guess(Struct):
    class_name: str = ""
    confidence: float | None = None


class _Classification(Struct):
    predictions: list[_Guess] = []


class _Meta(Struct):
    description: _Text | None = None
    classification: _Classification | None = None
    tabular_chart: _Chart | None = None


class _Item(Struct):
    label: str = ""
    content_layer: str = "body"
    children: list[_Ref] = []
    captions: list[_Ref] = []
    footnotes: list[_Ref] = []
    prov: list[_Place] = []
    text: str = ""
    orig: str = ""
    formatting: dict[str, Any] | None = None
    hyperlink: str | None = None
    level: int = 1
    marker: str = ""
    enumerated: bool = False
    code_language: str = "unknown"
    data: _Table | None = None
    graph: _Graph | None = None
    meta: _Meta | None = None


class _Sheet(Struct):
    size: Any = None


class _Document(Struct):
    version: str = ""
    body: _Item = field(default_factory=_Item)
    furniture: _Item = field(default_factory=_Item)
    pages: dict[PageNumber, _Sheet] = {}


class _Piece(NamedTuple):
    page: int
    text: str
    in_list: bool = False


class _Box(NamedTuple):
    page: int
    label: str
    corners: Corners
    text: str


def _formatted(item: _Item, text: str, in_cell: bool) -> str:
    formatting = item.formatting or {}
    tags = [tag for flag, tag in _FLAGS.items() if formatting.get(flag) is True]
    tags += [tag for script, tag in (("sub", "sub"), ("super", "sup")) if formatting.get("script") == script]
    if in_cell and text.strip():
        # Markdown's marks and escapes would be shown as they are in an HTML table.
        marked = reduce(lambda inner, tag: f"<{tag}>{inner}</{tag}>", tags, markdown.literal(text.strip()))
        return f"[{marked}]({item.hyperlink})" if item.hyperlink not in (None, text) else marked
    if item.hyperlink:
        tags.append(f'a href="{escape(item.hyperlink)}"')
    if not tags or not text:
        return markdown.literal(text.strip()) if item.label == "formula" else markdown.prose(text.strip())
    return html_to_markdown("".join(f"<{tag}>" for tag in tags) + escape(text).replace("\n", "<br>"))


def _shares(text: str, places: Sequence[_Place]) -> Iterator[str]:
    """The text in each place. Docling's offsets miss a little where it joined a split word, so cut at spaces."""
    start = 0
    for following in places[1:]:
        offset = following.charspan[0] if following.charspan[0] > start else len(text)
        space = text.rfind(" ", start, offset) if offset < len(text) else -1
        end = offset if space < 0 or offset - space > 40 else space
        yield text[start:end]
        start = end
    yield text[start:]


def _graph_text(graph: _Graph) -> str:
    """Each key with its values on one line."""
    texts = {cell.cell_id: cell.text for cell in graph.cells}
    values = defaultdict(list)
    for link in graph.links:
        if link.label in ("to_value", "to_key"):
            key, value = (link.source_cell_id, link.target_cell_id)[:: 1 if link.label == "to_value" else -1]
            if key in texts and key != value and value not in values and value in texts:
                values[key].append(texts.pop(value))
    return markdown.prose("\n".join(" ".join([text, *values[key]]) for key, text in texts.items()))


def _joined(pieces: Sequence[_Piece], separator: str) -> list[_Piece]:
    by_page = groupby(pieces, key=lambda piece: piece.page)
    return [_Piece(page, separator.join(piece.text for piece in run)) for page, run in by_page]


class _Reader:
    """Walks the tree in reading order, visiting each item once."""

    def __init__(self, value: Any) -> None:
        self._document = shaped(value, _Document)
        lists = shaped({name: value.get(name, []) for name in (*_LISTS, "tracks")}, dict[str, list[_Item]])
        self._items = {f"#/{name}/{place}": item for name in lists for place, item in enumerate(lists[name])}
        version = tuple(map(int, re.findall(r"\d{1,6}", self._document.version)))
        self._runs_hold_spaces = version >= _RUNS_HOLD_SPACES
        self._seen: set[str] = set()
        self._in_cell = False
        self._drafts = Drafts()
        for number, sheet in self._document.pages.items():
            self._drafts[number].size = numbers(sheet.size, "width", "height")
        # An item with no place of its own is on the page of the one before it.
        self._page = min(self._drafts, default=1)
        self._boxes: list[_Box] = []

    def drafts(self) -> Drafts:
        roots = [*self._document.furniture.children, *self._document.body.children]
        # A file that was stripped of its tree still has its items.
        pieces = self._read_all(roots or [{"$ref": pointer} for pointer in self._items], 0)
        for (page, in_list), run in groupby(pieces, key=lambda piece: (piece.page, piece.in_list)):
            self._drafts[page].texts.append(("\n" if in_list else "\n\n").join(piece.text for piece in run))
        for box in self._boxes:
            self._drafts[box.page].boxes.append((box.label, box.corners, box.text))
        self._drafts.setdefault(self._page, Draft())
        return self._drafts

    def _corners(self, place: _Place) -> Corners:
        corners = fractions(numbers(place.bbox, "l", "t", "r", "b"), self._drafts[place.page_no].size)
        if corners and isinstance(place.bbox, dict) and place.bbox.get("coord_origin") == "BOTTOMLEFT":
            return corners[0], 1 - corners[1], corners[2], 1 - corners[3]
        return corners

    def _pointer(self, ref: _Ref) -> str:
        pointer = ref.get("$ref", ref.get("cref"))
        if not isinstance(pointer, str) or pointer not in self._items:
            raise UnreadableError(f"it refers to {pointer!r:.60}, which it does not hold")
        return pointer

    def _read_all(self, refs: Sequence[_Ref], depth: int) -> list[_Piece]:
        if depth > MAX_DEPTH:
            raise UnreadableError(f"items are nested more than {MAX_DEPTH} deep")
        pieces, count = [], 0
        for ref in refs:
            pointer = self._pointer(ref)
            item = self._items[pointer]
            if pointer not in self._seen and item.content_layer != "invisible":
                self._seen.add(pointer)
                count += item.label == "list_item"
                self._page = item.prov[0].page_no if item.prov else self._page
                pieces += [piece for piece in self._read(item, count, depth + 1) if piece.text]
        return pieces

    def _read(self, item: _Item, count: int, depth: int) -> list[_Piece]:
        page = self._page
        captions, footnotes = self._read_all(item.captions, depth), self._read_all(item.footnotes, depth)
        self._page = page
        kind = LABELS.get(item.label)
        first_box = len(self._boxes)
        if kind in ("figure", "table", "key_value") or item.label in _ON_ONE_LINE:
            pieces = self._region(item, depth)
            self._box_region(item, pieces, first_box)
        else:
            pieces = self._text(item, count, depth)
        return [*captions, *pieces, *footnotes]

    def _region(self, item: _Item, depth: int) -> list[_Piece]:
        if item.label == "inline":
            return self._line(item, depth)
        page, meta = self._page, item.meta or _Meta()
        table = item.data or (meta.tabular_chart.chart_data if meta.tabular_chart else _Table())
        guesses = meta.classification.predictions if meta.classification else []
        likeliest = max(guesses, key=lambda guess: guess.confidence or 0, default=_Guess())
        own = (
            _formatted(item, item.text, self._in_cell),
            markdown.picture_class(markdown.literal(likeliest.class_name)),
            markdown.image(markdown.literal(meta.description.text)) if meta.description else "",
            grid([self._cell(cell, depth) for cell in table.table_cells]),
            _graph_text(item.graph or _Graph()),
        )
        pieces = [*(_Piece(page, text) for text in own if text), *self._read_all(item.children, depth)]
        return _joined(pieces, " ") if item.label in _ON_ONE_LINE else pieces

    def _line(self, group: _Item, depth: int) -> list[_Piece]:
        pieces: list[_Piece] = []
        gap = ""
        for ref in group.children:
            run = self._items[self._pointer(ref)]
            is_apart = not (self._runs_hold_spaces and run.text)
            gap = " " if is_apart or run.text[0].isspace() else gap
            for piece in self._read_all([ref], depth):
                text = markdown.inline_code(run.text.strip()) if run.label == "code" else piece.text
                pieces.append(_Piece(piece.page, gap + text))
                gap = ""
            gap = " " if is_apart or run.text[-1].isspace() else gap
        return [piece._replace(text=piece.text.strip()) for piece in _joined(pieces, "")]

    def _cell(self, cell: _Cell, depth: int) -> tuple[int, int, markdown.Cell]:
        # A rich cell's own text repeats, without formatting or fields, that of the items that it points to.
        was_in_cell, self._in_cell = self._in_cell, True
        rich = "\n".join(piece.text for piece in self._read_all([cell.ref] if cell.ref else [], depth))
        self._in_cell = was_in_cell
        text = markdown.one_line(rich or markdown.literal(cell.text))
        made = markdown.Cell(text, cell.column_header or cell.row_header, cell.row_span, cell.col_span)
        return cell.start_row_offset_idx, cell.start_col_offset_idx, made

    def _box_region(self, item: _Item, pieces: Sequence[_Piece], first_box: int) -> None:
        """One level counts: a region stands for its parts, but for the headings, tables and figures of a form."""
        inner, self._boxes[first_box:] = self._boxes[first_box:], []
        parts: dict[int, list[Corners]] = defaultdict(list)
        for box in inner:
            if LABELS[item.label] == "key_value" and LABELS.get(box.label, "text") not in ("text", "key_value"):
                self._boxes.append(box)
            else:
                parts[box.page].append(box.corners)
        for cell in item.graph.cells if item.graph else ():
            if cell.prov:
                parts[cell.prov.page_no].append(self._corners(cell.prov))
        placed = [(place.page_no, self._corners(place)) for place in item.prov]
        texts = {piece.page: piece.text for piece in _joined(sorted(pieces, key=lambda piece: piece.page), "\n")}
        for page, corners in placed or [(page, around(boxes)) for page, boxes in parts.items()]:
            self._boxes.append(_Box(page, item.label, corners, texts.pop(page, "")))

    def _text(self, item: _Item, count: int, depth: int) -> list[_Piece]:
        shares = list(_shares(item.text or (item.orig if item.label == "formula" else ""), item.prov))
        pages = [place.page_no for place in item.prov] or [self._page]
        by_page = groupby(zip(pages, shares, strict=True), key=lambda share: share[0])
        own = [_Piece(page, "".join(share for _, share in run)) for page, run in by_page]
        if item.label != "code":
            own = [_Piece(page, _formatted(item, text, self._in_cell)) for page, text, _ in own]
        self._page, children, first_box = pages[-1], item.children, len(self._boxes)
        if not item.text and (item.prov or item.label in LABELS) and children:
            # Text of mixed formatting, or with a field in it, is in the first child.
            own, children = self._read_all(children[:1], depth) or own, children[1:]
            if item.prov:
                shares[0], self._boxes[first_box:] = own[0].text, []
            else:
                inner = self._boxes[first_box:]
                self._boxes[first_box:] = [
                    box._replace(label=item.label) if box.label == "inline" else box for box in inner
                ]
        for place, share in zip(item.prov, shares, strict=False):
            self._boxes.append(_Box(place.page_no, item.label, self._corners(place), share.strip()))
        pieces = [piece._replace(text=_marked_up(item, piece.text, count, piece is own[0])) for piece in own]
        below = self._read_all(children, depth)
        if item.label != "list_item":
            return [*pieces, *below]
        nested = [piece._replace(text="   " + piece.text.replace("\n", "\n   ")) for piece in below]
        return [piece._replace(in_list=True) for piece in (*pieces, *nested)]


def _marked_up(item: _Item, text: str, count: int, is_start: bool) -> str:
    match item.label:
        case "checkbox_selected" | "checkbox_unselected" if is_start:
            return f"{markdown.tick(item.label == 'checkbox_selected')} {text}".strip()
        case "list_item" if is_start and _TELLING_MARKER.search(item.marker):
            return markdown.list_item(f"{markdown.literal(item.marker)} {text}").rstrip()
        case _ if not text:
            return ""
        case "title":
            return markdown.heading(text, 1)
        case "section_header" | "field_heading":
            return markdown.heading(text, max(item.level, 1) + 1)
        case "list_item" if is_start:
            return markdown.list_item(text, str(count) if item.enumerated else None)
        case "formula" if item.text:
            return f"$${text}$$"
        case "code":
            return markdown.code_block(text, "" if item.code_language == "unknown" else item.code_language.lower())
    return text


def is_docling(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return value.get("schema_name") == "DoclingDocument" or ("texts" in value and isinstance(value.get("pages"), dict))


def docling_drafts(value: Any) -> Drafts:
    if not is_docling(value) or not {"body", "texts"} & value.keys():
        raise UnreadableError("it is not a DoclingDocument")
    return _Reader(value).drafts()


def docling_pages(text: str) -> dict[int, Page]:
    """By page number, each in Docling's own frame. Raises UnreadableError, and nothing else."""
    return docling_drafts(json_value(text)).pages(LABELS)


def fill_from_docling(text: str, page: Page) -> None:
    """Fill `page`, in its own frame, from a document of one page. Any other text makes it a failed page."""
    try:
        drafts = docling_drafts(json_value(text))
        if len(drafts) != 1:
            raise UnreadableError(f"it holds {len(drafts)} pages, not one")
    except UnreadableError as error:
        page.status, page.error = "failed", f"can't read Docling's output: {error}"
    else:
        drafts.popitem()[1].fill(page, LABELS)
