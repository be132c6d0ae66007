"""The pair track's win rates, and how far to trust its judge."""

from collections.abc import Iterator

from parserig.core.bootstrap import Rate
from parserig.core.errors import counted
from parserig.eval.pair_track.results import Agreement, Match, PairResult, SelfTest
from parserig.report.figures import NO_FIGURE, percent, with_interval
from parserig.report.table import Cell, Table

_AGREEMENT = {
    "final_decisive": "Final verdict, decisive only",
    "unanimous_decisive": "Unanimous, decisive only",
    "unanimous_with_ties": "Unanimous, with ties",
    "final_lenient": "Final verdict, lenient",
    "exact": "Exact agreement",
}


def _rate(rate: Rate) -> Cell:
    return with_interval(rate.accuracy, rate.ci, percent)


def _count(rate: Rate) -> str:
    return f"{rate.correct}/{rate.total}"


def _verdict(match: Match) -> str:
    if match.withheld:
        return f"none: {match.withheld}"
    return f"{match.better} is better" if match.better else "no clear difference"


def _fitness(test: SelfTest | None) -> str:
    if test is None:
        return "No page needed the judge."
    if test.fit is None:
        return "The judge's self-test is unfinished."
    if not test.fit:
        return f"The judge is UNFIT: {'; '.join(test.reasons)}. No winner is declared; use a stronger judge."
    return (
        f"The judge passed its self-test: it caught {_count(test.harmful_caught)} harmful edits "
        f"and tied {_count(test.harmless_tied)} harmless ones."
    )


def _trouble(match: Match) -> Iterator[str]:
    name = f"{match.parser} against {match.opponent}"
    if match.position.biased:
        yield f"{name}: POSITION BIAS. The first parse won {_count(match.position.first_wins)} decisive judgments."
    if match.judge_failures:
        yield (
            f"{name}: {match.judge_failures:,} of {counted(match.judgments, 'judgment')} failed and are left out; "
            "--json --details says why, and a rerun asks again."
        )
    if match.pages_not_needed:
        yield f"{name}: settled with {counted(match.pages_not_needed, 'page')} to spare."


def _win_rates(result: PairResult, matches: list[Match]) -> Table:
    rows: list[list[Cell]] = [
        [
            match.parser,
            match.opponent,
            with_interval(match.win_rate, match.ci, percent),
            *map(str, (match.wins, match.ties, match.losses, match.pages)),
            _verdict(match),
        ]
        for match in matches
    ]
    method, usage = result.method, result.judge_usage
    notes = [
        _fitness(result.self_test),
        *([f"Winner: {result.winner}."] if result.winner else []),
        f"Percent, ties as half, with 95% {'anytime-valid ' * method.stop_early}intervals over {method.unit}. "
        f"Wins, ties and losses are judgments, {method.repeats} for each page.",
        *(line for match in matches for line in _trouble(match)),
    ]
    if len(result.parsers) > 1 and not method.all_pairs:
        notes.append("Win rates against one baseline do not order the candidates; --all-pairs does.")
    notes.append(
        f"Judge: {counted(usage.requests, 'request')} ({usage.sent_now:,} sent now), "
        f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out, {usage.seconds:.0f} s."
    )
    if result.ballot:
        notes.append(f"Voting page: {result.ballot}. Run again with --votes FILE for each person's saved votes.")
    title = f"Pair{'' if result.complete else ' (INCOMPLETE)'}: baseline {result.baseline}, judge {result.judge.name}"
    columns = ["Parser", "Against", "Win rate", "Wins", "Ties", "Losses", "Pages", "Verdict"]
    return Table(title, columns, rows, notes + result.notes, (0, 1, 7))


def _checks(matches: list[Match]) -> Table:
    rows: list[list[Cell]] = [
        [
            match.parser,
            match.opponent,
            _rate(match.position.first_wins),
            _rate(match.position.flips),
            str(match.judge_failures),
            str(match.identical_pages),
            f"{match.parser_failed_pages}/{match.opponent_failed_pages}/{match.both_failed_pages}",
            with_interval(match.win_rate_both_parsed, None, percent),
        ]
        for match in matches
    ]
    columns = ["Parser", "Against", "First wins", "Swap flips", "Failed calls", "Same", "Failed parses", "Both parsed"]
    notes = [
        "First wins: of decisive judgments; 50 is even. Same: pages with identical parses, tied with no call.",
        "Failed parses: pages of the parser/its opponent/both. One is a loss; both leave the page out.",
        "Both parsed: the win rate without those pages.",
    ]
    return Table("Behind the win rates", columns, rows, notes, (0, 1))


def _entrants(result: PairResult) -> Table:
    ranked = sorted(result.entrants.items(), key=lambda named: -(named[1].rating or 0))
    is_rated = any(each.rating is not None for _, each in ranked)
    rows: list[list[Cell]] = [
        [
            name,
            each.input,
            NO_FIGURE if each.mean_characters is None else f"{each.mean_characters:.0f}",
            str(each.cut_pages),
            *[with_interval(each.rating, each.rating_ci, lambda value: f"{round(value):+}")] * is_rated,
        ]
        for name, each in ranked
    ]
    notes = ["Rating: Bradley-Terry on the Elo scale; a lead of 100 is a win rate of 64."] * is_rated
    if is_rated and (withheld := next(filter(None, (match.withheld for match in result.matches)), None)):
        notes.append(f"These ratings rank nothing: {withheld}.")
    columns = ["Parser", "Input", "Characters a page", "Pages cut", *["Rating"] * is_rated]
    return Table("Parsers", columns, rows, notes, (0, 1))


def _self_test(test: SelfTest) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            edit.kind,
            "tie" if edit.kind == "harmless" else "original",
            _count(edit.expected),
            _rate(edit.expected),
            str(edit.edited_won),
            str(edit.failures),
        ]
        for name, edit in test.edits.items()
    ]
    title = f"The judge's self-test: {counted(test.pages, 'known page')}, both orders"
    columns = ["Edit", "Kind", "Expected", "As expected", "Rate", "Edit won", "Unusable"]
    return Table(title, columns, rows, [_fitness(test)], (0, 1, 2))


def _agreement(agreement: Agreement) -> Iterator[Table]:
    measures = {label: getattr(agreement, name) for name, label in _AGREEMENT.items()}
    kappa = "undefined" if agreement.kappa is None else f"{agreement.kappa:.2f}"
    yield Table(
        f"Agreement with people: {counted(agreement.comparisons, 'comparison')}, {counted(agreement.raters, 'rater')}",
        ["Measure", "Count", "Rate"],
        [[label, _count(rate), _rate(rate)] for label, rate in measures.items()],
        [f"Cohen's kappa: {kappa}. The lenient measure rewards ties, and the decisive ones hide them."],
    )
    yield Table(
        "Verdicts for the first-named parser",
        ["People", *(f"Judge: {verdict}" for verdict in agreement.table)],
        [[people, *map(str, row.values())] for people, row in agreement.table.items()],
    )


def pair_tables(result: PairResult) -> list[Table]:
    matches = sorted(result.matches, key=lambda match: (match.opponent != result.baseline, -(match.win_rate or 0)))
    if not matches:
        return []
    return [
        _win_rates(result, matches),
        _checks(matches),
        _entrants(result),
        *([_self_test(result.self_test)] if result.self_test else []),
        *(_agreement(result.agreement) if result.agreement else []),
    ]
