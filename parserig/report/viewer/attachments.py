"""Page images and each document's items: inside the page while they are small, and else in files beside it."""

import base64
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from parserig.core.errors import InstrumentError
from parserig.core.files import read_bytes, write_atomically
from parserig.core.keys import content_key, digest
from parserig.report.offline import script_json

# Once encoded, this still goes through most mail servers.
MOST_BYTES_INSIDE = 15_000_000


class Attachments:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._images: dict[str, Path] = {}
        self._chunks: dict[str, str] = {}
        self._written: list[str] = []
        self._bytes = 0

    def image(self, path: Path) -> str:
        facts = path.stat()
        name = f"pages/{content_key(os.fsencode(path), facts.st_size, facts.st_mtime_ns)[:20]}{path.suffix.lower()}"
        self._bytes += facts.st_size * (name not in self._images)
        self._images[name] = path
        return name

    def chunk(self, value: object) -> str:
        text = script_json(value)
        name = f"items/{digest(text.encode())[:20]}.js"
        self._chunks[name] = text
        self._bytes += len(text)
        if not self.are_inside:
            self._write_chunks()
        return name

    def _write_chunks(self) -> None:
        for name, text in self._chunks.items():
            write_atomically(self._folder / name, f'deliver("{name}", {text});'.encode())
        self._written += self._chunks
        self._chunks.clear()

    @property
    def are_inside(self) -> bool:
        return self._bytes <= MOST_BYTES_INSIDE

    def inside(self) -> dict[str, str]:
        """JSON by name, for the page to hold."""
        if not self.are_inside:
            return {}
        return self._chunks | {name: script_json(_data_url(path)) for name, path in self._images.items()}

    def write_beside(self) -> list[str]:
        if self.are_inside:
            return []
        self._write_chunks()
        for name, path in self._images.items():
            _link(path, self._folder / name)
        return [*self._written, *self._images]


def _data_url(path: Path) -> str:
    kind = "png" if path.suffix.lower() == ".png" else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(read_bytes(path)).decode()}"


def _link(source: Path, target: Path) -> None:
    """A hard link takes no time or room, where the file system allows one."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            target.hardlink_to(source.resolve())
        if not target.exists() or target.stat().st_size != source.stat().st_size:
            shutil.copyfile(source, target)
    except OSError as error:
        raise InstrumentError(f"can't write {target}: {error.strerror}. Fix this and run again") from error


def replace_listing(folder: Path, names: Sequence[str]) -> None:
    """Remove what the last report wrote and this one did not. A user's own files stay."""
    listing = folder / ".files"
    earlier = set(listing.read_text().splitlines() if listing.exists() else ()) - set(names)
    for path in folder.glob("*/*"):
        if path.relative_to(folder).as_posix() in earlier:
            path.unlink(missing_ok=True)
    write_atomically(listing, "\n".join(names).encode())
