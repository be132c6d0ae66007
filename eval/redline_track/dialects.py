"""A parse reduced to pieces of text, each plain, struck or marked as inserted, whatever its notation.

No Markdown parser will do: they refuse a mark that starts mid-word, and know one dialect each.
"""

import html
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from parserig.eval.redline_track.letters import codes_of, text_of
from parserig.eval.redline_track.structured import as_tags
from parserig.models.saved.css import class_decorations, decorations

PLAIN, INSERTED, STRUCK = range(3)

_TAG_MARKS = {
    **dict.fromkeys(("del", "s", "strike"), (STRUCK, "html")),
    **dict.fromkeys(("ins", "u"), (INSERTED, "html")),
    "strikethrough": (STRUCK, "structured"),
    "underline": (INSERTED, "structured"),
}
_BLOCK_TAGS = (
    "p|div|td|th|tr|li|ul|ol|dl|dt|dd|h[1-6]|table|thead|tbody|tfoot|caption|blockquote|section|article|header|"
    "footer|figure|figcaption|pre|hr|body|html|text|heading|list|ldiv|footnote|page_header|page_footer|"
    "page_number|page_break|doclang|doctag|otsl|[felux]cel|[cr]hed|srow|nl"
)
_INLINE_TAGS = (
    "a|b|i|em|strong|span|sub|sup|font|mark|small|big|code|br|img|input|math|change|col|colgroup|center|meta|"
    r"bold|italic|content|marker|location|layer|subscript|superscript|loc_\d+"
)
_COMMAND_MARKS = {
    **dict.fromkeys(("sout", "st", "xout", "cancel", "bcancel", "xcancel", "deleted", "DIFdel", "DIFdelFL"), STRUCK),
    **dict.fromkeys(("uline", "underline", "added", "DIFadd", "DIFaddFL"), INSERTED),
}
_DECORATIONS = {"line-through": STRUCK, "underline": INSERTED}
_COMBINING_MARKS = {0x335: STRUCK, 0x336: STRUCK, 0x332: INSERTED}
# By closer: the opener, the mark, the dialect.
_DIFF_MARKS = {
    "--}": ("{--", STRUCK, "criticmarkup"),
    "++}": ("{++", INSERTED, "criticmarkup"),
    "+}": ("{+", INSERTED, "word diff"),
    "-]": ("[-", STRUCK, "word diff"),
}
_WRAPPER_LANGUAGES = ("markdown", "md", "html", "latex", "tex", "json", "xml")

_TOKEN = re.compile(
    rf"""(?=[\\<~\[\]{{}}|\n!])(?:
      (?P<escape>\\[!-/:-@\[-`{{-~])
    | (?P<hidden>\\(?:begin|end|textcolor|color|label|href|usepackage|documentclass)(?:\[[^\]\n]{{0,80}}\])?
        \{{[^{{}}\n]{{0,300}}\}} | !\[[^\[\]\n]{{0,1000}}\]\([^()\s]*\))
    | (?P<command>\\(?P<name>[A-Za-z]+)(?:(?:\[[^\]\n]{{0,80}}\])?[ ]?\{{)?)
    | (?P<enclosed><!--|<!\[CDATA\[|<(?i:style|script|title)\b[^<>]*>)
    | (?P<tag><(?P<slash>/?)(?i:(?P<block>{_BLOCK_TAGS})|(?P<inline>{"|".join(_TAG_MARKS)}|{_INLINE_TAGS}))
        (?P<attributes>\s(?:[^<>"]|"[^"\n]{{0,2000}}")*+|/)?>)
    | (?P<swap>\{{~~(?P<old>(?:(?!~>|\{{~~).){{0,20000}}+)~>(?P<new>(?:(?!~~\}}|\{{~~).){{0,20000}}+)~~\}})
    | (?P<tildes>~~+)
    | (?P<note>\[\^\w{{1,8}}\]:?)
    | (?P<opener>[\[{{])
    | (?P<closer>\](?:\{{(?P<classes>[^{{}}\n]{{0,300}}?\.(?:deletion|insertion)\b)[^{{}}\n]{{0,300}}\}}
        | (?P<target>\((?:\w+://|mailto:|\#)[^()\s]*\)))? | \}})
    | (?P<bar>\|)
    | (?P<newline>\n(?P<gap>(?=[ \t]*(?:\n|\||\#+[ ]|[-*+][ ]|\d+[.)][ ])))?)
    )""",
    re.VERBOSE | re.DOTALL,
)
_FENCE = re.compile(r"^ {0,3}(?P<fence>```+|~~~+)[ \t]*(?P<language>[^\n`~]*)$", re.MULTILINE)
_ENTITY = re.compile(r"&#?\w{1,32};")
_ATTRIBUTE = re.compile(r"""(?<![\w-])(style|class)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""", re.IGNORECASE)
_TABLE_RULE = re.compile(r"^\|?[ :]*+-++[ :]*+\|[ :|-]*+$", re.MULTILINE)


