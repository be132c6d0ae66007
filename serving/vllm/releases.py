"""What each release of vLLM needs of a node, and how it is kept from needing more."""

import re
from typing import NamedTuple

from parserig.serving.workers.environments import RESOLVED_ON, Environment


class Release(NamedTuple):
    # The major version that its wheels are built for, and the oldest driver that runs that.
    cuda: int
    driver: int
    # The oldest for which it and all its dependencies have wheels.
    glibc: tuple[int, int]
    # It leaves most dependencies unbounded, so they are taken as they stood when it was in use.
    resolved_on: str = RESOLVED_ON


RELEASES = {"0.33.0": Release(13, 580, (2, 31)), "0.11.2": Release(12, 525, (2, 28), "2025-12-01T00:00:00Z")}

# FlashInfer and DeepGEMM compile these kernels on first use, with the site's nvcc. vLLM has others that need none.
WITHOUT_NVCC = {
    "VLLM_USE_FLASHINFER_SAMPLER": "0",
    "VLLM_USE_DEEP_GEMM": "0",
    "VLLM_BLOCKSCALE_FP8_GEMM_FLASHINFER": "0",
    "VLLM_ALLREDUCE_USE_FLASHINFER": "0",
}


def is_at_least(version: str, *least: int) -> bool:
    return tuple(map(int, re.findall(r"\d+", version))) >= least


def flags_without_nvcc(version: str, gpus: int) -> list[str]:
    """Older releases would refuse these."""
    if not is_at_least(version, 0, 32):
        return []
    flags = ["--gdn-prefill-backend", "triton", "--no-enable-flashinfer-autotune"]
    if gpus > 1:
        flags += ["--compilation-config", '{"pass_config": {"fuse_allreduce_rms": false}}']
    return flags


def vllm_environment(version: str, packages: tuple[str, ...] = ()) -> Environment:
    resolved_on = RELEASES[version].resolved_on if version in RELEASES else RESOLVED_ON
    # Where no wheel fits, uv would otherwise spend an hour failing to build one.
    requirements = (f"vllm=={version}", *packages)
    return Environment(f"vllm-{version}", requirements, resolved_on=resolved_on, wheels_of=("vllm",), gib=10)
