"""The record of `metrics.json`, with the file of release 0.1.0."""

import json
import zipfile
from pathlib import Path

import pytest

from osseo.campaign import wording
from osseo.campaign.store.files.surrogate_folder import metrics_if_whole, read_metrics
from osseo.errors import InputError


@pytest.fixture
def file(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format_1.zip")) as archive:
        return Path(archive.extract("out/surrogate/metrics.json", tmp_path))


def test_an_old_file_opens_and_is_given_back_as_it_was(file, tmp_path):
    metrics = read_metrics(tmp_path / "out")
    assert (metrics.crossed, metrics.cases_used, metrics.any_estimated) == ([], None, False)
    assert metrics.study.surrogate.bootstrap == 100
    assert json.dumps(metrics.as_dict()) == json.dumps(json.loads(file.read_text()))
    assert metrics_if_whole(tmp_path / "out") is None  # It has no hashes of the other files.


def test_the_protocol_says_if_no_group_was_held_out(file, tmp_path):
    metrics = read_metrics(tmp_path / "out")
    assert "Trained on 8 and tested on 2 parent geometries" in wording.protocol(metrics)
    assert "held out none" in wording.protocol(metrics.model_copy(update={"held_out_groups": 0}))


def test_a_file_that_lacks_a_key_is_called_damaged(file, tmp_path):
    file.write_text(file.read_text().replace('"development_groups"', '"other"'))
    with pytest.raises(InputError, match=r"is damaged \(development_groups: .*train the surrogate again"):
        read_metrics(tmp_path / "out")
