"""The pages to judge, and each parser's text for each."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from parserig.core.documents import Document, find_documents
from parserig.core.errors import InputError, counted, raise_problems
from parserig.core.keys import content_key
from parserig.core.parses import Page, Parse
from parserig.core.records import Outline
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.core.trail import as_text
from parserig.eval.pair_track.blinding import blinded
from parserig.eval.pair_track.results import DocumentFacts, Entrant
from parserig.eval.qa_track.results import Source
from parserig.eval.suites.saved import MarkdownFolder
from parserig.serving.parse.pipeline import Parsed
from parserig.serving.parse.worker_jobs import find_outlines
from parserig.serving.recipe import Recipe, ServedRecipe

PageId = tuple[str, int]
"""A document's name, and a page number from 1."""


@dataclass
class Contestant:
    name: str
    entrant: Entrant
    # Blinded. Each page is in one of the two.
    texts: dict[PageId, str]
    errors: dict[PageId, str]


def named_documents(given: Sequence[Path]) -> dict[str, Path]:
    """By their paths below the folder that holds all that was given."""
    paths = [Path(os.path.normpath(path.absolute())) for path in find_documents(given)]
    root = os.path.commonpath([os.path.normpath((each if each.is_dir() else each.parent).absolute()) for each in given])
    return {as_text(path.relative_to(root)): path for path in paths}


def describe(documents: Mapping[str, Document], store: Store, settings: Settings) -> dict[str, DocumentFacts]:
    outlines = find_outlines(documents.values(), store, settings)
    facts = {}
    for name, document in documents.items():
        outline = document.error or outlines[document.sha256]
        pages, error = (len(outline.sizes), None) if isinstance(outline, Outline) else (0, outline)
        facts[name] = DocumentFacts(as_text(document.path), document.sha256, pages, error)
    if not any(each.pages for each in facts.values()):
        raise_problems([f"{each.path}: {each.error}" for each in facts.values()])
    return facts


def _failed(error: str | None) -> Page:
    return Page(0, 0, status="failed", error=error)


def _contestant(name: str, entrant: Entrant, pages: Mapping[str, Sequence[Page]], max_chars: int) -> Contestant:
    texts, errors = {}, {}
    for doc, its_pages in pages.items():
        for number, page in enumerate(its_pages, start=1):
            if page.status == "failed":
                errors[doc, number] = page.error or "failed"
            else:
                texts[doc, number] = blinded(page.markdown)
    lengths = list(map(len, texts.values()))
    entrant.failed_pages, entrant.cut_pages = len(errors), sum(length > max_chars for length in lengths)
    entrant.mean_characters = fmean(lengths) if lengths else None
    return Contestant(name, entrant, texts, errors)


def from_parser(recipe: Recipe, run: Parsed, documents: Mapping[str, DocumentFacts], max_chars: int) -> Contestant:
    source = Source("parser", content_key([parse.sha256 for parse in run.parses]), parser=run.identity)
    entrant = Entrant(source, "page image" if isinstance(recipe, ServedRecipe) else "file", 0, 0, None)
    pages = {doc: parse.pages for doc, parse in zip(documents, run.parses, strict=True)}
    return _contestant(recipe.name, entrant, pages, max_chars)


def _saved_pages(parse: Parse, folder: Path, count: int) -> list[Page]:
    """A page's text must never be judged against another page's picture."""
    if parse.status == "failed":
        return [_failed(parse.error)] * count
    if count == 1 and not parse.pages:
        return [Page(0, 0, markdown=parse.markdown)]
    if not 0 < len(parse.pages) <= count:
        stem = Path(parse.doc).stem
        raise InputError(
            f"{folder}: {parse.doc} has {counted(count, 'page')}, which the output here does not match; "
            f"the pair track needs each page in a file of its own, from {stem}/1.md to {stem}/{count}.md"
        )
    return parse.pages + [_failed("no output for it")] * (count - len(parse.pages))


def from_saved(
    name: str, folder: Path, every_doc: Sequence[str], documents: Mapping[str, DocumentFacts], max_chars: int
) -> Contestant:
    """`every_doc` is the list before any limit, which is what a user's files are checked against."""
    saved = MarkdownFolder(folder)
    saved.check_against(every_doc)
    pages = {
        doc: _saved_pages(saved.parse_of(doc), folder, each.pages) for doc, each in documents.items() if each.pages
    }
    data_hash = content_key([(page.status, page.markdown) for its_pages in pages.values() for page in its_pages])
    source = Source("predictions", data_hash, path=as_text(folder.absolute()))
    return _contestant(name, Entrant(source, "unknown", 0, 0, None), pages, max_chars)
