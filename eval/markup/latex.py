"""LaTeX, as math, as a table or as a macro in running text; and backslash escapes, which Markdown shares with it."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, Literal

from parserig.eval.markup.draft import BLOCK, CELL, HIDDEN, LINE, ROW, Draft, Mark, MarkKind, literal
from parserig.eval.markup.html import without_entities

Mode = Literal["text", "math", "table"]

_BODY = r"(?:[^$\\\n\t\v\f]++|\\.|\n(?! *+[\n|]))++"
# The end of a price's line holds no closing dollar: the next one opens another price.
_DOLLARS = re.compile(
    rf"\$(?<!\\\$)(?:\$(?P<display>{_BODY})\$\$|(?= ?[\d(]){_BODY}\$(?! ?\(?\d)|(?! ?[\d(]){_BODY}\$)"
)
_NO_PRICE = re.compile(r"\$(?! ?\(?\d)")
_BRACKETED = re.compile(
    r"""\\(?<!\\\\)(?: \((?:[^\\\t\v\f]++|\\[^()])*+\\\)
                     | \[(?:[^\\\t\v\f]++|\\[^\[\]])*+\\\]
                     | begin\{tabular\}(?:[^\\]++|\\(?!(?:begin|end)\{tabular))*+\\end\{tabular\})""",
    re.VERBOSE,
)
_SURELY_MATH = re.compile(r"\\[A-Za-z%,;!$ ]|\^|_\{|\{[,.]\}")
_NO_MATH = re.compile(r"~~|\*\*|__|\A[^|]*\|(?:[^|]*\|[^|]*\|)*[^|]*\Z")
_GROUP, _WORDS = re.compile(r"\{[^{}]*+\}"), re.compile(r"\s[^\W\d_]{3,}+\s++[^\W\d_]{3}")
_PROSE = re.compile(r"\A[\s)\],;/]|[\s(\[/-]\Z|[^\W\d_]{3}|[|\0]")

_MACRO = r"""\\(?:
      (?P<silent>(?:begin\{(?:array|tabular)\}|multi(?:column|row)\{\w*\}|begin|end|textcolor|color|label|href
                   |usepackage|documentclass|[hv]space|includegraphics|cline)(?:\[[^\]\n]{0,80}\])?
                 \{(?:[^{}\n]|\{[^{}\n]{0,80}\}){0,300}+\})
    | (?P<accented>["'`^~]\{[A-Za-z]\})
    | (?P<name>[A-Za-z]++)(?P<group>(?:\[[^\]\n]{0,80}\])?\ ?\{)?
    | (?P<escaped>[!-/:-@\[-`{-~\ ]))"""
_TOKENS = {
    "text": re.compile(rf"(?=[\\{{}}^])(?:{_MACRO}|(?P<script>\^)(?P<brace>\{{)|[{{}}])", re.VERBOSE),
    "math": re.compile(
        rf"{_MACRO}|(?P<script>[\^_])\ *+(?:(?P<brace>\{{)|(?=(?P<single>\\[A-Za-z]++|.)))|[{{}}~$]|&(?!\#?\w+;)",
        re.VERBOSE,
    ),
}
_MARKS: dict[str, MarkKind] = {
    **dict.fromkeys(("sout", "st", "xout", "cancel", "bcancel", "xcancel", "deleted", "DIFdel", "DIFdelFL"), "struck"),
    **dict.fromkeys(("uline", "underline", "added", "DIFadd", "DIFaddFL"), "inserted"),
    **dict.fromkeys(("^", "textsuperscript"), "superscript"),
    **dict.fromkeys(("_", "textsubscript"), "subscript"),
}
_FRACTIONS = ("frac", "dfrac", "tfrac", "nicefrac", "sfrac")
# What pylatexenc lacks, or gives only with an argument.
_SYMBOLS = {"degree": "°", "sqrt": "√", "Box": "☐", "checkmark": "✓", "euro": "€", "pounds": "£", "yen": "¥", "S": "§"}
_SYMBOLS |= {"textless": "<", "textgreater": ">", "lt": "<", "gt": ">", "item": BLOCK, "par": BLOCK, "newline": LINE}
_MATH_SPACES = {**dict.fromkeys(";: ", " "), ",": "\u2009", "!": "", "\\": LINE}


@cache
def _converter() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text()


@lru_cache(maxsize=4096)
def _symbol(name: str) -> str | None:
    """What a macro prints by itself. None for one that is unknown."""
    if name in _SYMBOLS or name in _MARKS or name.startswith("DIF"):
        return literal(_SYMBOLS.get(name, ""))
    if (spec := _converter().latex_context.get_macro_spec(name)) is None:
        return None
    printed = spec.simplify_repl
    is_symbol = isinstance(printed, str) and "%" not in printed and len(printed) <= len(name) + 1
    return literal(printed.replace("\n", " ")) if is_symbol else ""


class _Reader:
    """TeX's groups nest, and may never close."""

    def __init__(self, source: str, mode: Mode) -> None:
        self._mode, self._is_document = mode, "\\begin{" in source
        self.marks: list[Mark] = []
        # Where each open group's text starts, and what opened it; None for a brace that is only printed.
        self._groups: list[tuple[int, str | None]] = []
        tokens = _TOKENS["text" if mode == "text" else "math"]
        self.text = tokens.sub(lambda token: self._shown(token).ljust(len(token[0]), HIDDEN), source)
        self.unclosed = [Mark(start, start, _MARKS[name], "latex") for start, name in self._groups if name in _MARKS]

    def _macro(self, token: re.Match[str]) -> str:
        name, before = token["name"], token.string[max(0, token.start() - 1) : token.start()]
        if token["group"]:
            self._groups.append((token.end(), name))
            return " " * before.isdigit() if name in _FRACTIONS else _symbol(name) or ""
        if self._mode != "text" or self._is_document or name.startswith("DIF"):
            return _symbol(name) or ""
        # Running text has paths, such as C:\alpha.
        is_path = before.isalpha() or before == ":" or len(name) == 1
        return token[0] if is_path else _symbol(name) or token[0]

    def _close(self, token: re.Match[str]) -> str:
        start, name = self._groups.pop() if self._groups else (0, None)
        if name in _MARKS:
            self.marks.append(Mark(start, token.start(), _MARKS[name], "latex"))
        return "/" if name in _FRACTIONS else "}" if name is None and self._mode == "text" else ""

    def _shown(self, token: re.Match[str]) -> str:
        if token["name"]:
            return self._macro(token)
        if escaped := token["escaped"]:
            if self._mode == "table" and escaped == "\\":
                return ROW
            return HIDDEN + literal(escaped if self._mode == "text" else _MATH_SPACES.get(escaped, escaped))
        if token["accented"]:
            return literal(_converter().latex_to_text(token[0]))
        if token["script"]:
            if token["brace"]:
                self._groups.append((token.end(), token["script"]))
            else:
                self.marks.append(Mark(*token.span("single"), _MARKS[token["script"]], "latex"))
        elif token[0] == "{":
            self._groups.append((token.end(), None))
            return "{" if self._mode == "text" else ""
        elif token[0] == "}":
            return self._close(token)
        return {"&": CELL if self._mode == "table" else " ", "~": " "}.get(token[0], "")


@lru_cache(maxsize=4096)
def _read(source: str, mode: Mode) -> tuple[str, list[Mark]]:
    reader = _Reader(source, mode)
    return literal(without_entities(reader.text)).replace("\n", LINE), reader.marks


def _shown(draft: Draft, start: int, end: int, delimiter: int, mode: Mode = "math") -> str:
    first = start + delimiter
    text, marks = _read(draft.text[first : end - delimiter], mode)
    draft.marks += [mark._replace(start=first + mark.start, end=first + mark.end) for mark in marks]
    return HIDDEN * delimiter + text


def _bracketed(draft: Draft, found: re.Match[str]) -> str:
    if found[0].startswith("\\begin"):
        return BLOCK + _shown(draft, *found.span(), 0, "table")[1:-1] + BLOCK
    # Markdown escapes square brackets just so.
    is_escape = found[0][1] == "[" and not re.search(r"\\[A-Za-z%,]|[\^=]|_\{|\A\s\S", found[0][2:-2])
    return found[0] if is_escape else _shown(draft, *found.span(), 2)


def _is_math(body: str) -> bool:
    """A dollar is as often a currency's sign, so what stands between two must look like math."""
    if _NO_MATH.search(body) or (body[0].isdecimal() and body[-1].isspace()) or _WORDS.search(_GROUP.sub("", body)):
        return False
    return bool(_SURELY_MATH.search(body)) or not _PROSE.search(body)


def _dollar_math(draft: Draft) -> Iterator[tuple[int, int, str]]:
    place = 0
    while found := _DOLLARS.search(draft.text, place):
        if found["display"] or _is_math(found[0][1:-1]):
            yield *found.span(), _shown(draft, *found.span(), 2 if found["display"] else 1)
            place = found.end()
        else:
            place = found.start() + 1


def read_math_and_macros(draft: Draft) -> None:
    if "\\" in draft.text:
        draft.rewrite(_BRACKETED, lambda found: _bracketed(draft, found))
    if "$" in draft.text and _NO_PRICE.search(draft.text):
        draft.replace(_dollar_math(draft))
    if "\\" in draft.text or draft.has("^{"):
        reader = _Reader(draft.text, "text")
        draft.text = reader.text
        draft.marks += reader.marks
        draft.unclosed += reader.unclosed
