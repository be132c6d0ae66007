"""This machine's NVIDIA GPUs, as the driver reports them."""

from collections.abc import Sequence
from contextlib import suppress

import pynvml
from msgspec import Struct

from parserig.serving.cluster.allotment import allotted_devices, slurms_devices


class Gpu(Struct, frozen=True):
    # As CUDA_VISIBLE_DEVICES spells it: by its index, which every vLLM can read, unless it is a MIG slice.
    id: str
    name: str
    memory: int
    used: int


def _handle(device: str) -> object:
    if device.isdecimal():
        return pynvml.nvmlDeviceGetHandleByIndex(int(device))
    # CUDA takes the start of a UUID for the whole.
    for handle in map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount())):
        if pynvml.nvmlDeviceGetUUID(handle).startswith(device):
            return handle
    return pynvml.nvmlDeviceGetHandleByUUID(device)


def _describe(device: str) -> Gpu:
    handle = _handle(device)
    memory = pynvml.nvmlDeviceGetMemoryInfo(handle)
    name = device if device.startswith("MIG-") else str(pynvml.nvmlDeviceGetIndex(handle))
    return Gpu(name, pynvml.nvmlDeviceGetName(handle), memory.total, memory.used)


def _own_devices() -> Sequence[str]:
    if (devices := allotted_devices()) is not None:
        return devices
    visible, granted = pynvml.nvmlDeviceGetCount(), slurms_devices()
    # Where Slurm hides the node's other GPUs, it also numbers the job's own from 0.
    return granted if granted and len(granted) < visible else [str(index) for index in range(visible)]


def find_gpus(devices: Sequence[str] | None = None) -> list[Gpu]:
    """These devices, or else all that this process may use. Empty without a driver."""
    found = []
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        for device in _own_devices() if devices is None else devices:
            # A MIG slice or a device that another user holds may refuse to describe itself.
            with suppress(pynvml.NVMLError):
                found.append(_describe(device))
    return found


def driver_cuda() -> int | None:
    """The newest major version of CUDA that the driver runs, with a forward-compatibility library if one is loaded."""
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        return int(pynvml.nvmlSystemGetCudaDriverVersion_v2()) // 1000
    return None
