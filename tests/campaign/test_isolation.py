"""A case's outputs come from that case, and from the files as they are now."""

import os
import py_compile
import sys

import h5py
import pytest
from helpers import function_campaign, simulate

import osseo
from osseo.campaign.stages.planning import check
from osseo.solver.user.program.output import Reading, read_outputs
from osseo.solver.user.tracking.watch import Watch

GRID = 'method = "grid"\nparameters = { x = [1, 2, 3, 4], y = 2 }'


def causes():
    """Return why each case failed. That is empty for one that succeeded."""
    return osseo.open_store("out")["error_cause"].values.tolist()


def grid_campaign(here, model, parameters="x = [1, 2]"):
    """Write a campaign file with this `[model]` table, and a grid of these parameters."""
    (here / "campaign.toml").write_text(
        f'[model]\n{model}\n[design]\nmethod = "grid"\n[design.parameters]\n{parameters}'
    )


def test_parallel_functions_write_the_same_name_apart_and_leave_the_users_file_alone(here):
    body = """
    import subprocess
    Path("job.inp").write_text(f"{x} {Path('../k.txt').read_text()}")
    time.sleep(0.2)
    subprocess.run("cp job.inp job.out", shell=True)
    return dict(zip(["x_read", "k"], map(float, Path("job.out").read_text().split())))
    """
    function_campaign(here / "study", body, cases=8)
    (here / "k.txt").write_text("7")
    (here / "study/job.inp").write_text("mine")
    assert osseo.run("study/campaign.toml", "out", until="simulate", workers=2, quiet=True).ok
    table = osseo.results("out")
    assert table["x_read"].tolist() == table["x"].tolist()
    assert set(table["k"]) == {7}
    assert (here / "study/job.inp").read_text() == "mine"
    assert next(here.glob(f"out/work/*/{table['case_id'][0]}/job.out")).read_text() == f"{table['x'][0]} 7"


def test_a_file_that_cases_share_is_never_taken_for_a_cases_own(here):
    body = """
    import subprocess
    shared = Path(__file__).with_name("shared.txt")
    if x == 1:
        shared.write_text(str(x))
        return {"z": float(shared.read_text())}
    if x == 2:
        subprocess.run(["true"])  # a tool that fails to write its result
        return {"z": float(Path("leftover.txt").read_text())}
    if x == 3:
        Path("result.txt").write_text("3")
    return {"z": float(Path("result.txt").read_text())}
    """
    function_campaign(here, body, design=GRID)
    (here / "leftover.txt").write_text("99")
    simulate()
    shared, leftover, fine, previous = causes()
    assert "shared.txt, which was written during the case" in shared
    assert "leftover.txt after starting a program" in leftover
    assert fine == ""
    assert "FileNotFoundError" in previous


def test_a_failure_leaves_nothing_in_the_modules_variables(here):
    (here / "m.py").write_text(
        "STACK = []\ndef f(x):\n    STACK.append(x)\n    assert x != 2\n    return {'y': sum(STACK) + 0 * STACK.pop()}"
    )
    grid_campaign(here, 'python = "m.py:f"', "x = [1, 2, 3]")
    simulate()
    assert osseo.results("out")["y"].tolist() == [1, 3]


def test_results_follow_every_file_that_a_function_reads_without_declaring_it(here):
    """A module from another folder, one imported late, a file read at import, and one that HDF5 opens unseen."""
    for folder in ("study", "lib", "data"):
        (here / folder).mkdir()
    (here / "study/linked").symlink_to(here / "data")
    (here / "study/m.py").write_text(
        "import sys, h5py\nsys.path.insert(0, __file__.replace('study/m.py', 'lib'))\nfrom early import A\n"
        "B = int(open('linked/' + 'b.txt').read())\n"
        "def f(x):\n    from late import C\n    with h5py.File('d.h5') as file:\n"
        "        return {'y': x * A * B * C * file['D'][()]}"
    )
    grid_campaign(here / "study", 'python = "m.py:f"', "x = 1")

    def product(a, b, c, d):
        (here / "lib/early.py").write_text(f"A = {a}")
        (here / "data/b.txt").write_text(str(b))
        (here / "lib/late.py").write_text(f"C = {c}")
        with h5py.File(here / "study/d.h5", "w", track_order=False) as file:
            file["D"] = d
        osseo.run("study/campaign.toml", "out", until="simulate", workers=1, quiet=True)
        return osseo.results("out")["y"].item()

    steps = [(1, 1, 1, 1), (2, 1, 1, 1), (2, 3, 1, 1), (2, 3, 5, 1), (2, 3, 5, 7), (2, 1, 1, 1)]
    assert [product(*step) for step in steps] == [1, 2, 6, 30, 210, 2]
    assert osseo.open_store("out")["run_number"].item() == 2


