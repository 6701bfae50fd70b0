"""Users' own Python functions."""

import numpy as np
import pytest
from helpers import LOGGED, Witness, function_campaign, simulate

import osseo
from osseo.campaign.spec.models import stored_model
from osseo.campaign.stages.planning import check
from osseo.campaign.store.zarr_store import Store


def test_growth_solves_only_the_new_cases_and_shrinking_loses_none(here):
    witness = Witness(here)
    function_campaign(here, LOGGED.format(seconds=0), cases=100)
    simulate()
    small = osseo.results("out")
    function_campaign(here, LOGGED.format(seconds=0), cases=1000)
    simulate()
    assert witness.look() == len(witness.calls()) == 1000
    assert osseo.results("out")[:100].equals(small)
    for cases in (10, 1000):
        function_campaign(here, LOGGED.format(seconds=0), cases=cases)
        assert simulate().status.done == cases
    assert witness.look() == len(witness.calls()) == 1000


def test_many_cases_need_few_files(here):
    function_campaign(here, "return {'area': x * y}", cases=20_000)
    assert simulate().status.done == 20_000
    store = osseo.open_store("out")
    assert np.array_equal(store["area"], store["x"] * store["y"])
    assert sum(path.is_file() for path in here.glob("out/**/*")) < 80


def test_a_changed_helper_or_data_file_supersedes_results(here):
    """The helper has the name of one of our own packages, as users' files often do."""
    file = function_campaign(
        here, "import solver\nreturn {'area': x * solver.FACTOR * int(Path('k.txt').read_text())}", cases=4
    )
    file.write_text(file.read_text().replace("[design]", 'depends = ["k.txt"]\n[design]'))
    for factor, k in [(2, 1), (3, 1), (3, 5), (2, 1)]:
        (here / "solver.py").write_text(f"FACTOR = {factor}")
        (here / "k.txt").write_text(str(k))
        simulate()
        store = osseo.open_store("out")
        assert store["area"].values == pytest.approx(factor * k * store["x"].values)
    assert set(store["run_number"].values) == {1}
    assert [osseo.open_store("out", f"superseded_{number}").sizes["case"] for number in (1, 2)] == [4, 4]


def test_arguments_arrive_as_the_signature_wants_them(here):
    (here / "m.py").write_text(
        "def f(count, size: float, shape, hollow=False, *, gap=1.0, extra=None):\n"
        "    assert [type(value) for value in (count, size, shape, hollow, gap)] == [int, float, str, bool, float]\n"
        "    return {'answer': len(range(count)) + size + len(shape) + 10 * hollow + gap}\n"
    )
    (here / "campaign.toml").write_text(
        '[model]\npython = "m.py:f"\n[design]\nmethod = "grid"\n'
        'parameters = { count = 2.0, size = 3, shape = ["I", "box"], hollow = [false, true] }'
    )
    assert simulate().ok
    assert osseo.results("out")["answer"].tolist() == [7, 17, 9, 19]


def test_a_positional_only_argument_keeps_its_default(here):
    file = function_campaign(here, "pass")
    (here / "model.py").write_text("def model(scale=2, /, x=0.5, y=1.5):\n    return {'area': scale * x * y}")
    assert check(file, here / "out").model.defaults == {"x": 0.5, "y": 1.5}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def modell(x, y): pass", "did you mean 'modell'"),
        ("def model(x, y, z): pass", "z has no default"),
        ("def model(x): pass", "unknown parameter of model.py:model 'y'"),
        ("def model(x, y, status=1): pass", "keeps the name 'status'"),
        ("def model(x, y:", r"model.py, line 1"),
    ],
)
def test_mistakes_are_found_without_running_the_file(here, source, message):
    file = function_campaign(here, "pass")
    (here / "model.py").write_text(source)
    with pytest.raises(osseo.InputError, match=message):
        check(file, here / "out")


def test_a_model_that_cannot_be_imported_stops_the_run_and_fails_no_case(here):
    function_campaign(here, "pass")
    (here / "model.py").write_text("import not_installed\ndef model(x, y): pass")
    with pytest.raises(osseo.OsseoError, match=r"cannot import model.py: .*'not_installed' \(model.py, line 1\)"):
        simulate()
    assert osseo.status("out").pending == 20


def test_a_dry_run_counts_and_estimates_and_writes_nothing(here):
    function_campaign(here, LOGGED.format(seconds=0.05), cases=10)
    assert osseo.dry_run("campaign.toml", "out").core_hours is None
    assert not (here / "out").exists()
    simulate()
    function_campaign(here, LOGGED.format(seconds=0.05), cases=7210)
    preview = osseo.dry_run("campaign.toml", "out")
    assert preview.to_do == 7200
    assert preview.core_hours == pytest.approx(2 * osseo.open_store("out")["seconds_solve"].mean().item())
    assert osseo.status("out").total == 10


def test_a_folder_that_was_moved_says_so_and_works_again_after_a_run(here):
    function_campaign(here, "return {'z': x + y}", cases=3)
    simulate()
    (here / "archive").mkdir()
    moved = (here / "out").rename(here / "archive" / "out")
    with pytest.raises(osseo.InputError, match="has been moved or copied"):
        stored_model(Store(moved))
    osseo.run("campaign.toml", moved, until="simulate", quiet=True)
    assert stored_model(Store(moved)).home == here
