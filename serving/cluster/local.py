"""Replicas in this process, for when there is no Ray cluster."""

import platform
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import Any

import psutil

from parserig.core.origin import usable_cores
from parserig.serving.cluster.jobs import Job, Node, Resources


class _LocalHandle:
    def __init__(self, job: Job, resources: Resources, taken: set[str]) -> None:
        self._replica, self._resources, self._taken = job.replica(resources), resources, taken
        # Its tasks, and `start` and `close` beside them.
        self._threads = ThreadPoolExecutor(job.window + 2)
        self.placed: Future[Any] = Future()
        self.placed.set_result(None)
        taken.update(resources.gpus)

    def call(self, method: str, *arguments: object) -> Future[Any]:
        return self._threads.submit(getattr(self._replica, method), *arguments)

    def release(self) -> None:
        self._threads.shutdown(wait=False)
        self._taken.difference_update(self._resources.gpus)


class LocalCluster:
    name = "this machine"

    def __init__(self, trust_allotment: bool = False) -> None:
        """With `trust_allotment`, CUDA_VISIBLE_DEVICES counts though no driver is seen, as from outside a container."""
        self._trust_allotment = trust_allotment
        self._taken: set[str] = set()

    @cached_property
    def _gpus(self) -> list[str]:
        from parserig.serving.cluster.gpus import allotted_devices, find_gpus

        return [gpu.id for gpu in find_gpus()] or (self._trust_allotment and allotted_devices()) or []

    def nodes(self) -> list[Node]:
        return [Node(platform.node(), usable_cores(), psutil.virtual_memory().available, len(self._gpus))]

    def open(self, job: Job, cores: int) -> _LocalHandle:
        free = [gpu for gpu in self._gpus if gpu not in self._taken] if job.pool == "gpu" else []
        return _LocalHandle(job, Resources(cores, tuple(free[: job.takes])), self._taken)
