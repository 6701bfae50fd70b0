"""A campaign's own results, read back as a table and set beside a reference."""

import pandas as pd
import pytest
from helpers import function_campaign

import osseo
from osseo.campaign.tabular.results.columns import read_results

MODEL = "assert x != 2\nreturn {'area': x / 3 + y, 'Area': 0.0}"
DESIGN = 'method = "grid"\nparameters = { x = [1e-10, 2e-10, 2, 3], y = [0.1] }'
REFERENCE = '[reference]\ntable = "paper.csv"\ncolumns = { X = "gap", area = "A" }'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")
    function_campaign(folder, MODEL, design=DESIGN, more=REFERENCE)
    (folder / "paper.csv").write_text("gap (mm),A\n2e-10,20\n7,70\n3,30\n2,25\n")
    osseo.run(folder / "campaign.toml", folder / "out", workers=1, until="simulate", quiet=True)
    return folder


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_an_export_reads_back(folder, suffix):
    osseo.export(folder / "out", folder / f"export.{suffix}")
    table = read_results(folder / f"export.{suffix}", ["x"], ["area"], "group_id")
    assert table.inputs["x"].tolist() == [1e-10, 2e-10, 3]
    assert table.outputs["area"].tolist() == [x / 3 + 0.1 for x in (1e-10, 2e-10, 3)]


def test_reference_rows_meet_their_own_designs_and_the_others_are_counted(folder, caplog):
    osseo.run(folder / "campaign.toml", folder / "out", workers=1, until="simulate", quiet=True)
    pairs = pd.read_csv(folder / "out/tables/reference.csv")
    assert pairs["reference"].tolist() == [20, 30]
    assert pairs["solved"].tolist() == pytest.approx([0.1, 1.1])
    assert "2 of the 4 rows of the reference table match no solved design" in caplog.text
    assert "(rows 3 and 5)" in caplog.text
