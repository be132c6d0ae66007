"""`parserig redline`: parse, score the strikes, read, judge and rank."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import UNSET

from parserig.api.arguments import check_limit, chosen_recipes
from parserig.core.documents import Document
from parserig.core.effort import effort_of
from parserig.core.errors import DocumentError, InputError, suggest
from parserig.core.files import PathLike
from parserig.core.keys import content_key
from parserig.core.origin import origin_now
from parserig.core.protocol import Protocol
from parserig.core.settings import Settings, load_settings
from parserig.core.store import Store
from parserig.core.suite import Suite
from parserig.core.trail import Read, Trail, as_text, command_line
from parserig.eval.cost import cost_of, with_page_prices
from parserig.eval.reader import choose_reader, keep_reader, left_out_note, pinned_revision
from parserig.eval.redline_track import arms, judging, reading
from parserig.eval.redline_track.answer_rates import add_answer_rates, judge_by_token
from parserig.eval.redline_track.arms import Arm
from parserig.eval.redline_track.costs import cost_of_a_pass, latency_of
from parserig.eval.redline_track.results import VERSION, RedlineFacts, RedlineResult, Row
from parserig.eval.redline_track.strike_rates import add_strike_rates
from parserig.eval.redline_track.suite import (
    SPLITS,
    RedlineQuestion,
    RedlineSuite,
    Split,
    load_redline_suite,
    read_manifest,
)
from parserig.eval.redline_track.verdicts import abstains
from parserig.serving.chat.client import local_model, open_backend
from parserig.serving.chat.request import Backend
from parserig.serving.parse.pipeline import parse_with_all
from parserig.serving.recipe import Recipe


def _check_options(split: str, parses: int, asks: int, prices: Mapping[str, float], names: Sequence[str]) -> None:
    if split not in SPLITS:
        raise InputError(f"there is no split {split!r}; {suggest(split, SPLITS)}")
    if not (1 <= parses <= reading.MOST_REPEATS and 1 <= asks <= reading.MOST_REPEATS):
        raise InputError(f"give from 1 to {reading.MOST_REPEATS} parses and asks")
    if not names:
        raise InputError("nothing to score; give --parser NAME or --predictions NAME=DIR")
    for name, price in prices.items():
        if name not in names:
            raise InputError(f"--price {name}: no row has that name; {suggest(name, names)}")
        if not math.isfinite(price) or price < 0:
            raise InputError(f"--price {name}: give dollars per 1,000 pages, zero or more")


def _parsed_arms(
    recipes: Sequence[Recipe],
    suite: RedlineSuite,
    split: Split,
    parses: int,
    store: Store,
    settings: Settings,
    reader: Backend | None,
) -> tuple[list[Arm], list[str]]:
    """A parser that the rig's own fault left unfinished has no arm; the faults come second."""
    documents = [Document.at(suite.pdf(contract, split)) for contract in suite.contracts] if recipes else []
    runs = parse_with_all(
        recipes, documents, store, settings, range(parses), reader=local_model(reader) if reader else None
    )
    by_parser = [runs[first : first + parses] for first in range(0, len(runs), parses)]
    parsed = [
        arms.from_parser(repeats[0].identity, suite, [run.parses for run in repeats])
        for repeats in by_parser
        if not repeats[0].fault
    ]
    return parsed, [repeats[0].fault for repeats in by_parser if repeats[0].fault]


def _page_count(suite: RedlineSuite, split: Split, password: str | None) -> int:
    if manifest := read_manifest(suite.folder):
        return sum(manifest.contracts[contract].pages for contract in suite.contracts)
    from parserig.core.render import open_pages

    suite.require_pdfs(split)
    try:
        opened = (open_pages(suite.pdf(contract, split), password=password) for contract in suite.contracts)
        return sum(len(pages.outline().sizes) for pages in opened)
    except DocumentError as error:
        raise InputError(f"can't count the pages to price ({error})") from error


