"""A `<math>` element as LaTeX. It mostly holds LaTeX already, but models also put HTML and MathML in it."""

import re

from parserig.models.decoding import markdown
from parserig.models.decoding.html_tree import Element

_COMMANDS = {
    "sup": "^",
    "sub": "_",
    "msqrt": r"\sqrt",
    "mtext": r"\text",
    **dict.fromkeys(("del", "s", "strike"), r"\cancel"),
    **dict.fromkeys(("u", "ins"), r"\underline"),
}
# MathML's elements whose children have fixed roles.
_LAYOUTS = {
    "mfrac": r"\frac{%s}{%s}",
    "mroot": r"{%s}^{1/%s}",
    **dict.fromkeys(("msup", "mover"), "%s^{%s}"),
    **dict.fromkeys(("msub", "munder"), "%s_{%s}"),
    **dict.fromkeys(("msubsup", "munderover"), "%s_{%s}^{%s}"),
}
_LIKE_A_TAG = re.compile(r"<(?=/?[A-Za-z][^<>]*+>)")
_OPEN_COMMAND = re.compile(r"\\[A-Za-z]{1,30}\Z")


def _joined(pieces: list[str]) -> str:
    """A tag ends a command's name, which must not run into the next letters."""
    return "".join(f"{piece} " if _OPEN_COMMAND.search(piece[-31:]) else piece for piece in pieces)


def _latex(element: Element) -> str:
    if element.tag == "annotation":
        # It says the formula a second time.
        return ""
    if element.tag == "input":
        is_box = element.get("type", "").lower() in ("checkbox", "radio")
        tick = markdown.tick(element.get("checked", "false").lower() != "false")
        return f" {tick if is_box else element.get('value', '')} "
    parts = [_latex(child) for child in element]
    texts = [element.text or "", *(child.tail or "" for child in element)]
    layout = _LAYOUTS.get(element.tag)
    if layout and layout.count("%s") == len(parts) and not "".join(texts).strip():
        return layout % tuple(parts)
    inner = _joined([piece for pair in zip(texts, [*parts, ""], strict=True) for piece in pair])
    if element.tag in ("br", "mspace", "mtr", "mtd"):
        return f" {inner} "
    return f"{_COMMANDS[element.tag]}{{{inner}}}" if element.tag in _COMMANDS else inner


def formula(element: Element) -> str:
    """Without dollar signs. Spaces mean nothing in a formula, so one keeps a<b>c from passing for a tag."""
    return _LIKE_A_TAG.sub("< ", " ".join(_latex(element).split()))
