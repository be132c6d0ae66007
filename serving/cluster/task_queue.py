"""A job's waiting tasks. Those that met a failure are tried in ever smaller company, until the cause stands alone."""

from collections import deque
from enum import IntEnum
from itertools import groupby

from parserig.serving.cluster.jobs import Job

SUSPECTS_AT_ONCE = 8


class Stage(IntEnum):
    """A replica holds tasks of one stage at a time."""

    FRESH = 0
    # It failed, or its server did, among many others.
    SUSPECT = 1
    ALONE = 2
    # It was alone when its server crashed. Only a server that has had no other task can show it to be the cause.
    FIRST = 3


class TaskQueue:
    def __init__(self, job: Job) -> None:
        key = job.affinity
        groups = groupby(range(len(job.tasks)), (lambda index: key(job.tasks[index])) if key else None)
        self._groups: dict[Stage, deque[list[int]]] = {stage: deque() for stage in Stage}
        self._groups[Stage.FRESH].extend(list(group) for _, group in groups)

    def __bool__(self) -> bool:
        return any(self._groups.values())

    @property
    def doubted(self) -> list[int]:
        stages = (stage for stage in Stage if stage is not Stage.FRESH)
        return [index for stage in stages for group in self._groups[stage] for index in group]

    def next_stage(self, is_new_server: bool) -> Stage | None:
        """For a replica that has nothing in hand. Fresh tasks go ahead, so that a bad one holds none of them up."""
        if is_new_server and self._groups[Stage.FIRST]:
            return Stage.FIRST
        return next((stage for stage in (Stage.FRESH, Stage.SUSPECT, Stage.ALONE) if self._groups[stage]), None)

    def isolate_few_suspects(self) -> None:
        """Trying so few together would only cost another time-out or restart."""
        suspects = self._groups[Stage.SUSPECT]
        if not self._groups[Stage.FRESH] and len(suspects) <= SUSPECTS_AT_ONCE:
            self._groups[Stage.ALONE].extend(suspects)
            suspects.clear()

    def take(self, stage: Stage) -> list[int]:
        """The next tasks that belong together. Empty when there are none."""
        groups = self._groups[stage]
        return groups.popleft() if groups else []

    def put(self, stage: Stage, *indexes: int) -> None:
        if indexes:
            self._groups[stage].append(list(indexes))

    def skip_neighbours(self) -> None:
        """A bad task's neighbours are the likeliest to be bad, so the other end goes next."""
        self._groups[Stage.ALONE].reverse()
