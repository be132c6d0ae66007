"""A parser's boxes as a draft of layout truth, in the forms that CVAT and Label Studio open."""

import json
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from parserig.core.errors import InputError, InstrumentError
from parserig.core.files import read_bytes, write_atomically
from parserig.core.parses import CLASSES, Page

DRAFT_FILE = "draft.coco.json"
CVAT_FILE = "cvat.zip"
TASKS_FILE = "label-studio-tasks.json"
CONFIG_FILE = "label-studio-config.xml"
_COLOURS = "#4e79a7 #e15759 #f28e2b #76b7b2 #9c755f #bab0ac #59a14f #b07aa1 #edc948"
# Both tools number the images anew, from 0 or 1. Predictions under the draft's ids must not land on other pages.
FIRST_IMAGE_ID = 1_000_001

Coco = dict[str, list[dict[str, Any]]]


class DraftPage(NamedTuple):
    doc: str
    number: int
    parse: Page
    image: Path

    @property
    def file_name(self) -> str:
        """Flat and plain, to come through both tools' addresses and renaming. The image's key keeps it distinct."""
        stem = re.sub(r"[^A-Za-z0-9]+", "_", self.doc.rpartition(".")[0] or self.doc)[-60:].strip("_") or "page"
        return f"{stem}-p{self.number}-{self.image.stem[:8]}.png"


def _coco(pages: Sequence[DraftPage]) -> Coco:
    categories = [{"id": number, "name": name, "supercategory": ""} for number, name in enumerate(CLASSES, start=1)]
    coco: Coco = {"images": [], "categories": categories, "annotations": []}
    for image_id, page in enumerate(pages, start=FIRST_IMAGE_ID):
        with Image.open(page.image) as image:
            width, height = image.size
        coco["images"].append({"id": image_id, "file_name": page.file_name, "width": width, "height": height})
        for block in page.parse.blocks:
            scales = (width / page.parse.width, height / page.parse.height) * 2
            x0, y0, x1, y1 = (value * scale for value, scale in zip(block.bbox, scales, strict=True))
            bbox = [round(value, 2) for value in (x0, y0, x1 - x0, y1 - y0)]
            if area := round(bbox[2] * bbox[3], 2):
                coco["annotations"].append(
                    {
                        "id": len(coco["annotations"]) + 1,
                        "image_id": image_id,
                        "category_id": CLASSES.index(block.label) + 1,
                        "bbox": bbox,
                        "area": area,
                        # CVAT's importer needs both, and makes a polygon of a segmentation that is not empty.
                        "segmentation": [],
                        "iscrowd": 0,
                    }
                )
    return coco


def _tasks(coco: Coco, parser: str) -> list[dict[str, Any]]:
    """Predictions, not annotations: a page enters Label Studio's export only when a person submits it."""
    results: list[list[dict[str, Any]]] = [[] for _ in coco["images"]]
    for box in coco["annotations"]:
        image = coco["images"][box["image_id"] - FIRST_IMAGE_ID]
        sides = (image["width"], image["height"]) * 2
        percents = (100 * value / side for value, side in zip(box["bbox"], sides, strict=True))
        value = dict(zip(("x", "y", "width", "height"), percents, strict=True))
        results[box["image_id"] - FIRST_IMAGE_ID].append(
            {
                "id": f"box{box['id']}",
                "type": "rectanglelabels",
                "from_name": "label",
                "to_name": "image",
                "original_width": image["width"],
                "original_height": image["height"],
                "image_rotation": 0,
                "value": value | {"rotation": 0, "rectanglelabels": [CLASSES[box["category_id"] - 1]]},
            }
        )
    return [
        {
            "data": {"image": f"/data/local-files/?d=images/{image['file_name']}"},
            "predictions": [{"model_version": parser, "result": result}],
        }
        for image, result in zip(coco["images"], results, strict=True)
    ]


def _labelling_config() -> str:
    labels = "".join(
        f'    <Label value="{name}" category="{number}" background="{colour}"/>\n'
        for number, (name, colour) in enumerate(zip(CLASSES, _COLOURS.split(), strict=True), start=1)
    )
    return (
        '<View>\n  <RectangleLabels name="label" toName="image" canRotate="false">\n'
        f"{labels}  </RectangleLabels>\n"
        '  <Image name="image" value="$image" zoom="true" zoomControl="true"/>\n</View>\n'
    )


def write_draft(pages: Sequence[DraftPage], parser: str, folder: Path) -> int:
    """Returns the number of boxes."""
    coco = _coco(pages)
    draft = json.dumps(coco, indent=1).encode()
    if (folder / DRAFT_FILE).exists() and read_bytes(folder / DRAFT_FILE) != draft:
        raise InputError(f"{folder} holds another draft, which may have been corrected; give --out another folder")
    for page in pages:
        write_atomically(folder / "images" / page.file_name, read_bytes(page.image))
    write_atomically(folder / DRAFT_FILE, draft)
    write_atomically(folder / TASKS_FILE, json.dumps(_tasks(coco, parser)).encode())
    write_atomically(folder / CONFIG_FILE, _labelling_config().encode())
    try:
        with zipfile.ZipFile(folder / CVAT_FILE, "w") as archive:
            archive.writestr("annotations/instances_default.json", draft)
            for page in pages:
                archive.write(page.image, f"images/default/{page.file_name}")
    except OSError as error:
        raise InstrumentError(f"can't write {folder / CVAT_FILE}: {error.strerror}. Fix this and run again") from error
    return len(coco["annotations"])
