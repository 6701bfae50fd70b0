"""Deciding whether a campaign folder may be used for some work, or holds the results of other work.

A folder belongs to one source: a campaign file, a convergence sweep, or the table or campaign that its surrogate was
trained on. Work on any other source would replace those results, and is refused.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from osseo.campaign.store import zarr_store
from osseo.campaign.store.rows import DONE
from osseo.campaign.store.schema import CASES
from osseo.campaign.store.zarr_store import Store
from osseo.errors import InputError

from . import surrogate_folder
from .ownership import original


def open_existing(folder: Path, sweep: bool) -> Store | None:
    """Return the folder's store, or None if it has none yet. Raise if the folder holds another kind of work.

    `sweep` says whether the cases to be solved there are those of a convergence sweep.
    """
    if not zarr_store.exists(folder):
        if trained_on := surrogate_folder.source_file(folder):
            raise _taken(folder, trained_on.name)
        return None
    store = Store(folder)
    if store.metadata.sweep != sweep:
        content = "convergence sweep" if store.metadata.sweep else "campaign"
        raise InputError(f"{folder} holds a {content}: choose another folder with --out")
    return store


def check_for_cases(folder: Path, file: Path, case_ids: Iterable[str], sweep: bool) -> Store | None:
    """Raise unless a campaign file may solve its cases in the folder. Return the folder's store, if it has one.

    It may take the folder over from another campaign file if it keeps every case that is done there.
    """
    store = open_existing(folder, sweep)
    if store is None:
        return None
    real_folder = store.path.resolve().parent
    file_name = store.metadata.campaign_file
    if file_name is None:
        file_name = f"{real_folder.name}.toml"
    owner = real_folder / store.metadata.campaign_folder / file_name
    if owner.is_file() and _is_another_file(owner, file):
        done = store.salvage(CASES).with_status(DONE)
        if not set(done["case_id"]) <= set(case_ids):
            raise _taken(folder, os.path.relpath(owner.resolve()))
    return store


def check_for_surrogate(folder: Path, source: Path) -> None:
    """Raise unless a surrogate of `source`, which is a table or another campaign folder, may be saved in the folder."""
    owner = surrogate_folder.source_file(folder)
    if owner and _is_another_file(owner, source):
        raise _taken(folder, os.path.relpath(owner))
    if zarr_store.exists(folder):
        raise InputError(f"{folder} holds another campaign: choose another folder with --out")


def _is_another_file(owner: Path, source: Path) -> bool:
    """Return whether both files exist and differ. An owner that is gone may be `source` under an earlier name."""
    owner, source = original(owner.resolve()), original(source.resolve())
    return owner.exists() and source.exists() and not owner.samefile(source)


def _taken(folder: Path, owner: str) -> InputError:
    return InputError(
        f"{folder} holds the results of {owner}, which would be replaced: choose another folder with --out"
    )
