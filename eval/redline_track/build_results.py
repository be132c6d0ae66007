"""What the two build commands report."""

from msgspec import Struct, field

from parserig.core.records import Usage
from parserig.eval.redline_track.suite import BuiltContract


class BuildRedlineResult(Struct):
    suite: str
    renderer: str
    contracts: dict[str, BuiltContract] = {}
    # By path, why the file is not in the suite.
    failed: dict[str, str] = {}
    # By task type.
    questions: dict[str, int] = {}
    # By reason.
    rejected_questions: dict[str, int] = {}
    writer_usage: Usage = field(default_factory=Usage)
    complete: bool = True
    notes: list[str] = []


class BuildNegotiationResult(Struct):
    folder: str
    seed: int
    # By path, the draft's number of changed spans.
    drafts: dict[str, int] = {}
    failed: dict[str, str] = {}