def test_a_folder_in_depends_counts_with_its_names_and_links(here):
    for folder in ("data", "elsewhere"):
        (here / folder).mkdir()
    (here / "data/linked").symlink_to(here / "elsewhere")
    (here / "data/loop").symlink_to(here / "data")
    grid_campaign(here, 'command = ["ls", "{{ x }}"]\ndepends = ["data"]')
    versions = set()
    for name, text in [("a", "1"), ("a", "2"), ("b", "2")]:
        for old in (here / "elsewhere").iterdir():
            old.unlink()
        (here / "elsewhere" / name).write_text(text)
        versions.add(check(here / "campaign.toml", here / "out").model.version)
    assert len(versions) == 3


@pytest.mark.parametrize(
    ("model", "version"),
    [
        ('python = "m.py:f"\ndepends = ["data"]', "f050e6b81543229c"),
        (
            'command = ["python", "m.py"]\ntemplates = ["deck"]\ndepends = ["data"]\noutputs.y.pattern = "y=(.*)"',
            "9961c0009c39a13b",
        ),
    ],
    ids=["function", "program"],
)
def test_the_version_of_an_unchanged_model_stays_the_same(here, model, version):
    """If one of these values changed, users' stored results would all look stale. They do not depend on the folder."""
    (here / "data").mkdir()
    (here / "data/k.txt").write_text("7")
    (here / "deck").write_text("{{ x }}")
    (here / "helper.py").write_text("K = 2")
    (here / "m.py").write_text("import helper\ndef f(x):\n    return {'y': helper.K * x}")
    grid_campaign(here, model)
    assert check(here / "campaign.toml", here / "out").model.version == version


def test_osseos_own_files_are_no_inputs_of_a_model(here):
    watch = Watch(here, declared=[])
    assert not watch.is_input(osseo.__file__)
    assert watch.is_input(str(here.parent / "data.csv"))


@pytest.mark.parametrize("depends", ['depends = ["k.txt"]', ""])
def test_a_change_during_the_run_stops_it_and_spoils_no_result(here, depends):
    body = """
    k = int(Path("k.txt").read_text())
    if x == 2 and not Path("calm").exists():
        if not os.fork():  # another process, as an editor is
            Path(__file__).with_name("k.txt").write_text("1000")
            os._exit(0)
        os.wait()
    return {"z": k * x}
    """
    file = function_campaign(here, body, design=GRID)
    file.write_text(file.read_text().replace("[design]", f"{depends}\n[design]"))
    (here / "k.txt").write_text("1")
    with pytest.raises(osseo.OsseoError, match=r"k\.txt changed during the run"):
        simulate()
    (here / "k.txt").write_text("1")
    (here / "calm").touch()
    simulate()
    assert osseo.results("out")["z"].tolist() == [1, 2, 3, 4]


def test_results_follow_the_program_on_the_path_and_what_its_input_includes(here, monkeypatch):
    for folder in ("old", "new"):
        (here / folder).mkdir()
    (here / "deck.txt").write_text(f"{{{{ x }}}} {here}/k.txt")
    grid_campaign(
        here, 'command = ["sh", "-c", "tool deck.txt"]\ntemplates = ["deck.txt"]\noutputs.y.pattern = "y=(.*)"', "x = 1"
    )
    for folder, factor, k in [("old", 2, 1), ("old", 3, 1), ("new", 5, 1), ("new", 5, 7)]:
        (here / folder / "tool").write_text(f"#!/bin/sh\nread x file < $1; echo y=$((x * {factor} * $(cat $file)))")
        (here / folder / "tool").chmod(0o755)
        (here / "k.txt").write_text(str(k))
        monkeypatch.setenv("PATH", f"{here / folder}:{os.environ['PATH']}")
        simulate()
        assert osseo.results("out")["y"].item() == factor * k


