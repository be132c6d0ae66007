"""Times every command, the `parserig.api` function behind it, and `parserig.layout.score`. Use a quiet machine."""

import argparse
import os
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from stopwatch import cpu_seconds
from timing import Cost, cost_of
from workloads import StandIn, Workloads

from parserig.layout import read_predictions, read_truth, score
from parserig.report.table import Table, print_tables

SCALES = (0.01, 10.0)
# The largest scale at which each part runs when none is asked for. 0 is for input that has one size.
PARTS = {
    "start": 0,
    "qa": 10,
    "layout": 10,
    "report": 10,
    "pair": 10,
    "sheet": 10,
    "redline": 1,
    "served": 0.1,
    "builders": 0.1,
    "samples": 0,
}
NOTES = (
    "Scale 1 is the published studies' size: 581 documents with 1,355 questions and 1,500 layout pages, for 9 parsers; "
    "2,000 pages for a pair; 94 contracts of 24 pages.",
    "Function: inside the command's function of parserig.api, imports and printing aside. Peak: the largest process.",
    "Scaled down, unless --scale is given: redline to 1; parse, run, review and the builders that draw pages to 0.1.",
    "qa, pair and redline find every reply in the store. In qa, report, pair and sheet all documents are one file, "
    "so it is drawn once; review shows what drawing costs.",
    "Left out: real models, real parsers beyond the samples of demo and smoke, downloads, scripts, and head, "
    "which starts Ray and runs until it is stopped.",
)
COLUMNS = ("Scale", "Command", "Input", "Wall s", "CPU s", "Peak MB", "Function: wall s", "CPU s")


def _score_cost(truth_path: Path, found_path: Path) -> Cost:
    truth = read_truth(truth_path)
    found = read_predictions(found_path, truth)
    tracemalloc.start()
    score(truth, found)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    clock, cpu = time.perf_counter(), cpu_seconds()
    score(truth, found)
    return Cost(time.perf_counter() - clock, cpu_seconds() - cpu, megabytes, [])


def _costs(part: str, workloads: Workloads) -> Iterator[tuple[str, str, Cost]]:
    for job in getattr(workloads, part)():
        yield job.name, job.size, cost_of(*job.arguments)
    if part == "layout":
        yield "parserig.layout.score", "one of them; MB that it adds", _score_cost(*workloads.layout_files[:2])


def rows_at(scale: float, parts: list[str]) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), StandIn() as model:
        workloads = Workloads(Path(scratch), scale, model)
        for part in parts:
            for name, size, cost in _costs(part, workloads):
                row = [
                    f"{scale:g}" if PARTS[part] else "",
                    name,
                    size,
                    f"{cost.seconds:.2f}",
                    f"{cost.cpu_seconds:.2f}",
                ]
                row += [f"{cost.megabytes:,.0f}", *([f"{each:.2f}" for each in cost.function] or ["", ""])]
                print(*row, sep=" | ", file=sys.stderr)
                yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=" ".join(NOTES))
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--scale", type=float, action="append", help="times the studies' size; by default 0.01 and 10")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"
    os.environ["HF_HUB_OFFLINE"] = "1"
    # Without its bytecode, each start would compile every library again.
    for variable in ("PYTHONDONTWRITEBYTECODE", "RAY_ADDRESS"):
        os.environ.pop(variable, None)
    by_scale: dict[float, list[str]] = {}
    for part in given.parts or PARTS:
        scales = given.scale or [min(scale, PARTS[part]) for scale in SCALES]
        for scale in scales if PARTS[part] else [0]:
            by_scale.setdefault(scale, []).append(part)
    rows = [row for scale, parts in sorted(by_scale.items()) for row in rows_at(scale, parts)]
    print_tables([Table(f"Every command, on {os.cpu_count()} cores", COLUMNS, rows, NOTES, range(3))], "markdown")


if __name__ == "__main__":
    main()
