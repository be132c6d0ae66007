"""The one scheduler: it staffs jobs with stations, and hands out tasks as each station has room."""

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
from parserig.serving.cluster.jobs import Cluster, Job, PassingFault, Pool, Replica, StationLost
from parserig.serving.cluster.local import LocalCluster

# A server that fails this many tasks in a row, retries and all, is down.
FAILURES_IN_A_ROW = 8
CORES_PER_SERVER = 2
_PATIENCE_SECONDS = 60
_CLOSE_SECONDS = 45


@dataclass(eq=False)
class _Post:
    """A station, as the scheduler sees it."""

    replica: Replica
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
        self.posts: list[_Post] = []
        self.most_posts: float = 1 if job.pool == "driver" else math.inf
        self.peak_posts = self.losses = self.failures_in_a_row = 0
        self.trouble: str | None = None

    @property
    def open_posts(self) -> list[_Post]:
        return [post for post in self.posts if not post.closing]

    @property
    def wants_a_post(self) -> bool:
        posts = len(self.open_posts)
        return bool(self.waiting) and posts < self.most_posts and self.unfinished > posts * self.job.worth


class _Scheduler:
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
                run.most_posts = max(1, sum(node.memory // run.job.memory for node in nodes))
        smallest = min((node.cores for node in nodes if node.cores), default=1)
        cpu_tasks = int(sum(min(run.unfinished, run.most_posts) for run in runs if run.job.pool == "cpu"))
        self._cores: dict[Pool, int] = {
            # With fewer tasks or workers than cores, each gets several threads.
            "cpu": max(1, min(smallest, cores // max(1, min(workers, cpu_tasks)))),
            "gpu": max(1, min((node.cores // node.gpus for node in nodes if node.gpus), default=1)),
            "cpu_server": 1,
            "driver": usable_cores(),
        }

    def _when_done(self, future: Future[Any], handle: Callable[..., None], *arguments: object) -> None:
        future.add_done_callback(lambda _: self._events.put(lambda: handle(future, *arguments)))

    def _staff(self) -> None:
        """Each job gets one station before any gets a second."""
        while wanting := [run for run in self._runs if run.wants_a_post and run.job.takes <= self._free[run.job.pool]]:
            run = min(wanting, key=lambda each: len(each.posts))
            # Keys stay in this process, and an endpoint on its loopback can't be reached from another node.
            cluster = LocalCluster() if run.job.pool == "driver" else self._cluster
            post = _Post(cluster.open(run.job, self._cores[run.job.pool]))
            self._free[run.job.pool] -= run.job.takes
            run.posts.append(post)
            run.peak_posts = max(run.peak_posts, len(run.open_posts))
            self._when_done(post.replica.placed, self._on_placed, run, post)

    def _deal(self, run: _Run) -> None:
        posts = run.open_posts
        # While every server boots, each prepares its first tasks. Later, one that boots must not hold any back.
        takers = [post for post in posts if post.is_ready] or [post for post in posts if post.is_placed]
        room = min(run.job.window, math.ceil(len(run.job.tasks) / max(1, len(posts))))
        for post in takers:
            while post.in_hand < room and (post.claimed or run.waiting):
                if not post.claimed:
                    post.claimed.extend(run.waiting.popleft())
                index = post.claimed.popleft()
                post.in_hand += 1
                self._when_done(post.replica.call("perform", run.job.tasks[index]), self._on_result, run, post, index)
        for post in posts:
            if not (post.in_hand or run.waiting):
                self._close(run, post)

    def _close(self, run: _Run, post: _Post) -> None:
        if not post.closing:
            if post.claimed:
                run.waiting.appendleft(list(post.claimed))
            post.closing = _begin_closing(post)
            self._when_done(post.closing, lambda _: self._release_if_done(run, post))

    def _release_if_done(self, run: _Run, post: _Post) -> None:
        if post in run.posts and post.closing and post.closing.done() and not post.in_hand:
            post.replica.release()
            run.posts.remove(post)
            self._free[run.job.pool] += run.job.takes

    def _give_up(self, run: _Run, error: InstrumentError) -> None:
        run.trouble, run.most_posts = str(error), 0
        for post in run.open_posts:
            self._close(run, post)

    def _lose(self, run: _Run, post: _Post, error: InstrumentError) -> None:
        """A crash is worth another try, a bounded number of times. A server that can't start is not."""
        self._close(run, post)
        run.trouble = str(error)
        run.losses += 1
        if not isinstance(error, StationLost) or run.losses > self._restarts * run.peak_posts:
            run.most_posts = len(run.open_posts)
        if run.most_posts:
            say(f"{run.job.name}: {error}\nGoing on with another server.")

    def _on_placed(self, future: Future[Any], run: _Run, post: _Post) -> None:
        if not post.closing:
            post.is_placed = not future.exception()
            self._when_done(post.replica.call("start") if post.is_placed else future, self._on_ready, run, post)

    def _on_ready(self, future: Future[Any], run: _Run, post: _Post) -> None:
        if not post.closing:
            try:
                future.result()
                post.is_ready = True
            except InstrumentError as error:
                self._lose(run, post, error)

    def _on_result(self, future: Future[Any], run: _Run, post: _Post, index: int) -> None:
        post.in_hand -= 1
        try:
            run.job.keep(index, future.result())
            run.unfinished, run.failures_in_a_row = run.unfinished - 1, 0
            run.tick()
        except InstrumentError as error:
            if post.closing or isinstance(error, StationLost):
                # To the back, so that a page that crashes servers lets the others finish first.
                run.waiting.append([index])
            if post.closing:
                pass
            elif isinstance(error, StationLost):
                self._lose(run, post, error)
            elif isinstance(error, PassingFault) and run.failures_in_a_row + 1 < FAILURES_IN_A_ROW:
                run.trouble, run.failures_in_a_row = str(error), run.failures_in_a_row + 1
            else:
                self._give_up(run, error)
        self._release_if_done(run, post)

    def _next_event(self) -> Callable[[], None]:
        with suppress(Empty):
            return self._events.get(timeout=_PATIENCE_SECONDS)
        for run in self._runs:
            if run.posts and not any(post.is_placed for post in run.posts):
                say(f"{time.strftime('%X')} {run.job.name} is waiting for other jobs to free {self._cluster.name}")
        return lambda: None

    def run(self) -> None:
        try:
            self._staff()
            while any(run.posts for run in self._runs):
                self._next_event()()
                self._staff()
                for run in self._runs:
                    self._deal(run)
        finally:
            posts = [post for run in self._runs for post in run.posts]
            wait([post.closing or _begin_closing(post) for post in posts], _CLOSE_SECONDS)
            for post in posts:
                post.replica.release()


def _begin_closing(post: _Post) -> Future[Any]:
    if post.is_placed:
        return post.replica.call("close")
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
                _Scheduler(runs, cluster, settings).run()
    for run in runs:
        if run.unfinished:
            left = counted(run.unfinished, run.job.unit or "request")
            run.job.fault = f"{run.job.name}: {left} not done: {run.trouble or f'{cluster.name} has no room for it'}"
