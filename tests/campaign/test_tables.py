"""The basics of reading a table, and what a written one holds."""

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

from osseo import InputError
from osseo.campaign.tabular.read import read_table
from osseo.campaign.tabular.write import write_table

CLEAN = "bone,tip length,stress\nD2,1.5,1200.25\nD3,2,-0.004\n"
NAMES = ["bone", "tip_length", "stress"]


def read(path):
    table = read_table(path, NAMES)
    return [table.values(name).tolist() for name in NAMES]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ";").replace(".", ",").encode(),
        ("Résumé, µm\n\n" + CLEAN).encode("cp1252"),
        b"sep=;\nbone;tip length;stress\nD2;1,5;1.200,25\nD3;2;-4,0E-3\n",
        b'bone,tip length,stress\nD2,"1,5","1200,25"\nD3,2,"-0,004"',
        b'BONE , Tip Length ,Stress,\n\n D2 , 1.5 ,"1,200.25",\n,,,\n'
        b"# a note, with, many, commas, in, it\nD3,+2,\xe2\x88\x920.004,\n\n",
        b"# solver 1.0\n# bone,tip length,stress\nD2,1.5,1200.25\nbone,tip length,stress\nD3,2,-4.0D-03\n",
        b"bone   tip_length  stress\n  D2   1.5   1200.25\n  D3   2    -0.004\n",
        b",bone,tip length,stress\n0,D2,1.5,1200.25\n1,D3,2,-0.004\n",
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    assert read(tmp_path / "t.csv") == [["D2", "D3"], [1.5, 2], [1200.25, -0.004]]


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (
        ["Results"],
        [],
        [None, "Bone", "Tip length", "Stress"],
        [None, "D2", 1.5, 1200.25],
        [],
        [None, "D3", "2", -0.004],
    ):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == [["D2", "D3"], [1.5, 2], [1200.25, -0.004]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1.5", ""), "row 2, column 'tip length': the cell is empty"),
        (CLEAN.replace("-0.004", "failed"), "row 3, column 'stress': 'failed' is not a number"),
        (CLEAN.replace("-0.004", "inf"), "row 3, column 'stress': 'inf' is not a number"),
        ("stress,bone,tip length\n1,D2,1\n#N/A,D3,2\n", "row 3, column 'stress': '#N/A' is not a number"),
        (
            "bone;tip length;stress\nD2;1;1,200\nD3;2;3\n",
            "row 2, column 'stress': '1,200' may have a decimal mark or a thousands",
        ),
        (CLEAN.replace("1.5", "1,5"), "row 2: more cells than the header"),
        (CLEAN.replace("stress", "stres"), "did you mean 'stres'"),
        ("bone,tip length,stress,stress\nD2,1,2,3\n", "2 columns named 'stress'"),
        ("bone,tip length,stress\n", "no rows of data"),
        ("", "no rows of data"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, content, message):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@given(numbers=st.lists(st.floats(-1e30, 1e30, allow_subnormal=False), min_size=4, max_size=4))
def test_what_we_write_reads_back_and_text_stays_text(tmp_path_factory, suffix, numbers):
    path = tmp_path_factory.mktemp("t") / f"t.{suffix}"
    texts = ["=1+1", "@x", 'a,"b"', "{=A1}"]
    write_table(pd.DataFrame({"bone": texts, "tip length": numbers, "stress": 1.0}), path)
    assert read(path)[:2] == [texts, numbers]
    if suffix == "xlsx":
        assert {row[0].data_type for row in openpyxl.load_workbook(path).active} == {"s"}
    if suffix == "csv":
        assert pd.read_csv(path)["bone"][:2].tolist() == ["'=1+1", "'@x"]


def written_sheet(folder, columns):
    write_table(pd.DataFrame(columns), folder / "t.xlsx")
    return openpyxl.load_workbook(folder / "t.xlsx").active


@pytest.mark.parametrize(
    "text", ["=1+1", "#N/A", "007", "https://example.org", " two\nlines ", "<r>x</r>", "\x1b[31mred\r", "a_x0041_"]
)
def test_any_text_is_a_text_cell_in_a_sheet(tmp_path, text):
    cells = written_sheet(tmp_path, {text: [text]})["A"]
    assert [(cell.data_type, unescape(cell.value), cell.hyperlink) for cell in cells] == [("s", text, None)] * 2


def test_a_sheet_keeps_types_digits_and_gaps_under_a_frozen_header(tmp_path):
    columns = {"x": [0.1 + 0.2, None], "n": [1, 2], "on": [True, False], "note": [None, "a"]}
    sheet = written_sheet(tmp_path, columns)
    assert list(sheet.values) == [tuple(columns), (0.30000000000000004, 1, True, None), (None, 2, False, "a")]
    assert [cell.data_type for cell in sheet[2][:3]] == ["n", "n", "b"]
    assert (sheet.title, sheet.freeze_panes) == ("Sheet1", "A2")


def test_infinity_is_text_in_a_sheet(tmp_path):
    sheet = written_sheet(tmp_path, {"life": [float("inf"), float("-inf"), 1.5]})
    assert [cell.value for cell in sheet["A"]] == ["life", "inf", "-inf", 1.5]
