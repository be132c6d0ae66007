"""One spelling for what has many: tick boxes, and raised or lowered figures."""

import re
from collections.abc import Container

from parserig.eval.markup.draft import HIDDEN, Draft, Mark

TICKED, UNTICKED = "☑", "☐"
RAISED, LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹", "₀₁₂₃₄₅₆₇₈₉"

_BOX = re.compile(r"\[[ \0\xa0\u2000-\u200a]*+([xX✓✔☑]?)[ \0\xa0\u2000-\u200a]*+\]")
_DRAWN = {**dict.fromkeys("☒✓✔✅⊠🗹🗷", TICKED), **dict.fromkeys("□⬜◻❏❑", UNTICKED)}
_NAMED = {":selected:": TICKED, ":unselected:": UNTICKED}
# A figure in the text itself stays apart from its exponent or footnote mark: 10⁶ is not 106.
_SCRIPTS = {
    "superscript": str.maketrans("0123456789+-−∘", f"{RAISED}⁺⁻⁻°"),
    "subscript": str.maketrans("0123456789", LOWERED),
}
_SCRIPT_RUN = re.compile(f"[{RAISED}⁺⁻{LOWERED}]+")


def with_plain_ticks(text: str, struck: Container[int] = ()) -> str:
    """Of the same length: what a box no longer needs is HIDDEN. A box stays as it is if a strike starts inside it."""

    def shown(box: re.Match[str]) -> str:
        is_edited = any(place in struck for place in range(box.start() + 1, box.end()))
        return box[0] if is_edited else (TICKED if box[1] else UNTICKED).ljust(len(box[0]), HIDDEN)

    if "[" in text:
        text = _BOX.sub(shown, text)
    for spelling, box in (_NAMED if text.isascii() else _NAMED | _DRAWN).items():
        if spelling[0] in text and spelling in text:
            text = text.replace(spelling, box.ljust(len(spelling), HIDDEN))
    return text


def read_ticks(draft: Draft) -> None:
    draft.text = with_plain_ticks(draft.text, {mark.start for mark in draft.marks if mark.kind == "struck"})


def read_scripts(draft: Draft) -> None:
    edits, reached = [], 0
    for start, end, kind, _ in sorted(mark for mark in draft.marks if mark.kind in _SCRIPTS):
        if (start := max(start, reached)) < end:
            text = draft.text[start:end]
            is_degree = kind == "superscript" and text.strip(HIDDEN) == "o"
            edits.append((start, end, text.replace("o", "°") if is_degree else text.translate(_SCRIPTS[kind])))
            reached = end
    if not draft.text.isascii() and any(figure in draft.text for figure in RAISED + LOWERED):
        draft.marks += [
            Mark(*run.span(), "subscript" if run[0][0] in LOWERED else "superscript", "unicode")
            for run in _SCRIPT_RUN.finditer(draft.text)
        ]
    draft.replace(edits)
