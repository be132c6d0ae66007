"""The redline leaderboards and their breakdowns."""

from collections.abc import Callable, Iterator, Sequence

from parserig.core.errors import counted
from parserig.core.records import Usage
from parserig.eval.redline_track.results import Grades, RedlineResult, Row, SpanRates
from parserig.report.figures import NO_FIGURE, differences_table, percent, with_interval
from parserig.report.qa_tables import MOST_ERRORS_SHOWN
from parserig.report.table import Cell, Table

MEASURES = {"accuracy": "accuracy", "strike_score": "strike score"}
BUCKETS = ("correct", "stale", "fused", "ambiguous", "other")
TROUBLES = {
    "too_long": "about a parse too long for the reader, counted as wrong",
    "empty": "left empty by the reader, counted as wrong",
    "no_verdict": "without a verdict from the judge, counted as wrong",
    "not_asked": "not yet read or judged, so there is no accuracy",
}

Rows = Sequence[tuple[str, Row]]


def _share(value: float | None) -> str:
    return NO_FIGURE if value is None else percent(value)


def _number(value: float | None, form: str) -> str:
    return NO_FIGURE if value is None else format(value, form)


def _ranked(result: RedlineResult, merit: Callable[[Row], tuple[float | None, ...]]) -> Rows:
    """Best first, with the oracle above and the other references below."""
    ranked = sorted(
        result.parsers.items(), key=lambda named: [1 if each is None else -each for each in merit(named[1])]
    )
    references = [(f"({name})", row) for name, row in result.references.items()]
    return [*references[:1], *ranked, *references[1:]]


def _table(title: str, rows: Rows, columns: dict[str, Callable[[Row], Cell]], notes: Sequence[str]) -> Table:
    """Columns with no figure at all are left out."""
    cells: dict[str, Sequence[Cell]] = {name: [cell(row) for _, row in rows] for name, cell in columns.items()}
    cells = {"Parser": [name for name, _ in rows], **cells}
    cells = {name: own for name, own in cells.items() if set(own) != {NO_FIGURE}}
    text_columns = [index for index, name in enumerate(cells) if name in ("Parser", "Marks")]
    return Table(title, list(cells), list(zip(*cells.values(), strict=True)), notes, text_columns)


def _errors(name: str, row: Row) -> Iterator[str]:
    yield from (f"{name}: {doc}: {error}" for doc, error in list(row.doc_errors.items())[:MOST_ERRORS_SHOWN])
    if len(row.doc_errors) > MOST_ERRORS_SHOWN:
        yield f"{name}: --json lists {len(row.doc_errors) - MOST_ERRORS_SHOWN} more."


def _strikes(result: RedlineResult, rows: Rows) -> Table:
    spans = sum(result.references["oracle"].strike.deleted.values())
    notes = [
        f"{counted(result.suite.contracts, 'contract')} of {counted(result.suite.deals, 'deal')}, "
        f"{counted(spans, 'deleted span')}. Percent, with 95% intervals over deals.",
        "Score: F1 x live text kept. Recall, leak and safe count deleted spans; precision and F1 count characters.",
        "Leak: deleted text that reads as live, whole or garbled. Safe: struck, or cleanly left out.",
        *(line for name, row in rows for line in _errors(name, row)),
        *(() if result.reader else result.notes),
    ]
    columns: dict[str, Callable[[Row], Cell]] = {
        "Score": lambda row: with_interval(row.strike.score, row.strike.ci.get("score"), percent),
        "F1": lambda row: _share(row.strike.f1),
        "Precision": lambda row: _share(row.strike.precision),
        "Recall": lambda row: _share(row.strike.recall),
        "Leak": lambda row: with_interval(row.strike.leak_rate, row.strike.ci.get("leak_rate"), percent),
        "Safe": lambda row: _share(row.strike.safe_rate),
        "Live kept": lambda row: _share(row.strike.retention),
        "Failed": lambda row: str(row.failed_docs),
        "Marks": lambda row: ", ".join(row.strike.dialects) or "none",
    }
    return _table(f"Redline strikes, {result.split} split: no model", rows, columns, notes)


def _usage(who: str, usage: Usage) -> str:
    return (
        f"{who}: {counted(usage.requests, 'request')} ({usage.sent_now:,} sent now), {usage.input_tokens:,} tokens in "
        f"({usage.cached_tokens:,} from a shared prefix), {usage.output_tokens:,} out."
    )


