"""Matching the names and levels that a user types with the known ones."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from osseo import InputError, names

NAMES = st.lists(st.text("dDeE_ -.µ", min_size=1, max_size=3), min_size=1, max_size=8, unique=True)
thorough = settings(max_examples=200)


@thorough
@given(NAMES)
def test_an_exact_spelling_always_finds_itself(known):
    assert [names.lookup("name", name, known) for name in known] == known
    assert names.lookup_keys("name", dict.fromkeys(known[::-1], 1), known) == dict.fromkeys(known, 1)


@thorough
@given(NAMES)
def test_another_letter_case_finds_the_only_name_that_it_can_be_or_is_refused(known):
    typed = known[0].swapcase()
    alike = [name for name in known if names.loosely(name) == names.loosely(typed)]
    if typed in known or len(alike) == 1:
        assert names.lookup("name", typed, known) == (typed if typed in known else known[0])
    else:
        with pytest.raises(InputError, match="spell it exactly"):
            names.lookup("name", typed, known)


@thorough
@given(NAMES, NAMES)
def test_no_offered_name_serves_two_and_the_order_does_not_matter(wanted, offered):
    try:
        pairs = names.pair("name", wanted, offered)
    except InputError:
        with pytest.raises(InputError):
            names.pair("name", wanted[::-1], offered[::-1])
        return
    assert len(set(pairs.values())) == len(pairs)
    assert all(pairs[name] == name for name in set(wanted) & set(offered))
    assert pairs == names.pair("name", wanted[::-1], offered[::-1])


def test_spaces_are_underscores_and_other_punctuation_counts():
    assert names.lookup("name", " Bone  Quality", ["bone_quality", "bone-quality"]) == "bone_quality"
    assert names.find("name", "a.b", ["a-b", "a_b"]) is None
    assert names.pair("column", ["D", "d"], ["d"]) == {"d": "d"}
    with pytest.raises(InputError, match="load is given twice, as 'load' and 'Load'"):
        names.lookup_keys("parameter", {"load": 1, "Load": 2}, ["load"])


@pytest.mark.parametrize("typed", [False, "false", "FALSE", "Falsch", "no", "Off", 0, 0.0, "0"])
def test_a_boolean_level_is_found_however_it_is_typed(typed):
    assert names.lookup_level("cemented", typed, ["True", "False"]) == "False"


def test_names_that_hold_commas_are_put_together_again():
    known = ["width", "Stress, peak (MPa)", "Stress"]
    assert names.rejoin(["width", "stress", "peak (MPa)", "Stress"], known) == known
