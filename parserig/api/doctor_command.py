"""`parserig doctor`: what this machine can run, and what is missing."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import platformdirs
from msgspec import Struct

from parserig.api.models_command import models
from parserig.core.checks import Check
from parserig.core.errors import counted, some_of
from parserig.core.extras import install_line
from parserig.core.origin import usable_cores
from parserig.core.settings import Settings, load_settings
from parserig.core.store import Store
from parserig.eval import small_reader
from parserig.eval.reader import GPU_MODEL, reader_serving
from parserig.serving.chat.client import chat_serving
from parserig.serving.cluster.allotment import usable_memory
from parserig.serving.cluster.gpus import Gpu, find_gpus
from parserig.serving.vllm import weights
from parserig.serving.vllm.downloads import of_server
from parserig.serving.vllm.preflight import GIB, nearest_existing, node_checks

# One vLLM environment, one parser's weights and the default reader's.
CACHE_GIB = 60
STORE_GIB = 1


class DoctorResult(Struct):
    checks: list[Check]


def _room(name: str, folder: Path, least_gib: int) -> Check:
    existing = nearest_existing(folder)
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


def _for_servers(gpus: list[Gpu], settings: Settings) -> list[Check]:
    """What a run's preflight would find for the reader, whose vLLM most parsers share."""
    name = settings.reader or (GPU_MODEL if gpus else small_reader.MODEL)
    if not (reader := reader_serving(name, settings)):
        return node_checks(chat_serving(GPU_MODEL, settings), gpus, 0)
    store = Store.if_any(Path(settings.out))
    missing = [each.name for each in of_server(reader, store) if not (each.is_optional or each.is_here())]
    folder = weights.downloaded(reader, store)
    served = reader if reader.is_vllm else chat_serving(GPU_MODEL, settings)
    status = f"run `parserig fetch --reader {name}` for {some_of(missing)}" if missing else "all is downloaded"
    size = weights.weights_bytes(folder) if folder and reader.is_vllm else 0
    return [*node_checks(served, gpus, size), Check(f"Reader {name}", not missing, status)]


def doctor() -> DoctorResult:
    """Looks only. Nothing is downloaded or started."""
    settings, gpus = load_settings(), find_gpus()
    cards = ", ".join(f"{gpu.name} ({gpu.used / GIB:.0f} of {gpu.memory / GIB:.0f} GiB in use)" for gpu in gpus)
    checks = [
        Check("CPU", True, f"{counted(usable_cores(), 'core')}, {usable_memory() / GIB:.0f} GiB free"),
        Check("GPU", bool(gpus), cards or "no NVIDIA GPU is visible; served parsers need one, or --endpoint"),
        *_for_servers(gpus, settings),
        _room("Store", Path(settings.out), STORE_GIB),
        _room("Cache", platformdirs.user_cache_path(), CACHE_GIB),
        _extra("Reader without a GPU", "local", "torch", "transformers", "llguidance"),
        _extra("Ray", "ray", "ray", "aiohttp"),
        _program("Slurm", "sbatch", "only slurm/run_model.sh needs it"),
        _program("LibreOffice", "soffice", "only `build redline` needs it"),
        *(Check(f"Parser {name}", facts.ready, facts.status) for name, facts in models().parsers.items()),
    ]
    return DoctorResult(checks)
