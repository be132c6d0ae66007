"""`parserig build forms` without a model."""

import json
from decimal import Decimal
from pathlib import Path
from random import Random

import numpy as np
import pymupdf
import pytest

from parserig.api.build_forms_command import build_forms
from parserig.core.errors import InputError
from parserig.core.fields import parse_type
from parserig.corpus.forms.blank import Box
from parserig.corpus.forms.copies import Template, draw
from parserig.corpus.forms.filling import fill
from parserig.corpus.forms.proof import prove
from parserig.corpus.forms.reading import grey_of
from parserig.corpus.sample import write_sample
from parserig.eval.values.recall import SearchableParse, is_decidable
from tests.forms_support import Blank, application, labels_left
from tests.support import run, run_json, shared_data, write, write_pdf


def lines_of(suite):
    return [json.loads(line) for line in Path(suite, "questions.jsonl").read_text().splitlines()]


def files_of(suite):
    return {path.relative_to(suite): path.read_bytes() for path in Path(suite).rglob("*") if path.is_file()}


def answers(suite):
    """Each answer's gold and type, with its page and its box there."""
    for line in lines_of(suite):
        pdf = pymupdf.open(Path(suite, "docs", line["doc"]))
        for key, gold in line["gold"].items():
            page = pdf[line["boxes"][key]["page"] - 1]
            box = pymupdf.Rect(line["boxes"][key]["bbox"]) * pymupdf.Matrix(page.rect.width, page.rect.height)
            yield gold, parse_type(line["types"][key]), page, box


def assert_gold_is_in_its_box(suite):
    """Read from the finished PDFs, not from what the builder knows."""
    checked = 0
    for gold, kind, page, box in answers(suite):
        there = " ".join(
            word[4] for word in page.get_text("words") if (pymupdf.Rect(word[:4]).tl + word[2:4]) / 2 in box
        )
        if gold is None:
            assert not any(map(str.isalnum, there))
        elif is_decidable(kind, gold):
            assert SearchableParse(there).holds(kind, gold), (gold, there)
            checked += 1
    assert checked


def test_the_real_blanks():
    result = run_json("build", "forms", shared_data("blank-forms"), "--count", 4, "--out", "suite")
    assert result["documents"] == {"typed": 3, "handwritten": 3, "stamped": 3, "scanned": 3}
    assert (result["failed"], result["unclear_values"], result["pages"]) == ({}, 0, 16)
    for line in lines_of("suite"):
        has_text = bool(pymupdf.open(Path("suite/docs", line["doc"]))[0].get_text())
        assert has_text == (line["domain"] in ("typed", "stamped"))
    tags = {tag for line in lines_of("suite") for tag in line["tags"]}
    assert tags >= {"blank_field", "checkbox_state", "table_row_binding", "handdrawn_check", "scanned_form", "stamp"}
    scored = run_json("qa", "suite", "--predictions", "true=suite/text", "--reader", "none")
    assert scored["parsers"]["true"]["value_recall"]["accuracy"] == 1


def test_all_gold_on_the_real_blanks_is_in_its_box():
    build_forms(shared_data("blank-forms"), "suite", count=1, variants="typed", questions=999)
    assert_gold_is_in_its_box("suite")


def test_the_seed_decides_the_suite_and_the_variant_leaves_the_gold_alone():
    write("form.pdf", application().data())
    for out in ("first", "second"):
        run("build", "forms", "form.pdf", "--count", 4, "--seed", 7, "--out", out)
    assert files_of("first") == files_of("second")
    build_forms("form.pdf", "other", count=4, seed=8)
    build_forms("form.pdf", "scans", count=4, seed=7, variants="handwritten+stamped+scanned")
    gold = {
        out: [line["gold"] for line in lines_of(out) if "stamp" not in line["tags"]]
        for out in ("first", "other", "scans")
    }
    assert gold["first"] == gold["scans"] != gold["other"]


def test_boxes_follow_the_skew():
    write("form.pdf", application().data())
    build_forms("form.pdf", "suite", count=3, variants="scanned")
    for gold, kind, page, box in answers("suite"):
        if is_decidable(kind, gold):
            # The rig's 2 pixels a point. Before the skew, a box would be up to 10 points off.
            dark = grey_of(page) < 175
            inside = dark[Box(*box).grown(1).pixels()].sum()
            assert inside > 0.95 * dark[Box(*box).grown(2).pixels()].sum() > 0


def test_a_copy_is_consistent():
    form = application().labelled()
    chosen = set()
    for seed in range(30):
        entries = fill(form, Random(seed))
        gold = {each.name: entry.gold for each, entry in entries.items()}
        ticked = [each.label for each, entry in entries.items() if entry.gold is True]
        assert len(ticked) <= 1
        chosen |= {*ticked, gold["Branch"]}
        rows = [[gold[f"{column} {row}"] for column in ("Quantity", "Unit price", "Amount")] for row in range(3)]
        rows = [[Decimal(str(each)) for each in row] for row in rows if row != [None] * 3]
        assert all(quantity * price == amount for quantity, price, amount in rows)
        assert Decimal(str(gold["Total"])) == sum(row[2] for row in rows)
        assert gold["Email"] in (None, gold["Full name"].lower().replace(" ", ".") + "@example.com")
    assert chosen == {"Monthly", "Yearly", "Lifetime", "North", "South", None}


