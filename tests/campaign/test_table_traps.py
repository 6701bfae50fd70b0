"""Rows that look like results and are none, beside honest rows that look the same."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from osseo import InputError
from osseo.campaign.tabular.read import read_table
from osseo.campaign.tabular.results.columns import read_results


def study(seed=0):
    """Return 30 runs of a pin in bending, with its diameter d, length L and stress s."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"d": random.uniform(3, 6, 30).round(2), "L": random.uniform(8, 16, 30).round(1)})
    return frame.assign(s=(2037 * frame.L / frame.d**3).round(2))


RUNS = study()
STRESSES = RUNS.s.tolist()
CSV = RUNS.to_csv(index=False)
LABELLED = RUNS.rename(index="R{}".format).to_csv(index_label="run")
NUMBERED = RUNS.to_csv(index_label="run")
HEADER, *LINES = CSV.splitlines(keepends=True)
FIRST = "".join(LINES[:15])
SECOND = "".join(LINES[15:])


@pytest.fixture
def stresses(tmp_path):
    """Return a function that saves text or a data frame as a table of results, and reads its stresses."""

    def read(content, inputs=("d", "L")):
        (tmp_path / "t.csv").write_text(content if isinstance(content, str) else content.to_csv(index=False))
        return read_results(tmp_path / "t.csv", inputs, ["s"], None).outputs["s"].tolist()

    return read


def marked(name, first_four, others):
    """Return the runs with a further column, which sets the first four apart."""
    return RUNS.assign(**{name: [first_four] * 4 + [others] * 26})


def row(label, numbers):
    """Return a line of CSV. `label` is a list of its first cell, or is empty if the table has no labels."""
    return ",".join([*label, *(f"{number:.2f}" for number in numbers)]) + "\n"


@pytest.mark.parametrize(
    "marks",
    [
        ("status", False, True),
        ("status", "", "Done"),
        ("status", "failed", ""),
        ("Solution Status", "Failed", "Completed"),
        ("runStatus", "error", "no error"),
        ("Converged?", "no", "yes"),
        ("is_converged", 0, 1),
        ("converged", None, True),
        ("not converged", 1, 0),
        ("failed", True, False),
        ("failed", "x", ""),
        ("exit_code", 137, 0),
        ("returncode", -9.0, 0.0),
        ("error", "Negative Jacobian", ""),
        ("error", 1, 0),
    ],
)
def test_runs_marked_as_failed_are_left_out(stresses, tmp_path, marks):
    assert stresses(marked(*marks)) == STRESSES[4:]
    marked(*marks).to_parquet(tmp_path / "t.parquet")
    assert read_results(tmp_path / "t.parquet", ["d"], ["s"], None).outputs["s"].tolist() == STRESSES[4:]


@pytest.mark.parametrize(
    "marks",
    [
        ("status", 1, 0),
        ("status", 0, 1),
        ("exitflag", 0, 1),
        ("Status (0=ok)", 1, 0),
        ("Ende", "Failed", "Done"),
        ("status", "max iterations", "Done"),
        ("Status", "abgebrochen", "fertig"),
        ("failure", True, False),
        ("implant status", "failed", "ok"),
        ("notes", "did not converge", ""),
    ],
)
def test_an_unclear_status_is_refused(stresses, marks):
    with pytest.raises(InputError, match=f"row 2, column '{re.escape(marks[0])}': .* write 'done' or 'failed'"):
        stresses(marked(*marks))


@pytest.mark.parametrize(
    "marks",
    [
        ("error", 0.02, 0.5),
        ("error (%)", 1, 0),
        ("state", "healed", "fresh"),
        ("status", 0, 0),
        ("smoking status", 1, 0),
        ("implant_failed", True, False),
        ("finished", "2024-03-01", "2024-03-02"),
        ("notes", "screw failed", "ok"),
    ],
)
def test_other_columns_cost_no_run(stresses, marks):
    assert stresses(marked(*marks)) == STRESSES


def test_an_unclear_status_does_not_matter_where_the_outputs_agree_with_it(stresses):
    assert stresses(marked("status", 1, 0).assign(s=[None] * 4 + STRESSES[4:])) == STRESSES[4:]


@pytest.mark.parametrize(
    "content",
    [
        f"Material: Ti\n{HEADER}{FIRST}\nMaterial: PEEK\n{HEADER}{SECOND}",
        f"Material: Ti\n{HEADER}{FIRST}Material: PEEK\n{SECOND}",
        f"# Material = Ti\n{HEADER}{FIRST}# Material = PEEK\n{SECOND}",
        f"Material,Ti\n{HEADER}{FIRST}Material,PEEK\n{HEADER}{SECOND}",
        f"Ti\n{HEADER}{FIRST}\nPEEK\n{SECOND}",
        f"{HEADER}Ti,,\n{FIRST}PEEK,,\n{SECOND}",
        f"{HEADER}{FIRST}PEEK\n{HEADER}{SECOND}",
    ],
)
def test_blocks_under_different_titles_are_refused(stresses, content):
    with pytest.raises(InputError, match=r"row \d+: the title '.*PEEK' sets the rows below apart"):
        stresses(content)


def test_a_column_tells_blocks_apart_only_if_it_is_used(stresses):
    blocks = {"Ti": RUNS[:15], "PEEK": RUNS[15:]}
    content = "".join(f"Material: {name}\n{rows.assign(m=name).to_csv(index=False)}" for name, rows in blocks.items())
    assert stresses(content, ["d", "L", "m"]) == STRESSES
    with pytest.raises(InputError, match="row 18: the title"):
        stresses(content)


