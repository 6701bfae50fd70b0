"""Faulty meshes are refused with the place, and facets are told from flat faces."""

from dataclasses import replace

import gmsh
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mesh_files import block, together
from scipy.spatial.transform import Rotation

from osseo import InputError
from osseo.solver.formats.meshes.read import read_mesh
from osseo.solver.mesh import refinement, topology
from osseo.solver.mesh.data import Mesh
from osseo.solver.mesh.facets import facet_angle
from osseo.solver.mesh.generate import session
from osseo.solver.mesh.soundness import check_sound

CUBE = block(1)


def meshed(folder, build, size, order=1):
    with session():
        build(gmsh.model.occ)
        gmsh.model.occ.synchronize()
        gmsh.option.setNumber("Mesh.MeshSizeMax", size)
        gmsh.option.setNumber("Mesh.ElementOrder", order)
        gmsh.model.mesh.generate(3)
        gmsh.write(str(folder / "a.msh"))
    file = read_mesh(folder / "a.msh")
    return Mesh(file.points, file.cells, np.zeros(len(file.cells), np.int32), ("ALL",))


def with_centre_at(point):
    return replace(CUBE, points=np.where((CUBE.points == 0.5).all(axis=1)[:, None], point, CUBE.points))


def with_unshared_mid_node():
    mesh = block(1, quadratic=True)
    cells = mesh.cells.copy()
    cells[0, 7] = len(mesh.points)
    return replace(mesh, points=np.vstack([mesh.points, mesh.points[mesh.cells[0, 7]]]), cells=cells)


def with_third_element():
    face = topology.sides(CUBE.cells)[np.setdiff1d(range(4), topology.boundary_sides(CUBE.cells))[0]]
    return together(
        CUBE, replace(CUBE, points=np.vstack([CUBE.points[face], [[3, 5, 9]]]), cells=np.arange(4)[None]), merged=True
    )


@pytest.mark.parametrize(
    ("mesh", "message"),
    [
        (together(CUBE, replace(CUBE, cells=CUBE.cells[:5]), merged=True), r"5 doubled elements, one at \(0.375, "),
        (with_third_element(), "three or more elements share"),
        (with_centre_at([0.5, 0.6, 1.2]), "fold over each other"),
        (with_centre_at([0.5, 0.5, 1]), "flat elements"),
        (with_unshared_mid_node(), "do not share their mid-side nodes"),
        (together(CUBE, CUBE), "touch or overlap"),
        (together(CUBE, block(1, origin=(1, 0, 0))), r"touch or overlap at \(1, "),
        (together(CUBE, block(1, origin=(1.00001, 0, 0))), r"touch or overlap at \(1, "),
        (together(CUBE, block(0.7, 3, (1, 0.1, 0.13))), r"touch or overlap at \(1, "),
        (together(CUBE, block(1, 4, (1, 0, 0)), merged=True), r"touch or overlap at \(1, "),
        (together(CUBE, block(1, origin=(0.97, 0.96, 0.95))), "touch or overlap"),
        (together(CUBE, block(0.01, origin=(0.3, 0.2, 0.1))), r"touch or overlap at \(0.3"),
        (together(CUBE, block(1, origin=(1, 1, 1)), merged=True), r"only at a point or along an edge, at \(1, 1, 1\)"),
        (together(CUBE, block(1, origin=(1, 1, 0)), merged=True), r"only at a point or along an edge, at \(1, 1, "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults(mesh, message):
    with pytest.raises(InputError, match=message):
        check_sound(mesh)


@given(seed=st.integers(0, 999), quadratic=st.booleans(), scale=st.sampled_from([1e-3, 1, 1e3]))
def test_in_any_position_a_narrow_gap_passes_and_a_contact_does_not(seed, quadratic, scale):
    def pair(gap):
        options = {"quadratic": quadratic, "jitter": 0.2, "seed": seed}
        mesh = together(block(1, 3, **options), block((5, 1, 0.2), 2, (1 + gap, 0.2, 0.3), **options))
        return replace(mesh, points=scale * (Rotation.random(random_state=seed).apply(mesh.points) + 100))

    check_sound(pair(0.005))
    assert facet_angle(pair(0.005)) == 0
    with pytest.raises(InputError, match="touch or overlap"):
        check_sound(pair(0))


def test_a_curved_pin_may_have_clearance_in_its_hole(tmp_path):
    def pin_in_ring(radius):
        def build(occ):
            occ.cut([(3, occ.addCylinder(0, 0, 0, 0, 0, 3, 4))], [(3, occ.addCylinder(0, 0, 0, 0, 0, 3, 2))])
            occ.rotate([(3, occ.addCylinder(0, 0, 0.4, 0, 0, 4, radius))], 0, 0, 0, 0, 0, 1, 0.3)

        return meshed(tmp_path, build, 1.2, order=2)

    check_sound(pin_in_ring(1.98))
    with pytest.raises(InputError, match="touch or overlap"):
        check_sound(pin_in_ring(2))


def pin(occ):
    occ.addCylinder(0, 0, 0, 10, 0, 0, 2)


def drilled(occ):
    occ.cut([(3, occ.addBox(0, 0, 0, 10, 10, 2))], [(3, occ.addCylinder(5, 5, 0, 0, 0, 2, 1))])


def chamfered(occ):
    box = occ.addBox(0, 0, 0, 10, 6, 6)
    occ.chamfer([box], [1, 3], [1, 1], [0.5])


def wedge(occ):
    occ.addWedge(0, 0, 0, 10, 4, 4, ltx=3)


@pytest.mark.parametrize(
    ("build", "size", "order", "faceted"),
    [
        (pin, 1.6, 1, True),
        (pin, 0.5, 1, True),
        (pin, 5, 1, True),
        (drilled, 2, 1, True),
        (lambda occ: occ.addSphere(0, 0, 0, 3), 2, 1, True),
        (pin, 1.6, 2, False),
        (drilled, 2, 2, False),
        (chamfered, 1.5, 1, False),
        (wedge, 1.5, 1, False),
    ],
)
def test_facets(tmp_path, build, size, order, faceted):
    mesh = meshed(tmp_path, build, size, order)
    check_sound(mesh)
    assert (facet_angle(mesh) > 0) == faceted
    if order == 1:
        assert facet_angle(refinement.with_mid_nodes(mesh)) == pytest.approx(facet_angle(mesh))
        assert (facet_angle(refinement.halved(refinement.with_mid_nodes(mesh))) > 0) == faceted
