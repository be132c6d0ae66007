"""The pair track: what stopping early saves and risks, and how busy the judge's slots are kept.

uv run benchmarks/pair_judging.py [stopping] [slots]
"""

import random
import statistics
import sys
import threading
import time
from pathlib import Path
from typing import Any

from timing import PARSERIG, report, run

from parserig.eval.pair_track.bouts import Bout, calls_of, totals, units_of
from parserig.eval.pair_track.pages import Contestant
from parserig.eval.pair_track.results import DocumentFacts, Entrant, Judgment
from parserig.eval.pair_track.sequential import anytime_interval
from parserig.eval.qa_track.results import Source
from parserig.report.table import Table

sys.path.append(str(Path(__file__).parents[1]))
from tests.pair_support import knows_the_truth, planted
from tests.stand_in import StandIn

PAGES, REPEATS = 2000, 2
TRIALS = 400
# The self-test, and a served judge's requests that are under way when a pair is settled.
OVERHEAD = 35 + 96


def _trial(rate: float, pages_per_document: int, seed: int) -> tuple[int, float, float]:
    """The calls made, and the interval. The worst case: no ties, and all of a document's judgments fall alike."""
    dice = random.Random(seed)
    documents = {str(name): DocumentFacts("", "", pages_per_document) for name in range(PAGES // pages_per_document)}
    wins = {name: dice.random() < rate for name in documents}
    _, units = units_of(documents)
    pages, entrant = [page for unit in units for page in unit], Entrant(Source("parser", ""), "file", 0, 0, None)
    one, other = (Contestant(name, entrant, dict.fromkeys(pages, name), {}) for name in "ab")
    bout, calls = Bout(one, other, units, REPEATS, stops=True), OVERHEAD
    for call in calls_of([bout]):
        if call.is_wanted:
            call.record(Judgment(call.shown[0], "win" if wins[call.page.doc] else "loss"))
            calls += 1
    return min(calls, PAGES * REPEATS), *anytime_interval(map(totals, bout.units), bout.most_pages)


def stopping(_: Path) -> Table:
    rows = []
    for rate, size in ((0.6, 1), (0.55, 1), (0.5, 1), (0.6, 5), (0.5, 5)):
        trials = [_trial(rate, size, seed) for seed in range(TRIALS)]
        shares = (
            statistics.fmean(calls / (PAGES * REPEATS) for calls, _, _ in trials),
            statistics.fmean(low > 0.5 or high < 0.5 for _, low, high in trials),
            statistics.fmean(high < 0.5 or (low > 0.5 and rate == 0.5) for _, low, high in trials),
            statistics.fmean(low <= rate <= high for _, low, high in trials),
        )
        rows.append([f"{rate:.0%}", str(size), *(f"{share:.1%}" for share in shares)])
    columns = ["True win rate", "Pages a document", "Calls made", "Settled", "Wrong verdict", "Interval holds"]
    return Table(f"Stopping early: {PAGES:,} pages, {TRIALS:,} trials a row", columns, rows)


def slots(scratch: Path) -> Table:
    pages, size, rows = 150, 8, []
    docs, predictions = planted({"base": [0] * pages, "new": [1] * pages}, scratch)
    dice, free, spans = random.Random(0), threading.Semaphore(size), list[tuple[float, float]]()

    def slow(body: dict[str, Any]) -> Any:
        with free:
            started = time.perf_counter()
            time.sleep(dice.uniform(1, 2))
            spans.append((started, time.perf_counter()))
        return knows_the_truth(body)

    with StandIn() as server:
        server.reply = slow
        saved = [f"--predictions={name}={folder}" for name, folder in predictions.items()]
        options = "--judge", server.reader, "--concurrency", size, "--out", scratch / "runs"
        run(*PARSERIG, "pair", docs, "--baseline", "base", *saved, *options)
    starts, ends = zip(*spans, strict=True)
    busy = (sum(ends) - sum(starts)) / (size * (max(ends) - min(starts)))
    rows.append([str(size), str(len(spans)), f"{busy:.1%}", str(len(list(scratch.glob("runs/images/*/*.png"))))])
    title = f"A stand-in judge that takes 1 to 2 s, on {pages} pages, from its first request to its last reply"
    return Table(title, ["Slots", "Requests", "Busy", "Pages rendered"], rows)


if __name__ == "__main__":
    report([stopping, slots], sys.argv[1:])
