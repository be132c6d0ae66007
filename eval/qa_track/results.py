"""The QA track's result. It is stored, so add fields with defaults and change none."""

from collections import Counter
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType, field

from parserig.core.bootstrap import Difference, Interval, Rate
from parserig.core.origin import Origin
from parserig.core.protocol import Protocol
from parserig.core.records import ModelIdentity, ParserIdentity, Usage
from parserig.core.suite import AnswerBox, Label, Question, Suite
from parserig.core.trail import Trail

# Raised when the same input would score differently. Rows of two versions are never ranked together.
VERSION = 2

Outcome = Literal["answered", "parse_failed", "too_long", "unusable", "no_answer", "not_asked"]
"""What became of a question. All but the first count as wrong, except `not_asked`, which is not scored."""
Cause = Literal["parse_failed", "layout_lost", "not_in_parse", "reader_missed", "too_long", "unknown"]
"""Why a field was missed."""


class Detail(Struct):
    id: str
    doc: str
    outcome: Outcome
    fields: dict[str, bool]
    gold: dict[str, Any]
    answer: Any = None
    # Whether the parse holds the gold value, for the fields where that can be decided.
    found: dict[str, bool] = {}
    # How the parse writes a date or a figure that it holds.
    printed: dict[str, str] = {}
    # For each wrong field.
    causes: dict[str, Cause] = {}


class Accuracy(Struct):
    fields: Rate
    questions: Rate


class Source(Struct, omit_defaults=True):
    kind: Literal["parser", "predictions", "answers", "floor", "ceiling", "reference"]
    data_hash: str
    parser: ParserIdentity | None = None
    path: str | None = None


class Row(Struct):
    source: Source
    # None when there was no reader.
    reader: str | None
    # None without a reader, and while any question is unanswered.
    fields: Rate | None = None
    questions: Rate | None = None
    value_recall: Rate | None = None
    gap_closed: float | None = None
    gap_closed_ci: Interval | None = None
    failed_docs: int = 0
    partial_docs: int = 0
    # What went wrong with each of those.
    doc_errors: dict[str, str] = {}
    too_long: int = 0
    unusable_replies: int = 0
    missing_answers: int = 0
    unanswered: int = 0
    by_domain: dict[str, Accuracy] = {}
    by_capability: dict[str, Accuracy] = {}
    by_type: dict[str, Accuracy] = {}
    # Value recall, for the groups that have a value to search for.
    recall_by_domain: dict[str, Rate] = {}
    recall_by_capability: dict[str, Rate] = {}
    recall_by_type: dict[str, Rate] = {}
    # Wrong fields, by why.
    causes: dict[Cause, int] = {}
    details: list[Detail] | UnsetType = UNSET
    # Only in the store. Tallies are [document, fields | questions | value recall, correct | total].
    tallies: list[list[list[int]]] | UnsetType = UNSET
    trail: Trail | UnsetType = UNSET


class ScoredQuestion(Struct):
    """A question as it stood when it was scored. Its gold is in each row's details."""

    id: str
    # Below the suite's docs/ folder.
    doc: str
    text: str
    types: dict[str, str]
    domain: str | None
    tags: tuple[str, ...]
    boxes: dict[str, AnswerBox]
    label: Label
    cluster: str
    # Each type without its options, as the breakdown by type has it.
    kinds: dict[str, str]

    @classmethod
    def of(cls, each: Question) -> "ScoredQuestion":
        types = {key: str(kind) for key, kind in each.types.items()}
        kinds = {key: str(kind.kind) for key, kind in each.types.items()}
        return cls(
            each.id, each.doc, each.text, types, each.domain, each.tags, each.boxes, each.label, each.cluster, kinds
        )


class Labels(Struct):
    """How many questions have gold of each origin. The disputed are not scored."""

    given: int
    model_labelled: int
    confirmed: int
    disputed: int
    # The scored questions whose gold does not rest on models alone.
    confirmed_share: float | None

    @classmethod
    def of(cls, suite: Suite) -> "Labels":
        counts = Counter(question.label for question in suite.questions)
        share = (counts["given"] + counts["confirmed"]) / counts.total() if counts else None
        return cls(counts["given"], counts["model-labelled"], counts["confirmed"], len(suite.disputed), share)


class SuiteFacts(Struct):
    path: str
    data_hash: str
    documents: int
    questions: int
    fields: int
    labels: Labels | None = None

    @classmethod
    def of(cls, suite: Suite) -> "SuiteFacts":
        fields = sum(len(question.gold) for question in suite.questions)
        sizes = len(suite.docs), len(suite.questions), fields
        return cls(str(suite.folder.absolute()), suite.data_hash(), *sizes, Labels.of(suite))


class QAResult(Struct):
    protocol: Protocol
    suite: SuiteFacts
    origin: Origin
    reader: ModelIdentity | None
    prompt_hash: str | None
    parsers: dict[str, Row]
    floor: Row | None = None
    ceiling: Row | None = None
    differences: list[Difference] = []
    reader_usage: Usage = field(default_factory=Usage)
    complete: bool = True
    notes: list[str] = []
    # The rows that were asked for, and that the run did not finish.
    unfinished: list[str] = []
    # The questions that the reader can't take, by id, with why. No row is scored on them.
    left_out: dict[str, str] = {}
    # In the order of each row's details.
    questions: list[ScoredQuestion] | UnsetType = UNSET
    # Results that were stored without one are of the first.
    version: int = 1
