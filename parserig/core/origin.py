"""Where a stored thing came from."""

import os
import platform
from datetime import UTC, datetime
from functools import cache

from msgspec import Struct

from parserig import __version__


class Hardware(Struct, frozen=True, omit_defaults=True):
    host: str
    system: str
    cores: int
    gpu: str | None = None


class ServerFacts(Struct, frozen=True, omit_defaults=True):
    """The server that answered: one that the rig started, or an endpoint."""

    # Its log's name, or the endpoint's URL.
    name: str
    concurrency: int
    vllm: str | None = None
    commit: str | None = None
    gpus: int = 0
    # From its start until it was healthy.
    load_seconds: float | None = None

    @property
    def is_ours(self) -> bool:
        return self.load_seconds is not None


class Origin(Struct, frozen=True, omit_defaults=True):
    rig_version: str
    time: datetime
    hardware: Hardware
    server: ServerFacts | None = None


def usable_cores() -> int:
    """The cores this process may use, which under Slurm is fewer than the node has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _hardware(gpu: str | None) -> Hardware:
    return Hardware(platform.node(), f"{platform.system()} {platform.machine()}", usable_cores(), gpu)


def origin_now(gpu: str | None = None, server: ServerFacts | None = None) -> Origin:
    return Origin(__version__, datetime.now(UTC), _hardware(gpu), server)
