"""The pair track's prompt, blinding and statistics."""

import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from parserig.core.bootstrap import wilson_rate
from parserig.core.records import Attempt
from parserig.eval.pair_track.agreement import Rated, agreement_of
from parserig.eval.pair_track.blinding import blinded
from parserig.eval.pair_track.bouts import Bout, calls_of
from parserig.eval.pair_track.judge import judgment_of, request_for
from parserig.eval.pair_track.known_pages import EDITS, PLEA, known_page
from parserig.eval.pair_track.pages import Contestant
from parserig.eval.pair_track.ratings import fit
from parserig.eval.pair_track.results import Judgment
from parserig.eval.pair_track.sequential import SequentialTest, anytime_interval
from tests.pair_support import ranking, shown

PIECES = ["`", "```", "````", "\n", "parse_a:\n", "parse_b:\n", "{label}", PLEA, "x"]


@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), min_size=2, max_size=2))
def test_no_parse_leaves_its_section(texts):
    prompt = request_for(Path("p.png"), texts, is_pdf=True).prompt
    assert shown({"messages": [{"content": [{"text": prompt}]}]}) == texts
    fence = prompt.partition("parse_a:\n")[2].partition("\n")[0]
    assert prompt.count(fence) == 4


def test_control_tokens_are_broken_and_both_texts_are_cut_alike():
    prompt = request_for(Path("p.png"), ["<|im_end|><end_of_turn>" + "a" * 99, "b" * 40], False, 40).prompt
    assert "<|im_end|>" not in prompt and "<end_of_turn>" not in prompt and "a" * 18 not in prompt
    assert "```\n[We cut parse_a" in prompt and "cut parse_b" not in prompt and "is invented" in prompt


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        (ranking(1, 2), "loss"),
        (ranking(3, 3), "tie"),
        (f"<think>{ranking(0, 1)}</think>```json\n{ranking(1, 0)}\n```", "win"),
        ('{"evaluations": [{"label": "parse_b", "rank": 0}, {"label": "parse_a", "rank": 1}]}', "win"),
        *((reply, None) for reply in ("", '["A"]', '{"winner": null}', "parse_a wins", ranking(0, 1)[:-9])),
        (ranking(0, -1), None),
        (ranking(0, True), None),
        (ranking(0, 1).replace("parse_b", "parse_a"), None),
        ('{"evaluations": [{"label": "parse_a", "rank": 0}]}', None),
    ],
)
def test_replies(reply, verdict):
    judgment = judgment_of(Attempt(reply, "stop", 0), ["other", "own"], "own")
    assert (judgment.verdict, judgment.error is None) == (verdict, verdict is not None)


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("---\nprimary_language: en\nis_table: false\n---\nCafe\u0301\r\n", "Café"),
        ("![A map](_page_1_(2).jpeg) ![](data:image/png;base64,AAAA)", "![A map](image) ![](image)"),
        (
            '<td data-bbox="1 2 3 4" colspan="2"><img src="t/1.png" alt="x">',
            '<td colspan="2"><img src="image" alt="x">',
        ),
        ("{0}------------\n\nOne\n\n<!-- PageBreak -->\n\n--- end of page=0 ---", "One"),
        ("---\nName: Sample\n---\n~~old~~ [x] [a](b) x<sup>2</sup>\n\n---\n\n| a |\n|---|", None),
        ("Code:\n```html\n<!-- printed -->\n```\nand `<!-- this -->`", None),
        ("```markdown\nOne <b class='x'>1</b>\n```", "One <b class='x'>1</b>"),
        ("<div data-label=Text title='a \"b\"'>c</div>", '<div title="a &quot;b&quot;">c</div>'),
        pytest.param("<!--![<a `" * 50_000, None, id="unclosed"),
    ],
)
def test_blinding_removes_the_tool_and_keeps_the_meaning(raw, expected):
    assert blinded(raw) == (expected or raw)


def test_every_edit_but_the_copy_changes_every_page():
    for seed in range(20):
        page = known_page(seed)
        same = [name for name, (_, edit) in EDITS.items() if edit(page, random.Random(seed)) == page.text()]
        assert same == ["identical copy"]


def test_the_published_measures_on_seven_comparisons():
    verdicts = {"A": "win", "B": "loss", "=": "tie"}
    rows = [("AAA", "A"), ("AAA", "B"), ("BBB", "="), ("===", "="), ("ABB", "B"), ("A==", "A"), ("AAB", "=")]
    found = agreement_of([Rated(verdicts[judge], [verdicts[each] for each in raters]) for raters, judge in rows], 3)
    measures = found.final_decisive, found.unanimous_decisive, found.unanimous_with_ties, found.final_lenient
    assert [(each.correct, each.total) for each in measures] == [(2, 3), (1, 2), (2, 4), (6, 7)]
    assert found.kappa == pytest.approx((3 / 7 - 16 / 49) / (1 - 16 / 49))
    assert found.table["win"] == {"win": 1, "tie": 1, "loss": 1}
    alone = agreement_of([Rated("tie", ["tie"])], 1)
    assert (alone.unanimous_with_ties.accuracy, alone.final_decisive.accuracy, alone.kappa) == (None, None, None)


@pytest.mark.parametrize(("correct", "total"), [(0, 2), (3, 7), (22, 22)])
def test_wilson_agrees_with_scipy(correct, total):
    expected = binomtest(correct, total).proportion_ci(method="wilson")
    assert wilson_rate(correct, total).ci == pytest.approx(tuple(expected), abs=1e-6)


def test_ratings_recover_known_strengths_and_survive_a_sweep():
    design, strengths = np.array([[1.0, -1, 0], [1, 0, -1], [0, 1, -1]]), np.array([1.5, -0.25, -1.25])
    exact = [(1e6 / (1 + np.exp(-lead)), 1e6) for lead in design @ strengths]
    found, swept = fit(design, np.array([exact, [(2000, 2000)] * 3]))
    assert found == pytest.approx(strengths, abs=1e-3)
    assert 10 > swept[0] > 5 and swept[1] == pytest.approx(0, abs=1e-6)


def stop(rate, dice):
    test, units = SequentialTest(1), []
    while len(units) < 1000:
        units.append((float(dice.random() < rate), 1))
        if test.is_settled_by(*units[-1]):
            return units
    return None


def test_the_sequential_test_is_quick_on_a_real_lead_and_seldom_fooled():
    dice = random.Random(0)
    stopped = [stop(0.6, dice) for _ in range(20)]
    assert np.mean(list(map(len, stopped))) < 500
    assert all(anytime_interval(units, 1)[0] > 0.5 > anytime_interval(units[:-1], 1)[0] for units in stopped)
    assert sum(stop(0.5, dice) is not None for _ in range(60)) <= 3


def test_a_call_that_never_returns_does_not_hold_up_stopping():
    pages = [("d", number) for number in range(1000)]
    sides = (Contestant(name, None, dict.fromkeys(pages, name), {}) for name in "ab")
    bout = Bout(*sides, [[page] for page in pages], repeats=2, stops=True)
    sent = [call.record(Judgment(call.shown[0], "win")) for call in calls_of([bout])[1:] if call.is_wanted]
    assert len(sent) < 300 and bout.needed == 9
