"""The one dispatcher: it staffs jobs with replicas, and hands out tasks as each replica has room."""

import math
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import dataclass, field
from itertools import groupby
from queue import Empty, SimpleQueue
from typing import Any

from parserig.core.errors import InstrumentError, counted
from parserig.core.origin import usable_cores
from parserig.core.progress import progress_bar, say
from parserig.core.settings import Settings
from parserig.serving.cluster.choice import count_gpus
from parserig.serving.cluster.jobs import Cluster, Job, Pool, ReplicaHandle, ReplicaLost, TransientError
from parserig.serving.cluster.local import LocalCluster

# A server that fails this many tasks in a row, retries and all, is down.
FAILURES_IN_A_ROW = 8
CORES_PER_SERVER = 2
_PATIENCE_SECONDS = 60
_CLOSE_SECONDS = 45


@dataclass(eq=False)
class _ReplicaState:
    """A replica, as the dispatcher sees it."""

    handle: ReplicaHandle
    is_placed: bool = False
    is_ready: bool = False
    closing: Future[Any] | None = None
    in_hand: int = 0
    # The rest of the group of tasks that it is on.
    claimed: deque[int] = field(default_factory=deque)


class _Run:
    """A job's progress."""

    def __init__(self, job: Job, tick: Callable[[], object]) -> None:
        self.job, self.tick = job, tick
        key = job.affinity
        groups = groupby(range(len(job.tasks)), (lambda index: key(job.tasks[index])) if key else None)
        self.waiting = deque(list(group) for _, group in groups)
        self.unfinished = len(job.tasks)
        self.replicas: list[_ReplicaState] = []
        self.most_replicas: float = 1 if job.pool == "driver" else math.inf
        self.peak_replicas = self.losses = self.failures_in_a_row = 0
        self.trouble: str | None = None

    @property
    def open_replicas(self) -> list[_ReplicaState]:
        return [replica for replica in self.replicas if not replica.closing]

    @property
    def wants_a_replica(self) -> bool:
        replicas = len(self.open_replicas)
        return bool(self.waiting) and replicas < self.most_replicas and self.unfinished > replicas * self.job.worth


