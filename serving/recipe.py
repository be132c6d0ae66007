"""What the pipeline needs to know of a parser."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from parserig.core.errors import InputError
from parserig.core.parses import Page
from parserig.core.records import ParserIdentity

if TYPE_CHECKING:
    from parserig.core.render import Pages

# Raise it when the pixels or PDF that a parser gets for the same page change.
RENDERER_VERSION = 1

Engine = Callable[["Pages", int], str]
"""Reads one page of an open document and returns the library's native output."""


@dataclass(frozen=True)
class LibraryRecipe:
    """A parser that is a library, run in long-lived worker processes."""

    name: str
    model: str
    license: str
    # Their versions are the parser's revision.
    packages: tuple[str, ...]
    settings: Mapping[str, Any]
    # A module-level function, called once in each worker with the settings and a thread count.
    start: Callable[[Mapping[str, Any], int], Engine]
    # Pure: fills an empty page from a stored reply.
    decode: Callable[[str, Page], None]

    def identity(self) -> ParserIdentity:
        from importlib import metadata  # slow to import, and scoring files has no use for it

        try:
            revision = ", ".join(f"{name} {metadata.version(name)}" for name in self.packages)
        except metadata.PackageNotFoundError as error:
            raise InputError(f"{self.name} needs the package {error.name}; run `uv sync`") from error
        return ParserIdentity(self.name, self.model, revision, {**self.settings, "renderer": RENDERER_VERSION})
