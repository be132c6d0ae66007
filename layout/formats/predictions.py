"""Predicted boxes, from a COCO results list or from a parser's output."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from parserig.core.errors import InputError, some_of
from parserig.core.files import PathLike, decode_json, read_bytes
from parserig.core.keys import content_key, digest
from parserig.core.parses import CLASSES, Parse
from parserig.layout.boxes import Boxes, Id, Predictions, Truth, has_area, is_numeric
from parserig.layout.formats.columns import RawBox, box_column, corners_to_xywh
from parserig.layout.formats.frames import in_page_frame
from parserig.layout.labels import DROPPED, UNKNOWN

_FIX = 'predictions are a list like [{"image_id": 1, "category_id": 1, "bbox": [x, y, width, height]}]'


class _Result(Struct, gc=False):
    image_id: Id
    category_id: Id | None
    bbox: RawBox
    score: float | None = None


def _columns(
    results: Sequence[_Result], truth: Truth
) -> tuple[NDArray[np.int64], NDArray[np.int8], NDArray[np.float64], NDArray[np.float64]]:
    page_of, categories, last = truth.page_of, truth.categories, len(truth.ids) - 1
    pages = [page_of.get(each.image_id, -1) for each in results]
    labels = [
        categories[page if page <= last else last].get(each.category_id, UNKNOWN)  # type: ignore[arg-type]
        for page, each in zip(pages, results, strict=True)
    ]
    scores = np.array([each.score for each in results], np.float64)
    return (
        np.array(pages, np.int64),
        np.array(labels, np.int8),
        box_column([each.bbox for each in results]),
        scores,
    )


def read_predictions(
    source: PathLike, truth: Truth, box_format: str | None = None, frame: str | None = None
) -> Predictions:
    """Read a COCO results list that uses the truth's image and category ids.

    `box_format` is "xywh" or "xyxy". `frame` is "pixels", "fractions", a grid such as "1000", or "WIDTHxHEIGHT".
    """
    path = Path(source)
    data = read_bytes(path)
    results: list[_Result] = decode_json(data, path, list[_Result], _FIX)
    pages, labels, boxes, scores = _columns(results, truth)
    unknown_pages = list(dict.fromkeys(results[row].image_id for row in np.flatnonzero(pages < 0)))
    if len(results) and (pages < 0).all():
        raise InputError(
            f"{path}: the truth knows none of these image ids ({some_of(unknown_pages)}); "
            f"use the ids of {truth.source} ({some_of(truth.ids)})"
        )
    scored = (pages >= 0) & (pages < len(truth.ids))
    rows = np.flatnonzero(scored & is_numeric(boxes))
    pages, labels = pages[rows], labels[rows]
    xywh = in_page_frame(boxes[rows], truth.sizes[pages], box_format, frame, path)
    folded = truth.taxonomy.fold(labels)
    return Predictions(
        Boxes.by_page(len(truth.ids), pages, xywh, folded, scores=scores[rows], source=path),
        data_hash=content_key(digest(data), box_format, frame),
        from_corners=box_format == "xyxy",
        bad_boxes=int(scored.sum() - has_area(xywh).sum()),
        unknown_labels=int((labels == UNKNOWN).sum()),
        left_out=int((folded == DROPPED).sum()),
        unknown_pages=unknown_pages,
    )


def predictions_of(parses: Sequence[Parse], truth: Truth) -> Predictions:
    """One parse of one page for each page of the truth."""
    shown = [(index, parse.pages[0]) for index, parse in enumerate(parses) if len(parse.pages) == 1]
    blocks = [(index, page, block) for index, page in shown for block in page.blocks]
    pages = np.array([index for index, _, _ in blocks], np.int64)
    frames = np.array([(page.width, page.height) for _, page, _ in blocks], np.float64).reshape(-1, 2)
    corners = box_column([block.bbox for _, _, block in blocks]) * np.tile(truth.sizes[pages] / frames, 2)
    labels = truth.taxonomy.fold(np.array([CLASSES.index(block.label) for _, _, block in blocks], np.int8))
    return Predictions(
        Boxes.by_page(len(truth.ids), pages, corners_to_xywh(corners), labels, source="the parser's output"),
        data_hash=content_key([parse.sha256 for parse in parses]),
        from_corners=True,
        bad_boxes=sum(page.bad_boxes for _, page in shown),
        unknown_labels=sum(page.unknown_labels for _, page in shown),
        left_out=int((labels == DROPPED).sum()),
        failures={index: str(parse.error) for index, parse in enumerate(parses) if parse.status == "failed"},
    )
