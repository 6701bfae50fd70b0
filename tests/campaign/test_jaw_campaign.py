"""A real All-on-4 campaign, from the file to every kind of result."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray
from helpers import JAW, command
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersGeneral import vtkCellDerivatives
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter
from vtkmodules.vtkIOHDF import vtkHDFReader
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

import osseo


@pytest.fixture
def rerun(jaw, here):
    """Runs a changed campaign file on a copy of the finished folder, and returns the store."""
    shutil.copytree(jaw, here / "out")

    def run(*changes, **options):
        text = JAW
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        (here / "jaw.toml").write_text(text)
        assert osseo.run("jaw.toml", "out", quiet=True, **{"until": "simulate"} | options).status.ok
        return osseo.open_store("out").load()

    return run


def test_xarray_opens_the_store_with_units_and_provenance(jaw):
    store = xarray.open_zarr(jaw / "results.zarr")
    assert dict(store.sizes) == {"case": 10, "implant": 4}
    assert set(store["status"].values) == {"done"}
    assert sorted(store["role"].values) == ["development"] * 8 + ["held-out"] * 2
    assert store["bone_strain"].attrs["units"] == "microstrain"
    assert np.array_equal(store["strain_by_implant"].max("implant"), store["peri_implant_strain"])
    assert store["residual"].max() <= 1e-8
    assert store["imbalance_percent"].max() <= 1e-6
    assert store["seconds_solve"].min() > 0
    assert "gmsh" in store.attrs["runs"][0]["versions"]


def test_the_store_has_what_a_single_solve_gives(jaw):
    row = osseo.results(jaw).iloc[100]
    values = [f"{name}={row[name]}" for name in ("bone_quality", "cantilever_length", "load")]
    single = json.loads(command("solve", jaw.parent / "jaw.toml", *values, "--json").stdout)
    assert single["seconds"].keys() == {"mesh", "assemble", "solve", "post"}
    assert single["mesh"]["nodes"] == row["nodes"]
    for name in ("max_displacement", "peri_implant_strain", "paper_cortical_stress"):
        assert single["outputs"][name] == pytest.approx(row[name], rel=1e-7)


@pytest.mark.parametrize(
    ("suffix", "read"), [("csv", pd.read_csv), ("parquet", pd.read_parquet), ("xlsx", pd.read_excel)]
)
def test_export_has_every_load_level_tied_to_its_geometry(jaw, here, suffix, read):
    assert command("export", jaw, f"all.{suffix}").returncode == 0
    table = read(f"all.{suffix}")
    assert len(table) == 710
    for _, rows in table.groupby("group_id"):
        assert rows["load"].tolist() == list(range(25, 380, 5))
        assert rows["role"].nunique() == rows["case_id"].nunique() == 1
        assert np.ptp(rows["strain_by_implant_4"] / rows["load"]) < 1e-12


@pytest.mark.parametrize(("suffix", "reader"), [("vtkhdf", vtkHDFReader), ("vtu", vtkXMLUnstructuredGridReader)])
def test_vtk_reads_the_fields_with_the_right_values(jaw, suffix, reader):
    case = osseo.open_store(jaw).isel(case=3)
    source = reader(file_name=str(next(jaw.glob(f"fields/*/{case['case_id'].item()}.{suffix}"))))
    source.Update()
    grid = source.GetOutput()
    assert (grid.GetNumberOfPoints(), grid.GetNumberOfCells()) == (case["nodes"], case["elements"])
    displacement = vtk_to_numpy(grid.GetPointData().GetArray("displacement"))
    assert np.linalg.norm(displacement, axis=1).max() == pytest.approx(case["max_displacement"].item())
    cell = {
        name: vtk_to_numpy(grid.GetCellData().GetArray(name)) for name in ("region", "stress", "strain", "von_mises")
    }
    cortical = cell["region"] == 0
    assert np.percentile(cell["von_mises"][cortical], 95) == pytest.approx(
        case["paper_cortical_stress"].item(), rel=1e-6
    )
    rounding = 2 * 2**-11 if suffix == "vtkhdf" else 1e-5
    assert cell["stress"][cortical, 3:] == pytest.approx(13_700 / 1.3 * cell["strain"][cortical, 3:], rel=rounding)
    # VTK's own strain from the displacements shows that nodes and components are in its order.
    # It is the value at the centre, and ours the mean, so they differ a little in curved elements.
    grid.GetPointData().SetActiveVectors("displacement")
    derived = vtkCellDerivatives(input_data=grid)
    derived.SetTensorModeToComputeStrain()
    sizes = vtkCellSizeFilter(input_connection=derived.GetOutputPort())
    sizes.Update()
    theirs = vtk_to_numpy(sizes.GetOutput().GetCellData().GetArray("Strain"))[:, [0, 4, 8, 1, 5, 2]]
    assert np.median(np.abs(theirs - cell["strain"]).max(axis=1) / np.abs(theirs).max(axis=1)) < 0.05
    assert vtk_to_numpy(sizes.GetOutput().GetCellData().GetArray("Volume")).sum() == pytest.approx(25_700, rel=0.02)


def test_the_summary_and_metrics_put_mesh_error_beside_surrogate_error(jaw):
    metrics = json.loads((jaw / "surrogate/metrics.json").read_text())
    assert (metrics["cases"], metrics["development_groups"], metrics["held_out_groups"], len(metrics["outputs"])) == (
        10,
        8,
        2,
        7,
    )
    assert (
        -20 < metrics["outputs"]["max_displacement"]["mesh_error"]["worst_percent"] < -1
    )  # coarse meshes are too stiff
    assert "mesh error %" in (jaw.parent / "stdout").read_text()
    finer = osseo.open_store(jaw, "mesh_checks")
    assert finer["size_factor"].item() == 1.625
    assert finer["case_id"].item() not in set(osseo.results(jaw)["case_id"])


def test_predict_is_near_a_solve_and_proportional_to_the_load(jaw):
    low, high = (
        json.loads(command("predict", jaw, "bone_quality=d4", "cantilever_length=12", f"load={load}", "--json").stdout)
        for load in (100, 300)
    )
    solved = osseo.solve("all-on-4", {"bone_quality": "D4", "cantilever_length": 12, "load": 100}, density=2.5)
    assert low["outputs"]["bone_strain"] == pytest.approx(solved.outputs["bone_strain"], rel=0.1)
    assert high["outputs"] == pytest.approx({name: 3 * value for name, value in low["outputs"].items()})
    assert low["outside"] == []


def test_a_second_run_starts_no_worker_and_writes_nothing(rerun, here, monkeypatch):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in here.glob("out/[rfs]*/**/*")}

    before = stamps()
    monkeypatch.setattr("osseo.cluster.connect.open_pool", None)
    rerun(until=None)
    osseo.train("out", quiet=True)
    rerun(("[mesh]", '[solver]\nmethod = "auto"\n[mesh]'), ("density = 2.5", 'density = "2.5"'), until=None)
    assert stamps() == before


def test_settings_outside_the_solution_solve_nothing(rerun, monkeypatch):
    monkeypatch.setattr("osseo.cluster.connect.open_pool", None)
    store = rerun(
        ("step = 5", "step = 50"), ("repeats = 1", "repeats = 2"), ("[mesh]", '[solver]\nmethod = "direct"\n[mesh]')
    )
    assert set(store["run_number"].values) == {1}
    assert len(osseo.results("out")) == 80


@pytest.mark.parametrize("fields", ["vtu = true", "hdf5 = false"])
def test_another_load_is_scaled_and_never_solved(rerun, jaw, fields):
    before = osseo.open_store(jaw)
    after = rerun(("[design.scale]", "load = 300\n[design.scale]"), ("vtu = true", fields))
    assert after["bone_strain"].values == pytest.approx(2 * before["bone_strain"].values, rel=1e-9)
    assert ((after["seconds_solve"] == 0) | (after["run_number"] == 1)).all()


def test_damaged_and_deleted_fields_come_back_and_growth_solves_only_new_cases(rerun, jaw, here):
    before = osseo.open_store(jaw)
    files = [here / "out/fields" / case_id[:4] / f"{case_id}.vtkhdf" for case_id in before["case_id"].values]
    files[0].unlink()
    files[1].write_bytes(files[1].read_bytes()[:5000])
    files[2].with_suffix(".vtu").write_text("")
    after = rerun(("cases = 10", "cases = 11"))
    assert after["run_number"].values.tolist() == [2, 2, 2] + [1] * 7 + [2]
    assert after["seconds_solve"][2] == 0
    assert after["bone_strain"].values[:10] == pytest.approx(before["bone_strain"].values, rel=1e-7)
    assert after["role"].values[:10].tolist() == before["role"].values.tolist()
    assert [file.stat().st_size for file in files] == before["field_bytes"].values.tolist()


def test_new_post_processing_recomputes_outputs_from_fields(rerun, jaw, here, monkeypatch):
    monkeypatch.setattr("osseo.solver.models.all_on_4.MODEL.post_version", "next", raising=False)
    after = rerun(("check_cases = 1", "check_cases = 0"))
    assert set(after["post_version"].values) == {"next"}
    assert (after["seconds_solve"] == 0).all()
    assert after["bone_strain"].values == pytest.approx(osseo.open_store(jaw)["bone_strain"].values, rel=1e-9)
    assert not (here / "out/surrogate").exists()


def test_a_sweep_gives_the_table_and_figure_and_reuses_its_solves(here):
    arguments = "converge", "all-on-4", "bone_quality=D4", "--element", "tet4"
    assert "too few meshes" in command(*arguments, "--densities", "3,2").stdout
    sweep = json.loads(command(*arguments, "--densities", "3,production,2", "--json").stdout)
    rows = [row for row in sweep["values"] if row["output"] == "max_displacement"]
    assert [row["size_factor"] for row in rows] == [3, 2, 1]
    assert rows[0]["value"] < rows[1]["value"] < rows[2]["value"]
    assert rows[1]["change_percent"] == pytest.approx(100 * (rows[1]["value"] - rows[0]["value"]) / rows[2]["value"])
    assert len(sweep["estimates"]) == 7
    folder = here / "runs/all-on-4-convergence"
    assert osseo.open_store(folder)["run_number"].values.tolist() == [1, 1, 2]
    assert (folder / "figures/convergence.pdf").stat().st_size > 5000
    assert "convergence sweep" in command("train", folder).stderr
