"""Parsing, reading and rescoring. Use a quiet machine.

uv run benchmarks/qa_speed.py SUITE [parsing] [reading] [rescoring]
"""

import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from scored_run import write_scored_run
from timing import PARSERIG, medians, report, run

from parserig import api
from parserig.core.records import Attempt
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.eval import small_reader
from parserig.eval.suites.loading import load_suite
from parserig.report.table import Table
from parserig.serving.chat.client import open_backend
from parserig.serving.chat.request import Request

# Each library in a plain loop with its own defaults, which use all cores.
PLAIN_LOOPS = {
    "pymupdf": """
import pymupdf4llm
for path in paths:
    document = pymupdf.open(path)
    if document.is_pdf:
        document.bake()
    pymupdf4llm.to_markdown(document, page_chunks=True)
""",
    "rapidocr": """
from rapidocr import RapidOCR
ocr = RapidOCR()
for path in paths:
    if path.suffix != ".pdf":
        ocr(path)
        continue
    for page in pymupdf.open(path):
        ocr(page.get_pixmap(dpi=200).pil_image())
""",
}
PRELUDE = "import pathlib, sys, pymupdf\npaths = sorted(pathlib.Path(sys.argv[1]).iterdir())"


def parsing(folder: Path) -> Table:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    docs, rows = Path(sys.argv[1], "docs"), []
    for parser, loop in PLAIN_LOOPS.items():
        ours = partial(run, *PARSERIG, "parse", docs, "--parser", parser, "--out", folder)
        first, again, plain = medians(1, ours, ours, partial(run, sys.executable, "-c", PRELUDE + loop, docs))
        rows.append([parser, f"{first:.1f}", f"{again:.2f}", f"{plain:.1f}", f"{plain / first:.1f}x"])
    return Table("Parsing the suite, s", ["Parser", "parserig parse", "Again", "Plain loop", "Ratio"], rows)


def reading(folder: Path) -> Table:
    """The default reader on the one-page `pymupdf` parses, against the same model asked one question at a time."""
    suite = load_suite(sys.argv[1])
    parses = api.parse([suite.path_of(doc) for doc in suite.docs], "pymupdf", out=folder).documents
    requests = [
        request
        for doc, parse in zip(suite.docs, parses, strict=True)
        if len(parse.pages) == 1
        for request in small_reader.requests(parse.markdown, [each for each in suite.questions if each.doc == doc])
    ]
    backend = open_backend(small_reader.MODEL, Settings(), small_reader.REVISION)

    def seconds(batches: Sequence[Sequence[Request]]) -> float:
        attempts: list[Attempt] = []
        for batch in batches:
            backend.answer(batch, lambda _, attempt, __: attempts.append(attempt), Store(folder))
        return sum(attempt.seconds for attempt in attempts) / len(attempts)

    packed, alone = seconds([requests]), seconds([[request] for request in requests])
    row = [str(len(requests)), f"{packed:.2f}", f"{alone:.2f}", f"{alone / packed:.1f}x"]
    return Table("Reading, s a question, loading aside", ["Questions", "parserig", "One at a time", "Ratio"], [row])


def rescoring(folder: Path) -> Table:
    rows = []
    for documents in (581, 5810):
        (folder / str(documents)).mkdir()
        arguments = write_scored_run(folder / str(documents), documents, parsers=9)
        (seconds,) = medians(3, partial(run, *PARSERIG, "qa", *arguments))
        rows.append([f"{documents * 7 // 3:,}", f"{seconds:.1f}"])
    return Table("Rescoring 9 parsers from the store, s", ["Questions", "parserig qa"], rows)


if __name__ == "__main__":
    report((parsing, reading, rescoring), sys.argv[2:])
