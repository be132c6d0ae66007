"""What each parser took and cost."""

import math
from collections.abc import Callable, Iterator, Mapping

from parserig.eval.cost import Cost
from parserig.report.figures import NO_FIGURE
from parserig.report.table import Table


def amount(value: float | None) -> str:
    """Three figures at least, since times and prices span many powers of ten."""
    if not value:
        return NO_FIGURE if value is None else "0"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


_FIGURES: dict[str, Callable[[Cost], str]] = {
    "Pages": lambda cost: NO_FIGURE if cost.pages is None else f"{cost.pages:,}",
    "s per page": lambda cost: amount(cost.seconds_per_page),
    "GPU s per page": lambda cost: amount(cost.gpu_seconds_per_page),
    "CPU s per page": lambda cost: amount(cost.cpu_seconds_per_page),
    "Tokens per page": lambda cost: amount(cost.tokens_per_page),
    "Loading s": lambda cost: amount(cost.load_seconds),
    "$ per 1k pages": lambda cost: amount(cost.usd_per_1k_pages),
    "$ per 1k correct": lambda cost: amount(cost.usd_per_1k_correct),
}
_WORDS: dict[str, Callable[[Cost], str]] = {
    "Priced by": lambda cost: cost.basis or NO_FIGURE,
    "Ran on": lambda cost: "; ".join(cost.hardware) or NO_FIGURE,
}


def _notes(costs: Mapping[str, Cost]) -> Iterator[str]:
    if any(cost.seconds_per_page is not None for cost in costs.values()):
        yield (
            "Times are those of one server or one worker, with retries and failed pages. "
            "Loading the model, the reader and the judge are not in the times or the prices."
        )
    for name, cost in costs.items():
        if cost.full_load is False:
            yield (
                f"{name} was not at full load, with {cost.in_flight:.1f} of {cost.concurrency} requests in flight: "
                "its time per page, and a price by the hour, are upper bounds."
            )
    if unpriced := [name for name, cost in costs.items() if cost.usd_per_1k_pages is None]:
        yield f"No price for {', '.join(unpriced)}: see [prices] in docs/cost.md."


def cost_table(title: str, costs: Mapping[str, Cost]) -> Table:
    """A column that is unknown in every row is left out."""
    columns = {
        heading: cell
        for heading, cell in (_FIGURES | _WORDS).items()
        if any(cell(cost) != NO_FIGURE for cost in costs.values())
    }
    rows = [[name, *(cell(cost) for cell in columns.values())] for name, cost in costs.items()]
    words = [0, *(index for index, heading in enumerate(columns, start=1) if heading in _WORDS)]
    return Table(title, ["Parser", *columns], rows, list(_notes(costs)), words)
