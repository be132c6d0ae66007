"""One leaderboard, whatever its track."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, Protocol, TypeVar

import numpy as np
from msgspec import UnsetType
from numpy.typing import NDArray

from parserig.core.bootstrap import Difference, Floats, Interval, ranked_differences, share
from parserig.core.origin import Origin
from parserig.core.records import ModelIdentity, ParserIdentity, Usage
from parserig.core.trail import Trail

Result = TypeVar("Result")
T = TypeVar("T")


class Source(Protocol):
    data_hash: str
    parser: ParserIdentity | None
    path: str | None


def stored(value: T | UnsetType) -> T:
    """A member that a command's result may leave out, and that a stored one always has."""
    assert not isinstance(value, UnsetType)
    return value


@dataclass
class Standing:
    name: str
    value: float | None
    ci: Interval | None
    # Documents or pages.
    failed: int
    source: Source
    trail: Trail
    origin: Origin
    place: Literal["ceiling", "parser", "baseline", "floor"] = "parser"
    # Right answers in one pass.
    correct: float | None = None
    # From 1. No parser is shown to be worse than the first of its tier.
    tier: int | None = None
    # What it is ranked by, where that is not its value.
    rating: float | None = None

    @property
    def merit(self) -> float:
        return next((each for each in (self.rating, self.value) if each is not None), -math.inf)


@dataclass(frozen=True)
class Measure:
    name: str
    # By parser: (documents, counts), with the documents in one order.
    counts: Mapping[str, NDArray[Any]]
    figure: Callable[[Floats], Floats] = share

    def differences(self) -> list[Difference]:
        if len(self.counts) < 2:
            return []
        rows = {name: index for index, name in enumerate(self.counts)}
        return ranked_differences(rows, self.name, np.stack(list(self.counts.values()), axis=1), self.figure)


@dataclass(frozen=True)
class Instrument:
    """A reader's or a judge's work in one run."""

    role: Literal["reader", "judge"]
    model: ModelIdentity
    usage: Usage
    rows: list[str]


@dataclass
class Board(Generic[Result]):
    track: str
    # Equal where two boards' rows may be paired.
    conditions: str
    # The suite's path, and the conditions in words. Of boards that share both, a report shows one.
    subject: str
    setting: str
    data_hash: str
    measure: Measure
    # What the measure is called, and what `failed` counts.
    label: str
    unit: str
    # The newest run's, with the other runs' rows.
    result: Result
    standings: list[Standing]
    # By row, each item's score from 0 to 1.
    items: Callable[[], dict[str, dict[str, float]]]
    # The rows whose newest run did not finish. An older score of theirs is not shown.
    unfinished: list[str]
    instruments: list[Instrument] = field(default_factory=list)
    # Why no parser is ranked above another.
    withheld: str | None = None
    # Whether another version of its track scored it.
    is_outdated: bool = False

    def __post_init__(self) -> None:
        places = {"ceiling": 0, "parser": 1, "baseline": 1, "floor": 2}
        self.standings.sort(key=lambda each: (places[each.place], -each.merit, each.place == "baseline"))

    @property
    def is_complete(self) -> bool:
        return not self.unfinished

    @property
    def parsers(self) -> list[Standing]:
        return [each for each in self.standings if each.place in ("parser", "baseline")]

    def add_tiers(self, differences: Iterable[Difference]) -> None:
        decided = {(each.a, each.b) for each in differences if each.measure == self.measure.name and each.better}
        self.add_tiers_by(lambda first, other: (first, other) in decided)

    def add_tiers_by(self, beats: Callable[[str, str], bool]) -> None:
        first, tier = None, 0
        for each in (each for each in self.parsers if each.value is not None):
            if first is None or beats(first, each.name):
                first, tier = each.name, tier + 1
            each.tier = tier


class Run(Protocol[T]):
    origin: Origin
    parsers: dict[str, T]
    unfinished: list[str]


def newest_rows(
    runs: Sequence[Run[T]], source_of: Callable[[T], Source | None]
) -> tuple[dict[str, T], dict[str, Origin], list[str]]:
    """From runs that are oldest first: each name's newest row, its origin, and the names that are unfinished.

    A parser that read other bytes than the newest did is left out.
    """
    newest = {name: run for run in runs for name in (*run.parsers, *run.unfinished)}
    rows = {name: run.parsers[name] for name, run in newest.items() if name not in run.unfinished}
    read = {name: source.data_hash for name, row in rows.items() if (source := source_of(row)) and source.parser}
    last = max(read, key=lambda name: newest[name].origin.time, default="")
    rows = {name: row for name, row in rows.items() if name not in read or read[name] == read[last]}
    unfinished = [name for name, run in newest.items() if name in run.unfinished]
    return rows, {name: newest[name].origin for name in rows}, unfinished


def grouped(keyed: Iterable[tuple[str, T]], origin_of: Callable[[T], Origin]) -> dict[str, list[T]]:
    """Oldest first within each key."""
    groups: dict[str, list[T]] = {}
    for key, each in sorted(keyed, key=lambda pair: origin_of(pair[1]).time):
        groups.setdefault(key, []).append(each)
    return groups
