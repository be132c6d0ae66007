"""`parserig head`: a Ray head on this machine, ready for `ray job submit`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from parserig.core.errors import InstrumentError
from parserig.core.settings import load_settings
from parserig.serving.cluster.choice import this_machine
from parserig.serving.cluster.gpus import find_gpus
from parserig.serving.cluster.ray_node import new_scratch, ray_node, users_token
from parserig.serving.workers.processes import LOOPBACK, Guarded, free_port

RAY_PORT, DASHBOARD_PORT = 6379, 8265


@dataclass
class HeadResult:
    address: str
    dashboard: str
    gpus: int
    _node: Guarded

    def wait(self) -> None:
        while self._node.status() is None:
            time.sleep(0.5)
        raise InstrumentError(f"Ray has stopped. Its log ends:\n{self._node.log_end()}")


@contextmanager
def head(*, gpus: int | None = None, cpus: int | None = None) -> Iterator[HeadResult]:
    """It runs, on loopback only, until the `with` block ends. Its jobs work in the current folder."""
    settings = load_settings()
    (node,) = this_machine(settings).nodes()
    # Ray counts the GPUs in that variable, and can't read what is only the start of a UUID.
    seen = {"CUDA_VISIBLE_DEVICES": ",".join(ids)} if (ids := [gpu.id for gpu in find_gpus()]) else {}
    node = replace(node, name=LOOPBACK, cores=cpus or node.cores, gpus=node.gpus if gpus is None else gpus)
    port, dashboard = free_port(preferred=RAY_PORT), free_port(preferred=DASHBOARD_PORT)
    role = ["--head", f"--port={port}", f"--dashboard-host={LOOPBACK}", f"--dashboard-port={dashboard}"]
    variables, logs = users_token() | seen, Path(settings.out, "logs").absolute()
    with ray_node([*role, "--include-dashboard=true"], node, new_scratch(), logs, variables) as ray:
        yield HeadResult(f"{LOOPBACK}:{port}", f"http://{LOOPBACK}:{dashboard}", node.gpus, ray)
