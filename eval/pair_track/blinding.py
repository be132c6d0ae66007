"""A parse without the marks of the tool that made it. Nothing here changes what it says about the page."""

import re
import unicodedata

from parserig.models.decoding.text import storable, without_fence

# Keys in lower case tell a tool's metadata from a printed form between two rules.
_FRONT_MATTER = re.compile(r"\A---\n(?:[a-z_][a-z0-9_]*+:[^\n]*+\n(?:[ -] [^\n]*+\n)*+)++---(?:\n|\Z)")
_TRACES = re.compile(
    # Looking ahead for a first character spares trying each form at each place.
    r"(?=[`!<{-])(?:"
    r"(?P<code>^```[^\n]*+\n(?:(?!```)[^\n]*+\n)*+```|`[^`\n]++`)"
    r"|(?P<alt>!\[(?:[^\[\]]|\[[^\[\]]*+\])*+\])\((?:[^()\n]|\([^()\n]*+\))*+\)"
    r"|(?P<tag><[A-Za-z]\w*+\s[^<>]*+>)"
    r"|<!--(?:(?!<!--|-->)[\s\S])*+-->\n{0,2}"
    r"|^(?:\{\d++\}-{8,}+|-{3,}+ ?(?i:(?:end of )?page[ =]?(?:\d++|break)) ?-{3,}+)$\n{0,2})",
    re.MULTILINE,
)
_VALUE = r"""=(?:"[^"]*+"|'[^']*+'|[^\s>]++)"""
_PLACE = re.compile(rf"\s(?:data-(?:bbox|box|polygon|coords?|label|page|block[\w-]*+)|bbox){_VALUE}", re.IGNORECASE)
_SOURCE = re.compile(rf"\ssrc{_VALUE}", re.IGNORECASE)


def _neutral(trace: re.Match[str]) -> str:
    if trace["alt"]:
        return f"{trace['alt']}(image)"
    if trace["tag"]:
        return _SOURCE.sub(' src="image"', _PLACE.sub("", trace["tag"]))
    return trace["code"] or ""


def blinded(text: str) -> str:
    text = unicodedata.normalize("NFC", storable(re.sub("\r\n?", "\n", text)))
    return _TRACES.sub(_neutral, _FRONT_MATTER.sub("", without_fence(text))).strip()
