"""The life of one `vllm serve` process."""

import os
import re
import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from parserig.core.errors import InstrumentError
from parserig.core.origin import usable_cores
from parserig.core.settings import PASSWORD_VARIABLE
from parserig.serving.cluster.jobs import StartFailed
from parserig.serving.vllm.compile_cache import compile_cache
from parserig.serving.vllm.launch import Launch
from parserig.serving.vllm.releases import WITHOUT_NVCC
from parserig.serving.workers.processes import LOOPBACK, Guarded, free_port, users_environment

PORT_TRIES = 3

_QUIET = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # Otherwise vLLM finds its address by way of 8.8.8.8, and its parts listen on that address.
    "VLLM_HOST_IP": LOOPBACK,
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    # GPUs are numbered as the driver, Slurm and Ray number them.
    "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
}
# Meant for the rig or its own Python, or for a server that others reach.
_NOT_INHERITED = re.compile(
    f"{PASSWORD_VARIABLE}|RAY_.*|PYTHONPATH|PYTHONHOME|VIRTUAL_ENV|OMP_NUM_THREADS|VLLM_API_KEY|VLLM_PORT"
)


def _environment(launch: Launch, gpus: Sequence[str], caches: dict[str, str]) -> dict[str, str]:
    inherited = {name: value for name, value in users_environment().items() if not _NOT_INHERITED.fullmatch(name)}
    # vLLM compiles kernels with tools that sit beside it.
    path = os.pathsep.join([str(Path(launch.command[0]).parent), os.environ.get("PATH", os.defpath)])
    device = {"CUDA_VISIBLE_DEVICES": ",".join(gpus)} if gpus else {"OMP_NUM_THREADS": str(usable_cores())}
    return inherited | WITHOUT_NVCC | caches | _QUIET | {"PATH": path} | device | launch.environment


class VllmServer:
    def __init__(self, launch: Launch, flags: Sequence[str], gpus: Sequence[str]) -> None:
        self._launch, self._flags, self._gpus = launch, flags, gpus
        self._held = ExitStack()
        # No other server has this name, so none that shares the port can answer in its place.
        self.name = f"{re.sub(r'[^A-Za-z0-9.]+', '-', launch.label).strip('-.')[-60:]}-{secrets.token_hex(4)}"
        self.url = ""
        self._process: Guarded | None = None
        self._lock = threading.Lock()
        self._stopped = threading.Event()

    def _get(self, path: str) -> httpx.Response | None:
        with suppress(httpx.HTTPError):
            response = httpx.get(self.url.removesuffix("/v1") + path, timeout=10, trust_env=False, verify=False)
            return response if response.is_success else None
        return None

    def is_healthy(self) -> bool:
        return bool(self._process and self._process.status() is None and self._get("/health"))

    def version(self) -> str | None:
        response = self._get("/version")
        return found[1] if response and (found := re.search(r'"version":\s*"([^"]+)"', response.text)) else None

    def describe(self, trouble: str) -> str:
        assert self._process
        return f"the server for {self._launch.label} {trouble}. Its log, {self._process.log}, ends:\n" + (
            self._process.log_end()
        )

    def _spawn(self) -> Guarded:
        with self._lock:
            if self._stopped.is_set():
                raise InstrumentError("the run was stopped")
            self._held.close()
            caches, port = self._held.enter_context(compile_cache()), free_port()
            self.url = f"http://{LOOPBACK}:{port}/v1"
            ours = ["--host", LOOPBACK, "--port", str(port), "--served-model-name", self.name]
            self._process = Guarded(
                [*self._launch.command, *self._flags, *ours, "--disable-uvicorn-access-log"],
                _environment(self._launch, self._gpus, caches),
                self._launch.log_folder / f"{self.name}.log",
            )
            return self._process

    def _gets_its_port(self, process: Guarded) -> bool:
        deadline = time.monotonic() + self._launch.start_timeout
        while (status := process.status()) is None:
            if self._get("/health") and (listed := self._get("/v1/models")):
                return f'"{self.name}"' in listed.text
            if time.monotonic() > deadline:
                waited = f"was not ready within {self._launch.start_timeout:g} s (vllm.start_timeout)"
                raise StartFailed(self.describe(waited))
            if self._stopped.wait(0.2):
                raise InstrumentError("the run was stopped")
        if "address already in use" in process.log_end().lower():
            return False
        raise StartFailed(self.describe(f"ended with status {status} before it was ready"))

    def start(self) -> None:
        """Another program may take the port between our choosing it and vLLM's binding it."""
        for _ in range(PORT_TRIES):
            process = self._spawn()
            if self._gets_its_port(process):
                return
            with self._lock:
                process.stop()
        raise InstrumentError(self.describe(f"found another server on each of {PORT_TRIES} ports"))

    def stop(self) -> None:
        self._stopped.set()
        with self._lock:
            if self._process:
                self._process.stop()
            self._held.close()
