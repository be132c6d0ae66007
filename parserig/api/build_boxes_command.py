"""`parserig build boxes`: a parser's boxes, for a person to correct into layout truth."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from parserig.api.arguments import as_list, check_limit, chosen_recipes
from parserig.core.documents import Document
from parserig.core.errors import InputError, raise_problems
from parserig.core.files import PathLike
from parserig.core.records import ParserIdentity
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.corpus.box_draft import DraftPage, write_draft
from parserig.corpus.questions.pages import spread
from parserig.corpus.suite_docs import check_destination, named_documents
from parserig.serving.parse.page_images import page_images
from parserig.serving.parse.pipeline import parse_with_all

# 200 dpi on a Letter page. The parsers that are scored on this truth read these images.
LONGEST_SIDE = 2200


class BuildBoxesResult(Struct):
    folder: str
    parser: ParserIdentity
    pages: int
    boxes: int
    # Documents and pages that can't be shown, and why.
    skipped: dict[str, str]
    # Pages that the parser failed on. They are in the draft, so that the truth does not favour it.
    unparsed: dict[str, str]


def build_boxes(
    docs: PathLike | Iterable[PathLike],
    parser: str,
    out: PathLike,
    *,
    pages_per_doc: int | None = None,
    limit: int | None = None,
    store: PathLike | None = None,
    concurrency: int | None = None,
    endpoint: str | None = None,
    gpus: int | None = None,
    workers: int | None = None,
    page_timeout: float | None = None,
    password: str | None = None,
) -> BuildBoxesResult:
    """`parserig layout` reads either tool's COCO export as truth."""
    settings = load_settings(
        out=store,
        concurrency=concurrency,
        endpoint=endpoint,
        gpus=gpus,
        workers=workers,
        page_timeout=page_timeout,
        password=password,
    )
    check_limit(limit)
    check_limit(pages_per_doc)
    check_destination(folder := Path(out))
    (recipe,) = chosen_recipes(parser, (), settings)
    if not recipe.labels:
        raise InputError(f"{recipe.name} gives no boxes; choose another parser")
    sources = list(named_documents([Path(path) for path in as_list(docs)], folder / "images").items())[:limit]
    documents, kept = {name: Document.at(path) for name, path in sources}, Store(Path(settings.out))
    (run,) = parse_with_all([recipe], list(documents.values()), kept, settings)
    parses = dict(zip(documents, run.whole(), strict=True))

    skipped = {name: str(parse.error) for name, parse in parses.items() if not parse.pages}
    chosen = [(name, index) for name, parse in parses.items() for index in spread(len(parse.pages), pages_per_doc)]
    images = page_images([(documents[name], index) for name, index in chosen], LONGEST_SIDE, kept, settings)
    pages: dict[Path, DraftPage] = {}
    for (name, index), image in zip(chosen, images, strict=True):
        if isinstance(image, str):
            skipped[f"{name}, page {index + 1}"] = image
        elif (
            first := pages.setdefault(image, DraftPage(name, index + 1, parses[name].pages[index], image))
        ).doc != name:
            skipped[name] = f"a copy of {first.doc}"
    if not pages:
        raise_problems([f"{name}: {reason}" for name, reason in skipped.items()])
    unparsed = {page.file_name: str(page.parse.error) for page in pages.values() if page.parse.status != "ok"}
    # A MODEL@URL keeps its address to itself.
    boxes = write_draft(list(pages.values()), recipe.name.partition("@")[0], folder)
    return BuildBoxesResult(str(folder), run.identity, len(pages), boxes, skipped, unparsed)