def _row(arm: Arm) -> Row:
    parses = [(contract, parse) for repeat in arm.parses for contract, parse in repeat.items()]
    statuses = Counter(status for _, status in {(contract, parse.status) for contract, parse in parses})
    return Row(
        source=arm.source,
        parses=len(arm.parses),
        latency=latency_of(arm.seconds),
        failed_docs=statuses["failed"],
        partial_docs=statuses["partial"],
        doc_errors={contract: parse.error for contract, parse in parses if parse.error},
        details=[],
    )


def _read_and_grade(
    result: RedlineResult,
    every: Sequence[Arm],
    suite: RedlineSuite,
    reader: Backend,
    grader: Backend | None,
    store: Store,
) -> str | None:
    """Returns the fault of the reader or the judge, if either could not be reached."""
    result.reader, result.judge = reader.identity, grader.identity if grader else None
    replies, instructions, untyped, result.left_out = reading.read_contracts(
        every, suite.questions, result.asks, reader, store, is_judged=grader is not None
    )
    result.prompt_hash = content_key(instructions, grader and judging.INSTRUCTIONS)
    result.reader_usage, fault = replies.usage, None
    answered = [answer for arm in every for answer in arm.answers if answer.outcome == "answered"]
    answered = [answer for answer in answered if answer.id not in result.left_out]
    if instructions != reading.INSTRUCTIONS:
        result.notes.append(
            "These answers were stored before the reader gave typed verdicts, and are ranked apart from newer ones. "
            "Run once without --judge to ask again."
        )
    if grader:
        # A reader that can't tell is wrong, though a judge might take its sentence for a no.
        judged = [answer for answer in answered if not abstains(answer.answer)]
        result.judge_usage, fault, untaken = judging.judge_answers(judged, suite.questions, grader, store)
        result.left_out |= untaken
        result.judge_by_token = judge_by_token(answer for answer in judged if answer.id not in untaken)
    elif untyped:
        result.notes.append(
            f"{untyped:,} of {len(answered):,} answers have no typed verdict, and count only where their sentence is "
            "plain. Use a reader that follows a JSON schema, or add --judge."
        )
    return replies.fault or fault


def _leave_out(
    result: RedlineResult, every: Sequence[Arm], questions: Sequence[RedlineQuestion]
) -> list[RedlineQuestion]:
    """Returns the questions that stay. The result then shares no board with one that has them all."""
    result.notes.append(
        left_out_note(result.left_out, len(questions), "the reader or judge" if result.judge else "the reader")
    )
    for arm in every:
        arm.answers[:] = [answer for answer in arm.answers if answer.id not in result.left_out]
    result.questions = kept = [question for question in questions if question.id not in result.left_out]
    result.suite.questions = len(kept)
    result.suite.data_hash = content_key(result.suite.data_hash, sorted(result.left_out))
    return kept


