"""What a user's class declares is checked."""

import shutil
import subprocess
import sys

import pytest
from helpers import simulate

import osseo
from osseo.campaign.stages.planning import check
from osseo.campaign.store.checks.mesh_error import mesh_errors
from osseo.campaign.store.zarr_store import Store
from osseo.solver import models
from osseo.solver.model import Case
from osseo.solver.settings import MeshSettings, RunSettings

BAR = """
from osseo.modelling import *

class Bar(FiniteElementModel):
    parameters = (
        Parameter("length", 10.0, limits=(1, 50)),
        Parameter("modulus", 1000.0, changes="material"),
        Parameter("load", 2.0, changes="scale"),
    )
    outputs = (Output("stretch", load_power=1), Output("margin", load_power=-1))

    def geometry(self, cad, p, mesh):
        body = [(3, cad.occ.addBox(0, 0, 0, p["length"], 1, 1))]
        cad.occ.synchronize()
        return {"BAR": body, "FOOT": [(2, 1)], "TIP": [(2, 2)]}

    def sizes(self, p, mesh):
        return Sizes(2)

    def materials(self, p):
        return {"BAR": Material(p["modulus"], 0)}

    def supports(self, p):
        return [Support("FOOT")]

    def loads(self, p):
        return [Load("TIP", force=(p["load"], 0, 0))]

    def measure(self, p, solution):
        return {"stretch": solution.max_displacement(), "margin": 100 / solution.within("BAR").von_mises.mean()}
"""
"""A bar of unit section in tension: it stretches by load × length / modulus, and its stress is the load."""
SECOND_CASE = ("0, 0))]", '0, 0)), Load("TIP", force=(3 * p["load"], 0, 0), case=2)]')


def bar(here, *changes, design=""):
    """Write the bar, with each (old, new) change made to its source, and a campaign file for it."""
    source = BAR
    for old, new in changes:
        assert old in source
        source = source.replace(old, new)
    (here / "bar.py").write_text(source)
    (here / "campaign.toml").write_text(
        f'[model]\npython = "bar.py:Bar"\n[mesh]\ncheck_cases = 0\n[design]\nmethod = "grid"\n{design}'
    )


@pytest.mark.parametrize(
    ("change", "levels", "stresses", "solves"),
    [
        (("", ""), [1, 5], [1, 5], 1),
        (('"stretch", load_power=1', '"stretch"'), [1, 5], [1, 5], 2),
        (("load_power=-1", "load_power=1"), [1, 5], [1, 5], 2),
        (('force=(p["load"], 0, 0)', 'force=(p["load"] + 3, 0, 0)'), [1, 5], [4, 8], 2),
        (('force=(p["load"], 0, 0)', 'force=(min(p["load"], 20), 0, 0)'), [1, 50], [1, 20], 2),
        (("", ""), [-4, 5], [4, 5], 2),
    ],
)
def test_load_levels_are_derived_where_that_is_exact_and_else_solved(here, change, levels, stresses, solves):
    bar(here, change, design=f"scale.load = {levels}")
    assert simulate().status.done == solves
    table = osseo.results("out")
    assert table["load"].tolist() == levels
    assert table["stretch"].tolist() == pytest.approx([stress / 100 for stress in stresses])
    assert table["margin"].tolist() == pytest.approx([100 / stress for stress in stresses])
    assert osseo.dry_run("campaign.toml", "out").to_do == 0


