"""The model `full-arch`: its agreement with `all-on-4`, its load cases, and the designs that it rejects."""

import numpy as np
import pytest
from gallery import run
from hypothesis import given
from hypothesis import strategies as st

from osseo.solver.fem.loads import nodal_forces
from osseo.solver.formats import fields
from osseo.solver.jaw import geometry
from osseo.solver.model import Case
from osseo.solver.models import all_on_4
from osseo.solver.models.full_arch import MODEL
from osseo.solver.settings import MeshSettings, RunSettings

SHARED = [output.name for output in all_on_4.MODEL.outputs if output.primary]


def test_the_papers_layout_gives_the_all_on_4_results():
    layout = {
        "position_2": -10,
        "position_3": 10,
        "tilt_1": 0,
        "tilt_4": 15,
        "cantilever_left": 2.8,
        "cantilever_right": 15,
    }
    ours, theirs = run(MODEL, layout).outputs, run(all_on_4.MODEL).outputs
    assert [ours[name] for name in SHARED] == pytest.approx([theirs[name] for name in SHARED], rel=0.015)


def test_a_mirrored_layout_gives_mirrored_results():
    """They differ by the noise of two unrelated meshes."""
    shared = {"implants": 3, "load_cases": 2, "bar_height": 5, "cortical_thickness": 1.2, "bone_quality": "D1"}
    layout = {"tilt_1": 40, "tilt_3": 10, "position_2": 12, "diameter_1": 5, "cantilever_left": 14, "load_azimuth": 30}
    mirror_image = {
        "tilt_3": 40,
        "tilt_1": 10,
        "position_2": -12,
        "diameter_3": 5,
        "cantilever_right": 14,
        "load_azimuth": 150,
    }
    ours, mirrored = (run(MODEL, shared | side, size_factor=1.2).outputs for side in (layout, mirror_image))
    for name in ("strain", "cortical_stress", "peak_stress"):
        values = np.array(ours[f"{name}_by_implant_by_load_case"])
        assert np.flip(mirrored[f"{name}_by_implant_by_load_case"]) == pytest.approx(values, rel=0.03)
        assert values != pytest.approx(np.flip(values), rel=0.1)
        assert ours[f"{name}_by_implant"] == values.max(axis=0).tolist()


def test_load_cases_share_a_set_up_match_separate_solves_and_are_stored(tmp_path):
    second_case = {
        "load_position_2": 5.5,
        "load_angle_2": 40,
        "load_share_2": 0.5,
        "bar_strength": 600,
        "bar_modulus": 4000,
    }
    both = Case(MODEL.complete({"load_cases": 2} | second_case), tmp_path / "case.vtkhdf")
    alone = Case(MODEL.complete({"load_position_1": 5.5, "load_angle": 40, "load": 75, "bar_material": "PEEK"}))
    first, second, restored = MODEL.run([both, alone, both], MeshSettings(size_factor=2.5), RunSettings())
    assert second.seconds["mesh"] == 0
    assert second.solver["iterations"] < 4
    assert restored.seconds["solve"] == 0
    for name in [*SHARED, "bar_peak_stress"]:
        assert first.outputs[f"{name}_by_load_case"][1] == pytest.approx(second.outputs[name], rel=1e-6)
        assert restored.outputs[name] == pytest.approx(first.outputs[name], rel=1e-9)
        assert first.outputs[name] == max(first.outputs[f"{name}_by_load_case"])
    assert first.outputs["bar_yield_margin"] == pytest.approx(600 / first.outputs["bar_peak_stress"])
    assert "bar_yield_margin" not in second.outputs
    stored = fields.read(both.field_file)
    assert np.linalg.norm(stored.displacements[1], axis=1).max() == pytest.approx(second.outputs["max_displacement"])
    _, second_load = MODEL.loads(both.values)
    weights = nodal_forces(stored.mesh, [second_load])[:, 2]
    assert geometry.angle_of(weights @ stored.mesh.points / weights.sum()) == pytest.approx(275.5, abs=0.05)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"implants": 6, "distal_tilt": 45}, "implants 1 and 2 collide"),
        ({"position_2": 8}, "implants 2 and 3 collide"),
        ({"position_2": 27}, "implants 2 and 3 are not numbered from left to right"),
        ({"position_4": 62}, "implant 4 leaves the bone"),
        ({"spread": 55, "tilt_1": -40}, "implant 1 leaves the bone"),
        ({"bar_reach": 42}, "the bar does not cover implant 1"),
        ({"load_position_1": 57}, "load 1 is off the bar"),
        ({"load_cases": 4}, "load case 4 has no load_position_4"),
    ],
)
def test_unbuildable_designs_are_rejected_before_meshing(values, reason, monkeypatch):
    monkeypatch.setattr(type(MODEL), "mesh", lambda *_: pytest.fail("the design was meshed"))
    (result,) = MODEL.run([Case(MODEL.complete(values))], MeshSettings(), RunSettings())
    assert result.rejected
    assert result.error == reason


def test_a_long_steep_implant_near_the_end_of_the_bone_is_built_and_solved():
    values = {"spread": 55, "distal_tilt": 45, "length_1": 18, "implants": 3, "diameter_1": 4}
    assert run(MODEL, values, size_factor=3).outputs["max_displacement"] > 0


def test_a_bar_of_more_than_half_a_circle():
    assert run(MODEL, {"spread": 55, "cantilever_length": 25}, size_factor=3).outputs["max_displacement"] < 1


@given(gap=st.floats(0, 1), diameter=st.floats(4.5, 5.5))
def test_upright_implants_collide_exactly_below_their_clearance(gap, diameter):
    half = np.degrees(np.arcsin((diameter + gap) / 64))
    p = MODEL.complete({"position_2": -half, "position_3": half, "implant_diameter": diameter})
    assert bool(MODEL.rejection(p)) == (gap < 0.3) or gap == pytest.approx(0.3)
