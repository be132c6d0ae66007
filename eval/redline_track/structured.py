"""JSON whose text items carry a strikethrough or underline flag, as Docling writes it, turned into tags."""

import json
from collections.abc import Iterator
from html import escape
from typing import Any

_FLAGS = ("strikethrough", "underline")


def _documents(text: str) -> list[Any]:
    """One value per page, if the parse was saved page by page."""
    decode, found, rest = json.JSONDecoder().raw_decode, [], text.strip()
    while rest:
        value, end = decode(rest)
        found.append(value)
        rest = rest[end:].lstrip()
    return found


def _resolved(pointer: str, root: Any) -> Any:
    for step in pointer.removeprefix("#/").split("/"):
        root = root[int(step)] if isinstance(root, list) else root[step]
    return root


def _tagged(item: Any, root: Any, seen: set[int]) -> Iterator[str]:
    if isinstance(item, dict) and isinstance(pointer := item.get("$ref", item.get("cref")), str):
        item = _resolved(pointer, root)
    if not isinstance(item, dict | list) or id(item) in seen:
        return
    seen.add(id(item))
    if isinstance(item, list):
        parts = item
    elif isinstance(item.get("ref"), dict):
        # A rich table cell repeats, without flags, the text of the items that it points to.
        parts = [item["ref"]]
    elif isinstance(item.get("text"), str):
        formatting = item["formatting"] if isinstance(item.get("formatting"), dict) else item
        text = escape(item["text"]).replace("\\", "&#92;").replace("~", "&#126;")
        for flag in _FLAGS:
            text = f"<{flag}>{text}</{flag}>" if formatting.get(flag) is True else text
        yield text
        parts = [item.get("children")]
    elif "schema_name" in item:
        parts = [item.get("furniture"), item.get("body")]
    else:
        # A table's grid repeats its cells, and its children come in no useful order.
        parts = [value for key, value in item.items() if key not in ("parent", "grid", "children")]
        parts.append(item.get("children"))
    for part in parts:
        yield from _tagged(part, root, seen)


def as_tags(text: str) -> str | None:
    """None if this is not such JSON."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        return "\n\n".join(line for root in _documents(text) for line in _tagged(root, root, set())) or None
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
