"""The measure that needs no model: what became of each deleted and inserted span in a parse."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from parserig.eval.redline_track.alignment import NOWHERE, Alignment, TrueText
from parserig.eval.redline_track.dialects import INSERTED, PLAIN, STRUCK, read_marks
from parserig.eval.redline_track.letters import Mask
from parserig.eval.redline_track.old_values import claim_old_values
from parserig.eval.redline_track.truth import Place, Span, TrueParagraph, Truth

MOST, FEW = 0.8, 0.2
# A shorter span must match exactly.
SHORT_SPAN = 5
# Live characters on each side that tell a dropped span from a lost passage.
NEIGHBOURHOOD = 16
LONGEST_EXCERPT = 400

Fate = Literal["struck", "live", "dropped", "lost", "partial", "marked"]


class SpanDetail(Struct, frozen=True):
    doc: str
    parse: int
    state: Literal["deleted", "inserted"]
    text: str
    fate: Fate
    task_type: str
    place: Place
    page: int | None
    before: str
    after: str
    # The parse around that spot, as compared: lower case, no spaces, and ~~ for its strikes.
    seen: str


class Tally(NamedTuple):
    """Characters, then deleted spans."""

    deleted: int
    deleted_and_struck: int
    struck: int
    struck_rightly: int
    live: int
    live_and_unstruck: int
    spans: int
    spans_struck: int
    spans_leaked: int
    spans_safe: int


@dataclass(frozen=True)
class Strikes:
    tally: Tally
    spans: list[SpanDetail]
    dialects: set[str]


def truth_of_oracle(oracle: str) -> Truth:
    """For a suite that came without its DOCX. Insertions then pass for kept text."""
    marked, paragraphs = read_marks(oracle), []
    spans: list[Span] = []
    for piece, mark in zip(marked.pieces, marked.marks, strict=True):
        for number, line in enumerate(piece.split("\n")):
            if number and spans:
                in_table = spans[0].text.lstrip().startswith("|")
                paragraphs.append(TrueParagraph(spans, "table" if in_table else "body"))
                spans = []
            if line:
                spans.append(Span(line, "deleted" if mark == STRUCK else "kept"))
    return Truth(paragraphs)


class _Classifier:
    def __init__(self, alignment: Alignment) -> None:
        self._alignment, self._true = alignment, alignment.true
        self.is_found = alignment.position != NOWHERE
        # NOWHERE is -1, so it picks the item added here.
        marks = np.append(alignment.marks, PLAIN)[alignment.position]
        self.is_struck: Mask = marks == STRUCK
        self._is_underlined = marks == INSERTED
        self._is_digit = (self._true.codes >= ord("0")) & (self._true.codes <= ord("9"))
        self._live = np.flatnonzero(self._true.is_live)
        self._found = np.flatnonzero(self.is_found)

    def _is_whole(self, start: int, end: int) -> bool:
        is_found = self.is_found[start:end]
        exact = self._is_digit[start:end] | (end - start < SHORT_SPAN)
        is_unbroken = np.diff(self._alignment.position[start:end]) == 1
        return bool(
            is_found.sum() >= MOST * (end - start)
            and is_found[exact].all()
            and is_unbroken[exact[1:] & exact[:-1]].all()
        )

    def _has_neighbours(self, start: int, end: int) -> bool:
        split, paragraph = int(self._live.searchsorted(start)), self._true.paragraph_of[start]
        sides = [self._live[max(0, split - NEIGHBOURHOOD) : split], self._live[split : split + NEIGHBOURHOOD]]
        own = [side[self._true.paragraph_of[side] == paragraph] for side in sides]
        if any(side.size for side in own):
            return all(2 * self.is_found[side].sum() >= side.size for side in own)
        # Headers are often left out on purpose, so they say nothing about the text beside them.
        sides = [side for side in sides if side.size and self._place(int(side[side.size // 2])) != "header"]
        return all(2 * self.is_found[side].sum() >= side.size for side in sides) if sides else bool(self._found.size)

    def _place(self, position: int) -> Place:
        return self._true.paragraphs[int(self._true.paragraph_of[position])].place

    def _between_neighbours(self, start: int, end: int) -> tuple[int, int, int]:
        """Where the parse has the nearest found characters around the span, and how many true ones lie between."""
        before, after = int(self._found.searchsorted(start)) - 1, int(self._found.searchsorted(end))
        first = int(self._found[before]) if before >= 0 else -1
        last = int(self._found[after]) if after < len(self._found) else len(self.is_found)
        position = self._alignment.position
        return (
            int(position[first]) + 1 if first >= 0 else 0,
            int(position[last]) if last < len(position) else len(self._alignment.source),
            last - first - 1,
        )

    def _is_garbled(self, start: int, end: int) -> bool:
        """A line through letters often makes OCR read other letters. That is a leak, not an omission."""
        first, last, missing = self._between_neighbours(start, end)
        if not 0 < last - first <= 2 * missing + 1:
            return False
        return bool((self._alignment.source[first:last] == NOWHERE).sum() > FEW * missing)

    def _struck_share(self, start: int, end: int) -> float:
        return float(self.is_struck[start:end].sum() / self.is_found[start:end].sum())

    def deleted(self, start: int, end: int) -> Fate:
        if self._is_whole(start, end):
            share = self._struck_share(start, end)
            return "struck" if share >= MOST else "live" if share <= FEW else "partial"
        if self.is_found[start:end].sum() > FEW * (end - start):
            return "partial"
        if not self._has_neighbours(start, end):
            return "lost"
        return "partial" if self._is_garbled(start, end) else "dropped"

    def inserted(self, start: int, end: int) -> Fate:
        if not self._is_whole(start, end):
            return "dropped"
        if self._struck_share(start, end) > FEW:
            return "struck"
        return "marked" if self._is_underlined[start:end].sum() >= MOST * self.is_found[start:end].sum() else "live"

    def seen(self, start: int, end: int) -> str:
        first, last, _ = self._between_neighbours(start, end)
        if self.is_found[start]:
            first = int(self._alignment.position[start])
        size = min(max(0, last - first), 2 * (end - start), LONGEST_EXCERPT)
        first, last = max(0, first - NEIGHBOURHOOD), first + size + NEIGHBOURHOOD
        text = self._alignment.found.text[first:last]
        edges = np.flatnonzero(np.diff(self._alignment.is_struck[first:last], prepend=False, append=False)).tolist()
        return "~~".join(text[left:right] for left, right in zip([0, *edges], [*edges, len(text)], strict=True))


def _span_details(true: TrueText, classifier: _Classifier, doc: str, parse: int) -> list[SpanDetail]:
    details, starts = [], iter(zip(true.span_starts, true.span_starts[1:], strict=False))
    for paragraph in true.paragraphs:
        for index, (span, (start, end)) in enumerate(zip(paragraph.spans, starts, strict=False)):
            if start < end and (span.state == "deleted" or span.state == "inserted"):
                fate = classifier.deleted(start, end) if span.state == "deleted" else classifier.inserted(start, end)
                is_right = fate == "struck" if span.state == "deleted" else fate in ("live", "marked")
                details.append(
                    SpanDetail(
                        doc,
                        parse,
                        span.state,
                        span.text[:LONGEST_EXCERPT],
                        fate,
                        span.task_type,
                        paragraph.place,
                        paragraph.page,
                        before="".join(each.text for each in paragraph.spans[max(0, index - 2) : index])[-60:],
                        after="".join(each.text for each in paragraph.spans[index + 1 : index + 3])[:60],
                        seen="" if is_right else classifier.seen(start, end),
                    )
                )
    return details


def score_strikes(true: TrueText, markdown: str, doc: str = "", parse: int = 0) -> Strikes:
    marked = read_marks(markdown)
    alignment = Alignment(true, marked)
    claim_old_values(alignment)
    classifier = _Classifier(alignment)
    spans = _span_details(true, classifier, doc, parse)
    fates = [span.fate for span in spans if span.state == "deleted"]
    sources = alignment.source[alignment.is_struck]
    rightly = int(true.is_deleted[sources[sources != NOWHERE]].sum())
    wrongly = int((sources == NOWHERE).sum() + true.is_live[sources[sources != NOWHERE]].sum())
    tally = Tally(
        deleted=int(true.is_deleted.sum()),
        deleted_and_struck=int((true.is_deleted & classifier.is_struck).sum()),
        struck=rightly + wrongly,
        struck_rightly=rightly,
        live=int(true.is_live.sum()),
        live_and_unstruck=int((true.is_live & classifier.is_found & ~classifier.is_struck).sum()),
        spans=len(fates),
        spans_struck=fates.count("struck"),
        spans_leaked=fates.count("live") + fates.count("partial"),
        spans_safe=fates.count("struck") + fates.count("dropped"),
    )
    return Strikes(tally, spans, marked.dialects)
