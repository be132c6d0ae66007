"""Finding and trimming the tail of a reply that repeats itself."""

import re
from collections.abc import Iterator
from typing import NamedTuple

LONGEST_UNIT = 250
# A loop may be followed by a few closing tags.
CLOSING_LENGTH = 50
# A row of zeros or of ditto marks is shorter.
SHORTEST_WORDY_LOOP = 120
# In a reply that ended by itself, fewer equal lines than this are the page's own.
FEWEST_TURNS = 20

_NOT_WORDS = re.compile(r"(?:<[^<>]*+>|&#?\w{1,8};|[\W_])++")


class Run(NamedTuple):
    start: int
    end: int
    unit: int

    @property
    def length(self) -> int:
        return self.end - self.start


def _run_before(text: str, end: int, length: int) -> Run:
    unit, start = text[end - length : end], end - length
    while text.endswith(unit, 0, start):
        start -= length
    return Run(start, end, length)


def _runs(text: str) -> Iterator[Run]:
    for end in (len(text), len(text) - CLOSING_LENGTH):
        for length in range(1, min(LONGEST_UNIT, end) + 1):
            run = _run_before(text, end, length)
            if run.length // length > 4 + 12 // length:
                yield run


def _long_runs(text: str) -> Iterator[Run]:
    """A unit too long for the rule, such as a group of blocks, is found by where the tail last occurred."""
    earlier = text.rfind(text[-LONGEST_UNIT:], 0, len(text) - 1)
    if earlier >= 0 and len(text) > LONGEST_UNIT:
        run = _run_before(text, len(text), len(text) - LONGEST_UNIT - earlier)
        if run.unit > LONGEST_UNIT and run.length >= 3 * run.unit:
            yield run


def loops(reply: str) -> bool:
    """Chandra's rule: at or near the end, a unit of L characters comes more than 4(1 + 3/L) times in a row."""
    return any(_runs(reply))


def words_of(reply: str) -> str:
    return _NOT_WORDS.sub(" ", reply)


def loops_in_words(reply: str) -> bool:
    """For a reply that ended by itself. Chandra's rule would take a form's empty cells and blank lines for loops."""
    runs = _runs(words_of(reply).strip() or reply)
    return any(run.length >= max(SHORTEST_WORDY_LOOP, FEWEST_TURNS * run.unit) for run in runs)


def without_loop(reply: str) -> str:
    """Keep one turn of the loop, and all that comes before and after it."""
    run = max((*_runs(reply), *_long_runs(reply)), key=lambda run: run.length, default=None)
    if run is None:
        return reply
    end = run.end
    while reply.startswith(reply[end - run.unit : end], end):
        end += run.unit
    return reply[: run.start + run.unit] + reply[end:]
