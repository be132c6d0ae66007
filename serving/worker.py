"""The process that opens documents: tasks in on standard input, outcomes out, one JSON line each."""

import fcntl
import os
import pkgutil
import resource
import signal
import sys
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from parserig.core.errors import DocumentError
from parserig.core.records import Attempt, Outline
from parserig.serving.recipe import Picture

if TYPE_CHECKING:
    from parserig.core.render import Pages

START_SECONDS = 600


class Setup(Struct, frozen=True):
    timeout: float
    # As `module:name`: a library recipe's `start`, or a served recipe's `prepare`. With neither, pages are counted.
    start: str | None = None
    prepare: str | None = None
    settings: dict[str, Any] = {}
    threads: int = 1
    # A pipe that the rig holds open and never writes to.
    lifeline: int = -1


class Task(Struct):
    # Bytes, since a file name need not be valid UTF-8.
    path: bytes
    sha256: str
    page: int = 0


class Outcome(Struct):
    attempt: Attempt
    outline: Outline | None = None
    blank: bool | None = None
    picture: Picture | None = None


def _describe(error: Exception) -> str:
    text = str(error) if isinstance(error, DocumentError) else f"{type(error).__name__}: {error}"
    return text[:500].encode(errors="replace").decode()


def _start(setup: Setup) -> Callable[["Pages", int], Outcome]:
    if not (name := setup.start or setup.prepare):
        return lambda pages, _: Outcome(Attempt("", "stop", 0.0), outline=pages.outline())
    function = pkgutil.resolve_name(name)
    if setup.prepare:
        return lambda pages, index: Outcome(Attempt("", "stop", 0.0), picture=function(pages, index, setup.settings))
    engine = function(setup.settings, setup.threads)

    def read(pages: "Pages", index: int) -> Outcome:
        started, cpu_started = time.perf_counter(), time.process_time()
        raw = engine(pages, index)
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
        return Outcome(Attempt(raw, "stop", seconds, cpu_seconds=cpu_seconds), blank=pages.is_blank(index))

    return read


def main() -> None:
    # Libraries print to standard output, so the channel moves to a descriptor of its own.
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    setup = msgspec.json.decode(sys.stdin.buffer.readline(), type=Setup)
    # These default actions end the process even inside C code: SIGALRM when a page's time is up, and
    # on Linux SIGIO when the lifeline closes, however the rig ended.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(setup.lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(setup.lifeline, fcntl.F_SETFL, os.O_ASYNC)

    from parserig.core.render import open_pages

    open_latest = lru_cache(maxsize=1)(open_pages)
    signal.setitimer(signal.ITIMER_REAL, START_SECONDS)
    perform = _start(setup)

    for line in sys.stdin.buffer:
        task = msgspec.json.decode(line, type=Task)
        # From this line on, a death is the document's doing and not the installation's.
        channel.write(b"started\n")
        channel.flush()
        signal.setitimer(signal.ITIMER_REAL, setup.timeout)
        started = time.perf_counter()
        try:
            outcome = perform(open_latest(Path(os.fsdecode(task.path)), task.sha256), task.page)
        except Exception as error:
            outcome = Outcome(Attempt("", "error", time.perf_counter() - started, error=_describe(error)))
        signal.setitimer(signal.ITIMER_REAL, 0)
        channel.write(msgspec.json.encode(outcome) + b"\n")
        channel.flush()


if __name__ == "__main__":
    main()
