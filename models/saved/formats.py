"""Which decoder reads a saved file. Each gives pages by number, and raises nothing but UnreadableError."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from parserig.core.parses import Page
from parserig.models.decoding import docling_json
from parserig.models.decoding.drafts import WHOLE, Drafts, UnreadableError, json_value
from parserig.models.saved import azure, extend, llamaparse, reducto, textract
from parserig.models.saved.spelling import member, respelled
from parserig.models.saved.web_page import web_page_to_markdown

# Megabytes that no reader can see, and that would make the parse too long for it.
_EMBEDDED_FILE = re.compile(r"""data:(?<=[("']data:)[\w/+.-]++;base64,[\w+/=]*+""")


class Format(NamedTuple):
    labels: Mapping[str, str]
    recognises: Callable[[Any], bool]
    drafts_of: Callable[[Any], Drafts]


DOCLING = "Docling"
FORMATS = {
    DOCLING: Format(docling_json.LABELS, docling_json.is_docling, docling_json.docling_drafts),
    "Textract": Format(textract.LABELS, textract.recognises, textract.drafts_of),
    "Azure": Format(azure.LABELS, azure.recognises, azure.drafts_of),
    "Extend": Format(extend.LABELS, extend.recognises, extend.drafts_of),
    "Reducto": Format(reducto.LABELS, reducto.recognises, reducto.drafts_of),
    "LlamaParse": Format(llamaparse.LABELS, llamaparse.recognises, llamaparse.drafts_of),
}


def _recognised(value: Any) -> tuple[str, Any]:
    # docling-serve wraps the document.
    document = member(value, "document", "json_content") or value
    if docling_json.is_docling(document):
        return DOCLING, document
    plain = respelled(value)
    for name, known in FORMATS.items():
        if known.recognises(plain):
            return name, plain
    raise UnreadableError(f"this JSON is in no known format; save the whole reply of {', '.join(FORMATS)}")


def from_json(text: str) -> dict[int, Page]:
    try:
        name, value = _recognised(json_value(text))
        try:
            pages = FORMATS[name].drafts_of(value).pages(FORMATS[name].labels)
        except UnreadableError as error:
            raise UnreadableError(f"can't read it as {name}'s output: {error}") from error
    except RecursionError as error:
        raise UnreadableError("its JSON is nested too deep") from error
    for page in pages.values():
        page.markdown = _EMBEDDED_FILE.sub("", page.markdown)
    return pages


def from_markdown(text: str) -> dict[int, Page]:
    return {WHOLE: Page(0, 0, markdown=azure.with_margins_shown(_EMBEDDED_FILE.sub("", text)))}


def from_html(text: str) -> dict[int, Page]:
    return {WHOLE: Page(0, 0, markdown=web_page_to_markdown(text))}


# Where a document has several files, the first of these is read.
DECODERS = {".md": from_markdown, ".markdown": from_markdown, ".json": from_json, ".html": from_html, ".htm": from_html}
