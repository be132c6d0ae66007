"""PDFs that need a password. All sample text is fictitious."""

import json
import sys
from pathlib import Path

import pymupdf
import pytest

from parserig import api
from parserig.api.build_forms_command import build_forms
from parserig.api.build_questions_command import build_questions
from parserig.api.check_command import check
from parserig.api.latency_command import latency
from parserig.api.review_command import review
from parserig.cli.commands import parserig
from parserig.core.errors import DocumentError, InputError
from parserig.core.render import open_pages
from parserig.core.settings import PASSWORD_VARIABLE, load_settings
from parserig.models.engines.docling import _one_page
from tests.served import Project
from tests.stand_in import completion
from tests.support import question, run, run_json, write, write_pdf, write_suite

PASSWORD = "open sésame 71"
# Besides the page's text, all that a parser can see of its own process.
SPY = """
import os, psutil, pymupdf
def read(path):
    return f"{pymupdf.open(path)[0].get_text()} {dict(os.environ)} {psutil.Process().cmdline()}"
"""


def locked(path):
    with pymupdf.open(path) as pdf:
        data = pdf.tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw=PASSWORD, owner_pw="owner")
    return write(path, data)


def form(value=""):
    with pymupdf.open() as pdf:
        page, widget = pdf.new_page(), pymupdf.Widget()
        page.insert_text((100, 95), "Full name")
        widget.field_type, widget.field_name, widget.field_value = pymupdf.PDF_WIDGET_TYPE_TEXT, "name", value
        widget.rect = pymupdf.Rect(100, 100, 400, 125)
        page.add_widget(widget)
        return locked(write("form.pdf", pdf.tobytes()))


def assert_kept_nowhere(*printed):
    kept = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert not [each for each in (*kept, *map(str.encode, printed)) if b"same 71" in each]


@pytest.fixture
def suite():
    write("spy.py", SPY)
    write("parserig.toml", "[recipes.spy]\npython = 'spy:read'\ninput = 'pdf'")
    locked(write_pdf("suite/docs/d0.pdf", "Payer: Sample Mills"))
    write_pdf("suite/docs/d1.pdf", "Payer: Sample Yard")
    return write_suite([question(0, {"payer": "Sample Mills"}), question(1, {"payer": "Sample Yard"})])


def test_a_failure_for_want_of_it_is_retried_and_it_is_kept_nowhere(suite, monkeypatch):
    for given, cause in ((None, "needs a password"), ("wrong", "another password")):
        shut, plain = api.parse(suite, "spy", password=given).documents
        assert (shut.status, plain.status) == ("failed", "ok")
        assert cause in shut.error and PASSWORD_VARIABLE in shut.error
    assert api.qa(suite, "spy", reader="none").parsers["spy"].failed_docs == 1

    done = run("qa", suite, "--parser", "spy", "--reader", "none", "--password", PASSWORD, "--json")
    assert json.loads(done.stdout)["parsers"]["spy"]["value_recall"]["correct"] == 2
    assert api.report().boards[0].rows["spy"].failed == 0
    assert len(list(Path("runs/images").rglob("*.jpg"))) == 1
    run("report", "--password", PASSWORD)
    assert len(list(Path("runs/images").rglob("*.jpg"))) == 2

    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    assert "Sample Mills" in api.parse(suite, "spy", out="other").documents[0].markdown
    assert_kept_nowhere(done.stdout, done.stderr)


def test_a_served_parser_retries_pages_that_it_met_without_it(stand_in):
    path, stand_in.reply = locked(write_pdf("a.pdf", "Total 12")), lambda _: completion("Total 12")
    api.parse(path, stand_in.reader, password=PASSWORD)
    assert "needs a password" in api.parse(path, f"other@{stand_in.url}").documents[0].error
    assert api.parse(path, f"other@{stand_in.url}", password=PASSWORD).documents[0].markdown == "Total 12"
    assert_kept_nowhere(json.dumps(stand_in.bodies))


def test_check_review_latency_and_build_forms_take_it(suite):
    assert "password" in check(suite).problems[0]
    assert check(suite, password=PASSWORD).problems == []
    review(suite, everything=True, password=PASSWORD)
    assert len(list(Path("suite/review/images").rglob("*.png"))) == 2
    assert latency("suite/docs/d0.pdf", "spy", calls=1, password=PASSWORD).parsers["spy"].median
    with pytest.raises(InputError, match="needs a password"):
        build_forms(form(), "built", count=1)
    assert build_forms("form.pdf", "built", count=1, password=PASSWORD).documents == {"typed": 1}
    assert_kept_nowhere()


@pytest.mark.parametrize(
    "name",
    [
        *("parse", "qa", "layout", "redline", "pair", "latency", "run", "report", "check", "review"),
        *("build forms", "build questions", "build boxes"),
    ],
)
def test_each_command_that_opens_documents_hands_it_to_the_settings(name, monkeypatch):
    class Reached(Exception):
        pass

    def stop(**options):
        raise Reached(options.get("password"))

    module = f"parserig.api.{name.replace(' ', '_')}_command"
    __import__(module)
    monkeypatch.setattr(sys.modules[module], "load_settings", stop)
    write_pdf("x/docs/d0.pdf", "Text")
    write_suite([question(0, {"a": "b"})], "x")
    required = {
        "pair": "--baseline b --judge j",
        "review": "--all",
        "build forms": "--count 1 --out o",
        "build questions": "--model a --second-model b --out o",
        "build boxes": "--parser p --out o",
    }
    with pytest.raises(Reached, match=PASSWORD):
        parserig([*name.split(), "x", *required.get(name, "").split(), "--password", PASSWORD], standalone_mode=False)


def test_build_questions_cuts_a_locked_file_into_pages(stand_in):
    stand_in.reply = lambda _: completion('{"questions": []}')
    path, models = locked(write_pdf("a.pdf", "One", "Two")), {"second_model": f"other@{stand_in.url}"}
    assert build_questions(path, "built", model=stand_in.reader, password=PASSWORD, **models).pages == 2
    assert_kept_nowhere()


def test_docling_gets_the_live_fields_of_a_locked_form():
    path = form("Sample Payer")
    with pytest.raises(DocumentError, match="password"):
        open_pages(path)
    with pymupdf.open(stream=_one_page(open_pages(path, password=PASSWORD), 0)) as single:
        assert not single.needs_pass
        assert [widget.field_value for widget in single[0].widgets()] == ["Sample Payer"]


def test_the_settings_file_may_not_hold_it():
    write("parserig.toml", f"password = '{PASSWORD}'")
    with pytest.raises(InputError, match=PASSWORD_VARIABLE) as refusal:
        load_settings()
    assert PASSWORD not in str(refusal.value)


@pytest.mark.isolated
@pytest.mark.slow
def test_it_reaches_ray_actors_that_lack_the_variable(monkeypatch):
    from tests.test_ray import ray_head

    project = Project(pages=2)
    locked("suite/docs/d0.pdf")
    with ray_head(monkeypatch) as address:
        monkeypatch.setenv("RAY_ADDRESS", address)
        monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
        project.assert_whole(run_json("qa", "--parser", "chandra-2", "--reader", "none"))
    assert_kept_nowhere()
