"""Removing what surrounds or spoils a reply's text."""

import re

_UNSTORABLE = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_OPENING_FENCE = re.compile(r"(`{3,}+)[ \t]*+(markdown|md|html|json|text|)[ \t\r]*+(?:\n|\Z)", re.IGNORECASE)


def storable(text: str) -> str:
    """No file or XML tree can hold lone surrogates or control characters."""
    return _UNSTORABLE.sub("\ufffd", text.replace("\f", "\n"))


def without_fence(reply: str) -> str:
    """Remove a code fence around the whole reply, closed or cut off. Code on the page keeps its own."""
    reply = reply.strip()
    opening = _OPENING_FENCE.match(reply)
    if not opening:
        return reply
    fence, language = opening.groups()
    lines = reply[opening.end() :].split("\n")
    fences = [number for number, line in enumerate(lines) if line.lstrip().startswith(fence)]
    if not language and fences and fences != [len(lines) - 1]:
        return reply
    if len(fences) % 2 and lines[fences[-1]].strip() == fence:
        del lines[fences[-1]]
    return "\n".join(lines).strip()
