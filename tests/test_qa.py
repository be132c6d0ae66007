"""The QA track through its API and command, with a stand-in reader that copies `key: value` lines."""

import json
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from parserig import api
from tests.stand_in import completion, read_labelled_lines
from tests.support import PARSERIG, question, run, run_json, write, write_lines, write_pdf, write_suite


def tally(rate):
    return rate.correct, rate.total


def markdown(folder, texts):
    for number, text in texts.items():
        write(f"{folder}/d{number}.md", text)
    return {folder: folder}


def answers(name, given):
    return {
        name: write_lines(f"{name}.jsonl", [{"id": f"q{number}", "answer": each} for number, each in given.items()])
    }


def test_documents_to_leaderboard(stand_in):
    suite = write_suite([question(1, {"total": 12.5, "payer": "Sample Co"}), question(2, {"total": 700, "note": None})])
    write_pdf("suite/docs/d1.pdf", "total: $12.50")
    write("suite/docs/d2.pdf", "not a PDF")
    markdown("suite/text", {1: "total: 12.5\npayer: Sample Co", 2: "total: 700"})

    result = run_json("qa", suite, "--parser", "pymupdf", "--reader", stand_in.reader, "--details")
    row = result["parsers"]["pymupdf"]
    # The failed document's blank field is wrong too.
    assert [each["fields"] for each in row["details"]] == [
        {"total": True, "payer": False},
        {"total": False, "note": False},
    ]
    assert (row["fields"]["accuracy"], row["questions"]["accuracy"], row["failed_docs"]) == (0.25, 0, 1)
    assert (row["value_recall"]["correct"], row["value_recall"]["total"]) == (1, 3)
    assert (result["floor"]["fields"]["accuracy"], result["ceiling"]["fields"]["accuracy"], row["gap_closed"]) == (
        0.25,
        1,
        0,
    )
    assert row["reader"] == stand_in.reader
    assert "pymupdf" in row["source"]["parser"]["revision"]
    (stored,) = Path("runs/results/qa").iterdir()
    kept = json.loads(stored.read_text())
    for each in (*kept["parsers"].values(), kept["floor"], kept["ceiling"]):
        del each["trail"], each["tallies"]
    assert kept == result

    # The store remembers the reader and its replies.
    asked = len(stand_in.bodies)
    assert stand_in.reader in run("qa", suite, "--parser", "pymupdf").stdout
    assert len(stand_in.bodies) == asked


def test_the_reader_sees_the_document_first_and_never_the_gold(stand_in):
    suite = write_suite([question(1, {"a": "SECRET"}), question(2, {"b": None}, "d1.pdf", types={"b": "number"})])
    api.qa(suite, predictions=markdown("brandname", {1: "long text"}), reader=stand_in.reader)
    prompts = [json.dumps(body["messages"]) for body in stand_in.bodies if "long text" in str(body)]
    assert len(prompts) == 2
    assert len({prompt[: prompt.index("long text")] for prompt in prompts}) == 1
    assert not any(word in str(stand_in.bodies) for word in ("SECRET", "brandname", "| null"))


def test_changed_markdown_and_questions_are_asked_again(stand_in):
    def correct(text, asked="Question?"):
        suite = write_suite([question(1, {"a": 1}) | {"question": asked}])
        result = api.qa(suite, predictions=markdown("p", {1: text}), reader=stand_in.reader)
        return result.parsers["p"].fields.correct, result.reader_usage.sent_now

    assert [correct("a: 1"), correct("a: 2"), correct("a: 1"), correct("a: 1", "New?")] == [
        (1, 2),
        (0, 1),
        (1, 0),
        (1, 2),
    ]


def test_an_unreachable_reader_gives_no_score_and_a_rerun_completes(stand_in):
    suite = write_suite([question(1, {"a": 1}), question(2, {"a": 2})])
    markdown("p", {1: "a: 1", 2: "a: 2"})
    write("parserig.toml", f'reader = "{stand_in.reader}"\n[endpoints."{stand_in.url}"]\nattempts = 1')
    stand_in.reply = lambda body: (500, {}, {}) if "a: 2" in str(body) else read_labelled_lines(body)
    broken = run_json("qa", suite, "--predictions", "p=p", status=1)
    assert (broken["complete"], broken["parsers"]["p"]["fields"], broken["parsers"]["p"]["unanswered"]) == (
        False,
        None,
        1,
    )
    assert "INCOMPLETE" in run("qa", suite, "--predictions", "p=p", status=1).stdout

    stand_in.reply = read_labelled_lines
    mended = api.qa(suite, predictions={"p": "p"})
    assert (tally(mended.parsers["p"].fields), mended.reader_usage.sent_now) == ((2, 2), 1)


