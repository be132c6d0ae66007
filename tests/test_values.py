import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parserig.core.fields import FieldType, parse_type
from parserig.core.protocol import Protocol
from parserig.eval.values.compare import compare_answer, same_value
from parserig.eval.values.recall import SearchableParse, is_decidable
from tests.support import VECTORS

ROWS = [json.loads(line) for line in (VECTORS / "qa_fields.jsonl").read_text().splitlines()]
ORDINARY = [json.loads(line) for line in (VECTORS / "qa_ordinary.jsonl").read_text().splitlines()]
PROSE = "The buyer shall pay {} dollars to the seller before the closing date"


def verdict(spelled, gold, answer, protocol=Protocol.PARSERIG):
    return compare_answer({"k": gold}, {"k": parse_type(spelled)}, {"k": answer}, protocol)["k"]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["id"])
def test_vectors(row):
    assert verdict(row["type"], row["gold"], row["answer"], Protocol.REALDOCBENCH) is row["realdocbench"]
    if row["right"] is not None:
        assert verdict(row["type"], row["gold"], row["answer"]) is row["right"]


def test_ordinary_comparisons():
    assert len(ORDINARY) == 200
    assert [row for row in ORDINARY if verdict(row["type"], row["gold"], row["answer"]) is not row["right"]] == []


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
        ("number", 500, "€ 500,-"),
        ("number", 1234, "CHF 1'234.-"),
        ("number", 500, "Rs.500/-"),
        ("number", 1234.5, "Rs. 1,234.50"),
        ("number", 1234.5, "kr 1.234,50"),
        ("number", 1234.5, "1 234,50 zł"),
        ("number", 1234, "1,234円"),
        ("number", 500, "500원"),
        ("number", 500, "KWD 500"),
        ("number", -500, "(USD 500)"),
        ("number", 500, "500 (USD)"),
        ("number", 1200000, "$1.2M"),
        ("string", "$1,500.00 per month", "$1,500 per month"),
        ("string", "$5.00/hour", "$5/hour"),
        ("string", "Rs. 1,234.50", "₹1,234.50"),
        ("string", "€ 500,- per jaar", "€500 per jaar"),
        ("string", "$(250) million", "-$250 million"),
        ("string", "Standard plan ($25.00)", "Standard plan: $25.00"),
        ("string", "Part A- General", "Part A: General"),
        ("string", "9:00 a.m.-5:00 p.m.", "9 AM - 5 PM"),
        ("string", "17:00", "5 p.m."),
        ("string", "415/555-0132", "(415) 555-0132"),
        ("string", "March 15,2024", "March 15, 2024."),
        ("string", "10⁶", "10<sup>6</sup>"),
        ("string", "10⁶", "10^6"),
        ("string", "5 m²", "5 m2"),
        ("string", '10"', "10″"),
        ("string", "'Acme 5'", "Acme 5"),
        ("string", "25°C", "25ºC"),
        ("string", "IŞIK", "Işık"),
        ("string", "a@b.example", "[a@b.example](mailto:a@b.example)"),
        ("string", "Yes", "☑ Yes"),
        ("one of: Yes | No", "No", "☐ Yes ☑ No"),
        ("boolean", True, "☑ Yes"),
        ("boolean", True, "- [x]"),
        ("boolean", False, "☑ No"),
        ("boolean", False, "Yes ☐ No ☑"),
        ("date", "2024-03-15", "03/15/2024 10:30 AM EST"),
        ("date", "2024-03-15", "March 15, 2024 at 5 PM"),
        ("date", "2024-03-15", "Fri, 15 Mar 2024 10:30:00 +0000"),
        ("date", "2024-03-15", "Freitag, 15. März 2024"),
        ("date", "2024-03-15", "15 de marzo de 2024"),
        ("date", "2024-03-15", "15 марта 2024 г."),
        ("date", "2024-03-15", "2024년 3월 15일"),
        ("number", 40, "40 hrs/week"),
        ("number", 1200, "1,200 sq ft"),
        ("number", 1234.5, "1 2 3 4 . 5 0"),
        ("string", "***-**-6789", r"\*\*\*-\*\*-6789"),
        ("string", "123.456.789-09", "12345678909"),
        ("string", "03/04/24", "3/4/24"),
        ("string", "1/1/2024-12/31/2024", "01/01/2024 - 12/31/2024"),
        ("string", "Friday, March 15, 2024", "15 March 2024"),
        ("string", "Berlin, 15.03.2024", "Berlin, den 15. März 2024"),
        ("string", "Freitag, 15. März 2024", "15.03.2024"),
        ("number", 1234.56, "1,2 34.56"),
        ("string", "1st Ave", "1<sup>st</sup> Ave"),
        ("string", "Married", "□ Single ■ Married"),
        ("boolean", False, "○ Yes ● No"),
        ("string", "1500.00", "1500"),
        ("string", "1500.00", "1,500.00"),
        ("string", "1500.50", "1500.5"),
        ("string", "$1,500", "$1,500.00"),
        ("string", "$1.10", "1.1"),
        ("string", "2.0", "2"),
        ("string", "1.10", "1.10."),
        ("number", 1.1, "1.10"),
        ("string", "March 2024", "Mar 2024"),
        ("string", "Sept. 2020 - June 2024", "September 2020 - Jun 2024"),
        ("boolean", True, "(X)"),
        ("boolean", False, "( )"),
        ("boolean", False, "( ) Yes (X) No"),
        ("number", 1.5, "1½"),
        ("number", -2.75, "-2 3/4"),
        ("number", 240, "240 V"),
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
        ("number", -500, "€ 500,-"),
        ("number", 102, "10²"),
        ("number", 5, "5k"),
        ("number", 5, "5 million"),
        ("number", 12, "12a"),
        ("number", 5, "page 5"),
        ("number", 1.2, "1, 2"),
        ("number", 2030, "20 30"),
        ("number", 4530, "~~45~~30"),
        ("string", "4530", "<del>45</del><ins>30</ins>"),
        ("string", "Approved, 03/15/2024", "Denied, 03/15/2024"),
        ("string", "Monday, March 15, 2024", "Tuesday, March 15, 2024"),
        ("string", "March 15, 2024 EST", "March 15, 2024 PST"),
        ("string", "03/04/24", "4/3/24"),
        ("string", "$(250) million", "$250 million"),
        ("string", "a loss of $(250) million", "a loss of $250 million"),
        ("string", "($1.2M)", "$1.2M"),
        ("string", "Net: ($500)", "Net: $500"),
        ("string", "10⁶", "106"),
        ("string", "10⁻³", "10³"),
        ("string", "12 5th Ave", "125th Ave"),
        ("string", "Unit 1 23 High St", "Unit 123 High St"),
        ("string", "101, 102", "101102"),
        ("string", '10"', "10'"),
        ("string", "6'1\"", '61"'),
        ("string", "a.b@c.example", "ab@c.example"),
        ("string", "192.168.1.10", "192.168.110"),
        ("string", "Section 5.10", "Section 5.1"),
        ("string", "9:00 AM", "9:00 PM"),
        ("string", "1/2/2024", "2/1/2024"),
        ("string", "C$40", "US$40"),
        ("string", "5 to -10", "5 to 10"),
        ("string", "C#", "C"),
        ("string", "<Not Provided>", "<Signature on file>"),
        ("one of: Yes | No", "Yes", "☐ Yes"),
        ("boolean", True, "☑ No"),
        ("boolean", True, "☐ No"),
        ("string", PROSE.format("employee"), PROSE.format("employer")),
        ("string", PROSE.format("Iran"), PROSE.format("Iraq")),
        ("string", PROSE.format("mail"), PROSE.format("mall")),
        ("string", "1.10", "1.1"),
        ("string", "5.1", "5.10"),
        ("string", "March 2024", "May 2024"),
        ("string", "March 2024", "Mar 2025"),
        ("string", "Market 2024", "Mar 2024"),
        ("boolean", True, "( ) Yes (X) No"),
        ("number", 1, "1½"),
        ("number", 1.5, "1 1/2/2024"),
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
        ("string", "$250.00", "Fee $1,250.00", False),
        ("string", "$250.00", "-$250.00", False),
        ("string", "$250.00", "€250.00", False),
        ("string", "$250.00", "| $ | 250.00 |", True),
        ("string", "5%", "2.5% on page 5", False),
        ("string", "5%", "5.0%", True),
        ("string", "8 mg", "0.8 mg", False),
        ("string", "$1,500.00 per month", "Rent: $1,500 per month.", True),
        ("string", "$1,500 per month", "Rent: $11,500 per month.", False),
        ("string", "$250 million", "a $(250) million loss", False),
        ("string", "9:00 AM", "at 9 a.m. sharp", True),
        ("string", "NEXGEN", "|**NEXGE**|**N**|", False),
        ("string", "Jane Doe", "<td>Jane</td><td>Doe</td>", False),
        ("string", "Jane Doe", "Name____Jane Doe____", True),
        ("string", "company name", "com- pany name", True),
        ("string", "company name", "com-\n\npany name", True),
        ("number", 250, "line 7 -250", False),
        ("string", "national", "inter-\nnational", False),
        ("string", "b@c.example", "a.b@c.example", False),
        ("string", "152234", "152234A", False),
        ("string", "555-0147", "512-555-0147", False),
        ("string", "12345", "No.12345", True),
        ("string", "Jose", "José", False),
        ("string", "Smith & Sons", "Smith and Sons", True),
        ("string", "5 m2", "5 m<sup>2</sup>", True),
        ("string", "March 15, 2024", "15 March 2024", True),
        ("number", 2020, "02/20/2020", False),
        ("number", 250, "INV-250", False),
        ("number", 250, "[a](http://b.example/250) <td width=250>", False),
        ("number", 250, "250mg", True),
        ("number", 250, "100-250", True),
        ("number", -250, "100-250", False),
        ("number", -250, "Loss (250 items)", False),
        ("number", -250, "| (250 | ) |", True),
        ("number", 1250, "| 1 | 250 |", False),
        ("number", 106, "10⁶", False),
        ("number", 234, "|1|2|3|4|", False),
        ("number", 1200000, "$1.2 million", True),
        ("date", "2024-03-15", "|0|3|1|5|2|0|2|4|", True),
        ("date", "2024-03-15", "03/15/2024-04/15/2024", True),
        ("date", "2024-03-15", "am 15. März 2024 um", True),
        ("date", "2024-03-05", "15 March 2024", False),
        ("date", "2020-03-15", "03/15/2024", False),
        ("date", "2020-02-20", "x 20200220 y", True),
        ("date", "2024-03-15", r"\_03\_/\_15\_/2024", True),
        ("date", "2024-03-15", "~~03/01/2024~~03/15/2024", True),
        ("number", 1300, "<del>1,250</del><ins>1,300</ins>", True),
        ("number", 4530, "~~45~~30", False),
        ("string", "refundable", "~~non-~~refundable", True),
        ("string", "Jane Doe", "Jane Doe<sup>a</sup>", True),
        ("string", "Jane Doe", "Jane Doeᵃ", True),
        ("string", "Jane Doe", "Name-Jane Doe", True),
        ("string", "Jane Doe", "Jane Doe-Smith", False),
        ("string", "national trade", "inter-\nnational trade", False),
        ("string", "Orléans", "ville d'Orléans", True),
        ("string", "Brien", "O'Brien", False),
        ("string", "a_b@c.example", "Email.....a_b@c.example____", True),
        ("string", "https://c.example", "at c.example.", True),
        ("string", "www.c.example/_a__b", "at www.c.example/_a__b.", True),
        ("string", "17:00", "09:00-17:00", True),
        ("string", "$50", "USD 50", True),
        ("string", "$50", "all 50 days", False),
        ("string", "5%", "5 percent", True),
        ("string", "$250.00", "250.00 EUR", False),
        ("string", "$250.00", "$250 million", False),
        ("number", 1250, "$(1,250)", False),
        ("string", "5.10", "Section 5.1", False),
        ("string", "5.1", "Section 5.10", False),
        ("string", "5.1", "Fee $5.10", True),
        ("string", "1500.00", "Fee 1,500", True),
        ("number", 250, "1 250,00 €", False),
        ("number", 250, "1\u202f250 €", False),
        ("number", 250, r"$1\,250$", False),
        ("number", 1250, r"$1\,250$", True),
        ("number", 250, "7 250.00", True),
        ("number", 250, "2\n250,00 €", True),
        ("string", "1 250,00 € net", "1 250,00 € net", True),
        ("string", "555 123 4567", "555\u2009123\u20094567", True),
        ("string", "$250.00", "250 days", False),
        ("string", "$250.00", "250 each", True),
        ("string", "$250.00", "250.00\nHours", True),
        ("number", 415, "(415) 555-0132", False),
        ("number", -415, "(415) 555-0132", False),
        ("number", -415, "(415) 555 1,320", True),
        ("number", 2024, "March 15, 2024", False),
        ("number", 2024, "Line 15 2024", True),
        ("number", 250, "250th", False),
        ("string", "Theo", "the o ring", False),
        ("string", "Noel", "No. El Paso", False),
        ("string", "Theo", "T h e o", True),
        ("string", "9:00", "9:00 PM", False),
        ("string", "9:00", "9:00 AM", True),
        ("string", "0.01", "<0.01", False),
        ("string", "5 mg", "≥ 5 mg", False),
        ("string", "<0.01", "p < 0.01", True),
        ("string", "0.01", "0.02 -> 0.01", True),
        ("string", "555-0147", "<555-0147>", True),
        ("string", "Jane Doe", "**Name**Jane Doe", True),
        ("string", "Jane Doe", "Name_Jane Doe_", True),
        ("string", "Jane Doe", "<b>NAME</b><span>Jane Doe</span>", True),
        ("string", "Belle Doe", "Annabelle Doe, ANNABELLE DOE", False),
        ("string", "Donald Doe", "McDonald Doe", False),
        ("string", "123-45-6789", "SSN-123-45-6789", True),
        ("string", "2024-001", "INV-2024-001", False),
        ("number", 120, "120/80", True),
        ("number", 250, "1/250", False),
        ("number", 2024, "12/2024", False),
        ("number", 240, "240V", True),
        ("string", "March 2024", "in Mar. 2024", True),
        ("string", "Mar 2024", "in March 2024", True),
        ("string", "Mar 2024", "Market 2024", False),
        ("number", 1.5, "1½ hours", True),
        ("number", 1.5, "11½ or -1½", False),
        ("string", "1040", "Form 1040-V", False),
    ],
)
def test_value_recall(spelled, gold, parse, found):
    assert SearchableParse(parse).holds(parse_type(spelled), gold) is found


