import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parserig.core.fields import parse_type
from parserig.core.protocol import Protocol
from parserig.eval.values.compare import compare_answer
from parserig.eval.values.recall import SearchableParse, is_decidable
from tests.support import VECTORS

ROWS = [json.loads(line) for line in (VECTORS / "qa_fields.jsonl").read_text().splitlines()]
PROSE = "The buyer shall pay {} dollars to the seller before the closing date"


def verdict(spelled, gold, answer, protocol=Protocol.PARSERIG):
    return compare_answer({"k": gold}, {"k": parse_type(spelled)}, {"k": answer}, protocol)["k"]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["id"])
def test_vectors(row):
    assert verdict(row["type"], row["gold"], row["answer"], Protocol.REALDOCBENCH) is row["realdocbench"]
    if row["right"] is not None:
        assert verdict(row["type"], row["gold"], row["answer"]) is row["right"]


@pytest.mark.parametrize(
    ("spelled", "gold", "answer"),
    [
        ("number", 0.025, "0,025 €"),
        ("number", 1234567, "1.234.567"),
        ("number", 123456, "₹1,23,456"),
        ("number", 1234.5, "CHF 1'234.50"),
        ("number", -1500, "($1,500.00)"),
        ("number", -1500, "$(1,500.00)"),
        ("number", -20, "$-20"),
        ("number", 0.5, ".50"),
        ("number", 12, "+12"),
        ("number", 500, "<b>\\$500</b>"),
        ("number", 500, "_500_"),
        ("number", 500, "500 usd"),
        ("number", 1500, "１，５００"),
        ("number", "$12.50", 12.5),
        ("integer", 10**30 + 1, str(10**30 + 1)),
        ("string", "123", 123),
        ("string", "$40.00", "USD 40"),
        ("string", "123-45-6789", "123456789"),
        ("string", "512.555.0147", "(512) 555-0147"),
        ("string", "+1 512 555 0147", "1-512-555-0147"),
        ("string", "1 1/2", "1½"),
        ("string", "1 1/2", "1-1/2"),
        ("string", "Smith & Sons", "Smith &amp; Sons"),
        ("string", "Smith - Jones", "Smith Jones"),
        ("string", "Smith-Jones", "Smith- Jones"),
        ("string", "A-12", "A 12"),
        ("string", "Acme®", "ACME"),
        ("string", "≥ 5", ">=5"),
        ("string", "1,500 kg", "1500 kg"),
        ("string", "Suite #200", "Suite 200"),
        ("string", "Straße", "STRASSE"),
        ("string", "Peña", "Pen\u0303a"),
        ("string", "a@b.example", "<a@b.example>"),
        ("string", PROSE.format("thirty"), PROSE.format("thirty").replace("closing", "closlng")),
        ("string", None, "[REDACTED]"),
        ("string", None, "████"),
        ("string", "", None),
        ("date", "2024-03-15", "Friday, March 15th, 2024"),
        ("date", "2024-03-15", "15.03.24"),
        ("date", "2024-03-15", "the 15th day of March, 2024"),
        ("date", "2024-03-15", "2024-03-15T00:00:00Z"),
        ("date", "2024-03-15", "20240315"),
        ("date", "2024-03-15", "2024年3月15日"),
        ("date", "2024-03-15", "0 3 / 1 5 / 2 0 2 4"),
        ("date", "1948-06-30", "6/30/48"),
        ("boolean", True, "[X]"),
        ("boolean", False, "[ ]"),
        ("boolean", False, 0),
        ("boolean", True, "**Selected**"),
        ("one of: yes | no", "yes", True),
        ("one of: A+ | A | A-", "A-", "a−"),
        ("list of strings", ["10", "b"], [10, "B."]),
    ],
)
def test_same_value_in_another_form(spelled, gold, answer):
    assert verdict(spelled, gold, answer)


@pytest.mark.parametrize(
    ("spelled", "gold", "answer"),
    [
        ("number", 1, 10**400),
        ("number", 1, float("nan")),
        ("number", 12, "1$2"),
        ("number", 12, "1*2"),
        ("number", 5, "<5"),
        ("number", 5, "5 to 6"),
        ("number", 5, [5]),
        ("number", 250, "--250"),
        ("number", 112, "1 1/2"),
        ("string", "1.5 mg", "15 mg"),
        ("string", "1,5 mg", "15 mg"),
        ("string", ".5 mg", "5 mg"),
        ("string", "5-10 days", "510 days"),
        ("string", "1/12/2024", "11/2/2024"),
        ("string", "1/2", "12"),
        ("string", "1½", "11/2"),
        ("string", "5%", "$5"),
        ("string", "O-", "O"),
        ("string", "Type AB- donor", "Type AB donor"),
        ("string", "low of -5 C", "low of 5 C"),
        ("string", "Net loss (1,500.00)", "Net loss 1,500.00"),
        ("string", "fee of $40", "fee of €40"),
        ("string", "C++", "C"),
        ("string", "TOP 10", "10"),
        ("string", "-", "?"),
        ("string", "कमल", "कमला"),
        ("string", "1", True),
        ("string", PROSE.format("one million"), PROSE.format("one billion")),
        ("string", PROSE.format("sixty"), PROSE.format("sixth")),
        ("string", PROSE.format("300"), PROSE.format("800")),
        ("string", PROSE.format("typical"), PROSE.format("atypical")),
        ("string", PROSE.format("not"), PROSE.format("now")),
        ("string", "Maria Okafor", "Marla Okafor"),
        ("date", "2024-03-15", "3/15/25"),
        ("date", "2024-03-15", "03/15"),
        ("date", "2024-03-01", "March 2024"),
        ("date", "2024-03-20", "March 2024"),
        ("date", "2024-03-04", "3 April 2024"),
        ("date", "2024-03-15", "2024-03-15 to 2024-03-16"),
        ("boolean", False, ""),
        ("boolean", True, 2),
        ("one of: 1 | 2", "1", True),
        ("one of: Y | X | N", "Y", True),
        ("list of strings", ["a"], "a"),
    ],
)
def test_different_value(spelled, gold, answer):
    assert not verdict(spelled, gold, answer)


