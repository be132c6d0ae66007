"""Starting and stopping Ray on one machine. Never `ray stop`, which would also end the user's other clusters."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from parserig.core.errors import InstrumentError
from parserig.serving.cluster.ray_settings import node_environment, require_ray
from parserig.serving.workers.processes import Guarded

START_SECONDS = 300
_RAY = [sys.executable, "-P", "-m", "ray.scripts.scripts"]
_ANY_FREE_PORT = ("--min-worker-port", "--max-worker-port", "--dashboard-agent-listen-port")
# Pages go from node to server, not through Ray.
_OBJECT_STORE_BYTES = 500_000_000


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


@contextmanager
def ray_node(
    role: Sequence[str], host: str, cores: int, gpus: int, scratch: Path, token: Mapping[str, str]
) -> Iterator[Guarded]:
    """Runs `ray start` with the flags of its role. `scratch` is the head's, and is removed at the end."""
    require_ray()
    command = [
        *(*_RAY, "start", "--block", *role, f"--node-ip-address={host}", f"--num-cpus={cores}", f"--num-gpus={gpus}"),
        f"--object-store-memory={_OBJECT_STORE_BYTES}",
        *(f"{flag}=0" for flag in _ANY_FREE_PORT),
        *([f"--temp-dir={scratch}"] if "--head" in role else []),
    ]
    scratch.mkdir(mode=0o700, exist_ok=True)
    node = Guarded(command, node_environment(host) | dict(token) | {"PYTHONUNBUFFERED": "1"}, scratch / f"{host}.log")
    try:
        deadline = time.monotonic() + START_SECONDS
        while "Ray runtime started" not in node.log.read_text(errors="replace"):
            if node.status() is not None or time.monotonic() > deadline:
                raise InstrumentError(f"Ray did not start on {host}. Its log ends:\n{node.log_end()}")
            time.sleep(0.1)
        yield node
    finally:
        node.stop()
        shutil.rmtree(scratch, ignore_errors=True)