def test_the_check_sees_a_lost_letter_a_stray_mark_and_changed_print():
    template = Template(application().labelled())
    copy, pdf = draw(template, "copy", "typed", "seed")
    page, filled = template.form.pages[0], grey_of(pdf[0])
    name, empty = page.fields[0], next(each for each in page.fields if each.is_tick and each not in copy.marks)

    def proof_with(box, grey):
        spoiled = filled.copy()
        spoiled[box.pixels()] = grey
        proof = prove(page, spoiled, copy.marks, copy.notices.values())
        return proof.is_form_intact, proof.unclear

    assert proof_with(Box(0, 0, 9, 9), 255) == (True, set())
    assert proof_with(copy.marks[name][2].grown(1), 255) == (True, {name})
    assert empty in proof_with(empty.box.grown(-3), 0)[1]
    assert proof_with(name.caption[0].box, 255) == (False, set())


def test_a_value_that_cannot_be_seen_is_not_asked_about():
    labels_left(blank := Blank())
    blank.page.draw_rect((150, 89, 400, 103), fill=(0, 0, 0))
    write("form.pdf", blank.data())
    assert build_forms("form.pdf", "suite", count=2, variants="typed").unclear_values == 2
    assert not any("full_name" in line["gold"] for line in lines_of("suite"))


@pytest.mark.parametrize("turn", [90, 180])
def test_a_turned_and_cropped_page(turn):
    upright, blank = application(), Blank()
    fields = [(each.field_name, each.rect) for each in upright.page.widgets()][:3]
    blank.page.set_mediabox((0, 0, 792, 792))
    blank.page.set_cropbox((20, 30, 780, 770))
    blank.page.set_rotation(turn)
    back = blank.page.derotation_matrix
    for name, box in fields:
        blank.page.insert_text(pymupdf.Point(50, box.y1 - 3) * back, name, fontsize=9, rotate=turn)
        blank.field(name, box * back)
    write("form.pdf", blank.data())
    assert build_forms("form.pdf", "suite", count=2, variants="typed").forms["form"].unasked == {}
    assert_gold_is_in_its_box("suite")


def test_values_left_in_a_form_do_not_reach_the_suite():
    labels_left(blank := Blank())
    blank.say("Employer:", 50, 200)
    blank.field("old", (150, 189, 400, 203), field_value="Leftover Ltd")
    blank.field("locked", (150, 289, 400, 303), field_value="Leftover total", field_flags=1)
    blank.page.add_freetext_annot((50, 400, 300, 420), "Leftover signature")
    blank.tick("box", 50, 230, field_value=True)
    blank.say("Member", 63, 230)
    write("form.pdf", blank.data())
    assert "4 values had to be removed" in build_forms("form.pdf", "suite", count=2, variants="typed").notes[0]
    assert not any("Leftover" in pymupdf.open(path)[0].get_text() for path in Path("suite/docs").iterdir())
    form = blank.labelled()
    assert np.all(form.pages[0].grey[form.fields[-1].box.grown(-2).pixels()] > 200)


def test_repeated_pages_get_the_same_values():
    blank = Blank()
    labels_left(blank)
    blank.page = blank.pdf.new_page(width=612, height=792)
    labels_left(blank)
    write("form.pdf", blank.data())
    build_forms("form.pdf", "suite", count=1)
    first, second = pymupdf.open("suite/docs/form-0001.pdf")
    assert first.get_text() == second.get_text()
    assert_gold_is_in_its_box("suite")


def test_bad_files_fail_alone_and_with_their_cause():
    write("forms/good.pdf", data := application().data())
    write_pdf("forms/flat.pdf", "Name: ______")
    write("forms/cut.pdf", data[:300])
    write("forms/empty.pdf", b"")
    write("forms/locked.pdf", application().pdf.tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="secret"))
    result = build_forms("forms", "suite", count=1)
    assert list(result.forms) == ["good"]
    causes = {"flat": "--model", "cut": "cut off", "empty": "not a PDF", "locked": "password"}
    assert all(causes.pop(Path(path).stem) in reason for path, reason in result.failed.items()) and not causes
    assert "--model" in run("build", "forms", "forms/flat.pdf", "--count", 1, "--out", "none", status=2).stderr
    assert not Path("none").exists()
    for options, message in (({"count": 0}, "count"), ({"count": 1, "variants": "scaned"}, "did you mean 'scanned'")):
        with pytest.raises(InputError, match=message):
            build_forms("forms", "other", **options)


def test_a_rebuild_replaces_only_its_own_files():
    write("form.pdf", application().data())
    write("theirs/docs/form-0001.pdf", "mine")
    with pytest.raises(InputError, match="already holds docs"):
        build_forms("form.pdf", "theirs", count=1)
    build_forms("form.pdf", "suite", count=3, variants="typed")
    write("suite/docs/own.pdf", "mine")
    edited = write("suite/questions.jsonl", json.dumps(lines_of("suite")[0] | {"question": "Mine?"})).read_bytes()
    assert "had been edited" in build_forms("form.pdf", "suite", count=1, seed=1).notes[0]
    assert sorted(path.name for path in Path("suite/docs").iterdir()) == ["form-0001.pdf", "own.pdf"]
    assert edited in files_of("suite").values()
    write("suite/questions.jsonl", json.dumps(lines_of("suite")[0] | {"doc": "own.pdf"}))
    with pytest.raises(InputError, match=r"also has questions about own\.pdf"):
        build_forms("form.pdf", "suite", count=1)


def test_the_sample():
    write_sample(Path("sample"))
    write_sample(Path("again"))
    assert files_of("sample") == files_of("again")
    assert len({line["doc"] for line in lines_of("sample")}) == 6
    scored = run_json("qa", "sample", "--predictions", "true=sample/text", "--reader", "none")
    assert scored["parsers"]["true"]["value_recall"]["accuracy"] == 1