def test_ctrl_c_does_not_wait_for_a_hung_request(stand_in):
    asked = threading.Event()
    stand_in.reply = lambda _: asked.set() or time.sleep(60)
    markdown("p", {1: "a: 1"})
    command = [
        *PARSERIG,
        "qa",
        write_suite([question(1, {"a": 1})]),
        "--predictions",
        "p=p",
        "--reader",
        stand_in.reader,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as rig:
        assert asked.wait(30)
        rig.send_signal(signal.SIGINT)
        assert "Finished work is kept" in rig.communicate(timeout=20)[1]
    assert rig.returncode == 1


def test_unusable_replies_and_long_parses_count_as_wrong_and_are_shown(stand_in):
    replies = {
        "prose": completion("I don't know"),
        "fenced": completion('Here:\n```json\n{"a": null}\n```'),
        "endless": (400, {"error": "maximum context length is 10 tokens"}, {}),
    }
    stand_in.reply = lambda body: next(
        (each for word, each in replies.items() if word in str(body["messages"][1])), completion(None)
    )
    suite = write_suite([question(number, {"a": None}) for number in range(3)])
    folder = markdown("p", dict(enumerate(replies)))
    row = api.qa(suite, predictions=folder, reader=stand_in.reader).parsers["p"]
    assert (tally(row.fields), row.unusable_replies, row.too_long) == ((1, 3), 1, 1)
    assert tally(api.qa(suite, predictions=folder, protocol="realdocbench").parsers["p"].fields) == (2, 3)


def test_reader_none_gives_value_recall_alone():
    suite = write_suite([question(1, {"a": 1250, "b": True}), question(2, {"a": "Sample Co"}), question(3, {"a": 300})])
    write("p/d1.md", "\ufeffpaid $1,250.00\r\n".encode("utf-16-le"))
    write("p/d2/10.md", "Co")
    write("p/d2/9.md", "Sample")
    result = api.qa(suite, predictions={"p": "p"}, reader="none")
    row = result.parsers["p"]
    assert (row.fields, row.reader, result.floor) == (None, None, None)
    assert (tally(row.value_recall), row.failed_docs, row.partial_docs) == ((2, 3), 1, 1)


def test_value_recall_is_broken_down_without_a_reader():
    suite = write_suite(
        [
            question(1, {"a": 1250, "b": "Sample Co", "c": True}, domain="digital", tags=["total_row"]),
            question(2, {"a": 700, "b": "Other Co", "short": 7}, domain="scanned", tags=["total_row"]),
            question(3, {"c": False}, domain="ticked", tags=["checkbox"]),
        ]
    )
    write("p/d1.md", "Sample Co paid $1,250.00")
    write("p/d2.md", "700 from 0ther C0, page 7")
    given = {"predictions": {"p": "p"}, "answers": answers("said", {1: {"a": 1250}}), "reader": "none"}
    row, said = api.qa(suite, **given).parsers.values()
    found = row.recall_by_domain, row.recall_by_capability, row.recall_by_type
    assert [{group: tally(rate) for group, rate in each.items()} for each in found] == [
        {"digital": (2, 2), "scanned": (1, 2)},
        {"Tables": (3, 4)},
        {"number": (2, 2), "string": (1, 2)},
    ]
    assert (row.by_domain, said.recall_by_domain, len(said.by_domain)) == ({}, {}, 3)
    tables = run("qa", suite, "--predictions", "p", "--reader", "none", "--format", "csv").stdout
    assert "Value recall by domain\nDomain,Values,p,p low,p high\ndigital,2,100.0," in tables
    api.report()
    assert "scanned" in Path("runs/report/plots/qa-value-recall-by-domain.svg").read_text()


def test_saved_answers_need_no_documents_and_are_pooled_and_broken_down():
    suite = write_suite(
        [
            question(1, {"a": 1, "b": "x", "c": True}, domain="tax", tags=["checkbox_state", "total_row"]),
            question(2, {"a": 2}, domain=" Tax", tags=["Total_row"]),
            question(3, {"a": None}, domain="trade", tags=["circled_choice"]),
        ]
    )
    given = answers("p", {1: {"a": "$1", "b": "y", "c": "yes"}, 2: {"a": 2}, 9: {}})
    for protocol, right in (("realdocbench", 2), ("parserig", 3)):
        result = api.qa(suite, answers=given, protocol=protocol)
        row = result.parsers["p"]
        assert (tally(row.fields), tally(row.questions), row.missing_answers) == ((right, 5), (1, 3), 1)
    assert "q9" in result.notes[0]

    def tallies(groups):
        return {name: (*tally(each.fields), *tally(each.questions)) for name, each in groups.items()}

    assert tallies(row.by_domain) == {"tax": (3, 4, 1, 2), "trade": (0, 1, 0, 1)}
    assert tallies(row.by_capability) == {"Checkboxes": (2, 3, 0, 1), "Tables": (3, 4, 1, 2)}
    assert tallies(row.by_type) == {"boolean": (1, 1, 1, 1), "number": (2, 2, 2, 2), "string": (0, 2, 0, 2)}
    assert tally(api.qa(suite, answers=given, limit=1).parsers["p"].fields) == (2, 3)


def test_intervals_resample_documents_and_not_questions():
    def width(documents):
        suite = write_suite([question(number, {"a": 1}, f"d{number * documents // 200}.pdf") for number in range(200)])
        low, high = (
            api.qa(suite, answers=answers("p", {n: {"a": int(n < 100)} for n in range(200)})).parsers["p"].fields.ci
        )
        return high - low

    assert width(200) == pytest.approx(0.14, abs=0.02)
    assert width(10) == pytest.approx(0.6, abs=0.01)


def test_differences_are_paired_and_ties_are_called():
    suite = write_suite([question(number, {"a": 1}) for number in range(100)])
    right = {"best": range(60), "next": range(50), "near": range(55), "other": range(45, 100)}
    given = {}
    for name, numbers in right.items():
        given |= answers(name, {number: {"a": int(number in numbers)} for number in range(100)})
    result = api.qa(suite, answers=given)
    verdicts = {(each.a, each.b): each.better for each in result.differences if each.measure == "fields"}
    # Their own intervals overlap; only pairing tells them apart.
    assert result.parsers["best"].fields.ci[0] < result.parsers["next"].fields.ci[1]
    assert (verdicts["best", "next"], verdicts["best", "near"], verdicts["best", "other"]) == ("best", None, None)


def test_rows_of_different_readers_are_not_paired(stand_in):
    suite = write_suite([question(1, {"a": 1})])
    result = api.qa(
        suite, predictions=markdown("p", {1: "a: 1"}), answers=answers("s", {1: {"a": 1}}), reader=stand_in.reader
    )
    assert [row.reader for row in result.parsers.values()] == [stand_in.reader, "saved answers"]
    assert result.differences == []


def test_names_stay_text_in_the_terminal():
    suite = write_suite([question(1, {"a": 1}, domain="[/bold]\x1b[2J")])
    answers("p", {1: {"a": 1}})
    shown = run("qa", suite, "--answers", "[red]x=p.jsonl").stdout
    assert "[red]x" in shown and "[/bold]" in shown and "\x1b" not in shown


def test_documents_of_one_group_are_resampled_together():
    def interval(**group):
        suite = write_suite([question(number, {"n": 1}, f"d{number}.pdf", **group) for number in range(20)])
        write("a.jsonl", "\n".join(f'{{"id": "q{number}", "answer": {{"n": {number % 2}}}}}' for number in range(20)))
        return run_json("qa", suite, "--answers", "a=a.jsonl")["parsers"]["a"]["fields"]["ci"]

    assert 0.2 < interval()[0] < interval()[1] < 0.8
    assert interval(group="one file") == [0, 1]
