"""The QA leaderboard and its breakdowns."""

from collections.abc import Iterable, Iterator

from parserig.core.bootstrap import Rate
from parserig.core.errors import counted
from parserig.eval.qa_track.results import Cause, Labels, QAResult, Row
from parserig.report.figures import NO_FIGURE, differences_table, percent, with_interval
from parserig.report.table import Cell, Table

MEASURES = {"fields": "per field", "questions": "per question", "value_recall": "value recall"}
BREAKDOWNS = {"by_domain": "Domain", "by_capability": "Capability", "by_type": "Type"}
CAUSES: dict[Cause, str] = {
    "parse_failed": "Parse failed",
    "layout_lost": "Layout lost it",
    "not_in_parse": "Not in the parse",
    "reader_missed": "Reader missed it",
    "too_long": "Too long to read",
    "unknown": "Can't tell",
}
MOST_ERRORS_SHOWN = 5


def _rate(rate: Rate | None) -> Cell:
    return with_interval(rate.accuracy, rate.ci, percent) if rate else NO_FIGURE


def _ranked(result: QAResult) -> list[tuple[str, Row]]:
    """Best first among the rows of one reader; the ceiling above them and the floor below."""
    own_reader = result.reader.name if result.reader else None

    def place(named: tuple[str, Row]) -> tuple[bool, bool, float]:
        row = named[1]
        rate = row.fields if row.reader else row.value_recall
        return row.reader != own_reader, rate is None, -((rate and rate.accuracy) or 0)

    ranked = sorted(result.parsers.items(), key=place)
    return [
        *([("(ceiling)", result.ceiling)] if result.ceiling else []),
        *(named for named in ranked if named[1].reader == own_reader),
        *([("(floor)", result.floor)] if result.floor else []),
        *(named for named in ranked if named[1].reader != own_reader),
    ]


def _trouble(name: str, row: Row) -> Iterator[str]:
    counts = (
        (row.partial_docs, "document", "only partly parsed, and read as they are"),
        (row.too_long, "question", "about a parse too long for the reader, counted as wrong"),
        (row.unusable_replies, "question", "with no usable answer, counted as wrong"),
        (row.missing_answers, "question", "not in the answers file, counted as wrong"),
        (row.unanswered, "question", "not yet put to the reader, so there is no score"),
    )
    yield from (f"{name}: {counted(count, noun)} {what}." for count, noun, what in counts if count)
    yield from (f"{name}: {doc}: {error}" for doc, error in list(row.doc_errors.items())[:MOST_ERRORS_SHOWN])
    if len(row.doc_errors) > MOST_ERRORS_SHOWN:
        yield f"{name}: --json lists {len(row.doc_errors) - MOST_ERRORS_SHOWN} more."


def label_notes(labels: Labels | None) -> Iterator[str]:
    """What to say beside any score on gold that models drafted."""
    if labels and labels.confirmed_share is not None and (labels.model_labelled or labels.confirmed):
        sure = labels.given + labels.confirmed
        scored = counted(sure + labels.model_labelled, "scored question")
        rest = "; the rest is model-labelled" * bool(labels.model_labelled)
        yield f"Gold: confirmed for {sure:,} of {scored} ({percent(labels.confirmed_share)}%){rest}."
    if labels and labels.disputed:
        yield f"Not scored until `parserig review` settles the gold: {counted(labels.disputed, 'disputed question')}."


def _readers(rows: list[tuple[str, Row]]) -> str:
    return " and ".join(dict.fromkeys(row.reader for _, row in rows if row.reader)) or "none"


