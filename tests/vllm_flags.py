"""Puts each served recipe's command line to the argument parser of the vLLM that it pins. It needs no GPU.

    uv run python -m tests.vllm_flags [VERSION]...

Each version is installed as a run would install it, in about 10 GB, so CI checks only the CPU build that it has.
"""

import json
import subprocess
import sys
from collections import defaultdict

from msgspec.structs import replace

from parserig.core.settings import Settings
from parserig.eval.reader import GPU_MODEL, reader_serving
from parserig.models.registry import RECIPES, find_recipe
from parserig.serving.recipe import ServedRecipe
from parserig.serving.vllm.launch import serve_flags
from parserig.serving.vllm.releases import vllm_environment
from parserig.serving.vllm.sizing import size_for

# What serving/vllm/server.py adds.
RIGS_FLAGS = ["--host", "127.0.0.1", "--port", "8000", "--served-model-name", "m", "--disable-uvicorn-access-log"]
NO_NETWORK = ["unshare", "--map-root-user", "--net"]
# vLLM's own command, up to the point where it would start a server.
PROBE = """
import contextlib, io, json, sys
from vllm import platforms
if platforms.current_platform.is_unspecified():
    from vllm.platforms.cpu import CpuPlatform
    platforms.current_platform = CpuPlatform()
from vllm.entrypoints.cli import main, serve
serve.ServeSubcommand.cmd = staticmethod(lambda arguments: None)
refusals = {}
for name, arguments in json.load(sys.stdin).items():
    sys.argv = ["vllm", "serve", *arguments]
    with contextlib.redirect_stderr(io.StringIO()) as said:
        try:
            main.main()
        except (SystemExit, ValueError, TypeError) as error:
            refusals[name] = said.getvalue().strip().rpartition("\\n")[2] or repr(error)
print("\\n" + json.dumps(refusals))
"""


def command_lines():
    """By version of vLLM, then by model. Each comes as on two H200s with many cores, where it gets the most flags."""
    recipes = (find_recipe(name, Settings()) for name in RECIPES)
    servings = {recipe.name: recipe.serving for recipe in recipes if isinstance(recipe, ServedRecipe)}
    lines = defaultdict(dict)
    for name, serving in (servings | {"the reader": reader_serving(GPU_MODEL, Settings())}).items():
        flags = serve_flags(replace(serving, gpus=2), size_for(serving, 140, 16))
        lines[serving.vllm][name] = [serving.model, *flags, *RIGS_FLAGS]
    return lines


def refusals(python, lines):
    """Why each refused line is refused. A wrong line goes with them, to show that the parser can refuse."""
    lines = lines | {"control": ["model", "--no-such-flag"]}
    done = subprocess.run(
        [*NO_NETWORK, python, "-I", "-c", PROBE], input=json.dumps(lines), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    found = json.loads(done.stdout.splitlines()[-1])
    assert "--no-such-flag" in found.pop("control")
    return found


def main(versions):
    lines, status = command_lines(), 0
    for version in versions or lines:
        if version not in lines:
            sys.exit(f"no recipe pins vLLM {version}; the pins are {', '.join(lines)}")
        refused = refusals(vllm_environment(version).make() / "python", lines[version])
        for name in lines[version]:
            print(f"vLLM {version}, {name}: {refused.get(name, 'accepted')}")
        status |= bool(refused)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
