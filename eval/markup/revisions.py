"""Strikes and insertions in plain text. Markdown's own rules would refuse one that starts inside a word."""

import re
from functools import partial

from parserig.eval.markup.draft import BLOCK, CELL, HIDDEN, ITEM, ROW, Draft, Mark, MarkKind

_PANDOC = re.compile(
    r"\[(?P<text>(?:[^\[\]]|\[[^\[\]]*+\])*+)\]\{[^{}\n]{0,300}?\.(?P<kind>deletion|insertion)\b[^{}\n]{0,300}\}"
)
_SWAP = re.compile(r"\{~~(?P<old>(?:(?!~>|\{~~).)*+)~>(?P<new>(?:(?!~~\}|\{~~).)*+)~~\}", re.DOTALL)
# Opener, closer, mark, dialect.
_DIFF_MARKS: list[tuple[str, str, MarkKind, str]] = [
    ("{--", "--}", "struck", "criticmarkup"),
    ("{++", "++}", "inserted", "criticmarkup"),
    ("{+", "+}", "inserted", "word diff"),
    ("[-", "-]", "struck", "word diff"),
]
_TILDES = re.compile("~~+")
# One tilde also means "about", and parts a range. Around a letter's digits it lowers them: H~2~O.
_LOWERED = re.compile(r"~(?<=[^\W\d_]~)(\d\d?)~(?![~\d])")
_ONE_TILDE = re.compile(rf"~(?<!~~)(?![\s~])(?P<text>[^~{CELL}{ROW}{BLOCK}]++)(?<![\s(\[/])~(?!~)")
# What stands before a tilde that means "about".
_OPENS = re.compile(r"[\s(\[/]\0*~|[,–-]\0*~\W?\d")
_ABOUT_THEN_RANGE = re.compile(r"\d(?=.*[^\W\d]).* \d+")
_HARD_END = re.compile(f"[{CELL}{ROW}{BLOCK}]")
_STROKES: list[tuple[str, MarkKind]] = [("\u0335\u0336", "struck"), ("\u0332", "inserted")]


def read_diff_marks(draft: Draft) -> None:
    def pandoc(span: re.Match[str]) -> str:
        return draft.unwrap(span, "text", "struck" if span["kind"] == "deletion" else "inserted", "pandoc")

    def swap(found: re.Match[str]) -> str:
        draft.marks.append(Mark(*found.span("new"), "inserted", "criticmarkup"))
        return draft.unwrap(found, "old", "struck", "criticmarkup") + HIDDEN * 2 + found["new"]

    def unclosed(opener: re.Match[str], kind: MarkKind) -> str:
        draft.unclosed.append(Mark(opener.end(), opener.end(), kind, "criticmarkup"))
        return ""

    if "{" not in draft.text and "[" not in draft.text:
        return
    if "]{" in draft.text:
        draft.rewrite(_PANDOC, pandoc)
    draft.rewrite(_SWAP, swap)
    for opener, closer, kind, dialect in _DIFF_MARKS:
        if opener in draft.text:
            first, last = re.escape(opener), re.escape(closer)
            # `[-` is more often a signed number, so it must close in its own block.
            inside = f"[^{CELL}{ROW}{BLOCK}]" if opener == "[-" else r"[\s\S]"
            pattern = re.compile(f"{first}((?:(?!{first}|{last}){inside})++){last}")
            draft.rewrite(pattern, partial(draft.unwrap, group=1, kind=kind, dialect=dialect))
            if dialect == "criticmarkup":
                draft.rewrite(re.compile(first), partial(unclosed, kind=kind))


def _read_double_tildes(draft: Draft) -> None:
    opened: int | None = None

    def has_ended(start: int, tildes: re.Match[str]) -> bool:
        """A wrapped line may look like a list item. Then tildes that follow a word still close the strike."""
        text, place = tildes.string, tildes.start()
        is_opener = text[place - 1].isspace() or text[place - 2 : place].strip(HIDDEN) in ("", ITEM)
        return bool(_HARD_END.search(text, start, place)) or (is_opener and text.find(ITEM, start, place) >= 0)

    def toggle(tildes: re.Match[str]) -> str:
        nonlocal opened
        if opened is not None and has_ended(opened, tildes):
            draft.unclosed.append(Mark(opened, opened, "struck", "markdown"))
            opened = None
        for _ in range(len(tildes[0]) // 2):
            if opened is not None:
                draft.marks.append(Mark(opened, max(opened, tildes.start()), "struck", "markdown"))
            opened = tildes.end() if opened is None else None
        return ""

    draft.rewrite(_TILDES, toggle)
    if opened is not None:
        draft.unclosed.append(Mark(opened, opened, "struck", "markdown"))


def _one_tilde(draft: Draft, found: re.Match[str]) -> str:
    before, text, after = found.string[found.start() - 1], found["text"], found.string[found.end()]
    # A strike that starts and ends inside a word has only letters, or only digits.
    is_part = text.isdecimal() or text.replace("-", "").isalpha()
    are_ranges = before.isalnum() and after.isalnum() and not is_part
    is_about = _OPENS.match(found.string, found.start("text") + len(text.rstrip(HIDDEN)) - 1)
    if are_ranges or is_about or (after.isdigit() and _ABOUT_THEN_RANGE.fullmatch(text)):
        return found[0]
    return draft.unwrap(found, "text", "struck", "markdown")


def read_tildes(draft: Draft) -> None:
    if "~" in draft.text:
        _read_double_tildes(draft)
        draft.rewrite(_LOWERED, lambda found: draft.unwrap(found, 1, "subscript", "pandoc"))
        draft.rewrite(_ONE_TILDE, partial(_one_tilde, draft))


def read_strokes(draft: Draft) -> None:
    """A combining line after each character, which may have an accent too."""
    for strokes, kind in _STROKES:
        if any(stroke in draft.text for stroke in strokes):
            stroked = re.finditer(f"(?:[^\u0300-\u036f][\u0300-\u036f]{{0,3}}[{strokes}])+", draft.text)
            draft.marks += [Mark(*run.span(), kind, "unicode") for run in stroked]
    for stroke in "".join(strokes for strokes, _ in _STROKES):
        draft.text = draft.text.replace(stroke, HIDDEN)
