import json
import re
import subprocess
import threading
from pathlib import Path

import pymupdf
import pytest

from parserig.api.build_questions_command import build_questions
from parserig.api.check_command import check
from parserig.api.review_command import review
from parserig.core.documents import Document
from parserig.core.errors import InputError
from parserig.core.fields import FieldType
from parserig.corpus.questions.items import Draft, LeftOutError, Proposal, settle
from parserig.corpus.questions.pages import SourcePage
from parserig.eval.suites.loading import load_suite
from tests.browser import opened
from tests.stand_in import completion
from tests.support import PARSERIG, downloaded, question, run, run_json, write, write_pdf, write_suite

# For each printed label: the proposed type, and what the two models read.
SCRIPT = {
    "Total": ("number", "$1,234.50", "1234.5"),
    "Issued": ("date", "March 15, 2024", "2024-03-15"),
    "Account": ("integer", "00123", "00123"),
    "Due": ("date", "03/04/2024", "03/04/2024"),
    "Paid": ("boolean", True, "yes"),
    "Weight": ("number", "17", "71"),
}


def prompt_of(body):
    return body["messages"][-1]["content"][-1]["text"]


def scripted(body, script=SCRIPT):
    prompt = prompt_of(body)
    if prompt.startswith("Analyse"):
        return completion(json.dumps({"features": [{"kind": "field_value_pairing", "place": each} for each in script]}))
    label = next(label for label in script if label in prompt)
    kind, *values = script[label]
    if prompt.startswith("Write"):
        reply = {
            "label": label,
            "question": f"What stands at {label}?",
            "response_format": [{"key": "v", "type": kind}],
        }
    else:
        reply = {"answer": {"v": values[body["model"] == "other"]}, "answerable": True, "difficulty": "hard"}
    return completion(f"```json\n{json.dumps(reply)}\n```")


@pytest.fixture
def models(stand_in):
    write_pdf("mine/bill.pdf", "Fictitious bill. Total $1,234.50. Weight 71")
    stand_in.reply = scripted
    return {"model": stand_in.reader, "second_model": f"other@{stand_in.url}", "per_page": len(SCRIPT)}


def command(models):
    named = ["--model", models["model"], "--second-model", models["second_model"], "--per-page", "6"]
    return ["build", "questions", "mine", *named, "--out", "suite"]


def lines(name="questions.jsonl"):
    return [json.loads(line) for line in Path("suite", name).read_text().splitlines()]


def by_label():
    return {re.findall(r"\w+", line["question"])[-1]: line for line in lines()}


def test_agreements_are_typed_and_scored_and_a_disagreement_waits(models, stand_in):
    result = run_json(*command(models))
    assert (result["agreed"], result["disputed"], result["left_out"]) == (5, 1, {})
    suite = load_suite("suite")
    assert [(each.gold["v"], each.types["v"].kind) for each in suite.questions] == [
        (1234.5, "number"),
        ("2024-03-15", "date"),
        ("00123", "string"),
        ("03/04/2024", "string"),
        (True, "boolean"),
    ]
    assert {each.label for each in suite.questions} == {"model-labelled"}
    assert by_label()["Weight"]["drafts"] == {"1: m": {"v": 17}, "2: other": {"v": 71}}
    assert Path("suite/docs/bill.pdf").read_bytes() == Path("mine/bill.pdf").read_bytes()
    # Each model saw the page, and the second saw nothing of the first one's answers.
    assert all(body["messages"][-1]["content"][0]["type"] == "image_url" for body in stand_in.bodies)
    first, second = (
        sorted(prompt_of(body) for body in stand_in.bodies if body["model"] == name and "Answer" in prompt_of(body))
        for name in ("m", "other")
    )
    assert first == second


@pytest.mark.parametrize("stage", ["Write", "Answer"])
@pytest.mark.parametrize("junk", ["Sorry.", '{"answer": {"v": [1]}, "response_format": [7], "question": "Why?"}'])
def test_an_unusable_reply_loses_one_item(models, stand_in, stage, junk):
    def reply(body):
        return completion(junk) if re.match(f"(?s){stage}.*Total", prompt_of(body)) else scripted(body)

    stand_in.reply = reply
    result = build_questions("mine", "suite", **models)
    assert (result.complete, sum(result.left_out.values())) == (True, 1)
    assert set(by_label()) == set(SCRIPT) - {"Total"}


