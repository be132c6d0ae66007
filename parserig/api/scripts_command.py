"""`parserig scripts`: the Slurm script and the Ray job, for those who have no clone."""

from importlib.resources import files
from pathlib import Path

from msgspec import Struct

from parserig.core.errors import raise_problems
from parserig.core.files import PathLike, read_bytes, write_atomically

SCRIPTS = ("slurm/run_model.sh", "eval/qa.py")


class ScriptsResult(Struct):
    files: list[str]


def scripts(folder: PathLike = ".") -> ScriptsResult:
    texts = {Path(folder, name): files("parserig").joinpath(name).read_bytes() for name in SCRIPTS}
    raise_problems(
        [
            f"{path} is there already, and differs; move it away first"
            for path, text in texts.items()
            if path.exists() and read_bytes(path) != text
        ]
    )
    for path, text in texts.items():
        write_atomically(path, text)
        path.chmod(0o755)
    return ScriptsResult(list(map(str, texts)))
