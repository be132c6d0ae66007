"""The default reader without a GPU, and the help that a model so small needs. See docs/reader.md.

It can find and copy, but it can't convert. So a grammar writes the keys and lets it only quote the
document, and code turns the quotes into numbers and dates.
"""

import json
import re
from collections.abc import Iterable, Sequence

from parserig.core.fields import FieldType, write_template
from parserig.core.suite import Question
from parserig.eval.passages import Passages
from parserig.eval.values.amounts import read_amount, read_figure
from parserig.eval.values.compare import GOLD_CENTURY_MIDDLE, gold_day
from parserig.eval.values.dates import DATES_IN_TEXT, readings
from parserig.eval.values.text import plain
from parserig.serving.chat.request import Request, as_data

MODEL = "ibm-granite/granite-4.0-350m"
REVISION = "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"

INSTRUCTIONS = (
    "You answer questions about a document. Use only the document. Reply with one JSON object that has "
    "exactly the keys of the template. Copy each value exactly as it is printed. Give null for a value that "
    "is missing, blank or unreadable."
)
LONGEST_QUOTE = 300
TOKENS_PER_FIELD = 400

_FIGURE = re.compile(r"\d{1,3}(?: \d{3})+,\d\d(?!\d)|\d+(?:[,.']\d+)*")


def _one_of(texts: Iterable[str]) -> str:
    return " | ".join(json.dumps(text, ensure_ascii=False) for text in sorted(set(texts)))


def _quoting_rules(document: str) -> str:
    """A rule for each kind of value, which admits only what this document prints."""
    text = " ".join(re.sub(r'[|"\\\x00-\x1f]', " ", plain(document)).split())
    printed = [figure for figure in _FIGURE.findall(text) if len(figure) < 40]
    decimals = [decimal for figure in printed if (decimal := read_figure(figure))]
    short = [decimal.rstrip("0").rstrip(".") for decimal in decimals if "." in decimal]
    dates = [day for day in DATES_IN_TEXT.findall(text) if not day.isdigit() and readings(day, GOLD_CENTURY_MIDDLE)]
    chunks = json.dumps({"substring_chunks": re.findall(r"\w+|\W", text) or [" "]}, ensure_ascii=False)
    return f"""
PIECE: %regex {chunks}
QUOTE: PIECE & /.{{0,{LONGEST_QUOTE}}}/
FIGURE: {_one_of([*printed, *decimals, *short]) or '"null"'}
AMOUNT: ("$" " "?)? "-"? FIGURE | "(" "$"? FIGURE ")"
string: "\\"" QUOTE "\\""
number: AMOUNT | "\\"" AMOUNT "%"? "\\""
integer: number | /[0-9]{{1,2}}/
DAY: {_one_of(dates) or "QUOTE"}
date: "\\"" DAY "\\""
boolean: "true" | "false"
list: "[" (string (", " string){{0,30}})? "]"
object: string
"""


def _grammar(question: Question, rules: str) -> str:
    steps: list[str] = []
    for key, field in question.asked.items():
        lead = ("," if steps else "{") + f"\n  {json.dumps(key, ensure_ascii=False)}: "
        options = [json.dumps(option, ensure_ascii=False) for option in field.options]
        value = _one_of(options) if field.kind == "enum" else field.kind
        # It says null for a box whenever it may, so it must choose. The floor shows what guessing earns.
        steps.append(f"{_one_of([lead])} ({value}{'' if field.kind == 'boolean' else ' | NULL'})")
    return f'start: {" ".join(steps)} "\\n}}"\nNULL: "null"\n{rules}'


def _prompt(question: Question, passages: Passages) -> str:
    found = dict.fromkeys(filter(None, (passages.best(key, question.text) for key in question.asked)))
    hint = "Relevant passages:\n" + as_data("\n".join(found)) + "\n\n" if found else ""
    template = write_template(question.asked).replace(f"<{FieldType('date')}", "<date")
    return f"{hint}Question: {question.text}\n\nTemplate:\n{template}"


def requests(document: str, questions: Sequence[Question]) -> list[Request]:
    # Bold marks and <br> tags cost tokens, and end up inside its quotes.
    document = re.sub(r"<br\s*/?>", "\n", document).replace("**", " ")
    rules, passages = _quoting_rules(document), Passages(document)
    return [
        Request(
            INSTRUCTIONS,
            document,
            _prompt(question, passages),
            grammar=_grammar(question, rules),
            max_tokens=TOKENS_PER_FIELD * (len(question.asked) + 1),
        )
        for question in questions
    ]


def _typed(field: FieldType, written: str) -> object:
    if field.kind in ("number", "integer"):
        if amount := read_amount(written.strip('"')):
            return int(amount.value) if amount.value == amount.value.to_integral_value() else float(amount.value)
        return None if "null" in written else written.strip('"')
    value = json.loads(written)
    if field.kind == "date" and (day := gold_day(value)):
        return day.isoformat()
    # A date whose day and month could swap stays as printed.
    return value.strip() or None if isinstance(value, str) else value


def read_reply(text: str, question: Question) -> object:
    """The grammar gives each field one line. None if the reply was cut off."""
    lines = text.split("\n")
    if len(lines) != len(question.asked) + 2 or lines[-1] != "}":
        return None
    return {
        key: _typed(field, line[len(json.dumps(key, ensure_ascii=False)) + 4 :].removesuffix(","))
        for (key, field), line in zip(question.asked.items(), lines[1:], strict=False)
    }
