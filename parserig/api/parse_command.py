"""`parserig parse`: files and folders to markdown and boxes."""

import os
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
from parserig.serving.pipeline import parse_documents


class ParseResult(Struct):
    parser: ParserIdentity
    markdown_folder: str
    documents: list[Parse]


def _write_markdown(paths: Sequence[Path], parses: Sequence[Parse], folder: Path) -> None:
    """Copies for people to read, laid out as --predictions expects."""
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100  (links must keep their names)
    base = os.path.commonpath([path.parent for path in absolute])
    stems = Counter(path.with_suffix("") for path in absolute)
    for path, parse in zip(absolute, parses, strict=True):
        name = path if stems[path.with_suffix("")] > 1 else path.with_suffix("")
        target = folder / f"{name.relative_to(base)}.md"
        if parse.status == "failed":
            target.unlink(missing_ok=True)
        else:
            write_atomically(target, f"{parse.markdown}\n".encode())


def parse(
    docs: PathLike | Iterable[PathLike],
    parser: str | None = None,
    *,
    out: PathLike | None = None,
    limit: int | None = None,
    workers: int | None = None,
    page_timeout: float | None = None,
) -> ParseResult:
    """Parse what the store lacks. A document that fails is a result, not an error."""
    settings = load_settings(out=out, workers=workers, page_timeout=page_timeout)
    check_limit(limit)
    recipes = chosen_recipes(parser, (), settings)
    if len(recipes) != 1:
        raise InputError("name one parser with --parser; `parserig models` lists them")
    (recipe,) = recipes
    paths = find_documents(map(Path, as_list(docs)))[:limit]
    store = Store(Path(settings.out))
    parses = parse_documents(recipe, [Document.at(path) for path in paths], store, settings)
    folder = store.root / "markdown" / recipe.name
    _write_markdown(paths, parses, folder)
    return ParseResult(recipe.identity(), str(folder), parses)