PRINTED = {
    "u = 2.5-104 done": 2.5e-104,
    "u = -1.5D+02 done": -150,
    "relative error: 0.003\nu = 4 done": 4,
    "u = 1 done\n *ERROR in e_c3d: nonpositive jacobian": "sign of failure: *ERROR in e_c3d",
    "u = 1 done\nError: no convergence": "sign of failure",
    "u = 1": "did not print its sign of success",
    "u = ****** done": "which is no number",
}
"""What a program prints, with the value that is read from it or a part of the error."""


def test_a_program_that_exits_with_0_is_judged_by_what_it_prints(here):
    texts = ", ".join(f'"""{text}"""' for text in PRINTED)
    grid_campaign(
        here, "command = ['echo', '{{ x }}']\nsuccess = 'done'\noutputs.u.pattern = 'u = (\\S+)'", f"x = [{texts}]"
    )
    simulate()
    store = osseo.open_store("out")
    for expected, value, cause in zip(PRINTED.values(), store["u"].values, causes(), strict=True):
        if isinstance(expected, str):
            assert expected in cause
        else:
            assert value == expected


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        (r"u = ([\d.]+)", "u = 1.5e-3", None),
        (r"u.*(\d\.\d+)", "u = 12.5", None),
        (r"u.*?([\d.]+)", "u = -1.5", None),
        (r"u = (\d+)", "u = 1.5", None),
        (r"u = ([\d.]+)", "u = 1,5", None),
        (r"u = ([\d.]+)", "u = 1.234-105", None),
        (r"u = (\d+),", "u = 1,5", 1),
        (r"u = -?([\d.]+)", "u = -1.5", 1.5),
        (r"u = ([\d.]+)\.", "u = 1.5.", 1.5),
        (r"^.{10}(.{10})", "1.0000E+00-2.000E+00 3.000E+00", -2),
        (r"^.{10}(.{10})", "1.0000E+00 2.000E+00 3.000E+00", 2),
    ],
)
def test_a_pattern_never_gives_a_part_of_a_number(here, pattern, line, expected):
    (here / "log.txt").write_text(line)
    if expected is None:
        with pytest.raises(osseo.OsseoError, match="only a part of a number"):
            read_outputs(here, {"u": Reading(pattern=pattern)}, [], None, "tool")
    else:
        assert read_outputs(here, {"u": Reading(pattern=pattern)}, [], None, "tool") == {"u": expected}


def test_a_pattern_whose_group_is_empty_at_the_end_of_the_file_fails_only_its_case(here):
    (here / "log.txt").write_text("u1")
    with pytest.raises(osseo.OsseoError, match="the pattern of u"):
        read_outputs(here, {"u": Reading(pattern="u1(.*)")}, [], None, "tool")


def test_a_leftover_result_beside_the_campaign_is_not_a_cases_result(here):
    (here / "result.txt").write_text("99")
    grid_campaign(
        here,
        f"command = ['{sys.executable}', '-c', 'pass', '{{{{ x }}}}', 'result.txt']\n"
        "outputs.y = { file = 'result.txt', pattern = '(.+)' }",
    )
    simulate()
    assert ["wrote no result.txt" in cause for cause in causes()] == [True, True]


def test_an_error_that_utf_8_cannot_hold_is_stored(here):
    function_campaign(here, "raise ValueError(os.fsdecode(b'pr\\xfcfung'))", design=GRID)
    assert simulate().status.failures[0]["cause"] == r"ValueError: pr\udcfcfung (model.py, line 5)"


def test_a_program_that_a_function_starts_neither_overwrites_nor_reads_leftovers(here):
    """The script fails quietly for x = 2. It imports a helper, and the function keeps one temporary folder."""
    (here / "tool.py").write_text(
        "import sys, helper\nx = float(sys.argv[1])\n"
        "for name in sys.argv[2:] if x != 2 else ():\n    open(name, 'w').write(str(helper.K * x))"
    )
    (here / "m.py").write_text(
        "import subprocess, sys, tempfile\nKEPT = tempfile.mkdtemp() + '/y.txt'\n"
        "def f(x, where):\n    name = KEPT if where == 'temporary' else 'out.txt'\n"
        "    subprocess.run([sys.executable, 'tool.py', str(x), name])\n"
        "    return {'y': float(subprocess.check_output(['cat', name]))}"
    )
    (here / "out.txt").write_text("70")
    grid_campaign(here, 'python = "m.py:f"', 'x = [1, 2, 3]\nwhere = ["beside", "temporary"]')
    for factor in (10, 20):
        (here / "helper.py").write_text(f"K = {factor}")
        assert simulate().status.failed == 2
        assert osseo.results("out")["y"].tolist() == [factor, factor, 3 * factor, 3 * factor]
    assert (here / "out.txt").read_text() == "70"


