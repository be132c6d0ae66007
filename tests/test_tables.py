import csv
import io

from markdown_it import MarkdownIt

from parserig.report.table import Estimate, Table, print_tables

HOSTILE = ["=cmd()|x", "<b>*bold*</b> [a](b) `c` _d_ &amp;", "[1ex] 50% \\input{x} a_b\nnext"]
TABLE = Table(
    "F1 & #1",
    ["Parser", "@F1", "Failed"],
    [[name, Estimate("-0.5", "-0.6", "+0.4") if index else "-", "0"] for index, name in enumerate(HOSTILE)],
    ["+note_"],
)


def written(capsys, style):
    print_tables([TABLE], style)
    return capsys.readouterr().out


def test_markdown_shows_each_cell_as_it_is(capsys):
    tokens = MarkdownIt().enable("table").parse(written(capsys, "markdown"))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in cells for child in children} == {"text"}
    texts = ["".join(child.content for child in children) for children in cells]
    assert texts[4:13:3] == [name.replace("\n", " ") for name in HOSTILE]
    assert (texts[0], texts[8], texts[-1]) == ("F1 & #1", "-0.5 [-0.6, +0.4]", "+note_")


def test_csv_has_figures_as_numbers_and_no_formula(capsys):
    rows = list(csv.reader(io.StringIO(written(capsys, "csv"))))
    assert rows[1] == ["Parser", "'@F1", "'@F1 low", "'@F1 high", "Failed"]
    assert rows[2] == ["'=cmd()|x", "-", "", "", "0"]
    assert rows[3][1:] == ["-0.5", "-0.6", "+0.4", "0"]
    assert rows[5] == ["'+note_"]


def test_latex_runs_nothing_from_a_cell(capsys):
    text = written(capsys, "latex")
    assert r"\caption{F1 \& \#1}" in text
    assert r"{}[1ex] 50\% {\textbackslash}input\{x\} a\_b next" in text


def test_a_narrow_terminal_puts_intervals_under_their_figures(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "32")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    print_tables([Table("F1", ["P", "A", "B"], [["x", *[Estimate("0.51", "0.41", "0.61")] * 2]])])
    lines = capsys.readouterr().out.splitlines()
    assert [line.split() for line in lines[3:5]] == [["x", "0.51", "0.51"], ["[0.41,", "0.61]"] * 2]
