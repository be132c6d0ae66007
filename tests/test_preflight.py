"""What is known before a server starts: the node, its GPUs, the weights, and the sizes and flags that follow."""

import json
import os
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pynvml
import pytest

from parserig import api
from parserig.core.errors import InstrumentError, RigError
from parserig.core.settings import Settings, load_settings
from parserig.core.store import Store
from parserig.eval.reader import GPU_MODEL, reader_serving
from parserig.models.registry import RECIPES, find_recipe
from parserig.serving.cluster.allotment import usable_memory
from parserig.serving.cluster.gpus import find_gpus
from parserig.serving.recipe import ServedRecipe, Serving, is_commit
from parserig.serving.vllm import preflight, weights
from parserig.serving.vllm.compile_cache import compile_cache
from parserig.serving.vllm.downloads import Download
from parserig.serving.vllm.launch import serve_flags
from parserig.serving.vllm.prefetch import prefetched
from parserig.serving.vllm.releases import RELEASES
from parserig.serving.vllm.sizing import size_for
from parserig.serving.workers.environments import Environment
from tests.served import QA, Project, wait_until
from tests.stand_in import StandIn
from tests.support import question, run, run_json, write, write_pdf, write_suite

GIB, MIB = 1 << 30, 1 << 20
H100, H200, L4 = 81_559 * MIB, 143_771 * MIB, 23_034 * MIB
CHANDRA = find_recipe("chandra-2", Settings()).serving
SERVED = [recipe for name in RECIPES if isinstance(recipe := find_recipe(name, Settings()), ServedRecipe)]


@pytest.fixture
def node(monkeypatch):
    """A driver with two cards, and no way to the hub."""
    node = SimpleNamespace(cuda=13000, memory=H200, used=0, uuids=["GPU-aa11-22", "GPU-bb33-44"])

    def by_index(index):
        if index >= len(node.uuids):
            raise pynvml.NVMLError(pynvml.NVML_ERROR_INVALID_ARGUMENT)
        return index

    driver = {
        "nvmlInit": lambda: None,
        "nvmlDeviceGetCount": lambda: len(node.uuids),
        "nvmlDeviceGetHandleByIndex": by_index,
        "nvmlDeviceGetIndex": lambda handle: handle,
        "nvmlDeviceGetUUID": lambda handle: node.uuids[handle],
        "nvmlDeviceGetName": lambda _: "Sample GPU",
        "nvmlDeviceGetMemoryInfo": lambda _: SimpleNamespace(total=node.memory, used=node.used),
        "nvmlSystemGetCudaDriverVersion_v2": lambda: node.cuda,
    }
    for name, function in driver.items():
        monkeypatch.setattr(pynvml, name, function)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("hub").absolute()))
    return node


def folder_of_weights(name, gib=0.0):
    write(f"{name}/config.json", {})
    # It is sparse.
    os.truncate(write(f"{name}/model.safetensors", b""), int(gib * GIB))
    return name


@pytest.mark.parametrize(
    ("variables", "devices"),
    [
        ({}, ["0", "1"]),
        ({"CUDA_VISIBLE_DEVICES": "GPU-bb33-44"}, ["1"]),
        ({"CUDA_VISIBLE_DEVICES": "GPU-bb,0"}, ["1", "0"]),
        ({"CUDA_VISIBLE_DEVICES": "NoDevFiles"}, []),
        ({"SLURM_JOB_GPUS": "1"}, ["1"]),
        # Slurm hides the node's other six.
        ({"SLURM_JOB_GPUS": "4,6"}, ["0", "1"]),
    ],
)
def test_gpus_are_known_by_index_however_they_are_granted(node, monkeypatch, variables, devices):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert [gpu.id for gpu in find_gpus()] == devices


