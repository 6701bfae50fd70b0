"""Users' text files, in whichever usual encoding they were saved."""

from pathlib import Path

from bs4 import UnicodeDammit

from .errors import InputError


def read_text(path: Path) -> str:
    """The text, with every line ending in a plain newline."""
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path} is not a text file")
    return text.replace("\r\n", "\n").replace("\r", "\n")
