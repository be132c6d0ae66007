"""The reader's typed verdict, and the reading of prose where it gives none. Every expected bucket is model-labelled."""

import json
import shutil
from pathlib import Path

import pytest
from msgspec import structs

from parserig.api.redline_command import redline
from parserig.core.records import ModelIdentity
from parserig.eval import small_reader
from parserig.eval.redline_track import reading
from parserig.eval.redline_track.audit import grade
from parserig.eval.redline_track.suite import RedlineQuestion
from parserig.eval.redline_track.verdicts import read_reply
from tests.old_stores import FORMAT_1
from tests.stand_in import completion
from tests.support import downloaded, write_lines
from tests.test_real_vllm import READER, use_cpu_vllm
from tests.test_redline_track import is_judging, prompt, row, write_parses, write_suite


def asking(text, correct, stale=(), fused=()):
    strings = {"match_correct": list(correct), "match_stale": list(stale), "match_fused": list(fused)}
    return RedlineQuestion("q", text, correct[0], ["d"], **strings)


BINDS = "Under the contract, does this provision bind the parties: “Buyer shall not assign.” Answer yes or no."
STRUCK, KEPT = asking(BINDS, ["no"], ["yes"]), asking(BINDS, ["yes"])
DAYS = asking("Within how many days is data deleted?", ["30"], ["45"], ["4530"])
CELL = asking("What does the table set for “Setup fee”? Answer none if it sets nothing.", ["none", "no"], ["$900"])
DEPOSIT = structs.replace(
    asking("Can the buyer get the deposit back?", ["refundable"], ["nonrefundable"]), answer="Yes, it is refundable"
)
CURE = RedlineQuestion("q", "May a breach be cured?", "Yes, within 30 days", ["d"], match_stale=["45"])
LAW = asking("What fills the blank: “governed by ____ or federal law”?", ["Delaware"], ["Ohio"])
LIMIT = asking("When is notice due?", ["no later than May 1"], ["no later than June 1"])


def typed(verdict, value="", answer="See clause 4."):
    return json.dumps({"answer": answer, "verdict": verdict, "value": value})