def redline(
    suite: PathLike,
    parsers: str | Iterable[str] | None = None,
    *,
    predictions: Mapping[str, PathLike] | None = None,
    split: Split = "tagged",
    reader: str | None = None,
    judge: str | None = None,
    parses: int = 1,
    asks: int = 1,
    prices: Mapping[str, float] | None = None,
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
) -> RedlineResult:
    """`reader="none"` gives the model-free measure alone. `prices` are dollars per 1,000 pages, by row."""
    settings = load_settings(
        reader=reader,
        out=out,
        concurrency=concurrency,
        endpoint=endpoint,
        gpus=gpus,
        workers=workers,
        page_timeout=page_timeout,
        password=password,
    )
    check_limit(limit)
    if protocol is not None and Protocol.named(str(protocol)) is not Protocol.PARSERIG:
        raise InputError(f"the protocol {protocol} has no redline track; leave --protocol out")
    predictions, prices, judge = predictions or {}, prices or {}, None if judge == "none" else judge
    recipes = chosen_recipes(parsers, predictions, settings)
    if judge and settings.reader == "none":
        raise InputError("with --reader none there are no answers to judge; name a reader, or leave --judge out")

    # All input is read and checked before any model starts.
    whole = load_redline_suite(str(suite))
    _check_options(split, parses, asks, prices, [*(recipe.name for recipe in recipes), *predictions])
    asked, notes = whole.sample(limit), list[str]()
    if recipes:
        asked.require_pdfs(split)
    settings = with_page_prices(settings, prices)
    is_priced = any(settings.prices.of(name).per_1k_pages is not None for name in predictions)
    pages = _page_count(asked, split, settings.password) if is_priced else None
    truths = {contract: asked.truth(contract) for contract in asked.contracts}
    saved = [arms.from_markdown(name, Path(folder), whole, asked) for name, folder in predictions.items()]
    references = arms.references(asked, notes)
    store, readers_suite = Store(Path(settings.out)), Suite(whole.folder, [])
    if settings.reader != "none" and not asked.questions:
        notes.append("The suite has no questions, so no reader was asked.")
    chosen = choose_reader(readers_suite, store, settings) if settings.reader != "none" and asked.questions else None
    grader = open_backend(judge, settings, pinned_revision(judge)) if judge and chosen else None

    parsed, faults = _parsed_arms(recipes, asked, split, parses, store, settings, chosen.backend if chosen else None)
    entered = [*parsed, *saved]
    every, deals = [*entered, *references], asked.clusters()
    rows = [_row(arm) for arm in every]
    data_hash = content_key(asked.questions, truths)
    facts = RedlineFacts(
        str(asked.folder.absolute()), data_hash, len(deals), len({*deals.values()}), len(asked.questions)
    )
    result = RedlineResult(
        facts, split, origin_now(), asks, questions=asked.questions, deals=deals, notes=notes, version=VERSION
    )
    result.parsers = {arm.name: row for arm, row in zip(entered, rows, strict=False)}
    result.references = {arm.name: row for arm, row in zip(references, rows[len(entered) :], strict=True)}
    result.differences = add_strike_rates(every, rows, truths, deals)
    if chosen and entered:
        faults += filter(None, [_read_and_grade(result, every, asked, chosen.backend, grader, store)])
        if result.reader_usage.requests:
            keep_reader(readers_suite, store, chosen)
        graded = _leave_out(result, every, asked.questions) if result.left_out else asked.questions
        result.differences[:0] = add_answer_rates(every, rows, graded, deals, notes)
    if faults:
        result.complete = False
        notes.append("\n".join(faults))
    efforts = [effort_of(arm.parses[0].values(), pages) for arm in every]
    for arm, row, effort in zip(every, rows, efforts, strict=True):
        price = None if arm.source.kind == "reference" else cost_of(arm.name, effort, None, settings).usd_per_1k_pages
        passes = row.parses * asks
        correct, tokens = (row.accuracy or 0) * row.answers, sum(answer.tokens for answer in arm.answers)
        row.cost = cost_of_a_pass(effort.pages, price, correct / passes, tokens / passes)

    command = command_line(
        "redline",
        suite,
        parser=[recipe.name for recipe in recipes],
        predictions=predictions,
        split=split,
        reader=chosen.backend.identity.name if chosen else "none",
        judge=judge,
        parses=parses,
        asks=asks,
        price=prices,
        endpoint=settings.endpoint,
        limit=limit,
        out=settings.out,
    )
    for arm, row, effort in zip(every, rows, efforts, strict=True):
        first = arm.parses[0]
        texts = {
            contract: Read(
                as_text(asked.pdf(contract, split).absolute()),
                parse.sha256 if arm.source.parser else "",
                [parse.markdown],
            )
            for contract, parse in first.items()
        }
        is_limited = len(asked.questions) < len(whole.questions)
        row.trail = Trail(command, is_limited, store.put_evidence(texts), effort, dict(prices))
    sources = {name: (row.source, row.parses) for name, row in result.parsers.items()}
    result.unfinished = [recipe.name for recipe in recipes if recipe.name not in result.parsers]
    result.unfinished += [name for name, row in result.parsers.items() if "not_asked" in row.outcomes]
    instruments = result.reader, result.judge, result.prompt_hash
    key = content_key(VERSION, facts, split, asks, instruments, sources, result.complete, result.unfinished)
    store.put_result("redline", key, result)
    for row in rows:
        row.trail = row.tallies = UNSET
        if not details:
            row.details = row.spans = result.questions = UNSET
    return result
