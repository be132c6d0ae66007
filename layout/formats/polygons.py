"""Truth with a list of outlined elements for each page: OmniDocBench and DP-Bench."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from parserig.core.errors import raise_problems
from parserig.core.files import decode_json, record_places
from parserig.core.keys import digest
from parserig.layout.boxes import page_extents
from parserig.layout.formats.assembly import TruthFile
from parserig.layout.formats.columns import box_column, corners_to_xywh
from parserig.layout.image_places import ImagePlaces
from parserig.layout.verdicts import IGNORE_REGION, SCORED

OMNIDOCBENCH_LABELS = {
    "title": "heading",
    **{name: name for name in ("header", "footer", "page_number", "figure", "table")},
    **dict.fromkeys(("text_block", "reference", "page_footnote", "code_txt", "code_txt_caption"), "text"),
    **dict.fromkeys(("figure_caption", "figure_footnote", "table_caption", "table_footnote"), "text"),
    **dict.fromkeys(("equation_isolated", "equation_caption"), "text"),
}
DP_BENCH_LABELS = {
    "Heading1": "section_heading",
    "Header": "header",
    "Footer": "footer",
    **dict.fromkeys(("Figure", "Chart"), "figure"),
    **dict.fromkeys(("Table", "Index"), "table"),
    **dict.fromkeys(("Paragraph", "Caption", "Equation", "Footnote", "List"), "text"),
}


class _Outline(NamedTuple):
    label: str
    xs: Sequence[float]
    ys: Sequence[float]
    ignored: bool = False


def _truth_file(
    path: Path, data: bytes, pages: Mapping[int, Sequence[_Outline]], names: list[str], label_map: Mapping[str, str]
) -> TruthFile:
    """Each outline becomes its hull, on a page of size 1 until the caller says otherwise."""
    outlines = [(page, index, each) for page, listed in pages.items() for index, each in enumerate(listed)]
    label_names = list(dict.fromkeys([*label_map, *(each.label for _, _, each in outlines)]))
    label_of = {name: index for index, name in enumerate(label_names)}
    hulls = [(min(xs), min(ys), max(xs), max(ys)) if xs and ys else None for _, _, (_, xs, ys, _) in outlines]
    return TruthFile(
        source=path,
        data_hash=digest(data),
        ids=list(names),
        sizes=np.ones((len(names), 2)),
        file_names=names,
        domains=[None] * len(names),
        images=ImagePlaces.beside(path, names),
        categories=[{}] * len(names),
        pages=np.array([page for page, _, _ in outlines], np.int64),
        xywh=corners_to_xywh(box_column(hulls)),
        labels=np.array([label_of[each.label] for _, _, each in outlines], np.int64),
        label_names=label_names,
        roles=np.array([IGNORE_REGION if each.ignored else SCORED for _, _, each in outlines], np.int8),
        places=lambda rows: [f"{path}: {names[outlines[row][0]]}, element {outlines[row][1]}" for row in rows],
        label_map=label_map,
    )


class _Detection(Struct):
    category_type: str
    poly: list[float]
    ignore: bool = False


class _PageInfo(Struct):
    width: float
    height: float
    image_path: str
    page_attribute: dict[str, Any] = {}


class _OmniPage(Struct):
    layout_dets: list[_Detection]
    page_info: _PageInfo


def _omni_outline(each: _Detection) -> _Outline:
    # These mark content that the benchmark does not judge, whatever a parser makes of it.
    if each.category_type == "abandon" or each.category_type.endswith("_mask"):
        return _Outline("text_block", each.poly[0::2], each.poly[1::2], ignored=True)
    return _Outline(each.category_type, each.poly[0::2], each.poly[1::2], each.ignore)


def read_omnidocbench(path: Path, data: bytes) -> TruthFile:
    fix = "a page needs layout_dets (category_type, poly) and page_info (width, height, image_path)"
    pages: list[_OmniPage] = decode_json(data, path, list[_OmniPage], fix)
    outlines = {index: list(map(_omni_outline, page.layout_dets)) for index, page in enumerate(pages)}
    file = _truth_file(path, data, outlines, [page.page_info.image_path for page in pages], OMNIDOCBENCH_LABELS)
    file.domains = [str(page.page_info.page_attribute.get("data_source", "")) or None for page in pages]
    page_of_row, in_page = file.pages, file.places
    file.places = lambda rows: [
        f"{line}{place.removeprefix(str(path))}"
        for line, place in zip(record_places(path, None, page_of_row[list(rows)].tolist()), in_page(rows), strict=True)
    ]

    # Many released pages have width and height the wrong way round. Their boxes, or their image, show it.
    sizes = np.array([(page.page_info.width, page.page_info.height) for page in pages]).reshape(-1, 2)
    extents = page_extents(file.xywh, file.pages, len(sizes))
    swapped = (extents > 1.01 * sizes).any(axis=1) & (extents <= 1.01 * sizes[:, ::-1]).all(axis=1)
    file.sizes, file.units = np.where(swapped[:, None], sizes[:, ::-1], sizes), "image pixels"
    return file


class _Point(Struct):
    x: float
    y: float


class _Element(Struct):
    category: str
    coordinates: list[_Point]
    page: int = 1


class _Reference(Struct):
    elements: list[_Element]


def read_dp_bench(path: Path, data: bytes) -> TruthFile:
    fix = "a document needs elements, each with category and coordinates (x, y)"
    documents: dict[str, _Reference] = decode_json(data, path, dict[str, _Reference], fix)
    raise_problems(
        [
            f"{path}: {name} has elements on more than one page; give each page its own file"
            for name, document in documents.items()
            if len({each.page for each in document.elements}) > 1
        ]
    )
    outlines = {
        index: [
            _Outline(each.category, [point.x for point in each.coordinates], [point.y for point in each.coordinates])
            for each in document.elements
        ]
        for index, document in enumerate(documents.values())
    }
    file = _truth_file(path, data, outlines, list(documents), DP_BENCH_LABELS)
    file.units = "fractions"
    return file
