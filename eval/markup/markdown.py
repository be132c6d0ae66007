"""Markdown as parsers write it: CommonMark, but a table needs no rule, and bold may start or end with a space."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from parserig.eval.markup.draft import BLOCK, CELL, ENDS, HIDDEN, ITEM, LINE, ROW, Draft, Mark, Trace, hidden, literal

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

_FENCE = re.compile(r"\n {0,3}(?P<fence>```++|~~~++) *+(?P<language>[^\n`~]*+)(?=\n)")
_NOTATIONS = ("markdown", "md", "html", "latex", "tex", "json", "xml")
# Keys in lower case tell a tool's metadata from a printed form between two rules.
_FRONT_MATTER = re.compile(r"[\s\0]*+(--- ?\n(?:[a-z_][a-z0-9_]*+:[^\n]*+\n(?:[ -] [^\n]*+\n)*+)++--- ?)(?=\n)")
_CODE_SPAN = re.compile(r"`(?<![\\`]`)(`?+)(?! )([^`|\n]++)(?<! )`\1(?!`)")
_PICTURE_DATA = re.compile(r";base64,[A-Za-z0-9+/=]++")

_LINE_START = re.compile(
    r"""\n(?![^-\n *+>=_{\d])(?:
        (?P<blank>\ *+)(?=\n)
      | (?P<page>\{\d++\}-{8,}+|-{3,}+\ ?(?i:(?:end\ of\ )?page[\ =]?(?:\d++|break))\ ?-{3,}+)\ *+(?=\n)
      | (?P<rule>\ *+(?:[-*_=]\ *+){3,}+)(?=\n)
      | (?P<quote>\ *+(?:>(?!\ ?[=$\d])\ *+)++)(?P<quoted_bullet>[-*+]\ )?
      | (?P<bullet>\ *+[-*+]\ )
      | \ *+(?P<number>\d{1,3})[.)]\ )""",
    re.VERBOSE,
)
_ROW = r"[^\n|]*+\|[^\n]*+"
_RULE = r"(?=[^\n|]*+\|)[ |:]*+-[ |:-]*+"
_TABLE = re.compile(rf"\n(?: *+\|[^\n]*+(?:\n *+\|[^\n]*+)*+|{_ROW}\n{_RULE}(?=\n)(?:\n{_ROW})*+)(?:(?<!\|)\n)?")
_RULE_ROW = re.compile(_RULE)
_HEADING = re.compile(rf"#(?<=[\n{BLOCK}]#)#{{0,5}} (?P<title>[^\n{ENDS}]*+)(?P<end>\n?)")

_BOLD = re.compile(rf"\*\*(?!\*)((?:[^*{ENDS}]++|\*(?!\*))++)\*\*")
_FOOTNOTE = re.compile(r"\[\^(\w{1,8})\]:?")
# Where a link, an image or emphasis may be. Each starts with a fixed character, which is quick to find.
_INLINE_SIGNS = [
    (sign, re.compile(pattern))
    for sign, pattern in (
        ("*", r"\*[^\s*]"),
        ("_", r"_(?<![^\W_]_)[^\s_]"),
        ("](", r"\]\("),
        ("<", r"<[^\s<>@:]++[@:]"),
    )
]
_TIMES = re.compile(r"\*(?<=\d\*)(?=\d)")


def _fenced(draft: Draft) -> Iterator[tuple[int, int, str]]:
    """A fence around a whole page is only a wrapper. What a fence calls Markdown or HTML is read as that."""
    text, pairs, opening = draft.text, [], None
    for line in _FENCE.finditer(text):
        if opening is None:
            opening = line
        elif line["fence"].startswith(opening["fence"]) and not line["language"]:
            pairs.append((opening, line.start(), line.end()))
            opening = None
    is_cut_off = opening is not None and " " not in opening["language"].strip()
    if opening and is_cut_off:
        pairs.append((opening, len(text) - 1, len(text) - 1))
    edges = [0, *(edge for first, _, end in pairs for edge in (first.start(), end)), len(text)]
    is_wrapped = not any(text[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True))
    for first, last, end in pairs:
        content = text[first.end() : last]
        if is_wrapped:
            fences = (first.start() + 1, first.end()), (min(last + 1, end), end)
            draft.traces += [Trace(*fence, "wrapper") for fence in fences]
        elif first["language"].strip().lower() in _NOTATIONS:
            draft.traces.append(Trace(first.start() + 1, end, "listing"))
        elif last < end:
            content = literal(content)
        yield first.start() + 1, end, BLOCK.ljust(len(first[0]) - 1, HIDDEN) + content + f"\n{BLOCK}" * (last < end)


def read_code(draft: Draft) -> None:
    """First of all, since nothing in code or metadata is markup."""
    if draft.has("```") or draft.has("~~~"):
        draft.replace(_fenced(draft))
    if front := _FRONT_MATTER.match(draft.text):
        draft.traces.append(Trace(*front.span(1), "front matter"))
        draft.replace([(*front.span(1), "")])
    if "`" in draft.text:
        draft.rewrite(_CODE_SPAN, lambda code: HIDDEN + hidden(code[1]) + literal(code[2]))
    if draft.has(";base64,"):
        draft.rewrite(_PICTURE_DATA, lambda _: "")


def _read_line_starts(draft: Draft) -> None:
    # Where the last blank line ended, and whether a list has started since.
    after_blank, in_list = 0, False

    def shown(line: re.Match[str]) -> str:
        nonlocal after_blank, in_list
        start = line.start()
        if line["number"]:
            # As in CommonMark, a wrapped line that happens to start with a number starts no list.
            if not (in_list or line.string[start - 1] == BLOCK or start in (0, after_blank) or line["number"] == "1"):
                return line[0]
            draft.kinds[start], in_list = "item", True
            return ITEM + line[0][1:]
        if line["bullet"] or line["quoted_bullet"]:
            draft.kinds[start], in_list = "item", True
            return ITEM
        if line["quote"]:
            return "\n"
        if line["page"]:
            draft.traces.append(Trace(*line.span("page"), "page break"))
        after_blank, in_list = line.end(), False
        return BLOCK

    draft.rewrite(_LINE_START, shown)


def _table(table: re.Match[str]) -> str:
    """A paragraph in a cell only starts a line. The table's last bar, or else its line feed, becomes its end."""
    rows = table[0][1:-1].replace(BLOCK, LINE).split("\n")
    for number, row in enumerate(rows):
        # Further down, a row of single dashes is data.
        if "-" in row and (number == 1 or "---" in row) and _RULE_ROW.fullmatch(row + "|"):
            rows[number] = hidden(row)
        elif number == len(rows) - 1 and table[0][-1] == "|":
            break
        elif row[-1] == "|":
            rows[number] = row[:-1] + HIDDEN
        elif (trimmed := row.rstrip(f" {HIDDEN}{LINE}"))[-1] == "|":
            rows[number] = trimmed[:-1].ljust(len(row), HIDDEN)
    return BLOCK + ROW.join(rows).replace("|", CELL) + BLOCK


