"""What the pipeline needs to know of a parser."""

import pkgutil
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

from parserig.core.errors import InputError
from parserig.core.extras import install_line
from parserig.core.keys import digest
from parserig.core.parses import Page
from parserig.core.records import Attempt, ParserIdentity
from parserig.serving.workers.environments import RESOLVED_ON, Environment

if TYPE_CHECKING:
    from parserig.core.render import Pages

# Raise it when the pixels or PDF that a parser gets for the same page change.
RENDERER_VERSION = 1
DEFAULT_VLLM = "0.33.0"

Engine = Callable[["Pages", int], str]
"""Reads one page of an open document and returns the library's native output."""

Ask = Callable[[Mapping[str, Any]], Future[str]]
"""Has the rig send a chat request to the recipe's server. Any thread may call it."""

# What a worker itself needs in a library's environment. PyMuPDF draws the pages there.
WORKER_PACKAGES = ("msgspec", "numpy", "pillow", "pymupdf==2.2")
# The stages of a served library's attempts: each request, and then its output for the page.
REQUEST_STAGE, PAGE_STAGE = "request", "page"


def is_commit(revision: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}", revision))


@dataclass(frozen=True)
class Library:
    """Packages in an environment of their own, and the weights that they load. Their workers get no network."""

    # It must hold WORKER_PACKAGES, and whatever the module of the recipe's `start` imports.
    environment: Environment
    # From hub id to revision. `start` finds each one's folder in its settings, under "weights".
    weights: Mapping[str, str]
    # Environment variables for its workers.
    variables: Mapping[str, str] = field(default_factory=dict)
    # What one worker needs, in bytes.
    memory: int = 2 << 30
    # The default for page_timeout.
    page_seconds: float = 300
    # From the settings: hub ids whose weights the user has in a folder.
    folders: Mapping[str, str] = field(default_factory=dict)

    def models(self) -> list["Serving"]:
        """Where each of its weights comes from. They hold no code, so a mirror's `main` may stand in for a commit."""
        return [
            Serving(name, revision, fallback="main" if is_commit(revision) else None, folder=self.folders.get(name))
            for name, revision in self.weights.items()
        ]

    def in_identity(self) -> dict[str, Any]:
        """The pins stand for the versions, so that resuming and rescoring need no environment."""
        packages = [*self.environment.requirements, *self.environment.overlays]
        return {"packages": packages, "resolved_on": RESOLVED_ON, "weights": dict(self.weights)}


@dataclass(frozen=True, kw_only=True)
class ClientLibrary(Library):
    """A library that finds a page's regions itself, and has a served model read each."""

    # A module-level function, called once in each worker with the settings, a thread count and a way to ask.
    # What it returns takes a page's picture as a PNG file, and gives the library's native output.
    start: Callable[[Mapping[str, Any], int, Ask], Callable[[bytes], str]]


@dataclass(frozen=True)
class LibraryRecipe:
    """A parser that is a library, run in long-lived worker processes."""

    name: str
    model: str
    license: str
    # Their versions are the parser's revision.
    packages: tuple[str, ...]
    settings: Mapping[str, Any]
    # A module-level function, called once in each worker with the settings and a thread count.
    start: Callable[[Mapping[str, Any], int], Engine]
    # Pure: fills an empty page from a stored reply.
    decode: Callable[[str, Page], None]
    # From the parser's labels to the nine classes. Empty if it gives no boxes.
    labels: Mapping[str, str] = field(default_factory=dict)
    # None for packages that are installed beside the rig.
    library: Library | None = None

    def identity(self) -> ParserIdentity:
        if self.library:
            settings = {**self.settings, **self.library.in_identity(), "renderer": RENDERER_VERSION}
            return ParserIdentity(self.name, self.model, self.library.environment.requirements[0], settings)
        from importlib import metadata  # slow to import, and scoring files has no use for it

        try:
            revision = ", ".join(f"{name} {metadata.version(name)}" for name in self.packages)
        except metadata.PackageNotFoundError as error:
            raise InputError(f"{self.name} needs the package {error.name}; install parserig again") from error
        return ParserIdentity(self.name, self.model, revision, {**self.settings, "renderer": RENDERER_VERSION})


