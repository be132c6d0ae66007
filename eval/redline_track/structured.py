"""A parse that is JSON, whose text items carry a strikethrough or underline flag, turned into marked text."""

import json
import re
from collections.abc import Iterator
from html import escape
from typing import Any

from parserig.models.decoding.docling_json import LABELS, docling_drafts, is_docling

_FLAGS = ("strikethrough", "underline")
_NOT_SPACE = re.compile(r"\S")


def _documents(text: str) -> list[Any]:
    """One value per page, if the parse was saved page by page."""
    decode, found, end = json.JSONDecoder().raw_decode, [], 0
    while start := _NOT_SPACE.search(text, end):
        value, end = decode(text, start.start())
        found.append(value)
    return found


def _tagged(item: Any) -> Iterator[str]:
    if is_docling(item):
        yield from (page.markdown for page in docling_drafts(item).pages(LABELS).values())
    elif isinstance(item, dict) and isinstance(item.get("text"), str):
        formatting = item["formatting"] if isinstance(item.get("formatting"), dict) else item
        text = escape(item["text"]).replace("\\", "&#92;").replace("~", "&#126;")
        for flag in _FLAGS:
            text = f"<{flag}>{text}</{flag}>" if formatting.get(flag) is True else text
        yield text
        yield from _tagged(item.get("children"))
    elif isinstance(item, dict | list):
        for part in item.values() if isinstance(item, dict) else item:
            yield from _tagged(part)


def as_tags(text: str) -> str | None:
    """None if this is not such JSON."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        return "\n\n".join(line for root in _documents(text) for line in _tagged(root)) or None
    except (ValueError, RecursionError):
        return None
