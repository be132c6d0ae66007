"""What a sentence asserts, where a reader gave no typed verdict. Only a plain statement counts; all else is nothing.

Every text here is normalised, so it is in lower case and has straight quotes.
"""

import re
from collections.abc import Sequence

Span = tuple[int, int]

_SOURCE = "document|text|contract|agreement|passage|excerpt|table|provision|clause|information"
_NOT = r"(?:\bnot|n't|\bcannot|\bnever|\bno longer|\bunable to|\bimpossible to|\bno way to)"
_QUOTED = re.compile(r'"[^"]*"')
# The reader speaks of what it knows, or of what it was given, and not of what the contract sets.
_DOUBT = re.compile(
    rf"""\b(?:i|we)(?:'m|'re)?(?:\ \w+){{0,2}}?\ ?{_NOT}
    | {_NOT}\ (?:be\ |possible\ to\ |\w+ly\ )?
      (?:determined?|tell|say|known?|answer(?:ed)?|confirm(?:ed)?|sure|clear|certain)\b
    | {_NOT}\ (?:enough|sufficient)\ (?:{_SOURCE}|context) | \binsufficient\ (?:{_SOURCE}|context)
    | \b(?:unclear|unknown|uncertain|unsure|unreadable|illegible|garbled|(?:the|this|your)\ question)\b
    | \b(?:perhaps|maybe|might|may\ or\ may\ not|possibly|probably|guess)\b
    | \bwhether\b(?!\ or\ not)
    | \bno\ (?:idea|(?:\w+\ )?(?:document|text|information|context))\b
    | \b(?:{_SOURCE})\ (?:\w+\ )?(?:is|was|appears)\ (?:to\ be\ )?(?:empty|blank|missing|silent)\b
    | \?""",
    re.VERBOSE,
)
_SILENCE = re.compile(rf"{_NOT} (?:\w+ly )?(?:specif|stat|mention|indicat|show|giv|provid|list)\w*")
# The word by itself, so not as in "no later than" or "none of the text".
_BARE_WORD = re.compile(
    r"(?:^|[.:;,] |\banswer is )\W{0,9}(yes|no|none|nothing)(?=[\"')]*(?:$|[,:;!]|\.(?! ?\d)| ?—| [-(])| it\b)"
)
_SETS_NOTHING = re.compile(r"\b(?:sets|is) (?:none|nothing)(?:$|[,.;]| for\b)")
_WAS_STRUCK = re.compile(
    r"(?:it|(?:the|this|that) (?:provision|clause|sentence|proposal|term|cell)) (?:was|is|has been) "
    r"(?:struck|deleted|removed|crossed out)(?: out| through)?(?:$|,? (?:and|so) )"
)
_NEGATED = re.compile(rf"(?:{_NOT}|\bno)(?: (?:\w+ly|be|have|an?|any|that|such))* ([a-z]{{4,}})")
_NEGATION = re.compile(rf"{_NOT}|\b(?:no|none|nothing)\b")
_PROVISO = re.compile(r"\b(?:but|still|however|unless|except|although|yet|if)\b")
_FRAME_WORDS = re.compile(rf"\b(?:{_SOURCE}|answer|under|does|this|that|what|which|stands|parties)\b")
_OF_EDITS = re.compile(r"\b(?:struck|strike|delet|remov|cross)")

