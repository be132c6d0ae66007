"""Telling, while a reply is still being written, that it will repeat itself up to its token limit."""

import re

# A loop is stopped once it has taken this share of the reply's limit.
SHARE_OF_LIMIT = 1 / 6
LEAST_TURNS = 4
# A form's empty rows are alike too: markup, with at most a label such as "Yes No". No page holds more than this.
MOST_EMPTY_ROWS, MOST_LETTERS_IN_AN_EMPTY_ROW = 130, 10
_TAIL_LENGTHS = (200, 1000)
_NOT_LETTERS = re.compile(r"<[^<>]*+>|&#?\w{1,8};|[\W_]")


def _letters(turn: str) -> int:
    """A turn may begin inside a tag, so it is read from the start of one."""
    start = max(turn.find("<"), 0)
    return len(_NOT_LETTERS.sub("", turn[start:] + turn[:start]))


def runs_away(text: str, tokens: int, max_tokens: int) -> bool:
    least = len(text) / max(tokens, 1) * max_tokens * SHARE_OF_LIMIT
    if len(text) < least:
        return False
    # The tail last occurred one turn ago. A short tail may find a repeat within the turn, and a long one does not.
    for length in _TAIL_LENGTHS:
        if (earlier := text.rfind(text[-length:], 0, len(text) - 1)) < 0:
            return False
        period = len(text) - length - earlier
        is_empty = _letters(text[-period:]) <= MOST_LETTERS_IN_AN_EMPTY_ROW
        needed = max(int(least), period * (MOST_EMPTY_ROWS if is_empty else LEAST_TURNS))
        if needed <= len(text) and text[-needed:-period] == text[period - needed :]:
            return True
    return False