@pytest.mark.parametrize(
    "variables",
    [{"MEM_PER_NODE": 600}, {"MEM_PER_CPU": 100, "CPUS_ON_NODE": 6}, {"MEM_PER_GPU": 300, "GPUS_ON_NODE": 2}],
)
def test_slurms_memory_is_the_limit(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert usable_memory() == 600 * MIB


@pytest.mark.parametrize(
    ("memory", "sequences", "tokens"), [(H100, 64, 8192), (H200, 112, 8192), (L4, 16, 2048), (46_068 * MIB, 32, 4096)]
)
def test_chandra_is_sized_as_its_makers_launcher_would(memory, sequences, tokens):
    assert size_for(CHANDRA, memory / GIB, 8) == (sequences, tokens, 1, sequences * 3 // 2)


def test_a_server_gets_its_cards_size_and_no_kernel_that_needs_nvcc(node, monkeypatch):
    project = Project(pages=2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", node.uuids[1])
    monkeypatch.setenv("VLLM_USE_DEEP_GEMM", "1")
    api.parse("suite/docs", "chandra-2")
    (started,) = project.events("started")
    command = " ".join(started["arguments"])
    assert (started["gpus"], "--max-num-seqs 112 " in command, "--gdn-prefill-backend triton" in command) == (
        "1",
        True,
        True,
    )
    assert started["variables"]["VLLM_USE_DEEP_GEMM"] == started["variables"]["VLLM_USE_FLASHINFER_SAMPLER"] == "0"
    assert json.loads(next(Path("runs").rglob("r0-*")).read_text())["origin"]["server"]["concurrency"] == 168


def test_a_quick_model_gets_api_servers_for_its_cores_and_the_users_sizes_win():
    granite = find_recipe("granite-docling", Settings()).serving
    assert [size_for(granite, 80, cores).api_servers for cores in (1, 8, 64)] == [1, 4, 8]
    write("parserig.toml", '[vllm]\ntuning = ["--max-num-seqs=20"]')
    assert size_for(find_recipe("chandra-2", load_settings()).serving, 140).concurrency == 30


@pytest.mark.parametrize(
    "serving", [*(each.serving for each in SERVED), reader_serving(GPU_MODEL, Settings())], ids=lambda each: each.model
)
def test_every_model_is_pinned_and_remote_code_comes_from_no_other_commit(serving):
    assert is_commit(serving.revision)
    assert serving.vllm in RELEASES
    assert not (serving.fallback and "--trust-remote-code" in serve_flags(serving))


def test_a_compile_cache_is_one_servers_at_a_time_and_is_used_again(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    with compile_cache() as first, compile_cache() as second:
        assert not set(first.values()) & set(second.values())
    with compile_cache() as later:
        assert later == first


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        (lambda node, _: setattr(node, "cuda", 12080), "driver 580"),
        (lambda node, _: setattr(node, "memory", L4), "take a larger one"),
        (lambda node, _: setattr(node, "used", H200 - GIB), "free it"),
        (lambda _, patch: patch.setattr("platform.libc_ver", lambda: ("glibc", "2.28")), "needs glibc 2.31"),
        (lambda _, patch: patch.setenv("CC", "no-such-compiler"), "gcc module"),
        (lambda _, patch: patch.setattr("sysconfig.get_path", lambda _: "nowhere"), "python3-dev"),
    ],
    ids=["driver", "small card", "busy card", "glibc", "compiler", "header"],
)
def test_run_smoke_doctor_and_models_agree_on_what_a_node_lacks(node, monkeypatch, fault, fix):
    write_pdf("suite/docs/d0.pdf", "text")
    write_suite([question(0, {"a": "b"})])
    folders = {model: folder_of_weights("big", 30) for model in (CHANDRA.model, GPU_MODEL)}
    write(
        "parserig.toml",
        "suite = 'suite'\n[weights]\n" + "".join(f'"{model}" = "{name}"\n' for model, name in folders.items()),
    )
    monkeypatch.setattr(Environment, "is_ready", True)
    monkeypatch.setattr("platform.libc_ver", lambda: ("glibc", "2.35"))
    monkeypatch.setattr("sysconfig.get_path", lambda _: write("include/Python.h", "").parent)
    monkeypatch.setenv("CC", shutil.which("sh"))
    assert api.models("chandra-2").parsers["chandra-2"].ready

    fault(node, monkeypatch)
    with pytest.raises(InstrumentError, match=fix):
        api.run("chandra-2")
    step = api.smoke("chandra-2").steps[0]
    assert (step.name, step.passed, fix in step.detail) == ("preflight", False, True)
    assert [check for check in api.doctor().checks if fix in check.detail and not check.name.startswith("Parser")]
    facts = api.models("chandra-2").parsers["chandra-2"]
    assert (facts.ready, fix in facts.status) == (False, True)
    assert not Path("runs/logs").exists()


def test_a_reader_that_cannot_be_had_stops_the_run_before_any_page_is_read(node, monkeypatch):
    project = Project(pages=2)
    write("parserig.toml", f"suite = 'suite'\n[vllm.models.'{CHANDRA.model}']\ncommand = 'true'")
    monkeypatch.setattr(Environment, "is_ready", True)
    for command in (lambda: api.run(["chandra-2", "pymupdf"]), lambda: api.qa(parsers="pymupdf")):
        with pytest.raises(InstrumentError, match=f"(?s)weights of {GPU_MODEL}.*parserig fetch"):
            command()
    assert (project.events("started"), list(Path("runs").rglob("r0-*"))) == ([], [])


def missing(name, size):
    return Download(name, lambda: False, size, lambda _: Path(), Path("cache/below"))


def test_a_silent_source_and_a_small_disk_are_found_in_time(monkeypatch):
    monkeypatch.setattr(preflight, "ANSWER_SECONDS", 0.1)
    half = shutil.disk_usage(".").free * 2 // 3
    downloads = [missing("silent", lambda: time.sleep(60)), missing("a", lambda: half), missing("b", lambda: half)]
    found = preflight.Preflight(downloads, [], None)
    assert [check.passed for check in found.checks(downloads, None)] == [False, True, True]
    assert "XDG_CACHE_HOME" in preflight.failures(found.disk_checks())
    assert preflight.failures(preflight.Preflight(downloads[:2], [], None).disk_checks()) is None


@pytest.mark.parametrize(
    ("status", "code", "advice"),
    [
        (403, "GatedRepo", "accept its terms"),
        (403, "", "refuses"),
        (404, "RevisionNotFound", "has no"),
        (404, "RepoNotFound", "check the name"),
    ],
)
def test_refused_weights_get_a_message_that_fits(monkeypatch, status, code, advice):
    with StandIn() as hub:
        hub.get = lambda: (status, {"error": "no"}, {"X-Error-Code": code})
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", hub.url.removesuffix("/v1"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        for ask in (
            lambda serving: weights.download_size(serving, None),
            lambda serving: weights.pinned_weights(serving, Store(Path("runs"))),
        ):
            with pytest.raises(RigError, match=advice):
                ask(Serving("sample/model", "a" * 40))


def cache_as_main(model, commit):
    folder = write(f"hub/models--{model.replace('/', '--')}/refs/main", commit).parents[1]
    folder_of_weights(folder / "snapshots" / commit)


def test_a_mirrors_main_stands_in_for_a_commit_only_without_remote_code_or_a_users_pin(node, capsys):
    dots, store, commit = find_recipe("dots-ocr", Settings()).serving, Store(Path("runs")), "c" * 40
    for serving in (CHANDRA, dots):
        cache_as_main(serving.model, commit)
    write("parserig.toml", f"[vllm.models.'{CHANDRA.model}']\nrevision = '{'d' * 40}'")
    for serving in (dots, find_recipe("chandra-2", load_settings()).serving):
        with pytest.raises(InstrumentError, match="can't download"):
            weights.pinned_weights(serving, store)
    assert weights.pinned_weights(CHANDRA, store).name == store.pinned_commit(CHANDRA.model, CHANDRA.revision) == commit
    assert f"uses main, at {commit}" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["chandra-2", "docling", "paddleocr-vl"])
