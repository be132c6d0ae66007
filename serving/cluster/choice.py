"""Which cluster a run uses, and whether it has what a model needs."""

import os

from parserig.core.errors import InputError, counted
from parserig.core.settings import Settings
from parserig.serving.cluster.jobs import Cluster, Pool
from parserig.serving.cluster.local import LocalCluster
from parserig.serving.recipe import Serving


def this_machine(settings: Settings) -> Cluster:
    vllm = settings.vllm
    return LocalCluster(trust_allotment=any(each.command for each in (vllm, *vllm.models.values())))


def find_cluster(settings: Settings) -> Cluster:
    """Ray's, when RAY_ADDRESS names one, as it does in a Ray job and under the Slurm script."""
    if address := os.environ.get("RAY_ADDRESS"):
        from parserig.serving.cluster.ray_cluster import RayCluster

        return RayCluster(address)
    return this_machine(settings)


def count_gpus(cluster: Cluster, settings: Settings) -> int:
    """Those that the run may use now. A cluster that can't grow would have it wait for ever for more."""
    total = sum(node.gpus for node in cluster.nodes())
    if settings.gpus and settings.gpus > total and not cluster.may_grow:
        raise InputError(f"the run asks for {counted(settings.gpus, 'GPU')}, and {cluster.name} has {total}")
    return settings.gpus or total


def pool_for(name: str, serving: Serving, cluster: Cluster, settings: Settings) -> Pool:
    if serving.url:
        return "driver"
    most = min(count_gpus(cluster, settings), max((node.gpus for node in cluster.nodes()), default=0))
    if serving.gpus <= most:
        return "gpu"
    if not most and serving.gpus == 1 and serving.runs_on_cpu and serving.command:
        return "cpu_server"
    if cluster.may_grow and serving.gpus <= (settings.gpus or serving.gpus):
        return "gpu"
    if most:
        raise InputError(f"{name} needs {serving.gpus} GPUs on one node, and the run has at most {most} on any")
    raise InputError(
        f"{name} needs a GPU, and {cluster.name} has none. Run it where there is one, or name a running server "
        "(--endpoint URL for a parser, MODEL@URL for a reader or judge)"
    )
