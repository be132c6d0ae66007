"""`parserig report` and `parserig compare`. All sample text is fictitious."""

import csv
import json
import shlex
import shutil
from pathlib import Path

import pytest

from parserig import api
from parserig.core.parses import Block, Page, Parse
from parserig.core.suite import AnswerBox
from parserig.eval.qa_track.causes import cause_of
from parserig.report.viewer import attachments
from parserig.report.viewer.charts import Point, pareto_front
from tests.browser import opened
from tests.pair_support import knows_the_truth, planted, prefers_the_first
from tests.support import coco_boxes, coco_truth, question, run, run_json, write, write_pdf, write_suite

DOCUMENTS = 12
BOXES = [[100, 100, 300, 100], ("table", [100, 400, 600, 300])]
HOSTILE = "</script><img src=x onerror=alert(1)> $\\frac$ {{7*7}}"


def saved(name, wrong=(), lacking=()):
    for number in set(range(DOCUMENTS)) - set(lacking):
        write(f"{name}/d{number}.md", f"payer: {'Nobody' if number in wrong else f'Sample {number}'}\ntotal: $1,200.50")
    return {name: name}


@pytest.fixture
def suite():
    for number in range(DOCUMENTS):
        write_pdf(f"suite/docs/d{number}.pdf", f"Payer: Sample {number}")
    return write_suite(
        [
            question(number, {"payer": f"Sample {number}", "total": 1200.5}, domain=("tax", "trade")[number % 2])
            for number in range(DOCUMENTS)
        ]
    )


def column(page, index=0):
    return page.locator(f".leaderboard tbody td:nth-child({index + 1})").all_inner_texts()


def test_runs_are_joined_as_one_run_would_rank_them_and_readers_stay_apart(suite, stand_in):
    rows = [saved("good"), saved("near", wrong=[0]), saved("poor", wrong=range(9))]
    for row in rows:
        api.qa(suite, predictions=row, reader=stand_in.reader)
    api.qa(suite, predictions=rows[2], reader=stand_in.reader, limit=2)
    api.qa(suite, predictions=saved("apart"), reader=f"other@{stand_in.url}")
    together = api.qa(suite, predictions=rows[0] | rows[1] | rows[2], reader=stand_in.reader, out="together")

    result = run_json("report")
    joined, apart = result["boards"]
    assert {name: row["tier"] for name, row in joined["rows"].items()} == {
        "good": 1,
        "near": 1,
        "poor": 2,
        "(floor)": None,
    }
    assert list(apart["rows"]) == ["apart", "(floor)"]
    assert "Not shown: 1 board" in result["notes"][0]
    assert joined["rows"]["poor"]["ci"] == list(together.parsers["poor"].fields.ci)
    api.report("together")
    differences = [Path(runs, "report/tables/qa-paired-differences.csv").read_text() for runs in ("runs", "together")]
    assert differences[0] == differences[1]
    words = shlex.split(joined["rows"]["poor"]["command"])
    again = run_json(*words[words.index("parserig") + 1 :])
    assert again["parsers"]["poor"]["fields"]["accuracy"] == joined["rows"]["poor"]["score"]


