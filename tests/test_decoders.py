import json
import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parserig.core.parses import Page
from parserig.models import granite_docling
from parserig.models.decoding.html import html_to_markdown
from parserig.models.decoding.loops import loops, loops_in_words, without_loop
from parserig.models.decoding.otsl import otsl_to_markdown
from parserig.models.decoding.regions import read_regions
from parserig.models.decoding.text import without_fence
from parserig.models.decoding.written import tidied
from parserig.models.saved.web_page import web_page_to_markdown
from parserig.serving.chat.replies import without_thinking
from tests.support import without_collection

BOX = "<loc_50><loc_100><loc_250><loc_200>"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<h2>Loss <br>history</h2><p>a_b * $5 &amp; <b>AT&T </b>x</p>", "## Loss history\n\na_b * $5 & **AT&T** x"),
        ('<input type="checkbox" checked>Yes <input type=radio>No', "[x] Yes [ ] No"),
        ('<input type="checkbox" checked="false" value="Rent"/>', "[ ] Rent"),
        ('Name:<input type="text" value="A. <Reyes>">', "Name: A. &lt;Reyes>"),
        ("<select><option>A<option selected>B</select><textarea>note", "[ ] A [x] B note"),
        ("pay <del>4<s>5</s></del><u>30</u> m<sup>2</sup>", "pay ~~45~~<u>30</u> m<sup>2</sup>"),
        ('<span style="text-decoration: line-through">old</span>', "~~old~~"),
        ("<div><del><p>one</p><p>two<br>three</p></del></div>", "~~one~~\n\n~~two~~\n~~three~~"),
        ("<del><ul><li>one</li></ul></del>", "- ~~one~~"),
        ('<math>a<b_1</math> so <math display="block">\\frac{x}{2}</math>', "$a<b_1$ so\n\n$$\\frac{x}{2}$$"),
        ("<p><math>x</p><p>next</p>", "$x$\n\nnext"),
        ('<img alt="A red stamp"/><p>PAID</p>', "![A red stamp]()\n\nPAID"),
        ('<a href="#">1</a> <a href="https://example.com">site</a>', "1 [site](https://example.com)"),
        ("<ul><li>• one<ul><li>-5</li></ul></li></ul>", "- one\n  - -5"),
        ('<ol start="4"><li>x<li>7. y<li>(b) z</ol>', "4. x\n5. 7. y\n6. (b) z"),
        ("<ol><li>7. y<li>8. z</ol><ol><li>1) x</ol>", "7. y\n8. z\n\n1) x"),
        (
            '<ol type="a"><li>(a) x<li>B. Lee</ol><ol style="list-style-type: none"><li>(c) z',
            "(a) x\nb. B. Lee\n\n- (c) z",
        ),
        ("<ol><li>J. Smith<li>• Lee<li>2.5 mg</ol>", "1. J. Smith\n2. • Lee\n3. 2.5 mg"),
        ("<ul><li>○ Single<li>● Married</ul>", "- ○ Single\n- ● Married"),
        ("<math>10<sup>6</sup> <b>x</b><br>\\alpha<i>y</i></math>", "$10^{6} x \\alpha y$"),
        ("<math><del>45</del>30</math> <math>a<b and c>d</math>", "$\\cancel{45}30$ $a< b and c>d$"),
        ("<math><mfrac><msup><mn>10</mn><mn>6</mn></msup><mi>n</mi></mfrac></math>", "$\\frac{10^{6}}{n}$"),
        ("<math><input type=checkbox checked>x<input value=7></math>", "$[x] x 7$"),
        ("<code>cp &lt;input&gt; *.a *.b</code> <code><b>x</b>`</code>", "`cp <input> *.a *.b` <code>**x**`</code>"),
        ("<p>2*3*4 __init__</p><p>Name* Date* ____</p>", "2\\*3\\*4 \\_\\_init\\_\\_\n\nName* Date* ____"),
        ("<h1>Lot #</h1><p>&gt; 5<br># of units</p><p>[1]: Lee", "# Lot \\#\n\n\\> 5\n\\# of units\n\n\\[1]: Lee"),
        ("<kbd>Ctrl</kbd>+C at <address>, <in-file> &amp;copy;", "Ctrl+C at &lt;address>, &lt;in-file> &amp;copy;"),
        ("<p>2*3 <u>or</u> 4*5</p><p><i>6*7</i></p><b>Name*</b>", "2\\*3 <u>or</u> 4\\*5\n\n*6\\*7*\n\n**Name***"),
        ("<chem>C[C@H](N)C</chem> <math>x<sup>2</math> a<wbr>b", "`C[C@H](N)C` $x^{2}$ ab"),
        ("<ul><li><table><tr><th>A</table><li>b</ul>", "- | A |\n  | --- |\n\n- b"),
        ("<p>AT&amp;T; jo_lee@example.com __12__</p>", "AT&T; jo_lee@example.com \\_\\_12\\_\\_"),
        ("<pre><title>A</title></pre>", "```\n<title>A</title>\n```"),
        ("<table><tr><th>2*3*4<th>n&lt;k", "<table>\n<tr><th>2*3*4</th><th>n&lt;k</th></tr>\n</table>"),
        ('<ol type="I" start="4"><li>x</ol><ol type="a"><li>y</ol>', "IV. x\n\na. y"),
        ("<pre>if a < b:\n    go()</pre>", "```\nif a < b:\n    go()\n```"),
        ("before<div>in</div>after </body></html>end", "before\n\nin\n\nafter end"),
        ("<p>To <jo@example.com>, <Your Name>, x <y</p>", "To <jo@example.com>, &lt;Your Name>, x <y"),
        ('<p>kept</p><div data-bbox="12 3', "kept"),
        ('<p>kept</p><img alt="A chart of', "kept\n\n![A chart of]()"),
        (
            "<table><tr><th>A<th>B<tr><td>1<br>2<td><input type=radio checked>",
            "| A | B |\n| --- | --- |\n| 1<br>2 | [x] |",
        ),
        (
            '<table><caption>Fee</caption><tr><td colspan="2"><s>9</s></td></tr><tr><td>a|b</td><td></td></tr></table>',
            'Fee\n\n<table>\n<tr><td colspan="2"><del>9</del></td></tr>\n<tr><td>a|b</td><td></td></tr>\n</table>',
        ),
        ("<div><table><tr><td>1</div><div>after</div>", "<table>\n<tr><td>1</td></tr>\n</table>\n\nafter"),
        ('<table><tr><td rowspan="' + "9" * 5000 + '">1', "<table>\n<tr><td>1</td></tr>\n</table>"),
        ("a\0b\ud800c", "a\ufffdb\ufffdc"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_html_becomes_markdown(html, expected):
    assert html_to_markdown(html) == expected


TAGS = ["div", "p", "b", "del", "ul", "ol", "li", "table", "tr", "td", "th", "caption", "pre", "code", "math", "h1"]
TAGS += ["a", "select", "option", "textarea", "span", "br", "hr", "input", "img", "script", "title", "body", "col"]
TAGS += ["sup", "msup", "mfrac", "mi", "kbd", "address"]


@settings(max_examples=300)
@given(st.lists(st.tuples(st.sampled_from(["", "", "/"]), st.sampled_from(TAGS)), max_size=30))
def test_no_arrangement_of_tags_loses_or_doubles_a_word(tags):
    html = "".join(f"<{slash}{tag}>w{number}w" for number, (slash, tag) in enumerate(tags))
    assert sorted(map(int, re.findall(r"w(\d+)w", html_to_markdown(html)))) == list(range(len(tags)))


@pytest.mark.parametrize("opening", ["<div>", "<b>", "<ul><li>", "<table><tr><td>"])
def test_text_survives_any_depth(opening):
    assert re.findall("deep|last", html_to_markdown(opening * 3000 + "deep" + "</div>" * 3000 + "last")) == [
        "deep",
        "last",
    ]


def test_otsl_spans_become_html_spans():
    grid = "<ched>A<lcel><ched>B<nl><ucel><xcel><fcel>1 < 2<nl><fcel>x<ecel><ucel><nl>"
    assert otsl_to_markdown(grid).split("\n")[1:-1] == [
        '<tr><th rowspan="2" colspan="2">A</th><th>B</th></tr>',
        '<tr><td rowspan="2">1 < 2</td></tr>',
        "<tr><td>x</td><td></td></tr>",
    ]
    assert otsl_to_markdown("<ched>A<ched>B<nl><fcel>1<fcel>2") == "| A | B |\n| --- | --- |\n| 1 | 2 |"
    assert "<td></td><td>x</td><td>y</td>" in otsl_to_markdown("<ucel><fcel>x<lcel>y<nl>")


def test_doctags_keep_states_lists_and_stray_text_and_count_what_is_wrong():
    page = Page(100, 200)
    granite_docling.fill(
        f"<doctag><title>{BOX}Lease</title>stray<checkbox_selected>{BOX}Pets</checkbox_selected>"
        f"<ordered_list><list_item>{BOX}Keys</list_item></ordered_list><code>{BOX}<_C++_>a<b;</code>"
        f"<inline>{BOX}<text>Area</text><formula>x^2</formula></inline><marginalia>{BOX}<Name></marginalia>"
        "<text><loc_9><loc_9><loc_1><loc_1>backwards</text><text><loc_1><loc_",
        page,
    )
    written = ["# Lease", "stray", "[x] Pets", "1. Keys", "```c++\na<b;\n```", "Area $x^2$", "&lt;Name>", "backwards"]
    assert page.markdown.split("\n\n") == written
    assert (page.blocks[0].label, page.blocks[0].bbox) == ("heading", (10, 40, 50, 80))
    assert (len(page.blocks), page.bad_boxes, page.unknown_labels) == (6, 2, 1)


def test_an_ordered_list_of_doctags_counts_on_after_a_list_within_it():
    page, item = Page(1, 1), f"<list_item>{BOX}%s</list_item>"
    inner = f"<unordered_list>{item % '● b'}</unordered_list>"
    granite_docling.fill(f"<ordered_list>{item % 'J. Lee'}{inner}{item % '2.5 mg'}</ordered_list>", page)
    assert page.markdown.split("\n\n") == ["1. J. Lee", "- ● b", "2. 2.5 mg"]


def test_a_web_page_keeps_the_powers_in_its_formulas():
    mathml = "<semantics><msup><mn>10</mn><mn>6</mn></msup><annotation>10^6</annotation></semantics>"
    assert web_page_to_markdown(f"<p><math>{mathml}</math> <math>m<sup>2</sup></math>") == "$10^{6}$ $m^{2}$"


@pytest.mark.parametrize(
    "printed",
    [
        "Run convert <input> <input-file> <input file> <INPUT>",
        'Write `<input type="checkbox" checked>` or ``<input value="`">`` in a `<table>`.',
        'Markup:\n\n```html\n<table>\n<input value="x">\n```',
        'Markup:\n\n~~~\n<input value="cut off">',
        'An \\<input type="text"> tag',
    ],
)
def test_a_printed_tag_is_kept_while_a_field_beside_it_is_read(printed):
    assert tidied(f'` <input checked type=radio>A\n<input value="B">\n\n{printed}') == f"`  [x] A\n B \n\n{printed}"


def test_backticks_for_apostrophes_hide_no_tick():
    assert tidied("O`Neil <input type=checkbox checked> D`Arcy") == "O`Neil  [x]  D`Arcy"


def region_text(source, category="Text"):
    (region,), _ = read_regions(f'[{{"bbox": [1, 1, 9, 9], "category": "{category}", "text": "{source}"}}]')
    return region.text


LATEX = [r"\frac{a}{b}", r"\times", r"\beta", r"\nu", r"\neq", r"\to", r"\rho", r"\text{kg}", r"\right)", r"\alpha"]
LATEX += [r"\underline{x}", r"\bar{x}", r"\nabla", r"\,", r"\{", "x^2", "7"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(LATEX), min_size=1, max_size=5).map(" ".join), st.sampled_from(["$", "$$", ""]))
def test_latex_in_a_region_is_kept_whether_or_not_its_backslashes_are_doubled(latex, dollars):
    text = f"Let\nus set {dollars}{latex}{dollars}\nnext" if dollars else latex
    for source in (json.dumps(text)[1:-1], text.replace("\n", "\\n")):
        assert region_text(source, "Text" if dollars else "Formula") == text


