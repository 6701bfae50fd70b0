"""The user's files that a campaign is known or likely to read, by the paths that it reads them by."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from osseo.campaign.spec.plan import Plan
from osseo.campaign.stages.planning import TablePlan
from osseo.campaign.store.rows import CASES
from osseo.hashing import files_in
from osseo.solver.user.tracking.source import literal_texts
from osseo.solver.user.tracking.watch import Watch

MOST_FILES, MOST_BYTES = 2000, 200e6
"""A larger folder is not taken to be an input merely because the code names it."""


@dataclass(frozen=True)
class FilesUsed:
    known: list[Path]
    """Files and folders that are declared, or that the model has been seen to read"""
    named: list[Path] = field(default_factory=list)
    """Those that its code or its design names. They may be outputs."""
    absolute: list[Path] = field(default_factory=list)
    """The files among them that it names by an absolute path"""


def files_used(plan: Plan | TablePlan, home: Path, folder: Path) -> FilesUsed:
    """`home` is the campaign file's folder, and `folder` the campaign's own."""
    config, section = plan.config, plan.config.model
    given: list[Any] = [section.results, config.design.table, config.reference and config.reference.table]
    given += [section.mesh, section.python and section.python.rpartition(":")[0], *section.depends]
    known = [home / Path(name).expanduser() for name in given if isinstance(name, str)]
    if isinstance(plan, TablePlan):
        return FilesUsed(known)
    home, cases = plan.model.home or home, plan.groups[CASES]
    known += [*plan.model.own_files(), *filter(Path.is_file, plan.findings.files())]
    texts = {text for file in known if file.suffix == ".py" for text in literal_texts(file)}
    texts |= {text for name in cases.named("parameter") if cases[name].dtype == object for text in set(cases[name])}
    is_input = Watch(home, []).is_input
    files = [text for text in sorted(texts) if _is_readable_file(home / text) and is_input(str(home / text))]
    named = [*(home / text for text in files), *_small_folders(home, texts, folder)]
    return FilesUsed(known, named, [Path(text) for text in files if text.startswith("/")])


def _is_readable_file(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113  (it takes any text)


def _small_folders(home: Path, texts: set[str], campaign: Path) -> Iterator[Path]:
    """Yield the folders beside the model that a text begins with, as `data` in "data/*.csv"."""
    for name in sorted({text.removeprefix("./").partition("/")[0] for text in texts}):
        if name and not name.startswith(".") and os.path.isdir(path := home / name):  # noqa: PTH112
            files = list(islice(files_in(path), MOST_FILES + 1))
            small = len(files) <= MOST_FILES and sum(file.stat().st_size for file in files) <= MOST_BYTES
            if small and all(map(_is_readable_file, files)) and not campaign.is_relative_to(path.resolve()):
                yield path
