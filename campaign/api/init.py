"""The ready campaign files."""

from importlib.resources import files
from pathlib import Path

from osseo.errors import InputError
from osseo.names import lookup


def templates() -> list[str]:
    return sorted(
        entry.name.removesuffix(".toml") for entry in files("osseo.jobs").iterdir() if entry.name.endswith(".toml")
    )


def init(template: str, file: str | Path | None = None) -> list[Path]:
    """Write a commented campaign file, and beside it any file that it needs. Nothing is overwritten."""
    name = lookup("template", template.removesuffix(".toml"), templates())
    jobs, target = files("osseo.jobs"), Path(file or f"{name}.toml")
    text = jobs.joinpath(f"{name}.toml").read_bytes()
    contents = {target: text} | {
        target.with_name(entry.name): entry.read_bytes()
        for entry in jobs.iterdir()
        if entry.name.endswith((".py", ".csv", ".inp")) and f'"{entry.name}'.encode() in text
    }
    for path, content in contents.items():
        if path.exists() and (path.is_dir() or path.read_bytes() != content):
            raise InputError(f"{path} exists already: give another file name, or move it")
    target.parent.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        path.write_bytes(content)
    return list(contents)
