"""How fast `build forms` fills pages. Usage: python benchmarks/forms_speed.py BLANK_PDF... [--pages 1000]"""

import argparse
import math
import resource
import sys
import tempfile
import time
from pathlib import Path

import pymupdf
from timing import PARSERIG, run

from parserig.core.documents import find_documents
from parserig.report.table import Table, print_tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("blanks", nargs="+", type=Path)
    parser.add_argument("--pages", type=int, default=1000)
    given = parser.parse_args()
    pages_per_round = sum(len(pymupdf.open(path)) for path in find_documents(given.blanks))
    count = math.ceil(given.pages / pages_per_round)
    with tempfile.TemporaryDirectory() as suite:
        started = time.perf_counter()
        run(*PARSERIG, "build", "forms", *given.blanks, "--count", count, "--out", suite)
        seconds = time.perf_counter() - started
        size = sum(path.stat().st_size for path in Path(suite).rglob("*"))
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    figures = (count * pages_per_round, seconds, used.ru_utime + used.ru_stime, peak, size / 1e6)
    columns = ["Pages", "Seconds", "CPU seconds", "Peak MB", "Suite MB"]
    print_tables([Table("build forms", columns, [[f"{each:,.0f}" for each in figures]], text_columns=())], "markdown")


if __name__ == "__main__":
    main()
