"""One filled copy of a form, from its seed to its file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from random import Random

import cv2
import numpy as np
import pymupdf

from parserig.core.errors import DocumentError, InputError, suggest
from parserig.core.render import Pixels
from parserig.core.suite import AnswerBox
from parserig.corpus.forms.blank import Box, Field, Form, hull
from parserig.corpus.forms.filling import Entry, fill
from parserig.corpus.forms.ink import Marks, choose_habits, write_entries, write_notice
from parserig.corpus.forms.proof import prove
from parserig.corpus.forms.reading import grey_of
from parserig.corpus.forms.scanning import Scanner, as_jpeg, choose_scanner
from parserig.corpus.forms.stamps import NOTICE, Stamp, free_places, put_stamp

VARIANTS = ("typed", "handwritten", "stamped", "scanned")
CLEAN_DPI, CLEAN_QUALITY = 200, 85


def traits_of(variant: str) -> frozenset[str]:
    traits = frozenset(variant.split("+"))
    for trait in traits - set(VARIANTS):
        raise InputError(f"unknown variant {trait!r}; {suggest(trait, VARIANTS)}")
    if {"typed", "handwritten"} <= traits:
        raise InputError(f"the variant {variant!r} is both typed and handwritten; choose one")
    return traits


@dataclass(eq=False)
class Template:
    """A form with its labels found."""

    form: Form

    @cached_property
    def places(self) -> list[tuple[Box | None, list[Box]]]:
        return [free_places(page) for page in self.form.pages]


@dataclass(eq=False)
class Copy:
    template: Template
    name: str
    variant: str
    seed: str
    entries: dict[Field, Entry]
    marks: dict[Field, Marks] = field(default_factory=dict)
    unclear: set[Field] = field(default_factory=set)
    notices: dict[int, Box] = field(default_factory=dict)
    # On the first page.
    stamp: Stamp | None = None
    scanners: dict[int, Scanner] = field(default_factory=dict)

    @property
    def form(self) -> Form:
        return self.template.form

    @property
    def traits(self) -> frozenset[str]:
        return traits_of(self.variant)

    def shown(self, index: int, box: Box) -> Box:
        page = self.form.pages[index]
        return self.scanners[index].moved(box, page.width, page.height) if index in self.scanners else box

    def answer_box(self, index: int, box: Box) -> AnswerBox:
        page = self.form.pages[index]
        sides = np.array(self.shown(index, box)) / (page.width, page.height, page.width, page.height)
        x0, y0, x1, y1 = sides.clip(0, 1).round(4).tolist()
        return AnswerBox(index + 1, (x0, y0, x1, y1))

    def box_of(self, field: Field) -> Box:
        """Around what is written; for a blank or a tick box, the field."""
        return hull(self.marks[field]) if field in self.marks and not field.is_tick else field.box


Retouch = Callable[[Copy, int, Pixels], Pixels]
"""Takes a page's index and its RGB pixels at CLEAN_DPI."""


def colour_of(page: pymupdf.Page) -> Pixels:
    drawn = page.get_pixmap(dpi=CLEAN_DPI)
    return np.frombuffer(drawn.samples, np.uint8).reshape(drawn.height, drawn.width, 3)


def draw(template: Template, name: str, variant: str, seed: str, attempt: int = 0) -> tuple[Copy, pymupdf.Document]:
    """Another attempt has the same values in another hand."""
    form, rng = template.form, Random(f"{seed} look {attempt}")
    copy = Copy(template, name, variant, seed, fill(form, Random(f"{seed} values")))
    habits = choose_habits(rng, "handwritten" in copy.traits)
    pdf = pymupdf.open(stream=form.pdf)
    for index, (blank, (notice, stamp_places)) in enumerate(zip(form.pages, template.places, strict=True)):
        page, additions = pdf[index], []
        marks = write_entries(page, {each: copy.entries[each] for each in blank.fields}, habits, rng)
        if notice and blank.fields:
            copy.notices[index] = write_notice(page, NOTICE, notice)
            additions.append(notice)
        if index == 0 and "stamped" in copy.traits and stamp_places:
            copy.stamp = put_stamp(page, rng.choice(stamp_places), rng)
            additions.append(copy.stamp.box)
        if "scanned" in copy.traits:
            copy.scanners[index] = choose_scanner(rng)
        proof = prove(blank, grey_of(page), marks, additions)
        if not proof.is_form_intact:
            raise DocumentError(f"filling page {index + 1} changed what is printed on it; print it to a new PDF")
        copy.marks |= marks
        copy.unclear |= proof.unclear
    return copy, pdf


def _picture(copy: Copy, index: int, page: pymupdf.Page, retouch: Retouch | None) -> bytes:
    scanner = copy.scanners.get(index)
    if scanner and not retouch:
        return scanner.scan(grey_of(page, scanner.dpi / 72))
    pixels = retouch(copy, index, colour_of(page)) if retouch else colour_of(page)
    if not scanner:
        return as_jpeg(pixels, CLEAN_QUALITY)
    grey, scale = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), scanner.dpi / CLEAN_DPI
    return scanner.scan(np.asarray(cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8))


def as_file(copy: Copy, pdf: pymupdf.Document, retouch: Retouch | None = None) -> bytes:
    """The same bytes each time. Handwriting and scans are pictures, with no text for a parser to lift."""
    with pdf, pymupdf.open() as pictures:
        if not copy.traits & {"handwritten", "scanned"}:
            return bytes(pdf.tobytes(deflate=True, no_new_id=True))
        for index, page in enumerate(pdf.pages()):
            sheet = pictures.new_page(width=page.rect.width, height=page.rect.height)
            sheet.insert_image(sheet.rect, stream=_picture(copy, index, page, retouch), keep_proportion=False)
        return bytes(pictures.tobytes(no_new_id=True))
