"""Entries drawn on a page, typed or in a hand."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from random import Random

import fontpkg  # type: ignore[import-untyped]
import pymupdf

from parserig.corpus.forms.blank import Box, Field, hull
from parserig.corpus.forms.filling import LINE_PITCH, PADDING, Entry

# PDF's standard fonts, which are named and not embedded.
TYPED_FONTS = ("helv", "cour", "tiro")
# Both under the SIL Open Font License. The figure makes their letters about as tall as type of the same size.
HAND_FONTS = {"Caveat": 1.25, "Kalam": 1.0}
_PENS = ((0.05, 0.1, 0.5), (0.08, 0.08, 0.12), (0.1, 0.2, 0.6))
# Strokes in a unit square.
_TICK = (((0.1, 0.55), (0.4, 0.88), (0.92, 0.1)),)
_CROSS = (((0.15, 0.15), (0.85, 0.85)), ((0.15, 0.85), (0.85, 0.15)))

Marks = list[Box]
"""A box for each letter, digit or tick that was drawn."""


@cache
def _font(name: str) -> pymupdf.Font:
    return pymupdf.Font(fontfile=str(fontpkg.path(name))) if name in HAND_FONTS else pymupdf.Font(name)


@cache
def _glyph(font: str, character: str) -> tuple[str, float]:
    """Its code in a content stream, and its width in ems."""
    code = f"{_font(font).has_glyph(ord(character)):04x}" if font in HAND_FONTS else character.encode("cp1252").hex()
    return code, _font(font).glyph_advance(ord(character))


@dataclass(frozen=True)
class Habits:
    font: str
    size: float
    colour: tuple[float, float, float] = (0, 0, 0)
    tick: tuple[tuple[tuple[float, float], ...], ...] = _CROSS
    slant: float = 0
    # 0 for type.
    unsteadiness: float = 0


def choose_habits(rng: Random, by_hand: bool) -> Habits:
    tick = rng.choice((_TICK, _CROSS))
    if not by_hand:
        return Habits(rng.choice(TYPED_FONTS), rng.choice((9, 10, 10, 11)), tick=tick)
    font, slant = rng.choice(list(HAND_FONTS)), rng.uniform(-0.08, 0.15)
    return Habits(font, rng.uniform(10.5, 13), rng.choice(_PENS), tick, slant, rng.uniform(0.6, 1))


class Pen:
    """Collects one content stream for a page. PyMuPDF's own calls take a millisecond for each letter."""

    def __init__(self, page: pymupdf.Page, habits: Habits, rng: Random) -> None:
        self._page, self._habits, self._rng = page, habits, rng
        self._steps: list[str] = []
        self._scale = HAND_FONTS.get(habits.font, 1)

    def _wobble(self, most: float) -> float:
        return self._rng.uniform(-most, most) * self._habits.unsteadiness

    def _width(self, text: str) -> float:
        return self._scale * sum(_glyph(self._habits.font, each)[1] + 0.05 * self._habits.unsteadiness for each in text)

    def _show(self, codes: str, x: float, y: float, size: float) -> None:
        turn, size = self._wobble(0.09), size * self._scale * (1 + self._wobble(0.08))
        cos, sin = size * math.cos(turn), size * math.sin(turn)
        lean = sin + self._habits.slant * size
        self._steps.append(f"{cos:.2f} {sin:.2f} {lean:.2f} {-cos:.2f} {x:.2f} {y:.2f} Tm <{codes}> Tj")

    def _line(self, text: str, x: float, baseline: float, size: float) -> Iterator[Box]:
        font, phase = self._habits.font, self._wobble(3)
        self._steps.append("BT /Ink 1 Tf")
        if not self._habits.unsteadiness:
            self._show("".join(_glyph(font, each)[0] for each in text), x, baseline, size)
        for character in text:
            width, y = size * self._width(character), baseline
            if self._habits.unsteadiness:
                y += 0.04 * size * math.sin(phase + x / 25) + self._wobble(0.03 * size)
                self._show(_glyph(font, character)[0], x + self._wobble(0.02 * size), y, size)
            if not character.isspace():
                yield Box(x, y - 0.8 * size, x + width, y + 0.22 * size)
            x += width
        self._steps.append("ET")

    def text(self, field: Field, lines: tuple[str, ...]) -> Marks:
        box, marks = field.box, list[Box]()
        size = min(self._habits.size, box.height / (LINE_PITCH * len(lines)) if lines[1:] else 0.86 * box.height)
        if field.cells:
            size = min(size, 1.1 * field.cells[0].width)
            for character, cell in zip(lines[0], field.cells, strict=False):
                marks += self._line(character, cell.x - size * self._width(character) / 2, cell.y + 0.3 * size, size)
            return marks
        size = min(size, (box.width - 2 * PADDING) / max(map(self._width, lines)))
        is_tall = box.height > 2.5 * size or lines[1:]
        baseline = box.y0 + 1.0 * size if field.multiline and is_tall else box.y + 0.3 * size
        for line in lines:
            spare = box.width - 2 * PADDING - size * self._width(line)
            drift = min(spare, abs(self._wobble(12))) * (1 - field.alignment)
            marks += self._line(line, box.x0 + PADDING + spare * field.alignment / 2 + drift, baseline, size)
            baseline += LINE_PITCH * size
        return marks

    def tick(self, field: Field) -> Marks:
        side = min(field.box.width, field.box.height, 14) / 2
        box = Box(field.box.x, field.box.y, field.box.x, field.box.y).grown(side * (1 + abs(self._wobble(0.25))))
        for stroke in self._habits.tick:
            shaken = [(x + self._wobble(0.1), y + self._wobble(0.1)) for x, y in stroke]
            points = [f"{box.x0 + box.width * x:.2f} {box.y0 + box.height * y:.2f}" for x, y in shaken]
            self._steps.append(f"{points[0]} m {' l '.join(points[1:])} l S")
        return [box]

    def finish(self) -> None:
        page, font = self._page, self._habits.font
        if font in HAND_FONTS:
            page.insert_font("Ink", fontfile=str(fontpkg.path(font)))
        else:
            page.insert_font(font)
        colour = " ".join(map(str, self._habits.colour))
        frame = " ".join(f"{each:.4f}" for each in ~page.transformation_matrix)
        steps = "\n".join(self._steps).replace("/Ink", "/Ink" if font in HAND_FONTS else f"/{font}")
        pdf = page.parent
        pdf.update_object(xref := pdf.get_new_xref(), "<<>>")
        pdf.update_stream(xref, f"q {frame} cm {colour} rg {colour} RG 1.1 w 1 J 1 j\n{steps}\nQ".encode())
        streams = " ".join(f"{each} 0 R" for each in [*page.get_contents(), xref])
        pdf.xref_set_key(page.xref, "Contents", f"[{streams}]")


def write_entries(
    page: pymupdf.Page, entries: Mapping[Field, Entry], habits: Habits, rng: Random
) -> dict[Field, Marks]:
    pen = Pen(page, habits, rng)
    marks = {
        field: pen.tick(field) if field.is_tick else pen.text(field, entry.lines)
        for field, entry in entries.items()
        if entry.is_inked
    }
    pen.finish()
    return marks


def write_notice(page: pymupdf.Page, text: str, box: Box) -> Box:
    pen = Pen(page, Habits("helv", box.height, (0.3, 0.3, 0.3)), Random(0))
    marks = pen.text(Field(0, box), (text,))
    pen.finish()
    return hull(marks)
