"""Nothing that is stored is lost, damaged unnoticed or left stale, and nothing of the user's is overwritten."""

import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import JAW, function_campaign, simulate, start

import osseo

QUICK = '[surrogate]\nmodels = ["ridge"]\nrepeats = 1\nbootstrap = 100\n[analysis]\nshap = false\nsobol = false\n'
QUICK += "learning_curve = false\n"


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 4
    path.write_bytes(content)


def train(file="campaign.toml"):
    return osseo.run(file, "out", until="train", workers=1, quiet=True)


def test_any_damage_to_the_store_is_noticed_and_made_up(here):
    function_campaign(here, "return {'area': x * y}", cases=50)
    simulate()
    whole, store = osseo.results("out"), here / "out/results.zarr"
    for damage in [
        lambda: flip(store / "area/c.0"),
        lambda: (store / "area/c.0").unlink(),
        lambda: shutil.rmtree(store / "area"),
        lambda: flip(store / "x/c.0"),
        lambda: (store / "status/c.0").write_bytes(b""),
    ]:
        damage()
        for read in (osseo.results, osseo.open_store):
            with pytest.raises(osseo.InputError, match=r"is damaged .*: run the campaign again"):
                read("out")
        simulate()
        assert osseo.results("out").equals(whole)


def test_a_damaged_field_file_is_never_exported(here, jaw):
    shutil.copytree(jaw, "out")
    flip(next(here.glob(f"out/fields/*/{osseo.results('out')['case_id'][0]}.vtkhdf")))
    with pytest.raises(osseo.InputError, match="is damaged"):
        osseo.export("out", "case.vtu", case="1")


def test_numbers_outlive_their_fields_and_a_new_way_to_measure(here, jaw, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    shutil.copytree(jaw, "out")
    shutil.rmtree("out/fields")
    (here / "campaign.toml").write_text(JAW)
    monkeypatch.setattr("osseo.campaign.runtime.driver.Driver.pool", interrupt)
    assert osseo.dry_run("campaign.toml", "out").to_do == 10
    with pytest.raises(KeyboardInterrupt):
        simulate()
    assert osseo.results("out").equals(osseo.results(jaw))
    monkeypatch.setattr("osseo.solver.models.all_on_4.MODEL.post_version", "next", raising=False)
    with pytest.raises(KeyboardInterrupt):
        simulate()
    kept = osseo.open_store("out", "superseded_2")["bone_strain"]
    assert kept.values.tolist() == osseo.open_store(jaw)["bone_strain"].values.tolist()


def test_readers_get_whole_tables_while_the_store_is_replaced_again_and_again(here):
    more = f"{QUICK}[adaptive]\nbatch = 1\nbudget = 27"
    function_campaign(here, "return {'area': x * y + (9 * x) % 1}", cases=15, more=more)
    with start(
        "run", "campaign.toml", "--out=out", "--until=simulate", "--workers=1", stderr=subprocess.DEVNULL
    ) as run:
        sizes = set()
        while run.poll() is None:
            if (here / "out/adaptive.json").exists():
                table = osseo.results("out")
                assert table["area"].tolist() == (table["x"] * table["y"] + (9 * table["x"]) % 1).tolist()
                sizes |= {osseo.status("out").total, osseo.open_store("out").sizes["case"]}
    assert (run.returncode, len(sizes) > 3) == (0, True)


def test_what_was_derived_from_an_old_model_goes_and_the_users_own_files_stay(here):
    function_campaign(here, "return {'area': x + y}", more=QUICK)
    train()
    osseo.optimize("out", minimize="area", solve=False)
    (here / "out/tables").mkdir(exist_ok=True)
    mine = [here / "out" / name for name in ("surrogate/notes.txt", "surrogate/mine.csv", "tables/reference.csv")]
    for path in mine:
        path.write_text("mine")
    (here / "out/.driver.json").touch()
    flip(here / "out/surrogate/models.npz")
    train()
    assert osseo.predict("out", {"x": 0.5, "y": 1.5})["outputs"]["area"] == pytest.approx(2, rel=0.05)
    assert (here / "out/optimize/best.csv").exists()
    shutil.rmtree("out/results.zarr")
    function_campaign(here, "return {'area': 1000 * (x + y)}", more=QUICK)
    simulate()
    with pytest.raises(osseo.InputError, match="holds no surrogate"):
        osseo.predict("out", {"x": 0.5, "y": 1.5})
    assert not (here / "out/optimize/best.csv").exists()
    train()
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_another_campaigns_results_are_not_replaced_but_a_renamed_file_carries_on(here):
    for name, factor in {"hip": 1, "knee": 1000}.items():
        function_campaign(here / name, f"return {{'area': {factor} * (x + y)}}", more=QUICK)
    train("hip/campaign.toml")
    with pytest.raises(osseo.InputError, match=r"holds the results of hip/campaign\.toml"):
        train("knee/campaign.toml")
    osseo.export("out", "hip/table.csv")
    shutil.copy("hip/table.csv", "knee/table.csv")
    options = {"inputs": ["x", "y"], "outputs": ["area"], "models": ["ridge"], "workers": 1, "quiet": True}
    (here / "hip/table.toml").write_text(f'[model]\nresults = "table.csv"\ninputs = ["x"]\noutputs = ["area"]\n{QUICK}')
    osseo.run("hip/table.toml", "runs/table", until="train", workers=1, quiet=True)
    with pytest.raises(osseo.InputError, match=r"holds the results of hip/table\.csv"):
        osseo.train("knee/table.csv", **options)
    with pytest.raises(osseo.InputError, match=r"holds the results of table\.csv"):
        osseo.run("knee/campaign.toml", "runs/table")
    shutil.rmtree("hip")
    assert train("knee/campaign.toml").ok


def test_an_export_replaces_only_an_unchanged_export(here, jaw):
    for _ in range(2):
        assert osseo.export(jaw, "all.csv") == 710
    Path("all.csv").write_text(edited := Path("all.csv").read_text() + "my note")
    for file in ("all.csv", "mine.inp", "mine.vtu"):
        Path(file).write_text(edited)
        with pytest.raises(osseo.InputError, match="is not as Osseo wrote it"):
            osseo.export(jaw, file, case="1")
        assert Path(file).read_text() == edited
    with pytest.raises(osseo.InputError, match="is not as Osseo wrote it"):
        osseo.solve("hip-stem", fields="mine.vtu")
    assert osseo.export(jaw, "all.csv", overwrite=True) == 710


@pytest.mark.parametrize("name", [".keys/licence.txt", ".lock", "adaptive.json", ".stages/a.parquet"])
def test_a_folder_with_the_users_own_files_under_our_names_is_refused(here, name):
    function_campaign(here, "return {'area': x * y}")
    (here / name).parent.mkdir(exist_ok=True)
    (here / name).write_text("mine")
    with pytest.raises(osseo.InputError, match="not Osseo's"):
        osseo.run("campaign.toml", ".")
    assert (here / name).read_text() == "mine"
