"""What is in a QA suite, for the commands that make, review and check one."""

from collections.abc import Mapping, Sequence

from parserig.core.errors import counted
from parserig.eval.qa_track.results import Labels
from parserig.report.table import Table

MOST_SKIPPED_SHOWN = 10


def counts_table(title: str, what: str, counts: Mapping[str, int], notes: Sequence[str]) -> Table:
    return Table(title, [what, "Count"], [[name, f"{count:,}"] for name, count in counts.items()], notes)


def labels_table(title: str, labels: Labels, notes: Sequence[str]) -> Table:
    counts = {
        "given with the suite": labels.given,
        "confirmed in review": labels.confirmed,
        "model-labelled, unconfirmed": labels.model_labelled,
        "disputed, not scored": labels.disputed,
    }
    return counts_table(title, "Questions whose gold is", counts, notes)


def reasons(lead: str, by_name: Mapping[str, str]) -> list[str]:
    hidden = len(by_name) - MOST_SKIPPED_SHOWN
    lines = [f"{lead} {name}: {reason}" for name, reason in by_name.items()][:MOST_SKIPPED_SHOWN]
    return lines + [f"--json lists {counted(hidden, 'other')}."] * (hidden > 0)
