"""Worker processes for a library parser. A crash or a hang costs one task, never the run."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import Self

import msgspec
import psutil

from parserig.core.errors import InstrumentError
from parserig.core.origin import usable_cores
from parserig.core.records import Attempt
from parserig.serving.recipe import LibraryRecipe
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
WORKER_MEMORY = 2 << 30
_STOP_SIGNALS = (-signal.SIGINT, -signal.SIGTERM, -signal.SIGHUP)


class _Worker:
    def __init__(self, recipe: LibraryRecipe, threads: int, timeout: float) -> None:
        self._timeout = timeout
        lifeline, self._lifeline = os.pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (closed in `close`)
        self.process = subprocess.Popen(
            # -P keeps the working folder off the import path.
            [sys.executable, "-P", "-m", "parserig.serving.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | _ENVIRONMENT | dict.fromkeys(_THREAD_VARIABLES, str(threads)),
            # Ctrl-C must not reach a worker, where it would look like a crash.
            start_new_session=True,
            pass_fds=[lifeline],
        )
        os.close(lifeline)
        start = f"{recipe.start.__module__}:{recipe.start.__qualname__}"
        self._send(Setup(start, dict(recipe.settings), threads, timeout, lifeline))

    def _send(self, message: object) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # the next read finds that it died
            self.process.stdin.write(msgspec.json.encode(message) + b"\n")
            self.process.stdin.flush()

    def perform(self, task: Task) -> Outcome:
        assert self.process.stdout
        self._send(task)
        if not self.process.stdout.readline():
            self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
            tail = self._log.read().decode(errors="replace")
            raise InstrumentError(f"the parser's worker could not start. Its log ends:\n{tail}")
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


class WorkerPool:
    """Starts workers on demand, so a run with nothing to do starts none."""

    def __init__(self, recipe: LibraryRecipe, workers: int | None, timeout: float) -> None:
        self._recipe = recipe
        # Where memory allows fewer workers than cores, each gets several threads.
        self._size = workers or max(1, min(usable_cores(), psutil.virtual_memory().available // WORKER_MEMORY))
        self._timeout = timeout
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._threads = 1
        self._stopping = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close_idle()

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _take_worker(self) -> _Worker:
        with self._lock:
            if self._stopping:
                raise InstrumentError("the run was stopped")
            worker = self._idle.pop() if self._idle else _Worker(self._recipe, self._threads, self._timeout)
            self._busy.add(worker)
            return worker

    def _perform(self, task: Task) -> Outcome:
        worker = self._take_worker()
        try:
            outcome = worker.perform(task)
        finally:
            with self._lock:
                self._busy.remove(worker)
                if worker.process.poll() is None:
                    self._idle.append(worker)
                else:
                    worker.close()
        if self._stopping and outcome.attempt.finish_reason == "crash":
            raise InstrumentError("the run was stopped")
        return outcome

    def run(self, tasks: Sequence[Task], keep: Callable[[Task, list[Outcome]], None]) -> None:
        """Call `keep` from a pool thread as each task ends, with the outcome of each try."""

        def finish(task: Task) -> None:
            outcomes = [self._perform(task)]
            if outcomes[0].attempt.finish_reason == "crash":
                # An earlier document may have damaged that process, so this one gets another.
                outcomes.append(self._perform(task))
            keep(task, outcomes)

        if not tasks:
            return
        # With fewer tasks than cores, each task gets several.
        threads = max(1, usable_cores() // min(self._size, len(tasks)))
        if threads != self._threads:
            self._close_idle()
            self._threads = threads
        with ThreadPoolExecutor(self._size) as executor:
            try:
                for future in as_completed([executor.submit(finish, task) for task in tasks]):
                    future.result()
            except BaseException:
                executor.shutdown(wait=False, cancel_futures=True)
                with self._lock:
                    self._stopping = True
                    for worker in self._busy:
                        worker.process.kill()
                raise
