"""Lists the user's files that a campaign is known or likely to read, under the paths by which it reads them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from osseo.campaign.spec.config import Config
from osseo.campaign.spec.plan import Plan
from osseo.campaign.stages.planning import TablePlan
from osseo.campaign.store.schema import CASES
from osseo.hashing import files_in
from osseo.solver.user.tracking.syntax import literal_texts
from osseo.solver.user.tracking.watch import Watch

MOST_FOLDER_FILES = 2000
MOST_FOLDER_BYTES = 200e6
"""A folder with more files or bytes than these is not taken to be an input merely because the code names it."""


@dataclass(frozen=True)
class FilesUsed:
    """The files and folders that a snapshot should copy."""

    known: list[Path]
    """Those that are declared, or that the model has been seen to read."""
    named: list[Path] = field(default_factory=list)
    """Those that a string in the model's code or in the design names. They may just as well be outputs."""
    absolute: list[Path] = field(default_factory=list)
    """The files among `named` that are named by an absolute path, so that the model would never open a copy."""


def files_used(plan: Plan | TablePlan, home: Path, folder: Path) -> FilesUsed:
    """Return the files that the plan may read. `home` holds the campaign file, and `folder` is the campaign folder."""
    known = [home / Path(name).expanduser() for name in _declared_paths(plan.config)]
    if isinstance(plan, TablePlan):
        return FilesUsed(known)
    known += plan.model.user_files()
    known += [file for file in plan.findings.files() if file.is_file()]

    model_home = plan.model.home or home
    strings = _strings_in_code(known) | _strings_in_design(plan)
    watch = Watch(model_home, [])
    file_names = [
        name
        for name in sorted(strings)
        if _is_readable_file(model_home / name) and watch.is_input(str(model_home / name))
    ]
    named = [model_home / name for name in file_names]
    named += _small_folders(model_home, strings, folder)
    return FilesUsed(known, named, absolute=[Path(name) for name in file_names if name.startswith("/")])


def _declared_paths(config: Config) -> list[str]:
    """Return the paths that the campaign file gives."""
    tables = [config.design.table, config.reference.table if config.reference else None]
    return [*(table for table in tables if isinstance(table, str)), *config.model.paths()]


def _strings_in_code(files: Iterable[Path]) -> set[str]:
    """Return the string literals of the Python files among these."""
    strings: set[str] = set()
    for file in files:
        if file.suffix == ".py":
            strings.update(literal_texts(file))
    return strings


def _strings_in_design(plan: Plan) -> set[str]:
    """Return the values of the parameters that are text."""
    cases = plan.groups[CASES]
    strings: set[str] = set()
    for name in cases.named("parameter"):
        if cases[name].dtype == object:
            strings.update(cases[name])
    return strings


def _small_folders(model_home: Path, strings: set[str], campaign_folder: Path) -> Iterator[Path]:
    """Yield the small folders next to the model that one of the strings begins with, as `data` in "data/*.csv"."""
    first_parts = {string.removeprefix("./").partition("/")[0] for string in strings}
    for name in sorted(first_parts):
        folder = model_home / name
        if not name or name.startswith(".") or not os.path.isdir(folder):  # noqa: PTH112  (see _is_readable_file)
            continue
        if _is_small_and_readable(folder) and not campaign_folder.is_relative_to(folder.resolve()):
            yield folder


def _is_small_and_readable(folder: Path) -> bool:
    files = list(islice(files_in(folder), MOST_FOLDER_FILES + 1))
    if len(files) > MOST_FOLDER_FILES or sum(file.stat().st_size for file in files) > MOST_FOLDER_BYTES:
        return False
    return all(_is_readable_file(file) for file in files)


def _is_readable_file(path: Path) -> bool:
    # Unlike Path.is_file, os.path.isfile does not raise for a string that cannot be a path, such as a very long one.
    return os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113
