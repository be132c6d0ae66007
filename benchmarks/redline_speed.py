"""The redline track's speed, in CPU seconds. Usage: python benchmarks/redline_speed.py [measure] [build]"""

import io
import random
import re
import statistics
import sys
import time
from pathlib import Path
from unittest import mock

import docx
from stopwatch import cpu_seconds
from timing import report

from parserig.api.build_negotiation_command import build_negotiation
from parserig.api.build_redline_command import build_redline
from parserig.corpus.redline import office
from parserig.corpus.redline.negotiator import negotiate
from parserig.corpus.redline.package import Package
from parserig.corpus.redline.revisions import read_contract
from parserig.corpus.redline.sample import CLAUSES, sample_contract
from parserig.corpus.redline.views import markdown, truth_of
from parserig.eval.redline_track.alignment import TrueText
from parserig.eval.redline_track.strikes import score_strikes
from parserig.report.table import Table

CHARACTERS_PER_PAGE = 3_500
WORDS = sorted({word for _, text in CLAUSES for word in re.findall("[a-z]+", text)})


def long_contract(pages: int, path: Path, seed: int = 0) -> Package:
    """Fictitious: the sample's clauses over and over, each followed by a sentence of shuffled words."""
    pick, document, size = random.Random(seed), docx.Document(), 0
    while size < pages * CHARACTERS_PER_PAGE:
        text = f"{pick.choice(CLAUSES)[1]} It {' '.join(pick.choices(WORDS, k=35))}."
        document.add_paragraph(text)
        size += len(text)
    document.save(str(path))
    *_, (last_draft, _) = negotiate(Package.open(path), 2, seed)
    path.write_bytes(last_draft)
    return Package.open(path)


def misread(text: str) -> str:
    """One letter in a hundred is wrong, and a running header breaks in on every page."""
    pick = random.Random(0)
    text = "".join(pick.choice("ilnrce") if each.isalpha() and pick.random() < 0.01 else each for each in text)
    pages = (text[start : start + CHARACTERS_PER_PAGE] for start in range(0, len(text), CHARACTERS_PER_PAGE))
    return " Supply Agreement, confidential ".join(pages)


def measure(folder: Path) -> Table:
    rows = []
    for pages in (40, 400):
        paragraphs = read_contract(long_contract(pages, folder / "long.docx"))
        truth, oracle = truth_of(paragraphs, {}), markdown(paragraphs, "oracle")
        blocks = oracle.split("\n\n")
        parses = {
            "oracle": oracle,
            "accepted": markdown(paragraphs, "accepted"),
            "misread": misread(oracle),
            "shuffled": "\n\n".join(random.Random(0).sample(blocks, len(blocks))),
            "unrelated": oracle[::-1],
        }
        cells = []
        for parse in parses.values():
            seconds = []
            for _ in range(5):
                started = time.process_time()
                score_strikes(TrueText(truth), parse)
                seconds.append(time.process_time() - started)
            cells.append(f"{statistics.median(seconds):.3f}")
        rows.append([str(pages), *cells])
    return Table("The model-free measure of one parse, truth included", ["Pages", *parses], rows)


def write_plain_contracts(folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        document = docx.Document(io.BytesIO(sample_contract()))
        document.add_paragraph(f"Deal {number}")
        document.save(str(folder / f"deal{number}.docx"))
    return folder


def build(folder: Path) -> Table:
    rows = []
    for count in (10, 100):
        build_negotiation(write_plain_contracts(folder / f"plain-{count}", count // 2), folder / f"drafts-{count}")
        started, clock = cpu_seconds(), time.perf_counter()
        with mock.patch.object(office, "_run", wraps=office._run) as starts:
            result = build_redline(folder / f"drafts-{count}", folder / f"suite-{count}")
        pages = sum(contract.pages for contract in result.contracts.values())
        seconds = (f"{each:.1f}" for each in (cpu_seconds() - started, time.perf_counter() - clock))
        rows.append([str(len(result.contracts)), str(pages), str(starts.call_count), *seconds])
    return Table("build redline", ["Contracts", "Pages", "LibreOffice starts", "CPU s", "Wall s"], rows)


if __name__ == "__main__":
    report([measure, build], sys.argv[1:])
