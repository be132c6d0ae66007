"""The dispatcher by itself, with scripted replicas on a pretend machine."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parserig.core.origin import origin_now
from parserig.core.settings import Settings, VllmSettings
from parserig.serving.cluster.claims import claim_for, pool_limits
from parserig.serving.cluster.dispatcher import run_jobs
from parserig.serving.cluster.jobs import (
    CanaryFailed,
    Job,
    Node,
    Replica,
    ReplicaLost,
    RequestFailed,
    ServerCrashed,
    StartFailed,
    TransientError,
)
from parserig.serving.cluster.local import LocalCluster

GIB = 1 << 30


def machine(gpus=1, cores=8, memory=64 * GIB, may_grow=False):
    cluster = LocalCluster()
    cluster._gpus, cluster._node = [str(number) for number in range(gpus)], Node("n", cores, memory, gpus)
    cluster.may_grow = may_grow
    return cluster


@dataclass
class Model:
    """Tasks are numbers, and the right result is the double. It records all that happens to its servers."""

    fails: frozenset = frozenset()
    crashes: frozenset = frozenset()
    # For each server in turn: how many tasks it does before it answers wrongly, or dies of no task's fault.
    spoils_after: tuple = ()
    dies_after: tuple = ()
    # It then fails every task, and still passes the canary.
    sickens_after: tuple = ()
    dies_with: type = ServerCrashed
    failed_starts: int = 0
    seconds: float = 0.0
    servers: list = field(default_factory=list)
    asked: Counter = field(default_factory=Counter)
    kept: dict = field(default_factory=dict)
    blamed: set = field(default_factory=set)
    discarded: list = field(default_factory=list)

    def job(self, tasks, name="m", pool="gpu", **more):
        more = {"window": 16, "is_checked": True, "discard": self.discarded.append, "document_of": int} | more
        keep_failure = more.pop("keep_failure", lambda index, *_: self.blamed.add(index))
        return Job(
            name, lambda given: Server(self, given), range(tasks), self.keep, pool, keep_failure=keep_failure, **more
        )

    def keep(self, index, result):
        assert index not in self.kept
        self.kept[index] = result

    def assert_right(self, tasks, but=()):
        assert (self.kept, self.blamed) == ({task: 2 * task for task in range(tasks) if task not in but}, set(but))
        assert all(server.closed_at for server in self.servers)


class Server(Replica):
    def __init__(self, model, resources):
        self.model, self.resources = model, resources
        self.tasks, self.in_hand, self.most_in_hand, self.death = [], 0, 0, None
        self.opened_at, self.closed_at, self.is_up = time.monotonic(), None, False
        self.lock, self.may_answer = threading.Lock(), threading.Event()

    def start(self):
        self.model.servers.append(self)
        self.number = self.model.servers.index(self)
        self.spoils_after, self.dies_after, self.sickens_after = (
            dict(enumerate(counts)).get(self.number, 1e9)
            for counts in (self.model.spoils_after, self.model.dies_after, self.model.sickens_after)
        )
        if self.number < self.model.failed_starts:
            raise StartFailed("no start")
        self.is_up = True
        self.may_answer.set()
        return origin_now()

    def perform(self, task):
        self.may_answer.wait()
        if not self.is_up:
            raise TransientError("stopped")
        with self.lock:
            self.tasks.append(task)
            self.model.asked[task] += 1
            count, self.in_hand = len(self.tasks), self.in_hand + 1
            self.most_in_hand = max(self.most_in_hand, self.in_hand)
            if task in self.model.crashes or count > self.dies_after:
                self.death = self.death or self.model.dies_with("died")
        time.sleep(self.model.seconds)
        with self.lock:
            self.in_hand -= 1
        if self.death:
            raise self.death
        if task in self.model.fails or count > self.sickens_after:
            raise RequestFailed("HTTP 500")
        return -1 if count > self.spoils_after else 2 * task

    def check(self, witness=None):
        if witness is not None and len(self.tasks) > self.sickens_after:
            raise ReplicaLost("sick")
        if self.death:
            raise self.death
        if len(self.tasks) > self.spoils_after:
            raise CanaryFailed("misread")

    def close(self):
        self.closed_at = time.monotonic()
        self.may_answer.set()


def dispatch(*jobs, cluster=None, **given):
    run_jobs(jobs, cluster or machine(), Settings(**given))
    return [job.fault for job in jobs]


def most_at_once(servers):
    return max(sum(other.opened_at <= each.opened_at < other.closed_at for other in servers) for each in servers)


def test_replicas_fill_the_gpus_within_their_windows_and_each_task_is_done_once():
    model = Model(seconds=0.01)
    assert dispatch(model.job(400, window=4), cluster=machine(gpus=4)) == [None]
    model.assert_right(400)
    assert sorted(server.resources.gpus for server in model.servers) == [("0",), ("1",), ("2",), ("3",)]
    assert ({server.most_in_hand for server in model.servers}, set(model.asked.values())) == ({4}, {1})


def test_each_job_gets_a_replica_before_any_gets_a_second_and_freed_gpus_are_taken():
    long, short = Model(seconds=0.01), Model(seconds=0.01)
    dispatch(long.job(200, window=2), short.job(4, window=4, worth=8), cluster=machine(gpus=2))
    assert (len(long.servers), len(short.servers)) == (2, 1)
    assert short.servers[0].closed_at < long.servers[1].opened_at


@pytest.mark.parametrize(("tasks", "given", "replicas"), [(100, {}, 1), (101, {}, 2), (900, {"gpus": 3}, 3)])
def test_a_further_replica_must_be_worth_it_and_allowed(tasks, given, replicas):
    model = Model(seconds=0.002)
    dispatch(model.job(tasks, worth=100), cluster=machine(gpus=8), **given)
    assert len(model.servers) == replicas


def test_tasks_with_one_key_stay_on_one_replica():
    model = Model(seconds=0.002)
    dispatch(model.job(120, window=4, affinity=lambda task: task // 10), cluster=machine(gpus=3))
    assert sum(len({task // 10 for task in server.tasks}) for server in model.servers) == 12


def test_jobs_share_a_nodes_memory():
    first, second = Model(seconds=0.005), Model(seconds=0.005)
    jobs = [model.job(40, pool="cpu", window=1, memory=8 * GIB, is_checked=False) for model in (first, second)]
    assert dispatch(*jobs, cluster=machine(gpus=0, cores=32, memory=25 * GIB)) == [None, None]
    assert most_at_once(first.servers + second.servers) == 3


def test_workers_leave_cores_and_memory_for_servers():
    jobs, nodes = [Model().job(99), Model().job(99, pool="cpu", memory=4 * GIB)], [Node("n", 16, 64 * GIB, 2)]
    server = claim_for(jobs[0], jobs, nodes, Settings())
    assert (server.gpus, server.memory, server.cores, server.threads) == (1, 16 * GIB, 0, 8)
    assert pool_limits(jobs, nodes, Settings())["cpu"] == 8


@pytest.mark.parametrize("kind", ["fails", "crashes"])
@pytest.mark.parametrize("bad", [{0}, {59}, {0, 1}, {7, 30, 31}], ids=str)
@pytest.mark.parametrize("gpus", [1, 3])
def test_tasks_that_fail_by_themselves_are_blamed_and_no_other(kind, bad, gpus):
    model = Model(**{kind: frozenset(bad)}, seconds=0.001)
    assert dispatch(model.job(60), cluster=machine(gpus)) == [None]
    model.assert_right(60, but=bad)


def test_a_long_run_of_failing_tasks_holds_up_no_other_and_restarts_nothing():
    model = Model(fails=frozenset(range(40)))
    assert dispatch(model.job(100)) == [None]
    model.assert_right(100, but=range(40))
    assert len(model.servers) == 1


@pytest.mark.parametrize("kind", ["fails", "crashes"])
@pytest.mark.parametrize("sound", [0, 10])
def test_no_task_is_blamed_where_most_fail(kind, sound):
    model = Model(**{kind: frozenset(range(sound, 1000))})
    (fault,) = dispatch(model.job(1000))
    assert ("not done" in fault, model.blamed) == (True, set())
    assert sum(model.asked.values()) < 400


@pytest.mark.parametrize("dies_with", [ServerCrashed, ReplicaLost])
def test_no_task_is_blamed_for_servers_that_die_of_their_own(dies_with):
    model = Model(dies_after=(20, 3, 2), dies_with=dies_with, seconds=0.001)
    assert dispatch(model.job(40)) == [None]
    model.assert_right(40)


@pytest.mark.parametrize("sound_for", [0, 30, 99])
def test_nothing_stands_that_a_server_said_after_its_last_good_check(sound_for):
    model = Model(spoils_after=(sound_for,), seconds=0.002)
    assert dispatch(model.job(100, window=4)) == [None]
    model.assert_right(100)
    assert len(model.servers) == 2
    assert set(model.servers[0].tasks[sound_for:]) <= set(model.discarded)
    assert len(model.discarded) < 50


@pytest.mark.parametrize(("sickens_after", "gpus"), [((23,), 1), ((0,), 2)])
def test_a_server_that_passes_the_canary_and_fails_real_work_gets_no_task_blamed(sickens_after, gpus):
    model = Model(sickens_after=sickens_after, seconds=0.002)
    assert dispatch(model.job(30, window=4), cluster=machine(gpus)) == [None]
    model.assert_right(30)


def test_one_bad_document_blocks_nothing_however_long_and_each_failure_is_stored_at_once():
    model, asked_by_then = Model(fails=frozenset(range(3, 12))), []

    def keep_failure(index, *_):
        model.blamed.add(index)
        asked_by_then.append(model.asked.total())

    assert dispatch(model.job(12, document_of=lambda task: min(task, 3), keep_failure=keep_failure)) == [None]
    model.assert_right(12, but=range(3, 12))
    assert len(set(asked_by_then)) == 9


def test_restarts_are_bounded_and_earned_again_by_work():
    model = Model(spoils_after=(0,) * 9)
    assert "misread" in dispatch(model.job(50))[0]
    assert (len(model.servers), model.kept) == (4, {})
    model = Model(spoils_after=(300,) * 9, seconds=0.001)
    assert dispatch(model.job(1500)) == [None]
    model.assert_right(1500)


def test_a_job_that_cannot_start_stops_no_other():
    broken, sound = Model(failed_starts=99), Model(failed_starts=1)
    faults = dispatch(broken.job(20), sound.job(20))
    assert ("no start" in faults[0], faults[1], len(broken.servers)) == (True, None, 4)
    sound.assert_right(20)


def test_the_wait_for_a_node_is_bounded(capsys):
    (fault,) = dispatch(Model().job(5), cluster=machine(gpus=0, may_grow=True), vllm=VllmSettings(start_timeout=0.1))
    assert "no node that can run it joined" in fault
    assert "is waiting for a node" in capsys.readouterr().err


@settings(max_examples=40)
@given(
    st.frozensets(st.integers(0, 49), max_size=3),
    st.frozensets(st.integers(0, 49), max_size=2),
    st.lists(st.integers(0, 60), max_size=2),
    st.integers(1, 3),
    st.integers(1, 20),
)
def test_whatever_goes_wrong_no_result_is_wrong_and_no_sound_task_is_blamed(fails, crashes, spoils, gpus, window):
    model = Model(fails, crashes, spoils_after=tuple(spoils))
    (fault,) = dispatch(model.job(50, window=window), cluster=machine(gpus))
    assert model.blamed <= fails | crashes
    assert (fault is None) == (len(model.kept) + len(model.blamed) == 50)
    # A server that dies can't be checked any more.
    assert crashes or all(result == 2 * task for task, result in model.kept.items())
