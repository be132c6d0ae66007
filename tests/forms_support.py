"""Blank forms in the layouts that real ones use. Each field is named after the label that it must get."""

import pymupdf

from parserig.corpus.forms.labels import find_labels
from parserig.corpus.forms.reading import read_form


class Blank:
    def __init__(self):
        self.pdf = pymupdf.open()
        self.page = self.pdf.new_page(width=612, height=792)

    def say(self, text, x, baseline, size=9):
        self.page.insert_text((x, baseline), text, fontsize=size)
        return x + pymupdf.get_text_length(text, fontsize=size)

    def field(self, name, box, kind=pymupdf.PDF_WIDGET_TYPE_TEXT, **more):
        widget = pymupdf.Widget()
        widget.field_type, widget.field_name, widget.rect = kind, name, pymupdf.Rect(box)
        for key, value in more.items():
            setattr(widget, key, value)
        return self.page.add_widget(widget).xref

    def tick(self, name, x, baseline, **more):
        self.page.draw_rect((x, baseline - 8, x + 9, baseline + 1), width=0.6)
        return self.field(name, (x, baseline - 8, x + 9, baseline + 1), pymupdf.PDF_WIDGET_TYPE_CHECKBOX, **more)

    def radios(self, name, labels, baseline):
        for index, label in enumerate(labels):
            xref = self.tick(name, 150 + 90 * index, baseline)
            self.pdf.xref_set_key(xref, "Ff", str(pymupdf.PDF_BTN_FIELD_IS_RADIO))
            drawing = self.pdf.xref_get_key(xref, "AP/N/Yes")[1]
            self.pdf.xref_set_key(xref, "AP/N", f"<</{label} {drawing}>>")
            self.say(label, 163 + 90 * index, baseline)

    def data(self):
        return self.pdf.tobytes(no_new_id=True)

    def labelled(self):
        find_labels(form := read_form("form", self.data()))
        return form


def labels_left(blank):
    for index, label in enumerate(["Full name", "Date of birth", "Email"]):
        blank.say(label, 50, 100 + 16 * index)
        blank.field(label, (150, 89 + 16 * index, 400, 103 + 16 * index))


def labels_on_underscores(blank):
    blank.say("City______________________  Phone:______________________", 50, 100)
    blank.field("City", (67, 89, 175, 102))
    blank.field("Phone", (210, 89, 320, 102))


def captions_above(blank):
    for index, label in enumerate(["Full name", "Occupation", "Email"]):
        blank.say(label, 50, 100 + 34 * index)
        blank.field(label, (50, 103 + 34 * index, 300, 119 + 34 * index), border_color=(0, 0, 0), border_width=1)


def captions_below(blank):
    blank.say("Applicant", 50, 80, 12)
    for index, label in enumerate(["Full name", "Occupation", "Email"]):
        top = 90 + 32 * index
        blank.field(label, (50, top, 300, top + 15))
        blank.page.draw_line((50, top + 15), (300, top + 15))
        blank.say(label, 50, top + 23, 8)


def ruled_label_column(blank):
    for index, label in enumerate(["Full name", "Occupation", "Email"]):
        top = 90 + 20 * index
        blank.page.draw_rect((50, top, 200, top + 20))
        blank.page.draw_rect((200, top, 500, top + 20))
        blank.say(label, 54, top + 14)
        blank.field(label, (202, top + 2, 498, top + 18))


def label_inside_the_field(blank):
    for index, label in enumerate(["Full name", "Email"]):
        blank.page.draw_rect((50, 90 + 30 * index, 300, 120 + 30 * index))
        blank.say(label, 53, 99 + 30 * index, 7)
        blank.field(label, (51, 91 + 30 * index, 299, 119 + 30 * index))


def boxes_after_labels(blank):
    x = 50
    for label in ["Fire", "Water", "Theft"]:
        blank.tick(label, x := blank.say(label, x, 100) + 5, 100)
        x += 14


def boxes_before_labels(blank):
    x = blank.say("Cause of loss", 50, 100) + 12
    for label in ["Fire", "Water", "Theft"]:
        blank.tick(label, x, 100)
        x = blank.say(label, x + 13, 100) + 10


def split_comb(blank):
    blank.say("Social security number", 50, 100)
    for x, count in ((50, 3), (106, 2), (148, 4)):
        comb = {"text_maxlen": count, "field_flags": pymupdf.PDF_TX_FIELD_IS_COMB}
        blank.field(f"Social security number#{count}", (x, 103, x + 14 * count, 121), **comb)


LAYOUTS = [
    labels_left,
    labels_on_underscores,
    captions_above,
    captions_below,
    ruled_label_column,
    label_inside_the_field,
    boxes_after_labels,
    boxes_before_labels,
    split_comb,
]


def application():
    """Text, a list, a radio group and a table."""
    labels_left(blank := Blank())
    blank.say("Branch:", 50, 160)
    choices = ["Select one", "North", "South"]
    blank.field("Branch", (150, 149, 300, 163), pymupdf.PDF_WIDGET_TYPE_COMBOBOX, choice_values=choices)
    blank.say("Plan:", 50, 190)
    blank.radios("plan", ["Monthly", "Yearly", "Lifetime"], 190)
    for column, heading in enumerate(["Item", "Quantity", "Unit price", "Amount"]):
        blank.say(heading, 52 + 110 * column, 230)
        for row in range(3):
            blank.field(f"{heading} {row}", (50 + 110 * column, 235 + 16 * row, 155 + 110 * column, 250 + 16 * row))
    blank.say("Total:", 330, 305)
    blank.field("Total", (380, 294, 485, 308))
    return blank
