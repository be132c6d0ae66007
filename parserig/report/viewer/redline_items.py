"""Each redline question with its answers and the judge's remarks, and each deleted span with its fate."""

from collections import defaultdict
from typing import Any

from parserig.core.fields import FieldType
from parserig.core.store import Store
from parserig.eval.boards.board import Board, stored
from parserig.eval.boards.redline import deleted_spans, named_rows
from parserig.eval.redline_track.answer_rates import UNTYPED
from parserig.eval.redline_track.results import Answer, RedlineResult
from parserig.eval.redline_track.strikes import SpanDetail
from parserig.eval.redline_track.suite import RedlineQuestion, turn_of
from parserig.eval.values.recall import SearchableParse
from parserig.report.viewer.highlights import marks_for_page
from parserig.report.viewer.items import (
    Cell,
    Detail,
    Folder,
    Item,
    Side,
    Tone,
    folder_for,
    folders_of,
    in_order,
    searchable_parses,
)

_FATES: dict[str, tuple[str, Tone]] = {
    "struck": ("Struck", "good"),
    "live": ("Reads as live text", "bad"),
    "partial": ("Garbled, or partly struck", "bad"),
    "dropped": ("Left out cleanly", "warn"),
    "lost": ("Lost, with the text around it", "bad"),
}


def _question(question: RedlineQuestion, answers: dict[str, list[Answer]], parses: dict[str, SearchableParse]) -> Item:
    rows = [
        [Cell(name), Cell(text), Cell(bucket, "good" if bucket == "correct" else "bad"), Cell(why)]
        for name, own in answers.items()
        for text, bucket, why in dict.fromkeys(
            (each.answer or f"({each.outcome})", each.bucket, each.why or "") for each in own
        )
    ]
    said = {"Gold": question.answer, "Why": question.answer_detail, "Stale": "; ".join(question.match_stale or ())}
    values = [*(question.match_correct or ()), *(question.match_stale or ()), *(question.match_fused or ())]
    values = [value for value in values if value not in ("yes", "no")]
    sides = {
        name: Side(marks_for_page(parse.reading, (parse.places(FieldType("string"), value) for value in values)))
        for name, parse in parses.items()
    }
    detail = Detail(
        question.question,
        ["Parser", "Answer", "Grade", "The judge's remark"],
        rows,
        [(label, text) for label, text in said.items() if text],
        page=question.page or 1,
        sides=sides,
    )
    facets = [("Kind", "Question"), ("Task type", question.task_type or UNTYPED)]
    own = {name: {("Grade", str(each.bucket)) for each in given} for name, given in answers.items()}
    return Item(question.id, question.question, detail, facets, own)


def _span(name: str, spans: dict[str, list[SpanDetail]], parses: dict[str, SearchableParse]) -> Item:
    span = next(iter(spans.values()))[0]
    # A span as short as "30" is found by the words before it.
    passage = span.before + span.text if len(span.text) < 20 else span.text
    rows = [
        [Cell(parser), Cell(*_FATES[fate]), Cell(seen)]
        for parser, own in spans.items()
        for fate, seen in dict.fromkeys((each.fate, each.seen) for each in own)
    ]
    detail = Detail(
        f"{span.before}~~{span.text}~~{span.after}",
        ["Parser", "The deleted text is", "The parse there, without case or spaces"],
        rows,
        page=span.page or 1,
        sides={
            parser: Side(marks_for_page(parse.reading, [parse.places_of_passage(passage)]))
            for parser, parse in parses.items()
        },
    )
    facets = [("Kind", "Deleted span"), ("Task type", span.task_type), ("Place", str(span.place))]
    own = {parser: {("Fate", str(each.fate)) for each in its} for parser, its in spans.items()}
    return Item(name, f"Deleted: {span.text}", detail, facets, own)


def redline_folders(board: Board[RedlineResult], store: Store) -> list[Folder]:
    folders, result = folders_of(board, store), board.result
    answers: dict[str, Any] = defaultdict(lambda: defaultdict(list))
    spans: dict[str, Any] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for parser, row in in_order(board, named_rows(result)):
        for answer in stored(row.details):
            answers[answer.id][parser].append(answer)
        for name, span in deleted_spans(row):
            spans[span.doc][name][parser].append(span)
    questions: dict[str, list[RedlineQuestion]] = defaultdict(list)
    for question in stored(result.questions):
        if question.id in answers:
            last_draft = max(question.documents, key=lambda contract: turn_of(contract) or 0)
            questions[last_draft].append(question)
    for doc in dict.fromkeys([*questions, *spans]):
        folder = folder_for(folders, doc)
        parses = searchable_parses(folder)
        folder.items += [_question(question, answers[question.id], parses) for question in questions[doc]]
        folder.items += [_span(name, own, parses) for name, own in spans[doc].items()]
    for folder in folders.values():
        folder.pages = {item.detail.page for item in folder.items}
    return list(folders.values())
