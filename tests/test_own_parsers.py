"""The [recipes] tables of parserig.toml, and other packages' entry points. All sample text is fictitious."""

import os
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from parserig import api
from parserig.core.errors import InputError
from parserig.core.settings import load_settings
from parserig.models.registry import find_recipe
from tests.served import is_running, wait_until
from tests.stand_in import completion
from tests.support import ROOT, question, run_json, write, write_pdf, write_suite
from tests.test_leaderboard_recipes import image_of, parts_of

PYTHON = shlex.quote(sys.executable)


def configure(table, name="mine"):
    write("parserig.toml", f"[recipes.{name}]\n{table}")


def parse(name="mine", **options):
    return api.parse(write_pdf("a 'b'; $(c).pdf", "Total 12"), name, **options).documents[0]


def identity():
    return find_recipe("mine", load_settings()).identity()


def test_each_variant_has_its_own_requests_and_row(stand_in):
    configure('base = "chandra-2"\nprompt = "Read."\nsettings = { dpi = 150, sampling.top_k = 5 }')
    write_pdf("suite/docs/d0.pdf", "Total 12")
    write_suite([question(0, {"total": "Twelve"})])
    stand_in.serves(find_recipe("chandra-2", load_settings()))
    stand_in.reply = lambda body: completion("<p>Twelve</p>" if "top_k" in body else "<p>Eleven</p>")
    rows = api.qa("suite", parsers=["chandra-2", "mine"], reader="none", endpoint=stand_in.url).parsers
    assert {name: row.value_recall.correct for name, row in rows.items()} == {"chandra-2": 0, "mine": 1}
    base, changed = sorted(stand_in.bodies, key=len)
    assert (image_of(base).width, image_of(changed).width, parts_of(changed)["text"]) == (1596, 1232, "Read.")
    assert (changed["top_k"], changed["max_tokens"]) == (5, 12384)


def test_a_fine_tune_is_never_answered_by_its_base(stand_in):
    configure(f'base = "dots-ocr-2stage"\nmodel = "tuned@{stand_in.url}"')
    stand_in.models = [{"id": "model"}]
    with pytest.raises(InputError, match="does not serve 'tuned'"):
        parse()
    stand_in.models.append({"id": "tuned"})
    stand_in.reply = lambda _: completion('[{"bbox": [1, 1, 90, 90], "category": "Title", "text": "A"}]')
    assert [block.label for block in parse().pages[0].blocks] == ["heading"]
    assert [body["model"] for body in stand_in.bodies] == ["tuned"]


def test_a_folder_of_weights_is_another_parser_once_retrained():
    write("weights/config.json", {})
    configure('model = "./weights"\nflags = ["--dtype", "half"]')
    serving = find_recipe("mine", load_settings()).serving
    assert (serving.model, serving.flags[-2:]) == (str(Path("weights").resolve()), ("--dtype", "half"))
    before = identity()
    write("weights/model.safetensors", "retrained")
    assert identity() != before


def test_a_command_is_run_again_only_when_its_files_change():
    write("tools/read.py", "import sys, pymupdf, style\nprint(style.MARK, pymupdf.open(sys.argv[1])[0].get_text())")
    write("tools/style.py", "MARK = '#'")
    configure(f'command = "{PYTHON} -B tools/read.py {{pdf}} 2>>log.txt | tee -a /dev/stderr"')
    assert [(each.markdown, each.cached) for each in (parse(), parse())] == [
        ("# Total 12", False),
        ("# Total 12", True),
    ]
    write("tools/style.py", "MARK = '##'")
    assert parse().markdown == "## Total 12"


def test_a_changed_format_only_decodes_again():
    table = """command = '''echo noise; test -s {image} && echo "<h1>${0}</h1>" > {output}'''"""
    configure(table)
    assert parse().markdown == "<h1>sh</h1>"
    configure(f"{table}\nformat = 'html'")
    assert ((again := parse()).markdown, again.cached) == ("# sh", True)


@pytest.mark.parametrize(
    ("command", "status", "error"),
    [
        ("echo half; echo no licence >&2; exit 3", "failed", "status 3: no licence"),
        (": {output}", "failed", "wrote no {output}"),
        ("true", "partial", "no text came back"),
        ("yes and so on | head -99", "partial", "loops"),
    ],
)
def test_a_commands_failure_is_a_result(command, status, error):
    configure(f"command = ': {{image}}; {command}'")
    result = parse()
    assert result.status == status and error in result.error


def test_a_timeout_ends_all_that_the_command_started():
    configure("command = ': {pdf}; sleep 300 & echo $! > pid; wait'")
    assert "no result within" in parse(page_timeout=5).error
    wait_until(lambda: not is_running(Path("pid").read_text()), 20)


BOXES = """
import numpy

def parse(page, mark):
    blocks = [
        {"label": "Title", "bbox": numpy.array([0, 0, 50, 25]), "text": mark + page.suffix},
        {"label": "Seal", "bbox": [1, 1, 2, 2]},
        {"label": "footer", "bbox": "nowhere", "text": "Page 1"},
    ]
    return {"width": 100, "height": 100, "blocks": blocks}
"""


