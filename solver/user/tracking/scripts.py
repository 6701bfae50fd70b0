"""Guessing from the text of a command or a script which files it uses. The text is searched, not parsed."""

import os
import re
from pathlib import Path

from osseo.errors import InputError

from .syntax import literal_texts, with_local_imports

LARGEST_SCRIPT = 10**6
"""A file of more bytes is not taken for a script."""

_WORD = re.compile(r"""[^\s,;&|<>()\[\]{}"'`=]+""")
"""Matches a run of characters that have no special meaning to a shell or to Python."""
_ABSOLUTE_PATH = re.compile(r"/\w")
_HOME_FOLDER = re.compile(r"(?<![\w/])~(?=/)|\$HOME\b|\$\{HOME\}")
_SHELL_APPEND = re.compile(rf""">>\s*["']?{_WORD.pattern}""")
_OTHER_APPEND = re.compile(r"""["']a[bt+]?["']|tee +-a|logging""")
_CHANGE_OF_FOLDER = re.compile(rf"""\b(?:cd|pushd|chdir)[\s("']+(/{_WORD.pattern})""")


def words_in(text: str) -> list[str]:
    """Return the words of a text that could be the names of files or programs, each once."""
    return list(dict.fromkeys(_WORD.findall(text)))


def may_append(text: str) -> bool:
    """Return whether a script may append to a file by other means than the shell's `>>`, as it would to a log."""
    return bool(_OTHER_APPEND.search(text))


def absolute_paths(text: str) -> list[str]:
    """Return the paths that a text names wherever it runs. They need not exist yet.

    These are its absolute paths, and its file names within each folder that it enters by an absolute path. A file
    that it appends to with `>>` is a log, and is left out.
    """
    if not re.search("[/$~]", text):  # a quick way out for large input decks
        return []
    text = _HOME_FOLDER.sub(lambda _: os.environ.get("HOME", "~"), text)
    text = _SHELL_APPEND.sub("", text)
    words = words_in(text)
    paths = [word for word in words if _ABSOLUTE_PATH.match(word)]
    for folder in filter(os.path.isdir, _CHANGE_OF_FOLDER.findall(text)):
        paths += [f"{folder}/{word}" for word in words if "." in word]
    return list(map(os.path.normpath, paths))


def script_text(path: str) -> str:
    """Return the text of an existing file if it is a readable script, and else an empty string."""
    file = Path(path)
    if not os.access(file, os.R_OK) or file.stat().st_size > LARGEST_SCRIPT:
        return ""
    content = file.read_bytes()
    is_script = content.startswith(b"#!") or file.suffix in (".sh", ".py")
    return os.fsdecode(content) if is_script else ""


def script_modules(script: Path) -> list[Path]:
    """Return a Python script and the user's modules that it imports, or nothing for another kind of file.

    Modules are looked for next to it, on the PYTHONPATH, and in the folders that it names by an absolute path.
    """
    if script.suffix != ".py":
        return []
    try:
        texts = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), *literal_texts(script)]
        folders = filter(os.path.isdir, filter(_ABSOLUTE_PATH.match, texts))
        return with_local_imports(script, list(map(Path, folders)))
    except InputError:  # it may be written for another version of Python, such as the one in Abaqus
        return []
