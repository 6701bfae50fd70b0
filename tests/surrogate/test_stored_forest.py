"""A stored forest must go on predicting what it did, whatever grows new forests. Never regenerate the archive.

The archive is a surrogate of format 2 for `beams(14)`, with five trees for each output. It dates from when Osseo grew
its own trees, whose nodes are numbered breadth first, unlike scikit-learn's. That code also gave the expected numbers.
"""

import zipfile
from pathlib import Path

import pytest

import osseo


def test_a_stored_forest_predicts_what_it_did(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("stored_forest.zip")) as archive:
        archive.extractall(tmp_path)
    designs = {"material": ["wood", "steel", "glass"], "length": [7, 12, 18], "angle": [25, 3, 14], "load": 150}
    prediction = osseo.load(tmp_path).predict(designs)
    low, high = prediction.intervals["stress"]
    outputs = prediction.outputs
    assert outputs["stress"] == pytest.approx([24.10986422822674, 26.18354659513606, 34.10990017017138], rel=1e-12)
    assert outputs["deflection"] == pytest.approx([0.358355676507588, 0.35111128066108, 1.083846005295787], rel=1e-12)
    assert low == pytest.approx([20.9274994345653, 21.87713239446558, 29.830997639957715], rel=1e-7)
    assert high == pytest.approx([27.77615906386962, 31.337658882253553, 39.002560479593356], rel=1e-7)
