"""The product outside its checkout, and in a shell."""

import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support import PARSERIG, ROOT, coco_boxes, coco_truth, run, write


def call(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def installed(requirement):
    """With no extra. The packages are at the lock's versions, which uv has cached."""
    uv = find_uv_bin()
    pins = write("pins.txt", call(uv, "export", "--frozen", "--no-hashes", "--no-emit-project", cwd=ROOT).stdout)
    call(uv, "venv", "--python", sys.executable, "env")
    call(uv, "pip", "install", "--python", "env", "--constraint", pins, requirement)
    return Path("env/bin/parserig").absolute()


@pytest.mark.slow
def test_a_wheel_runs_the_demo_without_torch_or_ray():
    call(find_uv_bin(), "build", "--out-dir", Path("dist").absolute(), cwd=ROOT)
    (wheel,) = Path("dist").absolute().glob("*.whl")
    parserig = installed(wheel)
    packages = {path.name for path in Path("env/lib").glob("*/site-packages/*")}
    assert not packages & {"torch", "ray", "models", "eval", "layout", "serving", "slurm"}

    demo = json.loads(call(parserig, "demo", "--json").stdout)
    assert demo["qa"]["parsers"]["pymupdf"]["value_recall"]["accuracy"] > 0.9
    assert "Which parser to trust" in Path(demo["report"]["path"]).read_text()
    assert f"pip install 'parserig[local] @ {wheel.as_uri()}'" in demo["notes"][0]
    assert "pip install 'parserig[ray] @ file:" in call(parserig, "head", status=2).stderr

    call(parserig, "scripts")
    assert Path("slurm/run_model.sh").read_text() == (ROOT / "slurm/run_model.sh").read_text()
    environment = os.environ | {"PATH": f"{parserig.parent}:{os.defpath}"}
    assert "value recall" in call("eval/qa.py", "runs/demo-suite", "--reader", "none", env=environment).stdout


@pytest.mark.slow
def test_a_git_url_gives_a_rig_that_scores():
    if not shutil.which("git"):
        pytest.skip("needs git")
    for name in ("parserig", "serving", "models", "eval", "layout", "slurm"):
        shutil.copytree(ROOT / name, Path("repo", name), symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, "repo")
    git = ["git", "-C", "repo", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
        call(*git, *step)
    parserig = installed(f"parserig @ git+{Path('repo').absolute().as_uri()}")
    shutil.rmtree("repo")
    pages = [[[1, 1, 50, 50]]]
    files = write("gt.json", coco_truth(pages)), write("p.json", coco_boxes(pages))
    assert json.loads(call(parserig, "layout", *files, "--json").stdout)["parsers"]["p"]["strict"]["f1"] == 1
    assert "pip install 'parserig[ray] @ git+file:" in call(parserig, "head", status=2).stderr
    assert "run_model.sh" in call(parserig, "scripts").stdout


def test_scripts_never_replace_an_edited_file():
    write("slurm/run_model.sh", "mine")
    assert "differs" in run("scripts", status=2).stderr
    assert (Path("slurm/run_model.sh").read_text(), Path("eval").exists()) == ("mine", False)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("re", ["redline", "report", "review"]),
        ("qa --rea", ["--reader"]),
        ("qa --parser chan", ["chandra-2"]),
        ("build f", ["forms"]),
    ],
)
def test_completion(typed, offered):
    words = {"COMP_WORDS": f"parserig {typed}", "COMP_CWORD": str(len(typed.split()))}
    lines = run(env=os.environ | words | {"_PARSERIG_COMPLETE": "bash_complete"}).stdout.split()
    assert lines == [f"plain,{each}" for each in offered]


def test_no_escape_codes_in_a_log_or_under_no_color():
    pages = [[[1, 1, 50, 50]]]
    command = [*PARSERIG, "layout", write("gt.json", coco_truth(pages)), write("p.json", coco_boxes(pages))]
    log = call(*command)
    assert "Strict F1" in log.stdout
    assert not {"\x1b", "\r"} & set(log.stdout + log.stderr)
    screen, terminal = pty.openpty()
    subprocess.run(command, stdout=terminal, env=os.environ | {"NO_COLOR": "1", "TERM": "xterm-256color"}, check=True)
    shown = os.read(screen, 65536).decode()
    # Bold and dim are no colours.
    assert {part.partition("m")[0] for part in shown.split("\x1b[")[1:]} == {"0", "1", "2"}
