"""Made-up input for every command, at any multiple of the published studies' sizes. All its text is fictitious."""

import json
import math
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import msgspec
from layout_pages import write_rivals
from redline_speed import long_contract, misread, write_plain_contracts
from scored_run import write_scored_run
from serving_speed import project
from timing import PARSERIG, run

from parserig.cli.commands import parserig
from parserig.core.origin import origin_now
from parserig.core.records import Attempt
from parserig.corpus.redline.revisions import read_contract
from parserig.corpus.redline.views import markdown, truth_of
from parserig.serving.chat.remote import Remote
from parserig.serving.chat.request import Keep, Request

sys.path.append(str(Path(__file__).parents[1]))
from tests.forms_support import application
from tests.pair_support import knows_the_truth
from tests.stand_in import StandIn
from tests.support import write, write_lines, write_pdf
from tests.test_build_questions import scripted

PARSERS = 9
QA_DOCUMENTS, LAYOUT_PAGES, PAIR_PAGES = 581, 1500, 2000
CONTRACTS, CONTRACT_PAGES, QUESTIONS_PER_CONTRACT = 94, 24, 16


class Job(NamedTuple):
    name: str
    size: str
    arguments: Sequence[object]


def _store_replies(arguments: Sequence[object], reply: Callable[[Request], str]) -> None:
    """Run a command here with a made-up model, so that the store holds every reply that it asks for."""

    def answer(_: Remote, requests: Sequence[Request], keep: Keep, *__: object) -> None:
        for index, request in enumerate(requests):
            keep(index, Attempt(reply(request), "stop", 0.0), origin_now())

    with mock.patch.object(Remote, "answer", answer), mock.patch("sys.stdout"), mock.patch("sys.stderr"):
        parserig([*map(str, arguments), "--json"], standalone_mode=False)


def _verdict(request: Request) -> str:
    body: dict[str, Any] = {"messages": [{"content": [{"text": request.prompt}]}]}
    return knows_the_truth(body)[1]["choices"][0]["message"]["content"]


def _link_all(source: Path, targets: Sequence[Path]) -> None:
    targets[0].parent.mkdir(parents=True, exist_ok=True)
    for target in targets:
        target.symlink_to(source)


