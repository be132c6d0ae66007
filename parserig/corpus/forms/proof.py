"""The check without a model: a filled page against its blank, pixel by pixel."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from parserig.core.render import Pixels
from parserig.corpus.forms.blank import BlankPage, Box, Field, hull
from parserig.corpus.forms.ink import Marks

# Grey levels. Less than this is the renderer's rounding, or too faint to read.
_CONTRAST = 40
# How far a slanted letter or a tail reaches out of its box, in points.
OVERHANG = 4
# The share of a letter's box that may lie on print, such as the line that it stands on.
_MOST_OVERPRINT = 0.35


@dataclass
class Proof:
    is_form_intact: bool
    # Fields that do not show what their gold says: a letter is missing, or a blank has ink.
    unclear: set[Field]


def prove(page: BlankPage, filled: Pixels, marks: Mapping[Field, Marks], additions: Iterable[Box]) -> Proof:
    """`additions` are the places of the stamp and the notice."""
    ink = cv2.subtract(page.grey, filled) > _CONTRAST
    changed = cv2.absdiff(page.grey, filled) > _CONTRAST
    for box in additions:
        changed[box.grown(1).pixels()] = False
    unclear = set()
    for field in page.fields:
        if field not in marks:
            middle = field.box.grown(-0.3 * min(field.box.width, field.box.height))
            if ink[middle.pixels()].any():
                unclear.add(field)
            continue
        changed[hull(marks[field]).grown(OVERHANG).pixels()] = False
        for mark in marks[field]:
            place = mark.grown(0.5).pixels()
            if not ink[place].any() or (not field.is_tick and np.mean(page.grey[place] < 110) > _MOST_OVERPRINT):
                unclear.add(field)
    return Proof(not changed.any(), unclear)
