"""The process that opens documents: tasks in on standard input, outcomes out, one JSON line each."""

import base64
import fcntl
import os
import pkgutil
import resource
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from parserig.core.errors import DocumentError
from parserig.core.records import MAX_REPLY_BYTES, PAST_REPLY_LIMIT, Attempt, Outline
from parserig.serving.recipe import Ask, Picture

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
    # For a library in its own environment: that Python, and the variables to set for it.
    python: str | None = None
    variables: dict[str, str] = {}
    # A client library's `start`, and the pipe on which the answers to its questions come.
    client: str | None = None
    answers: int = -1
    # For PDFs. Standard input, unlike a command line, is hidden from other users.
    password: str | None = None


class Task(Struct):
    # Bytes, since a file name need not be valid UTF-8.
    path: bytes
    sha256: str
    page: int = 0
    # For a client library, the page as a `data:` URL.
    picture: str = ""
    # With one, the page is drawn as no cache has seen it.
    nonce: int = 0


class Question(Struct):
    """A client library's request. Its line begins with a question mark."""

    number: int
    request: dict[str, Any]


class Outcome(Struct):
    attempt: Attempt
    outline: Outline | None = None
    blank: bool | None = None
    picture: Picture | None = None
    load_seconds: float | None = None


class _Questions:
    """The page's clock stands still while the server has a question, since a slow server is not the parser's fault."""

    def __init__(self, channel: IO[bytes], setup: Setup) -> None:
        self._channel, self._lock, self._numbers = channel, threading.Lock(), count()
        self._open: dict[int, Future[str]] = {}
        self._seconds_left = 0.0
        threading.Thread(target=self._listen, args=(setup.answers,), daemon=True).start()

    def ask(self, request: Mapping[str, Any]) -> Future[str]:
        with self._lock:
            if not self._open:
                self._seconds_left = signal.setitimer(signal.ITIMER_REAL, 0)[0]
            number = next(self._numbers)
            answer = self._open[number] = Future()
            # From here on it can't be cancelled.
            answer.set_running_or_notify_cancel()
            self._channel.write(b"?" + msgspec.json.encode(Question(number, dict(request))) + b"\n")
            self._channel.flush()
        return answer

    def _listen(self, descriptor: int) -> None:
        for line in os.fdopen(descriptor, "rb"):
            number, text = msgspec.json.decode(line, type=tuple[int, str])
            with self._lock:
                self._open[number].set_result(text)
                del self._open[number]
                if not self._open:
                    signal.setitimer(signal.ITIMER_REAL, self._seconds_left)

    def settle(self) -> None:
        """A library that fails may leave questions open, whose answers must not start the clock between pages."""
        with self._lock:
            self._seconds_left = 0.0


def _refuse_the_network(event: str, arguments: tuple[Any, ...]) -> None:
    is_outward = event in ("socket.connect", "socket.sendto") and arguments[0].family != socket.AF_UNIX
    if is_outward or event in ("socket.getaddrinfo", "socket.gethostbyname"):
        raise PermissionError("parserig gives this library no network")


def _describe(error: Exception) -> str:
    text = str(error) if isinstance(error, DocumentError) else f"{type(error).__name__}: {error}"
    return text[:500].encode(errors="replace").decode()


def _cpu_seconds() -> float:
    """With the programs that it has run, since a user's parser may be a command."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class _Stopwatch:
    def __init__(self) -> None:
        self._started, self._cpu_started = time.perf_counter(), _cpu_seconds()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def attempt(self, raw: str = "", error: str | None = None) -> Attempt:
        reason = "stop" if error is None else "error"
        return Attempt(raw, reason, self.seconds, error=error, cpu_seconds=_cpu_seconds() - self._cpu_started)


def _timed(read: Callable[[], str]) -> Attempt:
    watch = _Stopwatch()
    raw = read()
    if len(raw) > MAX_REPLY_BYTES or len(raw.encode()) > MAX_REPLY_BYTES:
        raise DocumentError(f"the parser's output is {PAST_REPLY_LIMIT}")
    return watch.attempt(raw)


def _start_client(name: str, setup: Setup, ask: Ask) -> Callable[[Task], Outcome]:
    engine = pkgutil.resolve_name(name)(setup.settings, setup.threads, ask)
    return lambda task: Outcome(_timed(lambda: engine(base64.b64decode(task.picture.partition(",")[2]))))


def _start_on_documents(setup: Setup) -> Callable[[Task], Outcome]:
    from parserig.core.render import open_pages
    from parserig.serving.workers.uncached_pages import cold

    open_latest, perform = lru_cache(maxsize=1)(open_pages), _start(setup)

    def on_document(task: Task) -> Outcome:
        pages = open_latest(Path(os.fsdecode(task.path)), task.sha256, setup.password)
        return perform(cold(pages, task.nonce) if task.nonce else pages, task.page)

    return on_document


def _start(setup: Setup) -> Callable[["Pages", int], Outcome]:
    if not (name := setup.start or setup.prepare):
        return lambda pages, _: Outcome(Attempt("", "stop", 0.0), outline=pages.outline())
    function = pkgutil.resolve_name(name)

    def prepare(pages: "Pages", index: int) -> Outcome:
        watch = _Stopwatch()
        picture = function(pages, index, setup.settings)
        return Outcome(watch.attempt(), picture=picture)

    if setup.prepare:
        return prepare
    engine = function(setup.settings, setup.threads)
    return lambda pages, index: Outcome(_timed(lambda: engine(pages, index)), blank=pages.is_blank(index))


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

    if setup.python:
        sys.addaudithook(_refuse_the_network)
    signal.setitimer(signal.ITIMER_REAL, START_SECONDS)
    questions, loading = None, _Stopwatch()
    if setup.client:
        questions = _Questions(channel, setup)
        perform = _start_client(setup.client, setup, questions.ask)
    else:
        perform = _start_on_documents(setup)
    load_seconds = loading.seconds

    for line in sys.stdin.buffer:
        task = msgspec.json.decode(line, type=Task)
        # From this line on, a death is the document's doing and not the installation's.
        channel.write(b"started\n")
        channel.flush()
        signal.setitimer(signal.ITIMER_REAL, setup.timeout)
        watch = _Stopwatch()
        try:
            outcome = perform(task)
        except Exception as error:
            outcome = Outcome(watch.attempt(error=_describe(error)))
        outcome.load_seconds = load_seconds
        if questions:
            questions.settle()
        signal.setitimer(signal.ITIMER_REAL, 0)
        channel.write(msgspec.json.encode(outcome) + b"\n")
        channel.flush()


if __name__ == "__main__":
    main()
