"""Whether Ray can start here and run a replica on a GPU."""

import os
from dataclasses import replace
from pathlib import Path

from parserig.core.errors import InstrumentError
from parserig.core.settings import Settings
from parserig.serving.cluster.dispatcher import run_jobs
from parserig.serving.cluster.gpus import find_gpus
from parserig.serving.cluster.jobs import Job, Node, Replica, Resources
from parserig.serving.cluster.ray_node import new_scratch, private_head
from parserig.serving.workers.processes import LOOPBACK


class _Probe(Replica):
    def __init__(self, resources: Resources) -> None:
        self._gpus = resources.gpus

    def perform(self, _: object) -> str:
        cards = [card.name for card in find_gpus(self._gpus)] or [f"GPU {gpu}" for gpu in self._gpus]
        return f"it started, and ran an actor on {', '.join(cards) or 'the CPU'}"


def try_ray(node: Node, logs: Path, settings: Settings) -> str:
    """What it did. It uses a head of its own, and stops that."""
    said: list[str] = []
    gpus = ",".join(gpu.id for gpu in find_gpus()) or os.environ.get("CUDA_VISIBLE_DEVICES", "")
    job = Job("Ray", _Probe, [None], lambda _, result: said.append(result), "gpu" if node.gpus else "cpu")
    with private_head(replace(node, name=LOOPBACK), new_scratch(), logs, {"CUDA_VISIBLE_DEVICES": gpus}) as address:
        from parserig.serving.cluster.ray_cluster import RayCluster

        cluster = RayCluster(address)
        try:
            run_jobs([job], cluster, settings)
        finally:
            cluster.leave()
    if job.fault:
        raise InstrumentError(job.fault)
    return said[0]
