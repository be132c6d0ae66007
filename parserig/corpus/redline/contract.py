"""A contract's text with its tracked changes."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, groupby
from typing import Literal, NamedTuple

from parserig.corpus.redline.numbering import ListItem
from parserig.corpus.redline.package import Element
from parserig.eval.redline_track.truth import Place, State


class Change(NamedTuple):
    date: str
    author: str


class Tracked(NamedTuple):
    """Text that one author inserted and another deleted has both, and is in neither version."""

    inserted: Change | None = None
    deleted: Change | None = None


class Cell(NamedTuple):
    table: int
    row: int
    column: int


@dataclass(frozen=True)
class Piece:
    text: str
    tracked: Tracked
    kind: Literal["text", "hand_struck", "note_mark"] = "text"
    is_moved: bool = False

    @property
    def state(self) -> State:
        if self.tracked.deleted:
            return "neutral_deleted" if self.kind == "note_mark" else "deleted"
        return "neutral" if self.kind != "text" else "inserted" if self.tracked.inserted else "kept"


@dataclass(eq=False)
class Paragraph:
    element: Element
    place: Place
    pieces: list[Piece] = field(default_factory=list)
    # The state of the paragraph mark.
    mark: Tracked = field(default_factory=Tracked)
    cell: Cell | None = None
    heading_level: int = 0
    item: ListItem | None = None
    # Its list number before and after the changes; empty in a version that lacks it.
    old_label: str = ""
    new_label: str = ""
    page: int | None = None

    @cached_property
    def words(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.kind != "note_mark"]

    @cached_property
    def word_starts(self) -> list[int]:
        """In the fused text."""
        return list(accumulate((len(piece.text) for piece in self.words), initial=0))

    @cached_property
    def _accepted_starts(self) -> list[int]:
        return list(accumulate((0 if piece.tracked.deleted else len(piece.text) for piece in self.words), initial=0))

    def accepted_offset(self, offset: int) -> int:
        """Where a place in the fused text is in the accepted text."""
        index = bisect_right(self.word_starts, offset) - 1
        start, *following = self._accepted_starts[index : index + 2]
        return min([start + offset - self.word_starts[index], *following])

    @cached_property
    def before_last_round(self) -> str:
        return next(filter(None, reversed(earlier_values(self.words))), self.rejected)

    @cached_property
    def fused(self) -> str:
        return "".join(piece.text for piece in self.words)

    @cached_property
    def accepted(self) -> str:
        return "".join(piece.text for piece in self.words if not piece.tracked.deleted)

    @cached_property
    def rejected(self) -> str:
        return "".join(piece.text for piece in self.words if not piece.tracked.inserted)

    def container(self) -> tuple[Place, Cell | None, bool]:
        """Paragraphs join only within one."""
        return self.place, self.cell, any(True for _ in self.element.iterancestors("{*}txbxContent"))


def joined(paragraphs: Iterable[Paragraph], version: Literal["accepted", "rejected"]) -> list[list[Paragraph]]:
    """The paragraphs of that version: where a mark is removed, the text runs on into the next."""
    groups: list[list[Paragraph]] = []
    for _, neighbours in groupby(paragraphs, Paragraph.container):
        runs_on = False
        for paragraph in neighbours:
            if not runs_on:
                groups.append([])
            groups[-1].append(paragraph)
            is_removed = paragraph.mark.deleted if version == "accepted" else paragraph.mark.inserted
            runs_on = bool(is_removed) and paragraph.place in ("body", "table")
    return groups


def text_of_version(paragraphs: Iterable[Paragraph], version: Literal["accepted", "rejected"]) -> list[str]:
    texts = ("".join(getattr(each, version) for each in group) for group in joined(paragraphs, version))
    return [text for text in texts if text.strip()]


def earlier_values(pieces: Sequence[Piece]) -> list[str]:
    """How the text read before each round. A round is one author's changes in a row."""
    changes = list(dict.fromkeys(change for piece in pieces for change in piece.tracked if change))
    # Dates may be equal or stripped, but nobody deletes text before it is inserted.
    follows = {each.tracked.deleted: each.tracked.inserted for each in pieces if len({*each.tracked, None}) == 3}

    def depth(change: Change | None) -> int:
        steps = 0
        while change in follows and steps < len(follows):
            change, steps = follows[change], steps + 1
        return steps

    changes.sort(key=lambda change: (change.date, depth(change)))
    values, made = [], set[Change | None]()
    for _, batch in groupby(changes, lambda change: change.author):
        values.append(
            "".join(
                piece.text
                for piece in pieces
                if piece.tracked.deleted not in made and (not piece.tracked.inserted or piece.tracked.inserted in made)
            )
        )
        made.update(batch)
    return values
