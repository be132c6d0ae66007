"""What would make a job fail minutes or hours in, found in seconds. Each failed check names its fix."""

import os
import platform
import shutil
import sysconfig
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from pathlib import Path

from parserig.core.checks import Check
from parserig.core.errors import InstrumentError, RigError, some_of
from parserig.core.store import Store
from parserig.serving.cluster.gpus import Gpu, driver_cuda
from parserig.serving.recipe import Serving
from parserig.serving.vllm import weights
from parserig.serving.vllm.downloads import Download, of_server
from parserig.serving.vllm.releases import RELEASES, Release

GIB = 1 << 30
# A node that drops outside traffic never answers.
ANSWER_SECONDS = 20
# Beside its weights a server needs activations, CUDA graphs and some cache, and vLLM leaves a tenth of the card free.
_WORKING_GIB, _USABLE_SHARE = 3, 0.9
_OWN_VLLM = "or set vllm.command to a container"


def _driver(version: str, release: Release) -> Check:
    newest = driver_cuda() or 0
    needs = f"vLLM {version} needs CUDA {release.cuda}, and this driver runs {newest}"
    fix = f"use a node with driver {release.driver} or later, or put NVIDIA's cuda-compat on LD_LIBRARY_PATH"
    is_enough = newest >= release.cuda
    return Check("GPU driver", is_enough, f"runs CUDA {newest}" if is_enough else f"{needs}; {fix}")


def glibc_check(version: str) -> Check:
    name, found = platform.libc_ver()
    least = RELEASES[version].glibc if version in RELEASES else (0, 0)
    if name == "glibc" and tuple(map(int, found.split("."))) >= least:
        return Check("glibc", True, found)
    has = f"this system has {found or 'none'}"
    return Check(
        "glibc", False, f"vLLM {version} needs glibc {least[0]}.{least[1]}, and {has}; use a newer one, {_OWN_VLLM}"
    )


def _triton(serving: Serving) -> list[Check]:
    """It compiles a small C module against the Python that vLLM's environment was made from, which is ours."""
    named = serving.environment.get("CC") or os.environ.get("CC")
    compiler = shutil.which(named) if named else shutil.which("gcc") or shutil.which("clang")
    header = Path(sysconfig.get_path("include"), "Python.h")
    no_compiler = f"Triton needs one, and {named or 'gcc'} is not on the path; load your site's gcc module or set CC"
    no_header = f"Triton needs {header}; install python3-dev, or use a Python from `uv python install`"
    return [
        Check("C compiler", bool(compiler), compiler or no_compiler),
        Check("Python.h", header.exists(), str(header) if header.exists() else no_header),
    ]


def _card_memory(serving: Serving, cards: Sequence[Gpu], weights_bytes: int) -> Check:
    needed = (weights_bytes / serving.gpus / GIB + _WORKING_GIB) / _USABLE_SHARE
    card = max(cards, key=lambda each: each.memory - each.used)
    free = (card.memory - card.used) / GIB
    detail = f"{serving.model} needs at least {needed:.0f} GiB on each card, and the {card.name} has {free:.0f} free"
    fix = f'; free it, take a larger one, or raise gpus under [vllm.models."{serving.model}"]'
    return Check("GPU memory", needed <= free, detail if needed <= free else detail + fix)


def node_checks(serving: Serving, cards: Sequence[Gpu], weights_bytes: int) -> list[Check]:
    """For a server on these cards of this machine. The user's own vLLM command answers for what it needs."""
    if serving.url or not cards:
        return []
    checks = [_card_memory(serving, cards, weights_bytes)] if weights_bytes else []
    if not serving.command:
        # With that variable the server may load another driver library than we see.
        if serving.vllm in RELEASES and "LD_LIBRARY_PATH" not in serving.environment:
            checks.append(_driver(serving.vllm, RELEASES[serving.vllm]))
        checks += [glibc_check(serving.vllm), *_triton(serving)]
    return checks


def _size_soon(download: Download) -> Future[int]:
    """In a daemon thread, since a pool would wait at exit for an answer that may never come."""
    size: Future[int] = Future()

    def ask() -> None:
        try:
            size.set_result(download.size())
        except Exception as error:
            size.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return size


def nearest_existing(folder: Path) -> Path:
    return next(each for each in (folder.absolute(), *folder.absolute().parents) if each.exists())


class Preflight:
    """It asks the sources of all that is missing at once, and downloads nothing."""

    def __init__(self, downloads: Iterable[Download], cards: Sequence[Gpu], store: Store | None) -> None:
        self._cards, self._store = cards, store
        distinct = {each.name: each for each in downloads if not each.is_optional}
        self._missing = {name: each for name, each in distinct.items() if not each.is_here()}
        asked = {name: _size_soon(each) for name, each in self._missing.items()}
        deadline = time.monotonic() + ANSWER_SECONDS
        self._sizes: dict[str, int] = {}
        self._refusals: dict[str, str] = {}
        for name, size in asked.items():
            try:
                self._sizes[name] = size.result(max(0, deadline - time.monotonic()))
            except TimeoutError:
                self._refusals[name] = f"not here, and its source gave no answer in {ANSWER_SECONDS} s"
                self._refusals[name] += ". On a node with no internet, first run `parserig fetch` on one that has it"
            except RigError as error:
                self._refusals[name] = str(error)

    def _download_check(self, name: str) -> Check:
        if name in self._refusals:
            return Check(name, False, self._refusals[name])
        return Check(name, True, f"{self._sizes[name] / GIB:.1f} GiB to download" if name in self._sizes else "here")

    def checks(self, downloads: Sequence[Download], serving: Serving | None) -> list[Check]:
        """Of one parser or model."""
        checks = [self._download_check(each.name) for each in downloads if not each.is_optional]
        if serving and serving.is_vllm and not serving.url:
            folder = weights.downloaded(serving, self._store)
            size = weights.weights_bytes(folder) if folder else self._sizes.get(of_server(serving, None)[0].name, 0)
            checks += node_checks(serving, self._cards, size)
            if not (self._cards or serving.command or of_server(serving, None)[-1].is_here()):
                checks.append(glibc_check(serving.vllm))
        return checks

    def disk_checks(self) -> list[Check]:
        by_disk = defaultdict(list)
        for name in self._sizes:
            by_disk[nearest_existing(self._missing[name].folder).stat().st_dev].append(name)
        checks = []
        for names in by_disk.values():
            folder = nearest_existing(self._missing[names[0]].folder)
            needed, free = sum(self._sizes[name] for name in names) / GIB, shutil.disk_usage(folder).free / GIB
            has_room = needed <= free and os.access(folder, os.W_OK)
            has = f"has {free:.0f} free" if os.access(folder, os.W_OK) else "can't be written"
            fix = "" if has_room else "; set XDG_CACHE_HOME to a shared folder with room"
            checks.append(
                Check("Disk", has_room, f"{needed:.0f} GiB are needed for {some_of(names)}, and {folder} {has}{fix}")
            )
        return checks


def failures(checks: Iterable[Check]) -> str | None:
    return "\n".join(dict.fromkeys(f"{check.name}: {check.detail}" for check in checks if not check.passed)) or None


def require(checks: Iterable[Check]) -> None:
    if failed := failures(checks):
        raise InstrumentError(failed)
