"""Reducto's parse response. Field names follow reductoai 0.25.0."""

import re
from typing import Any

from msgspec import Struct

from parserig.models.decoding import markdown
from parserig.models.decoding.drafts import (
    WHOLE,
    Drafts,
    PageCount,
    PageNumber,
    UnreadableError,
    from_extent,
    json_value,
    numbers,
    shaped,
    unfinished,
)
from parserig.models.saved.chunks import Part, add_chunk, line_keys
from parserig.models.saved.spelling import member, plain

LABELS = {
    "Title": "heading",
    "Section Header": "section_heading",
    "Header": "header",
    "Footer": "footer",
    "Page Number": "page_number",
    "Figure": "figure",
    "Table": "table",
    "Key Value": "key_value",
    **dict.fromkeys(("Text", "List Item", "Comment", "Signature"), "text"),
}

_MARKS = {"Title": "# ", "Section Header": "## "}
# For retrieval, Reducto repeats the headings in force at the top of each chunk. They are not on the page.
_REPEATED_HEADING = re.compile(r"^#++ .* \(cont\.\)$", re.MULTILINE)


class _Block(Struct, rename=plain):
    type: str = "Table"
    content: str = ""
    bbox: Any = None
    merged_tables: "list[_Block]" = []


class _Chunk(Struct, rename=plain):
    content: str
    blocks: list[_Block] = []


def _response(value: Any) -> Any:
    """A job wraps the response, and so does a pipeline."""
    inner = member(value, "result", "parse") or member(value, "result")
    return _response(inner) if member(inner, "result") is not None else value


def _chunks(response: Any) -> Any:
    result = member(response, "result") or response
    return result if isinstance(result, list) else member(result, "chunks")


def recognises(value: Any) -> bool:
    response = _response(value)
    chunk = member(_chunks(response), 0)
    return (
        member(chunk, "embed") is not None
        or member(chunk, "blocks", 0, "bbox") is not None
        or member(response, "result", "type") in ("full", "url")
        or member(response, "result", "chunks") is not None
        or member(response, "status") in ("Pending", "Idle", "Failed")
    )


def _table_from_json(content: str) -> str | None:
    """With `table_output_format` json or jsonbbox, where text is hidden behind escapes."""
    try:
        rows = shaped(json_value(content), list[list[str | dict[str, Any]]])
    except UnreadableError:
        return None
    texts = ([cell if isinstance(cell, str) else str(cell.get("text", "")) for cell in row] for row in rows)
    return markdown.html_table([[markdown.Cell(markdown.one_line(text)) for text in row] for row in texts])


def drafts_of(value: Any) -> Drafts:
    response, drafts, page = _response(value), Drafts(), 1
    if _chunks(response) is None:
        if member(response, "status") == "Failed":
            return Drafts.failed(member(response, "reason") or member(response, "error", "message"))
        raise unfinished("result.url" if member(response, "result", "url") else None)
    chunks = shaped(_chunks(response), list[_Chunk])
    has_pages = any(chunk.blocks for chunk in chunks)
    for chunk in chunks:
        parts, content = [], chunk.content
        for block in (each for whole in chunk.blocks for each in whole.merged_tables or [whole]):
            page = shaped(member(block.bbox, "originalpage") or member(block.bbox, "page") or page, PageNumber)
            text = block.content
            if block.type == "Table" and text.startswith("[") and (table := _table_from_json(text)):
                text, content = table, ""
            mark = _MARKS.get(block.type, "") if text.strip() and not text.startswith("#") else ""
            corners = from_extent(numbers(block.bbox, "left", "top", "width", "height"))
            parts.append(Part(page, block.type, corners, mark + text))
        if not parts and content.strip():
            drafts[page if has_pages else WHOLE].texts.append(content)
        add_chunk(drafts, _without_repeats(content, parts), parts, LABELS)
    drafts.include_blank_pages(shaped(member(response, "usage", "numpages") or 0, PageCount))
    return drafts


def _without_repeats(content: str, parts: list[Part]) -> str:
    printed = line_keys("\n".join(part.text for part in parts))
    return _REPEATED_HEADING.sub(lambda heading: heading[0] if line_keys(heading[0]) <= printed else "", content)