@dataclass(frozen=True)
class Marked:
    pieces: list[str]
    marks: list[int]
    # Those in which something was struck or marked as inserted.
    dialects: set[str]


def _unfenced(text: str) -> list[tuple[str, bool]]:
    """Stretches of the text, and whether each is code. A fence around a whole page is only a wrapper."""
    parts: list[tuple[str, str | None]] = []
    position, opening = 0, None
    for line in _FENCE.finditer(text):
        if opening is None:
            parts.append((text[position : line.start()], None))
            opening, position = line, line.end()
        elif line["fence"].startswith(opening["fence"]) and not line["language"].strip():
            parts.append((text[position : line.start()], opening["language"].strip().lower()))
            opening, position = None, line.end()
    parts.append((text[opening.end("fence") if opening and " " in opening["language"] else position :], None))
    is_wrapped = not any(part.strip() for part, language in parts if language is None)
    return [(part, not is_wrapped and language not in (None, *_WRAPPER_LANGUAGES)) for part, language in parts]


class _Scanner:
    """Finds the marked stretches of a text, and blanks out its markup."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._codes = codes_of(text).copy()
        self._classes = class_decorations(text)
        self._has_bare_tables = bool(_TABLE_RULE.search(text))
        self._ranges: list[tuple[int, int, int, str]] = []
        # Where paragraphs and cells end.
        self._ends: list[int] = []
        # By tag name or bracket: (start, mark, dialect) of each that is open.
        self._open: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
        self._diffs: dict[str, int] = {}
        self._strike_from: int | None = None
        self._line_start = 0
        self._unterminated: set[str] = set()

    def _cut(self, start: int, end: int) -> None:
        self._codes[start:end] = 0

    def _end_block(self, position: int) -> None:
        self._ends.append(position)
        self._diffs.pop("[-", None)
        if self._strike_from is not None:
            self._ranges.append((self._strike_from, position, STRUCK, "markdown"))
            self._strike_from = None

    def _close(self, name: str, position: int) -> int | None:
        if not self._open[name]:
            return None
        start, mark, dialect = self._open[name].pop()
        self._ranges.append((start, position, mark, dialect))
        return start

    def _tag_mark(self, name: str, attributes: str) -> tuple[int, str]:
        styled = PLAIN
        for attribute, *values in _ATTRIBUTE.findall(attributes):
            value = "".join(values)
            by_class = (word for each in value.split() for word in self._classes.get(each, ()))
            words = decorations(value) if attribute.lower() == "style" else by_class
            styled = max([styled, *(_DECORATIONS[word] for word in words)])
        return max(_TAG_MARKS.get(name, (PLAIN, "")), (styled, "css"))

    def _tag(self, token: re.Match[str]) -> None:
        name = (token["block"] or token["inline"]).lower()
        self._cut(*token.span())
        if token["block"] or name == "br":
            self._codes[token.start()] = ord("\n")
        if token["block"]:
            self._end_block(token.start())
        if token["slash"]:
            self._close(name, token.start())
        elif not token[0].endswith("/>"):
            self._open[name].append((token.end(), *self._tag_mark(name, token["attributes"] or "")))

    def _enclosed(self, token: re.Match[str]) -> int:
        """Comments and style sheets are not text, and CDATA is only text. Returns where to go on."""
        closer = {"<!--": "-->", "<![CDATA[": "]]>"}.get(token[0], "</")
        end = -1 if closer in self._unterminated else self._text.find(closer, token.end())
        if end < 0:
            self._unterminated.add(closer)
            return token.end()
        self._cut(token.start(), token.end() if closer == "]]>" else end)
        end_of_closer = max(self._text.find(">", end, end + 12) + 1, end + len(closer))
        self._cut(end, end_of_closer)
        return end_of_closer

    def _tildes(self, token: re.Match[str]) -> None:
        for _ in range(len(token[0]) // 2):
            if self._strike_from is None:
                self._strike_from = token.end()
            else:
                self._ranges.append((self._strike_from, token.start(), STRUCK, "markdown"))
                self._strike_from = None

    def _opener(self, token: re.Match[str]) -> None:
        self._open[token[0]].append((token.end(), PLAIN, ""))
        for opener, _, _ in _DIFF_MARKS.values():
            if self._text.startswith(opener, token.start()):
                self._diffs[opener] = token.start()
                break

    def _closer(self, token: re.Match[str]) -> None:
        position = token.start()
        start = self._close("{" if token[0] == "}" else "[", position)
        if start is not None and (token["classes"] or token["target"]):
            self._cut(start - 1, start)
            self._cut(*token.span())
            if token["classes"]:
                mark = STRUCK if token["classes"].endswith("deletion") else INSERTED
                self._ranges.append((start, position, mark, "pandoc"))
                self._diffs.pop("[-", None)
                return
        for closer, (opener, mark, dialect) in _DIFF_MARKS.items():
            end = position + 1 - len(closer)
            if opener in self._diffs and self._text.startswith(closer, end):
                start = self._diffs.pop(opener)
                if start + len(opener) < end:
                    self._cut(start, start + len(opener))
                    self._cut(end, position + 1)
                    self._ranges.append((start, end, mark, dialect))
                return

    def _read(self, token: re.Match[str]) -> int:
        start, end = token.span()
        match token.lastgroup:
            case "newline":
                if token["gap"] is not None or self._text.startswith(("#", "|"), self._line_start):
                    self._end_block(start)
                self._line_start = end
            case "bar" if self._has_bare_tables or self._text.startswith(("|", " |"), self._line_start):
                self._end_block(start)
            case "tildes":
                self._tildes(token)
            case "tag":
                self._tag(token)
            case "opener":
                self._opener(token)
            case "closer":
                self._closer(token)
            case "enclosed":
                return self._enclosed(token)
            case "hidden":
                self._cut(start, end)
            case "escape":
                self._cut(start, start + 1)
            case "note":
                self._cut(start, start + 2)
                self._cut(start + token[0].index("]"), end)
            case "command":
                self._cut(start, end)
                if token[0].endswith("{"):
                    self._open["{"].append((end, _COMMAND_MARKS.get(token["name"], PLAIN), "latex"))
            case "swap":
                self._cut(token.end("old"), token.start("new"))
                self._ranges.append((*token.span("old"), STRUCK, "criticmarkup"))
                self._ranges.append((*token.span("new"), INSERTED, "criticmarkup"))
        if token.lastgroup in ("tildes", "swap"):
            self._codes[start:end][self._codes[start:end] == ord("~")] = 0
        return end

    def _close_the_unclosed(self) -> None:
        self._end_block(len(self._text))
        unclosed = [each for stack in self._open.values() for each in stack]
        for opener, mark, dialect in _DIFF_MARKS.values():
            # A lone `[-` or `{+` is more likely a signed number.
            if dialect == "criticmarkup" and opener in self._diffs:
                unclosed.append((self._diffs[opener] + len(opener), mark, dialect))
        ends = np.array(self._ends)
        for start, mark, dialect in unclosed:
            self._ranges.append((start, int(ends[ends.searchsorted(start)]), mark, dialect))

    def marked(self) -> Marked:
        position = 0
        while token := _TOKEN.search(self._text, position):
            position = self._read(token)
        self._close_the_unclosed()

        depth = np.zeros((3, len(self._codes) + 1), np.int32)
        dialects = set()
        for start, end, mark, dialect in self._ranges:
            if mark and start < end:
                depth[mark, start] += 1
                depth[mark, end] -= 1
                dialects.add(dialect)
        is_open = depth[:, :-1].cumsum(axis=1) > 0
        for code, mark in _COMBINING_MARKS.items():
            if (found := np.flatnonzero(self._codes[1:] == code)).size:
                dialects.add("unicode")
                # The letter may have an accent, or another line, between itself and this one.
                behind_accent = found[(self._codes[found] >> 7 == 0x300 >> 7) & (found > 0)] - 1
                is_open[mark, np.concatenate([found, behind_accent])] = True
        shown = (self._codes != 0) & ~np.isin(self._codes, list(_COMBINING_MARKS))
        marks = np.where(is_open[STRUCK], STRUCK, is_open[INSERTED] * INSERTED)[shown]
        text = text_of(self._codes[shown])
        starts = np.flatnonzero(np.diff(marks, prepend=-1)).tolist()
        pieces = [text[start:end] for start, end in pairwise([*starts, len(text)])]
        pieces = [_ENTITY.sub(lambda entity: html.unescape(entity[0]), piece) for piece in pieces]
        return Marked(pieces, marks[starts].tolist(), dialects)


def read_marks(parse: str) -> Marked:
    """Marks nest, and struck wins. One that is never closed ends with its paragraph or cell."""
    whole = Marked([], [], set())
    for part, is_code in _unfenced(parse.replace("\r\n", "\n")):
        if part.strip():
            marked = Marked([part], [PLAIN], set()) if is_code else _Scanner(as_tags(part) or part).marked()
            whole.pieces.extend([*marked.pieces, "\n"])
            whole.marks.extend([*marked.marks, PLAIN])
            whole.dialects.update(marked.dialects)
    return whole