@pytest.mark.parametrize(
    "content",
    [
        f"Material: Ti\n{HEADER}{FIRST}\nMaterial: Ti\n{HEADER}{SECOND}",
        f"Sweep page 1\n{HEADER}{FIRST}\nSweep page 2\n{HEADER}{SECOND}",
        f"# Date: 1 May\n{HEADER}{FIRST}# Date: 2 May\n{HEADER}{SECOND}",
        f"Note: coarse\n{HEADER}{FIRST}Note: checked\n{SECOND}",
        CSV.replace(LINES[-1], HEADER + LINES[-1]),
        CSV.replace(LINES[-1], "# 1,2,3\n" + LINES[-1]),
        LABELLED.replace("R29", "\nR29"),
        NUMBERED.replace("\n29,", "\n\n29,"),
        LABELLED
        + row(["Mean"], RUNS.mean())
        + row(["SD"], RUNS.std())
        + row(["SEM"], RUNS.sem())
        + row(["CV %"], 100 * RUNS.std() / RUNS.mean()),
        LABELLED + row(["Mean"], RUNS.mean()) + row(["SE"], RUNS.sem()),
    ],
    ids=itertools.count(),
)
def test_pages_gaps_and_known_summaries_cost_no_run(stresses, content):
    assert stresses(content) == STRESSES


@pytest.mark.parametrize(
    ("content", "number"),
    [
        (LABELLED + row(["Mean"], RUNS.mean()) + row(["Q1"], RUNS.quantile(0.25)), 33),
        (NUMBERED + row(["Mean"], RUNS.mean()) + row(["Skew"], RUNS.skew()) + row(["SD"], RUNS.std()), 33),
        (LABELLED + row(["Skew"], RUNS.skew()), 32),
        (NUMBERED + row([""], RUNS.skew()), 32),
        (CSV + "\n" + row([], RUNS.skew()), 33),
        (CSV + row([], RUNS.mean()), 32),
        (CSV + row([], RUNS.mean()) + row([], RUNS.std()), 32),
    ],
    ids=itertools.count(),
)
def test_a_row_that_may_be_a_summary_is_refused(stresses, content, number):
    with pytest.raises(InputError, match=f"row {number}: this may be a run or"):
        stresses(content)


def test_a_centre_point_is_a_run(tmp_path):
    (tmp_path / "t.csv").write_text("d,L\n3,8\n3,16\n6,8\n6,16\n4.5,12\n")
    assert read_table(tmp_path / "t.csv").numbers("d").tolist() == [3, 3, 6, 6, 4.5]


@pytest.mark.parametrize(("sign", "placeholder"), [(-1, -9999), (1, -1), (1, 9999999), (1, -999.9), (-1, 99999)])
def test_placeholders_are_left_out(stresses, sign, placeholder):
    results = [sign * stress for stress in STRESSES[3:]]
    assert stresses(RUNS.assign(s=[placeholder] * 3 + results)) == results


@pytest.mark.parametrize(("scale", "number"), [(0.1, 999), (1, 1e10), (-20, -9999)])
def test_a_number_that_may_be_a_placeholder_is_refused_until_it_is_rewritten(stresses, scale, number):
    count = 1 if number == 999 else 3
    results = [round(scale * stress, 2) for stress in STRESSES[count:]]
    with pytest.raises(InputError, match=r"row 2, column 's': .* may be a result or stand for a failed") as error:
        stresses(RUNS.assign(s=[number] * count + results))
    advised = float(str(error.value).split(" as ")[-1].split()[0])
    assert stresses(RUNS.assign(s=[advised] * count + results)) == pytest.approx([number] * count + results)


@pytest.mark.parametrize(
    "results",
    [
        np.arange(-1, 29),
        np.arange(30) * 1.5 - 1,
        np.arange(970, 1000),
        np.resize([-1, 1], 30),
        np.maximum(np.linspace(-2, 1, 30), -1).round(2),
        np.minimum(np.geomspace(1e3, 1e8, 30), 1e7).round(),
        [999, *STRESSES[1:]],
    ],
)
def test_honest_results_that_look_like_placeholders_stay(stresses, results):
    assert stresses(RUNS.assign(s=results)) == list(results)


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from([1, -1]), st.sampled_from([-1, -9999, 9999, 9999999]))
def test_a_placeholder_is_never_learned(tmp_path_factory, seed, sign, placeholder):
    frame = study(seed)
    path = tmp_path_factory.mktemp("t") / "t.csv"
    results = (frame.s[3:] * (1 if placeholder == -1 else sign)).tolist()
    frame.assign(s=[placeholder] * 3 + results).to_csv(path, index=False)
    try:
        assert read_results(path, ["d", "L"], ["s"], None).outputs["s"].tolist() == results
    except InputError as error:
        assert "row 2, column 's'" in str(error)


def test_labels_among_numbers_are_refused_with_advice_that_works(stresses, tmp_path):
    with pytest.raises(InputError, match=r"row 4, column 'grade': '2a' .* start every one with a letter"):
        stresses(RUNS.assign(grade=["1", "2", "2a"] * 10), ["grade"])
    stresses(RUNS.assign(grade=["G1", "G2", "G2a"] * 10), ["grade"])
    assert read_results(tmp_path / "t.csv", ["grade"], ["s"], None).inputs["grade"][:3].tolist() == ["G1", "G2", "G2a"]
