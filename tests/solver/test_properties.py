"""What any correct elasticity code must do, on distorted meshes."""

from dataclasses import replace

import gallery
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from osseo.errors import OsseoError
from osseo.solver.fem import elasticity
from osseo.solver.fem.discrete import fixed_unknowns
from osseo.solver.fem.equilibrium import equilibrium_checks, equilibrium_fault
from osseo.solver.fem.invariants import invariants
from osseo.solver.fem.loads import nodal_forces
from osseo.solver.fem.samples import Samples
from osseo.solver.fem.sampling import Sampler
from osseo.solver.fem.solution import Solution
from osseo.solver.fem.system import Discretisation
from osseo.solver.linear import direct, methods
from osseo.solver.mesh import quality
from osseo.solver.mesh.mapping import isoparametric_map
from osseo.solver.problem import Load, Material, Support

STEEL, SOFT = Material(200_000, 0.3), Material(2000, 0.2)
either_element = pytest.mark.parametrize("quadratic", [False, True], ids=["tet4", "tet10"])
seeds = st.integers(0, 2**16)


def solve(mesh, supports, loads, materials=(STEEL, SOFT), method="direct", threads=1):
    grid = Discretisation(mesh, threads)
    fixed = fixed_unknowns(grid.mesh, supports)
    forces = nodal_forces(grid.mesh, loads)
    system = gallery.system(grid, fixed, materials, method)
    displacement, _ = system.solve(forces)
    solution = Solution(Sampler(grid.mesh, grid.mapping), system.problem.lame, displacement)
    assert not equilibrium_fault(equilibrium_checks(solution.internal_forces, forces, fixed))
    return solution


def by_position(points, values):
    return values[np.lexsort(points.round(9).T)]


@either_element
@pytest.mark.parametrize("materials", [(STEEL, STEEL), (Material(1000, 0.1), Material(3000, 0.3))], ids=["one", "two"])
@given(seed=seeds)
def test_patch(quadratic, materials, seed):
    """Two materials in series carry a uniform stress if they have the same ν / E."""
    supports = [Support("x0", "x"), Support("y0", "y"), Support("z0", "z")]
    solution = solve(gallery.cube(4, quadratic, 0.2, seed), supports, [Load("x1", pressure=-7)], materials)
    assert np.abs(solution.stress - [7, 0, 0, 0, 0, 0]).max() < 1e-9
    assert solution.displacement[:, 0].max() == pytest.approx(sum(3.5 / material.modulus for material in materials))


@either_element
def test_a_free_body_has_six_zero_energy_modes_and_a_symmetric_matrix(quadratic):
    mesh = gallery.cube(2, quadratic, 0.2)
    grid = Discretisation(replace(mesh, points=mesh.points + 0.03 * np.sin(4 * mesh.points[:, ::-1])))
    system = gallery.system(grid, np.zeros(mesh.points.shape, bool), (STEEL, SOFT))
    lame = system.problem.lame
    units = np.eye(mesh.points.size).reshape(-1, *mesh.points.shape)
    from_stress = np.array([elasticity.recover(grid.mapping, lame, unit).internal_forces.ravel() for unit in units])
    assert np.abs(from_stress - from_stress.T).max() < 1e-8
    assert np.abs(from_stress - system.matrix.full().toarray()).max() < 1e-8
    assert np.abs(from_stress - [(system.matrix @ unit).ravel() for unit in units]).max() < 1e-8
    energies = np.linalg.eigvalsh(from_stress)
    assert np.abs(energies[:6]).max() < 1e-8
    assert energies[6] > 1


@either_element
@given(seed=seeds)
def test_reactions_equal_the_load_in_force_and_moment(quadratic, seed):
    force = np.random.default_rng(seed).normal(size=3)
    solution = solve(gallery.cube(2, quadratic, 0.2, seed), [Support("x0")], [Load("x1", force)])
    root = solution.mesh.nodes_on("x0")
    reactions = solution.internal_forces[root]
    assert reactions.sum(axis=0) == pytest.approx(-force, abs=1e-9)
    assert np.cross(solution.mesh.points[root], reactions).sum(axis=0) == pytest.approx(
        -np.cross([1, 0.5, 0.5], force), abs=1e-9
    )