def test_a_function_gives_boxes_through_its_label_map():
    write("my_parser.py", BOXES)
    configure('python = "my_parser:parse"\nformat = "json"\nlabels.Title = "heading"\nsettings.mark = "# "')
    (page,) = parse().pages
    assert (page.markdown, page.bad_boxes, page.unknown_labels) == ("# .png\n\nPage 1", 1, 1)
    assert (page.blocks[0].label, page.blocks[0].bbox) == ("heading", (0, 0, page.width / 2, page.height / 4))


@pytest.mark.parametrize(
    ("body", "error"), [("return {'blocks': []}", "`width`"), ("return None", "NoneType"), ("1 / 0", "ZeroDivision")]
)
def test_a_functions_failure_is_a_result(body, error):
    write("my_parser.py", f"def parse(page): {body}")
    configure('python = "my_parser:parse"')
    result = parse()
    assert result.status == "failed" and error in result.error


def test_a_function_that_cannot_load_is_not_scored():
    write("my_parser.py", "import no_such_library")
    configure('python = "my_parser:parse"')
    result = api.parse(write_pdf("a.pdf", "A"), "mine")
    assert (result.complete, result.documents) == (False, [])
    assert "no_such_library" in result.notes[-1]


def test_a_program_keeps_its_pages_when_moved_but_not_when_a_watched_file_changes(monkeypatch):
    found = []
    for folder, weights in (("here", "1"), ("there", "1"), ("retrained", "2")):
        write(f"{folder}/weights/model.bin", weights)
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            write("my_parser.py", BOXES)
            configure('python = "my_parser:parse"\nwatch = ["weights"]')
            found.append(identity())
    assert found[0] == found[1] != found[2]


def test_another_package_adds_parsers_by_entry_point():
    write("site/acme.py", "from parserig.models.nanonets import RECIPE\ndef parse(page): return 'From Acme'")
    write("site/acme-1.0.dist-info/METADATA", "Name: acme\nVersion: 1.0\n")
    points = "acme = acme:parse\nacme-vlm = acme:RECIPE\nbroken = acme:nothing\n"
    write("site/acme-1.0.dist-info/entry_points.txt", f"[parserig.parsers]\n{points}")
    env = os.environ | {"PYTHONPATH": str(Path("site").absolute())}
    (document,) = run_json("parse", write_pdf("a.pdf", "A"), "--parser", "acme", env=env)["documents"]
    assert document["markdown"] == "From Acme"
    listed = run_json("models", env=env)["parsers"]
    assert (listed["acme-vlm"]["model"], listed["broken"]["ready"]) == ("nanonets/Nanonets-OCR-s", False)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "give it a base"),
        ('bse = "x"', "did you mean 'base'"),
        ('base = "chandra"', "did you mean 'chandra-2'"),
        ('base = "mine"', "another of these tables"),
        ('base = "chandra-2"\nsettings.dip = 1', "did you mean 'dpi'"),
        ('base = "chandra-2"\nsettings.dpi = "high"', "the recipe has 192"),
        ('base = "chandra-2"\nsettings.dpi = 0', "settings.dpi"),
        ('base = "chandra-2"\nsettings.sampling.temprature = 1', "did you mean 'temperature'"),
        ('base = "chandra-2"\nsettings.retries = [0.5]', "settings.retries"),
        ('base = "chandra-2"\ndpi = 100', "dpi has no meaning"),
        ('base = "rapidocr"\nprompt = "x"', "prompt has no meaning"),
        ('model = "qwen"', "names no model"),
        ('command = "cat"', "{image} or {pdf}"),
        ('command = "no-such-program {pdf}"', "no program here"),
        ("command = 'cat \"{pdf}'", "quotation"),
        ('command = "cat {pdf}"\nbase = "pymupdf"', "base has no meaning"),
        ('command = "cat {pdf}"\nlabels.A = "head"', "is no class"),
        ('command = "cat {pdf}"\nwatch = ["gone"]', "no file matches"),
        ('python = "my_parser.py"', "module:function"),
        ('python = "gone:parse"', "no module 'gone'"),
    ],
)
def test_a_wrong_table_is_refused_with_its_cause(table, message):
    configure(table)
    with pytest.raises(InputError, match=re.escape(message)):
        identity()


def test_a_table_cannot_take_a_published_name():
    configure('command = "cat {pdf}"', name="chandra-2")
    with pytest.raises(InputError, match="name is taken"):
        find_recipe("chandra-2", load_settings())


def test_the_manuals_examples_are_short_and_work(monkeypatch):
    manual = (ROOT / "docs/own-parsers.md").read_text()
    blocks = re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL)
    assert all(text.count("\n") < 20 for _, text in blocks)
    write("parserig.toml", "".join(text for kind, text in blocks if kind == "toml" and text.startswith("[recipes")))
    write("my_parser.py", next(text for kind, text in blocks if kind == "python"))
    write("checkpoints/step-4000/config.json", {})
    write("bin/tesseract", "").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}{os.pathsep}{os.environ['PATH']}")
    names = list(tomllib.loads(Path("parserig.toml").read_text())["recipes"])
    assert [find_recipe(name, load_settings()).name for name in names] == names
    (page,) = parse("my-parser").pages
    assert (page.markdown, len(page.blocks)) == ("Total 12", 1)
