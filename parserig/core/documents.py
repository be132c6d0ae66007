"""Documents, known by their bytes."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from parserig.core.errors import InputError, raise_problems
from parserig.core.store import MARKER

SUFFIXES = (".pdf", ".png", ".jpg", ".jpeg", ".tif", ".tiff")


@dataclass(frozen=True)
class Document:
    path: Path
    sha256: str = ""
    # Why the file could not be opened, if so.
    error: str | None = None

    @classmethod
    def at(cls, path: Path) -> "Document":
        try:
            with path.open("rb") as file:
                return cls(path, hashlib.file_digest(file, "sha256").hexdigest())
        except OSError as error:
            return cls(path, error=f"can't open the file: {error.strerror}")


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}; make the folder readable, or name the others")


def _documents_below(folder: Path) -> Iterator[Path]:
    """Links to folders are followed, except those that lead into this one or back to one already seen."""
    root, seen = folder.resolve(), set[Path]()

    def is_searched(path: Path) -> bool:
        if path.name.startswith(".") or os.path.exists(path / MARKER):  # noqa: PTH110  (Path.exists may raise)
            return False
        real = path.resolve()
        if real in seen or (path.is_symlink() and (real.is_relative_to(root) or root.is_relative_to(real))):
            return False
        seen.add(real)
        return True

    for parent, folders, files in os.walk(folder, onerror=_refuse_folder, followlinks=True):
        folders[:] = [name for name in sorted(folders) if is_searched(Path(parent, name))]
        for name in sorted(files):
            if name.lower().endswith(SUFFIXES) and not name.startswith("."):
                yield Path(parent, name)


def find_documents(paths: Iterable[Path]) -> list[Path]:
    """The named files, and the documents below the named folders. Hidden files and stores are passed over."""
    found: list[Path] = []
    problems = []
    for path in paths:
        if path.is_file():
            found.append(path)
        elif not path.is_dir():
            problems.append(f"{path}: no such file or folder; check the path")
        elif inside := list(_documents_below(path)):
            found += inside
        else:
            problems.append(f"{path}: holds no documents; add files that end in {', '.join(SUFFIXES)}")
    raise_problems(problems)
    if not found:
        raise InputError("no documents given; name files or folders")
    return list(dict.fromkeys(found))


def stays_inside(name: str) -> bool:
    """Whether a path that a suite or truth file gives is confined to its folder."""
    return bool(name) and "\0" not in name and not Path(name).is_absolute() and ".." not in Path(name).parts


def missing_reason(path: Path) -> str | None:
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on an overlong name)
        return "is missing"
    return "is empty (0 bytes)" if path.stat().st_size == 0 else None
