"""Replicas as Ray actors."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from parserig.core.errors import InstrumentError, RigError
from parserig.serving.cluster.jobs import Claim, Job, Node, Replica, ReplicaLost, Resources
from parserig.serving.cluster.ray_settings import FIXED_SIZE, driver_environment, require_ray

require_ray()
# Ray reads these as it is imported.
os.environ.update(driver_environment(os.environ.get("RAY_ADDRESS", "")))

import ray  # noqa: E402


class _Host:
    def __init__(self, replica: Callable[[Resources], Replica], cores: int) -> None:
        self._replica = replica(Resources(cores, tuple(map(str, ray.get_gpu_ids()))))

    def call(self, method: str, *arguments: object) -> object:
        try:
            return getattr(self._replica, method)(*arguments)
        except RigError as error:
            # As a value it keeps its type and its message, which Ray would wrap in a traceback.
            return error


_Actor: Any = ray.remote(_Host)


def _future_of(reference: Any) -> Future[Any]:
    outcome: Future[Any] = Future()

    def settle(done: Future[Any]) -> None:
        result = done.exception() or done.result()
        if isinstance(result, ray.exceptions.RayError) and not isinstance(result, ray.exceptions.RayTaskError):
            result = ReplicaLost(f"a Ray actor was lost: {str(result).strip()[-1500:]}")
        if isinstance(result, BaseException):
            outcome.set_exception(result)
        else:
            outcome.set_result(result)

    reference.future().add_done_callback(settle)
    return outcome


class _RayHandle:
    def __init__(self, job: Job, claim: Claim) -> None:
        self._actor = _Actor.options(
            num_cpus=claim.cores,
            num_gpus=claim.gpus,
            memory=claim.memory or None,
            # Its tasks, and `start`, `check` and `close` beside them.
            max_concurrency=job.window + 3,
            # Servers are packed, which keeps whole nodes free for tensor parallelism.
            scheduling_strategy="SPREAD" if job.pool == "cpu" else "DEFAULT",
            enable_task_events=False,
        ).remote(job.replica, claim.threads)
        self.placed = self.call("window")

    def call(self, method: str, *arguments: object) -> Future[Any]:
        return _future_of(self._actor.call.remote(method, *arguments))

    def release(self) -> None:
        ray.kill(self._actor)


class RayCluster:
    name = "the Ray cluster"

    def __init__(self, address: str) -> None:
        if ray.is_initialized():
            return
        on_stop = signal.getsignal(signal.SIGTERM)
        try:
            # `ray job submit` takes the dashboard's URL from the same variable.
            ray.init(
                "auto" if address.startswith("http") else address, logging_level=logging.ERROR, log_to_driver=False
            )
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise InstrumentError(
                f"can't join the Ray cluster at {address} ({error}). "
                "Start one with `parserig head`, or unset RAY_ADDRESS"
            ) from error
        if threading.current_thread() is threading.main_thread():
            # Ray's own handler exits at once, before the servers are stopped.
            signal.signal(signal.SIGTERM, on_stop)

    def leave(self) -> None:
        ray.shutdown()

    @property
    def may_grow(self) -> bool:
        return FIXED_SIZE not in ray.cluster_resources()

    def nodes(self) -> list[Node]:
        return [
            Node(
                node["NodeManagerHostname"], *(int(node["Resources"].get(kind, 0)) for kind in ("CPU", "memory", "GPU"))
            )
            for node in ray.nodes()
            if node["Alive"]
        ]

    def open(self, job: Job, claim: Claim) -> _RayHandle:
        return _RayHandle(job, claim)
