"""Benchmarks with published answers. With `pytest -s`, these print the figures of docs/verification.md."""

from itertools import product

import gallery
import numpy as np
import pytest

from osseo.solver.fem.system import Discretisation
from osseo.solver.mesh import elements
from osseo.solver.mesh.mapping import isoparametric_map
from osseo.solver.problem import Material


def compare(name, value, reference, tolerance):
    print(f"\n{name}: {value:.5g} against {reference:.5g}, {100 * (value / reference - 1):+.2f} %")
    assert value == pytest.approx(reference, rel=tolerance)


@pytest.mark.parametrize(("model", "reference"), [(gallery.LE10, -5.38), (gallery.LE1, 92.7)])
def test_nafems(model, reference):
    compare(model.__name__, gallery.run(model()).outputs["stress"], reference, 0.01)


def test_lame_cylinder():
    outputs, k = gallery.run(gallery.Lame()).outputs, 100 * 10**2 / (20**2 - 10**2)
    compare("Lamé hoop stress", outputs["hoop"], k * (1 + 4), 0.01)
    compare("Lamé radial stress", outputs["radial"], k * (1 - 4), 0.02)
    compare("Lamé displacement", outputs["displacement"], 1.3 * k * 10 * (1 - 0.6 + 4) / 210_000, 0.001)


@pytest.mark.parametrize(("axis", "reference"), [(0, 3.0e-5), (1, 0.1081), (2, 0.4321)])
def test_macneal_harder_cantilever(axis, reference):
    compare(
        f"Cantilever along {'xyz'[axis]}",
        gallery.run(gallery.Cantilever(), {"axis": axis}).outputs["tip"],
        reference,
        0.01,
    )


def manufactured_error(cells_per_side, quadratic):
    """The L2 error for u = c sin πx sin πy sin πz, which vanishes on the cube's surface."""
    material, c = Material(1000, 0.3), np.array([1.0, -2.0, 0.5])
    grid = Discretisation(gallery.cube(cells_per_side, quadratic))
    mesh, (lam, mu) = grid.mesh, material.lame
    # A product Gauss rule on the cube, collapsed onto the tetrahedron.
    line, line_weights = np.polynomial.legendre.leggauss(4)
    a, b, d = (np.array(list(product(line, repeat=3))).T + 1) / 2
    weights = np.array(list(product(line_weights / 2, repeat=3))).prod(axis=1) * (1 - a) ** 2 * (1 - b)
    places = np.column_stack([(1 - a) * (1 - b) * (1 - d), a, (1 - a) * b, (1 - a) * (1 - b) * d])
    shapes, volumes = elements.shape_functions(mesh.cells.shape[1], places), weights / cells_per_side**3
    x = np.pi * shapes @ mesh.points[mesh.cells]
    bump, cotangent = np.sin(x).prod(axis=-1, keepdims=True), 1 / np.tan(x)
    gradient_of_divergence = bump * (cotangent * ((cotangent @ c)[..., None] - cotangent * c) - c)
    body_force = np.pi**2 * (3 * mu * bump * c - (lam + mu) * gradient_of_divergence)
    forces = np.zeros_like(mesh.points)
    np.add.at(forces, mesh.cells, (shapes.T * volumes) @ body_force)
    fixed = np.repeat(((mesh.points == 0) | (mesh.points == 1)).any(axis=1)[:, None], 3, axis=1)
    displacement, _ = gallery.system(grid, fixed, [material] * 2, "cg-multigrid").solve(forces)
    assert isoparametric_map(mesh.points, mesh.cells).volumes.sum() == pytest.approx(1)
    return np.sqrt((((shapes @ displacement[mesh.cells] - bump * c) ** 2).sum(axis=-1) @ volumes).sum())


@pytest.mark.parametrize(("quadratic", "cells", "expected"), [(False, 12, 2), (True, 6, 3)])
def test_manufactured_solution_converges_at_its_order(quadratic, cells, expected):
    order = np.log2(manufactured_error(cells, quadratic) / manufactured_error(2 * cells, quadratic))
    print(f"\n{'tet10' if quadratic else 'tet4'} order: {order:.2f}")
    assert order == pytest.approx(expected, abs=0.15)
