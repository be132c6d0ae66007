"""Fictitious documents, and the many ways in which parsers write the same one."""

import random
import re
import textwrap
from dataclasses import dataclass
from html import escape

WORDS = re.findall(
    r"\w+", "the supplier delivers international freight under written notice before closing while fees apply"
)
RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
LATEX_SIGNS = {"°C": r"^{\circ}\mathrm{C}", "±": r"\pm ", "μg": r"\mu\mathrm{g}", "%": r"\%", ",": "{,}", "$": r"\$"}


@dataclass
class Run:
    # text, bold, link, field, math, raised, tick, struck or inserted
    kind: str
    text: str
    # Whether it touches the run before it.
    joins: bool = False


@dataclass
class Document:
    # (heading | paragraph | item, runs) or (table, rows of cells of runs)
    blocks: list
    # (type, gold, whether the document holds it)
    values: list


def _phrase(pick, least=2, most=6):
    return " ".join(pick.choices(WORDS, k=pick.randint(least, most)))


def _value(pick):
    """Its runs, and golds with whether the runs hold them."""
    number, day = pick.randint(1001, 9999), pick.randint(4, 20)
    name = "".join(pick.choices("bcdfgkmnprstvz", k=7)).title()
    plain = pick.choice(["text", "bold", "link", "field"])
    return pick.choice(
        [
            ([Run(plain, f"{name} Mills")], [("string", f"{name} Mills", True), ("string", f"{name[:-1]}", False)]),
            ([Run(plain, f"{name.lower()}@mail.example")], [("string", f"{name}@mail.example", True)]),
            (
                [Run(pick.choice([plain, "math"]), f"${number:,}.25")],
                [("number", number + 0.25, True), ("string", f"${number % 1000:03}.25", False)],
            ),
            (
                [Run("text", f"{number:,}"), Run("raised", "1", True)],
                [("number", number, True), ("number", number * 10 + 1, False)],
            ),
            (
                [Run("text", f"March {day}"), Run("raised", "th", True), Run("text", ", 2031", True)],
                [("date", f"2031-03-{day:02}", True), ("date", f"2031-04-{day:02}", False)],
            ),
            *(
                ([Run("math", text)], [("string", text, True)])
                for text in (f"{day}°C", f"{day} ± 2", f"{day} μg", f"{day}%")
            ),
            (
                [Run("tick", "x"), Run("text", name)],
                [("string", f"☑ {name}", True), ("string", f"☐ {name}", False)],
            ),
            ([Run("tick", " "), Run("text", name)], [("string", f"☐ {name}", True), ("string", f"☑ {name}", False)]),
        ]
    )


def _edit(pick):
    old, new = (pick.choice([str(pick.randint(10, 99)), f"{pick.randint(2, 9)}%", _phrase(pick)]) for _ in range(2))
    clause = f"{_phrase(pick)} in Section {pick.randint(1, 12)}. {_phrase(pick)}"
    return pick.choice([[Run("struck", old), Run("inserted", new, True)], [Run("struck", clause)]])


def document(seed):
    pick, blocks, values = random.Random(seed), [], []

    def runs(count):
        made = [Run("text", _phrase(pick).capitalize())]
        for _ in range(count):
            own, golds = _value(pick) if pick.random() < 0.6 else (_edit(pick), [])
            values.extend(golds)
            made += [*own, Run("text", _phrase(pick))]
        return made

    for _ in range(5):
        kind = pick.choice(["heading", "paragraph", "paragraph", "item", "table"])
        if kind != "table":
            blocks.append((kind, runs(1 if kind == "heading" else 3)))
            continue
        digits = str(pick.randint(10**5, 10**6 - 1))
        halves = "".join(pick.choices("BCDFGH", k=4)), "".join(pick.choices("KMNPRS", k=4))
        split = [[Run("text", half)] for half in halves * 3]
        values += [("number", int(digits), True), ("string", "".join(halves), False), ("string", halves[0], True)]
        blocks.append(("table", [split, [runs(1) for _ in split], [[Run("text", digit)] for digit in digits]]))
        blocks.append(("paragraph", runs(0)))
    return Document(blocks, values)


def _latex(text):
    return "".join(LATEX_SIGNS.get(part, part) for part in re.findall("°C|μg|.", text))


