"""What a label asks for. A wrong guess makes a value odd, never its gold wrong."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache
from random import Random

from parserig.corpus.forms.blank import Field
from parserig.corpus.forms.personas import TODAY, Party, Persona, day_ago, digits, faker_for

Value = str | int | Decimal | date
_GOODS = (
    "Oak boards",
    "Rye flour",
    "Sea salt",
    "Copper pipe",
    "Paper rolls",
    "Steel bolts",
    "Floor tiles",
    "Wool yarn",
)


@dataclass
class Scene:
    field: Field
    party: Party
    persona: Persona
    rng: Random
    label: str
    in_table: bool


def _amount(scene: Scene, most: float = 4.3) -> Decimal:
    value = Decimal(round(10 ** scene.rng.uniform(most - 2, most) * 100)) / 100
    return value if scene.persona.writes_cents else Decimal(round(value))


def _reference(scene: Scene) -> str:
    if room := scene.field.most_characters:
        return "000" * (room >= 9) + digits(scene.rng, min(room, 12) - 3 * (room >= 9))
    return "".join(scene.rng.choices("ABCDEFGHJKMNPRTWXY", k=2)) + "-" + digits(scene.rng, 5)


def _address(scene: Scene) -> str:
    party, parts = scene.party, []
    if "name" in scene.label:
        parts.append(party.company if _ORGANISATION.search(scene.label) else party.name)
    is_street_only = "street" in scene.label and not re.search("city|zip", scene.label)
    return ", ".join([*parts, party.street, *([] if is_street_only else [f"{party.city}, {party.state} {party.zip}"])])


def _town(scene: Scene) -> str:
    party = scene.party
    return party.city + f", {party.state}" * ("state" in scene.label) + f" {party.zip}" * ("zip" in scene.label)


def _name(scene: Scene) -> str:
    is_company = _ORGANISATION.search(scene.label) and not re.search("contact|officer|first|last", scene.label)
    return scene.party.company if is_company else scene.party.name


def _words(scene: Scene) -> str:
    return " ".join(faker_for(scene.rng).words(3 if scene.field.box.width > 120 else 1)).capitalize()


_ORGANISATION = re.compile(
    r"employer|\bfirm|compan|business|payer|\bbank|vendor|supplier|shipper|consignee|carrier|insurer|organi[sz]ation"
    r"|customer|landlord|school"
)
_OUTSIDER = re.compile(_ORGANISATION.pattern + r"|preparer|designee|witness|emergency|doctor|physician|agent|requester")

# The earliest match in a label wins, and among those the first here.
_MEANINGS: dict[str, tuple[str, Callable[[Scene], Value | None]]] = {
    "foreign": (
        r"^foreign (country|prov|postal)|^suff|reserved for|office use|^for the year|, ending$",
        lambda _: None,
    ),
    "ssn": (r"social security (number|no)|\bssn\b|\bi?tin\b|taxpayer ident", lambda s: s.party.ssn),
    "ein": (r"employer ident|\bf?ein\b|tax id", lambda s: s.party.ein),
    "email": (r"e-?mail", lambda s: s.party.email),
    "phone": (r"phone|\bfax\b|\bmobile\b|\btel\b", lambda s: s.party.phone),
    "born": (r"date of birth|birth ?da|\bdob\b", lambda s: s.party.born),
    "signed": (
        r"^date( signed| \(.*)?$|today|date of signat",
        lambda s: day_ago(s.rng, 0.2, 1) if s.in_table else s.persona.signed,
    ),
    "date": (r"\bdate\b", lambda s: day_ago(s.rng, 0.2, 1)),
    "address": (r"name.{0,14}address|(?<!foreign )address|\bstreet", _address),
    "full name": (r"first.*last name|last.*first name|full name", lambda s: s.party.name),
    "first and initial": (r"first name and.*initial", lambda s: f"{s.party.first} {s.party.initial}"),
    "first": (r"(first|given) name", lambda s: s.party.first),
    "last": (r"(last|family) name|surname", lambda s: s.party.last),
    "initial": (r"middle|\binitial\b|^m\.?i\b", lambda s: s.party.initial),
    "town": (r"\bcity|\btown\b|locality", _town),
    "zip": (r"\bzip|postal code|postcode", lambda s: s.party.zip),
    "state": (r"^state$|^state or|^state/prov|province", lambda s: s.party.state),
    "country": (r"(name\S* of (the )?(foreign )?)?country|citizenship|nationality", lambda _: "Exampleland"),
    "flat": (r"^apt|apartment|^suite", lambda s: f"{s.rng.randint(1, 29)}{s.rng.choice('ABCD')}"),
    "relationship": (r"relationship", lambda s: s.party.relationship),
    "job": (r"occupation|job title|^title$|position", lambda s: s.party.job),
    "age": (r"^age\b", lambda s: (TODAY - s.party.born).days // 365),
    "year": (r"^year\b", lambda _: TODAY.year - 1),
    "count": (r"quantity|\bqty|number of|how many|pallets|\bunits\b|\bhours\b", lambda s: s.rng.randint(2, 48)),
    "weight": (r"weight", lambda s: s.rng.randint(60, 990)),
    "name": (r"\bname|signature|holder$|^(applicant|patient|tenant|employee|insured)$", _name),
    "organisation": (f"^({_ORGANISATION.pattern})\\w*$", lambda s: s.party.company),
    "reference": (r"\b(number|no\.|id|p?t?pin|ptin|code|reference)(?!\w)|#", _reference),
    "price": (r"unit price|^price|^rate", lambda s: _amount(s, 2.3)),
    "earnings": (r"(?<!employee )wages(?! from)|salary|^total amount", lambda s: s.persona.income + _amount(s, 3.6)),
    "small amount": (r"\btax\b|withheld|\bfees?\b|surcharge|credit|penalty", lambda s: _amount(s, 3.4)),
    "amount": (r"amount|total|income|cost|balance|payment|\brents?\b|deposit|charge|freight|\btips|\$", _amount),
    "goods": (r"^(items?|description|goods|product)s?$", lambda s: s.rng.choice(_GOODS)),
}
_AMOUNTS = ("price", "earnings", "small amount", "amount")
_BY_PROPOSED_TYPE = {"number": "amount", "date": "date"}


def plain_label(label: str) -> str:
    return re.sub(r"^\(?(\d{1,2}[a-z]?|[a-z])[.)]? ", "", label).casefold().strip(" :*")


@cache
def _earliest(label: str, kinds: tuple[str, ...]) -> str | None:
    found = {kind: match.start() for kind in kinds if (match := re.search(_MEANINGS[kind][0], label))}
    # A long label mentions all sorts of things, and "tax ID number" is no amount.
    return min(found, key=lambda kind: (found[kind] > 70, kind in _AMOUNTS, found[kind]), default=None)


def meaning_of(field: Field) -> str:
    label = plain_label(field.label)
    if field.line_number and field.alignment == 2:
        return _earliest(label, _AMOUNTS) or "amount"
    fallback = "amount" if field.alignment == 2 and not field.multiline else "reference" if field.cells else "words"
    return _earliest(label, tuple(_MEANINGS)) or _BY_PROPOSED_TYPE.get(field.proposed_type, fallback)


def party_for(field: Field, persona: Persona, row: tuple[int, bool] | None) -> Party | None:
    """Whose details go there. `row` numbers a table's row, and says if its rows are children. None: no spouse."""
    about = f"{field.label} {field.beside}".casefold()
    if row and row[1]:
        return persona.other(row[0], is_child=True)
    if "spouse" in about:
        return persona.spouse
    if outsider := _OUTSIDER.search(about[:60]):
        return persona.other((outsider[0], row[0] if row else None))
    return persona.me


def value_for(scene: Scene) -> Value | None:
    meaning = meaning_of(scene.field)
    return _words(scene) if meaning == "words" else _MEANINGS[meaning][1](scene)