def test_any_parsers_weights_can_come_from_a_folder_which_is_part_of_its_key(name):
    published = find_recipe(name, Settings())
    model = next(iter(published.library.weights)) if published.library else published.model
    write("parserig.toml", f'[weights]\n"{model}" = "{folder_of_weights("mine")}"')
    recipe = find_recipe(name, load_settings())
    source = recipe.library.models()[0] if recipe.library else recipe.serving
    assert weights.pinned_weights(source, Store(Path("runs"))) == Path("mine").resolve()
    write("mine/model.safetensors", "retrained")
    identities = [each.identity() for each in (published, recipe, find_recipe(name, load_settings()))]
    assert identities[0] != identities[1] != identities[2]


@pytest.mark.parametrize(("parser", "has_reader"), [("docling", False), ("granite-docling", True)])
def test_fetch_brings_the_gpus_reader_only_for_a_parser_that_needs_a_gpu(monkeypatch, parser, has_reader):
    monkeypatch.setattr(Environment, "make", lambda _: Path())
    monkeypatch.setattr(weights, "pinned_weights", lambda *_: Path())
    names = [check.name for check in api.fetch(parser, suite=".").checks]
    assert (f"weights of {GPU_MODEL}" in names, "docling environment" in names) == (has_reader, not has_reader)


def test_the_reader_is_fetched_while_other_work_goes_on(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with prefetched(Serving("sample/reader", vllm=""), Store(Path("runs"))):
        wait_until(lambda: "can't download sample/reader" in Path("runs/logs/prefetch.log").read_text())


def test_pages_of_the_same_commit_are_not_read_again_when_a_branch_becomes_a_pin(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    project, table = Project(pages=2), f"[vllm.models.'{CHANDRA.model}']\n"
    project.configure(vllm=f"{table}revision = 'main'")
    Store(Path("runs")).pin_commit(CHANDRA.model, "main", CHANDRA.revision)
    run(*QA)
    project.configure()
    project.assert_whole(run_json(*QA), project.marks)
    for change in ("version = '0.32.0'", f"revision = '{'e' * 40}'"):
        project.configure(vllm=table + change)
        run(*QA)
    assert set(project.asked().values()) == {3}
