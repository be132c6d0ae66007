"""`sbatch slurm/run_model.sh` on real Slurm and real Ray, with the stand-in for vLLM."""

import json
from pathlib import Path

import psutil
import pytest

from tests.served import QA, Project, assert_no_process_is_left, listening_beyond_loopback, wait_until
from tests.support import run_json
from tests.with_slurm import job_facts, shell, slurm_cluster, wait_for_job

pytestmark = [pytest.mark.isolated, pytest.mark.slow]
SLURM_PORTS = (6817, 6818)


def submit(arguments):
    return shell(f"sbatch {arguments}").split()[-1]


def test_the_command_as_typed_survives_a_requeue(monkeypatch):
    project = Project(settings="concurrency = 2")
    project.script(latency=1)
    with slurm_cluster(monkeypatch):
        job = submit("slurm/run_model.sh chandra-2")
        project.wait_for_pages()
        assert [each for each in listening_beyond_loopback() if each.laddr.port not in SLURM_PORTS] == []
        shell(f"scancel --batch --signal=USR1 {job}")
        wait_until(lambda: job_facts(job)["JobState"] == "PENDING")
        finished = project.stored()
        assert len(finished) < len(project.marks)
        project.script()
        shell(f"scontrol update JobId={job} StartTime=now")
        status, output = wait_for_job(job)
        assert status == 0, output
        assert "the job is requeued" in output
        assert "reader Qwen/Qwen3.8-27B-FP8" in output
        assert "Traceback" not in output
        assert_no_process_is_left(but="^(slurm[a-z]+ -D|.*slurmscriptd|sleep 3600)$")
    project.assert_whole(run_json(*QA), finished)


def test_an_array_takes_a_parser_each_and_passes_on_its_status(monkeypatch):
    project = Project(pages=2)
    project.script(fails_to_start=True)
    with slurm_cluster(monkeypatch):
        job = submit("--array=0-1 --gres=gpu:1 slurm/run_model.sh pymupdf chandra-2 --reader none")
        (first, parsed), (second, failed) = (wait_for_job(f"{job}_{index}") for index in range(2))
        assert (first, second) == (0, 1), parsed + failed
        assert "pymupdf" in parsed
        assert "chandra" not in parsed
        assert "no such flag" in failed
        status, output = wait_for_job(submit("slurm/run_model.sh chandra-3"))
        assert (status, "did you mean 'chandra-2'" in output) == (2, True)


@pytest.mark.parametrize(
    ("flags", "size"),
    [("--gres=none --gpus=2 --mem=8G", "2 GPUs and 6 GiB"), ("--gres=gpu:1 --mem=5G", "1 GPU and 3 GiB")],
)
def test_sbatchs_own_flags_decide_the_gpus_and_the_memory(monkeypatch, flags, size):
    project = Project(pages=2)
    with slurm_cluster(monkeypatch):
        status, output = wait_for_job(submit(f"{flags} slurm/run_model.sh chandra-2 --reader none"))
    assert (status, f"Ray runs on 1 node with {size}" in output) == (0, True), output
    assert len(project.stored()) == 2


def test_two_nodes_share_the_pages_and_need_a_token(monkeypatch):
    project = Project(pages=40, settings="concurrency = 2\nreader = 'none'")
    project.script(latency=1)
    with slurm_cluster(monkeypatch, two_nodes=True):
        job = submit("--nodes=2 --gres=gpu:h200:2 slurm/run_model.sh chandra-2")
        wait_until(lambda: project.stored() or job_facts(job)["JobState"] == "FAILED")
        raylets = [each for each in psutil.process_iter(["name"]) if each.info["name"] == "raylet"]
        modes = [raylet.environ()["RAY_AUTH_MODE"] for raylet in raylets]
        status, output = wait_for_job(job)
        assert status == 0, output
        assert modes == ["token", "token"]
        assert "Ray runs on 2 nodes with 4 GPUs" in output
        assert_no_process_is_left(but="^(slurm[a-z]+ -D|.*slurmscriptd|sleep 3600)$")
    origins = [json.loads(path.read_text())["origin"] for path in Path("runs").rglob("r0-*")]
    assert {origin["hardware"]["host"] for origin in origins} == {"n1", "n2"}
    assert len(project.events("started")) == 4
    project.assert_whole(run_json(*QA), project.marks)
