"""What is printed on a page, and what lies beside what: rules, phrases and paragraphs."""

import re
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from parserig.corpus.forms.blank import ZOOM, BlankPage, Box, Caption, Paragraph, Phrase, hull

ITEM_NUMBER = re.compile(r"\(?(?:\d{1,2}(?: ?[a-z])?|[a-z])[.)]?")
_DARK = 170
_SMALLEST_PRINT = 4.5


def is_wordy(text: str) -> bool:
    return bool(re.search(r"[^\W\d_]{2}", text)) and text not in ("or", "OR", "and", "of", "to")


def _rules(page: BlankPage, shape: tuple[int, int]) -> list[Box]:
    """From pixels, so that it does not matter how they were drawn."""
    dark = (page.grey < _DARK).astype(np.uint8)
    long = cv2.morphologyEx(dark, cv2.MORPH_OPEN, np.ones(shape, np.uint8))
    boxes = (
        Box(x, y, x + w, y + h) for x, y, w, h, _ in (cv2.connectedComponentsWithStats(long)[2][1:] / ZOOM).tolist()
    )
    parts = [word.box.grown(1) for word in page.words if any(map(str.isalnum, word.text))]
    parts += [each.box.grown(3) for each in page.fields if each.is_tick]
    return [box for box in boxes if not any(hull([part, box]) == part for part in parts)]


def _beside_ticks(word: Phrase, ticks: Sequence[Box]) -> Phrase:
    """OCR takes a tick box for the start of its label."""
    for tick in ticks:
        if abs(word.box.x0 - tick.x0) < tick.width / 2 and word.box.x > tick.x1 and tick.in_row_with(word.box):
            return Phrase(word.text, word.box._replace(x0=tick.x1 + 2))
    return word


