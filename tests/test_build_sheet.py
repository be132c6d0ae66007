import json
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

from parserig.api.build_sheet_command import build_sheet
from parserig.core.errors import InputError
from parserig.eval.suites.loading import load_suite
from tests.support import run, run_json, write, write_pdf

CLEAN = (
    "file,Vendor,Total,Day,Paid,Zip\na.pdf,Müller GmbH,1234.5,2024-03-15,true,02134\nb.pdf,,-7,2024-04-03,false,94110\n"
)
GOLD = {
    "a.pdf": {"Vendor": "Müller GmbH", "Total": 1234.5, "Day": "2024-03-15", "Paid": True, "Zip": "02134"},
    "b.pdf": {"Vendor": None, "Total": -7, "Day": "2024-04-03", "Paid": False, "Zip": "94110"},
}


@pytest.fixture(autouse=True)
def _documents(_in_empty_folder):
    write_pdf("a.pdf", "Müller GmbH, 02134. Total 1,234.50 on March 15, 2024")
    write_pdf("b.pdf", "94110. Total (7.00)")


def built(content=None, name="gold.csv", **options):
    build_sheet(name if content is None else write(name, content), out="suite", **options)
    return {question.doc: question.gold for question in load_suite("suite").questions}


def column(first, second, header="v", **options):
    return [gold[header] for gold in built(f"file;{header};n\na;{first};p\nb;{second};q\n", **options).values()]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\nfile;Vendor;Total;Day;Paid;Zip\na;Müller GmbH;1.234,50 €;15.03.2024;WAHR;'02134\n"
        "B.PDF;-;-7,00 €;03.04.2024;FALSCH;94110\n",
        "Gold for March\n,,,\n,file,Vendor,Total,Day,Paid,Zip,,\n"
        '0,C:\\scans\\a.pdf, Müller GmbH ,"$1,234.50",3/15/24,x,"=""02134""",,\n,,,\n'
        "1,scans/b.pdf,,(7.00),4/3/24,,94110,,\n,Total,,1227.5,,,\n",
    ],
)
def test_a_sheet_gives_the_same_gold_however_it_was_saved(content):
    assert built(content) == GOLD
    kinds = [field.kind for field in load_suite("suite").questions[0].types.values()]
    assert kinds == ["string", "number", "date", "boolean", "string"]


def workbook(*rows, **formats):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Gold")
    for row in rows:
        sheet.append(row)
    for cell, number_format in formats.items():
        sheet[cell].number_format = number_format
    return book, sheet


def test_excel_cells_are_read_as_they_are_shown():
    book, sheet = workbook(
        ["file", "Day", "Paid", "Zip", "Rate", "Weight", "Vendor"],
        ["a.pdf", datetime(2024, 3, 4), True, 2134, 0.065, 1.234, "Acme"],
        ["b.pdf", "2024-04-03", False, 94110, 0.07, 0.1 + 0.2],
        D2="00000",
        E2="0.0%",
        E3="0%",
    )
    sheet.merge_cells("G2:G3")
    sheet["Z1000000"].number_format = "0.00"
    book.save("gold.xlsx")
    assert [list(gold.values()) for gold in built(name="gold.xlsx").values()] == [
        ["2024-03-04", True, "02134", 6.5, 1.234, "Acme"],
        ["2024-04-03", False, "94110", 7, 0.3, "Acme"],
    ]


@pytest.mark.parametrize(
    ("value", "message"), [("=1+1", "no saved value"), ("#N/A", "error"), (4111111111111111, "rounded")]
)
def test_an_excel_cell_that_has_lost_its_value_is_not_a_blank(value, message):
    workbook(["file", "v"], ["a.pdf", value], ["b.pdf", 2])[0].save("gold.xlsx")
    with pytest.raises(InputError, match=rf"\[Gold\]:2: v: .*{message}"):
        built(name="gold.xlsx")