def test_no_case_inherits_the_variables_of_another(here):
    (here / "m.py").write_text(
        "import numpy, pandas\nBONE = {'E': [1000]}\nK = numpy.ones(2)\nTABLE = pandas.DataFrame({'k': [1.0]})\n"
        "class Total:\n    count = 1\n"
        "def f(x, seen=[]):\n    BONE['E'][0] *= x; K[0] *= x; TABLE['k'] *= x; Total.count *= x; seen.append(x)\n"
        "    return {'y': BONE['E'][0] * K[0] * TABLE['k'][0] * Total.count * sum(seen)}"
    )
    grid_campaign(here, 'python = "m.py:f"', "x = [2, 3]")
    simulate()
    assert osseo.results("out")["y"].tolist() == [1000 * 2**5, 1000 * 3**5]


def test_results_follow_an_optional_file_a_variable_a_link_and_a_helper_with_old_bytecode(here, monkeypatch, caplog):
    for version in "12":
        (here / f"v{version}").mkdir()
        (here / f"v{version}/k").write_text(version)
    (here / "current").symlink_to("v1")
    (here / "helper.py").write_text("K = 1")
    py_compile.compile("helper.py")
    body = """
    import helper
    k = int((Path(__file__).parent / "current").resolve().joinpath("k").read_text())
    return {"z": helper.K * k * int(os.environ.get("FACTOR", 1)) * (7 if os.path.exists("extra.txt") else 1)}
    """
    function_campaign(here, body, cases=1)

    def move_link():
        (here / "current").unlink()
        (here / "current").symlink_to("v2")

    def edit_helper():
        times = (here / "helper.py").stat()
        (here / "helper.py").write_text("K = 5")
        os.utime("helper.py", ns=(times.st_atime_ns, times.st_mtime_ns))

    found = []
    for change in [
        lambda: None,
        move_link,
        lambda: monkeypatch.setenv("FACTOR", "3"),
        edit_helper,
        (here / "extra.txt").touch,
    ]:
        change()
        simulate()
        found.append(osseo.results("out")["z"].item())
    assert found == [1, 2, 6, 30, 210]
    assert "has changed since" not in caplog.text
    (here / "helper.py").write_text("K = 6")
    osseo.results("out")
    assert "helper.py has changed since this campaign ran" in caplog.text


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("cd {}; echo y=$1 > raw.txt; cat raw.txt", "where other cases write too"),
        ("echo y=$1 > $2; cat $2", "leftover"),
    ],
)
def test_a_program_that_writes_a_file_that_cases_share_fails(here, script, message):
    (here / "run.sh").write_text(script.format(here))
    (here / "raw.txt").write_text("y=70")
    argument = ', "raw.txt"' if "$2" in script else ""
    grid_campaign(here, f'command = ["sh", "run.sh", "{{{{ x }}}}"{argument}]\noutputs.y.pattern = "y=(.*)"')
    simulate()
    assert [message in cause for cause in causes()] == [True, True]


def test_a_template_prints_short_numbers_and_compares_booleans_with_text(here):
    (here / "deck").write_text("{{ [x, 3 * x] | join(',') }} {{ 'x' ~ x }} {{ 'y=1' if on == 'true' else 'y=0' }}")
    model = 'command = ["cat", "deck"]\ntemplates = ["deck"]\noutputs.y.pattern = "y=(.)"'
    success = "success = '^1.23456789012e-05,3.70370367037e-05 x1.23456789012e-05 '"
    grid_campaign(here, f"{model}\n{success}", 'x = 1.234567890123457e-05\non = ["true", "false"]')
    simulate()
    assert osseo.results("out")["y"].tolist() == [1, 0]


@pytest.mark.parametrize("last", ["NaN", "-inf", "********"])
def test_an_earlier_iteration_does_not_stand_in_for_a_diverged_one(here, last):
    (here / "log.txt").write_text(f"y = 1.5\ny = {last}\n")
    with pytest.raises(osseo.OsseoError, match="not a finite number"):
        read_outputs(here, {"y": Reading(pattern=r"y = ([-+\d.eE]*\d)")}, [], None, "tool")
