"""The items behind a board's numbers, in the one form that the page draws for every track."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from msgspec import Raw, Struct

from parserig.core.store import Store
from parserig.core.trail import Read
from parserig.eval.boards.board import Board
from parserig.eval.values.recall import SearchableParse
from parserig.report.viewer.highlights import Span, strikes_for_page

T = TypeVar("T")
Tone = Literal["", "good", "bad", "warn"]
Facet = tuple[str, str]
"""A group and a value that items can be filtered by. A table's label that equals the value leads to it."""


class Cell(Struct, array_like=True):
    text: str
    tone: Tone = ""


class Side(Struct, omit_defaults=True):
    """One parser's part of an item."""

    # The stretches to mark in its parse.
    marks: list[Span] = []
    # As JSON, since lists take ten times the room.
    # Each x, y, width and height in ten-thousandths of the page, then a class and a verdict by number.
    true_boxes: Raw | None = None
    predicted_boxes: Raw | None = None


class Detail(Struct, omit_defaults=True):
    heading: str
    columns: Sequence[str]
    # Each begins with a parser's name.
    rows: list[list[Cell]]
    lines: list[tuple[str, str]] = []
    # From 1.
    page: int = 1
    # Which of each parser's texts it is about.
    text: int = 0
    # Label, page and corners in fractions.
    answer_boxes: list[tuple[str, int, tuple[float, ...]]] = []
    sides: dict[str, Side] = {}


@dataclass
class Item:
    id: str
    title: str
    detail: Detail
    facets: list[Facet]
    # Facets that hold for one parser only.
    own: dict[str, set[Facet]] = field(default_factory=dict)


@dataclass
class Folder:
    """One document with its items. The page loads one at a time."""

    name: str
    path: str | None
    sha256: str = ""
    # From 1. None is all of them.
    pages: set[int] | None = None
    texts: dict[str, list[str]] = field(default_factory=dict)
    # The stretches that each of those texts strikes.
    strikes: dict[str, list[list[Span]]] = field(default_factory=dict)
    items: list[Item] = field(default_factory=list)


def folders_of(board: Board[Any], store: Store) -> dict[str, Folder]:
    """For the tracks that score text. A row whose evidence is damaged has no text."""
    folders: dict[str, Folder] = {}
    for standing in board.standings:
        for doc, read in (store.evidence(standing.trail.evidence, dict[str, Read]) or {}).items():
            folder = folders.setdefault(doc, Folder(doc, read.path))
            folder.sha256 = folder.sha256 or read.sha256
            folder.texts[standing.name] = read.texts
    return folders


def searchable_parses(folder: Folder) -> dict[str, SearchableParse]:
    """Each row's parse of a document, read once. Its strikes go into the folder."""
    parses = {name: SearchableParse(texts[0]) for name, texts in folder.texts.items() if texts}
    folder.strikes = {name: [strikes_for_page(parse.reading)] for name, parse in parses.items()}
    return parses


def folder_for(folders: dict[str, Folder], doc: str) -> Folder:
    return folders.setdefault(doc, Folder(doc, None))


def in_order(board: Board[Any], rows: Mapping[str, T]) -> Iterator[tuple[str, T]]:
    return ((each.name, rows[each.name]) for each in board.standings if each.name in rows)
