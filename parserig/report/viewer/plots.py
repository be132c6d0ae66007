"""Which plots each board gets."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from parserig.core.parses import CLASSES
from parserig.eval.boards import qa, redline
from parserig.eval.boards.board import Board
from parserig.eval.cost import Cost
from parserig.eval.pair_track.results import PairResult
from parserig.eval.qa_track.results import QAResult
from parserig.eval.redline_track.results import RedlineResult
from parserig.layout.results import LayoutResult
from parserig.report.qa_tables import BREAKDOWNS, CAUSES, recall_by
from parserig.report.viewer import charts
from parserig.report.viewer.charts import BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY, Chart, Point
from parserig.report.viewer.items import in_order

MOST_GROUPS = 30
_CAUSE_COLOURS = dict(zip(CAUSES.values(), (RED, PINK, ORANGE, BLUE, SKY, GREY), strict=True))
_BUCKET_COLOURS = {"correct": GREEN, "stale": RED, "fused": ORANGE, "ambiguous": PINK, "other": SKY, "unscored": GREY}
_FATE_COLOURS = {"struck": GREEN, "dropped": SKY, "partial": ORANGE, "live": RED, "lost": GREY}


def _percent(counts: Mapping[str, int]) -> dict[str, float]:
    return {name: 100 * count / sum(counts.values()) for name, count in counts.items() if count}


def _by_group(title: str, parsers: Mapping[str, Mapping[str, float | None]]) -> Iterator[Chart]:
    groups = list(dict.fromkeys(group for own in parsers.values() for group in own))
    if groups:
        cut = f" (the first {MOST_GROUPS})" * (len(groups) > MOST_GROUPS)
        rows = {group: {name: own.get(group) for name, own in parsers.items()} for group in groups[:MOST_GROUPS]}
        yield charts.heat_map(title + cut, rows)


def _qa(board: Board[QAResult]) -> Iterator[Chart]:
    rows = {name: row for name, row in in_order(board, qa.named_rows(board.result)) if row.fields}
    explained = {name: row for name, row in rows.items() if row.source.kind not in ("answers", "floor")}
    if any(row.causes for row in explained.values()):
        causes = {
            name: {CAUSES[cause]: count for cause, count in row.causes.items()} for name, row in explained.items()
        }
        yield charts.stacked("Why fields were missed", causes, _CAUSE_COLOURS, "Wrong fields")
    for breakdown, label in BREAKDOWNS.items():
        scores = {
            name: {group: each.fields.accuracy for group, each in getattr(row, breakdown).items()}
            for name, row in rows.items()
        }
        yield from _by_group(f"Per field, by {label.lower()}", scores)
        recall = {
            name: {group: rate.accuracy for group, rate in groups.items()}
            for name, groups in recall_by(breakdown, in_order(board, qa.named_rows(board.result))).items()
        }
        yield from _by_group(f"Value recall by {label.lower()}", recall)


def _layout(board: Board[LayoutResult]) -> Iterator[Chart]:
    rows = dict(in_order(board, board.result.parsers))
    by_class = {name: {label: each.f1 for label, each in row.adjusted.per_class.items()} for name, row in rows.items()}
    yield from _by_group("Adjusted F1 by class", by_class)
    by_domain = {name: {domain: each.adjusted for domain, each in row.by_domain.items()} for name, row in rows.items()}
    yield from _by_group("Adjusted F1 by domain", by_domain)
    for name, row in rows.items():
        seen = {*row.confusion, *(label for predicted in row.confusion.values() for label in predicted)}
        if labels := [label for label in CLASSES if label in seen]:
            matrix = {true: {each: row.confusion.get(true, {}).get(each) for each in labels} for true in labels}
            axis = "Predicted class of strictly matched boxes; rows are true classes"
            yield charts.heat_map(f"Confusion: {charts.label_of(name)}", matrix, counts=True, axis=axis)


def _redline(board: Board[RedlineResult]) -> Iterator[Chart]:
    rows = dict(in_order(board, redline.named_rows(board.result)))
    if buckets := {name: _percent(row.buckets) for name, row in rows.items() if row.buckets}:
        yield charts.stacked("Redline answers", buckets, _BUCKET_COLOURS, "Percent of answers")
        by_type = {name: {kind: each.accuracy for kind, each in row.by_type.items()} for name, row in rows.items()}
        yield from _by_group("Accuracy by task type", by_type)
    if fates := {name: _percent(row.strike.deleted) for name, row in rows.items() if row.strike.deleted}:
        yield charts.stacked("What became of deleted text", fates, _FATE_COLOURS, "Percent of deleted spans")
        recall = {name: {kind: each.recall for kind, each in row.strike.by_type.items()} for name, row in rows.items()}
        yield from _by_group("Strike recall by task type", recall)


def _pair(board: Board[PairResult]) -> Iterator[Chart]:
    shares = {
        name: _percent({"wins": match.wins, "ties": match.ties, "losses": match.losses})
        for name, match in in_order(board, board.result.parsers)
    }
    if any(shares.values()):
        title = f"Against {charts.label_of(board.result.baseline)}" + f" ({board.withheld})" * bool(board.withheld)
        yield charts.stacked(title, shares, {"wins": GREEN, "ties": GREY, "losses": RED}, "Percent of judgments")


_OWN: dict[str, Callable[[Any], Iterator[Chart]]] = {"qa": _qa, "layout": _layout, "redline": _redline, "pair": _pair}


def plots_of(board: Board[Any], costs: Mapping[str, Cost], latencies: Mapping[str, float]) -> Iterator[Chart]:
    points = [Point(each.name, each.value, each.ci, each.tier) for each in board.standings if each.value is not None]
    if not points:
        return
    label = board.label + f" ({board.withheld})" * bool(board.withheld)
    yield charts.intervals(label, points, even=0.5 if board.track == "pair" else None)
    prices = {name: cost.usd_per_1k_pages for name, cost in costs.items()}
    seconds = {name: cost.seconds_per_page for name, cost in costs.items()}
    for what, axis, xs in (
        ("price", "Dollars per 1,000 pages", prices),
        ("time", "Busy seconds per page, on each one's hardware", seconds),
        ("latency", "Median seconds for one cold call", latencies),
    ):
        placed = [point._replace(x=x) for point in points if (x := xs.get(point.name)) is not None]
        if placed and not board.withheld:
            yield charts.trade_off(f"{board.label} against {what}", axis, placed)
    yield from _OWN[board.track](board)
