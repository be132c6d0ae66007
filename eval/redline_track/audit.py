"""The token audit: an answer's bucket from the strings in it. It checks the judge, and stands in for one."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from text_to_num import alpha2digit

from parserig.eval.redline_track.dialects import STRUCK, read_marks
from parserig.eval.redline_track.results import Bucket
from parserig.eval.redline_track.suite import RedlineQuestion

LONGEST_ANSWER = 4_000

_SAME_MEANING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\d),(?=\d{3}(?!\d))", ""),
        (r"(?<=\d)\.0+(?![\d.]*\d)|(\d\.\d*?[1-9])0+(?![\d.]*\d)", r"\1"),
        (r"(?<=\d) ?(?:percent|per cent|%)", "%"),
        (r"(?<![\d.])(\d[\d.]*%?) \(\1\)", r"\1"),
        (r"\b(non|semi|bi)[- ](?=[a-z])", r"\1"),
    )
]
_POWERS = {"thousand": 3, "million": 6, "billion": 9}
_SCALED = re.compile(r"(?<![\d.])(\d{1,6}(?:\.\d{1,3})?)(thousand|million|billion)\b")
_PRONOUN_ONE = re.compile(
    r"\b(no|any|the|this|that|which) one\b(?![- ](?:hundred|thousand|million|year|month|week|day))"
)
_DENIED_BEFORE = re.compile(
    r"(?:\b(?:not|never|no longer|instead of|rather than|previously|formerly|originally|replac(?:es|ed|ing)|struck|"
    r"deleted|(?:changed|reduced|increased|amended|down|up) from)|n't|\(was)(?: (?:the|a|an|within|in|of))?[ \"'$]*$"
)
_DENIED_AFTER = re.compile(
    r"[\"']?(?: [a-z]+)?[\"']? (?:was|were|is|are|has been|have been) (?:struck|deleted|removed|replaced|crossed out)"
)
_LEADING_WORD = re.compile(r"\W*(?:answer\W+)?(yes|no)\b")
_DENIAL = re.compile(r"\b(?:no|not|never|none|nothing|cannot|struck|deleted|removed)\b|n't\b")


@lru_cache(maxsize=1 << 14)
def normalised(text: str) -> str:
    """One spelling for each number: "five thousand", "5,000" and "5000.00" are all 5000."""
    text = unicodedata.normalize("NFKC", text).casefold().translate(str.maketrans("’‘“”‐‑–", "''\"\"---", "*`"))
    # Joining these words keeps them from being read as numbers by themselves.
    text = _PRONOUN_ONE.sub(r"\1one", re.sub(rf"(?<=\d) (?={'|'.join(_POWERS)})", "", " ".join(text.split())))
    text = alpha2digit(text, "en", threshold=0)
    for pattern, replacement in _SAME_MEANING:
        text = pattern.sub(replacement, text)
    text = _SCALED.sub(lambda found: f"{Decimal(found[1]).scaleb(_POWERS[found[2]]):f}", text)
    return text.strip(" .,;:")


def reference_strings(question: RedlineQuestion) -> dict[Bucket, list[str]]:
    """Disjoint: a string that is both stale and fused is stale. With no strings given, the gold is the one."""
    given: dict[Bucket, list[str] | None] = {
        "correct": question.match_correct or [question.answer],
        "stale": question.match_stale,
        "fused": question.match_fused,
    }
    lists: dict[Bucket, list[str]] = {bucket: [] for bucket in given}
    taken = {""}
    for bucket, strings in given.items():
        for string in strings or ():
            if normalised(string) not in taken:
                taken.add(normalised(string))
                lists[bucket].append(string)
    return lists


def places_of(string: str, text: str) -> list[tuple[int, int]]:
    """Where a normalised string stands by itself: 5 is not in 1.5%, 5.5, 55 or 5%."""
    pattern = rf"(?<![\w%])(?<!\d\.){re.escape(string)}(?![\w%])(?!\.\d)"
    return [hit.span() for hit in re.finditer(pattern, text)] if string in text else []


def _yes_or_no(text: str) -> str | None:
    if leading := _LEADING_WORD.match(text):
        return leading[1]
    unquoted = re.sub(r'"[^"]*"', "", text)
    said = {"yes"} if places_of("yes", unquoted) else set()
    said |= {"no"} if _DENIAL.search(unquoted) else set()
    return said.pop() if len(said) == 1 else None


def token_bucket(question: RedlineQuestion, answer: str) -> Bucket:
    """What an answer quotes as struck, or names only to deny, is not what it asserts."""
    marked = read_marks(answer[:LONGEST_ANSWER])
    text = normalised("".join(piece for piece, mark in zip(marked.pieces, marked.marks, strict=True) if mark != STRUCK))
    hits: list[tuple[int, int, Bucket]] = []
    buckets: set[Bucket] = set()
    for bucket, strings in reference_strings(question).items():
        for string in map(normalised, strings):
            if string not in ("yes", "no"):
                hits += [(*place, bucket) for place in places_of(string, text)]
            elif string == _yes_or_no(text):
                buckets.add(bucket)
    for start, end, bucket in hits:
        # "Ohio Maine" is fused, though it holds the other two.
        is_part = any(first <= start and end <= last and last - first > end - start for first, last, _ in hits)
        if not (is_part or _DENIED_BEFORE.search(text[max(0, start - 40) : start]) or _DENIED_AFTER.match(text, end)):
            buckets.add(bucket)
    return "ambiguous" if len(buckets) > 1 else buckets.pop() if buckets else "other"
