"""Completes a snapshot's tree of copies with symbolic links, so that a model can run inside it.

The tree holds only the files that were copied. A model that runs there also needs the links that led to those files,
and whatever else lies next to them, since it may read files that nobody knew of.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from osseo.campaign.store.files.ownership import original
from osseo.campaign.store.layout import SNAPSHOT_FILES

from .snapshot import Snapshot

MOST_LINKS = 2000
"""A folder with more entries than this, such as that of all users' homes, gets no links unless it is nearby."""


@contextmanager
def linked_copies(snapshot: Snapshot) -> Iterator[None]:
    """Let the copies stand in for the originals while the block runs.

    The links are removed afterwards, since a program that copies the campaign folder might follow them.
    """
    tree = snapshot.folder / SNAPSHOT_FILES
    _remove_links(tree)  # a job that was killed leaves its links
    try:
        places = {link: snapshot.copy_of(link.parent) / link.name for link in snapshot.links}
        for place in places.values():
            place.parent.mkdir(parents=True, exist_ok=True)
        copied_folders = [Path(folder) for folder, _, _ in os.walk(tree)]
        for link, place in places.items():
            copy = snapshot.copy_of(link)
            place.symlink_to(copy if copy.exists() else snapshot.links[link])
        for copied_folder in copied_folders:
            with suppress(OSError):  # the original may be gone, or may be entered but not listed
                _link_uncopied_entries(snapshot, copied_folder)
        yield
    finally:
        _remove_links(tree)


def _link_uncopied_entries(snapshot: Snapshot, copied_folder: Path) -> None:
    """Give a folder in the tree a link to each entry of its original that it lacks."""
    entries = list(original(copied_folder).iterdir())
    if len(entries) > MOST_LINKS and snapshot.nearby.isdisjoint(entries):
        return
    for entry in entries:
        place = copied_folder / entry.name
        if not os.path.lexists(place) and not _was_added_by_user(snapshot, entry):
            place.symlink_to(entry)


def _was_added_by_user(snapshot: Snapshot, uncopied: Path) -> bool:
    """Return whether an entry without a copy is the user's addition to a folder that was copied whole."""
    enclosing = [folder for folder in snapshot.folders if uncopied.parent.is_relative_to(folder)]
    if not enclosing or uncopied in snapshot.too_large:
        return False
    is_in_known_input = any(snapshot.folders[folder] for folder in enclosing)
    return is_in_known_input or snapshot.is_changed_by_user(uncopied)


def _remove_links(tree: Path) -> None:
    for parent, folder_names, file_names in os.walk(tree):
        for name in (*folder_names, *file_names):
            path = Path(parent, name)
            if path.is_symlink():
                path.unlink()
