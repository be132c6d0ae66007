import json
import zipfile
from pathlib import Path

import numpy as np
import pymupdf
import pytest
from PIL import Image
from pycocotools.coco import COCO

from parserig import api
from parserig.api.build_boxes_command import build_boxes
from parserig.layout import read_truth
from tests.support import coco_truth, run_json, write, write_pdf


def test_a_draft_has_its_boxes_on_the_ink_and_comes_back_as_truth():
    with pymupdf.open(write_pdf("upright.pdf", "A fictitious line of text", "Another fictitious line")) as pdf:
        pdf[1].set_rotation(90)
        write("mine/née #1.pdf", pdf.tobytes())
    write("mine/torn.pdf", "%PDF-1.7 torn")
    result = run_json("build", "boxes", "mine", "--parser", "pymupdf", "--out", "draft")
    assert (result["pages"], result["boxes"], list(result["skipped"])) == (2, 2, ["torn.pdf"])
    coco = COCO("draft/draft.coco.json")
    tasks = json.loads(Path("draft/label-studio-tasks.json").read_text())
    for box, task in zip(coco.anns.values(), tasks, strict=True):
        image = coco.imgs[box["image_id"]]
        with Image.open(Path("draft", task["data"]["image"].partition("?d=")[2])) as picture:
            assert picture.size == (image["width"], image["height"])
            x0, y0, x1, y1 = picture.convert("L").point(lambda grey: grey < 128).getbbox()
        assert box["bbox"] == pytest.approx([x0, y0, x1 - x0, y1 - y0], abs=20)
        assert task["predictions"][0]["result"][0]["value"]["y"] == pytest.approx(
            100 * box["bbox"][1] / image["height"]
        )

    # As CVAT exports it without images, into the draft's folder; a box has been deleted.
    corrected = coco.dataset | {"annotations": coco.dataset["annotations"][:1]}
    with zipfile.ZipFile("draft/export.zip", "w") as archive:
        archive.writestr("annotations/instances_default.json", json.dumps(corrected))
    truth = read_truth("draft/export.zip")
    assert all(truth.images.find(page).is_file() for page in range(2))
    strict = api.layout("draft/export.zip", write("p.json", coco.dataset["annotations"])).parsers["p"].strict
    assert (strict.tp, strict.fp, strict.fn) == (1, 1, 0)

    write("draft/draft.coco.json", corrected)
    with pytest.raises(api.InputError, match="may have been corrected"):
        build_boxes("mine", "pymupdf", "draft")


def test_a_cvat_folder_with_a_turned_box():
    export = coco_truth([[[100, 200, 300, 100], [0, 0, 50, 50]]])
    export["annotations"][0]["attributes"] = {"occluded": False, "rotation": 90.0}
    write("export/annotations/instances_Train.json", export)
    image = write("export/images/Train/p1.png", "image")
    truth = read_truth("export")
    assert np.allclose(sorted(truth.boxes.xywh.tolist()), [[0, 0, 50, 50], [200, 100, 100, 300]])
    assert image.resolve() == truth.images.find(0).resolve()


@pytest.mark.parametrize(
    "name", ["/data/local-files/?d=images%2Fp1.png", "images/0a1b2c3d__p1.png", "..\\media\\upload\\4\\cb0618f6-p1.png"]
)
def test_a_label_studio_export_with_a_page_done_twice_and_one_not_done(name):
    export = coco_truth([[[0, 0, 50, 50]], [[0, 0, 60, 60]], []]) | {"info": {"contributor": "Label Studio"}}
    export["images"][0]["file_name"] = export["images"][1]["file_name"] = name
    export["images"][2] |= {"width": None, "height": None}
    write("draft/result.json", export)
    truth = read_truth("draft")
    assert (truth.ids, truth.boxes.xywh.tolist()) == ([1], [[0, 0, 50, 50]])
    image = write("draft/images/p1.png", "x")
    assert truth.images.find(0).resolve() == image.resolve()


def test_a_bad_export_is_named():
    with pytest.raises(api.InputError, match="not a readable zip"):
        read_truth(write("cut.zip", b"PK\x03\x04"))
    export = coco_truth([[[0, 0, 50, 50]]])
    export["categories"][0]["name"] = "stamp"
    with zipfile.ZipFile("export.zip", "w") as archive:
        archive.writestr("result.json", json.dumps(export))
    with pytest.raises(api.InputError, match=r"export.zip/result.json:1: annotations\[0\]: the label 'stamp'"):
        read_truth("export.zip")
