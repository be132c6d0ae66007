"""`parserig qa`: parse, read, compare and rank."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from parserig.api.arguments import check_limit, chosen_recipes
from parserig.core.documents import Document
from parserig.core.effort import effort_of
from parserig.core.errors import InputError
from parserig.core.files import PathLike
from parserig.core.keys import content_key
from parserig.core.origin import origin_now
from parserig.core.protocol import Protocol
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.core.trail import Read, Trail, as_text, command_line
from parserig.eval.qa_track import entrants
from parserig.eval.qa_track.answering import read_parses
from parserig.eval.qa_track.leaderboard import add_statistics
from parserig.eval.qa_track.marking import mark
from parserig.eval.qa_track.results import VERSION, QAResult, ScoredQuestion, SuiteFacts
from parserig.eval.reader import choose_reader, keep_reader, left_out_note
from parserig.eval.suites.loading import load_suite
from parserig.serving.chat.client import local_model
from parserig.serving.parse.pipeline import parse_with_all


def _trail(entrant: entrants.Entrant, paths: Mapping[str, str], trail: Trail, store: Store) -> Trail:
    if entrant.parses is None:
        return trail
    texts = {
        doc: Read(paths[doc], parse.sha256 if entrant.source.parser else "", [parse.markdown])
        for doc, parse in entrant.parses.items()
    }
    return replace(trail, evidence=store.put_evidence(texts), effort=effort_of(entrant.parses.values()))


def qa(
    suite: PathLike | None = None,
    parsers: str | Iterable[str] | None = None,
    *,
    predictions: Mapping[str, PathLike] | None = None,
    answers: Mapping[str, PathLike] | None = None,
    reader: str | None = None,
    protocol: Protocol | str | None = None,
    out: PathLike | None = None,
    limit: int | None = None,
    concurrency: int | None = None,
    endpoint: str | None = None,
    gpus: int | None = None,
    workers: int | None = None,
    page_timeout: float | None = None,
    password: str | None = None,
    details: bool = False,
) -> QAResult:
    """`reader="none"` gives value recall alone. If a server fails, `complete` is false; run again."""
    settings = load_settings(
        suite=suite,
        reader=reader,
        protocol=protocol,
        out=out,
        concurrency=concurrency,
        endpoint=endpoint,
        gpus=gpus,
        workers=workers,
        page_timeout=page_timeout,
        password=password,
    )
    check_limit(limit)
    predictions, answers = predictions or {}, answers or {}
    recipes = chosen_recipes(parsers, [*predictions, *answers], settings)
    if settings.suite is None:
        raise InputError("name a suite, or set `suite` in parserig.toml")

    # All input is read and checked before any model starts.
    notes: list[str] = []
    scored = load_suite(settings.suite)
    whole = scored.with_disputed()
    if not (recipes or predictions or answers):
        raise InputError("nothing to score; give --parser NAME, --predictions NAME=DIR or --answers NAME=FILE")
    asked = (scored.without_notes() if settings.protocol is Protocol.PARSERIG else scored).first(limit)
    if recipes:
        asked.require_documents()
    saved = [entrants.from_markdown(name, Path(folder), whole, asked) for name, folder in predictions.items()]
    answered = [entrants.from_answers(name, Path(path), whole, asked, notes) for name, path in answers.items()]
    has_parses = bool(recipes or saved)
    ceiling = entrants.ceiling(whole, asked, notes) if has_parses else None
    store = Store(Path(settings.out))
    chosen = choose_reader(whole, store, settings) if has_parses and settings.reader != "none" else None
    floor = entrants.floor(asked) if chosen else None

    documents = [Document.at(asked.path_of(doc)) for doc in asked.docs] if recipes else []
    runs = parse_with_all(recipes, documents, store, settings, reader=local_model(chosen.backend) if chosen else None)
    parsed = [entrants.from_parser(run.identity, asked, run.parses) for run in runs if not run.fault]
    faults = [run.fault for run in runs if run.fault]
    result = QAResult(
        protocol=settings.protocol,
        suite=SuiteFacts.of(asked),
        origin=origin_now(),
        reader=chosen.backend.identity if chosen else None,
        prompt_hash=content_key(chosen.instructions) if chosen else None,
        parsers={},
        notes=notes,
        questions=[ScoredQuestion.of(question) for question in asked.questions],
        version=VERSION,
    )
    if chosen and (parsed or saved):
        replies, untaken = read_parses([*parsed, *saved, *filter(None, (floor, ceiling))], asked, chosen, store)
        result.reader_usage = replies.usage
        faults += filter(None, [replies.fault])
        if untaken:
            notes.append(left_out_note(untaken, len(asked.questions)))
            asked = asked.without(untaken)
            result.suite, result.left_out = SuiteFacts.of(asked), untaken
            result.questions = [ScoredQuestion.of(question) for question in asked.questions]
        if replies.usage.requests:
            keep_reader(whole, store, chosen)
    else:
        floor, ceiling = None, None if chosen else ceiling
    if faults:
        result.complete = False
        notes.append("\n".join(faults))

    result.parsers = {each.name: mark(each, asked, result.protocol) for each in (*parsed, *saved, *answered)}
    result.floor, result.ceiling = (mark(each, asked, result.protocol) if each else None for each in (floor, ceiling))
    result.differences = add_statistics(asked, result.parsers, result.floor, result.ceiling)

    command = command_line(
        "qa",
        settings.suite,
        parser=[recipe.name for recipe in recipes],
        predictions=predictions,
        answers=answers,
        reader=chosen.backend.identity.name if chosen else "none",
        protocol=settings.protocol,
        endpoint=settings.endpoint,
        limit=limit,
        out=settings.out,
    )
    trail = Trail(command, len(asked.questions) + len(result.left_out) < len(scored.questions))
    paths = {doc: as_text(whole.path_of(doc).absolute()) for doc in whole.docs}
    every = [*parsed, *saved, *answered, *filter(None, (floor, ceiling))]
    rows = [*result.parsers.values(), *filter(None, (result.floor, result.ceiling))]
    for entrant, row in zip(every, rows, strict=True):
        row.trail = _trail(entrant, paths, trail, store)
    sources = {name: row.source for name, row in result.parsers.items()}
    result.unfinished = [run.identity.name for run in runs if run.fault]
    result.unfinished += [name for name, row in result.parsers.items() if row.unanswered]
    key = content_key(
        VERSION, result.protocol, result.suite, result.reader, sources, result.complete, result.unfinished
    )
    store.put_result("qa", key, result)
    for row in rows:
        row.trail = row.tallies = UNSET
        if not details:
            row.details = result.questions = UNSET
    return result
