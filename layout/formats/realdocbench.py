"""RealDocBench-Layout as released: manifest.csv, images/ and annotations/."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from parserig.core.documents import missing_reason, stays_inside
from parserig.core.errors import InputError, raise_problems
from parserig.core.files import decode_json, read_bytes, read_text, record_places
from parserig.core.keys import content_key, digest
from parserig.layout.boxes import Id
from parserig.layout.formats.assembly import TruthFile
from parserig.layout.formats.coco import Annotation, Category, role_column
from parserig.layout.formats.columns import box_column, lookup
from parserig.layout.image_places import ImagePlaces

HUB_ID = "Extend-AI/RealDocBench-Layout"
MANIFEST = "manifest.csv"
_FIX = "a page needs image (width, height), categories (id, name) and annotations (category_id, bbox)"


class _Image(Struct):
    width: float
    height: float
    id: Id | None = None


class _Page(Struct):
    categories: list[Category]
    image: _Image | None = None
    annotations: list[Annotation] | None = None
    # The older spelling of the two.
    page_info: _Image | None = None
    layout_dets: list[Annotation] | None = None


def _read_manifest(folder: Path) -> list[tuple[str, str | None]]:
    path = folder / MANIFEST
    text = read_text(path)
    # A spreadsheet saves with the delimiter of its user's country.
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    rows = csv.DictReader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    pages, problems = [], []
    try:
        rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
        if "pageid" not in rows.fieldnames:
            raise InputError(f"{path}:1: no pageId column; the first line must name the columns")
        for row in rows:
            page_id = (row["pageid"] or "").strip()
            if not any(row.values()):
                continue
            if not stays_inside(page_id) or missing_reason(folder / "annotations" / f"{page_id}.json"):
                problems.append(f"{path}:{rows.line_num}: no annotations/{page_id}.json; add it or remove the row")
            pages.append((page_id, (row.get("domain") or "").strip() or None))
    except csv.Error as error:
        raise InputError(f"{path}:{rows.line_num}: {error}; correct the CSV") from error
    raise_problems(problems)
    return pages


def read_realdocbench(folder: Path) -> TruthFile:
    manifest = _read_manifest(folder)
    images: list[_Image] = []
    categories: list[dict[Id, str]] = []
    distinct_categories: dict[object, dict[Id, str]] = {}
    records: list[Annotation] = []
    lists: list[tuple[Path, str, int]] = []
    label_names: dict[str, int] = {}
    pages: list[int] = []
    labels: list[int] = []
    hashes = []
    for page_id, _ in manifest:
        path = folder / "annotations" / f"{page_id}.json"
        data = read_bytes(path)
        page: _Page = decode_json(data, path, _Page, _FIX)
        member = "layout_dets" if page.annotations is None else "annotations"
        image, annotations = page.image or page.page_info, getattr(page, member)
        if image is None or annotations is None:
            raise InputError(f"{path}:1: a part is missing; {_FIX}")
        names = {category.id: category.name for category in page.categories}
        label_of = lookup((key, label_names.setdefault(name, len(label_names))) for key, name in names.items())
        # As released, an annotation whose category is not listed is dropped.
        labels += [label_of.get(each.category_id, -1) for each in annotations]
        pages += [len(images)] * len(annotations)
        lists.append((path, member, len(records)))
        records += annotations
        images.append(image)
        categories.append(distinct_categories.setdefault(tuple(names.items()), names))
        hashes.append(digest(data))

    def places(rows: Sequence[int]) -> list[str]:
        found = ((*lists[pages[row]], row) for row in rows)
        return [record_places(path, member, [row - first])[0] for path, member, first, row in found]

    return TruthFile(
        source=folder,
        data_hash=content_key(manifest, hashes),
        ids=[page_id for page_id, _ in manifest],
        sizes=np.array([(image.width, image.height) for image in images], np.float64).reshape(-1, 2),
        file_names=[],
        domains=[domain for _, domain in manifest],
        images=ImagePlaces(
            [str(folder.absolute() / "images")], [name for name, _ in manifest], (".png", ".jpg", ".jpeg")
        ),
        categories=list(categories),
        pages=np.array(pages, np.int64),
        xywh=box_column([each.bbox for each in records]),
        labels=np.array(labels, np.int64),
        label_names=list(label_names),
        roles=role_column(records),
        places=places,
        has_all_classes=True,
        other_ids=["" if image.id is None else image.id for image in images],
    )
