"""Leaves out the questions that would measure something else, or nothing."""

import re

from msgspec import structs

from parserig.corpus.redline.questions import Candidate
from parserig.eval.redline_track.audit import normalised, places_of, reference_strings, token_bucket
from parserig.eval.redline_track.suite import RedlineQuestion

_ABOUT_MARKUP = re.compile(
    r"\b(?:strike\w*|struck|crossed out|delet\w+|insert\w+|redlin\w+|track\w* changes?|underlin\w+|mark-?up|"
    r"wording|spell\w+|typo\w*|punctuation)\b",
    re.IGNORECASE,
)
_SMALL_WORDS = re.compile(r"\b(?:a|an|the|this|that|these|those|such|which|its|their|of|to|in|on|at|is|are)\b")
_TWO_FIGURES = re.compile(r"(?<![\d.])(\d+)%? \(\$?(\d+)%?\)")
_STANDARD_ANSWERS = ("yes", "no", "none")


def _substance(text: str) -> str:
    """Without case, punctuation, small words, endings and the choice between shall and will."""
    words = re.findall(r"\d+(?:\.\d+)?|[^\W\d]+", _SMALL_WORDS.sub("", normalised(text)))
    return "".join(re.sub(r"^(?:shall|must)$", "will", word).removesuffix("s") for word in words)


def with_disjoint_lists(question: RedlineQuestion) -> RedlineQuestion:
    """A figure that the old and the new value share tells neither."""
    shared = {*map(normalised, question.match_correct or ())} & {*map(normalised, question.match_stale or ())}
    correct, stale = (
        [each for each in strings or () if normalised(each) not in shared]
        for strings in (question.match_correct, question.match_stale)
    )
    lists = reference_strings(structs.replace(question, match_correct=correct, match_stale=stale))
    return structs.replace(
        question, match_correct=lists["correct"], match_stale=lists["stale"], match_fused=lists["fused"]
    )


def objection(candidate: Candidate) -> str | None:
    """Why the question is no good, if it is not."""
    question = candidate.question
    gold, stale = normalised(question.answer), question.match_stale or []
    if any(words != digits for words, digits in _TWO_FIGURES.findall(gold)) or any(
        words != digits and gold in (words, digits)
        for words, digits in _TWO_FIGURES.findall(normalised(candidate.clause))
    ):
        return "the gold's words and digits disagree"
    if (
        not gold
        or gold in map(normalised, stale)
        or token_bucket(with_disjoint_lists(question), question.answer) != "correct"
    ):
        return "right and wrong answers coincide"
    if any(_substance(each) in ("", _substance(question.answer)) for each in stale[:1]):
        return "the edit changes only the wording"
    if _ABOUT_MARKUP.search(re.sub(r"“[^”]*”|\"[^\"]*\"", "", question.question)):
        return "it asks about wording or markup"
    if gold not in _STANDARD_ANSWERS:
        strings = [*(question.match_correct or ()), *stale]
        if any(places_of(normalised(each), normalised(question.question)) for each in strings):
            return "it gives an answer away"
    return None
