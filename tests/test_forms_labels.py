"""Finding each field's printed label."""

from collections import Counter

import pymupdf
import pytest
from rapidfuzz import fuzz

from parserig.corpus.forms.blank import gist, text_of
from parserig.corpus.forms.labels import COVERED, NO_LABEL, SHARED_LABEL, find_labels
from parserig.corpus.forms.reading import read_form
from tests.forms_support import LAYOUTS, Blank, labels_left
from tests.support import shared_data


def real(name, folder="blank-forms"):
    find_labels(form := read_form(name, (shared_data(folder) / f"{name}.pdf").read_bytes()))
    return form


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_field_gets_its_own_label(layout):
    layout(blank := Blank())
    fields = blank.labelled().fields
    assert [(gist(each.label), each.unasked) for each in fields] == [
        (gist(each.name.split("#")[0]), "") for each in fields
    ]


def test_a_caption_midway_between_two_fields_goes_to_neither():
    blank = Blank()
    blank.field("upper", (50, 90, 300, 105))
    blank.say("Full name", 50, 115, 8)
    blank.field("lower", (50, 120, 300, 135))
    assert [each.unasked for each in blank.labelled().fields] == [NO_LABEL, NO_LABEL]


def test_a_repeated_label_is_asked_about_only_with_a_neighbour():
    blank = Blank()
    for y, neighbour in ((100, "Buyer:"), (130, None), (160, None)):
        if neighbour:
            blank.say(neighbour, 50, y)
            blank.field("neighbour", (90, y - 11, 200, y + 3))
        blank.say("Phone:", 250, y)
        blank.field(f"phone{y}", (290, y - 11, 400, y + 3))
    assert [(each.beside, each.unasked) for each in blank.labelled().fields[1:]] == [
        ("Buyer:", ""),
        ("", SHARED_LABEL),
        ("", SHARED_LABEL),
    ]


def test_fields_on_top_of_each_other_are_left_alone():
    labels_left(blank := Blank())
    blank.field("twin", (150, 89, 400, 103))
    assert Counter(each.unasked for each in blank.labelled().fields) == {COVERED: 2, "": 2}


def test_a_grid_of_boxes_has_its_rows_and_columns():
    blank = Blank()
    for column, heading in enumerate(["Never", "Often"]):
        blank.say(heading, 295 + 50 * column, 90)
        for row in range(2):
            blank.tick(f"box{row}{column}", 302 + 50 * column, 110 + 13 * row)
    blank.say("Headaches", 50, 110)
    blank.say("Back pain", 50, 123)
    assert [(text_of(each.prompt), each.label) for each in blank.labelled().fields] == [
        (row, column) for row in ("Headaches", "Back pain") for column in ("Never", "Often")
    ]


def test_labels_agree_with_the_tooltips_that_the_irs_wrote():
    form = real("f1040sb_accessible")
    with pymupdf.open(shared_data("blank-forms") / "f1040sb_accessible.pdf") as pdf:
        tooltips = {each.field_name: each.field_label.replace(" ", "").lower() for each in pdf[0].widgets()}
    # The tooltips of a list's later lines give only their number.
    later = {row[0] for grid in form.pages[0].grids for row in grid.rows[1:] if not row[0].is_tick}
    asked = [each for each in form.fields if not each.unasked and each not in later]
    assert len(asked) == 44
    for each in asked:
        assert fuzz.partial_ratio(each.label.replace(" ", "").lower(), tooltips[each.name]) > 90, each.label


def test_the_1040():
    form = real("f1040")
    by_name = {each.name.rpartition(".")[2]: each for each in form.fields}
    assert [by_name[f"f1_{number}[0]"].line_number for number in range(32, 61)] == [
        *(f"1{letter}" for letter in "abcdefghiz"),
        *(f"{line}{letter}" for line in range(2, 7) for letter in "ab"),
        *map(str, range(7, 16)),
    ]
    expected = {
        "f1_03": "",
        "f1_13": "State",
        "f2_25": "Routing number",
        "f2_26": "Account number",
        "f2_32": "Personal identification number (PIN)",
        "f2_33": "Your occupation",
        "c1_10": "Are blind",
        "c1_21": "Credit for other dependents",
    }
    assert {name: by_name[f"{name}[0]"].label for name in expected} == expected
    assert "spouse" in by_name["f1_08[0]"].beside
    assert sum(each.group == "0 c1_3" for each in form.fields) == 5
    assert sum(bool(each.unasked) for each in form.fields) <= 5