def test_a_model_that_gives_nothing_usable_writes_no_suite(models, stand_in):
    stand_in.reply = lambda _: completion("No.")
    assert "No usable question" in run(*command(models), status=1).stderr
    assert not Path("suite/questions.jsonl").exists()


def test_a_killed_run_resumes(models, stand_in):
    reached, release = threading.Event(), threading.Event()

    def stall(body):
        if body["model"] == "other":
            reached.set()
            release.wait(60)
        return scripted(body)

    stand_in.reply = stall
    with subprocess.Popen([*PARSERIG, *command(models)], stderr=subprocess.DEVNULL) as process:
        was_reached = reached.wait(60)
        process.kill()
    release.set()
    assert was_reached
    assert not Path("suite/questions.jsonl").exists()
    result = build_questions("mine", "suite", **models)
    assert [usage.sent_now for usage in result.usage.values()] == [0, 0, 0, 6]
    assert len(lines()) == 6


def test_a_second_model_that_refuses_the_key_leaves_the_run_incomplete(models, stand_in):
    stand_in.reply = lambda body: (401, {"error": "no"}, {}) if body["model"] == "other" else scripted(body)
    assert not build_questions("mine", "suite", **models).complete
    assert not Path("suite/questions.jsonl").exists()


def test_each_page_becomes_a_document_and_a_bad_file_fails_alone(models):
    write_pdf("mine/long.pdf", "The first fictitious page of three", "", "The third fictitious page of three")
    write("mine/torn.pdf", "%PDF-1.7 torn")
    write("mine/copy.pdf", Path("mine/bill.pdf").read_bytes())
    for _ in range(2):
        result = build_questions("mine", "mine/suite", **models | {"per_page": 1})
        assert sorted(result.skipped) == ["copy.pdf", "long-p2.pdf", "torn.pdf"]
        assert load_suite("mine/suite").docs == ["bill.pdf", "long-p1.pdf", "long-p3.pdf"]
    with pymupdf.open("mine/suite/docs/long-p3.pdf") as cut:
        assert [page.get_text().split()[1] for page in cut] == ["third"]


def settled(first, second, difficulty="hard", text="What is at Name?", tag="total_row", answerable=(True, True)):
    page = SourcePage("d.pdf", Document(Path("d.pdf"), "0"), 0, True, Path("d.png"))
    drafts = {"a": Draft({"v": first}, answerable[0], "easy"), "b": Draft({"v": second}, answerable[1], difficulty)}
    try:
        return settle(Proposal(page, tag, text, {"v": FieldType("string")}), drafts, None).label
    except LeftOutError as reason:
        return str(reason)


@pytest.mark.parametrize(("difficulty", "share"), [("easy", 0.25), ("intermediate", 0.5), ("hard", 1)])
def test_more_of_the_harder_disagreements_are_kept(difficulty, share):
    kept = [settled("Ann", "Bob", difficulty, f"Question {number}?") for number in range(400)].count("disputed")
    assert kept / 400 == pytest.approx(share, abs=0.06)


def test_agreement_on_nothing_is_no_gold():
    assert settled("", "") == "neither model found a value"
    assert settled("", "", tag="blank_field") == "model-labelled"
    assert settled("Ann", "Ann", text="Is the Name Ann?") == "the question holds its answer"
    assert settled("Ann", "Ann", answerable=(True, False)) == "disputed"
    assert settled("Ann", "Ann", answerable=(False, False)) == "both models found it unanswerable"


def saved(page):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as("decisions.json")
    return "decisions.json"


