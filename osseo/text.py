"""Reading users' text files, in whichever usual encoding they were saved."""

from pathlib import Path

from bs4 import UnicodeDammit

from .errors import InputError


def read_text(path: Path) -> str:
    """Return a file's text, with every line ending turned into a plain newline. Raise if the file is binary.

    A byte order mark decides the encoding. Without one, UTF-8 is tried first, and then Windows-1252.
    """
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path} is not a text file")
    return text.replace("\r\n", "\n").replace("\r", "\n")
