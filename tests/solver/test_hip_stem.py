"""The model `hip-stem`, against beam theory and calculations by hand."""

import numpy as np
import pytest
from gallery import run

from osseo.solver.models import hip_stem
from osseo.solver.models.hip_stem import MODEL


def beam_theory(thickness, porosity):
    """Stiffness by Castigliano's theorem, and the largest stresses at the section where they are first read."""
    along = np.linspace(0, hip_stem.LENGTH, 4001)
    turn = ((along - hip_stem.SHAFT) / hip_stem.BEND_RADIUS).clip(0, hip_stem.BEND)
    tangent = np.column_stack([np.sin(turn), 0 * turn, np.cos(turn)])
    arm = np.cumsum(tangent[::-1], axis=0)[::-1] * along[1]
    assert arm[0] @ hip_stem.VERTICAL == pytest.approx(90, rel=1e-3)
    moment, axial = np.cross(arm, 2300 * hip_stem.VERTICAL), 2300 * tangent @ hip_stem.VERTICAL
    torque = np.sum(moment * tangent, axis=1)
    bending = np.sqrt(np.sum(moment**2, axis=1) - torque**2)
    outer, share = np.interp(along, list(hip_stem.RADII), list(hip_stem.RADII.values())), (1 - porosity / 100) ** 2
    inner = (outer - thickness) * (along < hip_stem.CORE_END)
    area, inertia = (np.pi / k * (outer**n - (1 - share) * inner**n) for n, k in ((2, 1), (4, 4)))
    energy = (bending**2 + 1.3 * torque**2) / inertia + (axial**2 + 2.6 * (2300**2 - axial**2) / 0.8) / area
    at = np.searchsorted(along, hip_stem.FROM_CLAMP)
    layer, core = (
        np.hypot(axial / area + bending * r / inertia, 3**0.5 * torque * r / (2 * inertia))[at] for r in (outer, inner)
    )
    return 2300**2 * 110_000 / np.trapezoid(energy, along), layer, share * core


@pytest.mark.parametrize(("thickness", "porosity"), [(0, 47), (0.5, 90), (1.5, 63), (3, 10)])
def test_against_beam_theory_and_a_finer_mesh(thickness, porosity):
    values = {"layer_thickness": thickness, "porosity": porosity}
    ours = run(MODEL, values).outputs
    stiffness, layer, core = beam_theory(thickness, porosity)
    theory = {"stiffness": stiffness, "layer_stress": layer, "core_stress": core}
    print(f"\n{values}:", *(f"{100 * (ours[name] / value - 1):+.1f}%" for name, value in theory.items()))
    assert ours["stiffness"] == pytest.approx(stiffness, rel=0.05)
    assert ours["core_stress"] == pytest.approx(core, rel=0.05)
    if thickness:
        assert ours["layer_stress"] == pytest.approx(layer, rel=0.05)
    assert ours == pytest.approx(run(MODEL, values, size_factor=0.65).outputs, rel=0.03)


def test_safety_factors_by_hand():
    outputs = run(MODEL, {"porosity": 63}, size_factor=2).outputs
    per_newton = outputs["layer_stress"] / 2300
    assert outputs["layer_safety_factor"] == pytest.approx(1 / (1000 * per_newton / 500 + 1300 * per_newton / 880))
    assert outputs["safety_factor"] == pytest.approx(64.2 / outputs["core_stress"])
    assert hip_stem.core_allowable(10) == pytest.approx(
        276.6 * (0.9 / 0.82) ** (np.log(276.6 / 192.3) / np.log(0.82 / 0.7))
    )


def test_a_dense_neck_on_a_very_soft_shaft_passes_the_checks():
    """Its large rigid motion leaves rounding errors that only the step of refinement removes."""
    assert run(MODEL, {"layer_thickness": 0.02, "porosity": 90}).checks["residual"] <= 1e-8
