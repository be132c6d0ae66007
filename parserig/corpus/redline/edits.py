"""Finds a contract's edits, widened to whole words, and gives each the task type of its shape."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from operator import itemgetter

from parserig.corpus.redline.contract import Cell, Paragraph, Piece, earlier_values
from parserig.eval.redline_track.letters import comparable
from parserig.eval.redline_track.truth import OTHER_EDIT

SHORTEST_CLAUSE = 4
# A deletion and an insertion this many words apart, in one sentence, are one mixed edit.
MIXED_REACH = 8
# With no dictionary, these tell that both readings of a word are words.
AFFIXES = ("non", "un", "in", "im", "il", "ir", "dis", "mis", "re", "pre", "sub", "semi", "bi", "co", "anti", "less")

DEFINITION = re.compile(r"[“\"]([^“”\"]{2,60})[”\"],? (?:shall )?(?:means?|includes?|refers? to)\b")
TYPED_NUMBER = re.compile(r"\s*(\d{1,3}(?:\.\d{1,3})+\.?|\d{1,3}\.)\s+(?=\D)")
SENTENCE_END = re.compile(r"[.;:!?][”\")]?(?:\s+|$)")
_WORD = re.compile(r"[$€£]?\w+(?:(?:[-'’]|(?<=\d)[.,](?=[\d$€£])|(?<=\d)%?[$€£]?)\w+)*%?")


def slice_of(paragraph: Paragraph, start: int, end: int) -> list[Piece]:
    starts = paragraph.word_starts
    reach = slice(bisect_right(starts, start) - 1, bisect_left(starts, end))
    return [
        replace(piece, text=text)
        for piece, offset in zip(paragraph.words[reach], starts[reach], strict=False)
        if (text := piece.text[max(0, start - offset) : end - offset])
    ]


def live(pieces: Sequence[Piece]) -> str:
    return "".join(piece.text for piece in pieces if not piece.tracked.deleted)


def tidy(text: str) -> str:
    return " ".join(text.split())


@dataclass
class Edit:
    paragraph: Paragraph
    # In the paragraph's fused text.
    start: int
    end: int
    task_type: str = OTHER_EDIT

    @cached_property
    def pieces(self) -> list[Piece]:
        return slice_of(self.paragraph, self.start, self.end)

    @property
    def gold(self) -> str:
        return tidy(live(self.pieces))

    @property
    def fused(self) -> str:
        return tidy(self.paragraph.fused[self.start : self.end])

    @cached_property
    def stale(self) -> list[str]:
        values = dict.fromkeys(map(tidy, earlier_values(self.pieces)))
        return [value for value in values if comparable(value) not in ("", comparable(self.gold))]

    @property
    def before(self) -> str:
        return self.paragraph.accepted[: self.paragraph.accepted_offset(self.start)]

    @property
    def after(self) -> str:
        return self.paragraph.accepted[self.paragraph.accepted_offset(self.end) :]

    @property
    def deletions(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.tracked.deleted and piece.text.strip()]

    @property
    def insertions(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.tracked.inserted and not piece.tracked.deleted]


def _changed_ranges(paragraph: Paragraph) -> Iterator[tuple[int, int]]:
    """An insertion that a later round cut into is that round's background, not an edit of its own."""
    cut_into = {piece.tracked.inserted for piece in paragraph.words if all(piece.tracked)}
    offset = 0
    for piece in paragraph.words:
        is_change = piece.tracked.deleted or (piece.tracked.inserted and piece.tracked.inserted not in cut_into)
        if is_change and piece.text.strip():
            yield offset + len(piece.text) - len(piece.text.lstrip()), offset + len(piece.text.rstrip())
        offset += len(piece.text)


def _edits_of(paragraph: Paragraph) -> list[Edit]:
    text, ranges = paragraph.fused, list[tuple[int, int]]()
    changed = list(_changed_ranges(paragraph))
    words = [word.span() for word in _WORD.finditer(text)] if changed else []
    for start, end in changed:
        # A word that only touches a deleted comma is not part of the edit.
        touched = words[bisect_right(words, start, key=itemgetter(1)) : bisect_left(words, end, key=itemgetter(0))]
        start, end = min([start, *(first for first, _ in touched)]), max([end, *(last for _, last in touched)])
        if ranges and re.fullmatch(r"\s*\(?", text[ranges[-1][1] : start]):
            start = ranges.pop()[0]
        is_open = text.count("(", start, end) > text.count(")", start, end) and text.startswith(")", end)
        ranges.append((start, end + is_open))
    return [Edit(paragraph, start, end) for start, end in ranges]


