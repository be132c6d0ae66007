"""The model-free figures of each row, with intervals and paired differences over deals."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from parserig.core.bootstrap import Difference, Floats, interval, ranked_differences, ratio, resample
from parserig.eval.redline_track.alignment import TrueText
from parserig.eval.redline_track.arms import Arm
from parserig.eval.redline_track.results import Row, SpanRates, Strike
from parserig.eval.redline_track.strikes import SpanDetail, Tally, score_strikes
from parserig.eval.redline_track.truth import Truth


def _figures(totals: Floats) -> dict[str, Floats]:
    """From totals whose last axis is a Tally. NaN is undefined."""
    of = dict(zip(Tally._fields, np.moveaxis(totals, -1, 0), strict=True))
    precision, recall = ratio(of["struck_rightly"], of["struck"]), ratio(of["deleted_and_struck"], of["deleted"])
    # Finding none of the deleted text earns 0, whether or not anything else was struck.
    f1 = np.where(recall == 0, 0.0, ratio(2 * precision * recall, precision + recall))
    retention = ratio(of["live_and_unstruck"], of["live"])
    return {
        "precision": precision,
        "recall": ratio(of["spans_struck"], of["spans"]),
        "character_recall": recall,
        "f1": f1,
        "leak_rate": ratio(of["spans_leaked"], of["spans"]),
        "safe_rate": ratio(of["spans_safe"], of["spans"]),
        "retention": retention,
        "score": f1 * retention,
    }


def strike_score(totals: Floats) -> Floats:
    return _figures(totals)["score"]


def _by(group_of: Callable[[SpanDetail], str], spans: Sequence[SpanDetail]) -> dict[str, SpanRates]:
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for span in spans:
        groups[group_of(span)][span.fate] += 1
    return {
        group: SpanRates(
            total := fates.total(),
            fates["struck"] / total,
            (fates["live"] + fates["partial"]) / total,
            (fates["struck"] + fates["dropped"]) / total,
        )
        for group, fates in sorted(groups.items())
    }


def _breakdowns(spans: Sequence[SpanDetail], dialects: set[str]) -> Strike:
    deleted = [span for span in spans if span.state == "deleted"]
    return Strike(
        deleted=dict(Counter(span.fate for span in deleted)),
        inserted=dict(Counter(span.fate for span in spans if span.state == "inserted")),
        by_type=_by(lambda span: span.task_type, deleted),
        by_place=_by(lambda span: span.place, deleted),
        dialects=sorted(dialects),
    )


def add_strike_rates(
    arms: Sequence[Arm], rows: Sequence[Row], truths: Mapping[str, Truth], deals: Mapping[str, int]
) -> list[Difference]:
    """A failed parse is an empty one: its spans are lost, and stay in every denominator."""
    counts = np.zeros((max(deals.values()) + 1, len(arms), len(Tally._fields)), np.int64)
    spans: list[list[SpanDetail]] = [[] for _ in arms]
    dialects: list[set[str]] = [set() for _ in arms]
    for contract, truth in truths.items():
        true = TrueText(truth)
        for index, arm in enumerate(arms):
            for repeat, parses in enumerate(arm.parses):
                strikes = score_strikes(true, parses[contract].markdown, contract, repeat)
                counts[deals[contract], index] += strikes.tally
                spans[index] += strikes.spans
                dialects[index] |= strikes.dialects

    totals = resample(counts)
    observed, draws = _figures(counts.sum(axis=0)), _figures(totals)
    # A deal without deletions says nothing about strikes.
    telling = int((counts[:, 0, Tally._fields.index("deleted")] > 0).sum())
    for index, row in enumerate(rows):
        row.strike, row.spans = _breakdowns(spans[index], dialects[index]), spans[index]
        row.tallies = counts[:, index].tolist()
        for name, values in observed.items():
            if not np.isnan(values[index]):
                setattr(row.strike, name, float(values[index]))
                row.strike.ci[name] = interval(draws[name][:, index], len(counts) if name == "retention" else telling)

    entered = {arm.name: index for index, arm in enumerate(arms) if arm.source.kind != "reference"}
    return ranked_differences(entered, "strike_score", counts, strike_score, totals)
