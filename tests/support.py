"""Builders and runners that the tests share. All sample text is fictitious."""

import gc
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pymupdf
import pytest

from parserig.core.parses import CLASSES

ROOT = Path(__file__).parents[1]
VECTORS = ROOT / "tests" / "vectors"
PARSERIG = [sys.executable, "-m", "parserig"]


def shared_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/data/{name}")
    return path


def downloaded(model, revision=None):
    from parserig.core.errors import RigError
    from parserig.serving.chat.embedded import Embedded

    try:
        return Embedded(model, revision).weights()
    except RigError as error:
        pytest.skip(f"needs {model}: {error}")


def run(*arguments, status=0, **options):
    done = subprocess.run([*PARSERIG, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=1)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_lines(path, records):
    return write(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))


def write_pdf(path, *pages):
    with pymupdf.open() as pdf:
        for text in pages:
            pdf.new_page().insert_text((72, 100), text, fontsize=14)
        return write(path, pdf.tobytes(no_new_id=True))


def question(number, gold, doc=None, **more):
    return {"id": f"q{number}", "doc": doc or f"d{number}.pdf", "question": f"Question {number}?", "gold": gold} | more


def write_suite(questions, folder="suite"):
    return write_lines(Path(folder, "questions.jsonl"), questions).parent


def labelled(box):
    """A box is [x, y, w, h], or ("table", [x, y, w, h])."""
    return box if isinstance(box[0], str) else ("text", box)


def coco_boxes(pages):
    return [
        {"image_id": image_id, "category_id": CLASSES.index(label) + 1, "bbox": list(bbox)}
        for image_id, boxes in enumerate(pages, start=1)
        for label, bbox in map(labelled, boxes)
    ]


def coco_truth(pages, size=(1000, 1000)):
    return {
        "images": [
            {"id": number, "file_name": f"p{number}.png", "width": size[0], "height": size[1]}
            for number in range(1, len(pages) + 1)
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(CLASSES, start=1)],
        "annotations": coco_boxes(pages),
    }


def score_pages(truths, found, protocol="parserig", size=(1000, 1000)):
    from parserig.layout import read_predictions, read_truth, score

    truth = read_truth(write("gt.json", coco_truth(truths, size)), box_format="xywh", frame="pixels")
    return score(truth, read_predictions(write("pred.json", coco_boxes(found)), truth, "xywh", "pixels"), protocol)


def counts(f1):
    return f1.tp, f1.fp, f1.fn


@contextmanager
def without_collection():
    """One pass of the collector over the test process's heap takes longer than what is being timed."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