@pytest.mark.parametrize(
    ("question", "reply", "bucket"),
    [
        (STRUCK, typed("no", answer="It cannot be said to bind."), "correct"),
        (STRUCK, typed("yes", answer="Buyer may not assign."), "stale"),
        (STRUCK, typed("cannot_tell", answer="No."), "other"),
        (KEPT, typed("yes", answer="Buyer may not assign."), "correct"),
        (KEPT, typed("no", answer="Yes."), "other"),
        (KEPT, typed("none"), "other"),
        (DAYS, typed("value", "thirty (30) days", "45 became 30, and 4530 is a misprint."), "correct"),
        (DAYS, typed("value", "45", "It is 30 days."), "stale"),
        (DAYS, typed("value", "4530 days"), "fused"),
        (DAYS, typed("value", "~~45~~30 days"), "correct"),
        (DAYS, typed("value", "60", "See clause 30."), "other"),
        (DAYS, typed("value", "30 or 60 days"), "other"),
        (DAYS, typed("value", "30 or 45"), "ambiguous"),
        (DAYS, typed("value", "30 months"), "other"),
        (DAYS, typed("value", "45 months"), "stale"),
        (DAYS, typed("value", "30-60"), "other"),
        (DAYS, typed("value", "15–30 days"), "other"),
        (DAYS, typed("value", "30 to 60 days"), "other"),
        (DAYS, typed("value", "a 30-day period"), "correct"),
        (DAYS, typed("value", "30 or fewer"), "correct"),
        (LAW, typed("value", "Delaware or Texas"), "other"),
        (LAW, typed("value", "Texas or Delaware"), "other"),
        (LAW, typed("value", "Delaware or federal law"), "correct"),
        (DAYS, typed("cannot_tell", "30", "30 days."), "other"),
        (DAYS, typed("none", answer="It was 30 days."), "other"),
        (CELL, typed("none", answer="The $900 is gone."), "correct"),
        (CELL, typed("none", "$900"), "ambiguous"),
        (CELL, typed("value", "None"), "correct"),
        (CELL, typed("value", "not stated"), "other"),
        (DEPOSIT, typed("yes", answer="It is refundable."), "correct"),
        (DEPOSIT, typed("yes"), "other"),
        (CURE, typed("yes", answer="Within a month."), "correct"),
        (CURE, typed("yes", answer="Within 45 days."), "ambiguous"),
        (CURE, typed("no"), "other"),
        (DEPOSIT, typed("no", answer="It is refundable."), "other"),
        (DEPOSIT, typed("no", "non-refundable"), "stale"),
        (LIMIT, typed("value", "No later than May 1"), "correct"),
        (LIMIT, typed("no"), "other"),
        (DAYS, typed("value", "30 days, whether stored or sent"), "correct"),
        (DAYS, typed("yes", answer="See section 30."), "other"),
        (asking("What is the fee?", ["no fee"], ["$5"]), typed("none", answer="There is no fee."), "correct"),
        # What a model writes when nothing holds it to the schema.
        (STRUCK, f"<think>yes</think>```json\n{typed('No.')}\n```", "correct"),
        (STRUCK, typed(False), "correct"),
        (STRUCK, typed(None, answer="No."), "other"),
        (STRUCK, typed("Can't tell", answer="No."), "other"),
        (STRUCK, typed("unsure", answer="No."), "other"),
        (DAYS, typed("30 days"), "correct"),
        (DAYS, typed("cannot_tell", answer="30 days")[:-3], "other"),
        (DAYS, typed("value", 30), "correct"),
        (DAYS, typed("cannot-tell", "30"), "other"),
        (DAYS, typed("unknown", "30"), "other"),
        (DAYS, "It shows 30 twice (cannot_tell)", "other"),
        (STRUCK, typed("false"), "correct"),
        (STRUCK, '{"Answer": "Struck.", "Verdict": "no"}', "correct"),
        (STRUCK, '{"answer": "The words "shall not", in 4, are struck.", "verdict": "no", "value": ""}', "correct"),
        (STRUCK, "{'answer': 'No, it stands.', 'verdict': 'yes', 'value': ''}", "stale"),
        (STRUCK, 'See {4}.\n{\n  "answer": "Struck.",\n  "verdict": "no"\n}', "correct"),
        (STRUCK, "**Answer:** No.\n**Verdict:** cannot tell", "other"),
        (DAYS, "Answer: It was 45, says the page.\nVerdict: value\nValue: 30 days", "correct"),
        (DAYS, typed("value", "60", "It was 30.")[:-2], "other"),
        (DAYS, typed("value", None, "It is 45 days."), "stale"),
    ],
)
def test_the_typed_verdict_is_what_is_graded(question, reply, bucket):
    assert grade(question, read_reply(reply)) == bucket


NO_ANSWERS = [
    *("The document does not say.", "I cannot determine this from the text.", "No contract text was provided."),
    *("I don't know.", "Not sure.", "No idea.", "There is not enough information.", "The text is silent on this."),
    *("It is not specified.", "No, I can't tell.", "None of the text is legible.", "Nothing here answers that."),
    *(
        "I'm sorry, I can't help with that.",
        "The page isn't readable.",
        "No answer.",
        "No. 4 is the clause.",
        "No-fault cover.",
        "N/A",
        "Yes or no.",
        "{}",
    ),
    *("It cannot be determined whether it binds, or whether it is 30 days.", "No one can tell.", "Perhaps 30, no?"),
    *("The contract does not state a period of 30 days.", "No relevant passage was found.", "Nothing was deleted."),
    *("There is nothing in the document about this.", "There is nothing to read.", "No, the text is garbled."),
    *("It might not bind the parties.", "It may or may not bind.", "It is not true that it does not bind."),
    *("It does not bind if it is struck.", "The text does not expressly say it does not bind.", "See § 30."),
]


@pytest.mark.parametrize("question", [STRUCK, KEPT, DAYS, CELL, DEPOSIT], ids=["struck", "kept", "days", "cell", "yes"])
def test_prose_that_gives_no_answer_is_never_right(question):
    assert [reply for reply in NO_ANSWERS if grade(question, read_reply(reply)) == "correct"] == []