_DENIED_BEFORE = re.compile(
    rf"(?:(?:{_NOT}|\b(?:instead of|rather than|previously|formerly|originally|replac(?:es|ed|ing))|"
    r"\b(?:changed|reduced|increased|amended|revised|down|up) from|\(was)(?: (?:the|a|an|within|in|of))?"
    r"|\b(?:struck|deleted|old|former|earlier|previous)(?: (?:value|figure|term|word)(?: of| was)?)?)[ \"'$]*$"
)
_STRUCK_AFTER = re.compile(
    r"[\"']?(?: [a-z]+)?[\"']? (?:(?:was|were|has been|have been) (?:deleted|removed|replaced)"
    r"|(?:was|were|is|are|has been|have been) (?:struck|crossed out))"
)
# This may be what the clause provides, as in "files older than 30 days are deleted".
_DELETED_AFTER = re.compile(r"[\"']?(?: [a-z]+)?[\"']? (?:is|are) (?:deleted|removed|replaced)")
_ONCE = re.compile(r"\b(?:from|was)[ \"'$]*$")
_THEN = re.compile(r"[\"']?(?: [a-z]+){0,2}[\"']?[,;]? (?:to|(?:(?:and|but|it|is) )*now(?: it is)?)[ \"'$]*")
_ARROW = re.compile(r"(?: [a-z]+)? ?(?:→|->)[ $]*")
_PART = r"(?:\b(?:section|clause|article|paragraph|schedule|exhibit|page)s?|§)"
_CITED_BEFORE = re.compile(rf"{_PART} ?$")
_ASKS_FOR_A_PART = re.compile(rf"(?:which|what) {_PART}|{_PART} ?_")
_OR_BEFORE = re.compile(r"(?:\d%?(?: [a-z]+)? or |\d%?-|\bbetween \S+ and )\$?$")
_OR_AFTER = re.compile(r"(?:(?: [a-z]+)? (?:or|to) |-)\$?\d")
_WORD_OR_BEFORE = re.compile(r"\b[a-z]+ or $")
_OR_WORD_AFTER = re.compile(r" or (?!more|less|fewer|later|earlier)[a-z]+")
_PERIOD = re.compile(r"\b(hour|day|week|month|year)s?\b")
_PERIOD_AFTER = re.compile(rf"[ -](?:(?:business|calendar|working) )?{_PERIOD.pattern}")


def _own_words(text: str, values: Sequence[Span]) -> str:
    """Without what it quotes from the contract, or from the references."""
    letters = list(text)
    for start, end in values:
        letters[start:end] = "_" * (end - start)
    return _QUOTED.sub('""', "".join(letters))


def is_in_doubt(text: str, values: Sequence[Span]) -> bool:
    """That the contract does not state something is a doubt too, unless it is the reason for a plain no."""
    own = _own_words(text, values)
    return bool(_DOUBT.search(own) or (_SILENCE.search(own) and not _BARE_WORD.search(own)))


def yes_or_no(text: str, question: str) -> set[str]:
    """The word itself; failing that, a denial of the very thing that was asked. "None" and "nothing" are a no."""
    own, asked = _own_words(text, ()), _own_words(question, ())
    if words := _BARE_WORD.findall(own):
        return {"yes" if word == "yes" else "no" for word in words}
    # A second negation may undo the first.
    if _PROVISO.search(own) or len(_NEGATION.findall(own)) > 1:
        return set()
    stems = {word[:4] for word in re.findall(r"[a-z]{4,}", _FRAME_WORDS.sub("", asked))}
    denies = not re.search(_NOT, asked) and any(word[:4] in stems for word in _NEGATED.findall(own))
    is_gone = _WAS_STRUCK.match(own) and not _OF_EDITS.search(asked)
    return {"no"} if denies or is_gone or _SETS_NOTHING.search(own) else set()


def asserted(text: str, values: Sequence[Span]) -> list[Span]:
    """Those of the values, given in order, that the text names as neither old nor wrong."""
    kept = []
    for (start, end), following in zip(values, [*values[1:], None], strict=False):
        before, between = text[max(0, start - 40) : start], text[end : following[0]] if following else ""
        is_old = _ARROW.fullmatch(between) or (_ONCE.search(before) and _THEN.fullmatch(between))
        if not (is_old or _DENIED_BEFORE.search(before) or _STRUCK_AFTER.match(text, end)):
            kept.append((start, end))
    return [value for value in kept if not _DELETED_AFTER.match(text, value[1])] or kept


def is_citation(text: str, value: Span, question: str) -> bool:
    """As in "Section 30 sets 60 days"."""
    start = value[0]
    is_cited = text[start].isdigit() and _CITED_BEFORE.search(text[max(0, start - 40) : start])
    return bool(is_cited) and not _ASKS_FOR_A_PART.search(question)


def is_one_of_two(text: str, value: Span, question: str) -> bool:
    """As in "30 or 60 days", "30-60" and "Delaware or Texas". An "or" that the question quotes is the contract's."""
    before, end = text[max(0, value[0] - 40) : value[0]], value[1]
    if _OR_BEFORE.search(before) or _OR_AFTER.match(text, end):
        return True
    others = _WORD_OR_BEFORE.search(before), _OR_WORD_AFTER.match(text, end)
    return any(other and other[0] not in question for other in others)


def has_other_period(text: str, value: Span, question: str) -> bool:
    """As in "30 months", where days are asked for."""
    own, asked = _PERIOD_AFTER.match(text, value[1]), _PERIOD.findall(question)
    return bool(own and asked and own[1] not in asked)
