"""Output that was made elsewhere: folders of markdown, and files of answers."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec import Struct

from parserig.core.errors import InputError, raise_problems, some_of
from parserig.core.files import read_json_lines, read_text
from parserig.core.parses import Page, Parse
from parserig.core.suite import repeated_ids


class _AnswerLine(Struct):
    id: str | int
    answer: Any


def read_answers(path: Path) -> dict[str, object]:
    problems: list[str] = []
    example = '{"id": "q1", "answer": {"total": "$12.50"}}'
    lines = list(read_json_lines(path, _AnswerLine, example, problems))
    raise_problems(problems + repeated_ids((str(line.id), where) for where, line in lines))
    return {str(line.id): line.answer for _, line in lines}


def _composed(name: object) -> str:
    """macOS spells accents in file names with combining marks."""
    return unicodedata.normalize("NFC", str(name))


def _read_pages(doc: str, files: dict[int, Path]) -> Parse:
    pages = [Page(0, 0, markdown=read_text(files[number])) for number in sorted(files)]
    parse = Parse.of_pages(doc, pages)
    first = min(1, *files)
    if max(files) - first + 1 > len(files):
        gap = next(number for number in range(first, max(files)) if number not in files)
        parse.status, parse.error = "partial", f"page {gap}: no file for it"
    return parse


class MarkdownFolder:
    """Holds `<stem>.md` or `<stem>/<page number>.md` for each document."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder; give a folder of <document stem>.md files")
        self._folder = folder
        self._whole: dict[str, Path] = {}
        self._paged: dict[str, dict[int, Path]] = defaultdict(dict)
        self._has_files = False
        for parent, _, files in os.walk(folder, followlinks=True):
            for path in (Path(parent, name) for name in files if not name.startswith(".")):
                self._has_files = True
                if path.suffix.lower() == ".md":
                    name = path.relative_to(folder).with_suffix("")
                    self._whole[_composed(name)] = path
                    if name.name.isdecimal():
                        self._paged[_composed(name.parent)][int(name.name)] = path

    def name_for(self, doc: str) -> str | None:
        path = PurePosixPath(doc)
        names = map(_composed, (path, path.with_suffix(""), path.stem))
        return next((name for name in names if name in self._whole or name in self._paged), None)

    def check_against(self, docs: Sequence[str]) -> None:
        names = {doc: name for doc in docs if (name := self.name_for(doc))}
        if self._has_files and not names:
            raise InputError(
                f"{self._folder}: no file here belongs to a document of the suite; "
                f"name them like {PurePosixPath(docs[0]).stem}.md"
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
        name = self.name_for(doc)
        if name is None:
            return Parse(doc, "failed", f"no {PurePosixPath(doc).stem}.md in {self._folder}")
        if name in self._whole:
            return Parse(doc, "ok", markdown=read_text(self._whole[name]).strip())
        return _read_pages(doc, self._paged[name])
