"""The one reading of a parse: from Markdown, HTML and LaTeX to what a person would see. Everything here is pure.

Parsers mix the three notations and keep to none strictly, so no library can take a parse whole, and none gives
offsets. Each notation is therefore a step that rewrites a `Draft` in place, and asks its library what the markup
means: markdown-it-py for links and emphasis, lxml for tags, pylatexenc for macros.
"""

from parserig.eval.markup import html, latex, markdown, revisions, symbols
from parserig.eval.markup.draft import BLOCK, CELL, ROW, Draft, Mark, Trace
from parserig.eval.markup.reading import Block, Cell, Reading
from parserig.eval.markup.symbols import TICKED, UNTICKED

__all__ = ["BLOCK", "CELL", "ROW", "TICKED", "UNTICKED", "Block", "Cell", "Mark", "Reading", "Trace", "read"]


def read(source: str, inline: bool = False) -> Reading:
    """`inline` is for a single value, in which a leading `-`, `>` or `|` starts no block."""
    draft = Draft(source)
    markdown.read_code(draft)
    html.read_tags(draft)
    latex.read_math_and_macros(draft)
    html.read_entities(draft)
    if not inline:
        markdown.read_blocks(draft)
    revisions.read_diff_marks(draft)
    markdown.read_links_and_emphasis(draft)
    revisions.read_tildes(draft)
    revisions.read_strokes(draft)
    draft.finish()
    symbols.read_scripts(draft)
    symbols.read_ticks(draft)
    return Reading(draft)
