"""The files that a user's program is made of. When one changes, its stored pages no longer stand for it."""

import ast
import glob
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from parserig.core.errors import InputError
from parserig.core.files import read_bytes
from parserig.core.keys import content_key, digest

# Larger files, such as weights, are known by their size and time.
_MOST_BYTES_HASHED = 50_000_000


def _files_of(module: str, folder: Path) -> list[Path]:
    """A module in the folder, or all of a package there."""
    return [*folder.glob(f"{module}.py"), *(folder / module).rglob("*.py")]


def _imported_by(script: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(read_bytes(script))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _with_imports(scripts: list[Path], folder: Path) -> set[Path]:
    found, pending = set(scripts), list(scripts)
    followed: set[str] = set()
    while pending:
        for module in set(_imported_by(pending.pop())) - followed:
            followed.add(module)
            pending += (files := _files_of(module, folder))
            found.update(files)
    return found


def of_module(name: str) -> set[Path]:
    """Found without being imported, since it may load a model."""
    top = name.partition(".")[0]
    spec = PathFinder.find_spec(top, [str(Path.cwd()), *sys.path]) or find_spec(top)
    if not spec:
        raise InputError(f"there is no module {top!r} in this folder or among the installed packages")
    if spec.submodule_search_locations:
        files = [file for folder in spec.submodule_search_locations for file in Path(folder).rglob("*.py")]
    else:
        files = [Path(spec.origin)] if spec.has_location and spec.origin else []
    return _with_imports(files, Path()) if _files_of(top, Path()) else set(files)


def of_command(command: str) -> set[Path]:
    """Its programs, and the files that it names, other than those to which it redirects."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError as error:
        raise InputError(f"command: {error}") from error
    program = next((word for word in words if "=" not in word), "")
    lookup = ["sh", "-c", 'command -v "$0"', program]
    if re.fullmatch(r"[\w./+-]+", program) and subprocess.run(lookup, capture_output=True).returncode:
        raise InputError(f"command starts with {program!r}, which is no program here")
    files: set[Path] = set()
    for before, word in zip([";", *words], words, strict=False):
        is_program = word == program or before in (";", "|", "&&", "||")
        name = os.path.expanduser((is_program and shutil.which(word)) or word.rpartition("=")[2])  # noqa: PTH111
        if before == "-m" and all(part.isidentifier() for part in word.split(".")):
            files |= _with_imports(_files_of(word.partition(".")[0], Path()), Path())
        elif ">" in before or name.startswith("/dev/"):
            continue
        elif os.path.isfile(name):  # noqa: PTH113  (Path raises for a word too long to be a name)
            files |= _with_imports([Path(name)], Path(name).parent) if name.endswith(".py") else {Path(name)}
    return files


def matching(patterns: Iterable[str]) -> set[Path]:
    files: set[Path] = set()
    for pattern in patterns:
        # Path.glob takes no absolute pattern.
        names = glob.glob(pattern, recursive=True) + glob.glob(f"{pattern}/**", recursive=True)  # noqa: PTH207
        found = {path for path in map(Path, names) if path.is_file() and "__pycache__" not in path.parts}
        if not found:
            raise InputError(f"watch: no file matches {pattern!r}")
        files |= found
    return files


def fingerprint(files: Iterable[Path]) -> str:
    """Without their folders, so that a copy of the project finds its pages."""
    marks = []
    for file in {file.absolute() for file in files}:
        facts = file.stat()
        is_small = facts.st_size <= _MOST_BYTES_HASHED
        marks.append((file.name, digest(read_bytes(file)) if is_small else f"{facts.st_size} {facts.st_mtime_ns}"))
    return content_key(sorted(marks))[:16]