@either_element
@given(seed=seeds)
def test_rotating_and_renumbering_change_nothing(quadratic, seed):
    random, mesh = np.random.default_rng(seed), gallery.cube(2, quadratic, 0.2, seed)
    turn, force = Rotation.random(rng=random).as_matrix(), random.normal(size=3)
    moved = replace(mesh, points=mesh.points @ turn.T).renumbered(random.permutation(len(mesh.points)))
    before = solve(mesh, [Support("x0")], [Load("x1", force)])
    after = solve(moved, [Support("x0")], [Load("x1", turn @ force)])
    turned_back = by_position(after.mesh.points @ turn, after.displacement @ turn)
    assert turned_back == pytest.approx(by_position(before.mesh.points, before.displacement), abs=1e-11)
    assert after.within("RIGHT").peak_strain.max() == pytest.approx(before.within("RIGHT").peak_strain.max())


def test_loads_superpose_without_new_iterations():
    grid = Discretisation(gallery.cube(4, True, 0.2))
    fixed = fixed_unknowns(grid.mesh, [Support("x0")])
    shared = gallery.system(grid, fixed, (STEEL, SOFT), "cg-multigrid")
    iterations = []
    for angle in np.radians([0, 3, 15, 30, 80]):
        forces = nodal_forces(grid.mesh, [Load("x1", (0, np.sin(angle), np.cos(angle)))])
        displacement, count = shared.solve(forces)
        iterations.append(count)
        assert displacement == pytest.approx(gallery.system(grid, fixed, (STEEL, SOFT)).solve(forces)[0], abs=1e-10)
    assert min(iterations[:2]) > 5
    assert sum(iterations[2:]) <= 2


@either_element
def test_threads_give_the_same_solution(quadratic):
    cube = gallery.cube(2, quadratic)
    shifted = [cube.points + np.array([step, 0, 0]) for step in range(24)]
    points, number = np.unique(np.vstack(shifted), axis=0, return_inverse=True)
    number = number.reshape(24, -1).astype(np.int32)
    faces = {"x0": number[0][cube.faces["x0"]], "x1": number[-1][cube.faces["x1"]]}
    bar = replace(
        cube, points=points, cells=np.vstack(number[:, cube.cells]), region=np.tile(cube.region, 24), faces=faces
    )
    assert [len(wave) for wave in Discretisation(bar, 3).pattern.waves] == [3, 3]
    one, three = (
        solve(bar, [Support("x0")], [Load("x1", (1, 0, 0))], method="cg-multigrid", threads=threads)
        for threads in (1, 3)
    )
    assert three.max_displacement() == pytest.approx(one.max_displacement(), rel=1e-7)


@pytest.mark.parametrize("method", ["direct", "cg-amg", "cg-multigrid"])
def test_every_method_works_without_mkl(method, monkeypatch):
    problem = gallery.cube(4, True, 0.2), [Support("x0")], [Load("x1", (0, 0, 1))]
    expected = solve(*problem).max_displacement()
    monkeypatch.setattr(direct, "pypardiso", None)
    assert solve(*problem, method=method).max_displacement() == pytest.approx(expected, rel=1e-7)


def test_the_checks_catch_a_slightly_wrong_solution():
    grid = Discretisation(gallery.cube(2, True))
    fixed = fixed_unknowns(grid.mesh, [Support("x0")])
    forces = nodal_forces(grid.mesh, [Load("x1", (0, 0, 1))])
    system = gallery.system(grid, fixed, (STEEL, SOFT))
    displacement, _ = system.solve(forces)
    wrong = Solution(Sampler(grid.mesh, grid.mapping), system.problem.lame, displacement * (1 + 1e-7))
    checks = equilibrium_checks(wrong.internal_forces, forces, fixed)
    assert checks == pytest.approx({"residual": 1e-7, "imbalance_percent": 1e-5}, rel=1e-3)
    assert "residual" in equilibrium_fault(checks)
    assert "reactions" in equilibrium_fault(checks | {"residual": 0})
    assert equilibrium_fault(checks | {"residual": np.nan})


