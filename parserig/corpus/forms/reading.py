"""From a PDF to a form: its empty pages, their printed words and their fields."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import msgspec
import numpy as np
import pymupdf

from parserig.core.errors import DocumentError
from parserig.core.render import PdfPages, Pixels, shows_nothing
from parserig.corpus.forms.blank import ZOOM, BlankPage, Box, Field, Form, Phrase, hull
from parserig.models import rapid_ocr

MOST_PAGES = 50
MOST_FIELDS_PER_PAGE = 1_000

_TICKS = (pymupdf.PDF_WIDGET_TYPE_CHECKBOX, pymupdf.PDF_WIDGET_TYPE_RADIOBUTTON)
_CHOICES = (pymupdf.PDF_WIDGET_TYPE_COMBOBOX, pymupdf.PDF_WIDGET_TYPE_LISTBOX)
_UNSEEN = pymupdf.PDF_ANNOT_IS_HIDDEN | pymupdf.PDF_ANNOT_IS_NO_VIEW
# A leader or a line to write on is a word of its own, even where no space sets it off.
_WORD = re.compile(r"[.…]{3,}|_+|(?:(?![.…]{3})[^\s_☐□❑❏])+")
_OCR_DPI = 200


def grey_of(page: pymupdf.Page, zoom: float = ZOOM) -> Pixels:
    drawn = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), colorspace=pymupdf.csGRAY)
    return np.frombuffer(drawn.samples, np.uint8).reshape(drawn.height, drawn.width)


def _field(widget: Any, pdf: pymupdf.Document, index: int, box: Box) -> Field:
    found = Field(index, box, widget.field_type in _TICKS, widget.field_name or "")
    if widget.field_type in _CHOICES:
        shown = (each if isinstance(each, str) else each[-1] for each in widget.choice_values or ())
        found.options = tuple(" ".join(each.split()) for each in shown)
    elif not found.is_tick:
        found.most_characters = count = max(0, widget.text_maxlen or 0)
        found.multiline = bool(widget.field_flags & pymupdf.PDF_TX_FIELD_IS_MULTILINE)
        found.alignment = {"1": 1, "2": 2}.get(pdf.xref_get_key(widget.xref, "Q")[1], 0)
        if widget.field_flags & pymupdf.PDF_TX_FIELD_IS_COMB and 0 < count < box.width / 4:
            step = box.width / count
            found.cells = tuple(box._replace(x0=box.x0 + at * step, x1=box.x0 + (at + 1) * step) for at in range(count))
    return found


def _group_ticks(states: dict[Field, str]) -> None:
    """Boxes exclude each other if they share a name and differ in the state that they switch on."""
    by_name = defaultdict(list)
    for each in states:
        # LiveCycle numbers the members of a group, and may put them under different parents.
        by_name[re.sub(r"^.*\.(.*)\[\d+\]$", r"\1", each.name)].append(each)
    for name, members in by_name.items():
        if len(members) == len({states[each] for each in members}) > 1:
            for each in members:
                each.group = f"{each.page} {name}"


def _empty(widget: Any, pdf: pymupdf.Document) -> bool:
    """Whether it held a value. One that stayed would be wrong in the gold, and may be someone's own."""
    if widget.field_type in _TICKS:
        was_ticked = pdf.xref_get_key(widget.xref, "AS")[1] not in ("null", "/Off")
        pdf.xref_set_key(widget.xref, "AS", "/Off")
        pdf.xref_set_key(widget.xref, "V", "/Off")
        return was_ticked
    for key, nothing in (("V", "()"), ("RV", "null"), ("I", "null"), ("AP", "null")):
        pdf.xref_set_key(widget.xref, key, nothing)
    return bool(str(widget.field_value or "").strip())


