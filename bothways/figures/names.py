"""Which quantities a figure shows, from what the user calls them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np

from bothways.errors import InputError
from bothways.results.names import variable_of
from bothways.results.rounding import listed

type Labelled = dict[str, str]  # a name by position -> the name to show, by coordinate if any


def labelled(names: Sequence[str], labels: Mapping[str, str]) -> Labelled:
    return {name: labels.get(name, name) for name in names}


@dataclass(frozen=True)
class Names:
    """`usual` are shown unless others are asked for. `find_more` gives the Deterministics."""

    usual: Labelled
    find_more: Callable[[], Labelled] = dict
    hint: str = ""

    @cached_property
    def _every(self) -> Labelled:
        return self.usual | self.find_more() | self.usual

    def one(self, name: str | int) -> tuple[str, str]:
        """One element's name by position, and the name to show."""
        first, *more = self._elements(name).items()
        if more:
            raise InputError(f"{name} has several elements: name one, such as {first[1]}")
        return first

    def some(self, wanted: Sequence[str] | None, most: int) -> tuple[Labelled, str | None]:
        """The names to draw, and a caption if that leaves some out: scalars, then a spread."""
        if wanted is not None:
            wanted = (
                list(wanted) if np.iterable(wanted) and not isinstance(wanted, str) else [wanted]
            )
            if not wanted:
                raise InputError("names must hold at least one name")
            return dict(pair for name in wanted for pair in self._elements(name).items()), None
        if len(self.usual) <= most:
            return self.usual, None
        chosen = [name for name in self.usual if "[" not in name][:most]
        rest = [name for name in self.usual if "[" in name]
        chosen += [rest[i] for i in np.linspace(0, len(rest) - 1, most - len(chosen)).astype(int)]
        shown = {name: label for name, label in self.usual.items() if name in chosen}
        return shown, f"{most} of {len(self.usual):,} parameters"

    def _elements(self, name: object) -> Labelled:
        if isinstance(name, Integral):
            if not -len(self.usual) <= int(name) < len(self.usual):
                only = listed(list(self.usual.values()))
                raise InputError(f"there is no parameter at place {name}; there is only {only}")
            return dict([list(self.usual.items())[int(name)]])
        if not isinstance(name, str):
            example = next(iter(self.usual.values()))
            raise InputError(
                f"a name must be text such as {example!r}, not a {type(name).__name__}"
            )
        if found := _matches(self.usual, name) or _matches(self._every, name):
            return found
        known = listed(list(self._every.values()), most=12)
        raise InputError(f"there is no parameter {name!r}; there are {known}{self.hint}")


def _matches(known: Labelled, name: str) -> Labelled:
    if name in known:
        return {name: known[name]}
    key = name.replace(" ", "")
    return {
        own: label
        for own, label in known.items()
        if key in (spelling.replace(" ", "") for spelling in (own, label, variable_of(own)))
    }
