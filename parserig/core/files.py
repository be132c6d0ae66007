"""Reading users' text and JSON files, and writing ours atomically."""

import json
import os
import re
import stat
import unicodedata
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from parserig.core.errors import InputError, InstrumentError

RECORDS_PER_BATCH = 4096
# PubLayNet's training set, the largest truth that we know of, has 1.7 GB.
MAX_BYTES = 2_000_000_000
MAX_JSON_DEPTH = 100
_TOO_DEEP = f"it is nested more than {MAX_JSON_DEPTH} deep"

T = TypeVar("T")
PathLike = str | os.PathLike[str]


def composed(name: object) -> str:
    """macOS spells accents in file names with combining marks."""
    return unicodedata.normalize("NFC", str(name))


def as_on_disk(folder: Path, name: str) -> Path:
    """The file of that name, whichever way the file system spells its accents."""
    others = () if name.isascii() else (name, composed(name), unicodedata.normalize("NFD", name))
    return folder / next((each for each in others if os.path.lexists(folder / each)), name)


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        # A member of a zip file was measured when that was opened.
        if isinstance(path, Path):
            facts = path.stat()
            if stat.S_ISCHR(facts.st_mode) or stat.S_ISBLK(facts.st_mode):
                raise InputError(f"{path}: this is a device; give a file")
            if facts.st_size > limit:
                raise InputError(f"{path}: has {facts.st_size:,} bytes, past the limit of {limit:,}; split it")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error


def decode_text(data: bytes, path: Path) -> str:
    """UTF-8, -16 or -32, with or without a byte order mark. Legacy code pages can only be guessed."""
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from error


def read_text(path: Path) -> str:
    return decode_text(read_bytes(path), path)


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return members


def _is_too_deep(value: object) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_JSON_DEPTH + 1):
        members = (holder.values() if isinstance(holder, dict) else holder for holder in level)
        level = [each for group in members for each in group if isinstance(each, (dict, list))]
    return bool(level)


def load_json(text: str, **options: Any) -> Any:
    """JSON may spell half of a surrogate pair, which no file can hold. It becomes a question mark."""
    try:
        value = json.loads(text, **options)
    except RecursionError as error:
        raise ValueError(_TOO_DEEP) from error
    if text.count("[") + text.count("{") > MAX_JSON_DEPTH and _is_too_deep(value):
        raise ValueError(_TOO_DEEP)
    if "\\ud" in text or "\\uD" in text:
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def _syntax_fix(before: str, after: str) -> str:
    """The usual slips in JSON that was typed or pasted, which the parser's own message does not name."""
    if after.startswith(tuple("'‘’“”„")):
        return 'put text between straight double quotes (")'
    if after.startswith(("True", "False", "None")):
        return "write true, false and null"
    if after.startswith(("#", "//", "/*", "```")):
        return "remove comments and code fences"
    if after.startswith("\\"):
        return "double each backslash, or write / in a path"
    if re.match(r",\s*[]}]|,\s*$", after) or (before.endswith(",") and after.startswith(("]", "}"))):
        return "remove the comma after the last item"
    if after.startswith("{") and before.endswith("}"):
        return "records need commas and a list around them, or in JSON Lines a line each"
    return "correct the syntax" if after else "it ends too early, so it may have been cut off"


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    if not text.strip():
        raise InputError(f"{path}:{first_line}: this is empty; save the file again")
    try:
        return load_json(text, object_pairs_hook=_refuse_repeated_keys)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        fix = _syntax_fix(text[: error.pos].rstrip(), text[error.pos :])
        raise InputError(f"{path}:{line}: not valid JSON ({error.msg} at column {error.colno}); {fix}") from error
    except ValueError as error:
        raise InputError(f"{path}:{first_line}: {error}; correct the JSON") from error


def convert(value: object, shape: type[T], where: str, fix: str) -> T:
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{where}: {error}; {fix}") from error


@lru_cache(maxsize=1024)
def _nearest_member(key: str, shape: type[msgspec.Struct]) -> msgspec.structs.FieldInfo | None:
    members = {member.name: member for member in msgspec.structs.fields(shape)}
    return next(map(members.get, get_close_matches(key.strip().lower(), members, n=1, cutoff=0.8)), None)


