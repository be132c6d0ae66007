"""`parserig build redline`: a suite from Word files with tracked changes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from parserig import __version__
from parserig.api.arguments import as_list
from parserig.core.errors import InputError, raise_problems, some_of
from parserig.core.files import PathLike, write_atomically
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.corpus.redline import office
from parserig.corpus.redline.builder import find_contracts, shown, template_questions, write_contracts
from parserig.corpus.redline.wording import reword
from parserig.eval.redline_track.build_results import BuildRedlineResult
from parserig.eval.redline_track.suite import MANIFEST_FILE, QUESTIONS_FILE, Manifest, RedlineQuestion, read_manifest
from parserig.eval.suites.native import write_questions
from parserig.serving.chat.client import open_backend


def _check_destination(suite: Path) -> None:
    if suite.exists() and not suite.is_dir():
        raise InputError(f"{suite} is a file; give --out a folder")
    is_ours = (suite / "truth").is_dir()
    if not is_ours and any((suite / name).exists() for name in (QUESTIONS_FILE, MANIFEST_FILE, "docs")):
        raise InputError(f"{suite} holds files that a redline suite would replace; give --out another folder")


def _write_questions(suite: Path, questions: Sequence[RedlineQuestion], result: BuildRedlineResult) -> None:
    earlier = read_manifest(suite)
    result.notes += write_questions(suite, questions)
    if earlier and (left := [name for name in earlier.contracts if name not in result.contracts]):
        result.notes.append(f"No longer part of the suite, though their files are still there: {some_of(left)}.")
    manifest = Manifest(result.renderer, __version__, result.contracts)
    write_atomically(suite / MANIFEST_FILE, msgspec.json.format(msgspec.json.encode(manifest), indent=1))


def build_redline(
    files: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    model: str | None = None,
    store: PathLike | None = None,
    concurrency: int | None = None,
) -> BuildRedlineResult:
    """The files are only read. One that can't be built is listed in `failed`, and the others are built."""
    settings, suite = load_settings(out=store, concurrency=concurrency), Path(out)
    sources = find_contracts(map(Path, as_list(files)))
    _check_destination(suite)
    writer = open_backend(model, settings) if model and model != "none" else None
    result = BuildRedlineResult(shown(suite), office.version())

    built = list(write_contracts(sources, suite, result.failed))
    if not built:
        raise_problems([f"{path}: {error}" for path, error in result.failed.items()])
    result.contracts = {draft.id: facts for draft, facts in built}
    if plain := [name for name, facts in result.contracts.items() if not facts.deleted_spans + facts.inserted_spans]:
        result.notes.append(f"No text is changed in {some_of(plain)}; `parserig build negotiation` can add changes.")

    rejected: Counter[str] = Counter()
    candidates, fault = template_questions([draft for draft, _ in built], rejected), None
    if writer:
        candidates, replies = reword(candidates, writer, Store(Path(settings.out)), rejected)
        result.writer_usage, fault = replies.usage, replies.fault
    # Part of the questions would pass for all of them.
    questions = [] if fault else [candidate.question for candidate in candidates]
    if not (fault and (suite / MANIFEST_FILE).exists()):
        _write_questions(suite, questions, result)
    result.questions = dict(Counter(str(question.task_type) for question in questions))
    result.rejected_questions, result.complete = dict(rejected), fault is None
    result.notes += filter(None, [fault])
    return result
