"""Output that was made elsewhere: folders of parses, and files of answers."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec import Struct

from parserig.core.errors import InputError, raise_problems, some_of
from parserig.core.files import composed, decode_text, read_bytes, read_json_lines
from parserig.core.keys import content_key, digest
from parserig.core.links import link_problem
from parserig.core.parses import Page, Parse
from parserig.core.suite import repeated_ids
from parserig.models.decoding.drafts import MAX_PAGES, WHOLE, UnreadableError
from parserig.models.saved.formats import DECODERS

MAX_SAVED_BYTES = 500_000_000


class _AnswerLine(Struct):
    id: str | int
    answer: Any


def read_answers(path: Path) -> dict[str, object]:
    problems: list[str] = []
    example = '{"id": "q1", "answer": {"total": "$12.50"}}'
    lines = list(read_json_lines(path, _AnswerLine, example, problems))
    raise_problems(problems + repeated_ids((str(line.id), where) for where, line in lines))
    return {str(line.id): line.answer for _, line in lines}


def _files_below(folder: Path, above: frozenset[str] = frozenset()) -> Iterator[Path]:
    """Links to folders are followed, but not in a circle."""
    if (real := os.path.realpath(folder)) not in above:
        _, folders, names = next(os.walk(folder), ("", [], []))
        yield from (folder / name for name in names if not name.startswith("."))
        for name in folders:
            yield from _files_below(folder / name, above | {real})


def _decode(path: Path) -> tuple[dict[int, Page], str]:
    """Its pages by number, and the file's hash."""
    data = read_bytes(path, MAX_SAVED_BYTES)
    try:
        return DECODERS[path.suffix.lower()](decode_text(data, path)), digest(data)
    except UnreadableError as error:
        raise InputError(f"{path}: {error}. Save it again, or remove it to score the document as failed") from error


def _in_order(pages: Mapping[int, Page], gap: str) -> list[Page]:
    """A page that is missing keeps its place, so that the others stay beside their pictures."""
    numbers = range(min(1, *pages), max(pages) + 1)
    return [pages.get(number) or Page(0, 0, status="failed", error=gap) for number in numbers]


def _read_whole(doc: str, path: Path, as_one_page: bool) -> Parse:
    pages, sha256 = _decode(path)
    if whole := pages.get(WHOLE):
        return Parse(doc, whole.status, whole.error, markdown=whole.markdown.strip(), sha256=sha256)
    ordered = list(pages.values()) if as_one_page else _in_order(pages, f"{path.name} does not hold it")
    return Parse.of_pages(doc, ordered, sha256=sha256)


def _read_pages(doc: str, files: Mapping[int, Path]) -> Parse:
    if max(files) > MAX_PAGES:
        raise InputError(f"{files[max(files)]}: a page number is at most {MAX_PAGES:,}; rename the file")
    pages, hashes = {}, []
    for number, path in sorted(files.items()):
        found, sha256 = _decode(path)
        # Some formats leave it open whether the pages before the one that was parsed are blank.
        shown = [page for page in found.values() if page.markdown or page.blocks] or list(found.values())[-1:]
        if len(shown) > 1:
            raise InputError(
                f"{path}: holds {len(shown)} pages; a whole document belongs in {path.parent}{path.suffix}"
            )
        pages[number] = shown[0]
        hashes.append((number, sha256))
    return Parse.of_pages(doc, _in_order(pages, "no file for it"), sha256=content_key(hashes))


@lru_cache(maxsize=1 << 16)
def _spellings(doc: str) -> tuple[str, ...]:
    path = PurePosixPath(doc)
    return tuple(map(composed, (path, path.parent / path.stem, path.name, path.stem)))


class MarkdownFolder:
    """Holds `<stem>.md` or `<stem>/<page number>.md` for each document, or the same as .json or .html.

    A parse has no pages if its file is not divided into them. `for_boxes` prefers JSON, which alone has boxes.
    """

    def __init__(self, folder: Path, for_boxes: bool = False) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder; give a folder of <document stem>.md, .html or .json files")
        self._folder, self._for_boxes = folder, for_boxes
        self._whole: dict[str, Path] = {}
        self._paged: dict[str, dict[int, Path]] = defaultdict(dict)
        paths = sorted(_files_below(folder), key=lambda path: path.parts)
        self._has_files = bool(paths)
        self._suffixes = [".json"] * for_boxes + list(DECODERS)
        for path in sorted((path for path in paths if path.suffix.lower() in self._suffixes), key=self._rank):
            *parents, stem = *path.parts[len(folder.parts) : -1], path.stem
            self._whole.setdefault(composed("/".join([*parents, stem])), path)
            if stem.isdecimal():
                self._paged[composed("/".join(parents) or ".")].setdefault(int(stem), path)
        # Windows and macOS take names that differ only in case for one.
        self._by_lower_case = {name.lower(): name for name in (*self._paged, *self._whole)}

    def _rank(self, path: Path) -> int:
        return self._suffixes.index(path.suffix.lower())

    def name_for(self, doc: str) -> str | None:
        names = list(_spellings(doc))
        names += [self._by_lower_case.get(name.lower(), name) for name in names]
        return next((name for name in names if name in self._whole or name in self._paged), None)

    def check_against(self, docs: Sequence[str]) -> None:
        names = {doc: name for doc in docs if (name := self.name_for(doc))}
        if self._has_files and not names:
            stem = PurePosixPath(docs[0]).stem
            raise InputError(
                f"{self._folder}: no file here belongs to a document of the suite; name them like "
                + (f"{stem}.json" if self._for_boxes else f"{stem}.md, {stem}.html or {stem}.json")
            )
        raise_problems(
            [
                f"{self._folder / name}: could be the parse of {some_of(doc for doc in names if names[doc] == name)}; "
                "name each file after its whole document, as in w9.pdf.md"
                for name, count in Counter(names.values()).items()
                if count > 1
            ]
        )

    def parse_of(self, doc: str) -> Parse:
        """Raises InputError for a file that can't be read, since that is no fault of the parser's."""
        name = self.name_for(doc)
        if name is None:
            return Parse(doc, "failed", f"no {PurePosixPath(doc).stem}{self._suffixes[0]} in {self._folder}")
        whole, paged = self._whole.get(name), self._paged.get(name, {})
        linked = (link_problem(path, self._folder, DECODERS) for path in (whole, *paged.values()) if path)
        raise_problems(list(filter(None, linked)))
        if whole is None or (paged and min(map(self._rank, paged.values())) < self._rank(whole)):
            return _read_pages(doc, paged)
        parse = _read_whole(doc, whole, self._for_boxes)
        if paged and not parse.pages and parse.status == "ok":
            parse.pages = _read_pages(doc, paged).pages
        return parse

    def parses_of(self, docs: Iterable[str]) -> list[Parse]:
        """Names all the files that can't be read at once."""
        parses, problems = [], []
        for doc in docs:
            try:
                parses.append(self.parse_of(doc))
            except InputError as error:
                problems.append(str(error))
        raise_problems(problems)
        return parses
