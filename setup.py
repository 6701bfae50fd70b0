"""What has to happen before a build. Everything else is in pyproject.toml."""

import sys
from pathlib import Path

from setuptools import setup

ROOT = Path(__file__).parent
LINKED_PACKAGES = ("campaign", "cluster", "jobs", "solver", "surrogate")


def restore_link(name: str) -> None:
    """Make `osseo/NAME` lead to its package, which the build would otherwise leave out without a word.

    A zip archive, or git with `core.symlinks=false`, leaves a small text file in place of the link.
    An sdist has the package itself there.
    """
    link = ROOT / "osseo" / name
    if link.is_dir():
        return
    if not (ROOT / name).is_dir():
        sys.exit(f"This copy of Osseo lacks the folder {name}/. Download or clone it again.")
    try:
        new = link.with_suffix(".link")
        new.symlink_to(Path("..", name))
        new.replace(link)
    except OSError as error:
        sys.exit(
            f"Osseo needs the symbolic link osseo/{name}, which cannot be made here ({error.strerror}). "
            "Copy the whole folder to a disk that allows links, such as your home folder, and install it from there."
        )


if sys.platform == "win32":
    sys.exit("Osseo does not run on Windows itself. Use WSL: run `wsl --install`, then install Osseo inside it.")
for package in LINKED_PACKAGES:
    restore_link(package)
setup()
