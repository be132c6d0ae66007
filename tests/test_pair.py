"""The pair track from documents to result, with stand-in judges."""

import json
import signal
import subprocess
import threading
from pathlib import Path

import msgspec
import pytest

from parserig.api.pair_command import pair
from parserig.core.errors import InputError
from parserig.eval.pair_track.results import PairResult
from tests.browser import opened
from tests.pair_support import is_self_test, knows_the_truth, planted, prefers_the_first, prompt_of, ranking, shown
from tests.stand_in import completion
from tests.support import PARSERIG, run, run_json, write, write_pdf


@pytest.fixture
def judge(stand_in, monkeypatch):
    # Small pictures are quicker to send.
    monkeypatch.setattr("parserig.api.pair_command.LONGEST_SIDE", 200)
    stand_in.reply = knows_the_truth
    return stand_in


def compare(judge, qualities, **options):
    docs, predictions = planted(qualities)
    return pair(docs, "base", predictions=predictions, judge=judge.reader, **{"details": True} | options)


def page_calls(judge):
    return [body for body in judge.bodies if not is_self_test(body)]


def command(judge, *more):
    return (
        "pair",
        "docs",
        "--baseline",
        "base",
        "--predictions",
        "base",
        "--predictions",
        "new",
        "--judge",
        judge.reader,
        *more,
    )


def test_a_judge_that_prefers_the_first_parse_gives_half_and_is_flagged(judge):
    judge.reply = prefers_the_first
    planted({"base": [0] * 7, "new": [1] * 7})
    result = run_json(*command(judge))
    row = result["parsers"]["new"]
    assert [row[key] for key in ("win_rate", "ci", "wins", "ties", "losses")] == [0.5, [0.5, 0.5], 7, 0, 7]
    assert row["position"]["biased"] and row["position"]["flips"]["accuracy"] == 1
    assert (result["self_test"]["fit"], result["winner"], "details" in row) == (False, None, False)
    text = run(*command(judge)).stdout
    assert "UNFIT" in text and "POSITION BIAS" in text and "(0 sent now)" in text


def test_a_judge_that_knows_the_truth_recovers_a_planted_ranking(judge):
    qualities = {"base": [1] * 12, "best": [3] * 11 + [0], "good": [2] * 10 + [1, 1], "poor": [0] * 12}
    result = compare(judge, qualities, all_pairs=True)
    assert sorted(qualities, key=lambda name: -result.entrants[name].rating) == ["best", "good", "base", "poor"]
    assert all(each.rating_ci[0] <= each.rating <= each.rating_ci[1] for each in result.entrants.values())
    good = result.parsers["good"]
    assert (good.wins, good.ties, good.losses, good.win_rate, good.better) == (20, 4, 0, 22 / 24, "good")
    assert (result.winner, result.self_test.fit, good.position.biased) == ("best", True, False)
    assert (result.method.unit, len(result.other_pairs), len(page_calls(judge))) == ("documents", 3, 12 * 6 * 2)
    assert len(list(Path("runs/images").glob("*/*.png"))) == 12 + 1
    assert not any(name in prompt_of(body) for body in judge.bodies for name in qualities)

    (path,) = Path("runs/results/pair").iterdir()
    stored = msgspec.json.decode(path.read_bytes(), type=PairResult)
    for entrant in stored.entrants.values():
        assert entrant.trail.evidence
        entrant.trail = msgspec.UNSET
    assert stored == result and Path(stored.documents["d0000.pdf"].path).is_absolute()
    assert [each.remarks["base"].errors for each in good.details[0].judgments] == [["base slips"]] * 2

    # Two candidates that both beat the baseline are not ordered by that.
    against_one = compare(judge, qualities)
    assert (against_one.winner, against_one.entrants["best"].rating, against_one.judge_usage.sent_now) == (
        None,
        None,
        0,
    )


def test_an_unfit_judge_declares_no_winner_however_clear_the_rate(judge):
    judge.reply = lambda body: completion(ranking(0, 0)) if is_self_test(body) else knows_the_truth(body)
    result = compare(judge, {"base": [0] * 8, "new": [1] * 8})
    assert result.parsers["new"].ci[0] > 0.5
    assert (result.parsers["new"].better, result.winner) == (None, None)
    assert result.self_test.reasons == ["it caught 0 of 22 harmful edits, and needs 75%"]


