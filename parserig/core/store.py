"""The run store: plain files under content keys, safe for many writers. See docs/store.md."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from parserig.core.errors import InputError, InstrumentError
from parserig.core.files import write_atomically
from parserig.core.keys import content_key, digest
from parserig.core.records import ModelIdentity, Outline, PageRecord, ParserIdentity, ReplyRecord

FORMAT = 1
MARKER = "parserig-store.json"

T = TypeVar("T")


class _Marker(msgspec.Struct):
    format: int


def _load(path: Path | str, shape: type[T], decode: Callable[..., T] = msgspec.json.decode) -> T | None:
    """A damaged file is a missing one: it costs only its own item."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123  (making a Path takes as long as the reading)
            return decode(file.readall(), type=shape)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    except OSError as error:
        raise InstrumentError(f"can't read {path}: {error.strerror}. Fix this and run again") from error


def _save(path: Path | str, value: object) -> None:
    write_atomically(Path(path), msgspec.json.encode(value))


class ParseFolder:
    """One parser's raw replies for one repeat."""

    def __init__(self, root: Path, parser: ParserIdentity, repeat: int) -> None:
        self._folder = root / "parses" / content_key(parser)[:32]
        self._repeat = repeat
        if _load(self._folder / "parser.json", ParserIdentity) is None:
            _save(self._folder / "parser.json", parser)

    def _path(self, sha256: str, page: int) -> Path:
        return self._folder / f"{sha256[:2]}/{sha256}/r{self._repeat}-p{page + 1}.json"

    def get(self, sha256: str, page: int) -> PageRecord | None:
        return _load(self._path(sha256, page), PageRecord)

    def put(self, sha256: str, page: int, record: PageRecord) -> None:
        _save(self._path(sha256, page), record)

    def remove(self, sha256: str, page: int) -> None:
        self._path(sha256, page).unlink(missing_ok=True)


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        # Other nodes work in other folders.
        self.absolute = root.absolute()
        if root.exists() and not root.is_dir():
            raise InputError(f"{root} is a file; give --out a folder")
        marker = _load(root / MARKER, _Marker)
        if marker is None:
            if not root.exists() or not any(root.iterdir()):
                # The store holds the text of users' documents, which must not reach git by accident.
                write_atomically(root / ".gitignore", b"*\n")
            _save(root / MARKER, _Marker(FORMAT))
        elif marker.format > FORMAT:
            raise InputError(
                f"{root} has store format {marker.format}, and this parserig reads up to {FORMAT}; "
                "upgrade parserig or give --out another folder"
            )

    @classmethod
    def existing(cls, root: Path) -> "Store":
        if not (root / MARKER).exists():
            raise InputError(f"{root} is not a run store; name the folder that --out gave, which is `runs` by default")
        return cls(root)

    @classmethod
    def if_any(cls, root: Path) -> "Store | None":
        """For commands that only look, and so must not make one."""
        return cls(root) if (root / MARKER).exists() else None

    def _keyed(self, kind: str, key: str) -> str:
        return f"{self.root}/{kind}/{key[:2]}/{key}.json"

    def parses(self, parser: ParserIdentity, repeat: int = 0) -> ParseFolder:
        return ParseFolder(self.absolute, parser, repeat)

    def outline(self, sha256: str) -> Outline | None:
        return _load(self._keyed("documents", sha256), Outline)

    def put_outline(self, sha256: str, outline: Outline) -> None:
        _save(self._keyed("documents", sha256), outline)

    def reply(self, key: str) -> ReplyRecord | None:
        return _load(self._keyed("replies", key), ReplyRecord)

    def put_reply(self, key: str, record: ReplyRecord) -> None:
        _save(self._keyed("replies", key), record)

    def reader(self, suite_key: str) -> ModelIdentity | None:
        return _load(self._keyed("readers", suite_key), ModelIdentity)

    def put_reader(self, suite_key: str, reader: ModelIdentity) -> None:
        _save(self._keyed("readers", suite_key), reader)

    def image_path(self, key: str, kind: str = "png") -> Path:
        return self.absolute / f"images/{key[:2]}/{key}.{kind}"

    def pinned_commit(self, model: str, revision: str) -> str | None:
        return _load(self._keyed("commits", content_key(model, revision)), str)

    def pin_commit(self, model: str, revision: str, commit: str) -> None:
        _save(self._keyed("commits", content_key(model, revision)), commit)

    def parsers(self) -> list[ParserIdentity]:
        """Those that have parsed at least one page."""
        folders = (path for path in self.root.glob("parses/*/parser.json") if any(path.parent.glob("??")))
        return [parser for path in sorted(folders) if (parser := _load(path, ParserIdentity))]

    def put_result(self, track: str, key: str, result: object) -> Path:
        path = self.root / "results" / track / f"{key[:32]}.json"
        _save(path, result)
        return path

    def results(self, track: str, shape: type[T]) -> tuple[list[T], list[Path]]:
        """Every result of a track, and the files that are damaged."""
        loaded = {path: _load(path, shape) for path in sorted(self.root.glob(f"results/{track}/*.json"))}
        return [each for each in loaded.values() if each], [path for path, each in loaded.items() if not each]

    def _evidence_path(self, key: str) -> Path:
        return self.root / f"evidence/{key[:2]}/{key}.msgpack"

    def put_evidence(self, value: object) -> str:
        """What a row was scored on, so that a report shows that, whatever became of the user's files."""
        data = msgspec.msgpack.encode(value)
        write_atomically(self._evidence_path(key := digest(data)), data)
        return key

    def evidence(self, key: str | None, shape: type[T]) -> T | None:
        def decode_if_intact(data: bytes, type: type[T]) -> T:
            # Nearly any change to MessagePack still decodes.
            return msgspec.msgpack.decode(data if digest(data) == key else b"", type=type)

        return _load(self._evidence_path(key), shape, decode_if_intact) if key else None
