"""One job's progress: which replica gets which task, which results stand, and whose fault a failure is."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from parserig.core.errors import InstrumentError, counted
from parserig.core.origin import Origin
from parserig.core.progress import say
from parserig.serving.cluster.blame import Blame
from parserig.serving.cluster.jobs import (
    CanaryFailed,
    Job,
    ReplicaHandle,
    ReplicaLost,
    RequestFailed,
    ServerCrashed,
    StartFailed,
    TimedOut,
    TransientError,
)
from parserig.serving.cluster.task_queue import SUSPECTS_AT_ONCE, Stage, TaskQueue

# After so many failed tasks in a row, a server is checked, or taken to be too busy.
FAILURES_IN_A_ROW = 8
# A server that passes its checks, yet fails so many more tasks than it does, is at fault all the same.
MOST_DOUBTED = 100
# The results between two checks. They start few, so that a server that soon goes bad still gets work done.
FIRST_CHECK, LONGEST_UNCHECKED = 8, 32
TASKS_THAT_RENEW_RESTARTS = 200
# Finding the task that crashes servers takes several more crashes, which count as this much of a restart.
SHARE_OF_A_SUSPECTS_CRASH = 0.25

WhenDone = Callable[..., None]
"""Has the dispatcher's thread call a function with a future, once that is done, and with further arguments."""


@dataclass(eq=False)
class ReplicaState:
    handle: ReplicaHandle
    window: int = 0
    is_ready: bool = False
    origin: Origin | None = None
    closing: Future[Any] | None = None
    loss: InstrumentError | None = None
    # Whether it has failed a check, so that its unchecked results are worth nothing.
    is_unsound: bool = False
    stage: Stage = Stage.FRESH
    dealt: int = 0
    in_hand: int = 0
    has_succeeded: bool = False
    failed: set[int] = field(default_factory=set)
    # The rest of the group of tasks that it is on.
    claimed: deque[int] = field(default_factory=deque)
    # Results that wait for a check, by task, and how many have passed one.
    unchecked: dict[int, Any] = field(default_factory=dict)
    checked: int = 0
    is_checking: bool = False
    needs_check: bool = False
    failed_since_check: bool = False
    # The task that has just failed alone. The next check says whose fault that was.
    on_trial: tuple[int, InstrumentError] | None = None

    @property
    def is_placed(self) -> bool:
        return self.window > 0


