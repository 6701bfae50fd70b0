"""Each mistake gets one line that names its cause, and exit code 2, before anything is written."""

import signal

import pytest
from helpers import JAW

from osseo.campaign.cli import main


@pytest.fixture
def refused(here, capsys):
    def run(*arguments):
        before, handler = set(here.rglob("*")), signal.getsignal(signal.SIGTERM)
        code = main([str(argument) for argument in arguments])
        signal.signal(signal.SIGTERM, handler)
        out, error = capsys.readouterr()
        assert (code, out, error.count("\n")) == (2, "", 1), error
        assert set(here.rglob("*")) == before
        return error

    return run


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[mesh]", "[mseh]", "unknown key 'mseh'; did you mean 'mesh'?"),
        ("[model]", "[modle]", "did you mean 'model'?"),
        ("density", "densty", "unknown key in [mesh] 'densty'; did you mean 'density'?"),
        ("density = 2.5", 'density = "fien"', "did you mean 'fine'?"),
        ("density = 2.5", "density = 0", "size factor must be from 0.05 to 4"),
        ("density = 2.5", 'element = "tet11"', "did you mean 'tet10'?"),
        ('"all-on-4"', '"allon4"', "did you mean 'all-on-4'?"),
        ("bone_quality", "bone_qualty", "did you mean 'bone_quality'?"),
        ('"D4"', '"D9"', "unknown bone_quality 'D9'; choose from: D2, D3, D4"),
        ('["D2", "D4"]', "[]", "bone_quality is an empty list"),
        ('["D2", "D4"]', "{ min = 1, max = 2 }", "takes a list of levels"),
        ("min = 6", "min = -6", "cantilever_length must be from 3 to 25 mm, not -6"),
        ("min = 6", "min = 20", "min must be below max"),
        ("min = 6", "min = nan", "finite"),
        ("min = 6", "mni = 6", "did you mean 'min'?"),
        ("cases = 10", "cases = 0", "design.cases should be a positive whole number"),
        ("cases = 10", "cases = 1e12", "design.cases should be a positive whole number"),
        ("cases = 10", "cases = 5000000", "the limit is 1,000,000"),
        ("cases = 10", 'method = "grid"', "cantilever_length needs a step or a count"),
        ("cases = 10", 'method = "table"\ntable = "gone.csv"', "no such file: gone.csv"),
        ("cases = 10", "cases = ", "not valid TOML"),
        (", step = 5", "", "design.scale.load needs a step"),
        ("load = {", "load_angle = {", "not exact multiples in load_angle"),
        ("[mesh]", "load_angle = [0, 10]\n[mesh]", "not exact multiples in load_angle"),
        ("repeats = 1", 'outputs = ["strain"]', "did you mean 'bone_strain'?"),
        ('"svr"', '"svm"', "did you mean 'svr'?"),
        (
            "[fields]",
            "[cluster]\nmemory = 16000\n[fields]",
            'cluster.memory should be an amount with its unit, such as "16GB"',
        ),
        ("[fields]", "[screening]\ndiscounts = { D5 = 0.1 }\n[fields]", "unknown bone_quality 'D5'"),
        ("[fields]", "[screening]\nzones = [3, 2, 1]\n[fields]", "screening.zones should be three rising limits"),
        ("[fields]", '[screening]\noutptu = "a"\n[fields]', "did you mean 'output'?"),
        ("[fields]", '[screening]\nvetoes = ["stress"]\n[fields]', "unknown output 'stress'"),
        ("[fields]", '[analysis]\nextrapolate = "load"\n[fields]', "a constraint is written as"),
        ("[fields]", '[reference]\ntable = "gone.csv"\n[fields]', "no such file"),
        ('name = "all-on-4"', 'results = "a.csv"', "does not go with model.results"),
        ('name = "all-on-4"', 'mesh = "a.stl"', "model.materials is missing"),
        ('name = "all-on-4"', 'command = ["x"]\ntemplates = ["gone"]', "no such file"),
        ("[fields]", "[cluster]\nwalltime = 30\n[fields]", "cluster.walltime should be a time such as"),
        ("[fields]", '[cluster]\nqueue = "a\\nrm x"\n[fields]', "cluster.queue may hold only"),
        ('name = "all-on-4"', 'python = "gone.py:f"', "no such file"),
    ],
)
def test_campaign_file(refused, here, old, new, message):
    assert old in JAW
    (here / "bad.toml").write_text(JAW.replace(old, new))
    assert message in refused("run", "bad.toml")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run gone.toml", "no such file: gone.toml"),
        ("run . ", "is a folder"),
        ("run", "FILE"),
        ("rnu", "run"),
        ("status gone", "no such folder: gone"),
        ("status .", "holds no campaign"),
        ("predict .", "holds no surrogate"),
        ("train gone.csv --inputs a --outputs b", "no such file: gone.csv"),
        ("init quikstart", "did you mean 'quickstart'?"),
        ("solve all-on-4 load=heavy", "load must be a number, not 'heavy'"),
        ("solve all-on-4 load", "expected name=value"),
        ("solve all-on-4 distal_tilt=80", "distal_tilt must be from 0 to 45 deg, not 80"),
        ("solve all-on-4 --solver cg-agm", "did you mean 'cg-amg'?"),
        ("solve all-on-4 --fields out.txt", "unknown field format"),
        ("converge all-on-4 --densities fine", "at least two"),
    ],
)
def test_command_line(refused, arguments, message):
    assert message in refused(*arguments.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("export {} out.doc", "unknown export format"),
        ("export {} out.vtu", "choose it with --case"),
        ("export {} out.inp --case 11", "no cases match"),
        ("predict {} bone_quality=D3", "unknown bone_quality 'D3'"),
        ("predict {} bone_quality=D2 load=-5", "load must be a positive number"),
        ("predict {} bone_quality=D2 cantilever=5", "did you mean 'cantilever_length'?"),
        ("optimize {}", "say what is best"),
        ("optimize {} --minimize strain", "unknown output or numeric input 'strain'"),
        ("optimize {} --minimize bone_strain --where flag=1", "a constraint is written as"),
        ("optimize {} --minimize bone_strain cantilever_length=9:7", "no value from 9 to 7"),
        ("train {} --outputs bone_stain", "did you mean 'bone_strain'?"),
    ],
)
def test_on_a_finished_campaign(refused, jaw, arguments, message):
    assert message in refused(*(part.format(jaw) for part in arguments.split()))


def test_a_users_own_files_are_never_replaced(refused, here):
    (here / "surrogate").mkdir()
    (here / "jaw.toml").write_text(JAW)
    assert "not Osseo's" in refused("run", "jaw.toml", "--out", ".")
    assert "exists already" in refused("init", "quickstart", "jaw.toml")
