import numpy as np
import pytest

from bothways.datafiles import read_table


def columns_of(path):
    names = ["col1", "col2", "col3"] if path.stem == "no-header" else ["t", "U", "dU"]
    chosen = read_table(path).select(names)
    chosen.require(names[2], chosen.values[names[2]] > 0, "sigma must be positive")
    return chosen, np.column_stack([chosen.values[name] for name in names])


def test_every_form_gives_the_clean_files_numbers(shared):
    folder = shared / "files" / "read"
    clean = np.loadtxt(folder / "clean.csv", delimiter=",", skiprows=1)
    for path in folder.iterdir():
        chosen, numbers = columns_of(path)
        assert np.array_equal(numbers, clean), path.name
        assert chosen.left_out == ((6,) if path.stem == "one-row-incomplete" else ())


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("day-first.csv", 1),
        ("month-first-with-am-pm.csv", 3600),
        ("month-names.csv", 1),
        ("names-then-units-as-words.csv", 0.5),
        ("zero-bytes.txt", 0.5),
    ],
)
def test_instruments_give_the_same_points(shared, name, step):
    clean = np.loadtxt(shared / "files" / "read" / "clean.csv", delimiter=",", skiprows=1)
    chosen, numbers = columns_of(shared / "files" / "instruments" / name)
    assert list(chosen.labels.values()) == ["t", "U", "dU"]
    assert np.array_equal(numbers, clean * [2 * step, 1, 1])


@pytest.mark.parametrize(
    ("stem", "cause"),
    [
        ("decimal-commas-and-comma-separator", "row 2 .* 5 cells.*commas"),
        ("header-only", "no rows of data"),
        ("point-or-thousands", 'row 5 of column "t" .* 1.5 or 1500'),
        ("same-name-twice", '"U" is ambiguous'),
        ("typo-in-a-number", 'row 6 of column "U" is "0.5O2"'),
        ("zero-error", 'sigma must be positive, but row 2 of column "dU" is 0'),
    ],
)
def test_refusals_name_the_cause(shared, stem, cause):
    with pytest.raises(ValueError, match=cause):
        columns_of(shared / "files" / "refuse" / f"{stem}.csv")


def test_nist_files_are_read_as_they_are(shared):
    paths = list((shared / "reference").glob("nist-*/*.dat"))
    assert paths
    for path in paths:
        table = read_table(path)
        lines = path.read_text().splitlines()
        assert table.columns == tuple(lines[59].split()[1:]), path.name
        numbers = np.column_stack(list(table.select(table.columns).values.values()))
        assert np.array_equal(numbers, np.loadtxt(lines[60:])), path.name