def test_a_review_by_keyboard_reaches_the_suite_and_outlasts_a_rebuild(models):
    build_questions("mine", "suite", **models)
    with opened(run_json("review", "suite")["page"]) as page:
        page.wait_for_selector("img[data-loaded]")
        page.keyboard.press("a")  # Total
        page.keyboard.press("f")  # Issued
        page.keyboard.type("2024-02-30\n")
        assert "YYYY-MM-DD" in page.inner_text("#message")
        page.keyboard.press("Control+a")
        page.keyboard.type("2024-02-29\n")
        page.keyboard.type("dd")  # Account, and Due by mistake
        page.keyboard.type("u")
        page.reload()
        assert page.inner_text("#tally") == "1 accepted, 1 fixed, 1 dropped, 3 to go"
        page.keyboard.type("jja")  # Weight
        assert "drafts differ" in page.inner_text("#message")
        page.keyboard.press("2")
        decisions = saved(page)

    result = run_json("review", "suite", "--apply", decisions)
    assert [result[key] for key in ("accepted", "fixed", "dropped", "shown")] == [1, 2, 1, 2]
    assert (result["labels"]["confirmed_share"], result["labels"]["disputed"]) == (0.6, 0)
    reviewed = by_label()
    assert {label: (line["gold"]["v"], line["label"]) for label, line in reviewed.items()} == {
        "Total": (1234.5, "confirmed"),
        "Issued": ("2024-02-29", "confirmed"),
        "Due": ("03/04/2024", "model-labelled"),
        "Paid": (True, "model-labelled"),
        "Weight": (71, "confirmed"),
    }
    assert reviewed["Weight"]["before_review"] == {"gold": {"v": 17}}
    assert [line["gold"] for line in lines("dropped.jsonl")] == [{"v": "00123"}]
    again = review("suite", apply=decisions)
    assert (again.accepted + again.fixed + again.dropped, again.stale) == (0, [])
    build_questions("mine", "suite", **models)
    assert by_label() == reviewed


def test_the_page_shows_text_as_text_and_boxes_where_they_are():
    text, big = "</script><img src=x onerror=alert(1)>", 2**63 + 1
    write_pdf("suite/docs/d1.pdf", "one", "two")
    box = {"__proto__": {"page": 2, "bbox": [0.25, 0.5, 0.75, 0.6]}}
    write_suite([question(1, {"__proto__": text, "n": big}, question=text, boxes=box, source="kept")])
    with opened(review("suite").page) as page:
        assert [page.input_value(each) for each in ("[name=question]", "#value-0", "#value-1")] == [
            text,
            text,
            str(big),
        ]
        box, picture = page.locator(".box").bounding_box(), page.locator("img").nth(1).bounding_box()
        assert (box["y"] - picture["y"]) / picture["height"] == pytest.approx(0.5, abs=0.01)
        assert box["width"] / picture["width"] == pytest.approx(0.5, abs=0.01)
        page.keyboard.type("fplain\n")
        review("suite", apply=saved(page))
    (line,) = lines()
    assert (line["gold"], line["source"]) == ({"__proto__": "plain", "n": big}, "kept")


def decisions_for(**actions):
    page = Path(review("suite").page).read_text()
    shown = {each["id"]: each for each in json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["questions"]}
    made = [{"id": key, "fingerprint": shown[key]["fingerprint"]} | action for key, action in actions.items()]
    return write("decisions.json", {"decisions": made})


def test_a_decision_is_applied_only_to_the_question_that_was_seen():
    write_pdf("suite/docs/d.pdf", "one")
    questions = [question(number, {"a": 1}, "d.pdf", label="model-labelled") for number in (1, 2)]
    write_suite(questions)
    misfit = decisions_for(
        q1={"action": "drop"}, q2={"action": "fix", "answers": {"a": {"text": "x", "type": "number"}}}
    )
    with pytest.raises(InputError, match="q2: 'x' does not fit"):
        review("suite", apply=misfit)
    assert lines() == questions
    both = decisions_for(q1={"action": "accept"}, q2={"action": "accept"})
    write_suite([questions[0], questions[1] | {"gold": {"a": 2}}])
    assert review("suite", apply=both).stale == ["q2"]
    assert [line["label"] for line in lines()] == ["confirmed", "model-labelled"]


@pytest.mark.slow
def test_a_real_small_vision_model_goes_through_every_stage():
    downloaded(model := "HuggingFaceTB/SmolVLM-256M-Instruct")
    with pymupdf.open() as pdf:
        # A strip, since the model's time goes by the picture's area.
        pdf.new_page(width=400, height=100).insert_text((20, 40), "Vendor: Example Mills\nTotal: 84.20", fontsize=20)
        write("slip.pdf", pdf.tobytes())
    result = build_questions("slip.pdf", "suite", model=model, second_model=model, per_page=2)
    assert all(usage.output_tokens for usage in result.usage.values())
    assert len(result.usage) == 4
    assert not any("unusable" in reason for reason in result.left_out)
    assert len(lines()) == result.agreed + result.disputed > 0
    assert check("suite").problems == []
