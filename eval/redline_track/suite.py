"""A redline suite: one that `build redline` wrote, or OB-LegalQA as released."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from parserig.core.documents import SUFFIXES, missing_reason, stays_inside
from parserig.core.errors import InputError, raise_problems
from parserig.core.files import as_on_disk, composed, decode_json, read_bytes, read_json_lines, read_text
from parserig.core.hub import DATASET_PREFIX, local_dataset
from parserig.core.keys import digest
from parserig.core.links import link_problem
from parserig.core.suite import repeated_ids
from parserig.eval.redline_track.strikes import truth_of_oracle
from parserig.eval.redline_track.truth import Truth

Split = Literal["tagged", "scanned"]
SPLITS: tuple[Split, ...] = get_args(Split)
PDF_FOLDERS: dict[Split, str] = {"tagged": "docs", "scanned": "scanned"}
QUESTIONS_FILE = "questions.jsonl"
MANIFEST_FILE = "suite.json"

RELEASE = "openbenchmarks/OB-LegalQA-Document-Parsing"
RELEASE_REVISION = "3c7c599d0221adc38f11b3e87c788787077a81fe"
RELEASE_NAMES = ("ob-legalqa", "openbenchmarks/ob-legalqa", RELEASE.lower())
RELEASED_QUESTIONS = "data/eval.jsonl"

_TURN = re.compile(r"(?:^|[-_ .])t(\d{1,3})(?=$|[-_ .])")
_EXAMPLE = '{"id": "q1", "question": "...", "answer": "30 days", "documents": ["msa"], "match_correct": ["30"]}'


class RedlineQuestion(Struct, frozen=True, omit_defaults=True):
    """A row of OB-LegalQA, which is also how our suites write one."""

    id: str
    question: Annotated[str, Meta(pattern=r"\S")]
    answer: str
    documents: Annotated[list[str], Meta(min_length=1)]
    answer_detail: str | None = None
    task_type: str | None = None
    match_correct: list[str] | None = None
    match_stale: list[str] | None = None
    match_fused: list[str] | None = None
    pdf: list[str] | None = None
    pdf_scanned: list[str] | None = None
    page: int | None = None
    # "template", or the model that worded it.
    written_by: str | None = None


class BuiltContract(Struct, frozen=True):
    source_sha256: str
    pages: int
    comments_removed: int
    deleted_spans: int
    inserted_spans: int
    authors: int


class Manifest(Struct):
    renderer: str
    rig_version: str
    contracts: dict[str, BuiltContract]


def turn_of(contract: str) -> int | None:
    return int(found[1]) if (found := _TURN.search(contract)) else None


def deal_of(contract: str) -> str:
    """Drafts of one deal have the same id but for the turn."""
    return _TURN.sub("", contract, count=1)


def earlier_first(contracts: Sequence[str]) -> list[str]:
    return sorted(contracts, key=lambda contract: turn_of(contract) or 0)


@dataclass(frozen=True)
class RedlineSuite:
    folder: Path
    contracts: list[str]
    questions: list[RedlineQuestion]
    # The release names each PDF in its rows.
    released_pdfs: dict[tuple[str, Split], str] | None = None

    def _file(self, name: str, suffixes: Sequence[str]) -> Path:
        if problem := link_problem(path := as_on_disk(self.folder, name), self.folder, suffixes):
            raise InputError(problem)
        return path

    def pdf(self, contract: str, split: Split) -> Path:
        if self.released_pdfs is None:
            return self._file(f"{PDF_FOLDERS[split]}/{contract}.pdf", SUFFIXES)
        return self._file(self.released_pdfs[contract, split], SUFFIXES)

    def view(self, contract: str, name: str) -> Path:
        is_ours = self.released_pdfs is None
        return self._file(f"{name}/{contract}.md" if is_ours else f"views/{contract}.{name}.md", [".md"])

    def truth(self, contract: str) -> Truth:
        if (path := self._file(f"truth/{contract}.json", [".json"])).is_file():
            truth: Truth = decode_json(read_bytes(path), path, Truth, "build the suite again")
            return truth
        return truth_of_oracle(read_text(self.view(contract, "oracle")))

    def sample(self, limit: int | None) -> "RedlineSuite":
        """The questions whose ids have the lowest SHA-256, as the published smoke run chooses its twelve."""
        if limit is None or not self.questions:
            return replace(self, contracts=self.contracts[:limit])
        questions = sorted(self.questions, key=lambda question: digest(question.id.encode()))[:limit]
        used = {contract for question in questions for contract in question.documents}
        return replace(self, questions=questions, contracts=[each for each in self.contracts if each in used])

    def clusters(self) -> dict[str, int]:
        """Drafts of a deal, and contracts that share a question, stand or fall together."""
        names = {contract: deal_of(contract) for contract in self.contracts}
        for question in self.questions:
            if len(merged := {names[contract] for contract in question.documents}) > 1:
                names = {contract: min(merged) if name in merged else name for contract, name in names.items()}
        numbers = {name: number for number, name in enumerate(sorted(set(names.values())))}
        return {contract: numbers[name] for contract, name in names.items()}

    def require_pdfs(self, split: Split) -> None:
        paths = [self.pdf(contract, split) for contract in self.contracts]
        raise_problems([f"{path} {reason}; put it back" for path in paths if (reason := missing_reason(path))])


def _released_pdfs(rows: Sequence[tuple[str, RedlineQuestion]], problems: list[str]) -> dict[tuple[str, Split], str]:
    pdfs: dict[tuple[str, Split], str] = {}
    for where, row in rows:
        for split, paths in zip(SPLITS, (row.pdf, row.pdf_scanned), strict=True):
            if paths and len(paths) == len(row.documents) and all(map(stays_inside, paths)):
                pdfs |= {(contract, split): path for contract, path in zip(row.documents, paths, strict=True)}
            else:
                problems.append(f"{where}: give pdf and pdf_scanned a path inside the data set for each document")
    return pdfs


def _folder_of(source: str) -> Path:
    if (path := Path(source)).exists():
        return path.parent if path.name == QUESTIONS_FILE else path
    if source.lower() in RELEASE_NAMES:
        source = f"{DATASET_PREFIX}{RELEASE}@{RELEASE_REVISION}"
    elif not source.startswith(DATASET_PREFIX):
        raise InputError(f"{source}: no such folder; give a suite from `parserig build redline`, or `ob-legalqa`")
    return local_dataset(source, RELEASE)


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST_FILE
    return decode_json(read_bytes(path), path, Manifest, "build the suite again") if path.is_file() else None


def load_redline_suite(source: str) -> RedlineSuite:
    folder = _folder_of(source)
    is_release = (folder / RELEASED_QUESTIONS).is_file()
    if not is_release and not (folder / "oracle").is_dir():
        raise InputError(f"{folder}: not a redline suite, as it has no oracle/; make one with `parserig build redline`")
    problems: list[str] = []
    path = folder / (RELEASED_QUESTIONS if is_release else QUESTIONS_FILE)
    rows = list(read_json_lines(path, RedlineQuestion, _EXAMPLE, problems)) if path.is_file() else []
    if is_release:
        contracts = sorted({contract for _, row in rows for contract in row.documents})
    elif manifest := read_manifest(folder):
        contracts = list(manifest.contracts)
    else:
        contracts = sorted(view.stem for view in (folder / "oracle").glob("[!.]*.md"))
    spelled = {composed(contract): contract for contract in contracts}
    for _, row in rows:
        row.documents[:] = [spelled.get(composed(contract), contract) for contract in row.documents]
    known = set(contracts)
    suite = RedlineSuite(
        folder, contracts, [row for _, row in rows], _released_pdfs(rows, problems) if is_release else None
    )
    problems += repeated_ids((row.id, where) for where, row in rows)
    problems += [
        f"{where}: the suite has no contract {contract!r}; use a file's name in oracle/, without .md"
        for where, row in rows
        for contract in sorted(set(row.documents) - known)
    ]
    for contract in contracts:
        if not stays_inside(contract):
            problems.append(f"{folder}: the contract id {contract!r} leads out of the suite; use a plain name")
        elif reason := missing_reason(oracle := suite.view(contract, "oracle")):
            problems.append(f"{oracle} {reason}; build or download the suite again")
    raise_problems(problems)
    if not contracts:
        raise InputError(f"{folder}: the suite has no contracts; build it again")
    return suite
