"""The token audit: a reply's bucket, from its verdict and the strings in it. It checks a judge, or stands in."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from text_to_num import alpha2digit

from parserig.eval.redline_track import prose
from parserig.eval.redline_track.dialects import STRUCK, read_marks
from parserig.eval.redline_track.results import Bucket
from parserig.eval.redline_track.suite import RedlineQuestion
from parserig.eval.redline_track.verdicts import Reply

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
_YES_OR_NO = {"yes": "yes", "no": "no", "none": "no", "nothing": "no"}
_OPPOSITE = {"yes": "no", "no": "yes"}
_LEADING_YES_OR_NO = re.compile(r"(yes|no)(?:$|[.,:;]| [-—])")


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


def _unstruck(answer: str) -> str:
    marked = read_marks(answer[:LONGEST_ANSWER])
    return normalised("".join(piece for piece, mark in zip(marked.pieces, marked.marks, strict=True) if mark != STRUCK))


def _values(question: RedlineQuestion, text: str) -> dict[prose.Span, Bucket]:
    """The references in the text, in order. "Ohio Maine" is fused, though it holds the other two."""
    hits = {
        place: bucket
        for bucket, strings in reference_strings(question).items()
        for string in map(normalised, strings)
        if string not in _YES_OR_NO
        for place in places_of(string, text)
    }
    outermost, reach = {}, 0
    for start, end in sorted(hits, key=lambda place: (place[0], -place[1])):
        if end > reach:
            outermost[start, end], reach = hits[start, end], end
    return outermost


def _yes_and_no(question: RedlineQuestion) -> dict[str, Bucket]:
    """What each word means for this question. A word that is left out decides nothing."""
    meanings: dict[str, Bucket] = {}
    for bucket, strings in reference_strings(question).items():
        for word in filter(None, (_YES_OR_NO.get(normalised(string)) for string in strings)):
            meanings.setdefault(word, bucket)
    if gold := _LEADING_YES_OR_NO.match(normalised(question.answer)):
        meanings.setdefault(_OPPOSITE[gold[1]], "other")
        # For "Yes, within 30 days", a yes is enough only if no strings say what else is needed.
        if not question.match_correct:
            meanings.setdefault(gold[1], "correct")
    return meanings


def _named(question: RedlineQuestion, text: str, values: dict[prose.Span, Bucket]) -> set[Bucket]:
    places = prose.asserted(text, list(values))
    buckets = {values[place] for place in places}
    asked = normalised(f"{question.question} {question.answer}")
    spoilers = prose.is_one_of_two, prose.has_other_period
    return (
        buckets | {"other"} if any(spoils(text, place, asked) for place in places for spoils in spoilers) else buckets
    )


def _one_of(buckets: set[Bucket]) -> Bucket:
    """What fits no reference spoils a right answer, and leaves a stale or fused one what it is."""
    known = buckets - {"other"}
    if len(known) > 1:
        return "ambiguous"
    return "other" if not known or buckets == {"correct", "other"} else known.pop()


def _stated(question: RedlineQuestion, text: str, values: dict[prose.Span, Bucket]) -> Bucket:
    meanings = _yes_and_no(question)
    said = prose.yes_or_no(text, normalised(question.question)) & meanings.keys()
    return _one_of({meanings[word] for word in said} | _named(question, text, values))


def token_bucket(question: RedlineQuestion, answer: str) -> Bucket:
    """For prose. What it quotes as struck, names only to deny, or is in doubt about, is not what it asserts."""
    text, asked = _unstruck(answer), normalised(question.question)
    values = {
        place: each for place, each in _values(question, text).items() if not prose.is_citation(text, place, asked)
    }
    return "other" if prose.is_in_doubt(text, list(values)) else _stated(question, text, values)


def grade(question: RedlineQuestion, reply: Reply) -> Bucket:
    """The typed verdict decides. The sentence is read only where the gold says more than the verdict can."""
    if reply.verdict is None:
        return token_bucket(question, reply.sentence)
    if reply.verdict == "value":
        # These are the contract's words, so a "whether" or "shall not give" in them is no doubt.
        text = _unstruck(reply.value)
        return _stated(question, text, _values(question, text))
    if reply.verdict == "cannot_tell":
        return "other"
    meaning = _yes_and_no(question).get(_YES_OR_NO[reply.verdict])
    if meaning is None:
        # A gold such as "no fee" is a none in other words.
        may_fit = reply.verdict != "none" or normalised(question.answer).startswith("no ")
        return token_bucket(question, reply.value or reply.sentence) if may_fit else "other"
    is_bare = normalised(question.answer) in _YES_OR_NO
    beside = _unstruck(reply.value or ("" if is_bare else reply.sentence))
    return _one_of({meaning} | (_named(question, beside, _values(question, beside)) - {"correct"}))