def _spellings(run):
    text = run.text
    match run.kind:
        case "bold":
            return [
                text,
                f"**{text}**",
                f"**{text} **",
                f"<b>{text}</b>",
                *(each + text + each for each in ("_", "__", "*", "`")),
            ]
        case "link":
            return [text, f"[{text}](https://mail.example/a_1?b=2)", f'<a href="/a/250">{text}</a>']
        case "field":
            return [text, f'<input type="text" value="{escape(text)}"/>', f"<u>{text}</u>", f"<span>{text}</span>"]
        case "math":
            latex = _latex(text)
            entities = text.encode("ascii", "xmlcharrefreplace").decode()
            return [text, entities, f"${latex}$", f"$ {latex} $", rf"\({latex}\)", f"<math>{latex}</math>"]
        case "raised":
            return [f"<sup>{text}</sup>", f"$^{{{text}}}$", rf"\(^{{\text{{{text}}}}}\)", text.translate(RAISED)]
        case "tick" if text == "x":
            return ["[x]", "[X]", r"\[x\]", "☑", "☒", '<input type="checkbox" checked>', r"$\boxtimes$", ":selected:"]
        case "tick":
            return ["[ ]", "☐", "□", '<input type="checkbox"/>', r"$\square$", ":unselected:"]
        case "struck":
            forms = "~~{}~~", "~{}~", "<del>{}</del>", "<s>{}</s>", "{{--{}--}}", "[-{}-]", r"\sout{{{}}}", "**~~{}~~**"
            inner = [text, f"${_latex(text)}$"] if text.endswith("%") else [text]
            styled = f'<span style="text-decoration:line-through">{text}</span>'
            return [form.format(each) for form in forms for each in inner] + [styled]
        case "inserted":
            return [text, f"<ins>{text}</ins>", f"{{++{text}++}}"]
    return [text]


def _line(runs, pick):
    return "".join(" " * (not run.joins) + (pick.choice(_spellings(run)) if pick else run.text) for run in runs).strip()


def _wrapped(line, pick):
    """At spaces, before a number as anywhere else, and inside a long word. A tag, a formula and code stay whole."""
    whole = re.sub(
        r"<[^>]*>|\$ ?\S*\\[^$]*\$|\\\(.*?\\\)|`[^`]*`|\[ \]| \*\*", lambda kept: kept[0].replace(" ", "\0"), line
    )
    lines = textwrap.wrap(whole, pick.randint(20, 70), break_long_words=False, break_on_hyphens=False)
    broken = re.sub(r" (?=\d+\. )", "\n", "\n".join(lines))
    return broken.replace("\0", " ").replace("international", "inter-\nnational")


def _table(rows, pick):
    cells = [[_line(cell, pick) for cell in row] for row in rows]
    form = pick.choice(["padded", "tight", "bare", "html", "pretty", "otsl"])
    if form == "otsl":
        return "<otsl>" + "".join("".join(f"<fcel>{cell}" for cell in row) + "<nl>" for row in cells) + "</otsl>"
    if form in ("html", "pretty"):
        cell, gap = ("<td>{}</td>", "") if form == "html" else ("\n  <td>\n    <p>{}</p>\n  </td>", "\n\n")
        return f"<table>{gap.join('<tr>' + ''.join(map(cell.format, row)) + '</tr>' for row in cells)}</table>"
    left, bar, right = {"padded": ("| ", "   | ", " | "), "tight": ("|", "|", "|"), "bare": ("", " | ", "")}[form]
    return "\n".join(left + bar.join(row) + right for row in [cells[0], ["---"] * len(cells[0]), *cells[1:]])


def written(document, seed):
    pick, blocks = random.Random(seed), []
    for kind, content in document.blocks:
        if kind == "table":
            blocks.append(_table(content, pick))
            continue
        line = _line(content, pick)
        forms = {"heading": ["## {}", "<h2>{}</h2>"], "item": ["- {}", "* {}", "<ul><li>{}</li></ul>"]}
        is_wrapped = kind != "heading" and pick.random() < 0.5
        blocks.append(
            pick.choice(forms.get(kind, ["{}", "<p>{}</p>"])).format(_wrapped(line, pick) if is_wrapped else line)
        )
    text = pick.choice(["\n\n", "\n\n<!-- image -->\n\n"]).join(blocks)
    text = pick.choice(["{}", "{}", "```markdown\n{}\n```", "---\nis_table: false\n---\n{}"]).format(text)
    return text.replace("\n", pick.choice(["\n", "\n", "\r\n"]))


def true_paragraphs(document):
    """In the notation of `redline_support.truth`."""
    forms = {"struck": "[-{}-]", "inserted": "{{+{}+}}", "tick": "[{}]"}

    def line(runs):
        return "".join(" " * (not run.joins) + forms.get(run.kind, "{}").format(run.text) for run in runs)

    return [
        each
        for kind, content in document.blocks
        for each in ([("table", line(cell)) for row in content for cell in row] if kind == "table" else [line(content)])
    ]
