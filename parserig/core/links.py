"""Symbolic links in a suite, which may have come from a stranger."""

import os
import re
from collections.abc import Collection
from pathlib import Path

# The hub's cache, DVC and Git LFS name a file after its hash.
_CACHED = re.compile(r"[0-9a-f]{30,64}")


def link_problem(path: Path, folder: Path, suffixes: Collection[str]) -> str | None:
    """Users link their own documents into a suite, so a link may leave `folder`, but only for a file of that kind.

    That keeps keys, tokens and system files out of prompts and reports.
    """
    if path.suffix.lower() in suffixes and not os.path.islink(path):  # noqa: PTH114  (Path raises on a long name)
        return None
    target = Path(os.path.realpath(path))
    if target.suffix.lower() in suffixes or _CACHED.fullmatch(target.name):
        return None
    if target.is_relative_to(os.path.realpath(folder)):
        return None
    return f"{path} is a link to {target}, which is outside {folder} and another kind of file; put a copy in its place"
