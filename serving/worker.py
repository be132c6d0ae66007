"""A library parser's process: tasks in on standard input, outcomes out, one JSON line each."""

import fcntl
import os
import pkgutil
import resource
import signal
import sys
import time
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from parserig.core.errors import DocumentError
from parserig.core.records import Attempt, Outline

if TYPE_CHECKING:
    from parserig.core.render import Pages
    from parserig.serving.recipe import Engine

START_SECONDS = 600


class Setup(Struct):
    start: str
    settings: dict[str, Any]
    threads: int
    timeout: float
    # A pipe that the rig holds open and never writes to.
    lifeline: int


class Task(Struct):
    # Bytes, since a file name need not be valid UTF-8.
    path: bytes
    sha256: str
    # None asks for the document's outline.
    page: int | None = None


class Outcome(Struct):
    attempt: Attempt
    outline: Outline | None = None
    blank: bool | None = None


def _describe(error: Exception) -> str:
    text = str(error) if isinstance(error, DocumentError) else f"{type(error).__name__}: {error}"
    return text[:500].encode(errors="replace").decode()


def _perform(task: Task, pages: "Pages", engine: "Engine | None") -> Outcome:
    if engine is None or task.page is None:
        return Outcome(Attempt("", "stop", 0.0), outline=pages.outline())
    started, cpu_started = time.perf_counter(), time.process_time()
    raw = engine(pages, task.page)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    return Outcome(Attempt(raw, "stop", seconds, cpu_seconds=cpu_seconds), blank=pages.is_blank(task.page))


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
    start_once = cache(lambda: pkgutil.resolve_name(setup.start)(setup.settings, setup.threads))

    for line in sys.stdin.buffer:
        task = msgspec.json.decode(line, type=Task)
        signal.setitimer(signal.ITIMER_REAL, START_SECONDS)
        engine = None if task.page is None else start_once()
        # From this line on, a death is the document's doing and not the installation's.
        channel.write(b"started\n")
        channel.flush()
        signal.setitimer(signal.ITIMER_REAL, setup.timeout)
        started = time.perf_counter()
        try:
            outcome = _perform(task, open_latest(Path(os.fsdecode(task.path)), task.sha256), engine)
        except Exception as error:
            outcome = Outcome(Attempt("", "error", time.perf_counter() - started, error=_describe(error)))
        signal.setitimer(signal.ITIMER_REAL, 0)
        channel.write(msgspec.json.encode(outcome) + b"\n")
        channel.flush()


if __name__ == "__main__":
    main()
