"""Users' text files, in whichever usual encoding they were saved."""

from pathlib import Path

import charset_normalizer

from ..errors import InputError


def read_text(path: Path) -> str:
    """The text, with every line ending in a plain newline."""
    decoded = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path} is not a text file")
    return str(decoded).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
