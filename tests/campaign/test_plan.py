import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import qmc

import osseo
from osseo.campaign.api.init import templates
from osseo.campaign.spec.config import Config
from osseo.campaign.spec.plan import make_plan
from osseo.campaign.spec.validation import validate
from osseo.campaign.stages.planning import check

SPACE = (
    "cantilever_length = { min = 5, max = 20 }\ndistal_tilt = { min = 0, max = 30 }\nbone_quality = ['D2', 'D3', 'D4']"
)


def plan(design, parameters=SPACE, more="", folder=None):
    text = f"[model]\nname = 'all-on-4'\n[design]\n{design}\n[design.parameters]\n{parameters}\n{more}"
    return make_plan(validate(Config, tomllib.loads(text)), folder)


def cases(*arguments, **options):
    return plan(*arguments, **options).groups[""]


def test_ids_are_pinned():
    """A change here would make every stored campaign solve again."""
    rows = cases("method = 'grid'", "")
    assert (rows["case_id"][0], rows["mesh_id"][0], rows["group_id"][0]) == (
        "cb93272f4ac602652",
        "md14cce070c348580",
        "gebde851801073310",
    )


def test_an_id_is_what_decides_the_solution():
    def only(parameters="", more=""):
        return cases("method = 'grid'", parameters, more)["case_id"].item()

    same = [
        only("implant_diameter = 4"),
        only("Bone_Quality = 'd3'"),
        only("load = 20"),
        only(more="[mesh]\nelement = 'TET10'\n[surrogate]\nmodels = ['SVR', 'Ridge']"),
        only(more="[solver]\nmethod = 'direct'"),
    ]
    assert set(same) == {only()}
    assert (
        len(
            {
                only(),
                only("load_angle = 1"),
                only(more="[mesh]\ndensity = 'fine'"),
                only(more="[mesh]\nelement = 'tet4'"),
            }
        )
        == 4
    )


@given(seed=st.integers(0, 1000), count=st.integers(1, 60), method=st.sampled_from(["sobol", "lhs"]))
def test_growth_keeps_the_first_cases_and_their_roles(seed, count, method):
    small = cases(f"method = '{method}'\nseed = {seed}\ncases = {count}")
    large = cases(f"method = '{method}'\nseed = {seed}\ncases = {[count, 100 - count] if method == 'lhs' else 100}")
    for name in ("case_id", "role"):
        assert large[name][:count].tolist() == small[name].tolist()
    assert (large["role"].reshape(20, 5) == "held-out").sum(axis=1).tolist() == [1] * 20


def test_a_grown_sobol_design_fills_the_space():
    rows = cases("cases = 1000")
    shares = np.column_stack([(rows["cantilever_length"] - 5) / 15, rows["distal_tilt"] / 30])
    assert qmc.discrepancy(shares) < qmc.discrepancy(np.random.default_rng(0).random((1000, 2))) / 20
    assert np.ptp(np.unique(rows["bone_quality"], return_counts=True)[1]) <= 3


def test_a_latin_hypercube_has_one_case_in_each_slice():
    assert sorted(cases("method = 'lhs'\ncases = 30")["distal_tilt"].astype(int)) == list(range(30))


def test_the_order_of_keys_does_not_matter():
    assert (
        cases("cases = 5", "\n".join(SPACE.splitlines()[::-1]))["case_id"].tolist()
        == cases("cases = 5")["case_id"].tolist()
    )


def test_a_grid_shares_meshes_and_keeps_geometries_whole():
    made = plan(
        "method = 'grid'",
        "distal_tilt = { min = 0.1, max = 1, step = 0.1 }\nbone_quality = ['D2', 'D4']\nload = [50, 100]",
    )
    rows = made.groups[""]
    assert sorted(set(rows["distal_tilt"])) == [tenths / 10 for tenths in range(1, 11)]
    assert (len(rows), len(set(rows["mesh_id"])), len(made.groups["loads"])) == (20, 10, 40)
    assert len(set(zip(rows["group_id"], rows["role"], strict=True))) == 10
    assert made.grouping == "parent geometries"


def test_few_geometries_are_split_by_case_unless_told_otherwise():
    parameters = "load_angle = { min = 0, max = 30 }\nbone_quality = ['D2', 'D4']"
    made = plan("cases = 20", parameters)
    assert len(set(made.groups[""]["group_id"])) == 20
    assert made.grouping.startswith("distinct cases, as")
    assert len(set(cases("cases = 20\ngroup_by = ['bone_quality']", parameters)["group_id"])) == 2


def test_a_table_is_read_as_people_save_it_and_crossed_with_levels(tmp_path):
    (tmp_path / "t.csv").write_text("My designs\n\nBone Quality;Distal_Tilt\nd2;12,5\n;\nD4;3\n", encoding="utf-16")
    rows = cases("method = 'table'\ntable = 't.csv'", "implant_length = [8, 10]", folder=tmp_path)
    designs = zip(rows["bone_quality"], rows["distal_tilt"], rows["implant_length"], strict=True)
    assert list(designs) == [("D2", 12.5, 8), ("D2", 12.5, 10), ("D4", 3, 8), ("D4", 3, 10)]
    (tmp_path / "t.csv").write_text("distal_tilt\n10\n99\n")
    with pytest.raises(osseo.InputError, match=r"row 3, column 'distal_tilt'.*from 0 to 45"):
        cases("method = 'table'\ntable = 't.csv'", "", folder=tmp_path)


@pytest.mark.parametrize("template", templates())
def test_every_template_is_valid(here, template):
    plan = check(osseo.init(template)[0], here / "out")
    assert len(plan.data if template == "paper-hip-stem" else plan.groups[""]) >= 2
