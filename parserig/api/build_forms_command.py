"""`parserig build forms`: a QA suite from blank forms, filled in by invented people."""

import shutil
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from parserig.api.arguments import as_list
from parserig.core.errors import InputError, InstrumentError, counted, raise_problems, some_of
from parserig.core.files import PathLike, read_bytes
from parserig.core.records import Usage
from parserig.core.render import unlocked
from parserig.core.settings import load_settings
from parserig.core.store import Store
from parserig.corpus.forms.builder import Builder, Made, Order
from parserig.corpus.forms.copies import VARIANTS, Template, traits_of
from parserig.corpus.forms.destination import earlier_copies, publish
from parserig.corpus.forms.retouching import Retoucher
from parserig.corpus.forms.vision import Vision
from parserig.corpus.suite_docs import named_documents
from parserig.serving.chat.client import open_backend

MOST_COPIES = 10_000


class BuiltForm(Struct):
    pages: int
    fields: int
    # Fields that no question is about, by reason.
    unasked: dict[str, int]


class BuildFormsResult(Struct):
    suite: str
    seed: int
    forms: dict[str, BuiltForm] = {}
    # By variant.
    documents: dict[str, int] = {}
    questions: dict[str, int] = {}
    pages: int = 0
    # Fields of single copies that the pixel check could not confirm. They are not asked about.
    unclear_values: int = 0
    # By form or copy, why it is not in the suite.
    failed: dict[str, str] = {}
    # Pages that are in the suite although the vision model doubted them, by point.
    doubted_pages: dict[str, int] = {}
    redrawn: int = 0
    # Handwritten values, by what came of the image model's version.
    retouched: dict[str, int] = {}
    # By step.
    usage: dict[str, Usage] = {}
    complete: bool = True
    notes: list[str] = []


def _by_stem(files: Sequence[Path], suite: Path) -> dict[str, Path]:
    named = named_documents(files, suite / "docs")
    stems = {name: Path(name).with_suffix("").as_posix().replace("/", "-").lstrip(".") for name in named}
    times = Counter(stem.casefold() for stem in stems.values())
    if same := [named[name] for name, stem in stems.items() if times[stem.casefold()] > 1]:
        raise InputError(f"{some_of(same)} have the same name; rename all but one")
    return {stems[name]: path for name, path in named.items()}


def _blank(path: Path, password: str | None) -> bytes:
    return unlocked(read_bytes(path), password)


def _orders(templates: Sequence[Template], count: int, variants: Sequence[str], seed: int) -> list[Order]:
    """A copy's values depend only on the seed, its form's name and its number."""
    return [
        Order(template, f"{template.form.name}-{number:04}", variant, f"{seed} {template.form.name} {number}")
        for number in range(1, count + 1)
        for variant in [variants[(number - 1) % len(variants)]]
        for template in templates
    ]


def _summarise(result: BuildFormsResult, templates: Sequence[Template], made: Sequence[Made], builder: Builder) -> None:
    for form in (each.form for each in templates):
        unasked = Counter(each.unasked for each in form.fields if each.unasked)
        result.forms[form.name] = BuiltForm(len(form.pages), len(form.fields), dict(unasked))
        if form.emptied:
            result.notes.append(f"{form.name} was not blank: {counted(form.emptied, 'value')} had to be removed.")
    result.documents = dict(Counter(each.order.variant for each in made))
    result.questions = dict(Counter(str(line.domain) for each in made for line in each.questions))
    result.pages = sum(len(each.order.template.form.pages) for each in made)
    result.unclear_values, result.redrawn = sum(each.unclear for each in made), builder.redrawn
    result.doubted_pages = dict(Counter(point for each in made for point in each.doubts))
    if builder.retoucher:
        outcomes = (builder.retoucher.outcomes.get(each.order.name, Counter()) for each in made)
        result.retouched = dict(sum(outcomes, Counter[str]()))
    if builder.unusable_proposals:
        result.notes.append(f"Of the fields that the model proposed, {builder.unusable_proposals:,} were unusable.")


def build_forms(
    files: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    count: int,
    seed: int = 0,
    variants: str | Iterable[str] | None = None,
    questions: int = 8,
    model: str | None = None,
    image_model: str | None = None,
    store: PathLike | None = None,
    concurrency: int | None = None,
    password: str | None = None,
) -> BuildFormsResult:
    """`count` copies of each form, which take the variants in turn. An incomplete run leaves `out` as it was."""
    settings, suite = load_settings(out=store, concurrency=concurrency, password=password), Path(out)
    chosen = list(dict.fromkeys(as_list(variants))) or list(VARIANTS)
    by_hand = [each for each in chosen if "handwritten" in traits_of(each)]
    if not 1 <= count <= MOST_COPIES or questions < 1:
        raise InputError(f"give a count from 1 to {MOST_COPIES:,}, and 1 or more questions")
    earlier_copies(suite)
    sources = _by_stem([Path(path) for path in as_list(files)], suite)
    builder = Builder(questions)
    if model and model != "none":
        builder.vision = Vision(open_backend(model, settings), Store(Path(settings.out)))
    if image_model:
        if not (builder.vision and by_hand):
            raise InputError("--image-model needs a handwritten variant, and a --model to read each value back")
        builder.retoucher = Retoucher(image_model, builder.vision, settings)

    result, staged = BuildFormsResult(str(suite), seed), suite / f".building-{uuid.uuid4().hex}"
    try:
        templates = builder.templates(
            {name: partial(_blank, path, settings.password) for name, path in sources.items()}
        )
        made = builder.build(_orders(templates, count, chosen, seed), staged)
        result.failed = {str(sources.get(name, name)): reason for name, reason in builder.failed.items()}
        if not made:
            raise_problems([f"{name}: {reason}" for name, reason in result.failed.items()])
        _summarise(result, templates, made, builder)
        result.notes += publish(made, [each.form for each in templates], seed, staged, suite)
    except InstrumentError as fault:
        result.complete, result.notes = False, [str(fault)]
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    result.usage = builder.vision.usage if builder.vision else {}
    return result
