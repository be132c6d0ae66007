"""COCO truth, which PubLayNet and DocLayNet also are."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Raw, Struct, json
from numpy.typing import NDArray

from parserig.core.errors import raise_problems
from parserig.core.files import decode_batches, decode_json, record_places
from parserig.core.keys import digest
from parserig.layout.boxes import Id
from parserig.layout.formats.assembly import TruthFile
from parserig.layout.formats.columns import RawBox, box_column, lookup, stacked
from parserig.layout.image_places import ImagePlaces
from parserig.layout.verdicts import CROWD, IGNORE_REGION, SCORED

FIX = "COCO needs images (id, width, height), categories (id, name) and annotations (image_id, category_id, bbox)"


class Image(Struct, gc=False):
    id: Id
    # Label Studio gives null for a page that it has neither opened nor boxes for.
    width: float | None
    height: float | None
    file_name: str = ""
    domain: str | None = None
    # DocLayNet's name for the domain, and its mark on a second labelling of the same page.
    doc_category: str | None = None
    precedence: int = 0


class Category(Struct, gc=False):
    id: Id
    name: str


class Annotation(Struct, gc=False):
    category_id: Id
    bbox: RawBox
    image_id: Id = ""
    iscrowd: bool | int | None = 0
    ignore: bool | int | None = 0
    precedence: int = 0


class _Attributed(Struct, gc=False):
    attributes: Any = None


class Dataset(Struct):
    images: list[Image]
    categories: list[Category]
    annotations: list[Raw]
    info: Any = None


def role_column(annotations: Sequence[Annotation]) -> NDArray[np.int8]:
    return np.array(
        [IGNORE_REGION if each.ignore else CROWD if each.iscrowd else SCORED for each in annotations], np.int8
    )


def _passed_over(dataset: Dataset) -> set[int]:
    """Places in the list of images. A page that was labelled twice is scored once, against its first labelling."""
    images = list(enumerate(dataset.images))
    if isinstance(dataset.info, dict) and dataset.info.get("contributor") == "Label Studio":
        first = {image.file_name: place for place, image in reversed(images) if image.width is not None}
        return {place for place, image in images if first.get(image.file_name) != place}
    first_labelled = {image.file_name for image in dataset.images if not image.precedence}
    return {place for place, image in images if image.precedence and image.file_name in first_labelled}


def _enclose_turned(xywh: NDArray[np.float64], records: Sequence[Raw]) -> None:
    """CVAT gives a turned box as it was before turning, and the angle beside it."""
    for row, record in enumerate(records):
        attributes = json.decode(record, type=_Attributed).attributes
        degrees = attributes.get("rotation") if isinstance(attributes, dict) else None
        if degrees and isinstance(degrees, int | float):
            cos, sin = abs(np.cos(np.radians(degrees))), abs(np.sin(np.radians(degrees)))
            size = np.array([[cos, sin], [sin, cos]]) @ xywh[row, 2:]
            xywh[row] = *(xywh[row, :2] + (xywh[row, 2:] - size) / 2), *size


def read_coco(path: Path, data: bytes, archive: Path | None = None) -> TruthFile:
    """`archive` is the zip file that `path` is in, if any."""
    dataset: Dataset = decode_json(data, path, Dataset, FIX)
    passed_over = _passed_over(dataset)
    repeats = {image.id for place, image in enumerate(dataset.images) if place in passed_over}
    images = [image for place, image in enumerate(dataset.images) if place not in passed_over]
    skipped = lookup((image_id, -1) for image_id in repeats)
    page_of = skipped | lookup((image.id, page) for page, image in enumerate(images))
    label_of = lookup((category.id, index) for index, category in enumerate(dataset.categories))
    pages, labels, xywh, roles, precedence = stacked(
        (
            np.array([page_of.get(each.image_id, -2) for each in batch], np.int64),
            np.array([label_of.get(each.category_id, -2) for each in batch], np.int64),
            box_column([each.bbox for each in batch]),
            role_column(batch),
            np.array([each.precedence for each in batch], np.float32),
        )
        for batch in decode_batches(dataset.annotations, Annotation, path, "annotations", FIX)
    )
    if b'"rotation"' in data:
        _enclose_turned(xywh, dataset.annotations)
    file_names = [image.file_name for image in images]
    file = TruthFile(
        source=archive or path,
        data_hash=digest(data),
        ids=[image.id for image in images],
        sizes=np.array([(image.width, image.height) for image in images], np.float64).reshape(-1, 2),
        file_names=file_names,
        domains=[image.domain or image.doc_category for image in images],
        images=ImagePlaces.beside(archive or path, file_names),
        categories=[{category.id: category.name for category in dataset.categories}] * len(images),
        pages=pages,
        xywh=xywh,
        labels=labels,
        label_names=[category.name for category in dataset.categories],
        roles=roles,
        places=lambda rows: record_places(path, "annotations", rows),
        skipped_ids=list(repeats),
    )

    def record(row: int) -> Annotation:
        return json.decode(dataset.annotations[row], type=Annotation, strict=False)

    names: dict[int, str] = {}
    raise_problems(
        [
            f"{path}: the category id {category.id!r} is given to two names; give each its own"
            for category in dataset.categories
            if names.setdefault(label_of[category.id], category.name) != category.name
        ]
        + file.problems(
            pages == -2,
            lambda row: f'image_id {record(row).image_id!r} is not in "images"; add it there',
        )
        + file.problems(
            labels == -2,
            lambda row: f'category_id {record(row).category_id!r} is not in "categories"; add it there',
        )
    )
    if precedence.any() or repeats:
        lowest = np.full(len(images) + 1, precedence.max(initial=0))
        np.minimum.at(lowest, pages, precedence)
        labels[(pages < 0) | (precedence > lowest[pages])] = -1
    return file