@dataclass
class Workloads:
    """Each public method is a part. It writes its input and yields its jobs, each of which has run by the next."""

    folder: Path
    scale: float
    model: StandIn

    def _times(self, usual: int, least: int = 2) -> int:
        return max(least, math.ceil(usual * self.scale))

    @cached_property
    def _runs(self) -> Path:
        return self.folder / "runs"

    @cached_property
    def _qa(self) -> Job:
        documents = self._times(QA_DOCUMENTS)
        arguments = write_scored_run(self.folder, documents, PARSERS, self.model.reader)
        page = write_pdf(self.folder / "page.pdf", "A page")
        _link_all(page, [self.folder / f"docs/{number}.pdf" for number in range(documents)])
        return Job("qa", f"{PARSERS} x {documents * 7 // 3:,} questions", ["qa", *arguments])

    @cached_property
    def layout_files(self) -> list[Path]:
        return write_rivals(self.folder, self._times(LAYOUT_PAGES), PARSERS)

    @cached_property
    def _layout(self) -> Job:
        size = f"{PARSERS} x {self._times(LAYOUT_PAGES):,} pages"
        return Job("layout", size, ["layout", *self.layout_files, "--out", self._runs])

    def start(self) -> Iterator[Job]:
        # So that no timed start compiles its sources.
        run(*PARSERIG, "doctor")
        yield Job("--help", "", ["--help"])
        yield Job("models", "", ["models"])
        yield Job("doctor", "", ["doctor"])

    def samples(self) -> Iterator[Job]:
        yield Job("smoke", "pymupdf", ["smoke", "pymupdf", "--out", self.folder / "smoke"])
        yield Job("demo", "no reader", ["demo", "--reader", "none", "--out", self.folder / "demo"])

    def qa(self) -> Iterator[Job]:
        _, size, arguments = self._qa
        yield Job("check", size.partition(" x ")[2], ["check", self.folder])
        yield self._qa
        yield Job("qa --reader none", size, [*arguments, "--reader", "none", "--out", self.folder / "recall"])

    def layout(self) -> Iterator[Job]:
        yield self._layout

    def report(self) -> Iterator[Job]:
        for job in (self._qa, self._layout):
            if not (self._runs / "results" / job.name).exists():
                run(*PARSERIG, *job.arguments)
        size = f"{self._qa.size}, {self._layout.size}"
        yield Job("report", size, ["report", self._runs])
        yield Job("compare", size, ["compare", self._runs, self._runs])

    def pair(self) -> Iterator[Job]:
        folder, rng, length = self.folder / "pair", random.Random(0), 5
        documents = range(self._times(PAIR_PAGES // length))
        source = write_pdf(folder / "source.pdf", *(f"Page {page}" for page in range(length)))
        _link_all(source, [folder / f"docs/{number}.pdf" for number in documents])
        text = "| Crates left the dock on 3 May | $1,234.00 |\n" * 60
        for name, lead in (("base", 0), ("new", 0.1)):
            for number in documents:
                for page in range(length):
                    write(folder / f"{name}/{number}/{page + 1}.md", f"quality {rng.random() + lead}\n\n{text}")
        arguments = [
            "pair",
            folder / "docs",
            "--baseline",
            "base",
            "--judge",
            self.model.reader,
            "--out",
            folder / "runs",
        ]
        arguments += [f"--predictions={folder / name}" for name in ("base", "new")]
        _store_replies(arguments, _verdict)
        yield Job("pair", f"2 x {len(documents) * length:,} pages", arguments)

    def redline(self) -> Iterator[Job]:
        (folder := self.folder / "redline").mkdir()
        paragraphs = read_contract(long_contract(CONTRACT_PAGES, folder / "long.docx"))
        views = {name: markdown(paragraphs, name) for name in ("oracle", "blind")}
        views["misread"], truth = misread(views["oracle"]), msgspec.json.encode(truth_of(paragraphs, {}))
        contracts = [f"deal{number}" for number in range(self._times(CONTRACTS))]
        for contract in contracts:
            write(folder / f"truth/{contract}.json", truth)
            for name, text in views.items():
                write(folder / f"{name}/{contract}.md", f"{contract}\n\n{text}")
        questions = [
            {"id": f"{each}-{number}", "question": f"Term {number}?", "answer": "30 days", "documents": [each]}
            | {"match_correct": ["30"]}
            for each in contracts
            for number in range(QUESTIONS_PER_CONTRACT)
        ]
        write_lines(folder / "questions.jsonl", questions)
        arguments = ["redline", folder, "--predictions", folder / "misread", "--reader", self.model.reader]
        arguments += ["--out", folder / "runs"]
        _store_replies(arguments, lambda _: json.dumps({"answer": "30 days"}))
        yield Job("redline", f"{len(contracts):,} contracts, {len(questions):,} questions", arguments)

    def served(self) -> Iterator[Job]:
        (folder := self.folder / "served").mkdir()
        pages, parser = self._times(LAYOUT_PAGES), ["--parser", "chandra-2"]
        with chdir(folder):
            project(folder, pages, lines=8)
            questions = [{"id": n, "doc": f"{n}.pdf", "question": "What?", "gold": {"n": n}} for n in range(pages)]
            suite = write_lines("questions.jsonl", questions).parent.absolute()
            yield Job("parse", f"{pages:,} pages, a stand-in vLLM", ["parse", "docs", *parser])
            size = f"{pages:,} pages, stored"
            yield Job("parse", size, ["parse", "docs", *parser])
            yield Job("run", size, ["run", "chandra-2", "--suite", suite, "--reader", "none"])
            yield Job("fetch", "nothing to download", ["fetch", "pymupdf", "--suite", suite, "--reader", "none"])
            yield Job("build boxes", size, ["build", "boxes", "docs", *parser, "--out", "draft"])
            yield Job("review", f"{pages:,} pages", ["review", suite])
            yield Job("latency", "1 page", ["latency", "docs/0.pdf", *parser])

    def sheet(self) -> Iterator[Job]:
        rows, folder = range(self._times(QA_DOCUMENTS)), self.folder / "sheet"
        _link_all(write_pdf(folder / "page.pdf", "A page"), [folder / f"docs/{row}.pdf" for row in rows])
        lines = "".join(f"{row}.pdf,Vendor {row},{row}.25,2024-03-15\n" for row in rows)
        arguments = [write(folder / "gold.csv", f"file,Vendor,Total,Day\n{lines}"), folder / "docs"]
        yield Job("build sheet", f"{len(rows):,} rows", ["build", "sheet", *arguments, "--out", folder / "suite"])

    def builders(self) -> Iterator[Job]:
        (folder := self.folder / "builders").mkdir()
        pages, deals = self._times(QA_DOCUMENTS), self._times(CONTRACTS // 2, least=1)
        with chdir(folder):
            blank = write("blank.pdf", application().data())
            yield Job("build forms", f"{pages:,} pages", ["build", "forms", blank, "--count", pages, "--out", "forms"])
            self.model.reply = scripted
            models = ["--model", self.model.reader, "--second-model", f"other@{self.model.url}"]
            arguments = ["build", "questions", "forms/docs", *models, "--out", "questions"]
            yield Job("build questions", f"{pages:,} pages, a stand-in model", arguments)
            self.model.bodies.clear()
            plain = write_plain_contracts(Path("plain"), deals)
            yield Job("build negotiation", f"{deals:,} contracts", ["build", "negotiation", plain, "--out", "drafts"])
            yield Job("build redline", f"{2 * deals:,} drafts", ["build", "redline", "drafts", "--out", "redline"])
