"""All pages' boxes in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from parserig.core.errors import InputError, raise_problems
from parserig.core.protocol import Protocol
from parserig.layout.image_places import ImagePlaces
from parserig.layout.labels import Taxonomy

MAX_BOXES_PER_PAGE = 20_000
# Beyond this a coordinate is no place on a page, and areas could overflow.
MAX_COORDINATE = 1e12

Id = int | float | str
Units = Literal["pixels", "image pixels", "fractions"]
"""Of a truth's boxes: the size that it states, each image file's own pixels, or fractions of the page."""


@dataclass(frozen=True)
class Boxes:
    """Page `i` has the rows `starts[i]:starts[i + 1]`, in file order."""

    xywh: NDArray[np.float64]
    labels: NDArray[np.int8]
    roles: NDArray[np.int8]
    # NaN where the file gives none.
    scores: NDArray[np.float64]
    starts: NDArray[np.int64]

    @classmethod
    def by_page(
        cls,
        page_count: int,
        pages: NDArray[np.int64],
        xywh: NDArray[np.float64],
        labels: NDArray[np.int8],
        roles: NDArray[np.int8] | None = None,
        scores: NDArray[np.float64] | None = None,
        source: object = "",
    ) -> "Boxes":
        """Rows with a negative page or label are left out."""
        rows = np.flatnonzero((pages >= 0) & (labels >= 0))
        rows = rows[np.argsort(pages[rows], kind="stable")]
        per_page = np.bincount(pages[rows], minlength=page_count)
        if per_page.max(initial=0) > MAX_BOXES_PER_PAGE:
            raise InputError(
                f"{source}: one page has {per_page.max():,} boxes, past the limit of {MAX_BOXES_PER_PAGE:,}; "
                "check the image ids, or drop low-scoring boxes"
            )
        return cls(
            xywh[rows],
            labels[rows],
            np.zeros(len(rows), np.int8) if roles is None else roles[rows],
            np.full(len(rows), np.nan) if scores is None else scores[rows],
            np.concatenate([[0], np.cumsum(per_page)]),
        )

    @property
    def pages(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def on_pages(self, kept: NDArray[np.bool_]) -> "Boxes":
        rows, starts = kept[self.pages], np.concatenate([[0], np.cumsum(np.diff(self.starts)[kept])])
        return Boxes(self.xywh[rows], self.labels[rows], self.roles[rows], self.scores[rows], starts)


def page_extents(xywh: NDArray[np.float64], pages: NDArray[np.int64], page_count: int) -> NDArray[np.float64]:
    """How far right and down each page's boxes reach."""
    extents = np.zeros((page_count, 2))
    np.fmax.at(extents, pages, xywh[:, :2] + xywh[:, 2:])
    return extents


def is_numeric(xywh: NDArray[np.float64]) -> NDArray[np.bool_]:
    within = np.abs(xywh) < MAX_COORDINATE
    numeric: NDArray[np.bool_] = within[:, 0] & within[:, 1] & within[:, 2] & within[:, 3]
    return numeric


def has_area(xywh: NDArray[np.float64]) -> NDArray[np.bool_]:
    return (xywh[:, 2] > 0) & (xywh[:, 3] > 0)


@dataclass(frozen=True)
class Truth:
    source: Path
    data_hash: str
    ids: list[Id]
    sizes: NDArray[np.float64]
    boxes: Boxes
    taxonomy: Taxonomy
    images: ImagePlaces
    domains: list[str | None]
    # Each spelling by which predictions may name a page. Pages that are left out come after the last.
    page_of: dict[Id, int]
    # For each page, the class of each category id.
    categories: list[dict[Id, int]]
    # The released protocol scores an empty true box as a miss; ours refuses it.
    empty_boxes: list[str] = field(default_factory=list)
    units: Units = "pixels"

    def only(self, pages: Sequence[int]) -> "Truth":
        """The truth of these pages, which are in order. Predictions for the others are passed over."""
        place = {page: index for index, page in enumerate(pages)}
        return replace(
            self,
            ids=[self.ids[page] for page in pages],
            sizes=self.sizes[list(pages)],
            boxes=self.boxes.on_pages(np.isin(np.arange(len(self.ids)), pages)),
            images=self.images.only(pages),
            domains=[self.domains[page] for page in pages],
            page_of={name: place.get(page, len(pages)) for name, page in self.page_of.items()},
            categories=[self.categories[page] for page in pages],
        )

    def check(self, protocol: Protocol) -> None:
        if protocol is Protocol.PARSERIG:
            raise_problems(self.empty_boxes)
        elif self.units == "fractions":
            raise InputError(f"{self.source}: has no pixel sizes, which {protocol} needs; use --protocol parserig")


@dataclass(frozen=True)
class Predictions:
    boxes: Boxes
    data_hash: str = ""
    # The released protocol rounds boxes that came as corners, and cuts the fractions off others.
    from_corners: bool = False
    bad_boxes: int = 0
    unknown_labels: int = 0
    off_page: int = 0
    # Boxes of a class that the truth does not label.
    left_out: int = 0
    unknown_pages: list[Id] = field(default_factory=list)
    # Why the parser gave nothing, by page.
    failures: dict[int, str] = field(default_factory=dict)
