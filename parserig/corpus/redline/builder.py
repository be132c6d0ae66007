"""From DOCX files to a suite's documents and questions."""

import hashlib
import os
import tempfile
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import msgspec

from parserig.core.errors import DocumentError, InputError, raise_problems, some_of
from parserig.core.files import write_atomically
from parserig.core.progress import progress_bar
from parserig.corpus.redline import office
from parserig.corpus.redline.comments import prove_stripped, require_gone, strip_comments
from parserig.corpus.redline.contract import Paragraph
from parserig.corpus.redline.edits import types_by_character
from parserig.corpus.redline.filters import objection, with_disjoint_lists
from parserig.corpus.redline.package import Package
from parserig.corpus.redline.pdfs import finish_print
from parserig.corpus.redline.print_copy import prepare_for_print
from parserig.corpus.redline.questions import Candidate, Draft, candidates, proposals
from parserig.corpus.redline.revisions import read_contract
from parserig.corpus.redline.views import VIEWS, markdown, truth_of
from parserig.eval.redline_track.suite import PDF_FOLDERS, BuiltContract, deal_of, earlier_first, turn_of


def shown(path: Path | str) -> str:
    return os.fsencode(path).decode(errors="replace")


def find_contracts(paths: Iterable[Path]) -> dict[str, Path]:
    """The named files and the DOCX files below the named folders, by stem. Word's lock files are passed over."""
    files, problems = [], []
    for path in paths:
        if path.is_file():
            files.append(path)
        elif not path.is_dir():
            problems.append(f"{path}: no such file or folder; check the path")
        elif inside := sorted(path.rglob("[!.~]*.[dD][oO][cC][xX]")):
            files += inside
        else:
            problems.append(f"{path}: holds no .docx files")
    by_stem: dict[str, list[Path]] = defaultdict(list)
    for path in {path.resolve(): path for path in files}.values():
        # Some file systems do not tell these apart.
        by_stem[unicodedata.normalize("NFC", shown(path.stem)).casefold()].append(path)
    problems += [f"{some_of(same)} have the same name; rename all but one" for same in by_stem.values() if same[1:]]
    raise_problems(problems)
    if not by_stem:
        raise InputError("no contracts given; name DOCX files or folders")
    return {shown(path.stem): path for (path,) in by_stem.values()}


def _print_copy(path: Path) -> tuple[bytes, list[Paragraph], list[str]]:
    package = Package.open(path)
    comments = strip_comments(package)
    paragraphs = read_contract(package)
    if not any(paragraph.fused.strip() for paragraph in paragraphs):
        raise DocumentError("it holds no text")
    prove_stripped(package, comments)
    prepare_for_print(package, paragraphs)
    return package.to_bytes(), paragraphs, comments


def _write_contract(
    name: str, source: Path, pdf: Path, paragraphs: list[Paragraph], comments: list[str], suite: Path
) -> tuple[Draft, BuiltContract]:
    printed = finish_print(pdf, truth_of(paragraphs, {}))
    require_gone(comments, " ".join(paragraph.fused for paragraph in paragraphs), {"the print": printed.text})
    for paragraph, page in zip(paragraphs, printed.first_pages, strict=True):
        paragraph.page = page
    draft = Draft(name, [each for each in paragraphs if each.page or each.place != "header"])
    truth = truth_of(draft.paragraphs, types_by_character(draft.edits))
    write_atomically(suite / PDF_FOLDERS["tagged"] / f"{name}.pdf", printed.tagged)
    write_atomically(suite / PDF_FOLDERS["scanned"] / f"{name}.pdf", printed.scanned)
    write_atomically(suite / "truth" / f"{name}.json", msgspec.json.encode(truth))
    for view in VIEWS:
        write_atomically(suite / view / f"{name}.md", markdown(draft.paragraphs, view).encode())
    states = Counter(span.state for paragraph in truth.paragraphs for span in paragraph.spans if span.text.strip())
    authors = {change.author for each in paragraphs for piece in each.pieces for change in piece.tracked if change}
    sha256 = hashlib.sha256(source.read_bytes()).hexdigest()
    return draft, BuiltContract(
        sha256, printed.pages, len(comments), states["deleted"], states["inserted"], len(authors)
    )


def write_contracts(
    sources: Mapping[str, Path], suite: Path, failed: dict[str, str]
) -> Iterator[tuple[Draft, BuiltContract]]:
    """A file that can't be built is entered in `failed`, and costs only itself."""
    with tempfile.TemporaryDirectory(prefix="parserig-") as scratch, progress_bar("build", len(sources), "file") as bar:
        read: dict[Path, tuple[str, list[Paragraph], list[str]]] = {}
        for number, (name, path) in enumerate(sources.items()):
            try:
                data, paragraphs, comments = _print_copy(path)
            except DocumentError as error:
                failed[shown(path)] = str(error)
                continue
            # No name of the user's reaches LibreOffice's command line.
            write_atomically(copy := Path(scratch, f"{number}.docx"), data)
            read[copy] = name, paragraphs, comments
        for copy, reason in office.convert(list(read)):
            failed[shown(sources[read.pop(copy)[0]])] = reason
        bar.update(len(sources) - len(read))
        for copy, (name, paragraphs, comments) in read.items():
            try:
                yield _write_contract(name, sources[name], copy.with_suffix(".pdf"), paragraphs, comments, suite)
            except DocumentError as error:
                failed[shown(sources[name])] = str(error)
            bar.update()


def template_questions(drafts: Sequence[Draft], rejected: Counter[str]) -> list[Candidate]:
    """A question that later drafts of a deal repeat, with the same gold, is asked once."""
    deals: dict[str, dict[str, Draft]] = defaultdict(dict)
    for draft in drafts:
        deals[deal_of(draft.id)][draft.id] = draft
    kept: list[Candidate] = []
    for deal in deals.values():
        ordered = [deal[name] for name in earlier_first(list(deal))]
        found = [candidate for draft in ordered for candidate in candidates(draft)]
        for earlier, later in pairwise(draft for draft in ordered if turn_of(draft.id) is not None):
            found += proposals(earlier, later)
        golds = Counter(question_id for question_id, _ in {(each.question.id, each.question.answer) for each in found})
        distinct = {(each.question.question, each.question.answer): each for each in reversed(found)}
        for candidate in reversed(distinct.values()):
            if reason := "it has two answers" if golds[candidate.question.id] > 1 else objection(candidate):
                rejected[reason] += 1
            else:
                kept.append(replace(candidate, question=with_disjoint_lists(candidate.question)))
    return kept