@pytest.mark.parametrize("name", models.names())
def test_the_built_in_models_pass_the_check_of_their_powers(name, monkeypatch):
    model = models.get(name)
    monkeypatch.setattr(type(model), "needs_scaling_check", True)
    values = model.complete({"load_cases": 2, "bar_strength": 500} if name == "full-arch" else {})
    (result,) = model.run([Case(values)], MeshSettings("tet4", size_factor=3), RunSettings())
    assert result.error == ""
    assert result.scaling_fault == ""
    assert result.outputs


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (('p["length"], 1, 1', 'p["length"], p.get("modulus", 1), 1'), r"geometry and sizes cannot see it.*line 13\)"),
        (('{"BAR": body,', '{"BAR": body, "TOO": body,'), "in both BAR and TOO"),
        (("        cad.occ.sync", "        cad.occ.addBox(0, 5, 0, 1, 1, 1); cad.occ.sync"), "volume 2 is in no named"),
        (("1, 1))]", "1, 1)), (3, cad.occ.addBox(0, 0, 1, 5, 1, 1))]"), "touch"),
        (("[(2, 2)]", "[(2, 77)]"), "TIP has .* does not exist"),
        (("[(2, 2)]", "[(2, cad.occ.addRectangle(0, 0, 1, 1, 1))]"), "TIP does not lie on a volume's mesh"),
        (('p["modulus"], 0)', 'p["modulus"], 0.5)'), r"impossible material.*Poisson.*bar.py, line 21"),
        (('p["modulus"], 0)', '0.3, p["modulus"])'), "impossible material"),
        (('{"BAR": Material', '{"ROD": Material'), "unknown volume in materials 'ROD'"),
        (('Support("FOOT")', 'Support("FOOT", "uvw")'), "takes axes such as"),
        (('force=(p["load"], 0, 0)', 'force=p["load"]'), "three finite numbers"),
        (('{"stretch":', '{"strech":'), "did you mean 'stretch'"),
        (("solution.max_displacement()", "solution.displacement[:, 0]"), "declared as one number"),
        (("solution.max_displacement()", "1 / 0"), r"ZeroDivisionError.*\(bar.py, line 30\)"),
        (("solution.max_displacement()", "solution.displacement.__imul__(1000).max()"), "read-only"),
        (("solution.max_displacement()", "len(open('gone.txt').read())"), r"FileNotFoundError.*line 30"),
        (SECOND_CASE, 'stretch must declare worse="high" or worse="low"'),
        (('changes="material"', 'changes="materials"'), "choose from: mesh, material, load, scale"),
        (('changes="material"', 'changes="scale"'), "only one parameter"),
        (('Output("margin"', 'Output("length"'), "both need the name length"),
        (('Output("margin"', 'Output("residual"'), "keeps the name 'residual'"),
        (('Material(p["modulus"]', "Material(1000"), "modulus has no effect"),
        (('p["modulus"], 0)', 'p["modulus"] / 1e6, 0)'), "moves by more than its own size"),
    ],
)
def test_a_slip_is_named(here, change, message):
    bar(here, change)
    with pytest.raises(osseo.OsseoError, match=message):
        osseo.solve("campaign.toml", {"modulus": 500}, threads=1)


def test_the_worst_load_case_is_the_declared_one_and_a_boolean_is_one(here):
    bar(
        here,
        SECOND_CASE,
        ("load_power=1", 'load_power=1, worse="low"'),
        ("load_power=-1", 'load_power=-1, worse="high"'),
        ('Parameter("modulus", 1000.0,', 'Parameter("stiff", True,'),
        ('p["modulus"]', '2000 if p["stiff"] else 1000'),
    )
    outputs = osseo.solve("campaign.toml", {"stiff": "no"}, threads=1).outputs
    assert outputs == pytest.approx({"stretch": 0.02, "margin": 50})


def test_rejections_are_known_to_the_driver_and_a_parameter_that_is_never_read_is_refused(here):
    rejection = '    def rejection(self, p):\n        return "too short" if p["length"] < 5 else ""\n\n    def sizes'
    bar(here, ("    def sizes", rejection), ('p["modulus"]', "1000"), design="parameters.length = [2, 10]")
    file = here / "campaign.toml"
    file.write_text(file.read_text().replace("check_cases = 0", "check_cases = 1"))
    assert check(file, here / "out").groups["mesh_checks"]["length"].tolist() == [10]
    state = simulate().status
    assert (state.rejected, state.done, state.mesh_checks["done"]) == (1, 1, 1)
    file.write_text(file.read_text() + "\nparameters.modulus = 1000")
    with pytest.raises(osseo.InputError, match="modulus has no effect"):
        simulate()


def test_large_deformations_are_marked_and_runaways_refused_at_the_loads_that_are_wanted(here):
    bar(here, design="parameters.modulus = [1000, 100]\nscale.load = [50, 500]")
    assert osseo.run("campaign.toml", "out", workers=1, quiet=True).status.failed == 1
    assert osseo.results("out")[["stretch", "beyond_linear"]].round(6).to_numpy().tolist() == [[0.5, False], [5, True]]
    assert "1 cases are too large for linear theory" in (here / "out/report.html").read_text()
    bar(here, design="parameters.modulus = [1000, 100]\nscale.load = [5]")
    assert simulate().status.done == 2
    assert set(osseo.open_store("out")["run_number"].values) == {1}
    assert not osseo.results("out")["beyond_linear"].any()


def test_a_geometry_that_gmsh_imports_counts_even_when_the_store_is_lost(here):
    bar(here, ('[(3, cad.occ.addBox(0, 0, 0, p["length"], 1, 1))]', 'cad.occ.importShapes("bar" + ".brep")'))
    for length in (10, 20, 30):
        script = f"import gmsh; gmsh.initialize(); gmsh.model.occ.addBox(0, 0, 0, {length}, 1, 1); "
        subprocess.run(
            [sys.executable, "-c", f"{script}gmsh.model.occ.synchronize(); gmsh.write('bar.brep')"], check=True
        )
        simulate()
        assert osseo.results("out")["stretch"].item() == pytest.approx(length / 500)
        if length == 20:
            shutil.rmtree("out/results.zarr")


