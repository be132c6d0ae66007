"""Layout scoring against pycocotools and hotcoco, as ratios in one run. Use a quiet machine.

uv run benchmarks/layout_speed.py [scoring] [command] [scale] [pages]
"""

import contextlib
import io
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import hotcoco
from layout_pages import write_set
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from timing import PARSERIG, cost_of, medians, report, run

from parserig.core.protocol import Protocol
from parserig.layout import read_predictions, read_truth, score
from parserig.report.table import Table

PEER_COMMAND = """
import sys
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
truth = COCO(sys.argv[1])
evaluation = COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
evaluation.evaluate(); evaluation.accumulate(); evaluation.summarize()
"""


def our_jobs(truth_path: Path, found_path: Path) -> list[Callable[[], object]]:
    truth = read_truth(truth_path)
    found = read_predictions(found_path, truth)
    score(truth, found)
    return [partial(score, truth, found, protocol) for protocol in Protocol]


def peer_job(coco: type, evaluator: type, truth_path: Path, found_path: Path) -> Callable[[], None]:
    with contextlib.redirect_stdout(io.StringIO()):
        truth = coco(str(truth_path))
        found = truth.loadRes(str(found_path))

    def evaluate() -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            evaluation = evaluator(truth, found, "bbox")
            evaluation.evaluate()
            evaluation.accumulate()

    return evaluate


def our_command(folder: Path, files: tuple[Path, Path]) -> list[object]:
    return [*PARSERIG, "layout", *files, "--out", folder / "runs"]


def scoring(folder: Path) -> Table:
    rows = []
    for shape, pages in (("usual", 1500), ("sparse", 1500), ("dense", 300), ("overlapping", 1500)):
        files = write_set(folder, shape, pages)
        ours, released, rust = medians(21, *our_jobs(*files), peer_job(hotcoco.COCO, hotcoco.COCOeval, *files))
        (python,) = medians(3, peer_job(COCO, COCOeval, *files))
        times = (f"{1000 * each:.1f}" for each in (ours, released, rust, python))
        rows.append([shape, str(pages), *times, f"{rust / ours:.1f}x", f"{python / released:.0f}x"])
    columns = "Shape,Pages,parserig,realdocbench,hotcoco,pycocotools,hotcoco / parserig,pycocotools / realdocbench"
    return Table("score() against evaluate and accumulate, ms", columns.split(","), rows)


def command(folder: Path) -> Table:
    rows = []
    for pages, repeats in ((1500, 7), (15_000, 3)):
        files = write_set(folder, "usual", pages)
        run(*our_command(folder, files))
        peer = partial(run, sys.executable, "-c", PEER_COMMAND, *files)
        ours, python = medians(repeats, partial(run, *our_command(folder, files)), peer)
        rows.append([f"{pages:,}", f"{ours:.2f}", f"{python:.2f}", f"{python / ours:.1f}x"])
    return Table("The whole command, s", ["Pages", "parserig layout", "pycocotools", "Ratio"], rows)


def scale(folder: Path) -> Table:
    rows = []
    for pages in (15_000, 150_000):
        cost = cost_of("layout", *write_set(folder, "usual", pages), "--out", folder / "runs")
        rows.append([f"{pages:,}", f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}"])
    return Table("The whole command at scale", ["Pages", "Seconds", "Peak MB"], rows)


def pages(folder: Path) -> Table:
    rows = [
        [shape, *(f"{1000 * each:.0f}" for each in medians(3, *our_jobs(*write_set(folder, shape, 1))))]
        for shape in ("words", "mixed words", "fragments")
    ]
    return Table("score() on one page, ms", ["Page", *Protocol], rows)


if __name__ == "__main__":
    report((scoring, command, scale, pages), sys.argv[1:])
