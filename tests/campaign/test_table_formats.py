"""Tables as programs write them and as people type them."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from osseo import InputError
from osseo.campaign.tabular.read import read_table
from osseo.campaign.tabular.results.columns import read_results
from osseo.campaign.tabular.table import UserTable
from osseo.campaign.tabular.units import same_unit

NAMES = ["width", "length", "stress"]
RUNS = [[3, 8, 146], [3.5, 12, 159.5], [4, 9, -158], [4.5, 13, 171]]
ROWS = "3,8,146\n3.5,12,159.5\n4,9,-158\n4.5,13,171\n"
CSV = "width,length,stress\n" + ROWS
NUMBERED = "run,width,length,stress\n1,3,8,146\n2,3.5,12,159.5\n3,4,9,-158\n4,4.5,13,171\n"
LABELLED = "run,width,length,stress\na,3,8,146\nb,3.5,12,159.5\nc,4,9,-158\nd,4.5,13,171\n"
FRAME = pd.DataFrame(RUNS, columns=NAMES)

FORMATS = {
    "dakota": """\
%eval_id interface          width         length         stress
1            NO_ID              3              8            146
2            NO_ID            3.5             12          159.5
3            NO_ID              4              9           -158
4            NO_ID            4.5             13            171
""",
    "dakota out of line": """\
%eval_id interface      width length stress
1         0              3     8      146
2         0            3.5     12      159.5
3         0              4   9      -158
4         0            4.5     13      171
""",
    "comsol csv": '% Model,pin.mph\n% Date,"Jul 30 2021, 09:29"\n% Nodes,4\n% width (mm),length (mm),stress (MPa)\n'
    + ROWS,
    "comsol csv with commas in brackets": "% width,f(x, y) (m^2),length,stress\n"
    "3,0,8,146\n3.5,0,12,159.5\n4,0,9,-158\n4.5,0,13,171\n",
    "comsol text": """\
% Model:              pin.mph
% Version:            COMSOL 6.1.0.357
% Table:              Table 1 - Point Evaluation 1
% width (mm)             length (mm)              Strain, xx (1), Point: (0, 1) stress (MPa)
3                        8                        1e-3                          146
3.5                      12                       2e-3                          159.5
4                        9                        3e-3                          -158
4.5                      13                       4e-3                          171
""",
    "workbench": "# \n# 12/16/2021 15:18:38\n# The parameters defined in the project are:\n"
    "# ,P7 - stress [MPa],P1 - width [mm],P2 - length [mm]\n#\n"
    "# The following header line defines the name of the columns by reference to the parameters.\n"
    "Name,P1,P2,P7\nDP 0,3,8,146\nDP 1,3.5,12,159.5\nDP 2,4,9,-158\nDP 3,4.5,13,171\n",
    "workbench table": "Name\tP1 - width\tP2 - length\tP3 - stress\nUnits\tmm\tmm\tMPa\n"
    "DP 0\t3\t8\t146\nDP 1\t3.5\t12\t159.5\nDP 2\t4\t9\t-158\nDP 3\t4.5\t13\t171\n",
    "apdl": """\
 PRINT U    NODAL SOLUTION PER NODE

  ***** POST1 NODAL DEGREE OF FREEDOM LISTING *****

  LOAD STEP=     1  SUBSTEP=     1
   TIME=    1.0000      LOAD CASE=   0

    NODE       WIDTH        LENGTH       STRESS
       1  0.30000E+001 0.80000E+001 0.14600E+003
       2  0.35000E+001 0.12000E+002 0.15950E+003

  ***** POST1 NODAL DEGREE OF FREEDOM LISTING *****

  LOAD STEP=     1  SUBSTEP=     1
   TIME=    1.0000      LOAD CASE=   0

    NODE       WIDTH        LENGTH       STRESS
       3  0.40000E+001 0.90000E+001-0.15800E+003
       4  0.45000E+001 0.13000E+002 0.17100E+003

 MAXIMUM ABSOLUTE VALUES
 NODE          4            4            4
 VALUE   0.45000E+001 0.13000E+002 0.17100E+003