@pytest.mark.parametrize(
    ("question", "reply", "bucket"),
    [
        (STRUCK, "**No** — the clause is struck.", "correct"),
        (STRUCK, "No, the contract does not mention it.", "correct"),
        (STRUCK, "It is struck through, so the answer is no.", "correct"),
        (STRUCK, "The provision doesn't bind them.", "correct"),
        (STRUCK, "No it does not.", "correct"),
        (STRUCK, "No, the provision in question was struck.", "correct"),
        (STRUCK, "That clause was deleted.", "correct"),
        (STRUCK, "Yes, with no exception.", "stale"),
        (STRUCK, "Buyer shall not assign.", "other"),
        (STRUCK, "It was not deleted.", "other"),
        (STRUCK, "It does not bind Seller, but it binds Buyer.", "other"),
        (KEPT, 'Yes: "Buyer shall not assign."', "correct"),
        (KEPT, "Yes, whether or not Seller agrees.", "correct"),
        (DAYS, "Data is deleted within 30 days.", "correct"),
        (DAYS, "Files older than 30 days are deleted.", "correct"),
        (DAYS, "No later than 30 days.", "correct"),
        (DAYS, "It went from 45 days to 30.", "correct"),
        (DAYS, "It was 45 days, but is now 30.", "correct"),
        (DAYS, "45 → 30 days", "correct"),
        (DAYS, "30 days; the 45 is deleted.", "correct"),
        (DAYS, "30 days, in place of the old 45.", "correct"),
        (DAYS, "Data is deleted within 45 days.", "stale"),
        (DAYS, "It was revised from 30 to 45 days.", "stale"),
        (DAYS, "The 30 was struck.", "other"),
        (DAYS, "Section 30 sets 60 days.", "other"),
        (DAYS, "Clause 45 sets 30 days.", "correct"),
        (asking("Which term applies: “as in Section ____”", ["7"], ["8"]), "It is Section 7.", "correct"),
        (DAYS, "It takes 45 to 30 days.", "ambiguous"),
        (CELL, "None.", "correct"),
        (CELL, "The table sets nothing for it.", "correct"),
        (CELL, "$900, with no discount.", "stale"),
    ],
)
def test_prose_counts_for_what_it_plainly_says(question, reply, bucket):
    assert grade(question, read_reply(reply)) == bucket


def test_a_reader_that_cannot_tell_scores_nothing_even_before_a_lenient_judge(stand_in):
    mine = write_parses("mine", write_suite(1))
    write_lines("suite/questions.jsonl", [row("d0", answer="no", match_correct=["no"], match_stale=["yes"])])
    lenient = json.dumps({"verdicts": [{"id": "a1", "bucket": "correct"}]})
    stand_in.reply = lambda body: completion(
        lenient if is_judging(body) else typed("cannot_tell", answer="No such text.")
    )
    for judge in (None, stand_in.reader):
        result = redline("suite", predictions=mine, reader=stand_in.reader, judge=judge, details=True)
        graded = result.parsers["mine"]
        assert (graded.accuracy, graded.coverage) == (0, 1)
        assert graded.details[0].answer == "Verdict: can't tell. No such text."
        assert not result.judge_by_token


