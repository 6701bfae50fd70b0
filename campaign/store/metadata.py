"""What a store records of its campaign as a whole. It is kept in the attributes of the root group."""

import platform
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any, TypedDict

from osseo.libraries import LIBRARIES
from osseo.version import VERSION


class Provenance(TypedDict):
    """When, where and with which software some work was done."""

    started: str
    host: str
    platform: str
    versions: dict[str, str]


@dataclass(frozen=True)
class Metadata:
    """The description of the campaign that a store's cases belong to."""

    model: str
    """The model's name."""
    model_version: str
    scale: str | None
    """The name of the parameter that multiplies the load, if the model has one."""
    sweep: bool
    """Whether the cases are those of a convergence sweep."""
    grouping: str
    """How the cases are grouped for splits, in words."""
    campaign: dict[str, Any]
    """The campaign file without `[cluster]`, as JSON. `spec.config.Config` reads it."""
    campaign_folder: str
    """The path from the campaign folder to the folder of the campaign file."""
    campaign_file: str | None
    """The name of the campaign file. Release 0.1.0 did not record it."""
    study: dict[str, Any]
    """The settings for training, analysis and screening, as JSON. `surrogate.settings.Study` reads them."""
    runs: list[Provenance]
    """Each run that had cases to solve. A case's `run_number` counts these from 1."""

    @classmethod
    def from_attributes(cls, attributes: Mapping[str, Any]) -> "Metadata":
        """Return the metadata in a root group's attributes. Raises KeyError if any is missing."""
        attributes = {"campaign_file": None, **attributes}
        return cls(**{field.name: attributes[field.name] for field in fields(cls)})

    def model_has(self, key: str) -> bool:
        """Return whether the `[model]` table gives a key, such as `mesh` or `python`."""
        return bool(self.campaign["model"].get(key))


def provenance() -> Provenance:
    """Return the provenance of work that starts now, in this process."""
    from importlib import metadata  # It is slow to import, and readers of a store do not need it.

    versions = {"osseo": VERSION, "python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return Provenance(
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        host=socket.gethostname(),
        platform=platform.platform(),
        versions=versions,
    )
