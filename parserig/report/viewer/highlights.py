"""Where the page strikes and marks a parse's text. It is told offsets, so that it reads no markup itself."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import islice

from parserig.eval.markup import Reading

Span = tuple[int, int]
MOST_MARKS = 50


def _for_page(source: str, spans: Iterable[Span]) -> list[Span]:
    """In order, with overlaps joined, and in the UTF-16 units that a script counts."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    if not joined or source.isascii() or len(source.encode("utf-16-le", "replace")) == 2 * len(source):
        return joined
    wide = [place for place, character in enumerate(source) if character > "\uffff"]
    return [(start + bisect_left(wide, start), end + bisect_left(wide, end)) for start, end in joined]


def marks_for_page(reading: Reading, places: Iterable[Iterable[Span]]) -> list[Span]:
    """From each value's places. A looping parse has thousands."""
    return _for_page(reading.source, (span for own in places for span in islice(own, MOST_MARKS)))


def strikes_for_page(reading: Reading) -> list[Span]:
    struck = (reading.in_source(mark.start, mark.end) for mark in reading.marks if mark.kind == "struck")
    return _for_page(reading.source, struck)
