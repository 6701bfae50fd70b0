"""Names and values reach a model, a table and a flag as the user meant them."""

import pytest
from gallery import cube
from helpers import simulate

import osseo
from osseo.campaign.stages.planning import check


def campaign(here, model, design, more=""):
    (here / "campaign.toml").write_text(f"[model]\n{model}\n[design]\n{design}\n{more}")


def arch(here, parameters, more=""):
    campaign(here, 'name = "full-arch"', f'method = "grid"\n[design.parameters]\n{parameters}', more)
    return check(here / "campaign.toml", here / "out")


def test_names_that_differ_in_case_stay_apart_and_ours_are_not_in_the_way(here):
    (here / "m.py").write_text(
        "def f(D=6.0, d=2.0, tooth: str = '', element='linear', size_factor=1.0):\n"
        "    return {'wall': size_factor * (D - d), 'letters': len(tooth + element)}"
    )
    (here / "t.csv").write_text("d,Tooth,Element,Remarks\n3,007,linear,first try\n4,19,cubic,\n")
    campaign(here, 'python = "m.py:f"', 'method = "table"\ntable = "t.csv"', "[mesh]\ncheck_cases = 0")
    simulate()
    assert osseo.results("out")[["D", "d", "tooth", "wall", "letters"]].to_numpy().tolist() == [
        [6, 3, "007", 3, 9],
        [6, 4, "19", 2, 7],
    ]
    with pytest.raises(osseo.InputError, match="tooth is given twice"):
        osseo.solve("campaign.toml", {"tooth": 19, "Tooth": 19})


@pytest.mark.parametrize("kind", ["function", "template"])
def test_booleans_stay_booleans_however_they_are_saved(here, kind):
    (here / "t.csv").write_text("a;b\nWAHR;yes\nfalse;no\n")
    (here / "m.py").write_text(
        "def f(a, b, c):\n    return {'y': (a is True) + (10 if b else 0) + 100 * c + 1000 * (b == 'no')}"
    )
    (here / "deck").write_text("y={{ (a is true) + (10 if b else 0) + 100 * c + 1000 * (b == 'no') }}")
    models = {
        "function": 'python = "m.py:f"',
        "template": 'command = ["cat", "deck"]\ntemplates = ["deck"]\noutputs.y.pattern = "y=(.*)"',
    }
    campaign(here, models[kind], 'method = "table"\ntable = "t.csv"\nparameters.c = [false, "TRUE"]')
    simulate()
    assert osseo.results("out")["y"].tolist() == [11, 111, 1000, 1100]
    assert osseo.solve("campaign.toml", {"a": "0", "b": "YES", "c": "off"}).outputs == {"y": 10}


@pytest.mark.parametrize(
    ("source", "parameters", "message"),
    [
        ("def f(n: int): return n", "n = { min = 4, max = 6 }", "takes a list of levels"),
        ("def f(n: int): return n", "n = [4, 4.5]", "must be a whole number"),
        ("def f(x: float): return x", 'x = ["1,5", "2"]', "must be a number"),
        ("def f(on: bool): return on", 'on = ["yes", "maybe"]', "unknown on 'maybe'"),
        ("def f(**p): return p.get('modulus', 1)", "modulos = [1, 2]", "modulos has no effect"),
        ("def f(Ab=1, aB=2): return Ab + aB", "ab = [1, 2]", "could be 'Ab' or 'aB'"),
        ("def f(x): return x", "x = [1, 2]\n[mesh]\ndensity = 0.5", "mesh.density has no effect"),
        ("def f(x, size_factor): return x * size_factor", "x = 1\n[mesh]\nelement = 'tet4'", "mesh.element has no"),
        ("def f(x): return x", "x = [1, 2]\n[solver]\nmethod = 'direct'", "solver.method has no effect"),
    ],
)
def test_what_a_function_cannot_use_is_refused(here, source, parameters, message):
    (here / "m.py").write_text(source)
    campaign(here, 'python = "m.py:f"', f'method = "grid"\n[design.parameters]\n{parameters}')
    with pytest.raises(osseo.InputError, match=message):
        osseo.dry_run("campaign.toml")


@pytest.mark.parametrize(
    ("parameters", "idle"),
    [
        ("length_6 = 7", "length_6"),
        ("load_share_2 = 5", "load_share_2"),
        ("bar_reach = 60\ncantilever_length = 10", "cantilever_length"),
        ("bar_modulus = 4000\nbar_material = ['PEEK', 'Co-Cr']", "bar_material"),
        ("tilt_1 = 0\ntilt_4 = 0\ndistal_tilt = [10, 20]", "distal_tilt"),
        ("load_angle_1 = 0\nload_angle = 30", "load_angle"),
    ],
)
def test_a_parameter_without_effect_in_any_case_is_refused(here, parameters, idle):
    with pytest.raises(osseo.InputError, match=f"^{idle} has no effect"):
        arch(here, parameters)


