"""A Slurm allocation as a Ray cluster."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from parserig.core.errors import InputError, InstrumentError, counted
from parserig.core.origin import usable_cores
from parserig.core.progress import say
from parserig.serving.cluster.allotment import allotted_devices, slurms_devices, usable_memory
from parserig.serving.cluster.gpus import find_gpus
from parserig.serving.cluster.jobs import Node
from parserig.serving.cluster.ray_node import START_SECONDS, START_TRIES, new_scratch, private_head, ray_node
from parserig.serving.workers.processes import LOOPBACK

MOST_REQUEUES = 20


def own_share(parsers: Sequence[str]) -> list[str]:
    """In a job array, each task takes one parser: the lowest index takes the first."""
    if "SLURM_ARRAY_TASK_ID" not in os.environ:
        return list(parsers)
    index, lowest, highest = (int(os.environ[f"SLURM_ARRAY_TASK_{name}"]) for name in ("ID", "MIN", "MAX"))
    if not highest - lowest + 1 == int(os.environ["SLURM_ARRAY_TASK_COUNT"]) == len(parsers):
        raise InputError(f"the array does not fit {counted(len(parsers), 'parser')}; give --array=0-{len(parsers) - 1}")
    return [parsers[index - lowest]]


def _requeue(*_: object) -> None:
    """Each page is stored as it is read, so there is nothing to save before Slurm's SIGTERM."""
    if int(os.environ.get("SLURM_RESTART_COUNT", "0")) >= MOST_REQUEUES:
        say(f"The time limit is near, and the job was requeued {MOST_REQUEUES} times. Submit it again to go on.")
        return
    say("The time limit is near, so the job is requeued. It will go on where it stops.")
    job = os.environ["SLURM_JOB_ID"]
    if "SLURM_ARRAY_TASK_ID" in os.environ:
        # One task has the id of the whole array, which would requeue them all.
        job = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    subprocess.run(["scontrol", "requeue", job])


def _own_part(host: str) -> tuple[Node, dict[str, str]]:
    """What the job has of this node, and the variable that tells Ray which GPUs those are."""
    cores = min(usable_cores(), int(os.environ.get("SLURM_CPUS_ON_NODE", usable_cores())))
    # With no driver to ask, as outside a container, the variables are taken at their word.
    listed = allotted_devices()
    gpus = [gpu.id for gpu in find_gpus()] or (slurms_devices() if listed is None else listed) or []
    return Node(host, cores, usable_memory(), len(gpus)), {"CUDA_VISIBLE_DEVICES": ",".join(gpus)}


def _address_towards(host: str) -> str:
    """Ours on the route to that node. A node's own name often resolves to loopback. No packet is sent."""
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect((host, 1))
            return str(probe.getsockname()[0])
    except OSError as error:
        raise InstrumentError(f"no route to the node {host} ({error})") from error


def _scontrol(*arguments: str) -> list[str]:
    done = subprocess.run(["scontrol", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise InstrumentError(f"scontrol {' '.join(arguments)} failed: {done.stderr.strip()}")
    return done.stdout.split()


def _other_nodes() -> list[str]:
    if int(os.environ.get("SLURM_JOB_NUM_NODES", "1")) == 1:
        return []
    nodes = _scontrol("show", "hostnames", os.environ["SLURM_JOB_NODELIST"])
    return [node for node in nodes if node != os.environ["SLURMD_NODENAME"]]


def _node_address(node: str) -> str:
    facts = dict(fact.partition("=")[::2] for fact in _scontrol("show", "node", node))
    return facts.get("NodeAddr", node)


@contextmanager
def _joined(nodes: Sequence[str], address: str, scratch: Path, logs: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """srun passes the end of its input on to each node, which then stops, however this process ended."""
    cores = [f"--cpus-per-task={count}"] if (count := os.environ.get("SLURM_CPUS_PER_TASK")) else []
    step = [f"--nodes={len(nodes)}", f"--ntasks={len(nodes)}", f"--nodelist={','.join(nodes)}", *cores]
    node = [sys.executable, "-P", "-m", __name__, address, str(scratch), str(logs)]
    command = ["srun", "--overlap", "--export=ALL", *step, *node]
    srun = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sys.stderr)
    try:
        yield srun
    finally:
        with suppress(subprocess.TimeoutExpired):
            srun.communicate(timeout=25)
        srun.terminate()


@contextmanager
def allocation_cluster(logs: Path) -> Iterator[None]:
    """Ray across the job's nodes, with ports and a token of its own. RAY_ADDRESS names it meanwhile."""
    if "SLURM_JOB_ID" not in os.environ:
        raise InputError("this runs inside a Slurm job; submit it with `sbatch slurm/run_model.sh NAME`")
    signal.signal(signal.SIGUSR1, _requeue)
    others = _other_nodes()
    host = _address_towards(_node_address(others[0])) if others else LOOPBACK
    (node, gpus), scratch = _own_part(host), new_scratch()
    with ExitStack() as running:
        address = running.enter_context(private_head(node, scratch, logs, gpus))
        srun = running.enter_context(_joined(others, address, scratch, logs)) if others else None
        from parserig.serving.cluster.ray_cluster import RayCluster

        cluster = RayCluster(address)
        running.callback(cluster.leave)
        deadline = time.monotonic() + START_SECONDS * START_TRIES
        while srun and (joined := len(cluster.nodes()) - 1) < len(others):
            if srun.poll() is not None or time.monotonic() > deadline:
                raise InstrumentError(f"only {joined} of {counted(len(others), 'other node')} joined Ray; see above")
            time.sleep(0.5)
        nodes = cluster.nodes()
        size = f"{counted(sum(each.gpus for each in nodes), 'GPU')} and {sum(each.memory for each in nodes) >> 30} GiB"
        say(f"Ray runs on {counted(len(nodes), 'node')} with {size}.")
        yield


def _serve_as_node(address: str, scratch: str, logs: str) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    node, gpus = _own_part(_address_towards(address.rpartition(":")[0]))
    try:
        with suppress(KeyboardInterrupt), ray_node([f"--address={address}"], node, Path(scratch), Path(logs), gpus):
            sys.stdin.read()
    except InstrumentError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    _serve_as_node(*sys.argv[1:])
