"""Predicted boxes, from a COCO results list or from a parser's output."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Raw, Struct
from numpy.typing import NDArray

from parserig.core.errors import InputError, raise_problems, some_of
from parserig.core.files import PathLike, decode_batches, decode_json, read_bytes
from parserig.core.keys import content_key, digest
from parserig.core.parses import CLASSES, Parse
from parserig.layout.boxes import Boxes, Id, Predictions, Truth, has_area, is_numeric, page_extents
from parserig.layout.formats.columns import RawBox, box_column, corners_to_xywh, stacked
from parserig.layout.formats.frames import Declared, is_off_page
from parserig.layout.labels import DROPPED, UNKNOWN

_FIX = 'predictions are a list like [{"image_id": 1, "category_id": 1, "bbox": [x, y, width, height]}]'


class _Result(Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: RawBox
    score: float | None = None


def _read_columns(path: Path, truth: Truth) -> tuple[list[NDArray[Any]], list[Id], str]:
    """Each record's page, class, box and score; the image ids that the truth lacks; the file's hash."""
    data = read_bytes(path)
    page_of, categories, last = truth.page_of, truth.categories, len(truth.ids) - 1
    unknown: list[Id] = []

    def columns(batch: list[_Result]) -> tuple[NDArray[Any], ...]:
        pages = [page_of.get(each.image_id, -1) for each in batch]
        if -1 in pages:
            unknown.extend(dict.fromkeys(each.image_id for each in batch if each.image_id not in page_of))
        labels = [
            categories[page if page <= last else last].get(each.category_id, UNKNOWN)
            for page, each in zip(pages, batch, strict=True)
        ]
        scores = np.array([each.score for each in batch], np.float64)
        return np.array(pages, np.int64), np.array(labels, np.int8), box_column([each.bbox for each in batch]), scores

    batches = decode_batches(decode_json(data, path, list[Raw], _FIX), _Result, path, None, _FIX)
    return stacked(map(columns, batches)), list(dict.fromkeys(unknown)), digest(data)


def _in_top_half(xywh: NDArray[np.float64], sizes: NDArray[np.float64]) -> NDArray[np.bool_]:
    return xywh[:, 1] + xywh[:, 3] / 2 < sizes[:, 1] / 2


def _count_off_page(xywh: NDArray[np.float64], pages: NDArray[np.int64], truth: Truth) -> int:
    """A page reaches at least as far as its true boxes, whatever size it claims."""
    suspects = is_off_page(xywh, truth.sizes[pages])
    if not suspects.any():
        return 0
    extents = np.maximum(truth.sizes, page_extents(truth.boxes.xywh, truth.boxes.pages, len(truth.ids)))
    return int(is_off_page(xywh[suspects], extents[pages[suspects]]).sum())


def read_predictions(
    source: PathLike, truth: Truth, box_format: str | None = None, frame: str | None = None
) -> Predictions:
    """Read a COCO results list that uses the truth's image and category ids.

    `box_format` is "xywh" or "xyxy". `frame` is "pixels", "fractions", a grid such as "1000", or "WIDTHxHEIGHT".
    """
    path = Path(source)
    (pages, labels, boxes, scores), unknown_pages, file_hash = _read_columns(path, truth)
    if len(pages) and (pages < 0).all():
        raise InputError(
            f"{path}: the truth knows none of these image ids ({some_of(unknown_pages)}); "
            f"use the ids of {truth.source} ({some_of(truth.ids)})"
        )
    if len(labels) and (labels == UNKNOWN).all() and all(isinstance(key, str) for key in truth.categories[0]):
        raise InputError(f'{path}: {truth.source} has no category ids; give each category_id as a name, such as "text"')
    scored = (pages >= 0) & (pages < len(truth.ids))
    rows = np.flatnonzero(scored & is_numeric(boxes))
    pages, labels, boxes = pages[rows], labels[rows], boxes[rows]
    sizes = truth.sizes[pages]
    xywh = Declared(box_format, frame).in_page_frame(boxes, sizes, path)
    off_page = _count_off_page(xywh, pages, truth)
    if frame is None and 2 * off_page > len(xywh) >= (1 if truth.units == "fractions" else 20):
        raise InputError(
            f"{path}: {off_page / len(xywh):.0%} of the boxes leave the page, so they look like pixels of a larger "
            "image or a grid; give --frame WIDTHxHEIGHT or --frame 1000 (or --frame pixels to score them as they are)"
        )
    folded = truth.taxonomy.fold(labels, _in_top_half(xywh, sizes))
    return Predictions(
        Boxes.by_page(len(truth.ids), pages, xywh, folded, scores=scores[rows], source=path),
        data_hash=content_key(file_hash, box_format, frame),
        from_corners=box_format == "xyxy",
        bad_boxes=int(scored.sum() - has_area(xywh).sum()),
        unknown_labels=int((labels == UNKNOWN).sum()),
        left_out=int((folded == DROPPED).sum()),
        unknown_pages=unknown_pages,
        off_page=off_page,
    )


def _misfit(parse: Parse, size: list[float], truth: Truth) -> str | None:
    if len(parse.pages) > 1:
        return f"{parse.doc}: has {len(parse.pages)} pages, and the truth describes one; split the file"
    is_turned = parse.pages and [parse.pages[0].height, parse.pages[0].width] == size and size[0] != size[1]
    if is_turned and truth.units == "pixels":
        return (
            f"{parse.doc}: displays turned against the truth's {size[0]:g} x {size[1]:g}; "
            "remove the image's EXIF rotation, or correct width and height in the truth"
        )
    return None


def predictions_of(parses: Sequence[Parse], truth: Truth) -> Predictions:
    """One parse of one page for each page of the truth."""
    raise_problems(
        [problem for each in zip(parses, truth.sizes.tolist(), strict=True) if (problem := _misfit(*each, truth))]
    )
    shown = [(index, parse.pages[0]) for index, parse in enumerate(parses) if parse.pages]
    blocks = [(index, page, block) for index, page in shown for block in page.blocks]
    pages = np.array([index for index, _, _ in blocks], np.int64)
    frames = np.array([(page.width, page.height) for _, page, _ in blocks], np.float64).reshape(-1, 2)
    sizes = frames if truth.units == "image pixels" else truth.sizes[pages]
    xywh = corners_to_xywh(box_column([block.bbox for _, _, block in blocks]) * np.tile(sizes / frames, 2))
    labels = np.array([CLASSES.index(block.label) for _, _, block in blocks], np.int8)
    labels = truth.taxonomy.fold(labels, _in_top_half(xywh, sizes))
    return Predictions(
        Boxes.by_page(len(truth.ids), pages, xywh, labels, source="the parser's output"),
        data_hash=content_key([parse.sha256 for parse in parses]),
        from_corners=True,
        bad_boxes=sum(page.bad_boxes for _, page in shown),
        unknown_labels=sum(page.unknown_labels for _, page in shown),
        left_out=int((labels == DROPPED).sum()),
        failures={index: str(parse.error) for index, parse in enumerate(parses) if parse.status == "failed"},
    )
