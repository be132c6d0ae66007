"""Amazon Textract's blocks. It writes no markdown, so each word is placed in its table, form field or line."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from parserig.models.decoding import markdown
from parserig.models.decoding.drafts import (
    Corners,
    Draft,
    Drafts,
    Index,
    PageCount,
    PageNumber,
    UnreadableError,
    from_extent,
    grid,
    numbers,
    shaped,
    unfinished,
)
from parserig.models.saved.chunks import without_gaps
from parserig.models.saved.spelling import member, plain

LABELS = {
    "LAYOUT_TITLE": "heading",
    "LAYOUT_SECTION_HEADER": "section_heading",
    "LAYOUT_HEADER": "header",
    "LAYOUT_FOOTER": "footer",
    "LAYOUT_PAGE_NUMBER": "page_number",
    "LAYOUT_FIGURE": "figure",
    "LAYOUT_TABLE": "table",
    "LAYOUT_KEY_VALUE": "key_value",
    **dict.fromkeys(("LAYOUT_TEXT", "LAYOUT_LIST"), "text"),
}

_MARKS = {"LAYOUT_TITLE": "# ", "LAYOUT_SECTION_HEADER": "## "}
_LEAVES = ("WORD", "SELECTION_ELEMENT", "SIGNATURE")
_LINES_NEAR = 12


class _Link(Struct, rename=plain):
    type: str
    ids: list[str] = []


class _Block(Struct, rename=plain):
    block_type: str
    id: str = ""
    text: str = ""
    page: PageNumber | None = None
    geometry: Any = None
    relationships: list[_Link] = []
    entity_types: list[str] = []
    selection_status: str = ""
    row_index: Index = 1
    column_index: Index = 1
    row_span: Index = 1
    column_span: Index = 1

    @property
    def corners(self) -> Corners:
        return from_extent(numbers(member(self.geometry, "boundingbox"), "left", "top", "width", "height"))

    @property
    def shown(self) -> str:
        if self.block_type == "SELECTION_ELEMENT":
            return markdown.tick(self.selection_status == "SELECTED")
        return markdown.image("signature") if self.block_type == "SIGNATURE" else markdown.literal(self.text)


class _Response(Struct, rename=plain):
    blocks: list[_Block]


class _Writer:
    """One page."""

    def __init__(self, blocks: Sequence[_Block], index: dict[str, _Block], followed: set[tuple[str, str]]) -> None:
        self._blocks, self._index, self._followed = blocks, index, followed
        # A table or field is written where its first word is met. By word, its place in `_unwritten`.
        self._owners: dict[str, int] = {}
        self._unwritten: dict[int, str] = {}
        self._written: set[str] = set()
        self._marks: dict[str, list[tuple[bool, _Block]]] = defaultdict(list)

    def _linked(self, block: _Block, kind: str = "CHILD") -> Iterator[_Block]:
        """No block is reached twice from one type of parent, so that the text can't outgrow the file."""
        for key in (key for link in block.relationships if link.type == kind for key in link.ids):
            if key not in self._index:
                raise UnreadableError(
                    "it refers to blocks that it lacks; save the reply for every NextToken, in a list"
                )
            if (block.block_type, key) not in self._followed:
                self._followed.add((block.block_type, key))
                yield self._index[key]

    def _of_type(self, *types: str) -> list[_Block]:
        return [block for block in self._blocks if block.block_type in types]

    def _set_aside(self, text: str, leaves: Sequence[_Block]) -> None:
        place = len(self._unwritten)
        self._unwritten[place] = text
        for leaf in leaves:
            self._owners.setdefault(leaf.id, place)

    def _take_table(self, table: _Block) -> None:
        cells = {cell.id: (cell, list(self._linked(cell))) for cell in self._linked(table)}
        for merged in self._linked(table, "MERGED_CELL"):
            parts = [cells.pop(cell.id) for cell in self._linked(merged) if cell.id in cells]
            merged.entity_types = [kind for cell, _ in parts for kind in cell.entity_types]
            cells[merged.id] = merged, [leaf for _, leaves in parts for leaf in leaves]
        placed = []
        for cell, leaves in cells.values():
            text = markdown.one_line(" ".join(leaf.shown for leaf in leaves))
            made = markdown.Cell(text, "COLUMN_HEADER" in cell.entity_types, cell.row_span, cell.column_span)
            placed.append((max(cell.row_index - 1, 0), max(cell.column_index - 1, 0), made))
        self._set_aside(f"\n\n{grid(placed)}\n\n", [leaf for _, leaves in cells.values() for leaf in leaves])

    def _take_field(self, key: _Block) -> None:
        named = list(self._linked(key))
        filled = [leaf for value in self._linked(key, "VALUE") for leaf in self._linked(value)]
        # A table that holds the value has said it. A key with no value stays in its line.
        if any(leaf.id not in self._owners for leaf in filled):
            name, value = (" ".join(leaf.shown for leaf in leaves) for leaves in (named, filled))
            self._set_aside(f"\n{name}{' ' if name.endswith(':') or not name else ': '}{value}\n", named + filled)

    def _place_loose_marks(self) -> None:
        """A tick box or signature of no field or cell goes to the nearest line."""
        lines = sorted(
            ((line.corners, line.id) for line in self._of_type("LINE") if line.corners), key=lambda each: each[0][1]
        )
        tops = [corners[1] for corners, _ in lines]
        for mark in self._of_type("SELECTION_ELEMENT", "SIGNATURE"):
            if mark.id not in self._owners and (box := mark.corners) and lines:
                place = bisect_left(tops, box[1])
                near = lines[max(place - _LINES_NEAR, 0) : place + _LINES_NEAR]
                corners, line = min(near, key=lambda each: _distance(box, each[0]))
                self._marks[line].append((box[0] < (corners[0] + corners[2]) / 2, mark))

    def _word(self, word: _Block) -> str:
        if word.id in self._written:
            return ""
        self._written.add(word.id)
        return self._unwritten.pop(self._owners[word.id], "") if word.id in self._owners else word.shown

    def _line(self, line: _Block) -> str:
        marks = self._marks.pop(line.id, [])
        words = list(self._linked(line)) if line.relationships else [line]
        words = [*(mark for leads, mark in marks if leads), *words, *(mark for leads, mark in marks if not leads)]
        return " ".join(filter(None, map(self._word, words))).replace(" \n", "\n").replace("\n ", "\n")

    def _region(self, region: _Block, draft: Draft, is_item: bool = False) -> str:
        self._written.add(region.id)
        children = list(self._linked(region))
        inner = [] if is_item else [child for child in children if child.block_type.startswith("LAYOUT_")]
        lines = (self._line(child) for child in children if child.block_type == "LINE")
        text = "\n".join(filter(None, lines)).strip()
        if text and region.block_type in _MARKS and not text.startswith(("<table>", "|")):
            first, gap, rest = text.partition("\n\n")
            text = f"{_MARKS[region.block_type]}{' '.join(first.split())}{gap}{rest}"
        # A list only wraps its items.
        if not inner:
            draft.boxes.append((region.block_type, region.corners, text))
        items = (self._region(item, draft, is_item=True) for item in inner if item.id not in self._written)
        return "\n".join(filter(None, (text, *(markdown.list_item(item) for item in items if item))))

    def draft(self) -> Draft:
        draft = Draft()
        for table in self._of_type("TABLE"):
            self._take_table(table)
        for key in self._of_type("KEY_VALUE_SET"):
            if "KEY" in key.entity_types:
                self._take_field(key)
        self._place_loose_marks()
        regions = [block for block in self._blocks if block.block_type.startswith("LAYOUT_")]
        nested = {key for region in regions for link in region.relationships for key in link.ids}
        draft.texts = [self._region(region, draft) for region in regions if region.id not in nested]
        # Whatever no region holds: the whole page, if LAYOUT was not asked for.
        rest = [*map(self._line, self._of_type("LINE")), *map(self._word, self._of_type(*_LEAVES))]
        draft.texts += ["\n".join(filter(None, rest)), *self._unwritten.values()]
        draft.texts = [without_gaps(text) for text in draft.texts]
        return draft


