"""From the files to the rows of each fit: one set, one for each group, or all groups together."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from bothways.datafiles import DataTable, Selection, read_table
from bothways.datafiles.wording import quoted
from bothways.errors import InputError
from bothways.fitting.choosing import choose_columns
from bothways.fitting.columns import Columns
from bothways.fitting.errors import Errors, read_errors
from bothways.fitting.expressions import with_expressions
from bothways.fitting.options import Options
from bothways.fitting.rows import MAX_GROUPS, Places, groups_of, only, outside, unwanted_rows
from bothways.formula.tree import GROUP
from bothways.results.display import printable


@dataclass(frozen=True, eq=False)
class Source:
    """`label` tells it from the others, and `name` is what messages call it, if not its path."""

    label: str
    content: Any
    name: str | None

    @property
    def called(self) -> str:
        is_path = isinstance(self.content, str | os.PathLike)
        return self.name or (os.fsdecode(self.content) if is_path else self.label)


@dataclass(frozen=True, eq=False)
class Dataset:
    """All that one fit needs of the data. `sources` name the files."""

    sources: tuple[str, ...]
    columns: Columns
    errors: Errors


def sources_of(given: Any, name: str | None) -> list[Source]:
    """One table, a list of them, or a mapping from labels to them."""
    if isinstance(given, Mapping):
        found = [Source(str(label), own, str(label)) for label, own in given.items()]
    elif isinstance(given, list | tuple):
        paths = [os.fsdecode(own) if isinstance(own, str | os.PathLike) else "" for own in given]
        stems = [Path(path).stem or str(i) for i, path in enumerate(paths, 1)]
        labels = stems if len(set(stems)) == len(stems) else paths
        found = [
            Source(label, own, None if path else f"table {label}")
            for label, own, path in zip(labels, given, paths, strict=True)
        ]
    else:
        return [Source("", given, name)]
    if not 0 < len(found) <= MAX_GROUPS:
        raise InputError(f"give from 1 to {MAX_GROUPS:,} tables, not {len(found):,}")
    if len({own.label for own in found}) < len(found):
        raise InputError("the same table is given twice")
    return found


def each_dataset(
    sources: list[Source], options: Options
) -> Iterator[tuple[str, Callable[[], Dataset]]]:
    """The label of each file or group, and what makes its data. That call may refuse them."""
    for source in sources:
        try:
            sheet = Sheet(source, options, sources)
        except InputError as error:
            if len(sources) == 1:
                raise
            yield source.label, partial(_refuse, error)
            continue
        order = np.argsort(sheet.group, kind="stable")
        firsts = np.searchsorted(sheet.group[order], np.arange(len(sheet.labels) + 1))
        for label, first, last in zip(sheet.labels, firsts, firsts[1:], strict=False):
            yield label, partial(sheet.dataset, order[first:last])


def shared_dataset(sources: list[Source], options: Options) -> Dataset:
    """All files and groups as one set, in which GROUP tells them apart."""
    if len(sources) == 1 and options.by is None:
        raise InputError("--share needs several data sets: give several files, or --by COLUMN")
    if len(sources) > 1 and options.cov is not None:
        raise InputError("--cov is for the rows of one file: put the files in one, and use --by")
    parts, labels = [], list[str]()
    for source in sources:
        try:
            sheet = Sheet(source, options, sources)
            parts.append(sheet.dataset(np.arange(len(sheet.group)), first_group=len(labels)))
        except InputError as error:
            named = len(sources) == 1 or source.called in str(error)
            raise (error if named else InputError(f"in {source.called}, {error}")) from None
        labels += sheet.labels
    # These become part of the parameters' names, which PyMC and netCDF restrict.
    names = tuple(re.sub(r"[/\[\]`]|::", "_", printable(label)) for label in labels)
    first = parts[0].columns
    for own in parts:
        if own.columns.inputs.keys() != first.inputs.keys() or len(
            own.columns.selection.values
        ) != len(first.selection.values):
            raise InputError(f"{own.sources[0]} and {parts[0].sources[0]} have different columns")
    omitted = [own.columns.omitted for own in parts if own.columns.omitted is not None]
    columns = replace(
        first,
        selection=_joined(first.selection, [own.columns.selection for own in parts]),
        omitted=_joined(first.selection, omitted) if omitted else None,
        groups=names,
        by=", ".join(["file"] * (len(sources) > 1) + [options.by] * (options.by is not None)),  # type: ignore[list-item]
    )
    counts = np.bincount(columns.selection.values[GROUP].astype(int), minlength=len(names))
    if not counts.all() or len(set(names)) < len(names):
        why = (
            f"{quoted(names[counts.argmin()])} has no row with values"
            if not counts.all()
            else "two have names too alike"
        )
        raise InputError(f"the groups cannot be fitted together, since {why}")
    errors = parts[0].errors if len(parts) == 1 else read_errors(options, sheet.table, columns)
    return Dataset(tuple(own.sources[0] for own in parts), columns, errors)


class Sheet:
    """One table with the options applied. `group` counts each row's through `labels`, or is −1."""

    def __init__(self, source: Source, options: Options, every: list[Source]) -> None:
        self.options = options
        self.table: DataTable = read_table(
            source.content,
            sheet=options.sheet,
            name=source.name,
            header_row=options.header_row,
            date_format=options.date_format,
        )
        self.choice = choose_columns(self.table, options)
        self.reasons = unwanted_rows(self.table, options, [own.called for own in (source, *every)])
        self.wanted = np.ones(len(self.table.cells), dtype=bool)
        for rows, _ in self.reasons:
            self.wanted &= ~rows
        if not self.wanted.any():
            raise InputError(f"no row is left in which {' and '.join(options.where)} holds")
        if (events := options.events) is not None:
            beyond, kept = np.zeros_like(self.wanted), np.flatnonzero(self.wanted)
            beyond[kept], why = outside(
                only(self.table, kept), self.choice.axes[self.choice.y], events
            )
            self.reasons += [(beyond, why)] * bool(beyond.any())
            self.wanted &= ~beyond
            if not self.wanted.any():
                raise InputError(f"every event is {why}")
        self.group, self.labels = np.zeros(len(self.wanted), dtype=np.intp), [source.label]
        if options.by is not None:
            self.group, labels = groups_of(self.table, options.by, self.wanted)
            self.labels = [f"{source.label} {own}" if len(every) > 1 else own for own in labels]
            if (none := self.wanted & (self.group < 0)).any():
                self.reasons.append((none, f"where column {quoted(options.by)} has no value"))
                self.wanted &= ~none

    @cached_property
    def whole(self) -> Selection | None:
        """None if a cell cannot be read, since that may be in a row which a fit does not use."""
        try:
            return with_expressions(self.table.select(self.choice.read), self.choice.axes)
        except InputError:
            if not self.reasons and self.options.by is None:
                raise
            return None

    def dataset(self, places: Places, first_group: int | None = None) -> Dataset:
        """Of the rows at these places. With `first_group`, they are numbered by group from it."""
        rows, used = self.table.cells.index.to_numpy()[places], places[self.wanted[places]]
        omitted = None
        if self.whole is None:
            part = only(self.table, used).select(self.choice.read)
            selection = replace(part, places=used[part.places], total=len(self.wanted))
            selection = with_expressions(selection, self.choice.axes)
        elif len(used) == len(self.wanted):
            selection = self.whole
        else:
            selection = self.whole.at(used)
            if len(used) < len(places):
                omitted = self.whole.at(places[~self.wanted[places] & (self.group[places] >= 0)])
        if not selection.n:
            raise InputError(f"no row that is left has a value in each of the {selection.subject}")
        mine = rows[self.wanted[places]]
        gaps = [(own[np.isin(own, mine)], why) for own, why in selection.skipped if len(own)]
        skipped = [(rows[unwanted[places]], why) for unwanted, why in self.reasons]
        selection = replace(selection, skipped=(*skipped, *gaps))
        omitted = omitted if omitted is not None and omitted.n else None
        if first_group is not None:
            selection = self._numbered(selection, first_group)
            omitted = omitted and self._numbered(omitted, first_group)
        columns = Columns(choice=self.choice, selection=selection, omitted=omitted)
        columns.require_usable(self.options.poisson)
        return Dataset((self.table.name,), columns, read_errors(self.options, self.table, columns))

    def _numbered(self, selection: Selection, first: int) -> Selection:
        group = first + self.group[selection.places].astype(float)
        return replace(selection, values={**selection.values, GROUP: group})


def _joined(like: Selection, parts: list[Selection]) -> Selection:
    """One after another. Their columns go by position, since headers may differ."""
    if len(parts) == 1 and list(parts[0].values) == list(like.values):
        return parts[0]
    columns = zip(*(own.values.values() for own in parts), strict=True)
    return replace(
        like,
        values=dict(zip(like.values, map(np.concatenate, columns), strict=True)),
        rows=np.concatenate([own.rows for own in parts]),
        places=np.arange(total := sum(own.n for own in parts)),
        total=total,
        subject=f"{len(parts)} tables",
        skipped=(),
        remarks=tuple(note for own in parts for note in own.notes),
    )


def _refuse(error: InputError) -> Dataset:
    raise error
