"""A little of tests/fuzz.py on each run, and what longer runs of it found."""

import random
from collections import Counter

import pytest

from parserig.core.errors import InputError
from parserig.core.files import parse_json
from parserig.corpus.redline.builder import template_questions
from parserig.corpus.redline.package import Package
from parserig.corpus.redline.print_copy import prepare_for_print
from parserig.corpus.redline.questions import Draft
from parserig.corpus.redline.revisions import read_contract
from parserig.corpus.spreadsheet.table import DocumentNames
from parserig.eval.redline_track import alignment
from parserig.eval.redline_track.dialects import read_marks
from parserig.eval.redline_track.suite import load_redline_suite
from parserig.layout import read_predictions, read_truth
from tests import redline_support as redline
from tests.fuzz import TARGETS, attempt, is_linear
from tests.support import coco_truth, write, write_lines


@pytest.mark.parametrize("target", TARGETS)
def test_no_input_crashes_a_reader(target):
    for seed in range(25):
        attempt(target, seed)


def _docx(*blocks):
    return Package.open(redline.saved(redline.document(*blocks)))


def _print(package):
    prepare_for_print(package, read_contract(package))


def _questions(package):
    template_questions([Draft("a", read_contract(package))], Counter())


OPEN_FIELD = '<w:r><w:fldChar w:fldCharType="begin"/><w:fldChar w:fldCharType="separate"/><w:t>x</w:t></w:r>'
SLOW_ONCE = {
    "a repeated key": (
        lambda text: parse_json(text, "a.json"),
        lambda n: "{" + "".join(f'"{key}": 0,' for key in range(n)) + '"z": 0, "z": 0}',
        10_000,
    ),
    "JSON for each page": (read_marks, lambda n: f'{{"a": "{"x" * 1000}"}}\n' * n, 2000),
    "slashes in a cell": (DocumentNames(["a.pdf"]).named_by, lambda n: "N/A " * n, 8000),
    "fields left open": (_print, lambda n: _docx(f"<w:p>{OPEN_FIELD * n}</w:p>"), 1500),
    "edits in one paragraph": (
        _questions,
        lambda n: _docx("".join(f"Fee {i} is [-1-]{{+2+}}. " for i in range(n))),
        300,
    ),
}


@pytest.mark.parametrize("case", SLOW_ONCE)
def test_time_grows_with_the_input(case):
    assert is_linear(*SLOW_ONCE[case])


def test_a_much_longer_unrelated_parse_is_not_compared_letter_by_letter(monkeypatch):
    def prose(seed, words):
        pick = random.Random(seed)
        return " ".join("".join(pick.choices("etaoinshrd", k=5)) for _ in range(words))

    monkeypatch.setattr(alignment.Alignment, "_pairs", lambda *_: pytest.fail("compared"))
    assert redline.fates(redline.truth(f"{prose(1, 400)} [-thirty days-]"), prose(2, 2000)) == ["lost"]


def test_an_id_too_large_for_a_float_is_an_id():
    truth = coco_truth([[]])
    truth["images"][0]["id"] = 10**400
    found = write("p.json", [{"image_id": 10**400, "category_id": 1, "bbox": [5, 5, 50, 50]}])
    assert len(read_predictions(found, read_truth(write("gt.json", truth))).boxes.labels) == 1


def test_a_name_too_long_for_a_file_is_missing():
    name = "x" * 300
    row = {"id": "q", "question": "?", "answer": "a", "documents": [name], "pdf": ["a.pdf"], "pdf_scanned": ["a.pdf"]}
    write_lines("ob/data/eval.jsonl", [row])
    with pytest.raises(InputError, match="is missing"):
        load_redline_suite("ob")
    with pytest.raises(InputError, match="no annotations/x"):
        read_truth(write("set/manifest.csv", f"pageId\n{name}\n"))
