"""`MODEL@URL`: any vision model behind an OpenAI-compatible endpoint. All get the same prompt and pixels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from parserig.core.parses import Page
from parserig.models.decoding.attempts import WholePage, warming
from parserig.models.decoding.written import fill_from_markdown
from parserig.serving.chat.replies import without_thinking
from parserig.serving.chat.urls import AT_URL
from parserig.serving.recipe import Picture, ServedRecipe, Serving

if TYPE_CHECKING:
    from parserig.core.render import Pages

# It must not name strikes: the redline track measures whether a model keeps them unprompted.
PROMPT = """\
Transcribe this page as Markdown, completely and in reading order.
- Copy words and numbers exactly as they appear. Do not correct, translate, summarise or guess.
- Keep the page's structure and inline formatting.
- Include headers, footers, page numbers, stamps and handwriting.
- Write tables as HTML, with rowspan and colspan for merged cells.
- Write a checkbox or radio button as [x] if it is marked and [ ] if not, next to its label.
- Write each filled-in value next to the label of its field.
- Write formulas as LaTeX between dollar signs.
Reply with the transcription alone. If the page is blank, reply with nothing."""


def prepare(pages: "Pages", index: int, settings: Mapping[str, Any]) -> Picture:
    from parserig.serving.pictures import picture_of, size_at

    return picture_of(pages, index, size_at(pages, index, settings["longest_side"]))


def fill(reply: str, page: Page) -> None:
    fill_from_markdown(without_thinking(reply), page)


_PAGE = WholePage(fill)


def recipe_for(name: str, model: str, url: str) -> ServedRecipe:
    return ServedRecipe(
        name=name,
        license="the provider's terms",
        serving=Serving(model, url=url, concurrency=8),
        settings={
            "longest_side": 2048,
            # Hosted APIs refuse vLLM's own keys; some refuse max_tokens, or top_p beside a temperature.
            "sampling": {"temperature": 0.0, "max_completion_tokens": 8192},
            "retries": warming(2),
        },
        prompts={"page": PROMPT},
        prepare=prepare,
        read=_PAGE.read,
        decode=_PAGE.decode,
    )


def own_model(model: str) -> ServedRecipe:
    """The base of a [recipes] table that names only a model."""
    if named := AT_URL.fullmatch(model):
        return replace(recipe_for(model, model, named["url"]), license="not stated")
    recipe = recipe_for(model, model, "")
    return replace(
        recipe,
        license="not stated",
        # A model's whole context may not fit the GPU.
        serving=Serving(model, flags=("--max-model-len", "-1"), runs_on_cpu=True),
        settings={**recipe.settings, "sampling": {"temperature": 0.0, "max_tokens": 8192}},
    )
