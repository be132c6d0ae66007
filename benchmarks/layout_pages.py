"""Synthetic layout sets of several shapes, as COCO files."""

import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from parserig.core.parses import CLASSES

WIDTH, HEIGHT = 1700, 2200
Box = tuple[int, list[float]]
Page = tuple[list[Box], list[Box]]


def _label(rng: random.Random) -> int:
    return rng.choices(range(1, len(CLASSES) + 1), weights=(28, 3, 14, 3, 2, 2, 6, 8, 34))[0]


def _moved(rng: random.Random, box: list[float], by: float) -> list[float]:
    return [max(1, value + rng.gauss(0, by) * box[2 + axis % 2]) for axis, value in enumerate(box)]


def _strips(box: list[float], count: int) -> list[list[float]]:
    x, y, width, height = box
    return [[x, y + height * index / count, width, 0.9 * height / count] for index in range(count)]


def _predicted(rng: random.Random, truths: list[Box]) -> list[Box]:
    """A parser that shifts, splits, merges, relabels, repeats, misses and invents."""
    found: list[Box] = []
    remaining = iter(truths)
    for label, box in remaining:
        fate = rng.random()
        if fate < 0.15:
            found += [(label, strip) for strip in _strips(box, rng.randint(2, 4))]
        elif fate < 0.21 and (below := next(remaining, None)) and below[1][1] > box[1]:
            found.append((label, [*box[:3], below[1][1] + below[1][3] - box[1]]))
        elif fate < 0.94:
            copies = 1 + (rng.random() < 0.03)
            found += [(label if rng.random() < 0.88 else _label(rng), _moved(rng, box, 0.05)) for _ in range(copies)]
        if rng.random() < 0.06:
            found.append((_label(rng), [rng.uniform(0, 1400), rng.uniform(0, 2000), 200, 60]))
    rng.shuffle(found)
    return found


def _columns(rng: random.Random, boxes: int, columns: int) -> Page:
    truths = []
    for column in range(columns):
        shares = [rng.uniform(0.3, 3) for _ in range(max(1, boxes // columns))]
        top, width = 100.0, 1500 / columns
        for share in shares:
            height = 2000 * share / sum(shares)
            truths.append((_label(rng), [100 + column * width, top, width * rng.uniform(0.6, 0.95), 0.9 * height]))
            top += height
    return truths, _predicted(rng, truths)


def _overlapping(rng: random.Random, boxes: int = 23) -> Page:
    truths = [(_label(rng), _moved(rng, [400, 500, 600, 800], 0.2)) for _ in range(boxes)]
    return truths, _predicted(rng, truths)


def _words(rng: random.Random, mixed: bool = False) -> Page:
    truths = [
        (_label(rng) if mixed else 1, [34.0 * across, 22.0 * down, 30, 18])
        for down in range(100)
        for across in range(50)
    ]
    found = [
        (label if rng.random() < 0.9 or not mixed else _label(rng), _moved(rng, box, 0.12)) for label, box in truths
    ]
    return truths, rng.sample(found, len(found))


def _fragments(rng: random.Random) -> Page:
    found = [(1, [40.0 * across, 40.0 * down, 40, 36]) for down in range(50) for across in range(40)]
    return [(1, [0, 0, 1600, 2000])], rng.sample(found, len(found))


SHAPES: dict[str, Callable[[random.Random], Page]] = {
    "usual": lambda rng: _columns(rng, rng.randint(8, 39), rng.randint(1, 2)),
    "sparse": lambda rng: _columns(rng, rng.randint(1, 5), 1),
    "dense": lambda rng: _columns(rng, rng.randint(100, 200), 4),
    "overlapping": _overlapping,
    "words": _words,
    "mixed words": lambda rng: _words(rng, mixed=True),
    "fragments": _fragments,
}


def _records(image_id: int, boxes: list[Box]) -> Iterator[dict[str, object]]:
    for label, box in boxes:
        yield {"image_id": image_id, "category_id": label, "bbox": [round(value, 1) for value in box]}


def write_set(folder: Path, shape: str, pages: int) -> tuple[Path, Path]:
    """The truth and the predictions, written a page at a time."""
    rng = random.Random(0)
    paths = folder / f"{shape}-{pages}-truth.json", folder / f"{shape}-{pages}.json"
    images = [
        {"id": page, "file_name": f"{page}.png", "width": WIDTH, "height": HEIGHT} for page in range(1, pages + 1)
    ]
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES, start=1)]
    with paths[0].open("w") as truth, paths[1].open("w") as predictions:
        truth.write(json.dumps({"info": {}, "images": images, "categories": categories})[:-1] + ', "annotations": [')
        predictions.write("[")
        true_count = found_count = 0
        for page in range(1, pages + 1):
            truths, found = SHAPES[shape](rng)
            for record, (_, box) in zip(_records(page, truths), truths, strict=True):
                more = {"id": true_count + 1, "area": round(box[2] * box[3], 1), "iscrowd": 0}
                truth.write("," * bool(true_count) + json.dumps(record | more))
                true_count += 1
            for record in _records(page, found):
                predictions.write("," * bool(found_count) + json.dumps(record | {"score": round(rng.random(), 3)}))
                found_count += 1
        truth.write("]}")
        predictions.write("]")
    return paths


def write_rivals(folder: Path, pages: int, parsers: int) -> list[Path]:
    """The truth, then each parser's predictions. Later parsers miss more."""
    truth, predictions = write_set(folder, "usual", pages)
    boxes, rng = msgspec.json.decode(predictions.read_bytes(), type=list[msgspec.Raw]), random.Random(0)
    files = [folder / f"p{parser}.json" for parser in range(parsers)]
    for parser, path in enumerate(files):
        path.write_bytes(msgspec.json.encode([box for box in boxes if rng.random() > parser // 2 / 20]))
    return [truth, *files]
