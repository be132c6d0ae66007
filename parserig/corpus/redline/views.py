"""A contract as Markdown, straight from the DOCX, and as the truth that a parse is scored against."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Literal

from parserig.corpus.redline.contract import Paragraph, joined
from parserig.eval.redline_track.truth import OTHER_EDIT, Span, TrueParagraph, Truth

View = Literal["oracle", "blind", "accepted"]
VIEWS: tuple[View, ...] = ("oracle", "blind", "accepted")

# What would otherwise be read as a mark, in any dialect.
_MARKUP = re.compile(r"[\\~*`|]|<(?=[A-Za-z/!])|\[(?=[-^])|\{(?=[-+])|(?<=\])[{(]|!(?=\[)")
_ENTITY = re.compile(r"&(?=#?\w+;)")


def _labels(paragraph: Paragraph) -> Iterator[tuple[str, bool]]:
    """Its list numbers as printed, and whether each is struck: the old one, if it changed, and the new one."""
    if paragraph.old_label and paragraph.old_label != paragraph.new_label:
        yield f"{paragraph.old_label} ", True
    if paragraph.new_label:
        yield f"{paragraph.new_label} ", False


def _escaped(text: str) -> str:
    return _ENTITY.sub("&amp;", _MARKUP.sub(r"\\\g<0>", re.sub(r"\s", " ", text)))


def _line(group: Sequence[Paragraph], view: View) -> str:
    # Each is (text, is struck, is ours already).
    parts: list[tuple[str, bool, bool]] = []
    for paragraph in group:
        parts += [(label, is_struck, False) for label, is_struck in _labels(paragraph)]
        for piece in paragraph.pieces:
            is_mark = piece.kind == "note_mark"
            opens_note = paragraph.place == "note" and piece is paragraph.pieces[0]
            text = f"[^{piece.text}]{':' * opens_note}" if is_mark else piece.text
            parts.append((text, bool(piece.tracked.deleted), is_mark))
    if view != "oracle":
        parts = [(text, False, is_mark) for text, is_struck, is_mark in parts if view == "blind" or not is_struck]
    line = ""
    for is_struck, run in groupby(parts, lambda part: part[1]):
        text = "".join(
            (str if is_mark else _escaped)("".join(part[0] for part in same))
            for is_mark, same in groupby(run, lambda part: part[2])
        )
        # Markdown allows no space just inside a mark.
        line += re.sub(r"\S(?:.*\S)?", r"~~\g<0>~~", text) if is_struck else text
    return re.sub(" +", " ", line).strip()


def _table(groups: Sequence[Sequence[Paragraph]], view: View) -> str:
    rows: dict[int, dict[int, list[str]]] = {}
    for group in groups:
        assert group[0].cell is not None
        if line := _line(group, view):
            rows.setdefault(group[0].cell.row, {}).setdefault(group[0].cell.column, []).append(line)
    width = 1 + max((column for row in rows.values() for column in row), default=0)
    lines = [" | ".join("<br>".join(row.get(column, ())) for column in range(width)) for row in rows.values()]
    return "\n".join(f"| {line} |" for line in [*lines[:1], " | ".join(["---"] * width), *lines[1:]]) if rows else ""


def markdown(paragraphs: Sequence[Paragraph], view: View) -> str:
    """`oracle` wraps deletions in ~~, `blind` has them unmarked, and `accepted` lacks them."""
    groups = joined(paragraphs, "accepted") if view == "accepted" else [[each] for each in paragraphs]
    blocks = []
    for table, run in groupby(groups, lambda group: group[0].cell and group[0].cell.table):
        if table is not None:
            blocks.append(_table(list(run), view))
            continue
        for group in run:
            if line := _line(group, view):
                first = next((each for each in group if each.accepted.strip()), group[0])
                is_bullet = first.item and first.item.is_bullet
                blocks.append(f"{'-' if is_bullet else '#' * first.heading_level} {line}".lstrip())
    return "\n\n".join(filter(None, blocks)) + "\n"


def truth_of(paragraphs: Sequence[Paragraph], task_types: Mapping[tuple[Paragraph, int], str]) -> Truth:
    """`task_types` is by paragraph and offset in its text, for each changed character."""
    listed = []
    for paragraph in paragraphs:
        spans = [Span(label, "neutral_deleted" if struck else "neutral") for label, struck in _labels(paragraph)]
        offset = 0
        for state, run in groupby(paragraph.pieces, lambda piece: piece.state):
            pieces = list(run)
            text = "".join(piece.text for piece in pieces)
            first = offset + len(text) - len(text.lstrip())
            is_edit = state in ("deleted", "inserted")
            spans.append(Span(text, state, task_types.get((paragraph, first), OTHER_EDIT) if is_edit else OTHER_EDIT))
            offset += sum(len(piece.text) for piece in pieces if piece.kind != "note_mark")
        listed.append(TrueParagraph(spans, paragraph.place, paragraph.page))
    return Truth(listed)
