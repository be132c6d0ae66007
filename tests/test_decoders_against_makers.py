"""The law of the decoders: no word, digit or tick that the maker's own decoder keeps is lost or changed by ours.

Both sides are rendered, so an escape or a choice of notation makes no difference, but text that markup swallows does.
"""

import json
import re
from collections import Counter
from html import escape

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image

from parserig.core.parses import Page
from parserig.models import chandra, granite_docling
from parserig.models.decoding.docling_json import docling_pages
from tests.support import shared_data

chandra_output = pytest.importorskip("chandra.output")
docling = pytest.importorskip("docling_core.types.doc")

# The makers write link definitions and indented code by accident, which adds words.
RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable(["reference", "code"])
# Each item keeps the number that it was written with.
RENDERER.add_render_rule("list_item_open", lambda _, tokens, place, *__: f"<li>{tokens[place].info} ")
TOKEN = re.compile(r"\[[x ]\]|[●○◉◦■□☐☑☒✓✗]|[^\W_]+")
PRINTED = [
    *(
        "Total",
        "due",
        "Müller",
        "东京",
        "J. Smith",
        "A. Reyes",
        "iv. drip",
        "(a) rent",
        "(12) units",
        "2.5 mg",
        "1.2.3",
    ),
    *("$1,250.00", "-5", "50%", "2*3*4", "a_b", "__init__", "AT&T", "&copy;", "x < y", "> 5", "<input>", "<in-file>"),
    *("<Your Name>", "# of units", "Lot #", "[1]: Smith", "a|b", "C:\\temp", "● Married", "○ Single", "■ Own", "☑ Yes"),
    *("☐ No", "✓", "◦ maybe", "n<k", "<jo@example.com>", "7. Term", "2019) cited", "* Required", "- 40", "~5"),
]
BOX = "<loc_10><loc_20><loc_400><loc_60>"


def shown(markdown):
    """The tokens that a person would see, with the numbers of lists."""
    root = lxml.html.fragment_fromstring(RENDERER.render(markdown), create_parent=True)
    for element in root.iter():
        if element.tag == "input":
            is_box = element.get("type") in ("checkbox", "radio")
            element.text = ("[x]" if "checked" in element.attrib else "[ ]") if is_box else element.get("value")
        elif element.tag in ("img", "a") and not element.get("href", "").startswith("mailto:"):
            element.text = f"{element.get('alt') or element.get('href') or ''} {element.text or ''}"
        if element.tag not in ("b", "strong", "i", "em", "u", "s", "del", "span", "abbr", "kbd"):
            element.text, element.tail = f" {element.text or ''}", f" {element.tail or ''}"
    return Counter(TOKEN.findall("".join(root.itertext())))


def assert_nothing_lost(theirs, ours):
    assert not shown(theirs) - shown(ours), f"the maker's:\n{theirs}\n\nours:\n{ours}"


def decoded(fill, reply):
    fill(reply, page := Page(1, 1))
    return page.markdown


def joined(parts, most=3, separator=" "):
    return st.lists(parts, min_size=1, max_size=most).map(separator.join)


def within(tags, content):
    return st.builds(lambda tag, inner: f"<{tag}>{inner}</{tag.split()[0]}>", st.sampled_from(tags), content)


printed = joined(st.sampled_from(PRINTED))

FORMULAS = [
    "\\frac{a}{b} \\times 2",
    "x<sup>2</sup>",
    "H<sub>2</sub>O",
    "<b>v</b> = 3",
    "a &lt; b",
    "p<br>q",
    "n_1 + 7",
]
FIELDS = ['<input type="checkbox" checked>', '<input type="radio"/>', '<input type="text" value="K. Osei">', "<br>"]
html_text = printed.map(escape)
html_inline = joined(
    html_text
    | within(["b", "i", "u", "del", "sup", "sub", "span", "code", "kbd", 'a href="https://example.com/p1"'], html_text)
    | within(["math"], st.sampled_from(FORMULAS))
    | st.sampled_from([*FIELDS, "W<abbr>2</abbr>G"])
)
html_block = st.recursive(
    within(["p", "h2", "div", "blockquote"], html_inline)
    | within(['math display="block"'], st.sampled_from(FORMULAS))
    | within(["table"], joined(within(["tr"], joined(within(["td", "th", 'td colspan="2"'], html_inline))))),
    lambda block: within(
        ["ul", "ol", 'ol start="9"', 'ol style="border: none"'],
        joined(within(["li"], html_inline | st.builds("{}{}".format, html_inline, block))),
    ),
    max_leaves=3,
)
CHANDRA_LABELS = ["Text", "Form", "List-Group", "Table", "Page-Header", "Page-Footer", "Equation-Block"]
chandra_replies = joined(
    within(
        [f'div data-bbox="1 1 900 90" data-label="{label}"' for label in CHANDRA_LABELS],
        joined(html_block | within(["pre"], html_text), 2),
    )
)


