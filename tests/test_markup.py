"""The one reading of a parse, and the law that notation moves no score."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html
from markdown_it import MarkdownIt

from parserig.core.fields import parse_type
from parserig.eval.markup import read
from parserig.eval.values.recall import SearchableParse
from tests import notations
from tests.fuzz import is_linear
from tests.redline_support import strikes, truth
from tests.support import shared_data


def shown(source):
    return " ".join(read(source).text.split())


def shape(source):
    """Its blocks without their offsets. A hyphen at a line's end is as printed, and so differs."""
    blocks = read(source).blocks

    def letters(text):
        return re.sub(r"[\s-]", "", text.replace("µ", "μ"))

    return [
        (each.kind, letters(each.text), [[letters(cell.text) for cell in row] for row in each.rows]) for each in blocks
    ]


@pytest.mark.parametrize("seed", range(60))
def test_the_same_content_scores_the_same_in_any_notation(seed):
    document = notations.document(seed)
    true, shapes = truth(*notations.true_paragraphs(document)), []
    for way in range(4):
        text = notations.written(document, 4 * seed + way)
        parse = SearchableParse(text)
        assert [each for each in document.values if parse.holds(parse_type(each[0]), each[1]) != each[2]] == [], text
        tally = strikes(true, text).tally
        assert (tally.spans_struck, tally.struck, tally.live_and_unstruck) == (
            tally.spans,
            tally.deleted,
            tally.live,
        ), text
        # A wrapped line that starts with a number can be an item of its own.
        if not re.search(r"\n\d+\. ", text):
            shapes.append(shape(text))
    for each in shapes:
        assert (each, [kind for kind, _, _ in each]) == (shapes[0], [kind for kind, _ in document.blocks])


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("# Title\n> quoted\n- one\n2. two\n\n---\nend", "Title quoted one 2. two end"),
        ("[site](https://a.example/x_1) <b@c.example> ![a map](m.png)", "site b@c.example a map"),
        ("snake_case_name, 2*3*4, a * b, Name: ____", "snake_case_name, 2*3*4, a * b, Name: ____"),
        (r"\*a\* \<del> 1\. &lt;b&gt; &amp;amp; `<i>*x*`", "*a* <del> 1. <b> &amp; <i>*x*"),
        ("<Not Provided> <Address> <name> a<b and c>d", "<Not Provided> <Address> <name> a<b and c>d"),
        ("<signature>J. Doe</signature><b>20</b>24<br>x", "J. Doe 2024 x"),
        ("<style>b {color: red}</style><!-- 5 --><input type='hidden' value='7'>a", "a"),
        ("$5 and $6, US$ 7 or US$ 8, 9$ or 10$, ($) and ($)", "$5 and $6, US$ 7 or US$ 8, 9$ or 10$, ($) and ($)"),
        ("$5-$10 and $___ or $___", "$5-$10 and $___ or $___"),
        (r"$\$ 1.4$ billion, $x$, $10^6$, $H_2O$, $1\frac{1}{2}$", "$ 1.4 billion, x, 10⁶, H₂O, 1 1/2"),
        (r"$$a \leq b$$ \[ c^2 \] \[1\] \textbf{d} \checkmark C:\alpha\new", r"a ≤ b c² [1] d ☑ C:\alpha\new"),
        ("<math>a &lt; b</math> note[^2] 10~20 and 30~40, ~5 or ~6", "a < b note² 10~20 and 30~40, ~5 or ~6"),
        ("a __b__ and ***c***, __03__/__15__", "a b and c, 03/15"),
        ("**~5** to **~10**", "~5 to ~10"),
        ("~5,~6", "~5,~6"),
        ("~5 kg in 3~7 days", "~5 kg in 3~7 days"),
        ("월~금 9시~18시", "월~금 9시~18시"),
        (r"~non-~refundable $<del>4</del>5\%$", "non-refundable 45%"),
        ("25<sup>o</sup>C &notes;", "25°C &notes;"),
        ("text\n```python\n# a *b*\n```\n> 5 years", "text # a *b* > 5 years"),
    ],
)
def test_what_a_person_would_see(source, text):
    assert shown(source) == text


def test_marks_and_ticks_lead_back_to_the_source():
    source = "😀 **a** ~~b &amp; c~~ 1<sup>2</sup> $x_{3}$ 4⁵ <ins>d</ins>\r\n- [x] e <input type=radio>"
    reading = read(source)
    marks = [(mark.kind, source[slice(*reading.in_source(mark.start, mark.end))]) for mark in reading.marks]
    assert marks == [
        ("struck", "b &amp; c"),
        ("superscript", "2"),
        ("subscript", "3"),
        ("superscript", "⁵"),
        ("inserted", "d"),
    ]
    assert [is_ticked for _, is_ticked in reading.ticks] == [True, False]
    assert source.startswith("[x]", reading.in_source(reading.ticks[0][0], reading.ticks[0][0] + 1)[0])


