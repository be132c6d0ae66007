"""Servers that go bad, items that fail by themselves, and loops: whose fault each is, and what it costs."""

import json
from pathlib import Path

import pytest

from parserig import api
from parserig.serving.chat.runaway import runs_away
from tests import test_redline_track
from tests.served import QA, Project, wait_until
from tests.stand_in import completion, read_labelled_lines
from tests.stand_in_vllm import KNOWN_TEXT, block
from tests.support import question, run, run_json, write, write_pdf, write_suite

SOUND_PAGE = block("Total 12")


@pytest.fixture
def project(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return Project()


@pytest.mark.parametrize(("spoilt", "sound_for"), [("!" * 300, 5), (block("Some other page"), 10)], ids=["!", "text"])
def test_a_server_that_goes_bad_is_replaced_and_its_pages_are_read_again(project, spoilt, sound_for):
    project.script(spoilt=spoilt, sound_for=sound_for)
    done = run(*QA, "--json")
    project.assert_whole(json.loads(done.stdout))
    assert ("misread a known page" in done.stderr, len(project.events("started"))) == (True, 2)


def test_what_a_bad_server_wrote_is_not_kept_when_no_other_may_start(project):
    project.configure(vllm="restarts = 0")
    project.script(spoilt=block("Some other page"), sound_for=10)
    assert run_json(*QA, status=1)["parsers"] == {}
    assert not [path for path in Path("runs").rglob("r0-*") if "Some other page" in path.read_text()]
    project.assert_whole(run_json(*QA))


def test_a_reader_that_goes_bad_is_replaced_and_none_of_its_garbage_is_scored(project):
    for number, mark in enumerate(project.marks):
        write(f"saved/d{number}.md", f"mark: {mark}")
    project.script(sound_for=20)
    row = run_json("qa", "--predictions", "saved")["parsers"]["saved"]
    assert (row["fields"]["accuracy"], row["unusable_replies"], len(project.events("started"))) == (1, 0, 2)


@pytest.mark.parametrize(
    ("fault", "cause", "starts"),
    [("500 always", "HTTP 500", 1), ("hang always", "within 2 s", 1), ("crash always", "brings the server down", 4)],
)
def test_a_page_that_always_fails_is_named_scored_and_not_paid_for_again(project, fault, cause, starts):
    project.script(faults={project.marks[5]: fault})
    for _ in range(2):
        asked = project.asked()
        row = run_json(*QA, "--page-timeout", "2")["parsers"]["chandra-2"]
        assert (row["value_recall"]["correct"], row["value_recall"]["total"]) == (11, 12)
        assert (list(row["doc_errors"]), cause in row["doc_errors"]["d5.pdf"]) == (["d5.pdf"], True)
    assert project.asked() == asked
    assert len(project.events("started")) <= starts

    project.script()
    is_slow = "hang" in fault
    project.configure("" if is_slow else "retry_unanswered = true")
    project.assert_whole(run_json(*QA, "--page-timeout", "9" if is_slow else "2"))


@pytest.mark.parametrize("status", [400, 500])
def test_a_question_that_the_reader_never_takes_is_left_out_of_every_row(stand_in, status):
    write_suite([question(number, {"code": f"V{number}"}) for number in range(4)])
    for number in range(4):
        write(f"a/d{number}.md", f"code: V{number}" + " filtered" * (number == 2))
        write(f"b/d{number}.md", f"code: V{number if number else 'wrong'}\n")
    write("parserig.toml", f'[endpoints."{stand_in.url}"]\nattempts = 1')
    stand_in.canary = "Green."
    stand_in.reply = lambda body: (status, {}, {}) if "filtered" in str(body) else read_labelled_lines(body)
    for _ in range(2):
        sent = len(stand_in.bodies)
        result = api.qa("suite", predictions={"a": "a", "b": "b"}, reader=stand_in.reader)
        assert [(row.fields.correct, row.fields.total) for row in result.parsers.values()] == [(3, 3), (2, 3)]
        assert (result.complete, list(result.left_out), result.floor.fields.total) == (True, ["q2"], 3)
        assert "q2" in result.notes[-1]
    assert len(stand_in.bodies) == sent
    (board,) = api.report().boards
    assert board.rows["b"].score == pytest.approx(2 / 3)


def test_garbage_is_not_stored_though_its_server_dies_before_the_next_check(project):
    project.script(spoilt="!" * 60, sound_for=2, faults={project.marks[5]: "crash"})
    project.assert_whole(run_json(*QA))


@pytest.mark.parametrize("status", [502, 504])
def test_a_gateways_failure_is_never_a_pages(stand_in, status):
    write("parserig.toml", f'[endpoints."{stand_in.url}"]\nattempts = 1')
    statuses = iter([status])
    stand_in.reply = lambda _: (failed, {}, {}) if (failed := next(statuses, None)) else completion("Text")
    paths = [write_pdf(f"{name}.pdf", name) for name in "abc"]
    assert not api.parse(paths, stand_in.reader).complete
    assert [each.status for each in api.parse(paths, stand_in.reader).documents] == ["ok"] * 3


def test_a_named_parsers_endpoint_must_read_the_canary_before_and_after(stand_in):
    parse = ["parse", write_pdf("a.pdf", "Total 12"), "--parser", "chandra-2", "--endpoint", stand_in.url]
    stand_in.models, stand_in.canary = [{"id": "chandra"}], "!" * 300
    assert "misread a known page" in run(*parse, status=1).stderr
    assert stand_in.bodies == []

    stand_in.canary = block(KNOWN_TEXT)
    stand_in.reply = lambda _: setattr(stand_in, "canary", "!" * 300) or completion(SOUND_PAGE)
    assert "misread a known page" in run(*parse, status=1).stderr
    assert (len(stand_in.bodies), list(Path("runs").rglob("r0-*"))) == (1, [])


def test_a_served_decoder_that_raises_fails_its_page_and_keeps_the_reply(stand_in, monkeypatch):
    def picky(markdown):
        return {"Total 12": markdown}[markdown]

    texts = iter(["Total 12", "Odd"])
    stand_in.reply = lambda _: completion(next(texts))
    paths = [write_pdf("a.pdf", "one"), write_pdf("b.pdf", "two")]
    with monkeypatch.context() as broken:
        broken.setattr("parserig.models.general_vlm.without_thinking", picky)
        for _ in range(2):
            assert sorted(each.status for each in api.parse(paths, stand_in.reader).documents) == ["failed", "ok"]
    assert sorted(each.markdown for each in api.parse(paths, stand_in.reader).documents) == ["Odd", "Total 12"]


def test_a_time_out_leaves_no_page_in_the_temporary_folder(monkeypatch):
    monkeypatch.setenv("TMPDIR", str(write("tmp/keep", "").parent.absolute()))
    write("parserig.toml", '[recipes.slow]\ncommand = "cp {image} seen.png; sleep 60"')
    (document,) = run_json("parse", write_pdf("a.pdf", "text"), "--parser", "slow", "--page-timeout", "3")["documents"]
    assert (document["status"], Path("seen.png").exists()) == ("failed", True)
    assert list(Path("tmp").iterdir()) == [Path("tmp/keep")]


def test_a_failed_start_is_tried_again(project):
    project.script(fails_to_start="once")
    project.assert_whole(run_json(*QA), project.marks)
    assert len(project.events("started")) == 2


@pytest.mark.parametrize(("concurrency", "at_once"), [(1, 1), (8, 6)])
def test_a_loop_is_stopped_early_and_its_retries_fill_spare_room(project, concurrency, at_once):
    project.script(faults={project.marks[0]: "loop"})
    (document,) = api.parse("suite/docs/d0.pdf", "chandra-2", concurrency=concurrency).documents
    assert (document.status, "loops" in document.error) == ("partial", True)
    assert document.markdown.startswith(f"mark: {project.marks[0]}") and len(document.markdown) < 100
    looped = project.events("looped")
    assert sorted(event["temperature"] for event in looped) == [0, 0.2, 0.4, 0.6, 0.8, 0.8, 0.8]
    assert max(event["tokens"] for event in looped) < 12384 / 4
    middle = (looped[-1]["started"] + looped[-1]["time"]) / 2
    assert sum(event["started"] < middle < event["time"] for event in looped) == at_once


def test_of_retries_sent_together_the_first_clean_one_stands(stand_in):
    stand_in.models, stand_in.canary = [{"id": "chandra"}], block(KNOWN_TEXT)
    stand_in.reply = lambda body: completion(
        block(f"At {body['temperature']}"), "stop" if body["temperature"] > 0.3 else "length"
    )
    (document,) = api.parse(write_pdf("a.pdf", "text"), "chandra-2", endpoint=stand_in.url).documents
    assert (document.status, document.markdown) == ("ok", "At 0.4")
    record = json.loads(next(Path("runs").rglob("r0-*")).read_text())
    assert len(record["attempts"]) == 3
    wait_until(lambda: len(stand_in.bodies) == 7, 10)


def events(*payloads):
    return "".join(f"data: {each if isinstance(each, str) else json.dumps(each)}\r\n\r\n" for each in payloads).encode()


def delta(text, finish_reason=None):
    return {"choices": [{"delta": {"content": text}, "finish_reason": finish_reason}]}


@pytest.mark.parametrize(
    "broken",
    [events(delta("<div>Tot")), events(delta("<div>Tot"), {"error": {"message": "engine", "code": 500}}, "[DONE]")],
)
def test_a_stream_that_breaks_off_is_no_reply(stand_in, broken):
    usage = {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 5}}
    whole = b": ping\n\n" + events(delta(SOUND_PAGE[:20]), delta(SOUND_PAGE[20:]), delta(None, "stop"), usage, "[DONE]")
    replies = iter([broken, whole])
    stand_in.models, stand_in.canary = [{"id": "chandra"}], block(KNOWN_TEXT)
    stand_in.reply = lambda _: (200, next(replies), {})
    (document,) = api.parse(write_pdf("a.pdf", "text"), "chandra-2", endpoint=stand_in.url).documents
    (attempt,) = json.loads(next(Path("runs").rglob("r0-*")).read_text())["attempts"]
    assert (document.status, attempt["raw"], attempt["output_tokens"]) == ("ok", SOUND_PAGE, 5)


