"""One entrant's verdicts, question by question."""

from collections import Counter

from parserig.core.protocol import Protocol
from parserig.core.suite import Suite
from parserig.eval.qa_track.causes import cause_of
from parserig.eval.qa_track.entrants import Entrant
from parserig.eval.qa_track.results import Detail, Row
from parserig.eval.values.compare import compare_answer
from parserig.eval.values.recall import SearchableParse, is_decidable
from parserig.eval.values.text import is_blank


def _details(entrant: Entrant, suite: Suite, protocol: Protocol) -> list[Detail]:
    details = []
    for question in suite.questions:
        outcome, answer = entrant.answers.get(question.id, ("not_asked", None))
        # As released, a reply that is no object still earns the blank fields.
        if outcome == "answered" or (outcome == "unusable" and protocol is Protocol.REALDOCBENCH):
            fields = compare_answer(question.gold, question.types, answer, protocol)
        else:
            fields = {} if outcome == "not_asked" else dict.fromkeys(question.gold, False)
        details.append(Detail(question.id, question.doc, outcome, fields, question.gold, answer))
    return details


def _search_parses(entrant: Entrant, suite: Suite, details: list[Detail]) -> None:
    if entrant.parses is None:
        return
    doc, parse = None, SearchableParse("")
    for question, detail in sorted(zip(suite.questions, details, strict=True), key=lambda pair: pair[0].doc):
        if question.doc != doc:
            doc, parse = question.doc, SearchableParse(entrant.parses[question.doc].markdown)
        for key, gold in question.gold.items():
            if is_decidable(question.types[key], gold):
                printed = parse.find(question.types[key], gold)
                detail.found[key] = printed is not None
                if printed:
                    detail.printed[key] = printed


def _explain(entrant: Entrant, suite: Suite, details: list[Detail]) -> None:
    parses = entrant.parses or {}
    gives_boxes = any(page.blocks for parse in parses.values() for page in parse.pages)
    for question, detail in zip(suite.questions, details, strict=True):
        if all(detail.fields.values()):
            continue
        parse = parses.get(question.doc)
        # A blank has no region to lose.
        boxes = {key: box for key, box in question.boxes.items() if not is_blank(question.gold.get(key))}
        detail.causes = {
            key: cause_of(detail.outcome, detail.found.get(key), parse, boxes.get(key), gives_boxes)
            for key, is_right in detail.fields.items()
            if not is_right
        }


def mark(entrant: Entrant, suite: Suite, protocol: Protocol) -> Row:
    """The row with its details and its counts of trouble, and as yet no rates."""
    details = _details(entrant, suite, protocol)
    _search_parses(entrant, suite, details)
    _explain(entrant, suite, details)
    parses = entrant.parses or {}
    outcomes = Counter(detail.outcome for detail in details)
    statuses = Counter(parse.status for parse in parses.values())
    return Row(
        entrant.source,
        entrant.reader,
        failed_docs=statuses["failed"],
        partial_docs=statuses["partial"],
        doc_errors={doc: parse.error for doc, parse in parses.items() if parse.error},
        too_long=outcomes["too_long"],
        unusable_replies=outcomes["unusable"],
        missing_answers=outcomes["no_answer"],
        unanswered=outcomes["not_asked"] if entrant.reader else 0,
        causes=dict(Counter(cause for detail in details for cause in detail.causes.values())),
        details=details,
    )
