"""Which pages go to the judge, in which order, and when a pair has had enough."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from parserig.eval.pair_track.pages import Contestant, PageId
from parserig.eval.pair_track.results import SCORES, Basis, DocumentFacts, Judgment, PageDetail, Unit
from parserig.eval.pair_track.sequential import SequentialTest

FEWEST_DOCUMENTS_TO_RESAMPLE = 10
NO_REPLY = "the judge gave no reply"
# A call that fails is never reported, so the test stops waiting for it after this many later replies.
_PATIENCE = 256
_SCORE_WITHOUT_JUDGE: dict[Basis, float] = {"identical": 0.5, "parser_failed": 0.0, "opponent_failed": 1.0}


def units_of(documents: Mapping[str, DocumentFacts]) -> tuple[Unit, list[list[PageId]]]:
    """The groups of pages that count as independent, in the seeded random order that stopping early needs."""
    units = [[(doc, page + 1) for page in range(facts.pages)] for doc, facts in documents.items() if facts.pages]
    unit: Unit = "documents"
    if len(units) < FEWEST_DOCUMENTS_TO_RESAMPLE:
        unit, units = "pages", [[page] for pages in units for page in pages]
    random.Random(0).shuffle(units)
    return unit, units


def totals(pages: Sequence[PageDetail]) -> tuple[float, int]:
    """The sum of the scores, and how many pages have one."""
    scores = [page.score for page in pages if page.score is not None]
    return sum(scores), len(scores)


class Bout:
    """One pair's pages, unit by unit, as the judgments come in."""

    def __init__(
        self, parser: Contestant, opponent: Contestant, units: Sequence[Sequence[PageId]], repeats: int, stops: bool
    ) -> None:
        self.parser, self.opponent, self.repeats, self.stops = parser, opponent, repeats, stops
        self._judged_pages = 0
        self.planned = [[self._plan(page) for page in pages] for pages in units]
        self.most_pages = max(map(len, units))
        # How many of the units count.
        self.needed = len(units)
        self._test = SequentialTest(self.most_pages)
        self._awaited = [sum(len(page.judgments) for page in pages) for pages in self.planned]
        self._tested = self._replies_while_waiting = 0
        self.advance()

    @property
    def units(self) -> list[list[PageDetail]]:
        return self.planned[: self.needed]

    def texts(self, page: PageDetail) -> dict[str, str]:
        return {each.name: each.texts[page.doc, page.page] for each in (self.parser, self.opponent)}

    def _plan(self, page: PageId) -> PageDetail:
        sides = self.parser, self.opponent
        errors = {side.name: side.errors[page] for side in sides if page in side.errors}
        basis: Basis
        if page in self.parser.errors:
            basis = "both_failed" if page in self.opponent.errors else "parser_failed"
        elif errors:
            basis = "opponent_failed"
        else:
            basis = "identical" if self.parser.texts[page] == self.opponent.texts[page] else "judged"
        detail = PageDetail(*page, basis, _SCORE_WITHOUT_JUDGE.get(basis), parse_errors=errors)
        if basis == "judged":
            # The first order alternates too, which balances an odd number of repeats.
            turns = range(self._judged_pages, self._judged_pages + self.repeats)
            detail.judgments = [Judgment(sides[turn % 2].name, error=NO_REPLY) for turn in turns]
            self._judged_pages += 1
        return detail

    def record(self, unit: int, page: PageDetail, turn: int, judgment: Judgment) -> None:
        page.judgments[turn] = judgment
        scores = [SCORES[each.verdict] for each in page.judgments if each.verdict]
        page.score = fmean(scores) if scores else None
        self._awaited[unit] -= 1
        self._replies_while_waiting += unit > self._tested
        self.advance()

    def advance(self, waits: bool = True) -> None:
        """Test the units in their planned order, so that the outcome does not hang on which reply came first."""
        while self.stops and self._tested < self.needed:
            if waits and self._awaited[self._tested] and self._replies_while_waiting < _PATIENCE:
                return
            self._tested, self._replies_while_waiting = self._tested + 1, 0
            if self._test.is_settled_by(*totals(self.planned[self._tested - 1])):
                self.needed = self._tested


@dataclass
class Call:
    """One judgment to be made."""

    bout: Bout
    unit: int
    page: PageDetail
    turn: int

    @property
    def shown(self) -> list[str]:
        names = [self.bout.parser.name, self.bout.opponent.name]
        return names if self.page.judgments[self.turn].shown_first == names[0] else names[::-1]

    @property
    def is_wanted(self) -> bool:
        return self.unit < self.bout.needed

    def record(self, judgment: Judgment) -> None:
        self.bout.record(self.unit, self.page, self.turn, judgment)


def calls_of(bouts: Sequence[Bout]) -> list[Call]:
    """Page by page, so that a server reads each picture once."""
    return [
        Call(bout, unit, page, turn)
        for unit, by_bout in enumerate(zip(*(bout.planned for bout in bouts), strict=True))
        for same_page in zip(*by_bout, strict=True)
        for bout, page in zip(bouts, same_page, strict=True)
        for turn in range(len(page.judgments))
        if unit < bout.needed
    ]
