"""Asking a campaign's model which designs cannot be built."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from osseo.campaign.store import zarr_store
from osseo.errors import OsseoError, describe
from osseo.notes import say
from osseo.surrogate.data import Input
from osseo.surrogate.trained.surrogate import Rejections

from .models import stored_model

PROBES = 1024


def rejections_in(folder: Path) -> Rejections | None:
    """Return the `rejections` of the model of the campaign in a folder, if there is one and it is still at hand."""
    if not zarr_store.exists(folder):
        return None
    try:
        return stored_model(zarr_store.Store(folder))[0].rejections
    except OsseoError as error:
        say(f"Only the stored cases tell which designs cannot be built: {describe(error)}")
        return None


def can_reject(store: zarr_store.Store, inputs: Sequence[Input]) -> bool:
    """Return whether the model rejects any of many designs in the space. If not, predictions need never load it."""
    section = store.attrs["campaign"]["model"]
    if not (section.get("name") or section.get("python")) or not (rejections := rejections_in(store.path.parent)):
        return False
    random, columns = np.random.default_rng(0), {}
    for one in inputs:
        spread = one.at if one.levels or one.discrete else one.anywhere
        columns[one.name] = spread(random.random(PROBES)).tolist()
    designs = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return any(rejections(designs))
