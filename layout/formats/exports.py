"""COCO as CVAT and Label Studio export it: in a zip file or a folder, each with habits of its own."""

import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import cast

from parserig.core.archives import ZIP_ERRORS, unpacked
from parserig.core.errors import InputError, some_of
from parserig.core.files import read_bytes
from parserig.layout.formats.assembly import TruthFile
from parserig.layout.formats.coco import read_coco

MAX_UNPACKED_BYTES = 500_000_000
# Windows PowerShell writes backslashes in a zip file's names.
_COCO_FILE = re.compile(r"(?:[^_./][^/\\]*[/\\])?(?:annotations[/\\]instances_[^/]*|result)\.json")


def _only_one(export: Path, names: Iterable[str]) -> str | None:
    found = sorted(filter(_COCO_FILE.fullmatch, names))
    if len(found) > 1:
        raise InputError(f"{export}: holds {some_of(found)}; name one of them, unpacked")
    return found[0] if found else None


def read_export_folder(folder: Path) -> TruthFile | None:
    files = (*folder.glob("*.json"), *folder.glob("annotations/*.json"))
    name = _only_one(folder, (path.relative_to(folder).as_posix() for path in files))
    return read_coco(folder / name, read_bytes(folder / name)) if name else None


def read_export_zip(path: Path) -> TruthFile:
    """Nothing is unpacked, so a parser needs the images beside the zip file."""
    try:
        # It stays open, for the line numbers of later messages.
        archive = zipfile.ZipFile(path)
        if not (name := _only_one(path, archive.namelist())):
            raise InputError(f"{path}: holds no result.json or annotations/instances_*.json; export as COCO")
        if archive.getinfo(name).file_size > MAX_UNPACKED_BYTES:
            raise InputError(f"{path}: {name} is past the limit of {MAX_UNPACKED_BYTES:,} bytes; unpack the export")
        data = unpacked(archive, archive.getinfo(name))
    except (OSError, *ZIP_ERRORS) as error:
        raise InputError(f"{path}: not a readable zip file ({error}); export it again") from error
    return read_coco(cast("Path", zipfile.Path(archive, name)), data, path)
