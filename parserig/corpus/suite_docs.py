"""A user's documents on their way into a suite's docs/ folder."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from parserig.core.documents import find_documents
from parserig.core.errors import InputError, raise_problems
from parserig.core.files import read_bytes, write_atomically


def check_destination(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give --out a folder")


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100  (links must keep their names)


def _spelled(name: Path) -> str:
    return os.fsencode(name.as_posix().replace("\\", "_")).decode(errors="replace")


def named_documents(given: Sequence[Path], own_folder: Path) -> dict[str, Path]:
    """Each document by its path below the folder that was given, or by a longer one if two would share that.

    What an earlier build put in `own_folder` counts only if it is asked for itself.
    """
    find_documents(given)
    own_folder, names = _absolute(own_folder), {}
    for top in map(_absolute, given):
        is_own = top.is_relative_to(own_folder)
        base = own_folder if is_own else top if top.is_dir() else top.parent
        for path in find_documents([top]):
            if is_own or not path.is_relative_to(own_folder):
                names[path] = path.relative_to(base)
    if len(set(names.values())) < len(names):
        shared = os.path.commonpath([path.parent for path in names])
        names = {path: path.relative_to(shared) for path in names}
    if not names:
        raise InputError(f"no documents but those in {own_folder}; name that folder if they are meant")
    return {_spelled(name): path for path, name in names.items()}


def copy_documents(sources: Mapping[str, Path], folder: Path) -> None:
    """A different file of the same name is never replaced: gold may rest on it."""
    raise_problems(
        [
            f"{folder / name} is there already and is not the same as {source}; remove it, or give --out another folder"
            for name, source in sources.items()
            if (folder / name).exists() and read_bytes(folder / name) != read_bytes(source)
        ]
    )
    for name, source in sources.items():
        if not (folder / name).exists():
            write_atomically(folder / name, read_bytes(source))
