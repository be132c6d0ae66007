"""When a task's failure is its own, and not a sign of something wider."""

from collections.abc import Hashable, Iterable
from typing import Any

from parserig.core.errors import InstrumentError
from parserig.core.origin import Origin
from parserig.serving.cluster.jobs import Job

# Where so many more documents fail than succeed, trying the rest would only waste time.
MOST_FAILING_BEYOND_SUCCESSES = 3


class Blame:
    """It counts documents, since the pages or questions of one fail together."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._succeeded: set[Hashable] = set(map(job.document_of, job.done_before))
        self._failing: set[Hashable] = set()
        # Shown to fail alone, and not yet stored as such.
        self.pending: dict[int, tuple[InstrumentError, Origin]] = {}
        # A task that is known to go through.
        self.witness: Any = job.done_before[-1] if job.done_before else None

    def note_success(self, task: Any) -> None:
        if task is not None:
            self.witness = task
            self._succeeded.add(self._job.document_of(task))

    def note_failure(self, index: int, task: Any, error: InstrumentError, origin: Origin) -> None:
        self.pending[index] = error, origin
        self._failing.add(self._job.document_of(task))

    @property
    def is_hopeless(self) -> bool:
        return len(self._failing) > len(self._succeeded) + MOST_FAILING_BEYOND_SUCCESSES

    def take_settled(self, doubted: Iterable[Any]) -> dict[int, tuple[InstrumentError, Origin]]:
        """The pending failures, if as many documents succeed as fail, even should all the doubted tasks fail too.

        A job of one task has only the canary to set against it.
        """
        failing = self._failing | set(map(self._job.document_of, doubted))
        if len(failing) > max(len(self._succeeded), len(self._job.tasks) == 1):
            return {}
        settled, self.pending = self.pending, {}
        return settled