@pytest.mark.parametrize("is_one_file", [True, False])
def test_sorting_filtering_and_drilling_down(suite, stand_in, monkeypatch, is_one_file):
    monkeypatch.setattr(attachments, "MOST_BYTES_INSIDE", 10**7 * is_one_file)
    write("parserig.toml", "[prices.models.good]\nper_1k_pages = 10\n[prices.models.poor]\nper_1k_pages = 1")
    api.qa(suite, predictions=saved("good") | saved("poor", wrong=range(8), lacking=[11]), reader=stand_in.reader)
    write("gt.json", coco_truth([BOXES] * 8))
    api.layout(
        "gt.json", [write("poor.json", coco_boxes([BOXES] * 8)), write("good.json", coco_boxes([BOXES[:1]] * 8))]
    )
    # What was scored is shown, whatever became of the files.
    shutil.rmtree("poor")
    result = api.report()
    assert result.is_one_file is is_one_file
    assert result.boards[0].rows["good"].cost.usd_per_1k_correct == 10
    assert Path("runs/report/plots/qa-qa-per-field-against-price.png").read_bytes().startswith(b"\x89PNG")

    with opened(shutil.copy(result.path, ".") if is_one_file else result.path) as page:
        assert column(page) == ["good", "poor", "(floor)"]
        assert "1 failed" in column(page, 1)[1]
        page.get_by_role("button", name="Layout adjusted F1").click()
        assert column(page) == ["poor", "good", "(floor)"]

        page.locator(".leaderboard tr", has_text="poor").locator("a").first.click()
        page.get_by_text("Wrong: the parse failed").first.wait_for()
        page.get_by_label("Show").select_option("divide")
        assert page.inner_text("#count") == "9 of 12"
        page.get_by_label("Group").select_option(label="Why missed: Not in the parse")
        assert page.inner_text("#count") == "8 of 12"
        page.get_by_text("Wrong: the value is not in the parse").first.wait_for()
        assert "Nobody" in page.locator(".pane pre").first.inner_text()
        assert page.locator(".pane pre").last.locator("mark").all_inner_texts() == ["Sample 0", "1,200.50"]
        page.wait_for_function("() => document.querySelector('.sheet img').naturalHeight === 1200")

        page.get_by_role("link", name="Scores").click()
        with page.expect_download() as picture:
            page.get_by_role("button", name="PNG").first.click()
        assert Path(picture.value.path()).read_bytes().startswith(b"\x89PNG")
        page.locator("tr", has_text="trade").locator("a").last.click()
        page.get_by_text("6 of 12").wait_for()

        page.get_by_role("link", name="Layout adjusted F1").click()
        page.get_by_role("link", name="Items").click()
        page.locator(".box.missed").wait_for()
        assert page.locator(".box.missed").get_attribute("title") == "True table: missed"
        page.set_viewport_size({"width": 380, "height": 800})
        for tab in ("Overview", "Published", "QA per field", "Items", "Origin"):
            page.get_by_role("link", name=tab, exact=True).first.click()
            page.locator("nav a[aria-current]", has_text=tab).wait_for()
            assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_markup_and_formulas_stay_text(stand_in):
    name, doc = f"=SUM(A1){HOSTILE}", "<b onclick=alert(1)>=1+1.pdf"
    write_suite(
        [question(0, {HOSTILE: "Sample"}, doc, domain=f"@{HOSTILE}") | {"question": HOSTILE, "id": "__proto__"}]
    )
    write(f"p/{doc[:-4]}.md", f"{HOSTILE} Sample")
    api.qa("suite", predictions={name: "p"}, reader=stand_in.reader)
    with opened(api.report().path) as page:
        assert column(page)[0] == name
        page.locator(".leaderboard a").first.click()
        page.locator("article h2").wait_for()
        assert page.inner_text("article h2") == HOSTILE
        assert page.locator(".pane pre").first.inner_text() == f"{HOSTILE} Sample"
        page.get_by_role("link", name="Scores").click()
        page.wait_for_function("() => document.images.length && [...document.images].every(each => each.naturalWidth)")
        assert page.locator("img[src=x], b[onclick]").count() == 0
    tables = Path("runs/report/tables")
    cells = [
        cell for path in tables.glob("*.csv") for row in csv.reader(path.open(encoding="utf-8-sig")) for cell in row
    ]
    assert f"'{name}" in cells
    assert not any(cell.startswith(("=", "@")) for cell in cells)
    assert "\\frac" not in (tables / "leaderboard.tex").read_text()


@pytest.mark.parametrize(("judge", "tiers"), [(knows_the_truth, [1, 2]), (prefers_the_first, [None, None])])
def test_the_pair_track_is_ranked_only_by_a_fit_judge(stand_in, judge, tiers):
    stand_in.reply = judge
    docs, predictions = planted({"base": [1] * 8, "new": [2] * 8})
    api.pair(docs, "base", predictions=predictions, judge=stand_in.reader)
    result = api.report()
    assert [row.tier for row in result.boards[0].rows.values()] == tiers
    with opened(result.path) as page:
        assert ("the judge is unfit" in page.inner_text(".findings")) == (tiers[0] is None)
        page.locator(".leaderboard a").first.click()
        page.get_by_text("new: As seen.").first.wait_for()
        assert [text[-9:] for text in page.locator(".pane pre").all_inner_texts()] == ["quality 2", "quality 1"]


def test_damage_costs_only_its_own_item_and_a_users_file_stays(suite):
    api.qa(suite, predictions=saved("good"), reader="none")
    api.qa(suite, parsers="pymupdf", reader="none", limit=1)
    api.report()
    own = write("runs/report/plots/mine.svg", "kept")
    write("runs/results/layout/broken.json", "{")
    for path in Path("runs/evidence").rglob("*.msgpack"):
        path.write_bytes(path.read_bytes()[:9])
    result = api.report()
    assert "broken.json" in result.notes[0]
    assert (result.boards[0].rows["good"].score, own.read_text()) == (1, "kept")
    assert "not a run store" in run("report", "suite", status=2).stderr


def test_a_changed_document_is_not_shown_as_the_one_that_was_scored(suite):
    api.qa(suite, parsers="pymupdf", reader="none", limit=1)
    write_pdf("suite/docs/d0.pdf", "Another page")
    assert "the file has changed since it was scored" in Path(api.report().path).read_text()


@pytest.mark.parametrize(
    ("found", "blocks", "status", "cause"),
    [
        (True, [], "ok", "reader_missed"),
        (False, [Block("text", (0, 0, 100, 30), "a")], "ok", "not_in_parse"),
        (False, [Block("text", (11, 11, 15, 19), "a")], "ok", "not_in_parse"),
        (False, [Block("text", (0, 50, 100, 90), "a")], "ok", "layout_lost"),
        (False, [Block("figure", (0, 0, 100, 100), "")], "ok", "layout_lost"),
        (None, [Block("text", (0, 0, 100, 30), "a")], "ok", "unknown"),
        (False, [], "failed", "parse_failed"),
    ],
)
def test_why_a_field_was_missed(found, blocks, status, cause):
    parse = Parse("d.pdf", "partial", pages=[Page(100, 100, blocks, status=status)])
    assert cause_of("answered", found, parse, AnswerBox(1, (0.1, 0.1, 0.9, 0.2)), gives_boxes=True) == cause


