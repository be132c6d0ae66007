"""The part of this machine that a process may use, which under Slurm is less than the node has."""

import os

import psutil

_MIB = 1 << 20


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


def slurms_devices() -> list[str] | None:
    """By the node's own numbers. A site may set these and not CUDA_VISIBLE_DEVICES."""
    listed = os.environ.get("SLURM_STEP_GPUS") or os.environ.get("SLURM_JOB_GPUS")
    return listed.split(",") if listed else None


def _slurms(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def usable_memory() -> int:
    """Free bytes, within sbatch's --mem, --mem-per-cpu or --mem-per-gpu. For Slurm, 0 means all."""
    mebibytes = (
        _slurms("MEM_PER_NODE")
        or _slurms("MEM_PER_CPU") * _slurms("CPUS_ON_NODE")
        or _slurms("MEM_PER_GPU") * _slurms("GPUS_ON_NODE")
    )
    available = psutil.virtual_memory().available
    return min(available, mebibytes * _MIB or available)
