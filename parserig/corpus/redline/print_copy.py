"""The copy that LibreOffice gets: changed so that it prints what the DOCX says, and fetches nothing."""

from collections.abc import Sequence
from copy import deepcopy

from lxml import etree

from parserig.corpus.redline.contract import Change, Paragraph
from parserig.corpus.redline.package import Element, Package, W, remove, value_of
from parserig.corpus.redline.revisions import PAGE_FIELDS, field_name
from parserig.corpus.redline.styles import Styles
from parserig.corpus.redline.tracking import Tracker, paragraph_property, text_run

# Any other field is frozen at its saved result. LibreOffice would work it out afresh, or fetch it.
_LIVE_FIELDS = (*PAGE_FIELDS, "FORMCHECKBOX", "FORMDROPDOWN")
_FIELD_PARTS = (f"{W}fldChar", f"{W}instrText", f"{W}delInstrText")
_HIDING_SETTINGS = ("revisionView", "documentProtection", "writeProtection", "mailMerge", "attachedTemplate")
_VML = "{urn:schemas-microsoft-com:vml}"
_RELATIONSHIP = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"


def _cut_links(package: Package) -> None:
    for source in list(package.parts):
        cut = set()
        for link, _, _ in package.links(source):
            if link.get("TargetMode", "").lower() == "external" or "://" in link.get("Target", ""):
                cut.add(link.get("Id"))
                remove(link)
        for element in package.tree(source).iter() if cut else ():
            for name, value in element.items():
                if str(name).startswith(_RELATIONSHIP) and value in cut:
                    del element.attrib[name]
    for story in package.stories():
        for shape in story.iter(f"{_VML}*"):
            for name in [name for name in shape.attrib if etree.QName(name).localname in ("src", "href", "althref")]:
                del shape.attrib[name]
        etree.strip_elements(story, f"{W}altChunk", f"{W}subDoc", f"{W}dataBinding")


def _freeze_fields(story: Element) -> None:
    for simple in list(story.iter(f"{W}fldSimple")):
        if field_name(simple.get(f"{W}instr", "")) not in _LIVE_FIELDS:
            for child in list(simple):
                simple.addprevious(child)
            remove(simple)
    # For each open field: its markers, and the text within its instruction.
    fields: list[tuple[list[Element], list[Element]]] = []
    # The places in `fields` of those whose result has not begun.
    in_instruction: list[int] = []
    dead: list[Element] = []
    for element in story.iter(*_FIELD_PARTS, f"{W}t", f"{W}delText"):
        step = element.get(f"{W}fldCharType")
        if step == "begin":
            in_instruction.append(len(fields))
            fields.append(([], []))
        elif step in ("separate", "end") and in_instruction[-1:] == [len(fields) - 1]:
            in_instruction.pop()
        if element.tag not in _FIELD_PARTS:
            if in_instruction:
                fields[in_instruction[-1]][1].append(element)
        else:
            (fields[-1][0] if fields else dead).append(element)
        if step == "end" and fields:
            markers, inner = fields.pop()
            if field_name("".join(marker.text or "" for marker in markers)) not in _LIVE_FIELDS:
                dead += markers + inner
            elif in_instruction:
                fields[in_instruction[-1]][1].extend(inner)
    for element in dead + [marker for markers, _ in fields for marker in markers]:
        remove(element)


def _strike_implied_deletions(paragraph: Paragraph, tracker: Tracker) -> None:
    """LibreOffice draws no line through a deleted row, cell or note unless its runs are deleted too."""
    changes = [piece.tracked.deleted for piece in paragraph.pieces]
    if changes and all(changes) and changes[0]:
        for run in list(paragraph.element.iter(f"{W}r")):
            if not [*run.iterancestors(f"{W}del", f"{W}moveFrom")]:
                tracker.delete_run(run, changes[0])


def _type_out_number(paragraph: Paragraph, styles: Styles, tracker: Tracker) -> None:
    """As Word shows it: the old number struck, then the new. LibreOffice miscounts after a deleted item."""
    assert paragraph.item is not None
    element, level = paragraph.element, paragraph.item.level
    style_indents = [style.find(f"{W}pPr/{W}ind") for style in styles.lineage(value_of(element, "pPr/pStyle"))]
    level_indent, own_indent = level.find(f"{W}pPr/{W}ind"), element.find(f"{W}pPr/{W}ind")
    is_direct = value_of(element, "pPr/numPr/numId") is not None
    inherited = [*style_indents[::-1], level_indent] if is_direct else [level_indent, *style_indents[::-1]]
    indent: dict[str, str] = {}
    for source in (*inherited, own_indent):
        given = {} if source is None else {str(name): str(value) for name, value in source.items()}
        if f"{W}firstLine" in given:
            indent.pop(f"{W}hanging", None)
        indent |= given
    for name, value in indent.items():
        paragraph_property(element, "ind").set(name, value)
    numbering = paragraph_property(element, "numPr")
    numbering.clear()
    etree.SubElement(numbering, f"{W}numId", {f"{W}val": "0"})

    looks = {str(each.tag): each for source in (element.find(f"{W}pPr"), level) if source is not None
             for each in source.iterfind(f"{W}rPr/*")}  # fmt: skip
    properties = etree.Element(f"{W}rPr")
    properties.extend(deepcopy(looks[W + name]) for name in ("rFonts", "b", "i", "color", "sz") if W + name in looks)
    gap = {"space": " ", "nothing": ""}.get(value_of(level, "suff") or "", "\t")
    change = paragraph.mark.deleted or paragraph.mark.inserted or Change("", "Numbering")
    old, new = paragraph.old_label, paragraph.new_label
    # A number that outgrows its tab stop would touch the text.
    typed = [(old, "del"), (new and f"{new} ", "ins")] if old != new else [(new, "")]
    runs = [(text_run(text, properties), how) for text, how in [*typed, (gap, "" if new else "del")] if text]
    element[1:1] = [run for run, _ in runs]
    for run, how in runs:
        if how:
            (tracker.delete_run if how == "del" else tracker.insert_run)(run, change)


def prepare_for_print(package: Package, paragraphs: Sequence[Paragraph]) -> None:
    _cut_links(package)
    if (settings := package.part_of_kind("settings")) is not None:
        etree.strip_elements(settings, *(W + name for name in _HIDING_SETTINGS))
    styles, tracker = Styles(package), Tracker(package)
    for paragraph in paragraphs:
        _strike_implied_deletions(paragraph, tracker)
        if paragraph.item and not paragraph.item.is_bullet and paragraph.place in ("body", "table"):
            _type_out_number(paragraph, styles, tracker)
    for story in package.stories():
        _freeze_fields(story)
