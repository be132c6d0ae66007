"""The redline track's result. It is stored, so add fields with defaults and change none."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field

from parserig.core.bootstrap import Difference, Interval
from parserig.core.origin import Origin
from parserig.core.protocol import Protocol
from parserig.core.records import ModelIdentity, Usage
from parserig.core.trail import Trail
from parserig.eval.qa_track.results import Source
from parserig.eval.redline_track.strikes import SpanDetail
from parserig.eval.redline_track.suite import RedlineQuestion, Split

# Raised when the same input would score differently. Rows of two versions are never ranked together.
VERSION = 2

Bucket = Literal["correct", "stale", "fused", "ambiguous", "other", "unscored"]
Outcome = Literal["answered", "parse_failed", "too_long", "empty", "no_verdict", "not_asked"]
"""All but the first count as wrong, except `not_asked`, which leaves its row without a score."""


class Answer(Struct):
    id: str
    parse: int
    ask: int
    outcome: Outcome = "not_asked"
    answer: str = ""
    bucket: Bucket = "unscored"
    token_bucket: Bucket = "unscored"
    # The judge's remark.
    why: str | None = None
    # The reader's input and output.
    tokens: int = 0


class SpanRates(Struct):
    """Shares of some deleted spans."""

    spans: int
    recall: float
    leak_rate: float
    safe_rate: float


class Strike(Struct):
    """A figure whose denominator is zero is None."""

    precision: float | None = None
    # By span.
    recall: float | None = None
    character_recall: float | None = None
    # From the two figures by character.
    f1: float | None = None
    leak_rate: float | None = None
    safe_rate: float | None = None
    retention: float | None = None
    # F1 times retention, which ranks the rows when there is no reader.
    score: float | None = None
    ci: dict[str, Interval] = {}
    # Spans by fate.
    deleted: dict[str, int] = {}
    inserted: dict[str, int] = {}
    by_type: dict[str, SpanRates] = {}
    by_place: dict[str, SpanRates] = {}
    dialects: list[str] = []


class Grades(Struct, kw_only=True):
    answers: int = 0
    # Over all answers: an unscored one is wrong.
    accuracy: float | None = None
    accuracy_ci: Interval | None = None
    # The share of answers that were scored. The next three are over those alone, as published.
    coverage: float | None = None
    scored_accuracy: float | None = None
    stale_rate: float | None = None
    fused_rate: float | None = None


class Spread(Struct):
    """Sample standard deviations of accuracy. One value has none."""

    replicates: float | None = None
    between_parses: float | None = None
    between_asks: float | None = None


class Cost(Struct):
    """For one pass: every contract parsed once, every question answered once."""

    pages: int | None = None
    usd_per_1k_pages: float | None = None
    usd_per_1k_correct: float | None = None
    tokens_per_1k_correct: float | None = None


class Latency(Struct):
    """Seconds per contract, without loading the model."""

    median: float
    p95: float
    per_page: float


class Row(Grades, kw_only=True):
    source: Source
    parses: int
    strike: Strike = field(default_factory=Strike)
    gap_closed: float | None = None
    gap_closed_ci: Interval | None = None
    buckets: dict[str, int] = {}
    outcomes: dict[str, int] = {}
    by_type: dict[str, Grades] = {}
    spread: Spread = field(default_factory=Spread)
    cost: Cost = field(default_factory=Cost)
    latency: Latency | None = None
    failed_docs: int = 0
    partial_docs: int = 0
    doc_errors: dict[str, str] = {}
    details: list[Answer] | UnsetType = UNSET
    spans: list[SpanDetail] | UnsetType = UNSET
    # Only in the store. A Tally for each deal.
    tallies: list[list[int]] | UnsetType = UNSET
    trail: Trail | UnsetType = UNSET


class RedlineFacts(Struct):
    path: str
    data_hash: str
    contracts: int
    # What the intervals resample: drafts of one deal count once.
    deals: int
    questions: int


class RedlineResult(Struct):
    suite: RedlineFacts
    split: Split
    origin: Origin
    asks: int
    parsers: dict[str, Row] = {}
    # oracle, accepted, blind and empty.
    references: dict[str, Row] = {}
    protocol: Protocol = Protocol.PARSERIG
    reader: ModelIdentity | None = None
    # Without one, the token audit grades.
    judge: ModelIdentity | None = None
    prompt_hash: str | None = None
    differences: list[Difference] = []
    # Answers by the judge's bucket, then by the token audit's.
    judge_by_token: dict[str, dict[str, int]] = {}
    reader_usage: Usage = field(default_factory=Usage)
    judge_usage: Usage = field(default_factory=Usage)
    questions: list[RedlineQuestion] | UnsetType = UNSET
    # Each contract's deal.
    deals: dict[str, int] = {}
    # The questions that the reader or judge can't take, by id, with why. No row is scored on them.
    left_out: dict[str, str] = {}
    complete: bool = True
    notes: list[str] = []
    # The rows that were asked for, and that the run did not finish.
    unfinished: list[str] = []
    # Results that were stored without one are of the first.
    version: int = 1