def by_chandra(reply):
    markdown = chandra_output.parse_markdown(reply, include_headers_footers=True)
    # It names a file for each picture, and lets a table in a list run on into the next item.
    return re.sub(r"[0-9a-f]{32}_\d+_img\.webp", "", markdown).replace("</table>", "</table>\n\n")


@settings(max_examples=300)
@given(chandra_replies)
def test_chandra_loses_nothing_that_its_maker_keeps(reply):
    assert_nothing_lost(by_chandra(reply), decoded(chandra.fill, reply))


def test_chandra_loses_nothing_of_real_replies():
    replies = [path.read_text() for path in shared_data("replies/chandra2").glob("*.html")]
    assert len(replies) == 3
    for reply in replies:
        assert_nothing_lost(by_chandra(reply), decoded(chandra.fill, reply))


def tagged(tags, content):
    return within(tags, content.map(lambda inner: BOX + inner))


def otsl(rows):
    return "".join("".join(row) + "<nl>" for row in rows)


otsl_cell = st.builds("<{}>{}".format, st.sampled_from(["fcel", "ched", "rhed", "srow"]), printed) | st.just("<ecel>")
otsl_grid = st.lists(st.tuples(otsl_cell, otsl_cell | st.just("<lcel>")), min_size=1, max_size=3).map(otsl)
doctags_note = st.just("") | tagged(["caption", "footnote"], printed)
TEXT_TAGS = ["text", "title", "section_header_level_2", "page_header", "page_footer", "footnote", "caption"]
doctags_replies = joined(
    tagged([*TEXT_TAGS, "checkbox_selected", "checkbox_unselected"], printed)
    | tagged(["code"], printed.map("<_C++_>list<_Tp_> {}".format))
    | tagged(["formula"], st.just("\\frac{a_1}{2} < b"))
    | within(["ordered_list", "unordered_list"], joined(tagged(["list_item"], printed)))
    | tagged(["otsl"], st.builds("{}{}".format, otsl_grid, doctags_note))
    | tagged(["chart"], st.builds("<bar_chart>{}{}".format, otsl_grid, doctags_note))
    | tagged(["picture"], doctags_note)
    # The maker says that it can't restore the spaces between several runs.
    | tagged(["inline"], within(["text", "code"], st.sampled_from(["Area", "x2", "7"])))
    | tagged(
        ["key_value_region"], st.builds("<key_0>{}<link_1></key_0><value_1>{}</value_1>".format, printed, printed)
    ),
    most=4,
    separator="\n",
).map("<doctag>{}</doctag>".format)


def document_of(doctags):
    pages = docling.DocTagsDocument.from_doctags_and_image_pairs([doctags], [Image.new("RGB", (50, 50))])
    return docling.DoclingDocument.load_from_doctags(pages)


def by_docling(document):
    layers = {docling.ContentLayer.BODY, docling.ContentLayer.FURNITURE}
    # It leaves asterisks bare, which would make 234 of 2*3*4.
    return document.export_to_markdown(included_content_layers=layers).replace("2*3*4", "2\\*3\\*4")


def from_json(document):
    return "\n\n".join(page.markdown for page in docling_pages(json.dumps(document.export_to_dict())).values())


