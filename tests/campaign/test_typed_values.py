"""Names and numbers as users type them into `predict` and `optimize`."""

import numpy as np
import pandas as pd
import pytest
from formulas import dataset, trained

import osseo
from osseo.errors import InputError
from osseo.surrogate.data import Input, spellings
from osseo.surrogate.decisions.search import Search


@pytest.fixture(scope="module")
def surrogate(tmp_path_factory):
    table = pd.DataFrame({"Load (N)": np.random.default_rng(0).uniform(500, 2500, 30), "n": [4, 5, 6, 7, 8] * 6})
    table["stress (MPa)"] = table["Load (N)"] / table["n"]
    return trained(dataset(tmp_path_factory.mktemp("table"), table, ["stress (MPa)"])).surrogate


def test_a_name_needs_no_unit(surrogate, tmp_path):
    assert osseo.predict(surrogate, {"load": 1200, "n": 5})["outputs"]["stress (MPa)"] == pytest.approx(240, rel=0.02)
    for heading in ("Load", "Load (N)", "Load [N]"):
        (tmp_path / "new.csv").write_text(f"{heading},n\n1200,5\n")
        answer = osseo.predict_table(surrogate, tmp_path / "new.csv")
        assert answer["stress (MPa)"].item() == pytest.approx(240, rel=0.02)
    (tmp_path / "new.csv").write_text("Load (kN),n\n1.2,5\n")
    with pytest.raises(InputError, match="must be in N"):
        osseo.predict_table(surrogate, tmp_path / "new.csv")
    with pytest.raises(InputError, match="given twice"):
        osseo.predict(surrogate, {"Load": 1200, "Load (N)": 900, "n": 5})


def test_a_short_name_that_could_mean_two_inputs_means_neither():
    inputs = [
        Input("F (N)", short_name="F"),
        Input("F (%)", short_name="F"),
        Input("d (mm)", short_name="d"),
        Input("d"),
    ]
    assert spellings(inputs) == {space.name: space.name for space in inputs}


def test_a_search_keeps_to_a_few_consecutive_whole_numbers(surrogate):
    assert Search(surrogate, {"Load": 1500}, {"n": 1}, ["stress<=280"]).run(1)[0].inputs["n"] == 6


def test_a_thousands_separator_is_refused_and_a_list_is_not(surrogate):
    with pytest.raises(InputError, match="not '1,500': write it with a decimal point"):
        osseo.predict(surrogate, {"Load": "1,500", "n": 5})
    with pytest.raises(InputError, match=r"write 1500 for the number, or 1\.0,500 for the list"):
        Search(surrogate, {"Load": "1,500"}, {"stress": 1}, [])
    assert Search(surrogate, {"Load": "700,900"}, {"stress": 1}, []).space[0].choices == (700, 900)
