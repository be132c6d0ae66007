"""What the dispatcher runs, and what it needs of a cluster."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from parserig.core.errors import InstrumentError

WORKER_MEMORY = 2 << 30

Pool = Literal["gpu", "cpu", "cpu_server", "driver"]
"""What a replica occupies: GPUs, a core, the one place for a server without a GPU, or nothing."""


class TransientError(InstrumentError):
    """One task got no answer. The others go on."""


class ReplicaLost(InstrumentError):
    """A server or an actor died. Its tasks go to another."""


@dataclass(frozen=True)
class Resources:
    """What a replica may use."""

    cores: int
    # As CUDA_VISIBLE_DEVICES spells them.
    gpus: tuple[str, ...] = ()


class Replica(Protocol):
    """One replica of a parser or model. It runs in this process or in a Ray actor, and is called from many threads."""

    def start(self) -> None: ...

    def perform(self, task: Any) -> Any:
        """May be called while `start` runs."""

    def close(self) -> None:
        """Release everything. Calls in progress end soon, with a result or an error."""


@dataclass
class Job:
    name: str
    # Must survive pickling.
    replica: Callable[[Resources], Replica]
    tasks: Sequence[Any]
    # Takes a task's index and its result, in the dispatcher's thread.
    keep: Callable[[int, Any], None]
    pool: Pool
    # How much of the pool each replica takes.
    takes: int = 1
    # The most tasks that a replica holds. This is the back-pressure.
    window: int = 1
    # A further replica is worth starting only for this many tasks.
    worth: int = 1
    # What each replica needs, in bytes, where that is more than WORKER_MEMORY.
    memory: int | None = None
    # Neighbouring tasks with the same key go to the same replica.
    affinity: Callable[[Any], Hashable] | None = None
    # For the progress bar. None shows none.
    unit: str | None = None
    # Why some tasks are left undone.
    fault: str | None = None


class ReplicaHandle(Protocol):
    """A handle on a replica."""

    # Done once the replica has its resources.
    @property
    def placed(self) -> Future[Any]: ...

    def call(self, method: str, *arguments: object) -> Future[Any]: ...

    def release(self) -> None: ...


@dataclass(frozen=True)
class Node:
    name: str
    cores: int
    memory: int
    gpus: int

    @property
    def workers(self) -> int:
        return min(self.cores, max(1, self.memory // WORKER_MEMORY))


class Cluster(Protocol):
    # For messages: "this machine" or "the Ray cluster".
    name: str

    def nodes(self) -> list[Node]: ...

    def open(self, job: Job, cores: int) -> ReplicaHandle: ...
