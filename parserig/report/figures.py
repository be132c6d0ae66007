"""How figures are written, in every track."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from parserig.core.bootstrap import Difference, Interval
from parserig.report.table import Cell, Estimate, Table

NO_FIGURE = "-"


def percent(value: float, sign: str = "") -> str:
    return f"{100 * value:{sign}.1f}"


def fraction(value: float, sign: str = "") -> str:
    return f"{value:{sign}.3f}"


def with_interval(value: float | None, ci: Interval | None, write: Callable[[float], str]) -> Cell:
    if value is None:
        return NO_FIGURE
    return write(value) if ci is None else Estimate(*map(write, (value, *ci)))


def differences_table(
    differences: Sequence[Difference], measures: Mapping[str, str], write: Callable[[float, str], str]
) -> Iterable[Table]:
    rows: list[list[Cell]] = [
        [
            f"{each.a} - {each.b}",
            measures[each.measure],
            with_interval(each.difference, each.ci, lambda value: write(value, "+")),
            f"{each.better} is better" if each.better else "tie",
        ]
        for each in differences
    ]
    if rows:
        yield Table("Paired differences", ["Pair", "Measure", "Difference", "Verdict"], rows, text_columns=(0, 1, 3))
