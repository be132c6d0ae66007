"""Each question: the gold against every parser's answer, and the reason for each verdict."""

import json
from collections import defaultdict
from typing import cast

from parserig.core.domains import group_domains
from parserig.core.fields import FieldType, Kind
from parserig.core.store import Store
from parserig.eval.boards.board import Board, stored
from parserig.eval.boards.qa import named_rows
from parserig.eval.qa_track import results
from parserig.eval.qa_track.buckets import buckets_of
from parserig.eval.values.recall import SearchableParse
from parserig.report.qa_tables import CAUSES
from parserig.report.viewer.highlights import marks_for_page
from parserig.report.viewer.items import (
    Cell,
    Detail,
    Folder,
    Item,
    Side,
    folder_for,
    folders_of,
    in_order,
    searchable_parses,
)

_WHY: dict[results.Cause, str] = {
    "parse_failed": "the parse failed",
    "layout_lost": "layout lost the region: no block covers the answer's box",
    "not_in_parse": "the value is not in the parse",
    "reader_missed": "the value is in the parse, and the reader missed it",
    "too_long": "the parse is too long for the reader",
    "unknown": "the answer differs from the gold",
}
_NO_ANSWER = {"unusable": "no usable reply", "no_answer": "not in the answers file"}


def _written(value: object) -> str:
    return "(blank)" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _verdict(detail: results.Detail, key: str, kind: str) -> list[Cell]:
    if detail.outcome == "not_asked":
        if key not in detail.found:
            return [
                Cell("-"),
                Cell("Not scored: a search can't decide a checkbox, an option, a blank or a very short value"),
            ]
        found = detail.found[key]
        return [Cell("-"), Cell("In the parse", "good") if found else Cell("Not in the parse", "bad")]
    given = detail.answer if isinstance(detail.answer, dict) else {}
    answer = Cell(_written(given[key]) if key in given else "(none)")
    if detail.fields[key]:
        same = "equal to the gold" if given.get(key) == detail.gold[key] else f"the same {kind}, written otherwise"
        return [answer, Cell(f"Right: {same}", "good")]
    reasons = filter(None, (_NO_ANSWER.get(detail.outcome), _WHY[detail.causes[key]]))
    return [answer, Cell(f"Wrong: {'; '.join(reasons)}", "bad")]


def _side(question: results.ScoredQuestion, detail: results.Detail, parse: SearchableParse) -> Side:
    held = (key for key, found in detail.found.items() if found)
    places = (parse.places(FieldType(cast(Kind, question.kinds[key])), detail.gold[key]) for key in held)
    return Side(marks_for_page(parse.reading, places))


def _item(
    question: results.ScoredQuestion,
    domain: str | None,
    details: dict[str, results.Detail],
    parses: dict[str, SearchableParse],
) -> Item:
    rows = [
        [Cell(name), Cell(key), Cell(_written(gold)), *_verdict(detail, key, question.kinds[key])]
        for key, gold in next(iter(details.values())).gold.items()
        for name, detail in details.items()
    ]
    shown = Detail(
        question.text,
        ["Parser", "Field", "Gold", "Answer", "Verdict"],
        rows,
        [("Gold", question.label)] * (question.label != "given"),
        page=next((box.page for box in question.boxes.values()), 1),
        answer_boxes=[(key, box.page, box.bbox) for key, box in question.boxes.items()],
        sides={name: _side(question, detail, parses[name]) for name, detail in details.items() if name in parses},
    )
    facets = [("Capability", bucket) for bucket in buckets_of(question.tags)]
    facets += [("Type", kind) for kind in dict.fromkeys(question.kinds.values())]
    own = {name: {("Why missed", CAUSES[cause]) for cause in each.causes.values()} for name, each in details.items()}
    for name, each in details.items():
        own[name] |= {("Trouble", "Failed")} if each.outcome == "parse_failed" else set()
    return Item(question.id, question.text, shown, [("Domain", domain), *facets] if domain else facets, own)


def qa_folders(board: Board[results.QAResult], store: Store) -> list[Folder]:
    folders, questions = folders_of(board, store), stored(board.result.questions)
    rows = {name: stored(row.details) for name, row in in_order(board, named_rows(board.result))}
    domains = group_domains([question.domain for question in questions])
    by_doc: dict[str, list[int]] = defaultdict(list)
    for index, question in enumerate(questions):
        by_doc[question.doc].append(index)
    for doc, indexes in by_doc.items():
        folder = folder_for(folders, doc)
        parses = searchable_parses(folder)
        for index in indexes:
            details = {name: own[index] for name, own in rows.items()}
            folder.items.append(_item(questions[index], domains[index] if domains else None, details, parses))
    return list(folders.values())
