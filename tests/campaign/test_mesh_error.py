"""What a campaign and a sweep say of the mesh error, on users' meshes."""

import json

import gmsh
import pytest
from helpers import command
from mesh_files import block, nodes_and_elements

import osseo
from osseo.campaign.cli.converge import format_sweep
from osseo.campaign.stages.sweep import tabulate_values
from osseo.campaign.store.checks.mesh_error import FACETS, SINGULAR, mesh_errors
from osseo.campaign.store.zarr_store import Store
from osseo.solver.mesh.generate import session

CAMPAIGN = """
[model]
mesh = "{mesh}"
boxes = {{ root = [[0, -9, -9], [0, 9, 9]], tip = [[20, -9, -9], [20, 9, 9]] }}
materials.all = {{ modulus = 1000, poisson = 0.3 }}
supports = [{{ on = "root" }}]
loads = [{{ on = "tip", force = [10, 0, 0] }}, {{ on = "tip", force = [0, 0, 1], case = 2 }}]
outputs = {{ all = ["singular_max_stress"], root = ["displacement"] }}
[design]
method = "grid"
"""


def test_a_flat_faced_mesh_has_an_estimate_for_each_load_case(here):
    (here / "bar.inp").write_text(nodes_and_elements(block((20, 2, 2))) + "*Material, name=M\n")
    (here / "c.toml").write_text(CAMPAIGN.format(mesh="bar.inp"))
    assert command("run", "c.toml", "--out", "out", "--workers", 1).stderr.count("Ignored: materials") == 1
    table = mesh_errors(Store(here / "out")).set_index("output")
    value, finer = (osseo.open_store("out", *group)["max_displacement"].item() for group in [(), ("mesh_checks",)])
    limit = value + (finer - value) / (1 - 0.5**1.5)
    row = table.loc["max_displacement_by_load_case"]
    assert (row["worst_percent"], row["worst_at"]) == (pytest.approx(100 * (value / limit - 1)), "load case 2")
    assert table["worst_percent"]["root_displacement"] == 0
    assert table["remark"]["all_singular_max_stress"] == SINGULAR
    assert "The largest estimated mesh error is" in (here / "out/report.html").read_text()


def test_the_error_of_a_faceted_mesh_cannot_be_known(here):
    with session():
        gmsh.model.occ.addCylinder(0, 0, 0, 20, 0, 0, 2)
        gmsh.model.occ.synchronize()
        gmsh.option.setNumber("Mesh.MeshSizeMax", 2.5)
        gmsh.model.mesh.generate(3)
        gmsh.write("pin.msh")
    (here / "c.toml").write_text(CAMPAIGN.format(mesh="pin.msh"))
    assert command("run", "c.toml", "--out", "out", "--workers", 1).returncode == 0
    table = mesh_errors(Store(here / "out"))
    assert set(table["remark"]) == {FACETS}
    assert table["worst_percent"].isna().all()
    sweep = osseo.converge("c.toml", out="sweep", densities=[1, 0.5], workers=1, quiet=True)
    first = json.loads(sweep.estimates.to_json(orient="records"))[0]
    assert (first["settled"], first["remark"], first["gci_percent"]) == (True, FACETS, None)
    solved = Store(here / "sweep").read()
    case_numbers = {solved["variant_of"][0]: 1}
    entries = tabulate_values(solved, case_numbers, ["max_displacement_by_load_case"]).set_index("output")
    assert entries["value"]["max_displacement_by_load_case_2"].tolist() == solved["max_displacement"].tolist()
    assert "root_displacement has settled at zero" in format_sweep(sweep)
    for text in (format_sweep(sweep), *((here / name / "report.html").read_text() for name in ("out", "sweep"))):
        assert "The mesh error cannot be known" in text
        assert "largest estimated mesh error" not in text