def test_only_the_released_protocol_gives_a_missing_key_the_blank():
    types = {"a": parse_type("string")}
    for answer in ({}, None, "no reply"):
        assert compare_answer({"a": None}, types, answer, Protocol.PARSERIG) == {"a": False}
        assert compare_answer({"a": None}, types, answer, Protocol.REALDOCBENCH) == {"a": True}


TYPES = st.sampled_from(["string", "number", "integer", "boolean", "date", "one of: a | b", "list of strings"])
TEXT = st.text(max_size=30) | st.text("0123456789.,-/()$%€ '+mar²٣", max_size=12)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@given(TYPES, VALUES, VALUES, st.sampled_from(Protocol))
def test_any_gold_equals_itself_and_any_answer_gets_a_verdict(spelled, gold, answer, protocol):
    assert verdict(spelled, gold, gold, protocol) is True
    assert verdict(spelled, gold, answer, protocol) in (True, False)
    if is_decidable(parse_type(spelled), gold):
        assert not SearchableParse("").holds(parse_type(spelled), gold)
        assert SearchableParse(str(answer)).holds(parse_type(spelled), gold) in (True, False)


@given(st.integers(1, 10**12), st.sampled_from(["{}", "${}", "{} EUR", "**{}**"]), st.booleans())
def test_a_printed_amount_equals_its_value_and_not_the_next_cent(cents, style, continental):
    figure = f"{cents // 100:,}.{cents % 100:02}"
    printed = style.format(figure.translate(str.maketrans(",.", ".,")) if continental else figure)
    assert verdict("number", cents / 100, printed)
    assert not verdict("number", (cents + 1) / 100, printed)
    assert SearchableParse(f"|Total|{printed}|").holds(parse_type("number"), cents / 100)


@given(
    st.dates(date(1930, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["%m/%d/%Y", "%d.%m.%y", "%B %d, %Y", "%d %b %Y", "%d-%b-%y", "%Y/%m/%d", "%A %d %B %Y"]),
)
def test_a_printed_date_equals_its_day_and_not_the_next(day, style):
    printed = day.strftime(style)
    assert verdict("date", day.isoformat(), printed)
    assert not verdict("date", date.fromordinal(day.toordinal() + 1).isoformat(), printed)
    assert SearchableParse(f"No. 7 {printed} 12").holds(parse_type("date"), day.isoformat())


@pytest.mark.parametrize(
    ("spelled", "gold", "parse", "found"),
    [
        ("number", 1500, "Rents<br>$ 1,500.00", True),
        ("number", 150, "Rents $1,500 and 2150", False),
        ("number", 500, "Rents $1,500.00", False),
        ("number", 12, "12.5", False),
        ("number", -250, "Loss (250)", True),
        ("number", -250, "Gain 250", False),
        ("number", 250, "Loss -250", False),
        ("number", 250, "|a|b|\n|---|---|\n|- 250|", True),
        ("number", 1234.5, "1 234,50", True),
        ("number", 15430, "<u>24</u> ~~<mark>15</mark>~~ <mark>,</mark> ~~<mark>430</mark>~~", True),
        ("string", "Jane Doe", "Name: **JANE**<br>**DOE**", True),
        ("string", "Ann", "Planning", False),
        ("string", "233467433", "|2|3|3|-|4|6|-|7|4|3|3|", True),
        ("string", "123", "00123", False),
        ("string", "A+", "Rating: A-", False),
        ("string", "A+", "Rating: A+", True),
        ("string", "$1,200.00", "Total 1200", True),
        ("string", "王伟", "姓名王伟先生", True),
        ("date", "2024-03-15", "March 2024, page 15", False),
        ("list of strings", ["Fire", "Theft"], "theft and fire", True),
        ("list of strings", ["Fire", "Flood"], "theft and fire", False),
    ],
)
def test_value_recall(spelled, gold, parse, found):
    assert SearchableParse(parse).holds(parse_type(spelled), gold) is found


@pytest.mark.parametrize(("spelled", "gold"), [("boolean", True), ("number", None), ("one of: a | b", "a")])
def test_recall_leaves_out_what_a_search_cannot_decide(spelled, gold):
    assert not is_decidable(parse_type(spelled), gold)
