"""The model `all-on-4`: its accuracy, its geometry, and the work that its cases share."""

from dataclasses import replace
from math import cos, pi, radians

import numpy as np
import pytest
from gallery import run
from scipy.sparse import csgraph

from osseo.solver.fem import ordering
from osseo.solver.fem.loads import nodal_forces
from osseo.solver.jaw import geometry
from osseo.solver.mesh.mapping import isoparametric_map
from osseo.solver.model import Case
from osseo.solver.models.all_on_4 import MODEL
from osseo.solver.settings import MeshSettings, RunSettings

TYPICAL = {}
DEMANDING = {"bone_quality": "D4", "bar_material": "PEEK", "cantilever_length": 19.5, "load": 260, "load_angle": 25}
PRIMARY = [output.name for output in MODEL.outputs if output.primary]


@pytest.mark.parametrize(
    ("values", "converged"),
    [
        (TYPICAL, [0.0992, 3.905, 0.6935, 474.8, 19.44, 1.665, 2066]),
        (DEMANDING, [6.14, 12.43, 1.189, 1671, 68.4, 3.270, 8365]),
    ],
)
def test_the_default_mesh_is_near_an_independent_converged_solution(values, converged):
    """The converged values are those of the outputs in `PRIMARY`, and do not come from Osseo.

    A separate implementation of the same model computed them on curved tet10 meshes of about 470,000 nodes, where they
    were within 1.1 % of its values at 150,000 nodes. On a common tet4 mesh, its largest displacement agreed with
    CalculiX 2.20 and NGSolve to seven digits. That implementation is not in this repository. `benchmarks/accuracy.py`
    judges the default mesh against Osseo's own finer meshes.
    """
    result = run(MODEL, values)
    assert [result.outputs[name] for name in PRIMARY] == pytest.approx(converged, rel=0.03)
    assert result.outputs.keys() == {output.name for output in MODEL.outputs}
    assert result.outputs["peri_implant_strain"] == result.outputs["strain_by_implant"][3]
    assert result.solver["iterations"] < 60


@pytest.mark.parametrize(
    ("values", "nodes", "displacement", "percentiles"),
    [(TYPICAL, 28_949, 0.0816, [9.420, 1.030, 943.7]), (DEMANDING, 30_006, 5.203, [36.68, 1.877, 3559.5])],
)
def test_the_papers_mesh_is_near_its_table_1(values, nodes, displacement, percentiles):
    result = run(MODEL, values, element="tet4", sizing="paper")
    assert result.mesh["nodes"] == pytest.approx(nodes, rel=0.15)
    assert result.outputs["max_displacement"] == pytest.approx(displacement, rel=0.1)
    assert [value for name, value in result.outputs.items() if name.startswith("paper_")] == pytest.approx(
        percentiles, rel=0.2
    )


@pytest.mark.parametrize("element", ["tet4", "tet10"])
def test_all_solvers_agree(element):
    methods = ["direct", "auto", "cg-jacobi", "cg-amg", "cg-multigrid"]
    values = [
        run(MODEL, DEMANDING, method, element=element, size_factor=2).outputs["max_displacement"] for method in methods
    ]
    assert values == pytest.approx([values[0]] * len(values), rel=1e-6)


def test_the_mesh_is_one_body_with_the_stated_volumes_and_load():
    p = MODEL.complete({"distal_tilt": 30, "implant_diameter": 5, "load_angle": 30, "load_azimuth": 60})
    mesh, _ = MODEL.mesh(p, MeshSettings(size_factor=1.5))
    assert (*mesh.region_names, *mesh.faces) == (
        "CORTICAL",
        "TRABECULAR",
        "IMPLANTS",
        "BAR",
        "POSTERIOR_SUPPORTS",
        "BAR_TOP",
    )
    assert csgraph.connected_components(ordering.node_graph(mesh))[0] == 1
    cortical, trabecular, implants, bar = np.bincount(
        mesh.region, isoparametric_map(mesh.points, mesh.cells).volumes.sum(axis=1)
    )
    embedded, section = 4 * pi * 2.5**2 * 11.5, pi * 2.5**2
    in_crest = 2 * section * (3 + 1 / cos(radians(30)))
    assert implants == pytest.approx(embedded + 4 * pi * 2.25**2 * 5, rel=0.01)
    assert trabecular == pytest.approx(radians(130) * 31 * 11 * 21 - (embedded - in_crest), rel=0.001)
    assert cortical == pytest.approx(radians(130) * 31 * (14 * 25 - 11 * 21) - in_crest, rel=0.001)
    assert bar == pytest.approx((radians(85) * 32 + 15) * 5 * 4, rel=0.001)
    assert set(geometry.angle_of(mesh.points[mesh.nodes_on("POSTERIOR_SUPPORTS")]).round(4)) == {205, 335}
    forces = nodal_forces(mesh, MODEL.loads(p))
    assert forces.sum(axis=0) == pytest.approx(150 * np.array([0.25, 3**0.5 / 4, -(3**0.5) / 2]))
    assert np.ptp(geometry.angle_of(mesh.points[forces.any(axis=1)])) == pytest.approx(4, abs=1e-4)
    apex = mesh.points[np.unique(mesh.cells[mesh.cells_in("IMPLANTS")])]
    assert geometry.angle_of(apex[apex[:, 2] < 17]).max() < 307  # towards the midline


