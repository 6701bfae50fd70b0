"""Asking a stored campaign's model which designs cannot be built."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from osseo.campaign.store import zarr_store
from osseo.campaign.store.rows import as_records
from osseo.campaign.store.zarr_store import Store
from osseo.errors import OsseoError, describe
from osseo.notes import say
from osseo.surrogate.data import Input
from osseo.surrogate.trained.surrogate import Rejections

from .models import stored_model

PROBES = 1024
"""How many random designs are tried to see whether a model rejects any."""


def rejections_in(folder: Path) -> Rejections | None:
    """Return the `rejections` of the model of the campaign in a folder, if there is one and it is still at hand."""
    if not zarr_store.exists(folder):
        return None
    try:
        return stored_model(Store(folder)).model.rejections
    except OsseoError as error:
        say(f"Only the stored cases tell which designs cannot be built: {describe(error)}")
        return None


def can_reject(store: Store, inputs: Sequence[Input]) -> bool:
    """Return whether the model rejects any of many designs in the space. If not, predictions need never load it."""
    if not (store.metadata.model_has("name") or store.metadata.model_has("python")):
        return False
    rejections = rejections_in(store.path.parent)
    if rejections is None:
        return False
    random = np.random.default_rng(0)
    columns = {}
    for space in inputs:
        shares = random.random(PROBES)
        columns[space.name] = space.at(shares) if space.levels or space.discrete else space.anywhere(shares)
    return any(rejections(as_records(columns)))
