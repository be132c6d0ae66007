"""The suite's folder. An earlier suite there is replaced whole, or not at all."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from parserig import __version__
from parserig.core.documents import stays_inside
from parserig.core.errors import InputError, InstrumentError, some_of
from parserig.core.files import decode_json, read_bytes, write_atomically
from parserig.corpus.forms.blank import Form, text_of
from parserig.corpus.forms.builder import Made, files_of
from parserig.corpus.suite_docs import check_destination
from parserig.eval.suites.native import QUESTIONS_FILE, read_questions, write_questions
from parserig.eval.suites.realdocbench import BANK_FILE

MANIFEST_FILE = "forms.json"


class FoundField(Struct, omit_defaults=True):
    page: int
    # In points.
    bbox: list[float]
    name: str
    label: str
    prompt: str = ""
    unasked: str = ""


class Manifest(Struct):
    version: str
    seed: int
    copies: list[str]
    fields: dict[str, list[FoundField]]


def earlier_copies(suite: Path) -> list[str]:
    """Refuses a folder in which anything but an earlier build's files would be replaced."""
    check_destination(suite)
    if not (path := suite / MANIFEST_FILE).exists():
        if taken := [name for name in (QUESTIONS_FILE, BANK_FILE, "docs", "text") if (suite / name).exists()]:
            raise InputError(f"{suite} already holds {some_of(taken)}; give --out another folder")
        return []
    manifest: Manifest = decode_json(read_bytes(path), path, Manifest, "give --out another folder")
    ours = {f"{name}.pdf" for name in manifest.copies}
    lines = read_questions(suite / QUESTIONS_FILE, []) if (suite / QUESTIONS_FILE).exists() else ()
    if others := sorted({line.doc for line in lines} - ours):
        raise InputError(f"{suite} also has questions about {some_of(others)}; give --out another folder")
    return list(filter(stays_inside, manifest.copies))


def _found(form: Form) -> list[FoundField]:
    return [
        FoundField(
            each.page + 1,
            [round(side, 1) for side in each.box],
            each.name,
            each.label,
            text_of(each.prompt),
            each.unasked,
        )
        for each in form.fields
    ]


def publish(made: Sequence[Made], forms: Sequence[Form], seed: int, staged: Path, suite: Path) -> list[str]:
    """Returns notes. The old gold goes first, so that it never stands beside the new documents."""
    earlier, names = earlier_copies(suite), [each.order.name for each in made]
    notes = write_questions(suite, []) if earlier else []
    manifest = Manifest(__version__, seed, names, {form.name: _found(form) for form in forms})
    try:
        for file in (file for name in earlier for file in files_of(name)):
            (suite / file).unlink(missing_ok=True)
        write_atomically(suite / MANIFEST_FILE, msgspec.json.format(msgspec.json.encode(manifest), indent=1))
        for file in (file for name in names for file in files_of(name)):
            (suite / file).parent.mkdir(parents=True, exist_ok=True)
            (staged / file).replace(suite / file)
    except OSError as error:
        raise InstrumentError(f"can't write {error.filename}: {error.strerror}. Fix this and run again") from error
    return notes + write_questions(suite, (line for each in made for line in each.questions))
