"""Starting and stopping Ray on one machine. Never `ray stop`, which would also end the user's other clusters."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from parserig.core.errors import InstrumentError
from parserig.core.progress import say
from parserig.serving.cluster.jobs import Node
from parserig.serving.cluster.ray_settings import FIXED_SIZE, node_environment, require_ray
from parserig.serving.workers.processes import Guarded, free_port

START_SECONDS = 300
# Ray gives its agent 15 s to start, which is too short on a cold shared disk. A second try finds the files cached.
START_TRIES = 3
_RAY = [sys.executable, "-P", "-m", "ray.scripts.scripts"]
_ANY_FREE_PORT = ("--min-worker-port", "--max-worker-port", "--dashboard-agent-listen-port")
# Pages go from node to server, not through Ray.
_OBJECT_STORE_BYTES = 500_000_000
# For Ray's own processes and the driver.
_RESERVED_BYTES = 2 << 30


def users_token() -> dict[str, str]:
    """The token that `ray job submit` sends, made if there is none. The head has another home, so it is told."""
    require_ray()
    done = subprocess.run([*_RAY, "get-auth-token", "--generate"], capture_output=True, text=True)
    if done.returncode or not done.stdout.strip():
        raise InstrumentError(f"Ray could not make a token: {done.stderr.strip()[-500:]}")
    return {"RAY_AUTH_TOKEN": done.stdout.split()[-1]}


def new_scratch() -> Path:
    # Not TMPDIR: Ray keeps sockets here, whose paths must be short.
    return Path(tempfile.mkdtemp(prefix="parserig-", dir="/tmp"))


def _has_started(ray: Guarded) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while "Ray runtime started" not in ray.log.read_text(errors="replace"):
        if ray.status() is not None or time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def _keep_logs(ray: Guarded, scratch: Path, logs: Path) -> Path:
    """The scratch folder is on the node's own disk, and goes with the job."""
    kept = logs / f"ray-{scratch.name}-{ray.log.stem}"
    with suppress(OSError):
        kept.mkdir(parents=True, exist_ok=True)
        shutil.copy(ray.log, kept)
        for session in sorted(scratch.glob("session_2*"))[-1:]:
            shutil.copytree(session / "logs", kept, dirs_exist_ok=True)
    return kept


@contextmanager
def ray_node(
    role: Sequence[str], node: Node, scratch: Path, logs: Path, variables: Mapping[str, str]
) -> Iterator[Guarded]:
    """Runs `ray start` with the flags of its role. `scratch` is the head's, and is removed at the end.

    The node is named by its address. After a failure, Ray's logs are kept below `logs`.
    """
    require_ray()
    command = [
        *(*_RAY, "start", "--block", *role, f"--node-ip-address={node.name}"),
        *(f"--num-cpus={node.cores}", f"--num-gpus={node.gpus}", f"--resources={json.dumps({FIXED_SIZE: 1})}"),
        f"--memory={max(node.memory - _RESERVED_BYTES, node.memory // 2)}",
        f"--object-store-memory={_OBJECT_STORE_BYTES}",
        *(f"{flag}=0" for flag in _ANY_FREE_PORT),
        *([f"--temp-dir={scratch}"] if "--head" in role else []),
    ]
    environment = node_environment(node.name) | dict(variables) | {"PYTHONUNBUFFERED": "1"}
    scratch.mkdir(mode=0o700, exist_ok=True)
    try:
        for attempt in range(1, START_TRIES + 1):
            ray = Guarded(command, environment, scratch / f"{node.name}-{attempt}.log")
            try:
                if _has_started(ray):
                    try:
                        yield ray
                    finally:
                        if ray.status() is not None:
                            say(f"Ray has stopped on {node.name}. Its logs are in {_keep_logs(ray, scratch, logs)}")
                    return
            finally:
                ray.stop()
            trouble = f"Ray did not start on {node.name}. Its logs are in {_keep_logs(ray, scratch, logs)}"
            if attempt < START_TRIES:
                say(f"{trouble}. Trying again.")
        raise InstrumentError(f"{trouble}, and end:\n{ray.log_end()}")
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def private_head(node: Node, scratch: Path, logs: Path, variables: Mapping[str, str]) -> Iterator[str]:
    """A head for this process alone, with a port and a token of its own. RAY_ADDRESS names it meanwhile."""
    port = free_port(node.name)
    ours = {"RAY_ADDRESS": f"{node.name}:{port}", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    before = {name: os.environ[name] for name in ours if name in os.environ}
    os.environ.update(ours)
    try:
        with ray_node(["--head", f"--port={port}", "--include-dashboard=false"], node, scratch, logs, variables):
            yield ours["RAY_ADDRESS"]
    finally:
        for name in ours:
            del os.environ[name]
        os.environ.update(before)
