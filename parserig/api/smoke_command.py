"""`parserig smoke`: one parser, the reader and Ray on one local GPU, from start to stop."""

import shutil
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import psutil
from msgspec import Struct
from msgspec.structs import replace

from parserig.api.qa_command import qa
from parserig.core.checks import Check
from parserig.core.documents import Document, find_documents
from parserig.core.errors import RigError, counted, some_of
from parserig.core.files import PathLike
from parserig.core.records import PageRecord
from parserig.core.settings import Settings, load_settings
from parserig.core.store import Store
from parserig.corpus.sample import write_sample
from parserig.eval.reader import default_reader, reader_serving
from parserig.models.registry import find_recipe
from parserig.serving.cluster.choice import pool_for, this_machine
from parserig.serving.cluster.gpus import find_gpus
from parserig.serving.cluster.jobs import Cluster
from parserig.serving.cluster.ray_probe import try_ray
from parserig.serving.parse.pipeline import Parsed, parse_with_all
from parserig.serving.parse.readiness import unready
from parserig.serving.recipe import Recipe, ServedRecipe

DEFAULT_PARSER = "granite-docling"
STEPS = ("preflight", "serve", "parse", "score", "reader", "ray", "stop")
_QUESTIONS_FOR_THE_READER = 4
LEAST_VALUE_RECALL = 0.5
MIB = 1 << 20
# The driver's own use wanders by less than this.
_LEAK_MIB = 256


class SmokeResult(Struct):
    parser: str
    passed: bool
    steps: list[Check]
    # Over the time that the server had work. So few pages do not fill it.
    pages_per_second: float | None = None
    peak_gpu_mib: int | None = None