def test_one_case_refuses_them_too():
    with pytest.raises(osseo.InputError, match="length_5 has no effect"):
        osseo.solve("full-arch", {"length_5": 7})
    with pytest.raises(osseo.InputError, match=r"mesh\.sizing has no effect"):
        osseo.solve("hip-stem", sizing="paper")


def test_tables_and_flags_have_the_values_in_effect(here):
    plan = arch(
        here,
        "implants = [4, 5]\nlength_5 = 9\ndistal_tilt = 0\nbar_reach = 58\n"
        "trabecular_modulus = 380\nbar_modulus = 4000",
        "[mesh]\ndensity = 4\nelement = 'tet4'\ncheck_cases = 0",
    )
    assert (plan.study.screening.by, plan.study.screening.classes["D4"]) == ("trabecular_modulus", 350)
    assert osseo.run("campaign.toml", "out", workers=1, quiet=True).ok
    table = osseo.results("out")
    assert table["cantilever_length"].tolist() == pytest.approx([32 * 18 * 3.14159265 / 180] * 2)
    assert table[["bone_quality", "bar_material"]].to_numpy().tolist() == [["D4", "custom"]] * 2
    assert table["length_5"].fillna(0).tolist() == [0, 9]
    page = (here / "out/report.html").read_text()
    assert ("D4 (2)" in page, "Co-Cr" in page) == (True, False)
    assert osseo.dry_run("campaign.toml", "out").to_do == 0
    osseo.export("out", "case.inp", case="2")
    assert "\n380.0,0.3\n" in (here / "case.inp").read_text()


def test_too_many_rows_for_the_papers_method_are_refused_before_any_solve(here):
    design = (
        "cases = 201\nparameters.distal_tilt = { min = 0, max = 30 }\nscale.load = { min = 1, max = 5000, step = 1 }"
    )
    campaign(here, 'name = "all-on-4"', design, '[surrogate]\nmethod = "paper"')
    with pytest.raises(osseo.InputError, match="at most 1,000,000 rows"):
        osseo.dry_run("campaign.toml")


def test_a_design_table_in_another_unit_or_with_an_unknown_column_is_refused(here):
    campaign(here, 'name = "all-on-4"', 'method = "table"\ntable = "t.csv"')
    (here / "t.csv").write_text("distal_tilt [°],Implant Length (mm)\n10,8\n20,9\n")
    assert check(here / "campaign.toml", here / "out").groups[""]["implant_length"].tolist() == [8, 9]
    for header, message in {"distal_tilt (rad)": "in rad, but it must be in deg", "patient": "remove it"}.items():
        (here / "t.csv").write_text(f"implant_length,{header}\n8,0.1\n9,0.2\n")
        with pytest.raises(osseo.InputError, match=message):
            osseo.dry_run("campaign.toml")


@pytest.mark.parametrize("outputs", ["", 'outputs.bone = ["stress"]\noutputs.all = ["stress"]'])
def test_a_materials_stress_is_of_the_elements_that_keep_it(here, outputs):
    """Two materials side by side and equally stretched, by the pressure that each needs for a strain of 0.001."""
    grid = cube(2, quadratic=False)
    nodes = "".join(f"{at + 1}, {x}, {y}, {z}\n" for at, (x, y, z) in enumerate(grid.points.tolist()))
    cells = "".join(f"{at + 1}, {', '.join(map(str, cell))}\n" for at, cell in enumerate((grid.cells + 1).tolist()))
    (here / "m.inp").write_text(f"*NODE\n{nodes}*ELEMENT, TYPE=C3D4, ELSET=BONE\n{cells}")
    model = f"""mesh = "m.inp"
    boxes.pin = [[0.5, 0, 0], [1, 1, 1]]
    boxes.foot = [[0, 0, 0], [1, 1, 0]]
    boxes.left = [[0, 0, 1], [0.5, 1, 1]]
    boxes.right = [[0.5, 0, 1], [1, 1, 1]]
    materials.BONE = {{ modulus = 1000, poisson = 0 }}
    materials.pin = {{ modulus = 100000, poisson = 0 }}
    supports = [{{ on = "foot" }}]
    loads = [{{ on = "left", pressure = 1 }}, {{ on = "right", pressure = 100 }}]
    {outputs}"""
    campaign(here, model, 'method = "grid"')
    solved = osseo.solve("campaign.toml", threads=1).outputs
    assert (solved["bone_stress"], solved["all_stress" if outputs else "pin_stress"]) == pytest.approx((1, 100))
