"""`parserig models`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from parserig import api
from parserig.cli import options
from parserig.cli.output import show
from parserig.report.table import Table

if TYPE_CHECKING:
    from parserig.api.models_command import ParserFacts


def _ready(facts: "ParserFacts") -> str:
    return "yes" if facts.ready else f"no: {facts.status}"


def _tables(parsers: dict[str, "ParserFacts"]) -> Iterator[Table]:
    import json
    import shlex

    def text_table(title: str, columns: list[str], rows: list[list[str]], *notes: str) -> Table:
        return Table(title, columns, rows, notes, range(len(columns)))

    rows = [[name, facts.model, facts.needs, facts.license, _ready(facts)] for name, facts in parsers.items()]
    yield text_table("Parsers", ["Parser", "Model", "Needs", "Licence", "Ready"], rows)
    for recipe in (facts.recipe for facts in parsers.values() if facts.recipe):
        server = {"revision": recipe.revision, "vLLM": recipe.vllm, "flags": shlex.join(recipe.flags)}
        rows = [[key, value] for key, value in (server | {"endpoint": recipe.endpoint}).items() if value]
        rows += [[f"settings.{key}", json.dumps(value, default=str)] for key, value in recipe.settings.items()]
        yield text_table("Recipe", ["What", "Value"], rows)
        for name, prompt in recipe.prompts.items():
            lines = [[line] for line in (prompt.text or f"(not at hand: {prompt.trouble})").splitlines()]
            yield text_table(f"Prompt: {name}", ["Text"], lines, f"From {prompt.source}. SHA-256 {prompt.sha256}.")
        rule = "Any other label counts as text, and as unknown." if recipe.labels else "It gives no boxes."
        yield text_table("Label map", ["Its label", "Class"], [list(pair) for pair in recipe.labels.items()], rule)


@click.command()
@click.argument("name", required=False)
@options.passed_over("--details", "--out", "--protocol")
@options.output
def models(name: str | None, as_json: bool, style: str) -> None:
    """List the parsers, their licences, and whether each is ready.

    With NAME, print that parser's recipe, prompt and label map too.
    """
    result = api.models(name)
    show(result, lambda: _tables(result.parsers), as_json, style)