@pytest.mark.parametrize(
    ("spelled", "left_out", "searched"),
    [
        ("boolean", [True], []),
        ("one of: abc | def", ["abc"], []),
        ("number", [None, 0, 3, 20.0, "$99"], [100, 0.5, -5]),
        (
            "string",
            ["", "3", "F", "PA", "Yes", "N/A", "[REDACTED]", "-"],
            ["Ann", "007", "5%", "A+", "O-", "王伟", "☑ Yes"],
        ),
        ("list of strings", [[], ["Fire", "A"]], [["Fire", "Theft"]]),
    ],
)
def test_recall_leaves_out_what_a_search_cannot_tell_from_luck(spelled, left_out, searched):
    assert [gold for gold in left_out + searched if is_decidable(parse_type(spelled), gold)] == searched


def test_a_found_value_leads_back_to_its_source():
    source = "½ ﬁne Straße | **Jane**<br>Doe, $1{,}250.50$ and 11,250.50 <input value='Jane Doe'>"
    parse = SearchableParse(source)
    assert {source[start:end] for start, end in parse.places(parse_type("string"), "Jane Doe")} == {
        "Jane**<br>Doe",
        "Jane Doe",
    }
    assert {source[start:end] for start, end in parse.places(parse_type("number"), 1250.5)} == {"1{,}250.50"}


@pytest.mark.parametrize(
    ("gold", "answer", "is_right"), [("12.50", 12.5, True), (12.5, "12.50", True), ("12.50", 12.05, False)]
)
def test_a_json_number_has_no_last_zeros_to_differ_in(gold, answer, is_right):
    assert same_value(FieldType("string"), gold, answer) is is_right
