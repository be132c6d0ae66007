"""Every command in the manual, typed as it stands, page by page. Only placeholders are filled in."""

import json
import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from parserig import api
from parserig.cli.commands import parserig
from parserig.corpus.redline.sample import sample_contract
from tests import saved_samples
from tests.forms_support import application
from tests.pair_support import knows_the_truth
from tests.served import STAND_IN_COMMAND
from tests.stand_in import completion, read_labelled_lines
from tests.support import ROOT, coco_boxes, coco_truth, question, run, write, write_lines, write_pdf, write_suite
from tests.test_build_questions import scripted

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need weights, a cluster or the internet. Here their arguments are checked; the named test runs their like.
RUN_ELSEWHERE = {
    "^demo": "test_installed.py",
    "^smoke": "test_serving.py",
    "^fetch": "test_serving.py",
    "^head": "test_ray.py",
    "^run ": "test_slurm.py",
    "granite-docling": "test_real_vllm.py",
    "olmocr-2": "test_leaderboard_recipes.py",
    "--parser (docling|paddle)": "test_library_parsers.py",
    "--apply": "test_build_questions.py",
}


def commands(page):
    blocks = re.findall(r"^```\w*\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    found = (
        re.match(r"(?:uv run |srun .* )?parserig (.*?)(?: +#.*)?$", line)
        for block in blocks
        for line in block.split("\n")
    )
    return [each[1] for each in found if each]


def reply(body):
    prompt = json.dumps(body["messages"])
    if "parse_a" in prompt:
        return knows_the_truth(body)
    if "image_url" in prompt:
        return scripted(body, {"Total": ("number", "12", "12")})
    return read_labelled_lines(body) if "Template:" in prompt else completion("yes")


def lay_out_files(typed, reader):
    """Fictitious."""
    for path in ("my-documents/a", "scans/a", "docs/a", "contract", "invoice", "my-suite/docs/a", "p1"):
        write_pdf(f"{path}.pdf", "Total 12")
    for folder in ("saved-markdown", "saved/vendor", "old", "new"):
        write(f"{folder}/a.md", f"total: 12\n{folder}")
    write_suite([question(1, {"total": 12}, "a.pdf")], "my-suite")
    write_lines("answers.jsonl", [{"id": "q1", "answer": {"total": 12}}])
    write("saved/textract/a.json", saved_samples.textract())
    write("saved/azure/p1.json", saved_samples.azure([each for each in saved_samples.REGIONS if each[2] == 1]))
    truth = coco_truth(pages := [[[70, 85, 60, 20]]], (595, 842))
    truth["images"][0]["file_name"] = "p1.pdf"
    write("truth.json", truth)
    for name in ("predictions", "first", "second"):
        write(f"{name}.json", coco_boxes(pages))
    stand_in_vllm = f"command = {json.dumps(STAND_IN_COMMAND)}\nenvironment.STAND_IN = '{Path('stand-in').absolute()}'"
    write("stand-in/script.json", {})
    write("parserig.toml", f"reader = '{reader}'\n[vllm]\n{stand_in_vllm}")
    write("contracts/supply.docx", sample_contract())
    if "blanks/" in typed:
        write("blanks/application.pdf", application().data())
    if "gold.xlsx" in typed:
        import openpyxl

        book = openpyxl.Workbook()
        for row in (["file", "Total"], ["a.pdf", 12]):
            book.active.append(row)
        book.save("gold.xlsx")
    if "redline" in typed and not shutil.which("soffice"):
        pytest.skip("needs LibreOffice")
    if "redline SUITE" in typed:
        api.build_redline(list(api.build_negotiation("contracts", "drafts").drafts)[-1], "redlines")
        write("saved/reducto/supply-t2.json", saved_samples.reducto())
    if "compare" in typed:
        for runs in ("runs", "new-runs"):
            api.qa("my-suite", predictions={"old": "old"}, out=runs)


def check_arguments(words):
    command, context = parserig, click.Context(parserig)
    while isinstance(command, click.Group):
        command, words = command.get_command(context, words[0]), words[1:]
    command.make_context(command.name, words)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_the_commands_of(page, stand_in, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    stand_in.reply = reply
    lay_out_files("\n".join(commands(page)), stand_in.reader)
    for typed in commands(page):
        line = re.sub(r"\S+@(URL|http\S+)|MODEL", stand_in.reader, typed)
        line = (
            line.replace("redline SUITE", "redline redlines")
            .replace("SUITE", "my-suite")
            .replace("TRUTH", "truth.json")
        )
        # Real OCR of every page would take minutes.
        line += " --limit 1" * bool(re.match("(qa my-forms|redline suite .*(rapidocr|scanned))", line))
        if elsewhere := next((test for pattern, test in RUN_ELSEWHERE.items() if re.search(pattern, line)), None):
            assert (ROOT / "tests" / elsewhere).exists()
            check_arguments(shlex.split(line))
        else:
            assert run(*shlex.split(line)).stdout, typed


def test_links_lead_somewhere():
    for page in PAGES:
        for target, _, anchor in re.findall(r"\]\((?!http)([^)#]*)(#([^)]*))?\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if anchor:
                headings = re.findall("^#+ (.*)", linked.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                    page.name,
                    anchor,
                )
