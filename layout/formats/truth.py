"""Read layout truth, whichever format it has."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from parserig.core.errors import InputError, raise_problems, suggest
from parserig.core.files import PathLike, convert, parse_json, read_bytes, read_text
from parserig.core.hub import local_dataset
from parserig.core.parses import CLASSES
from parserig.layout.boxes import Truth
from parserig.layout.formats.assembly import TruthFile, assemble
from parserig.layout.formats.coco import read_coco
from parserig.layout.formats.exports import read_export_folder, read_export_zip
from parserig.layout.formats.frames import Declared
from parserig.layout.formats.polygons import read_dp_bench, read_omnidocbench
from parserig.layout.formats.realdocbench import HUB_ID, MANIFEST, read_realdocbench
from parserig.layout.labels import plain_label


def _read_label_map(source: Mapping[str, str] | PathLike) -> Mapping[str, str]:
    where = "label map"
    if not isinstance(source, Mapping):
        where, path = str(source), Path(source)
        source = convert(parse_json(read_text(path), path), dict[str, str], where, 'write {"stamp": "figure"}')
    allowed = (*CLASSES, "drop")
    source = {name: plain_label(label) for name, label in source.items()}
    raise_problems(
        [
            f"{where}: {name!r} maps to the unknown class {label!r}; {suggest(label, allowed)}"
            for name, label in source.items()
            if label not in allowed
        ]
    )
    return source


def _read_file(path: Path) -> TruthFile:
    folder = path.parent if path.name == MANIFEST else path
    if (folder / MANIFEST).is_file():
        return read_realdocbench(folder)
    if path.is_dir():
        if export := read_export_folder(path):
            return export
        raise InputError(f"{path}: a folder with no {MANIFEST} and no COCO export; name the truth's JSON file")
    if path.suffix.lower() == ".zip":
        return read_export_zip(path)
    data = read_bytes(path)
    start = data[:4096].decode(json.detect_encoding(data), errors="ignore")
    if re.match(r'\s*\[\s*\{\s*"(layout_dets|page_info|extra)"', start):
        return read_omnidocbench(path, data)
    if re.match(r'\s*\{\s*"[^"]*"\s*:\s*\{\s*"elements"', start):
        return read_dp_bench(path, data)
    return read_coco(path, data)


def read_truth(
    source: PathLike,
    label_map: Mapping[str, str] | PathLike | None = None,
    box_format: str | None = None,
    frame: str | None = None,
) -> Truth:
    """`label_map` gives a class, or "drop", for the truth's label names. The rest is as in `read_predictions`."""
    user_map = _read_label_map(label_map or {})
    return assemble(_read_file(local_dataset(str(source), HUB_ID)), user_map, Declared(box_format, frame, "--truth-"))
