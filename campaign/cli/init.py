"""The command `osseo init`."""

from pathlib import Path

import osseo


def init(template: str, file: Path | None = None, /) -> None:
    """Write a commented campaign file.

    Args:
        template: The name of a template, such as quickstart. An unknown name lists them all.
        file: The file to write. The default is TEMPLATE.toml.
    """
    written = osseo.init(template, file)
    print(f"Wrote {' and '.join(map(str, written))}")
