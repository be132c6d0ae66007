"""`parserig pair`: parse, judge page by page, and rank."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from msgspec import UNSET

from parserig.api.arguments import as_list, check_limit, chosen_recipes
from parserig.core.documents import Document
from parserig.core.effort import effort_of
from parserig.core.errors import InputError, counted, some_of, suggest
from parserig.core.files import PathLike
from parserig.core.keys import content_key
from parserig.core.origin import origin_now
from parserig.core.protocol import Protocol
from parserig.core.settings import Settings, load_settings
from parserig.core.store import Store
from parserig.core.trail import Read, Trail, command_line
from parserig.eval.pair_track import pages
from parserig.eval.pair_track.bouts import Bout, units_of
from parserig.eval.pair_track.judge import LONGEST_SIDE, MAX_CHARS, PROMPT_HASH, open_judge
from parserig.eval.pair_track.judging import judge_bouts
from parserig.eval.pair_track.ratings import ratings_of
from parserig.eval.pair_track.results import VERSION, Method, PairResult
from parserig.eval.pair_track.self_test import PAGES
from parserig.eval.pair_track.standings import match_of, winner_of
from parserig.eval.pair_track.votes import agreement_with, check_votes, comparisons_of, read_votes
from parserig.report.ballot import check_ballot_path, write_ballot
from parserig.serving.chat.client import local_model
from parserig.serving.chat.urls import AT_URL
from parserig.serving.parse.pipeline import parse_with_all
from parserig.serving.recipe import Recipe

MOST_REPEATS = 20
LARGEST_BALLOT = 500


def _check_options(repeats: int, self_test: str, max_chars: int, ballot_size: int, protocol: object) -> None:
    if not 1 <= repeats <= MOST_REPEATS:
        raise InputError(f"give from 1 to {MOST_REPEATS} repeats")
    if self_test not in PAGES:
        raise InputError(f"there is no self-test {self_test!r}; {suggest(self_test, PAGES)}")
    if max_chars < 1:
        raise InputError("give --max-chars 1 or more")
    if not 1 <= ballot_size <= LARGEST_BALLOT:
        raise InputError(f"give a ballot size from 1 to {LARGEST_BALLOT}")
    if protocol is not None and Protocol.named(str(protocol)) is not Protocol.PARSERIG:
        raise InputError(f"the protocol {protocol} has no pair track; leave --protocol out")


def _line_up(baseline: str, named: list[str], saved: list[str], settings: Settings) -> tuple[list[Recipe], list[str]]:
    """The parsers to run, and the candidates. A baseline that is the only parser named meets itself."""
    if not named and not saved:
        named = settings.parsers
    try:
        own = [] if baseline in saved + named else chosen_recipes([baseline], [], settings)
    except InputError as error:
        if not saved:
            raise
        raise InputError(f"--baseline: {error}. Or name one of the predictions: {some_of(saved)}") from error
    recipes = own + (chosen_recipes(named, saved, settings) if named else [])
    candidates = [name for name in [*(recipe.name for recipe in recipes[len(own) :]), *saved] if name != baseline]
    if not candidates and baseline not in named:
        raise InputError(f"nothing to compare with {baseline}; give --parser NAME or --predictions NAME=DIR")
    return recipes, candidates or [baseline]


def _model_name(name: str) -> str:
    named = AT_URL.fullmatch(name)
    return (named["model"] if named else name).rpartition("/")[2].casefold()


def _cautions(result: PairResult) -> Iterator[str]:
    for name, entrant in result.entrants.items():
        models = [name, entrant.source.parser.model] if entrant.source.parser else [name]
        if _model_name(result.judge.name) in map(_model_name, models):
            yield f"{name} is also the judge, and a model may favour its own output. Check with another judge."
    documents = result.documents
    if unreadable := [f"{doc} ({facts.error})" for doc, facts in documents.items() if facts.error]:
        yield f"Left out for every parser: {some_of(unreadable)}."
    if copies := sum(count - 1 for count in Counter(each.sha256 for each in documents.values() if each.pages).values()):
        yield f"Copies of a document make the intervals too narrow; remove {counted(copies, 'repeated file')}."


def _add_standings(result: PairResult, bouts: Sequence[Bout], entered: int) -> None:
    matches = [match_of(bout, result.self_test, result.complete) for bout in bouts]
    result.parsers = {match.parser: match for match in matches if match.opponent == result.baseline}
    result.other_pairs = [match for match in matches if match.opponent != result.baseline]
    result.winner = winner_of(matches, entered)
    if result.method.all_pairs and matches and all(match.win_rate is not None for match in matches):
        for name, rating in ratings_of(list(result.entrants), bouts).items():
            result.entrants[name].rating, result.entrants[name].rating_ci = rating


def pair(
    docs: PathLike | Iterable[PathLike],
    baseline: str,
    parsers: str | Iterable[str] | None = None,
    *,
    predictions: Mapping[str, PathLike] | None = None,
    judge: str | None = None,
    repeats: int = 2,
    all_pairs: bool = False,
    stop_early: bool = False,
    self_test: str = "short",
    max_chars: int = MAX_CHARS,
    ballot: PathLike | None = None,
    ballot_size: int = 100,
    votes: PathLike | Iterable[PathLike] | None = None,
    final_votes: PathLike | None = None,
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
) -> PairResult:
    """`baseline` names a parser or one of the predictions. If a server fails, `complete` is false; run again."""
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
    _check_options(repeats, self_test, max_chars, ballot_size, protocol)
    predictions = predictions or {}
    recipes, candidates = _line_up(baseline, as_list(parsers), list(predictions), settings)

    # All input is read and checked before any model starts.
    paths = pages.named_documents([Path(path) for path in as_list(docs)])
    raters = read_votes([Path(path) for path in as_list(votes)])
    final = read_votes([Path(final_votes)])[0] if final_votes else None
    if ballot:
        check_ballot_path(Path(ballot))
    backend = open_judge(judge, settings)
    store = Store(Path(settings.out))
    documents = {doc: Document.at(path) for doc, path in list(paths.items())[:limit]}
    facts = pages.describe(documents, store, settings)
    entered = {
        name: pages.from_saved(name, Path(folder), list(paths), facts, max_chars)
        for name, folder in predictions.items()
    }

    runs = parse_with_all(recipes, list(documents.values()), store, settings, reader=local_model(backend))
    faults = [run.fault for run in runs if run.fault]
    for recipe, run in zip(recipes, runs, strict=True):
        if not run.fault:
            entered[recipe.name] = pages.from_parser(recipe, run, facts, max_chars)
    unit, units = units_of(facts)
    pairs = [(name, baseline) for name in candidates] + list(combinations(candidates, 2) if all_pairs else ())
    bouts = [Bout(entered[a], entered[b], units, repeats, stop_early) for a, b in pairs if entered.keys() >= {a, b}]
    comparisons = comparisons_of(bouts, facts) if ballot or raters or final else {}
    if not faults:
        check_votes([*raters, *filter(None, [final])], comparisons)

    method = Method(repeats, all_pairs, stop_early, max_chars, LONGEST_SIDE, unit)
    data_hash = content_key([(doc, each.sha256) for doc, each in facts.items()])
    result = PairResult(
        baseline, origin_now(), backend.identity, PROMPT_HASH, data_hash, method, facts, version=VERSION
    )
    names = list(dict.fromkeys([baseline, *candidates]))
    result.entrants = {name: entered[name].entrant for name in names if name in entered}
    result.notes += _cautions(result)
    faults += filter(None, [judge_bouts(result, bouts, documents, backend, self_test, store, settings)])
    result.complete = not faults
    _add_standings(result, bouts, len(names))
    if raters or final:
        result.agreement = agreement_with(raters, final, comparisons, result.notes)
    if ballot:
        write_ballot(Path(ballot), comparisons, ballot_size, result)
    if faults:
        result.notes.append("\n".join(faults))

    command = command_line(
        "pair",
        *as_list(docs),
        baseline=baseline,
        parser=[recipe.name for recipe in recipes],
        predictions=predictions,
        judge=backend.identity.name,
        repeats=repeats,
        all_pairs=all_pairs,
        stop_early=stop_early,
        self_test=self_test,
        max_chars=max_chars,
        votes=as_list(votes),
        final_votes=final_votes,
        endpoint=settings.endpoint,
        limit=limit,
        out=settings.out,
    )
    efforts = {recipe.name: effort_of(run.parses) for recipe, run in zip(recipes, runs, strict=True)}
    for name, entrant in result.entrants.items():
        shown = entered[name].texts
        texts = {
            doc: Read(each.path, each.sha256, [shown.get((doc, page + 1), "") for page in range(each.pages)])
            for doc, each in facts.items()
        }
        entrant.trail = Trail(command, len(documents) < len(paths), store.put_evidence(texts), efforts.get(name))
    sources = {name: entrant.source for name, entrant in result.entrants.items()}
    result.unfinished = [] if result.complete else candidates
    key = content_key(VERSION, baseline, data_hash, method, result.judge, PROMPT_HASH, sources, result.unfinished)
    store.put_result("pair", key, result)
    for entrant in result.entrants.values():
        entrant.trail = UNSET
    if not details:
        for match in result.matches:
            match.details = UNSET
    return result