def _distance(one: Corners, other: Corners) -> float:
    """Being on the same line counts most."""
    across = max(one[0] - other[2], other[0] - one[2], 0)
    return across + 5 * abs(one[1] + one[3] - other[1] - other[3])


def _responses(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def recognises(value: Any) -> bool:
    first = member(_responses(value), 0)
    return member(first, "blocks", 0, "blocktype") is not None or any(
        member(first, key) is not None for key in ("documentmetadata", "jobstatus")
    )


def drafts_of(value: Any) -> Drafts:
    responses = _responses(value)
    status = member(responses, 0, "jobstatus")
    if status == "FAILED":
        return Drafts.failed(member(responses, 0, "statusmessage"))
    if status == "IN_PROGRESS":
        raise unfinished()
    if not member(responses, 0, "blocks"):
        raise UnreadableError("it has no Blocks; use AnalyzeDocument, StartDocumentAnalysis or text detection")
    blocks = [block for response in shaped(responses, list[_Response]) for block in response.blocks]
    numbered = [block.page for block in blocks if block.block_type == "PAGE"]
    # Replies that were made a page at a time each call theirs page 1, or give it no number.
    are_distinct = len(set(numbered)) == len(numbered)
    by_page, count = defaultdict(list), 0
    for place, block in enumerate(blocks):
        count += block.block_type == "PAGE"
        block.id = block.id or f"#{place}"
        by_page[shaped((are_distinct and block.page) or max(count, 1), PageNumber)].append(block)
    drafts, index, followed = Drafts(), {block.id: block for block in blocks}, set[tuple[str, str]]()
    drafts.update((number, _Writer(on_page, index, followed).draft()) for number, on_page in by_page.items())
    total = shaped(member(responses, 0, "documentmetadata", "pages") or 1, PageCount)
    if len(drafts) < total:
        if member(responses[-1], "nexttoken"):
            raise UnreadableError("it is a part of the result; save the reply for every NextToken, in a list")
        for number in range(1, total + 1):
            drafts.setdefault(number, Draft(error="the service gave nothing for it"))
    return drafts
