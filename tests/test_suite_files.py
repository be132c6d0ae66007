import json
import os
import re
from pathlib import Path

import pytest

from parserig import api
from parserig.core.fields import write_template
from parserig.eval.suites.loading import load_suite
from parserig.eval.suites.native import write_questions
from tests.support import coco_boxes, coco_truth, question, run, run_json, write, write_lines, write_pdf, write_suite

GOOD = question(1, {"a": 1})


@pytest.mark.parametrize(
    ("second_line", "message"),
    [
        ('{"id": "q2",}', "not valid JSON"),
        ('{"id": "q2", "doc": "d1.pdf", "question": "?"}', "missing required field `gold`"),
        ('{"id": "q2", "doc": "d1.pdf", "question": "?", "gold": {"a": 1, "a": 2}}', "'a' is given twice"),
        (GOOD, "already used at .*:1"),
        (question(2, {}), "length >= 1"),
        (question(2, {"a": 1}, types={"a": "numbr"}), "did you mean 'number'"),
        (question(2, {"total": 1}, types={"totl": "number"}), "did you mean 'total'"),
        (question(2, {"a": "lots"}, types={"a": "number"}), "write a number"),
        (question(2, {"a": float("nan")}), "finite"),
        (question(2, {"a": 1.5}, types={"a": "integer"}), "whole number"),
        (question(2, {"a": "03/04/2024"}, types={"a": "date"}), "YYYY-MM-DD"),
        (question(2, {"a": "maybe"}, types={"a": "boolean"}), "true or false"),
        (question(2, {"a": "c"}, types={"a": "one of: a | b"}), "one of a, b"),
        (question(2, {"a": 1}, "../outside.pdf"), "not inside docs/"),
        (question(2, {"a": 1}), "d2.pdf is missing"),
        (question(2, {"a": 1}, "empty.pdf"), "0 bytes"),
    ],
)
def test_a_bad_suite_names_file_line_and_fix_before_anything_starts(second_line, message):
    write_pdf("suite/docs/d1.pdf", "text")
    write("suite/docs/empty.pdf", "")
    line = second_line if isinstance(second_line, str) else json.dumps(second_line)
    write("suite/questions.jsonl", f"{json.dumps(GOOD)}\n{line}\n")
    with pytest.raises(api.InputError, match=rf"questions.jsonl:2: .*{message}"):
        api.qa("suite", "pymupdf")
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"a.jsonl": '\n{"id": "q1"}'}, {"answers": {"a": "a.jsonl"}}, "a.jsonl:2: .*`answer`"),
        ({"a.jsonl": '{"id": "q1", "answer": {}}\n' * 2}, {"answers": {"a": "a.jsonl"}}, "a.jsonl:2: .*already used"),
        ({"a.jsonl": '{"id": "x", "answer": {}}'}, {"answers": {"a": "a.jsonl"}}, "none of these ids"),
        ({"a.jsonl": [{"id": "q1", "answer": {}}]}, {"answers": {"a": "a.jsonl"}}, "a.jsonl:1: this is not JSON Lines"),
        ({}, {"predictions": {"p": "absent"}}, "absent: no such folder"),
        ({"p/d1.txt": "x"}, {"predictions": {"p": "p"}}, "name them like d1.md"),
        ({"p/d1.md": "x"}, {"predictions": {"p": "p"}}, "could be the parse of d1.pdf, d1.png"),
        ({"p/d1.pdf.md": b"\ncaf\xe9 noir"}, {"predictions": {"p": "p"}}, "d1.pdf.md:2: .*save the file as UTF-8"),
        ({}, {"parsers": "pymupfd"}, "did you mean 'pymupdf'"),
        ({}, {"parsers": "pymupdf", "answers": {"pymupdf": "a.jsonl"}}, "more than one row"),
        ({}, {}, "nothing to score"),
        ({"parserig.toml": 'raeder = "none"'}, {}, "did you mean 'reader'"),
        ({"parserig.toml": "\nout = runs"}, {}, "parserig.toml: .*line 2"),
        ({"p/d1.pdf.md": "x"}, {"predictions": {"p": "p"}, "reader": "gpt"}, "names no model"),
    ],
)
def test_other_bad_input(files, options, message):
    suite = write_suite([GOOD, question(2, {"a": 1}, "d1.png")])
    for name, content in files.items():
        write(name, content)
    with pytest.raises(api.InputError, match=message):
        api.qa(suite, **options)


