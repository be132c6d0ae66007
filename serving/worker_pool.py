"""Worker processes. A crash or a hang costs one task, never the run."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from parserig.core.errors import InstrumentError
from parserig.core.records import Attempt
from parserig.serving.processes import end_of
from parserig.serving.worker import Outcome, Setup, Task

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


class _Worker:
    def __init__(self, setup: Setup) -> None:
        self._timeout = setup.timeout
        lifeline, self._lifeline = os.pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (closed in `close`)
        self.process = subprocess.Popen(
            # -P keeps the working folder off the import path.
            [sys.executable, "-P", "-m", "parserig.serving.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | _ENVIRONMENT | dict.fromkeys(_THREAD_VARIABLES, str(setup.threads)),
            # Ctrl-C must not reach a worker, where it would look like a crash.
            start_new_session=True,
            pass_fds=[lifeline],
        )
        os.close(lifeline)
        self._send(msgspec.structs.replace(setup, lifeline=lifeline))

    def _send(self, message: object) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # the next read finds that it died
            self.process.stdin.write(msgspec.json.encode(message) + b"\n")
            self.process.stdin.flush()

    def perform(self, task: Task) -> Outcome:
        assert self.process.stdout
        self._send(task)
        if not self.process.stdout.readline():
            raise InstrumentError(f"the parser's worker could not start. Its log ends:\n{end_of(self._log)}")
        started = time.perf_counter()
        line = self.process.stdout.readline()
        if line.endswith(b"\n"):
            return msgspec.json.decode(line, type=Outcome)
        status = self.process.wait()
        if status in _STOP_SIGNALS:
            raise InstrumentError("a parser's worker was told to stop. Finished pages are kept; run again")
        if status == -signal.SIGALRM:
            error = f"no result within {self._timeout:g} s; raise page_timeout to try again"
            return Outcome(Attempt("", "timeout", self._timeout, error=error))
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Outcome(Attempt("", "crash", time.perf_counter() - started, error=f"the parser crashed ({cause})"))

    def close(self) -> None:
        self.process.kill()
        with suppress(BrokenPipeError):
            self.process.__exit__(None, None, None)
        self._log.close()
        os.close(self._lifeline)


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

    def _try(self, task: Task) -> Outcome:
        worker = self._take_worker()
        try:
            outcome = worker.perform(task)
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

    def perform(self, task: Task) -> list[Outcome]:
        """The outcome of each try."""
        with self._room:
            outcomes = [self._try(task)]
            if outcomes[0].attempt.finish_reason == "crash":
                # An earlier document may have damaged that process, so this one gets another.
                outcomes.append(self._try(task))
            return outcomes