@pytest.mark.parametrize(
    "text",
    [
        "From $5\ne.g. $6\tto go",
        "$$\nu = 1\n$$",
        "$$\\sum x\nu \\\\ 1$$",
        "Preço R$10,00\ne frete R$ 5",
        "5$\ne.g. 6$ each",
        "Desk\text. 55, see\neq. 5",
        "a\nnot\trho\r\nb",
        "C:\\new\\bin",
        "Cost ($)\nless tax ($)\nmid-year\textra",
    ],
)
def test_real_newlines_and_tabs_in_a_region_stay(text):
    assert region_text(json.dumps(text)[1:-1]) == text


def test_a_reply_that_doubles_its_backslashes_means_the_newlines_in_every_formula():
    texts = ["$$\\alpha = 1$$", "$$\na = 1\nu = 2\ne = 3\n$$"]
    regions, _ = read_regions(json.dumps([{"category": "Formula", "text": text} for text in texts]))
    assert [region.text for region in regions] == texts


def test_rows_and_stray_commands_in_a_region_keep_their_backslashes():
    for text in (
        r"$$\begin{matrix} 1 \\ 2 \end{matrix}$$",
        r"$$\begin{cases}1\\xy\end{cases}$$",
        r"3 \times 4 \textbf{m} \(\nu \to 1\)",
    ):
        assert region_text(text) == text


