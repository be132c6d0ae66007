"""Rates, breakdowns, paired differences and gap closed, from the rows' verdicts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from parserig.core.bootstrap import Difference, Rate, interval, ranked_differences, rates, ratio, resample
from parserig.core.domains import group_domains
from parserig.core.suite import Question, Suite
from parserig.eval.qa_track.buckets import buckets_of
from parserig.eval.qa_track.results import Accuracy, Detail, Row

MEASURES = ("fields", "questions", "value_recall")
FIELDS, QUESTIONS, VALUE_RECALL = range(3)


def _details_of(row: Row) -> list[Detail]:
    assert isinstance(row.details, list)
    return row.details


def _is_scored(row: Row) -> bool:
    return row.reader is not None and not row.unanswered


class _Verdicts:
    """Some rows' verdicts, as arrays over all the suite's fields."""

    def __init__(self, suite: Suite, rows: Sequence[Row]) -> None:
        # Sorted, so that the order of the questions does not move an interval.
        doc_index = {doc: index for index, doc in enumerate(sorted({each.cluster for each in suite.questions}))}
        self._documents = len(doc_index)
        self._questions = suite.questions
        self._doc_of = np.array([doc_index[question.cluster] for question in suite.questions])
        self.fields = [(index, key) for index, question in enumerate(suite.questions) for key in question.gold]
        self._question_of = np.array([index for index, _ in self.fields], np.int64)
        details = [_details_of(row) for row in rows]
        shape = (len(rows), len(self.fields))
        self._right = np.array([[each[i].fields.get(key, 0) for i, key in self.fields] for each in details], int)
        self._right = self._right.reshape(shape)
        self._found = np.array([[each[i].found.get(key, -1) for i, key in self.fields] for each in details], int)
        self._found = self._found.reshape(shape)

    def counts(self, chosen: NDArray[np.bool_] | None = None) -> NDArray[np.int64]:
        """[document, row, measure, correct | total] over the chosen fields, or all."""
        questions = self._question_of if chosen is None else self._question_of[chosen]
        columns = slice(None) if chosen is None else chosen
        right, found = self._right[:, columns].T, self._found[:, columns].T
        counts = np.zeros((self._documents, right.shape[1], len(MEASURES), 2), np.int64)
        docs = self._doc_of[questions]
        np.add.at(counts[:, :, FIELDS], docs, np.stack([right, np.ones_like(right)], axis=-1))
        np.add.at(counts[:, :, VALUE_RECALL], docs, np.stack([found == 1, found >= 0], axis=-1))
        wrong = np.zeros((len(self._questions), right.shape[1]), np.int64)
        np.add.at(wrong, questions, 1 - right)
        has_fields = np.bincount(questions, minlength=len(wrong))[:, None] > 0
        # A question with no fields at all is never right, but belongs only to the whole.
        included = np.broadcast_to(has_fields | (chosen is None), wrong.shape)
        np.add.at(counts[:, :, QUESTIONS], self._doc_of, np.stack([has_fields & (wrong == 0), included], axis=-1))
        return counts

    def groups(self, groups_of: Callable[[Question, str], Iterable[str]]) -> dict[str, NDArray[np.bool_]]:
        chosen: dict[str, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(len(self.fields), bool))
        for place, (index, key) in enumerate(self.fields):
            for group in groups_of(self._questions[index], key):
                chosen[group][place] = True
        return dict(sorted(chosen.items()))


def _rates_of_both(first: NDArray[np.int64], second: NDArray[np.int64]) -> tuple[list[Rate], list[Rate]]:
    """Resampling is the cost, and one serves both where they count the same documents."""
    if not np.array_equal(first[:, :, 1].any(axis=1), second[:, :, 1].any(axis=1)):
        return rates(first), rates(second)
    both = rates(np.concatenate([first, second], axis=1))
    return both[: first.shape[1]], both[first.shape[1] :]


def _add_breakdowns(suite: Suite, rows: Sequence[Row], verdicts: _Verdicts) -> None:
    spelled = [question.domain for question in suite.questions]
    domains = dict(zip(spelled, group_domains(spelled), strict=False))
    groupings: dict[str, Callable[[Question, str], Iterable[str]]] = {
        "by_type": lambda question, key: [question.types[key].kind],
        "by_domain": lambda question, _: [domains[question.domain]] if domains else [],
        "by_capability": lambda question, _: buckets_of(question.tags),
    }
    scored = [index for index, row in enumerate(rows) if _is_scored(row)]
    for breakdown, groups_of in groupings.items():
        for group, chosen in verdicts.groups(groups_of).items():
            counts = verdicts.counts(chosen)
            read = counts[:, scored, :VALUE_RECALL].reshape(len(counts), 2 * len(scored), 2)
            found, recalls = _rates_of_both(read, counts[:, :, VALUE_RECALL])
            for index, fields, questions in zip(scored, found[::2], found[1::2], strict=True):
                getattr(rows[index], breakdown)[group] = Accuracy(fields, questions)
            for row, recall in zip(rows, recalls, strict=True):
                if recall.total:
                    getattr(row, f"recall_{breakdown}")[group] = recall


def add_statistics(
    suite: Suite, parsers: Mapping[str, Row], floor: Row | None, ceiling: Row | None
) -> list[Difference]:
    """Fill in each row's rates, and return the differences between parsers that share a reader."""
    rows = [*parsers.values(), *filter(None, (floor, ceiling))]
    verdicts = _Verdicts(suite, rows)
    counts = verdicts.counts()
    for index, row in enumerate(rows):
        row.tallies = counts[:, index].tolist()
    documents, observed = len(counts), counts.sum(axis=0)
    accuracy = ratio(observed[..., 0], observed[..., 1])
    totals = resample(counts)
    draws = ratio(totals[..., 0], totals[..., 1])

    def has(index: int, measure: int) -> bool:
        return rows[index].source.kind != "answers" if measure == VALUE_RECALL else _is_scored(rows[index])

    for measure, name in enumerate(MEASURES):
        for index, rate in enumerate(rates(counts[:, :, measure])):
            if has(index, measure):
                setattr(rows[index], name, rate)
    _add_breakdowns(suite, rows, verdicts)

    if floor and ceiling and _is_scored(floor) and _is_scored(ceiling) and accuracy[-1, FIELDS] > accuracy[-2, FIELDS]:
        lifts, drawn_lifts = (
            accuracy[:, FIELDS] - accuracy[-2, FIELDS],
            draws[:, :, FIELDS] - draws[:, -2:-1, FIELDS],
        )
        for index, row in enumerate(parsers.values()):
            if _is_scored(row) and row.reader == floor.reader:
                row.gap_closed = float(lifts[index] / lifts[-1])
                if documents > 1:
                    row.gap_closed_ci = interval(ratio(drawn_lifts[:, index], drawn_lifts[:, -1]), documents)

    differences = []
    for measure, name in enumerate(MEASURES):
        by_reader: dict[str | None, dict[str, int]] = defaultdict(dict)
        for index, (parser, row) in enumerate(parsers.items()):
            if has(index, measure):
                by_reader[None if measure == VALUE_RECALL else row.reader][parser] = index
        for alike in by_reader.values():
            differences += ranked_differences(alike, name, counts[:, :, measure], totals=totals[:, :, measure])
    return differences
