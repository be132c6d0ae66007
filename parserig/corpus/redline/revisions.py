"""Reads every printed character of a DOCX with its tracked changes: body, tables, text boxes, notes and headers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from parserig.corpus.redline.contract import Cell, Change, Paragraph, Piece, Tracked, joined
from parserig.corpus.redline.numbering import Counter, Lists, written
from parserig.corpus.redline.package import Element, Package, W, is_on, value_of
from parserig.corpus.redline.styles import Styles
from parserig.eval.redline_track.truth import Place

RELATIONSHIP_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
# Their results differ from page to page.
PAGE_FIELDS = ("PAGE", "NUMPAGES", "SECTIONPAGES")

_ALTERNATIVES = "{http://schemas.openxmlformats.org/markup-compatibility/2006}AlternateContent"
_INSERTIONS = {f"{W}ins", f"{W}moveTo", f"{W}cellIns"}
_DELETIONS = {f"{W}del", f"{W}moveFrom", f"{W}cellDel"}
_PROPERTIES = {f"{W}{name}" for name in ("pPr", "rPr", "sdtPr", "sdtEndPr", "tblPr", "trPr", "tcPr", "sectPr")}
_CHARACTERS = {f"{W}tab": "\t", f"{W}ptab": "\t", f"{W}br": "\n", f"{W}cr": "\n", f"{W}noBreakHyphen": "-"}
_LONGEST_FIELD_NAME = 40
_NOTE_FORMS = {"footnote": "decimal", "endnote": "lowerRoman"}


def field_name(instruction: str) -> str:
    return next(iter(instruction.upper().split()), "")


def _with(tracked: Tracked, element: Element) -> Tracked:
    if element.tag not in _INSERTIONS and element.tag not in _DELETIONS:
        return tracked
    change = Change(element.get(f"{W}date", ""), element.get(f"{W}author", ""))
    return tracked._replace(inserted=change) if element.tag in _INSERTIONS else tracked._replace(deleted=change)


def _marked(tracked: Tracked, owner: Element, path: str) -> Tracked:
    for child in owner.iterfind(f"{W}{path}/*"):
        tracked = _with(tracked, child)
    return tracked


def _children(element: Element) -> list[Element]:
    return list(element)[:1] if element.tag == _ALTERNATIVES else [e for e in element if e.tag not in _PROPERTIES]


def _nearest(element: Element, *tags: str) -> Iterator[Element]:
    """The outermost descendants with these tags, through content controls and the like."""
    for child in _children(element):
        if child.tag in tags:
            yield child
        else:
            yield from _nearest(child, *tags)


class _Reader:
    def __init__(self, package: Package) -> None:
        self._package, self._styles = package, Styles(package)
        self._lists = Lists(package, self._styles)
        self._tables = count()
        # For each open field: its instruction so far, whether its result has begun, and whether text in it prints.
        self._fields: list[tuple[str, bool, bool]] = []
        self._cited: dict[str, list[tuple[str, str, Tracked]]] = {kind: [] for kind in _NOTE_FORMS}
        self._note_mark = ""

    def blocks(self, parent: Element, place: Place, tracked: Tracked, cell: Cell | None = None) -> Iterator[Paragraph]:
        for child in _children(parent):
            if child.tag == f"{W}p":
                yield from self._paragraph(child, place, tracked, cell)
            elif child.tag == f"{W}tbl":
                yield from self._table(child, "table" if place == "body" else place, tracked, cell)
            else:
                yield from self.blocks(child, place, _with(tracked, child), cell)

    def _table(self, table: Element, place: Place, tracked: Tracked, outer: Cell | None) -> Iterator[Paragraph]:
        number = next(self._tables)
        for row_number, row in enumerate(_nearest(table, f"{W}tr")):
            of_row = _marked(tracked, row, "trPr")
            for column, cell in enumerate(_nearest(row, f"{W}tc")):
                # A cell that continues the one above is not printed.
                if value_of(cell, "tcPr/vMerge") in (None, "restart"):
                    where = outer or Cell(number, row_number, column)
                    yield from self.blocks(cell, place, _marked(of_row, cell, "tcPr"), where)

    def _paragraph(self, element: Element, place: Place, tracked: Tracked, cell: Cell | None) -> Iterator[Paragraph]:
        paragraph = Paragraph(element, place, mark=_marked(tracked, element, f"pPr/{W}rPr"), cell=cell)
        outline = self._styles.of_paragraph(element, "pPr/outlineLvl") or ""
        paragraph.heading_level = int(outline) + 1 if outline in tuple("012345") else 0
        boxes: list[Paragraph] = []
        self._inline(element, paragraph, tracked, False, boxes)
        # An empty paragraph that only holds a section break, or is hidden, takes no number.
        is_unseen = value_of(element, "pPr/sectPr") is not None or is_on(value_of(element, "pPr/rPr/vanish"))
        paragraph.item = None if is_unseen and not paragraph.pieces else self._lists.item(element)
        yield paragraph
        yield from boxes

    def _inline(self, parent: Element, into: Paragraph, tracked: Tracked, moved: bool, boxes: list[Paragraph]) -> None:
        for child in _children(parent):
            if child.tag == f"{W}r":
                self._run(child, into, Piece("", tracked, is_moved=moved), boxes)
            elif child.tag != f"{W}fldSimple" or field_name(child.get(f"{W}instr", "")) not in PAGE_FIELDS:
                is_move = child.tag in (f"{W}moveFrom", f"{W}moveTo")
                self._inline(child, into, _with(tracked, child), moved or is_move, boxes)

    def _fields_print(self) -> bool:
        return not self._fields or self._fields[-1][2]

    def _follow_field(self, child: Element) -> None:
        step = child.get(f"{W}fldCharType")
        if step == "begin":
            self._fields.append(("", False, False))
        elif self._fields:
            instruction, has_begun, _ = self._fields.pop()
            if step != "end":
                instruction = (instruction + (child.text or "")).lstrip()[:_LONGEST_FIELD_NAME]
                has_begun = has_begun or step == "separate"
                prints = has_begun and field_name(instruction) not in PAGE_FIELDS and self._fields_print()
                self._fields.append((instruction, has_begun, prints))

    def _cite(self, kind: str, reference: Element, tracked: Tracked) -> str:
        form = value_of(self._package.part_of_kind("settings"), f"{kind}Pr/numFmt") or _NOTE_FORMS[kind]
        mark = written(len(self._cited[kind]) + 1, form)
        self._cited[kind].append((reference.get(f"{W}id", ""), mark, tracked))
        return mark

    def _run(self, run: Element, into: Paragraph, blank: Piece, boxes: list[Paragraph]) -> None:
        properties = {str(each.tag): each.get(f"{W}val", "") for each in run.iterfind(f"{W}rPr/*")}
        style = value_of(into.element, "pPr/pStyle")
        is_hidden, *strikes = (
            is_on(self._styles.of_run(properties, style, name)) for name in ("vanish", "strike", "dstrike")
        )
        for child in _children(run):
            tag, text, kind = child.tag.removeprefix(W), None, "hand_struck" if any(strikes) else "text"
            if tag in ("fldChar", "instrText", "delInstrText"):
                self._follow_field(child)
            elif is_hidden or not self._fields_print():
                continue
            elif tag in ("t", "delText"):
                text = child.text
            elif child.tag in _CHARACTERS:
                text = _CHARACTERS[child.tag]
            elif tag in ("footnoteReference", "endnoteReference"):
                text, kind = self._cite(tag.removesuffix("Reference"), child, blank.tracked), "note_mark"
            elif tag in ("footnoteRef", "endnoteRef"):
                text, kind = self._note_mark, "note_mark"
            else:
                for box in _nearest(child, f"{W}txbxContent"):
                    boxes += self.blocks(box, into.place, blank.tracked, into.cell)
            if text:
                into.pieces.append(replace(blank, text=text, kind=kind))  # type: ignore[arg-type]

    def story(self, root: Element, place: Place, tracked: Tracked) -> list[Paragraph]:
        self._fields = []
        return list(self.blocks(root, place, tracked))

    def notes(self) -> Iterator[Paragraph]:
        """A note goes with its reference, so it is deleted if that is."""
        for kind, cited in self._cited.items():
            part = self._package.part_of_kind(f"{kind}s")
            notes = {} if part is None else {note.get(f"{W}id"): note for note in part}
            for note_id, self._note_mark, tracked in list(cited):
                if note_id in notes:
                    yield from self.story(notes.pop(note_id), "note", tracked)

    def margins(self, kind: str) -> Iterator[Paragraph]:
        """The headers or the footers that some section uses, each text once."""
        package = self._package
        targets = {link.get("Id"): target for link, _, target in package.links(package.main) if target in package.parts}
        sections = [each for each in package.body.iter(f"{W}sectPr") if not [*each.iterancestors(f"{W}sectPrChange")]]
        is_used = {
            "first": any(is_on(value_of(section, "titlePg")) for section in sections),
            "even": is_on(value_of(package.part_of_kind("settings"), "evenAndOddHeaders")),
        }
        references = [each for section in sections for each in section.iterfind(f"{W}{kind}Reference")]
        used = [each.get(RELATIONSHIP_ID) for each in references if is_used.get(each.get(f"{W}type", ""), True)]
        seen = set()
        for name in dict.fromkeys(targets[each] for each in used if each in targets):
            for paragraph in self.story(package.tree(name), "header", Tracked()):
                if (text := (paragraph.fused, paragraph.accepted)) not in seen:
                    seen.add(text)
                    yield paragraph


def _number(paragraphs: list[Paragraph]) -> None:
    """Of paragraphs that run together, the first with text bears the number."""
    for version, label in (("rejected", "old_label"), ("accepted", "new_label")):
        counter = Counter()
        for group in joined(paragraphs, version):  # type: ignore[arg-type]
            bearer = next((each for each in group if getattr(each, version).strip()), group[-1])
            is_gone = bearer.mark.deleted if version == "accepted" else bearer.mark.inserted
            if bearer.item and (not is_gone or getattr(bearer, version).strip()):
                text = counter.label(bearer.item)
                setattr(bearer, label, "" if bearer.item.is_bullet else text)


def read_contract(package: Package) -> list[Paragraph]:
    """In the order of a page: headers, body, notes, footers."""
    reader = _Reader(package)
    body = reader.story(package.body, "body", Tracked())
    _number(body)
    notes = list(reader.notes())
    return [*reader.margins("header"), *body, *notes, *reader.margins("footer")]