@settings(max_examples=200)
@given(st.text("ab", max_size=9), st.text("ab<", min_size=1, max_size=14), st.integers(1, 20), st.integers(0, 52))
def test_the_loop_rule_is_the_makers(head, unit, repeats, tail):
    theirs = pytest.importorskip("chandra.model.util").detect_repeat_token
    reply = head + unit * repeats + "".join(map(chr, range(200, 200 + tail)))
    assert loops(reply) == (theirs(reply) or (len(reply) > 50 and theirs(reply, cut_from_end=50)))


def test_trimming_keeps_one_turn_and_what_follows():
    assert without_loop("<p>Total: " + "no fee, " * 90 + "</p></div>") == "<p>Total: no fee, </p></div>"
    long_unit = "".join(f"<text>line {number}</text>" for number in range(40))
    assert without_loop("Head" + long_unit * 9) == "Head" + long_unit
    assert without_loop("Head" + long_unit * 2) == "Head" + long_unit * 2


def test_empty_cells_and_blank_lines_are_no_loop_of_words():
    for reply in ("Sign: " + "_" * 200, "<fcel>1" + "<ecel>" * 60, "| Fees |" + " 0.00 |" * 12):
        assert loops(reply) and not loops_in_words(reply)
    assert loops_in_words("!" * 200)
    assert loops_in_words("".join(f"<text><loc_{number}>Amount due</text>" for number in range(30)))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("<think>hm</think>\n```markdown\n# A\n```\n", "# A"),
        ("hm</think>A", "A"),
        ("<think>never ends", ""),
        ("```\nA\n```", "A"),
        ("```markdown\nA\n```sh\nls\n```\n```", "A\n```sh\nls\n```"),
        ("```markdown\ncut o", "cut o"),
        ("```python\nx = 1\n```", None),
        ("```\nls\n```\nthen\n```\npwd\n```", None),
    ],
)
def test_thinking_and_only_an_outer_fence_are_removed(reply, expected):
    assert without_fence(without_thinking(reply)) == (reply if expected is None else expected)


@pytest.mark.parametrize(
    "unit",
    [
        "<",
        '<a x="',
        "<p ",
        "<b><div></i>",
        "<td>x",
        "<ul><li>x<br>",
        "<div>x</div>",
        " ",
        "`",
        "<key_1><link_1>",
        *("<math>", "<math><b>", "*a ", " _a", "_a", "[", " #", "``a", "```\n", "<input ", "$a\\n", "\\(a", "$ ", "\\"),
        "<fcel>x<lcel><nl>",
    ],
)
def test_decoding_takes_linear_time(unit):
    @without_collection()
    def seconds(repeats):
        reply = unit * repeats
        started = time.process_time()
        html_to_markdown(reply)
        granite_docling.fill(reply, Page(1, 1))
        without_loop(without_fence(reply))
        loops_in_words(reply)
        tidied(f"<{reply}")
        read_regions(f'[{{"text": "{reply}"}}]')
        return time.process_time() - started

    # Quadratic time would give 100.
    assert seconds(5000) < 30 * seconds(500) + 0.1
