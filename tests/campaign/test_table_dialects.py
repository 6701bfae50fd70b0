"""A random table, written in a random dialect, reads back as it was or is refused."""

import csv
import io
from dataclasses import dataclass

import pytest
from hypothesis import assume, event, given, settings
from hypothesis import strategies as st

from osseo import InputError
from osseo.campaign.tabular.results.columns import read_results

NAMES = ["width", "D", "d", "tip length", "Stress, peak", "x_1", "P2", "load"]
LEVELS = ["Ti", "Co Cr", "D2", "#19", "#3", "max", "mean", "none", "Ti-6Al-4V", "type 2", "über"]


@dataclass
class Table:
    names: list[str]
    rows: list[list]
    """A level, then numbers. The output is the last but one, and None where the run failed."""


def like_placeholder(number):
    return "999" in str(number) or number in (-1, -9, -99, 1e6)


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=3, max_size=5, unique=True))
    scale = 10 ** draw(st.integers(0, 4))
    number = st.integers(1 - 10**6, 10**7 - 1).filter(lambda whole: not like_placeholder(whole / scale))
    rows = []
    for position in range(draw(st.integers(3, 9))):
        row = [draw(st.sampled_from(LEVELS)), *(draw(number) / scale for _ in names)]
        if position > 1 and draw(st.integers(0, 7)) == 0:
            row[-2] = None
        rows.append(row)
    return Table(["material", *names], rows)


@dataclass
class Dialect:
    """A way to write a table as text."""

    layout: str
    style: str
    decimal_comma: bool
    mark: str
    units: str
    title: str
    failed: str
    total: bool
    remark: str


dialects = st.builds(
    Dialect,
    layout=st.sampled_from([",", ";", "\t", "|", "quoted", "spaces", "left", "right"]),
    style=st.sampled_from(["{!r}", "{:.12g}", "{:.12e}", "{:.4f}", "{:,.4f}", "{:,.12g}"]),
    decimal_comma=st.booleans(),
    mark=st.sampled_from(["", "", "# ", "% ", "%"]),
    units=st.sampled_from(["", "", "name", "row"]),
    title=st.sampled_from(["", "Results of the sweep\n\n", "# width, load\n# 2 cores\n", "% Nodes,12\n"]),
    failed=st.sampled_from(["", "NaN", "failed", "#N/A"]),
    total=st.booleans(),
    remark=st.sampled_from(["", "", "# second batch, 3 runs", "checked by hand"]),
)


def write(table, dialect):
    """Return the text of a table in a dialect."""

    def cell(value):
        if value is None:
            return dialect.failed
        if isinstance(value, str):
            return value
        text = dialect.style.format(value)
        return text.translate(str.maketrans(".,", ",.")) if dialect.decimal_comma else text

    header = [table.names[0], *(f"{name} (mm)" if dialect.units == "name" else name for name in table.names[1:])]
    rows = [header]
    if dialect.units == "row":
        rows.append(["-", *["mm"] * (len(header) - 1)])
    rows += [list(map(cell, row)) for row in table.rows]
    if dialect.total:
        columns = list(zip(*table.rows, strict=True))[1:]
        rows.append(["Total", *(cell(round(float(sum(filter(None, column))), 4)) for column in columns)])
    if dialect.layout in ("left", "right"):
        pad = str.ljust if dialect.layout == "left" else str.rjust
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(pad, row, widths)) for row in rows]
        lines[1:] = [" " * len(dialect.mark) + line for line in lines[1:]]
    else:
        separator = {"quoted": ",", "spaces": " "}.get(dialect.layout, dialect.layout)
        quoting = csv.QUOTE_ALL if dialect.layout == "quoted" else csv.QUOTE_MINIMAL
        file = io.StringIO()
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)
        lines = file.getvalue().splitlines()
    lines.insert(3, dialect.remark)
    return dialect.title + dialect.mark + "\n".join(lines)


def assert_reads_back(folder, table, dialect):
    (folder / "t.txt").write_text(write(table, dialect))
    *inputs, output, _ = table.names
    found = read_results(folder / "t.txt", inputs, [output], None)
    columns = [values.tolist() for values in (found.inputs | found.outputs).values()]
    assert [list(row) for row in zip(*columns, strict=True)] == [row[:-1] for row in table.rows if row[-2] is not None]
    assert found.failed[inputs[1]].tolist() == [row[1] for row in table.rows if row[-2] is None]
    assert found.units[output] == ("mm" if dialect.units else "")


def shows_its_decimal_mark(table, dialect):
    """Return whether the text can only be read in one way. A whole number written as 1.200 is a valid decimal too."""
    if not (dialect.style == "{:,.12g}" and dialect.decimal_comma):
        return True
    hundredths = [round(100 * row[1], 6) for row in table.rows]
    return any(number.is_integer() and number % 100 for number in hundredths)  # one or two decimals


@settings(max_examples=300)
@given(tables(), dialects)
def test_any_dialect_reads_back_or_is_refused(tmp_path_factory, table, dialect):
    assume(shows_its_decimal_mark(table, dialect))
    try:
        assert_reads_back(tmp_path_factory.mktemp("t"), table, dialect)
    except InputError:
        event("refused")


@pytest.mark.parametrize("layout", [",", ";", "\t", "quoted", "left", "right"])
@settings(max_examples=25)
@given(tables(), dialects)
def test_a_plain_table_is_never_refused(tmp_path_factory, layout, table, dialect):
    dialect.layout = layout
    dialect.style = "{:.4f}"
    for row in table.rows:
        row[0] = {"max": "Zr", "mean": "PEEK"}.get(row[0], row[0])
    assert_reads_back(tmp_path_factory.mktemp("t"), table, dialect)
