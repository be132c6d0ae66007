"""Worker processes. A crash or a hang costs one task, never the run."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from parserig.core.errors import InstrumentError
from parserig.core.records import Attempt
from parserig.core.settings import PASSWORD_VARIABLE
from parserig.serving.cluster.jobs import TransientError
from parserig.serving.workers.processes import end_of, users_environment
from parserig.serving.workers.worker import Outcome, Question, Setup, Task

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "ORT_INTRA_OP_NUM_THREADS",
)
_ENVIRONMENT = {
    # ONNX Runtime's official builds report to their maker unless told not to.
    "ORT_DISABLE_TELEMETRY": "1",
    # glibc keeps freed tensors for the next page. Mapping them afresh took a third of the time of OCR.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
}
_STOP_SIGNALS = (-signal.SIGINT, -signal.SIGTERM, -signal.SIGHUP)
_MOST_OPEN_QUESTIONS = 64
_LATE_SECONDS = 10
_GUEST_WORKER = Path(__file__).with_name("guest.py")

Answer = Callable[[Mapping[str, Any]], str]
"""Gives the reply to a client library's request. Many threads call it, and it must not raise."""


class _Worker:
    def __init__(self, setup: Setup) -> None:
        self._timeout, self._is_guest = setup.timeout, bool(setup.python)
        lifeline, self._lifeline = os.pipe()
        answers, to_worker = os.pipe()
        self._answers, self._answering = os.fdopen(to_worker, "wb"), threading.Lock()
        # -P keeps the working folder off the import path, and -I also what is meant for the rig's own Python.
        command = [setup.python, "-I", str(_GUEST_WORKER)] if setup.python else None
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (closed in `close`)
        # A worker that is killed can't remove the pages that it has written out, so we do.
        self._scratch = tempfile.TemporaryDirectory(prefix="parserig-", ignore_cleanup_errors=True)
        inherited = {name: value for name, value in users_environment().items() if name != PASSWORD_VARIABLE}
        inherited["TMPDIR"] = self._scratch.name
        self.process = subprocess.Popen(
            command or [sys.executable, "-P", "-m", "parserig.serving.workers.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=inherited | _ENVIRONMENT | dict.fromkeys(_THREAD_VARIABLES, str(setup.threads)) | setup.variables,
            # Ctrl-C must not reach a worker, where it would look like a crash.
            start_new_session=True,
            pass_fds=[lifeline, answers],
        )
        os.close(lifeline)
        os.close(answers)
        self._send(msgspec.structs.replace(setup, lifeline=lifeline, answers=answers))

    def _send(self, message: object) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # the next read finds that it died
            self.process.stdin.write(msgspec.json.encode(message) + b"\n")
            self.process.stdin.flush()

    def _reply(self, question: Question, answer: Answer) -> None:
        line = msgspec.json.encode((question.number, answer(question.request))) + b"\n"
        with self._answering, suppress(BrokenPipeError):
            self._answers.write(line)
            self._answers.flush()

    def _last_line(self, answer: Answer | None) -> bytes:
        """The outcome, after any questions. Cut short if the worker died."""
        assert self.process.stdout
        with ThreadPoolExecutor(_MOST_OPEN_QUESTIONS) as threads:
            while (line := self.process.stdout.readline()).startswith(b"?") and line.endswith(b"\n"):
                assert answer
                threads.submit(self._reply, msgspec.json.decode(line[1:], type=Question), answer)
        return line

    def perform(self, task: Task, answer: Answer | None) -> Outcome:
        assert self.process.stdout
        self._send(task)
        if not self.process.stdout.readline():
            raise InstrumentError(f"the parser's worker could not start. Its log ends:\n{end_of(self._log)}")
        started = time.perf_counter()
        line = self._last_line(answer)
        if line.endswith(b"\n"):
            return msgspec.json.decode(line, type=Outcome)
        status = self.process.wait()
        if status in _STOP_SIGNALS:
            raise InstrumentError("a parser's worker was told to stop. Finished pages are kept; run again")
        if status == -signal.SIGKILL and self._is_guest:
            raise TransientError("a worker was killed, most likely for want of memory; run again with fewer --workers")
        if status == -signal.SIGALRM and not answer and time.perf_counter() - started > self._timeout + _LATE_SECONDS:
            # The alarm came late, so the job was suspended and the page never had its time.
            raise TransientError("the run was suspended in the middle of a page; run again")
        if status == -signal.SIGALRM:
            error = f"no result within {self._timeout:g} s; raise page_timeout to try again"
            return Outcome(Attempt("", "timeout", self._timeout, error=error))
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Outcome(Attempt("", "crash", time.perf_counter() - started, error=f"the parser crashed ({cause})"))

    def close(self) -> None:
        self.process.kill()
        with suppress(BrokenPipeError):
            self.process.__exit__(None, None, None)
        with suppress(BrokenPipeError):
            self._answers.close()
        self._log.close()
        os.close(self._lifeline)
        self._scratch.cleanup()


def reference(function: Callable[..., object]) -> str:
    """The name by which a worker imports it."""
    return f"{function.__module__}:{function.__qualname__}"


class WorkerPool:
    """Starts workers on demand. Any thread may call it."""

    def __init__(self, setup: Setup, size: int = 1) -> None:
        self._setup = setup
        self._room = threading.Semaphore(size)
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._closed = False

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.process.kill()
            while self._idle:
                self._idle.pop().close()

    def _take_worker(self) -> _Worker:
        with self._lock:
            if self._closed:
                raise InstrumentError("the run was stopped")
            worker = self._idle.pop() if self._idle else _Worker(self._setup)
            self._busy.add(worker)
            return worker

    def _try(self, task: Task, answer: Answer | None) -> Outcome:
        worker = self._take_worker()
        try:
            outcome = worker.perform(task, answer)
        finally:
            with self._lock:
                self._busy.remove(worker)
                if worker.process.poll() is None and not self._closed:
                    self._idle.append(worker)
                else:
                    worker.close()
        if self._closed and outcome.attempt.finish_reason == "crash":
            raise InstrumentError("the run was stopped")
        return outcome

    def perform(self, task: Task, answer: Answer | None = None) -> list[Outcome]:
        """The outcome of each try."""
        with self._room:
            outcomes = [self._try(task, answer)]
            if outcomes[0].attempt.finish_reason == "crash":
                # An earlier document may have damaged that process, so this one gets another.
                outcomes.append(self._try(task, answer))
            return outcomes