class Serving(Struct, frozen=True):
    """How vLLM serves a model."""

    # A hub id or a folder of weights.
    model: str
    # A commit, or a branch whose commit each store pins when it first uses the model.
    revision: str = "main"
    # Flags that can change a reply. They are part of the parser's identity.
    flags: tuple[str, ...] = ()
    # Flags that change only speed and memory.
    tuning: tuple[str, ...] = ()
    environment: dict[str, str] = {}
    vllm: str = DEFAULT_VLLM
    # The name under which the maker's launcher serves it, for --endpoint.
    served_name: str | None = None
    # Per server. More than one means tensor parallelism.
    gpus: int = 1
    # Requests in flight. None leaves that to the card.
    concurrency: int | None = None
    # Small enough for a CPU build of vLLM.
    runs_on_cpu: bool = False
    # From the settings: an executable or container command, in place of an environment that the rig makes.
    command: tuple[str, ...] = ()
    # A running server. With one, nothing is started.
    url: str | None = None
    # What that endpoint's settings change in each request.
    changes: dict[str, Any] = {}
    # For a card of 80 GB. Each server scales them to its own.
    sequences: int = 64
    batched_tokens: int = 8192
    # The most processes that prepare images, for a model so quick that one can't keep up with it.
    api_servers: int = 1
    # What the model's remote code imports, beyond vLLM's own dependencies.
    packages: tuple[str, ...] = ()
    # The branch to take from a mirror that lacks the commit. Never for a model that runs remote code.
    fallback: str | None = None
    # From the settings: the weights of that hub id, in a folder.
    folder: str | None = None

    @property
    def is_vllm(self) -> bool:
        """False for MODEL@URL, which may be any service, and for a model that transformers runs."""
        return bool(self.vllm)

    def in_identity(self) -> dict[str, Any]:
        """Not the URL: a parser is the same one on whichever port it is served."""
        return ({"flags": list(self.flags), "vllm": self.vllm} if self.vllm else {}) | self.changes


class Imported(Struct, frozen=True):
    """A maker's prompt. Its hash stands for it, so that resuming and rescoring need no package."""

    # As `module:name`. A function is called.
    source: str
    sha256: str
    # What to install.
    package: str

    def text(self) -> str:
        try:
            found = pkgutil.resolve_name(self.source)
        except (ImportError, AttributeError) as error:
            needs = f"this parser's prompt comes from {self.package}"
            raise InputError(f"{needs}: {install_line('recipes')}") from error
        text: str = found() if callable(found) else found
        if digest(text.encode()) != self.sha256:
            raise InputError(f"the prompt {self.source} is not the one that the recipe pins; install {self.package}")
        return text


class Picture(Struct, frozen=True):
    """A page as it is sent."""

    # A `data:` URL.
    url: str
    size: tuple[int, int]
    blank: bool


class Reading(Protocol):
    """One page's exchange with a server."""

    @property
    def picture(self) -> Picture: ...

    @property
    def settings(self) -> Mapping[str, Any]: ...

    @property
    def prompts(self) -> Mapping[str, str]: ...

    def ask(
        self,
        messages: Sequence[Mapping[str, Any]],
        sampling: Mapping[str, Any],
        stage: str = "main",
        image_size: tuple[int, int] | None = None,
    ) -> Attempt:
        """Send one request and record its attempt. `image_size` is the picture's unless given.

        The client retries a server's faults itself. A page that the server refuses ends the reading.
        """

    def ask_until(
        self,
        is_final: Callable[[Attempt], bool],
        messages: Sequence[Mapping[str, Any]],
        samplings: Sequence[Mapping[str, Any]],
        stage: str = "main",
        image_size: tuple[int, int] | None = None,
    ) -> list[Attempt]:
        """Ask with each sampling in turn, until an attempt is final. With room to spare, retries are sent together."""

    def run_library(self) -> None:
        """Hand the picture to the recipe's library, and record its requests and its output."""


@dataclass(frozen=True)
class ServedRecipe:
    """A parser that is a model behind vLLM. Its functions are module-level, since other processes import them."""

    name: str
    license: str
    serving: Serving
    # JSON values: the render rule, sampling and retries.
    settings: Mapping[str, Any]
    prompts: Mapping[str, str | Imported]
    # Runs in a worker process, ahead of the server.
    prepare: Callable[["Pages", int, Mapping[str, Any]], Picture]
    # Asks as often as the maker's rule says.
    read: Callable[[Reading], None]
    # Pure: fills an empty page from its attempts, oldest first, and marks it partial if the reply is not clean.
    decode: Callable[[Sequence[Attempt], Page], None]
    # From the parser's labels to the nine classes. Empty if it gives no boxes.
    labels: Mapping[str, str] = field(default_factory=dict)
    # The maker's client, where that makes the requests.
    library: ClientLibrary | None = None

    @property
    def model(self) -> str:
        return self.serving.model

    def prompt_texts(self) -> dict[str, str]:
        return {name: prompt if isinstance(prompt, str) else prompt.text() for name, prompt in self.prompts.items()}

    def identity(self) -> ParserIdentity:
        hashes = {
            name: digest(prompt.encode()) if isinstance(prompt, str) else prompt.sha256
            for name, prompt in self.prompts.items()
        }
        fixed = {"prompts": hashes, "renderer": RENDERER_VERSION}
        served = self.serving.in_identity() | (self.library.in_identity() if self.library else {})
        return ParserIdentity(self.name, self.model, self.serving.revision, {**self.settings, **fixed, **served})


Recipe = LibraryRecipe | ServedRecipe
