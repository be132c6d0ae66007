"""Extend's parse run. Field names follow extend-ai 1.20.0."""

from typing import Any

from msgspec import Struct

from parserig.core.parses import CLASSES
from parserig.models.decoding.drafts import (
    WHOLE,
    Corners,
    Drafts,
    PageCount,
    PageNumber,
    fractions,
    numbers,
    shaped,
    unfinished,
)
from parserig.models.saved.chunks import Part, add_chunk
from parserig.models.saved.spelling import member, plain

LABELS = {name: name for name in CLASSES} | {"formula": "text", "barcode": "figure"}

_PARTS_OF_TABLES = ("table_head", "table_cell")


class _Block(Struct, rename=plain):
    type: str
    content: str = ""
    metadata: Any = None
    bounding_box: Any = None


class _Chunk(Struct, rename=plain):
    content: str = ""
    blocks: list[_Block] = []
    metadata: Any = None


class _Page(Struct, rename=plain):
    number: PageNumber
    rotation_applied: int = 0


class _Metadata(Struct, rename=plain):
    pages: list[_Page] = []


class _Output(Struct, rename=plain):
    chunks: list[_Chunk]
    metadata: _Metadata | None = None


def _run(value: Any) -> Any:
    return member(value, "parserun") or member(value, "parserrun") or value


def _output(run: Any) -> Any:
    return {"chunks": run} if isinstance(run, list) else member(run, "output") or run


def recognises(value: Any) -> bool:
    run = _run(value)
    chunk = member(_output(run), "chunks", 0)
    return (
        member(run, "object") in ("parse_run", "parser_run")
        or member(run, "output", "chunks") is not None
        or member(chunk, "object") == "chunk"
        or member(chunk, "blocks", 0, "boundingbox") is not None
    )


def _turned_back(corners: Corners, quarters: int) -> Corners:
    """Extend's boxes are on the page after it was turned clockwise to stand upright."""
    for _ in range(quarters if corners else 0):
        corners = corners[1], 1 - corners[2], corners[3], 1 - corners[0]
    return corners


def drafts_of(value: Any) -> Drafts:
    run, drafts, page = _run(value), Drafts(), 1
    if member(run, "status") == "FAILED":
        return Drafts.failed(member(run, "failuremessage") or member(run, "failurereason"))
    if member(_output(run), "chunks") is None or member(run, "status") in ("PENDING", "PROCESSING"):
        raise unfinished("outputUrl" if member(run, "outputurl") else None)
    output = shaped(_output(run), _Output)
    turns = {each.number: each.rotation_applied // 90 % 4 for each in (output.metadata or _Metadata()).pages}
    has_pages = any(chunk.blocks for chunk in output.chunks)
    for chunk in output.chunks:
        parts = []
        first, last = (member(chunk.metadata, "pagerange", end) for end in ("start", "end"))
        page = shaped(first or page, PageNumber)
        for block in (block for block in chunk.blocks if block.type not in _PARTS_OF_TABLES):
            page = shaped(member(block.metadata, "page", "number") or page, PageNumber)
            size, quarters = numbers(member(block.metadata, "page"), "width", "height"), turns.get(page, 0)
            corners = fractions(numbers(block.bounding_box, "left", "top", "right", "bottom"), size)
            drafts[page].size = (size[::-1] if quarters % 2 else size) or drafts[page].size
            parts.append(Part(page, block.type, _turned_back(corners, quarters), block.content))
        if not parts and chunk.content.strip():
            drafts[page if has_pages or (first and first == last) else WHOLE].texts.append(chunk.content)
        add_chunk(drafts, chunk.content, parts, LABELS)
    drafts.include_blank_pages(shaped(member(run, "metrics", "pagecount") or len(turns), PageCount))
    return drafts