def read_blocks(draft: Draft) -> None:
    def heading(line: re.Match[str]) -> str:
        draft.kinds[line.start()] = "heading"
        return BLOCK.ljust(line.start("title") - line.start(), HIDDEN) + line["title"] + BLOCK * len(line["end"])

    if "|" in draft.text:
        draft.rewrite(_TABLE, _table)
    _read_line_starts(draft)
    if "#" in draft.text:
        draft.rewrite(_HEADING, heading)


@cache
def _parser() -> "MarkdownIt":
    """markdown-it's tokens have no offsets, so each rule is made to note where it matched."""
    from markdown_it import MarkdownIt, rules_inline

    def noting(name: str, rule: Callable[["StateInline", bool], bool]) -> Callable[["StateInline", bool], bool]:
        def noted(state: "StateInline", silent: bool) -> bool:
            start = state.pos
            if not rule(state, silent):
                return False
            # An image's description is parsed again on its own, at other offsets.
            if not silent and state.src is state.env["source"]:
                state.env["matches"].append((name, start, state.pos, state.tokens[start - state.pos :], state))
            return True

        return noted

    rules = {
        "emphasis": rules_inline.emphasis.tokenize,
        "link": rules_inline.link,
        "image": rules_inline.image,
        "autolink": rules_inline.autolink,
    }
    parser = MarkdownIt("zero").enable(list(rules))
    for name, rule in rules.items():
        parser.inline.ruler.at(name, noting(name, rule))
    # Joining would put the text before it into the emptied token of a paired delimiter.
    parser.inline.ruler2.disable("fragments_join")
    # Nothing is rendered, so any address will do as it is.
    vars(parser).update(normalizeLink=str, validateLink=lambda _: True)
    return parser


def _inline_markup(draft: Draft, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The stretches of one block that are the markup of links, images and emphasis."""
    # Other markup stands beside a delimiter as punctuation would. Between digits a star multiplies.
    source = _TIMES.sub(".", draft.text[start:end].replace(HIDDEN, "."))
    parser, matches = _parser(), list[tuple[str, int, int, list["Token"], "StateInline"]]()
    parser.inline.parse(source, parser, {"source": source, "matches": matches}, [])
    for name, first, last, tokens, state in matches:
        if name == "emphasis":
            paired = (token.type != "text" or not token.content for token in tokens)
            yield from ((at, at + 1) for at, is_paired in enumerate(paired, start + first) if is_paired)
            continue
        label = first + 1 + (name == "image")
        after = last - 1 if name == "autolink" else parser.helpers.parseLinkLabel(state, label - 1)
        yield from ((start + first, start + label), (start + after, start + last))
        if name == "image":
            draft.marks.append(Mark(start + label, start + after, "image", "markdown"))
            draft.traces.append(Trace(start + after + 2, start + last - 1, "image path"))


def read_links_and_emphasis(draft: Draft) -> None:
    if draft.has("[^"):
        draft.rewrite(_FOOTNOTE, lambda note: draft.unwrap(note, 1, "superscript", "markdown"))
    if draft.has("**"):
        draft.rewrite(_BOLD, lambda bold: HIDDEN * 2 + bold[1])
    text, markup, end = draft.text, list[tuple[int, int]](), 0
    signs = (found.start() for sign, pattern in _INLINE_SIGNS if draft.has(sign) for found in pattern.finditer(text))
    for place in sorted(signs):
        if place >= end:
            start = max(end, *(text.rfind(edge, end, place) + 1 for edge in ENDS))
            end = draft.end_of_block(place)
            markup += _inline_markup(draft, start, end)
    draft.replace((start, end, "") for start, end in sorted(markup))
