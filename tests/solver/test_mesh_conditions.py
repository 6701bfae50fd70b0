"""Boxes, loads, names and parameters on a user's mesh: a bar of 20 × 2 × 2 mm, whose answers are exact."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from gallery import run
from hypothesis import given, settings
from hypothesis import strategies as st
from mesh_files import bar_model, block, elset, nodes_and_elements, nset

from osseo import InputError
from osseo.solver.fem.loads import nodal_forces
from osseo.solver.formats import fields
from osseo.solver.mesh import cutting, topology
from osseo.solver.mesh.boxes import Box
from osseo.solver.mesh.mapping import isoparametric_map
from osseo.solver.mesh.soundness import check_sound
from osseo.solver.model import Case
from osseo.solver.problem import Load, OrientedLoad
from osseo.solver.settings import MeshSettings, RunSettings

BAR = block((20, 2, 2), 4)
DECK = nodes_and_elements(BAR)
X, Y, Z = BAR.points.T
LEFT = BAR.region == 0
SOFT, STIFF = {"modulus": 1000, "poisson": 0}, {"modulus": 4000, "poisson": 0}


def volumes(mesh):
    return isoparametric_map(mesh.points, mesh.cells).volumes.sum(axis=1)


def random_box(seed):
    random = np.random.default_rng(seed)
    return Box.between(np.array([random.uniform(-0.2, 0.45, 3), random.uniform(0.55, 1.2, 3)]), 1)


@given(seed=st.integers(0, 999), quadratic=st.booleans())
def test_a_box_takes_the_exact_part_of_a_face(seed, quadratic):
    mesh, box = block(1, 3, quadratic=quadratic, jitter=0.2, seed=seed), random_box(seed)
    box.high[2] = 1
    low, high = box.low[:2].clip(0, 1), box.high[:2].clip(0, 1)
    forces = nodal_forces(mesh, [OrientedLoad("z1", force=(0, 0, 1), box=box)])[:, 2]
    assert forces @ mesh.points[:, :2] == pytest.approx((low + high) / 2, abs=1e-9)
    outer = replace(mesh, faces={"skin": topology.sides(mesh.cells)[topology.boundary_sides(mesh.cells)]})
    box.low[2] = 1
    pressed = nodal_forces(outer, [OrientedLoad("skin", pressure=1, box=box)])
    assert pressed.sum(axis=0) == pytest.approx([0, 0, -np.prod(high - low)], abs=1e-9)


def test_a_box_takes_the_exact_part_of_a_curved_face():
    mesh = block(1, quadratic=True)
    mesh.points[:, 2] *= 1 + mesh.points[:, 0] ** 2
    mesh = replace(mesh, faces={"skin": topology.sides(mesh.cells)[topology.boundary_sides(mesh.cells)]})
    load = OrientedLoad("skin", pressure=1, box=Box.between(np.array([[0, 0, 1.49], [1, 1, 9]]), 1))
    assert nodal_forces(mesh, [load])[:, 2].sum() == pytest.approx(-0.3, rel=1e-3)


@settings(max_examples=25)
@given(seed=st.integers(0, 999))
def test_cutting_keeps_a_sound_mesh_with_its_shape_and_its_names(seed):
    mesh = block(1, 3, quadratic=True, jitter=0.2, seed=seed)
    sides = topology.sides(mesh.cells)
    end = sides[(mesh.points[sides, 0] == 1).all(axis=1)]
    mesh = replace(mesh, faces={"end": end}, node_sets={"nodes": np.unique(end)})
    boxes = {"a": random_box(seed), "b": random_box(seed + 1)}
    cut = cutting.cut(cutting.cut(mesh, boxes["a"], "a"), boxes["b"], "b")
    check_sound(cut)
    assert volumes(cut).min() > 0
    assert np.bincount(cut.region, volumes(cut)) == pytest.approx(np.bincount(mesh.region, volumes(mesh)))
    for name, box in boxes.items():
        exact = np.prod(box.high.clip(0, 1) - box.low.clip(0, 1))
        assert volumes(cut)[cut.cell_sets[name]].sum() == pytest.approx(exact, rel=0.02)
    assert nodal_forces(cut, [Load("end", pressure=1)]).sum(axis=0) == pytest.approx([-1, 0, 0])
    assert np.array_equal(np.intersect1d(cut.node_sets["nodes"], cut.cells), np.unique(cut.faces["end"]))


@pytest.mark.parametrize("mesh", [{}, {"element": "tet4"}, {"size_factor": 0.5}])
def test_boxes_that_cut_elements_hold_fill_and_measure_exactly(tmp_path, mesh):
    boxes = {
        "root": [[-1, -1, -1], [6.3, 3, 3]],
        "hard": [["cut", -1, -1], [30, 3, 3]],
        "part": [[6.3, 0, 0], [8, 2, 2]],
    }
    model = bar_model(
        tmp_path,
        DECK,
        boxes=boxes,
        materials={"all": SOFT, "hard": STIFF},
        outputs={"part": ["displacement"], "all": ["mean_stress"]},
    )
    assert run(model, {"cut": 12.6}, **mesh).outputs == pytest.approx(
        {"max_displacement": 0.005 * (6.3 + 7.4 / 4), "part_displacement": 0.005 * 1.7, "all_mean_stress": 5 * 0.685}
    )


@given(seed=st.integers(0, 999))
def test_a_box_in_curved_elements_leaves_the_answer_as_it_is(tmp_path_factory, seed):
    mesh = block((20, 2, 2), 3, quadratic=True, jitter=0.2, seed=seed)
    x, y, z = mesh.points.T
    mesh.points[:, 1] += 0.001 * x * (20 - x) * y * (2 - y) * (1 + z)  # bends the inner edges, and keeps the bar
    box = random_box(seed)
    boxes = {"part": (np.array([box.low, box.high]) * [20, 2, 2]).tolist()}
    model = bar_model(
        tmp_path_factory.mktemp("bar"), nodes_and_elements(mesh), boxes=boxes, outputs={"part": ["stress"]}
    )
    assert run(model).outputs == pytest.approx({"max_displacement": 0.1, "part_stress": 5}, rel=1e-3)


def test_a_layer_much_thinner_than_the_elements(tmp_path):
    materials = {"all": SOFT, "layer": {"modulus": 10, "poisson": 0}}
    model = bar_model(tmp_path, DECK, boxes={"layer": [[12, -1, -1], [12.05, 3, 3]]}, materials=materials)
    assert run(model).outputs["max_displacement"] == pytest.approx(0.005 * (19.95 + 5))


def test_the_margin_of_a_box_around_a_plane_of_nodes_is_not_held(tmp_path):
    model = bar_model(tmp_path, DECK, boxes={"root": [[-0.1, -1, -1], [0.1, 3, 3]]})
    assert run(model).outputs["max_displacement"] == pytest.approx(0.1)


@pytest.mark.parametrize("size_factor", [1, 0.5])
def test_a_force_on_nodes_stays_on_those_nodes(tmp_path, size_factor):
    pair = (X == 20) & (Y == 0) & (Z <= 0.5)
    model = bar_model(tmp_path, DECK + nset("pair", pair), loads=[{"on": "pair", "force": [0, 0, 6]}])
    mesh, _ = model.mesh({}, MeshSettings(size_factor=size_factor))
    forces = nodal_forces(mesh, model.loads({"load": 1}))[:, 2]
    assert (mesh.points[forces != 0].tolist(), forces[forces != 0].tolist()) == (BAR.points[pair].tolist(), [3, 3])


def test_pressure_on_an_inner_face_of_a_geometry_is_refused():
    sides = topology.sides(BAR.cells)
    with pytest.raises(InputError, match=r"no outer surface at \(10, "):
        nodal_forces(replace(BAR, faces={"mid": sides[(X[sides] == 10).all(axis=1)]}), [Load("mid", pressure=1)])


@pytest.mark.parametrize(
    ("first", "second", "outputs"),
    [
        ("Bone-1", "Bone_1", ["Bone-1_displacement", "Bone_1_displacement"]),
        ("Top", "TOP", ["Top_displacement", "TOP_displacement"]),
        ("骨", "釘", ["骨_displacement", "釘_displacement"]),
        ("EALL", "ALL", ["eall_displacement", "all_displacement"]),
        ("Max", "a/b", ["Max_displacement", "a_b_displacement"]),
    ],
)
def test_names_stay_apart_in_outputs_fields_and_decks(tmp_path, first, second, outputs):
    model = bar_model(
        tmp_path,
        DECK + elset(second, ~LEFT) + nset("NALL", X == 0),
        boxes={first: [[0, 0, 0], [10, 2, 2]]},
        materials={first: SOFT, second: STIFF},
        supports=[{"on": "NALL"}],
        outputs={first: ["displacement"], second: ["displacement"]},
    )
    (result,) = model.run([Case({"load": 1}, tmp_path / "a.vtkhdf")], MeshSettings(), RunSettings())
    assert [result.outputs[name] for name in outputs] == pytest.approx([0.05, 0.0625])
    assert {output.worse for output in model.outputs} == {"high"}
    assert len(set(fields.read(tmp_path / "a.vtkhdf").mesh.region_names)) == 2
    model.export_deck(tmp_path / "a.vtkhdf", tmp_path / "out.inp")
    deck = (tmp_path / "out.inp").read_text("ascii").upper()
    labels = re.findall(r"(?m)^\*(?:NODE|ELEMENT|NSET|ELSET),.* (\w+SET=[^,\n]+)", deck)
    assert len(set(labels)) == len(labels) > 5
    if shutil.which("ccx"):
        subprocess.run(["ccx", "out"], cwd=tmp_path, capture_output=True, check=True)
        rows = [line.split() for line in (tmp_path / "out.dat").read_text().partition("stresses")[0].splitlines()]
        assert max(float(row[1]) for row in rows if len(row) == 4) == pytest.approx(0.0625)


SETS = DECK + elset("Left", LEFT) + nset("Mixed", (X == 20) | ((X == 10) & (Y == 1) & (Z == 1))) + elset("all", LEFT)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"materials": {"all": SOFT}}, "all stands for two different regions"),
        ({"boxes": {"Left": [[0, 0, 0], [1, 1, 1]]}, "outputs": {"Left": ["stress"]}}, "rename the box"),
        ({"boxes": {"spare": [[0, 0, 0], [1, 1, 1]]}}, "the box spare has no effect"),
        ({"boxes": {"LEFT": [[0, 0, 0], [1, 1, 1]]}, "outputs": {"Left": ["stress"]}}, "the box LEFT has no effect"),
        ({"boxes": {"root": [[-2, -1, -1], [2, 3, 3]]}}, "reaches 2 mm to each side of its only nodes, at x = 0"),
        ({"boxes": {"tip": [[9.99, -1, -1], [10.01, 3, 3]]}}, "tip is a thin slice at x = 10"),
        ({"loads": [{"on": "Left", "force": [1, 0, 0]}]}, "Left is a volume"),
        ({"loads": [{"on": "Mixed", "force": [1, 0, 0]}]}, r"1 of them lie on none, as at \(10, 1, 1\)"),
        ({"loads": [{"on": "tip", "pressure": 1}, {"on": "root", "pressure": 1}]}, "pressure on root has no effect"),
        ({"supports": [{"on": "root"}, {"on": "tip", "axes": "x"}]}, "force along x on tip has no effect"),
        ({"loads": [{"on": "tip", "pressure": 1, "case": 2}]}, "without a gap"),
        ({"loads": [{"on": "tip", "pressure": "max_displacement"}]}, "rename the parameter"),
        ({"loads": [{"on": "tip", "pressure": "Load"}]}, "multiplies all loads already"),
        ({"outputs": {"max": ["displacement"]}}, "max_displacement would be both"),
        ({"outputs": {"a": ["mean_stress"], "a_mean": ["stress"]}}, "a_mean_stress would be both"),
        ({"materials": {"Left": {"modulus": -5, "poisson": 0}}}, "the material Left is impossible"),
    ],
)
def test_settings_that_are_ambiguous_or_have_no_effect_are_refused(tmp_path, changes, message):
    changes = {"materials": {"whole": SOFT}} | changes
    with pytest.raises(InputError, match=message):
        bar_model(tmp_path, SETS + elset("whole", X[BAR.cells[:, 0]] >= 0), **changes).inspect({"load": 1})


def test_a_sizing_is_refused(tmp_path):
    with pytest.raises(InputError, match="sizing has no effect"):
        bar_model(tmp_path, DECK).check(MeshSettings(sizing="paper"))


def test_a_parameter_must_suit_each_of_its_roles(tmp_path):
    model = bar_model(
        tmp_path,
        DECK,
        boxes={"tip": [[20, 0, 0], [20, "a", 2]]},
        materials={"all": {"modulus": "-b", "poisson": "a"}},
    )
    assert model.complete({"a": 0.3, "b": -5}) == {"a": 0.3, "b": -5, "load": 1}
    assert model.changing("mesh") == ["a"]
    for values in ({"a": 2, "b": -5}, {"a": 0.3, "b": 5}):
        with pytest.raises(InputError, match="the material all is impossible"):
            model.complete(values)
