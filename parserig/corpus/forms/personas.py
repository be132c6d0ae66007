"""Invented people. Every number that could identify someone is of a kind that is never issued."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from random import Random

from faker import Faker

# Fixed, since a suite must not depend on the day that it is built.
TODAY = date(2025, 3, 31)
_TOWNS = ("Exampleton", "Sampleville", "Mockford", "Fictionburg", "Testwick", "Nowhere Falls", "Specimen Bay")


@cache
def _faker() -> Faker:
    return Faker("en_US", use_weighting=False)


def faker_for(rng: Random) -> Faker:
    _faker().seed_instance(rng.getrandbits(64))
    return _faker()


def digits(rng: Random, count: int) -> str:
    return "".join(rng.choices("0123456789", k=count))


def day_ago(rng: Random, least_years: float, most_years: float) -> date:
    """Its day can't be a month, so it reads the same in either order."""
    while (day := TODAY - timedelta(365 * rng.uniform(least_years, most_years))).day <= 12:
        pass
    return day


@dataclass(frozen=True)
class Party:
    """A person, with the organisation that they speak for."""

    first: str
    initial: str
    last: str
    born: date
    ssn: str
    phone: str
    job: str
    company: str
    ein: str
    street: str
    city: str
    state: str
    zip: str
    relationship: str = ""

    @property
    def name(self) -> str:
        return f"{self.first} {self.last}"

    @property
    def email(self) -> str:
        return f"{self.first}.{self.last}@example.com".lower()


def invent(rng: Random, family: Party | None = None, is_child: bool = False) -> Party:
    """Members of a family share a name and a home."""
    fake, is_female = faker_for(rng), rng.random() < 0.5
    street = f"{rng.randint(10, 9999)} {fake.last_name()} {rng.choice(('St', 'Ave', 'Road', 'Lane', 'Court'))}"
    return Party(
        first=fake.first_name_female() if is_female else fake.first_name_male(),
        initial=rng.choice("ABCDEFGHJKLMNPRSTW"),
        last=family.last if family else fake.last_name(),
        born=day_ago(rng, 1, 16) if is_child else day_ago(rng, 36, 62),
        ssn=f"000-{digits(rng, 2)}-{digits(rng, 4)}",
        phone=f"({rng.randint(201, 989)}) 555-01{digits(rng, 2)}",
        job=min((fake.job() for _ in range(3)), key=len).partition(",")[0],
        company=f"{fake.last_name()} {rng.choice(('Example', 'Sample', 'Mock'))} {rng.choice(('Inc', 'LLC', 'Co'))}",
        ein=f"00-{digits(rng, 7)}",
        street=family.street if family else street,
        city=family.city if family else rng.choice(_TOWNS),
        state=family.state if family else fake.state_abbr(False, False),
        zip=family.zip if family else f"000{rng.randint(10, 99)}",
        relationship=("Daughter" if is_female else "Son") if is_child else "Spouse" if family else "Friend",
    )


class Persona:
    """One person, those around them, and their habits in filling in a form."""

    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self.me = invent(rng)
        self.spouse = invent(rng, self.me) if rng.random() < 0.6 else None
        self.income = rng.randint(22_000, 140_000)
        self.signed = day_ago(rng, 0, 0.2)
        self.date_style = rng.choice(("{0:%m/%d/%Y}", "{0:%m/%d/%Y}", "{0:%Y-%m-%d}", "{0:%b} {0.day}, {0.year}"))
        self.writes_cents = rng.random() < 0.5
        self.groups_digits = rng.random() < 0.8
        self.skips = rng.uniform(0.1, 0.25)
        self._others: dict[object, Party] = {}

    def other(self, role: object, is_child: bool = False) -> Party:
        """The same role is the same party, wherever the form names it."""
        if role not in self._others:
            self._others[role] = invent(self._rng, self.me if is_child else None, is_child)
        return self._others[role]
