"""One leaderboard, whatever its track."""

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
    is_complete: bool
    instruments: list[Instrument] = field(default_factory=list)
    # Why no parser is ranked above another.
    withheld: str | None = None

    def __post_init__(self) -> None:
        places = ("ceiling", "parser", "baseline", "floor")
        self.standings.sort(key=lambda each: (places.index(each.place), each.value is None, -(each.value or 0)))

    @property
    def parsers(self) -> list[Standing]:
        return [each for each in self.standings if each.place in ("parser", "baseline")]

    def add_tiers(self, differences: Iterable[Difference]) -> None:
        decided = {(each.a, each.b) for each in differences if each.measure == self.measure.name and each.better}
        self.add_tiers_by(lambda first, other: (first, other) in decided)

    def add_tiers_by(self, beats: Callable[[str, str], bool]) -> None:
        ranked = sorted((each for each in self.parsers if each.value is not None), key=lambda each: -(each.value or 0))
        first, tier = None, 0
        for each in ranked:
            if first is None or beats(first, each.name):
                first, tier = each.name, tier + 1
            each.tier = tier


def newest_rows(
    runs: Sequence[tuple[Origin, Mapping[str, T]]], source_of: Callable[[T], Source]
) -> tuple[dict[str, T], dict[str, Origin]]:
    """Each name's newest row, and its origin. A parser that read other bytes than the newest did is left out."""
    rows: dict[str, T] = {}
    origins: dict[str, Origin] = {}
    documents = None
    for origin, own in sorted(runs, key=lambda run: run[0].time):
        rows |= own
        origins |= dict.fromkeys(own, origin)
        documents = next((source_of(row).data_hash for row in own.values() if source_of(row).parser), documents)
    rows = {
        name: row for name, row in rows.items() if not source_of(row).parser or source_of(row).data_hash == documents
    }
    return rows, origins


def grouped(keyed: Iterable[tuple[str, T]], origin_of: Callable[[T], Origin]) -> dict[str, list[T]]:
    """Oldest first within each key."""
    groups: dict[str, list[T]] = {}
    for key, each in sorted(keyed, key=lambda pair: origin_of(pair[1]).time):
        groups.setdefault(key, []).append(each)
    return groups
