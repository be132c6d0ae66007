"""What the dispatcher runs, and what it needs of a cluster."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from parserig.core.errors import InstrumentError
from parserig.core.origin import Origin

WORKER_MEMORY = 2 << 30

Pool = Literal["gpu", "cpu", "cpu_server", "driver"]
"""What a replica occupies: GPUs, cores, the one place for a server without a GPU, or nothing."""


class TransientError(InstrumentError):
    """One task got no answer. The others go on."""


class RequestFailed(TransientError):
    """The request itself may be the cause, as it is not of a rate limit."""


class TimedOut(RequestFailed):
    pass


class ReplicaLost(InstrumentError):
    """A replica is of no more use. Its tasks go to another."""


class StartFailed(ReplicaLost):
    pass


class ServerCrashed(ReplicaLost):
    """It died or hung, and a task that it had may be the cause."""


class CanaryFailed(ReplicaLost):
    """It answers wrongly, so nothing that it has said since its last check can be trusted."""


@dataclass(frozen=True)
class Resources:
    """What a replica may use."""

    cores: int
    # As CUDA_VISIBLE_DEVICES spells them.
    gpus: tuple[str, ...] = ()


class Replica:
    """One copy of a parser or model. It runs in this process or in a Ray actor, and is called from many threads."""

    def window(self) -> int | None:
        """The most tasks that it holds, where its GPU makes that fewer than the job's."""
        return None

    def start(self) -> Origin | None:
        """A server's replica says what its answers come from."""
        return None

    def perform(self, task: Any) -> Any:
        """May be called while `start` runs."""
        raise NotImplementedError

    def check(self, witness: Any = None) -> None:
        """Raise unless its server passes the canary, and does `witness`, a task that has gone through before."""

    def close(self) -> None:
        """Release everything. Calls in progress end soon, with a result or an error."""


@dataclass
class Job:
    """Its functions, but for `replica`, are called in the dispatcher's thread."""

    name: str
    # Must survive pickling.
    replica: Callable[[Resources], Replica]
    tasks: Sequence[Any]
    # Takes a task's index and its result.
    keep: Callable[[int, Any], None]
    pool: Pool
    # How much of the pool each replica takes.
    takes: int = 1
    # The most tasks that a replica holds. This is the back-pressure.
    window: int = 1
    # A further replica is worth starting only for this many tasks.
    worth: int = 1
    # What each CPU worker needs, in bytes.
    memory: int = WORKER_MEMORY
    # Neighbouring tasks with the same key go to the same replica.
    affinity: Callable[[Any], Hashable] | None = None
    # For the progress bar. None shows none.
    unit: str | None = None
    # Whether a result is kept only once its replica has passed a later check.
    is_checked: bool = False
    # Removes what a replica that failed its check has stored of a task.
    discard: Callable[[int], None] = lambda _: None
    # Takes a task that fails by itself on a sound server. Without it, such a task is left undone.
    keep_failure: Callable[[int, InstrumentError, Origin], None] | None = None
    # Tasks of this kind that earlier runs have done.
    done_before: Sequence[Any] = ()
    document_of: Callable[[Any], Hashable] = lambda _: None
    # Why some tasks are left undone.
    fault: str | None = None


@dataclass(frozen=True)
class Claim:
    """What a cluster sets aside for one replica."""

    # How many threads the replica starts. Workers that the user asks for may share cores, and servers reserve none.
    threads: int
    cores: float = 0
    gpus: int = 0
    memory: int = 0


class ReplicaHandle(Protocol):
    # Done, with the replica's window, once it has its resources.
    @property
    def placed(self) -> Future[int | None]: ...

    def call(self, method: str, *arguments: object) -> Future[Any]: ...

    def release(self) -> None:
        """Give back its resources, or stop waiting for them."""


@dataclass(frozen=True)
class Node:
    name: str
    cores: int
    memory: int
    gpus: int


class Cluster(Protocol):
    # For messages: "this machine" or "the Ray cluster".
    name: str

    @property
    def may_grow(self) -> bool:
        """Whether nodes may join it when there is work for them."""

    def nodes(self) -> list[Node]: ...

    def open(self, job: Job, claim: Claim) -> ReplicaHandle:
        """The cluster queues the claim until it has room."""
