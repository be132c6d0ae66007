"""The released RealDocBench comparison, faults included, for comparing with published tables."""

import re

from rapidfuzz import fuzz

_PUNCTUATION = str.maketrans(
    {**dict.fromkeys("‘’‚′", "'"), **dict.fromkeys("“”„″", '"'), **dict.fromkeys("‐‑‒–—―−", "-")}
)
_TAG = re.compile(r"</?[A-Za-z][^>]*>")
_EMPHASIS = re.compile(r"\*\*|__|`")
FUZZY_WORDS = 5
FUZZY_RATIO = 92


def _squeezed(text: str) -> str:
    return "".join(_EMPHASIS.sub("", _TAG.sub(" ", text.translate(_PUNCTUATION))).split())


def _as_double(value: object) -> float:
    """NaN, which equals nothing, for what is no number."""
    try:
        if isinstance(value, str):
            return float(re.sub(r"[,$%\s]", "", value))
        return float(value) if isinstance(value, int | float) else float("nan")
    except (ValueError, OverflowError):
        return float("nan")


def base_test(gold: object, answer: object) -> bool:
    match gold, answer:
        case (dict(), [dict() as only]):
            return base_test(gold, only)
        case ([dict() as only], dict()):
            return base_test(only, answer)
        case (dict() as right, dict() as read):
            return right.keys() == read.keys() and all(base_test(right[key], read[key]) for key in right)
        case (list() as rights, list() as reads):
            return len(rights) == len(reads) and all(map(base_test, rights, reads))
        case (bool() | None, _) | (_, bool() | None):
            return gold is answer
        case (str() as first, str() as second):
            return _squeezed(first) == _squeezed(second)
    return _as_double(gold) == _as_double(answer)


def loose_test(gold: object, answer: object) -> bool:
    if base_test(gold, answer):
        return True
    if not (isinstance(gold, str) and isinstance(answer, str)):
        return False
    right, read = (re.sub(r"[^a-z0-9]+", " ", text.lower()).strip() for text in (gold, answer))
    if right and right == read:
        return True
    return min(len(right.split()), len(read.split())) >= FUZZY_WORDS and fuzz.ratio(right, read) >= FUZZY_RATIO