class JobRun:
    def __init__(self, job: Job, restarts: int, advance: Callable[[int], object], when_done: WhenDone) -> None:
        self.job, self._restarts, self._advance, self._when_done = job, restarts, advance, when_done
        self.replicas: list[ReplicaState] = []
        self._queue = TaskQueue(job)
        self._most_replicas: float = 1 if job.pool == "driver" else math.inf
        self._done = self._peak_replicas = self._failed_starts = self._failures_in_a_row = 0
        self._losses = 0.0
        self._blame = Blame(job)
        # As they were dealt, until they are done. A job may withdraw a task that it no longer wants.
        self._dealt: dict[int, Any] = {}
        self._trouble = "it could not be started"

    @property
    def open_replicas(self) -> list[ReplicaState]:
        return [replica for replica in self.replicas if not replica.closing]

    @property
    def placed(self) -> int:
        return sum(replica.is_placed for replica in self.open_replicas)

    def wants_a_replica(self, expected_replicas: int) -> bool:
        """Beyond those expected, it waits for no more than it has, so that it queues little where there is no room."""
        if not self._queue:
            return False
        count, placed = len(self.open_replicas), self.placed
        may_wait = count < expected_replicas or count - placed < max(1, placed)
        return may_wait and count < self._most_replicas and self._is_worth(count + 1)

    def _is_worth(self, replicas: int) -> bool:
        held = sum(len(replica.unchecked) for replica in self.replicas)
        return len(self.job.tasks) - self._done - len(self._blame.pending) - held > (replicas - 1) * self.job.worth

    def add(self, handle: ReplicaHandle) -> None:
        self.replicas.append(replica := ReplicaState(handle))
        self._when_done(handle.placed, self._on_placed, replica)

    def deal(self, expected_replicas: int) -> None:
        """Give each replica the tasks that it has room for, check those that are due, and close the idle."""
        replicas = self.open_replicas
        ready = [replica for replica in replicas if replica.is_ready]
        share = math.ceil(len(self.job.tasks) / max(1, self.placed, 0 if ready else expected_replicas))
        if ready and not any(replica.in_hand for replica in self.replicas):
            self._queue.isolate_few_suspects()
        for replica in replicas:
            stage = replica.stage if replica.in_hand or replica.claimed else self._queue.next_stage(not replica.dealt)
            # While every server boots, each prepares its first tasks. Later, one that boots must not hold any back.
            may_take = replica.is_ready or (replica.is_placed and not ready and stage is Stage.FRESH)
            if stage is not None and may_take:
                self._fill(replica, stage, share)
            is_wanted = replica.is_placed or len(replicas) <= expected_replicas or self._is_worth(self.placed + 1)
            is_idle = stage is None or not is_wanted
            is_due = len(replica.unchecked) >= min(max(FIRST_CHECK, replica.checked), LONGEST_UNCHECKED)
            if replica.is_checking:
                continue
            if replica.needs_check or is_due or (is_idle and replica.unchecked):
                self._check(replica)
            elif is_idle:
                self.close(replica)

    def _fill(self, replica: ReplicaState, stage: Stage, share: int) -> None:
        room = min(replica.window, {Stage.FRESH: share, Stage.SUSPECT: SUSPECTS_AT_ONCE}.get(stage, 1))
        if stage is not Stage.FRESH and not replica.in_hand:
            # A trial shows nothing unless the server was sound before it.
            replica.needs_check |= replica.failed_since_check
            if replica.needs_check or replica.is_checking:
                return
        replica.stage = stage
        while replica.in_hand < room:
            if not replica.claimed:
                replica.claimed.extend(self._queue.take(stage))
            if not replica.claimed:
                return
            index = replica.claimed.popleft()
            replica.in_hand, replica.dealt = replica.in_hand + 1, replica.dealt + 1
            self._dealt[index] = self.job.tasks[index]
            self._when_done(replica.handle.call("perform", self._dealt[index]), self._on_result, replica, index)

    def _check(self, replica: ReplicaState) -> None:
        replica.is_checking, replica.needs_check, replica.failed_since_check = True, False, False
        # The canary is small, and cached. Unless one task alone has failed here among others, real work must pass too.
        is_lone_failure = replica.has_succeeded and len(replica.failed) == 1
        witness = self._blame.witness if replica.on_trial and not is_lone_failure else None
        self._when_done(replica.handle.call("check", witness), self._on_checked, replica, list(replica.unchecked))

    def _on_placed(self, future: Future[int | None], replica: ReplicaState) -> None:
        if replica.closing:
            return
        try:
            replica.window = future.result() or self.job.window
        except InstrumentError as error:
            self._lose(replica, error)
            return
        self._peak_replicas = max(self._peak_replicas, self.placed)
        self._when_done(replica.handle.call("start"), self._on_ready, replica)

    def _on_ready(self, future: Future[Origin | None], replica: ReplicaState) -> None:
        if not replica.closing:
            try:
                replica.origin, replica.is_ready = future.result(), True
            except InstrumentError as error:
                self._lose(replica, error)

    def _on_checked(self, future: Future[None], replica: ReplicaState, indexes: list[int]) -> None:
        replica.is_checking = False
        if replica.closing:
            return
        try:
            future.result()
        except InstrumentError as error:
            replica.is_unsound = True
            self._lose(replica, error)
            return
        self._failures_in_a_row, replica.checked = 0, replica.checked + len(indexes)
        self._keep({index: replica.unchecked.pop(index) for index in indexes})
        if replica.on_trial and not replica.failed_since_check:
            (index, failure), replica.on_trial = replica.on_trial, None
            self._note_guilt(replica, index, failure)

    def _on_result(self, future: Future[Any], replica: ReplicaState, index: int) -> None:
        replica.in_hand -= 1
        try:
            result = future.result()
        except InstrumentError as error:
            self._on_failure(replica, index, error)
        else:
            self._failures_in_a_row, replica.has_succeeded = 0, True
            self._advance(1)
            replica.unchecked[index] = result
            if replica.closing or not self.job.is_checked:
                self._settle(replica)
        self._release_if_done(replica)

    def _on_failure(self, replica: ReplicaState, index: int, error: InstrumentError) -> None:
        replica.is_unsound |= isinstance(error, CanaryFailed)
        if replica.closing:
            self._after_loss(replica, index)
        elif isinstance(error, ReplicaLost):
            self._lose(replica, error, index)
        elif isinstance(error, RequestFailed) and self.job.keep_failure:
            self._trouble, replica.failed_since_check = str(error), True
            self._failures_in_a_row += 1
            replica.failed.add(index)
            if replica.stage >= Stage.ALONE:
                replica.on_trial = index, error
            else:
                self._queue.put(Stage(replica.stage + 1), index)
            is_alarming = isinstance(error, TimedOut) or self._failures_in_a_row >= FAILURES_IN_A_ROW
            replica.needs_check |= is_alarming or bool(replica.on_trial)
            if len(self._queue.doubted) > self._successes + MOST_DOUBTED + self.job.window:
                self.give_up(str(error))
        elif isinstance(error, TransientError) and self._failures_in_a_row + 1 < FAILURES_IN_A_ROW:
            self._trouble, self._failures_in_a_row = str(error), self._failures_in_a_row + 1
        else:
            self.give_up(str(error))

    @property
    def _successes(self) -> int:
        return len(self.job.done_before) + self._done

    def _after_loss(self, replica: ReplicaState, index: int) -> None:
        """Where a task goes that a closing replica had."""
        stage = replica.stage
        if isinstance(replica.loss, CanaryFailed):
            stage = max(stage, Stage.SUSPECT)
        elif isinstance(replica.loss, ServerCrashed):
            if stage >= Stage.ALONE and replica.dealt == 1:
                self._note_guilt(replica, index, replica.loss)
                return
            stage = Stage(stage + 1)
        self._queue.put(stage, index)

    def _note_guilt(self, replica: ReplicaState, index: int, error: InstrumentError) -> None:
        assert replica.origin
        self._blame.note_failure(index, self._dealt[index], error, replica.origin)
        self._queue.skip_neighbours()
        self._advance(1)
        self._keep({})
        if self._blame.is_hopeless:
            self.give_up(str(error))
        elif isinstance(error, ServerCrashed) and self._successes:
            # Those crashes are explained.
            self._losses = 0

    def _keep(self, results: dict[int, Any]) -> None:
        """These, and any failures that enough successes now show to be their tasks' own."""
        try:
            for index, result in results.items():
                self.job.keep(index, result)
                self._blame.note_success(self._dealt.pop(index))
                self._done += 1
            if self.job.keep_failure and self._blame.pending:
                doubted = (self._dealt[index] for index in self._queue.doubted)
                for index, (error, origin) in self._blame.take_settled(doubted).items():
                    self.job.keep_failure(index, error, origin)
                    self._done += 1
        except InstrumentError as error:
            self.give_up(str(error))

    def _settle(self, replica: ReplicaState) -> None:
        """For results that no check will follow. They stand, unless the server has failed one."""
        results, replica.unchecked = replica.unchecked, {}
        if not replica.is_unsound:
            self._keep(results)
            return
        for index in results:
            self.job.discard(index)
            self._queue.put(Stage.SUSPECT, index)
        self._advance(-len(results))

    def _lose(self, replica: ReplicaState, error: InstrumentError, index: int | None = None) -> None:
        """Another server is worth a try, a bounded number of times."""
        if isinstance(error, ServerCrashed) and not (replica.is_ready and self.job.keep_failure):
            error = ReplicaLost(str(error))
        replica.loss, self._trouble = error, str(error)
        self._failed_starts += isinstance(error, StartFailed)
        if not isinstance(error, StartFailed):
            is_expected = isinstance(error, ServerCrashed) and replica.stage is not Stage.FRESH and self._successes
            self._losses += SHARE_OF_A_SUSPECTS_CRASH if is_expected else 1
        self.close(replica)
        if index is not None:
            self._after_loss(replica, index)
        allowed = self._restarts * (max(1, self._peak_replicas) + self._done // TASKS_THAT_RENEW_RESTARTS)
        is_replaceable = isinstance(error, ReplicaLost) and self.job.pool != "driver"
        if not is_replaceable or max(self._losses, self._failed_starts) > allowed:
            self._most_replicas = min(self._most_replicas, self.placed)
            for waiting in [each for each in self.open_replicas if not each.is_placed]:
                self.close(waiting)
        if self._most_replicas:
            say(f"{self.job.name}: {error}\nGoing on with another server.")

    def give_up(self, trouble: str) -> None:
        self._trouble, self._most_replicas = trouble, 0
        for replica in self.open_replicas:
            self.close(replica)

    def close(self, replica: ReplicaState) -> None:
        if replica.closing:
            return
        replica.closing = replica.handle.call("close") if replica.is_placed else Future()
        if not replica.is_placed:
            replica.closing.set_result(None)
        self._when_done(replica.closing, lambda _: self._release_if_done(replica))
        self._queue.put(replica.stage, *replica.claimed)
        self._settle(replica)
        if replica.on_trial:
            self._after_loss(replica, replica.on_trial[0])

    def _release_if_done(self, replica: ReplicaState) -> None:
        if replica in self.replicas and replica.closing and replica.closing.done() and not replica.in_hand:
            replica.handle.release()
            self.replicas.remove(replica)

    def finish(self) -> None:
        job = self.job
        if left := len(job.tasks) - self._done:
            wider = (
                ". More documents fail than succeed, so the fault is not taken to be theirs"
                if self._blame.pending
                else ""
            )
            job.fault = f"{job.name}: {counted(left, job.unit or 'request')} not done: {self._trouble}{wider}"