def tokens_until_stopped(text, limit, characters_per_token=3):
    ends = range(64, min(len(text), limit * characters_per_token), 64)
    return next(
        (end // characters_per_token for end in ends if runs_away(text[:end], end // characters_per_token, limit)), None
    )


@pytest.mark.parametrize("limit", [4096, 12384])
@pytest.mark.parametrize(
    "turn",
    [
        "!",
        ". ",
        "and so on ",
        "<td></td>",
        "<tr><td>Freight, handling and insurance for the period</td><td>0.00</td></tr>",
        '<div data-bbox="1 2 3 4" data-label="Image"><img alt="A seal"/></div>',
        " ".join(f"word{number}" for number in range(80)),
        "<tr><td>Subtotal carried forward from last month's page</td>" + "<td></td>" * 40 + "</tr>",
    ],
)
def test_a_loop_is_seen_within_a_quarter_of_the_limit(turn, limit):
    assert tokens_until_stopped("<p>Invoice 17</p>" + turn * 99_999, limit) < limit / 4


@pytest.mark.parametrize("limit", [4096, 12384])
@pytest.mark.parametrize(
    "row",
    [
        "<tr>" + "<td></td>" * 8 + "</tr>\n",
        "<tr><td>&nbsp;</td><td>&nbsp;</td><td>$</td><td>&nbsp;</td></tr>",
        '<tr><td><input type="text"/></td><td><input type="checkbox"/> Yes <input type="checkbox"/> No</td></tr>',
        "<tr>" + "<td>$0.00</td>" * 4 + "</tr>",
        "<tr><td>Choose an item.</td><td>MM/DD/YYYY</td><td>$\\square$ Yes $\\square$ No</td></tr>",
        "| ☐ Approved ☐ Denied | |\n",
        "<ecel><ecel><ecel><ecel><ecel><nl>",
        "|   |   |   |   |\n",
        "_" * 70 + "\n",
    ],
)
def test_a_forms_empty_rows_are_no_loop(row, limit):
    assert tokens_until_stopped("<p>Log of visits</p>" + row * 120 + "<p>Signed</p>", limit) is None


@pytest.mark.parametrize("who", ["reader", "judge"])
def test_a_redline_question_that_a_model_never_takes_is_left_out_of_every_row(stand_in, who):
    names = test_redline_track.write_suite()
    predictions = test_redline_track.write_parses("good", names)

    def reply(body):
        is_refused = "of d3?" in str(body) and test_redline_track.is_judging(body) == (who == "judge")
        return (400, {"error": "filtered"}, {}) if is_refused else test_redline_track.models(body)

    stand_in.reply = reply
    result = api.redline("suite", predictions=predictions, reader=stand_in.reader, judge=stand_in.reader)
    assert (result.complete, list(result.left_out), result.suite.questions) == (True, ["q-d3"], 7)
    assert {row.answers for row in (*result.parsers.values(), *result.references.values())} == {7}
    assert (result.parsers["good"].accuracy, api.report().notes) == (1, [])


@pytest.mark.parametrize(
    "block",
    [
        '<div data-bbox="10 {0} 90 {0}" data-label="Text"><p>See the terms on the back.</p></div>',
        '{{"bbox": [10, {0}, 90, {0}], "category": "Text", "text": "See the terms on the back."}}, ',
    ],
)
def test_one_text_in_box_after_box_is_a_loop_but_a_sheet_of_labels_is_not(block):
    assert tokens_until_stopped("".join(map(block.format, range(999))), 12384) < 12384 / 4
    assert tokens_until_stopped("".join(map(block.format, range(30))), 4096) is None
