"""A parse without the marks of the tool that made it. Nothing here changes what it says about the page."""

import re
import unicodedata
from html import escape

from parserig.eval.markup import Trace, read
from parserig.eval.markup.html import TAG, attributes_of
from parserig.models.decoding.text import storable

# The attributes that say where a tool found a block, and what it took it for.
_PLACE = re.compile(r"data-(?:bbox|box|polygon|coords?|label|page|block.*)|bbox")
_LINE_ENDS = re.compile(r"\n{0,2}")


def _neutral_tag(tag: str) -> str:
    attributes = attributes_of(tag)
    neutral = {
        name: "image" if name == "src" else value for name, value in attributes.items() if not _PLACE.fullmatch(name)
    }
    if neutral == attributes or not (found := TAG.match(tag)):
        return tag
    written = "".join(
        f' {name}="{escape(value, quote=False).replace(chr(34), "&quot;")}"' for name, value in neutral.items()
    )
    return f"<{found['name']}{written}{'/' * tag.endswith('/>')}>"


def _neutral(text: str, trace: Trace) -> tuple[str, int]:
    """What stands for a trace, and where the text goes on."""
    if trace.kind == "image path":
        return "image", trace.end
    if trace.kind == "listing":
        return text[trace.start : trace.end], trace.end
    if trace.kind == "tag":
        return _neutral_tag(text[trace.start : trace.end]), trace.end
    # What had a line to itself takes that line with it.
    ends = _LINE_ENDS.match(text, trace.end) if text[trace.start - 1 : trace.start] in ("", "\n") else None
    return "", ends.end() if ends and trace.kind != "wrapper" else trace.end


def blinded(text: str) -> str:
    text = unicodedata.normalize("NFC", storable(re.sub("\r\n?", "\n", text)))
    pieces, reached = [], 0
    for trace in read(text).traces:
        if trace.start >= reached:
            pieces.append(text[reached : trace.start])
            neutral, reached = _neutral(text, trace)
            pieces.append(neutral)
    return "".join([*pieces, text[reached:]]).strip()