def test_a_body_that_is_not_held_fails():
    class Loose(gallery.Cantilever):
        def supports(self, p):
            return [Support("ROOT", "y")]

    with pytest.raises(AssertionError, match="supports are missing: they stop only 2"):
        gallery.run(Loose())


def test_a_case_too_large_for_memory_is_refused_with_the_estimate():
    with pytest.raises(OsseoError, match=r"3,000,000 unknowns need about \d+\.\d GB .* 2.0 GB is available"):
        methods.choose("auto", 1e6, True, 2e9)


@given(seed=seeds)
def test_mending_leaves_no_inverted_element_and_no_corner_moved(seed):
    random, mesh = np.random.default_rng(seed), gallery.cube(3, True, 0.2, seed)
    points, bent = mesh.points.copy(), random.choice(np.unique(mesh.cells[:, 4:]), 12)
    points[bent] += random.normal(0, 0.15, (12, 3))
    places = random.dirichlet([0.3] * 4, 300)
    assert isoparametric_map(points, mesh.cells, places).volumes.min() < 0
    mended, record = quality.mend(replace(mesh, points=points))
    assert isoparametric_map(mended.points, mesh.cells, places).volumes.min() > 0
    assert record["mended_elements"] > 0
    assert np.abs(np.delete(mended.points - points, bent, axis=0)).max() < 1e-15


def test_an_inverted_straight_element_is_refused():
    mesh = gallery.cube(2, False)
    mesh.cells[0, :2] = mesh.cells[0, 1::-1]
    with pytest.raises(OsseoError, match="1 flat or inverted"):
        quality.mend(mesh)


@given(seed=seeds)
def test_invariants_match_eigenvalues(seed):
    strain = np.vstack(
        [np.random.default_rng(seed).normal(size=(20, 6)), np.zeros(6), [1, 1, 1, 0, 0, 0], [2, 1, 1, 0, 0, 0]]
    )
    cells = np.arange(len(strain))
    von_mises, largest, smallest = invariants(
        cells, 0 * cells, np.ones((1, 1)), strain[:, None].copy(), np.full(len(cells), 5.0)
    )
    principal = np.linalg.eigvalsh(strain[:, [[0, 3, 5], [3, 1, 4], [5, 4, 2]]])
    assert largest == pytest.approx(principal[:, 2], abs=1e-7)
    assert smallest == pytest.approx(principal[:, 0], abs=1e-7)
    assert von_mises == pytest.approx(
        2 * 5 * np.sqrt(((principal - np.roll(principal, 1, axis=1)) ** 2).sum(axis=1) / 2), abs=1e-9
    )


def test_weighted_percentile_by_hand():
    samples = Samples(np.array([30.0, 10, 20]), np.array([2.0, 6, 2]))  # placed at 90, 30 and 70 percent
    assert [samples.percentile(percent) for percent in (10, 50, 80, 95)] == pytest.approx([10, 15, 25, 30])


@given(seed=st.integers(0, 2**16), count=st.integers(1, 3000), percent=st.floats(0, 100))
def test_the_weighted_percentile_is_that_of_a_full_sort(seed, count, percent):
    random = np.random.default_rng(seed)
    values, weights = np.sort(random.lognormal(0, 3, count) - 1), random.lognormal(0, 2, count)
    expected = np.interp(percent / 100 * weights.sum(), np.cumsum(weights) - weights / 2, values)
    order = random.permutation(count)
    assert Samples(values[order], weights[order]).percentile(percent) == pytest.approx(expected, rel=1e-7)
