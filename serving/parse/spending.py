"""From a stored page's attempts to what the page took."""

from parserig.core.parses import Spent
from parserig.core.records import Attempt, PageRecord
from parserig.serving.recipe import PAGE_STAGE


def _cpu_seconds(attempt: Attempt) -> float:
    """A worker that crashed or hung could not say. It held a core all that time."""
    return attempt.seconds if attempt.cpu_seconds is None else attempt.cpu_seconds


def _tokens(requests: list[Attempt]) -> tuple[int, int, int] | None:
    if any(not each.input_tokens and each.error is None for each in requests):
        return None
    return (
        sum(each.input_tokens for each in requests),
        sum(each.cached_tokens for each in requests),
        sum(each.output_tokens for each in requests),
    )


def spent_on(record: PageRecord) -> Spent:
    attempts, hardware, server = record.attempts, record.origin.hardware, record.origin.server
    if not server:
        seconds = sum(each.seconds for each in attempts)
        return Spent(seconds, seconds, sum(map(_cpu_seconds, attempts)), hardware, load_seconds=record.load_seconds)
    requests = [each for each in attempts if each.stage != PAGE_STAGE]
    # A library's own attempt spans the requests that it made.
    spanning = [each for each in attempts if each.stage == PAGE_STAGE]
    drawing = [record.drawing] if record.drawing else []
    return Spent(
        seconds=sum(each.seconds for each in drawing + (spanning or requests)) - record.overlap_seconds,
        busy_seconds=sum(each.server_seconds or 0.0 for each in requests),
        cpu_seconds=sum(map(_cpu_seconds, drawing + spanning)),
        hardware=hardware,
        server=server,
        request_seconds=sum(each.seconds for each in requests),
        tokens=_tokens(requests),
        load_seconds=server.load_seconds,
    )