class Printed:
    def __init__(self, page: BlankPage) -> None:
        self.fields = page.fields
        self.across, self.down = _rules(page, (1, 14 * ZOOM + 1)), _rules(page, (9 * ZOOM + 1, 1))
        self.phrases = sorted(self._phrases(page.words), key=lambda each: (round(each.box.y), each.box.x0))
        self.paragraph_of: dict[Phrase, Paragraph] = {}
        self._used_numbers: set[Phrase] = set()
        for phrase in self.phrases:
            self._place(phrase)
        page.paragraphs = list(dict.fromkeys(self.paragraph_of.values()))

    def is_walled(self, left: Box, right: Box) -> bool:
        y = left.y if left.height < right.height else right.y
        return any(left.x1 - 1 <= rule.x <= right.x0 + 1 and rule.y0 <= y <= rule.y1 for rule in self.down)

    def is_ruled_off(self, upper: Box, lower: Box, slack: float = 0) -> bool:
        x = (max(upper.x0, lower.x0) + min(upper.x1, lower.x1)) / 2
        return any(upper.y1 - 1 <= rule.y <= lower.y0 + 1 - slack and rule.x0 <= x <= rule.x1 for rule in self.across)

    def share_a_cell(self, upper: Box, lower: Box) -> bool:
        both = hull([upper, lower])
        return not self.is_ruled_off(upper, lower) and any(
            rule.y0 <= upper.y and lower.y <= rule.y1 and min(abs(rule.x - both.x0), abs(rule.x - both.x1)) < 12
            for rule in self.down
        )

    def fields_between(self, left: Box, right: Box) -> bool:
        return any(
            left.x1 - 1 <= each.box.x <= right.x0 + 1 and each.box.in_row_with(left) and each.box.in_row_with(right)
            for each in self.fields
        )

    def follows_a_tick(self, box: Box) -> bool:
        return any(each.is_tick and 0 < box.x0 - each.box.x < 25 and each.box.in_row_with(box) for each in self.fields)

    def _runs_on(self, phrase: Phrase, word: Phrase) -> bool:
        em = min(phrase.box.height, word.box.height)
        return (
            abs(phrase.box.y1 - word.box.y1) < 0.3 * em
            and -em < word.box.x0 - phrase.box.x1 < 0.8 * em
            and not self.is_walled(phrase.box, word.box)
            and not self.fields_between(phrase.box, word.box)
        )

    def _phrases(self, words: Sequence[Phrase]) -> list[Phrase]:
        phrases: list[Phrase] = []
        ticks = [each.box.grown(1) for each in self.fields if each.is_tick]
        for word in sorted((_beside_ticks(each, ticks) for each in words), key=lambda each: each.box.x0):
            if word.box.height < _SMALLEST_PRINT or any(tick.holds_centre_of(word.box) for tick in ticks):
                continue
            row = [each for each in phrases if each.box.y0 < word.box.y < each.box.y1]
            last = max(row, key=lambda each: (self._runs_on(each, word), each.box.x1), default=None)
            if not word.text.strip(".…_"):
                if last and word.text.strip("_") and word.box.x0 - last.box.x1 < 30:
                    last.leads_on = True
            elif last and not last.leads_on and self._runs_on(last, word):
                last.text, last.box = f"{last.text} {word.text}", hull([last.box, word.box])
            elif any(map(str.isalnum, word.text)):
                phrases.append(Phrase(word.text, word.box))
        return phrases

    def leftwards(self, box: Box) -> list[Phrase]:
        """The phrases before a box in its row, nearest first."""
        row = [each for each in self.phrases if each.box.x1 <= min(box.x0 + 3, box.x) and each.box.in_row_with(box)]
        return sorted(row, key=lambda each: -each.box.x1)

    def left_of(self, box: Box) -> Phrase | None:
        return next((each for each in self.leftwards(box)[:1] if not self.fields_between(each.box, box)), None)

    def right_of(self, box: Box) -> Phrase | None:
        row = [each for each in self.phrases if each.box.x0 >= box.x1 - 2 and each.box.in_row_with(box)]
        nearest = min(row, key=lambda each: each.box.x0, default=None)
        return nearest if nearest and not self.fields_between(box, nearest.box) else None

    def _stacked(self, box: Box, gaps: Iterable[tuple[float, Phrase]], reach: float) -> list[Phrase]:
        near = [(gap, each) for gap, each in gaps if -3 < gap < reach and box.shared_width(each.box) > 0]
        near = [(gap, each) for gap, each in near if box.shared_width(each.box) > min(box.width, each.box.width) / 2]
        least = min((gap for gap, _ in near), default=0)
        line = sorted((each for gap, each in near if gap < least + 2), key=lambda each: each.box.x0)
        is_hidden = any(
            min(box.y, each.box.y) + 1 < other.box.y < max(box.y, each.box.y) - 1
            and min(other.box.shared_width(box), other.box.shared_width(each.box)) > 2
            for each in line
            for other in self.fields
        )
        return [] if is_hidden else line

    def over(self, box: Box, reach: float) -> list[Phrase]:
        """The nearest printed line over a box, unless a field lies between."""
        return self._stacked(box, ((box.y0 - each.box.y1, each) for each in self.phrases), reach)

    def under(self, box: Box, reach: float) -> list[Phrase]:
        return self._stacked(box, ((each.box.y0 - box.y1, each) for each in self.phrases), reach)

    def caption(self, phrases: Iterable[Phrase]) -> Caption:
        return tuple(dict.fromkeys(self.paragraph_of[each] for each in phrases if is_wordy(each.text)))

    def _leads_to_a_field(self, phrase: Phrase) -> bool:
        return any(each.box.in_row_with(phrase.box) and self.left_of(each.box) is phrase for each in self.fields)

    def _continues(self, paragraph: Paragraph, phrase: Phrase) -> bool:
        last, box = paragraph.lines[-1], phrase.box
        if not (0.8 * box.height < box.y0 - last.box.y0 < 1.55 * box.height and last.box.shared_width(box) > 0):
            return False
        is_mid_sentence = phrase.text.lstrip('(“"')[:1].islower() and not ITEM_NUMBER.fullmatch(phrase.text.split()[0])
        indent = box.x0 - last.box.x0
        is_aligned = abs(indent) < 2 or (is_mid_sentence and (0 < indent < 18 or abs(last.box.x - box.x) < 3))
        if not is_aligned or abs(last.box.height - box.height) > 0.6 or last.leads_on:
            return False
        if ITEM_NUMBER.fullmatch(last.text) or self.is_ruled_off(last.box, box) or self.follows_a_tick(box):
            return False
        return is_mid_sentence or not self._leads_to_a_field(last)

    def _place(self, phrase: Phrase) -> None:
        before = self.left_of(phrase.box)
        is_near = before and phrase.box.x0 - before.box.x1 < 25 and not self.is_walled(before.box, phrase.box)
        number = ""
        if before and is_near and ITEM_NUMBER.fullmatch(before.text) and before not in self._used_numbers:
            number = before.text
            self._used_numbers.add(before)
        earlier = () if number else reversed(self.paragraph_of.values())
        paragraph = next((each for each in earlier if self._continues(each, phrase)), Paragraph([], number))
        paragraph.lines.append(phrase)
        self.paragraph_of[phrase] = paragraph
