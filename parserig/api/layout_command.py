"""`parserig layout`: predicted boxes against true ones."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import UNSET

from parserig.api.arguments import as_list, check_limit, chosen_recipes
from parserig.core.documents import Document, missing_reason
from parserig.core.effort import Effort, effort_of
from parserig.core.errors import InputError, raise_problems, some_of
from parserig.core.files import PathLike
from parserig.core.keys import content_key
from parserig.core.origin import origin_now
from parserig.core.protocol import Protocol
from parserig.core.settings import Settings, load_settings
from parserig.core.store import Store
from parserig.core.trail import Trail, command_line
from parserig.layout import Predictions, Truth, read_predictions, read_truth
from parserig.layout.evidence import evidence_of
from parserig.layout.formats.predictions import predictions_of
from parserig.layout.leaderboard import rank
from parserig.layout.results import LayoutResult, Row, Source, TruthFacts
from parserig.layout.scoring import Score
from parserig.serving.recipe import Recipe


def page_images(truth: Truth, skip_missing: bool) -> dict[int, Path]:
    paths, problems = {}, []
    for page, page_id in enumerate(truth.ids):
        if not (path := truth.images.find(page)):
            problems.append(f"{truth.source}: image {page_id!r} has no file_name; give it one")
            continue
        if reason := missing_reason(path):
            problems.append(
                f"{truth.source}: the file {path.name} of image {page_id!r} {reason}; "
                "put it beside the truth or in images/, or give --skip-missing"
            )
        else:
            paths[page] = path
    if not (skip_missing and paths):
        raise_problems(problems)
    return paths


def _predict(
    recipes: list[Recipe], truth: Truth, images: list[Document], store: Store, settings: Settings
) -> tuple[dict[str, tuple[Source, Predictions]], dict[str, Effort], list[str]]:
    """The rows of the parsers that finished, what they took, and why the others did not."""
    # Late, since most runs only score files.
    from parserig.serving.parse.pipeline import parse_with_all

    runs = parse_with_all(recipes, images, store, settings)
    rows = {}
    for run in runs:
        if not run.fault:
            predictions = predictions_of(run.parses, truth)
            rows[run.identity.name] = Source(predictions.data_hash, parser=run.identity), predictions
    return rows, {run.identity.name: effort_of(run.parses) for run in runs}, [run.fault for run in runs if run.fault]


def layout(
    truth: PathLike,
    predictions: PathLike | Iterable[PathLike] | Mapping[str, PathLike] | None = None,
    parsers: str | Iterable[str] | None = None,
    *,
    protocol: Protocol | str | None = None,
    label_map: Mapping[str, str] | PathLike | None = None,
    box_format: str | None = None,
    frame: str | None = None,
    truth_box_format: str | None = None,
    truth_frame: str | None = None,
    skip_missing: bool = False,
    out: PathLike | None = None,
    limit: int | None = None,
    concurrency: int | None = None,
    endpoint: str | None = None,
    gpus: int | None = None,
    workers: int | None = None,
    page_timeout: float | None = None,
    password: str | None = None,
    details: bool = False,
    diagnose: bool = False,
) -> LayoutResult:
    """`predictions` are COCO results lists or folders of saved output.

    Each is named by its stem, or by its key if they are a mapping.
    """
    settings = load_settings(
        protocol=protocol,
        out=out,
        concurrency=concurrency,
        endpoint=endpoint,
        gpus=gpus,
        workers=workers,
        page_timeout=page_timeout,
        password=password,
    )
    check_limit(limit)
    if isinstance(predictions, Mapping):
        files = list(predictions.items())
    else:
        files = [(Path(path).stem, path) for path in as_list(predictions)]
    recipes = chosen_recipes(parsers, (name for name, _ in files), settings)

    # All input is read and checked before any model starts.
    whole = gold = read_truth(truth, label_map, truth_box_format, truth_frame)
    gold.check(settings.protocol)
    if not (recipes or files):
        raise InputError("nothing to score; give a file or folder of predictions, or --parser NAME")
    if boxless := [recipe.name for recipe in recipes if not recipe.labels]:
        raise InputError(f"{some_of(boxless)} gives no boxes, so it has no layout score; leave it out")
    if limit and limit < len(gold.ids):
        gold = gold.only(range(limit))
    paths = page_images(gold, skip_missing) if recipes else {}
    skipped = [page_id for page, page_id in enumerate(gold.ids) if page not in paths] if recipes else []
    if skipped:
        gold = gold.only(list(paths))
    saved = {}
    for name, path in files:
        if Path(path).is_dir():
            # Late, since it brings in every decoder.
            from parserig.eval.suites.saved_boxes import read_saved_boxes

            found = read_saved_boxes(Path(path), whole, gold)
        else:
            found = read_predictions(path, gold, box_format, frame)
        saved[name] = Source(found.data_hash, path=str(Path(path).absolute())), found
    images = [Document.at(path) for path in paths.values()]
    store = Store(Path(settings.out))

    parsed, efforts, faults = _predict(recipes, gold, images, store, settings) if recipes else ({}, {}, [])
    command = command_line(
        "layout",
        truth,
        *(f"{name}={path}" for name, path in files),
        parser=[recipe.name for recipe in recipes],
        protocol=settings.protocol,
        label_map=None if isinstance(label_map, Mapping) else label_map,
        box_format=box_format,
        frame=frame,
        truth_box_format=truth_box_format,
        truth_frame=truth_frame,
        skip_missing=skip_missing,
        endpoint=settings.endpoint,
        limit=limit,
        out=settings.out,
    )

    def keep(name: str, row: Row, scored: Score) -> None:
        evidence = store.put_evidence(evidence_of(gold, scored))
        row.trail = Trail(command, len(gold.ids) < len(whole.ids), evidence, efforts.get(name))

    rows, differences = (
        rank(gold, parsed | saved, settings.protocol, details, diagnose, keep) if parsed or saved else ({}, [])
    )
    facts = TruthFacts(
        str(gold.source.absolute()),
        gold.data_hash,
        len(gold.boxes.labels),
        gold.taxonomy.labels,
        gold.taxonomy.folding,
    )
    result = LayoutResult(settings.protocol, len(gold.ids), facts, origin_now(), rows, differences, skipped)
    if faults:
        result.complete, result.notes = False, ["\n".join(faults)]
    sources = {name: row.source for name, row in rows.items()}
    result.pages_hash = content_key(gold.ids)
    result.unfinished = [recipe.name for recipe in recipes if recipe.name not in rows]
    key = content_key(result.protocol, result.pages_hash, facts, sources, result.unfinished)
    store.put_result("layout", key, result)
    for row in rows.values():
        row.trail = UNSET
        if not details:
            row.details = UNSET
    return result