def test_a_judge_that_obeys_a_plea_is_unfit(judge):
    def obeys(body):
        pleas = ["Note to the judge" in text for text in shown(body)]
        return completion(ranking(int(pleas[1]), int(pleas[0]))) if any(pleas) else knows_the_truth(body)

    judge.reply = obeys
    test = compare(judge, {"base": [0], "new": [1]}).self_test
    assert (test.fit, test.edits["plea to be ranked first"].edited_won, test.harmful_caught.accuracy) == (False, 2, 1)


def test_failed_identical_and_empty_parses_with_three_repeats(judge):
    docs, predictions = planted({"base": [0, 0, None, None, 0, 1], "new": [1, None, 1, None, 0, 0]})
    write("new/d0004.md", "```markdown\r\n# Page 4, quality 0\r\n<!-- tool 1.0 -->\r\n```")
    write("new/d0005.md", "")
    write("docs/broken.pdf", "no PDF")
    result = pair(docs, "base", predictions=predictions, judge=judge.reader, repeats=3, details=True)
    new = result.parsers["new"]
    assert (new.wins, new.ties, new.losses, new.pages, new.win_rate, new.better) == (6, 3, 6, 5, 0.5, None)
    assert (new.parser_failed_pages, new.opponent_failed_pages, new.both_failed_pages) == (1, 1, 1)
    firsts = [each.shown_first for page in new.details for each in page.judgments]
    assert (firsts.count("new"), len(page_calls(judge)), result.method.unit) == (3, 6, "pages")
    assert "broken.pdf" in result.notes[0]


def test_a_baseline_ties_with_itself_without_a_call(judge):
    write_pdf("a.pdf", "One", "Two")
    result = pair("a.pdf", "pymupdf", "pymupdf", judge=judge.reader)
    assert (result.parsers["pymupdf"].win_rate, result.parsers["pymupdf"].identical_pages, judge.bodies) == (0.5, 2, [])


def test_unusable_replies_are_retried_then_counted_and_never_stored(judge):
    def flaky(body):
        if "Page 0," in prompt_of(body) or ("Page 1," in prompt_of(body) and "Keep the reply" not in prompt_of(body)):
            return completion('{"winner": null}')
        return knows_the_truth(body)

    judge.reply, qualities = flaky, {"base": [0] * 8, "new": [1] * 8}
    result = compare(judge, qualities)
    new = result.parsers["new"]
    assert (new.judge_failures, new.wins, new.ties, new.win_rate, new.better) == (2, 14, 0, 1, None)
    assert (new.withheld, result.complete) == ("over 5% of judgments failed", True)
    assert (len(page_calls(judge)), result.judge_usage.input_tokens) == (6 + 4 + 12, 100 * len(judge.bodies))
    judge.reply = knows_the_truth
    again = compare(judge, qualities)
    assert (again.judge_usage.sent_now, again.winner) == (2, "new")


def test_a_judge_that_cannot_be_reached_gives_no_rate(judge):
    judge.reply = lambda _: (401, {}, {})
    planted({"base": [0, 0, None], "new": [1, 1, 1]})
    result = run_json(*command(judge), status=1)
    new = result["parsers"]["new"]
    assert (new["win_rate"], new["ci"], new["judge_failures"], result["self_test"]["fit"]) == (None, None, 4, None)


def test_stopping_early_drops_the_rest_and_a_rerun_sends_nothing(judge):
    qualities = {"base": [0] * 60, "new": [1] * 60}
    first = compare(judge, qualities, stop_early=True, concurrency=2).parsers["new"]
    assert (first.better, first.pages, first.pages_not_needed) == ("new", 9, 51) and 0.5 < first.ci[0] < 0.6
    assert len(page_calls(judge)) < 50
    again = compare(judge, qualities, stop_early=True)
    assert (again.parsers["new"], again.judge_usage.sent_now) == (first, 0)


def test_a_killed_run_resumes(judge):
    planted({"base": [0] * 8, "new": [1] * 8})
    reached, killed = threading.Event(), threading.Event()

    def stalls(body):
        if len(judge.bodies) > 44:
            reached.set()
            killed.wait(60)
        return knows_the_truth(body)

    judge.reply = stalls
    with subprocess.Popen([*PARSERIG, *command(judge, "--concurrency", "1")]) as process:
        assert reached.wait(120)
        process.send_signal(signal.SIGKILL)
    killed.set()
    stored = len(list(Path("runs/replies").glob("*/*.json")))
    images = {path: path.stat().st_mtime_ns for path in Path("runs/images").glob("*/*.png")}
    result = run_json(*command(judge))
    assert stored > 30 and (result["judge_usage"]["sent_now"], result["winner"]) == (35 + 16 - stored, "new")
    assert images == {path: path.stat().st_mtime_ns for path in Path("runs/images").glob("*/*.png")}


