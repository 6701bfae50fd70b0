"""The errors that Osseo reports to its user in one line."""

from collections.abc import Iterable
from difflib import get_close_matches


class OsseoError(Exception):
    """A case or a stage failed. The command line exits with 1."""


class InputError(OsseoError):
    """The user's input cannot be used. The command line exits with 2."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest of them."""
    choices = {str(choice).casefold(): str(choice) for choice in known}
    nearest = get_close_matches(str(name).casefold(), choices, n=1)
    if nearest:
        return InputError(f"unknown {what} {name!r}; did you mean {choices[nearest[0]]!r}?")
    return InputError(f"unknown {what} {name!r}; choose from: {', '.join(choices.values()) or 'none'}")


def describe(error: BaseException) -> str:
    """One line that names the cause."""
    text = " ".join(str(error).split())
    return text if isinstance(error, OsseoError) else f"{type(error).__name__}: {text}".removesuffix(": ")
