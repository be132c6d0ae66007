"""What parsing took, as measured. It is stored, so add fields with defaults and change none."""

from collections.abc import Iterable, Sequence
from statistics import median

from msgspec import Struct

from parserig.core.parses import Parse, Spent

# A run begins and ends with empty slots, so none averages all of them.
FULL_LOAD = 0.75


class Effort(Struct, frozen=True):
    """Totals of one pass over a row's documents, with retries and failed pages. None is unknown."""

    pages: int | None = None
    # The time that one server, or one worker, was busy.
    seconds: float | None = None
    # Unknown at an endpoint.
    gpu_seconds: float | None = None
    # On the rig's machines. A server without a GPU counts as holding all the cores.
    cpu_seconds: float | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    # One start of a server or a worker, which is in none of the times above.
    load_seconds: float | None = None
    hardware: list[str] = []
    # The mean number of requests in flight while a server was busy, and the most that it was allowed.
    in_flight: float | None = None
    concurrency: int | None = None
    # None without a server.
    full_load: bool | None = None


def _hardware(spent: Spent) -> str:
    server, machine = spent.server, spent.hardware
    if server and not server.is_ours:
        return server.name
    if server and server.gpus:
        return f"{server.gpus} x {machine.gpu or 'GPU'}"
    return f"CPU, {machine.cores} cores"


def _server_cores(spent: Spent) -> int:
    return spent.hardware.cores if spent.server and spent.server.is_ours and not spent.server.gpus else 0


def effort_on(spent: Sequence[Spent]) -> Effort:
    """Of one page or more."""
    served = [(each, each.server) for each in spent if each.server]
    counts = [each.tokens for each in spent if each.tokens]
    tokens = [sum(kind) for kind in zip(*counts, strict=True)] if len(counts) == len(spent) else [None] * 3
    loads = {each.load_seconds for each in spent if each.load_seconds is not None}
    busy = sum(each.busy_seconds for each, _ in served)
    in_flight = sum(each.request_seconds for each, _ in served) / busy if busy else None
    concurrency = max((server.concurrency for _, server in served), default=None)
    gpu_seconds = sum((each.busy_seconds * server.gpus for each, server in served), 0.0)
    return Effort(
        pages=len(spent),
        seconds=sum(each.busy_seconds for each in spent),
        gpu_seconds=gpu_seconds if all(server.is_ours for _, server in served) else None,
        cpu_seconds=sum(each.cpu_seconds + each.busy_seconds * _server_cores(each) for each in spent),
        input_tokens=tokens[0],
        cached_tokens=tokens[1],
        output_tokens=tokens[2],
        load_seconds=median(loads) if loads else None,
        # A page that could not be drawn never reached the server.
        hardware=sorted({_hardware(each) for each in [each for each, _ in served] or spent}),
        in_flight=in_flight,
        concurrency=concurrency,
        full_load=in_flight >= FULL_LOAD * concurrency if in_flight and concurrency else None,
    )


def effort_of(parses: Iterable[Parse], pages: int | None = None) -> Effort:
    """Saved output has no measurements, and need not be split as its document is: only `pages` counts its pages."""
    every = [page for parse in parses for page in parse.pages]
    spent = [page.spent for page in every if page.spent]
    return effort_on(spent) if spent and len(spent) == len(every) else Effort(pages)
