"""Label names to the nine classes, and the classes to a truth that has fewer."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from parserig.core.parses import CLASSES

DROPPED, UNKNOWN = -1, -2

# Spelled in lower case, with `_` between words.
_NAMES_BY_CLASS = {
    "text": "caption code_block footnote_endnote formula legend line_number list list_item footnote signature "
    "signature_signature_block watermark figure_caption figure_footnote table_caption table_footer",
    "heading": "title",
    "section_heading": "subheading section_header",
    "header": "page_header",
    "footer": "page_footer",
    "page_number": "",
    "figure": "picture picture_figure_image_chart graphical_item bar_qr_codes barcode image chart",
    "table": "table_of_contents table_cell",
    "key_value": "form",
}
LABEL_MAP = {name: label for label, names in _NAMES_BY_CLASS.items() for name in (label, *names.split())}
# RealDocBench's older files; its lower-case `watermark` is text.
_DROPPED_NAMES = ("Watermark", "Unknown/Other")

# What a class becomes, in order of preference, for a truth that lacks it. With none, its boxes are left out.
_STAND_INS = {
    "heading": ("section_heading", "text"),
    "section_heading": ("heading", "text"),
    "key_value": ("text",),
    # Or a header, in the top half of the page.
    "page_number": ("footer",),
}


def plain_label(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower()))


def class_of(name: str, overrides: Mapping[str, str]) -> int:
    """An index into CLASSES, DROPPED or UNKNOWN."""
    label = overrides.get(name)
    if label is None and name not in _DROPPED_NAMES:
        label = LABEL_MAP.get(plain_label(name))
        if label is None:
            return UNKNOWN
    return CLASSES.index(label) if label in CLASSES else DROPPED


@dataclass(frozen=True)
class Taxonomy:
    """The classes that a truth can have, and how its own labels reach them."""

    classes: tuple[str, ...]
    # The truth's label names, and the class of each or "drop".
    labels: dict[str, str]

    @classmethod
    def of(cls, names: Iterable[str], overrides: Mapping[str, str], complete: bool = False) -> "Taxonomy":
        indexes = {name: class_of(name, overrides) for name in names}
        labels = {name: CLASSES[index] if index >= 0 else "drop" for name, index in indexes.items() if index != UNKNOWN}
        return cls(tuple(name for name in CLASSES if complete or name in labels.values()), labels)

    @property
    def folding(self) -> dict[str, str | None]:
        """The class that each of the nine is scored as, or None where it is left out."""
        return {
            name: next((each for each in (name, *_STAND_INS.get(name, ())) if each in self.classes), None)
            for name in CLASSES
        }

    def fold(self, labels: NDArray[np.int8], in_top_half: NDArray[np.bool_]) -> NDArray[np.int8]:
        """Predicted classes as the truth would have them. An unknown label becomes text, so it still counts."""
        if "page_number" not in self.classes:
            labels = np.where((labels == CLASSES.index("page_number")) & in_top_half, CLASSES.index("header"), labels)
        table = [CLASSES.index(name) if name else DROPPED for name in self.folding.values()]
        # Indexing from the end places UNKNOWN and DROPPED.
        return np.array([*table, CLASSES.index("text"), DROPPED], np.int8)[labels]
