"""COCO truth, which PubLayNet and DocLayNet also are."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import Raw, Struct, json
from numpy.typing import NDArray

from parserig.core.errors import raise_problems
from parserig.core.files import decode_batches, decode_json, record_places
from parserig.core.keys import digest
from parserig.layout.boxes import Id
from parserig.layout.formats.assembly import TruthFile, places_beside
from parserig.layout.formats.columns import RawBox, box_column, lookup, stacked
from parserig.layout.verdicts import CROWD, IGNORE_REGION, SCORED

FIX = "COCO needs images (id, width, height), categories (id, name) and annotations (image_id, category_id, bbox)"


class Image(Struct, gc=False):
    id: Id
    width: float
    height: float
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


class Dataset(Struct):
    images: list[Image]
    categories: list[Category]
    annotations: list[Raw]


def role_column(annotations: Sequence[Annotation]) -> NDArray[np.int8]:
    return np.array(
        [IGNORE_REGION if each.ignore else CROWD if each.iscrowd else SCORED for each in annotations], np.int8
    )


def read_coco(path: Path, data: bytes) -> TruthFile:
    dataset: Dataset = decode_json(data, path, Dataset, FIX)
    # A page that was labelled twice is scored once, against its first labelling.
    first_labelled = {image.file_name for image in dataset.images if not image.precedence}
    repeats = {image.id for image in dataset.images if image.precedence and image.file_name in first_labelled}
    images = [image for image in dataset.images if not (image.precedence and image.id in repeats)]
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
    file_names = [image.file_name for image in images]
    file = TruthFile(
        source=path,
        data_hash=digest(data),
        ids=[image.id for image in images],
        sizes=np.array([(image.width, image.height) for image in images], np.float64).reshape(-1, 2),
        file_names=file_names,
        domains=[image.domain or image.doc_category for image in images],
        image_places=places_beside(path, file_names),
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