def test_the_command_reports_every_problem_and_exits_with_2():
    write("suite/questions.jsonl", "nonsense\n[]\n")
    done = run("qa", "suite", "--parser", "pymupdf", "--json", status=2)
    assert (done.stdout, re.findall(r"jsonl:(\d)", done.stderr)) == ("", ["1", "2"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_suite_as_windows_saves_it_is_the_same_suite(encoding):
    suite = write_suite([question(1, {"name": "Peña\u2028Ltd"}), question(2, {"a": 1})])
    clean = load_suite("suite").data_hash()
    path = suite / "questions.jsonl"
    write(path, path.read_text().replace("\n", " \r\n\r\n").encode(encoding))
    assert load_suite("suite").data_hash() == clean


def bank_item(number, **fields):
    return {"question_id": f"q{number}", "source_file": "bill.v2", "question": "?", "domain": "finance"} | fields


def test_realdocbench_types_come_from_the_template_or_the_response_format():
    gold = {"fuel": 84.2, "due": "03/04/2024", "paid": "yes", "ref": "A-7", "mode": "sea", "day": "soon", "seal": None}
    response_format = (
        "Return exactly: fuel=<Amount>; due=<number>; paid=<yes|no|Yes> || ref=<int|null>; mode=<air|road>; "
        "day=<date>; seal=<widget|null>; __note=<text>"
    )
    items = [
        bank_item(1, gold_dict=gold, response_format=response_format),
        bank_item(2, gold_dict={"a": True, "b": "X"}, template='{\n  "a": <boolean | null>\n}'),
        bank_item(3, gold_dict={"answer": ["x"], "n": 1}),
    ]
    write("rdb/qa_bank.json", {"items": items})
    derived, templated, bare = load_suite("rdb").questions
    assert re.findall("<(.*)>", write_template(derived.asked)) == [
        "number", "date string YYYY-MM-DD", "one of: yes | no", "string | null", "string", "string", "string | null"
    ]  # fmt: skip
    assert (derived.gold["due"], derived.doc) == ("2024-03-04", "bill.v2.pdf")
    assert list(map(str, bare.types.values())) == ["list of strings", "string"]
    assert str(templated.types["a"]) == "boolean | null"

    # As released, a key that the template lacks is compared with its case.
    given = {"p": write_lines("a.jsonl", [{"id": "q2", "answer": {"a": True, "b": "x"}}])}
    rows = [
        api.qa("rdb", answers=given, protocol=each, details=True).parsers["p"] for each in ("realdocbench", "parserig")
    ]
    assert [row.details[1].fields["b"] for row in rows] == [False, True]


def test_a_key_that_is_never_asked_for_counts_only_as_released():
    write("rdb/qa_bank.json", [bank_item(1, gold_dict={"a": "x", "__source": "y"})])
    given = {"p": write("a.jsonl", '{"id": "q1", "answer": {"a": "x", "b": "half a pair: \\ud83d"}}')}
    totals = [
        api.qa("rdb", answers=given, protocol=each).parsers["p"].fields.total for each in ("realdocbench", "parserig")
    ]
    assert totals == [2, 1]


def test_a_bad_realdocbench_item_is_named_by_its_line():
    write("rdb/qa_bank.json", f'{{"name": "x",\n"items": [\n{json.dumps(bank_item(1, gold_dict={}))},\n{{}}]}}')
    with pytest.raises(api.InputError, match=r"qa_bank.json:4: .*question_id"):
        load_suite("rdb")


def test_both_realdocbench_sets_load_through_the_hub_library():
    def snapshot(name):
        write(f"hub/datasets--Extend-AI--{name}/refs/main", "a" * 40)
        return Path(f"hub/datasets--Extend-AI--{name}/snapshots", "a" * 40)

    write(snapshot("RealDoc-Bench") / "qa_bank.json", [bank_item(1, gold_dict={"a": 1})])
    page = coco_truth([[[0, 0, 9, 9]]])
    write(snapshot("RealDocBench-Layout") / "manifest.csv", "pageId,domain\nabc,billing\n")
    write(snapshot("RealDocBench-Layout") / "annotations/abc.json", page | {"image": page["images"][0]})
    write_lines("a.jsonl", [{"id": "q1", "answer": {"a": 1}}])
    write("p.json", coco_boxes([[[0, 0, 9, 9]]]))
    offline = os.environ | {"HF_HUB_CACHE": "hub", "HF_HUB_OFFLINE": "1"}

    qa = run_json("qa", "Extend-AI/Realdoc-Bench", "--answers", "a=a.jsonl", env=offline)
    assert qa["parsers"]["a"]["fields"]["correct"] == 1
    assert run_json("layout", "realdocbench", "p.json", env=offline)["parsers"]["p"]["strict"]["f1"] == 1
    assert "can't download" in run("qa", "hf://datasets/a/b", env=offline, status=1).stderr
    assert "no such file" in run("qa", "data/mistyped", env=offline, status=2).stderr


BOX = {"page": 2, "bbox": [0.1, 0.2, 0.3, 0.4]}


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ({"a": BOX | {"page": 0}}, ">= 1"),
        ({"a": BOX | {"bbox": [10, 20, 30, 40]}}, "<= 1"),
        ({"a": BOX | {"bbox": [0.5, 0.2, 0.3, 0.4]}}, "ends before it starts"),
        ({"b": BOX}, "\"boxes\" names 'b'"),
    ],
)
def test_a_bad_answer_box_is_refused(boxes, message):
    with pytest.raises(api.InputError, match=message):
        load_suite(str(write_suite([question(1, {"a": 1}, boxes=boxes)])))


