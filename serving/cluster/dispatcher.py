"""The one dispatcher: it asks the cluster for replicas, and feeds them tasks as each has room."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, redirect_stdout, suppress
from queue import Empty, SimpleQueue
from typing import Any

from parserig.core.progress import progress_bar, say
from parserig.core.settings import Settings
from parserig.serving.cluster.claims import claim_for, fits, pool_limits
from parserig.serving.cluster.job_run import JobRun
from parserig.serving.cluster.jobs import Cluster, Job
from parserig.serving.cluster.local import LocalCluster

_PATIENCE_SECONDS = 60
_CLOSE_SECONDS = 45


class _Dispatcher:
    def __init__(self, jobs: Sequence[Job], cluster: Cluster, settings: Settings, bars: ExitStack) -> None:
        self._cluster, self._node_seconds = cluster, settings.vllm.start_timeout
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._runs = [JobRun(job, settings.vllm.restarts, _progress(job, bars), self._when_done) for job in jobs]
        nodes = cluster.nodes() if any(job.pool != "driver" for job in jobs) else []
        self._limits = pool_limits(jobs, nodes, settings)
        self._claims = {run: claim_for(run.job, jobs, nodes, settings) for run in self._runs}
        gpus = int(min(self._limits["gpu"], sum(node.gpus for node in nodes)))
        self._expected = {run: _expected_replicas(run.job, jobs, gpus) for run in self._runs}
        self._without_node_since: dict[JobRun, float] = {}

    def _when_done(self, future: Future[Any], handle: Callable[..., None], *arguments: object) -> None:
        future.add_done_callback(lambda _: self._events.put(lambda: handle(future, *arguments)))

    def _may_ask(self, run: JobRun) -> bool:
        """Each job gets one replica before any gets a second."""
        rivals = [each for each in self._runs if each.job.pool == run.job.pool]
        if sum(len(each.replicas) * each.job.takes for each in rivals) + run.job.takes > self._limits[run.job.pool]:
            return False
        waiting = (each for each in rivals if each is not run and each.open_replicas and not each.placed)
        return not (run.open_replicas and any(each.job.takes <= run.job.takes for each in waiting))

    def _open_replicas(self) -> None:
        while wanting := [run for run in self._runs if run.wants_a_replica(self._expected[run]) and self._may_ask(run)]:
            run = min(wanting, key=lambda each: len(each.replicas))
            # Keys stay in this process, and an endpoint on its loopback can't be reached from another node.
            cluster = LocalCluster() if run.job.pool == "driver" else self._cluster
            run.add(cluster.open(run.job, self._claims[run]))

    def _report_waiting(self) -> None:
        for run in self._runs:
            name, cluster = run.job.name, self._cluster
            if run.placed or not run.open_replicas:
                self._without_node_since.pop(run, None)
            elif any(fits(self._claims[run], node) for node in cluster.nodes()):
                say(f"{time.strftime('%X')} {name} is waiting for other jobs to free {cluster.name}")
            elif time.monotonic() - self._without_node_since.setdefault(run, time.monotonic()) < self._node_seconds:
                say(f"{time.strftime('%X')} {name} is waiting for a node that can run it to join {cluster.name}")
            else:
                run.give_up(f"no node that can run it joined {cluster.name} in time (vllm.start_timeout)")

    def _next_event(self) -> Callable[[], None]:
        with suppress(Empty):
            return self._events.get(timeout=min(_PATIENCE_SECONDS, self._node_seconds))
        return self._report_waiting

    def run(self) -> None:
        try:
            self._open_replicas()
            while any(run.replicas for run in self._runs):
                self._next_event()()
                self._open_replicas()
                for run in self._runs:
                    run.deal(self._expected[run])
        finally:
            for run in self._runs:
                for replica in run.open_replicas:
                    run.close(replica)
            replicas = [replica for run in self._runs for replica in run.replicas]
            wait([replica.closing for replica in replicas if replica.closing], _CLOSE_SECONDS)
            # Those that still wait go first, or they would be given what the others free.
            for replica in sorted(replicas, key=lambda each: each.is_placed):
                replica.handle.release()
        for run in self._runs:
            run.finish()


def _expected_replicas(job: Job, jobs: Sequence[Job], gpus: int) -> int:
    """Those that start together, if the jobs share the GPUs evenly."""
    if job.pool != "gpu":
        return 1
    own_gpus = gpus // sum(each.pool == "gpu" for each in jobs)
    return max(1, min(own_gpus // job.takes, math.ceil(len(job.tasks) / job.worth)))


def _progress(job: Job, bars: ExitStack) -> Callable[[int], object]:
    return bars.enter_context(progress_bar(job.name, len(job.tasks), job.unit)).update if job.unit else lambda _: None


def run_jobs(jobs: Sequence[Job], cluster: Cluster, settings: Settings) -> None:
    """Run all the jobs at once, as far as they go. One that can't finish gets a `fault` and stops no other."""
    if jobs := [job for job in jobs if job.tasks]:
        # Ray announces a dead actor on standard output, which is for results.
        with ExitStack() as bars, redirect_stdout(sys.stderr):
            _Dispatcher(jobs, cluster, settings, bars).run()
