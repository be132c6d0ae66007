"""A value's text without its notation, and with one spelling for characters that look alike."""

import re
import unicodedata
from functools import lru_cache

from parserig.eval.markup import read
from parserig.eval.markup.symbols import RAISED

# Most values have no notation, and need no reading.
_NOTATION = re.compile(r"[<&*_~`\\\[{]|:\w+:|\$.*\$|[^ -~]", re.DOTALL)
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_ALIKE = {
    **dict.fromkeys("‐‑‒–−", "-"),
    # These part words, where a hyphen joins them.
    **dict.fromkeys("—―", "--"),
    **dict.fromkeys("‘’‚′ʼ´", "'"),
    **dict.fromkeys("“”„″«»", '"'),
    **dict.fromkeys("º˚∘", "°"),
    **dict.fromkeys("İı", "i"),
    **dict.fromkeys("™®©\ufe0f", ""),
    "⁄": "/",
    "≥": ">=",
    "⩾": ">=",
    "≤": "<=",
    "⩽": "<=",
    "×": "x",
    "∼": "~",
    "·": ".",
    "٫": ".",
    "٬": ",",
    **{raised: raised for raised in f"{RAISED}⁺⁻‰"},
}
_REDACTION = re.compile(r"[\[(<{*\s]*(?:redacted|█[█\s]*|\(b\)\s?\(\d\))[\])>}*\s]*", re.IGNORECASE)


def plain(text: str) -> str:
    return (read(text, inline=True).text if _NOTATION.search(text) else text).strip()


@lru_cache(maxsize=1 << 14)
def _folded_character(character: str) -> str:
    if character in _ALIKE:
        return _ALIKE[character]
    category, parts = unicodedata.category(character), unicodedata.normalize("NFKD", character)
    if parts != character:
        # 1½ is not 11/2, and a raised letter is no part of the word before it.
        return " " * ("⁄" in parts or unicodedata.decomposition(character).startswith("<super>")) + fold(parts)
    if category == "Nd":
        return str(unicodedata.decimal(character))
    # Other scripts' punctuation is mere punctuation. Symbol fonts put their bullets in the private use area.
    return {"Z": " ", "P": ";", "C": " " * (category != "Cf")}.get(category[0], character.casefold())


def fold(text: str) -> str:
    """Lower case, with ASCII digits and punctuation. It goes character by character, and keeps raised figures."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: "".join(map(_folded_character, run[0])), text)
    return text.lower()


@lru_cache(maxsize=1 << 15)
def folded(value: str) -> str:
    """As it is compared: without notation, folded, and with single spaces."""
    return " ".join(fold(read(value, inline=True).parted if _NOTATION.search(value) else value).split())


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip() or (len(value) < 200 and bool(_REDACTION.fullmatch(value)))
    return value is None or value == []