def assert_docling_loses_nothing(doctags):
    document = document_of(doctags)
    # The maker repeats a merged cell in each of its columns, and capitalises a picture's class.
    merged = (cell for table in document.tables for cell in table.data.table_cells)
    is_merged = "<lcel>" in doctags or any(cell.row_span > 1 for cell in merged)
    # "Other" is its word for a picture of no class.
    theirs = shown(by_docling(document).replace("<!-- image -->\n\nOther", "").lower())
    for ours in (decoded(granite_docling.fill, doctags), from_json(document)):
        lost = theirs.keys() - shown(ours.lower()).keys() if is_merged else theirs - shown(ours.lower())
        assert not lost, f"the maker's:\n{by_docling(document)}\n\nours:\n{ours}"


@settings(max_examples=200)
@given(doctags_replies)
def test_doctags_and_docling_json_lose_nothing_that_their_maker_keeps(reply):
    assert_docling_loses_nothing(reply)


@settings(max_examples=100)
@given(
    st.lists(
        st.tuples(
            printed,
            st.sampled_from([None, "", "-", "b)", "12."]),
            st.sampled_from([None, "bold", "italic", "strikethrough", "underline"]),
            st.sampled_from([None, "https://example.com/p1"]),
        ),
        max_size=4,
    ),
    st.booleans(),
)
def test_docling_json_keeps_markers_formats_and_links(items, enumerated):
    document, group = docling.DoclingDocument(name="d"), None
    for text, marker, flag, link in items:
        styled = {"formatting": flag and docling.Formatting(**{flag: True}), "hyperlink": link}
        if marker is None:
            group = None
            document.add_text(docling.DocItemLabel.TEXT, text, **styled)
        else:
            group = group or document.add_list_group()
            document.add_list_item(text, enumerated and not marker, marker, parent=group, **styled)
    assert_nothing_lost(by_docling(document), from_json(document))


@settings(max_examples=100)
@given(
    st.lists(st.tuples(st.sampled_from(["1", "250", " due", "non", "re ", " "]), st.sampled_from("tbuc")), max_size=5),
    st.sampled_from(["1.10.0", "1.11.0"]),
)
@pytest.mark.filterwarnings("ignore:Document uses schema version")
def test_docling_json_joins_the_runs_of_a_line_as_its_version_says(runs, version):
    document = docling.DoclingDocument(name="d")
    line = document.add_inline_group()
    for text, kind in runs:
        if kind == "c":
            document.add_code(text.strip() or "x", parent=line)
        else:
            formatting = docling.Formatting(bold=kind == "b", underline=kind == "u")
            document.add_text("text", text, formatting=formatting, parent=line)
    saved = document.export_to_dict() | {"version": version}
    ours = docling_pages(json.dumps(saved))[1].markdown
    theirs = by_docling(docling.DoclingDocument.model_validate(saved))
    assert re.sub(r"[*`]|</?u>", "", ours).split() == re.sub(r"[*`]", "", theirs).split()


@pytest.mark.parametrize("is_header", [True, False])
def test_a_rich_cell_of_docling_shows_no_marks_or_escapes_in_either_kind_of_table(is_header):
    document = docling.DoclingDocument(name="d")
    table = document.add_table(docling.TableData(num_rows=1, num_cols=3))
    for column, (text, flag) in enumerate([("Fee", "bold"), ("45", "strikethrough"), ("> 5", None)]):
        item = document.add_text("text", text, formatting=flag and docling.Formatting(**{flag: True}), parent=table)
        rows = {"start_row_offset_idx": 0, "end_row_offset_idx": 1, "column_header": is_header}
        columns = {"start_col_offset_idx": column, "end_col_offset_idx": column + 1}
        document.add_table_cell(table, docling.RichTableCell(text=text, ref=item.get_ref(), **rows, **columns))
    root = lxml.html.fromstring(RENDERER.render(from_json(document)))
    assert [cell.text_content() for cell in root.iter("td", "th")] == ["Fee", "45", "> 5"]
    assert root.findtext(".//del") == "45" and from_json(document).startswith("|") == is_header


def test_docling_loses_nothing_of_real_replies():
    replies, results = (list(shared_data("replies").glob(pattern)) for pattern in ("doctags/*.dt", "docling/*.json"))
    assert (len(replies), len(results)) == (4, 2)
    for path in replies:
        assert_docling_loses_nothing(path.read_text())
    for document in map(docling.DoclingDocument.load_from_json, results):
        assert not shown(by_docling(document)).keys() - shown(from_json(document)).keys()
