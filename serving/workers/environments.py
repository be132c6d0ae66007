"""Python environments that the rig makes for itself, since its parts pin different versions of torch."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from parserig.core.errors import InstrumentError
from parserig.core.keys import content_key

# Requirements pin what we name, and this date pins what those depend on.
RESOLVED_ON = "2027-01-01T00:00:00Z"


def _uv(*arguments: object, folder: Path) -> None:
    from uv import find_uv_bin

    # Run away from the user's project, whose uv settings are not meant for this.
    done = subprocess.run([find_uv_bin(), *map(str, arguments)], cwd=folder.parent, capture_output=True, text=True)
    if done.returncode:
        raise InstrumentError(
            f"can't make the environment {folder}:\n{done.stderr.strip()[-1500:]}\n"
            "On a node with no internet, first run `parserig fetch` on one that has it"
        )


@dataclass(frozen=True)
class Environment:
    name: str
    requirements: tuple[str, ...]
    # Installed last and without their dependencies, over the files of a package that they stand in for.
    overlays: tuple[str, ...] = ()
    # It takes minutes, and pays only where most of what is installed gets imported.
    compile_ahead: bool = True

    @property
    def folder(self) -> Path:
        import platformdirs  # late, since a worker in such an environment imports this module

        key = content_key(self.requirements + self.overlays, RESOLVED_ON, sys.version_info[:2])[:8]
        return platformdirs.user_cache_path("parserig") / "environments" / f"{self.name}-{key}"

    @property
    def is_ready(self) -> bool:
        return (self.folder / "complete").exists() and (self.folder / "bin/python").exists()

    def make(self) -> Path:
        """Its `bin` folder. The jobs of an array may all ask at once."""
        folder = self.folder
        if not self.is_ready:
            from filelock import FileLock

            from parserig.core.progress import say

            try:
                folder.parent.mkdir(parents=True, exist_ok=True)
                with FileLock(f"{folder}.lock"):
                    if not self.is_ready:
                        say(f"Installing {' '.join(self.requirements)} into {folder}")
                        shutil.rmtree(folder, ignore_errors=True)
                        _uv("venv", "--no-project", "--python", sys.executable, folder, folder=folder)
                        install = ["pip", "install", "--python", folder, "--exclude-newer", RESOLVED_ON]
                        _uv(*install, *["--compile-bytecode"] * self.compile_ahead, *self.requirements, folder=folder)
                        if self.overlays:
                            _uv(*install, "--no-deps", *self.overlays, folder=folder)
                        (folder / "complete").touch()
            except OSError as error:
                raise InstrumentError(f"can't write {folder}: {error.strerror}; set XDG_CACHE_HOME") from error
        return folder / "bin"


def vllm_environment(version: str) -> Environment:
    return Environment(f"vllm-{version}", (f"vllm=={version}",))
