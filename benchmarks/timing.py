"""Timing that the benchmarks share."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from parserig.report.table import Table, print_tables

PARSERIG = (sys.executable, "-m", "parserig")


def medians(repeats: int, *jobs: Callable[[], object]) -> list[float]:
    """The jobs take turns, so that a slow spell of the machine falls on all of them."""
    seconds: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats):
        for job, times in zip(jobs, seconds, strict=True):
            started = time.perf_counter()
            job()
            times.append(time.perf_counter() - started)
    return [statistics.median(times) for times in seconds]


def run(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    # Of the largest process.
    megabytes: float
    # Seconds and CPU seconds inside the command's `parserig.api` function.
    function: list[float]


def cost_of(*arguments: object) -> Cost:
    """Of one `parserig` command, from start to exit."""
    with tempfile.NamedTemporaryFile("r") as figures:
        run(sys.executable, Path(__file__).with_name("stopwatch.py"), figures.name, *arguments)
        *function, seconds, cpu_seconds, megabytes = map(float, figures.read().split())
    return Cost(seconds, cpu_seconds, megabytes, function)


def report(parts: Sequence[Callable[[Path], Table]], chosen: Sequence[str]) -> None:
    """Run the chosen parts, or all, each in a scratch folder."""
    by_name = {part.__name__: part for part in parts}
    print(f"{os.cpu_count()} cores", file=sys.stderr)
    for name in chosen or by_name:
        with tempfile.TemporaryDirectory() as scratch:
            print_tables([by_name[name](Path(scratch))], "markdown")
