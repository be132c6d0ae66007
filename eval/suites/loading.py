"""Find a suite, whichever layout it has, and check it before anything is spent on it."""

from collections.abc import Iterator
from pathlib import Path

from parserig.core.documents import SUFFIXES, stays_inside
from parserig.core.errors import InputError, raise_problems
from parserig.core.hub import local_dataset
from parserig.core.links import link_problem
from parserig.core.suite import Suite, repeated_ids
from parserig.eval.suites.native import QUESTIONS_FILE, read_questions
from parserig.eval.suites.realdocbench import BANK_FILE, HUB_ID, read_bank


def questions_file(source: str) -> Path:
    """`source` is a suite's folder, its questions file, or a data set on the hub."""
    path = local_dataset(source, HUB_ID)
    if path.is_dir():
        present = [path / name for name in (QUESTIONS_FILE, BANK_FILE) if (path / name).is_file()]
        if not present:
            raise InputError(f"{path}: not a suite; it needs {QUESTIONS_FILE} (or {BANK_FILE}) beside docs/")
        path = present[0]
    return path


def _paths_outside(suite: Suite) -> Iterator[str]:
    for doc, where in suite.first_uses().items():
        if not stays_inside(doc):
            yield f"{where}: the document {doc!r} is not inside docs/; give a path relative to docs/"
        elif problem := link_problem(suite.path_of(doc), suite.folder, SUFFIXES):
            yield f"{where}: {problem}"


def read_suite(path: Path, problems: list[str]) -> Suite:
    """All that can be read of a questions file."""
    questions = (read_bank if path.suffix.lower() == ".json" else read_questions)(path, problems)
    problems += repeated_ids((question.id, question.where) for question in questions)
    problems += _paths_outside(Suite(path.parent, questions))
    if not (questions or problems):
        problems.append(f"{path}:1: no questions; add at least one")
    disputed = [question for question in questions if question.label == "disputed"]
    return Suite(path.parent, [question for question in questions if question.label != "disputed"], disputed)


def load_suite(source: str) -> Suite:
    problems: list[str] = []
    suite = read_suite(path := questions_file(source), problems)
    raise_problems(problems)
    if not suite.questions:
        raise InputError(f"{path}: every question's gold is disputed; settle some with `parserig review {path.parent}`")
    return suite
