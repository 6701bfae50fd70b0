"""The statement of a problem, its application to a mesh, and the examples that users read."""

import doctest
from dataclasses import replace

import numpy as np
import pytest
from gallery import cube

from osseo import OsseoError
from osseo.solver import load_cases, model, problem
from osseo.solver.fem import samples, solution
from osseo.solver.fem.discrete import DiscreteProblem
from osseo.solver.mesh import sizing
from osseo.solver.problem import Load, Material, Problem, Support

MESH = cube(2, quadratic=True)
PROBLEM = Problem(
    materials={"right": Material(2600, 0.3), "LEFT": Material(1000, 0)},
    supports=(Support("x0"), Support("y0", "y")),
    loads=(Load("x1", (0, 0, 5), case=2), Load("x1", (1, 0, 0)), Load("x1", pressure=3, case=2)),
)


def test_names_become_arrays_and_loads_add_up_by_load_case():
    discrete = DiscreteProblem.of(PROBLEM, MESH)
    assert discrete.lame == pytest.approx(np.array([[0, 500], [1500, 1000]])[MESH.region])
    x, y, _ = MESH.points.T
    assert np.array_equal(discrete.fixed.T, [x == 0, (x == 0) | (y == 0), x == 0])
    assert np.sum(discrete.forces, axis=1) == pytest.approx(np.array([[1, 0, 0], [-3, 0, 5]]))


@pytest.mark.parametrize(
    ("change", "same_stiffness"),
    [
        ({"loads": (Load("z1", pressure=1),)}, True),
        ({"supports": (Support("x0"),)}, False),
        ({"materials": {"RIGHT": Material(2600, 0.3), "LEFT": Material(1000, 0.1)}}, False),
    ],
)
def test_only_problems_that_differ_in_their_loads_share_a_stiffness(change, same_stiffness):
    other = DiscreteProblem.of(replace(PROBLEM, **change), MESH)
    assert DiscreteProblem.of(PROBLEM, MESH).has_stiffness_of(other) == same_stiffness


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"materials": {"LEFT": Material(1000, 0)}}, "the volume RIGHT has no material"),
        ({"loads": ()}, "no load acts on any free node"),
        ({"loads": (Load("x1", (1, 0, 0)), Load("x0", (1, 0, 0), case=2))}, "no load acts on any free node"),
    ],
)
def test_an_incomplete_problem_is_refused(change, message):
    with pytest.raises(OsseoError, match=message):
        DiscreteProblem.of(replace(PROBLEM, **change), MESH)


@pytest.mark.parametrize("module", [load_cases, model, problem, samples, sizing, solution])
def test_the_examples_in_docstrings_run(module):
    failed, attempted = doctest.testmod(module)
    assert attempted
    assert not failed


def test_more_load_cases_than_a_list_is_declared_for_are_refused():
    tip = model.Output("tip", worse="high")
    declared = [tip, load_cases.by_load_case(tip, 2)]
    assert load_cases.combine_load_cases(declared, [{"tip": 1}, {"tip": 2}]) == {"tip": 2, "tip_by_load_case": [1, 2]}
    with pytest.raises(OsseoError, match="3 load cases"):
        load_cases.combine_load_cases(declared, [{"tip": 1}, {"tip": 2}, {"tip": 3}])


def test_a_percentile_beyond_100_is_refused():
    with pytest.raises(ValueError, match="from 0 to 100"):
        samples.Samples(np.arange(3.0), np.ones(3)).percentile(150)
