"""A parse as pieces of text, each plain, struck or marked as inserted, whatever its notation."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from parserig.eval.markup import BLOCK, CELL, ROW, Reading, read
from parserig.eval.redline_track.structured import as_tags

PLAIN, INSERTED, STRUCK = range(3)
# A picture's description is not the page's text.
_LEFT_OUT = 3
# Where marks nest, the greater wins.
_STATES = {"inserted": INSERTED, "struck": STRUCK, "image": _LEFT_OUT}


@dataclass(frozen=True)
class Marked:
    # A line feed ends each block, and a bar opens each cell.
    pieces: list[str]
    marks: list[int]
    # Those in which something was struck or marked as inserted.
    dialects: set[str]


def _reading(parse: str) -> Reading:
    """A parse may be JSON, bare or in fences."""
    if tagged := as_tags(parse):
        return read(tagged)
    reading = read(parse)
    edges = [0, *(edge for trace in reading.traces if trace.kind == "wrapper" for edge in trace[:2]), len(parse)]
    unwrapped = "".join(parse[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return read(tagged) if len(edges) > 2 and (tagged := as_tags(unwrapped)) else reading


def read_marks(parse: str) -> Marked:
    reading = _reading(parse)
    text = reading.text.replace(BLOCK, "\n").replace(ROW, "\n").replace(CELL, "|") + "\n"
    states = np.zeros(len(text), np.int8)
    for kind, state in _STATES.items():
        reached = 0
        for mark in reading.marks:
            if mark.kind == kind and mark.end > reached:
                states[max(mark.start, reached) : mark.end], reached = state, mark.end
    starts = np.flatnonzero(np.diff(states, prepend=-1)).tolist()
    runs = [(start, end) for start, end in pairwise([*starts, len(text)]) if states[start] != _LEFT_OUT]
    return Marked(
        [text[start:end] for start, end in runs],
        [states.item(start) for start, _ in runs],
        {mark.dialect for mark in reading.marks if mark.kind in ("struck", "inserted")},
    )
