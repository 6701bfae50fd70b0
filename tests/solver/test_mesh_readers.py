"""Mesh files in the dialects of other programs give back the mesh and the sets that were written."""

import io
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from gallery import run
from hypothesis import given, settings
from hypothesis import strategies as st
from mesh_files import bar_model, block, elset, lines, msh2, nodes_and_elements, nset, sides_at, surface

from osseo import InputError
from osseo.solver.formats.meshes.contents import Contents
from osseo.solver.formats.meshes.read import READERS, Reader, read_mesh, source_files
from osseo.solver.mesh import quality, topology

BAR = block((20, 2, 2))
DECK = nodes_and_elements(BAR)
X = BAR.points[:, 0]
LEFT = BAR.region == 0


def places(points, members):
    """Return the sorted coordinates of nodes, or of each element's nodes. They do not depend on the numbering."""
    return sorted(sorted(map(tuple, points[np.atleast_1d(nodes)].round(7).tolist())) for nodes in members)


def assert_same(file, mesh, volume, triangles, nodes):
    """Assert that a file has this mesh, with the volume BONE, the surface TOP and the nodes PINS."""
    groups = {(group.name.upper(), group.kind): group.members for group in file.groups if not group.flaw}
    assert places(file.points, file.cells) == places(mesh.points, mesh.cells)
    if mesh.quadratic:
        assert np.abs(quality.bulges(replace(mesh, points=file.points, cells=file.cells))).max() < 1e-9
    assert places(file.points, file.cells[groups["BONE", "volume"]]) == places(mesh.points, mesh.cells[volume])
    assert places(file.points, groups["TOP", "surface"]) == places(mesh.points, triangles[:, :3])
    assert places(file.points, groups["PINS", "nodes"]) == places(mesh.points, nodes)


def random_mesh(seed, quadratic):
    """Return a mesh, shuffled numbers with gaps for its nodes and its elements, a mask of elements, and some nodes."""
    random = np.random.default_rng(seed)
    mesh = block((3, 2, 1), quadratic=quadratic, jitter=0.2, seed=seed)
    node_numbers = random.permutation(3 * len(mesh.points))[: len(mesh.points)] + 1
    element_numbers = random.permutation(3 * len(mesh.cells))[: len(mesh.cells)] + 1
    volume = random.random(len(mesh.cells)) < 0.5
    pins = random.permutation(len(mesh.points))[:7]
    return mesh, node_numbers, element_numbers, volume, pins


HABITS = [
    *("parts", "include", "nested", "short", "wrapped", "fortran", "markers"),
    *("generate", "lower", "comments", "windows", "comma", "system"),
]


@settings(max_examples=60)
@given(seed=st.integers(0, 999), quadratic=st.booleans(), habits=st.sets(st.sampled_from(HABITS)))
def test_abaqus_dialects(tmp_path_factory, seed, quadratic, habits):
    folder = tmp_path_factory.mktemp("deck")
    mesh, node, element, volume, pins = random_mesh(seed, quadratic)
    top = sides_at(mesh, 3)
    points = mesh.points
    system = ""
    if "system" in habits:
        points = (points - [1, 2, 3])[:, [1, 2, 0]]
        system = "*System\n1, 2, 3, 1, 7, 3\n1, 3, 9\n"
    rows = lines(node, points)
    if "short" in habits:
        rows = re.sub(r"(?m)(, 0\.0)+$", "", rows).replace(", 0.0,", ",,")
    if "fortran" in habits:
        rows = re.sub(r"(?m)(\.\d+)(,|$)", r"\1D+00\2", rows)
    cells = lines(element, node[mesh.cells])
    if "wrapped" in habits:
        cells = re.sub(r"(?m)^((?:\d+, ){3})", "\\1\n", cells)
    body = f"{system}*Node\n{rows}*Element, type=C3D{mesh.cells.shape[1]}\n{cells}"
    if "generate" in habits:
        volume = element % 2 == 1
        body += "*Elset, elset=Bone, generate\n1, 999999999, 2\n"
    else:
        body += f"*Elset, elset=Half\n{lines(element[volume])}*Elset, elset=Bone\nHALF\n"
    instance, prefix = (", instance=P-1", "P-1.") if "parts" in habits else ("", "")
    sets = f"*Nset, nset=Pins{instance}\n{lines(node[pins])}"
    if "markers" in habits:
        triangles = node[topology.sides(mesh.cells)[top]]
        body += f"*Element, type=S{triangles.shape[1]}, elset=Top\n{lines(1000 + top, triangles)}"
    else:
        sets += "*Surface, name=Top\n" + "".join(f"{prefix}{element[row // 4]}, S{row % 4 + 1}\n" for row in top)
    files = {}
    if "include" in habits:
        files["sub/all.msh"] = body
        body = "*Include,\n input=sub\\all.msh\n"
        if "nested" in habits:
            files["sub/outer.inc"] = body
            body = '*Include, input="sub/outer.inc"\n'
    if "parts" in habits:
        body = f"*Part, name=P\n{body}*End Part\n*Assembly, name=A\n*Instance, name=P-1, part=P\n*End Instance\n"
        sets += "*End Assembly\n"
    files["deck.inp"] = f"*Heading\n{body}{sets}"
    (folder / "sub").mkdir()
    for name, text in files.items():
        if "lower" in habits:
            text = text.lower()
        if "comments" in habits and "input" not in text:
            text = text.replace("\n", "\n** *Tie, a remark\n\n")
        if "comma" in habits:
            text = re.sub(r"(?m)^(\d.*\d)$", r"\1,", text)
        (folder / name).write_text(text, newline="\r\n" if "windows" in habits else "\n")
    assert_same(read_mesh(folder / "deck.inp"), mesh, volume, topology.sides(mesh.cells)[top], pins)
    assert len(source_files(folder / "deck.inp")) == len(files)


