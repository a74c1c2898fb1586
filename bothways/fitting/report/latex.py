"""Tables as LaTeX that needs no package. Numbers are set as mathematics, and all else as text."""

import re
import unicodedata
from collections.abc import Sequence

from bothways.results import Table
from bothways.results.display import printable

SIGNS = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    # After \\, a star or a bracket would be read as its argument, and hyphens would join.
    **{sign: f"{{{sign}}}" for sign in "*[]-"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    '"': "''",
    **{sign: f"${sign}$" for sign in "<>|"},
    **{"−": "$-$", "≤": r"$\leq$", "≥": r"$\geq$", "∞": r"$\infty$", "∝": r"$\propto$"},
    **{"ς": r"$\varsigma$", "ϑ": r"$\vartheta$", "ϕ": r"$\phi$", "ϵ": r"$\epsilon$"},
}
GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (\w+)")
# TeX has no command for the Greek letters that look like Latin ones.
LOOKALIKES = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
NUMBER = r"-?(?:∞|\d[\d.]*)"
VALUE = re.compile(
    rf"\(?{NUMBER}(?: ± {NUMBER}| \+{NUMBER} {NUMBER})\)?(?:e-?\d+)?|{NUMBER}(?:e[-+]?\d+)?"
)


def tabular(table: Table, caption: str, warnings: Sequence[str] = ()) -> str:
    """The `caption` is a comment to adapt. Each warning is a row, so that it cannot be missed."""
    count = len(table.header)
    rows = [
        [*map(text, row[: table.keys]), *map(_numbers, row[table.keys :])] for row in table.rows
    ]
    return "\n".join(
        [
            f"% {text(caption)}",
            rf"\begin{{tabular}}{{{'l' * table.keys}{'c' * (count - table.keys)}}}",
            r"\hline",
            " & ".join(map(text, table.header)) + r" \\",
            r"\hline",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\hline",
            *(rf"\multicolumn{{{count}}}{{p{{0.7\linewidth}}}}{{{text(w)}}} \\" for w in warnings),
            "\\end{tabular}\n",
        ]
    )


def text(words: str) -> str:
    return "".join(map(_character, printable(words)))


def _character(own: str) -> str:
    if own in SIGNS or own in LOOKALIKES:
        return (SIGNS | LOOKALIKES)[own]
    if own in "₀₁₂₃₄₅₆₇₈₉⁰⁴⁵⁶⁷⁸⁹":
        return f"${'_' if own >= '₀' else '^'}{unicodedata.digit(own)}$"
    greek = GREEK.fullmatch(unicodedata.name(own, ""))
    if greek and ("α" <= own <= "ω" or "Α" <= own <= "Ω"):
        name = greek[2].replace("LAMDA", "LAMBDA")
        return f"$\\{name.lower() if greek[1] == 'SMALL' else name.capitalize()}$"
    return own


def _numbers(cell: str) -> str:
    """A cell that holds no user's name."""
    words, values = VALUE.split(cell), [_maths(own) for own in VALUE.findall(cell)]
    return "".join(text(own) + value for own, value in zip(words, [*values, ""], strict=True))


def _maths(value: str) -> str:
    value = re.sub(rf" (\+{NUMBER}) ({NUMBER})", r"^{\1}_{\2}", value)
    value = re.sub(r"e([-+]?\d+)", lambda power: rf" \times 10^{{{int(power[1])}}}", value)
    return "$" + value.replace("±", r"\pm").replace("∞", r"\infty") + "$"