def _refuse_misspelled(record: object, shape: type, where: str) -> None:
    """Members of the user's own are welcome. One that is nearly ours, and would fit it, would change scores unseen."""
    if isinstance(record, dict) and issubclass(shape, msgspec.Struct):
        for key in sorted(record.keys() - shape.__struct_fields__):
            if (meant := _nearest_member(key, shape)) and meant.name not in record:
                with suppress(msgspec.ValidationError):
                    msgspec.convert(record[key], meant.type)
                    raise InputError(f"{where}: unknown member {key!r}; did you mean {meant.name!r}? If not, rename it")


def read_json_lines(path: Path, shape: type[T], example: str, problems: list[str]) -> Iterator[tuple[str, T]]:
    """Each record with its `file:line`. Bad lines go to `problems`."""
    text = read_text(path)
    if re.match(r"\s*(\[|\{ *\n)", text):
        raise InputError(f"{path}:1: this is not JSON Lines; put each record on one line of its own, like {example}")
    for number, line in enumerate(text.split("\n"), start=1):
        # Files joined with `cat` carry a byte order mark at each seam.
        if line := line.lstrip("\ufeff").rstrip():
            where = f"{path}:{number}"
            try:
                value = parse_json(line, path, number)
                _refuse_misspelled(value, shape, where)
                yield where, convert(value, shape, where, f"write each line like {example}")
            except InputError as error:
                problems.append(str(error))


def list_lines(text: str, member: str | None, count: int) -> list[int]:
    """The line on which each of the first items of a JSON list starts: the top list, or a member of the top object."""
    decode: Callable[[str, int], tuple[Any, int]] = json.JSONDecoder().raw_decode

    def skip(position: int, marks: str) -> int:
        while text[position] in marks or text[position].isspace():
            position += 1
        return position

    position = skip(0, "")
    if text[position] == "{":
        while True:
            key, position = decode(text, skip(position, "{,"))
            position = skip(position, ":")
            if key == member:
                break
            position = decode(text, position)[1]
    lines, line, counted_to = [], 1, 0
    position += 1
    for _ in range(count):
        position = skip(position, ",")
        line += text.count("\n", counted_to, position)
        lines.append(line)
        counted_to, position = position, decode(text, position)[1]
    return lines


def record_places(path: Path, member: str | None, indexes: Sequence[int]) -> list[str]:
    """`file:line: member[index]` for items of a JSON list, since a whole file is often one line."""
    lines = list_lines(read_text(path), member, max(indexes) + 1) if len(indexes) else []
    return [f"{path}:{lines[index]}: {member or 'record'}[{index}]" for index in indexes]


def _decode(data: bytes, shape: Any, path: Path, fix: str, member: str | None = None, first: int = 0) -> Any:
    try:
        return msgspec.json.decode(data, type=shape, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        where = f"{path}:1"
        if item := re.match(r"(?:\.(\w+))?\[(\d+)\]", place):
            where, place = record_places(path, item[1] or member, [first + int(item[2])])[0], place[item.end() :]
        field = place.strip(".`")
        raise InputError(f"{where}: {problem}{f' for {field}' if field else ''}; {fix}") from error


def decode_json(data: bytes, path: Path, shape: Any, fix: str) -> Any:
    """Decode straight into `shape`. The slower standard parser takes NaN and other encodings, and knows lines."""
    try:
        return _decode(data, shape, path, fix)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return _decode(msgspec.json.encode(parse_json(decode_text(data, path), path)), shape, path, fix)


def decode_batches(
    records: Sequence[msgspec.Raw], shape: Any, path: Path, member: str | None, fix: str
) -> Iterator[list[Any]]:
    """A long list a little at a time, since Python objects take several times the room of their JSON."""
    for first in range(0, max(len(records), 1), RECORDS_PER_BATCH):
        batch = b"[%b]" % b",".join(records[first : first + RECORDS_PER_BATCH])
        try:
            yield _decode(batch, list[shape], path, fix, member, first)
        except UnicodeDecodeError as error:
            raise InputError(f"{path}: this is not UTF-8 text; save the file as UTF-8") from error


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old file or the whole new one, whoever else is writing."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            scratch.write_bytes(data)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InstrumentError(
            f"can't write {path}: {error.strerror}. Finished work is kept; fix this and run again"
        ) from error