def _take_fields(pdf: pymupdf.Document, index: int) -> tuple[list[Field], int]:
    page = pdf[index]
    fields, states, emptied = [], {}, 0
    widgets: list[Any] = list(page.widgets())
    if len(widgets) > MOST_FIELDS_PER_PAGE:
        raise DocumentError(f"page {index + 1} has {len(widgets):,} fields, past the limit of {MOST_FIELDS_PER_PAGE:,}")
    for widget in widgets:
        if widget.field_type == pymupdf.PDF_WIDGET_TYPE_BUTTON:
            continue
        box, flags = widget.rect * page.rotation_matrix & page.rect, pdf.xref_get_key(widget.xref, "F")[1]
        is_shut = widget.field_flags & pymupdf.PDF_FIELD_IS_READ_ONLY or (flags.isdigit() and int(flags) & _UNSEEN)
        if not (is_shut or widget.field_type == pymupdf.PDF_WIDGET_TYPE_SIGNATURE or min(box.width, box.height) < 4):
            fields.append(_field(widget, pdf, index, Box(*box)))
            if fields[-1].is_tick:
                states[fields[-1]] = str(sorted(set(widget.button_states()["normal"] or ()) - {"Off"}))
        emptied += _empty(widget, pdf)
    _group_ticks(states)
    # A signature or a typed date is often an annotation.
    while page.first_annot:
        page.delete_annot(page.first_annot)
        emptied += 1
    return fields, emptied


def _words(page: pymupdf.Page) -> Iterator[Phrase]:
    flags = pymupdf.TEXTFLAGS_TEXT & ~pymupdf.TEXT_PRESERVE_LIGATURES
    for block in page.get_text("rawdict", flags=flags)["blocks"]:
        for line in block.get("lines", ()):
            letters = [(letter, span["size"]) for span in line["spans"] for letter in span["chars"]]
            for word in _WORD.finditer("".join(letter["c"] for letter, _ in letters)) if line["dir"][0] > 0.99 else ():
                # Fonts declare very different heights, so each box is one em high.
                box = hull(
                    Box(each["bbox"][0], each["origin"][1] - 0.8 * em, each["bbox"][2], each["origin"][1] + 0.2 * em)
                    for each, em in letters[word.start() : word.end()]
                )
                yield Phrase(word[0], box)


@cache
def _ocr() -> Callable[..., str]:
    return rapid_ocr.start({"dpi": _OCR_DPI}, 2)


def _recognised_words(pages: PdfPages, index: int, width: float) -> Iterator[Phrase]:
    reply = msgspec.json.decode(_ocr()(pages, index), type=rapid_ocr.Reply)
    for corners, text in zip(np.array(reply.boxes) * width / reply.size[0], reply.txts, strict=True):
        box = Box(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())
        # The detector pads its boxes.
        if words := text.strip("_ ☐□"):
            yield Phrase(words, box.grown(-0.12 * box.height))


def _scaled(field: Field, factor: float) -> Field:
    field.box = Box(*(side * factor for side in field.box))
    field.cells = tuple(Box(*(side * factor for side in cell)) for cell in field.cells)
    return field


def read_form(name: str, data: bytes, with_flat_pages: bool = False) -> Form:
    """Labels are not yet found. A page without a text layer is read by OCR, if it has or may get fields."""
    if b"%PDF-" not in data[:4096]:
        raise DocumentError("not a PDF")
    if len(PdfPages(data).outline().sizes) > MOST_PAGES:
        raise DocumentError(f"it is past the limit of {MOST_PAGES} pages; keep only those that are filled in")
    with pymupdf.open(stream=data, filetype="pdf") as source, pymupdf.open() as flat:
        taken = [_take_fields(source, index) for index in range(len(source))]
        shown = PdfPages(source.tobytes())
        pages = []
        for index, (fields, _) in enumerate(taken):
            flat.insert_pdf(shown.as_pdf(index), links=False, annots=False, widgets=False)
            page = flat[index]
            page.wrap_contents()
            width, words = page.rect.width, list(_words(page))
            if not words and (fields or with_flat_pages) and not shows_nothing(shown.render(index, 72).convert("L")):
                words = list(_recognised_words(shown, index, width))
            fields = [_scaled(each, width / shown.size(index)[0]) for each in fields]
            pages.append(BlankPage(width, page.rect.height, grey_of(page), fields, words))
        pdf = flat.tobytes(garbage=4, deflate=True, no_new_id=True)
    return Form(name, pdf, pages, sum(emptied for _, emptied in taken))