@settings(max_examples=30)
@given(seed=st.integers(0, 999), quadratic=st.booleans(), binary=st.booleans(), tags=st.integers(1, 4))
def test_gmsh_2_with_one_elementary_tag_and_elements_in_two_groups(tmp_path_factory, seed, quadratic, binary, tags):
    mesh, node, _, volume, pins = random_mesh(seed, quadratic)
    top = topology.sides(mesh.cells)[sides_at(mesh, 3)]
    cells = mesh.cells[:, [*range(8), 9, 8]] if quadratic else mesh.cells
    solid_type = 11 if quadratic else 4
    face_type = 9 if quadratic else 2
    listed = [(solid_type, 1, cells[volume]), (face_type, 1, top), (solid_type, 2, cells), (15, 1, pins[:, None])]
    elements = [(kind, [group, 0, 1, 1][:tags], nodes) for kind, group, members in listed for nodes in members]
    path = tmp_path_factory.mktemp("msh") / "a.msh"
    path.write_bytes(msh2(mesh.points, elements, '0 1 "Pins"\n2 1 "Top"\n3 1 "Bone"\n', binary=binary, numbers=node))
    assert_same(read_mesh(path), mesh, volume, top, pins)


@pytest.mark.parametrize("binary", [False, True])
def test_labels_in_element_data_are_regions_and_measurements_are_not(tmp_path, binary):
    elements = [(4, [], nodes) for nodes in BAR.cells]
    materials = {"1": {"modulus": 1000, "poisson": 0}, "color 2": {"modulus": 4000, "poisson": 0}}
    content = msh2(BAR.points, elements, labels=BAR.region + 1, binary=binary)
    outputs = run(bar_model(tmp_path, content, "a.msh", materials=materials)).outputs
    assert outputs["max_displacement"] == pytest.approx(0.0625)
    (tmp_path / "a.msh").write_bytes(msh2(BAR.points, elements, labels=BAR.region + 3.5, binary=binary))
    file = read_mesh(tmp_path / "a.msh")
    assert (file.groups, file.ignored) == ([], ["the element data 'color'"])


def test_numbers_that_a_volume_and_a_surface_share(tmp_path):
    elements = [(4, [1, 1], nodes) for nodes in BAR.cells] + [(2, [1, 1], nodes) for nodes in BAR.faces["x0"]]
    content = msh2(BAR.points, elements)
    common = {"supports": [{"on": "1"}], "file": "a.msh"}
    outputs = {"1": ["stress", "displacement"], "surface 1": ["displacement"]}
    assert run(bar_model(tmp_path, content, outputs=outputs, **common)).outputs == pytest.approx(
        {"max_displacement": 0.1, "1_stress": 5, "1_displacement": 0.1, "surface_1_displacement": 0}
    )
    with pytest.raises(InputError, match="write `volume 1` or `surface 1`"):
        bar_model(tmp_path, content, outputs={"1": ["displacement"]}, **common).inspect({"load": 1})