@pytest.mark.parametrize(
    "source",
    [
        '<table><tr><th colspan="2">A</th><th>B</th></tr><tr><td rowspan=2>c</td><td></td><td>d</td></tr>'
        "<tr><td>e<td>f</table>",
        "<otsl><ched>A<lcel><ched>B<nl><fcel>c<ecel><fcel>d<nl><ucel><fcel>e<fcel>f<nl></otsl>",
    ],
)
def test_cells_keep_their_spans(source):
    (table,) = read(source).blocks
    assert [[(cell.text, cell.header, cell.rows, cell.columns) for cell in row] for row in table.rows] == [
        [("A", True, 1, 2), ("B", True, 1, 1)],
        [("c", False, 2, 1), ("", False, 1, 1), ("d", False, 1, 1)],
        [("e", False, 1, 1), ("f", False, 1, 1)],
    ]


@pytest.mark.parametrize(
    "source",
    [
        "| a \\| b | |\n|:--|--:|\n| - | - |",
        "|a \\| b||\n|-|-|\n|-|-|",
        "```md\n| <p>a \\| b</p> | | \n|-|-| \n|<ul><li>-</li></ul>|-| \n```",
        r"\begin{tabular}{|l|r|} \hline a | b & \\ - & - \\ \hline \end{tabular}",
    ],
)
def test_empty_cells_dashes_and_printed_bars_stay(source):
    (table,) = read(source).blocks
    assert [[cell.text for cell in row] for row in table.rows] == [["a | b", ""], ["-", "-"]]


SOUP = [
    *"~[]{}<>|\\\n-+*_$^#`&a1 ()!\t\r\0\u0336\ud800😀",
    "~~",
    "**",
    "<del>",
    "<td>",
    "<table>",
    "</table>",
    "<!--",
    "-->",
]
SOUP += [
    "\\sout{",
    "```",
    "](",
    "<sup>",
    "<input value='x'>",
    "\\(",
    "\\)",
    "&amp;",
    "\n\n",
    "\n- ",
    "\\frac",
    "[x]",
    "[^1]",
]


@settings(max_examples=400, derandomize=True)
@given(st.lists(st.sampled_from(SOUP), max_size=30).map("".join))
def test_any_soup_keeps_its_offsets(source):
    reading = read(source + " Z")
    assert source.count("Z") == 0 and all(block.text or block.rows for block in reading.blocks)
    if "Z" in reading.text:
        place = reading.text.index("Z")
        assert reading.in_source(place, place + 1) == (len(source) + 1, len(source) + 2)
    assert all(0 <= mark.start < mark.end <= len(reading.text) for mark in reading.marks)


@pytest.mark.parametrize(
    "unit", [*SOUP, "*a ", "[a](", "![", "$a ", "$\\a ", "<a '", '<a "', "| a\n", "~a ", "\\[", "{--", "1 "]
)
def test_time_grows_with_the_parse(unit):
    assert is_linear(lambda text: SearchableParse(text).reading.blocks, lambda size: unit * (size // len(unit)), 20_000)


def test_real_parses_have_the_words_and_cells_that_markdown_it_renders():
    renderer, compared = MarkdownIt("commonmark").enable(["table", "strikethrough"]), 0
    for path in sorted(shared_data("olmocr-sample").glob("*/*.md")):
        source = path.read_text()
        # It knows no math, and counts lists itself.
        if not source.strip() or re.search(r"\$|\\[(\[a-z]|!\[|\[\^|^\s*\d+[.)] |```", source, re.MULTILINE):
            continue
        page, reading = html.fromstring(f"<div>{renderer.render(source)}</div>"), read(source)
        # It also drops the cells of a row that is longer than the first.
        if any(len(row) > len(block.rows[0]) for block in reading.blocks for row in block.rows):
            continue
        assert re.findall(r"[^\W_]+", reading.text) == re.findall(r"[^\W_]+", " ".join(page.itertext())), path
        cells = [cell.text for block in reading.blocks for row in block.rows for cell in row if cell.text]
        rendered = [" ".join(cell.text_content().split()) for cell in page.iter("td", "th")]
        assert not rendered or cells == list(filter(None, rendered)), path
        compared += 1
    assert compared > 30