def _answers(result: RedlineResult, rows: Rows, reader: str) -> Table:
    notes = [
        f"{counted(result.suite.questions, 'question')}, each asked {counted(result.asks, 'time')} per parse. Percent, "
        "with 95% intervals over deals. SD: of accuracy over all repeats, between parses, between asks.",
        "The key is the text with every change accepted; a pending change is only a proposal. "
        "These figures are not comparable with the published board.",
        _usage("Reader", result.reader_usage),
        _usage("Judge", result.judge_usage) if result.judge else "The audit only matches strings; --judge reads them.",
        *(
            f"{name}: {counted(row.outcomes[outcome], 'answer')} {what}."
            for name, row in rows
            for outcome, what in TROUBLES.items()
            if outcome in row.outcomes
        ),
        *result.notes,
    ]
    has_unscored = any(row.coverage not in (None, 1) for _, row in rows)
    columns: dict[str, Callable[[Row], Cell]] = {
        "Accuracy": lambda row: with_interval(row.accuracy, row.accuracy_ci, percent),
        "Gap closed": lambda row: with_interval(row.gap_closed, row.gap_closed_ci, percent),
        "Stale": lambda row: _share(row.stale_rate),
        "Fused": lambda row: _share(row.fused_rate),
        "Coverage": lambda row: _share(row.coverage),
        "Of scored": lambda row: _share(row.scored_accuracy if has_unscored else None),
        "SD": lambda row: _share(row.spread.replicates),
        "SD parses": lambda row: _share(row.spread.between_parses),
        "SD asks": lambda row: _share(row.spread.between_asks),
        "Failed": lambda row: str(row.failed_docs),
    }
    grader = f"judge {result.judge.name}" if result.judge else "graded by the token audit"
    title = f"Redline answers{'' if result.complete else ' (INCOMPLETE)'}, {result.split} split"
    return _table(f"{title}: reader {reader}, {grader}", rows, columns, notes)


def _costs(rows: Rows) -> Iterator[Table]:
    columns: dict[str, Callable[[Row], Cell]] = {
        "Median s": lambda row: _number(row.latency.median if row.latency else None, ".2f"),
        "p95 s": lambda row: _number(row.latency.p95 if row.latency else None, ".2f"),
        "s per page": lambda row: _number(row.latency.per_page if row.latency else None, ".2f"),
        "$ per 1k pages": lambda row: _number(row.cost.usd_per_1k_pages, ",.2f"),
        "$ per 1k correct": lambda row: _number(row.cost.usd_per_1k_correct, ",.2f"),
        "Tokens per 1k correct": lambda row: _number(row.cost.tokens_per_1k_correct, ",.0f"),
    }
    if shown := [(name, row) for name, row in rows if any(cell(row) != NO_FIGURE for cell in columns.values())]:
        note = (
            "Times are per contract, its pages one after another, without loading the model. Tokens are the reader's."
        )
        yield _table("Time and cost", shown, columns, [note])


def _span_cell(rates: SpanRates) -> str:
    return f"{percent(rates.recall)} / {percent(rates.leak_rate)}"


def _span_breakdowns(result: RedlineResult, rows: Rows) -> Iterator[Table]:
    entered = [(name, row) for name, row in rows if row.source.kind != "reference"]
    for breakdown, label in (("by_type", "Task type"), ("by_place", "Place")):
        groups: dict[str, SpanRates] = getattr(result.references["oracle"].strike, breakdown)
        cells = [
            [group, str(rates.spans), *(_span_cell(getattr(row.strike, breakdown)[group]) for _, row in entered)]
            for group, rates in groups.items()
        ]
        if len(cells) > 1:
            title = f"Deleted spans by {label.lower()}: recall / leak"
            yield Table(title, [label, "Spans", *(name for name, _ in entered)], cells)


def _grades_cell(grades: Grades) -> str:
    return " / ".join(map(_share, (grades.accuracy, grades.stale_rate, grades.fused_rate)))


def _answer_breakdowns(result: RedlineResult, rows: Rows) -> Iterator[Table]:
    if scored := [(name, row) for name, row in rows if row.by_type]:
        first = scored[0][1]
        cells = [
            [
                group,
                str(grades.answers // (first.parses * result.asks)),
                *(_grades_cell(row.by_type[group]) for _, row in scored),
            ]
            for group, grades in first.by_type.items()
        ]
        columns = ["Task type", "Questions", *(name for name, _ in scored)]
        yield Table("Answers by task type: accuracy / stale / fused", columns, cells)
    if confusion := result.judge_by_token:
        cells = [[row, *(str(confusion.get(row, {}).get(column, 0)) for column in BUCKETS)] for row in BUCKETS]
        yield Table("Answers by the judge's bucket (rows) and the token audit's (columns)", ["Judge", *BUCKETS], cells)


def redline_tables(result: RedlineResult) -> list[Table]:
    by_strikes = _ranked(result, lambda row: (row.strike.score, row.strike.retention, row.strike.safe_rate))
    by_answers = _ranked(result, lambda row: (row.accuracy, row.strike.score))
    return [
        *([_answers(result, by_answers, result.reader.name)] if result.reader else []),
        _strikes(result, by_strikes),
        *differences_table(result.differences, MEASURES, percent),
        *_answer_breakdowns(result, by_answers),
        *_span_breakdowns(result, by_strikes),
        *_costs(by_answers if result.reader else by_strikes),
    ]