def test_the_stored_result_holds_the_scored_questions_and_no_disputed_one():
    labels = ["confirmed", "model-labelled", "model-labelled", "model-labelled", "disputed"]
    write_suite([question(n, {"a": 1}, label=label, boxes={"a": BOX}) for n, label in enumerate(labels)])
    write_lines("a.jsonl", [{"id": f"q{n}", "answer": {"a": int(n < 4)}} for n in range(5)])
    printed = run_json("qa", "suite", "--answers", "a.jsonl")
    assert "questions" not in printed
    assert (printed["parsers"]["a"]["fields"]["correct"], printed["parsers"]["a"]["fields"]["total"]) == (4, 4)
    assert (printed["suite"]["labels"]["confirmed_share"], printed["notes"]) == (0.25, [])
    (stored,) = Path("runs/results/qa").iterdir()
    questions = json.loads(stored.read_text())["questions"]
    assert [each["label"] for each in questions] == labels[:4]
    assert (questions[0]["boxes"], questions[0]["types"]) == ({"a": BOX}, {"a": "number"})
    assert len(api.qa("suite", answers={"a": "a.jsonl"}, details=True).questions) == 4
    table = " ".join(run("qa", "suite", "--answers", "a.jsonl").stdout.split())
    assert "confirmed for 1 of 4 scored questions (25.0%); the rest is model-labelled" in table
    assert "1 disputed question." in table


def test_writing_questions_keeps_an_edited_file_and_no_other():
    suite = Path("suite")
    assert write_questions(suite, [GOOD]) == write_questions(suite, [question(2, {"a": 2})]) == []
    edited = write_lines(suite / "questions.jsonl", [question(2, {"a": 3})]).read_bytes()
    (note,) = write_questions(suite, [GOOD])
    (copy,) = suite.glob("questions-*.jsonl")
    assert (copy.read_bytes(), copy.name in note) == (edited, True)
    assert load_suite("suite").questions[0].gold == {"a": 1}
