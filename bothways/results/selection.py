"""Which quantities a table shows, when there are too many for all."""

from collections.abc import Sequence

from bothways.results.names import variable_of

MOST_ROWS = 20
MOST_SCALARS = 40
# A vector that is cut short keeps this many elements.
FIRST_FEW = 3
# A longer Deterministic has an element for each observation, as a rule, and is cut short.
SHORT_DERIVED = 8
# Each element's interval costs refits, so longer ones than this are computed only by name.
LONGEST_DERIVED = 100


def by_variable_name(names: Sequence[str]) -> dict[str, list[str]]:
    variables: dict[str, list[str]] = {}
    for name in names:
        variables.setdefault(variable_of(name), []).append(name)
    return variables


def short_derived(names: Sequence[str]) -> list[str]:
    """The elements of those Deterministics that are quoted with the parameters."""
    variables = by_variable_name(names).values()
    return [name for own in variables if len(own) <= LONGEST_DERIVED for name in own]


def choose(
    parameters: Sequence[str], derived: Sequence[str] = ()
) -> tuple[list[str], dict[str, int]]:
    """The names to show, and how many elements of each variable are left out.

    Long vectors come last. If not all fit, scalars come first and then ever longer vectors.
    """
    free, others = by_variable_name(parameters), by_variable_name(derived)
    wanted = free | {
        variable: own if len(own) <= SHORT_DERIVED else own[: FIRST_FEW * bool(short_derived(own))]
        for variable, own in others.items()
    }
    every = free | others
    roomy = sum(map(len, wanted.values())) <= MOST_ROWS
    short = SHORT_DERIVED if roomy else 1
    order = sorted(wanted, key=lambda variable: max(len(every[variable]), short))
    shown: list[str] = []
    left_out = {}
    for variable in order:
        own = wanted[variable]
        if len(shown) >= MOST_SCALARS:
            own = []
        elif len(shown) + len(own) > MOST_ROWS and len(own) > SHORT_DERIVED:
            own = own[: max(FIRST_FEW, MOST_ROWS // 2 - len(shown))]
        shown += own
        if rest := len(every[variable]) - len(own):
            left_out[variable] = rest
    return shown, left_out
