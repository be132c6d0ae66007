"""The pages to ask about. Each becomes a document of its own, since a question may be clear only on its page."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path, PurePosixPath

from PIL import Image

from parserig.core.documents import Document
from parserig.core.files import write_atomically
from parserig.core.render import open_pages, shows_nothing
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.corpus.suite_docs import copy_documents
from parserig.serving.parse.page_images import page_images
from parserig.serving.parse.worker_jobs import find_outlines

LONGEST_SIDE = 1600


@dataclass(frozen=True)
class SourcePage:
    # Its name in the suite.
    doc: str
    source: Document
    index: int
    is_whole_document: bool
    image: Path


def spread(count: int, most: int | None) -> list[int]:
    """The indexes of up to `most` pages, evenly apart."""
    taken = min(count, most or count)
    return [step * count // taken for step in range(taken)]


def page_counts(
    documents: Mapping[str, Document], store: Store, settings: Settings, failed: dict[str, str]
) -> dict[str, int]:
    """A document that can't be opened is entered in `failed`."""
    outlines, counts = find_outlines(documents.values(), store, settings), {}
    for name, document in documents.items():
        outline = document.error or outlines[document.sha256]
        if isinstance(outline, str):
            failed[name] = outline
        else:
            counts[name] = len(outline.sizes)
    return counts


def rendered_pages(
    sources: Mapping[str, Path],
    pages_per_doc: int | None,
    limit: int | None,
    store: Store,
    settings: Settings,
    failed: dict[str, str],
) -> list[SourcePage]:
    """Without blank pages, and without a second copy of a document."""
    documents = {name: Document.at(path) for name, path in sources.items()}
    counts = page_counts(documents, store, settings, failed)
    first_named = {documents[name].sha256: name for name in reversed(counts)}
    failed |= {name: f"a copy of {first}" for name in counts if (first := first_named[documents[name].sha256]) != name}
    chosen = [(name, index) for name in counts if name not in failed for index in spread(counts[name], pages_per_doc)]
    chosen = chosen[:limit]
    images = page_images([(documents[name], index) for name, index in chosen], LONGEST_SIDE, store, settings)
    pages, taken = [], set(sources)
    for (name, index), image in zip(chosen, images, strict=True):
        doc, is_whole = name, counts[name] == 1
        if not is_whole:
            doc = f"{PurePosixPath(name).with_suffix('')}-p{index + 1}.pdf"
            if doc in taken:
                doc = f"{name}-{documents[name].sha256[:8]}-p{index + 1}.pdf"
            taken.add(doc)
        if isinstance(image, str):
            failed[doc] = image
            continue
        with Image.open(image) as picture:
            if shows_nothing(picture.convert("L")):
                failed[doc] = "the page is blank"
            else:
                pages.append(SourcePage(doc, documents[name], index, is_whole, image))
    return pages


def put_in_suite(pages: Iterable[SourcePage], folder: Path, password: str | None) -> None:
    with tempfile.TemporaryDirectory(prefix="parserig-") as scratch:
        sources: dict[str, Path] = {}
        for source, its_pages in groupby(pages, lambda page: page.source):
            opened = open_pages(source.path, source.sha256, password)
            for page in its_pages:
                sources[page.doc] = source.path if page.is_whole_document else Path(scratch, page.doc)
                if not page.is_whole_document:
                    cut = opened.as_pdf(page.index).tobytes(garbage=3, deflate=True, no_new_id=True)
                    write_atomically(sources[page.doc], cut)
        copy_documents(sources, folder)
