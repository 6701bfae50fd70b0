"""Cases that share a mesh share its file, no folder grows large, and xarray can work with the store."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import xarray
from helpers import function_campaign, simulate
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOHDF import vtkHDFReader

import osseo
from osseo.campaign.spec.ids import hashes
from osseo.campaign.store.files.case_files import field_files, mesh_file, work_folder
from osseo.solver.formats import fields

CAMPAIGN = """
[model]
name = "all-on-4"
[design]
method = "grid"
parameters = { cantilever_length = [8, 14], load_angle = [0, 5, 10, 15, 20] }
[mesh]
element = "tet4"
density = 4
check_cases = 0
"""


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    """A folder with a solved campaign of two meshes, which have five cases each."""
    folder = tmp_path_factory.mktemp("shared")
    (folder / "campaign.toml").write_text(CAMPAIGN)
    assert osseo.run(folder / "campaign.toml", folder / "out", until="simulate", workers=2, quiet=True).ok
    return folder


@pytest.fixture
def before(solved, here):
    """The store of a copy of that campaign in the working directory."""
    shutil.copytree(solved, here, dirs_exist_ok=True)
    return osseo.open_store("out")


def meshes():
    """Return the shared mesh files of the campaign in the working directory."""
    return sorted(Path("out/fields/meshes").glob("*/*"))


def assert_vtk_reads(path, case):
    reader = vtkHDFReader(file_name=str(path))
    reader.Update()
    grid = reader.GetOutput()
    assert (grid.GetNumberOfPoints(), grid.GetNumberOfCells()) == (case["nodes"], case["elements"])
    assert grid.GetBounds()[4:] == pytest.approx((0, 34))
    assert grid.GetCellData().GetArray("region").GetRange() == (0, 3)
    displacement = vtk_to_numpy(grid.GetPointData().GetArray("displacement"))
    assert np.linalg.norm(displacement, axis=1).max() == pytest.approx(case["max_displacement"].item())


def test_a_mesh_is_stored_once_and_vtk_finds_it_in_a_folder_that_was_moved(before):
    assert sorted(set(before["field_mesh"].values)) == [path.name for path in meshes()]
    assert len(meshes()) == 2
    for row in range(10):
        case = before.isel(case=row)
        assert_vtk_reads(field_files(Path("out"), case["case_id"].item())[0], case)


@pytest.mark.parametrize("name", ["case.vtkhdf", "case.hdf"])
def test_an_exported_case_needs_no_other_file(before, name):
    stored = fields.read(field_files(Path("out"), before["case_id"].values[2])[0])
    osseo.export("out", name, case="3")
    shutil.rmtree("out")
    assert_vtk_reads(name, before.isel(case=2))
    assert np.array_equal(fields.read(Path(name)).cell_data["stress"], stored.cell_data["stress"])
    assert Path(name).stat().st_size > before["field_bytes"][2]


def test_later_cases_link_to_the_mesh_that_is_there(before):
    stamps = [(path, path.stat().st_mtime_ns) for path in meshes()]
    Path("campaign.toml").write_text(CAMPAIGN.replace("20]", "20, 25]"))
    assert simulate().ok
    after = osseo.open_store("out")
    assert Counter(after["run_number"].values) == {1: 10, 2: 2}
    assert set(after["field_mesh"].values) == set(before["field_mesh"].values)
    assert [(path, path.stat().st_mtime_ns) for path in meshes()] == stamps


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 4
    path.write_bytes(content)


def replace_by_another_mesh(path):
    shutil.copy(meshes()[1], path)


@pytest.mark.parametrize("damage", [Path.unlink, flip_a_bit, replace_by_another_mesh])
def test_a_lost_or_damaged_mesh_gives_no_field_and_comes_back_with_one_solve(before, damage):
    mesh = meshes()[0]
    content = mesh.read_bytes()
    affected = before["field_mesh"].values == mesh.name
    damage(mesh)
    with pytest.raises(osseo.InputError, match="or the mesh that it links to"):
        osseo.export("out", "case.vtu", case=before["case_id"].values[affected][0])
    assert simulate().ok
    after = osseo.open_store("out")
    assert mesh.read_bytes() == content
    assert np.array_equal(after["run_number"] == 2, affected)
    assert (after["seconds_solve"][affected] > 0).sum() == 1
    assert after["bone_strain"].values == pytest.approx(before["bone_strain"].values, rel=1e-7)


def test_meshes_that_are_not_read_are_judged_by_their_sizes(before, monkeypatch):
    monkeypatch.setattr("osseo.campaign.stages.solving.reconcile.MESH_BYTES_READ", 0)
    assert osseo.dry_run("campaign.toml", "out").to_do == 0
    meshes()[0].write_bytes(meshes()[0].read_bytes()[:-1])
    assert osseo.dry_run("campaign.toml", "out").to_do == 5


def test_another_mesh_under_the_same_id_gets_a_file_of_its_own(before):
    first, other = (field_files(Path("out"), case_id)[0] for case_id in before["case_id"].values[[0, -1]])
    points = fields.read(first).mesh.points
    shared = fields.SharedMesh(mesh_file(Path("out"), before["mesh_id"].values[0]))
    for source in (first, other):
        fields.write(Path("out/fields/new.vtkhdf"), fields.read(source), shared)
    assert len(meshes()) == 3
    assert len(fields.read(Path("out/fields/new.vtkhdf")).mesh.points) == before["nodes"][-1] != len(points)
    assert np.array_equal(fields.read(first).mesh.points, points)


def test_a_million_cases_put_no_more_than_4096_entries_in_a_folder():
    ids = hashes("c", [], {"x": np.arange(1_000_000)}, ["x"])
    subfolders = Counter(work_folder(Path("out"), case_id).rpartition("/")[0] for case_id in ids)
    assert len(subfolders) <= 4096
    assert max(subfolders.values()) < 400
    folder = Path(work_folder(Path("out"), ids[0])).parent.name
    assert {path.parent for path in field_files(Path("out"), ids[0], vtu=True)} == {Path("out/fields", folder)}


def test_what_open_store_returns_can_be_masked_and_written_as_netcdf(here):
    function_campaign(here, "return {'area': x * y if x < 0.5 else 1 / 0}", cases=8)
    simulate()
    store = osseo.open_store("out")
    done = store.where(store.status == "done", drop=True)
    assert done["case_id"].values.tolist() == osseo.results("out")["case_id"].tolist()
    assert 0 < done.sizes["case"] < 8
    for dataset in (store, done):
        dataset.to_netcdf("all.nc")
        assert xarray.load_dataset("all.nc").equals(dataset)
    assert "numpy" in json.loads(xarray.load_dataset("all.nc").attrs["runs"])[0]["versions"]


def test_the_same_holds_with_dimensions_and_for_plain_xarray(before):
    before.to_netcdf("all.nc")
    assert xarray.load_dataset("all.nc").equals(before)
    assert xarray.load_dataset("all.nc")["bone_strain"].attrs["units"] == "microstrain"
    plain = xarray.open_zarr("out/results.zarr", chunks=None)
    done = plain.where((plain.status == "done") & (plain.load_angle > 0), drop=True)
    assert done.sizes["case"] == 8
    done.drop_attrs().to_netcdf("plain.nc")
    assert xarray.load_dataset("plain.nc")["case_id"].values.tolist() == done["case_id"].values.tolist()
