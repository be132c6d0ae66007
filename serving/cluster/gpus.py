"""This machine's NVIDIA GPUs, as the driver reports them."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress

import pynvml
from msgspec import Struct


class Gpu(Struct, frozen=True):
    # As CUDA_VISIBLE_DEVICES spells it.
    id: str
    name: str
    memory: int
    used: int


def _describe(device: str) -> Gpu:
    handle = (
        pynvml.nvmlDeviceGetHandleByIndex(int(device))
        if device.isdecimal()
        else pynvml.nvmlDeviceGetHandleByUUID(device)
    )
    memory = pynvml.nvmlDeviceGetMemoryInfo(handle)
    return Gpu(device, pynvml.nvmlDeviceGetName(handle), memory.total, memory.used)


def allotted_devices() -> list[str] | None:
    """What CUDA_VISIBLE_DEVICES allows, if it is set. CUDA stops at the first entry that names no device."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return None
    devices = []
    for device in map(str.strip, listed.split(",")):
        if not (device.isdecimal() or device.startswith(("GPU-", "MIG-"))):
            break
        devices.append(device)
    return devices


def find_gpus(devices: Sequence[str] | None = None) -> list[Gpu]:
    """These devices, or else all that this process may use. Empty without a driver."""
    found = []
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        if devices is None:
            devices = allotted_devices()
        for device in map(str, range(pynvml.nvmlDeviceGetCount())) if devices is None else devices:
            # A MIG slice or a device that another user holds may refuse to describe itself.
            with suppress(pynvml.NVMLError):
                found.append(_describe(device))
    return found


def has_nvcc() -> bool:
    """Where FlashInfer and DeepGEMM look for CUDA's compiler."""
    homes = (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda")
    return any(map(shutil.which, ["nvcc", *(f"{home}/bin/nvcc" for home in homes if home)]))


def driver_cuda() -> int | None:
    """The newest major version of CUDA that the driver runs."""
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        return int(pynvml.nvmlSystemGetCudaDriverVersion()) // 1000
    return None
