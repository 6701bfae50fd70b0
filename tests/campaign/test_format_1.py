"""What release 0.1.0 stored must open in every later one. Never regenerate the archive."""

import json
import zipfile
from pathlib import Path

import pytest

import osseo


@pytest.fixture
def stored(here):
    with zipfile.ZipFile(Path(__file__).with_name("format_1.zip")) as archive:
        archive.extractall()
    return json.loads((here / "expected.json").read_text())


def test_the_store_opens_whole_and_nothing_is_solved_again(stored):
    table = osseo.results("out")
    assert table[list(stored["results"])].to_dict("list") == stored["results"]
    assert osseo.open_store("out", "superseded_1").sizes["case"] == 2
    assert osseo.status("out").mesh_checks["done"] == 1
    assert osseo.dry_run("campaign.toml", "out").to_do == 0
    osseo.export("out", "case.inp", case="1")
    assert "*CLOAD" in Path("case.inp").read_text()
    assert "10 done" in osseo.report("out", quiet=True).read_text()


@pytest.mark.parametrize("folder", ["out", "xgboost", "mlp"])
def test_surrogates_predict_what_they_did(stored, folder):
    answer, expected = osseo.predict(folder, stored["design"]), stored["predictions"][folder]
    assert answer["outputs"] == pytest.approx(expected["outputs"], rel=1e-7)
    assert answer["intervals"]["bone_strain"] == pytest.approx(expected["intervals"]["bone_strain"], rel=1e-7)
    assert answer["flag"] == expected["flag"]
