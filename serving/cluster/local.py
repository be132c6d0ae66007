"""Replicas in this process, for when there is no Ray cluster."""

import platform
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import Any

from parserig.core.origin import usable_cores
from parserig.serving.cluster.allotment import allotted_devices, usable_memory
from parserig.serving.cluster.jobs import Claim, Job, Node, Resources


class _LocalHandle:
    def __init__(self, job: Job, claim: Claim, cluster: "LocalCluster") -> None:
        self._job, self.claim, self._cluster = job, claim, cluster
        self.gpus: tuple[str, ...] = ()
        # Its tasks, and `start`, `check` and `close` beside them.
        self._threads = ThreadPoolExecutor(job.window + 3)
        self.placed: Future[int | None] = Future()

    def place(self, gpus: tuple[str, ...]) -> None:
        self.gpus, self._replica = gpus, self._job.replica(Resources(self.claim.threads, gpus))
        self.placed.set_result(self._replica.window())

    def call(self, method: str, *arguments: object) -> Future[Any]:
        return self._threads.submit(getattr(self._replica, method), *arguments)

    def release(self) -> None:
        self._threads.shutdown(wait=False)
        self._cluster.remove(self)


class LocalCluster:
    name = "this machine"
    may_grow = False

    def __init__(self, trust_allotment: bool = False) -> None:
        """With `trust_allotment`, CUDA_VISIBLE_DEVICES counts though no driver is seen, as from outside a container."""
        self._trust_allotment = trust_allotment
        self._handles: list[_LocalHandle] = []

    @cached_property
    def _gpus(self) -> list[str]:
        from parserig.serving.cluster.gpus import find_gpus

        return [gpu.id for gpu in find_gpus()] or (self._trust_allotment and allotted_devices()) or []

    @cached_property
    def _node(self) -> Node:
        return Node(platform.node(), usable_cores(), usable_memory(), len(self._gpus))

    def nodes(self) -> list[Node]:
        return [self._node]

    def _place_waiting(self) -> None:
        for handle in [each for each in self._handles if not each.placed.done()]:
            placed = [each for each in self._handles if each.placed.done()]
            claims = [each.claim for each in (*placed, handle)]
            free = [gpu for gpu in self._gpus if not any(gpu in each.gpus for each in placed)]
            has_cores = round(sum(claim.cores for claim in claims), 3) <= self._node.cores
            has_memory = sum(claim.memory for claim in claims) <= self._node.memory
            if has_cores and has_memory and handle.claim.gpus <= len(free):
                handle.place(tuple(free[: handle.claim.gpus]))

    def open(self, job: Job, claim: Claim) -> _LocalHandle:
        self._handles.append(handle := _LocalHandle(job, claim, self))
        self._place_waiting()
        return handle

    def remove(self, handle: _LocalHandle) -> None:
        self._handles.remove(handle)
        self._place_waiting()
