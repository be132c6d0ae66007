"""What went into a redline suite, or came out of the negotiator."""

from parserig.core.errors import counted
from parserig.eval.redline_track.build_results import BuildNegotiationResult, BuildRedlineResult
from parserig.eval.redline_track.truth import TASK_TYPES
from parserig.report.table import Table


def build_tables(result: BuildRedlineResult) -> list[Table]:
    contracts = [
        [name, *map(str, (each.pages, each.deleted_spans, each.inserted_spans, each.authors, each.comments_removed))]
        for name, each in result.contracts.items()
    ]
    columns = ["Contract", "Pages", "Deleted spans", "Inserted spans", "Authors", "Comments removed"]
    failures = [f"Not built: {counted(len(result.failed), 'file')}."] if result.failed else []
    types = [[name, str(count)] for name, count in (dict.fromkeys(TASK_TYPES, 0) | result.questions).items()]
    notes = [f"Left out, {reason}: {count:,}." for reason, count in result.rejected_questions.items()]
    notes += [*result.notes, f"Next: parserig redline {result.suite} --parser pymupdf --reader none"]
    return [
        Table(f"Redline suite in {result.suite}, printed by {result.renderer}", columns, contracts, failures),
        Table("Questions", ["Task type", "Questions"], types, notes),
    ]


def negotiation_tables(result: BuildNegotiationResult) -> list[Table]:
    rows = [[path, str(changes)] for path, changes in result.drafts.items()]
    notes = ["The changes are fictitious.", f"Next: parserig build redline {result.folder} --out SUITE"]
    return [Table(f"Drafts, from seed {result.seed}", ["Draft", "Changed spans"], rows, notes)]