def test_the_pareto_front():
    costs_and_scores = {"cheap": (1, 0.5), "worse": (1, 0.4), "dear": (9, 0.9), "dearer": (10, 0.9), "mid": (5, 0.7)}
    points = [Point(name, score, None, 1, cost) for name, (cost, score) in costs_and_scores.items()]
    assert [point.name for point in pareto_front(points)] == ["cheap", "mid", "dear"]


def test_compare_finds_a_regression_and_its_items(suite, stand_in):
    for runs, wrong in (("a", []), ("slip", [3]), ("three", range(3)), ("b", range(8))):
        api.qa(suite, predictions=saved("p", wrong), reader=stand_in.reader, out=runs)
    (change,) = run_json("compare", "a", "b", status=3)["changes"]
    assert (change["verdict"], change["difference"]) == ("worse", pytest.approx(-1 / 3))
    assert change["ci"][0] < -1 / 3 < change["ci"][1] < 0
    assert [flip["id"] for flip in change["got_worse"]] == [f"q{number}" for number in range(8)]
    assert "better" in run("compare", "b", "a").stdout
    regressed = {runs: api.compare("a", runs).regressed for runs in ("a", "slip", "three")}
    assert regressed == {"a": False, "slip": False, "three": True}
    assert not api.compare("a", "three", max_drop=20).regressed

    api.qa(suite, predictions=saved("p"), reader=f"other@{stand_in.url}", out="other")
    assert "reader other@" in run("compare", "a", "other", status=2).stderr
    write("parserig.toml", f"[endpoints.{json.dumps(stand_in.url)}]\nattempts = 1")
    stand_in.reply = lambda _: (500, {}, {})
    api.qa(suite, predictions=saved("p", range(12)), reader=stand_in.reader, out="slip")
    api.qa(suite, predictions={"other": "p"}, reader="none", out="slip")
    assert "the newest run of p is unfinished" in run("compare", "a", "slip", status=1).stdout
    assert "p" not in api.report("slip").boards[0].rows


def test_compare_does_not_pass_over_what_it_left_out(suite):
    api.qa(suite, predictions=saved("p") | saved("q") | saved("r"), reader="none", out="a")
    api.qa(suite, predictions=saved("p") | saved("q"), reader="none", out="fewer")
    assert "r is not compared" in run("compare", "a", "fewer", status=1).stdout
    run("compare", "fewer", "a")
    shutil.copytree("a", "later")
    api.qa(suite, predictions=saved("p", range(12)), reader="none", out="later", limit=2)
    assert not api.compare("a", "later").complete


def test_pair_boards_go_by_rating_and_compare_only_against_one_baseline(stand_in):
    stand_in.reply = knows_the_truth
    docs, predictions = planted({"base": [1] * 8, "second": [2] * 8, "best": [3] * 8})
    api.pair(docs, "base", predictions=predictions, judge=stand_in.reader, all_pairs=True)
    assert {name: row.tier for name, row in api.report().boards[0].rows.items()} == {"best": 1, "second": 2, "base": 3}
    planted({"base": [9] * 8})
    api.pair(docs, "base", predictions=predictions, judge=stand_in.reader, all_pairs=True, out="later")
    assert "same judge and baseline" in run("compare", "runs", "later", status=2).stderr


def test_compare_on_layout():
    write("gt.json", coco_truth([BOXES] * 8))
    for runs, boxes in (("a", BOXES), ("b", BOXES[:1])):
        api.layout("gt.json", write(f"{runs}.json", coco_boxes([boxes] * 8)), out=runs)
    (change,) = api.compare("a", "b").changes
    assert (change.parser, change.after, change.verdict, len(change.got_worse)) == ("a to b", 2 / 3, "worse", 8)


def test_highlights_and_strikes_are_where_the_scorer_read_them():
    suite = write_suite([question(1, {"fee": 250, "name": "Jane Doe"})])
    write_pdf("suite/docs/d1.pdf", "A page")
    write("p/d1.md", "😀 Cap 1,250 <s>old</s> \\sout{older}\n\n| Jane | Doe |\n| <u>Jane</u> Doe | ~250~ |")
    api.qa(suite, predictions={"p": "p"}, reader="none")
    with opened(api.report().path) as page:
        page.get_by_role("link", name="QA value recall", exact=True).first.click()
        page.get_by_role("link", name="Items").click()
        page.locator(".pane pre mark").first.wait_for()
        assert page.locator(".pane pre mark").all_inner_texts() == ["Jane</u> Doe", "250"]
        assert page.locator(".pane pre s").all_inner_texts() == ["old", "older", "250"]
        assert page.locator(".pane pre").inner_text() == Path("p/d1.md").read_text()
