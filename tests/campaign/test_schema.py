"""The typed records of a campaign, and the stored forms that they must keep."""

from typing import Literal

import pytest

from osseo.campaign.spec.config import Config
from osseo.campaign.spec.plan import make_plan
from osseo.campaign.spec.validation import validate
from osseo.campaign.store import layout
from osseo.campaign.store.schema import Column
from osseo.errors import InputError
from osseo.strict import StrictModel
from osseo.surrogate.trained.saving import DESCRIPTION


class Shapes(StrictModel):
    main: Literal["round", "flat"] | None = None
    by_part: dict[str, list[Literal["round", "flat"]]] | None = None


def test_the_layout_has_the_names_that_other_packages_write():
    assert (layout.KEYS, layout.SLURM_MARK, layout.SURROGATE_DESCRIPTION) == (".keys", ".slurm", DESCRIPTION)


def test_a_choice_may_be_spelled_loosely_at_any_depth():
    shapes = validate(Shapes, {"main": "Round", "by_part": {"main": [" FLAT"]}})
    assert (shapes.main, shapes.by_part) == ("round", {"main": ["flat"]})
    with pytest.raises(InputError, match=r"unknown by_part\.main 'flta'; did you mean 'flat'"):
        validate(Shapes, {"by_part": {"main": ["flta"]}})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "model needs exactly one of"),
        ({"name": "a", "python": "b"}, "model needs exactly one of"),
        ({"name": "a", "depends": ["b"]}, "model has depends, which does not go with name"),
        ({"pyhton": "a"}, r"unknown key in \[model\] 'pyhton'; did you mean 'python'"),
        ({"command": "a"}, "model.command should be a list, not 'a'"),
        ({"results": "a", "outputs": "b"}, "model.outputs should be a list of column names"),
    ],
)
def test_a_faulty_model_table_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        validate(Config, {"model": table, "design": {}})


def test_the_stored_model_table_keeps_its_form():
    config = validate(Config, {"model": {"name": "all-on-4"}, "design": {}})
    assert config.as_stored()["model"] == {"name": "all-on-4", "depends": [], "inputs": []}
    assert validate(Config, config.as_stored()).model == config.model


def test_every_planned_column_survives_being_stored(tmp_path):
    design = {"method": "grid", "parameters": {"implants": [4, 6]}}
    cases = make_plan(validate(Config, {"model": {"name": "full-arch"}, "design": design}), tmp_path).cases
    for name, column in cases.schema.items():
        assert Column.from_attributes(name, column.to_attributes()) == column
    assert cases.schema["implants"].input.whole