class _Typist:
    def __init__(self, paragraphs: Sequence[Paragraph]) -> None:
        self._accepted = "\n".join(paragraph.accepted for paragraph in paragraphs)
        self._vocabulary = Counter(_WORD.findall(self._accepted.lower()))
        self._live_cells: dict[Cell | None, bool] = defaultdict(bool)
        for paragraph in paragraphs:
            self._live_cells[paragraph.cell] |= bool(paragraph.accepted.strip())

    def _is_inside_a_word(self, edit: Edit) -> bool:
        if not edit.stale or not all(
            re.fullmatch(r"[^\W\d]+(?:-[^\W\d]+)*", each) for each in (edit.gold, *edit.stale)
        ):
            return False
        old, new = edit.stale[-1].lower(), edit.gold.lower()
        if not any(not piece.tracked.deleted and piece.text.lower() in old for piece in edit.pieces):
            return False
        changed = [piece.text.lower().strip("-") for piece in edit.deletions]
        return all(each in AFFIXES for each in changed) or (self._vocabulary[old] > 0 and self._vocabulary[new] > 1)

    def _is_in_a_used_definition(self, edit: Edit) -> bool:
        defined = DEFINITION.findall(edit.before)
        return bool(defined) and self._accepted.count(defined[-1]) > 1

    def type_of(self, edit: Edit) -> str:
        if not edit.deletions or all(piece.is_moved for piece in edit.deletions):
            return OTHER_EDIT
        if edit.paragraph.cell and not self._live_cells[edit.paragraph.cell]:
            return "struck_table_cell"
        if not edit.before.strip() and TYPED_NUMBER.match(edit.paragraph.accepted) and len(edit.gold.split()) == 1:
            return OTHER_EDIT
        if any(
            bool(left.tracked.deleted) != bool(right.tracked.deleted)
            and re.search(r"\d[.,%]?$", left.text)
            and re.match(r"[$€£.,]?\d", right.text)
            for left, right in pairwise(edit.pieces)
        ):
            return "numeral_strike"
        if self._is_inside_a_word(edit):
            return "word_internal_strike"
        if not comparable(edit.gold).strip(".,;:"):
            return self._type_of_deletion(edit)
        runs = [bool(piece.tracked.deleted) for piece in edit.pieces if any(piece.tracked) and piece.text.strip()]
        if sum(left != right for left, right in pairwise(runs)) > 1 and len(edit.stale) == 1 and "(" not in edit.fused:
            return "mixed_edits"
        kept = "".join(piece.text for piece in edit.pieces if not any(piece.tracked))
        return "side_by_side" if edit.insertions and not re.search(r"\w", kept) else OTHER_EDIT

    def _type_of_deletion(self, edit: Edit) -> str:
        opens = not edit.before.strip() or re.search(r"[.;:!?][”\")]?\s*$", edit.before)
        closes = not edit.after.strip(" .;") or edit.fused.endswith((".", ";", "!", "?")) or edit.after[:1] in ".;"
        if opens and closes and len(edit.fused.split()) >= SHORTEST_CLAUSE:
            was_proposed = all(piece.tracked.inserted for piece in edit.deletions)
            return (
                "proposal_between_rounds" if was_proposed and edit.paragraph.mark.inserted is None else "struck_clause"
            )
        return "struck_definition_term" if self._is_in_a_used_definition(edit) else OTHER_EDIT


def _with_mixed(edits: list[Edit]) -> list[Edit]:
    """A phrase deleted on a page that also has an insertion; joined with it when the two are close."""
    pages = {edit.paragraph.page for edit in edits if edit.insertions}
    merged: list[Edit] = []
    for edit in edits:
        last = merged[-1] if merged else None
        if (
            last
            and last.paragraph is edit.paragraph
            and {last.task_type, edit.task_type} <= {OTHER_EDIT, "mixed_edits"}
        ):
            between = edit.paragraph.fused[last.end : edit.start]
            is_close = len(between.split()) <= MIXED_REACH and not SENTENCE_END.search(between)
            if is_close and not (last.gold and edit.gold) and (last.gold or edit.gold) and (last.stale or edit.stale):
                merged[-1] = Edit(edit.paragraph, last.start, edit.end, "mixed_edits")
                continue
        is_phrase = edit.task_type == OTHER_EDIT and not edit.gold and not any(each.is_moved for each in edit.pieces)
        if is_phrase and edit.paragraph.page in pages and edit.paragraph.accepted.strip():
            edit.task_type = "mixed_edits"
        merged.append(edit)
    return merged


def find_edits(paragraphs: Sequence[Paragraph]) -> list[Edit]:
    typist = _Typist(paragraphs)
    edits = [edit for paragraph in paragraphs for edit in _edits_of(paragraph)]
    for edit in edits:
        edit.task_type = typist.type_of(edit)
    return _with_mixed(edits)


def types_by_character(edits: Sequence[Edit]) -> dict[tuple[Paragraph, int], str]:
    return {(edit.paragraph, offset): edit.task_type for edit in edits for offset in range(edit.start, edit.end)}
