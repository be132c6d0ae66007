"""Where a Ray job's files belong."""

import os
from contextlib import suppress
from pathlib import Path

import psutil


def _is_rays_copy(folder: Path) -> bool:
    return "runtime_resources" in folder.parts


def lasting_folder() -> Path:
    """The working folder; but with `--working-dir` that is a temporary copy, so then the one where Ray was started."""
    if not _is_rays_copy(Path.cwd()):
        return Path.cwd()
    for parent in psutil.Process().parents():
        with suppress(psutil.Error):
            folder = Path(parent.cwd())
            if not _is_rays_copy(folder) and os.access(folder, os.W_OK):
                return folder
    return Path.home()
