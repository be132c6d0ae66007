"""A shell command or a Python function as a parser. Either gets one page at a time, as a file."""

import os
import pkgutil
import re
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import structs

from parserig.core.errors import DocumentError, InputError, suggest
from parserig.core.files import decode_text
from parserig.core.parses import CLASSES
from parserig.core.records import MAX_REPLY_BYTES, PAST_REPLY_LIMIT, ParserIdentity
from parserig.core.settings import RecipeSettings
from parserig.models.own import sources
from parserig.models.own.keys import allow_only
from parserig.models.own.output import decode
from parserig.serving.recipe import Engine, LibraryRecipe
from parserig.serving.workers.processes import Guarded

if TYPE_CHECKING:
    from parserig.core.render import Pages

DPI = 200
_SHARED_KEYS = ("revision", "dpi", "format", "labels", "watch")
_PLACEHOLDER = re.compile(r"(?<!\$)\{(image|pdf|output)\}")
_FILES = {"image": "page.png", "pdf": "page.pdf", "output": "output"}


@dataclass(frozen=True)
class _Program(LibraryRecipe):
    def identity(self) -> ParserIdentity:
        """Not its folder: a moved project holds the same parser."""
        identity = super().identity()
        settings = {key: value for key, value in identity.settings.items() if key != "folder"}
        revision = " ".join(filter(None, (self.settings["revision"], f"files {self.settings['files']}")))
        return structs.replace(identity, revision=f"{revision}, {identity.revision}", settings=settings)


def _write_page(pages: "Pages", index: int, kind: str, dpi: int, folder: str) -> Path:
    path = Path(folder, _FILES[kind])
    if kind == "pdf":
        pages.as_pdf(index).save(path)
    elif kind == "image":
        pages.render(index, dpi).save(path, compress_level=1, dpi=(dpi, dpi) if pages.in_points else None)
    return path


def _check_sizes(folder: str) -> None:
    for name, what in (("stdout", "output"), (_FILES["output"], "output"), ("stderr", "log")):
        with suppress(FileNotFoundError):
            if Path(folder, name).stat().st_size > MAX_REPLY_BYTES:
                raise DocumentError(f"the command's {what} is {PAST_REPLY_LIMIT}")


def _run(command: str, folder: str) -> Path:
    """Under the watchdog, so that a timeout or a stopped run ends all that it started. Returns its standard output."""
    printed = Path(folder, "stdout")
    script = f"exec >{shlex.quote(str(printed))}\n{command}"
    process = Guarded(["sh", "-c", script], os.environ, Path(folder, "stderr"))
    try:
        while (status := process.status()) is None:
            _check_sizes(folder)
            time.sleep(0.01)
    finally:
        process.stop()
    _check_sizes(folder)
    if status:
        raise DocumentError(f"the command ended with status {status}: {' '.join(process.log_end().split())[-400:]}")
    return printed


def _command(settings: Mapping[str, Any], pages: "Pages", index: int, folder: str) -> str:
    kinds = set(_PLACEHOLDER.findall(settings["command"]))
    paths = {kind: _write_page(pages, index, kind, settings["dpi"], folder) for kind in kinds}
    printed = _run(_PLACEHOLDER.sub(lambda found: shlex.quote(str(paths[found[1]])), settings["command"]), folder)
    if not (output := paths.get("output", printed)).is_file():
        raise DocumentError("the command wrote no {output} file")
    return decode_text(output.read_bytes(), Path("the command's output"))


def _as_plain(value: Any) -> Any:
    """NumPy's and Torch's numbers."""
    if not hasattr(value, "tolist"):
        raise DocumentError(f"the function's result holds a {type(value).__name__}, which is not JSON")
    return value.tolist()


def _function(
    function: Callable[..., Any], settings: Mapping[str, Any], pages: "Pages", index: int, folder: str
) -> str:
    result = function(_write_page(pages, index, settings["input"], settings["dpi"], folder), **settings["arguments"])
    if isinstance(result, dict):
        return msgspec.json.encode(result, enc_hook=_as_plain).decode()
    if not isinstance(result, str):
        raise DocumentError(f"the function returned a {type(result).__name__}; return text or a dict")
    return msgspec.json.encode(result.encode(errors="replace").decode()).decode()


def start(settings: Mapping[str, Any], threads: int) -> Engine:
    # On another node, a Ray job starts in its own copy of the folder.
    with suppress(FileNotFoundError):
        os.chdir(settings["folder"])
    if "command" in settings:
        call = partial(_command, settings)
    else:
        sys.path.insert(0, str(Path.cwd()))
        try:
            call = partial(_function, pkgutil.resolve_name(settings["python"]), settings)
        except Exception as error:
            sys.exit(f"{settings['python']} can't be loaded: {error!r}")

    def read(pages: "Pages", index: int) -> str:
        with tempfile.TemporaryDirectory(prefix="parserig-") as folder:
            return call(pages, index, folder)

    return read


def program_recipe(name: str, own: RecipeSettings) -> LibraryRecipe:
    if own.command is not None:
        allow_only(own, "a command", "command", *_SHARED_KEYS)
        if not {"image", "pdf"} & set(_PLACEHOLDER.findall(own.command)):
            raise InputError("command must take the page as {image} or {pdf}")
        files, particular = sources.of_command(own.command), {"command": own.command}
    else:
        allow_only(own, "a function", "python", "input", "settings", *_SHARED_KEYS)
        if not (named := re.fullmatch(r"(\w+(?:\.\w+)*):\w+(?:\.\w+)*", own.python or "")):
            raise InputError('write python as "module:function"')
        files = sources.of_module(named[1])
        particular = {"python": named[0], "input": own.input or "image"}
    for target in own.labels.values():
        if target not in CLASSES:
            raise InputError(f"labels: {target!r} is no class; {suggest(target, CLASSES)}")
    if own.labels and own.format != "json":
        raise InputError('labels are for boxes; set format = "json"')
    labels = {label: label for label in CLASSES} | own.labels
    return _Program(
        name=name,
        model=own.command or str(own.python),
        license=own.license or "not stated",
        packages=("pymupdf",),
        settings={
            **particular,
            **({"arguments": own.settings} if own.python else {}),
            "dpi": own.dpi or DPI,
            "revision": own.revision,
            "files": sources.fingerprint(files | sources.matching(own.watch)),
            "folder": str(Path.cwd()),
        },
        start=start,
        decode=partial(decode, own.format or "markdown", labels, bool(own.python)),
        labels=labels if own.format == "json" else {},
    )
