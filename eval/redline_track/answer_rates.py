"""Accuracy, spread, gap closed and paired differences, from the graded answers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from parserig.core.bootstrap import Difference, interval, ranked_differences, rates, ratio, resample, share
from parserig.eval.redline_track.arms import Arm
from parserig.eval.redline_track.results import Answer, Grades, Row, Spread
from parserig.eval.redline_track.suite import RedlineQuestion

# When the references are closer than this, a small change in accuracy swings gap closed widely.
NARROW_GAP = 0.1
UNTYPED = "untyped"


def gap_closed(arm: float | None, blind: float | None, oracle: float | None) -> float | None:
    """Not clamped: garbled text can fall below blind, and an arm can beat the oracle."""
    if arm is None or blind is None or oracle is None or oracle <= blind:
        return None
    return (arm - blind) / (oracle - blind)


def spread_of(answers: Sequence[Answer]) -> Spread:
    """Asks share their parse, so the replicates are not independent, and the two sources are shown apart."""
    right = np.zeros((max(each.parse for each in answers) + 1, max(each.ask for each in answers) + 1))
    for answer in answers:
        right[answer.parse, answer.ask] += answer.bucket == "correct"
    accuracy = right * right.size / len(answers)
    parses, asks = accuracy.shape
    return Spread(
        float(accuracy.std(ddof=1)) if accuracy.size > 1 else None,
        float(accuracy.mean(axis=1).std(ddof=1)) if parses > 1 else None,
        float(np.sqrt(accuracy.var(axis=1, ddof=1).mean())) if asks > 1 else None,
    )


def answer_counts(answers: Sequence[Sequence[Answer]], deal_of: Mapping[str, int]) -> NDArray[np.int64]:
    """[deal, arm, correct | total], for the deals that have any of these answers."""
    counts = np.zeros((max(deal_of.values()) + 1, len(answers), 2), np.int64)
    for index, own in enumerate(answers):
        deals = np.array([deal_of[answer.id] for answer in own])
        np.add.at(counts[:, index], deals, [(answer.bucket == "correct", 1) for answer in own])
    return counts[counts[:, 0, 1] > 0]


def _grade(targets: Sequence[Grades], answers: Sequence[Sequence[Answer]], deal_of: Mapping[str, int]) -> None:
    for grades, own, rate in zip(targets, answers, rates(answer_counts(answers, deal_of)), strict=True):
        buckets = Counter(answer.bucket for answer in own)
        scored = len(own) - buckets["unscored"]
        grades.answers, grades.coverage = len(own), scored / len(own)
        # With no grade at all there is no accuracy, unless the parse itself is why.
        if scored or any(answer.outcome == "too_long" for answer in own):
            grades.accuracy, grades.accuracy_ci = rate.accuracy, rate.ci
        if scored:
            grades.scored_accuracy = buckets["correct"] / scored
            grades.stale_rate, grades.fused_rate = buckets["stale"] / scored, buckets["fused"] / scored


def _compare(
    arms: Sequence[Arm], rows: Sequence[Row], deal_of: Mapping[str, int], notes: list[str]
) -> list[Difference]:
    counts = answer_counts([arm.answers for arm in arms], deal_of)
    totals = resample(counts)
    draws = share(totals)
    references = {arm.name: index for index, arm in enumerate(arms) if arm.source.kind == "reference"}
    accuracy = [row.accuracy or 0.0 for row in rows]
    if "oracle" in references and "blind" in references:
        oracle, blind = references["oracle"], references["blind"]
        if accuracy[oracle] <= accuracy[blind]:
            notes.append("Gap closed is undefined: this reader does no better with the oracle's marks than blind.")
        elif accuracy[oracle] - accuracy[blind] < NARROW_GAP:
            notes.append(
                "Oracle and blind are under 10 points apart, so gap closed is unsteady; try a stronger reader."
            )
        for index, row in enumerate(rows):
            row.gap_closed = gap_closed(row.accuracy, accuracy[blind], accuracy[oracle])
            if row.gap_closed is not None and len(counts) > 1:
                lifts = ratio(draws[:, index] - draws[:, blind], draws[:, oracle] - draws[:, blind])
                row.gap_closed_ci = interval(lifts, len(counts))
    entered = {arm.name: index for index, arm in enumerate(arms) if arm.source.kind != "reference"}
    return ranked_differences(entered, "accuracy", counts, totals=totals)


def add_answer_rates(
    arms: Sequence[Arm],
    rows: Sequence[Row],
    questions: Sequence[RedlineQuestion],
    deals: Mapping[str, int],
    notes: list[str],
) -> list[Difference]:
    """A row that the reader or judge did not finish gets no figures."""
    for arm, row in zip(arms, rows, strict=True):
        row.details = arm.answers
        row.buckets = dict(Counter(answer.bucket for answer in arm.answers))
        row.outcomes = dict(Counter(answer.outcome for answer in arm.answers))
    finished = [(arm, row) for arm, row in zip(arms, rows, strict=True) if "not_asked" not in row.outcomes]
    if not finished:
        return []
    deal_of = {question.id: deals[question.documents[0]] for question in questions}
    type_of = {question.id: question.task_type or UNTYPED for question in questions}
    _grade([row for _, row in finished], [arm.answers for arm, _ in finished], deal_of)
    for task_type in sorted(set(type_of.values())):
        _grade(
            [row.by_type.setdefault(task_type, Grades()) for _, row in finished],
            [[answer for answer in arm.answers if type_of[answer.id] == task_type] for arm, _ in finished],
            deal_of,
        )
    scored = [(arm, row) for arm, row in finished if row.accuracy is not None]
    for arm, row in scored:
        row.spread = spread_of(arm.answers)
    return _compare([arm for arm, _ in scored], [row for _, row in scored], deal_of, notes) if scored else []


def judge_by_token(answers: Iterable[Answer]) -> dict[str, dict[str, int]]:
    table: dict[str, Counter[str]] = defaultdict(Counter)
    for answer in answers:
        if answer.outcome == "answered":
            table[answer.bucket][answer.token_bucket] += 1
    return {bucket: dict(counts) for bucket, counts in table.items()}