def test_a_geometry_that_gmsh_cannot_mesh_fails_alone(here):
    """A void just under a ball's skin gives an error that Gmsh remembers for the life of its process."""
    ball = """
        body, _ = cad.occ.fuse([(3, cad.occ.addSphere(0, 0, 0, 10))], [(3, cad.occ.addBox(-3, -3, -16, 6, 6, 32))])
        body, _ = cad.occ.cut(body, [(3, cad.occ.addSphere(*[(5 - p["length"]) / 2**0.5] * 2, 0, 6))])
        cad.occ.synchronize()
        foot, tip = (cad.getEntitiesInBoundingBox(-4, -4, z - 1, 4, 4, z + 1, 2) for z in (-16, 16))
        return {"BAR": body, "FOOT": foot, "TIP": tip}
        body = ["""
    bar(here, ("\n        body = [", ball), ("Sizes(2)", "Sizes(4)"), design="parameters.length = [1.01, 3, 3.1]")
    simulate()
    store = osseo.open_store("out")
    assert store["status"].values.tolist() == ["failed", "done", "done"]
    assert "Gmsh could not mesh" in store["error_cause"].values[0]


def test_what_a_class_keeps_from_geometry_reaches_every_case_and_what_a_case_keeps_reaches_no_other(here):
    bar(
        here,
        ("    outputs =", "    area, cache, added = 2.0, None, []\n    outputs ="),
        ("        cad.occ.sync", "        self.area = 1.0\n        cad.occ.sync"),
        (
            'return {"BAR": Material(p["modulus"], 0)}',
            'self.cache = self.cache or {"BAR": Material(p["modulus"], 0)}; return self.cache',
        ),
        (
            'return [Load("TIP", force=(p["load"], 0, 0))]',
            'self.added.append(Load("TIP", pressure=-p["load"] / self.area)); return self.added',
        ),
        design="parameters.modulus = [1000, 2000]",
    )
    for again in (False, True):
        assert simulate().status.done == 2
        assert osseo.results("out")["stretch"].tolist() == pytest.approx([0.02, 0.01])
        assert (osseo.open_store("out")["seconds_solve"] == 0).all() == again
        osseo.export("out", "case.inp", case="2")
        loads = (here / "case.inp").read_text().split("*CLOAD, OP=NEW\n")[1].split("*")[0].splitlines()
        assert sum(float(line.split(",")[2]) for line in loads) == pytest.approx(2)
        shutil.rmtree("out/results.zarr")


def test_an_output_that_is_zero_at_both_limits_is_checked_at_the_levels(here):
    band = 'float(4 < solution.within("BAR").von_mises.mean() < 6)'
    margin = '100 / solution.within("BAR").von_mises.mean()'
    for levels, expected in [([1, 9], [0, 0]), ([1, 5, 9], [0, 1, 0])]:
        bar(here, (margin, band), ("load_power=-1", "load_power=0"), design=f"scale.load = {levels}")
        simulate()
        assert osseo.results("out")["margin"].tolist() == expected


def test_nodal_stress_leaves_out_other_regions_and_a_mesh_that_ignores_its_density_has_no_known_error(here):
    bar(
        here,
        (
            "        cad.occ.sync",
            "        cad.occ.fragment(body, [(3, cad.occ.addBox(-5, 0, 0, 5, 1, 1))])\n        cad.occ.sync",
        ),
        (
            '        return {"BAR": body, "FOOT": [(2, 1)], "TIP": [(2, 2)]}',
            """\
        for _, curve in cad.getEntities(1):
            cad.mesh.setTransfiniteCurve(curve, 2)
        foot, tip = (cad.getEntitiesInBoundingBox(x - 1, -1, -1, x + 1, 2, 2, 2) for x in (-5, 10))
        return {"BAR": body, "REST": [(3, 2)], "FOOT": foot, "TIP": tip}""",
        ),
        ("Sizes(2)", "Sizes(40)"),
        ('{"BAR": Material', '{"REST": Material(1000, 0), "BAR": Material'),
        ('within("BAR").von_mises.mean()', 'nodal_stress("BAR").mean()'),
    )
    sweep = osseo.converge("campaign.toml", out="sweep", workers=1, quiet=True)
    assert sweep.values.query("output == 'margin'")["value"].tolist() == pytest.approx([50] * 3)
    assert sweep.estimates[["verdict", "settled"]].to_numpy().tolist() == [["not refined", False]] * 2
    file = here / "campaign.toml"
    file.write_text(file.read_text().replace("check_cases = 0", "check_cases = 1"))
    simulate()
    assert set(mesh_errors(Store(here / "out"))["remark"]) == {"unknown (mesh not refined)"}