def parts(*names):
    """Return a file of bars side by side, each an instance of the named part, and each with its own Set-1."""
    text = "".join(f"*Part, name={name}\n{DECK}{nset('Set-1', X == 0)}*End Part\n" for name in dict.fromkeys(names))
    for index, name in enumerate(names):
        text += f"*Instance, name={name}-{index}, part={name}\n0, {4 * index}\n*End Instance\n"
    return text


def test_names_that_are_local_to_a_part(tmp_path):
    def stretch(text, *supports):
        model = bar_model(tmp_path, text, supports=[{"on": name} for name in supports])
        model.inspect({"load": 1})
        return run(model).outputs["max_displacement"]

    assert stretch(parts("A", "A"), "Set-1") == pytest.approx(0.05)
    assert stretch(parts("A", "B"), "A-0.Set-1", "b-1.set-1") == pytest.approx(0.05)
    assert stretch(parts("A") + nset("Set-1, instance=A-0", X == 10), "Set-1") == pytest.approx(0.05)
    with pytest.raises(InputError, match=r"write A-0.Set-1 or B-1.Set-1"):
        stretch(parts("A", "B"), "Set-1")


def test_the_displacement_of_a_face_set_is_that_of_its_nodes(tmp_path):
    text = DECK + nset("Base", X == 0) + elset("Base", LEFT) + nset("Half", X <= 10) + elset("Half", LEFT)
    model = bar_model(tmp_path, text, outputs={"Base": ["displacement"], "Half": ["displacement"]})
    outputs = run(model).outputs
    assert (outputs["base_displacement"], outputs["half_displacement"]) == (0, pytest.approx(0.05))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(("region", "stretch"), [(0, 0.08), (1, 0.12)])