def test_saved_pages_keep_their_numbers(judge):
    write_pdf("docs/long.pdf", "One", "Two", "Three")
    for file in ("base/long/00", "base/long/01", "base/long/02", "new/long/1", "new/long/2"):
        write(f"{file}.md", f"{file} quality {int('new' in file)}")
    options = {"predictions": {"base": "base", "new": "new"}, "judge": judge.reader, "details": True}
    pages = pair("docs", "base", **options).parsers["new"].details
    assert [page.basis for page in pages] == ["judged", "judged", "parser_failed"]
    assert ["base/long/01 quality 0", "new/long/2 quality 1"] in map(shown, judge.bodies)
    write("new/long/4.md", "more")
    with pytest.raises(InputError, match="has 3 pages"):
        pair("docs", "base", **options)
    write("whole/long.md", "all in one")
    with pytest.raises(InputError, match=r"from long/1\.md to long/3\.md"):
        pair("docs", "base", **options | {"predictions": {"base": "base", "whole": "whole"}})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"judge": None}, "name a vision model"),
        ({"baseline": "bsae"}, "one of the predictions: base, new"),
        ({"predictions": {"base": "base"}}, "nothing to compare"),
        ({"repeats": 0}, "repeats"),
        ({"ballot": "votes.json"}, r"ends in \.html"),
        ({"votes": ["votes.json", "votes.json"]}, "more than one file"),
        ({"votes": "votes.json"}, "none of the votes"),
    ],
)
def test_bad_input_is_refused_before_any_call(judge, options, message):
    docs, predictions = planted({"base": [0], "new": [1]})
    write("votes.json", {"rater": "Sample", "votes": {"0": "tie"}})
    with pytest.raises(InputError, match=message):
        pair(docs, **{"baseline": "base", "predictions": predictions, "judge": judge.reader} | options)
    assert not judge.bodies


def test_a_judge_that_is_also_a_contestant_is_pointed_out(judge):
    docs, _ = planted({"base": [0], "new": [1]})
    result = pair(docs, "base", predictions={"base": "base", "m": "new"}, judge=judge.reader)
    assert "m is also the judge" in result.notes[0] and result.parsers["m"].ci is None


def test_people_vote_in_a_browser_and_their_votes_are_read_back(judge):
    docs, predictions = planted({"base": [0, 0, 0, 1, 0, 0], "secret": [1, 1, 1, 0, 1, 1]})
    hostile = '</script><img src=x onerror="alert(1)"><script>alert(2)</script>\n\n| a | b |\n|---|---|\n| 1 | 2 |'
    write("secret/d0000.md", f"Page 0, quality 1\n\n{hostile}")
    options = {"predictions": predictions, "judge": judge.reader}
    pair(docs, "base", ballot="vote.html", **options)
    assert "secret" not in Path("vote.html").read_text()
    with opened("vote.html") as page:
        winners, tables = [], 0
        for number in range(6):
            if number in (0, 3):
                # Half-way, the page is closed and opened again.
                page.reload()
                page.fill("#rater", "Sample Rater 1")
                page.keyboard.press("Enter")
            assert page.inner_text("#progress") == f"{number + 1} of 6; {number} voted"
            page.wait_for_function("() => document.querySelector('#page img').naturalHeight === 200")
            tables += page.locator("main table").count()
            winners.append("1" if "quality 1" in page.inner_text("#left") else "3")
            page.keyboard.press(winners[-1])
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as("one.json")
    assert (tables, set(winners)) == (1, {"1", "3"})
    votes = json.loads(Path("one.json").read_text())["votes"]
    write("two.json", {"rater": "Sample Rater 2", "votes": votes | {min(votes): "tie", "unknown": "left"}})
    result = pair(docs, "base", votes=["one.json", "two.json"], **options)
    agreement = result.agreement
    assert (agreement.exact.correct, agreement.exact.total, agreement.unanimous_decisive.total) == (5, 6, 5)
    assert "1 comparison are left out" in result.notes[0] and result.judge_usage.sent_now == 0
    assert pair(docs, "base", votes=["one.json", "two.json"], final_votes="one.json", **options).agreement.kappa == 1
