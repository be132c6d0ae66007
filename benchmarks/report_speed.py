"""The report at the paper's size: 9 parsers, 1,355 questions on 581 PDFs, and 1,500 layout pages."""

import sys
import time
from pathlib import Path

import pymupdf
from client_cpu import LINES
from layout_pages import write_rivals
from scored_run import write_scored_run
from timing import PARSERIG, medians, report, run

from parserig.core.store import Store
from parserig.eval.boards.loading import load_boards
from parserig.report.table import Table

sys.path.append(str(Path(__file__).parents[1]))
from tests.browser import opened


def write_store(folder: Path, documents: int = 581, pages: int = 1500, parsers: int = 9) -> Path:
    arguments = write_scored_run(folder, documents, parsers)
    (folder / "docs").mkdir()
    for number in range(documents):
        with pymupdf.open() as pdf:
            pdf.new_page().insert_text((54, 70), "\n".join([f"Page {number}", *LINES]), fontsize=10)
            pdf.save(folder / f"docs/{number}.pdf")
    run(*PARSERIG, "qa", *arguments)
    image = pymupdf.open(folder / "docs/0.pdf")[0].get_pixmap(dpi=150).tobytes()
    for page in range(pages):
        (folder / f"{page + 1}.png").write_bytes(image)
    run(*PARSERIG, "layout", *write_rivals(folder, pages, parsers), "--out", folder / "runs")
    return folder / "runs"


def paper(folder: Path) -> Table:
    runs = write_store(folder)
    first, again = (medians(1, lambda: run(*PARSERIG, "report", runs))[0] for _ in range(2))
    (intervals,) = medians(3, lambda: load_boards(Store(runs), []))
    with opened(runs / "report/index.html") as page:
        started = time.perf_counter()
        page.reload()
        page.wait_for_selector(".leaderboard")
        opening = time.perf_counter() - started
    megabytes = (runs / "report/index.html").stat().st_size / 1e6
    columns = ["Build (s)", "Again (s)", "Loading results, and intervals (s)", "Opening (s)", "index.html (MB)"]
    return Table("The report", columns, [[f"{each:.2f}" for each in (first, again, intervals, opening, megabytes)]])


if __name__ == "__main__":
    report([paper], sys.argv[1:])