@pytest.mark.parametrize(
    ("diameter", "tilt"), [(4.5, 0), (4.5, 0.5), (4.5, 2.5), (4.5, 15), (4, 27.266), (4.48, 6), (4.501, 20)]
)
def test_outlines_that_touch_the_abutment_mesh_and_solve_quickly(diameter, tilt):
    result = run(MODEL, {"implant_diameter": diameter, "distal_tilt": tilt}, size_factor=1.5)
    assert result.mesh["min_jacobian"] > 0
    assert result.solver["iterations"] < 100


def test_cases_on_one_mesh_share_it_and_match_separate_solves():
    cases = [
        Case(MODEL.complete({"bar_material": bar, "load_angle": angle, "load": 10 + angle}))
        for bar in ("PEEK", "Co-Cr")
        for angle in (0, 10, 25)
    ]
    results = list(MODEL.run(cases, MeshSettings(size_factor=2), RunSettings()))
    assert [result.seconds["mesh"] > 0 for result in results] == [True] + [False] * 5
    assert [result.solver["iterations"] > 3 for result in results] == [True, True, False] * 2
    alone = run(MODEL, cases[-1].values, size_factor=2)
    assert [results[-1].outputs[name] for name in PRIMARY] == pytest.approx(
        [alone.outputs[name] for name in PRIMARY], rel=1e-7
    )


def test_a_stored_field_replaces_the_solve_unless_it_is_damaged(tmp_path):
    def solve(case):
        return next(MODEL.run([case], MeshSettings(size_factor=2), RunSettings()))

    case = Case(MODEL.complete({}), tmp_path / "case.vtkhdf")
    first, doubled = solve(case), solve(replace(case, values=MODEL.complete({"load": 300})))
    assert doubled.seconds["mesh"] == doubled.seconds["solve"] == 0
    assert doubled.outputs["bone_strain"] == pytest.approx(2 * first.outputs["bone_strain"], rel=1e-9)
    case.field_file.write_bytes(case.field_file.read_bytes()[:100_000])
    again = solve(case)
    assert again.seconds["solve"] > 0
    assert again.outputs["bone_strain"] == pytest.approx(first.outputs["bone_strain"], rel=1e-7)


def test_a_default_case_is_stored_in_two_megabytes_and_passes_its_checks_from_there(tmp_path):
    case = Case(MODEL.complete({}), tmp_path / "case.vtkhdf")
    (solved,) = MODEL.run([case], MeshSettings(), RunSettings())
    assert case.field_file.stat().st_size <= 2_000_000
    (restored,) = MODEL.run([case], MeshSettings(), RunSettings())
    assert restored.seconds["solve"] == 0
    assert restored.checks["residual"] <= 1e-8
    for name, value in solved.outputs.items():
        assert restored.outputs[name] == pytest.approx(value, rel=1e-9)


def test_a_hopeless_mesh_is_refused_before_it_is_made():
    (result,) = MODEL.run([Case(MODEL.complete({}))], MeshSettings(size_factor=0.05), RunSettings(memory=16e9))
    assert "16.0 GB is available" in result.error


def test_rounding_the_nodes_does_not_turn_a_sliver_inside_out():
    """This design has an element with a quality of about 1e-4."""
    values = {"implant_diameter": 4.5, "implant_length": 10.0, "distal_tilt": 19.982891087420285}
    _, record = MODEL.mesh(
        MODEL.complete(values | {"cantilever_length": 9.064525027200581}), MeshSettings(size_factor=3)
    )
    assert record["min_quality"] > 0
