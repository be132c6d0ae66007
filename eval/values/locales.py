"""Currencies, months and weekdays by name, from Babel's copy of the Unicode CLDR. All are folded, and have no dots.

Loading takes a tenth of a second, so it waits for a value that needs it.
"""

import re
from calendar import month_abbr, month_name
from collections import defaultdict
from datetime import date
from functools import cache

from parserig.eval.values.text import fold

_LOCALES = """en_US en_GB en_CA en_AU en_NZ en_HK en_SG en_IN en_PK en_ZA en_MY en_KE en_NG en_PH de_DE de_AT de_CH
    fr_FR es_ES es_MX es_AR es_CL es_CO es_PE pt_BR it_IT nl_NL sv_SE da_DK nb_NO is_IS fi_FI pl_PL cs_CZ hu_HU ro_RO
    el_GR tr_TR ru_RU uk_UA he_IL ar_AE ar_SA ar_EG hi_IN ja_JP zh_Hans_CN ko_KR th_TH vi_VN id_ID"""
_ENGLISH_MONTHS = {
    name.lower(): number for names in (month_name, month_abbr) for number, name in enumerate(names) if name
}
SHORT_MONTHS = tuple(name for name in _ENGLISH_MONTHS if len(name) == 3)
# Its group is the short name.
MONTH_BEFORE_YEAR = re.compile(rf"\b(?=([a-z]{{3}}))(?:{'|'.join(_ENGLISH_MONTHS)}|sept)(?=[-.,/ ]*(?:19|20)\d\d\b)")
# Fixed, so that a verdict does not change with the day on which it is given.
_IN_USE_ON = date(2026, 1, 1)


def _spelled(name: str) -> str:
    return "".join(fold(name).replace(".", "").split())


@cache
def currency_codes() -> frozenset[str]:
    """Of ISO 4217. Some are words as well, such as ALL and TOP."""
    from babel.numbers import list_currencies

    return frozenset(code.lower() for code in list_currencies())


@cache
def currencies() -> dict[str, frozenset[str]]:
    """The widely used currencies' codes, signs and names, each with the codes that it may stand for."""
    from babel import Locale
    from babel.numbers import get_currency_name, get_territory_currencies

    english, meant = Locale("en"), defaultdict[str, set[str]](set)
    used = [
        (locale, code)
        for locale in map(Locale.parse, _LOCALES.split())
        for code in get_territory_currencies(str(locale.territory), _IN_USE_ON)
    ]
    for locale, code in used:
        names = [get_currency_name(code, count, each) for count in (1, 2) for each in (english, locale)]
        # In English, and in other scripts, the last word is the currency's own name.
        last_words = [name.split()[-1] for name in names if name in names[::2] or name[-1] > "\u036f"]
        for spelling in (code, english.currency_symbols.get(code, code), *names, *last_words):
            meant[_spelled(spelling)].add(code.lower())
    for locale, code in used:
        # At home a sign says only which kind it is: Rs for any rupee, $ for any dollar.
        kind = meant[_spelled(english.currencies[code].split()[-1])]
        if (sign := locale.currency_symbols.get(code, code)) != code:
            meant[_spelled(sign)] |= {code.lower(), *kind}
    meant["rmb"] = meant[_spelled(Locale("ja").currency_symbols["CNY"])] = {"cny"}
    return {spelling: frozenset(codes) for spelling, codes in meant.items() if codes}


@cache
def _months() -> dict[str, int]:
    from babel import Locale

    found: dict[str, int] = {}
    for locale in map(Locale.parse, _LOCALES.split()):
        for context in locale.months.values():
            for width in ("wide", "abbreviated"):
                for number, name in context[width].items():
                    found.setdefault(_spelled(name), number)
    return found


def month_named(word: str) -> int | None:
    """English comes first, where two languages share a spelling."""
    return _ENGLISH_MONTHS.get(word) or _months().get(word)


@cache
def weekday_names(weekday: int) -> frozenset[str]:
    """Monday is 0. A name may be cut short anywhere: Thu, Thurs."""
    from babel import Locale

    names = (_spelled(Locale.parse(each).days["format"]["wide"][weekday]) for each in _LOCALES.split())
    return frozenset(name[:size] for name in names for size in range(2, len(name) + 1))
