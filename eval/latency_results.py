"""The result of timing one document. It is stored, so add fields with defaults and change none."""

from msgspec import Struct

from parserig.core.origin import Origin
from parserig.eval.qa_track.results import Source


class LatencyRow(Struct):
    """Seconds for the whole document, without loading the model. A parser that failed in any call has no figures."""

    source: Source
    median: float | None = None
    p95: float | None = None
    fastest: float | None = None
    slowest: float | None = None
    # The sample standard deviation.
    spread: float | None = None
    # Each call's, in order.
    seconds: list[float] = []
    load_seconds: float | None = None
    hardware: list[str] = []
    # Over all calls: prompt tokens that the server said it took from a cache. None if it counts no tokens.
    cached_tokens: int | None = None
    # Calls with a page that was cut off, looped or came back empty.
    partial_calls: int = 0
    error: str | None = None


class LatencyResult(Struct):
    origin: Origin
    doc: str
    sha256: str
    pages: int
    calls: int
    parsers: dict[str, LatencyRow] = {}
    # If false, the rig's own fault left a parser untimed, and the last note says why.
    complete: bool = True
    notes: list[str] = []
