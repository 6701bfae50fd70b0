from math import isnan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from osseo.solver.convergence import error_percent, estimate


@given(
    order=st.floats(0.6, 2.9), sign=st.sampled_from([-1, 1]), sizes=st.sampled_from([(1.5, 1, 0.65), (2, 1.3, 1, 0.4)])
)
def test_a_power_law_gives_back_its_order_and_limit(order, sign, sizes):
    found = estimate(sizes, [10 + sign * size**order for size in sizes], "tet4")
    assert (found.verdict, found.order, found.extrapolated) == ("converging", pytest.approx(order), pytest.approx(10))


def test_the_worked_example_of_celik_et_al_2008():
    found = estimate([2, 1.5, 1], [5.863, 5.972, 6.063], "tet4")
    assert (round(found.order, 2), round(found.extrapolated, 3), round(found.gci_percent, 1)) == (1.53, 6.168, 2.2)


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([1, 1.2, 1.1], "not monotone"),
        ([34.43, 36.68, 39.57], "not asymptotic"),
        ([1, 2, 2.001], "not asymptotic"),
        ([1, 1.2], "too few meshes"),
        ([3, 3, 3], "independent of the mesh"),
    ],
)
def test_nothing_is_extrapolated_from_a_doubtful_sequence(values, verdict):
    found = estimate([1.5, 1, 0.65][: len(values)], values, "tet10")
    assert found.verdict == verdict
    assert isnan(found.extrapolated)
    assert isnan(found.gci_percent)


def test_four_meshes_must_agree_on_the_order():
    assert estimate([8, 4, 2, 1], [-5, 0, 4, 5], "tet4").verdict == "not asymptotic"


def test_two_meshes_give_the_error_at_the_assumed_order():
    assert error_percent(np.array(100 - 8.0), np.array(100 - 1.0), np.array(0.25)) == pytest.approx(-8)