""",
    "abaqus": """\
********************************************************************************
Field Output Report, written Mon Dec  8 03:10:22 2025

Source 1
---------

   ODB: pin.odb
   Frame: Increment      1: Step Time =    1.000

Output sorted by column "Element Label".

   Element Label             Int           width          length          stress
                              Pt          @Loc 1          @Loc 1          @Loc 1
--------------------------------------------------------------------------------
               1               1              3.              8.            146.
               2               1             3.5             12.           159.5
               3               1              4.              9.       -158.E+00
               4               1             4.5             13.            171.


  Minimum                                     3.              8.       -158.E+00
      At Element                               1               1               3

          Int Pt                               1               1               1
  Maximum                                    4.5             13.            171.
      At Element                               4               4               4

          Int Pt                               1               1               1
           Total                             15.             42.           318.5
""",
    "savetxt": "# made by sweep.py\n# width length stress\n"
    + "".join(" ".join(f"{value:.18e}" for value in run) + "\n" for run in RUNS),
    "savetxt joined": "# width length stress\n3 8 146\n3.5 12 159.5\n# width length stress\n4 9 -158\n4.5 13 171\n",
    "R write.table": '"width" "length" "stress"\n"1" 3 8 146\n"2" 3.5 12 159.5\n"3" 4 9 -158\n"4" 4.5 13 171\n',
    "R with tabs": '"width"\t"length"\t"stress"\n"1"\t3\t8\t146\n"2"\t3.5\t12\t159.5\n'
    '"3"\t4\t9\t-158\n"4"\t4.5\t13\t171\n',
    "R write.csv2": '"";"width";"length";"stress"\n"1";3;8;146\n"2";3,5;12;159,5\n"3";4;9;-158\n"4";4,5;13;171\n',
    "pandas to_string": FRAME.to_string(),
    "matlab display": """\
    width    length    stress
    _____    ______    ______

       3        8        146
     3.5       12      159.5
       4        9       -158
     4.5       13        171
""",
    "markdown": "| width | length | stress |\n|---|:--:|--:|\n"
    + "".join(f"| {width} | {length} | {stress} |\n" for width, length, stress in RUNS),
    "words and gaps in line": """\
