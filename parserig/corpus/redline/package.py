"""A DOCX file in memory: opened within limits, changed there, and written out as new bytes."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote

from lxml import etree

from parserig.core.archives import ZIP_ERRORS, unpacked
from parserig.core.errors import DocumentError

MOST_BYTES = 200 << 20
MOST_XML_BYTES = 40 << 20
MOST_PARTS = 5_000
CONTENT_TYPES = "[Content_Types].xml"

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
W = f"{{{WORD}}}"
Element: TypeAlias = etree._Element

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_STRICT_WORD = "{http://purl.oclc.org/ooxml/wordprocessingml/main}"
_RESAVE = "open it in Word and save a copy as a Word Document (.docx)"
_XML_SUFFIXES = (".xml", ".rels")


def value_of(parent: Element | None, path: str) -> str | None:
    """The w:val of a descendant, as in `value_of(paragraph, "pPr/pStyle")`."""
    found = None if parent is None else parent.find(W + path.replace("/", f"/{W}"))
    return None if found is None else found.get(f"{W}val", "")


def is_on(value: str | None) -> bool:
    return value is not None and value not in ("0", "false", "off")


def remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def _unzipped(path: Path) -> dict[str, bytes]:
    if path.stat().st_size > MOST_BYTES:
        raise DocumentError(f"it is over the limit of {MOST_BYTES >> 20} MB; compress its pictures or split it")
    with path.open("rb") as file:
        if file.read(len(_COMPOUND_FILE)) == _COMPOUND_FILE:
            raise DocumentError(f"it is encrypted, or an old .doc file; {_RESAVE}, without a password")
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        if any(member.flag_bits & 1 for member in members):
            raise DocumentError(f"it is encrypted; {_RESAVE}, without a password")
        xml = sum(member.file_size for member in members if member.filename.endswith(_XML_SUFFIXES))
        if len(members) > MOST_PARTS or xml > MOST_XML_BYTES or sum(each.file_size for each in members) > MOST_BYTES:
            raise DocumentError(
                f"unpacked, it is too large: the limits are {MOST_BYTES >> 20} MB, {MOST_XML_BYTES >> 20} MB of it "
                f"XML, in {MOST_PARTS:,} parts; split it"
            )
        return {member.filename: unpacked(archive, member) for member in members}


class Package:
    def __init__(self, parts: dict[str, bytes]) -> None:
        self.parts = parts
        self._trees: dict[str, Element] = {}
        main = self.related("", "officeDocument")
        root = self.tree(main[0]) if main and CONTENT_TYPES in parts else None
        if root is not None and root.tag.startswith(_STRICT_WORD):
            raise DocumentError(f"it was saved as Strict Open XML; {_RESAVE}")
        body = None if root is None else root.find(f"{W}body")
        if body is None:
            raise DocumentError(f"it is damaged, or not a Word document: it has no body; {_RESAVE}")
        self.main, self.body = main[0], body

    @classmethod
    def open(cls, path: Path) -> "Package":
        try:
            return cls(_unzipped(path))
        except ZIP_ERRORS as error:
            raise DocumentError(f"it is damaged, or not a DOCX file ({error}); {_RESAVE}") from error
        except OSError as error:
            raise DocumentError(f"can't read it: {error.strerror or error}") from error

    def tree(self, name: str) -> Element:
        if name not in self._trees:
            parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
            try:
                root = etree.fromstring(self.parts[name], parser)
            except etree.XMLSyntaxError as error:
                raise DocumentError(f"it is damaged: {name} is not valid XML ({error.msg}); {_RESAVE}") from error
            if root.getroottree().docinfo.doctype:  # type: ignore[union-attr]
                raise DocumentError(f"{name} declares a document type, which Word never writes; {_RESAVE}")
            self._trees[name] = root
        return self._trees[name]

    def links(self, source: str) -> Iterator[tuple[Element, str, str]]:
        """Each relationship of a part, with its kind and the name of the part that it points to."""
        folder, name = posixpath.split(source)
        if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) in self.parts:
            for link in list(self.tree(listing)):
                target = posixpath.normpath(posixpath.join("/", folder, unquote(link.get("Target", ""))))
                yield link, link.get("Type", "").rpartition("/")[2], target.lstrip("/")

    def related(self, source: str, *kinds: str) -> list[str]:
        return [target for _, kind, target in self.links(source) if kind in kinds and target in self.parts]

    def part_of_kind(self, kind: str) -> Element | None:
        return next(map(self.tree, self.related(self.main, kind)), None)

    def stories(self) -> list[Element]:
        """Every part that holds text of the document."""
        others = self.related(self.main, "header", "footer", "footnotes", "endnotes", "glossaryDocument")
        return [self.tree(name) for name in dict.fromkeys([self.main, *others])]

    def drop(self, names: set[str]) -> None:
        """Remove parts, with their own relationships, those that point to them, and their content types."""
        listings = {posixpath.join(folder, "_rels", f"{name}.rels") for folder, name in map(posixpath.split, names)}
        for name in names | listings:
            self.parts.pop(name, None)
            self._trees.pop(name, None)
        for source in ["", *self.parts]:
            for link, _, target in self.links(source):
                if target in names:
                    remove(link)
        for override in list(self.tree(CONTENT_TYPES)):
            if override.get("PartName", "").lstrip("/") in names | listings:
                remove(override)

    def bytes_of(self, name: str) -> bytes:
        if name not in self._trees:
            return self.parts[name]
        return etree.tostring(self._trees[name], xml_declaration=True, encoding="UTF-8", standalone=True)

    def to_bytes(self) -> bytes:
        """The same content gives the same bytes."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name in self.parts:
                archive.writestr(zipfile.ZipInfo(name), self.bytes_of(name), zipfile.ZIP_DEFLATED, 1)
        return buffer.getvalue()
