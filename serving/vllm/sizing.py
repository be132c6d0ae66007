"""How much work one server takes at once, from the card and the cores that it has."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from parserig.serving.recipe import Serving

# Recipes state their sizes for a card of this many GiB. The rule that scales them is the one of Chandra's launcher.
BASE_CARD_GIB = 80
_LARGEST_CARD_GIB = 288
# The engine and the rig's renderers need cores too.
_CORES_PER_API_SERVER = 2


class Sizing(NamedTuple):
    sequences: int
    batched_tokens: int
    api_servers: int
    # Requests in flight. Some wait in the server, with their images prepared, to take each sequence as it ends.
    concurrency: int

    @property
    def window(self) -> int:
        """Enough tasks to fill the server, and some ready to take each slot as it frees."""
        return self.concurrency + max(4, self.concurrency // 2)

    def flags(self) -> list[str]:
        flags = ["--max-num-seqs", str(self.sequences), "--max-num-batched-tokens", str(self.batched_tokens)]
        if self.api_servers > 1:
            # Each process would keep 4 GiB of images, of which few come twice.
            flags += ["--api-server-count", str(self.api_servers), "--mm-processor-cache-gb", "0"]
        return flags


def _users_sequences(flags: Sequence[str]) -> int | None:
    words = [part for flag in flags for part in flag.replace("_", "-").split("=", 1)]
    given = [value for flag, value in pairwise(words) if flag == "--max-num-seqs"]
    return int(given[-1]) if given and given[-1].isdecimal() else None


def size_for(serving: Serving, card_gib: float = BASE_CARD_GIB, cores: int = 1) -> Sizing:
    ratio = min(round(card_gib), _LARGEST_CARD_GIB) / BASE_CARD_GIB
    sequences = _users_sequences((*serving.flags, *serving.tuning)) or max(8, int(serving.sequences * ratio) // 8 * 8)
    batched_tokens = 2 ** int(math.log2(max(2048, serving.batched_tokens * ratio)))
    api_servers = max(1, min(serving.api_servers, cores // _CORES_PER_API_SERVER))
    return Sizing(sequences, max(batched_tokens, sequences), api_servers, serving.concurrency or sequences * 3 // 2)


def largest_size(serving: Serving) -> Sizing:
    return size_for(serving) if serving.url else size_for(serving, _LARGEST_CARD_GIB)
