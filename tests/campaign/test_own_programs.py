"""Users' own programs and classes as models."""

import json
import shutil
import subprocess
import sys

import numpy as np
import psutil
import pytest
from helpers import command, gone, wait_for

import osseo

PROGRAM = """
import json, os, sys, time
from helper import FACTOR
x = float(open("input.txt").read())
word = sys.argv[1]
print("working on", x, flush=True)
if x == 1: sys.exit("no convergence")
if x == 2: os.abort()
if x == 3: open("pid", "w").write(str(os.getpid())); time.sleep(100)
if x == 4: sys.exit()
json.dump({"y": FACTOR * x if x != 5 else float("nan"), "letters": len(word)}, open("outputs.json", "w"))
"""
"""A program that fails in another way for each x from 1 to 5."""

WORD = "a b; $(touch pwned) '\"&"
"""An argument that a shell would split, and would run a command for."""


def program_campaign(here, values):
    (here / "run.py").write_text(PROGRAM)
    (here / "input.txt").write_text("{{ x }}")
    (here / "c.toml").write_text(
        f'[model]\ncommand = [{json.dumps(sys.executable)}, "run.py", "{{{{ word }}}}"]\ntemplates = ["input.txt"]\n'
        f'[design]\nmethod = "grid"\nparameters = {{ x = {values}, word = {json.dumps(WORD)} }}\n'
        '[cluster]\ncase_timeout = "3s"'
    )


def test_a_program_runs_without_a_shell_and_keeps_its_log_when_it_fails(here):
    program_campaign(here, [1, 2, 3, 4, 5, 6.5])
    (here / "helper.py").write_text("FACTOR = 2")
    assert command("run", "c.toml", "--out", "out", "--until", "simulate").returncode == 1
    store = osseo.open_store("out")
    expected = [
        "exited with code 1: no convergence",
        "crashed (Aborted)",
        "time limit of 3 s",
        "wrote no outputs.json",
        "y is nan",
    ]
    for case_id, cause, words in zip(store["case_id"].values, store["error_cause"].values, expected, strict=False):
        assert words in cause
        assert "working on" in (here / "out/work" / case_id[:4] / case_id / "log.txt").read_text()
    assert len(list(here.glob("out/work/*/*"))) == 5
    assert all(any(subfolder.iterdir()) for subfolder in here.glob("out/work/*"))
    assert osseo.results("out")[["y", "letters"]].to_numpy().tolist() == [[13, len(WORD)]]
    pid = int(next(here.glob("out/work/*/*/pid")).read_text())
    wait_for(lambda: not psutil.pid_exists(pid) or gone(psutil.Process(pid)), 5)
    assert not list(here.rglob("pwned"))


def test_a_changed_script_or_template_makes_results_stale(here):
    program_campaign(here, [7])
    for factor, template, expected in [(2, "{{ x }}", 14), (3, "{{ x }}", 21), (3, "{{ x + 1 }}", 24)]:
        (here / "helper.py").write_text(f"FACTOR = {factor}")
        (here / "input.txt").write_text(template)
        osseo.run("c.toml", "out", until="simulate", workers=1, quiet=True)
        assert osseo.results("out")["y"].item() == expected


@pytest.mark.skipif(not shutil.which("ccx"), reason="CalculiX is not installed (Debian: calculix-ccx)")
def test_the_calculix_example_matches_beam_theory_and_can_be_swept(here):
    osseo.init("own-solver")
    sweep = osseo.converge("own-solver.toml", out="out", cases=[1], quiet=True)
    row = osseo.results("out").iloc[-1]
    assert row["deflection"] == pytest.approx(
        20 * row["length"] ** 3 / (3 * 110_000 * 5 * row["height"] ** 3 / 12), rel=0.02
    )
    assert row["strain_energy"] == pytest.approx(10 * row["deflection"], rel=1e-4)
    assert np.ptp(sweep.values.query("output == 'deflection'")["value"]) > 0
    assert (here / "out/report.html").exists()


