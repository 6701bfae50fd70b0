"""Richardson extrapolation and the error bands, on sequences whose limits are known."""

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


@pytest.mark.parametrize(
    ("values", "conclusion"),
    [
        ([97.75, 99, 99.5775], "has settled within 0.54 %"),
        ([100.2, 99.9, 100], "has settled within 0.38 %"),
        ([100, 100.01, 100.03], "has settled within 0.07 %"),
        ([100, 100.1], "has settled within 0.36 %, as far as two meshes tell"),
        ([0, 0, 0], "has settled at zero"),
        ([77.5, 90, 95.775], "is still moving: 6 % in the last step, and perhaps 5.6 % more"),
        ([100, 120, 110], "is still moving: 9.1 % in the last step, and perhaps 31 % more"),
        ([100, 110], "is still moving: 9.1 % in the last step, and perhaps 33 % more"),
        ([100, 100.2, 100.5], "is still moving: 0.3 % in the last step, with no limit in sight"),
        ([10, 100, 100.001], "has settled within 2 %"),
        ([2, 1, 0], "is still moving around zero, by 2"),
        ([1e-17, -2e-17, 1e-17], "is still moving around zero, by 3e-17"),
        ([5], "cannot be judged from one mesh"),
    ],
)
def test_settled_or_still_moving(values, conclusion):
    found = estimate([1.5, 1, 0.65][: len(values)], values, "tet10")
    assert (found.conclusion, found.settled) == (conclusion, conclusion.startswith("has settled"))


def test_a_peak_has_settled_only_if_it_converges():
    assert not estimate([1, 0.5], [100, 100.1], "tet10", singular=True).settled
    assert estimate([1, 0.5, 0.25], [96, 99, 99.75], "tet10", singular=True).settled


@given(order=st.floats(1, 6), size=st.floats(1e-3, 5), meshes=st.integers(2, 4))
def test_the_band_of_a_settled_value_holds_its_limit(order, size, meshes):
    sizes = [1.5, 1, 0.65, 0.42][:meshes]
    found = estimate(sizes, values := [100 - size * length**order for length in sizes], "tet10")
    assert found.within_percent >= 100 * (100 - values[-1]) / values[-1]
