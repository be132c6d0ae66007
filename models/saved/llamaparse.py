"""LlamaParse's results, from version 2 of its API (field names follow llama-cloud 2.21.0) or version 1."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from parserig.models.decoding.drafts import (
    WHOLE,
    Draft,
    Drafts,
    PageNumber,
    UnreadableError,
    fractions,
    from_extent,
    numbers,
    shaped,
    unfinished,
)
from parserig.models.saved.chunks import with_margins
from parserig.models.saved.spelling import member, plain

# A box's label comes from one of two layout models. A box with none takes its item's type.
LABELS = {
    **dict.fromkeys(("title", "doc_title"), "heading"),
    **dict.fromkeys(("section-header", "paragraph_title", "heading"), "section_heading"),
    **dict.fromkeys(("page-header", "header"), "header"),
    **dict.fromkeys(("page-footer", "footer"), "footer"),
    "number": "page_number",
    **dict.fromkeys(("picture", "image", "chart", "seal"), "figure"),
    **dict.fromkeys(("table", "document-index"), "table"),
    **dict.fromkeys(("form", "key-value-region"), "key_value"),
    **dict.fromkeys(("text", "list", "list-item", "link", "caption", "figure_title", "footnote", "code"), "text"),
    **dict.fromkeys(("formula", "formula_number", "algorithm", "abstract", "content", "aside_text"), "text"),
    **dict.fromkeys(("reference", "reference_content", "checkbox-selected", "checkbox-unselected"), "text"),
}

_VIEWS = ("text", "metadata", "items", "markdown")
_MARGINS = ("header", "footer")
# Version 1's keys, as version 2 has them.
_RENAMED = {
    "page": "pagenumber",
    "md": "markdown",
    "width": "pagewidth",
    "height": "pageheight",
    "pageheadermarkdown": "header",
    "pagefootermarkdown": "footer",
}


class _Item(Struct, rename=plain):
    type: str = "text"
    md: str = ""
    level: int = 0
    lvl: int = 0
    bbox: Any = None
    layout_aware_bbox: list[Any] = []
    items: "list[_Item]" = []


class _Page(Struct, rename=plain):
    page_number: PageNumber
    markdown: str | None = None
    text: str = ""
    header: str = ""
    footer: str = ""
    printed_page_number: str | int = ""
    page_width: Any = None
    page_height: Any = None
    items: list[_Item] = []
    success: bool = True
    status: str = "OK"
    error: str = ""


def _first_version_pages(value: Any) -> Any:
    """Its SDK gives a list with a result for each file, and users also save the pages alone."""
    alone = member(value, 0, "pages") if member(value, 1) is None else None
    pages = member(value, "pages") or alone or value
    has_text = any(member(pages, 0, key) is not None for key in ("md", "items"))
    is_known = has_text or member(value, "jobmetadata") is not None
    return pages if is_known and member(pages, 0, "page") is not None else None


def recognises(value: Any) -> bool:
    return (
        member(value, "job", "status") is not None
        or any(member(value, view, "pages", 0, "pagenumber") is not None for view in _VIEWS)
        or _first_version_pages(value) is not None
        or (member(value, "jobmetadata") is not None and isinstance(member(value, "markdown"), str))
    )


def _boxes(item: _Item, around: str) -> Iterator[tuple[str, Any, str]]:
    """One level counts: a list or a header stands for its items only if they have no boxes."""
    kind = "title" if item.type == "heading" and 1 in (item.level, item.lvl) else item.type
    kind = around if around in _MARGINS else kind
    inner = [box for child in item.items for box in _boxes(child, kind)]
    own = item.layout_aware_bbox or (item.bbox if isinstance(item.bbox, list) else [item.bbox] * bool(item.bbox))
    yield from inner
    for place, box in enumerate(() if inner else own):
        yield str(member(box, "label") or kind), box, "" if place else item.md


def _margin(page: _Page, kind: str, given: str) -> Sequence[str]:
    return [given] if given.strip() else [item.md for item in page.items if item.type == kind]


def _draft(page: _Page) -> Draft:
    draft = Draft(numbers([page.page_width, page.page_height]))
    if not page.success or page.status == "ERROR":
        draft.error = f"the service failed: {page.error or 'it gave no reason'}"
    body = page.markdown
    if body is None:
        body = "\n\n".join(item.md for item in page.items if item.type not in _MARGINS) or page.text
    draft.texts = with_margins(body, _margin(page, "header", page.header), _margin(page, "footer", page.footer))
    if (number := str(page.printed_page_number).strip()) and not any(number in text.split() for text in draft.texts):
        draft.texts.append(number)
    # Items that were cut from one region each repeat its box.
    texts = defaultdict(list)
    for label, box, text in (box for item in page.items for box in _boxes(item, "")):
        corners = tuple(fractions(from_extent(numbers(box, "x", "y", "w", "h")), draft.size))
        if corners:
            texts[label, corners].append(text)
        else:
            draft.boxes.append((label, corners, text))
    draft.boxes += [(label, corners, "\n".join(filter(None, each))) for (label, corners), each in texts.items()]
    return draft


def drafts_of(value: Any) -> Drafts:
    status = member(value, "job", "status")
    if status in ("FAILED", "CANCELLED"):
        return Drafts.failed(member(value, "job", "errormessage"))
    if status in ("PENDING", "RUNNING"):
        raise unfinished()
    lists = {view: member(value, view, "pages") or [] for view in _VIEWS} | {"": _first_version_pages(value) or []}
    views = shaped(lists, dict[str, list[dict[str, Any]]])
    drafts, merged = Drafts(), defaultdict[int, dict[str, Any]](dict)
    if not any(pages for view, pages in views.items() if view != "metadata"):
        whole = next((text for key in ("markdownfull", "markdown", "textfull") if (text := member(value, key))), None)
        if not isinstance(whole, str):
            raise UnreadableError('it holds no pages; fetch the job with expand=["markdown", "items"]')
        drafts[WHOLE].texts.append(whole)
        return drafts
    for page in (page for pages in views.values() for page in pages):
        fields = {_RENAMED.get(key, key): each for key, each in page.items()}
        known = merged[shaped(fields.get("pagenumber"), PageNumber)]
        known |= fields | ({"success": False} if known.get("success") is False else {})
    drafts.update((number, _draft(shaped(fields, _Page))) for number, fields in merged.items())
    return drafts
