"""`olmocr-2`: Ai2's model, which writes front matter and then markdown. Values follow olmocr 0.4.27."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from parserig.core.parses import Page
from parserig.core.records import Attempt
from parserig.models.decoding.attempts import WholePage, samplings, user_message
from parserig.models.decoding.text import without_fence
from parserig.models.decoding.written import tidied
from parserig.models.fetched_prompt import Fetched
from parserig.serving.recipe import Picture, Reading, ServedRecipe, Serving

if TYPE_CHECKING:
    from parserig.core.render import Pages

CONTEXT = 16384
_VALUES = {
    "primary_language": ".*",
    "is_rotation_valid": "true|false",
    "rotation_correction": "0|90|180|270",
    "is_table": "true|false",
    "is_diagram": "true|false",
}
_FRONT_MATTER = re.compile(rf"(---\s*+)?((?:(?:{'|'.join(_VALUES)}):[^\n]*+\s*+)*+)(---)?")
# The name holds the figure's position, whose numbers are not on the page.
_FIGURE_FILE = re.compile(r"\]\(page(?:_\d++){1,5}+\.png\)")


def prepare(pages: "Pages", index: int, settings: Mapping[str, Any]) -> Picture:
    from parserig.serving.pictures import picture_of, size_at, within_aspect

    sides, longest = within_aspect(*pages.size(index)), max(size_at(pages, index, settings["longest_side"]))
    # The maker's Poppler rounds up.
    width, height = (math.ceil(round(side * longest / max(sides), 6)) for side in sides)
    return picture_of(pages, index, (width, height))


def _split(reply: str) -> tuple[dict[str, str] | None, str]:
    """The front matter, if it is whole and valid, and the body. YAML would read the language `no` as false."""
    reply = without_fence(reply)
    found = _FRONT_MATTER.match(reply)
    assert found
    pairs = (line.partition(":") for line in found[2].split("\n"))
    values = {key.strip(): value.strip().strip("'\"").lower() for key, _, value in pairs}
    is_valid = all(key in values and re.fullmatch(pattern, values[key]) for key, pattern in _VALUES.items())
    return values if is_valid and found[1] and found[3] else None, reply[found.end() :]


def _turn_asked_for(attempt: Attempt) -> int | None:
    values = _split(attempt.raw)[0]
    return int(values["rotation_correction"]) if values and values["is_rotation_valid"] == "false" else None


def _flaw(attempt: Attempt) -> str | None:
    if attempt.input_tokens + attempt.output_tokens > CONTEXT:
        return "the reply is past the model's context"
    return None if _split(attempt.raw)[0] else "the reply has no valid front matter"


def fill(reply: str, page: Page) -> None:
    page.markdown = _FIGURE_FILE.sub("]()", tidied(_split(reply)[1]))


_PAGE = WholePage(fill, flaw=_flaw)


def read(reading: Reading) -> None:
    """When all attempts fail, the maker's pipeline takes the PDF's text layer. That would not be the model's work."""
    from parserig.serving.pictures import turned

    def is_final(attempt: Attempt) -> bool:
        return _turn_asked_for(attempt) is not None or _PAGE.is_clean(attempt, reading.picture)

    angle, left = 0, samplings(reading.settings)
    while left:
        picture = turned(reading.picture, angle)
        message = user_message(reading.prompts["page"], picture)
        attempts = reading.ask_until(is_final, [message], left, f"turned {angle}" if angle else "main", picture.size)
        if (turn := _turn_asked_for(attempts[-1])) is None:
            return
        angle, left = (angle + turn) % 360, left[len(attempts) :]


def decode(attempts: Sequence[Attempt], page: Page) -> None:
    _PAGE.decode(attempts, page)
    if page.status == "ok" and _turn_asked_for(attempts[-1]) is not None:
        page.status, page.error = "partial", "the model still found the page turned at its last attempt"


RECIPE = ServedRecipe(
    name="olmocr-2",
    license="Apache-2.0",
    serving=Serving(
        "allenai/olmOCR-2-7B-1025-FP8",
        "40bd7202494b8264ee17ada08b401b5aab7a9ce1",
        fallback="main",
        flags=("--max-model-len", str(CONTEXT), "--limit-mm-per-prompt", '{"video": 0}'),
        environment={"OMP_NUM_THREADS": "1"},
        vllm="0.11.2",
        served_name="olmocr",
        sequences=128,
        api_servers=2,
    ),
    settings={
        "longest_side": 1288,
        "sampling": {"temperature": 0.1, "max_tokens": 8000},
        "retries": [{"temperature": value} for value in (0.1, 0.2, 0.3, 0.5, 0.8, 0.9, 1.0)],
    },
    prompts={
        "page": Fetched(
            "olmocr.prompts:build_no_anchoring_v4_yaml_prompt",
            "c12f21aca8c6c5599cea6176edd974b7ea6a05cf451497abd6370dd449db3979",
            "olmocr==0.4.27",
        )
    },
    prepare=prepare,
    read=read,
    decode=decode,
)
