"""Jobs that only open documents. Workers do it, as a bad file can crash MuPDF."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from parserig.core.documents import Document
from parserig.core.errors import InstrumentError
from parserig.core.records import Outline
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.serving.cluster.dispatcher import run_jobs
from parserig.serving.cluster.jobs import Job, Replica, Resources
from parserig.serving.cluster.local import LocalCluster
from parserig.serving.parse.page_cache import task_for
from parserig.serving.workers.pool import WorkerPool
from parserig.serving.workers.worker import Outcome, Setup, Task

WORKER_SECONDS = 300


class _WorkerReplica(Replica):
    def __init__(self, setup: Setup, _: Resources) -> None:
        self._worker = WorkerPool(setup)

    def perform(self, task: Task) -> Outcome:
        return self._worker.perform(task)[-1]

    def close(self) -> None:
        self._worker.close()


def worker_timeout(settings: Settings) -> float:
    return settings.page_timeout or WORKER_SECONDS


def run_in_workers(
    name: str, setup: Setup, tasks: Sequence[Task], keep: Callable[[int, Outcome], None], settings: Settings
) -> None:
    unit = "file" if len(tasks) > 500 else None
    replica = partial(_WorkerReplica, replace(setup, password=settings.password))
    job = Job(name, replica, tasks, keep, "cpu", window=2, worth=8, unit=unit)
    run_jobs([job], LocalCluster(), settings)
    if job.fault:
        raise InstrumentError(job.fault)


def find_outlines(documents: Iterable[Document], store: Store, settings: Settings) -> dict[str, Outline | str]:
    """By hash: each document's pages, or why it can't be opened."""
    distinct = {document.sha256: document for document in documents if not document.error}
    outlines: dict[str, Outline | str] = {sha256: outline for sha256 in distinct if (outline := store.outline(sha256))}
    tasks = [task_for(document) for sha256, document in distinct.items() if sha256 not in outlines]

    def keep(index: int, outcome: Outcome) -> None:
        outlines[tasks[index].sha256] = outcome.outline or str(outcome.attempt.error)
        if outcome.outline:
            store.put_outline(tasks[index].sha256, outcome.outline)

    run_in_workers("counting pages", Setup(worker_timeout(settings)), tasks, keep, settings)
    return outlines
