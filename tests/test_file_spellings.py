"""Files as people type them, and as Windows, macOS and spreadsheets save them."""

import json
import unicodedata
import zipfile
from pathlib import Path

import pytest

from parserig import api
from parserig.core.files import parse_json
from parserig.corpus.questions.review import read_decisions
from parserig.eval.pair_track.votes import read_votes
from parserig.eval.redline_track.suite import load_redline_suite
from parserig.eval.suites.loading import load_suite
from parserig.eval.suites.saved import MarkdownFolder, read_answers
from parserig.layout import read_predictions, read_truth
from tests.support import coco_boxes, coco_truth, question, write, write_lines, write_pdf, write_suite

CAFE, CAFE_ON_A_MAC = "café", unicodedata.normalize("NFD", "café")
REDLINE = {"id": "q1", "question": "Délai?", "answer": "30", "documents": [CAFE]}
PAGES = [[[10, 10, 300, 300], ("table", [500, 100, 400, 200])]]


def redline_questions(path):
    write(f"oracle/{CAFE_ON_A_MAC}.md", "~~45~~30")
    return load_redline_suite(str(path)).questions


def labels_with(label_map):
    return read_truth(write("gt.json", coco_truth(PAGES)), label_map).taxonomy.labels


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("read", "content"),
    [
        (redline_questions, REDLINE),
        (read_answers, {"id": 1, "answer": {"a": CAFE}}),
        (labels_with, {"table": "figure", CAFE: "drop"}),
        (lambda path: read_votes([path]), {"rater": CAFE, "votes": {"a": "left"}}),
        (read_decisions, {"decisions": [{"id": "q1", "fingerprint": "f", "action": "fix", "question": CAFE}]}),
    ],
)
def test_windows_encodings_read_the_same_and_a_code_page_is_named(read, content, encoding):
    text, path = json.dumps(content, ensure_ascii=False) + "\r\n", "questions.jsonl"
    clean = read(write(path, text.strip()))
    assert clean and read(write(path, text.encode(encoding))) == clean
    with pytest.raises(api.InputError, match=":1: this is not UTF-8"):
        read(write(path, text.encode("cp1252")))


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("{'a': 1}", "straight double quotes"),
        ("{“a”: 1}", "straight double quotes"),
        ('{"a": True}', "write true"),
        ('{"a": 1,}', "remove the comma"),
        ('{"a": 1},', "remove the comma"),
        ("// gold\n{}", "remove comments"),
        ('{"doc": "scans\\w9.pdf"}', "backslash"),
        ('{"a": 1}\n{"a": 2}', "list around them"),
        ('[{"a": 1}, ', "cut off"),
        (" \n", "empty"),
    ],
)
def test_a_slip_in_json_is_named(text, fix):
    with pytest.raises(api.InputError, match=fix):
        parse_json(text, Path("a.json"))


def test_a_misspelled_member_is_refused_and_ones_own_is_not():
    for member, value, meant in ("type", {"a": "date"}, "types"), ("Domain", "tax", "domain"), ("tag", ["x"], "tags"):
        with pytest.raises(api.InputError, match=f":1: unknown member '{member}'; did you mean '{meant}'"):
            load_suite(str(write_suite([question(1, {"a": 1}, **{member: value})])))
    with pytest.raises(api.InputError, match="did you mean 'match_stale'"):
        redline_questions(write_lines("questions.jsonl", [REDLINE | {"match_stal": ["45"]}]))
    own = question(1, {"a": 1}, type="lookup", notes="checked", domain="tax", domain2="income")
    assert load_suite(str(write_suite([own]))).questions[0].domain == "tax"


def test_one_document_has_one_name():
    docs = ["a/w9.pdf", "./a/w9.pdf", "a\\w9.pdf", "a//w9.pdf "]
    assert load_suite(str(write_suite([question(n, {"a": 1}, doc) for n, doc in enumerate(docs)]))).docs == docs[:1]


def test_names_from_macos_and_windows_find_their_files():
    write_pdf(f"suite/docs/{CAFE_ON_A_MAC}.pdf", "text")
    assert not load_suite(str(write_suite([question(1, {"a": 1}, f"{CAFE}.pdf")]))).missing_documents()
    for name in ("W9", "a", "A"):
        write(f"p/{name}.md", name)
    assert [each.markdown for each in MarkdownFolder(Path("p")).parses_of(["w9.pdf", "a.pdf", "A.pdf"])] == [
        "W9",
        "a",
        "A",
    ]
    truth = coco_truth(PAGES)
    truth["images"][0]["file_name"] = f"{CAFE_ON_A_MAC}.png"
    found = write("p.json", [box | {"image_id": f"{CAFE}.png"} for box in coco_boxes(PAGES)])
    assert len(read_predictions(found, read_truth(write("gt.json", truth))).boxes.labels) == 2


def test_an_export_that_powershell_zipped():
    with zipfile.ZipFile("export.zip", "w") as archive:
        archive.writestr("job\\annotations\\instances_default.json", json.dumps(coco_truth(PAGES)))
    assert read_truth("export.zip").ids == [1]


def test_an_empty_oracle_is_no_contract():
    write("suite/oracle/msa.md", "")
    with pytest.raises(api.InputError, match=r"msa.md is empty"):
        load_redline_suite("suite")


def test_a_label_map_never_misses_its_label_unseen():
    assert labels_with({"Section Heading": "Text", "stamp": "figure"})["section_heading"] == "text"
    assert labels_with({"tables": "table"})["table"] == "table"
    with pytest.raises(api.InputError, match="no label 'tables'; did you mean 'table'"):
        labels_with({"tables": "drop"})


def test_a_label_map_reaches_the_names_in_predictions():
    truth = read_truth(write("gt.json", coco_truth(PAGES)), {"grid": "table"})
    found = read_predictions(write("p.json", [coco_boxes(PAGES)[1] | {"category_id": "grid"}]), truth)
    assert (found.unknown_labels, found.boxes.labels[0]) == (0, truth.boxes.labels[1])


@pytest.mark.parametrize(
    "text", ["PageId;Domain\naa;tax\n", "pageId \tdomain \r\naa\ttax\r\n", "pageId,Domain\naa,tax"]
)
def test_a_manifest_as_a_spreadsheet_saves_it(text):
    write("set/annotations/aa.json", {"image": {"width": 99, "height": 99}, "categories": [], "annotations": []})
    assert read_truth(write("set/manifest.csv", text)).domains == ["tax"]
