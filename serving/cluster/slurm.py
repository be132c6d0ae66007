"""A Slurm allocation as a Ray cluster."""

import os
import secrets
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
from parserig.serving.cluster.gpus import allotted_devices
from parserig.serving.cluster.ray_node import START_SECONDS, new_scratch, ray_node
from parserig.serving.workers.processes import LOOPBACK, free_port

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


def _resources() -> tuple[int, int]:
    return min(usable_cores(), int(os.environ.get("SLURM_CPUS_ON_NODE", usable_cores()))), len(allotted_devices() or ())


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
def _joined(nodes: Sequence[str], address: str, scratch: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """srun passes the end of its input on to each node, which then stops, however this process ended."""
    cores = [f"--cpus-per-task={count}"] if (count := os.environ.get("SLURM_CPUS_PER_TASK")) else []
    step = [f"--nodes={len(nodes)}", f"--ntasks={len(nodes)}", f"--nodelist={','.join(nodes)}", *cores]
    command = ["srun", "--overlap", "--export=ALL", *step, sys.executable, "-P", "-m", __name__, address, str(scratch)]
    srun = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sys.stderr)
    try:
        yield srun
    finally:
        with suppress(subprocess.TimeoutExpired):
            srun.communicate(timeout=25)
        srun.terminate()


@contextmanager
def allocation_cluster() -> Iterator[None]:
    """Ray across the job's nodes, with ports and a token of its own. RAY_ADDRESS names it meanwhile."""
    if "SLURM_JOB_ID" not in os.environ:
        raise InputError("this runs inside a Slurm job; submit it with `sbatch slurm/run_model.sh NAME`")
    signal.signal(signal.SIGUSR1, _requeue)
    others = _other_nodes()
    host = _address_towards(_node_address(others[0])) if others else LOOPBACK
    port, scratch = free_port(host), new_scratch()
    address = f"{host}:{port}"
    os.environ.update(RAY_ADDRESS=address, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
    with ExitStack() as running:
        role = ["--head", f"--port={port}", "--include-dashboard=false"]
        running.enter_context(ray_node(role, host, *_resources(), scratch, {}))
        srun = running.enter_context(_joined(others, address, scratch)) if others else None
        from parserig.serving.cluster.ray_cluster import RayCluster

        cluster = RayCluster(address)
        running.callback(cluster.leave)
        deadline = time.monotonic() + START_SECONDS
        while srun and (joined := len(cluster.nodes()) - 1) < len(others):
            if srun.poll() is not None or time.monotonic() > deadline:
                raise InstrumentError(f"only {joined} of {counted(len(others), 'other node')} joined Ray; see above")
            time.sleep(0.5)
        nodes = cluster.nodes()
        say(f"Ray runs on {counted(len(nodes), 'node')} with {counted(sum(node.gpus for node in nodes), 'GPU')}.")
        yield


def _serve_as_node(address: str, scratch: str) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    host = _address_towards(address.rpartition(":")[0])
    try:
        with suppress(KeyboardInterrupt), ray_node([f"--address={address}"], host, *_resources(), Path(scratch), {}):
            sys.stdin.read()
    except InstrumentError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    _serve_as_node(*sys.argv[1:])
