"""`osseo.init`: writing a campaign file from one of the templates in `jobs/`."""

from importlib.resources import files
from pathlib import Path

from osseo import names
from osseo.errors import InputError

_COMPANION_SUFFIXES = (".py", ".csv", ".inp")
"""The kinds of file that a template may need with it: a model, a table or a deck."""


def templates() -> list[str]:
    """Return the names of the templates, in alphabetical order."""
    file_names = [entry.name for entry in files("osseo.jobs").iterdir()]
    return sorted(name.removesuffix(".toml") for name in file_names if name.endswith(".toml"))


def init(template: str, file: str | Path | None = None) -> list[Path]:
    """Write a commented campaign file, and next to it any file that it needs. Nothing is overwritten.

    Args:
        template: The name of a template, such as "quickstart".
        file: The campaign file to write. The default is `TEMPLATE.toml` in the current folder.

    Returns:
        The paths of the files, with the campaign file first.

    Raises:
        InputError: If there is no such template, or one of the files exists with other content.

    Example:
        >>> osseo.init("quickstart")
        [PosixPath('quickstart.toml')]
    """
    name = names.lookup("template", template.removesuffix(".toml"), templates())
    jobs = files("osseo.jobs")
    target = Path(file or f"{name}.toml")
    text = jobs.joinpath(f"{name}.toml").read_bytes()
    contents = {target: text}
    for entry in jobs.iterdir():
        # There is no closing quote to look for, since a model is named as "FILE.py:FUNCTION".
        if entry.name.endswith(_COMPANION_SUFFIXES) and f'"{entry.name}'.encode() in text:
            contents[target.with_name(entry.name)] = entry.read_bytes()
    for path, content in contents.items():
        if path.exists() and (path.is_dir() or path.read_bytes() != content):
            raise InputError(f"{path} exists already: give another file name, or move it")
    target.parent.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        path.write_bytes(content)
    return list(contents)
