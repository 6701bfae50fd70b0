"""Saving new results to the store in the background, while further ones come in."""

import time
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from osseo.campaign.store.rows import Groups
from osseo.campaign.store.zarr_store import Store

SHORTEST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 10.0
PAUSE_FACTOR = 20
"""Within those limits, the pause after a save is this many times as long as the save took."""


class Saver:
    """Writes the rows of `groups` that have changed to the store."""

    def __init__(self, store: Store, groups: Groups) -> None:
        self.changed: defaultdict[str, set[int]] = defaultdict(set)
        """The positions of the rows in each group that are still to be saved."""
        self._store = store
        self._groups = groups
        self._next_save_at = 0.0
        # Ctrl-C interrupts only the main thread, so a save made in this one is never cut short or overtaken.
        self._thread = ThreadPoolExecutor(1)
        self._last_save = self._thread.submit(lambda: None)

    def save_if_due(self) -> None:
        """Start a save if the pause is over. Raise if the last save has failed."""
        if self._last_save.done():
            self._last_save.result()
            if self.changed and time.monotonic() >= self._next_save_at:
                self._start_saving()

    def close(self) -> None:
        """Save all that is left, and wait until it is on the disk."""
        with self._thread:
            self._last_save.result()
            self._start_saving()
            self._last_save.result()

    def _start_saving(self) -> None:
        # With the statuses as they are now, a row that is recorded meanwhile is never stored as done before its values.
        snapshot = {group: self._groups[group].shallow_copy() for group in self._groups if group in self.changed}
        for rows in snapshot.values():
            rows.columns["status"] = rows["status"].copy()
        self._last_save = self._thread.submit(self._save, snapshot, self.changed)
        self.changed = defaultdict(set)

    def _save(self, groups: Groups, changed: Mapping[str, set[int]]) -> None:
        start = time.monotonic()
        for group, rows in groups.items():
            self._store.update(group, rows, changed[group])
        end = time.monotonic()
        self._next_save_at = end + min(max(PAUSE_FACTOR * (end - start), SHORTEST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS)
