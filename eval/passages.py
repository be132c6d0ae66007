"""Where a document mentions a field, found by its words alone."""

import math
import re
from collections import defaultdict

_WORD = re.compile(r"[^\W\d_]+|\d+[a-zA-Z]?")
# Words match on this many letters, which stands in for stemming.
STEM = 5
WORDS_BEFORE, WORDS_AFTER = 3, 20


def _stems(text: str) -> list[str]:
    return [word.lower()[:STEM] for word in _WORD.findall(text)]


class Passages:
    def __init__(self, document: str) -> None:
        self._document = document
        self._starts = [word.start() for word in _WORD.finditer(document)]
        self._stems = _stems(document)
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, stem in enumerate(self._stems):
            self._places[stem].append(place)

    def _rarity(self, stems: set[str]) -> float:
        # fsum gives the same total in any order, and a set's order changes from run to run.
        return math.fsum(math.log(1 + len(self._stems) / len(self._places[stem])) for stem in stems)

    def best(self, key: str, question: str) -> str | None:
        """The stretch that has most of the key's rare words together, and the question's nearby."""
        in_key = set(_stems(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key)))
        in_question = set(_stems(question)) - in_key

        def merit(place: int) -> float:
            label, around = self._stems[place : place + 4], self._stems[max(0, place - 6) : place + 8]
            return 4 * self._rarity(in_key.intersection(label)) + self._rarity(in_question.intersection(around))

        places = sorted(place for stem in in_key for place in self._places.get(stem, ()))
        if not places:
            return None
        place = max(places, key=merit)
        end = self._starts[place + WORDS_AFTER] if place + WORDS_AFTER < len(self._starts) else None
        return " ".join(self._document[self._starts[max(0, place - WORDS_BEFORE)] : end].split())[:400]