def _leaderboard(result: QAResult, rows: list[tuple[str, Row]]) -> Table:
    columns: dict[str, list[Cell]] = {
        "Parser": [name for name, _ in rows],
        "Per field": [_rate(row.fields) for _, row in rows],
        "Per question": [_rate(row.questions) for _, row in rows],
        "Value recall": [_rate(row.value_recall) for _, row in rows],
        "Gap closed": [with_interval(row.gap_closed, row.gap_closed_ci, percent) for _, row in rows],
        "Failed": [str(row.failed_docs) for _, row in rows],
    }
    if len({row.reader for _, row in rows}) > 1:
        columns["Reader"] = [row.reader or NO_FIGURE for _, row in rows]
    columns = {name: cells for name, cells in columns.items() if set(cells) != {NO_FIGURE}}
    text_columns = [index for index, name in enumerate(columns) if name in ("Parser", "Reader")]
    suite, usage = result.suite, result.reader_usage
    notes = [
        f"{counted(suite.documents, 'document')}, {counted(suite.questions, 'question')}, "
        f"{counted(suite.fields, 'field')}. Percent, with 95% intervals over documents. Failed: documents.",
        *label_notes(suite.labels),
    ]
    if result.floor:
        notes.append("Floor: the reader with no document." + " Ceiling: with the true text." * bool(result.ceiling))
        notes.append(
            f"Reader: {counted(usage.requests, 'request')} ({usage.sent_now:,} sent now), "
            f"{usage.input_tokens:,} tokens in ({usage.cached_tokens:,} from a shared prefix), "
            f"{usage.output_tokens:,} out, {usage.seconds:.0f} s."
        )
    notes += [line for name, row in rows for line in _trouble(name, row)] + result.notes
    title = f"QA{'' if result.complete else ' (INCOMPLETE)'}: protocol {result.protocol}, reader {_readers(rows)}"
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)), notes, text_columns)


def _breakdowns(rows: list[tuple[str, Row]]) -> Iterator[Table]:
    scored = [(name, row) for name, row in rows if row.fields]
    for breakdown, label in BREAKDOWNS.items():
        groups = [getattr(row, breakdown) for _, row in scored]
        if groups and groups[0]:
            cells = [
                [
                    group,
                    str(first.fields.total),
                    *(
                        f"{percent(each[group].fields.accuracy)} / {percent(each[group].questions.accuracy)}"
                        for each in groups
                    ),
                ]
                for group, first in groups[0].items()
                if first.fields.total
            ]
            title = f"By {label.lower()}: per field / per question, reader {_readers(scored)}"
            yield Table(title, [label, "Fields", *(name for name, _ in scored)], cells)


def recall_by(breakdown: str, rows: Iterable[tuple[str, Row]]) -> dict[str, dict[str, Rate]]:
    """For the rows that are ranked by value recall, since they had no reader."""
    return {name: groups for name, row in rows if not row.reader and (groups := getattr(row, f"recall_{breakdown}"))}


def _recall_breakdowns(rows: list[tuple[str, Row]]) -> Iterator[Table]:
    for breakdown, label in BREAKDOWNS.items():
        if recall := recall_by(breakdown, rows):
            cells: list[list[Cell]] = [
                [group, str(first.total), *(_rate(own[group]) for own in recall.values())]
                for group, first in next(iter(recall.values())).items()
            ]
            yield Table(f"Value recall by {label.lower()}", [label, "Values", *recall], cells)


def _causes(result: QAResult, rows: list[tuple[str, Row]]) -> Iterator[Table]:
    explained = [(name, row) for name, row in rows if row.fields and row.source.kind not in ("answers", "floor")]
    if causes := [cause for cause in CAUSES if any(cause in row.causes for _, row in explained)]:
        cells = [[name, *(str(row.causes.get(cause, 0)) for cause in causes)] for name, row in explained]
        notes = [
            f"Wrong fields, of {result.suite.fields:,}. Reader missed it: the value is somewhere in the parse, though "
            "perhaps not by its label. Can't tell: a checkbox, an option or a blank, which a search can't find."
        ]
        yield Table("Why fields were missed", ["Parser", *(CAUSES[cause] for cause in causes)], cells, notes)


def qa_tables(result: QAResult) -> list[Table]:
    rows = _ranked(result)
    if not rows:
        return []
    return [
        _leaderboard(result, rows),
        *differences_table(result.differences, MEASURES, percent),
        *_causes(result, rows),
        *_breakdowns(rows),
        *_recall_breakdowns(rows),
    ]
