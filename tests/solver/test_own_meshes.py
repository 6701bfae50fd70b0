"""A bar of two materials, 20 × 2 × 2 mm, in files as pre-processors write them. Its answers are exact."""

import gmsh
import numpy as np
import pytest
from gallery import cube, run

from osseo import InputError
from osseo.solver.mesh import refinement, topology
from osseo.solver.mesh.generate import session
from osseo.solver.mesh.mapping import isoparametric_map
from osseo.solver.settings import MeshSettings
from osseo.solver.user.mesh_file.model import MeshFileModel
from osseo.solver.user.mesh_file.settings import MeshFileSettings

SETTINGS = {
    "materials": {"soft": {"modulus": "E", "poisson": 0}, "stiff": {"modulus": 4000, "poisson": 0}},
    "supports": [{"on": "root"}],
    "loads": [{"on": "tip", "force": ["-push", 0, 0]}],
    "outputs": {"soft": ["stress", "strain", "displacement"], "all": ["mean_stress", "singular_max_stress"]},
}
EXACT = {
    "max_displacement": 0.0625,
    "soft_stress": 5,
    "soft_strain": 5000,
    "soft_displacement": 0.05,
    "all_mean_stress": 5,
    "all_singular_max_stress": 5,
}
VALUES = {"E": 1000, "push": 10, "load": 2}


def model(path, **changes):
    return MeshFileModel(MeshFileSettings(mesh=path.name, **SETTINGS | changes), path.parent)


def gmsh_file(path, order=1, fuse=True, **options):
    with session():
        cad = gmsh.model
        halves = [(3, cad.occ.addBox(x, 0, 0, 10, 2, 2)) for x in (0, 10)]
        if fuse:
            cad.occ.fragment(halves, [])
        cad.occ.synchronize()
        for name, tags in {"Soft": [1], "Stiff": [2], "Both halves": [1, 2]}.items():
            cad.addPhysicalGroup(3, tags, name=name)
        for name, x in {"Root": 0, "Tip": 20}.items():
            cad.addPhysicalGroup(
                2, [tag for _, tag in cad.getEntitiesInBoundingBox(x - 1, -1, -1, x + 1, 3, 3, 2)], name=name
            )
        for name, value in ({"ElementOrder": order, "MeshSizeMax": 3} | options).items():
            gmsh.option.setNumber(f"Mesh.{name}", value)
        cad.mesh.generate(3)
        gmsh.write(str(path))
    return path


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.msh", {}),
        ("a.msh", {"Binary": 1}),
        ("a.msh", {"MshFileVersion": 2.2}),
        ("a.inp", {}),
        ("a.inp", {"SaveGroupsOfNodes": 1}),
    ],
)
def test_gmshs_formats(tmp_path, name, order, options):
    assert run(model(gmsh_file(tmp_path / name, order, **options)), VALUES).outputs == pytest.approx(EXACT, rel=1e-6)


@pytest.mark.parametrize("mesh", [{"element": "tet4"}, {"size_factor": 0.5}, {"element": "tet4", "size_factor": 0.5}])
def test_boxes_pressure_another_unit_and_other_meshes_from_the_same_file(tmp_path, mesh):
    boxes = {"root": [[0, 0, 0], [0, 2, 2]], "tip": [[20, 2, 2], [20, 0, 0]], "soft": [[0, 0, 0], ["cut", 2, 2]]}
    changes = {
        "boxes": boxes,
        "scale": 1000,
        "materials": {"all": SETTINGS["materials"]["stiff"], "soft": SETTINGS["materials"]["soft"]},
        "loads": [{"on": "tip", "pressure": 2.5}],
    }
    file = gmsh_file(tmp_path / "metres.msh", 2, ScalingFactor=0.001)
    assert run(model(file, **changes), {"E": 1000, "cut": 10, "load": 2}, **mesh).outputs == pytest.approx(
        EXACT, rel=1e-6
    )


def assembly(folder):
    """As Abaqus/CAE writes it, with the part built along y and turned into place, and its nodes in another file."""
    mesh = cube(2, quadratic=True)
    points = mesh.points[:, [1, 0, 2]] * [-2, 20, 2] - [5, 0, 0]
    (folder / "Nodes.txt").write_text(
        "".join(f"{7 * n + 1:7}, {x:.8E}, {y}, {z}\r\n" for n, (x, y, z) in enumerate(points))
    )
    cells = "".join(
        f"{e + 1}, {', '.join(map(str, nodes[:7]))},\n   {', '.join(map(str, nodes[7:]))}\n** a comment\n"
        for e, nodes in enumerate(7 * mesh.cells + 1)
    )
    tip = np.flatnonzero((mesh.points[topology.sides(mesh.cells), 0] == 1).all(axis=1))
    (folder / "cae.inp").write_text(
        f"*Heading\n** Job name: Ä\n*Part, name=Bar\n*Node\n*INCLUDE, INPUT=Nodes.txt\n*Element,\n type=C3D10H\n{cells}"
        '*Elset, elset=Soft, generate\n 1, 24, 1\n*elset, elset=half, generate\n25, 48\n*Elset, elset="Stiff"\nHALF,\n'
        "*Solid Section, elset=Soft, material=M\n,\n*End Part\n*Assembly, name=A\n"
        "*Instance, name=Bar-1, part=Bar\n5., 0., 0.\n0., 0., 0., 0., 0., 1., -90.\n*End Instance\n"
        f"*Nset, nset=Root, instance=Bar-1\n{', '.join(map(str, 7 * mesh.nodes_on('x0') + 1))},\n"
        + "".join(f"*Elset, elset=_Tip_S{side % 4 + 1}, internal, instance=Bar-1\n{side // 4 + 1},\n" for side in tip)
        + "*Surface, type=ELEMENT, name=Tip\n"
        + "".join(f"_Tip_S{side + 1}, S{side + 1}\n" for side in set(tip % 4))
        + "*End Assembly\n*Step\n*Static\n*Node Output\nU\n*Element Output, directions=YES\nS\n*End Step\n",
        encoding="cp1252",
    )
    return folder / "cae.inp"


