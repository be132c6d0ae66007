"""What a stored row keeps for the report. It is stored, so add fields with defaults and change none."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from parserig.core.effort import Effort


class Trail(Struct, frozen=True):
    command: str
    # Whether --limit left part of the suite out.
    is_limited: bool
    # The key of what was scored, as it stood then. See `Store.evidence`.
    evidence: str | None = None
    effort: Effort | None = None


class Read(Struct, frozen=True, array_like=True):
    """One document's parse. The evidence of a track that scores text is a mapping from names to these."""

    path: str
    # Empty where the rig never opened the file.
    sha256: str
    # The whole parse, or each page's.
    texts: list[str]


def as_text(path: object) -> str:
    """A file's name need not be valid UTF-8."""
    return os.fsencode(str(path)).decode(errors="replace")


def command_line(name: str, *arguments: object, **options: object) -> str:
    """A list repeats its option, and a mapping gives NAME=VALUE for each entry."""
    words = ["parserig", name, *arguments]
    for option, given in options.items():
        values = [f"{key}={value}" for key, value in given.items()] if isinstance(given, Mapping) else given
        for value in values if isinstance(values, list) else [values]:
            if value is not None and value is not False:
                words += [f"--{option.replace('_', '-')}", *[value] * (value is not True)]
    return as_text(f"cd {shlex.quote(str(Path.cwd()))} && {shlex.join(map(str, words))}")
