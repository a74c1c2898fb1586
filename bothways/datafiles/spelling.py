"""How cells are spelled. Python's `re` and Arrow's RE2 read these patterns alike."""

import re

MINUSES = "−–—‐‑‒﹣－"
GAPS = " \u00a0\u202f\u2009'’"  # between groups of three digits
_SIGN = f"[-+{MINUSES}]?"
_PLAIN = r"(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)"
_LEADING = "[1-9][0-9]{0,2}"
TIMES_TEN = r" ?[x×*·] ?10\^"
SPACED = rf"{_SIGN}{_LEADING}(?:[{GAPS}][0-9]{{3}})+(?:[.,][0-9]+)?"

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

COMMENT_MARKS = ("#", "%", "//", "!")
COMMENT = f"(?:{'|'.join(COMMENT_MARKS)})"
# A row that starts with "#N/A" or "#DIV/0!" is a spreadsheet's data, not a comment.
SHEET_ERROR = r"#(?:N/A|NV|[A-Z/0]+[!?])"
# In a workbook's cell that must not be used, this stands between its text and the reason.
FAULT = "\0"

SUMMARY = (
    r"(?i:(?:grand |sub)?totals?|sum|summe|gesamt|σ|mean|average|avg|median|mittel(?:wert)?"
    r"|moyenne|somme|suma|promedio|sd|std|st\.? ?dev|std\.? ?dev|standard (?:deviation|error))"
    r"(?:[ .:=(].{0,30})?"
)


def grouped(mark: str) -> str:
    """Numbers with thousands set apart, which show that the decimal mark is `mark`."""
    group = f"(?:[{'.,'.replace(mark, '')}][0-9]{{3}})"
    return f"{_SIGN}{_LEADING}(?:{group}+[{mark}][0-9]+|{group}{{2,}})"


def doubtful(mark: str) -> str:
    """Numbers in which `mark` could be the decimal mark or set thousands apart."""
    return f"{_SIGN}{_LEADING}[{mark}][0-9]{{3}}"


NUMBER = (
    rf"'?{_SIGN}{_PLAIN}(?:(?:[eEdD]|{TIMES_TEN}){_SIGN}[0-9]+)?"
    rf"|{SPACED}|{grouped('.')}|{grouped(',')}"
)
is_value = re.compile(f"{NUMBER}|{ANY_TIME}").fullmatch
is_missing = MISSING.__contains__
is_comment = re.compile(f"(?!{SHEET_ERROR}){COMMENT}").match
is_summary = re.compile(SUMMARY).fullmatch

# Meant as a number, if spoilt: 0.5O2, O.5, 12 V, <3, inf, =2*A3. Not a name: x1, 1/T, 2theta, =t.
_spoilt = re.compile(
    rf"[^0-9\s]{{0,2}}[0-9]*[.,][0-9]\S{{0,12}}"
    rf"|[<>~$€£(]?{_SIGN}[0-9][0-9.,]{{0,30}} ?[^0-9\s/;]{{0,2}}[0-9.,]{{0,30}}"
    rf"|{_SIGN}[0-9.,]{{1,30}} ?(?:±|\+/?-) ?[0-9.,]{{1,30}}"
    rf"|{_SIGN}(?i:inf|infinity)|#[A-Z/0]+[!?]"
    r"|=(?:[-+(]*[0-9$].*|[A-Z]+[0-9]+[-+*/^].*|[A-Z]{2,}\(.*)"
).fullmatch


def is_meant_as_value(cell: str) -> bool:
    return bool(is_value(cell) or _spoilt(cell) or FAULT in cell)


def is_garbled(cell: str) -> bool:
    """Digits with stray marks, O for 0, l for 1 or one other letter. Not O2, x10 or 1/T."""
    letters = [c for c in cell if c.isalpha() and c not in "Ol"]
    like_a_name = re.fullmatch(r"[^\W\d][\w ]*|[^\W\dOl].*|.*/ ?[^\W\dOl].*|[(\[].*[)\]]", cell)
    return any(map(str.isdigit, cell)) and len(letters) < 2 and not like_a_name


def has_numbers(row: list[str]) -> bool:
    """Also true of numbers that a wrong separator has left in one cell."""
    text = "".join(row)
    digits, letters = sum(map(str.isdigit, text)), sum(map(str.isalpha, text))
    return digits > 2 * letters or any(is_meant_as_value(c) or is_garbled(c) for c in row)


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
is_unit = re.compile(rf"[(\[].*[)\]]|(?:in |/ ?)?{_UNITS}").fullmatch
is_plainly_unit = re.compile(rf"[(\[].*[)\]]|{_UNIT_WORD}").fullmatch  # m and T may be names


def unit_in(name: str) -> str:
    """The s of `t (s)`, `t [s]`, `t / s` or `t in s`; otherwise nothing."""
    found = re.search(rf"(?:\((?:in )?([^:]+)\)|\[([^:]+)\]|(?:[^0-9]/ ?| in )({_UNITS}))$", name)
    return "".join(found.groups("")) if found else ""
