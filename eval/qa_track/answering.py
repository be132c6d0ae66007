"""From a row's parses to an answer for each question."""

from collections import defaultdict
from collections.abc import Sequence

from parserig.core.records import UNANSWERED, Attempt
from parserig.core.store import Store
from parserig.core.suite import Question, Suite
from parserig.eval.qa_track.entrants import Entrant
from parserig.eval.qa_track.results import Outcome
from parserig.eval.reader import Reader
from parserig.serving.chat.client import Replies, ask


def _understood(attempt: Attempt, question: Question, reader: Reader) -> tuple[Outcome, object]:
    if attempt.finish_reason == "too_long":
        return "too_long", None
    answer = reader.read_reply(attempt.raw, question)
    return ("answered", answer) if isinstance(answer, dict) else ("unusable", attempt.raw[:1000])


def read_parses(
    entrants: Sequence[Entrant], suite: Suite, reader: Reader, store: Store
) -> tuple[Replies, dict[str, str]]:
    """Put every question to the reader, once for each entrant, and fill in their answers.

    With the replies come the questions that it could not take for some entrant: by id, why.
    """
    # A document's questions go together, while the model still holds its prefix.
    by_doc: dict[str, list[Question]] = defaultdict(list)
    for question in suite.questions:
        by_doc[question.doc].append(question)
    asked, requests = [], []
    for entrant in entrants:
        assert entrant.parses is not None
        entrant.reader = reader.backend.identity.name
        for doc, questions in by_doc.items():
            if entrant.parses[doc].status == "failed":
                entrant.answers |= {question.id: ("parse_failed", None) for question in questions}
            else:
                asked += [(entrant, question) for question in questions]
                requests += reader.requests(entrant.parses[doc].markdown, questions)
    replies = ask(reader.backend, requests, store, "reader")
    untaken = {}
    for (entrant, question), attempt in zip(asked, replies.attempts, strict=True):
        if attempt and attempt.finish_reason == UNANSWERED:
            untaken[question.id] = str(attempt.error)
        elif attempt:
            entrant.answers[question.id] = _understood(attempt, question, reader)
    return replies, untaken
