"""What release 0.1.0 stored must open in every later one. Never regenerate the archive.

These tests are about the formats. The archive's cases are of version 1 of `all-on-4`, so the model gets that version
here, whichever it has by now. `tests/solver/test_pinned_results.py` is what ties results to versions.
"""

import json
import zipfile
from pathlib import Path

import pytest
import xarray
from helpers import simulate

import osseo
from osseo.solver.models.all_on_4 import MODEL


@pytest.fixture
def stored(here, monkeypatch):
    """Unpack the archive, and return the numbers that release 0.1.0 read from it."""
    monkeypatch.setattr(MODEL, "version", "1")
    monkeypatch.setattr(MODEL, "post_version", "1")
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


def test_under_a_later_version_of_the_model_the_store_still_opens_but_no_case_is_reused(stored, monkeypatch):
    monkeypatch.setattr(MODEL, "version", "later")
    table = osseo.results("out")
    assert table[list(stored["results"])].to_dict("list") == stored["results"]
    assert osseo.dry_run("campaign.toml", "out").to_do >= 10
    with pytest.raises(osseo.InputError, match="has changed since this campaign ran"):
        osseo.export("out", "case.inp", case="1")


def test_a_run_moves_the_files_of_cases_into_subfolders_and_goes_on_using_them(stored, here):
    (old,) = here.glob("out/fields/*")
    content = old.read_bytes()
    case_id = old.stem
    for name in (f"work/{case_id}/log.txt", "work/cases.txt", "fields/case.vtu"):
        (here / "out" / name).parent.mkdir(exist_ok=True, parents=True)
        (here / "out" / name).write_text("kept")
    (here / "campaign.toml").write_text((here / "campaign.toml").read_text().replace("hdf5 = false", "hdf5 = true"))
    assert osseo.dry_run("campaign.toml", "out").to_do == 9  # the archive has only the first case's fields
    assert simulate().ok
    assert (osseo.open_store("out")["run_number"] == osseo.open_store("out")["run_number"].max()).sum() == 9
    assert not old.exists()
    assert (old.parent / case_id[:4] / old.name).read_bytes() == content
    for name in (f"work/{case_id[:4]}/{case_id}/log.txt", "work/cases.txt", "fields/case.vtu"):
        assert (here / "out" / name).read_text() == "kept"
    assert osseo.dry_run("campaign.toml", "out").to_do == 0


@pytest.mark.parametrize("group", [None, "mesh_checks", "superseded_1"])
def test_the_store_can_be_masked_and_written_as_netcdf(stored, group):
    store = osseo.open_store("out", group)
    store.where(store.status == "done", drop=True).to_netcdf("done.nc")
    assert xarray.load_dataset("done.nc").equals(store)


@pytest.mark.parametrize("folder", ["out", "xgboost", "mlp"])
def test_surrogates_predict_what_they_did(stored, folder):
    answer = osseo.predict(folder, stored["design"])
    expected = stored["predictions"][folder]
    assert answer["outputs"] == pytest.approx(expected["outputs"], rel=1e-7)
    assert answer["intervals"]["bone_strain"] == pytest.approx(expected["intervals"]["bone_strain"], rel=1e-7)
    assert answer["flag"] == expected["flag"]