@pytest.mark.parametrize(
    ("cells", "options", "gold"),
    [
        (("1.234", "5,5"), {}, [1234, 5.5]),
        (("1,234", "5,5"), {}, [1.234, 5.5]),
        (("1.234", "2"), {"decimal": "comma"}, [1234, 2]),
        (("1 234,5", "n/a"), {}, [1234.5, None]),
        (("1.5E+03", "2"), {}, [1500, 2]),
        (("03/04/2024", "25/04/2024"), {}, ["2024-04-03", "2024-04-25"]),
        (("03/04/2024", "05/05/2024"), {"dates": "month-first"}, ["2024-03-04", "2024-05-05"]),
        (("555 010 0199", "555 010 0100"), {}, ["555 010 0199", "555 010 0100"]),
        (("1001", "A-17"), {}, ["1001", "A-17"]),
        (("None", "N/A"), {}, ["None", "N/A"]),
        (("1", "0"), {"types": {"V": "boolean"}}, [True, False]),
    ],
)
def test_a_column_is_read_by_what_its_cells_show(cells, options, gold):
    assert column(*cells, **options) == gold


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file;v\na;1.234\nb;2\n", ":2: v: '1.234'.*--decimal"),
        ("file,v\na,03/04/2024\nb,05/06/2024\n", ":2: v: .*--dates"),
        ("file,Due date\na,45366\n", "count of days"),
        ("file,v\na,1.23457E+11\n", "rounded"),
        ("file,v\nc.pdf,1\na.pdf,2\n", ":2: there is no document 'c.pdf'"),
        ("file,v\na.pdf,1\nc.pdf,2\n", ":3: there is no document 'c.pdf'"),
        ("file,v\na.pdf,1\na,2\n", ":3: a.pdf already has line 2"),
        ("file,v\na.pdf,1,234.50\n", ":2: '234.50' is in column C"),
        ("file,v,V\na.pdf,1,2\n", "two columns are headed"),
        ('file,v\na.pdf,"open\nb.pdf,2\n', ":2: .*quote"),
        ("a.pdf,1\nb.pdf,2\n", "no header row"),
        ("file,v\na.pdf,Müller\n".encode("cp1252"), ":2: .*--encoding"),
        ("", "no column names any"),
        (b"PK\x03\x04cut off", "not a readable .xlsx"),
    ],
)
def test_what_is_unclear_is_named_and_nothing_is_written(content, message):
    with pytest.raises(InputError, match=message):
        built(content)
    assert not Path("suite").exists()


def test_a_row_with_no_gold_is_not_a_document_of_blanks():
    assert built("file,v,notes\na.pdf,Müller,\nb.pdf,,later\n".encode("cp1252"), encoding="cp1252", ignore="notes") == {
        "a.pdf": {"v": "Müller"}
    }


def test_a_document_that_gold_rests_on_is_not_replaced():
    built(CLEAN)
    write_pdf("a.pdf", "another")
    with pytest.raises(InputError, match="is there already"):
        built(CLEAN)


def test_from_a_sheet_to_a_score():
    write("gold.csv", CLEAN)
    for _ in range(2):
        assert run_json("build", "sheet", "gold.csv", "--out", "suite", "--type", "Zip=string")["notes"] == []
    recall = run_json("qa", "suite", "--parser", "pymupdf", "--reader", "none")["parsers"]["pymupdf"]["value_recall"]
    assert recall["total"] - recall["correct"] == 1  # b.pdf prints no day


def test_check_reports_every_problem_at_once():
    built(CLEAN)
    assert run_json("check", "suite")["problems"] == []
    first, second = map(json.loads, Path("suite/questions.jsonl").read_text().splitlines())
    box = {"Zip": {"page": 2, "bbox": [0, 0, 1, 1]}}
    lines = [first | {"boxes": box}, first, second | {"label": "disputed", "gold": second["gold"] | {"Total": "lots"}}]
    lines.append(first | {"id": "gone", "doc": "c.pdf", "label": "model-labelled"})
    write("suite/questions.jsonl", "\n".join([*map(json.dumps, lines), "{oops"]))
    write("suite/docs/b.pdf", "no PDF")
    result = run_json("check", "suite", status=2)
    assert result["unconfirmed"] == ["gone", second["id"]]
    expected = ["does not fit", "not valid JSON", "already used", "c.pdf is missing", "not a readable", "past the end"]
    assert [sum(part in problem for problem in result["problems"]) for part in expected] == [1] * 6
    assert "questions.jsonl:2: the id" in run("check", "suite", status=2).stderr
