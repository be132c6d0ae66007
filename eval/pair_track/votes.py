"""Blinded comparisons for people, and their votes read back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from markdown_it import MarkdownIt
from msgspec import Struct

from parserig.core.errors import InputError, counted, some_of
from parserig.core.files import convert, parse_json, read_text
from parserig.core.keys import content_key
from parserig.eval.pair_track.agreement import Rated, agreement_of
from parserig.eval.pair_track.bouts import Bout
from parserig.eval.pair_track.results import Agreement, DocumentFacts, PageDetail, Verdict, verdict_of
from parserig.models.decoding.html_tree import Element, parse_html

Side = Literal["left", "right", "tie"]


class Votes(Struct):
    rater: str
    # By the comparison's id.
    votes: dict[str, Side]


@dataclass
class Comparison:
    page: PageDetail
    left: str
    right: str
    parser_is_left: bool

    def verdict(self, side: Side) -> Verdict:
        return "tie" if side == "tie" else "win" if (side == "left") == self.parser_is_left else "loss"


def comparisons_of(bouts: Sequence[Bout], documents: Mapping[str, DocumentFacts]) -> dict[str, Comparison]:
    """The pages that need a judge, by id. Ids and sides come from content alone, so votes hold for any judge."""
    found: dict[str, Comparison] = {}
    for bout in bouts:
        for page in (page for unit in bout.planned for page in unit if page.basis == "judged"):
            texts, place = bout.texts(page), (documents[page.doc].sha256, page.page)
            (_, left), (_, right) = keyed = sorted((content_key(place, text), text) for text in texts.values())
            comparison = Comparison(page, left, right, left == texts[bout.parser.name])
            found.setdefault(content_key([key for key, _ in keyed])[:16], comparison)
    return dict(sorted(found.items()))


def _tree(element: Element) -> list[Any]:
    children: list[Any] = [element.text]
    for child in element:
        children += [_tree(child), child.tail]
    return [element.tag, dict(element.items()), [child for child in children if child]]


def as_tree(text: str) -> list[Any]:
    """A parse as nested [tag, attributes, children], from which the voting page builds what is safe to show."""
    markdown = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
    return _tree(parse_html(markdown.render(text)))


def read_votes(paths: Sequence[Path]) -> list[Votes]:
    fix = "give a file that the voting page saved"
    files = [convert(parse_json(read_text(path), path), Votes, str(path), fix) for path in paths]
    names = Counter(file.rater.strip().casefold() for file in files)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise InputError(f"more than one file holds the votes of {some_of(map(repr, repeated))}; give only the latest")
    return files


def check_votes(files: Sequence[Votes], comparisons: Mapping[str, Comparison]) -> None:
    for file in files:
        if not file.votes.keys() & comparisons.keys():
            raise InputError(
                f"none of the votes of {file.rater!r} is about these pages and parses; "
                "use the documents and parsers that the voting page was made from"
            )


def agreement_with(
    raters: Sequence[Votes], final: Votes | None, comparisons: Mapping[str, Comparison], notes: list[str]
) -> Agreement:
    settled = final.votes if final else {}
    voted, rated = {key for file in raters for key in file.votes} | settled.keys(), []
    for key in voted:
        if (each := comparisons.get(key)) and each.page.score is not None:
            verdicts = [each.verdict(file.votes[key]) for file in raters if key in file.votes]
            adjudicated = each.verdict(settled[key]) if key in settled else None
            rated.append(Rated(verdict_of(each.page.score), verdicts, adjudicated))
    if left_out := len(voted) - len(rated):
        notes.append(f"Votes on {counted(left_out, 'comparison')} are left out: this run has no judgment of them.")
    return agreement_of(rated, len(raters))
