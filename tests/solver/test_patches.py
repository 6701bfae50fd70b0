"""A pressure on a part of a surface has the resultant of that part's true area, however coarse the mesh."""

import numpy as np
import pytest
from gallery import cube
from hypothesis import given
from hypothesis import strategies as st

from osseo import InputError
from osseo.solver.fem.loads import nodal_forces
from osseo.solver.problem import Load

MESH = cube(3, quadratic=True)


def loaded_area_and_centre(where, mesh=MESH):
    """Return the area that a unit pressure on the top of the cube acts on, and the x and y of its centre."""
    forces = -nodal_forces(mesh, [Load("z1", pressure=1, where=where)])[:, 2]
    return forces.sum(), forces @ mesh.points[:, :2] / forces.sum()


@pytest.mark.parametrize("quadratic", [False, True])
@pytest.mark.parametrize("width", [0.001, 0.01, 0.1, 1 / 3, 0.77])
def test_a_strip_along_the_edge_is_exact(width, quadratic):
    area, centre = loaded_area_and_centre(lambda points: points[..., 0] > 1 - width, cube(3, quadratic))
    assert area == pytest.approx(width, rel=1e-6)
    assert centre == pytest.approx([1 - width / 2, 0.5], rel=1e-6)


@given(x=st.floats(0.3, 0.7), y=st.floats(0.3, 0.7), radius=st.floats(0.04, 0.3))
def test_a_disc_anywhere(x, y, radius):
    area, centre = loaded_area_and_centre(lambda points: np.linalg.norm(points[..., :2] - (x, y), axis=-1) < radius)
    assert area == pytest.approx(np.pi * radius**2, rel=2e-3)
    assert centre == pytest.approx([x, y], abs=1e-3)


@given(angle=st.floats(0, np.pi), width=st.floats(0.03, 0.3))
def test_a_turned_rectangle(angle, width):
    axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    area, _ = loaded_area_and_centre(
        lambda points: (np.abs((points[..., :2] - (0.52, 0.47)) @ axes) < (0.3, width / 2)).all(axis=-1)
    )
    assert area == pytest.approx(0.6 * width, rel=3e-3)


def test_a_patch_that_cannot_be_measured_is_refused():
    with pytest.raises(InputError, match="too fine for this mesh"):
        loaded_area_and_centre(lambda points: np.abs(points[..., 0] - 0.5 - 0.1 * (points[..., 1] - 0.5)) < 1e-4)


def test_a_patch_off_the_surface_is_refused():
    with pytest.raises(InputError, match="covers no face"):
        loaded_area_and_centre(lambda points: points[..., 0] > 2)