def test_an_abaqus_assembly_and_its_includes(tmp_path):
    bar = model(assembly(tmp_path))
    assert run(bar, VALUES).outputs == pytest.approx(EXACT, rel=1e-6)
    with (tmp_path / "Nodes.txt").open("a") as nodes:
        nodes.write("99999, 0, 0, 0\n")
    assert model(tmp_path / "cae.inp").version != bar.version


def test_load_cases(tmp_path):
    loads = [
        {"on": "tip", "pressure": 1},
        {"on": "tip", "pressure": 1, "case": 2},
        {"on": "tip", "force": [-8, 0, 0], "case": 2},
    ]
    outputs = run(model(gmsh_file(tmp_path / "a.msh"), loads=loads), {"E": 1000}).outputs
    assert [*outputs["soft_stress_by_load_case"], outputs["soft_stress"]] == pytest.approx([1, 3, 3])


@pytest.mark.parametrize(
    ("options", "changes", "message"),
    [
        (
            {},
            {"supports": [{"on": "rot"}]},
            "no surface or node set 'rot'. It has: regions all, Soft, Stiff, Both halves; surfaces Root, Tip",
        ),
        ({}, {"supports": [{"on": "root", "axes": "x"}]}, "supports are missing: they stop only 3 of the 6"),
        ({}, {"materials": {"soft": {"modulus": 1, "poisson": 0}}}, "elements have no material"),
        ({}, {"materials": {"all": {"modulus": 1, "poisson": 0.5}}}, "the material all is impossible"),
        ({}, {"boxes": {"tip": [[30, 0, 0], [40, 2, 2]]}}, r"tip holds no node.*spans \(0, 0, 0\) to \(20, 2, 2\)"),
        ({"fuse": False}, {}, r"touch or overlap at \(10, "),
        ({"SubdivisionAlgorithm": 2}, {}, "Hexahedron 8"),
        ({"order": 3}, {}, "Tetrahedron 20"),
    ],
)
def test_mistakes_get_an_error_and_no_number(tmp_path, options, changes, message):
    with pytest.raises(InputError, match=message):
        model(gmsh_file(tmp_path / "a.msh", **options), **changes).inspect(VALUES)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("C3D10H", "C3D8R", "has C3D8R elements"),
        ("*End Assembly", "*Tie, name=T\na, b\n*End Assembly", r"uses \*TIE"),
        ("\n2, ", "\n2, x", r"under \*Element.*'x\d+'"),
        ("\n2, ", "\n", "cut short"),
        ("\n2, ", "\n1, ", "defines element 1 twice"),
        ("\n2, ", "\n2, 9999", "does not define it"),
        ("Nodes.txt", "gone.txt", "gone.txt, which is missing"),
        ("Nodes.txt", "cae.inp", "includes itself"),
        ("HALF,", "HALVE,", "HALVE is neither a number nor a set"),
    ],
)
def test_faulty_abaqus_files(tmp_path, old, new, message):
    file = assembly(tmp_path)
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))
    with pytest.raises(InputError, match=message):
        model(file).inspect(VALUES)


def test_a_script_or_half_a_file_is_not_opened(tmp_path):
    file = gmsh_file(tmp_path / "a.msh")
    for content, message in [(file.read_bytes()[:2000], "cut short"), (b"Point(1) = {0, 0, 0};", "not a Gmsh mesh")]:
        file.write_bytes(content)
        with pytest.raises(InputError, match=message):
            model(file).inspect(VALUES)
    with pytest.raises(InputError, match="can only be halved"):
        model(file).check(MeshSettings(size_factor=0.65))


def test_halving_keeps_a_curved_shape_and_one_conforming_body():
    mesh = cube(2, quadratic=True, jitter=0.2)
    mesh.points[:, 2] += mesh.points[:, 0] ** 2 * mesh.points[:, 2] / 4
    finer = refinement.halved(mesh)
    volumes = [isoparametric_map(each.points, each.cells).volumes for each in (mesh, finer)]
    assert volumes[1].min() > 0
    assert volumes[1].sum() == pytest.approx(volumes[0].sum(), rel=1e-6)
    assert len(topology.boundary_sides(finer.cells)) == 4 * len(topology.boundary_sides(mesh.cells))
    assert set(finer.points[finer.nodes_on("x1"), 0].round(12)) == {1}
