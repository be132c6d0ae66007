"""The rows of a redline run, before they are scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from parserig.core.errors import some_of
from parserig.core.files import read_text
from parserig.core.keys import content_key
from parserig.core.parses import Parse
from parserig.core.records import ParserIdentity
from parserig.eval.qa_track.results import Source
from parserig.eval.redline_track.results import Answer
from parserig.eval.redline_track.suite import RedlineSuite
from parserig.eval.suites.saved import MarkdownFolder


@dataclass
class Arm:
    name: str
    source: Source
    # For each repeat, by contract.
    parses: list[dict[str, Parse]]
    # For each contract in each repeat, the seconds of each page.
    seconds: list[list[float]] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)


def _text_hash(parses: dict[str, Parse]) -> str:
    return content_key([(parse.status, parse.markdown) for parse in parses.values()])


def from_parser(parser: ParserIdentity, suite: RedlineSuite, repeats: Sequence[Sequence[Parse]]) -> Arm:
    source = Source("parser", content_key([parse.sha256 for parse in repeats[0]]), parser=parser)
    arm = Arm(parser.name, source, [dict(zip(suite.contracts, parses, strict=True)) for parses in repeats])
    # A server's caches have seen the later repeats' pages, so only the first is timed there.
    is_served = any(page.spent and page.spent.server for parse in repeats[0] for page in parse.pages)
    cold = repeats[:1] if is_served else repeats
    timed = ([page.spent.seconds for page in parse.pages if page.spent] for parses in cold for parse in parses)
    arm.seconds = list(filter(None, timed))
    return arm


def from_markdown(name: str, folder: Path, whole: RedlineSuite, asked: RedlineSuite) -> Arm:
    saved = MarkdownFolder(folder)
    saved.check_against([f"{contract}.pdf" for contract in whole.contracts])
    found = saved.parses_of(f"{contract}.pdf" for contract in asked.contracts)
    parses = dict(zip(asked.contracts, found, strict=True))
    return Arm(name, Source("predictions", _text_hash(parses), path=str(folder.absolute())), [parses])


def references(suite: RedlineSuite, notes: list[str]) -> list[Arm]:
    """Their text is the same on both splits, so the store gives both the same answers and verdicts."""
    texts = {}
    for name in ("oracle", "accepted", "blind"):
        lacking = [contract for contract in suite.contracts if not suite.view(contract, name).is_file()]
        if not lacking:
            texts[name] = [read_text(suite.view(contract, name)).strip() for contract in suite.contracts]
        elif name == "blind":
            notes.append(f"No blind row, and so no gap closed: the suite has no blind view of {some_of(lacking)}.")
    texts["empty"] = [""] * len(suite.contracts)
    arms = []
    for name, views in texts.items():
        parses = {each: Parse(each, "ok", markdown=view) for each, view in zip(suite.contracts, views, strict=True)}
        arms.append(Arm(name, Source("reference", _text_hash(parses)), [parses]))
    return arms
