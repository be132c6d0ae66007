"""Where each character of the truth is in a parse.

Kept text that occurs once on each side pins the two together, in whatever order the parse has its paragraphs,
tables and notes. Everything else is looked for only between its pinned neighbours.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

from parserig.eval.redline_track.anchors import GRAM, Run, shared_fraction, shared_runs
from parserig.eval.redline_track.dialects import STRUCK, Marked
from parserig.eval.redline_track.letters import Indexes, letters_of, text_of
from parserig.eval.redline_track.stretches import CONVINCING, best_reading, matches, matches_from_the_end
from parserig.eval.redline_track.truth import Truth

NOWHERE = -1
# A longer stretch is searched for pins of its own.
LONG_STRETCH = 300
MOST_PINNING_ROUNDS = 4
# Text that nothing pins is compared in pieces of this size, which keeps the time linear.
LONGEST_COMPARISON = 2_000
# Any two texts share about two fifths of their letters, in order.
UNRELATED = 0.55
# A much longer text holds more of them by chance, so it must also share some whole grams.
LOPSIDED = 1.25
FEWEST_SHARED_GRAMS = 0.02
# How far from its neighbours a cell or line may have been put.
NEARBY = 1_500
SHORTEST_MOVABLE = 3
HEADER_LIKENESS = 80


class TrueText:
    """The truth as arrays over its compared characters."""

    def __init__(self, truth: Truth) -> None:
        self.paragraphs = truth.paragraphs
        self.spans = [span for paragraph in truth.paragraphs for span in paragraph.spans]
        sizes = [len(paragraph.spans) for paragraph in truth.paragraphs]
        self.paragraph_of_span = np.repeat(np.arange(len(sizes)), sizes)
        letters = letters_of(
            [
                span.text + "\n" * (number == len(paragraph.spans))
                for paragraph in truth.paragraphs
                for number, span in enumerate(paragraph.spans, start=1)
            ]
        )
        self.text, self.codes = letters.text, letters.codes
        self.span_starts: list[int] = letters.piece.searchsorted(np.arange(len(self.spans) + 1)).tolist()
        self.paragraph_of = self.paragraph_of_span[letters.piece]
        self.paragraph_starts: list[int] = self.paragraph_of.searchsorted(np.arange(len(sizes) + 1)).tolist()
        states = np.array([span.state for span in self.spans], str)
        self.is_deleted = (states == "deleted")[letters.piece]
        self.is_inserted = (states == "inserted")[letters.piece]
        self.is_live = np.isin(states, ("kept", "inserted"))[letters.piece]
        # Accepting every change removes these.
        self.is_gone = np.isin(states, ("deleted", "neutral_deleted"))[letters.piece]


class Alignment:
    def __init__(self, true: TrueText, marked: Marked) -> None:
        self.true, self.found = true, letters_of(marked.pieces)
        self.marks = np.array(marked.marks, np.int8)[self.found.piece]
        self.is_struck = self.marks == STRUCK
        # For each true character, its position in the parse; and the reverse, where a header has many.
        self.position = np.full(len(true.text), NOWHERE)
        self.source = np.full(len(self.found.text), NOWHERE)
        self._pin(0, len(true.text), np.arange(len(self.found.text)), 0)
        self._find_displaced_paragraphs()
        self._find_running_headers()

    def _link(self, here: Indexes, there: Indexes) -> None:
        self.position[here], self.source[there] = there, here

    def _unlink(self, start: int, end: int) -> None:
        taken = self.position[start:end]
        self.source[taken[taken != NOWHERE]] = NOWHERE
        taken[:] = NOWHERE

    def relink(self, span: Indexes, there: Indexes, around: Indexes, room: Indexes) -> None:
        """Give a span these characters of the parse, and align the truth around it with the rest of the room."""
        for here in (span, around):
            taken = self.position[here]
            self.source[taken[taken != NOWHERE]] = self.position[here] = NOWHERE
        claims = self.source[there]
        self.position[claims[claims != NOWHERE]] = NOWHERE
        self._link(span, there)
        self._link(*self._matched(around, room[self.source[room] == NOWHERE], matches))

    def _without_overhang(self, run: Run, start: int) -> Run:
        """Many paragraphs begin or end alike, so a few letters of the next one pin nothing."""
        starts, first = self.true.paragraph_starts, start + run.true
        head = starts[bisect_left(starts, first)] - first
        tail = first + run.size - starts[bisect_right(starts, first + run.size) - 1]
        head, tail = (size if size < GRAM else 0 for size in (head, tail))
        return Run(run.true + head, run.found + head, run.size - head - tail)

    def _without_strays(self, runs: list[Run], start: int) -> list[Run]:
        """A few words that turn up alone, far from the rest of their paragraph, are a coincidence."""
        rank = np.argsort(np.argsort([run.found for run in runs])).tolist()
        follows = [after == before + 1 for before, after in pairwise([-1, *rank, len(runs)])]

        def is_believed(index: int, run: Run) -> bool:
            if follows[index] or follows[index + 1] or run.size >= 3 * GRAM:
                return True
            paragraph = self.true.paragraph_of[start + run.true]
            return bool(2 * run.size >= np.diff(self.true.paragraph_starts[paragraph : paragraph + 2])[0])

        return [run for index, run in enumerate(runs) if is_believed(index, run)]

    def _pin(self, start: int, end: int, room: Indexes, rounds: int) -> None:
        """Align the truth from `start` to `end` with the characters of the parse at `room`."""
        if start == end or not len(room):
            return
        ours, theirs = self.true.codes[start:end], self.found.codes[room]
        if len(ours) == len(theirs) and ours.tobytes() == theirs.tobytes():
            self._link(np.arange(start, end), room)
            return
        runs: list[Run] = []
        if rounds == 0 or (rounds < MOST_PINNING_ROUNDS and max(len(ours), len(theirs)) > LONG_STRETCH):
            for allow_repeats in (False, True):
                found = shared_runs(ours, self.true.is_gone[start:end], theirs, allow_repeats)
                trimmed = (self._without_overhang(run, start) for run in found)
                if runs := self._without_strays([run for run in trimmed if run.size > 0], start):
                    break
        if not runs:
            pieces = -(-min(len(ours), len(theirs)) // LONGEST_COMPARISON)
            for piece in range(pieces):
                first, last = (start + len(ours) * edge // pieces for edge in (piece, piece + 1))
                self._compare(first, last, room[len(room) * piece // pieces : len(room) * (piece + 1) // pieces])
            return

        for run in runs:
            here = start + run.true
            self._link(np.arange(here, here + run.size), room[run.found : run.found + run.size])
        chain = [Run(0, 0, 0), *runs, Run(len(ours), len(room), 0)]
        starts = sorted(run.found for run in chain[1:])
        ends = sorted(run.found + run.size for run in chain[:-1])
        jumps = []
        for before, after in pairwise(chain):
            first, last, resume = start + before.true + before.size, start + after.true, before.found + before.size
            next_taken = starts[bisect_left(starts, resume)]
            if next_taken == after.found:
                self._pin(first, last, room[resume:next_taken], rounds + 1)
            elif first < last:
                # The parse has something else in between, so the text may follow one pin or lead up to the other.
                reach, last_taken = 2 * (last - first) + GRAM, ends[bisect_right(ends, after.found) - 1]
                following = room[resume : min(next_taken, resume + reach)]
                leading = room[max(last_taken, after.found - reach) : after.found]
                first, last = self._complete_paragraphs(first, last, following, leading)
                jumps.append((first, last, np.concatenate([following, leading])))
        for first, last, places in jumps:
            self._pin(first, last, places[self.source[places] == NOWHERE], rounds + 1)

    def _link_if_exact(self, start: int, end: int, room: Indexes, at_its_end: bool) -> bool:
        fused = np.arange(start, end)
        for here in (fused, fused[~self.true.is_gone[start:end]]):
            there = room[max(0, len(room) - len(here)) :] if at_its_end else room[: len(here)]
            if np.array_equal(self.true.codes[here], self.found.codes[there]) and (self.source[there] == NOWHERE).all():
                self._link(here, there)
                return True
        return False

    def _complete_paragraphs(self, start: int, end: int, following: Indexes, leading: Indexes) -> tuple[int, int]:
        """A pinned paragraph has first claim on the text beside its pin. Returns what is left of the stretch."""
        starts = self.true.paragraph_starts
        tail_end, head_start = starts[bisect_left(starts, start)], starts[bisect_right(starts, end) - 1]
        if tail_end <= end and self._link_if_exact(start, tail_end, following, at_its_end=False):
            start = tail_end
        if head_start >= start and self._link_if_exact(head_start, end, leading, at_its_end=True):
            end = head_start
        return start, end

    def _matched(self, here: Indexes, room: Indexes, match: Callable[[str, str], list[Run]]) -> tuple[Indexes, Indexes]:
        runs = match(text_of(self.true.codes[here]), text_of(self.found.codes[room]))
        ours = [position for run in runs for position in range(run.true, run.true + run.size)]
        theirs = [position for run in runs for position in range(run.found, run.found + run.size)]
        return here[ours], room[theirs]

    def _pairs(self, start: int, end: int, room: Indexes) -> tuple[Indexes, Indexes]:
        """The characters of a short stretch that match, and where."""
        found, fused = text_of(self.found.codes[room]), np.arange(start, end)

        def merit(candidate: tuple[Indexes, Indexes]) -> tuple[int, int]:
            ours, theirs = candidate
            return len(ours), int((self.true.is_gone[ours] == self.is_struck[theirs]).sum())

        if not self.true.is_gone[start:end].any():
            return self._matched(fused, room, matches)
        starts = self.true.span_starts
        edges = sorted({start, *starts[bisect_right(starts, start) : bisect_left(starts, end)], end})
        parts = [self.true.text[first:last] for first, last in pairwise(edges)]
        optional = np.flatnonzero(self.true.is_gone[edges[:-1]]).tolist()
        reading = fused[np.repeat(best_reading(parts, optional, found), np.diff(edges))]
        if text_of(self.true.codes[reading]) == found:
            return reading, room
        candidates = [self._matched(reading, room, matches), self._matched(reading, room, matches_from_the_end)]
        # Live text that the parse lacks can happen to spell a deleted span that it has.
        if len(reading) < len(fused) and len(candidates[0][0]) < len(reading) - CONVINCING:
            candidates.append(self._matched(fused, room, matches))
        return max(candidates, key=merit)

    def _compare(self, start: int, end: int, room: Indexes) -> None:
        shorter, longer = sorted((end - start, len(room)))
        if shorter > LONG_STRETCH:
            is_lopsided = longer > max(LOPSIDED * shorter, LONGEST_COMPARISON)
            if (
                is_lopsided
                and shared_fraction(self.true.codes[start:end], self.found.codes[room]) < FEWEST_SHARED_GRAMS
            ):
                return
            shared = LCSseq.similarity(self.true.text[start:end], text_of(self.found.codes[room]))
            if shared < UNRELATED * shorter:
                return
        self._link(*self._pairs(start, end, room))

    def _whole_line(self, text: str, near: int, reach: int, own: range) -> int | None:
        """The nearest line or cell that says just this, and that no other paragraph has claimed."""
        places, at = [], max(0, near - reach) - 1
        while (at := self.found.text.find(text, at + 1, near + reach + len(text))) >= 0:
            if self.found.edge[at] and self.found.edge[at + len(text)]:
                claims = self.source[at : at + len(text)]
                if 2 * ((claims == NOWHERE) | ((claims >= own.start) & (claims < own.stop))).sum() > len(text):
                    places.append(at)
        return min(places, key=lambda place: abs(place - near), default=None)

    def _find_displaced_paragraphs(self) -> None:
        """Cells that were read column by column, and notes, which may stand on any page."""
        is_found = self.position != NOWHERE
        latest = self.position[np.maximum.accumulate(np.where(is_found, np.arange(len(is_found)), 0))]
        for paragraph, (start, end) in zip(self.true.paragraphs, pairwise(self.true.paragraph_starts), strict=True):
            if end - start < SHORTEST_MOVABLE or self.position[start:end].min() != NOWHERE:
                continue
            reach = len(self.found.text) if paragraph.place == "note" else NEARBY
            fused = np.arange(start, end)
            for here in (fused, fused[~self.true.is_gone[start:end]]):
                if len(here) < SHORTEST_MOVABLE or (self.position[here] != NOWHERE).all():
                    break
                at = self._whole_line(text_of(self.true.codes[here]), int(latest[start]), reach, range(start, end))
                if at is not None:
                    self._unlink(start, end)
                    claims = self.source[at : at + len(here)]
                    self.position[claims[claims != NOWHERE]] = NOWHERE
                    self._link(here, np.arange(at, at + len(here)))
                    break

    def _find_running_headers(self) -> None:
        """Every page repeats them. Each copy's strikes are right, and the worst whole copy is the one judged."""
        for paragraph, (start, end) in zip(self.true.paragraphs, pairwise(self.true.paragraph_starts), strict=True):
            is_gone = self.true.is_gone[start:end]
            is_found = self.position[start:end] != NOWHERE
            if paragraph.place != "header" or end - start < SHORTEST_MOVABLE or (is_found.all() and not is_gone.any()):
                continue
            if not is_found[~is_gone].all() or not is_found.any():
                self._unlink(start, end)
            linked = np.flatnonzero(self.position[start:end] != NOWHERE) + start
            copies = [(linked, self.position[linked])] if linked.size else []
            readings = [self.true.text[start:end], text_of(self.true.codes[start:end][~is_gone])]
            edges = np.flatnonzero(np.diff(self.source == NOWHERE, prepend=False, append=False)).tolist()
            for first, last in zip(edges[::2], edges[1::2], strict=True):
                free = self.found.text[first:last]
                for reading in readings:
                    if len(reading) >= SHORTEST_MOVABLE and 100 * len(free) >= HEADER_LIKENESS * len(reading):
                        like = fuzz.partial_ratio_alignment(reading, free, score_cutoff=HEADER_LIKENESS)
                        if like:
                            copies.append(self._pairs(start, end, first + np.arange(like.dest_start, like.dest_end)))
                            break
            for here, there in copies:
                self.source[there] = here
            if copies:
                self.position[start:end] = NOWHERE
                self._link(*max(copies, key=self._leak_and_size))

    def _leak_and_size(self, copy: tuple[Indexes, Indexes]) -> tuple[int, int]:
        here, there = copy
        return int((self.true.is_deleted[here] & ~self.is_struck[there]).sum()), len(here)
