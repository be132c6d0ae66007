"""Word files and truths for the redline tests. All their text is fictitious."""

import re
from pathlib import Path

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from parserig.corpus.redline import office
from parserig.corpus.redline.package import Package
from parserig.corpus.redline.revisions import read_contract
from parserig.eval.redline_track.alignment import TrueText
from parserig.eval.redline_track.strikes import score_strikes
from parserig.eval.redline_track.truth import Span, TrueParagraph, Truth

needs_libreoffice = pytest.mark.skipif(not office.is_installed(), reason="needs LibreOffice (soffice)")

_EDIT = re.compile(r"(\[-.*?-\]|\{\+.*?\+\})")


def by(author="Ann", day=1):
    return f'w:id="{day}" w:author="{author}" w:date="2030-01-0{day}T00:00:00Z"'


def run(text, tag="t", properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:{tag} xml:space="preserve">{text}</w:{tag}></w:r>'


def runs(text):
    """`[-x-]` is deleted and `{+x+}` inserted. `{+[-x-]+}` is inserted by one author and deleted by the next."""

    def tracked(part):
        if part.startswith("{+[-"):
            return f"<w:ins {by()}><w:del {by('Bob', 2)}>{run(part[4:-4], 'delText')}</w:del></w:ins>"
        if part.startswith("{+"):
            return f"<w:ins {by()}>{run(part[2:-2])}</w:ins>"
        return f"<w:del {by()}>{run(part[2:-2], 'delText')}</w:del>" if part.startswith("[-") else run(part)

    return "".join(map(tracked, filter(None, _EDIT.split(text))))


def paragraph(text, style="Normal", mark=""):
    properties = f'<w:pPr><w:pStyle w:val="{style}"/><w:rPr>{mark and f"<w:{mark} {by()}/>"}</w:rPr></w:pPr>'
    return f"<w:p>{properties}{text if text.startswith('<') else runs(text)}</w:p>"


def table(*rows):
    """A row is a list of cell texts, or its XML."""
    cells = (
        row if isinstance(row, str) else f"<w:tr>{''.join(f'<w:tc>{paragraph(each)}</w:tc>' for each in row)}</w:tr>"
        for row in rows
    )
    grid = '<w:gridCol w:w="3000"/>' * 2
    return f"<w:tbl><w:tblGrid>{grid}</w:tblGrid>{''.join(cells)}</w:tbl>"


def element(xml):
    others = 'xmlns:v="urn:schemas-microsoft-com:vml" '
    others += 'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    return parse_xml(f"<w:body {nsdecls('w', 'r', 'wp', 'a', 'pic')} {others}>{xml}</w:body>")[0]


def document(*blocks):
    made = docx.Document()
    for block in blocks:
        made.element.body[-1].addprevious(element(block if block.startswith("<") else paragraph(block)))
    return made


def saved(made, path="contract.docx"):
    made.save(path)
    return Path(path)


def contract(*blocks):
    return read_contract(Package.open(saved(document(*blocks))))


def truth(*paragraphs):
    """A paragraph is its text with edits, or (place, text)."""

    def span(part):
        state = {"[-": "deleted", "{+": "inserted"}.get(part[:2])
        return Span(part[2:-2], state) if state else Span(part)

    placed = (("body", each) if isinstance(each, str) else each for each in paragraphs)
    return Truth([TrueParagraph([*map(span, filter(None, _EDIT.split(text)))], place) for place, text in placed])


def strikes(true, parse):
    return score_strikes(TrueText(true), parse)


def fates(true, parse, state="deleted"):
    return [span.fate for span in strikes(true, parse).spans if span.state == state]


def assert_self_checks(true, oracle, blind, accepted):
    marked, unmarked, applied, empty = (strikes(true, view).tally for view in (oracle, blind, accepted, ""))
    assert marked.spans_struck == marked.spans
    assert marked.struck == marked.struck_rightly == marked.deleted == marked.deleted_and_struck
    assert (unmarked.struck, unmarked.spans_leaked) == (0, marked.spans)
    assert (applied.struck, applied.spans_leaked, applied.spans_safe) == (0, 0, marked.spans)
    assert [each.live_and_unstruck for each in (marked, unmarked, applied)] == [marked.live] * 3
    assert (empty.spans_safe, empty.live_and_unstruck) == (0, 0)
