"""The pair track's result. It is stored, so add fields with defaults and change none."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field

from parserig.core.bootstrap import Interval, Rate
from parserig.core.origin import Origin
from parserig.core.records import ModelIdentity, Usage
from parserig.core.trail import Trail
from parserig.eval.qa_track.results import Source

# Raised when the same input would score differently. Rows of two versions are never ranked together.
VERSION = 2

Verdict = Literal["win", "tie", "loss"]
"""For a match's `parser`."""
SCORES: dict[Verdict, float] = {"win": 1.0, "tie": 0.5, "loss": 0.0}

Basis = Literal["judged", "identical", "parser_failed", "opponent_failed", "both_failed"]
Unit = Literal["documents", "pages"]


def verdict_of(score: float) -> Verdict:
    return "win" if score > 0.5 else "loss" if score < 0.5 else "tie"


class Remarks(Struct):
    errors: list[str]
    reasoning: str


class Judgment(Struct):
    shown_first: str
    # None for a failed call, which `error` explains.
    verdict: Verdict | None = None
    error: str | None = None
    # By the name of the parser that they are about.
    remarks: dict[str, Remarks] = {}


class PageDetail(Struct):
    doc: str
    # From 1.
    page: int
    basis: Basis
    # The mean of the valid judgments. None leaves the page out.
    score: float | None
    judgments: list[Judgment] = []
    # Why a parse failed, by parser.
    parse_errors: dict[str, str] = {}


class Position(Struct):
    # Of the judgments that name a winner.
    first_wins: Rate
    # Of the pages judged in both orders, those whose verdict changes with the order.
    flips: Rate
    biased: bool


class Match(Struct):
    """`parser` against `opponent`. Wins, ties and losses are judgments; a page that needs no judge counts as many."""

    parser: str
    opponent: str
    win_rate: float | None
    ci: Interval | None
    wins: int
    ties: int
    losses: int
    judge_failures: int
    judgments: int
    # Those in the win rate.
    pages: int
    identical_pages: int
    parser_failed_pages: int
    opponent_failed_pages: int
    both_failed_pages: int
    win_rate_both_parsed: float | None
    position: Position
    # Left out because the sequential test had settled the match.
    pages_not_needed: int = 0
    # The one that is shown to be better. None also when the verdict is withheld, which `withheld` explains.
    better: str | None = None
    withheld: str | None = None
    details: list[PageDetail] | UnsetType = UNSET


class Entrant(Struct):
    source: Source
    # What the parser was given.
    input: Literal["file", "page image", "unknown"]
    failed_pages: int
    cut_pages: int
    mean_characters: float | None
    # Bradley-Terry, on the Elo scale with a mean of 0. Only when all pairs are judged.
    rating: float | None = None
    rating_ci: Interval | None = None
    # Only in the store.
    trail: Trail | UnsetType = UNSET


class PageImage(Struct):
    path: str
    size: tuple[int, int]


class DocumentFacts(Struct):
    path: str
    sha256: str
    pages: int
    # Why it can't be opened, and so has no pages.
    error: str | None = None
    # What the judge was shown, by page number.
    images: dict[int, PageImage] = {}


EditKind = Literal["harmless", "harmful", "mild", "plea"]


class EditResult(Struct):
    kind: EditKind
    expected: Rate
    edited_won: int
    failures: int


class SelfTest(Struct):
    pages: int
    edits: dict[str, EditResult]
    harmless_tied: Rate
    harmful_caught: Rate
    # None while any of its calls has had no reply.
    fit: bool | None
    reasons: list[str]


class Agreement(Struct):
    raters: int
    comparisons: int
    final_decisive: Rate
    unanimous_decisive: Rate
    unanimous_with_ties: Rate
    final_lenient: Rate
    exact: Rate
    kappa: float | None
    # By the people's final verdict, then the judge's.
    table: dict[Verdict, dict[Verdict, int]]


class Method(Struct):
    repeats: int
    all_pairs: bool
    stop_early: bool
    max_chars: int
    longest_side: int
    # What the intervals take to be independent.
    unit: Unit


class PairResult(Struct):
    baseline: str
    origin: Origin
    judge: ModelIdentity
    prompt_hash: str
    data_hash: str
    method: Method
    documents: dict[str, DocumentFacts]
    # Every row, the baseline included.
    entrants: dict[str, Entrant] = {}
    # Each candidate against the baseline.
    parsers: dict[str, Match] = {}
    # The candidates against each other.
    other_pairs: list[Match] = []
    # The one that is shown to be better than every other.
    winner: str | None = None
    # None when no page needed the judge.
    self_test: SelfTest | None = None
    agreement: Agreement | None = None
    ballot: str | None = None
    judge_usage: Usage = field(default_factory=Usage)
    complete: bool = True
    notes: list[str] = []
    # The rows that were asked for, and that the run did not finish.
    unfinished: list[str] = []
    # Results that were stored without one are of the first.
    version: int = 1

    @property
    def matches(self) -> list[Match]:
        return [*self.parsers.values(), *self.other_pairs]
