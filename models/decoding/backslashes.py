r"""LaTeX that a model put into JSON without doubling its backslashes. JSON reads \frac as a form feed and "rac"."""

import re

# No page has a backspace or a form feed, and no word is what follows the first letter of these others.
_SURELY_A_COMMAND = re.compile(
    r"[bf][A-Za-z]+|text(?:bf|it|rm|sf|tt|sc|degree|su(?:b|per)script)?|t(?:imes|heta|ilde|frac|au|riangle[a-z]*)"
    r"|r(?:ight[a-z]*|ho|angle)|n(?:abla|eq|otin|ewline|onumber|olimits)"
)
# A formula has no use for tabs and returns, but it may have lines.
_COMMAND_IN_A_FORMULA = re.compile(
    r"[rt][A-Za-z]+|n(?:[eiu]|eg|ot|otag|orm|atural|[ew]arrow|(?:left|right)arrow|[gl]eq|gtr|less|mid|cong|sim|"
    r"exists|parallel|su[bp]set(?:eq)?)"
)
# The dollar signs of R$10 and 5$ open none.
_FORMULA = re.compile(
    r"""(\$\$[^$]++(?:\$\$|\Z)
    | (?<![A-Z\d])\$(?![\s)])[^$]++(?<![\s(])\$(?!\d)
    | (?<!\\)\\[(\[] (?:(?!\\[][()]).)*+ \\[)\]])""",
    re.VERBOSE,
)
# After a line break or a tab, these are "eq." and "ext.".
_ABBREVIATIONS = ("\\neq.", "\\text.")
_ESCAPE = re.compile(r"\\(?:(?P<name>[bfnrt][A-Za-z]*+)|(?P<pair>\\)|.)", re.DOTALL)
_DOUBLED_COMMAND = re.compile(r"(?<!\\)\\\\[A-Za-z]{2}")
_SINGLE_COMMAND = re.compile(r"(?<!\\)\\(?![nrt]|u[0-9a-fA-F]{4})[A-Za-z]{2}")


def doubling(source: str) -> int:
    """How many more of its commands have two backslashes than one."""
    return len(_DOUBLED_COMMAND.findall(source)) - len(_SINGLE_COMMAND.findall(source))


def with_commands_escaped(source: str, is_formula: bool, habit: int) -> str:
    """The source of a JSON string or object, in which the commands that JSON would misread are escaped.

    `habit` is the `doubling` of the whole reply, which decides where this part gives no sign.
    """
    if "\\" not in source:
        return source
    # A model that mostly doubles its backslashes means its \n. One that mostly does not means \\ as a new row.
    lead = doubling(source) or max(habit, 0)

    def mended(text: str, in_formula: bool) -> str:
        def escape(found: re.Match[str]) -> str:
            if found["pair"]:
                return found[0] * (2 if lead < 0 and in_formula else 1)
            name = "" if text.startswith(_ABBREVIATIONS, found.start()) else found["name"] or ""
            # As in "$$\nu = 1\n$$", whose dollar signs stand on lines of their own.
            opens_line = found.start() == 2 and text.startswith("$$\\n") and text.endswith("\\n$$")
            is_likely = in_formula and lead <= 0 and not opens_line and _COMMAND_IN_A_FORMULA.fullmatch(name)
            return f"\\{found[0]}" if is_likely or _SURELY_A_COMMAND.fullmatch(name) else found[0]

        return _ESCAPE.sub(escape, text)

    # Every second part is a formula.
    return "".join(mended(part, is_formula or place % 2 == 1) for place, part in enumerate(_FORMULA.split(source)))
