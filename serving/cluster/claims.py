"""What each replica asks of the cluster. The cluster decides when and where it gets that."""

import math
from collections.abc import Sequence

from parserig.core.origin import usable_cores
from parserig.core.settings import Settings
from parserig.serving.cluster.jobs import Claim, Job, Node, Pool

CORES_PER_SERVER = 2
SERVER_MEMORY = 16 << 30
# For a server on a node that has yet to join.
_ASSUMED_CORES = 4


def _memory_per_gpu(nodes: Sequence[Node]) -> int:
    """At most half of a node's, so that no GPU is stranded for want of memory, and workers have the rest."""
    return min([SERVER_MEMORY, *(node.memory // node.gpus // 2 for node in nodes if node.gpus)])


def _left_for_workers(jobs: Sequence[Job], nodes: Sequence[Node], settings: Settings) -> tuple[int, int]:
    """Their cores, and how many of them fit."""
    gpus = min(sum(node.gpus for node in nodes), settings.gpus or math.inf)
    gpus = int(gpus) if any(job.pool == "gpu" for job in jobs) else 0
    cores = max(1, sum(node.cores for node in nodes) - gpus * CORES_PER_SERVER)
    memory = sum(node.memory for node in nodes) - gpus * _memory_per_gpu(nodes)
    largest = max((job.memory for job in jobs if job.pool == "cpu"), default=1)
    return cores, settings.workers or max(1, min(cores, memory // largest))


def pool_limits(jobs: Sequence[Job], nodes: Sequence[Node], settings: Settings) -> dict[Pool, float]:
    """The most that a run asks for at once. Beside servers, workers stop short, so that no GPU waits behind them."""
    is_limited = settings.workers or any(job.pool == "gpu" for job in jobs)
    workers = _left_for_workers(jobs, nodes, settings)[1] if is_limited else math.inf
    return {"gpu": settings.gpus or math.inf, "cpu": workers, "cpu_server": 1, "driver": math.inf}


def claim_for(job: Job, jobs: Sequence[Job], nodes: Sequence[Node], settings: Settings) -> Claim:
    if job.pool == "gpu":
        cores = min((node.cores // node.gpus for node in nodes if node.gpus), default=_ASSUMED_CORES)
        return Claim(max(1, cores * job.takes), gpus=job.takes, memory=_memory_per_gpu(nodes) * job.takes)
    if job.pool != "cpu":
        return Claim(usable_cores() if job.pool == "driver" else 1)
    cores, workers = _left_for_workers(jobs, nodes, settings)
    tasks = sum(len(each.tasks) for each in jobs if each.pool == "cpu")
    with_cores = [node for node in nodes if node.cores]
    # With fewer tasks or workers than cores, each gets several threads.
    threads = max(1, min(cores // min(workers, tasks), min((node.cores for node in with_cores), default=1)))
    if settings.workers:
        return Claim(threads, min(threads, math.floor(cores / min(workers, tasks) * 1000) / 1000))
    # One worker runs even where memory is short.
    largest = max((node.memory - node.gpus * _memory_per_gpu(nodes) for node in with_cores), default=job.memory)
    return Claim(threads, threads, memory=min(job.memory, largest))


def fits(claim: Claim, node: Node) -> bool:
    return claim.cores <= node.cores and claim.gpus <= node.gpus and claim.memory <= node.memory
