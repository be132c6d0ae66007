"""Telling, while a reply is still being written, that it will repeat itself up to its token limit."""

import re

# A loop is stopped once it has taken this share of the reply's limit.
SHARE_OF_LIMIT = 1 / 6
LEAST_TURNS = 4
# A sheet of labels has one text in many boxes.
LEAST_TURNS_IN_OTHER_BOXES = 32
# A form's unfilled rows are alike too, and no page holds more of them than this.
MOST_EMPTY_ROWS = 125
# Such a row has at most placeholders, as "Choose an item" or "$0.00". Outside a table it has less, as "Yes No".
MOST_LETTERS_IN_AN_EMPTY_ROW, MOST_LETTERS_IN_AN_EMPTY_LINE = 30, 10

_TAIL_LENGTHS = (200, 1000)
_MARKUP = re.compile(r"<[^<>]*+>|&#?\w{1,8};|\\[a-zA-Z]++")
# Zeros are placeholders too.
_WORD = re.compile(r"[^\W0_]++")
_ROW_END = re.compile(r"</tr>|<nl>|\|[ \t]*+\n")
_BOX = re.compile(r"(bbox\W{1,4}|<loc_)[\d\s,.]++")
# Rules and leaders are long runs too.
_RUN_OF_ONE_SIGN = re.compile(r"([^\s\w.=*─…·-])\1{19}")


def _is_unfilled(turn: str) -> bool:
    # A turn may begin inside a tag, so it is read from the start of one.
    start = max(turn.find("<"), 0)
    turn = turn[start:] + turn[:start]
    letters = sum(map(len, set(_WORD.findall(_MARKUP.sub(" ", turn)))))
    return letters <= (MOST_LETTERS_IN_AN_EMPTY_ROW if _ROW_END.search(turn * 2) else MOST_LETTERS_IN_AN_EMPTY_LINE)


def _ends_in_loop(text: str, least_length: int, least_turns: int) -> bool:
    # The tail last occurred one turn ago. A short tail may find a repeat within the turn, and a long one does not.
    for length in _TAIL_LENGTHS:
        if (earlier := text.rfind(text[-length:], 0, len(text) - 1)) < 0:
            return False
        period = len(text) - length - earlier
        # No page has two things in the same box.
        may_be_rows = not _BOX.search(text[-2 * period :]) and _is_unfilled(text[-period:])
        needed = max(least_length, period * (MOST_EMPTY_ROWS if may_be_rows else least_turns))
        if needed <= len(text) and text[-needed:-period] == text[period - needed :]:
            return True
    return False


def runs_away(text: str, tokens: int, max_tokens: int) -> bool:
    share = max_tokens * SHARE_OF_LIMIT / max(tokens, 1)
    if share > 1:
        return False
    if _ends_in_loop(text, int(len(text) * share), LEAST_TURNS):
        return True
    unboxed, boxes = _BOX.subn(r"\1", text)
    return boxes > LEAST_TURNS_IN_OTHER_BOXES and _ends_in_loop(
        unboxed, int(len(unboxed) * share), LEAST_TURNS_IN_OTHER_BOXES
    )


def looks_corrupt(text: str) -> bool:
    """As a server writes whose cache is damaged. It is a reason to check that server, and no verdict on the reply."""
    return bool(_RUN_OF_ONE_SIGN.search(text) or (text.strip() and not re.search(r"\w", text)))