def test_pressure_on_an_inner_face_pushes_into_the_named_side(tmp_path, region, stretch, mirrored):
    mesh = replace(BAR, cells=BAR.cells[:, [1, 0, 2, 3]]) if mirrored else BAR
    rows = [row for row in sides_at(mesh, 10) if mesh.region[row // 4] == region]
    loads = [{"on": "tip", "force": [20, 0, 0]}, {"on": "Mid", "pressure": 2}]
    model = bar_model(tmp_path, nodes_and_elements(mesh) + surface("Mid", rows), loads=loads)
    for size_factor in (1, 0.5):
        assert run(model, size_factor=size_factor).outputs["max_displacement"] == pytest.approx(stretch)


@pytest.mark.skipif(not shutil.which("ccx"), reason="CalculiX is not installed (Debian: calculix-ccx)")
def test_calculix_solves_the_same_deck_to_the_same_answer(tmp_path):
    mesh = block((20, 2, 2), quadratic=True, jitter=0.2)
    mesh = replace(mesh, points=mesh.points.round(9))
    rows = [row for row in sides_at(mesh, 10) if mesh.region[row // 4]]
    text = (
        f"{nodes_and_elements(mesh)}{nset('Held', mesh.points[:, 0] == 0)}{surface('Mid', rows)}"
        f"{nset('Pins', (mesh.points[:, [0, 2]] == [20, 2]).all(axis=1))}"
        "*NSET, NSET=NALL, GENERATE\n1, 9999\n*ELSET, ELSET=EALL, GENERATE\n1, 48\n"
        "*MATERIAL, NAME=M\n*ELASTIC\n1000, 0.3\n*SOLID SECTION, ELSET=EALL, MATERIAL=M\n*BOUNDARY\nHeld, 1, 3\n"
        "*STEP\n*STATIC\n*DSLOAD\nMid, P, 20\n*CLOAD\nPins, 3, 0.02\n*NODE PRINT, NSET=NALL\nU\n*END STEP\n"
    )
    model = bar_model(
        tmp_path,
        text,
        materials={"EALL": {"modulus": 1000, "poisson": 0.3}},
        supports=[{"on": "Held"}],
        loads=[{"on": "Mid", "pressure": 20}, {"on": "Pins", "force": [0, 0, 0.1]}],
    )
    subprocess.run(["ccx", "bar"], cwd=tmp_path, capture_output=True, check=True)
    by_calculix = np.linalg.norm(np.loadtxt(tmp_path / "bar.dat", skiprows=2)[:, 1:], axis=1).max()
    assert run(model).outputs["max_displacement"] == pytest.approx(by_calculix, rel=1e-5)


def test_a_surface_with_no_face_label_is_the_free_faces(tmp_path):
    (tmp_path / "a.inp").write_text(DECK + "*Surface, name=Skin\nLeft,\n" + elset("Left", LEFT))
    file = read_mesh(tmp_path / "a.inp")
    a, b, c = file.points[next(group for group in file.groups if group.name == "Skin").members.T]
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == pytest.approx(4 + 4 * 20)


@pytest.mark.parametrize("function", [read_mesh, source_files])
def test_a_suffix_without_a_reader_is_refused(tmp_path, function):
    (tmp_path / "a.stl").write_text(DECK)
    with pytest.raises(InputError, match=r"a\.stl is neither a Gmsh \.msh nor an Abaqus \.inp file"):
        function(tmp_path / "a.stl")


def test_a_new_format_needs_only_a_row_in_the_table_of_readers(tmp_path, monkeypatch):
    def read_npz(path):
        with np.load(path) as arrays:
            return Contents(arrays["points"], arrays["cells"], groups=[])

    monkeypatch.setitem(READERS, ".npz", Reader("a NumPy .npz", read_npz))
    content = io.BytesIO()
    np.savez(content, points=BAR.points, cells=BAR.cells)
    outputs = run(bar_model(tmp_path, content.getvalue(), "bar.npz")).outputs
    assert outputs["max_displacement"] == pytest.approx(0.1)


def test_what_is_ignored_is_said_once(tmp_path, caplog):
    model = bar_model(
        tmp_path, DECK + "*Material, name=M\n*Elastic\n1, 0\n*Step\n*Boundary\n1, 1\n*EndStep\n", "all.msh"
    )
    model.inspect({"load": 1})
    run(model)
    assert caplog.messages == [
        "Only the mesh and its names are read from all.msh. Ignored: materials; steps; boundary conditions."
    ]


MARKERS = (
    f"*Element, type=S3, elset=Mid\n{lines(100 + np.arange(8), topology.sides(BAR.cells)[sides_at(BAR, 10)[:8]] + 1)}"
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DECK + "*Coupling, constraint name=C\n*Kinematic\n", r"uses \*COUPLING"),
        (DECK + "*Step\n*Model Change, remove\n", r"uses \*MODEL CHANGE"),
        (DECK + MARKERS + "*Shell Section, elset=Mid\n1\n", r"uses \*SHELL SECTION"),
        (DECK + MARKERS + "*Solid Section, elset=Mid\n1\n", "gives stiffness to triangles"),
        (DECK + MARKERS, "Mid is inside the mesh at .* names no side"),
        (DECK + "*Surface, name=Mid, combine=union\nA, B\n", "the option COMBINE"),
        (DECK + "*Surface, name=Mid, type=cylinder\n", "only surfaces of elements or of nodes"),
        (DECK + "*Surface, name=Mid\n1, S5\n", "have a face S5"),
        (DECK + "*Nset, nset=Mid\n1, 999\n", "lists node 999"),
        (DECK + "*Nset, nset=Mid\n", "it is empty"),
        (DECK + "*Nset, nset=Mid\n1\n*Nset, nset=MID\n2\n", "defines Mid and MID"),
        (DECK + "*Node, nset=Mid\n99, 1, 1, 30\n", "belong to no tetrahedron"),
        (DECK + "*Node\n99, 1,5, 2,5, 3,5\n", "more than 4 numbers"),
        (DECK + "*Node\n99, nan, 0, 0\n", "not a finite number"),
        (DECK + "*Nset\n1\n", "NSET= is missing"),
        ("*Part, name=P\n" + DECK, "cut short"),
        ("# AVS UCD\n4 1 0 0 0\n", "not an Abaqus or CalculiX file"),
        (msh2(BAR.points, [(4, [], nodes) for nodes in BAR.cells]) + b"$Ties\n$EndTies\n", r"section \$Ties"),
        (msh2(BAR.points, [(4, [1], nodes) for nodes in [*BAR.cells, BAR.cells[0]]]), "1 doubled element"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_what_is_not_understood_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        bar_model(tmp_path, text, loads=[{"on": "Mid", "pressure": 1}]).inspect({"load": 1})
