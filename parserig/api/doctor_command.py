"""`parserig doctor`: what this machine can run, and what is missing."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import platformdirs
import psutil
from msgspec import Struct

from parserig.api.checks import Check
from parserig.api.models_command import models
from parserig.core.errors import counted
from parserig.core.extras import install_line
from parserig.core.origin import usable_cores
from parserig.core.settings import load_settings
from parserig.serving.cluster.gpus import driver_cuda, find_gpus, has_nvcc
from parserig.serving.recipe import DEFAULT_VLLM

GIB = 1 << 30
# One vLLM environment, one parser's weights and the default reader's.
CACHE_GIB = 60
STORE_GIB = 1
# What the default vLLM's wheels are built for.
CUDA = 13


class DoctorResult(Struct):
    checks: list[Check]


def _room(name: str, folder: Path, least_gib: int) -> Check:
    existing = next(each for each in (folder.absolute(), *folder.absolute().parents) if each.exists())
    if not os.access(existing, os.W_OK):
        return Check(name, False, f"{existing} can't be written")
    free = shutil.disk_usage(existing).free / GIB
    lack = "" if free >= least_gib else f"; a run on a GPU needs about {least_gib}"
    return Check(name, not lack, f"{folder}: {free:.0f} GiB free{lack}")


def _extra(name: str, extra: str, *modules: str) -> Check:
    if all(map(find_spec, modules)):
        return Check(name, True, "installed")
    return Check(name, False, install_line(extra))


def _program(name: str, program: str, advice: str) -> Check:
    found = shutil.which(program)
    return Check(name, bool(found), found or f"no {program} on the path; {advice}")


def _cuda() -> list[Check]:
    newest = driver_cuda() or 0
    old = f"; vLLM {DEFAULT_VLLM}, which serves the reader, needs CUDA {CUDA} (driver 580)" * (newest < CUDA)
    lack = "no nvcc; chandra-2 and the default reader compile kernels on H100 and H200. Load your site's CUDA module"
    return [
        Check("GPU driver", not old, f"runs CUDA {newest}{old}"),
        Check("CUDA compiler", has_nvcc(), "found" if has_nvcc() else lack),
    ]


def doctor() -> DoctorResult:
    """Looks only. Nothing is downloaded or started."""
    settings, gpus = load_settings(), find_gpus()
    cards = ", ".join(f"{gpu.name} ({gpu.used / GIB:.0f} of {gpu.memory / GIB:.0f} GiB in use)" for gpu in gpus)
    checks = [
        Check(
            "CPU", True, f"{counted(usable_cores(), 'core')}, {psutil.virtual_memory().available / GIB:.0f} GiB free"
        ),
        Check("GPU", bool(gpus), cards or "no NVIDIA GPU is visible; served parsers need one, or --endpoint"),
        *(_cuda() if gpus else ()),
        _room("Store", Path(settings.out), STORE_GIB),
        _room("Cache", platformdirs.user_cache_path(), CACHE_GIB),
        _extra("Reader without a GPU", "local", "torch", "transformers", "llguidance"),
        _extra("Ray", "ray", "ray", "aiohttp"),
        _program("Slurm", "sbatch", "only slurm/run_model.sh needs it"),
        _program("LibreOffice", "soffice", "only `build redline` needs it"),
        *(Check(f"Parser {name}", facts.ready, facts.status) for name, facts in models().parsers.items()),
    ]
    return DoctorResult(checks)
