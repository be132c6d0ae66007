"""Python environments that the rig makes for itself, since its parts pin different versions of torch."""

import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from parserig.core.errors import InstrumentError
from parserig.core.keys import content_key

# Requirements pin what we name, and this date pins what those depend on.
RESOLVED_ON = "2027-01-01T00:00:00Z"


def _uv(*arguments: object, folder: Path) -> None:
    from uv import find_uv_bin

    # Run away from the user's project, whose uv settings are not meant for this.
    done = subprocess.run([find_uv_bin(), *map(str, arguments)], cwd="/", capture_output=True, text=True)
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
    resolved_on: str = RESOLVED_ON
    # Packages that must never be built from source.
    wheels_of: tuple[str, ...] = ()
    # About what it takes on disk.
    gib: float = 1

    @property
    def folder(self) -> Path:
        import platformdirs  # late, since a worker in such an environment imports this module

        key = content_key(self.requirements + self.overlays, self.resolved_on, sys.version_info[:2])[:8]
        return platformdirs.user_cache_path("parserig") / "environments" / f"{self.name}-{key}"

    @property
    def is_ready(self) -> bool:
        return (self.folder / "complete").exists() and (self.folder / "bin/python").exists()

    def _install(self, python: Path | str, *arguments: object) -> None:
        wheels = (f"--only-binary={name}" for name in self.wheels_of)
        options = ["--python", python, "--exclude-newer", self.resolved_on, *wheels]
        _uv("pip", "install", *options, *arguments, folder=self.folder)

    def download_size(self) -> int:
        """Raises unless the package index answers, and has its first package for this machine."""
        first = next(each for each in self.requirements if not each.startswith("-"))
        with tempfile.TemporaryDirectory() as nowhere:
            self._install(sys.executable, "--dry-run", "--no-deps", "--target", nowhere, first)
        return int(self.gib * (1 << 30))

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
                        self._install(folder, *["--compile-bytecode"] if self.compile_ahead else [], *self.requirements)
                        if self.overlays:
                            self._install(folder, "--no-deps", *self.overlays)
                        (folder / "complete").touch()
            except OSError as error:
                raise InstrumentError(f"can't write {folder}: {error.strerror}; set XDG_CACHE_HOME") from error
        return folder / "bin"