def test_a_class_is_solved_swept_and_exported_and_never_imported_by_the_driver(here):
    osseo.init("own-geometry")
    solved = osseo.solve("own-geometry.toml", {"thickness": 3, "hole_diameter": 1}, density=1.5).outputs
    assert solved["deflection"] == pytest.approx(50 * 50**3 / (3 * 110_000 * 27), rel=0.04)
    assert osseo.converge("own-geometry.toml", out="out", cases=[2], densities=[3, 2], quiet=True).status.done == 2
    osseo.export("out", "case.inp", case="1")
    assert "*ELEMENT, TYPE=C3D10, ELSET=PLATE" in (here / "case.inp").read_text()
    assert not [name for name in sys.modules if "bone_plate" in name]
    (here / "bone_plate.py").write_text((here / "bone_plate.py").read_text().replace("def supports", "def suports"))
    with pytest.raises(osseo.InputError, match=r"abstract method.*supports"):
        osseo.dry_run("own-geometry.toml")


def test_a_mistake_about_a_mesh_is_found_before_any_work(here):
    file, _ = osseo.init("own-mesh")
    text = file.read_text()
    for old, new, message in [
        ('on = "TOP"', 'on = "TIP"', "surfaces Surface"),
        ("poisson = 0.3 ", "poison = 0.3 ", "did you mean 'poisson'"),
    ]:
        file.write_text(text.replace(old, new))
        done = command("run", file)
        assert done.returncode == 2
        assert done.stderr.count("\n") == 1, done.stderr
        assert message in done.stderr
    assert not (here / "runs").exists()


def largest_displacement(step):
    """Return the largest displacement in one step of a CalculiX .dat file, which lists the stresses after them."""
    displacements, _, _ = step.partition(" stresses")
    table = np.loadtxt(displacements.splitlines()[1:])
    return np.linalg.norm(table[:, 1:], axis=1).max()


def test_arches_of_several_sizes_share_a_store_and_rejections_are_no_failures(here):
    (here / "c.toml").write_text(
        '[model]\nname = "full-arch"\n[design]\nmethod = "grid"\n'
        "parameters = { implants = [6, 3], distal_tilt = [45, 0], load_cases = 2 }\n"
        "[mesh]\ndensity = 3\ncheck_cases = 1"
    )
    done = command("run", "c.toml", "--out", "out")
    assert done.returncode == 0
    assert "3 done, 0 failed, 0 pending, 1 rejected as unbuildable; 1 of 1 mesh checks done" in done.stdout
    assert "implants 1 and 2 collide" in (here / "out/report.html").read_text()
    strain = osseo.open_store("out")["strain_by_implant_by_load_case"]
    assert strain.dims == ("case", "load_case", "implant")
    assert strain.count(["load_case", "implant"]).values.tolist() == [0, 12, 6, 6]
    assert "strain_by_implant_by_load_case_2_6" in osseo.results("out")
    assert command("solve", "full-arch", "implants=6", "distal_tilt=45").returncode == 2
    if shutil.which("ccx"):
        osseo.export("out", "case.inp", case="3")
        subprocess.run(["ccx", "case"], check=True, capture_output=True)
        steps = (here / "case.dat").read_text().split(" displacements")[1:]
        stored = osseo.open_store("out")["max_displacement_by_load_case"].values[2, :2]
        assert list(map(largest_displacement, steps)) == pytest.approx(stored, rel=1e-5)


def test_a_script_in_another_folder_is_found_and_counts_for_staleness(here):
    (here / "study").mkdir()
    (here / "study/c.toml").write_text(
        '[model]\ncommand = ["sh", "../run.sh", "{{ x }}"]\noutputs.y.pattern = "y=(.*)"\n'
        '[design]\nmethod = "grid"\nparameters.x = 4'
    )
    for factor in (2, 3):
        (here / "run.sh").write_text(f"echo y=$(($1 * {factor}))")
        osseo.run("study/c.toml", "out", until="simulate", workers=1, quiet=True)
        assert osseo.results("out")["y"].item() == 4 * factor
