"""Time into money, at the user's own prices. No price is ever assumed."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from parserig.core.effort import Effort
from parserig.core.records import ModelIdentity, Usage
from parserig.core.settings import ModelPrices, Prices, Settings

_HOUR = 3600

Basis = Literal[
    "page price", "token prices", "page and token prices", "server rate", "GPU rate", "CPU rate", "GPU and CPU rates"
]


class Cost(Struct, frozen=True):
    """Of one pass, without loading the model, the reader or the judge. None is unknown."""

    pages: int | None = None
    seconds_per_page: float | None = None
    gpu_seconds_per_page: float | None = None
    cpu_seconds_per_page: float | None = None
    tokens_per_page: float | None = None
    usd_per_1k_pages: float | None = None
    usd_per_1k_correct: float | None = None
    basis: Basis | None = None
    load_seconds: float | None = None
    hardware: list[str] = []
    in_flight: float | None = None
    concurrency: int | None = None
    full_load: bool | None = None


def with_page_prices(settings: Settings, usd_per_1k_pages: Mapping[str, float]) -> Settings:
    """Each replaces all that parserig.toml says of that row's price."""
    given = {name: ModelPrices(per_1k_pages=price) for name, price in usd_per_1k_pages.items()}
    return replace(settings, prices=replace(settings.prices, models=settings.prices.models | given))


def per_1k_correct(usd_per_1k_pages: float | None, pages: int | None, correct: float | None) -> float | None:
    return usd_per_1k_pages * pages / correct if usd_per_1k_pages is not None and pages and correct else None


def _token_bill(prices: ModelPrices, used: Effort | Usage) -> float | None:
    """No input tokens means that the server did not count them."""
    if prices.input is None or prices.output is None or not used.input_tokens:
        return None
    cached, cached_price = used.cached_tokens or 0, prices.input if prices.cached_input is None else prices.cached_input
    fresh = used.input_tokens - cached
    return (fresh * prices.input + cached * cached_price + (used.output_tokens or 0) * prices.output) / 1e6


def _hourly_bill(own: ModelPrices, rates: Prices, effort: Effort) -> tuple[float, Basis] | None:
    if own.server_hour is not None and effort.seconds is not None:
        return own.server_hour * effort.seconds / _HOUR, "server rate"
    if effort.gpu_seconds is None or effort.cpu_seconds is None:
        return None
    cpu_bill = None if rates.cpu_hour is None else rates.cpu_hour * effort.cpu_seconds / _HOUR
    if not effort.gpu_seconds:
        return None if cpu_bill is None else (cpu_bill, "CPU rate")
    if rates.gpu_hour is None:
        return None
    gpu_bill = rates.gpu_hour * effort.gpu_seconds / _HOUR
    return (gpu_bill, "GPU rate") if cpu_bill is None else (gpu_bill + cpu_bill, "GPU and CPU rates")


def _price(own: ModelPrices, rates: Prices, effort: Effort) -> tuple[float | None, Basis | None]:
    """For 1,000 pages."""
    if own.input is not None:
        if (usd := _token_bill(own, effort)) is None or not effort.pages:
            return None, None
        basis: Basis = "token prices" if own.per_1k_pages is None else "page and token prices"
        return 1000 * usd / effort.pages + (own.per_1k_pages or 0), basis
    if own.per_1k_pages is not None:
        return own.per_1k_pages, "page price"
    bill = _hourly_bill(own, rates, effort)
    return (1000 * bill[0] / effort.pages, bill[1]) if bill and effort.pages else (None, None)


def cost_of(name: str, effort: Effort | None, correct: float | None, settings: Settings) -> Cost:
    """`correct` is the number of right answers in one pass."""
    effort = effort or Effort()
    pages = effort.pages

    def per_page(total: float | None) -> float | None:
        return total / pages if total is not None and pages else None

    usd, basis = _price(settings.prices.of(name), settings.prices, effort)
    return Cost(
        pages=pages,
        seconds_per_page=per_page(effort.seconds),
        gpu_seconds_per_page=per_page(effort.gpu_seconds),
        cpu_seconds_per_page=per_page(effort.cpu_seconds),
        tokens_per_page=per_page((effort.input_tokens or 0) + (effort.output_tokens or 0) or None),
        usd_per_1k_pages=usd,
        usd_per_1k_correct=per_1k_correct(usd, pages, correct),
        basis=basis,
        load_seconds=effort.load_seconds,
        hardware=effort.hardware,
        in_flight=effort.in_flight,
        concurrency=effort.concurrency,
        full_load=effort.full_load,
    )


def usage_cost(model: ModelIdentity, usage: Usage, settings: Settings) -> float | None:
    """A reader's or judge's dollars, from its token prices. Its seconds overlap, so no hourly rate applies."""
    return _token_bill(settings.prices.of(model.name), usage)
