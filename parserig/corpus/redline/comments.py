"""Comments give answers away, so they are removed, and then looked for."""

import re
from collections.abc import Iterable

from parserig.core.errors import DocumentError
from parserig.corpus.redline.package import Element, Package, W, remove
from parserig.eval.redline_track.letters import comparable

_COMMENT_PART = re.compile(r"(?:^|/)(?:comments[^/]*|people)\.xml$", re.IGNORECASE)
_ANCHORS = [f"{W}{name}" for name in ("commentRangeStart", "commentRangeEnd", "commentReference")]
# A shorter remark, such as "Agreed", turns up anywhere by chance.
SHORTEST_TRACEABLE = 12


def _words(element: Element) -> str:
    return "".join(each.text or "" for each in element.iter(f"{W}t", f"{W}delText"))


def strip_comments(package: Package) -> list[str]:
    """Returns the text of each comment."""
    holders = {name for name in package.parts if _COMMENT_PART.search(name)}
    holders.update(package.related(package.main, "comments"))
    comments = [_words(comment) for name in sorted(holders) for comment in package.tree(name).iter(f"{W}comment")]
    package.drop(holders)
    for story in package.stories():
        for anchor in list(story.iter(*_ANCHORS)):
            remove(anchor)
    return comments


def require_gone(comments: Iterable[str], contract: str, places: dict[str, str]) -> None:
    """A comment that only quotes the contract is no leak."""
    if remarks := {text for each in comments if len(text := comparable(each)) >= SHORTEST_TRACEABLE}:
        contract = comparable(contract)
        remarks = {remark for remark in remarks if remark not in contract}
    for name, text in places.items() if remarks else ():
        text = comparable(text)
        if any(remark in text for remark in remarks):
            raise DocumentError(f"a comment's text is also in {name}; remove it there with Word's Document Inspector")


def prove_stripped(package: Package, comments: list[str]) -> None:
    """Looks at the package as it will be written, not at the steps that made it."""
    written = {name: package.bytes_of(name) for name in package.parts if name.endswith((".xml", ".rels"))}
    for name, data in written.items():
        if _COMMENT_PART.search(name) or re.search(rb"<\w+:comment(?:Range|Reference| )|/comments\"", data):
            raise DocumentError(f"comments could not be removed from {name}; delete them in Word")
    if comments:
        texts = {name: "".join(map(str, package.tree(name).itertext())) for name in written}
        require_gone(comments, "".join(map(_words, package.stories())), texts)