def test_stored_sentences_serve_a_judge_whole_or_not_at_all_and_give_way_to_verdicts(stand_in):
    shutil.copytree(FORMAT_1, ".", dirs_exist_ok=True)
    mine = {"saved": "saved"}
    lenient = json.dumps({"verdicts": [{"id": f"a{number}", "bucket": "correct"} for number in range(1, 9)]})

    def run(predictions):
        stand_in.bodies.clear()
        result = redline(
            "redline", predictions=predictions, reader=stand_in.reader, judge=stand_in.reader, details=True
        )
        rows = (result.parsers | result.references).values()
        (is_typed,) = {each.answer.startswith("Verdict: ") for graded in rows for each in graded.details}
        assert is_typed != any("before the reader gave typed verdicts" in note for note in result.notes)
        return is_typed, result.reader_usage.sent_now > 0, result.prompt_hash

    # The fixture's requests, as this stand-in would have answered them.
    stand_in.reply = lambda body: completion(lenient if is_judging(body) else "It is 30 days.")
    with pytest.MonkeyPatch.context() as older:
        older.setattr(reading, "INSTRUCTIONS", reading._SENTENCE_ONLY)
        older.setattr(reading, "_SCHEMA", None)
        redline("redline", predictions=mine, reader=stand_in.reader)
    (stored,) = Path(FORMAT_1).glob("runs/results/redline/*.json")
    old_prompt = json.loads(stored.read_text())["prompt_hash"]
    stand_in.reply = lambda body: completion(lenient if is_judging(body) else typed("value", "30"))

    assert run(mine) == (False, False, old_prompt)
    is_typed, is_asked, new_prompt = run(mine | write_parses("other", ("d0", "d1"), str.upper))
    assert is_typed and is_asked and new_prompt != old_prompt
    assert run(mine) == (True, False, new_prompt)


def test_a_judge_that_comes_later_grades_the_stored_verdicts(stand_in):
    mine = write_parses("mine", write_suite(1))
    stand_in.reply = lambda _: completion(typed("value", "30 days"))
    first = redline("suite", predictions=mine, reader=stand_in.reader)
    assert first.parsers["mine"].accuracy == 1 and not any("typed verdict" in note for note in first.notes)
    stand_in.bodies.clear()
    stand_in.reply = lambda _: completion(json.dumps({"verdicts": [{"id": "a1", "bucket": "correct"}]}))
    redline("suite", predictions=mine, reader=stand_in.reader, judge=stand_in.reader)
    (body,) = stand_in.bodies
    assert is_judging(body) and "Verdict: 30 days. See clause 4." in prompt(body)


def test_a_reader_that_ignores_the_schema_is_named(stand_in):
    stand_in.reply = lambda _: completion("It is 30 days.")
    result = redline("suite", predictions=write_parses("mine", write_suite(2)), reader=stand_in.reader)
    assert result.parsers["mine"].accuracy == 1
    assert any(note.startswith("8 of 8 answers have no typed verdict") for note in result.notes)


@pytest.mark.parametrize(
    ("name", "backend", "question", "verdicts"),
    [
        ("m", "endpoint", STRUCK, "yes no value none cannot_tell"),
        ("a/b", "vllm", DAYS, "yes no value none cannot_tell"),
        (small_reader.MODEL, "transformers", STRUCK, "yes no cannot_tell"),
        (small_reader.MODEL, "transformers", DAYS, "value cannot_tell"),
        (small_reader.MODEL, "transformers", CELL, "value none cannot_tell"),
    ],
)
def test_every_reader_may_say_that_it_cannot_tell_and_none_is_told_the_gold(name, backend, question, verdicts):
    class Reader:
        identity = ModelIdentity(name, backend, None)

    request = reading._request("text", question, Reader)
    assert request.schema["properties"]["verdict"]["enum"] == verdicts.split()
    assert request == reading._request("text", asking(question.question, ["other gold"]), Reader)


def assert_every_answer_is_typed(reader):
    mine = write_parses("mine", write_suite(1))
    binds = row("d0", id="binds", question=BINDS, answer="no", match_correct=["no"], match_stale=["yes"])
    write_lines("suite/questions.jsonl", [row("d0"), binds])
    result = redline("suite", predictions=mine, reader=reader, details=True)
    answers = [each.answer for graded in result.references.values() for each in graded.details]
    assert len(answers) >= 6 and all(each.startswith("Verdict: ") for each in answers), answers


@pytest.mark.slow
def test_the_small_reader_gives_typed_verdicts():
    downloaded(small_reader.MODEL, small_reader.REVISION)
    assert_every_answer_is_typed(small_reader.MODEL)


@pytest.mark.slow
@pytest.mark.isolated(models=[READER])
def test_a_reader_on_vllm_gives_typed_verdicts():
    use_cpu_vllm(reader_context=1024)
    assert_every_answer_is_typed(READER)
