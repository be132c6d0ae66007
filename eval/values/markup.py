"""Text without its notation: tags, entities, escapes, and the many ways to draw a dash or a tick."""

import html
import re
import unicodedata

TICKED, UNTICKED = "☑", "☐"

_TAG = re.compile(r"</?[A-Za-z][A-Za-z0-9_]*(?:\s[^<>]*)?/?>")
_ENTITY = re.compile(r"&#?\w+;")
_AUTOLINK = re.compile(r"<([^\s<>@:]+(?:@|://)[^\s<>]+)>")
_EMPHASIS = re.compile(r"\*\*+|\*(?<!\d\*)|\*(?!\d)|__+|_(?<!\w_)|_\b|``*|~~+|\\(?=[^\w\s])")
_TICKED = re.compile(r"\[\s*[xX✓✔]\s*\]")
_UNTICKED = re.compile(r"\[\s*\]")
_OTHER_TICKS, _OTHER_BOXES = re.compile("[☒✓✔✅⊠]"), re.compile("[□⬜]")
_VULGAR_FRACTION = re.compile(r"(?<=\d)(?=[¼-¾⅐-⅞])")
_DASHES = "‐‑‒–—―−"
_VARIANTS = str.maketrans(
    {**dict.fromkeys(_DASHES, "-"), **dict.fromkeys("‘’‚′ʼ´", "'"), "⁄": "/", "≥": ">=", "≤": "<="}
    | dict.fromkeys("™®©\u200b\u00ad\ufeff\ufe0f", "")
)
_REDACTION = re.compile(r"[\[(<{*\s]*(?:redacted|█[█\s]*|\(b\)\s?\(\d\))[\])>}*\s]*", re.IGNORECASE)


def plain(text: str) -> str:
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TAG.sub(" ", _AUTOLINK.sub(r"\1", text)))
    if not text.isascii():
        # NFKC alone would turn 1½ into 11/2.
        spaced = _VULGAR_FRACTION.sub(" ", text.translate(_VARIANTS))
        text = unicodedata.normalize("NFKC", spaced).translate(_VARIANTS)
    text = _UNTICKED.sub(UNTICKED, _TICKED.sub(TICKED, _EMPHASIS.sub(_drop_emphasis, text))).strip()
    return text if text.isascii() else _OTHER_BOXES.sub(UNTICKED, _OTHER_TICKS.sub(TICKED, text))


def _drop_emphasis(mark: re.Match[str]) -> str:
    """Emphasis goes, but must not join the figures on either side of it."""
    text, (start, end) = mark.string, mark.span()
    return " " if start and text[start - 1].isalnum() and text[end : end + 1].isalnum() else ""


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip() or (len(value) < 200 and bool(_REDACTION.fullmatch(value)))
    return value is None or value == []
