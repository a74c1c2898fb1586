"""How cells are spelled. Python's `re` and Arrow's RE2 read the public patterns alike."""

import datetime
import re
import unicodedata
from numbers import Real
from typing import Any

MINUSES = "−–—‐‑‒﹣－"
GAPS = " \u00a0\u202f\u2009'’"  # between groups of three digits
_SIGN = f"[-+{MINUSES}]?"
_PLAIN = r"(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)"
_LEADING = "[1-9][0-9]{0,2}"
TIMES_TEN = r" ?[x×*·] ?10\^"
_SPACED = rf"{_SIGN}{_LEADING}(?:[{GAPS}][0-9]{{3}})+(?:[.,][0-9]+)?"

MISSING = frozenset(
    {"", "-", "--", "---", "−", "–", "—", "?", ".", "null", "NULL", "None", "#N/A", "#NV"}
    | {"nan", "-nan", "NaN", "NAN", "NaT", "NA", "<NA>", "n/a", "N/A", "n/A", "N/a", "n.a."}
)

CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?: ?[AaPp][Mm])?"
ZONE = r"(?:Z| ?UTC| ?[-+][0-9]{2}(?::?[0-9]{2})?)"
_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
DAY = (
    r"(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}"
    rf"|[0-9]{{1,4}}\.?[-/ ]?{_MONTH}[-/ ]?[0-9]{{2,4}}"
    rf"|{_MONTH}[-/ ][0-9]{{1,2}}(?:[-/]|,? )[0-9]{{2,4}})"
)
ANY_TIME = rf"{DAY}(?:(?:T|,? +){CLOCK}{ZONE}?)?|{CLOCK}"

COMMENT = '[ \t"]*(?:#|%|//|!)'
SHEET_ERROR = '[ \t"]*#(?:N/A|NV|[A-Z/0]+[!?])'  # these start a row of data, not a comment
ROUNDED = " to the nearest millisecond"  # follows a time that its workbook gives no better

_SUMMARY = (
    r"(?i:(?:grand |sub)?totals?|sum|summe|gesamt|σ|mean|average|avg|median|mittel(?:wert)?"
    r"|moyenne|somme|suma|promedio|sd|std|st\.? ?dev|std\.? ?dev|standard (?:deviation|error))"
    r"(?:[ .:=(].{0,30})?"
)

_UNIT_WORD = (
    r"(?i:(?:nano|micro|milli|centi|kilo)?(?:second|sekunde|volt|amp|amp[eè]re|met(?:er|re)|gram"
    r"|watt|joule|newton|pascal|hertz|tesla|lit(?:er|re))[sn]?"
    r"|minute[sn]?|hours?|days|degrees?|radians?|kelvin|celsius|percent)"
)
_UNIT = (
    r"(?:[pnµμumcdkhMG]?(?:s|m|g|V|A|W|J|N|K|T|F|H|C|L|l|Hz|Pa|eV|Ω|[Oo]hms?|mol|bar|rad|Bq)"
    r"|secs?|min|h|d|deg|°[CF]?|deg ?[CF]|%|-|1|dB|ppm|rpm|a\.? ?u\.?|arb\.?(?: units)?"
    rf"|px|cps|counts|{_UNIT_WORD})(?:\^?-?[0-9]|[²³])?"
)
_UNITS = f"{_UNIT}(?:[/*·]{_UNIT})*"


def grouped(mark: str) -> str:
    """Numbers with thousands set apart, which show that the decimal mark is `mark`."""
    group = f"(?:[{'.,'.replace(mark, '')}][0-9]{{3}})"
    return f"{_SIGN}{_LEADING}(?:{group}+[{mark}][0-9]+|{group}{{2,}})"


def doubtful(mark: str) -> str:
    """Numbers in which `mark` could be the decimal mark or set thousands apart."""
    return f"{_SIGN}{_LEADING}[{mark}][0-9]{{3}}"


NUMBER = (
    rf"'?{_SIGN}{_PLAIN}(?:(?:[eEdD]|{TIMES_TEN}){_SIGN}[0-9]+)?"
    rf"|{_SPACED}|{grouped('.')}|{grouped(',')}"
)
is_value = re.compile(f"{NUMBER}|{ANY_TIME}").fullmatch
is_missing = MISSING.__contains__
is_comment = re.compile(f"(?!{SHEET_ERROR}){COMMENT}").match
is_summary = re.compile(_SUMMARY).fullmatch
_is_unit = re.compile(rf"[(\[].*[)\]]|(?:in |/ ?)?{_UNITS}").fullmatch
_is_no_name = re.compile(rf"[(\[].*[)\]]|{_UNIT_WORD}").fullmatch  # m and T may be names

_NO_LETTERS = r"[\W\d_OleE]*"
_SPOILT = (
    # Digits with stray marks, O for 0, l for 1, and two more letters or a unit. 1/T is a name.
    rf"(?![0-9^]+ ?/ ?[^\W\d])(?:[^\w(\[#]{{0,2}}|[^\s\d=]{{1,2}}[0-9]*[.,])[0-9]{_NO_LETTERS}"
    rf"(?:(?:[^\W\d_OleE]{_NO_LETTERS}){{0,2}}|{_UNITS})",
    rf"{_SIGN}(?i:inf|infinity)|#[A-Z/0]+[!?]|.*{ROUNDED}",
    r"=(?:[-+(]*[0-9]|.*[A-Z]\$?[0-9]|.*[A-Z]{2}\().*",  # a formula, where =t is a name
)
# Meant as a number or a date, even if spoilt: 0.5O2, O.5, 12 V, <3, 1;2, inf. Not x1 or 2theta.
is_numberlike = re.compile("|".join([NUMBER, ANY_TIME, *_SPOILT])).fullmatch


def spelled(value: Any) -> str:
    """A value from a sheet or a DataFrame, as text that cannot be misread."""
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, Real) and not isinstance(value, int):
        text = repr(float(value)).removesuffix(".0")
        return text + "0" if re.fullmatch(doubtful("."), text) else text  # 1.2340 is never 1234
    return "" if value is None else " ".join(str(value).split())


def caseless(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def are_plainly_units(cells: list[str]) -> bool:
    """Most are in brackets or spelt out, or they repeat as names would not."""
    words = [cell for cell in cells if cell]
    repeated = len(set(words)) < len(words) and all(map(_is_unit, words))
    return repeated or 2 * sum(bool(_is_no_name(word)) for word in words) > len(words)


def may_be_units(cells: list[str]) -> bool:
    """Also true of a header like `m,T`, so it only decides between rows that could be headers."""
    words = [c for c in cells if any(map(str.isalnum, c)) and not re.fullmatch("(?i)units?:?", c)]
    return all(map(_is_unit, words)) or are_plainly_units(words)


def unit_in(name: str) -> str:
    """The s of `t (s)`, `t [s]`, `t / s` or `t in s`; otherwise nothing."""
    found = re.search(rf"(?:\((?:in )?([^:]+)\)|\[([^:]+)\]|(?:[^0-9]/ ?| in )({_UNITS}))$", name)
    return "".join(found.groups("")) if found else ""
