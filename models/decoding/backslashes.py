r"""LaTeX that a model put into JSON without doubling its backslashes. JSON reads \frac as a form feed and "rac"."""

import re

# The commands that start as JSON's newline, tab and return do. No page has a backspace or a form feed.
_COMMANDS = """
    nabla natural ncong ne nearrow neg neq newline nexists ngeq ngtr ni nleftarrow nleq nless nmid nolimits nonumber
    norm normalsize not notag notin nparallel nrightarrow nsim nsubset nsubseteq nsupseteq nu nwarrow
    rangle rbrace rbrack rceil ref rfloor rho right rightarrow rightharpoonup rightleftharpoons rm rule rvert rVert
    tag tan tanh tau tbinom text textbf textcircled textcolor textdegree textit textnormal textrm textsc textsf
    textstyle textsubscript textsuperscript texttt tfrac therefore theta thinspace tilde times tiny to top triangle
    triangledown triangleq tt
"""
_NAMES = frozenset(_COMMANDS.split())
# Outside a formula, a shorter name is more likely a newline or a tab before a word, as in "\ne.g.".
_SURE_LENGTH = 4

_FORMULA = re.compile(r"(\$\$[^$]++(?:\$\$|\Z)|\$(?!\s)[^$]++(?<!\s)\$(?!\d))")
_ESCAPE = re.compile(r"\\(?:(?P<name>[bfnrt][A-Za-z]*+)|(?P<pair>\\)|.)", re.DOTALL)
_DOUBLED_COMMAND = re.compile(r"(?<!\\)\\\\[A-Za-z]{2}")
_SINGLE_COMMAND = re.compile(r"(?<!\\)\\(?:[bf][A-Za-z]|(?!u[0-9a-fA-F]{4})[ac-eg-mo-qsu-zA-Z][A-Za-z])")


def with_commands_escaped(source: str, is_formula: bool) -> str:
    """The source of a JSON string or object, in which the commands that JSON would misread are escaped."""
    if "\\" not in source:
        return source
    # A model that doubles some backslashes means its \n. One that doubles none means \\ as a new row.
    doubles = bool(_DOUBLED_COMMAND.search(source))
    is_raw = not doubles and bool(_SINGLE_COMMAND.search(source))

    def mended(text: str, in_formula: bool) -> str:
        def escape(found: re.Match[str]) -> str:
            name = found["name"] or ""
            if found["pair"]:
                return found[0] * (2 if is_raw and in_formula else 1)
            # As in "$$\nu = 1\n$$", whose dollar signs stand on lines of their own.
            opens_line = found.start() == 2 and text.startswith("$$\\n") and text.endswith("\\n$$")
            is_sure = len(name) >= _SURE_LENGTH or (in_formula and not doubles and not opens_line)
            is_command = (name[1:] and name[0] in "bf") or (name in _NAMES and is_sure)
            return f"\\{found[0]}" if is_command else found[0]

        return _ESCAPE.sub(escape, text)

    # Every second part is a formula.
    return "".join(mended(part, is_formula or place % 2 == 1) for place, part in enumerate(_FORMULA.split(source)))