class _Dispatcher:
    def __init__(self, runs: Sequence[_Run], cluster: Cluster, settings: Settings) -> None:
        self._runs, self._cluster, self._restarts = runs, cluster, settings.vllm.restarts
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        pools = {run.job.pool for run in runs}
        nodes = cluster.nodes() if pools != {"driver"} else []
        gpus = count_gpus(cluster, settings) if "gpu" in pools else 0
        cores = max(1, sum(node.cores for node in nodes) - gpus * CORES_PER_SERVER)
        workers = settings.workers or max(1, min(cores, sum(node.workers for node in nodes)))
        self._free: dict[Pool, int] = {"gpu": gpus, "cpu": workers, "cpu_server": 1, "driver": len(runs)}
        for run in runs:
            if run.job.memory and not settings.workers:
                run.most_replicas = max(1, sum(node.memory // run.job.memory for node in nodes))
        smallest = min((node.cores for node in nodes if node.cores), default=1)
        cpu_tasks = int(sum(min(run.unfinished, run.most_replicas) for run in runs if run.job.pool == "cpu"))
        self._cores: dict[Pool, int] = {
            # With fewer tasks or workers than cores, each gets several threads.
            "cpu": max(1, min(smallest, cores // max(1, min(workers, cpu_tasks)))),
            "gpu": max(1, min((node.cores // node.gpus for node in nodes if node.gpus), default=1)),
            "cpu_server": 1,
            "driver": usable_cores(),
        }

    def _when_done(self, future: Future[Any], handle: Callable[..., None], *arguments: object) -> None:
        future.add_done_callback(lambda _: self._events.put(lambda: handle(future, *arguments)))

    def _open_replicas(self) -> None:
        """Each job gets one replica before any gets a second."""
        while wanting := [
            run for run in self._runs if run.wants_a_replica and run.job.takes <= self._free[run.job.pool]
        ]:
            run = min(wanting, key=lambda each: len(each.replicas))
            # Keys stay in this process, and an endpoint on its loopback can't be reached from another node.
            cluster = LocalCluster() if run.job.pool == "driver" else self._cluster
            replica = _ReplicaState(cluster.open(run.job, self._cores[run.job.pool]))
            self._free[run.job.pool] -= run.job.takes
            run.replicas.append(replica)
            run.peak_replicas = max(run.peak_replicas, len(run.open_replicas))
            self._when_done(replica.handle.placed, self._on_placed, run, replica)

    def _deal(self, run: _Run) -> None:
        replicas = run.open_replicas
        # While every server boots, each prepares its first tasks. Later, one that boots must not hold any back.
        takers = [replica for replica in replicas if replica.is_ready] or [
            replica for replica in replicas if replica.is_placed
        ]
        room = min(run.job.window, math.ceil(len(run.job.tasks) / max(1, len(replicas))))
        for replica in takers:
            while replica.in_hand < room and (replica.claimed or run.waiting):
                if not replica.claimed:
                    replica.claimed.extend(run.waiting.popleft())
                index = replica.claimed.popleft()
                replica.in_hand += 1
                self._when_done(
                    replica.handle.call("perform", run.job.tasks[index]), self._on_result, run, replica, index
                )
        for replica in replicas:
            if not (replica.in_hand or run.waiting):
                self._close(run, replica)

    def _close(self, run: _Run, replica: _ReplicaState) -> None:
        if not replica.closing:
            if replica.claimed:
                run.waiting.appendleft(list(replica.claimed))
            replica.closing = _begin_closing(replica)
            self._when_done(replica.closing, lambda _: self._release_if_done(run, replica))

    def _release_if_done(self, run: _Run, replica: _ReplicaState) -> None:
        if replica in run.replicas and replica.closing and replica.closing.done() and not replica.in_hand:
            replica.handle.release()
            run.replicas.remove(replica)
            self._free[run.job.pool] += run.job.takes

    def _give_up(self, run: _Run, error: InstrumentError) -> None:
        run.trouble, run.most_replicas = str(error), 0
        for replica in run.open_replicas:
            self._close(run, replica)

    def _lose(self, run: _Run, replica: _ReplicaState, error: InstrumentError) -> None:
        """A crash is worth another try, a bounded number of times. A server that can't start is not."""
        self._close(run, replica)
        run.trouble = str(error)
        run.losses += 1
        if not isinstance(error, ReplicaLost) or run.losses > self._restarts * run.peak_replicas:
            run.most_replicas = len(run.open_replicas)
        if run.most_replicas:
            say(f"{run.job.name}: {error}\nGoing on with another server.")

    def _on_placed(self, future: Future[Any], run: _Run, replica: _ReplicaState) -> None:
        if not replica.closing:
            replica.is_placed = not future.exception()
            self._when_done(replica.handle.call("start") if replica.is_placed else future, self._on_ready, run, replica)

    def _on_ready(self, future: Future[Any], run: _Run, replica: _ReplicaState) -> None:
        if not replica.closing:
            try:
                future.result()
                replica.is_ready = True
            except InstrumentError as error:
                self._lose(run, replica, error)

    def _on_result(self, future: Future[Any], run: _Run, replica: _ReplicaState, index: int) -> None:
        replica.in_hand -= 1
        try:
            run.job.keep(index, future.result())
            run.unfinished, run.failures_in_a_row = run.unfinished - 1, 0
            run.tick()
        except InstrumentError as error:
            if replica.closing or isinstance(error, ReplicaLost):
                # To the back, so that a page that crashes servers lets the others finish first.
                run.waiting.append([index])
            if replica.closing:
                pass
            elif isinstance(error, ReplicaLost):
                self._lose(run, replica, error)
            elif isinstance(error, TransientError) and run.failures_in_a_row + 1 < FAILURES_IN_A_ROW:
                run.trouble, run.failures_in_a_row = str(error), run.failures_in_a_row + 1
            else:
                self._give_up(run, error)
        self._release_if_done(run, replica)

    def _next_event(self) -> Callable[[], None]:
        with suppress(Empty):
            return self._events.get(timeout=_PATIENCE_SECONDS)
        for run in self._runs:
            if run.replicas and not any(replica.is_placed for replica in run.replicas):
                say(f"{time.strftime('%X')} {run.job.name} is waiting for other jobs to free {self._cluster.name}")
        return lambda: None

    def run(self) -> None:
        try:
            self._open_replicas()
            while any(run.replicas for run in self._runs):
                self._next_event()()
                self._open_replicas()
                for run in self._runs:
                    self._deal(run)
        finally:
            replicas = [replica for run in self._runs for replica in run.replicas]
            wait([replica.closing or _begin_closing(replica) for replica in replicas], _CLOSE_SECONDS)
            for replica in replicas:
                replica.handle.release()


def _begin_closing(replica: _ReplicaState) -> Future[Any]:
    if replica.is_placed:
        return replica.handle.call("close")
    nothing_to_close: Future[Any] = Future()
    nothing_to_close.set_result(None)
    return nothing_to_close


def run_jobs(jobs: Sequence[Job], cluster: Cluster, settings: Settings) -> None:
    """Run all the jobs at once, as far as they go. One that can't finish gets a `fault` and stops no other."""
    with ExitStack() as bars:
        runs = [
            _Run(job, bars.enter_context(progress_bar(job.name, len(job.tasks), job.unit)).update)
            if job.unit
            else _Run(job, lambda: None)
            for job in jobs
            if job.tasks
        ]
        if runs:
            # Ray announces a dead actor on standard output, which is for results.
            with redirect_stdout(sys.stderr):
                _Dispatcher(runs, cluster, settings).run()
    for run in runs:
        if run.unfinished:
            left = counted(run.unfinished, run.job.unit or "request")
            run.job.fault = f"{run.job.name}: {left} not done: {run.trouble or f'{cluster.name} has no room for it'}"