@contextmanager
def _gpu_memory(count: int) -> Iterator[list[int]]:
    """Samples of the MiB in use on the first GPUs, from before the block to after it. Empty without any."""
    devices = [gpu.id for gpu in find_gpus()[:count]]
    samples: list[int] = []
    done = threading.Event()

    def sample() -> None:
        if devices:
            samples.append(sum(gpu.used for gpu in find_gpus(devices)) // MIB)

    def watch() -> None:
        while not done.wait(0.2):
            sample()

    sample()
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()
        # The driver frees a dead process's memory a moment later.
        time.sleep(2 if devices else 0)
        sample()


def _serve_step(records: Sequence[PageRecord], fault: str | None) -> Check:
    if not records:
        return Check("serve", False, str(fault))
    origin = records[0].origin
    if origin.server and origin.server.load_seconds is not None:
        where = f"vLLM {origin.server.vllm} on {origin.hardware.gpu or 'the CPU'}"
        return Check("serve", True, f"{where} was ready in {origin.server.load_seconds:.0f} s, and read the known page")
    return Check("serve", True, f"{origin.server.name} lists the model" if origin.server else "it needs no server")


def _parse_step(parsed: Parsed) -> Check:
    troubled = [f"{Path(parse.doc).name}: {parse.error}" for parse in parsed.parses if parse.status != "ok"]
    detail = parsed.fault or some_of(troubled) or f"{counted(len(parsed.parses), 'page')}, all clean"
    # A sound model may stumble on a page. A broken one stumbles on most.
    return Check("parse", not parsed.fault and 2 * len(troubled) <= len(parsed.parses), detail)


def _score_step(name: str, suite: Path, store: Store, endpoint: str | None) -> Check:
    recall = qa(suite, name, reader="none", out=store.root, endpoint=endpoint).parsers[name].value_recall
    assert recall and recall.accuracy is not None
    detail = f"{recall.correct} of {recall.total} known values are in the output; {LEAST_VALUE_RECALL:.0%} must be"
    return Check("score", recall.accuracy >= LEAST_VALUE_RECALL, detail)


def _preflight_step(recipe: Recipe, reader: str, cluster: Cluster, settings: Settings) -> Check:
    store = Store.if_any(Path(settings.out))
    try:
        if isinstance(recipe, ServedRecipe):
            pool_for(recipe.name, recipe.serving, cluster, settings)
        troubles = unready([recipe], reader_serving(reader, settings), store)
    except RigError as error:
        return Check("preflight", False, str(error))
    return Check(
        "preflight", not troubles, "\n".join(troubles.values()) or "this machine has, or can get, all that they need"
    )


def _reader_step(reader: str, suite: Path, store: Store) -> Check:
    """On the sample's true text, so that it does not depend on the parser."""
    if reader == "none":
        return Check("reader", None, "the settings name none")
    try:
        result = qa(
            suite, predictions={"true": suite / "text"}, reader=reader, out=store.root, limit=_QUESTIONS_FOR_THE_READER
        )
    except RigError as error:
        return Check("reader", False, str(error))
    if not (result.complete and (fields := result.parsers["true"].fields)) or result.left_out:
        return Check("reader", False, result.notes[-1])
    # How good it is shows in a real run's ceiling row. Here it has only to work.
    unusable = result.parsers["true"].unusable_replies
    detail = f"{reader} got {fields.correct} of {fields.total} fields from the true text"
    return Check("reader", not unusable, f"{detail}, with {unusable} unusable replies" if unusable else detail)


def _ray_step(cluster: Cluster, store: Store, settings: Settings) -> Check:
    if not find_spec("ray"):
        return Check("ray", None, "not installed; only Slurm and Ray jobs need it")
    try:
        return Check("ray", True, try_ray(cluster.nodes()[0], store.absolute / "logs", settings))
    except RigError as error:
        return Check("ray", False, str(error))


def _stop_step(left: set[psutil.Process], memory: Sequence[int]) -> Check:
    if left:
        return Check("stop", False, f"still running: process {some_of(process.pid for process in left)}")
    if memory and (held := memory[-1] - memory[0]) > _LEAK_MIB:
        return Check("stop", False, f"{held:,} MiB more GPU memory is in use than before")
    return Check("stop", True, "no process is left" + ", and the GPU's memory is free again" * bool(memory))


def smoke(
    name: str | None = None, *, endpoint: str | None = None, reader: str | None = None, out: PathLike | None = None
) -> SmokeResult:
    """Nothing is taken from the store. After a failure its own small store, with the server's log, stays there."""
    settings = load_settings(endpoint=endpoint, reader=reader, out=out)
    recipe, cluster = find_recipe(name or DEFAULT_PARSER, settings), this_machine(settings)
    settings = replace(settings, gpus=None)
    reader = settings.reader or default_reader(settings)
    if not (preflight := _preflight_step(recipe, reader, cluster, settings)).passed:
        return SmokeResult(recipe.name, False, [preflight, *(Check(step, None, "") for step in STEPS[1:])])
    gpus = 0
    if isinstance(recipe, ServedRecipe) and pool_for(recipe.name, recipe.serving, cluster, settings) == "gpu":
        gpus = recipe.serving.gpus
    store = Store(Path(tempfile.mkdtemp(prefix="smoke-", dir=Store(Path(settings.out)).root)))
    write_sample(suite := store.root / "suite")
    documents = [Document.at(path) for path in find_documents([suite / "docs"])]

    before = set(psutil.Process().children(recursive=True))
    with _gpu_memory(gpus) as memory:
        (parsed,) = parse_with_all([recipe], documents, store, replace(settings, gpus=gpus or None), cluster=cluster)
    later_steps = [_reader_step(reader, suite, store), _ray_step(cluster, store, settings)]
    left = set(psutil.Process().children(recursive=True)) - before

    stored = store.parses(recipe.identity())
    records = [record for document in documents if (record := stored.get(document.sha256, 0))]
    steps = [
        preflight,
        _serve_step(records, parsed.fault),
        _parse_step(parsed) if records else Check("parse", None, ""),
        Check("score", None, "") if parsed.fault else _score_step(recipe.name, suite, store, endpoint),
        *later_steps,
        _stop_step(left, memory),
    ]
    attempts = [attempt for record in records for attempt in record.attempts]
    busy = sum(each.seconds if each.server_seconds is None else each.server_seconds for each in attempts)
    passed = not any(step.passed is False for step in steps)
    if passed:
        shutil.rmtree(store.root)
    peak = max(memory) - memory[0] if memory else None
    return SmokeResult(recipe.name, passed, steps, len(records) / busy if busy else None, peak)
