"""Servers that the rig starts, in-process, with the stand-in for vLLM."""

import errno
import json
import os
import signal
from pathlib import Path

import msgspec
import psutil
import pytest

from parserig import api
from parserig.core.records import PageRecord
from tests.served import QA, Project
from tests.stand_in import completion
from tests.stand_in_vllm import KNOWN_TEXT, block
from tests.support import run, run_json, shared_data, write, write_pdf


@pytest.fixture
def project(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return Project()


def test_replicas_fill_the_gpus_the_reader_follows_and_a_resume_starts_nothing(project, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    project.script(latency=0.3)
    result = run_json("qa", "--parser", "chandra-2", "--concurrency", "2")
    project.assert_whole(result, project.marks)
    assert (result["reader"]["name"], result["reader"]["backend"]) == ("Qwen/Qwen3.8-27B-FP8", "vllm")
    assert (result["parsers"]["chandra-2"]["fields"]["accuracy"], result["floor"]["fields"]["accuracy"]) == (1, 0)
    started = project.events("started")
    assert {event["gpus"] for event in started[:2]} == {"3", "5"}
    assert {event["pid"] for event in project.events("answered")} == {event["pid"] for event in started[:2]}
    assert [event["arguments"][1] for event in started[1:3]] == ["datalab-to/chandra-ocr-2", "Qwen/Qwen3.8-27B-FP8"]

    # So few questions are not worth a second reader, and no two servers at once compile into one folder.
    caches = [event["variables"]["VLLM_CACHE_ROOT"] for event in started]
    assert (len(started), caches[0] != caches[1]) == (3, True)

    # Rescoring needs neither a GPU nor the settings that named the server.
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    Path("parserig.toml").unlink()
    assert run_json("qa", "suite", "--parser", "chandra-2")["parsers"] == result["parsers"]
    assert project.events("started") == started


def test_the_shares_of_a_servers_time_add_up_to_the_time_it_was_busy(project):
    project.script(latency=0.5)
    run("parse", "suite/docs", "--parser", "chandra-2", "--concurrency", "4")
    records = [msgspec.json.decode(path.read_bytes(), type=PageRecord) for path in Path("runs").rglob("r0-*")]
    answered = project.events("answered")
    busy = max(event["time"] for event in answered) - min(event["started"] for event in answered)
    assert sum(record.attempts[0].server_seconds for record in records) == pytest.approx(busy, abs=0.5)
    assert {(record.origin.server.gpus, record.origin.server.vllm) for record in records} == {(1, "stand-in")}


def test_models_queue_over_one_gpu_while_a_cpu_parser_runs(project):
    project.script(latency=0.1)
    rows = run_json(*QA, "--parser", "granite-docling", "--parser", "pymupdf", "--limit", "3")["parsers"]
    assert list(rows) == ["chandra-2", "granite-docling", "pymupdf"]
    first, second = project.events("started")
    assert max(event["time"] for event in project.events("answered") if event["pid"] == first["pid"]) < second["time"]


def test_tensor_parallelism_takes_several_gpus_and_too_many_fail_at_once(project, monkeypatch):
    project.configure(vllm='[vllm.models."datalab-to/chandra-ocr-2"]\ngpus = 2')
    assert "needs 2 GPUs on one node" in run(*QA, status=2).stderr
    assert "asks for 4 GPUs, and this machine has 1" in run(*QA, "--gpus", "4", status=2).stderr
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "needs a GPU" in run(*QA, status=2).stderr
    assert not project.events("started")

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2")
    project.assert_whole(run_json(*QA))
    (started,) = project.events("started")
    assert started["gpus"] == "0,1"
    assert "--tensor-parallel-size 2 --host 127.0.0.1" in " ".join(started["arguments"])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_rig_leaves_no_server_and_loses_no_page(project, stop):
    project.script(latency=0.5)
    with project.start(*QA) as rig:
        project.wait_for_pages()
        rig.send_signal(stop)
        assert "Traceback" not in rig.communicate(timeout=60)[1]
    assert rig.returncode == (-stop if stop == signal.SIGKILL else 1)
    project.assert_no_server_is_left()
    finished = project.stored()
    assert len(finished) < len(project.marks)
    project.script()
    project.assert_whole(run_json(*QA), finished)


def test_a_killed_server_is_replaced(project):
    project.script(latency=0.3)
    with project.start(*QA, "--json") as rig:
        project.wait_for_pages()
        finished = project.stored()
        os.kill(project.events("started")[0]["pid"], signal.SIGKILL)
        project.assert_whole(json.loads(rig.communicate(timeout=120)[0]), finished)
    assert len(project.events("started")) == 2


def test_restarts_are_bounded_and_nothing_is_blamed_on_the_parser(project):
    project.configure(vllm="restarts = 1")
    project.script(faults=dict.fromkeys(project.marks, "crash always"))
    done = run(*QA, "--parser", "pymupdf", "--json", status=1)
    assert "scripted crash" in done.stderr
    result = json.loads(done.stdout)
    assert (result["complete"], list(result["parsers"]), len(project.events("started"))) == (False, ["pymupdf"], 2)
    project.script()
    project.assert_whole(run_json(*QA))


def test_passing_faults_are_retried(project):
    project.script(faults=dict(zip(project.marks, (429, 500, "hang"), strict=False)))
    project.assert_whole(run_json(*QA, "--page-timeout", "3"), project.marks[3:])
    assert [project.asked()[mark] for mark in project.marks[:3]] == [2, 2, 2]
    assert len(project.events("started")) == 1


def test_a_page_that_the_server_refuses_fails_alone_and_for_good(project):
    project.script(faults={project.marks[0]: 400})
    for _ in range(2):
        row = run_json(*QA)["parsers"]["chandra-2"]
        assert (row["failed_docs"], row["value_recall"]["correct"], row["value_recall"]["total"]) == (1, 11, 12)
    assert len(project.events("started")) == 1


@pytest.mark.parametrize("port", ["taken", "shared"])
def test_a_port_that_another_server_has_is_given_up(project, port):
    project.script(port=port)
    project.assert_whole(run_json(*QA), project.marks)
    assert {event["pid"] for event in project.events("asked")} == {project.events("started")[1]["pid"]}


@pytest.mark.parametrize(
    ("script", "cause", "starts"),
    [({"fails_to_start": True}, "no such flag", 4), ({"garbage": "!" * 99}, "misread a known page", 1)],
)
def test_a_server_that_does_not_work_gets_no_page(project, script, cause, starts):
    project.script(**script)
    assert cause in run(*QA, status=1).stderr
    assert (len(project.events("started")), project.asked()) == (starts, {})
    project.assert_no_server_is_left()


def test_pages_are_prepared_while_the_server_boots(project, monkeypatch):
    from parserig.serving.workers.pool import WorkerPool

    prepared, perform = [], WorkerPool.perform

    def noting(pool, task):
        outcomes = perform(pool, task)
        prepared.append(bool(outcomes[-1].picture) and not project.events("ready"))
        return outcomes

    monkeypatch.setattr(WorkerPool, "perform", noting)
    project.script(boot=5)
    api.parse("suite/docs", "chandra-2", concurrency=2)
    # No more than the server's window, which is the back-pressure.
    assert sum(prepared) == 6


def test_a_full_disk_stops_the_run_and_a_rerun_completes_it(project, monkeypatch):
    write_bytes = Path.write_bytes

    def until_full(path, data):
        if "parses" in path.parts and len(project.stored()) >= 3:
            write_bytes(path, data[:10])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_bytes(path, data)

    with monkeypatch.context() as full:
        full.setattr(Path, "write_bytes", until_full)
        result = api.qa("suite", "chandra-2", reader="none", concurrency=2)
    assert (result.complete, result.parsers) == (False, {})
    assert "No space left" in result.notes[-1]
    assert not list(Path("runs").rglob("*.tmp"))
    project.assert_no_server_is_left()
    finished = project.stored()
    project.assert_whole(run_json(*QA), finished)


@pytest.mark.parametrize("watchdog", [0, 1])
def test_either_watchdog_may_be_killed(project, watchdog):
    project.script(latency=0.3)
    with project.start(*QA, "--json") as rig:
        project.wait_for_pages()
        first = project.events("started")[0]
        psutil.Process(first["pid"]).parents()[watchdog].kill()
        assert json.loads(rig.communicate(timeout=120)[0])["complete"]
    project.assert_no_server_is_left()


def test_smoke_fails_on_garbage_and_without_a_gpu(project, monkeypatch):
    def outcomes(reader):
        return {
            step.name: step.passed for step in api.smoke("chandra-2", reader=reader).steps if step.passed is not None
        }

    # The tests of Ray have a network of their own.
    monkeypatch.setattr("parserig.api.smoke_command.find_spec", lambda _: None)
    # It reads the canary, but no other page.
    assert outcomes(None) == dict.fromkeys(("preflight", "serve", "parse", "reader", "stop"), True) | {"score": False}
    project.script(garbage="!" * 99)
    assert outcomes("none") == {"preflight": True, "serve": False, "stop": True}
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert outcomes("none") == {"preflight": False}


def test_chandra_at_an_endpoint_sends_the_makers_request_and_decodes_a_real_reply(stand_in):
    replies = shared_data("replies")
    stand_in.models, stand_in.canary = [{"id": "chandra"}], block(KNOWN_TEXT)
    stand_in.reply = lambda _: completion((replies / "chandra2/chandra_list_group.html").read_text())
    parse = ["parse", replies / "pages/multi_page.pdf", "--parser", "chandra-2"]
    (document,) = run_json(*parse, "--endpoint", stand_in.url)["documents"]
    assert document["status"] == "ok"
    assert "The Evolution of the Word Processor" in document["pages"][0]["blocks"][0]["text"]
    body = stand_in.bodies[0]
    assert (body["model"], body["temperature"], body["top_p"], body["max_tokens"]) == ("chandra", 0, 0.1, 12384)
    assert [part["type"] for part in body["messages"][0]["content"]] == ["image_url", "text"]
    assert run_json(*parse)["documents"] == [document | {"cached": True}]


def test_an_endpoint_of_another_model_gets_no_page(stand_in):
    parse = ["parse", write_pdf("a.pdf", "text"), "--parser", "chandra-2", "--endpoint", stand_in.url]
    assert "does not serve" in run(*parse, status=2).stderr
    stand_in.models = [{"id": "chandra", "root": "datalab-to/chandra"}]
    assert "under the name 'chandra'" in run(*parse, status=2).stderr
    assert not stand_in.bodies


def test_a_general_vlm_is_a_parser_and_refusing_everything_is_not_its_fault(stand_in, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-secret")
    write("parserig.toml", f'[endpoints."{stand_in.url}"]\nkey_env = "MY_KEY"')
    parse = ["parse", write_pdf("a.pdf", "Total 12"), "--parser", stand_in.reader]
    stand_in.reply = lambda _: (400, {"error": "out of credit"}, {})
    result = run_json(*parse, status=1)
    assert (result["complete"], result["documents"]) == (False, [])
    assert not list(Path("runs").rglob("r0-*"))

    stand_in.reply = lambda _: completion("```markdown\nTotal 12\n```")
    result = run_json(*parse)
    assert Path(result["markdown_folder"], "a.md").read_text() == "Total 12\n"
    assert set(stand_in.keys) == {"Bearer sk-secret"}


def test_a_changed_decoder_reads_the_stored_replies_again(project, monkeypatch):
    from parserig.serving.parse import decoding

    api.parse("suite/docs/d0.pdf", "chandra-2")
    (record,) = Path("runs").rglob("r0-*")
    record.write_text(record.read_text().replace('"markdown":"mark', '"markdown":"stale'))
    assert api.parse("suite/docs/d0.pdf", "chandra-2").documents[0].markdown.startswith("stale")
    monkeypatch.setattr(decoding, "_source_hash", lambda: "changed")
    assert api.parse("suite/docs/d0.pdf", "chandra-2").documents[0].markdown.startswith("mark")
    assert project.asked() == {project.marks[0]: 1}


def test_doctor_and_models_say_what_is_missing(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    checks = {check["name"]: check for check in run_json("doctor")["checks"]}
    assert (checks["GPU"]["passed"], checks["Parser pymupdf"]["passed"]) == (False, True)
    assert "needs a GPU" in run_json("models")["parsers"]["chandra-2"]["status"]


def test_fetch_names_what_it_could_not_get_and_starts_no_server(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    project = Project(pages=1)
    result = run_json("fetch", "chandra-2", "--reader", "none", "--layout-truth", "absent.json", status=1)
    passed = {check["name"]: check["passed"] for check in result["checks"]}
    assert (passed["data of suite"], passed["data of absent.json"], result["complete"]) == (True, False, False)
    assert project.events("started") == []