material    note      width  length  stress
Ti alloy              3      8       146
Zirconia    rerun     3.5    12      159.5
Co Cr Mo              4      9       -158
PEEK                  4.5    13      171
""",
    "tabs to line up": "width\t\tlength\tstress\n3\t8\t146\n3.5\t12\t159.5\n4\t9\t-158\n4.5\t13\t171\n",
    "units below": "width,length,stress\n[mm],(mm),N/mm²\n" + ROWS,
    "no units below": "width,length,stress\n-,-,-\n" + ROWS,
    "fenced": f"```csv\n{CSV}```\n",
    "units below spaces": "width length stress\nmm mm MPa\n" + ROWS.replace(",", " "),
    "units in cells": "width,length,stress\n3 mm,8,146\n3.5 mm,12,159.5\n4 mm,9,-158\n4.5mm,13,171\n",
    "title with the names": "Effect of width and length on stress\n\n" + CSV,
    "settings above": "length,11\nsolver,direct\n\n" + CSV,
    "remarks": CSV.replace("4,9", "Second batch\n# 9,9,9\n#9.5,9,9\n4,9") + "\nChecked by AB, on Monday\n",
    "remarks at the ends": CSV.replace("146", "146  # coarse, redo").replace("171", "171,looks odd"),
    "remark with a line break": 'width,length,stress,note\n3,8,146,"one,\ntwo"\n'
    '3.5,12,159.5,5" nail\n4,9,-158\n4.5,13,171,',
    "total": NUMBERED + "Total,15,42,318.5\n",
    "total under labels": LABELLED + "Mean,3.75,10.5,79.6\nSD,0.65,2.4,158.7\n",
    "total with no label": CSV + "15,42,318.5\n",
    "mean with no label": NUMBERED + ",3.75,10.5,79.625\n",
    "summaries with unknown labels": NUMBERED + "Среднее,3.75,10.5,79.625\nS,0.645,2.38,158.7\n",
    "mean in a phrase": LABELLED + "Mean of all runs,3.75,10.5,79.625\n",
    "pandas describe": pd.concat([FRAME, FRAME.describe()]).to_csv(),
    "a level named total": LABELLED.replace("b,", "total,").replace("d,", "total,"),
    "subtotals": LABELLED.replace("c,", "Ti total,6.5,20,305.5\nc,") + "Zr total,8.5,22,13\nGrand Total,15,42,318.5\n",
}


def save(folder, content, name="t.txt"):
    (folder / name).write_text(content)
    return folder / name


def workbook(folder, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def runs(path):
    table = read_table(path, NAMES)
    return np.column_stack([table.numbers(name) for name in NAMES]).tolist()


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_its_runs_and_nothing_else(tmp_path, name):
    assert runs(save(tmp_path, FORMATS[name])) == RUNS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("width,length,stress,mass\n3,8,146,1\n5,170,16\n4,9,158,2\n", "row 3: fewer cells"),
        ("width,length,stress,mass,state\n3,8,146,1,ok\n5,170,16,ok\n4,9,158,2,ok\n", "row 3: fewer cells"),
        ("width length stress mass\n3 8 146 1\n5 170 16\n4 9 158 2\n", "row 3: fewer cells"),
        ("width,length,stress,note\n3,8,146,\n3,5,12,159,\n4,9,158,\n", "row 3: more cells"),
        ("width,length,Strain, xx,stress,mass\n3,8,1,146,2\n", "the header has 6 names"),
        ("width length stress\n1 3 8 146\n2 3.5 12 159\n", "the names do not line up"),
        (CSV + "\nlength,width,stress\n8,3,146\n", "row 7: a second table"),
        (CSV + "# length,width,stress\n8,3,146\n", "row 6: a second table"),
        (CSV + "width (m),length (m),stress (Pa)\n8,3,146\n", "row 6: a second table"),
        ("# width length stress\n3 8 146\n# length width stress\n8 3 146\n", "row 3: a second table"),
        ('width,length,stress,note\n3,8,146,"\n4,9,158,x\n5,9,170,"\n', "row 2: a quote opens"),
        (LABELLED + "Total,1,2,3\n", "row 6: 'Total' looks like a summary"),
        (NUMBERED + "#5,5,10,170\n", "row 6: '#5' may be a label or start a comment"),
        (CSV.replace("3.5", "3.5 cm").replace("3,", "3 mm,", 1), "'3.5 cm' is not in mm"),
        ("width (mm),width (in),length,stress\n1,2,3,4\n", "could be 'width \\(mm\\)' or 'width \\(in\\)'"),
        ("width;length;stress\n1.200;8;146\n13.700;9;150\n", "may have a decimal mark or a thousands"),
        (CSV.replace("146", "85.5+1.2i"), "is not a number"),
        (ROWS, "has no header"),
        ("width,length,stress (min),stress (max)\n1,2,3,4\n", "could be 'stress \\(min\\)' or"),
        (FRAME.to_string(max_rows=2), "row 3: the dots stand for rows"),
        (CSV + "\n3.75,10.5,79.625\n", "row 7: this may be a run or the mean"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        runs(save(tmp_path, content))


def test_whatever_is_skipped_is_counted(tmp_path, caplog):
    runs(save(tmp_path, "Sweep\n" + NUMBERED + "# 5,1,1,1\nsee the notes\nTotal,15,42,318.5\n"))
    assert "1 above the header (row 1); 1 of comment (row 7); 1 of remarks (row 8); 1 of summary (row 9)" in caplog.text


@pytest.mark.parametrize(
    "labels", [["#14", "#19", "molar"], ["#1", "#2", "#3"], ["min", "mean", "max"], ["2D4", "NA", "x"]]
)
@pytest.mark.parametrize("separator", [",", " ", "     "])
def test_labels_are_neither_comments_nor_summaries(tmp_path, labels, separator):
    lines = [f"tooth{separator}x", *(f"{label}{separator}{x}" for x, label in enumerate(labels))]
    assert read_table(save(tmp_path, "\n".join(lines)), ["tooth", "x"]).values("tooth").tolist() == labels


def test_a_last_run_that_is_the_sum_of_the_others_by_chance_stays(tmp_path):
    table = read_table(save(tmp_path, "load,stress\n50,5\n100,10\n150,15\n200,20\n500,50\n"), ["load", "stress"])
    assert table.numbers("load").tolist() == [50, 100, 150, 200, 500]


def test_a_blank_cell_in_aligned_columns_stays_in_its_column(tmp_path):
    path = save(tmp_path, "width   length   stress   mass\n3       8        146      9\n5       10                16\n")
    with pytest.raises(InputError, match="row 3, column 'stress': the cell is empty"):
        runs(path)
    assert read_table(path, ["mass"]).numbers("mass").tolist() == [9, 16]


def test_a_column_without_a_name_is_mentioned(tmp_path, caplog):
    assert read_table(save(tmp_path, "x,,y\n1,2,3\n"), ["x", "y"]).numbers("y") == 3
    assert "ignored columns that have no name (number 2)" in caplog.text


def test_units_are_kept_and_said(tmp_path, caplog):
    table = read_table(save(tmp_path, "width [mm],length,stress,n\n,cm,,-\n1,2,3 MPa,4\n"), [*NAMES, "n"])
    assert [table.unit(name) for name in table.names] == ["mm", "cm", "MPa", ""]
    assert "width in mm, length in cm" in caplog.text
    assert not read_table(save(tmp_path, "width (m),stress (max)\n1,2\n"), ["width (mm)", "stress"]).has("width (mm)")
    assert [same_unit(*pair) for pair in [("N/mm²", "MPa"), ("um", "µm"), ("mPa", "MPa")]] == [True, True, False]


def test_names_that_differ_by_case_stay_apart(tmp_path):
    both = read_table(save(tmp_path, "d (mm),D (mm)\n1,2\n"), ["D", "d"])
    assert (both.numbers("D"), both.numbers("d")) == (2, 1)
    lower_only = read_table(save(tmp_path, "d,x\n1,2\n"), ["D", "d"])
    assert (lower_only.has("D"), lower_only.has("d")) == (False, True)
    with pytest.raises(InputError, match="row 3: fewer cells"):
        read_table(save(tmp_path, "x,D,d\n1,2,3\n4,6\n"), ["x", "D"])


def test_an_unused_column_does_not_decide_the_decimal_mark(tmp_path):
    path = save(tmp_path, 'teeth,x\n"36,37",4.100\n"36,37",3.250\n')
    assert read_table(path, ["x"]).numbers("x").tolist() == [4.1, 3.25]
    table = read_table(save(tmp_path, "x;y\n1,250;0,5\n2,750;1\n"), ["x", "y"])
    assert table.numbers("x").tolist() == [1.25, 2.75]


def test_typed_cells_stay_typed(tmp_path):
    day = datetime.datetime(2024, 3, 1)
    rows = [["x", "mixed", "coated", "day", "ratio"], [4.125, 4.125, True, day, "#DIV/0!"], [3, "2,5", False, day, 1]]
    frame = pd.DataFrame({"x": [4.125, 3], "coated": [True, False], "day": day})
    frame.to_parquet(tmp_path / "t.parquet")
    for path in (workbook(tmp_path, *rows), tmp_path / "t.parquet"):
        table = read_table(path, ["x", "mixed", "coated"])
        assert table.values("x").tolist() == [4.125, 3]
        assert table.text("x").tolist() == ["4.125", "3"]
        assert table.values("coated").tolist() == ["True", "False"]
        assert table.cells["day"].tolist() == [day, day]
        for name in ("coated", "day"):
            with pytest.raises(InputError, match="is not a number"):
                table.numbers(name)
    assert read_table(tmp_path / "t.xlsx", ["mixed"]).numbers("mixed").tolist() == [4.125, 2.5]


def test_cells_shown_in_percent_are_fractions(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path, ["porosity (%)", "x"], [0.3, 1]))
    book.active["A2"].number_format = "0%"
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", ["porosity"])
    assert (table.numbers("porosity"), table.unit("porosity")) == (0.3, "fraction")


def test_a_table_can_be_made_of_text(tmp_path):
    table = UserTable(tmp_path, pd.DataFrame([{"x": "1.250", "on": "True"}, {"x": "2", "on": "False"}]))
    assert [table.values(name).tolist() for name in table.names] == [[1.25, 2], ["True", "False"]]


def results(path, inputs=("x",), outputs=("y",)):
    return read_results(path, inputs, outputs, None)


@pytest.mark.parametrize(
    "cell", ["", "NaN", "-nan(ind)", "NA", "#N/A", "#DIV/0!", "failed", "not converged", "inf", "*****", "-", "-9999"]
)
def test_failed_runs_are_left_out_with_a_count(tmp_path, caplog, cell):
    table = results(save(tmp_path, f"x,y\n1,10\n2,{cell}\n3,30\n"))
    assert (table.inputs["x"].tolist(), table.outputs["y"].tolist()) == ([1, 3], [10, 30])
    assert table.failed["x"].tolist() == [2]
    assert "left out 1 of 3 runs" in caplog.text
    assert "(row 3)" in caplog.text


def test_a_status_column_is_respected(tmp_path):
    table = results(save(tmp_path, "x,y,status\n1,10,done\n2,0,failed\n3,,pending\n4,,rejected\n5,50,done\n"))
    assert (table.inputs["x"].tolist(), table.failed["x"].tolist()) == ([1, 5], [2, 4])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,10\n2,2O\n", "row 3, column 'y': '2O' is not a number"),
        ("x,y\n1,10\n,20\n", "row 3, column 'x': the cell is empty"),
        ("x,y\n1,10\nNaN,20\nNaN,30\n", "row 3, column 'x': 'NaN' is not a number"),
        ("x,y\n1,\n2,\n", "no run with results"),
        ("x,y\nTi,1\nti,2\n", "'ti' differs from 'Ti' only in letter case"),
        ("x,y\nCo Cr,1\nCoCr,2\n", "'CoCr' differs from 'Co Cr'"),
        ("x,y,status\n1,1,intact\n2,2,failed\n", "'intact' is no known status"),
    ],
)
def test_a_mistake_is_no_failed_run(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        results(save(tmp_path, content))


def test_booleans_become_two_levels(tmp_path):
    table = results(save(tmp_path, "x,y\nTRUE,1\nfalse,2\nWAHR,3\n0,4\n"))
    assert table.inputs["x"].tolist() == ["True", "False", "True", "False"]


def test_a_name_with_a_comma_comes_in_pieces(tmp_path):
    path = save(tmp_path, 'x,"Stress, peak (MPa)"\n1,2\n')
    assert results(path, outputs=["Stress", "peak (MPa)"]).units == {"x": "", "Stress, peak (MPa)": "MPa"}
    assert results(path, outputs=["Stress", "peak"]).units == {"x": "", "Stress, peak": "MPa"}


def test_workbench_columns_answer_to_their_numbers_too(tmp_path):
    table = results(save(tmp_path, FORMATS["workbench"]), ["P1"], ["P7"])
    assert table.outputs["P7"].tolist() == [run[2] for run in RUNS]
