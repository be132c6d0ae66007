"""`parserig parse`: files and folders to markdown and boxes."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from parserig.api.arguments import as_list, check_limit, chosen_recipes
from parserig.core.documents import Document, find_documents
from parserig.core.errors import InputError
from parserig.core.files import PathLike, write_atomically
from parserig.core.parses import Parse
from parserig.core.records import ParserIdentity
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.serving.parse.pipeline import parse_with_all


class ParseResult(Struct):
    parser: ParserIdentity
    markdown_folder: str
    documents: list[Parse]
    # If false, the documents that are unfinished are left out, and the last note says why.
    complete: bool = True
    notes: list[str] = []


def _write_markdown(paths: Sequence[Path], parses: Sequence[Parse], folder: Path) -> None:
    """Copies for people to read, laid out as --predictions expects."""
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100  (links must keep their names)
    base = os.path.commonpath([path.parent for path in absolute])
    stems = Counter(path.with_suffix("") for path in absolute)
    for path, parse in zip(absolute, parses, strict=True):
        name = path if stems[path.with_suffix("")] > 1 else path.with_suffix("")
        target = folder / f"{name.relative_to(base)}.md"
        text = f"{parse.markdown}\n".encode()
        if parse.status == "failed":
            target.unlink(missing_ok=True)
        elif not (target.is_file() and target.read_bytes() == text):
            write_atomically(target, text)


def parse(
    docs: PathLike | Iterable[PathLike],
    parser: str | None = None,
    *,
    out: PathLike | None = None,
    limit: int | None = None,
    concurrency: int | None = None,
    endpoint: str | None = None,
    gpus: int | None = None,
    workers: int | None = None,
    page_timeout: float | None = None,
    password: str | None = None,
) -> ParseResult:
    """Parse what the store lacks. A document that fails is a result, not an error."""
    settings = load_settings(
        out=out,
        concurrency=concurrency,
        endpoint=endpoint,
        gpus=gpus,
        workers=workers,
        page_timeout=page_timeout,
        password=password,
    )
    check_limit(limit)
    recipes = chosen_recipes(parser, (), settings)
    if len(recipes) != 1:
        raise InputError("name one parser with --parser; `parserig models` lists them")
    paths = find_documents(map(Path, as_list(docs)))[:limit]
    store = Store(Path(settings.out))
    (parsed,) = parse_with_all(recipes, [Document.at(path) for path in paths], store, settings)
    for page in (page for each in parsed.parses for page in each.pages):
        # The same document gives the same result. Times are in the report.
        page.spent = None
    # The name of a MODEL@URL holds slashes.
    folder = store.root / "markdown" / re.sub(r"[^\w.@+-]+", "_", parsed.identity.name)
    if parsed.fault:
        return ParseResult(parsed.identity, str(folder), parsed.parses, False, [parsed.fault])
    _write_markdown(paths, parsed.parses, folder)
    return ParseResult(parsed.identity, str(folder), parsed.parses)
